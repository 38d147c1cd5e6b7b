"""The directions that a method searches."""

from dataclasses import dataclass

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import unit_vectors
from soundloc_ros.errors import InputError

LARGEST_GRID = 20000


@dataclass(frozen=True, eq=False)
class Grid:
    """A lattice of rows and columns over the directions that an array can tell apart."""

    directions: np.ndarray  # (points, 3)
    neighbours: np.ndarray  # (points, 2, 2) int32: along the row and across rows, back and forth; itself at an edge
    steps: np.ndarray  # (points, 2, 3): the change of direction for one step forth; zero where there is one row

    @classmethod
    def of(cls, array: MicArray, column_step_deg: float = 5.0, row_step_deg: float = 7.5) -> "Grid":
        column_step, row_step = np.radians([column_step_deg, row_step_deg])
        fold, (low, high) = array.fold, array.manifold.elevations
        if fold.dimensions == 1:
            low = high = 0.0
            longitudes = _centres(-np.pi / 2, np.pi / 2, column_step)
        else:
            low = 0.0 if fold.dimensions == 2 else low
            longitudes = np.linspace(-np.pi, np.pi, 2 * round(np.pi / column_step), endpoint=False)
        latitudes = _centres(low, high, row_step)
        if len(latitudes) * len(longitudes) > LARGEST_GRID:
            raise InputError(f"a grid this fine has more than the limit of {LARGEST_GRID} directions")

        longitude, latitude = np.meshgrid(longitudes, latitudes)
        east = unit_vectors(longitude + np.pi / 2) * np.cos(latitude)[..., None] * (longitudes[1] - longitudes[0])
        north = unit_vectors(longitude, latitude + np.pi / 2) * (latitudes[1:2] - latitudes[0]).sum()
        directions = unit_vectors(longitude, latitude).reshape(-1, 3) @ fold.axes
        steps = np.stack([east, north], axis=-2).reshape(-1, 2, 3) @ fold.axes
        neighbours = _lattice(longitude.shape, fold.dimensions > 1, low < -1.57, high > 1.57)

        known = array.manifold.covers(directions) | (fold.dimensions == 1)
        neighbours = np.where(known[neighbours], neighbours, np.arange(len(known))[:, None, None])
        renumbered = (np.cumsum(known, dtype=np.int32) - 1)[neighbours]
        return cls(directions[known], renumbered[known], steps[known])


def _centres(low: float, high: float, step: float) -> np.ndarray:
    """Cell centres. Half a step beyond the last one lies its mirror image, so a peak on the edge interpolates right."""
    cells = max(round((high - low) / step), 1)
    return low + (np.arange(cells) + 0.5) * (high - low) / cells


def _lattice(shape: tuple[int, ...], closed: bool, south_pole: bool, north_pole: bool) -> np.ndarray:
    index = np.arange(shape[0] * shape[1]).reshape(shape)
    along = np.pad(index, ((0, 0), (1, 1)), mode="wrap" if closed else "edge")
    across = np.pad(index, ((1, 1), (0, 0)), mode="edge")
    for row, over_pole in ((0, south_pole), (-1, north_pole)):
        if over_pole:
            across[row] = np.roll(across[row], shape[1] // 2)
    return np.stack([along[:, :-2], along[:, 2:], across[:-2], across[2:]], axis=-1).reshape(-1, 2, 2)
