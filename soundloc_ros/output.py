"""Write users' files whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from soundloc_ros.errors import InputError


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Call before long work, so that it is not lost to a name that is taken."""
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists: choose another name, or ask to overwrite it")
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}")


@contextmanager
def whole(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """A temporary path of the same name. The file or folder made there moves to `path` if the block succeeds."""
    refuse_existing(path, overwrite)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".soundloc-") as folder:
        draft = Path(folder, path.name)
        yield draft
        refuse_existing(path, overwrite)
        draft.replace(path)
