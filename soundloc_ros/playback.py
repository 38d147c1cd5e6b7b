"""A recording, run through the pipeline."""

import logging
from collections.abc import Iterator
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
        try:
            array.check_channels(recording.channels)
            self.pipeline = Pipeline(array, recording.rate, settings)
        except InputError as error:
            raise InputError(f"{recording.name}: {error}") from error
        self.recording = recording
        self._reported: set[int] = set()
        self._heard = False

    def __iter__(self) -> Iterator[Step]:
        pipeline, rate, position = self.pipeline, self.recording.rate, 0
        for chunk in self.recording.chunks:
            if chunk.lost:
                pipeline.stft.skip(chunk.lost)
            start = position + chunk.lost
            position = start + len(chunk.audio)
            candidates = pipeline.candidates(chunk.audio)
            sources = [pipeline.counter.process(block) for block in candidates]
            self._report_dead_mics(position / rate)
            if not self._heard:
                self._inspect_first_sound(pipeline.array.select(chunk.audio))
            yield Step(chunk, start / rate, position / rate, candidates, sources)
        if position and not self._heard:
            _log.warning(f"{self.recording.name}: the microphones give no signal at all; is the input muted?")

    def _inspect_first_sound(self, audio: np.ndarray) -> None:
        """Sound servers and editors copy a mono signal to every channel without a word."""
        self._heard = bool((audio != audio[:1]).any())
        if self._heard and (audio == audio[:, :1]).all():
            _log.warning(f"{self.recording.name}: every microphone has the same signal, so directions mean nothing")

    def _report_dead_mics(self, time: float) -> None:
        channels = self.pipeline.array.channels
        for mic in self.pipeline.localizer.dead_mics:
            if mic not in self._reported:
                self._reported.add(mic)
                _log.warning(
                    f"{self.recording.name}: the microphone on channel {channels[mic] if channels else mic} (from 0) "
                    f"is dead by {time:.1f} s; carrying on with the others"
                )
