"""Pool a block's votes that share a direction into one candidate."""

import math

import numpy as np

from soundloc_ros.circle import turn
from soundloc_ros.doa import DOA, UNRESOLVED
from soundloc_ros.jit import Record, kernel

VOTE = np.dtype(
    [("block", np.int32), ("zone", np.int32)]
    + [(name, float) for name in ("azimuth", "elevation", "azimuth_variance", "elevation_variance", "power")]
)
NEAR, EXACT = 0, 1  # columns of chances: that a vote is within these of a source
NEAR_DEG, EXACT_DEG = 7.0, 2.5
MOST_CANDIDATES = 12
_LEAST_CHANCE, _LEAST_SUPPORT = 0.03, 0.12
_REACH = 2.2  # standard deviations
# Variances in azimuth and elevation. Curvature does not show how one vote strays, nor the errors that all votes share.
_STRAY = (math.radians(3.0) ** 2, math.radians(5.0) ** 2)
_SHARPEST = (math.radians(1.9) ** 2, math.radians(2.5) ** 2)
_SHARED = (math.radians(1.2) ** 2, math.radians(2.5) ** 2)

_POOL = np.dtype(
    [(f"{axis}{part}", float) for axis in ("azimuth", "elevation") for part in ("", "_weight", "_variance")]
    + [(name, float) for name in ("support", "confidence", "power", "frequency")]
)


def merge(
    votes: np.ndarray, chances: np.ndarray, blocks: int, zone_frequencies: np.ndarray, frames: int
) -> list[np.ndarray]:
    """(votes,) of VOTE and their (votes, 2) chances, to each block's candidates."""
    trusted = np.flatnonzero(chances[:, NEAR] > _LEAST_CHANCE)
    order = trusted[np.lexsort((-chances[trusted, EXACT], votes["block"][trusted]))]
    candidates, counts = np.zeros((blocks, MOST_CANDIDATES), DOA), np.zeros(blocks, np.int64)
    _merge(votes, chances, order, zone_frequencies, frames, np.zeros(2 * MOST_CANDIDATES, _POOL), candidates, counts)
    return [row[:count] for row, count in zip(candidates, counts.tolist(), strict=True)]


@kernel
def _merge(
    votes: np.ndarray,
    chances: np.ndarray,
    order: np.ndarray,
    zone_frequencies: np.ndarray,
    frames: int,
    pools: np.ndarray,
    candidates: np.ndarray,
    counts: np.ndarray,
) -> None:
    """`order` runs through each block's votes, the most exact first, so that those open the pools."""
    opened = 0
    for rank, index in enumerate(order):
        vote = votes[index]
        nearest = _nearest(pools, opened, vote)
        if nearest == opened < len(pools):
            _open(pools[opened], vote)
            opened += 1
        if nearest < opened:
            _add(pools[nearest], vote, chances[index, NEAR], chances[index, EXACT], zone_frequencies[vote.zone])
        if rank + 1 == len(order) or votes[order[rank + 1]].block != vote.block:
            for pool in pools[:opened]:
                if pool.support > _LEAST_SUPPORT and counts[vote.block] < MOST_CANDIDATES:
                    _close(pool, frames, candidates[vote.block, counts[vote.block]])
                    counts[vote.block] += 1
            opened = 0


@kernel
def _nearest(pools: np.ndarray, opened: int, vote: Record) -> int:
    """The pool that the vote is nearest to, or `opened` if none is within reach."""
    nearest, least = opened, _REACH**2
    for index in range(opened):
        pool = pools[index]
        distance = turn(pool.azimuth, vote.azimuth) ** 2 / (vote.azimuth_variance + _STRAY[0])
        distance += (vote.elevation - pool.elevation) ** 2 / (
            vote.elevation_variance + pool.elevation_variance + _STRAY[1]
        )
        if distance < least:
            nearest, least = index, distance
    return nearest


@kernel
def _open(pool: Record, vote: Record) -> None:
    pool.azimuth, pool.elevation = vote.azimuth, vote.elevation
    pool.azimuth_variance, pool.elevation_variance = vote.azimuth_variance, vote.elevation_variance
    pool.azimuth_weight = pool.elevation_weight = pool.support = pool.confidence = pool.power = pool.frequency = 0.0


@kernel
def _add(pool: Record, vote: Record, near: float, exact: float, frequency: float) -> None:
    trust = exact**1.25 + 0.02 * near
    azimuth_weight = trust / (vote.azimuth_variance + _SHARPEST[0])
    elevation_weight = trust / (vote.elevation_variance + _SHARPEST[1])
    pool.azimuth_weight += azimuth_weight
    pool.elevation_weight += elevation_weight
    pool.azimuth += turn(pool.azimuth, vote.azimuth) * azimuth_weight / pool.azimuth_weight
    pool.elevation += (vote.elevation - pool.elevation) * elevation_weight / pool.elevation_weight
    pool.azimuth_variance = min(pool.azimuth_variance, vote.azimuth_variance)
    pool.elevation_variance = min(pool.elevation_variance, vote.elevation_variance)
    pool.support += near
    pool.confidence = max(pool.confidence, near)
    pool.power += near * vote.power
    pool.frequency += near * frequency


@kernel
def _close(pool: Record, frames: int, candidate: Record) -> None:
    candidate.azimuth, candidate.elevation = turn(0.0, pool.azimuth), pool.elevation
    candidate.azimuth_std = _deviation(pool.azimuth_weight, pool.azimuth_variance, _STRAY[0], _SHARED[0])
    candidate.elevation_std = _deviation(pool.elevation_weight, pool.elevation_variance, _STRAY[1], _SHARED[1])
    candidate.confidence, candidate.support = pool.confidence, pool.support
    candidate.level = 10 * math.log10(pool.power / frames + 1e-30)
    candidate.frequency = pool.frequency / pool.support


@kernel
def _deviation(weight: float, best_variance: float, stray: float, shared: float) -> float:
    """No worse than the best vote's, and no better than the errors that all votes share."""
    if best_variance >= UNRESOLVED**2:
        return UNRESOLVED
    return math.sqrt(1 / (weight + 1 / (best_variance + stray)) + shared + 0.2 * best_variance)
