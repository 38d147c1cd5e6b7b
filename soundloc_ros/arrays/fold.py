"""Directions that a line or a flat array cannot tell apart, and the one that stands for them."""

from dataclasses import dataclass

import numpy as np

_THIN = 0.03  # an extent below this share of the largest resolves nothing


@dataclass(frozen=True, eq=False)
class Fold:
    """A flat array reports the side of `axes[2]`. A line lies along `axes[1]` and reports towards `axes[0]`."""

    dimensions: int
    axes: np.ndarray  # (3, 3), orthonormal rows

    @classmethod
    def of(cls, points: np.ndarray) -> "Fold":
        """From (points, 3) that the array's symmetries must leave in place."""
        _, extents, principal = np.linalg.svd(points - points.mean(axis=0))
        dimensions = int((extents > _THIN * extents[0]).sum())
        x, y, z = np.eye(3)
        if dimensions == 1:
            along = principal[0]
            front = _across(along, x, y)
            return cls(1, np.array([front, along, np.cross(front, along)]))
        if dimensions == 2:
            normal = principal[2] * np.sign(
                next(cosine for cosine in np.array([z, x, y]) @ principal[2] if abs(cosine) > 0.3)
            )
            front = _across(normal, x, y)
            return cls(2, np.array([front, np.cross(normal, front), normal]))
        return cls(3, np.eye(3))

    def apply(self, directions: np.ndarray) -> np.ndarray:
        """(..., 3): the direction that is reported for each."""
        local = directions @ self.axes.T
        if self.dimensions == 1:
            local[..., 0], local[..., 2] = np.hypot(local[..., 0], local[..., 2]), 0
        elif self.dimensions == 2:
            local[..., 2] = abs(local[..., 2])
        return local @ self.axes

    def measurable(self, directions: np.ndarray) -> np.ndarray:
        """(..., 3): each direction's projection on the array's line or plane, which is all that delays depend on."""
        spanned = {1: self.axes[1:2], 2: self.axes[:2], 3: self.axes}[self.dimensions]
        return directions @ spanned.T @ spanned


def _across(axis: np.ndarray, preferred: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    """The unit vector at right angles to `axis` that is nearest to `preferred`, unless the two are in line."""
    wanted = preferred if abs(preferred @ axis) < 0.9 else otherwise
    rest = wanted - (wanted @ axis) * axis
    return rest / np.linalg.norm(rest)
