"""A small neural classifier, fitted by scikit-learn and run from plain arrays."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from soundloc_ros.errors import InputError
from soundloc_ros.jit import inner_kernel, kernel
from soundloc_ros.stored import load_arrays

KIND = "bayes model"
SHIPPED = Path(__file__).with_name("bayes_model.npz")
_NEGLIGIBLE = 1e-9  # training leaves unused units with subnormal weights, which cost Intel's processors a hundredfold


class Network(NamedTuple):
    """Two rectified layers and logistic outputs. Each is (inputs + 1, units) float32, its last row the bias."""

    first: np.ndarray
    second: np.ndarray
    output: np.ndarray

    @classmethod
    def load(cls, model: str, name: str, inputs: int, outputs: int) -> "Network":
        """One of the networks in a model file, or in the shipped one if `model` is empty."""
        path = Path(model) if model else SHIPPED
        layers = load_arrays(path, KIND, [f"{name}_{layer}" for layer in cls._fields])
        for layer in layers:
            if layer.ndim != 2 or len(layer) != inputs + 1:
                raise InputError(f"{path} does not fit this version's features: train it again")
            inputs = layer.shape[1]
        if inputs != outputs:
            raise InputError(f"{path} does not fit this version's outputs: train it again")
        return cls(*(np.ascontiguousarray(layer * (abs(layer) > _NEGLIGIBLE), np.float32) for layer in layers))

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}_{layer}": weights for layer, weights in zip(self._fields, self, strict=True)}

    def predict(self, features: np.ndarray) -> np.ndarray:
        """(rows, inputs) float32 to (rows, outputs) probabilities."""
        return _predict(self.first, self.second, self.output, features)


@kernel
def _predict(first: np.ndarray, second: np.ndarray, output: np.ndarray, features: np.ndarray) -> np.ndarray:
    hidden, deeper = np.empty(first.shape[1], np.float32), np.empty(second.shape[1], np.float32)
    chances = np.empty((len(features), output.shape[1]), np.float32)
    for row in range(len(features)):
        _layer(first, features[row], hidden, -np.inf)
        _layer(second, hidden, deeper, 0.0)
        _layer(output, deeper, chances[row], 0.0)
        for index in range(output.shape[1]):
            chances[row, index] = 1 / (1 + math.exp(-chances[row, index]))
    return chances


@inner_kernel
def _layer(weights: np.ndarray, inputs: np.ndarray, units: np.ndarray, lowest: float) -> None:
    for unit in range(len(units)):
        units[unit] = weights[len(inputs), unit]
    for index in range(len(inputs)):
        value = inputs[index]
        if value > lowest:
            for unit in range(len(units)):
                units[unit] += value * weights[index, unit]
