"""Tracks as sources: their ids, and deviations that count the errors which no filter sees."""

import math

import numpy as np

from soundloc_ros.circle import turn
from soundloc_ros.count.history import AZIMUTH_STD, ELEVATION_STD, MEDIUM, SCATTER
from soundloc_ros.doa import DOA, UNRESOLVED
from soundloc_ros.jit import Record, kernel

# Echoes bias a direction by an amount that never averages out, and that shows in how the candidates scatter.
# These shares make 90% intervals hold the truth nine times in ten in the training scenes.
_OF_FILTER, _OF_SCATTER, _OF_ELEVATION_STD = 0.55, 0.4, 0.4
_ON_A_LINE = 2.0  # floor and ceiling echoes arrive nearer to broadside, and a line cannot set them apart


@kernel
def report(
    tracks: np.ndarray, slots: np.ndarray, confidence: np.ndarray, mirror: np.ndarray, last_id: np.ndarray
) -> np.ndarray:
    """These tracks as `DOA`s. `mirror` is the normal of a flat array, whose two sides sound alike, or zero."""
    sources = np.empty(len(slots), DOA)
    for index, slot in enumerate(slots):
        track, source = tracks[slot], sources[index]
        if track.id == 0:
            last_id[0] += 1
            track.id = last_id[0]
        source.id, source.azimuth, source.elevation = track.id, track.azimuth, track.elevation
        source.azimuth_std, source.elevation_std = _deviations(track, mirror)
        source.confidence, source.support = confidence[index], track.support[MEDIUM]
        source.level, source.frequency = 10 * math.log10(track.power + 1e-30), track.frequency
    return sources


@kernel
def _deviations(track: Record, mirror: np.ndarray) -> tuple[float, float]:
    across = _OF_FILTER**2 * track.azimuth_variance + (_OF_SCATTER * track.means[SCATTER]) ** 2
    up = _OF_FILTER**2 * track.elevation_variance + (_OF_ELEVATION_STD * track.means[ELEVATION_STD]) ** 2
    if track.means[ELEVATION_STD] > 0.99 * UNRESOLVED:
        across, up = across * _ON_A_LINE**2, UNRESOLVED**2
    if track.means[AZIMUTH_STD] > 0.99 * UNRESOLVED:
        across = UNRESOLVED**2
    # The source is as likely to be at its mirror image.
    azimuth, elevation = _mirrored(track.azimuth, track.elevation, mirror)
    across += turn(track.azimuth, azimuth) ** 2 / 2
    up += (track.elevation - elevation) ** 2 / 2
    return min(math.sqrt(across), UNRESOLVED), min(math.sqrt(up), UNRESOLVED)


@kernel
def _mirrored(azimuth: float, elevation: float, normal: np.ndarray) -> tuple[float, float]:
    x, y, z = math.cos(azimuth) * math.cos(elevation), math.sin(azimuth) * math.cos(elevation), math.sin(elevation)
    height = 2 * (x * normal[0] + y * normal[1] + z * normal[2])
    x, y, z = x - height * normal[0], y - height * normal[1], z - height * normal[2]
    return math.atan2(y, x), math.atan2(z, math.hypot(x, y))
