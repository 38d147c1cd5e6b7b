"""The counter stage."""

import math

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.circle import turn
from soundloc_ros.count import presence
from soundloc_ros.count.follower import Follower
from soundloc_ros.count.history import AZIMUTH_STD, ELEVATION_STD, MEDIUM
from soundloc_ros.doa import DOA, UNRESOLVED, DoaBlock, angles, unit_vectors
from soundloc_ros.jit import kernel
from soundloc_ros.network import Network
from soundloc_ros.settings import Settings

_BIAS = (0.5, 0.6)  # the share of a candidate's deviation that comes from the room, and so does not average out


class Counter:
    """Clusters candidates into sources, and follows them from block to block."""

    def __init__(self, array: MicArray, settings: Settings) -> None:
        self.array, self.settings = array, settings
        learnt = settings.method == "bayes"
        self._judge = Network.load(settings.bayes.model, "presence", presence.FEATURES, outputs=2) if learnt else None
        self._mirror = array.fold.axes[2] * (array.fold.dimensions == 2)
        self._follower = Follower(array)
        self._time: float | None = None
        self._rotation: np.ndarray | None = None
        self._last_id = np.zeros(1, np.uint32)

    def retune(self, settings: Settings) -> None:
        """Take new values of the live settings."""
        self.settings = settings

    def process(self, candidates: DoaBlock, rotation: np.ndarray | None = None) -> DoaBlock:
        """The sources at the end of this block.

        `rotation` (3, 3) takes vectors from the array's frame, at the block's middle, to a fixed frame; sources are
        then followed and reported in that frame. Time may jump: ahead ages the sources, and back forgets them.
        """
        seconds = candidates.duration if self._time is None else candidates.time - self._time
        if seconds <= 0:
            self._follower, seconds = Follower(self.array), candidates.duration
        doas, mirror = candidates.doas, self._mirror
        if rotation is not None:
            doas, mirror = self._in_fixed_frame(doas, rotation, candidates.duration / seconds), rotation @ mirror
        self._time, self._rotation = candidates.time, rotation

        follower = self._follower
        slots, features = follower.step(doas, seconds)
        if self._judge:
            confidence, odds = presence.by_judge(self._judge, features)
        else:
            confidence, odds = presence.by_support(follower.tracks[slots], follower.totals)
        reported = odds > 1 / self.settings.counter.sensitivity - 1
        sources = _report(follower.tracks, slots[reported], confidence[reported], mirror, self._last_id)
        return DoaBlock(candidates.time, candidates.duration, sources)

    def _in_fixed_frame(self, doas: np.ndarray, rotation: np.ndarray, share_of_interval: float) -> np.ndarray:
        turned = doas.copy()
        turned["azimuth"], turned["elevation"] = angles(unit_vectors(doas["azimuth"], doas["elevation"]) @ rotation.T)
        if self._rotation is not None:
            # A candidate may come from any moment of the block, while the head turned by this much.
            swept = np.arccos(np.clip((np.sum(rotation * self._rotation) - 1) / 2, -1, 1)) * share_of_interval
            turned["azimuth_std"] = np.hypot(doas["azimuth_std"], swept / np.sqrt(12))
        return turned


@kernel
def _report(
    tracks: np.ndarray, slots: np.ndarray, confidence: np.ndarray, mirror: np.ndarray, last_id: np.ndarray
) -> np.ndarray:
    """These tracks as sources. `mirror` is the normal of a flat array, whose two sides sound alike, or zero."""
    sources = np.empty(len(slots), DOA)
    for index, slot in enumerate(slots):
        track, source = tracks[slot], sources[index]
        if track.id == 0:
            last_id[0] += 1
            track.id = last_id[0]
        source.id, source.azimuth, source.elevation = track.id, track.azimuth, track.elevation
        azimuth_twin, elevation_twin = _mirrored(track.azimuth, track.elevation, mirror)
        source.azimuth_std = _deviation(
            track.azimuth_variance, track.means[AZIMUTH_STD], _BIAS[0], turn(track.azimuth, azimuth_twin)
        )
        source.elevation_std = _deviation(
            track.elevation_variance, track.means[ELEVATION_STD], _BIAS[1], track.elevation - elevation_twin
        )
        source.confidence, source.support = confidence[index], track.support[MEDIUM]
        source.level, source.frequency = 10 * math.log10(track.power + 1e-30), track.frequency
    return sources


@kernel
def _mirrored(azimuth: float, elevation: float, normal: np.ndarray) -> tuple[float, float]:
    x, y, z = math.cos(azimuth) * math.cos(elevation), math.sin(azimuth) * math.cos(elevation), math.sin(elevation)
    height = 2 * (x * normal[0] + y * normal[1] + z * normal[2])
    x, y, z = x - height * normal[0], y - height * normal[1], z - height * normal[2]
    return math.atan2(y, x), math.atan2(z, math.hypot(x, y))


@kernel
def _deviation(variance: float, candidates_std: float, bias: float, to_twin: float) -> float:
    if candidates_std > 0.99 * UNRESOLVED:
        return UNRESOLVED
    return min(math.sqrt(variance + (bias * candidates_std) ** 2 + to_twin**2 / 2), UNRESOLVED)
