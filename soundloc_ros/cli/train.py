"""`soundloc train`: fit a method's selector, from simulated scenes, labelled recordings or both."""

import argparse
from itertools import chain
from pathlib import Path

from soundloc_ros.cli.options import add_overwrite
from soundloc_ros.errors import InputError
from soundloc_ros.output import refuse_existing, require_ending

SCENES = {"bayes": 1800, "cics": 100}  # by default
MOST_SCENES = 10000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    defaults = ", ".join(f"{count} for {method}" for method, count in SCENES.items())
    parser.add_argument("method", choices=SCENES)
    parser.add_argument("--speech", type=Path, metavar="FOLDER", help="simulate scenes with this dry speech")
    parser.add_argument("--recordings", type=Path, metavar="FOLDER", help="use these, each with a .csv of labels")
    parser.add_argument("--array", help="a preset's name or an array file (default: simulate many arrays)")
    parser.add_argument("--output", type=Path, metavar="FILE.npz", help="the file to write (default: METHOD.npz)")
    parser.add_argument("--scenes", type=int, help=f"how many to simulate (default: {defaults})")
    parser.add_argument("--seed", type=int, default=0, help="of the simulation (default: %(default)s)")
    add_overwrite(parser)


def run(arguments: argparse.Namespace) -> int:
    _check(arguments)
    method, output = arguments.method, arguments.output or Path(f"{arguments.method}.npz")
    require_ending(output, ".npz")  # which no input does
    refuse_existing(output, arguments.overwrite)
    if output.is_dir():
        raise InputError(f"{output} is a folder: name a file")

    from tqdm import tqdm

    from soundloc_ros.arrays.files import load_array
    from soundloc_ros.lab import bayes_training, cics_training
    from soundloc_ros.lab.recordings import Recordings
    from soundloc_ros.lab.speech import load_voices
    from soundloc_ros.lab.variety import varied_examples

    array = load_array(arguments.array) if arguments.array else None
    recordings = Recordings(arguments.recordings, array) if arguments.recordings and array else ()
    voices = load_voices(arguments.speech) if arguments.speech else []
    count = (arguments.scenes or SCENES[method]) if voices else 0
    if method == "cics" and not array:
        scenes = cics_training.ring_examples(voices, count, arguments.seed)
    else:
        scenes = varied_examples(voices, count, arguments.seed, array)
    with tqdm(chain(recordings, scenes), "Listening", len(recordings) + count, leave=False, disable=None) as examples:
        summary = (cics_training if method == "cics" else bayes_training).train(examples, output, arguments.overwrite)
    if summary:
        print(summary)
    print(f"Wrote {output}. To use it, set {method}.model to this file.")
    return 0


def _check(arguments: argparse.Namespace) -> None:
    if not (arguments.speech or arguments.recordings):
        raise InputError("give --speech, --recordings or both")
    if arguments.recordings and not arguments.array:
        raise InputError("--recordings needs --array, the array that made them")
    if arguments.scenes is not None and not arguments.speech:
        raise InputError("--scenes needs --speech to simulate them with")
    if arguments.scenes is not None and not 1 <= arguments.scenes <= MOST_SCENES:
        raise InputError(f"--scenes must be between 1 and {MOST_SCENES}")
    if arguments.seed < 0:
        raise InputError("--seed must not be negative")
