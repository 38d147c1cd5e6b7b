"""A Dirichlet-process mixture on directions, with clutter, and its collapsed Gibbs sampler (Guo, eqs. 7-8).

A point is clutter with its own prior probability. Otherwise it takes a seat in a Chinese restaurant, and scatters about
its cluster's direction by its own uncertainty: von Mises in azimuth, so that there is no seam behind the array, and
normal in elevation. The base measure is uniform in azimuth and broad in elevation, and clutter falls as it does.
Cluster directions integrate out, which leaves sums of the natural parameters below.
"""

import math

import numpy as np

from soundloc_ros.jit import kernel

# Columns of a point or a cluster. A point's WEIGHT is its prior chance of not being clutter; a cluster's is its size.
WEIGHT, COSINE, SINE, PRECISION, MOMENT = range(5)
COLUMNS = 5
CLUTTER = -1
BASE_PRECISION = 1 / 0.6**2  # of elevation, about the horizon


@kernel
def describe(
    row: np.ndarray, weight: float, azimuth: float, azimuth_variance: float, elevation: float, elevation_variance: float
) -> None:
    """Fill a row with a point, or with a cluster that is known from earlier data."""
    row[WEIGHT] = weight
    row[COSINE] = math.cos(azimuth) / azimuth_variance
    row[SINE] = math.sin(azimuth) / azimuth_variance
    row[PRECISION] = 1 / elevation_variance
    row[MOMENT] = elevation / elevation_variance


@kernel
def sweep(
    points: np.ndarray,
    labels: np.ndarray,
    clusters: np.ndarray,
    concentration: float,
    uniforms: np.ndarray,
    chances: np.ndarray,
) -> None:
    """Draw each point's label in turn, given the others'.

    `clusters` is (slots, COLUMNS): what was known before, plus the members. A slot of zeros is free. A chain starts
    with every label CLUTTER. `chances` (points, slots) receives the conditional probabilities; the rest is clutter's.
    """
    for index in range(len(points)):
        point, chance = points[index], chances[index]
        if labels[index] != CLUTTER:
            _seat(point, clusters[labels[index]], -1.0)
        seated, opened = 0.0, False
        for slot in range(len(clusters)):
            size = clusters[slot, WEIGHT]
            if size > 0:
                chance[slot] = size * _predictive_ratio(point, clusters[slot])
                seated += size
            else:
                chance[slot] = 0.0 if opened else concentration
                opened = True
        prior = point[WEIGHT] / (seated + concentration)
        total = 1 - point[WEIGHT]
        for slot in range(len(clusters)):
            total += prior * chance[slot]
        labels[index], remaining = CLUTTER, uniforms[index]
        for slot in range(len(clusters)):
            chance[slot] *= prior / max(total, 1e-300)
            if 0 <= remaining < chance[slot]:
                labels[index] = slot
                _seat(point, clusters[slot], 1.0)
            remaining -= chance[slot]


@kernel
def _seat(point: np.ndarray, cluster: np.ndarray, sign: float) -> None:
    """Add a point to a cluster, or take it away."""
    cluster[WEIGHT] += sign
    emptied = cluster[WEIGHT] < 1e-9
    for column in range(1, COLUMNS):
        cluster[column] = 0.0 if emptied else cluster[column] + sign * point[column]
    if emptied:
        cluster[WEIGHT] = 0.0


@kernel
def _predictive_ratio(point: np.ndarray, cluster: np.ndarray) -> float:
    """The point's posterior predictive density in the cluster (eq. 8), over that under the base measure."""
    own = math.sqrt(point[COSINE] ** 2 + point[SINE] ** 2)
    before = math.sqrt(cluster[COSINE] ** 2 + cluster[SINE] ** 2)
    after = math.sqrt((point[COSINE] + cluster[COSINE]) ** 2 + (point[SINE] + cluster[SINE]) ** 2)
    exponent = after - before - own
    if exponent < -20:
        return 0.0
    elevation, noise = point[MOMENT] / point[PRECISION], 1 / point[PRECISION]
    precision = cluster[PRECISION] + BASE_PRECISION
    variance, base_variance = noise + 1 / precision, noise + 1 / BASE_PRECISION
    exponent += (elevation**2 / base_variance - (elevation - cluster[MOMENT] / precision) ** 2 / variance) / 2
    bessels = scaled_bessel(after) / (scaled_bessel(before) * scaled_bessel(own))
    return math.exp(exponent) * bessels * math.sqrt(base_variance / variance)


@kernel
def scaled_bessel(x: float) -> float:
    """I0(x) exp(-x) within 0.6%: a rational function matched to both ends of its range."""
    even_part = 0.5 if x > 10 else (1 + math.exp(-2 * x)) / 2
    return even_part * (1 + 0.24273 * x * x) / ((1 + 0.43023 * x * x) * math.sqrt(math.sqrt(1 + x * x / 4)))
