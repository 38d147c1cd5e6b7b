"""Audio with known sources, for training and benchmarks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.framing import RATE
from soundloc_ros.lab.scenes import Source

STEP = 0.02  # s between rows of truth
_SOUNDING_ABOVE = 0.01  # of a source's own power while it sounds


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

    def after(self, seconds: float) -> "Example":
        """Without its first seconds."""
        steps = round(seconds / STEP)
        return Example(
            self.audio[round(steps * STEP * RATE) :], self.array, self.directions[steps:], self.sounding[steps:]
        )
