"""`soundloc reproduce`: rerun a paper's experiments in simulated rooms."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

from soundloc_ros.cli.options import add_overwrite
from soundloc_ros.errors import InputError
from soundloc_ros.output import refuse_existing

# Each is a package in `lab` with `reproduce(report, voices, trials, seed)`.
PAPERS = {
    "asano": "Asano, Asoh and Nakadai: joint Bayesian estimation with a hierarchical noise model",
    "guo": "Guo, Zhu and Cheng: point selection by SVM and counting by DPMM",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paper", choices=PAPERS)
    parser.add_argument("--speech", type=Path, required=True, help="a folder of dry speech, one talker a file")
    parser.add_argument("--output", type=Path, help="the folder for tables and plots (default: PAPER_results)")
    parser.add_argument("--trials", type=int, help="of each condition (default: as in the docs)")
    parser.add_argument("--seed", type=int, default=0, help="of rooms, signals and samplers (default: %(default)s)")
    add_overwrite(parser)


def run(arguments: argparse.Namespace) -> int:
    from soundloc_ros.lab.report import Report
    from soundloc_ros.lab.speech import load_voices

    if arguments.trials is not None and arguments.trials < 1:
        raise InputError("--trials must be at least 1")
    if arguments.seed < 0:
        raise InputError("--seed must not be negative")
    output = arguments.output or Path(f"{arguments.paper}_results")
    refuse_existing(output, arguments.overwrite)
    if output.exists() and not output.is_dir():
        raise InputError(f"{output} is not a folder")
    voices = load_voices(arguments.speech)
    paper = import_module(f"soundloc_ros.lab.{arguments.paper}")
    with tempfile.TemporaryDirectory(dir=output.parent, prefix=".soundloc-") as draft:
        paper.reproduce(Report(Path(draft), PAPERS[arguments.paper]), voices, arguments.trials, arguments.seed)
        output.mkdir(exist_ok=True)
        for result in Path(draft).iterdir():  # one by one, so that the user's other files in the folder stay
            result.replace(output / result.name)
    print(f"Wrote {output / 'report.md'}")
    return 0
