"""The counter node: candidate directions in, sources with ids out."""

from collections import deque

import numpy as np
from std_msgs.msg import Header

from soundloc_ros.audio.continuity import SECOND, Ordering
from soundloc_ros.count.counter import Counter
from soundloc_ros.doa import DOA, DoaBlock
from soundloc_ros.msg import DoaArray
from soundloc_ros.nodes.base import StageNode
from soundloc_ros.nodes.health import ERROR
from soundloc_ros.nodes.messages import doa_message, nanoseconds, read_doas, times
from soundloc_ros.nodes.topics import Output
from soundloc_ros.nodes.transforms import NoTransformError, listen_to_tf

_MOST_WAITING = 5  # blocks that wait for TF to catch up with them


class CounterNode(StageNode):
    branches = ("method", "fixed_frame", "counter", "bayes")

    def __init__(self) -> None:
        super().__init__("counter")
        self._sources = Output(self, DoaArray, "doa/sources")

    def configure(self) -> None:
        self._compile()
        self._counter = Counter(self.array, self.settings)
        self._time_ns = 0
        self._stamp_ns: int | None = None

    def activate(self) -> None:
        self._ordering: Ordering[tuple[DoaArray, np.ndarray]] = Ordering(self.health.event)
        self._waiting: deque[tuple[Header, DoaBlock]] = deque()
        self._transforms = listen_to_tf(self, self._count) if self.settings.fixed_frame else None
        self._candidates = self.listen(DoaArray, "doa/candidates", self._on_candidates)

    def retune(self) -> None:
        self._counter.retune(self.settings)

    def inspect(self) -> None:
        self.expect(self._candidates)

    def _on_candidates(self, arrived: DoaArray) -> None:
        for message, doas in self._ordering.admit(*times(arrived), (arrived, read_doas(arrived)))[0]:
            stamp, duration = times(message)
            self._advance(stamp, duration)
            self._waiting.append((message.header, DoaBlock(self._time_ns / SECOND, duration / SECOND, doas)))
        self._count()

    def _advance(self, stamp_ns: int, duration_ns: int) -> None:
        """Time goes in whole blocks, as it does without ROS, so that jitter in the stamps changes nothing."""
        elapsed = duration_ns if self._stamp_ns is None else stamp_ns - self._stamp_ns
        blocks = max(round(elapsed / duration_ns), 1)
        if blocks > 1:
            self.health.event("gaps", "candidates were lost")
        self._time_ns = self._time_ns + blocks * duration_ns if elapsed > 0 else duration_ns
        self._stamp_ns = stamp_ns

    def _count(self) -> None:
        while self._waiting:
            header, candidates = self._waiting[0]
            stamp = nanoseconds(header.stamp)
            try:
                rotation = self._rotation(header.frame_id, stamp - round(candidates.duration * SECOND / 2))
            except NoTransformError as error:
                if len(self._waiting) <= _MOST_WAITING:
                    return
                self._waiting.popleft()
                self.health.event("no transform", str(error), ERROR)
                continue
            self._waiting.popleft()
            sources = self._counter.process(candidates, rotation)
            self._sources.publish(doa_message(sources, stamp, self.settings.fixed_frame or header.frame_id))
            self.health.readings["sources"] = str(len(sources.doas))
            self.published(stamp)

    def _rotation(self, frame_id: str, stamp_ns: int) -> np.ndarray | None:
        if not self._transforms:
            return None
        return self._transforms.pose(frame_id, self.settings.fixed_frame, stamp_ns)[0].as_matrix()

    def _compile(self) -> None:
        """A throwaway counter hears one talker."""
        counter, talker = Counter(self.array, self.settings), (0, 0.0, 0.0, 0.05, 0.1, 0.9, 10.0, -30.0, 0.0)
        for block in range(1, 4):
            candidates = DoaBlock(block / 10, 0.1, np.array([talker] * 2, DOA))
            counter.process(candidates, np.eye(3) if self.settings.fixed_frame else None)
