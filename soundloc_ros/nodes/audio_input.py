"""Audio from any audio_common publisher: stamped or not, in any PCM format, with `audio_info` early or late."""

from collections import deque
from collections.abc import Callable

import numpy as np
from audio_common_msgs.msg import AudioData, AudioDataStamped, AudioInfo

from soundloc_ros.audio.chunk import Chunk
from soundloc_ros.audio.continuity import AudioStream
from soundloc_ros.audio.pcm import PcmDecoder
from soundloc_ros.errors import InputError
from soundloc_ros.nodes.base import StageNode
from soundloc_ros.nodes.health import ERROR
from soundloc_ros.nodes.messages import nanoseconds
from soundloc_ros.settings.nodes import DEFAULT_FRAME

LARGEST_BYTES = 8 * 2**20  # of an audio message that we take
_DEPTH = 100  # audio_common sends 10 ms at a time
_MOST_EARLY = 20  # messages kept until audio_info says how to read them
_LONGEST_GAP = 10  # s, after which the stream starts afresh


class AudioInput:
    """Lives while its node is active. Calls `on_start(rate)` before a stream's first chunk, then `on_chunk`."""

    def __init__(self, node: StageNode, on_start: Callable[[int], None], on_chunk: Callable[[Chunk], None]) -> None:
        self._node, self._on_start, self._on_chunk = node, on_start, on_chunk
        self.frame_id = node.settings.frame_id or DEFAULT_FRAME
        self._format: tuple[str, str, int, int] | None = None
        self._refusal = ""  # why that format is of no use
        self._stream: AudioStream | None = None
        self._early: deque[tuple[np.ndarray, int, int]] = deque(maxlen=_MOST_EARLY)
        self._backlog = False  # from a stall until a report that follows some audio, as DDS may resend seconds later
        self._heard = False  # since the last report
        # Twice, as audio_common's is latched in some versions, and a latched subscriber cannot hear the others.
        self._info = node.listen(AudioInfo, "audio_info", self._on_info)
        node.listen(AudioInfo, "audio_info", self._on_info, latched=True)
        self._stamped = node.listen(AudioDataStamped, "audio_stamped", self._on_stamped, depth=_DEPTH)
        self._unstamped = node.listen(AudioData, "audio", self._on_unstamped, depth=_DEPTH)

    def inspect(self) -> None:
        health = self._node.health
        self._backlog, self._heard = self._node.stalled or (self._backlog and not self._heard), False
        if not self._stamped.publishers:
            self._unstamped.open()
        self._node.expect(self._stamped, self._unstamped)
        if self._refusal:
            health.problem("format", self._refusal, ERROR)
        elif self._early:
            health.problem("format", f"audio arrives, but not its format: {self._info.why_silent()}")
        else:
            health.solved("format")

    def _on_info(self, info: AudioInfo) -> None:
        described = (info.coding_format, info.sample_format, info.channels, info.sample_rate)
        if described == self._format:
            return
        health, text = self._node.health, f"{info.channels} channels of {info.sample_format} at {info.sample_rate} Hz"
        if self._format:
            health.event("format changes", f"the audio changed to {text}")
        self._format, self._stream, self._refusal, health.readings["format"] = described, None, "", text
        try:
            decoder = PcmDecoder.from_info(info.coding_format, info.sample_format, info.channels)
            self._node.array.check_channels(info.channels)
            self._on_start(info.sample_rate)
            self._stream = AudioStream(decoder, info.sample_rate, health.event)
        except InputError as error:
            self._refusal = str(error)
        early, self._early = self._early, deque(maxlen=_MOST_EARLY)
        for message in early:
            self._take(*message)

    def _on_stamped(self, message: AudioDataStamped) -> None:
        self.frame_id = self._node.settings.frame_id or message.header.frame_id or DEFAULT_FRAME
        self._take(np.frombuffer(message.audio.data, np.uint8), nanoseconds(message.header.stamp), self._node.now_ns)

    def _on_unstamped(self, message: AudioData) -> None:
        if self._stamped.publishers:
            self._unstamped.close()  # audio_common sends everything twice
        else:
            self._take(np.frombuffer(message.data, np.uint8), 0, self._node.now_ns)

    def _take(self, data: np.ndarray, stamp_ns: int, arrival_ns: int) -> None:
        if len(data) > LARGEST_BYTES:
            raise InputError(f"an audio message has {len(data)} bytes; the limit is {LARGEST_BYTES >> 20} MiB")
        if not self._format:
            self._early.append((data, stamp_ns, arrival_ns))
        if not self._stream:
            return
        self._stream.tolerance = self._node.settings.gap_tolerance
        self._heard = True
        chunks, afresh = self._stream.take(data, stamp_ns, arrival_ns, waited=self._backlog or self._node.stalled)
        for chunk in chunks:
            lost = chunk.lost
            if afresh or lost > _LONGEST_GAP * self._stream.rate:
                afresh, lost = False, 0
                self._on_start(self._stream.rate)
            self._on_chunk(Chunk(chunk.audio, chunk.stamp_ns, lost))
