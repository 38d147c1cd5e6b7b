"""Clusters that outlive a block: each is a Kalman filter on its direction, and a fading record of its support."""

import math

import numpy as np

from soundloc_ros.circle import turn
from soundloc_ros.count import dpmm
from soundloc_ros.count.history import HISTORY_FIELDS, absorb, forget
from soundloc_ros.jit import Record, kernel

SLOTS = 24
SWEEPS = 4
TRACK = np.dtype(
    [
        ("id", np.uint32),  # 0 until it is first reported
        ("size", float),  # its weight in the Chinese restaurant; 0 for a free slot
        ("azimuth", float),
        ("speed", float),  # rad/s
        ("azimuth_variance", float),
        ("covariance", float),
        ("speed_variance", float),
        ("elevation", float),
        ("elevation_variance", float),
        *HISTORY_FIELDS,
    ],
    align=True,
)

T = np.array([3.0, 3.0, 12.0, 1.0, 3.0, 0.5, 1.0, 1.5, 1.3, 5.0, 20.0, 2.0])
(CONC, SIZE_S, SPEED0, WANDER, SPEED_S, ACC_REL, EL_WANDER, ACC, WIDEN, MERGE, MERGE_EL, SPARE) = range(12)
_NAMED_SIZE, _LEAST_SIZE = 0.5, 0.1
_REMEMBERED_SECONDS = 30.0


@kernel
def predict(tracks: np.ndarray, seconds: float, T: np.ndarray) -> None:
    """Move every track on, and free those that have faded."""
    fade, slowing = math.exp(-seconds / T[SIZE_S]), math.exp(-seconds / T[SPEED_S])
    travel = T[SPEED_S] * (1 - slowing)
    for track in tracks:
        if track.size == 0:
            continue
        track.size = max(track.size * fade, _NAMED_SIZE if track.id else 0.0)
        if track.size < _LEAST_SIZE or track.quiet[0] + seconds > _REMEMBERED_SECONDS:
            track.size = 0
            continue
        track.azimuth = turn(0.0, track.azimuth + travel * track.speed)
        track.azimuth_variance += travel * (2 * track.covariance + travel * track.speed_variance)
        track.azimuth_variance += math.radians(T[WANDER]) ** 2 * seconds
        track.covariance = slowing * (track.covariance + travel * track.speed_variance)
        # One who walks may stop or turn; one who stands mostly stays.
        acceleration = math.radians(T[ACC]) ** 2 + (T[ACC_REL] * track.speed) ** 2
        track.speed_variance = slowing**2 * track.speed_variance + acceleration * travel
        track.speed *= slowing
        track.elevation_variance += math.radians(T[EL_WANDER]) ** 2 * seconds


@kernel
def assign(tracks: np.ndarray, candidates: np.ndarray, uniforms: np.ndarray, T: np.ndarray) -> np.ndarray:
    """Sample the mixture, opening tracks for its new clusters. Returns (candidates, SLOTS): who belongs to whom."""
    points, clusters = np.empty((len(candidates), dpmm.COLUMNS)), np.zeros((SLOTS, dpmm.COLUMNS))
    for index, doa in enumerate(candidates):
        prior = min(max(doa.confidence, 1 - math.exp(-doa.support)), 0.999)
        widen = T[WIDEN] ** 2
        dpmm.describe(
            points[index],
            prior,
            doa.azimuth,
            widen * doa.azimuth_std**2,
            doa.elevation,
            2 * widen * doa.elevation_std**2,
        )
    for slot, track in enumerate(tracks):
        if track.size:
            dpmm.describe(
                clusters[slot],
                track.size,
                track.azimuth,
                track.azimuth_variance,
                track.elevation,
                track.elevation_variance,
            )
    labels, chances = np.full(len(candidates), dpmm.CLUTTER), np.empty((len(candidates), SLOTS))
    for sweep in range(SWEEPS):
        dpmm.sweep(points, labels, clusters, T[CONC], uniforms[sweep], chances)

    # The last sweep's probabilities are a smoother answer than its labels. A free slot means a different new cluster
    # to each point, so there a point that is no old track's goes by its label, or opens one of its own.
    known = np.empty(SLOTS, np.bool_)
    for slot in range(SLOTS):
        known[slot] = tracks[slot].size > 0
    for index, doa in enumerate(candidates):
        novelty, explained = 0.0, 0.0
        for slot in range(SLOTS):
            if known[slot]:
                explained += chances[index, slot]
            else:
                novelty += chances[index, slot]
                chances[index, slot] = 0
        slot = labels[index]
        if novelty > _LEAST_SIZE and explained < 0.5:
            if slot == dpmm.CLUTTER or known[slot]:
                slot = _free_slot(tracks, clusters)
            if slot != dpmm.CLUTTER:
                chances[index, slot] = 1 - explained
                if tracks[slot].size == 0:
                    _open(tracks[slot], doa, T)
    return chances


@kernel
def _free_slot(tracks: np.ndarray, clusters: np.ndarray) -> int:
    for slot in range(SLOTS):
        if tracks[slot].size == 0 and clusters[slot, dpmm.WEIGHT] == 0:
            return slot
    return dpmm.CLUTTER


@kernel
def _open(track: Record, doa: Record, T: np.ndarray) -> None:
    track.id, track.size = 0, 1e-3
    track.azimuth, track.azimuth_variance = doa.azimuth, 10.0
    track.speed, track.covariance, track.speed_variance = 0.0, 0.0, math.radians(T[SPEED0]) ** 2
    track.elevation, track.elevation_variance = doa.elevation, 10.0
    forget(track)


@kernel
def correct(tracks: np.ndarray, candidates: np.ndarray, shares: np.ndarray) -> None:
    """Each candidate is a measurement of its tracks, as far as it is theirs."""
    for index, doa in enumerate(candidates):
        for slot, track in enumerate(tracks):
            share = shares[index, slot]
            if share < 0.02:
                continue
            track.size += share * min(doa.support, 2.0)
            trust = share**2 * min(doa.support, 1.0) + 1e-6
            surprise = turn(track.azimuth, doa.azimuth)
            variance = track.azimuth_variance + doa.azimuth_std**2 / trust
            track.azimuth = turn(0.0, track.azimuth + surprise * track.azimuth_variance / variance)
            track.speed += surprise * track.covariance / variance
            track.speed_variance -= track.covariance**2 / variance
            kept = 1 - track.azimuth_variance / variance
            track.covariance *= kept
            track.azimuth_variance *= kept
            gain = track.elevation_variance / (track.elevation_variance + doa.elevation_std**2 / trust)
            track.elevation += gain * (doa.elevation - track.elevation)
            track.elevation_variance *= 1 - gain


@kernel
def tidy(tracks: np.ndarray, T: np.ndarray) -> None:
    """Join tracks that have become one, and keep room for new ones."""
    used, weakest = 0, -1
    for slot, track in enumerate(tracks):
        for other in tracks:
            if 0 < track.size < other.size and _same(track, other, T):
                absorb(other, track)
                other.size += track.size
                if track.id and not 0 < other.id < track.id:
                    other.id = track.id
                track.size = 0
        if track.size:
            used += 1
            if weakest < 0 or track.size < tracks[weakest].size:
                weakest = slot
    if used > SLOTS - 4:
        tracks[weakest].size = 0


@kernel
def _same(first: Record, second: Record, T: np.ndarray) -> bool:
    apart = (turn(first.azimuth, second.azimuth) * math.cos(second.elevation) / math.radians(T[MERGE])) ** 2
    apart += ((first.elevation - second.elevation) / math.radians(T[MERGE_EL])) ** 2
    crossing = first.id > 0 and second.id > 0 and abs(first.speed - second.speed) > math.radians(6)
    return apart < 1 and not crossing
