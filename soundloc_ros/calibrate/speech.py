"""The direct sound's response, from a recording of one talker who stands still.

With no known signal, only the differences between the microphones can be had, which is all that a manifold needs.
Onsets give them before most echoes have arrived. What echoes remain turn quickly with frequency, and are smoothed away.
"""

import numpy as np
from scipy import fft
from scipy.ndimage import gaussian_filter1d

from soundloc_ros.arrays.manifolds import phasor
from soundloc_ros.check.talk import Talk, coherence
from soundloc_ros.errors import InputError
from soundloc_ros.framing import RATE, Framing

_FRAMING = Framing(frame=256, hop=64, block_frames=1, low_hz=100, high_hz=RATE / 2)
_FEWEST_ONSETS = 2000  # points
_SMOOTHING_HZ = 120.0
_LONGEST_LEAD = 3e-3  # s


def speech_response(audio: np.ndarray, rate: int) -> np.ndarray:
    """(samples, mics) to (mics, taps) at RATE."""
    talk = Talk.of(audio, rate, _FRAMING)
    counts = talk.onsets.sum(axis=0)
    if counts.sum() < _FEWEST_ONSETS:
        raise InputError("too little talk stands above the background: record 10 s of it in a quiet room")
    covariance, weights = talk.covariance(talk.onsets), (counts / (counts + 10) + 1e-6)[:, None]

    loudest = np.einsum("fmm->m", covariance).real.argmax()
    leads = _leads(coherence(covariance)[:, :, loudest] * weights, talk.frequencies)
    delays = phasor(2 * np.pi * talk.frequencies[:, None] * leads)
    # How each microphone moves with a delay-and-sum beam towards the talker, less its own delay.
    remainder = (covariance @ delays[..., None])[..., 0] * delays.conj()
    remainder /= np.sqrt((abs(remainder) ** 2).mean(axis=1, keepdims=True)) + 1e-20
    remainder = _smoothed(weights * remainder) / _smoothed(weights)

    frequencies = fft.rfftfreq(_FRAMING.frame, 1 / RATE)
    remainders = np.array([np.interp(frequencies, talk.frequencies, values) for values in remainder.T])
    return fft.fftshift(fft.irfft(remainders * phasor(2 * np.pi * leads[:, None] * frequencies)), axes=1)


def _leads(cross: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """(mics,), s: the peaks of the correlations whose spectra are (bins, mics)."""
    trials = np.arange(-_LONGEST_LEAD, _LONGEST_LEAD, 5e-6)
    return trials[(phasor(-2 * np.pi * np.outer(trials, frequencies)) @ cross).real.argmax(axis=0)]


def _smoothed(values: np.ndarray) -> np.ndarray:
    return gaussian_filter1d(values, _SMOOTHING_HZ * _FRAMING.frame / RATE, axis=0, mode="constant")
