"""Score directions for one zone of one frame, and find the best.

Asano's noise covariance (eq. 10) integrates out in closed form. With W the inverse of K0 and the source at its
posterior mean (eqs. 8-9), a direction's log likelihood in one bin is proportional to

    -log(1 - |a'Wz|^2 / ((a'Wa + 1 / phi0) (nu0 + z'Wz))),  with nu0 the number of microphones.

The product of these brackets over a zone's bins is the `misfit`. It orders directions with no logarithm.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from soundloc_ros.jit import inner_kernel
from soundloc_ros.localize.bayes.frames import NOW, SPARE
from soundloc_ros.localize.bayes.lanes import (
    LANES,
    across,
    as_complex,
    conjugate,
    load,
    power,
    product,
    real,
    root,
    store,
)
from soundloc_ros.localize.bayes.noise import TINY
from soundloc_ros.localize.bayes.steering import Steering

STANDS_OUT = 0.48  # an attainable score that the noise alone seldom reaches
# phi0 over the bin's power. With no bound, a huge source beside a fan's null explains any talker near that fan.
_SOURCE_PRIOR = 1.5
_MANIFOLD_ERROR = 1.05  # no direction explains more of the power than one over this
_SAMPLE = 2 * LANES  # coarse directions that are always scored; the rest must pass a cheaper test
_SHORTLIST_ABOVE = 0.5  # of the way from the mean beam power to the highest
_UNTRIED = -1.0
_SAME_LOBE = 1.2  # rad rms of phase


class Peak(NamedTuple):
    point: int
    misfit: float
    rival: float  # the least misfit outside this lobe
    typical: float  # the mean misfit of an even sample of directions


@inner_kernel
def _whitened(whitener: np.ndarray, zone: int, row: int, vectors: np.ndarray, index: int) -> Any:
    """One element of the zone's whitener times `vectors[zone, index]`."""
    element = load(vectors, (zone, index, row)) * real(load(whitener, (zone, row, row)))
    for column in range(row):
        element += load(whitener, (zone, row, column)) * load(vectors, (zone, index, column))
    return element


@inner_kernel
def whiten(whitener: np.ndarray, zone: int, frames: np.ndarray, slot: int, probes: np.ndarray, probe: int) -> float:
    """Make `probes[zone, probe]` of a frame: whitened, scaled by the root of nu0 + z'Wz, and followed by 1 / phi0.

    Returns the score of a direction that explained all of it.
    """
    mics, level, loudness = frames.shape[2], real(0), real(TINY)
    for row in range(mics):
        element = _whitened(whitener, zone, row, frames, slot)
        store(probes, (zone, probe, row), element)
        level += power(element)
        loudness += power(load(frames, (zone, slot, row)))
    scale = 1 / root(mics + _MANIFOLD_ERROR * level)
    for row in range(mics):
        store(probes, (zone, probe, row), load(probes, (zone, probe, row)) * scale)
    store(probes, (zone, probe, mics), as_complex(mics / _SOURCE_PRIOR / loudness))
    return score(product(1 - level * scale * scale))


@inner_kernel
def beam(whitener: np.ndarray, vectors: np.ndarray, probes: np.ndarray, zone: int, probe: int, point: int) -> Any:
    """a'Wz, scaled as the probe is, and the source's posterior precision a'Wa + 1 / phi0."""
    mics = vectors.shape[2]
    output, precision = as_complex(0), real(load(probes, (zone, probe, mics)))
    for row in range(mics):
        element = _whitened(whitener, zone, row, vectors, point)
        output += conjugate(element) * load(probes, (zone, probe, row))
        precision += power(element)
    return output, precision


@inner_kernel
def misfit(whitener: np.ndarray, vectors: np.ndarray, probes: np.ndarray, zone: int, probe: int, point: int) -> float:
    output, precision = beam(whitener, vectors, probes, zone, probe, point)
    return product(1 - power(output) / precision)


@inner_kernel
def score(zone_misfit: float) -> float:
    """The mean bin's."""
    return -math.log(zone_misfit) / LANES


@inner_kernel
def find_peak(steering: Steering, whitener: np.ndarray, probes: np.ndarray, zone: int, misfits: np.ndarray) -> Peak:
    """Climb from the best coarse direction, and from the best in another lobe. Leaves what it tried in `misfits`."""
    count, vectors = steering.coarse[zone], steering.vectors
    sampled = min(count, _SAMPLE)
    if count > sampled:
        _shortlist(whitener, steering.centres, probes, zone, sampled, count, misfits)
    misfits[count:] = _UNTRIED
    start, typical = 0, 0.0
    for point in range(count):
        if point < sampled or misfits[point] != _UNTRIED:
            misfits[point] = misfit(whitener, vectors, probes, zone, NOW, point)
            typical += misfits[point] / sampled * (point < sampled)
            if misfits[point] < misfits[start]:
                start = point
    best = _climb(steering.neighbours, whitener, vectors, probes, zone, misfits, start)

    lobe, other = min(_SAME_LOBE / steering.sharpness[zone], 1.0) ** 2, -1
    for point in range(count):
        better = misfits[point] != _UNTRIED and (other < 0 or misfits[point] < misfits[other])
        if better and _apart(steering.places, point, best) > lobe:
            other = point
    if other < 0:
        return Peak(best, misfits[best], typical, typical)
    rival = misfits[other]
    if rival**2 < misfits[start] * typical:
        other = _climb(steering.neighbours, whitener, vectors, probes, zone, misfits, other)
        if _apart(steering.places, other, best) > lobe:
            rival = max(misfits[other], misfits[best])
        if misfits[other] < misfits[best]:
            best = other
    return Peak(best, misfits[best], rival, typical)


@inner_kernel
def _shortlist(
    whitener: np.ndarray, centres: np.ndarray, probes: np.ndarray, zone: int, first: int, end: int, misfits: np.ndarray
) -> None:
    """Mark as untried those from `first` to `end` whose |a'Wz|^2 is low, at a small fraction of a score's cost.

    A grid is this fine only in the treble, where a'Wa changes little with direction, and a little across a zone.
    """
    _pool_bins(whitener, probes, zone)
    mics, mean, highest = centres.shape[2], 0.0, 0.0
    for group in range(first // LANES, -(-end // LANES)):
        output = as_complex(0)
        for mic in range(mics):
            output += load(probes, (zone, SPARE, mic)) * load(centres, (zone, group, mic))
        store(probes, (zone, SPARE, mics), as_complex(power(output)))
        for lane in range(min(LANES, end - group * LANES)):
            beam_power = misfits[group * LANES + lane] = probes[zone, SPARE, mics, 0, lane]
            mean, highest = mean + beam_power / (end - first), max(highest, beam_power)
    least = mean + _SHORTLIST_ABOVE * (highest - mean)
    for point in range(first, end):
        misfits[point] = _UNTRIED if misfits[point] < least else misfits[point]


@inner_kernel
def _pool_bins(whitener: np.ndarray, probes: np.ndarray, zone: int) -> None:
    """Leave the principal component of the bins' z'W in every lane of the spare probe, by power iteration."""
    mics, trace = whitener.shape[1], real(0)
    for column in range(mics):
        weight = as_complex(0)
        for row in range(column, mics):
            entry = load(whitener, (zone, row, column))
            weight += entry * conjugate(load(probes, (zone, NOW, row)))
            trace += power(entry)
        store(probes, (zone, SPARE, column), weight)
    scale, mix = 1 / root(trace), as_complex(0)
    reference = conjugate(load(probes, (zone, SPARE, 0))) * scale
    for mic in range(mics):
        weight = load(probes, (zone, SPARE, mic)) * scale
        mix += conjugate(weight) * across(weight * reference)
    for mic in range(mics):
        store(probes, (zone, SPARE, mic), across(load(probes, (zone, SPARE, mic)) * scale * mix))


@inner_kernel
def _climb(
    neighbours: np.ndarray,
    whitener: np.ndarray,
    vectors: np.ndarray,
    probes: np.ndarray,
    zone: int,
    misfits: np.ndarray,
    point: int,
) -> int:
    """Walk along rows and columns while the misfit falls. The summit's four neighbours end up scored."""
    move, failures = 0, 0
    while failures < 4:
        beside = neighbours[point, move // 2, move % 2]
        if misfits[beside] == _UNTRIED:
            misfits[beside] = misfit(whitener, vectors, probes, zone, NOW, beside)
        if misfits[beside] < misfits[point]:
            point, failures = beside, 0
        else:
            move, failures = (move + 1) % 4, failures + 1
    return point


@inner_kernel
def _apart(places: np.ndarray, first: int, second: int) -> float:
    """The squared distance."""
    distance = 0.0
    for axis in range(3):
        distance += (places[first, axis] - places[second, axis]) ** 2
    return distance
