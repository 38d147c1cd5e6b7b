"""Choose a subcommand, and turn users' errors into one line."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from soundloc_ros.errors import InputError

# Each is a module here with `add_arguments(parser)` and `run(arguments) -> status`. A module imports NumPy and the
# stages inside `run`, so that help is instant.
COMMANDS = {
    "locate": "find the sources in recordings or bags",
    "listen": "show the sources that a sound card hears, live",
    "devices": "list the sound cards' inputs",
    "check": "check an array's wiring, or describe its geometry",
    "calibrate": "measure an array's manifold",
    "separate": "write each source's own audio",
    "export": "write a bag's audio as WAV",
    "train": "fit a method's learnt parts",
    "reproduce": "rerun a paper's experiments",
}


def main(words: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if words is None else words
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    parser = argparse.ArgumentParser(prog="soundloc", description="How many sounds are there, and where is each?")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary.capitalize() + ".")
        if name in words[:1]:
            command = import_module(f"soundloc_ros.cli.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    arguments = parser.parse_args(words)
    try:
        return arguments.run(arguments)
    except (InputError, OSError) as error:
        print(f"soundloc: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
