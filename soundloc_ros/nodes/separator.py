"""The separator node: audio and sources in, each source's own audio out."""

from collections import deque

import numpy as np
from std_msgs.msg import Header

from soundloc_ros.audio.chunk import Chunk
from soundloc_ros.audio.continuity import SECOND, Ordering
from soundloc_ros.doa import DOA, DoaBlock
from soundloc_ros.framing import RATE
from soundloc_ros.msg import DoaArray
from soundloc_ros.nodes.audio_input import AudioInput
from soundloc_ros.nodes.base import StageNode
from soundloc_ros.nodes.messages import read_doas, times
from soundloc_ros.nodes.topics import DEPTH
from soundloc_ros.nodes.transforms import NoTransformError, listen_to_tf
from soundloc_ros.nodes.voices import Voices
from soundloc_ros.separate.separator import Separator

_BACKLOG = 5.0  # s for which audio waits for its sources
_JITTER = 0.03  # s by which two nodes may differ on when the same audio ended


class SeparatorNode(StageNode):
    branches = ("frame_id", "fixed_frame", "gap_tolerance", "separator")

    def __init__(self) -> None:
        super().__init__("separator")

    def configure(self) -> None:
        self.get_logger().info("preparing the separator; a first run compiles it")
        separator, talker = Separator(self.array, RATE), np.ones(1, DOA)
        channels = max(self.array.channels or [self.array.mics - 1]) + 1
        separator.hear(np.random.default_rng(0).standard_normal((RATE // 2, channels), np.float32))
        separator.process(DoaBlock(separator.heard, separator.heard, talker))

    def activate(self) -> None:
        self._separator: Separator | None = None
        self._waiting: deque[tuple[DoaArray, np.ndarray]] = deque(maxlen=DEPTH)
        self._ordering: Ordering[tuple[DoaArray, np.ndarray]] = Ordering(self.health.event)
        self._voices = self.while_active.enter_context(Voices(self))
        self._transforms = listen_to_tf(self, self._separate) if self.settings.fixed_frame else None
        self._audio = AudioInput(self, self._on_start, self._on_chunk)
        self._sources = self.listen(DoaArray, "doa/sources", self._on_sources)

    def inspect(self) -> None:
        self._audio.inspect()
        self.expect(self._sources)
        self._voices.inspect()

    def _on_start(self, rate: int) -> None:
        self._separator, self._start_ns = Separator(self.array, rate, _BACKLOG), 0

    def _on_chunk(self, chunk: Chunk) -> None:
        assert self._separator
        if chunk.lost:
            self._separator.skip(chunk.lost)
        self._start_ns = (chunk.stamp_ns or 0) - round(self._separator.heard * SECOND)
        self._separator.hear(chunk.audio)
        self._separate()

    def _on_sources(self, arrived: DoaArray) -> None:
        admitted, jumped = self._ordering.admit(*times(arrived), (arrived, read_doas(arrived)))
        if jumped:
            self._waiting.clear()
        self._waiting += admitted
        self._separate()

    def _separate(self) -> None:
        """Each block of sources whose audio has come too."""
        while self._separator and self._waiting:
            message, doas = self._waiting[0]
            stamp, duration = times(message)
            time = (stamp - self._start_ns) / SECOND
            ahead = time - self._separator.heard
            if _JITTER < ahead < _BACKLOG:
                return
            if abs(ahead) >= _BACKLOG:
                self._waiting.popleft()
                self.health.event("unmatched", "the sources' stamps are not those of the audio")
                continue
            try:
                rotation = self._rotation(message.header, stamp - duration // 2)
            except NoTransformError as error:
                if len(self._waiting) == 1:
                    return
                self._waiting.popleft()
                self.health.event("no transform", str(error))
                continue
            self._waiting.popleft()
            for voice in self._separator.process(DoaBlock(time, duration / SECOND, doas), rotation):
                self._voices.publish(voice, self._start_ns + voice.first_sample * SECOND // RATE)
            self.published(stamp)

    def _rotation(self, header: Header, stamp_ns: int) -> np.ndarray | None:
        if not self._transforms:
            return None
        return self._transforms.pose(self._audio.frame_id, header.frame_id, stamp_ns)[0].as_matrix()
