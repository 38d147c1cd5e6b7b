"""Counting the sources in a whole section's estimates, and the experiments that do."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from soundloc_ros.count.dpmm import CLUTTER
from soundloc_ros.count.histogram import BINS, common, histogram
from soundloc_ros.count.mdl import shortest_description
from soundloc_ros.count.restaurant import likeliest, sample
from soundloc_ros.doa import wrap


def by_dpmm(azimuths):
    return likeliest(sample(azimuths, np.full(len(azimuths), np.radians(2)), np.random.default_rng(0)))


def scattered(centres_deg, std_deg, rng, each=70, clutter=25):
    around = np.repeat(centres_deg, each) + rng.normal(0, std_deg, each * len(centres_deg))
    return wrap(np.radians([*around, *rng.uniform(-180, 180, clutter)]))


def test_the_histogram_has_no_seam_and_lone_estimates_are_rare():
    azimuths = np.radians([179.0, -179.0, 1.0, -1.0, 0.0, 90.0])
    assert histogram(azimuths)[[0, BINS // 4, BINS // 2]].tolist() == [3, 1, 2]
    assert common(azimuths).tolist() == [True] * 5 + [False]


@pytest.mark.parametrize("count", [by_dpmm, shortest_description])
@pytest.mark.parametrize(("centres", "std"), [([180], 2), ([45, 60], 2.5), ([45, 90, 180], 3), ([-100, 20], 6)])
def test_clusters_of_unknown_spread_are_counted_among_clutter(count, centres, std):
    found = count(scattered(centres, std, np.random.default_rng(1)))
    assert len(found.azimuths) == len(centres)
    errors = np.degrees(abs(wrap(found.azimuths[:, None] - np.radians(centres))))
    assert errors.min(axis=0).max() < 2
    assert np.mean(found.labels[:70] == errors[:, 0].argmin()) > 0.85
    assert np.mean(found.labels[-25:] == CLUTTER) > 0.5


@pytest.mark.parametrize("count", [by_dpmm, shortest_description])
@pytest.mark.parametrize("clutter", [0, 1, 30])
def test_clutter_alone_is_no_source(count, clutter):
    found = count(scattered([], 1, np.random.default_rng(2), clutter=clutter))
    assert len(found.azimuths) == 0
    assert found.labels.tolist() == [CLUTTER] * clutter


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.floats(-np.pi, np.pi))
def test_turning_the_estimates_turns_the_sources(turn):
    found = by_dpmm(wrap(scattered([0, 100], 3, np.random.default_rng(3)) + turn))
    assert np.sort(np.degrees(wrap(found.azimuths - turn))) == pytest.approx([0, 100], abs=2)


def evidence():
    pytest.importorskip("sklearn")
    pytest.importorskip("matplotlib")
    from soundloc_ros.lab.guo import evidence

    return evidence


def confirm(proposed_deg, azimuths, std_deg, frames=None):
    stds = np.radians(np.broadcast_to(std_deg, azimuths.shape))
    frames = np.arange(len(azimuths)) if frames is None else frames
    found = evidence().confirmed(np.radians(proposed_deg), azimuths, stds, frames)
    return np.sort(np.degrees(found.azimuths) % 360)


def test_vague_estimates_between_talkers_are_no_source_though_as_few_sharp_ones_are():
    rng = np.random.default_rng(5)
    azimuths = np.append(scattered([45, 90], 3, rng), scattered([67], 3, rng, each=12, clutter=0))
    vague = np.repeat([3, 16], [len(azimuths) - 12, 12])
    assert confirm([45.0, 67, 90], azimuths, vague) == pytest.approx([45, 90], abs=2)
    assert confirm([45.0, 67, 90], azimuths, 3) == pytest.approx([45, 67, 90], abs=2)


def test_spare_and_doubled_sources_are_dropped_across_the_seam():
    azimuths = scattered([177, -177], 1, np.random.default_rng(6))
    assert confirm([177.0, -177, 20], azimuths, 1) == pytest.approx([180], abs=3)


def test_estimates_from_one_frame_are_less_evidence():
    azimuths = scattered([100], 2, np.random.default_rng(7), each=10)
    assert confirm([100.0], azimuths, 2) == pytest.approx([100], abs=2)
    assert not len(confirm([100.0], azimuths, 2, np.maximum(np.arange(len(azimuths)), 9)))


@pytest.mark.parametrize(("proposed", "clutter"), [([], 0), ([], 30), ([10.0], 0), ([10.0, 90], 30)])
def test_clutter_confirms_nothing(proposed, clutter):
    assert not len(confirm(proposed, scattered([], 1, np.random.default_rng(2), clutter=clutter), 2))


def test_the_fit_reaches_the_likeliest_students_t_over_clutter():
    rng = np.random.default_rng(8)
    azimuths = scattered([40], 3, rng)
    stds, weights = np.radians(rng.uniform(2, 5, len(azimuths))), rng.uniform(0.3, 1, len(azimuths))
    centres, shares = np.radians(np.arange(38, 42, 0.02))[:, None, None], np.arange(0.5, 1, 0.002)[:, None]
    ratios = 2 * np.pi * stats.t.pdf(wrap(azimuths - centres), 3, scale=stds)
    scores = np.log(shares * ratios + 1 - shares) @ weights
    found, _, score = evidence()._fit(np.radians([44.0]), azimuths, stds, weights)
    assert score == pytest.approx(scores.max(), abs=0.01)
    assert found == pytest.approx(centres.ravel()[scores.max(axis=1).argmax()], abs=1e-3)


def test_the_experiments_write_their_figures_and_find_bursts_of_noise(tmp_path):
    pytest.importorskip("sklearn")
    pytest.importorskip("matplotlib")
    from soundloc_ros.lab.guo import reproduce
    from soundloc_ros.lab.report import Report

    rng = np.random.default_rng(4)
    voices = [rng.standard_normal(48000) * np.repeat(rng.random(75) < 0.2, 640) for _ in range(4)]
    reproduce(Report(tmp_path, "Guo"), voices, 2, 0)
    assert {path.stem for path in tmp_path.glob("*.png")} == {"figure_4", "figure_5", "figure_6"}
    assert len((tmp_path / "table_2.csv").read_text(encoding="utf-8").splitlines()) == 9
    rows = list(csv.DictReader((tmp_path / "counts.csv").read_text(encoding="utf-8").splitlines()))
    trained_here = [row for row in rows if row["Points"].startswith("SVM") and row["Counter"] == "DPMM"]
    right = [int(row["Count and places right"]) for row in trained_here]
    assert len(right) == 4 and sum(right) >= 7  # of 8 trials; one is a near thing, which NumPy's version decides
