"""From each frequency's posterior to the counter's candidates."""

import numpy as np

from soundloc_ros.doa import DOA, UNRESOLVED, angles
from soundloc_ros.localize.covariance import power_of
from soundloc_ros.localize.mcmc.collapsed import CollapsedSampler
from soundloc_ros.localize.mcmc.posterior import Estimates

MOST_CANDIDATES = 40
_BIN_SUPPORT = 1.5  # zones in one bin of one block
_LEAST_SUPPORT = 0.05
_ROOM_STD = np.radians([2.0, 4.0])  # in azimuth and elevation: what the grid and the early reflections add
_NEAR = np.radians(6)  # a source less sharply placed than this is less than even odds to be in its direction
_CELL = np.radians(12)  # the width in azimuth within which a band's candidates are joined


def sources_by_frequency(
    estimates: Estimates,
    sampler: CollapsedSampler,
    covariance: np.ndarray,
    frequencies: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """One `DOA` for each source of each bin. The other arguments lead with (bins,), like the sampler's groups."""
    bins, slots = np.nonzero(np.arange(estimates.directions.shape[1]) < estimates.count[:, None])
    directions, spreads = estimates.directions[bins, slots], estimates.spreads[bins, slots]
    vectors = sampler.steering[bins, np.argmax(directions @ sampler.grid.directions.T, axis=1)]
    gains = np.maximum((abs(vectors) ** 2).sum(axis=1), 1e-12)  # a measured manifold may be zero outside its band
    heard = np.einsum("km,kmn,kn->k", vectors.conj(), covariance[bins], vectors).real / gains / vectors.shape[1]
    at_least_so_many = 1 - estimates.count_chances.cumsum(axis=1)[bins, estimates.count[bins] - 1]

    doas = np.zeros(len(bins), DOA)
    doas["azimuth"], doas["elevation"] = angles(directions)
    doas["azimuth_std"], doas["elevation_std"] = np.minimum(np.hypot(spreads, _ROOM_STD), UNRESOLVED).T
    if not sampler.grid.steps[:, 1].any():
        doas["elevation_std"] = UNRESOLVED
    doas["confidence"] = at_least_so_many / (1 + (spreads[:, 0] / _NEAR) ** 2)
    # Reverberation passes for several vague sources, each with a small share of the bin's power.
    directness = heard / power_of(covariance)[bins] / np.sqrt(estimates.count[bins])
    doas["support"] = _BIN_SUPPORT * doas["confidence"] ** 2 * directness * weights[bins]
    doas["level"], doas["frequency"] = 10 * np.log10(np.maximum(heard, 1e-40)), frequencies[bins]
    return doas


def merged(doas: np.ndarray, band_hz: float) -> np.ndarray:
    """The best supported candidates, after those that share a band and an azimuth have been joined.

    Elevation is no part of that, since echoes from the floor and the ceiling share their source's azimuth.
    """
    doas = doas[doas["support"] > 0]
    keys = 100 * (doas["frequency"] // band_hz) + np.rint(doas["azimuth"] / _CELL)
    cells, cell = np.unique(keys, return_inverse=True)
    joined, support = np.zeros(len(cells), DOA), np.bincount(cell, doas["support"])
    for name in ("azimuth", "elevation", "azimuth_std", "elevation_std", "confidence"):
        joined[name] = np.bincount(cell, doas["support"] * doas[name]) / support
    scatter = np.bincount(cell, doas["support"] * (doas["elevation"] - joined["elevation"][cell]) ** 2) / support
    joined["elevation_std"] = np.minimum(np.sqrt(joined["elevation_std"] ** 2 + scatter), UNRESOLVED)
    powers = 10 ** (doas["level"].astype(float) / 10)
    power = np.bincount(cell, powers)
    joined["support"], joined["level"] = support, 10 * np.log10(power)
    joined["frequency"] = np.bincount(cell, powers * doas["frequency"]) / power
    return joined[np.argsort(-support, kind="stable")[: min((support > _LEAST_SUPPORT).sum(), MOST_CANDIDATES)]]
