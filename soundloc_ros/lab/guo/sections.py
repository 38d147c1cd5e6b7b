"""The paper's batch procedure: all the estimates of a two-second section, and then a count."""

from collections.abc import Sequence

import numpy as np

from soundloc_ros.count.histogram import common
from soundloc_ros.count.restaurant import Clustering, sample
from soundloc_ros.framing import RATE
from soundloc_ros.lab import cics_training
from soundloc_ros.lab.cics_training import FRAMING
from soundloc_ros.lab.examples import Example
from soundloc_ros.lab.guo.room import MICS, section
from soundloc_ros.localize.cics.estimator import Estimates, Estimator
from soundloc_ros.localize.cics.svm import Svm
from soundloc_ros.stft import Stft

VAGUEST = np.radians(17)  # vaguer estimates only blur a count
_TRAINING_SECTIONS = 8
_MISS_COST = 2.0  # a count needs the quietest talker's points


def train_in_room(azimuths_deg: Sequence[float], voices: Sequence[np.ndarray], rng: np.random.Generator) -> Svm:
    """As in section 4.2: on a few sections from the room that it will be used in."""
    examples = (section(azimuths_deg, voices, rng) for _ in range(_TRAINING_SECTIONS))
    return cics_training.fit(*cics_training.labelled_points(examples), _MISS_COST)


def estimate(estimator: Estimator, example: Example) -> Estimates:
    frames = Stft(FRAMING, RATE, MICS).process(example.audio).values
    estimator.restart()
    return estimator.process(
        frames.reshape(-1, FRAMING.block_frames, *frames.shape[1:]), np.ones(frames.shape[2], bool)
    )


def countable(estimates: Estimates) -> tuple[np.ndarray, np.ndarray]:
    """The azimuths and deviations of the estimates that are neither vague nor rare."""
    sharp = np.flatnonzero(estimates.azimuth_std < VAGUEST)
    kept = sharp[common(estimates.azimuth[sharp])]
    return estimates.azimuth[kept], estimates.azimuth_std[kept]


def cluster(estimates: Estimates, rng: np.random.Generator) -> list[Clustering]:
    return sample(*countable(estimates), rng)
