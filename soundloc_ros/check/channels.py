"""Faults of single channels. None of these tests depends on the channels' order."""

import numpy as np

from soundloc_ros.arrays.manifolds import SPEED_OF_SOUND
from soundloc_ros.check.talk import Talk, coherence

DEAD_DB = 25.0  # below the others: more than any head's shadow
WIDEST = 0.5  # m; across more, not even the bass has the same phase and level everywhere
GAIN_TOLERANCE_DB = 3.0
_LEAST_CLIPPED = 1e-4  # of the samples
_GAIN_HZ = 800.0  # a head casts little shadow below this


def silent(audio: np.ndarray) -> np.ndarray:
    """(..., samples, mics) to (..., mics). The measure is the second loudest, so one that roars condemns no others."""
    power = audio.var(axis=-2, dtype=float)
    usual = np.sort(power)[..., [-2 if power.shape[-1] > 2 else -1]]
    return (power < usual * 10 ** (-DEAD_DB / 10)) | (np.ptp(audio, axis=-2) == 0)


def dropouts(audio: np.ndarray, rate: int) -> np.ndarray:
    """(mics,): seconds for which a channel is silent while most are not."""
    size = rate // 5
    quiet = silent(audio[: len(audio) // size * size].reshape(-1, size, audio.shape[1]))
    return quiet[quiet.mean(axis=1) <= 0.5].sum(axis=0) * size / rate


def clipped_shares(audio: np.ndarray) -> np.ndarray:
    """(mics,): the share of samples that pile up at a channel's extremes, at whatever level. 0 if none do."""
    shares = np.zeros(audio.shape[1])
    for mic, signal in enumerate(audio.T):
        centred = signal - np.median(signal)
        for side in (centred, -centred):
            at_peak, near_peak = ((side > fraction * side.max()).sum() for fraction in (0.999, 0.9))
            # A faint signal in few bits has many samples on its last step too.
            if at_peak >= max(5, near_peak / 4) and len(np.unique(signal)) > 100:
                shares[mic] += at_peak / len(signal)
    return shares * (shares >= _LEAST_CLIPPED)


def unconnected(talk: Talk, width: float) -> np.ndarray:
    """(mics,): channels that share no sound with any other, as an open input's hiss or hum does not."""
    shared = abs(_bass_coherence(talk, width)).mean(axis=0)
    np.fill_diagonal(shared, 0)
    return (shared.max(axis=1) < 0.3) & (shared.max() > 0.7)


def copies(talk: Talk) -> list[tuple[int, int]]:
    """Pairs of channels that carry one signal, at any gain: each later one with the first."""
    same = np.triu(abs(coherence(talk.covariance(np.ones_like(talk.heard))).real.mean(axis=0)) > 0.998, 1)
    return [(int(same[:, copy].argmax()), int(copy)) for copy in np.flatnonzero(same.any(axis=0))]


def polarities(talk: Talk, width: float) -> np.ndarray:
    """(mics,) of 1 or -1. A long wave pushes on every microphone at once, so the odd ones out are inverted."""
    together = _bass_coherence(talk, width).real.mean(axis=0)
    np.fill_diagonal(together, 0)
    strengths, patterns = np.linalg.eigh(together)
    signs = np.where(patterns[:, -1] * patterns[0, -1] < 0, -1, 1)
    if strengths[-1] < 0.2 * (len(signs) - 1):
        return abs(signs)
    return signs if signs.sum() >= 0 else -signs


def gains_db(talk: Talk) -> np.ndarray:
    """(mics,): each channel's level in the bass against the middle channel's."""
    powers = np.einsum("fmm->fm", talk.in_bins(talk.frequencies < _GAIN_HZ).covariance()).real
    levels = 10 * np.log10(powers[powers.all(axis=1)])
    levels = np.median(levels - levels.mean(axis=1, keepdims=True), axis=0) if len(levels) else 0 * powers[0]
    return levels - (np.median(levels) if len(levels) > 2 else levels[0])


def _bass_coherence(talk: Talk, width: float) -> np.ndarray:
    """(bins, mics, mics), where the array is under a fifth of a wavelength across, or as near as speech goes."""
    return coherence(talk.in_bins(talk.frequencies < np.clip(SPEED_OF_SOUND / (5 * width), 160, 600)).covariance())
