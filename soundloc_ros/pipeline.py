"""The stages in a row, without ROS."""

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.audio.copies import CopyGuard
from soundloc_ros.count.counter import Counter
from soundloc_ros.doa import DoaBlock
from soundloc_ros.localize.localizer import Localizer
from soundloc_ros.settings import Settings
from soundloc_ros.stft import Stft


class Pipeline:
    """Audio in, sources out. The result does not depend on how the audio is cut into chunks."""

    def __init__(self, array: MicArray, rate: int, settings: Settings | None = None) -> None:
        settings = settings or Settings()
        self.array = array
        self.localizer = Localizer(array, settings)
        self.stft = Stft(self.localizer.framing, rate, array.mics)
        self.counter = Counter(array, settings)
        self._guard = CopyGuard(array)

    def process(self, audio: np.ndarray) -> list[DoaBlock]:
        """(samples, channels) at full scale 1, to the sources of each block that this audio completes."""
        return [self.counter.process(block) for block in self.candidates(audio)]

    def candidates(self, audio: np.ndarray) -> list[DoaBlock]:
        """The first half of `process`, for callers that hand the candidates to `counter` themselves."""
        audio = self.array.select(audio)
        self._guard.inspect(audio)
        return self.localizer.process(self.stft.process(audio))
