"""`cics` as a streaming method."""

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.localize.cics.estimator import Estimator
from soundloc_ros.localize.merge import VOTE, merge
from soundloc_ros.localize.method import Method
from soundloc_ros.settings import Settings


class Cics(Method):
    def __init__(self, array: MicArray, settings: Settings) -> None:
        super().__init__(array, settings)
        self._estimator = Estimator(array, self.framing, settings.cics)

    def process(self, blocks: np.ndarray) -> list[np.ndarray]:
        estimates = self._estimator.process(blocks, self.in_band)
        votes = np.zeros(len(estimates.block), VOTE)
        votes["block"], votes["zone"], votes["power"] = estimates.block, estimates.bin, estimates.power
        votes["azimuth"], votes["azimuth_variance"] = estimates.azimuth, estimates.azimuth_std**2
        votes["elevation"], votes["elevation_variance"] = estimates.elevation, estimates.elevation_std**2
        near_and_exact = np.column_stack([estimates.chance, estimates.chance**2]).astype(np.float32)
        return merge(votes, near_and_exact, len(blocks), self.frequencies, self.framing.block_frames)

    def interrupt(self) -> None:
        self._estimator.onsets.interrupt()
