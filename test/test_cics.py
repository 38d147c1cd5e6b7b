"""Guo's method: rings, the cross spectrum, the selection of points, and the stream."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soundloc_ros.arrays.files import load_array
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import unit_vectors
from soundloc_ros.errors import InputError
from soundloc_ros.framing import RATE
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render
from soundloc_ros.localize.cics.onsets import Onsets
from soundloc_ros.localize.cics.patterns import single_points, totals, vertical_patterns
from soundloc_ros.localize.cics.ring import Ring
from soundloc_ros.localize.cics.spectrum import CrossSpectrum
from soundloc_ros.localize.cics.svm import SHIPPED, Svm
from soundloc_ros.localize.methods import METHODS
from soundloc_ros.pipeline import Pipeline
from soundloc_ros.settings import Settings
from soundloc_ros.settings.schema import override

FRAMING = METHODS["cics"].framing
FREQUENCIES = np.array(FRAMING.frequencies)
EVERY_BIN = np.ones(len(FREQUENCIES), bool)


def ring(mics, radius=0.0366):
    return radius * unit_vectors(2 * np.pi * np.arange(mics) / mics)


RING = MicArray.free_field(ring(9))


def heard(array, *places, seconds=2.0):
    """Bursts of noise from each (azimuth, elevation), in a reverberant room."""
    rng, samples = np.random.default_rng(0), int(seconds * RATE)
    room = Room(array, (6, 5, 3), (2.7, 2.2, 1.3), 0.35)
    audio = rng.normal(0, 0.003, (samples, array.mics))
    for index, place in enumerate(places):
        bursts = (np.arange(samples) + 2500 + 1900 * index) % 4000 < 800
        audio += render(room, Source(rng.standard_normal(samples) * bursts, *place, distance=1.2), rng)
    return (0.05 * audio).astype(np.float32)


def pipeline(array, **cics):
    values = {f"cics.{name}": value for name, value in cics.items()}
    return Pipeline(array, RATE, override(Settings(), {"method": "cics", **values}))


def last_azimuths(array, audio, **cics):
    return np.sort(np.degrees(pipeline(array, **cics).process(audio)[-1].doas["azimuth"]))


@pytest.fixture(scope="module")
def two_sources():
    return heard(RING, (-120, 0), (35, 15))


def noise_blocks(count, mics=3):
    shape = (count, FRAMING.block_frames, mics, len(FREQUENCIES), 2)
    return np.random.default_rng(0).standard_normal(shape, np.float32).view(np.complex64)[..., 0]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(4, 16), st.integers(0, 2**32 - 1), st.booleans(), st.booleans())
def test_a_ring_is_known_in_any_plane_and_order_with_a_hub_or_a_gap(mics, seed, hub, gap):
    rng = np.random.default_rng(seed)
    flat = np.vstack([ring(mics)[int(gap) :], np.zeros((int(hub), 3))])
    shuffle = rng.permutation(len(flat))
    found = Ring.of(flat[shuffle] @ np.linalg.qr(rng.normal(size=(3, 3)))[0] + rng.normal(size=3))
    around, on_ring = shuffle[found.order], mics - gap
    assert sorted(around) == list(range(on_ring))
    assert set(np.diff(around) % on_ring) in ({1}, {on_ring - 1})


@pytest.mark.parametrize(
    ("positions", "cause"),
    [
        (ring(2), "at least 3"),
        (np.outer(np.arange(4), [0, 0.03, 0]), "in a line"),
        (ring(8) * [1, 0.7, 1], "not around a circle"),
        (ring(24)[:5], "not around a circle"),
        (load_array("minidsp_uma16").positions, "not around a circle"),
        (load_array("hrp2_head").positions, "one plane"),
    ],
)
def test_other_shapes_are_refused_with_the_reason(positions, cause):
    with pytest.raises(InputError, match=cause):
        pipeline(MicArray.free_field(positions))


@pytest.mark.parametrize("array", [RING, RING.subset(np.arange(1, 9)), MicArray.rigid_sphere(ring(8, 0.04))])
def test_a_plane_wave_gives_its_own_direction_at_every_frequency(array):
    truth = unit_vectors(np.radians(-178.3), np.radians(33))
    blocks = np.ascontiguousarray(array.manifold.response(truth[None], FREQUENCIES).transpose(1, 2, 0)[None])
    peaks = CrossSpectrum(array, FREQUENCIES).peaks(blocks, single_points(FREQUENCIES[None, None] > 500))
    assert np.degrees(np.arccos((peaks.directions @ truth).clip(max=1))).max() < 3
    assert peaks.misfit.max() < 0.01


def test_the_misfit_is_the_power_that_a_beam_on_the_peak_leaves_over():
    first, second = RING.manifold.response(unit_vectors(np.radians([45, 90]), 0.5), FREQUENCIES).transpose(1, 2, 0)
    spectra = first + 0.4 * noise_blocks(1, 1)[0, 0] * second
    patterns = vertical_patterns(FREQUENCIES[None, None] > 1000, 2)
    peaks = CrossSpectrum(RING, FREQUENCIES).peaks(spectra[None, None], patterns)
    for direction, misfit, (*_, low, high) in zip(peaks.directions, peaks.misfit, patterns, strict=True):
        waves, heard_there = (
            RING.manifold.response(direction[None], FREQUENCIES[low:high])[:, 0].T,
            spectra[:, low:high],
        )
        beam = abs((waves.conj() * heard_there).sum(axis=0)) ** 2 / 9
        assert misfit == pytest.approx(1 - beam.sum() / (abs(heard_there) ** 2).sum(), abs=0.003)
    assert np.median(peaks.misfit) > 0.05


def test_the_peak_is_that_of_the_papers_sum_with_its_reference_pair():
    rng, index = np.random.default_rng(1), 60
    blocks = 0.25 * noise_blocks(1, 9)
    blocks += RING.manifold.response(unit_vectors(rng.uniform(-3, 3, 10), 0.6), FREQUENCIES).transpose(1, 2, 0)
    chosen = np.zeros((1, 10, len(FREQUENCIES)), bool)
    chosen[..., index] = True
    peaks = CrossSpectrum(RING, FREQUENCIES).peaks(blocks, single_points(chosen))

    trials = unit_vectors(*np.radians(np.mgrid[:360, :90])).reshape(-1, 3)
    delays = trials @ (RING.positions - np.roll(RING.positions, 1, axis=0)).T / 343
    crosses = blocks[0, :, :, index] * np.roll(blocks[0, :, :, index], 1, axis=1).conj()
    sums = abs(np.exp(-2j * np.pi * FREQUENCIES[index] * (delays - delays[:, 1:2])) @ (crosses / abs(crosses)).T)
    at_peaks = sums[(peaks.directions @ trials.T).argmax(axis=1), np.arange(10)]
    assert at_peaks / 9 == pytest.approx(sums.max(axis=0) / 9, abs=0.002)
    assert abs(peaks.directions - trials[sums.argmax(axis=0)])[:, :2].max() < 0.03


def test_a_ring_of_four_knows_when_it_aliases():
    array = MicArray.free_field(ring(4, 0.032))
    blocks = np.ascontiguousarray(
        array.manifold.response(unit_vectors([0.8], 0.2), FREQUENCIES).transpose(1, 2, 0)[None]
    )
    rivalry = CrossSpectrum(array, FREQUENCIES).peaks(blocks, single_points(EVERY_BIN[None, None])).rivalry
    assert rivalry[FREQUENCIES < 3000].max() < 0.9
    assert rivalry[FREQUENCIES > 4500].min() > 0.95


def test_preselection_takes_the_top_share_of_ratios_in_the_band():
    blocks, in_band = noise_blocks(30), FREQUENCIES < 4000
    points = Onsets(FRAMING, 0.05).process(blocks, in_band)
    power = (abs(blocks) ** 2).mean(axis=2).reshape(300, -1)[:, in_band]
    ratios = power[1:] / power[:-1]
    assert points.ratio.reshape(300, -1)[1:, in_band] == pytest.approx(ratios, rel=1e-4)
    assert np.mean(points.rising.reshape(300, -1)[1:, in_band] == (ratios > np.quantile(ratios, 0.95))) > 0.99
    assert not points.rising[..., ~in_band].any()


def test_no_onset_is_heard_across_a_gap():
    onsets, blocks = Onsets(FRAMING, 0.05), noise_blocks(2)
    onsets.process(blocks[:1], EVERY_BIN)
    onsets.interrupt()
    assert not onsets.process(100 * blocks[1:], EVERY_BIN).rising[0, 0].any()


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.integers(1, 20)), min_size=1, max_size=8), st.integers(1, 9))
def test_vertical_patterns_cover_exactly_the_long_runs(pieces, shortest):
    column = np.repeat(*zip(*pieces, strict=True))
    runs = [list(run) for _, run in itertools.groupby(column)]
    expected = np.flatnonzero([point and len(run) >= shortest for run in runs for point in run])
    patterns = vertical_patterns(column[None, None], shortest)
    assert [place for *_, first, stop in patterns for place in range(first, stop)] == expected.tolist()
    assert (totals(patterns, np.ones((1, 1, len(column)))) <= 7).all()


def test_the_svms_table_is_its_kernel_sum():
    svm = Svm.load(SHIPPED)
    features = np.random.default_rng(0).uniform(*svm.limits, (200, 2))
    kernel = np.exp(-(((features[:, None] - svm.vectors) / svm.sigmas) ** 2).sum(axis=2) / 2)
    assert svm.decide(features) == pytest.approx(kernel @ svm.weights + svm.bias, abs=0.05)


def test_a_setting_selects_another_svm_and_a_damaged_one_is_refused(tmp_path, two_sources):
    replace(Svm.load(SHIPPED), bias=np.array(-100.0)).save(tmp_path / "deaf.npz")
    assert not len(last_azimuths(RING, two_sources, model=str(tmp_path / "deaf.npz")))
    replace(Svm.load(SHIPPED), sigmas=np.zeros(2)).save(tmp_path / "damaged.npz")
    with pytest.raises(InputError, match="damaged"):
        pipeline(RING, model=str(tmp_path / "damaged.npz"))


@pytest.mark.parametrize("selector", ["svm", "threshold"])
def test_two_sources_are_found(two_sources, selector):
    assert last_azimuths(RING, two_sources, selector=selector) == pytest.approx([-120, 35], abs=3)


def test_a_ring_with_a_dead_microphone_still_works(two_sources):
    assert last_azimuths(RING, two_sources * (np.arange(9) != 4)) == pytest.approx([-120, 35], abs=3)


def test_a_ring_left_with_two_microphones_says_so_until_one_returns():
    array = MicArray.free_field(ring(3, 0.02))
    audio, stream = heard(array, (70, 0), seconds=4), pipeline(array)
    for chunk in np.split(audio[:RATE] * [1, 1, 0], 2):
        with pytest.raises(InputError, match="at least 3 working microphones"):
            stream.process(chunk)
    for chunk in np.split(audio, 40):
        try:
            found = stream.process(chunk)[-1].doas
        except InputError:
            continue
    assert np.degrees(found["azimuth"][found["support"].argmax()]) == pytest.approx(70, abs=5)


def test_an_upright_ring_hears_what_is_in_front_of_it():
    array = MicArray.free_field(ring(8, 0.04)[:, [2, 0, 1]])
    assert last_azimuths(array, heard(array, (25, 10))) == pytest.approx([25], abs=5)


@pytest.mark.parametrize("level", [0.0, 0.01])
def test_silence_and_steady_hiss_hold_no_source(level):
    audio = np.random.default_rng(0).normal(0, 1, (3 * RATE, 9)) * level * (np.arange(3 * RATE) > RATE)[:, None]
    assert not any(len(block.doas) for block in pipeline(RING).process(audio))


@pytest.mark.parametrize("gain", [2.0**-14, 2.0**4])
def test_gain_changes_only_the_level(two_sources, gain):
    plain, scaled = (
        np.concatenate([block.doas for block in pipeline(RING).candidates(audio)])
        for audio in (two_sources, two_sources * gain)
    )
    for field in ("azimuth", "support", "confidence"):
        assert scaled[field] == pytest.approx(plain[field], abs=1e-4)
    assert scaled["level"] == pytest.approx(plain["level"] + 20 * np.log10(gain), abs=1e-3)


@settings(max_examples=8, derandomize=True, deadline=None)
@given(cuts=st.lists(st.integers(0, 2 * RATE), min_size=1, max_size=12))
def test_neither_chunks_nor_later_audio_change_a_block(two_sources, cuts):
    whole, stream = pipeline(RING).candidates(two_sources), pipeline(RING)
    pieces = [block for chunk in np.split(two_sources, sorted(cuts))[:-1] for block in stream.candidates(chunk)]
    assert len(pieces) == max(cuts) // 1600
    assert [block.doas.tolist() for block in pieces] == [block.doas.tolist() for block in whole[: len(pieces)]]
