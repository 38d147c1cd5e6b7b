"""`soundloc separate`."""

import argparse
from contextlib import closing
from pathlib import Path

from soundloc_ros.cli import options
from soundloc_ros.cli.progress import progress
from soundloc_ros.errors import InputError
from soundloc_ros.framing import RATE
from soundloc_ros.output import refuse_inputs, whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="AUDIO", help="a WAV or FLAC file, a bag, or - for standard input")
    parser.add_argument(
        "--output", type=Path, default=Path("separated"), metavar="FOLDER", help="a new folder (default: %(default)s)"
    )
    options.add_array(parser)
    options.add_settings(parser)
    options.add_bag_input(parser)
    options.add_overwrite(parser)


def run(arguments: argparse.Namespace) -> int:
    import numpy as np

    from soundloc_ros.arrays.files import load_array
    from soundloc_ros.audio.recordings import open_recording
    from soundloc_ros.playback import Playback
    from soundloc_ros.separate.files import NAME, SourceFiles
    from soundloc_ros.separate.separator import separate

    array, settings, folder = load_array(arguments.array), options.settings_from(arguments), arguments.output
    refuse_inputs([folder], [arguments.input])
    if folder.is_file() or (folder.is_dir() and not all(NAME.fullmatch(path.name) for path in folder.iterdir())):
        raise InputError(f"{folder} holds something other than separated sources: name a new folder")
    overwrite = arguments.overwrite or (folder.is_dir() and not any(folder.iterdir()))
    bearings: dict[int, complex] = {}
    with (
        open_recording(arguments.input, topic=arguments.topic, info=arguments.audio_info) as recording,
        whole(folder, overwrite, folder=True) as draft,
        closing(SourceFiles(draft)) as files,
        progress(recording.samples and recording.samples / recording.rate) as bar,
    ):
        draft.mkdir()
        for sources, voices in separate(Playback(recording, array, settings)):
            for voice in voices:
                files.write(voice)
            for doa in sources.doas:
                bearings[int(doa["id"])] = bearings.get(int(doa["id"]), 0) + np.exp(1j * doa["azimuth"])
            bar.advance_to(sources.time)
    print("  id  start_s    end_s  azimuth_deg  file" if files.written else "No source was found.")
    for file in files.written:
        times = f"{file.first_sample / RATE:8.2f} {file.end_sample / RATE:8.2f}"
        print(f"{file.id:4d} {times} {round(np.angle(bearings[file.id], deg=True)):12d}  {folder / file.name}")
    return 0
