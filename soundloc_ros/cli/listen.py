"""`soundloc listen`."""

import argparse
import logging
import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from soundloc_ros.cli import options
from soundloc_ros.results.text import FORMATS, Format

if TYPE_CHECKING:
    from soundloc_ros.audio.chunk import Chunk
    from soundloc_ros.audio.devices import Capture
    from soundloc_ros.playback import Step

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="", help="part of its name (default: the one with enough channels)")
    options.add_array(parser)
    options.add_settings(parser)
    parser.add_argument("--rate", type=int, metavar="HZ", help="(default: 16000, or else what the device offers)")
    parser.add_argument("--channels", type=int, metavar="N", help="how many a device behind a sound server has")
    parser.add_argument("--seconds", type=float, default=math.inf, help="stop after this much audio")
    parser.add_argument("--format", choices=FORMATS, help="(default: a compass in a terminal, and otherwise jsonl)")


def run(arguments: argparse.Namespace) -> int:
    from soundloc_ros.arrays.files import load_array
    from soundloc_ros.audio.chunk import Recording
    from soundloc_ros.audio.devices import Capture
    from soundloc_ros.playback import Playback

    array, settings = load_array(arguments.array), options.settings_from(arguments)
    capture = Capture(arguments.device, array, lambda _, line: _log.warning(line), arguments.rate, arguments.channels)
    with closing(capture), suppress(KeyboardInterrupt):
        recording = Recording(capture.name, capture.rate, capture.channels, None, _chunks(capture, arguments.seconds))
        steps = Playback(recording, array, settings)
        if arguments.format or not sys.stdout.isatty():
            _print(steps, FORMATS[arguments.format or "jsonl"](None))
        else:
            from soundloc_ros.results.compass import show

            show(steps, f"{capture.name}: {capture.channels} channels at {capture.rate} Hz")
    return 0


def _chunks(capture: "Capture", seconds: float) -> Iterator["Chunk"]:
    """While the device is away, empty chunks keep the display alive."""
    import numpy as np

    from soundloc_ros.audio.chunk import Chunk

    samples = 0
    while samples < seconds * capture.rate:
        chunk = capture.read(0.5) or Chunk(np.empty((0, capture.channels), np.float32))
        samples += chunk.lost + len(chunk.audio)
        yield chunk


def _print(steps: Iterable["Step"], text: Format) -> None:
    print(text.heading(named=False), end="")
    with suppress(KeyboardInterrupt):
        for step in steps:
            print(text.lines(step.sources), end="", flush=True)
    print(text.ending(), end="")
