"""Directions of arrival, in REP-103 axes: x forward, y left, z up, azimuth counter-clockwise from +x."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

# Field for field the `Doa` message.
DOA = np.dtype(
    [
        ("id", np.uint32),  # from 1; 0 for a candidate
        ("azimuth", np.float32),  # rad
        ("elevation", np.float32),  # rad
        ("azimuth_std", np.float32),  # rad
        ("elevation_std", np.float32),  # rad
        ("confidence", np.float32),  # the chance that a source lies in this direction
        ("support", np.float32),  # expected number of time-frequency zones (about 300 Hz by 12 ms) that came from it
        ("level", np.float32),  # dB re full scale
        ("frequency", np.float32),  # Hz; 0 where there is none
    ]
)
UNRESOLVED = np.pi / 2  # the standard deviation of an angle that the array cannot measure


@dataclass(frozen=True, eq=False)
class DoaBlock:
    """The candidates, or the sources, of one block of audio."""

    time: float  # s from the stream's first sample to the block's end; no later audio was used
    duration: float  # s
    doas: np.ndarray  # (count,) of DOA


def unit_vectors(azimuth: ArrayLike, elevation: ArrayLike = 0.0) -> np.ndarray:
    """Angles in radians to (..., 3)."""
    azimuth, elevation = np.broadcast_arrays(azimuth, elevation)
    horizontal = np.cos(elevation)
    return np.stack([horizontal * np.cos(azimuth), horizontal * np.sin(azimuth), np.sin(elevation)], axis=-1)


def angles(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(..., 3) to azimuth and elevation in radians."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))


def wrap(angle: ArrayLike) -> np.ndarray:
    """Radians into [-pi, pi)."""
    return (np.asarray(angle) + np.pi) % (2 * np.pi) - np.pi


def even_directions(count: int) -> np.ndarray:
    """(count, 3): a Fibonacci spiral over the sphere."""
    steps = np.arange(count)
    return unit_vectors(steps * np.pi * (3 - np.sqrt(5)), np.arcsin((2 * steps + 1) / count - 1))
