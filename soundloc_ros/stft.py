"""The streaming short-time Fourier transform."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from soundloc_ros.errors import InputError
from soundloc_ros.framing import RATE, Framing

LOWEST_RATE, HIGHEST_RATE = 8000, 192000
_LOUDEST = 1e10  # above any integer format stored as floats, and far from overflowing a float32 power


@dataclass(frozen=True, eq=False)
class Spectra:
    """Consecutive frames. The powers of a frame's bins add up to the mean square of the sound in that band."""

    frame: int  # samples at RATE
    hop: int
    first_bin: int
    first_sample: int  # where the first frame's newest hop starts, counted from the stream's start
    values: np.ndarray  # (frames, mics, bins) complex64


class Stft:
    """Frames last the same time at any rate, so their bins have the same frequencies and nothing is resampled."""

    def __init__(self, framing: Framing, rate: int, mics: int) -> None:
        if not LOWEST_RATE <= rate <= HIGHEST_RATE:
            raise InputError(f"the sample rate must be between {LOWEST_RATE} and {HIGHEST_RATE} Hz, not {rate}")
        self.framing, self.rate = framing, int(rate)
        length = round(framing.frame * rate / RATE)
        hann = np.hanning(length + 1)[:-1]
        self._window = (hann * np.sqrt(2 / (length * (hann**2).sum()))).astype(np.float32)
        self._recent = np.empty((mics, 0), np.float32)
        self._samples = 0  # taken so far, at the audio's own rate

    def process(self, audio: np.ndarray) -> Spectra:
        """(samples, mics) at full scale 1, to every frame that this audio completes."""
        length, start = len(self._window), self._samples
        first, last = self._frames_by(start), self._frames_by(start + len(audio))
        # At the start, holding the first sample keeps a DC offset from sounding as a click.
        past = self._recent if self._recent.size else np.repeat(audio[:1].T, length, axis=1)
        signal = np.concatenate([past, audio.T], axis=1, dtype=np.float32)
        if signal.size and not -_LOUDEST < signal.min() <= signal.max() < _LOUDEST:
            signal[~(abs(signal) < _LOUDEST)] = 0
        self._recent, self._samples = signal[:, -length:], start + len(audio)

        bins = self.framing.bins
        values = np.zeros((last - first, len(signal), len(bins)), np.complex64)
        if last > first:
            ends = np.arange(first + 1, last + 1) * self.framing.hop * self.rate // RATE
            frames = sliding_window_view(signal, length, axis=1).swapaxes(0, 1)[ends - start]
            frames *= self._window
            band = fft.rfft(frames)[..., bins.start : bins.stop]
            values[..., : band.shape[-1]] = band  # bins above a low rate's Nyquist frequency stay empty
        return Spectra(self.framing.frame, self.framing.hop, bins.start, first * self.framing.hop, values)

    def skip(self, samples: int) -> None:
        """That much audio was lost. Later frames keep their place in time."""
        self._samples += samples
        self._recent = self._recent[:, :0]

    def _frames_by(self, samples: int) -> int:
        """How many frames end within the first `samples`."""
        return samples * RATE // (self.framing.hop * self.rate)
