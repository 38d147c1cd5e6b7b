"""How audio is cut into frames, and frames into blocks."""

import math
from dataclasses import dataclass

RATE = 16000  # samples are counted at this rate, whatever the audio's own


@dataclass(frozen=True)
class Framing:
    """Frame k ends at sample (k + 1) * hop, so that a block ends on a round time and needs no later audio."""

    frame: int
    hop: int
    block_frames: int
    low_hz: float
    high_hz: float

    @property
    def bins(self) -> range:
        return range(math.ceil(self.low_hz * self.frame / RATE), math.floor(self.high_hz * self.frame / RATE) + 1)

    @property
    def frequencies(self) -> list[float]:
        return [index * RATE / self.frame for index in self.bins]

    @property
    def block_seconds(self) -> float:
        return self.block_frames * self.hop / RATE
