"""The baseline that Guo counts against: the Gaussian mixture of minimum description length."""

import numpy as np

from soundloc_ros.count.dpmm import CLUTTER
from soundloc_ros.count.restaurant import Clustering
from soundloc_ros.doa import wrap

_MOST_SOURCES = 6
_ITERATIONS = 30
_FIRST_STD, _LEAST_STD = np.radians([4.0, 1.0])


def shortest_description(azimuths: np.ndarray) -> Clustering:
    """Grow a mixture over uniform clutter, a Gaussian at a time. Each costs three parameters, of half a log n each."""
    best = Clustering(np.empty(0), np.full(len(azimuths), CLUTTER))
    means, stds, density = np.empty(0), np.empty(0), np.full(len(azimuths), 1 / (2 * np.pi))
    shortest = -np.log(density).sum()
    trials = np.radians(np.arange(-180, 180, 2))
    nearness = _gaussians(wrap(azimuths[:, None] - trials), _FIRST_STD)
    for count in range(1, min(_MOST_SOURCES, len(azimuths) // 3) + 1):
        worst_explained = trials[np.log1p(0.1 * nearness / density[:, None]).sum(axis=0).argmax()]
        means, stds, joint = _fit(azimuths, np.append(means, worst_explained), np.append(stds, _FIRST_STD))
        density = joint.sum(axis=1)
        length = -np.log(density).sum() + 3 * count / 2 * np.log(len(azimuths))
        if length < shortest:
            labels = joint.argmax(axis=1)
            shortest, best = length, Clustering(wrap(means), np.where(labels == count, CLUTTER, labels))
    return best


def _fit(azimuths: np.ndarray, means: np.ndarray, stds: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By EM. Also returns (estimates, Gaussians + 1): each one's share of the density, with clutter's last."""
    shares = np.full(len(means) + 1, 1 / (len(means) + 1))
    for _ in range(_ITERATIONS):
        offsets = wrap(azimuths[:, None] - means)
        joint = shares * np.column_stack([_gaussians(offsets, stds), np.full(len(azimuths), 1 / (2 * np.pi))])
        members = joint / joint.sum(axis=1, keepdims=True) + 1e-12
        shares, weights = members.mean(axis=0), members[:, :-1] / members[:, :-1].sum(axis=0)
        shifts = (weights * offsets).sum(axis=0)
        means, stds = means + shifts, np.sqrt((weights * (offsets - shifts) ** 2).sum(axis=0)).clip(_LEAST_STD)
    return means, stds, joint


def _gaussians(offsets: np.ndarray, stds: np.ndarray) -> np.ndarray:
    return np.exp(-((offsets / stds) ** 2) / 2) / (np.sqrt(2 * np.pi) * stds)
