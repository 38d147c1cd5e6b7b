"""Whether chains have mixed: Gelman and Rubin's split R-hat, and the effective sample size by Geyer's rule."""

import numpy as np
from scipy import fft

from soundloc_ros.doa import wrap
from soundloc_ros.localize.mcmc.posterior import ABSENT, Estimates


def r_hat(traces: np.ndarray) -> np.ndarray:
    """(..., chains, draws) to (...,). Near 1 when all half chains agree; infinite when they sit still, apart."""
    within, total = _variances(_halves(traces))
    with np.errstate(divide="ignore"):
        return np.sqrt(np.where(total > 0, total, 1) / np.where(total > 0, within, 1))


def effective_sample_size(traces: np.ndarray) -> np.ndarray:
    """(..., chains, draws) to (...,), for all the chains together. At most the number of draws."""
    halves = _halves(traces)
    chains, draws = halves.shape[-2:]
    within, total = _variances(halves)
    power = abs(fft.rfft(halves - halves.mean(axis=-1, keepdims=True), 2 * draws)) ** 2
    autocovariance = fft.irfft(power.mean(axis=-2))[..., : draws // 2 * 2] / (draws - 1)
    correlation = 1 - (within[..., None] - autocovariance) / np.where(total > 0, total, 1)[..., None]
    pairs = np.minimum.accumulate(correlation[..., ::2] + correlation[..., 1::2], axis=-1)
    return chains * draws / np.where(total > 0, np.maximum(2 * np.maximum(pairs, 0).sum(axis=-1) - 1, 1), 1)


def worst_mixing(points: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(..., chains, draws, slots) points to the least effective sample size and the greatest R-hat, each (...,)."""
    traces = _label_free_traces(points, directions)
    return effective_sample_size(traces).min(axis=-1), r_hat(traces).max(axis=-1)


def _label_free_traces(points: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """(..., slots + 1, chains, draws), in which the sources' order plays no part.

    The first trace is the count. Each other is how far in azimuth the draw's nearest source lies from an estimate.
    """
    *stack, _, _, slots = points.shape
    estimates = Estimates.of(points.reshape(*stack, -1, slots), directions).directions
    azimuths = np.arctan2(directions[:, 1], directions[:, 0])[points]
    traces = [(points != ABSENT).sum(axis=-1).astype(float)]
    for x, y, _ in np.moveaxis(estimates, (-2, -1), (0, 1)):
        offsets = np.where(points == ABSENT, np.pi, wrap(azimuths - np.arctan2(y, x)[..., None, None, None]))
        nearest = np.take_along_axis(offsets, abs(offsets).argmin(axis=-1)[..., None], axis=-1)[..., 0]
        traces.append(np.where(np.isnan(x)[..., None, None], 0, nearest))
    return np.stack(traces, axis=-3)


def _halves(traces: np.ndarray) -> np.ndarray:
    half = traces.shape[-1] // 2
    return np.concatenate([traces[..., :half], traces[..., -half:]], axis=-2) - traces[..., :1, :1]


def _variances(chains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Within a chain, and of the posterior as all the chains see it."""
    within = chains.var(axis=-1, ddof=1).mean(axis=-1)
    return within, within * (1 - 1 / chains.shape[-1]) + chains.mean(axis=-1).var(axis=-1, ddof=1)
