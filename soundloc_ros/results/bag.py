"""Results as a rosbag2, on the topics and with the stamps that the nodes would give them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from soundloc_ros.audio.bag_types import DOA_ARRAY, DOA_MESSAGE, DURATION, HEADER, TIME, typestore
from soundloc_ros.audio.continuity import SECOND
from soundloc_ros.doa import DoaBlock
from soundloc_ros.errors import InputError
from soundloc_ros.output import whole
from soundloc_ros.playback import Step
from soundloc_ros.settings.nodes import DEFAULT_FRAME


@contextmanager
def result_bag(path: Path, frame_id: str, overwrite: bool = False) -> Iterator[Callable[[Step], None]]:
    """Call what this gives with each step. Audio without stamps is taken to start at time zero."""
    types = typestore()
    from rosbags.rosbag2 import Writer

    def add(step: Step) -> None:
        origin_ns = 0 if step.chunk.stamp_ns is None else step.chunk.stamp_ns - round(step.start * SECOND)
        for connection, blocks in zip(connections, (step.candidates, step.sources), strict=True):
            for block in blocks:
                stamp_ns = origin_ns + round(block.time * SECOND)
                message = _message(types.types, block, stamp_ns, frame_id or DEFAULT_FRAME)
                writer.write(connection, stamp_ns, types.serialize_cdr(message, DOA_ARRAY))

    if overwrite and path.exists() and not _is_result_bag(path):
        raise InputError(f"{path} is not a bag of results, so it is not overwritten: choose another name")
    with whole(path, overwrite, folder=True) as draft:
        try:
            with Writer(draft, version=8) as writer:  # the newest version that Humble plays
                connections = [
                    writer.add_connection(topic, DOA_ARRAY, typestore=types)
                    for topic in ("/doa/candidates", "/doa/sources")
                ]
                yield add
        except Exception as error:
            if type(error).__module__ in ("sqlite3", "apsw"):  # which of the two depends on rosbags' version
                raise InputError(f"cannot write {path}: {error}") from error
            raise


def _is_result_bag(path: Path) -> bool:
    names = {entry.name for entry in path.iterdir()} if path.is_dir() else set()
    if names != {"metadata.yaml", f"{path.name}.db3"}:
        return False
    metadata = (path / "metadata.yaml").read_text(errors="replace")
    return metadata.count("topic_metadata") == metadata.count(DOA_ARRAY)


def _message(types: dict[str, Any], block: DoaBlock, stamp_ns: int, frame_id: str) -> Any:
    return types[DOA_ARRAY](
        types[HEADER](types[TIME](*divmod(stamp_ns, SECOND)), frame_id),
        types[DURATION](*divmod(round(block.duration * SECOND), SECOND)),
        [types[DOA_MESSAGE](*row) for row in block.doas.tolist()],
    )
