"""Audio with known sources, for training and benchmarks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.framing import RATE
from soundloc_ros.lab.scenes import Source

STEP = 0.02  # s between rows of truth
BLOCK = 0.1  # s between reports that are judged
_STEPS_PER_BLOCK = round(BLOCK / STEP)
_SOUNDING_ABOVE = 0.01  # of a source's own power while it sounds


@dataclass(frozen=True, eq=False)
class Truth:
    """What an array should report, block by block."""

    directions: np.ndarray  # (blocks, sources, 3), folded as the array folds them
    sounding: np.ndarray  # (blocks, sources): for what share of the block

    def lately(self, seconds: float) -> np.ndarray:
        """(blocks, sources): for how many of the last seconds each source sounded."""
        blocks = round(seconds / BLOCK)
        running = np.cumsum(np.pad(self.sounding, ((blocks, 0), (0, 0))), axis=0)
        return ((running[blocks:] - running[:-blocks]) * BLOCK).round(6)


@dataclass(frozen=True, eq=False)
class Example:
    audio: np.ndarray  # (samples, mics) at RATE
    array: MicArray  # as a user would describe it, which is never exactly as it was built
    directions: np.ndarray  # (steps, sources, 3)
    sounding: np.ndarray  # (steps, sources) bool

    @classmethod
    def of(cls, audio: np.ndarray, array: MicArray, sources: Sequence[Source]) -> "Example":
        """The sources' signals have unit power while they sound."""
        samples = round(STEP * RATE)
        steps = len(audio) // samples
        directions, sounding = np.empty((steps, len(sources), 3)), np.empty((steps, len(sources)), bool)
        for index, source in enumerate(sources):
            directions[:, index] = source.direction((np.arange(steps) + 0.5) * STEP)
            power = (source.signal[: steps * samples].reshape(steps, samples) ** 2).mean(axis=1)
            sounding[:, index] = power > _SOUNDING_ABOVE
        return cls(audio, array, directions, sounding)

    def truth(self) -> "Truth":
        blocks, sources = len(self.sounding) // _STEPS_PER_BLOCK, self.sounding.shape[1]
        steps = self.sounding[: blocks * _STEPS_PER_BLOCK].reshape(blocks, _STEPS_PER_BLOCK, sources)
        middles = self.directions[_STEPS_PER_BLOCK // 2 :: _STEPS_PER_BLOCK][:blocks]
        return Truth(self.array.fold.apply(middles), steps.mean(axis=1))

    def after(self, seconds: float) -> "Example":
        """Without its first seconds."""
        steps = round(seconds / STEP)
        return Example(
            self.audio[round(steps * STEP * RATE) :], self.array, self.directions[steps:], self.sounding[steps:]
        )
