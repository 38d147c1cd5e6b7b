"""The default method's steps, in order."""

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.errors import InputError
from soundloc_ros.localize.bayes.features import FEATURES
from soundloc_ros.localize.bayes.lanes import LANES
from soundloc_ros.localize.bayes.votes import Voter
from soundloc_ros.localize.merge import merge
from soundloc_ros.localize.method import Method
from soundloc_ros.network import Network
from soundloc_ros.settings import Settings


class Bayes(Method):
    def __init__(self, array: MicArray, settings: Settings) -> None:
        super().__init__(array, settings)
        self._selector = Network.load(settings.bayes.model, "selector", FEATURES, outputs=2)
        self._voter = Voter(array, self.frequencies)
        self._zone_frequencies = self.frequencies.reshape(-1, LANES).mean(axis=1)

    def process(self, blocks: np.ndarray) -> list[np.ndarray]:
        bins_in_band = self.in_band.reshape(-1, LANES).sum(axis=1)
        votes, features = self._voter.process(blocks, bins_in_band > bins_in_band.max() / 2)
        chances = self._selector.predict(features)
        return merge(votes, chances, len(blocks), self._zone_frequencies, self.framing.block_frames)

    def interrupt(self) -> None:
        self._voter.interrupt()

    def noise(self) -> np.ndarray:
        return self._voter.background()

    def set_noise(self, covariance: np.ndarray) -> None:
        if covariance.shape != (len(self.frequencies), self.array.mics, self.array.mics):
            raise InputError("this noise was learnt with another array or method")
        self._voter.start_from(covariance)
