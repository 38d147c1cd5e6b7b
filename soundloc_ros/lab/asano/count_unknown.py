"""One to three sources, counted by reversible jump: Figs. 9-11 and Table III."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from soundloc_ros.lab.asano.bench import COLLAPSED, FLAT, PROPER, SOURCE_POWERS, Bench
from soundloc_ros.lab.asano.scores import Scores, count_of, plot_counts
from soundloc_ros.lab.asano.stage import AZIMUTHS_DEG, DRRS_DB, SPACING_DEG, SPACINGS_DEG, Trials, source_sets
from soundloc_ros.lab.report import Cell, Report, progress
from soundloc_ros.localize.covariance import adjoint
from soundloc_ros.localize.mcmc.hierarchy import Hierarchy
from soundloc_ros.localize.mcmc.posterior import ABSENT, Draws, columns_at
from soundloc_ros.localize.mcmc.wishart import log_determinant

PAPER_COUNTS, ANY_COUNT = (1, 3), (0, 3)
_TRUE_COUNTS = (1, 2, 3)
_KAPPA_SHARES = (0.08, 0.16, 0.24, 0.4)  # of L


@dataclass(frozen=True)
class _Case:
    frames: int
    hierarchical: bool
    paper_mae_deg: tuple[float, float, float]


_CASES = {
    "A": _Case(250, False, (13.01, 2.89, 7.54)),
    "B": _Case(25, False, (34.34, 9.70, 11.71)),
    "C": _Case(25, True, (1.29, 4.44, 9.69)),
}


def report_on(bench: Bench, report: Report) -> float:
    """Returns the κ that was chosen for Case C."""
    kappas = {name: _choose_kappa(bench, case) for name, case in progress(_CASES.items(), "κ")}
    chosen = ", ".join(f"{kappa:g} for Case {name}" for name, kappa in kappas.items())
    report.text(f"For the flat prior, κ was the best at counting on a trial of its own: {chosen}.")
    _one_chain(bench, report, kappas["A"])
    _cases(bench, report, kappas)
    _conditions(bench, report)
    return kappas["C"]


def _gibbs(bench: Bench, prior: str, trials: Trials, case: _Case, kappa: float) -> Draws:
    hierarchy = Hierarchy("wishart" if case.hierarchical else "reg")
    if prior == FLAT:
        return bench.gibbs(prior, trials, PAPER_COUNTS, hierarchy=hierarchy, kappa=kappa)
    return bench.gibbs(prior, trials, ANY_COUNT, hierarchy=hierarchy)


def _choose_kappa(bench: Bench, case: _Case) -> float:
    """The paper goes by MAE, but an error taken to the nearest estimate would always prefer the most sources."""
    pilots = [bench.noise(count, frames=case.frames).first(1) for count in _TRUE_COUNTS]
    return max(
        (share * case.frames for share in _KAPPA_SHARES),
        key=lambda kappa: sum(bench.score(pilot, _gibbs(bench, FLAT, pilot, case, kappa)).counted for pilot in pilots),
    )


def _one_chain(bench: Bench, report: Report, kappa: float) -> None:
    trials = bench.noise(2, frames=_CASES["A"].frames).first(1)
    runs = {prior: _gibbs(bench, prior, trials, _CASES["A"], kappa) for prior in SOURCE_POWERS}
    runs[COLLAPSED] = bench.collapsed(trials, ANY_COUNT, learn=False)
    with report.plot("fig09", "Fig. 9. Samples of directions and count, Case A", 2, len(runs)) as panels:
        for (upper, lower), (name, draws) in zip(panels.T, runs.items(), strict=True):
            points = draws.points[0, 0]
            upper.plot(np.where(points == ABSENT, np.nan, AZIMUTHS_DEG[points]), ".", markersize=2)
            upper.hlines(trials.azimuths_deg[0, 0], 0, len(points), "grey", "dashed")
            upper.set(title=name, ylabel="Azimuth (°)")
            lower.plot((points != ABSENT).sum(axis=1))
            lower.set(xlabel="Draw", ylabel="Count", yticks=range(4))

    sets = source_sets(1, 3, SPACING_DEG, bench.rng)
    with report.plot("fig10", "Fig. 10. The penalty term, at the true directions and K = I") as axes:
        for count in _TRUE_COUNTS:
            columns = columns_at(trials.steering, sets[..., :count])[0]
            axes.plot(np.full(len(columns), count), -log_determinant(adjoint(columns) @ columns), "_", markersize=20)
        axes.set(xlabel="Count", ylabel="log |Φ|", xticks=_TRUE_COUNTS, xlim=(0.5, 3.5))


def _cases(bench: Bench, report: Report, kappas: dict[str, float]) -> None:
    rows: list[list[Cell]] = []
    with report.plot("fig11", "Fig. 11. Estimated counts", len(_CASES), len(_TRUE_COUNTS)) as panels:
        conditions = list(zip(panels.flat, product(_CASES, _TRUE_COUNTS), strict=True))
        for axes, (name, count) in progress(conditions, "Table III"):
            case = _CASES[name]
            trials = bench.noise(count, frames=case.frames)
            few = trials.first(bench.few_trials)
            found = {prior: bench.azimuths(_gibbs(bench, prior, few, case, kappas[name])) for prior in (FLAT, PROPER)}
            found[COLLAPSED] = bench.azimuths(bench.collapsed(trials, ANY_COUNT, learn=case.hierarchical))
            for sampler, azimuths in found.items():
                scores = Scores.of(trials.azimuths_deg[: len(azimuths)], azimuths)
                rows.append([name, count, sampler, case.paper_mae_deg[count - 1], *scores.row])
            plot_counts(axes, {sampler: count_of(azimuths) for sampler, azimuths in found.items()})
            axes.set(title=f"Case {name}, {count} true")
    columns = ["Case", "Sources", "Sampler", "Paper's MAE", *Scores.COLUMNS]
    report.table("table3", "Table III. A: 2 s blocks. B: 0.2 s. C: 0.2 s with the hierarchy", columns, rows)


def _conditions(bench: Bench, report: Report) -> None:
    rows: list[list[Cell]] = []
    sets = [(1, 0), *product(_TRUE_COUNTS[1:], SPACINGS_DEG)]
    for drr_db, (count, spacing_deg) in progress(list(product(DRRS_DB, sets)), "Case C"):
        trials = bench.noise(count, spacing_deg, drr_db)
        rows.append([drr_db, count, spacing_deg or "", *bench.score(trials, bench.collapsed(trials, ANY_COUNT)).row])
    columns = ["DRR (dB)", "Sources", "Spacing (°)", *Scores.COLUMNS]
    report.table("table3_conditions", "Case C with the collapsed sampler, in every condition", columns, rows)
