"""Sound servers and editors spread mono or stereo over more channels without a word."""

from itertools import combinations

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.errors import InputError

_CHANGES = 8000  # from sample to sample, before judging: a converter's first click can be the same on every channel
_ONE_PLACE = 1e-3  # m


class CopyGuard:
    """Refuses a stream whose microphones, from its start, share signals in a way that no direction explains."""

    def __init__(self, array: MicArray) -> None:
        self._array = array
        self._alike = list(combinations(range(array.mics), 2))
        self._changes = np.zeros(array.mics, int)

    def inspect(self, audio: np.ndarray) -> None:
        """The next (samples, mics)."""
        self._alike = [(one, other) for one, other in self._alike if np.array_equal(audio[:, one], audio[:, other])]
        if not self._alike:
            return
        self._changes += (audio[1:] != audio[:-1]).sum(axis=0)
        copies = np.array([pair for pair in self._alike if self._changes[pair[0]] >= _CHANGES])
        # A noiseless source gives one signal to microphones that lie across its direction, but not to any others.
        if len(copies) and self._dimensions_spanned(copies) >= self._array.fold.dimensions:
            one, other = np.array(self._array.channels or range(self._array.mics))[copies[0]]
            raise InputError(
                f"microphones have the same signal, such as those on channels {one} and {other} (from 0): "
                "is this mono or stereo, copied to more channels?"
            )

    def _dimensions_spanned(self, pairs: np.ndarray) -> int:
        baselines = self._array.positions[pairs[:, 0]] - self._array.positions[pairs[:, 1]]
        return int(np.linalg.matrix_rank(baselines, _ONE_PLACE))
