"""The Python API: `locate` for a whole recording, and `Pipeline` for a stream."""

from pathlib import Path

import numpy as np

from soundloc_ros.arrays.files import load_array, make_array
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.audio.recordings import open_recording
from soundloc_ros.doa import DOA, DoaBlock
from soundloc_ros.errors import InputError
from soundloc_ros.pipeline import Pipeline
from soundloc_ros.playback import Playback
from soundloc_ros.settings import Settings
from soundloc_ros.settings.schema import override

__all__ = [
    "DOA",
    "DoaBlock",
    "InputError",
    "MicArray",
    "Pipeline",
    "Settings",
    "load_array",
    "locate",
    "make_array",
    "override",
]


def locate(
    audio: str | Path | np.ndarray,
    array: MicArray | str | Path = "hrp2_head",
    *,
    rate: int | None = None,
    topic: str | None = None,
    settings: Settings | None = None,
) -> list[DoaBlock]:
    """The sources in each block of a file, a bag, or (samples, channels) at `rate` Hz.

    `array` may be a preset's name or an array file. `topic` chooses among the audio topics of a bag.
    """
    array = array if isinstance(array, MicArray) else load_array(array)
    with open_recording(audio, rate=rate, topic=topic) as recording:
        return [sources for step in Playback(recording, array, settings) for sources in step.sources]
