"""Keep only the clusters that a section's azimuths cannot do without.

Echoes and overlapping talkers leave estimates beside and between the sources, and these fill tables as large as a quiet
talker's. Size cannot tell the two apart. What can is how much worse the rest would explain those estimates.
"""

import math

import numpy as np

from soundloc_ros.circle import turn
from soundloc_ros.count.dpmm import CLUTTER
from soundloc_ros.count.restaurant import RESOLUTION, Clustering
from soundloc_ros.jit import kernel

_LEAST_EVIDENCE = 8.0  # a log likelihood ratio
_SHARED_ERROR = 0.3  # a frame's n estimates err together, and are worth n ** (1 - this) independent ones
_ITERATIONS = 15
_PEAK = 4 / math.sqrt(3)  # of Student's t of 3 degrees, over the clutter's uniform density


def confirmed(centres: np.ndarray, azimuths: np.ndarray, stds: np.ndarray, frames: np.ndarray) -> Clustering:
    """Drop the least needed of `centres` and fit the others again, until all are needed and none are too close.

    `frames` numbers the frame that each estimate came from.
    """
    weights = np.bincount(frames)[frames] ** -_SHARED_ERROR
    centres, joint, score = _fit(centres, azimuths, stds, weights)
    while len(centres):
        others = (_fit(np.delete(centres, index), azimuths, stds, weights) for index in range(len(centres)))
        fewer, their_joint, their_score = max(others, key=lambda fit: fit[2])
        gaps = np.diff(np.sort(centres), append=centres.min() + 2 * np.pi)
        if score - their_score > _LEAST_EVIDENCE and gaps.min() > RESOLUTION:
            break
        centres, joint, score = fewer, their_joint, their_score
    labels = joint.argmax(axis=0)
    return Clustering(centres, np.where(labels == len(centres), CLUTTER, labels))


@kernel
def _fit(
    centres: np.ndarray, azimuths: np.ndarray, stds: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Student's t of 3 degrees about each centre, over uniform clutter, by EM.

    Returns the centres; (centres + 1, estimates) parts of the density, with clutter's last; and the log likelihood.
    """
    sources, count, sharpness = len(centres), len(azimuths), 1 / stds
    centres, shares = centres.copy(), np.full(sources + 1, 1 / (sources + 1))
    joint, offsets, pulls = np.empty((sources + 1, count)), np.empty((sources, count)), np.empty((sources, count))
    density = np.empty(count)
    for _ in range(_ITERATIONS):
        joint[sources] = shares[sources]
        for source in range(sources):
            centre, height = centres[source], shares[source] * _PEAK
            for index in range(count):
                offset = turn(centre, azimuths[index])
                nearness = 3 / (3 + (offset * sharpness[index]) ** 2)
                joint[source, index] = height * sharpness[index] * nearness**2
                offsets[source, index], pulls[source, index] = offset, nearness * sharpness[index] ** 2
        density[:] = 0
        for part in joint:
            density += part
        scale = weights / density
        for source in range(sources + 1):
            members = joint[source] * scale
            shares[source] = (members.sum() + 1e-9) / (weights.sum() + 1e-9)
            if source < sources:
                members *= pulls[source]
                step = (members * offsets[source]).sum() / (members.sum() + 1e-9)
                centres[source] = turn(0.0, centres[source] + step)
    return centres, joint, (weights * np.log(density)).sum()
