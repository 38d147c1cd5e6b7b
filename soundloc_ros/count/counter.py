"""The counter stage."""

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.count import presence
from soundloc_ros.count.follower import Follower
from soundloc_ros.count.reports import report
from soundloc_ros.doa import DoaBlock, angles, unit_vectors
from soundloc_ros.network import Network
from soundloc_ros.settings import Settings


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
        sources = report(follower.tracks, slots[reported], confidence[reported], mirror, self._last_id)
        return DoaBlock(candidates.time, candidates.duration, sources)

    def _in_fixed_frame(self, doas: np.ndarray, rotation: np.ndarray, share_of_interval: float) -> np.ndarray:
        turned = doas.copy()
        turned["azimuth"], turned["elevation"] = angles(unit_vectors(doas["azimuth"], doas["elevation"]) @ rotation.T)
        if self._rotation is not None:
            # A candidate may come from any moment of the block, while the head turned by this much.
            swept = np.arccos(np.clip((np.sum(rotation * self._rotation) - 1) / 2, -1, 1)) * share_of_interval
            turned["azimuth_std"] = np.hypot(doas["azimuth_std"], swept / np.sqrt(12))
        return turned
