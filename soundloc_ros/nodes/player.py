"""A file or a bag, played as if it were being heard now."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from pathlib import Path

import numpy as np

from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.audio.recordings import open_recording
from soundloc_ros.errors import InputError
from soundloc_ros.nodes.base import StageNode
from soundloc_ros.nodes.main import BAD_INPUT
from soundloc_ros.nodes.topics import has_subscriber

CHUNKS_A_SECOND = 10  # one for each block of the default method
_DELIVERY_SECONDS = 0.5  # for the last results to reach their subscribers
_LONGEST_BURST = 5  # chunks in one go, when catching up


class Player:
    def __init__(self, node: StageNode, publish: Callable[[np.ndarray, int], None]) -> None:
        self._node, self._publish, self._settings = node, publish, node.settings.capture
        self._path = Path(self._settings.file).expanduser()
        try:
            with open_recording(self._path, topic=self._settings.topic or None) as recording:
                self.rate, self.channels, self.frame_id = recording.rate, recording.channels, recording.frame_id
            node.array.check_channels(self.channels)
        except InputError as error:
            raise InputError(f"capture.file: {error}") from error

    def start(self) -> None:
        self._unheard: list[str] = []
        steps = self._node.while_active.enter_context(closing(self._steps()))
        self._node.every(1 / CHUNKS_A_SECOND / self._settings.speed, lambda: next(steps, None))

    def inspect(self) -> None:
        if self._unheard:
            self._node.health.problem("waiting", f"waiting to play until {' and '.join(self._unheard)} is subscribed")
        else:
            self._node.health.solved("waiting")

    def _steps(self) -> Generator[None, None, None]:
        """The whole job, yielding wherever it has to wait."""
        while self._find_unheard():
            yield
        yield from _pause(self._settings.delay)
        try:
            yield from self._play()
        except InputError as error:
            self._node.get_logger().error(str(error))
            self._node.exit_status = BAD_INPUT
            return
        yield from _pause(_DELIVERY_SECONDS)
        self._node.get_logger().info(f"finished playing {self._path}")
        self._node.exit_status = 0

    def _find_unheard(self) -> list[str]:
        topics = map(self._node.resolve_topic_name, self._settings.wait_for.split())
        self._unheard = [topic for topic in topics if not has_subscriber(self._node, topic)]
        return self._unheard

    def _play(self) -> Generator[None, None, None]:
        started, started_ns, speed = time.monotonic(), self._node.now_ns, self._settings.speed
        for count, (first, audio) in enumerate(self._chunks(), 1):
            middle = (first + len(audio) / 2) / self.rate  # the timer's next tick after this is at the chunk's end
            while (time.monotonic() - started) * speed < middle:
                yield
            self._publish(audio, started_ns + first * SECOND // self.rate)
            if count % _LONGEST_BURST == 0:
                yield

    def _chunks(self) -> Generator[tuple[int, np.ndarray], None, None]:
        """Each tenth of a second, with the number of its first sample."""
        first, rest = 0, np.empty((0, self.channels), np.float32)
        while True:
            with open_recording(self._path, topic=self._settings.topic or None) as recording:
                for chunk in recording.chunks:
                    if chunk.lost:
                        first, rest = first + len(rest) + chunk.lost, rest[:0]
                    rest = np.concatenate([rest, chunk.audio])
                    while len(rest) >= (size := self._to_next_tenth(first)):
                        yield first, rest[:size]
                        first, rest = first + size, rest[size:]
            if not (self._settings.loop and first + len(rest)):
                break
        if len(rest):
            yield first, rest

    def _to_next_tenth(self, sample: int) -> int:
        tenth = sample * CHUNKS_A_SECOND // self.rate + 1
        return -(-tenth * self.rate // CHUNKS_A_SECOND) - sample


def _pause(seconds: float) -> Generator[None, None, None]:
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        yield
