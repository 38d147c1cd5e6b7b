"""Fit the SVM of the `cics` method (Guo, section 2.4.1)."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import wrap
from soundloc_ros.errors import InputError
from soundloc_ros.extras import needs
from soundloc_ros.framing import RATE
from soundloc_ros.lab.examples import STEP, Example
from soundloc_ros.lab.variety import random_array, random_example
from soundloc_ros.localize.cics.estimator import preselect
from soundloc_ros.localize.cics.onsets import Onsets
from soundloc_ros.localize.cics.patterns import BLOCK, FRAME, single_points
from soundloc_ros.localize.cics.ring import Ring
from soundloc_ros.localize.cics.spectrum import CrossSpectrum
from soundloc_ros.localize.cics.svm import Svm
from soundloc_ros.localize.methods import METHODS
from soundloc_ros.output import refuse_existing
from soundloc_ros.settings.cics import CicsSettings
from soundloc_ros.stft import Stft

with needs("lab"):
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import SVC

FRAMING = METHODS["cics"].framing
RIGHT_WITHIN = np.radians(5)
_MOST_POINTS = 8000  # an SVM's training time grows faster than the square of this
_FEWEST_OF_A_CLASS = 50
_CHUNK = 100 * FRAMING.block_frames * FRAMING.hop


def ring_examples(voices: Sequence[np.ndarray], count: int, seed: int) -> Iterator[Example]:
    """Varied scenes, each heard by another ring."""
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        yield random_example(_random_ring(rng), voices, rng)


def train(examples: Iterable[Example], path: Path, overwrite: bool = False) -> str:
    """Write the SVM to `path`, and return a line on how well it selects."""
    refuse_existing(path, overwrite)
    features, right = labelled_points(examples, CicsSettings())
    svm = fit(features, right)
    svm.save(path, overwrite)
    kept = svm.decide(features) > 0
    return (
        f"Of {len(right)} preselected points, {right.mean():.0%} gave a direction within 5 degrees. "
        f"The SVM keeps {kept.mean():.0%}, and {right[kept].mean():.0%} of those do."
    )


def labelled_points(examples: Iterable[Example], settings: CicsSettings) -> tuple[np.ndarray, np.ndarray]:
    """The features (points, 2) of the preselected points, and whether each gives the direction of a sounding source."""
    features, right = [np.empty((0, 2))], [np.empty(0, bool)]
    for example in examples:
        for some_features, some_right in _label(example, settings):
            features.append(some_features)
            right.append(some_right)
    return np.concatenate(features), np.concatenate(right)


def fit(features: np.ndarray, right: np.ndarray, miss_cost: float = 1.3) -> Svm:
    """The paper's kernel, of sigma 1 on standardized features, on equally many right and wrong points.

    Dropping a right point costs `miss_cost` times as much as keeping a wrong one: a quiet talker has few to lose.
    """
    each = min(right.sum(), (~right).sum(), _MOST_POINTS // 2)
    if each < _FEWEST_OF_A_CLASS:
        raise InputError(
            f"too little to train on: of {len(right)} onsets, {right.sum()} point at a labelled source; "
            f"at least {_FEWEST_OF_A_CLASS} must, and as many must not"
        )
    rng = np.random.default_rng(0)
    chosen = np.concatenate([rng.choice(np.flatnonzero(right == kind), each, replace=False) for kind in (True, False)])
    sigmas = features.std(axis=0)
    machine = SVC(gamma=1 / 2, class_weight={True: miss_cost}).fit(features[chosen] / sigmas, right[chosen])
    limits = np.quantile(features, [0.005, 0.995], axis=0)
    vectors, bias = machine.support_vectors_ * sigmas, machine.intercept_.reshape(())
    svm = Svm(vectors, machine.dual_coef_[0], bias, sigmas, limits, platt=np.zeros(2))
    platt = LogisticRegression().fit(svm.decide(features)[:, None], right)
    return replace(svm, platt=np.append(platt.coef_, platt.intercept_))


def _random_ring(rng: np.random.Generator) -> MicArray:
    while True:
        array = random_array(rng)
        with suppress(InputError):
            Ring.of(array.positions)
            return array


def _label(example: Example, settings: CicsSettings) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    array, size = example.array, FRAMING.block_frames
    spectrum = CrossSpectrum(array, np.array(FRAMING.frequencies))
    stft, onsets = Stft(FRAMING, RATE, array.mics), Onsets(FRAMING, settings.top_share)
    in_plane = spectrum.ring.plane.T @ [1, 1j]
    for start in range(0, len(example.audio), _CHUNK):
        frames = stft.process(example.audio[start : start + _CHUNK]).values
        blocks = frames[: len(frames) // size * size].reshape(-1, size, *frames.shape[1:])
        points = onsets.process(blocks, np.ones(len(FRAMING.bins), bool))
        chosen = preselect(points, settings)
        places = single_points(chosen)
        found = np.angle(spectrum.peaks(blocks, places).directions @ in_plane)
        seconds = (start + (places[:, BLOCK] * size + places[:, FRAME]) * FRAMING.hop) / RATE
        steps = np.minimum(seconds / STEP, len(example.sounding) - 1).astype(int)
        # A word's first sound is too faint to count as sounding, and is the best of all.
        sounding = example.sounding[np.minimum(steps[:, None] + np.arange(4), len(example.sounding) - 1)].any(axis=1)
        errors = abs(wrap(np.angle(example.directions[steps] @ in_plane) - found[:, None]))
        yield points.features(chosen), (sounding & (errors < RIGHT_WITHIN)).any(axis=1)
