"""The learnt room noise on disk, with what it was learnt for."""

from pathlib import Path

import numpy as np

from soundloc_ros.errors import InputError
from soundloc_ros.localize.method import Method
from soundloc_ros.stored import load_arrays, save_arrays

_KIND = "room noise"
_NAMES = ("positions", "frequencies", "covariance")


def save_noise(method: Method, path: Path, overwrite: bool) -> None:
    if overwrite and path.exists():
        load_arrays(path, _KIND, ())  # anyone on the network may ask, so nothing else is ever replaced
    values = (method.array.positions, method.frequencies, method.noise())
    save_arrays(path, _KIND, dict(zip(_NAMES, values, strict=True)), overwrite)


def load_noise(method: Method, path: Path) -> None:
    positions, frequencies, covariance = load_arrays(path, _KIND, _NAMES)
    mics = method.array.mics
    if not np.array_equal(positions, method.array.positions):
        raise InputError(f"{path} was learnt with other microphones than the {mics} now in use")
    if not np.array_equal(frequencies, method.frequencies) or covariance.shape != (len(frequencies), mics, mics):
        raise InputError(f"{path} was learnt with another method than {method.settings.method}")
    method.set_noise(covariance)
