"""The topics of separated sources, which come and go with them."""

import secrets
import time
from contextlib import ExitStack
from typing import Any

from audio_common_msgs.msg import AudioData, AudioDataStamped, AudioInfo

from soundloc_ros.errors import InputError
from soundloc_ros.framing import RATE
from soundloc_ros.nodes.audio_output import audio_messages, info_message
from soundloc_ros.nodes.base import StageNode
from soundloc_ros.nodes.messages import header
from soundloc_ros.nodes.topics import DEPTH, Output
from soundloc_ros.separate.separator import Voice

_KEPT_SECONDS = 10.0  # after a voice was last heard
_MOST_VOICES = 32


class Voices(ExitStack):
    """All voices on one topic, told apart by `frame_id`, and each on its own. Use it in a `with` block."""

    def __init__(self, node: StageNode) -> None:
        super().__init__()
        self._node, self._info = node, info_message("S16LE", 1, RATE)
        self._own: dict[str, Output] = {}
        self._heard_at: dict[str, float] = {}
        self._root, self._prefix, self._tracked = "voices", "source", None
        if node.settings.separator.ros4hri:
            try:
                from hri_msgs.msg import IdsList
            except ImportError as error:
                raise InputError("separator.ros4hri needs the package hri_msgs") from error
            # REP-155's ids are unique, across arrays and restarts too.
            self._root, self._prefix, self._ids_list = "/humans/voices", f"v{secrets.token_hex(2)}", IdsList
            self._tracked = self._output(IdsList, "/humans/voices/tracked", kept=1)
        self._all = self._output(AudioDataStamped, "voices/audio_stamped")
        self._info_output = self._output(AudioInfo, "voices/audio_info", kept=1)
        self._info_output.publish(self._info)
        self.callback(lambda: self._retire(list(self._own)))

    def publish(self, voice: Voice, stamp_ns: int) -> None:
        name = f"{self._prefix}_{voice.id}"
        if name not in self._own:
            self._retire(sorted(self._own, key=self._heard_at.__getitem__)[: -_MOST_VOICES + 1])
            # Nobody can subscribe before the topic exists, so it keeps its first words for those who ask.
            self._own[name] = Output(self._node, AudioData, f"{self._root}/{name}/audio", kept=DEPTH)
            self._announce()
        self._heard_at[name] = time.monotonic()
        for message in audio_messages(voice.samples[:, None], self._info, stamp_ns, f"voice_{name}"):
            self._all.publish(message)
            self._own[name].publish(message.audio)

    def inspect(self) -> None:
        self._retire([name for name in self._own if time.monotonic() - self._heard_at[name] > _KEPT_SECONDS])
        self._info_output.publish(self._info)
        self._announce()

    def _retire(self, names: list[str]) -> None:
        for name in names:
            self._own.pop(name).close()
            del self._heard_at[name]
        if names:
            self._announce()

    def _announce(self) -> None:
        if self._tracked:
            self._tracked.publish(self._ids_list(header=header(self._node.now_ns, ""), ids=list(self._own)))

    def _output(self, kind: type, topic: str, **options: Any) -> Output:
        output = Output(self._node, kind, topic, **options)
        self.callback(output.close)
        return output
