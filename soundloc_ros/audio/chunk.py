"""Audio as it comes from a file, a bag or a device."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Chunk:
    audio: np.ndarray  # (samples, channels) float32 at full scale 1
    stamp_ns: int | None = None  # when its first sample was captured, where that is known
    lost: int = 0  # samples missing between the previous chunk and this one


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    rate: int  # Hz
    channels: int
    samples: int | None  # roughly, for a bag; None where only the end will tell
    chunks: Iterator[Chunk]
    frame_id: str = ""  # the array's frame, where a bag names it
    sample_format: str = "F32LE"  # as it was stored, where a bag names it
