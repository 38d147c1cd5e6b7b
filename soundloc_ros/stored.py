"""Learnt numbers on disk: an .npz of plain arrays that says what it is and in which format. No pickles."""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from soundloc_ros.errors import InputError
from soundloc_ros.output import whole

FORMAT_VERSION = 1
LARGEST_BYTES = 64 * 2**20


def save_arrays(path: Path, kind: str, arrays: Mapping[str, Any], overwrite: bool = False) -> None:
    with whole(path, overwrite) as draft, draft.open("wb") as file:
        np.savez(file, kind=kind, format_version=FORMAT_VERSION, **arrays)


def load_arrays(path: Path, kind: str, names: Sequence[str]) -> list[np.ndarray]:
    """The arrays with these names, all finite."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {LARGEST_BYTES >> 20} MiB")
        with np.load(path, allow_pickle=False) as stored:
            if str(stored["kind"]) != kind:
                raise InputError(f"{path} holds a {stored['kind']}, not a {kind}")
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer soundloc_ros")
            arrays = [stored[name] for name in names]
        if not all(np.isfinite(array).all() for array in arrays):
            raise InputError(f"{path} holds numbers that are not finite")
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, EOFError, MemoryError) as error:
        raise InputError(f"{path} is not a soundloc {kind} file") from error
    return arrays
