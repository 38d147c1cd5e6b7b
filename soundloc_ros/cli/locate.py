"""`soundloc locate`."""

import argparse
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from soundloc_ros.cli import batch, options
from soundloc_ros.cli.progress import progress
from soundloc_ros.errors import InputError
from soundloc_ros.output import refuse_existing, refuse_inputs, text_file, whole
from soundloc_ros.results.text import FORMATS
from soundloc_ros.settings import Settings

if TYPE_CHECKING:
    from soundloc_ros.arrays.mic_array import MicArray

_NAME = "{name}"
_FORMAT_BY_ENDING = {"": "table", ".txt": "table", ".jsonl": "jsonl", ".csv": "csv"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="AUDIO", help="a WAV or FLAC file, a bag, or - for standard input")
    options.add_array(parser)
    options.add_settings(parser)
    options.add_bag_input(parser)
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="inputs to work on at once (default: 1)")
    outputs = parser.add_argument_group("output", f"In --plot and --bag, {_NAME} stands for each input's name.")
    outputs.add_argument("--format", choices=FORMATS, help="(default: table, or as --output's name ends)")
    outputs.add_argument("-o", "--output", type=_output, metavar="FILE", help="write here, not to standard output")
    outputs.add_argument("--plot", metavar="FILE.png", help="draw direction over time (or .svg, .pdf)")
    outputs.add_argument("--bag", metavar="FOLDER", help="write the results as a rosbag2 of DoaArray")
    options.add_overwrite(outputs)


def run(arguments: argparse.Namespace) -> int:
    from soundloc_ros.arrays.files import array_files, load_array

    job = _Job(arguments, load_array(arguments.array), options.settings_from(arguments), _format(arguments))
    models = filter(None, (job.settings.bayes.model, job.settings.cics.model))
    _check(arguments, [*array_files(arguments.array), *arguments.parameter_files, *map(Path, models)])
    with ExitStack() as opened:
        out = sys.stdout
        if arguments.output:
            draft = opened.enter_context(whole(arguments.output, arguments.overwrite))
            out = opened.enter_context(text_file(draft))
        if not job.is_batch:
            job.locate(arguments.inputs[0], out, shown=True)
            return 0
        out.write(FORMATS[job.format].heading(named=True))
        failures = 0
        for failure in batch.failures(job.locate, arguments.inputs, out, arguments.jobs):
            print(f"soundloc: {failure}", file=sys.stderr)
            failures += 1
        if failures == len(arguments.inputs):
            raise InputError("none of the inputs could be used")
    if failures:
        raise InputError(f"{failures} of {len(arguments.inputs)} inputs could not be used")
    return 0


@dataclass(frozen=True)
class _Job:
    arguments: argparse.Namespace
    array: "MicArray"
    settings: Settings
    format: str

    @property
    def is_batch(self) -> bool:
        return len(self.arguments.inputs) > 1

    def locate(self, source: str, out: TextIO, shown: bool) -> None:
        from soundloc_ros.audio.recordings import open_recording
        from soundloc_ros.playback import Playback

        arguments, text = self.arguments, FORMATS[self.format](source if self.is_batch else None)
        with ExitStack() as opened:
            recording = opened.enter_context(open_recording(source, topic=arguments.topic, info=arguments.audio_info))
            playback, takers = Playback(recording, self.array, self.settings), []
            if arguments.plot:
                from soundloc_ros.results.plot import plot

                path = _named(arguments.plot, source)
                takers.append(opened.enter_context(plot(path, self.array, Path(source).name, arguments.overwrite)))
            if arguments.bag:
                from soundloc_ros.results.bag import result_bag

                path = _named(arguments.bag, source)
                takers.append(opened.enter_context(result_bag(path, recording.frame_id, arguments.overwrite)))
            bar = opened.enter_context(progress(recording.samples and recording.samples / recording.rate, shown=shown))
            out.write("" if self.is_batch else text.heading(named=False))
            for step in playback:
                bar.write(text.lines(step.sources), out)
                bar.advance_to(step.end)
                for take in takers:
                    take(step)
            bar.write(text.ending(), out)


def _output(name: str) -> Path | None:
    if _NAME in name or name.endswith("/"):
        raise argparse.ArgumentTypeError(f"name one file, which gets the text of every input, not {name}")
    return None if name == "-" else Path(name)


def _format(arguments: argparse.Namespace) -> str:
    ending = arguments.output.suffix.lower() if arguments.output else ""
    if not arguments.format and ending not in _FORMAT_BY_ENDING:
        raise InputError(f"no format ends in {ending}: name the output .txt, .jsonl or .csv, or give --format")
    return arguments.format or _FORMAT_BY_ENDING[ending]


def _check(arguments: argparse.Namespace, also_read: list[Path]) -> None:
    """Before any work is done."""
    inputs = arguments.inputs
    if arguments.jobs < 1:
        raise InputError("--jobs must be at least 1")
    if "-" in inputs and len(inputs) > 1:
        raise InputError("standard input must be the only input")
    outputs = [arguments.output] if arguments.output else []
    for pattern in filter(None, (arguments.plot, arguments.bag)):
        if len(inputs) > 1 and _NAME not in pattern:
            raise InputError(f"with several inputs, put {_NAME} in {pattern}, so that each has its own")
        outputs += [_named(pattern, source) for source in inputs]
    refuse_inputs(outputs, [*inputs, *also_read])
    for path in outputs:
        refuse_existing(path, arguments.overwrite)


def _named(pattern: str, source: str) -> Path:
    return Path(pattern.replace(_NAME, Path(source).stem))
