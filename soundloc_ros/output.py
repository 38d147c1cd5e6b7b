"""Write users' files whole or not at all."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from soundloc_ros.errors import InputError

_WRITING_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def require_ending(path: Path, *endings: str) -> None:
    if path.suffix.lower() not in endings:
        raise InputError(f"cannot write {path}: its name must end in {' or '.join(endings)}")


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Call before long work, so that it is not lost to a name that is taken."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"cannot write {path}: it is a device or a pipe, not a file")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists: choose another name, or ask to overwrite it")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")


def refuse_inputs(outputs: Iterable[Path], inputs: Iterable[str | Path]) -> None:
    """Even when asked to overwrite, no output may replace an input, a part of one, or another output."""
    read = {os.path.realpath(path) for path in inputs}
    written = set()
    for path in outputs:
        real = os.path.realpath(path)
        if real in read or (path.exists() and str(Path(real).parent) in read):
            raise InputError(f"{path} is an input, so it is not overwritten: choose another name")
        if real in written:
            raise InputError(f"{path} would be written twice: give each output its own name")
        written.add(real)


@contextmanager
def whole(path: Path, overwrite: bool = False, folder: bool = False) -> Iterator[Path]:
    """A temporary path of the same name. The file or folder made there moves to `path` if the block succeeds.

    A folder is overwritten only if `folder` is set too.
    """
    refuse_existing(path, overwrite)
    target = Path(os.path.realpath(path))  # a link stays a link
    if target.is_dir() and not folder:
        raise InputError(f"cannot write {path}: it is a folder")
    if target.is_dir() and target.samefile("."):  # replacing it would strand the user's shell
        raise InputError(f"cannot write {path}: it is the current folder, so name a new one")
    try:
        workspace = tempfile.TemporaryDirectory(dir=target.parent, prefix=".soundloc-")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    with workspace:
        draft = Path(workspace.name, path.name)
        try:
            yield draft
            _flush(draft)
            refuse_existing(path, overwrite)
            if target.exists():
                shutil.copymode(target, draft)
            if folder and target.is_dir():
                target.replace(draft.with_name("old" if draft.name != "old" else "older"))
            draft.replace(target)
        except OSError as error:
            if error.errno in _WRITING_FAULTS:
                raise InputError(f"cannot write {path}: {error.strerror}") from error
            raise


def text_file(path: Path) -> TextIO:
    """For text that may hold a file's name, which need not be valid Unicode."""
    return path.open("w", encoding="utf-8", errors="backslashreplace")


def _flush(draft: Path) -> None:
    """To the disk, so that a robot that loses power next has the old file or the new, and not an empty one."""
    for path in filter(Path.is_file, (draft, *draft.rglob("*"))):
        with path.open("rb") as file:
            os.fsync(file.fileno())
