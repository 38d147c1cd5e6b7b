"""`soundloc calibrate`."""

import argparse
from pathlib import Path

from soundloc_ros.cli import options
from soundloc_ros.cli.progress import progress
from soundloc_ros.extras import needs
from soundloc_ros.output import refuse_existing, refuse_inputs, require_ending, whole


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(metavar="STEP", required=True)
    sweep = steps.add_parser("sweep", help="write the sweep to play")
    sweep.add_argument("output", type=Path, metavar="SWEEP.wav")
    sweep.set_defaults(step=_write_sweep)

    fit = steps.add_parser("fit", help="make the manifold from recordings at known directions")
    fit.add_argument("folder", type=Path, metavar="FOLDER", help="recordings named as az-30.wav or az120_el15.flac")
    fit.add_argument("output", type=Path, metavar="ARRAY.yaml", help="the new array file; ARRAY.sofa goes beside it")
    fit.add_argument("--array", required=True, help="a preset's name or an array file, with rough positions")
    sound = fit.add_mutually_exclusive_group(required=True)
    sound.add_argument("--sweep", type=Path, metavar="SWEEP.wav", help="the recordings are of this sweep")
    sound.add_argument("--speech", action="store_true", help="the recordings are of one talker")
    fit.set_defaults(step=_fit)
    for step in (sweep, fit):
        options.add_overwrite(step)


def run(arguments: argparse.Namespace) -> int:
    arguments.step(arguments)
    return 0


def _write_sweep(arguments: argparse.Namespace) -> None:
    from soundloc_ros.audio.wav_writer import wav_writer
    from soundloc_ros.calibrate.sweep import PLAYBACK_RATE, make_sweep

    sweep = make_sweep()
    with wav_writer(arguments.output, PLAYBACK_RATE, 1, "S16LE", overwrite=arguments.overwrite) as write:
        write(sweep[:, None])
    print(f"Wrote {arguments.output}: {len(sweep) / PLAYBACK_RATE:g} s. Play it from each direction while you record.")


def _fit(arguments: argparse.Namespace) -> None:
    import numpy as np

    from soundloc_ros.arrays.files import array_files, load_array, save_array
    from soundloc_ros.arrays.sofa import write_sofa
    from soundloc_ros.calibrate.measure import calibrated, measure, model_errors
    from soundloc_ros.check.geometry import blind_directions

    with needs("sofa"):
        import h5py  # noqa: F401 - before the long work
    require_ending(arguments.output, ".yaml", ".yml")
    output, sofa, array = arguments.output, arguments.output.with_suffix(".sofa"), load_array(arguments.array)
    refuse_inputs([output, sofa], array_files(arguments.array))
    for path in (output, sofa):
        refuse_existing(path, arguments.overwrite)

    with progress(100, "percent") as bar:
        responses = measure(arguments.folder, array, arguments.sweep, lambda share: bar.advance_to(100 * share))
    limits = blind_directions(calibrated(array, responses))
    summary = f"Measured from {'sweeps' if arguments.sweep else 'speech'} at {len(responses.directions)} directions."
    with whole(output, arguments.overwrite) as draft:
        save_array(draft, array.positions, "measured", array.channels, sofa.name, summary)
        write_sofa(sofa, responses, array.positions, arguments.overwrite)
    farthest = np.degrees(model_errors(responses, array)).max()
    print(f"{summary} By the rough model, they are at most {farthest:.0f} deg off their named azimuths.")
    print(*limits, f"Wrote {output} and {sofa}. Keep them together, and use --array {output}.", sep="\n")
