"""Each zone of eight bins that stands out of the noise votes for a direction."""

import math

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import UNRESOLVED
from soundloc_ros.jit import Record, inner_kernel
from soundloc_ros.localize.bayes.features import FEATURES, SETTLED_FRAMES, describe, promising
from soundloc_ros.localize.bayes.frames import BEFORE, IN_ALL, LATE, NOW, UNBROKEN, Frames, slot, take
from soundloc_ros.localize.bayes.gains import Gains, balance
from soundloc_ros.localize.bayes.noise import Noise, NoisePrior, factor, learn
from soundloc_ros.localize.bayes.search import STANDS_OUT, find_peak, whiten
from soundloc_ros.localize.bayes.steering import Steering
from soundloc_ros.localize.merge import VOTE

_WIDEST_VARIANCE = 0.3


class Voter:
    def __init__(self, array: MicArray, frequencies: np.ndarray, prior: NoisePrior | None = None) -> None:
        self._steering = Steering.of(array, frequencies)
        self._noise = Noise.unlearnt(array.diffuse_covariance(frequencies), prior or NoisePrior())
        self._gains = Gains.equal(array.mics)
        self._frames = Frames.empty(len(self._steering.vectors), array.mics)
        self._misfits = np.zeros(len(self._steering.directions))

    def process(self, blocks: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(blocks, frames, mics, bins) and the (zones,) that may vote, to (votes,) of VOTE and (votes, FEATURES)."""
        most = blocks.shape[0] * blocks.shape[1] * len(wanted)
        votes, features = np.empty(most, VOTE), np.empty((most, FEATURES), np.float32)
        state = self._steering, self._noise, self._gains, self._frames, self._misfits
        count = _vote(blocks, wanted, *state, votes, features)
        return votes[:count], features[:count]

    def interrupt(self) -> None:
        self._frames.counts[UNBROKEN] = 0

    def background(self) -> np.ndarray:
        """(bins, mics, mics), as the microphones gave it."""
        return self._noise.covariance() / np.outer(self._gains.corrections, self._gains.corrections)

    def start_from(self, background: np.ndarray) -> None:
        self._noise.start_from(background * np.outer(self._gains.corrections, self._gains.corrections))
        self._frames.usual[:], self._frames.counts[IN_ALL] = 0.7 * STANDS_OUT, SETTLED_FRAMES


@inner_kernel
def _vote(
    blocks: np.ndarray,
    wanted: np.ndarray,
    steering: Steering,
    noise: Noise,
    gains: Gains,
    frames: Frames,
    misfits: np.ndarray,
    votes: np.ndarray,
    features: np.ndarray,
) -> int:
    count = 0
    for block in range(blocks.shape[0]):
        for frame in range(blocks.shape[1]):
            take(frames, blocks[block, frame], gains.corrections)
            if frames.counts[UNBROKEN] <= LATE + 1:  # nothing to learn from yet, since the first frame is half empty
                continue
            _listen(noise, frames)
            now = slot(frames, 0)
            for zone in range(len(wanted)):
                if wanted[zone] and promising(noise, frames, zone):
                    peak = find_peak(steering, noise.whitener, frames.probes, zone, misfits)
                    vote = votes[count]
                    vote.block, vote.zone, vote.power = block, zone, frames.powers[zone, now]
                    _interpolate(steering, misfits, peak.point, vote)
                    whiten(noise.whitener, zone, frames.values, slot(frames, 1), frames.probes, BEFORE)
                    describe(steering, noise, frames, peak, vote, features[count])
                    balance(gains, steering, frames.values, zone, now, peak.point, vote.power)
                    count += 1
    return count


@inner_kernel
def _listen(noise: Noise, frames: Frames) -> None:
    """Bring each zone's noise model up to date, and measure the present frame against it."""
    frames.counts[IN_ALL] += 1
    now, memory = slot(frames, 0), min(frames.counts[IN_ALL], SETTLED_FRAMES // 2)
    for zone in range(len(frames.values)):
        frames.earlier[zone] = max(0.8 * frames.earlier[zone], frames.attainable[zone])
        frames.attainable[zone] = 0
        if frames.powers[zone, now] > 0:
            learn(noise, zone, frames.values, slot(frames, LATE), frames.level)
            factor(noise, zone, frames.level)
            frames.attainable[zone] = whiten(noise.whitener, zone, frames.values, now, frames.probes, NOW)
            frames.usual[zone] += (frames.attainable[zone] - frames.usual[zone]) / memory


@inner_kernel
def _interpolate(steering: Steering, misfits: np.ndarray, point: int, vote: Record) -> None:
    """A parabola along each axis of the grid gives the direction between points, and its curvature the variance."""
    x, y, z = steering.directions[point, 0], steering.directions[point, 1], steering.directions[point, 2]
    across = math.sqrt(x * x + y * y) + 1e-3
    east_x, east_y = -y / across, x / across
    degrees_of_freedom = steering.vectors.shape[2] + 1  # nu0 + L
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
    # A grid of one row has no step across it, and so no variance.
    vote.azimuth_variance = min(azimuth_variance, _WIDEST_VARIANCE) if azimuth_variance > 1e-9 else UNRESOLVED**2
    vote.elevation_variance = min(elevation_variance, _WIDEST_VARIANCE) if elevation_variance > 1e-9 else UNRESOLVED**2
