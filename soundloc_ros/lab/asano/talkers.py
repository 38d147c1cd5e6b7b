"""Two talkers, whose count changes with frequency and block: Figs. 12-14, Table IV, and what sampling costs."""

import time
from collections.abc import Sequence
from functools import partial

import numpy as np

from soundloc_ros.lab.asano.bench import COLLAPSED, FLAT, ITERATIONS, MOVES, PROPER, Bench
from soundloc_ros.lab.asano.count_unknown import ANY_COUNT, PAPER_COUNTS
from soundloc_ros.lab.asano.scores import Scores, count_of, plot_counts
from soundloc_ros.lab.asano.stage import (
    BLOCKS,
    DRR_DB,
    DRRS_DB,
    SPACING_DEG,
    SPACINGS_DEG,
    SPEECH_FRAMING,
    Trials,
    source_sets,
)
from soundloc_ros.lab.report import Cell, Report, progress
from soundloc_ros.localize.mcmc.convergence import worst_mixing
from soundloc_ros.settings.mcmc import McmcSettings

_PAPER_MAE_DEG = {"ML": 17.2, "MU": 37.18, "ML†": 4.56, "MU†": 18.36, FLAT: 3.23}
_CHAINS, _MIXING_STEP = 4, 6  # on every sixth bin


def report_on(bench: Bench, report: Report, voices: Sequence[np.ndarray], kappa: float) -> None:
    rows: list[list[Cell]] = []
    for spacing_deg in progress(SPACINGS_DEG, "speech"):
        points = source_sets(bench.few_trials, 2, spacing_deg, bench.rng)
        for drr_db, trials in zip(DRRS_DB, bench.stage.speech_trials(points, voices, DRRS_DB, bench.rng), strict=True):
            found = bench.azimuths(bench.collapsed(trials, ANY_COUNT))
            rows.append([drr_db, spacing_deg, *Scores.of(_active(trials), found).row])
            if (drr_db, spacing_deg) == (DRR_DB, SPACING_DEG):
                _comparison(bench, report, trials, found, kappa)
                _mixing(bench, report, trials.first(1), kappa)
    columns = ["DRR (dB)", "Spacing (°)", *Scores.COLUMNS]
    report.table("table4_conditions", "Speech with the collapsed sampler, in every condition", columns, sorted(rows))


def _active(trials: Trials) -> np.ndarray:
    """The azimuths of the talkers whose direct sound is above the reverberation, and NaN for the others."""
    return np.where(trials.drr_db > 0, trials.azimuths_deg, np.nan)


def _comparison(bench: Bench, report: Report, trials: Trials, collapsed: np.ndarray, kappa: float) -> None:
    truth, one = _active(trials), trials.first(1)
    found = {
        COLLAPSED: collapsed,
        FLAT: bench.azimuths(bench.gibbs(FLAT, one, PAPER_COUNTS, kappa=kappa)),
        PROPER: bench.azimuths(bench.gibbs(PROPER, one, ANY_COUNT)),
    }
    with report.plot("fig12", "Fig. 12. Each talker's DRR in each bin and block") as axes:
        axes.hist(trials.drr_db.clip(-40, 20).ravel(), 60)
        axes.set(xlabel="DRR (dB)", ylabel="Cases")
    with report.plot("fig13", "Fig. 13. Active talkers") as axes:
        plot_counts(axes, {"True": count_of(truth)})
    with report.plot("fig14", "Fig. 14. Estimated talkers, where one at least is active") as axes:
        heard = count_of(truth) > 0
        counts = {name: count_of(azimuths)[heard[: len(azimuths)]] for name, azimuths in found.items()}
        plot_counts(axes, {"True": count_of(truth)[heard], **counts})

    for name in ("ML", "MU"):
        single, found[name] = (bench.conventional(name, trials, count) for count in (1, 2))
        found[f"{name}†"] = np.where(count_of(truth)[..., None] == 1, single * [1, np.nan], found[name])
    rows = [
        [name, _PAPER_MAE_DEG.get(name, ""), *Scores.of(truth[: len(azimuths)], azimuths).row]
        for name, azimuths in found.items()
    ]
    title = "Table IV. Speech. † is told the active count; ML and MU assume two"
    report.table("table4", title, ["Estimator", "Paper's MAE", *Scores.COLUMNS], rows)


def _mixing(bench: Bench, report: Report, trials: Trials, kappa: float) -> None:
    """Several chains on the same blocks."""
    repeated = trials.take(np.repeat(np.arange(0, len(trials.steering), _MIXING_STEP), _CHAINS))
    samplers = {
        f"{FLAT}, {ITERATIONS} iterations": partial(bench.gibbs, FLAT, repeated, PAPER_COUNTS, kappa=kappa),
        f"{PROPER}, {ITERATIONS} iterations": partial(bench.gibbs, PROPER, repeated, ANY_COUNT),
        f"{COLLAPSED}, learning, then {MOVES} moves": partial(bench.collapsed, repeated, ANY_COUNT),
        f"{COLLAPSED}, {McmcSettings.moves} moves from cold, as in streaming": partial(
            bench.collapsed, repeated, ANY_COUNT, learn=False, moves=McmcSettings.moves
        ),
    }
    seconds = BLOCKS * SPEECH_FRAMING.block_seconds * len(repeated.steering) / len(trials.steering)
    rows: list[list[Cell]] = []
    for name, sample in samplers.items():
        start = time.process_time()
        draws = sample()
        cost = (time.process_time() - start) / seconds
        chains = draws.settled.reshape(-1, _CHAINS, *draws.settled.shape[1:]).swapaxes(1, 2)
        sizes, r_hats = worst_mixing(chains, bench.stage.grid.directions)
        rows.append([name, draws.acceptance.mean(), np.median(sizes) / _CHAINS, np.median(r_hats), cost])
    columns = ["Sampler", "Acceptance", "Median ESS of a chain", "Median R-hat", "CPU s per s of audio, 30 bins"]
    report.table("mixing", "Mixing and cost on speech", columns, rows)
    report.text("Chains that all stay at no source count as fully mixed, which flatters the proper prior.")
