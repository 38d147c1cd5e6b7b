"""A recording, run through the pipeline."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.audio.chunk import Chunk, Recording
from soundloc_ros.doa import DoaBlock
from soundloc_ros.errors import InputError
from soundloc_ros.pipeline import Pipeline
from soundloc_ros.settings import Settings

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Step:
    """One chunk, and the blocks that it completes."""

    chunk: Chunk
    start: float  # s from the recording's start to the chunk's, lost audio included
    end: float
    candidates: list[DoaBlock]
    sources: list[DoaBlock]


class Playback:
    """Iterates over a recording's steps. It keeps time across gaps, and logs what is wrong with the audio."""

    def __init__(self, recording: Recording, array: MicArray, settings: Settings | None = None) -> None:
        self.recording = recording
        with self._naming_the_recording():
            array.check_channels(recording.channels)
            self.pipeline = Pipeline(array, recording.rate, settings)
        self._reported: set[int] = set()

    def __iter__(self) -> Iterator[Step]:
        pipeline, rate, position, heard = self.pipeline, self.recording.rate, 0, False
        for chunk in self.recording.chunks:
            if chunk.lost:
                pipeline.stft.skip(chunk.lost)
            start = position + chunk.lost
            position = start + len(chunk.audio)
            with self._naming_the_recording():
                candidates = pipeline.candidates(chunk.audio)
            sources = [pipeline.counter.process(block) for block in candidates]
            self._report_dead_mics(position / rate)
            heard = heard or bool((abs(np.diff(pipeline.array.select(chunk.audio), axis=0)) > 0).any())
            yield Step(chunk, start / rate, position / rate, candidates, sources)
        if position and not heard:
            _log.warning(f"{self.recording.name}: the microphones give no signal at all; is the input muted?")

    @contextmanager
    def _naming_the_recording(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.recording.name}: {error}") from error

    def _report_dead_mics(self, time: float) -> None:
        channels = self.pipeline.array.channels
        for mic in self.pipeline.localizer.dead_mics:
            if mic not in self._reported:
                self._reported.add(mic)
                _log.warning(
                    f"{self.recording.name}: the microphone on channel {channels[mic] if channels else mic} (from 0) "
                    f"is dead by {time:.1f} s; {self.pipeline.localizer.outlook}"
                )
