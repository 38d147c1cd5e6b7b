"""The default method's kernels against plain NumPy statements of the same formulas."""

import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier

from soundloc_ros.api import load_array
from soundloc_ros.localize.bayes import lanes, search
from soundloc_ros.localize.bayes.noise import BACKGROUND, FRAMES, TAIL, Noise, NoisePrior, factor, learn
from soundloc_ros.localize.bayes.steering import Steering
from soundloc_ros.localize.bayes.votes import Voter
from soundloc_ros.network import KIND, Network
from soundloc_ros.stored import save_arrays

ARRAY, FREQUENCIES, MICS = load_array("hrp2_head"), 2000 + 40.0 * np.arange(8), 8
PRIOR = NoisePrior()


def gaussian(rng, *shape):
    return (rng.standard_normal((*shape, 2)) @ [1, 1j] / np.sqrt(2)).astype(np.complex64)


def outer(frames):
    return frames[..., :, None] * frames[..., None, :].conj()


def learnt_from(frames):
    """(frames, bins, mics)"""
    noise = Noise.unlearnt(ARRAY.diffuse_covariance(FREQUENCIES), PRIOR)
    for frame in frames:
        level = (abs(frame) ** 2).mean(axis=1)[None].astype(np.float32)
        learn(noise, 0, lanes.to_zones(frame[:, None]), 0, level)
    factor(noise, 0, level)
    return noise, level[0]


def precision_of(noise):
    whitener = lanes.from_zones(noise.whitener)
    return whitener.conj().swapaxes(1, 2) @ whitener


def test_the_whitener_inverts_the_sum_of_the_noise_parts():
    frames = gaussian(np.random.default_rng(0), 50, 8, MICS)
    noise, now = learnt_from(frames)
    weights = PRIOR.tail_rate * (1 - PRIOR.tail_rate) ** np.arange(50)[::-1]
    background, tail, counted = noise.levels[0, [BACKGROUND, TAIL, FRAMES], :, None, None]
    doubt = background * MICS / (counted + MICS)
    white = PRIOR.white_share * (background + tail) + 0.05 * doubt + PRIOR.mismatch_share * now[:, None, None]
    expected = noise.covariance() + PRIOR.tail_share * np.tensordot(weights, outer(frames), 1) + white * np.eye(MICS)
    expected += (PRIOR.diffuse_share * tail + doubt) * ARRAY.diffuse_covariance(FREQUENCIES)
    assert precision_of(noise) @ expected == pytest.approx(np.broadcast_to(np.eye(MICS), expected.shape), abs=1e-4)


def test_the_background_learns_the_steady_sound_and_not_the_bursts():
    rng = np.random.default_rng(1)
    fan, talker = np.exp(2j * np.pi * rng.random((2, 8, MICS)))
    bursts = 20 * (np.arange(800) % 80 > 50)[:, None, None]
    frames = gaussian(rng, 800, 8, 1) * fan + bursts * gaussian(rng, 800, 8, 1) * talker + gaussian(rng, 800, 8, MICS)
    truth = outer(fan) + np.eye(MICS)
    assert np.linalg.norm(learnt_from(frames)[0].covariance() - truth) < 0.3 * np.linalg.norm(truth)


def test_the_misfit_is_the_marginal_likelihood_and_the_search_finds_its_least():
    rng, steering = np.random.default_rng(2), Steering.of(ARRAY, FREQUENCIES)
    noise, _ = learnt_from(gaussian(rng, 50, 8, MICS))
    vectors, precision = lanes.from_zones(steering.vectors), precision_of(noise)
    frame = 3 * gaussian(rng, 8, 1) * vectors[:, 700] + gaussian(rng, 8, MICS)
    probes = lanes.zeros(1, 3, MICS + 1, 2)
    search.whiten(noise.whitener, 0, lanes.to_zones(frame[:, None]), 0, probes, 0)

    output = abs(np.einsum("fdm,fmn,fn->fd", vectors.conj(), precision, frame)) ** 2
    gain = np.einsum("fdm,fmn,fdn->fd", vectors.conj(), precision, vectors).real
    level = np.einsum("fm,fmn,fn->f", frame.conj(), precision, frame).real[:, None]
    source_variance = 1.5 * (abs(frame) ** 2).mean(axis=1, keepdims=True)
    expected = (1 - output / ((gain + 1 / source_variance) * (MICS + 1.05 * level))).prod(axis=0)
    found = [search.misfit(noise.whitener, steering.vectors, probes, 0, 0, point) for point in range(len(expected))]
    assert found == pytest.approx(expected, rel=1e-3)
    assert search.find_peak(steering, noise.whitener, probes, 0, np.zeros(len(expected))).point == expected.argmin()


@pytest.mark.parametrize("seed", range(5))
def test_the_shortlist_keeps_the_best_direction_on_a_head_in_the_treble(seed):
    head, frequencies, rng = load_array("hrp2_head"), 6000 + 40.0 * np.arange(8), np.random.default_rng(seed)
    steering, noise = Steering.of(head, frequencies), Noise.unlearnt(head.diffuse_covariance(frequencies), PRIOR)
    noise.start_from(head.diffuse_covariance(frequencies))
    factor(noise, 0, lanes.zeros(1))
    points, probes = len(steering.directions), lanes.zeros(1, 3, head.mics + 1, 2)
    frame = 3 * gaussian(rng, 8, 1) * lanes.from_zones(steering.vectors)[:, rng.integers(points)] + gaussian(rng, 8, 8)
    search.whiten(noise.whitener, 0, lanes.to_zones(frame[:, None]), 0, probes, 0)
    every = [search.misfit(noise.whitener, steering.vectors, probes, 0, 0, point) for point in range(points)]
    tried = np.zeros(points)
    assert search.find_peak(steering, noise.whitener, probes, 0, tried).point == np.argmin(every)
    assert (tried > 0).sum() < steering.coarse[0] / 4


def test_a_saved_background_comes_back_whole():
    frames = gaussian(np.random.default_rng(3), 4, 8, MICS, 8)
    first, second = Voter(ARRAY, FREQUENCIES), Voter(ARRAY, FREQUENCIES)
    first.process(frames, np.ones(1, bool))
    second.start_from(first.background())
    assert abs(first.background()).max() > 0.5
    assert second.background() == pytest.approx(first.background(), abs=1e-6)


@pytest.mark.filterwarnings("ignore:Stochastic")
def test_the_network_computes_what_scikit_learn_does():
    rng = np.random.default_rng(4)
    features = rng.standard_normal((200, 5), np.float32)
    model = MLPClassifier((9, 7), max_iter=20, random_state=0).fit(features, features[:, :2] > 0)
    layers = (np.vstack(layer).astype(np.float32) for layer in zip(model.coefs_, model.intercepts_, strict=True))
    assert Network(*layers).predict(features) == pytest.approx(model.predict_proba(features), abs=1e-5)


def test_subnormal_weights_are_loaded_as_zeros(tmp_path):
    layers = Network(*(np.array([[1e-40], [-0.5]], np.float32) for _ in range(3)))
    save_arrays(tmp_path / "model.npz", KIND, layers.arrays("selector"), False)
    assert np.ravel(Network.load(str(tmp_path / "model.npz"), "selector", 1, 1)).tolist() == [0, -0.5] * 3
