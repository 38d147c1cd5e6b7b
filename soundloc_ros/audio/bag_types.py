"""The message types that are read from bags and written to them, for `rosbags`, which needs no ROS."""

from functools import cache
from typing import Any

from soundloc_ros.doa import DOA
from soundloc_ros.extras import needs

AUDIO, STAMPED_AUDIO, AUDIO_INFO = (f"audio_common_msgs/msg/Audio{kind}" for kind in ("Data", "DataStamped", "Info"))
DOA_MESSAGE, DOA_ARRAY = "soundloc_ros/msg/Doa", "soundloc_ros/msg/DoaArray"
TIME, DURATION, HEADER = "builtin_interfaces/msg/Time", "builtin_interfaces/msg/Duration", "std_msgs/msg/Header"

_FIELDS = {
    TIME: ["int32 sec", "uint32 nanosec"],
    DURATION: ["int32 sec", "uint32 nanosec"],
    HEADER: ["builtin_interfaces/Time stamp", "string frame_id"],
    AUDIO: ["uint8[] data"],
    STAMPED_AUDIO: ["std_msgs/Header header", "AudioData audio"],
    AUDIO_INFO: [
        "uint8 channels",
        "uint32 sample_rate",
        "string sample_format",
        "uint32 bitrate",
        "string coding_format",
    ],
    DOA_MESSAGE: [f"{DOA[name]} {name}" for name in DOA.names or ()],
    DOA_ARRAY: ["std_msgs/Header header", "builtin_interfaces/Duration duration", "Doa[] doas"],
}


@cache
def typestore(ros1: bool = False) -> Any:
    with needs("bags"):
        from rosbags.typesys import Stores, get_types_from_msg, get_typestore
    store = get_typestore(Stores.EMPTY)
    for name, fields in _FIELDS.items():
        numbered = ["uint32 seq"] if ros1 and name == HEADER else []
        store.register(get_types_from_msg("\n".join(numbered + fields), name))
    return store
