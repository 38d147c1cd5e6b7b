"""The Fast DDS profiles that the nodes use, unless the user has their own."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ament_index_python import get_package_share_directory

_OLDER, _NEWER = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
_PORTS = 32


@contextmanager
def our_profiles() -> Iterator[None]:
    """Make the first node inside this."""
    with tempfile.TemporaryDirectory() as folder:
        if not (os.environ.get(_OLDER) or os.environ.get(_NEWER) or any(Path().glob("DEFAULT_FAST*_PROFILES.xml"))):
            shipped = Path(get_package_share_directory("soundloc_ros"), "config", "fastdds.xml")
            copy = Path(folder, shipped.name)
            copy.write_text(_with_own_port(shipped.read_text()))
            os.environ[_OLDER if os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy") else _NEWER] = str(copy)
        yield


def _with_own_port(profiles: str) -> str:
    """Move the data port up by a few places; discovery tells the others where it is.

    In shared memory, peers go on writing to a killed process's port for up to 3 s, unheard by a successor that took it.
    """
    return re.sub(r"(?<=<offsetd3>)\d+", lambda usual: str(int(usual[0]) + 2 * (os.getpid() % _PORTS)), profiles)
