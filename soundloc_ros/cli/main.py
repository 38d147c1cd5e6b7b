"""Choose a subcommand, and turn users' errors into one line."""

import argparse
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from soundloc_ros.cli.process import drop_output, one_line, prepare_process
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
    if words is None:
        words = sys.argv[1:]
        prepare_process()
    try:
        arguments = _parser(words).parse_args(words or ["--help"])
        status = arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        drop_output()
        return 128 + signal.SIGPIPE
    except (InputError, OSError) as error:
        print(f"soundloc: {one_line(error)}", file=sys.stderr)
        try:
            sys.stdout.flush()
        except OSError:
            drop_output()
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return status


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser(prog="soundloc", description="How many sounds are there, and where is each?")
    subparsers = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name in words[:1]:
            command = import_module(f"soundloc_ros.cli.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    return parser
