"""Fit the default method's two classifiers: the selector of votes, and then the judge of tracks' presence."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from tqdm import tqdm

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.count.follower import Follower
from soundloc_ros.count.history import MEDIUM
from soundloc_ros.count.presence import REAL, SOUNDING
from soundloc_ros.doa import angles, unit_vectors, wrap
from soundloc_ros.errors import InputError
from soundloc_ros.extras import needs
from soundloc_ros.framing import RATE
from soundloc_ros.lab.examples import Example, Truth
from soundloc_ros.localize.bayes.lanes import LANES
from soundloc_ros.localize.bayes.noise import NoisePrior
from soundloc_ros.localize.bayes.votes import Voter
from soundloc_ros.localize.merge import EXACT_DEG, NEAR_DEG, merge
from soundloc_ros.localize.methods import METHODS
from soundloc_ros.network import KIND, Network
from soundloc_ros.output import refuse_existing
from soundloc_ros.stft import Stft
from soundloc_ros.stored import save_arrays

with needs("lab"):
    from sklearn.neural_network import MLPClassifier

FRAMING = METHODS["bayes"].framing
_FREQUENCIES = np.array(FRAMING.frequencies)
_MOST_VOTES = 5_000_000
_HEARINGS = 3  # of each example by the judge, each after another past and with other doubts
_FOUND_WITHIN = np.radians(9)
_HELD_SECONDS = 0.8  # a source may still be reported for this long after its last sound


@dataclass(frozen=True, eq=False)
class Heard:
    """An example's votes and truth, without its audio."""

    array: MicArray
    truth: Truth
    votes: np.ndarray
    features: np.ndarray  # float16, since there are millions

    @classmethod
    def of(cls, example: Example, prior: NoisePrior | None = None) -> "Heard":
        array, truth, size = example.array, example.truth(), FRAMING.block_frames
        spectra = Stft(FRAMING, RATE, array.mics).process(example.audio).values[: len(truth.sounding) * size]
        blocks = spectra.reshape(-1, size, *spectra.shape[1:])
        votes, features = Voter(array, _FREQUENCIES, prior).process(blocks, np.ones(len(_FREQUENCIES) // LANES, bool))
        return cls(array, truth, votes.copy(), features.astype(np.float16))

    def candidates(self, selector: Network, rng: np.random.Generator | None = None) -> list[np.ndarray]:
        """With `rng`, at times as under a manifold that fits badly: all votes less sure, the treble's most of all."""
        chances = selector.predict(self.features.astype(np.float32))
        if rng and rng.random() < 0.4:
            fading = np.clip((rng.uniform(6, 40) - self.votes["zone"]) / 6, 0, 1)
            chances *= (rng.uniform(0.55, 1) * fading)[:, None].astype(np.float32)
        zones = _FREQUENCIES.reshape(-1, LANES).mean(axis=1)
        return merge(self.votes, chances, len(self.truth.sounding), zones, FRAMING.block_frames)


def train(examples: Iterable[Example], path: Path, overwrite: bool = False) -> None:
    refuse_existing(path, overwrite)
    heard = [Heard.of(example) for example in examples]
    selector = fit_selector(heard)
    save_model(path, selector, fit_judge(heard, selector), overwrite)


def save_model(path: Path, selector: Network, judge: Network, overwrite: bool = False) -> None:
    save_arrays(path, KIND, selector.arrays("selector") | judge.arrays("presence"), overwrite)


def fit_selector(heard: list[Heard]) -> Network:
    stride = sum(len(one.votes) for one in heard) // _MOST_VOTES + 1
    features = np.concatenate([one.features[::stride] for one in heard])
    errors = np.concatenate([vote_errors(one)[::stride] for one in heard])
    return fit(features, errors[:, None] < np.radians([NEAR_DEG, EXACT_DEG]), (96, 32), epochs=12, penalty=0.01)


def vote_errors(heard: Heard) -> np.ndarray:
    """(votes,): from each to the nearest source that sounded just then, in what the array can measure."""
    votes, fold = heard.votes, heard.array.fold
    offsets = unit_vectors(votes["azimuth"], votes["elevation"])[:, None] - heard.truth.directions[votes["block"]]
    if fold.dimensions > 1:  # Near a line's end, a small change of projection is still a large change of angle.
        offsets = fold.measurable(offsets)
    if fold.dimensions == 3:
        offsets[..., 2] *= 0.6
    silent = heard.truth.lately(0.3)[votes["block"]] == 0
    return (np.linalg.norm(offsets, axis=-1) + np.pi * silent).min(axis=1, initial=np.pi)


def fit_judge(heard: list[Heard], selector: Network) -> Network:
    """Most examples follow another of a like array with no fresh start, as when talkers leave and others come."""
    followers: dict[tuple[int, int], Follower] = {}
    rows, rng = [], np.random.default_rng(0)
    for index in tqdm(rng.permutation(_HEARINGS * len(heard)), "following", disable=None):
        one = heard[index % len(heard)]
        kind = one.array.fold.dimensions, one.array.mics
        fresh = kind not in followers or rng.random() < 1 / 3
        if fresh:
            followers[kind] = Follower(one.array)
        # Just after a join, the last example's sources may still be held, and this one's truth does not know them.
        first_block = 0 if fresh else round(_HELD_SECONDS / FRAMING.block_seconds) + 1
        rows += track_rows(followers[kind], one, one.candidates(selector, rng))[first_block:]
    features, labels = (np.concatenate(column) for column in zip(*rows, strict=True))
    return fit(features, labels, (96, 32), epochs=8, penalty=0.1)


def track_rows(follower: Follower, heard: Heard, candidates: list[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each block, its tracks' features, and (tracks, 2): whether each was a sounding source, and a real one."""
    rows = []
    due, may_be_held = heard.truth.lately(0.3) >= 0.06, heard.truth.lately(_HELD_SECONDS + FRAMING.block_seconds) > 0
    azimuths, elevations = angles(heard.truth.directions)
    for block, doas in enumerate(candidates):
        slots, features = follower.step(doas, FRAMING.block_seconds)
        tracks = follower.tracks[slots]
        apart = abs(wrap(tracks["azimuth"][:, None] - azimuths[block])) * np.cos(elevations[block]).clip(min=0.5)
        fits = (apart < _FOUND_WITHIN) & (abs(tracks["elevation"][:, None] - elevations[block]) < np.radians(35))
        # Of two tracks on one source, the better supported is the source and the other a ghost.
        worth = fits * may_be_held[block] * (tracks["support"][:, MEDIUM, None] + 1e-6) * (1 - apart)
        label = np.zeros((len(slots), 2), bool)
        for track, source in zip(*linear_sum_assignment(worth, maximize=True), strict=True):
            if worth[track, source] > 0:
                label[track, SOUNDING], label[track, REAL] = due[block, source], True
        rows.append((features, label))
    return rows


def fit(features: np.ndarray, labels: np.ndarray, hidden: tuple[int, int], epochs: int, penalty: float) -> Network:
    """A perceptron with a falling learning rate, the features' standardization folded into its first layer."""
    if min(labels.sum(axis=0).min(), (~labels).sum(axis=0).min()) < 20:
        raise InputError(
            "there are too few right or wrong directions to learn from: give more audio, or check its labels"
        )
    features = features.astype(np.float32)
    mean, scale = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
    scale[scale < 1e-3] = np.inf  # what never varied here must not sway the answer elsewhere
    features -= mean
    features /= scale
    model = MLPClassifier(hidden, alpha=penalty, warm_start=True, random_state=0, n_iter_no_change=epochs)
    for rate, batch, share in tqdm([(3e-3, 512, 0.5), (1e-3, 1024, 0.25), (2e-4, 2048, 0.25)], "fitting", disable=None):
        model.set_params(
            learning_rate_init=rate, batch_size=min(batch, len(labels) // 40), max_iter=round(share * epochs)
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Stochastic Optimizer")  # the number of epochs is fixed on purpose
            model.fit(features, labels)
    weights, biases = list(model.coefs_), list(model.intercepts_)
    weights[0], biases[0] = weights[0] / scale[:, None], biases[0] - (mean / scale) @ weights[0]
    return Network(*(np.vstack(layer).astype(np.float32) for layer in zip(weights, biases, strict=True)))
