"""Two sources, and estimators that know it: Figs. 1-2 and 5-8."""

from itertools import product
from typing import get_args

import numpy as np

from soundloc_ros.lab.asano.bench import COLLAPSED, CONVENTIONAL, SOURCE_POWERS, Bench
from soundloc_ros.lab.asano.scores import Scores
from soundloc_ros.lab.asano.stage import AZIMUTHS_DEG, BLOCKS, DRR_DB, DRRS_DB, SPACING_DEG, SPACINGS_DEG, Trials
from soundloc_ros.lab.report import Cell, Report, progress
from soundloc_ros.localize.classic.spectra import music, unit_norm
from soundloc_ros.localize.covariance import covariance_of, loaded, normalized, whitened_eigenvectors
from soundloc_ros.localize.mcmc.hierarchy import Hierarchy, Pooling

_TWO = (2, 2)
_NU0S = (10.0, 30.0, 100.0, 1000.0, None)


def report_on(bench: Bench, report: Report) -> None:
    _whitening(bench, report)
    trials = bench.noise(2)
    _traces(bench, report, trials.first(1))
    _comparison(bench, report)
    _pooling(bench, report, trials.first(bench.few_trials))
    _nu0(bench, report, trials.first(bench.few_trials))


def _whitening(bench: Bench, report: Report) -> None:
    points = np.tile(np.searchsorted(AZIMUTHS_DEG, [0, 20]), (bench.trials, BLOCKS, 1))
    trials = bench.stage.noise_trials(points, DRR_DB, bench.rng)
    covariance, steering = normalized(covariance_of(trials.frames)), unit_norm(trials.steering)[:, None]
    known = covariance_of(trials.reverberation)
    rows: list[list[Cell]] = []
    for number, name, noise in ((1, "SEVD", np.eye(known.shape[-1])), (2, "GEVD", known)):
        spectrum = music(covariance, steering, 2, noise)
        scores = Scores.of(trials.azimuths_deg, bench.peaks(spectrum, 2))
        rows.append([name, scores.mae_deg, scores.c4])
        eigenvalues = whitened_eigenvectors(covariance, loaded(noise, 1e-3))[0][0, 0, ::-1]
        with report.plot(f"fig{number:02}", f"Fig. {number}. {name} of the first block", columns=2) as (left, right):
            left.stem(np.arange(len(eigenvalues)) + 1, eigenvalues / eigenvalues[0])
            left.set(xlabel="Eigenvalue", ylabel="Over the largest", yscale="log")
            right.plot(AZIMUTHS_DEG, 10 * np.log10(spectrum[0, 0]))
            right.set(xlabel="Azimuth (°)", ylabel="MUSIC spectrum (dB)")
            for azimuth in trials.azimuths_deg[0, 0]:
                right.axvline(azimuth, color="grey", linestyle="-.")
    title = "Figs. 1-2 over all blocks. GEVD is given each block's own reverberation"
    report.table("fig01_02", title, ["MUSIC", "MAE", "C4"], rows)


def _traces(bench: Bench, report: Report, trials: Trials) -> None:
    runs = {prior: bench.gibbs(prior, trials, _TWO) for prior in SOURCE_POWERS}
    runs[COLLAPSED] = bench.collapsed(trials, _TWO)
    with report.plot("fig05", "Fig. 5. The directions' samples", columns=len(runs)) as panels:
        for axes, (name, draws) in zip(panels, runs.items(), strict=True):
            axes.plot(np.sort(AZIMUTHS_DEG[draws.points[0, 0]]), linewidth=0.8)
            axes.hlines(trials.azimuths_deg[0, 0], 0, draws.points.shape[2], "grey", "dashed")
            axes.set(title=name, xlabel="Draw", ylabel="Azimuth (°)")


def _comparison(bench: Bench, report: Report) -> None:
    names = [COLLAPSED, *SOURCE_POWERS, *CONVENTIONAL]
    errors: dict[tuple[int, int], list[float]] = {}
    for drr_db, spacing_deg in progress(list(product(DRRS_DB, SPACINGS_DEG)), "Fig. 6"):
        trials = bench.noise(2, spacing_deg, drr_db)
        few = trials.first(bench.few_trials)
        scores = [
            bench.score(trials, bench.collapsed(trials, _TWO)),
            *(bench.score(few, bench.gibbs(prior, few, _TWO)) for prior in SOURCE_POWERS),
            *(Scores.of(trials.azimuths_deg, bench.conventional(name, trials, 2)) for name in CONVENTIONAL),
        ]
        errors[drr_db, spacing_deg] = [score.mae_deg for score in scores]
    rows = [[*condition, *row] for condition, row in errors.items()]
    report.table("fig06", "Fig. 6. MAE with the count given", ["DRR (dB)", "Spacing (°)", *names], rows)
    with report.plot("fig06", "Fig. 6. MAE with the count given", columns=2) as (bars, lines):
        bars.barh(names[::-1], errors[DRR_DB, SPACING_DEG][::-1])
        bars.set(xlabel="MAE (°)")
        lines.plot(SPACINGS_DEG, [errors[DRR_DB, spacing_deg] for spacing_deg in SPACINGS_DEG], marker="o")
        lines.set(xlabel="Spacing (°)", ylabel="MAE (°)", yscale="log")
        lines.legend(names, fontsize="x-small", loc="upper left", bbox_to_anchor=(1, 1))


def _pooling(bench: Bench, report: Report, trials: Trials) -> None:
    errors = {
        pooling.capitalize(): [_error(bench, prior, trials, Hierarchy(pooling)) for prior in SOURCE_POWERS]
        for pooling in progress(get_args(Pooling), "Fig. 7")
    }
    _sweep(report, "fig07", "Fig. 7. MAE for each way to obtain K0", "K0", list(SOURCE_POWERS), errors)


def _nu0(bench: Bench, report: Report, trials: Trials) -> None:
    errors = {}
    for nu0 in progress(_NU0S, "Fig. 8"):
        row = [_error(bench, prior, trials, Hierarchy(nu0=nu0)) for prior in SOURCE_POWERS]
        errors[f"{nu0:g}" if nu0 else "sampled"] = [
            *row,
            bench.score(trials, bench.collapsed(trials, _TWO, nu0)).mae_deg,
        ]
    _sweep(report, "fig08", "Fig. 8. MAE for each nu0", "nu0", [*SOURCE_POWERS, COLLAPSED], errors)


def _error(bench: Bench, prior: str, trials: Trials, hierarchy: Hierarchy) -> float:
    return bench.score(trials, bench.gibbs(prior, trials, _TWO, hierarchy=hierarchy)).mae_deg


def _sweep(
    report: Report, name: str, title: str, label: str, samplers: list[str], errors: dict[str, list[float]]
) -> None:
    report.table(name, title, [label, *samplers], [[key, *row] for key, row in errors.items()])
    with report.plot(name, title) as axes:
        axes.plot(list(errors), list(errors.values()), "o")
        axes.set(xlabel=label, ylabel="MAE (°)", ylim=0)
        axes.legend(samplers, fontsize="small")
