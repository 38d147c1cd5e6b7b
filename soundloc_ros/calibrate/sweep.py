"""An exponential sine sweep, and the impulse response that a recording of it gives."""

import numpy as np
from scipy import fft
from scipy.signal import chirp, resample_poly, windows

from soundloc_ros.arrays.impulse_responses import direct_part
from soundloc_ros.errors import InputError
from soundloc_ros.framing import RATE

PLAYBACK_RATE = 48000  # which every sound card takes

_LOW_HZ, _HIGH_HZ, _SECONDS, _SILENCE = 60.0, 9000.0, 3.0, 0.5
_AROUND_PEAK = RATE // 40  # samples. A loudspeaker's harmonics come out well before this, and so are left out.
_LEAST_PEAK = 50.0  # times the response's median size
_REGULARIZATION = 1e-4  # of the sweep's strongest bin


def make_sweep() -> np.ndarray:
    """(samples,) at PLAYBACK_RATE and half of full scale, with silence at both ends."""
    time = np.arange(round(_SECONDS * PLAYBACK_RATE)) / PLAYBACK_RATE
    sweep = chirp(time, _LOW_HZ, _SECONDS, _HIGH_HZ, "logarithmic", phi=-90) * windows.tukey(len(time), 0.03)
    return np.pad(0.5 * sweep, round(_SILENCE * PLAYBACK_RATE)).astype(np.float32)


def sweep_response(audio: np.ndarray, rate: int, sweep: np.ndarray, sweep_rate: int) -> np.ndarray:
    """(samples, mics) that hold `sweep` at any time, to (mics, taps) of direct sound at RATE."""
    sounding = np.flatnonzero(abs(sweep) > 0.01 * abs(sweep).max())
    sweep = resample_poly(sweep[sounding[0] : sounding[-1] + 1], RATE, sweep_rate)
    audio = resample_poly(audio - audio.mean(axis=0), RATE, rate)
    size = fft.next_fast_len(len(audio) + len(sweep), real=True)
    played = fft.rfft(sweep, size)
    power = abs(played) ** 2
    response = fft.irfft(fft.rfft(audio.T, size) * played.conj() / (power + _REGULARIZATION * power.max()), size)

    envelope = np.linalg.norm(response, axis=0)
    start = int(envelope.argmax())
    if not envelope[start] > _LEAST_PEAK * np.median(envelope[: len(audio)]):
        raise InputError("the sweep is not heard in it, or barely: play it louder, or from nearer")
    if start + len(sweep) > len(audio) + _AROUND_PEAK:
        raise InputError("it holds only part of the sweep: start recording before it, and stop after it")
    around = np.arange(start - _AROUND_PEAK, start + _AROUND_PEAK)
    return direct_part(response.take(around, axis=1, mode="wrap"), RATE)
