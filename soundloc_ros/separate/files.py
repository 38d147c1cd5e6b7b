"""One WAV file for each source."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from soundloc_ros.audio.wav_writer import wav_writer
from soundloc_ros.framing import RATE
from soundloc_ros.separate.separator import Voice

NAME = re.compile(r"source_\d+_from_\d+\.\d\ds\.wav")
_LONGEST_PAUSE = 60 * RATE  # after it a file is closed, so that few are open however many sources pass


@dataclass
class SourceFile:
    name: str
    id: int
    first_sample: int
    end_sample: int


class SourceFiles:
    """A file starts when its source does, and holds silence for the source's pauses."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.written: list[SourceFile] = []
        self._open: dict[int, tuple[SourceFile, Callable[[np.ndarray], None], ExitStack]] = {}

    def write(self, voice: Voice) -> None:
        for source, (file, _, closer) in list(self._open.items()):
            if voice.first_sample - file.end_sample > _LONGEST_PAUSE:
                del self._open[source]
                closer.close()
        if voice.id not in self._open:
            self._start(voice)
        file, write, _ = self._open[voice.id]
        write(np.pad(voice.samples, (voice.first_sample - file.end_sample, 0))[:, None])
        file.end_sample = voice.first_sample + len(voice.samples)

    def close(self) -> None:
        with ExitStack() as closers:
            for _, _, closer in self._open.values():
                closers.push(closer)

    def _start(self, voice: Voice) -> None:
        name = f"source_{voice.id}_from_{voice.first_sample / RATE:.2f}s.wav"
        closer, file = ExitStack(), SourceFile(name, voice.id, voice.first_sample, voice.first_sample)
        self._open[voice.id] = file, closer.enter_context(wav_writer(self.folder / name, RATE, 1, "F32LE")), closer
        self.written.append(file)
