"""The search grid's steering vectors, ordered so that each zone's coarse search is a prefix."""

from typing import NamedTuple

import numpy as np

from soundloc_ros.arrays.grid import Grid
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.jit import kernel
from soundloc_ros.localize.bayes import lanes

_COARSE_PHASE = 0.6  # rad rms: the most by which a direction may differ from its nearest coarse one
_FEWEST_COARSE = 8


class Steering(NamedTuple):
    vectors: np.ndarray  # (zones, points, mics) complex lanes, of unit power at the mean microphone
    centres: np.ndarray  # (zones, groups, mics) complex lanes: the middle bin's alone, a coarse point in each lane
    directions: np.ndarray  # (points, 3)
    places: np.ndarray  # (points, 3): the part of each direction that changes the response
    neighbours: np.ndarray  # as in Grid
    steps: np.ndarray
    coarse: np.ndarray  # (zones,): how many of the first points cover the zone's main lobe
    sharpness: np.ndarray  # (zones,): rms phase across the microphones for each radian turned
    evenness: np.ndarray  # (zones,): 1 if no microphone is ever shadowed, and near 0 on a head in the treble
    dimensions: int

    @classmethod
    def of(cls, array: MicArray, frequencies: np.ndarray) -> "Steering":
        grid, fold = Grid.of(array), array.fold
        places = fold.measurable(grid.directions)
        order, radii = _farthest_first(places)
        directions, steps = grid.directions[order], grid.steps[order]
        neighbours = np.argsort(order).astype(np.int32)[grid.neighbours[order]]

        vectors = lanes.zeros(len(frequencies) // lanes.LANES, len(order), array.mics, 2)
        for zone, zone_frequencies in enumerate(frequencies.reshape(-1, lanes.LANES)):
            _normalize(
                np.require(array.manifold.response(directions, zone_frequencies), np.complex64, ["C"]), vectors[zone]
            )

        sample = np.arange(min(len(order), 32))
        beside = neighbours[sample, 0, 1]
        here, there = (vectors[..., -1][:, points] @ [1, 1j] for points in (sample, beside))
        change = (1 - abs((here * there.conj()).mean(axis=-1)) ** 2).clip(1e-9).sum(axis=1)
        sharpness = np.sqrt(change / ((places[order[sample]] - places[order[beside]]) ** 2).sum())
        coarse = (radii * sharpness[:, None] > _COARSE_PHASE).sum(axis=1).clip(min(_FEWEST_COARSE, len(order)))
        evenness = 1 / (1 + (abs(here) ** 2).var(axis=1).mean(axis=1) / 0.01)
        groups = np.arange(coarse.max() + -coarse.max() % lanes.LANES).reshape(-1, lanes.LANES) % len(order)
        centres = np.moveaxis(vectors[..., lanes.LANES // 2][:, groups], 2, -1).copy()
        return cls(
            vectors, centres, directions, places[order], neighbours, steps, coarse, sharpness, evenness, fold.dimensions
        )


@kernel
def _farthest_first(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order in which each point is the farthest from those before it, and how far that is."""
    count = len(places)
    order, radii, nearest = np.empty(count, np.int64), np.empty(count), np.full(count, 16.0)
    latest = 0
    for rank in range(count):
        order[rank], radii[rank] = latest, np.sqrt(nearest[latest])
        nearest[latest] = -1
        x, y, z = places[latest, 0], places[latest, 1], places[latest, 2]
        farthest = -1.0
        for point in range(count):
            distance = (places[point, 0] - x) ** 2 + (places[point, 1] - y) ** 2 + (places[point, 2] - z) ** 2
            nearest[point] = min(nearest[point], distance)
            if nearest[point] > farthest:
                latest, farthest = point, nearest[point]
    return order, radii


@kernel
def _normalize(response: np.ndarray, vectors: np.ndarray) -> None:
    """(lanes, points, mics) complex into (points, mics) complex lanes."""
    mics = response.shape[2]
    for point in range(len(vectors)):
        for lane in range(lanes.LANES):
            power = 1e-20
            for mic in range(mics):
                power += response[lane, point, mic].real ** 2 + response[lane, point, mic].imag ** 2
            scale = np.sqrt(mics / power)
            for mic in range(mics):
                vectors[point, mic, 0, lane] = response[lane, point, mic].real * scale
                vectors[point, mic, 1, lane] = response[lane, point, mic].imag * scale
