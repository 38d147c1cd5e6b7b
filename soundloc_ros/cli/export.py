"""`soundloc export`."""

import argparse
import logging
from pathlib import Path

from soundloc_ros.cli import options
from soundloc_ros.cli.progress import progress
from soundloc_ros.output import refuse_inputs

_log = logging.getLogger(__name__)
_LONGEST_SILENCE = 60  # s; a clock that was set while recording can leave a gap of years


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", metavar="BAG", help="a rosbag2 folder or file, or a ROS 1 bag")
    parser.add_argument("output", type=Path, metavar="OUT.wav", help="gets every channel, and silence for lost audio")
    options.add_bag_input(parser)
    options.add_overwrite(parser)


def run(arguments: argparse.Namespace) -> int:
    import numpy as np

    from soundloc_ros.audio.recordings import open_recording
    from soundloc_ros.audio.wav_writer import wav_writer

    path, samples = arguments.output, 0
    refuse_inputs([path], [arguments.bag])
    with open_recording(arguments.bag, topic=arguments.topic, info=arguments.audio_info) as bag:
        rate, expected = bag.rate, bag.samples or 0
        with (
            wav_writer(path, rate, bag.channels, bag.sample_format, expected, arguments.overwrite) as write,
            progress(expected / rate) as bar,
        ):
            for chunk in bag.chunks:
                silence = min(chunk.lost, _LONGEST_SILENCE * rate)
                if silence < chunk.lost:
                    _log.warning(f"a gap of {chunk.lost / rate:.0f} s is written as {_LONGEST_SILENCE} s of silence")
                for start in range(0, silence, 2**14):
                    write(np.zeros((min(silence - start, 2**14), bag.channels), np.float32))
                write(chunk.audio)
                samples += silence + len(chunk.audio)
                bar.advance_to(samples / rate)
    print(f"Wrote {path}: {samples / rate:.1f} s of {bag.channels} channels at {rate} Hz.")
    return 0
