"""A sampler's draws, and the estimates that they give."""

import math
from dataclasses import dataclass

import numpy as np

from soundloc_ros.jit import kernel

ABSENT = -1  # in a slot that holds no source
_CORE = math.radians(3)  # draws this near to an estimate are averaged; those beyond pull on it as on a median


@dataclass(frozen=True, eq=False)
class Draws:
    points: np.ndarray  # (groups, blocks, draws, slots): indices into the directions, the ABSENT slots last
    acceptance: np.ndarray  # (groups, blocks): the share of moves accepted
    noise: np.ndarray  # (groups, mics, mics): the last K0
    nu0: np.ndarray  # (groups,): the last nu0

    @property
    def settled(self) -> np.ndarray:
        """The points, less the first quarter of each chain."""
        return self.points[:, :, self.points.shape[2] // 4 :]


@dataclass(frozen=True, eq=False)
class Estimates:
    """The most frequent count, and the directions of the draws that have it (section VI-C)."""

    count_chances: np.ndarray  # (..., slots + 1): the posterior of the count, from 0
    directions: np.ndarray  # (..., slots, 3), NaN beyond the count
    spreads: np.ndarray  # (..., slots, 2): standard deviations in azimuth and elevation, NaN beyond the count

    @property
    def count(self) -> np.ndarray:
        return self.count_chances.argmax(axis=-1)

    @classmethod
    def of(cls, points: np.ndarray, directions: np.ndarray) -> "Estimates":
        """From (..., draws, slots) indices into (points, 3) directions."""
        *stack, draws, slots = points.shape
        counts = (points != ABSENT).sum(axis=-1)
        chances = (counts[..., None] == np.arange(slots + 1)).mean(axis=-2)
        centres, spreads = np.full((*stack, slots, 3), np.nan), np.full((*stack, slots, 2), np.nan)
        _summarize(
            np.ascontiguousarray(points, np.int16).reshape(-1, draws, slots),
            counts.reshape(-1, draws),
            chances.argmax(axis=-1).reshape(-1),
            directions,
            centres.reshape(-1, slots, 3),
            spreads.reshape(-1, slots, 2),
        )
        return cls(chances, centres, spreads)


def columns_at(steering: np.ndarray, points: np.ndarray) -> np.ndarray:
    """A of eq. 2, (groups, blocks, mics, slots), from `steering` (groups, points, mics). An absent source's is zero."""
    vectors = steering[np.arange(len(points))[:, None, None], points] * (points != ABSENT)[..., None]
    return vectors.swapaxes(-1, -2)


@kernel
def _summarize(
    points: np.ndarray,
    counts: np.ndarray,
    modes: np.ndarray,
    directions: np.ndarray,
    centres: np.ndarray,
    spreads: np.ndarray,
) -> None:
    """Sources swap slots as a chain runs, so matching each draw to the estimates alternates with averaging."""
    matched, sums = np.empty(points.shape[2], np.int64), np.empty((points.shape[2], 5))
    for chain in range(len(points)):
        count, centre, fresh = modes[chain], centres[chain], True
        for _ in range(4):
            sums[:] = 0
            kept = 0
            for draw in range(points.shape[1] - 1, -1, -1):
                if counts[chain, draw] != count:
                    continue
                for slot in range(count):
                    matched[slot] = points[chain, draw, slot]
                    for axis in range(3 * fresh):
                        centre[slot, axis] = directions[matched[slot], axis]
                fresh, kept = False, kept + 1
                _match(matched, count, directions, centre)
                for slot in range(count):
                    distance = 2 - 2 * _cosine(directions, matched[slot], centre, slot)
                    weight = 1 / math.sqrt(distance + _CORE**2)
                    for axis in range(3):
                        sums[slot, axis] += weight * directions[matched[slot], axis]
                    sums[slot, 3] += distance
                    sums[slot, 4] += (directions[matched[slot], 2] - centre[slot, 2]) ** 2
            for slot in range(count):
                length = math.sqrt(sums[slot, 0] ** 2 + sums[slot, 1] ** 2 + sums[slot, 2] ** 2)
                for axis in range(3):
                    centre[slot, axis] = sums[slot, axis] / length
                level = max(1 - centre[slot, 2] ** 2, 1e-2)  # the squared cosine of the elevation
                vertical = sums[slot, 4] / kept / level
                spreads[chain, slot, 0] = math.sqrt(max(sums[slot, 3] / kept - vertical, 0) / level)
                spreads[chain, slot, 1] = math.sqrt(vertical)


@kernel
def _match(matched: np.ndarray, count: int, directions: np.ndarray, centre: np.ndarray) -> None:
    """Swap pairs wherever that brings them nearer to the estimates."""
    for _ in range(count - 1):
        for first in range(count):
            for second in range(first):
                one, other = matched[first], matched[second]
                kept = _cosine(directions, one, centre, first) + _cosine(directions, other, centre, second)
                if _cosine(directions, other, centre, first) + _cosine(directions, one, centre, second) > kept:
                    matched[first], matched[second] = other, one


@kernel
def _cosine(directions: np.ndarray, point: int, centre: np.ndarray, slot: int) -> float:
    x, y, z = directions[point, 0], directions[point, 1], directions[point, 2]
    return x * centre[slot, 0] + y * centre[slot, 1] + z * centre[slot, 2]
