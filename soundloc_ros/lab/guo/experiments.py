"""Section 4 of the paper, and the many trials that it does not have."""

import time
import timeit
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from soundloc_ros.count.mdl import shortest_description
from soundloc_ros.count.restaurant import Clustering, likeliest, sample
from soundloc_ros.doa import wrap
from soundloc_ros.lab.cics_training import FRAMING, RIGHT_WITHIN
from soundloc_ros.lab.examples import Example
from soundloc_ros.lab.guo import plots
from soundloc_ros.lab.guo.room import RING, section
from soundloc_ros.lab.guo.sections import count, countable, estimate, sharp, trained_in_room
from soundloc_ros.lab.report import Cell, Report, progress
from soundloc_ros.localize.cics.estimator import Estimator
from soundloc_ros.settings.cics import CicsSettings

APART, THREE, CLOSE = (45, 180), (45, 90, 180), (45, 60)
TRIALS = 100
_PAPER_SECONDS = {
    "SVM": (3.63, 4.59, 2.82, 5.95, 5.65, 6.71, 4.84, 2.47),
    "Thresholds": (23.52, 21.89, 20.49, 27.22, 25.31, 26.23, 24.80, 20.44),
}
_WIDE_SHARE = 0.2  # a talker with sharp consonants can fill the paper's 5% alone
_WIDE = f"SVM, top {_WIDE_SHARE:.0%}"
_COMMON_STD = np.radians(8)  # about the median of the estimates' own
_FOUND_WITHIN = np.radians(7.5)  # half the close pair's spacing


def reproduce(report: Report, voices: list[np.ndarray], trials: int | None, seed: int) -> None:
    def trial(truth: Sequence[int], number: int) -> Example:
        return section(truth, voices, np.random.default_rng([seed, number, *truth]))

    estimators = {
        "SVM": trained_in_room(APART, CicsSettings(), voices, np.random.default_rng(seed)),
        "Thresholds": Estimator(RING, FRAMING, CicsSettings(selector="threshold")),
        _WIDE: trained_in_room(APART, CicsSettings(top_share=_WIDE_SHARE), voices, np.random.default_rng(seed)),
        "Shipped SVM": Estimator(RING, FRAMING, CicsSettings()),
    }
    report.text(
        "The figures show each case's first trial. Unless it is the shipped one, the SVM is trained in this room."
    )
    rng = np.random.default_rng(seed)
    examples = [trial(APART, number) for number in range(len(_PAPER_SECONDS["SVM"]))]
    _selection(report, estimators, examples)
    _timing(report, estimators, examples)
    for figure, truth in ((5, THREE), (6, CLOSE)):
        _clustering(report, figure, truth, estimators[_WIDE], trial(truth, 0), rng)
    rows: list[list[Cell]] = []
    for truth in (THREE, CLOSE):
        numbers = progress(range(trials or TRIALS), f"Talkers at {_listed(truth)}")
        rows += _score(truth, [_count_every_way(estimators, trial(truth, number), rng) for number in numbers])
    columns = [
        "Talkers",
        "Points",
        "Counter",
        "Count right",
        "Too few",
        "Too many",
        "Count and places right",
        "MAE (°)",
    ]
    report.table("counts", f"Counts in {trials or TRIALS} trials", columns, rows)


def _selection(report: Report, estimators: dict[str, Estimator], examples: list[Example]) -> None:
    found = {name: [estimate(estimator, example) for example in examples] for name, estimator in estimators.items()}
    with report.plot("figure_4", f"Figure 4: estimates for talkers at {_listed(APART)}", columns=2) as axes:
        plots.draw_histogram(axes[0], "(a) Fixed thresholds", APART, found["Thresholds"][0].azimuth)
        plots.draw_histogram(axes[1], "(b) SVM", APART, found["SVM"][0].azimuth)
    rows: list[list[Cell]] = []
    for name, sections in found.items():
        errors = _errors(np.concatenate([estimates.azimuth for estimates in sections]), APART).min(axis=1)
        points = round(np.mean([estimates.points.sum() for estimates in sections]))
        rows.append([name, points, len(errors) // len(sections), 100 * np.mean(errors < RIGHT_WITHIN)])
    columns = ["Selector", "Points", "Estimates", "Within 5° (%)"]
    report.table("selection", f"What each selector keeps of a section: the mean of {len(examples)}", columns, rows)


def _timing(report: Report, estimators: dict[str, Estimator], examples: list[Example]) -> None:
    def milliseconds(job: Callable[[Example], object], example: Example) -> float:
        return 1000 * min(timeit.repeat(partial(job, example), timer=time.process_time, number=1, repeat=3))

    def whole(example: Example) -> Clustering:
        return count(sharp(estimate(estimators[_WIDE], example)), np.random.default_rng(0))

    jobs: list[Callable[[Example], object]] = [*(partial(estimate, estimators[name]) for name in _PAPER_SECONDS), whole]
    rows = [
        [index + 1, *(milliseconds(job, example) for job in jobs), *(paper[index] for paper in _PAPER_SECONDS.values())]
        for index, example in enumerate(examples)
    ]
    columns = ["Section", "SVM (ms)", "Thresholds (ms)", "Wide and count (ms)", "Paper: SVM (s)", "Thresholds (s)"]
    report.table("table_2", "Table II: CPU time for 2 s of audio, with the STFT", columns, rows)


def _clustering(
    report: Report, figure: int, truth: Sequence[int], estimator: Estimator, example: Example, rng: np.random.Generator
) -> None:
    estimates = estimate(estimator, example)
    kept = sharp(estimates)
    azimuths, stds = countable(kept)
    with report.plot(f"figure_{figure}", f"Figure {figure}: talkers at {_listed(truth)}", 2, 2) as axes:
        plots.draw_histogram(axes[0, 0], "(a) Histogram", truth, estimates.azimuth, azimuths)
        plots.draw_clusters(axes[0, 1], "(b) DPMM", truth, kept.azimuth, kept.azimuth_std, count(kept, rng))
        plots.draw_chain(axes[1, 0], "(c) The sampler's count, by size alone", sample(azimuths, stds, rng))
        plots.draw_clusters(axes[1, 1], "(d) MDL", truth, azimuths, stds, shortest_description(azimuths))


def _count_every_way(
    estimators: dict[str, Estimator], example: Example, rng: np.random.Generator
) -> dict[tuple[str, str], Clustering]:
    """By selector and counter."""
    wide, narrow, shipped = (sharp(estimate(estimators[name], example)) for name in (_WIDE, "SVM", "Shipped SVM"))
    azimuths, stds = countable(wide)
    alike = replace(wide, azimuth_std=np.full_like(wide.azimuth_std, _COMMON_STD))
    return {
        (_WIDE, "DPMM"): count(wide, rng),
        (_WIDE, "DPMM, by size alone"): likeliest(sample(azimuths, stds, rng)),
        (_WIDE, "DPMM, one variance"): count(alike, rng),
        (_WIDE, "MDL"): shortest_description(azimuths),
        ("SVM", "DPMM"): count(narrow, rng),
        ("Shipped SVM", "DPMM"): count(shipped, rng),
    }


def _score(truth: Sequence[int], trials: list[dict[tuple[str, str], Clustering]]) -> list[list[Cell]]:
    """The MAE is over every talker, to the nearest source found, and 90 degrees at most."""
    rows: list[list[Cell]] = []
    for way in trials[0]:
        surplus = np.array([len(trial[way].azimuths) - len(truth) for trial in trials])
        errors = np.array([_errors(trial[way].azimuths, truth).min(axis=0, initial=np.pi / 2) for trial in trials])
        outcomes = surplus == 0, surplus < 0, surplus > 0, (surplus == 0) & (errors < _FOUND_WITHIN).all(axis=1)
        rows.append([_listed(truth), *way, *(int(each.sum()) for each in outcomes), np.degrees(errors.mean())])
    return rows


def _errors(azimuths: np.ndarray, truth: Sequence[int]) -> np.ndarray:
    """(azimuths, talkers)"""
    return abs(wrap(azimuths[:, None] - np.radians(truth)))


def _listed(truth: Sequence[int]) -> str:
    return ", ".join(f"{azimuth}°" for azimuth in truth)
