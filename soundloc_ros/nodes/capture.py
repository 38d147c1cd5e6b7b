"""The capture node: a sound card, a file or a bag in, audio_common's messages out."""

import numpy as np
from audio_common_msgs.msg import AudioDataStamped, AudioInfo

from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.nodes.audio_output import audio_messages, info_message
from soundloc_ros.nodes.base import StageNode
from soundloc_ros.nodes.player import Player
from soundloc_ros.nodes.sound_card import SoundCard
from soundloc_ros.nodes.topics import Output
from soundloc_ros.settings.nodes import DEFAULT_FRAME


class CaptureNode(StageNode):
    branches = ("frame_id", "capture")

    def __init__(self) -> None:
        super().__init__("capture")
        self._info_output = Output(self, AudioInfo, "audio_info", kept=1)
        self._audio_output = Output(self, AudioDataStamped, "audio_stamped")

    def configure(self) -> None:
        kind = Player if self.settings.capture.file else SoundCard
        self._source: Player | SoundCard = kind(self, self._publish)

    def activate(self) -> None:
        self._source.start()
        self._info = info_message(self.settings.capture.sample_format, self._source.channels, self._source.rate)
        self._announced = False

    def inspect(self) -> None:
        self._info_output.publish(self._info)  # again and again, for volatile subscribers and for bags
        self._source.inspect()

    def _publish(self, audio: np.ndarray, stamp_ns: int) -> None:
        if not self._announced:
            self._announced = True
            self._info_output.publish(self._info)
        frame_id = self.settings.frame_id or self._source.frame_id or DEFAULT_FRAME
        for message in audio_messages(audio, self._info, stamp_ns, frame_id):
            self._audio_output.publish(message)
        self.published(stamp_ns + len(audio) * SECOND // self._source.rate)
