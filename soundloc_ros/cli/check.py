"""`soundloc check`."""

import argparse
import math

from soundloc_ros.cli import options
from soundloc_ros.errors import InputError

LONGEST = 30.0  # s that are used


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", metavar="AUDIO", nargs="?", help="a few seconds of talk, as a file or a bag; without it, the geometry"
    )
    options.add_array(parser)
    options.add_bag_input(parser)
    parser.add_argument(
        "--known-azimuth",
        type=float,
        action="append",
        default=[],
        metavar="DEG",
        help="where the one talker stood, counter-clockwise from +x; repeat it for several places, as long at each",
    )
    parser.epilog = "The status is 0 if no fault is found, 1 if one is, and 2 if the input cannot be used."


def run(arguments: argparse.Namespace) -> int:
    from soundloc_ros.arrays.files import load_array
    from soundloc_ros.check.geometry import describe

    array = load_array(arguments.array)
    if not all(map(math.isfinite, arguments.known_azimuth)):
        raise InputError("--known-azimuth must be a number of degrees")
    if arguments.input is None:
        if arguments.known_azimuth:
            raise InputError("--known-azimuth needs a recording of the talker")
        print(describe(array))
        return 0

    from soundloc_ros.audio.recordings import open_recording
    from soundloc_ros.check.diagnosis import diagnose
    from soundloc_ros.check.talk import opening

    with open_recording(arguments.input, topic=arguments.topic, info=arguments.audio_info) as recording:
        array.check_channels(recording.channels)
        audio, whole = opening(recording, LONGEST)
    if not whole and len(arguments.known_azimuth) > 1:
        raise InputError(f"with several known azimuths, the recording may last at most {LONGEST:g} s")
    diagnosis = diagnose(audio, recording.rate, array, arguments.known_azimuth)
    for fault in diagnosis.faults:
        print(f"{fault.kind}: {fault.advice}")
    for note in diagnosis.notes:
        print(f"note: {note}")
    count, used = len(diagnosis.faults), f"{'' if whole else 'the first '}{len(audio) / recording.rate:.1f} s"
    print(f"{count} fault{'s' * (count > 1)} in {used}. Channels count from 0." if count else f"No fault in {used}.")
    return 1 if count else 0
