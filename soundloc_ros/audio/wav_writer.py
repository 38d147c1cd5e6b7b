"""Write a WAV file a chunk at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from soundloc_ros.errors import InputError
from soundloc_ros.output import require_ending, whole

_SUBTYPES = {"S16": ("PCM_16", 2), "S24": ("PCM_24", 3)}
_LARGEST_WAV = 2**32 - 2**16  # bytes


@contextmanager
def wav_writer(
    path: Path, rate: int, channels: int, sample_format: str, expected_samples: int = 0, overwrite: bool = False
) -> Iterator[Callable[[np.ndarray], None]]:
    """Call what this gives with each (samples, channels). Formats but 16 and 24 bits are stored as floats."""
    require_ending(path, ".wav")
    subtype, width = _SUBTYPES.get(sample_format[:3], ("FLOAT", 4))
    container = "RF64" if expected_samples * channels * width > _LARGEST_WAV / 2 else "WAV"

    def write(audio: np.ndarray) -> None:
        if container == "WAV" and (file.frames + len(audio)) * channels * width > _LARGEST_WAV:
            raise InputError(f"{path} would be over the 4 GiB that a WAV file can hold")
        try:
            file.write(audio)
        except AssertionError as error:  # soundfile's way to say that fewer samples were written
            raise InputError(f"cannot write {path}: is the disk full?") from error

    with whole(path, overwrite) as draft, draft.open("wb") as stream:
        try:
            with soundfile.SoundFile(stream.fileno(), "w", rate, channels, subtype, None, container, False) as file:
                yield write
        except soundfile.LibsndfileError as error:
            raise InputError(f"cannot write {path}: {error.error_string} Is the disk full?") from error
