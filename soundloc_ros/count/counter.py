"""The counter stage."""

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import DoaBlock
from soundloc_ros.settings import Settings


class Counter:
    """Clusters candidates into sources, and follows them from block to block."""

    def __init__(self, array: MicArray, settings: Settings) -> None:
        self.array, self.settings = array, settings

    def retune(self, settings: Settings) -> None:
        """Take new values of the live settings."""
        self.settings = settings

    def process(self, candidates: DoaBlock, rotation: np.ndarray | None = None) -> DoaBlock:
        """The sources at the end of this block.

        `rotation` (3, 3) takes vectors from the array's frame, at the block's middle, to a fixed frame; sources are
        then followed and reported in that frame. Time may jump: ahead ages the sources, and back forgets them.
        """
        raise NotImplementedError
