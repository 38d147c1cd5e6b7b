import numpy as np
import pytest
import soundfile

from soundloc_ros.cli.main import main
from soundloc_ros.lab import asano
from soundloc_ros.lab.asano.bench import FLAT, PROPER, Bench
from soundloc_ros.lab.asano.scores import Scores
from soundloc_ros.lab.asano.stage import Stage


@pytest.fixture(scope="module")
def stage():
    return Stage(np.random.default_rng(1))


@pytest.fixture
def bench(stage):
    return Bench(stage, 5, np.random.default_rng(2))


def test_each_true_source_is_scored_against_its_nearest_estimate():
    truth = np.array([[0, 20], [10, np.nan], [np.nan, np.nan]])
    scores = Scores.of(truth, np.array([[2, 17, np.nan], [np.nan] * 3, [5, np.nan, np.nan]]))
    assert scores.mae_deg == pytest.approx((2 + 3 + 90) / 3)
    assert (scores.c4, scores.counted) == (0.5, 0.5)


def test_the_room_has_the_ratio_that_was_asked_for(bench):
    assert np.median(bench.noise(1, drr_db=10).drr_db) == pytest.approx(10, abs=1)


@pytest.mark.parametrize(("sources", "paper_mae_deg"), [(1, 1.29), (2, 4.44), (3, 9.69)])
def test_case_c_is_as_good_as_the_papers(bench, sources, paper_mae_deg):
    trials = bench.noise(sources)
    assert bench.score(trials, bench.collapsed(trials, (0, 3))).mae_deg < paper_mae_deg


def test_a_proper_prior_beats_ml_where_a_flat_one_merges_the_sources(bench):
    trials = bench.noise(2).first(2)
    proper, flat = (bench.score(trials, bench.gibbs(prior, trials, (2, 2))).mae_deg for prior in (PROPER, FLAT))
    assert proper < Scores.of(trials.azimuths_deg, bench.conventional("ML", trials, 2)).mae_deg < flat


def test_the_command_writes_all_or_nothing_and_keeps_other_files(tmp_path, monkeypatch, capsys):
    def experiment(report, voices, trials, seed):
        report.table("errors", "Errors", ["Trials", "MAE"], [[trials, 1.234]])
        if seed:
            raise KeyboardInterrupt

    monkeypatch.setattr(asano, "reproduce", experiment)
    soundfile.write(tmp_path / "voice.wav", np.sin(np.arange(16000)), 16000)
    output = tmp_path / "results"
    command = ["reproduce", "asano", "--speech", str(tmp_path), "--output", str(output), "--trials"]
    assert main([*command, "2", "--seed", "1"]) == 130
    assert [path.name for path in tmp_path.iterdir()] == ["voice.wav"]

    assert main([*command, "2"]) == 0
    (output / "notes.txt").write_text("mine")
    assert main([*command, "3"]) == 2
    assert "exists" in capsys.readouterr().err
    assert main([*command, "3", "--overwrite"]) == 0
    assert (output / "errors.csv").read_text().split() == ["Trials,MAE", "3,1.23"]
    assert (output / "notes.txt").read_text() == "mine"
