"""`soundloc locate`."""

import argparse
import sys

from soundloc_ros.cli import options
from soundloc_ros.cli.formats import FORMATS
from soundloc_ros.cli.progress import progress


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="AUDIO", help="a WAV or FLAC file, or - for standard input")
    options.add_array(parser)
    options.add_settings(parser)
    parser.add_argument("--format", choices=FORMATS, default="table", help="(default: %(default)s)")


def run(arguments: argparse.Namespace) -> int:
    from soundloc_ros.arrays.files import load_array
    from soundloc_ros.audio.recordings import open_recording
    from soundloc_ros.playback import Playback

    array, settings = load_array(arguments.array), options.settings_from(arguments)
    text = FORMATS[arguments.format](None)
    with open_recording(arguments.input) as recording:
        playback = Playback(recording, array, settings)
        sys.stdout.write(text.heading(False))
        with progress(recording.samples and recording.samples / recording.rate) as bar:
            for step in playback:
                bar.write(text.lines(step.sources), sys.stdout)
                bar.advance_to(step.end)
    sys.stdout.write(text.ending())
    return 0
