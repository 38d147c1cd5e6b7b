"""What a localization method has to provide."""

from abc import ABC, abstractmethod

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.errors import InputError
from soundloc_ros.localize.methods import METHODS
from soundloc_ros.settings import Settings


class Method(ABC):
    """Turns whole blocks of spectra into candidates, causally, and the same however many blocks come at once."""

    def __init__(self, array: MicArray, settings: Settings) -> None:
        self.array = array
        self.settings = settings  # replaced when a live setting changes
        self.framing = METHODS[settings.method].framing
        self.frequencies = np.array(self.framing.frequencies)

    @property
    def in_band(self) -> np.ndarray:
        """(bins,): which bins the user wants heard."""
        band = self.settings.localizer
        return (self.frequencies >= band.low_hz) & (self.frequencies <= band.high_hz)

    @abstractmethod
    def process(self, blocks: np.ndarray) -> list[np.ndarray]:
        """(blocks, frames, mics, bins) complex64 to one `DOA` array for each block. Any bin may be all zero."""

    def interrupt(self) -> None:  # noqa: B027 - a method with no short memory has nothing to do
        """Audio was lost: forget the recent past, and keep what is known of the room."""

    def noise(self) -> np.ndarray:
        """(bins, mics, mics): the learnt noise covariance."""
        raise InputError(f"the method {self.settings.method} learns no noise")

    def set_noise(self, covariance: np.ndarray) -> None:
        """Start from a covariance that `noise` gave."""
        raise InputError(f"the method {self.settings.method} learns no noise")
