"""Learn the microphones' unequal gains from the sounds that are heard.

Against a diffuse noise model, a small array is superdirective in the bass, where an error of 1 dB turns a direction by
several degrees.
"""

import math
from typing import NamedTuple

import numpy as np

from soundloc_ros.jit import inner_kernel
from soundloc_ros.localize.bayes.lanes import LANES, load, power, total
from soundloc_ros.localize.bayes.steering import Steering

_PRIOR_VOTES, _MOST_VOTES = 10.0, 5000.0
_LARGEST_CORRECTION = 8.0


class Gains(NamedTuple):
    corrections: np.ndarray  # (mics,): what each microphone is multiplied by
    votes: np.ndarray  # (1,): how many they rest on

    @classmethod
    def equal(cls, mics: int) -> "Gains":
        return cls(np.ones(mics, np.float32), np.array([_PRIOR_VOTES]))


@inner_kernel
def balance(
    gains: Gains, steering: Steering, frames: np.ndarray, zone: int, now: int, point: int, level: float
) -> None:
    """Step towards the gains that give each microphone the share of this zone's power that its direction predicts."""
    weight = steering.evenness[zone]
    gains.votes[0] = min(gains.votes[0] + weight, _MOST_VOTES)
    for mic in range(len(gains.corrections)):
        heard = total(power(load(frames, (zone, now, mic)))) / level
        expected = total(power(load(steering.vectors, (zone, point, mic)))) / LANES
        corrected = gains.corrections[mic] * math.exp(0.5 * (expected - heard) * weight / gains.votes[0])
        gains.corrections[mic] = min(max(corrected, 1 / _LARGEST_CORRECTION), _LARGEST_CORRECTION)
