"""Each zone that stands out of the noise votes for a direction, and gives the features by which to judge its vote."""

import math
from typing import NamedTuple

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import UNRESOLVED
from soundloc_ros.jit import Record, inner_kernel
from soundloc_ros.localize.bayes import lanes
from soundloc_ros.localize.bayes.lanes import (
    LANES,
    conjugate,
    imaginary,
    load,
    next_lane,
    power,
    product,
    real,
    store,
    total,
)
from soundloc_ros.localize.bayes.noise import BACKGROUND, FRAMES, TAIL, TINY, Noise, NoisePrior, factor, learn
from soundloc_ros.localize.bayes.search import Peak, beam, find_peak, misfit, whiten
from soundloc_ros.localize.bayes.steering import Steering

VOTE = np.dtype(
    [("block", np.int32), ("zone", np.int32)]
    + [(name, float) for name in ("azimuth", "elevation", "azimuth_variance", "elevation_variance", "power")]
)
FEATURES = 34
_HISTORY = 8  # frames
_LATE = 2  # the newest frame that shares no sample with the present one
_NOW, _BEFORE = 0, 1  # probes


class Tuning(NamedTuple):
    nu: float = 1.0
    gate: float = 0.6
    most: int = 22


class _Memory(NamedTuple):
    frames: np.ndarray  # (zones, _HISTORY, mics) complex lanes, a ring
    powers: np.ndarray  # (zones, _HISTORY), the same ring
    level: np.ndarray  # (zones,) real lanes: the present frame's power at the mean microphone
    probes: np.ndarray  # (zones, 2, mics) complex lanes
    attainable: np.ndarray  # (zones,): the present frame's score if one direction explained all of it
    usual: np.ndarray  # (zones,): its running mean
    misfits: np.ndarray  # (points,)
    heard: np.ndarray  # (2,): frames since the last interruption, and since the start


class Voter:
    def __init__(
        self, array: MicArray, frequencies: np.ndarray, prior: NoisePrior | None = None, tuning: Tuning | None = None
    ) -> None:
        self.steering = Steering.of(array, frequencies)
        self.noise = Noise.unlearnt(array.diffuse_covariance(frequencies), prior or NoisePrior())
        self.tuning = tuning or Tuning()
        zones, points = self.steering.vectors.shape[:2]
        self._memory = _Memory(
            lanes.zeros(zones, _HISTORY, array.mics, 2),
            np.zeros((zones, _HISTORY)),
            lanes.zeros(zones),
            lanes.zeros(zones, 2, array.mics, 2),
            np.zeros(zones),
            np.zeros(zones),
            np.zeros(points),
            np.zeros(2, np.int64),
        )

    def process(self, blocks: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(blocks, frames, mics, bins) and the (zones,) that may vote, to (votes,) of VOTE and (votes, FEATURES)."""
        most = blocks.shape[0] * blocks.shape[1] * len(wanted)
        votes, features = np.empty(most, VOTE), np.empty((most, FEATURES), np.float32)
        count = _vote(blocks, wanted, self.steering, self.noise, self._memory, votes, features, self.tuning)
        return votes[:count], features[:count]

    def start_from(self, covariance: np.ndarray) -> None:
        self.noise.start_from(covariance)
        self._memory.usual[:], self._memory.heard[1] = 0.4, 80

    def interrupt(self) -> None:
        self._memory.heard[0] = 0


@inner_kernel
def _vote(
    blocks: np.ndarray,
    wanted: np.ndarray,
    steering: Steering,
    noise: Noise,
    memory: _Memory,
    votes: np.ndarray,
    features: np.ndarray,
    tuning: Tuning,
) -> int:
    count, zones, mics = 0, len(wanted), blocks.shape[2]
    nu = tuning.nu * mics
    for block in range(blocks.shape[0]):
        for frame in range(blocks.shape[1]):
            now = memory.heard[0] % _HISTORY
            if not _take(blocks[block, frame], memory, now):
                memory.heard[0] = 0  # digital silence says nothing of the room
                continue
            memory.heard[0] += 1
            if memory.heard[0] <= _LATE + 1:  # the first frame is half empty
                continue
            memory.heard[1] += 1
            for zone in range(zones):
                memory.attainable[zone] = 0
                if memory.powers[zone, now] > 0:
                    learn(noise, zone, memory.frames, (now - _LATE) % _HISTORY, memory.level)
                    factor(noise, zone, memory.level)
                    level = whiten(noise.whitener, zone, memory.frames, now, memory.probes, _NOW, nu)
                    memory.attainable[zone] = -math.log(product(1 - level / (nu + 1.05 * level))) / LANES
                    memory.usual[zone] += (memory.attainable[zone] - memory.usual[zone]) / min(memory.heard[1], 40)
            for zone in range(zones):
                if wanted[zone] and memory.attainable[zone] > tuning.gate:
                    peak = find_peak(steering, noise.whitener, memory.probes, zone, memory.misfits)
                    vote = votes[count]
                    vote.block, vote.zone, vote.power = block, zone, memory.powers[zone, now]
                    _interpolate(steering, memory.misfits, peak.point, nu + 1, vote)
                    whiten(noise.whitener, zone, memory.frames, (now - 1) % _HISTORY, memory.probes, _BEFORE, nu)
                    _describe(steering, noise, memory, zone, now, peak, vote, features[count])
                    count += 1
    return count


@inner_kernel
def _take(frame: np.ndarray, memory: _Memory, now: int) -> bool:
    """Put (mics, bins) into the ring. False if it is all zero."""
    mics, loudness = len(frame), 0.0
    for zone in range(len(memory.frames)):
        for mic in range(mics):
            for lane in range(LANES):
                value = frame[mic, zone * LANES + lane]
                memory.frames[zone, now, mic, 0, lane] = value.real
                memory.frames[zone, now, mic, 1, lane] = value.imag
    for zone in range(len(memory.frames)):
        level = real(0)
        for mic in range(mics):
            level += power(load(memory.frames, (zone, now, mic)))
        store(memory.level, (zone,), level * (1 / mics))
        memory.powers[zone, now] = total(level) / mics
        loudness += memory.powers[zone, now]
    return loudness > 0


@inner_kernel
def _interpolate(steering: Steering, misfits: np.ndarray, point: int, degrees_of_freedom: float, vote: Record) -> None:
    """A parabola along each axis of the grid gives the direction between points, and its curvature the variance."""
    x, y, z = steering.directions[point, 0], steering.directions[point, 1], steering.directions[point, 2]
    across = math.sqrt(x * x + y * y) + 1e-3
    east_x, east_y = -y / across, x / across
    azimuth_variance = elevation_variance = 0.0
    for axis in range(2):
        back = math.log(misfits[steering.neighbours[point, axis, 0]] / misfits[point])
        forth = math.log(misfits[steering.neighbours[point, axis, 1]] / misfits[point])
        curvature = back + forth + 1e-6
        shift, variance = (back - forth) / (2 * curvature), 1 / (curvature * degrees_of_freedom)
        step = steering.steps[point, axis]
        x, y, z = x + shift * step[0], y + shift * step[1], z + shift * step[2]
        azimuth_variance += variance * ((step[0] * east_x + step[1] * east_y) / across) ** 2
        elevation_variance += variance * (step[2] / across) ** 2
    vote.azimuth, vote.elevation = math.atan2(y, x), math.atan2(z, math.sqrt(x * x + y * y))
    # A grid of one row gives no variance at all across it.
    vote.azimuth_variance = min(azimuth_variance, 0.3) if azimuth_variance > 1e-9 else UNRESOLVED**2
    vote.elevation_variance = min(elevation_variance, 0.3) if elevation_variance > 1e-9 else UNRESOLVED**2


@inner_kernel
def _describe(
    steering: Steering, noise: Noise, memory: _Memory, zone: int, now: int, peak: Peak, vote: Record, out: np.ndarray
) -> None:
    whitener, vectors, probes, powers = noise.whitener, steering.vectors, memory.probes, memory.powers
    zones, mics, loudness = len(powers), vectors.shape[2], powers[zone, now]
    score, attainable = _score(peak.misfit), memory.attainable[zone]
    output, gain = beam(whitener, vectors, probes, zone, _NOW, peak.point)
    turn = next_lane(output) * conjugate(output)
    plain = load(memory.frames, (zone, now, 0)) * conjugate(load(vectors, (zone, peak.point, 0)))
    for mic in range(1, mics):
        plain += load(memory.frames, (zone, now, mic)) * conjugate(load(vectors, (zone, peak.point, mic)))
    everywhere = before = standing_out = 0.0
    for other in range(zones):
        everywhere += powers[other, now]
        before += powers[other, (now - _LATE) % _HISTORY]
        standing_out += memory.attainable[other] / zones

    values = (
        # The array
        math.log(mics),
        1.0 * (steering.dimensions == 1),
        1.0 * (steering.dimensions == 2),
        math.log(steering.sharpness[zone]),
        zone / zones,
        # The peak
        score,
        attainable,
        score / attainable,
        score - _score(peak.rival),
        score - _score(peak.typical),
        math.log(min(vote.azimuth_variance, vote.elevation_variance)),
        abs(vote.elevation),
        math.log(1.01 - total(power(plain)) / (mics * mics * loudness)),
        _log_ratio(total(power(output) / gain), LANES),
        # Where in the frame the sound lies: the direct sound of an onset comes at its end.
        total(real(turn)) / (total(power(output)) + TINY),
        total(imaginary(turn)) / (total(power(output)) + TINY),
        # The same direction a moment ago, and in other zones
        _score(misfit(whitener, vectors, probes, zone, _BEFORE, peak.point)),
        _agreement(whitener, vectors, memory, zone - 1, peak.point),
        _agreement(whitener, vectors, memory, zone + 1, peak.point),
        _agreement(whitener, vectors, memory, zone - 3, peak.point),
        _agreement(whitener, vectors, memory, zone + 3, peak.point),
        memory.attainable[max(zone - 1, 0)],
        memory.attainable[min(zone + 1, zones - 1)],
        # Guo's power ratios
        _log_ratio(loudness, powers[zone, (now - 1) % _HISTORY]),
        _log_ratio(loudness, powers[zone, (now - 2) % _HISTORY]),
        _log_ratio(loudness, powers[zone, (now - 4) % _HISTORY]),
        _log_ratio(loudness, total(load(noise.levels, (zone, TAIL)))),
        _log_ratio(loudness, total(load(noise.levels, (zone, BACKGROUND)))),
        _log_ratio(loudness, everywhere),
        _log_ratio(everywhere, before),
        # How well the noise is known
        standing_out,
        memory.usual[zone],
        math.log(total(load(noise.levels, (zone, FRAMES)))),
        math.log(min(memory.heard[1], 80)),
    )
    for index in range(FEATURES):
        out[index] = values[index]


@inner_kernel
def _agreement(whitener: np.ndarray, vectors: np.ndarray, memory: _Memory, zone: int, point: int) -> float:
    """Another zone's score for this direction."""
    if not 0 <= zone < len(vectors) or memory.attainable[zone] == 0:
        return 0.0
    return _score(misfit(whitener, vectors, memory.probes, zone, _NOW, point))


@inner_kernel
def _score(zone_misfit: float) -> float:
    return -math.log(zone_misfit) / LANES


@inner_kernel
def _log_ratio(power: float, reference: float) -> float:
    return min(max(math.log((power + TINY) / (reference + TINY)), -12.0), 12.0)
