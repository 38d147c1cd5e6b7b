"""Clusters that outlive a block: each has a direction that may move, and a fading record of its support."""

import math

import numpy as np

from soundloc_ros.circle import turn
from soundloc_ros.count import motion
from soundloc_ros.count.history import HISTORY_FIELDS, absorb, forget
from soundloc_ros.count.motion import MOTION_FIELDS
from soundloc_ros.jit import Record, kernel

SLOTS = 24
TRACK = np.dtype(
    [
        ("id", np.uint32),  # 0 until it is first reported
        ("size", float),  # its weight in the Chinese restaurant; 0 for a free slot
        *MOTION_FIELDS,
        *HISTORY_FIELDS,
    ],
    align=True,
)

_SIZE_SECONDS = 3.0  # how fast a cluster's weight fades
_LARGEST_GAIN = 2.0  # of weight from one candidate, so that a loud talker does not swallow a neighbour
LEAST_SIZE = 0.1
_NAMED_SIZE, _REMEMBERED_SECONDS = 0.5, 30.0  # a track with an id keeps this weight, for this long a silence
_ONE_SOURCE = (math.radians(5), math.radians(30))  # floors and ceilings echo a source at its own azimuth
_PASSING = math.radians(6)  # a second


@kernel
def predict(tracks: np.ndarray, seconds: float) -> None:
    """Move every track on, and free those that have faded."""
    fade = math.exp(-seconds / _SIZE_SECONDS)
    for track in tracks:
        if track.size == 0:
            continue
        track.size = max(track.size * fade, _NAMED_SIZE if track.id else 0.0)
        if track.size < LEAST_SIZE or track.quiet[0] + seconds > _REMEMBERED_SECONDS:
            track.size = 0
        else:
            motion.advance(track, seconds, track.quiet[0] < 0.5)


@kernel
def begin(track: Record, doa: Record) -> None:
    track.id, track.size = 0, 1e-3
    # Wide enough for a surer candidate to move it, but not for it to claim two sources at once
    motion.start(
        track, doa.azimuth, (3 * doa.azimuth_std + 1e-3) ** 2, doa.elevation, (3 * doa.elevation_std + 1e-3) ** 2
    )
    forget(track)


@kernel
def correct(tracks: np.ndarray, candidates: np.ndarray, shares: np.ndarray) -> None:
    """Each candidate is a measurement of its tracks, as far as it is theirs."""
    for index, doa in enumerate(candidates):
        for slot, track in enumerate(tracks):
            share = shares[index, slot]
            if share < 0.02:
                continue
            track.size += share * min(doa.support, _LARGEST_GAIN)
            # Doubtful candidates share their biases, so many of them must not outweigh one that is sure.
            trust = (share * min(1.25 * doa.confidence, 1.0)) ** 2 * min(doa.support, 1.0) + 1e-6
            across, up = (doa.azimuth_std**2 + 1e-8) / trust, (doa.elevation_std**2 + 1e-8) / trust
            motion.measure(track, doa.azimuth, across, doa.elevation, up)


@kernel
def tidy(tracks: np.ndarray) -> None:
    """Join tracks that have become one, and keep room for new ones."""
    used, weakest = 0, -1
    for slot, track in enumerate(tracks):
        for other in tracks:
            if 0 < track.size < other.size and _same(track, other):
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
def _same(first: Record, second: Record) -> bool:
    apart = (turn(first.azimuth, second.azimuth) * math.cos(second.elevation) / _ONE_SOURCE[0]) ** 2
    apart += ((first.elevation - second.elevation) / _ONE_SOURCE[1]) ** 2
    crossing = first.id > 0 and second.id > 0 and abs(first.speed - second.speed) > _PASSING
    return apart < 1 and not crossing
