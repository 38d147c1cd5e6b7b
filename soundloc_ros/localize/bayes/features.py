"""What the selector knows of a vote. Every feature is a ratio, so gain does not change it."""

import math

import numpy as np

from soundloc_ros.jit import Record, inner_kernel
from soundloc_ros.localize.bayes.frames import BEFORE, IN_ALL, LATE, NOW, UNBROKEN, Frames, slot
from soundloc_ros.localize.bayes.lanes import (
    LANES,
    as_complex,
    conjugate,
    imaginary,
    load,
    next_lane,
    power,
    real,
    total,
)
from soundloc_ros.localize.bayes.noise import BACKGROUND, FRAMES, TAIL, TINY, Noise
from soundloc_ros.localize.bayes.search import STANDS_OUT, Peak, beam, misfit, score
from soundloc_ros.localize.bayes.steering import Steering

FEATURES = 39
POWER_RATIOS = range(28, 33)  # their columns: this zone against its own past
SETTLED_FRAMES = 80
_WORTH_OF_POWER, _PROMISING = 0.4, 0.93


@inner_kernel
def promising(noise: Noise, frames: Frames, zone: int) -> bool:
    """Guo's preselection. A zone that is fading, or hardly above the background, seldom repays a search."""
    if frames.attainable[zone] <= STANDS_OUT:
        return False
    loudness = frames.powers[zone, slot(frames, 0)]
    rise = _log_ratio(loudness, frames.powers[zone, slot(frames, LATE)])
    above = _log_ratio(loudness, total(load(noise.levels, (zone, BACKGROUND))))
    return frames.attainable[zone] + _WORTH_OF_POWER * (max(rise, -2.0) + min(above, 1.0)) > _PROMISING


@inner_kernel
def describe(steering: Steering, noise: Noise, frames: Frames, peak: Peak, vote: Record, out: np.ndarray) -> None:
    zone = vote.zone
    array = (
        math.log(steering.vectors.shape[2]),
        1.0 * (steering.dimensions == 1),
        1.0 * (steering.dimensions == 2),
        math.log(steering.sharpness[zone]),
        zone / len(steering.sharpness),
    )
    best, attainable = score(peak.misfit), frames.attainable[zone]
    shape = (
        best,
        attainable,
        best / attainable,
        best - score(peak.rival),
        best - score(peak.typical),
        math.log(min(vote.azimuth_variance, vote.elevation_variance)),
        abs(vote.elevation),
    )
    values = array + shape + _source(steering.vectors, noise.whitener, frames, zone, peak.point)
    values_in_context = values + _elsewhere(steering.vectors, noise.whitener, frames, zone, peak.point)
    everything = values_in_context + _onset(noise.levels, frames, zone)
    for index in range(FEATURES):
        out[index] = everything[index]


@inner_kernel
def _source(vectors: np.ndarray, whitener: np.ndarray, frames: Frames, zone: int, point: int) -> tuple[float, ...]:
    """The signal that this direction implies."""
    mics, now = vectors.shape[2], slot(frames, 0)
    summed = as_complex(0)
    for mic in range(mics):
        summed += load(frames.values, (zone, now, mic)) * conjugate(load(vectors, (zone, point, mic)))
    output, precision = beam(whitener, vectors, frames.probes, zone, NOW, point)
    explained = power(output) / precision
    from_prior = explained * real(load(frames.probes, (zone, NOW, mics))) / precision
    # The phase's slope over frequency is the sound's place in the frame. An onset's direct sound comes at its end.
    slope, strength = next_lane(output) * conjugate(output), total(power(output)) + TINY
    return (
        math.log(max(1 - total(power(summed)) / (mics * mics * frames.powers[zone, now]), 0) + 0.01),
        _log_ratio(total(explained), LANES),
        _log_ratio(total(precision * load(frames.level, (zone,))), LANES * mics),
        total(from_prior) / (total(explained) + TINY),
        total(real(slope)) / strength,
        total(imaginary(slope)) / strength,
    )


@inner_kernel
def _elsewhere(vectors: np.ndarray, whitener: np.ndarray, frames: Frames, zone: int, point: int) -> tuple[float, ...]:
    """The same direction a moment ago and in other zones. An alias, or a chance blend of echoes, has neither."""
    attainable, zones = frames.attainable, len(vectors)
    just_below = just_above = below = above = offered = 0.0
    for other in range(zones):
        if other != zone and attainable[other] > (0 if abs(other - zone) == 1 else STANDS_OUT):
            agreement = score(misfit(whitener, vectors, frames.probes, other, NOW, point))
            if other == zone - 1:
                just_below = agreement
            elif other == zone + 1:
                just_above = agreement
            else:
                beyond_chance = max(agreement - 0.3 * attainable[other], 0)
                below += beyond_chance * (other < zone)
                above += beyond_chance * (other > zone)
                offered += attainable[other]
    return (
        score(misfit(whitener, vectors, frames.probes, zone, BEFORE, point)),
        frames.earlier[zone],
        just_below,
        attainable[max(zone - 1, 0)],
        just_above,
        attainable[min(zone + 1, zones - 1)],
        math.log(below + 0.2),
        math.log(above + 0.2),
        (below + above) / (offered + 0.5),
        math.log(offered + 0.5),
    )


@inner_kernel
def _onset(levels: np.ndarray, frames: Frames, zone: int) -> tuple[float, ...]:
    """Guo's power ratios, and how well the noise that they are measured against is known."""
    powers, now, late = frames.powers, slot(frames, 0), slot(frames, LATE)
    loudness, everywhere, before, standing_out = powers[zone, now], 0.0, 0.0, 0.0
    for other in range(len(powers)):
        everywhere += powers[other, now]
        before += powers[other, late]
        standing_out += frames.attainable[other] / len(powers)
    return (
        _log_ratio(loudness, powers[zone, slot(frames, 1)]),
        _log_ratio(loudness, powers[zone, late]),
        _log_ratio(loudness, powers[zone, slot(frames, min(4, frames.counts[UNBROKEN] - 1))]),
        _log_ratio(loudness, total(load(levels, (zone, TAIL)))),
        _log_ratio(loudness, total(load(levels, (zone, BACKGROUND)))),
        _log_ratio(loudness, everywhere),
        _log_ratio(everywhere, before),
        standing_out,
        frames.usual[zone],
        math.log(total(load(levels, (zone, FRAMES)))),
        math.log(min(frames.counts[IN_ALL], SETTLED_FRAMES)),
    )


@inner_kernel
def _log_ratio(value: float, reference: float) -> float:
    return min(max(math.log((value + TINY) / (reference + TINY)), -12.0), 12.0)
