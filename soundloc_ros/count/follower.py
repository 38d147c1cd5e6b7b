"""One block's step of the dependent Dirichlet process: its clusters move, fade, and are born of the new candidates."""

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.count import presence
from soundloc_ros.count.assignment import SWEEPS, assign
from soundloc_ros.count.history import COMPANY, MEMORIES, remember
from soundloc_ros.count.tracks import SLOTS, TRACK, correct, predict, tidy


class Follower:
    def __init__(self, array: MicArray) -> None:
        self.tracks = np.zeros(SLOTS, TRACK)
        self.totals = np.zeros(len(MEMORIES))
        self._together = np.zeros((len(COMPANY), SLOTS, SLOTS))
        self._geometry = array.fold.dimensions, array.mics
        self._listened = 0.0
        self._rng = np.random.default_rng(0)

    def step(self, candidates: np.ndarray, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """Returns the slots of the tracks that could be sounding, and the features of each one's presence."""
        self._listened += seconds
        predict(self.tracks, seconds)
        shares = assign(self.tracks, candidates, self._rng.random((SWEEPS, len(candidates))))
        remember(self.tracks, candidates, shares, seconds, self.totals, self._together)
        correct(self.tracks, candidates, shares)
        tidy(self.tracks)
        return presence.describe(self.tracks, self.totals, self._together, *self._geometry, self._listened)
