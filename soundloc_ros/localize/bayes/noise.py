"""The hierarchical noise model, learnt as it runs: each bin's prior scale K0 (Asano, eqs. 15-18).

K0 is the room's background, plus a share of the recent past, which is now reverberation, plus a diffuse and a white
term for what neither has seen. Only lower triangles are kept.
"""

from typing import NamedTuple

import numpy as np

from soundloc_ros.jit import inner_kernel
from soundloc_ros.localize.bayes import lanes
from soundloc_ros.localize.bayes.lanes import as_complex, conjugate, load, maximum, minimum, power, real, root, store

# Rows of `Noise.levels`: powers at the mean microphone, and how many frames the background rests on.
SMOOTHED, FLOOR, BACKGROUND, TAIL, FRAMES = range(5)
TINY = 1e-30


class NoisePrior(NamedTuple):
    """Rates are per frame, and shares are of power."""

    background_memory: float = 1 - 1 / 240
    floor_rise: float = 1.02  # 7 dB/s: how fast a new steady noise is accepted as background
    tail_rate: float = 0.2
    background_share: float = 1.0
    tail_share: float = 0.15
    diffuse_share: float = 0.25  # of the recent power, like the next
    white_share: float = 0.003
    mismatch_share: float = 0.01  # of the present power: the part of a source that its steering vector misses


class Noise(NamedTuple):
    background: np.ndarray  # (zones, mics, mics) complex lanes
    tail: np.ndarray  # likewise
    diffuse: np.ndarray  # likewise, of unit power
    levels: np.ndarray  # (zones, 5) real lanes
    whitener: np.ndarray  # (zones, mics, mics) complex lanes: the inverse of K0's Cholesky factor
    prior: NoisePrior

    @classmethod
    def unlearnt(cls, diffuse: np.ndarray, prior: NoisePrior) -> "Noise":
        """From the (bins, mics, mics) covariance of a diffuse field."""
        zoned = lanes.to_zones(diffuse)
        background, tail, whitener = (lanes.zeros(*zoned.shape[:-1]) for _ in range(3))
        return cls(background, tail, zoned, lanes.zeros(len(zoned), 5), whitener, prior)

    def covariance(self) -> np.ndarray:
        """(bins, mics, mics): the background."""
        lower = lanes.from_zones(self.background)
        return lower + np.tril(lower, -1).conj().swapaxes(1, 2)

    def start_from(self, covariance: np.ndarray) -> None:
        self.background[:] = lanes.to_zones(np.tril(covariance))
        level = np.einsum("fmm->f", covariance).real.reshape(-1, 1, lanes.LANES) / covariance.shape[1]
        self.levels[:, (SMOOTHED, FLOOR, BACKGROUND)] = level
        self.levels[:, FRAMES] = 1 / (1 - self.prior.background_memory)


@inner_kernel
def learn(noise: Noise, zone: int, frames: np.ndarray, late: int, level_now: np.ndarray) -> None:
    """Take in `frames[zone, late]`, which is too old to overlap the frame that is being judged."""
    levels, prior, mics = noise.levels, noise.prior, frames.shape[2]
    level = real(0)
    for mic in range(mics):
        level += power(load(frames, (zone, late, mic)))
    level = level * (1 / mics)

    # Like the harmonic mean of eq. 18, the background leans on quiet frames: those near the floor of recent power.
    counted, background = load(levels, (zone, FRAMES)), load(levels, (zone, BACKGROUND))
    unsettled = maximum(1 - counted, 0)
    smoothed = load(levels, (zone, SMOOTHED))
    smoothed += (0.5 * (level + load(level_now, (zone,))) + TINY - smoothed) * maximum(unsettled, 0.2)
    floor = minimum(smoothed, load(levels, (zone, FLOOR)) * prior.floor_rise + unsettled * smoothed)
    quietness = minimum(2.5 * floor / smoothed, 1)
    weight = quietness * quietness
    # A background far above what is heard now was no background, and is soon forgotten.
    counted = maximum(counted * prior.background_memory * minimum(2.5 * smoothed / (background + TINY), 1) + weight, 1)
    rate = weight / counted

    store(levels, (zone, SMOOTHED), smoothed)
    store(levels, (zone, FLOOR), floor)
    store(levels, (zone, FRAMES), counted)
    store(levels, (zone, BACKGROUND), background + (level - background) * rate)
    store(levels, (zone, TAIL), load(levels, (zone, TAIL)) * (1 - prior.tail_rate) + level * prior.tail_rate)
    for row in range(mics):
        sample = load(frames, (zone, late, row))
        for column in range(row + 1):
            at = (zone, row, column)
            outer = sample * conjugate(load(frames, (zone, late, column)))
            store(noise.background, at, load(noise.background, at) * (1 - rate) + outer * rate)
            store(noise.tail, at, load(noise.tail, at) * (1 - prior.tail_rate) + outer * prior.tail_rate)


@inner_kernel
def factor(noise: Noise, zone: int, level_now: np.ndarray) -> None:
    """Sum K0's parts, and leave the inverse of its Cholesky factor in `noise.whitener`, in place."""
    levels, prior, matrix = noise.levels, noise.prior, noise.whitener
    mics = matrix.shape[1]
    background, tail = load(levels, (zone, BACKGROUND)), load(levels, (zone, TAIL))
    # A background that rests on few frames is drawn towards the diffuse field.
    doubt = background * mics / (load(levels, (zone, FRAMES)) + mics)
    diffuse = tail * prior.diffuse_share + doubt
    white = (
        (background + tail) * prior.white_share + 0.05 * doubt + prior.mismatch_share * load(level_now, (zone,)) + TINY
    )
    for row in range(mics):
        for column in range(row + 1):
            at = (zone, row, column)
            rest = load(noise.background, at) * prior.background_share + load(noise.tail, at) * prior.tail_share
            rest += load(noise.diffuse, at) * diffuse
            for inner in range(column):
                rest -= load(matrix, (zone, row, inner)) * conjugate(load(matrix, (zone, column, inner)))
            if column < row:
                store(matrix, at, rest * real(load(matrix, (zone, column, column))))
            else:
                store(matrix, at, as_complex(1 / root(maximum(real(rest), 0) + white)))
    for row in range(mics):
        scale = 0 - real(load(matrix, (zone, row, row)))
        for column in range(row):
            entry = as_complex(0)
            for inner in range(column, row):
                entry += load(matrix, (zone, row, inner)) * load(matrix, (zone, inner, column))
            store(matrix, (zone, row, column), entry * scale)
