"""The paper's batch procedure: all the estimates of a two-second section, and then a count."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from soundloc_ros.count.histogram import common
from soundloc_ros.count.restaurant import Clustering, likeliest, sample
from soundloc_ros.framing import RATE
from soundloc_ros.lab import cics_training
from soundloc_ros.lab.cics_training import FRAMING
from soundloc_ros.lab.examples import Example
from soundloc_ros.lab.guo.evidence import confirmed
from soundloc_ros.lab.guo.room import MICS, RING, section
from soundloc_ros.localize.cics.estimator import Estimates, Estimator
from soundloc_ros.settings.cics import CicsSettings
from soundloc_ros.stft import Stft

_VAGUEST = np.radians(17)  # vaguer estimates only blur a count
_SWEEPS, _CONCENTRATION = 16, 2.0  # short and generous: a spare table is dropped later, and a missing one is lost
_TRAINING_SECTIONS = 8
_MISS_COST = 2.0  # a count needs the quietest talker's points


def trained_in_room(
    azimuths_deg: Sequence[float], settings: CicsSettings, voices: Sequence[np.ndarray], rng: np.random.Generator
) -> Estimator:
    """As in section 4.2: its SVM learns from a few sections in the room that it will be used in."""
    examples = (section(azimuths_deg, voices, rng) for _ in range(_TRAINING_SECTIONS))
    svm = cics_training.fit(*cics_training.labelled_points(examples, settings), _MISS_COST)
    return Estimator(RING, FRAMING, settings, svm)


def estimate(estimator: Estimator, example: Example) -> Estimates:
    frames = Stft(FRAMING, RATE, MICS).process(example.audio).values
    estimator.restart()
    return estimator.process(
        frames.reshape(-1, FRAMING.block_frames, *frames.shape[1:]), np.ones(frames.shape[2], bool)
    )


def sharp(estimates: Estimates) -> Estimates:
    kept = estimates.azimuth_std < _VAGUEST
    return Estimates(*(getattr(estimates, field.name)[kept] for field in fields(estimates)))


def countable(estimates: Estimates) -> tuple[np.ndarray, np.ndarray]:
    """The azimuths and deviations of the estimates that are not rare."""
    kept = common(estimates.azimuth)
    return estimates.azimuth[kept], estimates.azimuth_std[kept]


def count(estimates: Estimates, rng: np.random.Generator) -> Clustering:
    """The sampler proposes sources, and the evidence decides. That includes rare estimates, which show the clutter."""
    proposed = likeliest(sample(*countable(estimates), rng, _SWEEPS, _CONCENTRATION))
    frames = estimates.block * FRAMING.block_frames + estimates.frame
    return confirmed(proposed.azimuths, estimates.azimuth, estimates.azimuth_std, frames)
