"""audio_common's audio in a rosbag2 (sqlite3 or MCAP) or a ROS 1 bag."""

import logging
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from posixpath import commonpath
from typing import Any, NamedTuple

import numpy as np

from soundloc_ros.audio.bag_types import AUDIO, AUDIO_INFO, STAMPED_AUDIO, typestore
from soundloc_ros.audio.chunk import Chunk, Recording
from soundloc_ros.audio.continuity import SECOND, AudioStream
from soundloc_ros.audio.pcm import PcmDecoder
from soundloc_ros.errors import InputError

_log = logging.getLogger(__name__)


class AudioInfo(NamedTuple):
    rate: int
    channels: int
    sample_format: str = "S16LE"
    coding_format: str = "wave"


@contextmanager
def open_bag(path: Path, topic: str | None = None, info: AudioInfo | None = None) -> Iterator[Recording]:
    """`info` stands in for an audio_info topic that was not recorded."""
    with ExitStack() as opened:
        with _blaming(path):
            bag = _Bag(path, opened)
            audio = bag.audio_connections(topic)
            infos = [] if info else bag.info_connections(audio[0].topic)
            info = info or _info_of(bag.first(infos))
            stream = AudioStream(
                PcmDecoder.from_info(info.coding_format, info.sample_format, info.channels), info.rate, bag.report
            )
            frame_id = bag.first(audio).header.frame_id if audio[0].msgtype == STAMPED_AUDIO else ""
        chunks = opened.enter_context(closing(bag.chunks(audio + infos, info, stream)))
        samples = max(bag.reader.duration, 0) * info.rate // SECOND
        yield Recording(
            str(path),
            info.rate,
            info.channels,
            samples,
            _joined(chunks, info.rate // 10),
            frame_id,
            info.sample_format.upper(),
        )


class _Bag:
    def __init__(self, path: Path, opened: ExitStack) -> None:
        self._path, self._ros1 = path, path.suffix == ".bag" and not path.is_dir()
        if path.is_dir() and not (path / "metadata.yaml").exists():
            raise InputError("this folder has no metadata.yaml: name files in it, or run `ros2 bag reindex` on a bag")
        self._types = typestore(self._ros1)
        from rosbags import rosbag1, rosbag2

        self.reader: Any = opened.enter_context((rosbag1.Reader if self._ros1 else rosbag2.Reader)(path))
        self._faults: set[str] = set()

    def audio_connections(self, topic: str | None) -> list[Any]:
        """Of one topic. audio_capture sends the same sound twice, and the stamped one is better."""
        stamped, plain = self._topics(STAMPED_AUDIO), self._topics(AUDIO)
        if not stamped and not plain:
            raise InputError("it has no audio_common_msgs AudioDataStamped or AudioData messages")
        if topic:
            found = [name for name in stamped | plain if name.lstrip("/") == topic.lstrip("/")]
        else:
            found = [*stamped, *(name for name in plain if f"{name}_stamped" not in stamped)]
        if len(found) != 1:
            problem = "it has several audio topics" if found else f"it has no audio on {topic}"
            raise InputError(f"{problem}: choose the topic from {', '.join(stamped | plain)}")
        return (stamped | plain)[found[0]]

    def info_connections(self, audio_topic: str) -> list[Any]:
        """Of the topic whose namespace is nearest to the audio's."""
        topics = self._topics(AUDIO_INFO)
        likeness = {name: len(commonpath([f"/{name}", f"/{audio_topic}"])) for name in topics}
        best = [name for name in topics if likeness[name] == max(likeness.values())]
        if len(best) != 1:
            raise InputError(
                f"no audio_info tells the format of {audio_topic}: give it, as in --audio-info 16000,8,S16LE"
            )
        return topics[best[0]]

    def first(self, connections: list[Any]) -> Any:
        with closing(self._messages(connections)) as messages:
            return next(messages)[2]

    def chunks(self, connections: list[Any], info: AudioInfo, stream: AudioStream) -> Generator[Chunk, None, None]:
        with _blaming(self._path), closing(self._messages(connections)) as messages:
            for kind, arrival_ns, message in messages:
                if kind == STAMPED_AUDIO:
                    stamp = message.header.stamp
                    yield from stream.take(message.audio.data, stamp.sec * SECOND + stamp.nanosec, arrival_ns)[0]
                elif kind == AUDIO:
                    yield from stream.take(message.data, 0, arrival_ns)[0]
                elif _info_of(message) != info:
                    seconds = (arrival_ns - self.reader.start_time) / SECOND
                    raise InputError(f"the audio's format changes after {seconds:.1f} s: split the bag there")

    def report(self, kind: str, line: str) -> None:
        if kind not in self._faults:
            self._faults.add(kind)
            _log.warning(f"{self._path}: {line} (said only the first time)")

    def _topics(self, kind: str) -> dict[str, list[Any]]:
        topics: dict[str, list[Any]] = {}
        for connection in self.reader.connections:
            if connection.msgtype == kind and connection.msgcount:
                topics.setdefault(connection.topic, []).append(connection)
        return topics

    def _messages(self, connections: list[Any]) -> Generator[tuple[str, int, Any], None, None]:
        decode = self._types.deserialize_ros1 if self._ros1 else self._types.deserialize_cdr
        for connection, arrival_ns, data in self.reader.messages(connections):
            yield connection.msgtype, arrival_ns, decode(data, connection.msgtype)


def _joined(chunks: Iterator[Chunk], samples: int) -> Iterator[Chunk]:
    """audio_capture sends 10 ms at a time, and the stages cost about as much for a call as for ten times that sound."""
    run: list[Chunk] = []
    held = 0
    for chunk in chain(chunks, [None]):
        if run and (not chunk or chunk.lost or held >= samples or (chunk.stamp_ns or 0) < (run[-1].stamp_ns or 0)):
            yield replace(run[0], audio=np.concatenate([part.audio for part in run]))
            run, held = [], 0
        if chunk:
            run.append(chunk)
            held += len(chunk.audio)


def _info_of(message: Any) -> AudioInfo:
    return AudioInfo(message.sample_rate, message.channels, message.sample_format, message.coding_format)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except Exception as error:  # on a damaged bag, rosbags lets through whatever its parsers and databases raise
        raise InputError(f"cannot read {path} as a bag: {str(error) or type(error).__name__}") from error
