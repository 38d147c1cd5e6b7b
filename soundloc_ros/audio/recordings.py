"""Files, bags and arrays of samples behind one interface."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from pathlib import Path

import numpy as np

from soundloc_ros.audio.chunk import Chunk, Recording
from soundloc_ros.audio.files import AudioFile
from soundloc_ros.audio.pcm import MOST_CHANNELS
from soundloc_ros.errors import InputError

_CHUNK_SECONDS = 2.0
_BAG_SUFFIXES = (".bag", ".db3", ".mcap")


@contextmanager
def open_recording(
    source: str | Path | np.ndarray,
    *,
    rate: int | None = None,
    topic: str | None = None,
    info: tuple[int, int, str] | None = None,
) -> Iterator[Recording]:
    """Samples need their `rate`.

    A bag needs a `topic` if it has several of audio, and the `info` (rate, channels, sample format) if it has none.
    """
    if not isinstance(source, str | Path):
        yield _from_samples(np.asarray(source), rate)
    elif rate is not None:
        raise InputError(f"{source} states its own rate: give `rate` only with an array of samples")
    elif os.path.isdir(source) or Path(source).suffix in _BAG_SUFFIXES:  # noqa: PTH112 - pathlib's can raise
        from soundloc_ros.audio.bags import AudioInfo, open_bag

        with open_bag(Path(source), topic, AudioInfo(*info) if info else None) as recording:
            yield recording
    elif topic or info:
        raise InputError(f"{source} is not a bag, so it takes no topic or audio info")
    else:
        with AudioFile(source) as file:
            yield Recording(file.name, file.rate, file.channels, file.samples, map(Chunk, file.chunks(_CHUNK_SECONDS)))


def _from_samples(audio: np.ndarray, rate: int | None) -> Recording:
    if not isinstance(rate, Real) or rate % 1:
        raise InputError("an array of samples needs its `rate`, a whole number of Hz")
    # A list of whole numbers becomes int64, at whose full scale any audio would be lost as silence.
    if audio.ndim != 2 or audio.shape[1] > MOST_CHANNELS or audio.dtype.kind not in "fi" or audio.dtype == np.int64:
        raise InputError(f"audio must be (samples, channels) floats, int16 or int32, not {audio.shape} {audio.dtype}")
    scale = np.float32(-1 / np.iinfo(audio.dtype).min if audio.dtype.kind == "i" else 1)
    size = max(round(_CHUNK_SECONDS * rate), 1)
    chunks = (Chunk(audio[start : start + size].astype(np.float32) * scale) for start in range(0, len(audio), size))
    return Recording("the samples", int(rate), audio.shape[1], len(audio), chunks)
