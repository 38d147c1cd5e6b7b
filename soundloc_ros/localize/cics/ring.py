"""Recognize a circular array."""

from dataclasses import dataclass

import numpy as np

from soundloc_ros.arrays.fold import Fold
from soundloc_ros.errors import InputError

_OFF_CIRCLE = 0.06  # of the radius: the most that a microphone may stray
_WIDEST_GAP = np.radians(250)  # a ring may lose half its microphones, but a shallow arc is no ring


@dataclass(frozen=True, eq=False)
class Ring:
    """Microphones on a circle, in any plane and at any spacing, so that a ring that has lost one is still a ring."""

    order: np.ndarray  # (pairs,): the microphones in turn around the circle; one at its centre is left out
    plane: np.ndarray  # (2, 3), orthonormal rows

    @classmethod
    def of(cls, positions: np.ndarray) -> "Ring":
        """From (mics, 3). Any other shape is refused."""
        mics = np.arange(len(positions))
        if len(mics) < 3:
            raise InputError(f"cics needs at least 3 working microphones on a circle, not {len(mics)}")
        for members in [mics, *(np.delete(mics, hub) for hub in mics if len(mics) > 3)]:
            fold = Fold.of(positions[members])
            if fold.dimensions != 2:
                continue
            places = positions @ fold.axes[:2].T @ [1, 1j]
            offsets = places - _centre(places[members])
            radii = abs(offsets) / abs(offsets[members]).mean()
            bearings = np.angle(offsets[members])
            gaps = np.diff(np.sort(bearings), append=bearings.min() + 2 * np.pi)
            if (abs(radii - np.isin(mics, members)) < _OFF_CIRCLE).all() and gaps.max() < _WIDEST_GAP:
                return cls(members[bearings.argsort()], fold.axes[:2])
        shape = ("lie in a line", "lie in a plane, but not around a circle", "do not lie in one plane")
        raise InputError(
            f"cics needs a circular array, and these {len(mics)} microphones "
            f"{shape[max(Fold.of(positions).dimensions, 1) - 1]}: choose another method"
        )


def _centre(places: np.ndarray) -> complex:
    """Of the least-squares circle through points of the complex plane."""
    terms = np.column_stack([2 * places.real, 2 * places.imag, np.ones(len(places))])
    x, y, _ = np.linalg.lstsq(terms, abs(places) ** 2, rcond=None)[0]
    return complex(x, y)
