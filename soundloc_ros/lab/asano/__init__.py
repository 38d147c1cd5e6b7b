"""The experiments of Asano, Asoh and Nakadai, in a simulated room."""

from collections.abc import Sequence

import numpy as np

from soundloc_ros.lab.asano import count_given, count_unknown, talkers
from soundloc_ros.lab.asano.bench import Bench
from soundloc_ros.lab.asano.stage import BLOCKS, DRR_DB, SPACING_DEG, Stage
from soundloc_ros.lab.report import Report

TRIALS = 30  # as in the paper


def reproduce(report: Report, voices: Sequence[np.ndarray], trials: int | None, seed: int) -> None:
    rng = np.random.default_rng(seed)
    bench = Bench(Stage(rng), trials or TRIALS, rng)
    report.text(
        f"Seed {seed}. A trial is {BLOCKS} blocks. Each condition has {bench.trials} trials, but speech and the Gibbs "
        f"sampler have {bench.few_trials}, and the Gibbs sampler on speech has one. Unless stated, the "
        f"direct-to-reverberant ratio (DRR) is {DRR_DB} dB and sources are {SPACING_DEG}° apart. MAE is in degrees."
    )
    count_given.report_on(bench, report)
    kappa = count_unknown.report_on(bench, report)
    talkers.report_on(bench, report, voices, kappa)
