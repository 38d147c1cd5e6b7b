"""Which candidate is whose: the Dirichlet-process mixture of one block, with the tracks as its known clusters."""

import math

import numpy as np

from soundloc_ros.count import dpmm
from soundloc_ros.count.tracks import LEAST_SIZE, begin
from soundloc_ros.jit import kernel

SWEEPS = 4
_CONCENTRATION = 3.0
_SCATTER = (1.3, 2.0)  # candidates' tails are heavier than their deviations in azimuth and elevation say
_LEAST_STD = 1e-3


@kernel
def assign(tracks: np.ndarray, candidates: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """Sample the mixture, and begin a track for each new cluster. Returns (candidates, tracks) of shares."""
    points, clusters = np.empty((len(candidates), dpmm.COLUMNS)), np.zeros((len(tracks), dpmm.COLUMNS))
    for index, doa in enumerate(candidates):
        prior = min(max(doa.confidence, 1 - math.exp(-doa.support)), 0.999)
        across, up = _SCATTER[0] * doa.azimuth_std + _LEAST_STD, _SCATTER[1] * doa.elevation_std + _LEAST_STD
        dpmm.describe(points[index], prior, doa.azimuth, across**2, doa.elevation, up**2)
    known = np.empty(len(tracks), np.bool_)
    for slot, track in enumerate(tracks):
        known[slot] = track.size > 0
        if known[slot]:
            across, up = track.azimuth_variance, track.elevation_variance
            dpmm.describe(clusters[slot], track.size, track.azimuth, across, track.elevation, up)

    # The last sweep's probabilities are a smoother answer than its labels.
    labels, shares = np.full(len(candidates), dpmm.CLUTTER), np.empty((len(candidates), len(tracks)))
    for sweep in range(SWEEPS):
        dpmm.sweep(points, labels, clusters, _CONCENTRATION, uniforms[sweep], shares)

    # But a free slot is a different new cluster to each point. There it goes by its label, or takes a slot of its own.
    for index, doa in enumerate(candidates):
        new = old = 0.0
        for slot in range(len(tracks)):
            if known[slot]:
                old += shares[index, slot]
            else:
                new += shares[index, slot]
                shares[index, slot] = 0
        if new > LEAST_SIZE and old < 0.5:
            slot = labels[index]
            if slot == dpmm.CLUTTER or known[slot]:
                slot = _free_slot(tracks, clusters)
            if slot != dpmm.CLUTTER:
                shares[index, slot] = 1 - old
                if tracks[slot].size == 0:
                    begin(tracks[slot], doa)
    return shares


@kernel
def _free_slot(tracks: np.ndarray, clusters: np.ndarray) -> int:
    for slot in range(len(tracks)):
        if tracks[slot].size == 0 and clusters[slot, dpmm.WEIGHT] == 0:
            return slot
    return dpmm.CLUTTER
