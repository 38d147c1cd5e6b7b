"""The trained support vector machine that says which preselected points to trust (section 2.4)."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from soundloc_ros.errors import InputError
from soundloc_ros.stored import load_arrays, save_arrays

SHIPPED = Path(__file__).with_name("svm.npz")
MOST_VECTORS = 20000
_KIND = "cics selector"
_TABLE_SIDE = 256


@dataclass(frozen=True, eq=False)
class Svm:
    """A Gaussian kernel on the two features of `Points.features`. Everything is in their units, dB."""

    vectors: np.ndarray  # (vectors, 2)
    weights: np.ndarray  # (vectors,): the dual coefficients, signed by class
    bias: np.ndarray  # ()
    sigmas: np.ndarray  # (2,): the kernel's width along each feature
    limits: np.ndarray  # (2, 2): each feature's lowest, then highest; beyond what training saw, a kernel knows nothing
    platt: np.ndarray  # (2,): slope and offset from the decision value to the log odds that a direction is right

    @classmethod
    def load(cls, path: Path) -> "Svm":
        arrays = load_arrays(path, _KIND, [field.name for field in fields(cls)])
        count = arrays[1].size
        shapes = [(count, 2), (count,), (), (2,), (2, 2), (2,)]
        if count > MOST_VECTORS:
            raise InputError(f"{path} has more than the limit of {MOST_VECTORS} support vectors")
        if [array.shape for array in arrays] == shapes and all(array.dtype.kind == "f" for array in arrays):
            svm = cls(*arrays)
            if (svm.sigmas > 0).all() and (svm.limits[1] > svm.limits[0]).all():
                return svm
        raise InputError(f"{path} is a damaged {_KIND} file")

    def save(self, path: Path, overwrite: bool = False) -> None:
        save_arrays(path, _KIND, {field.name: getattr(self, field.name) for field in fields(self)}, overwrite)

    def decide(self, features: np.ndarray) -> np.ndarray:
        """(points, 2) to (points,) decision values: a point is kept above 0. The nearest entry of a table."""
        low, high = self.limits
        cells = np.rint(np.clip((features - low) / (high - low), 0, 1) * (_TABLE_SIDE - 1)).astype(int)
        return self._table[cells[:, 0], cells[:, 1]]

    def chance(self, decisions: np.ndarray) -> np.ndarray:
        """That a point with this decision value gives a direction within 5 degrees of a source's."""
        return (1 + np.tanh((self.platt[0] * decisions + self.platt[1]) / 2)) / 2

    @cached_property
    def _table(self) -> np.ndarray:
        """The kernel is a product over the two features, so the whole plane costs one matrix product."""
        axes = np.linspace(self.limits[0], self.limits[1], _TABLE_SIDE)
        rows, columns = (
            np.exp(-(((axes[:, feature, None] - self.vectors[:, feature]) / self.sigmas[feature]) ** 2) / 2)
            for feature in range(2)
        )
        return (rows * self.weights) @ columns.T + self.bias
