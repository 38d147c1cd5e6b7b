"""Audio as audio_common's messages."""

from collections.abc import Iterator

import numpy as np
from audio_common_msgs.msg import AudioData, AudioDataStamped, AudioInfo

from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.audio.pcm import PcmDecoder, encode
from soundloc_ros.nodes.messages import header, sequence
from soundloc_ros.nodes.topics import LARGEST_BYTES


def info_message(sample_format: str, channels: int, rate: int) -> AudioInfo:
    bitrate = 8 * PcmDecoder(sample_format, channels).frame_bytes * rate
    return AudioInfo(
        channels=channels, sample_rate=rate, sample_format=sample_format, bitrate=bitrate, coding_format="wave"
    )


def audio_messages(audio: np.ndarray, info: AudioInfo, stamp_ns: int, frame_id: str) -> Iterator[AudioDataStamped]:
    """(samples, channels) in as few messages as DDS carries safely, each stamped with its first sample's time."""
    most = LARGEST_BYTES // (info.bitrate // info.sample_rate // 8)
    for start in range(0, len(audio), most):
        data = sequence("B", np.frombuffer(encode(audio[start : start + most], info.sample_format), np.uint8))
        stamp = stamp_ns + start * SECOND // info.sample_rate
        yield AudioDataStamped(header=header(stamp, frame_id), audio=AudioData(data=data))
