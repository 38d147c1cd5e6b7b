"""The parts of a recording that stand above its background."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from soundloc_ros.audio.chunk import Recording
from soundloc_ros.framing import Framing
from soundloc_ros.stft import Stft

FRAMING = Framing(frame=512, hop=256, block_frames=1, low_hz=90, high_hz=7000)
_ABOVE_BACKGROUND = 25.0  # times the power of a bin's quietest tenth, which steady noise stays below
_RISE = 3.0  # times the power of the frames before
_LEAST_TALK = 1000  # points: about half a second of speech


@dataclass(frozen=True, eq=False)
class Talk:
    frequencies: np.ndarray  # (bins,)
    shapes: np.ndarray  # (frames, mics, bins): each point's spectra, scaled to unit mean power
    heard: np.ndarray  # (frames, bins): which points stand above the background
    onsets: np.ndarray  # (frames, bins): those of them that rise, where the direct sound has no echoes yet

    @classmethod
    def of(cls, audio: np.ndarray, rate: int, framing: Framing = FRAMING) -> "Talk":
        """From (samples, mics)."""
        frequencies = np.array(framing.frequencies)
        band = frequencies < 0.45 * rate
        spectra = Stft(framing, rate, audio.shape[1]).process(audio).values[..., band]
        power = np.square(abs(spectra), dtype=float).mean(axis=1)
        sounding = power.any(axis=1)  # digital silence is no measure of the background
        heard = power > _ABOVE_BACKGROUND * (np.quantile(power[sounding], 0.1, axis=0) if sounding.any() else 0)
        reach = framing.frame // framing.hop
        before = np.max([np.roll(power, frames, axis=0) for frames in range(reach, 3 * reach)], axis=0)
        shapes = spectra / (np.sqrt(power)[:, None] + 1e-30).astype(np.float32)
        return cls(frequencies[band], shapes, heard, heard & (power > _RISE * before))

    @property
    def enough(self) -> bool:
        return int(self.heard.sum()) >= _LEAST_TALK

    def in_bins(self, bins: np.ndarray) -> "Talk":
        return Talk(self.frequencies[bins], self.shapes[..., bins], self.heard[:, bins], self.onsets[:, bins])

    def split(self, parts: int) -> list["Talk"]:
        """Into stretches of equal length, from the first talk to the last."""
        progress = np.cumsum(self.heard.sum(axis=1))
        first, last = np.searchsorted(progress, progress[-1] * np.array([0.002, 0.998]))
        edges = np.linspace(first, last, parts + 1)
        spans = [slice(int(start), int(end) + 1) for start, end in pairwise(edges)]
        return [Talk(self.frequencies, self.shapes[span], self.heard[span], self.onsets[span]) for span in spans]

    def covariance(self, points: np.ndarray | None = None) -> np.ndarray:
        """(bins, mics, mics): the sum over `points` (frames, bins). By default the talk, or all if there is none."""
        points = (self.heard | (not self.enough)) if points is None else points
        shapes = self.shapes.transpose(2, 1, 0)
        return (shapes * points.T[:, None]) @ shapes.conj().swapaxes(1, 2)

    def coherences(self, parts: int) -> tuple[np.ndarray, np.ndarray]:
        """Of each stretch's onsets, and of its rest: (2 parts, bins, mics, mics), and weights (2 parts, bins)."""
        chosen = [(part, points) for part in self.split(parts) for points in (part.onsets, part.heard & ~part.onsets)]
        counts = np.array([points.sum(axis=0) for _, points in chosen], np.float32)
        return coherence(np.array([part.covariance(points) for part, points in chosen])), counts / (counts + 3)


def coherence(covariance: np.ndarray) -> np.ndarray:
    """(..., mics, mics) scaled to a unit diagonal, which takes out the microphones' gains."""
    size = np.sqrt(np.einsum("...mm->...m", covariance).real) + 1e-15
    return covariance / size[..., :, None] / size[..., None, :]


def real_rows(values: np.ndarray) -> np.ndarray:
    """Complex (rows, ...) as real rows, whose dot product is the real part of the complex one."""
    return np.ascontiguousarray(values, np.complex64).reshape(len(values), -1).view(np.float32)


def opening(recording: Recording, seconds: float) -> tuple[np.ndarray, bool]:
    """At most the first `seconds` as (samples, channels), and whether that is the whole recording."""
    chunks, samples, most = [np.empty((0, recording.channels), np.float32)], 0, round(seconds * recording.rate)
    for chunk in recording.chunks:
        chunks.append(chunk.audio)
        if (samples := samples + len(chunk.audio)) > most:
            break
    return np.concatenate(chunks)[:most], samples <= most
