"""Does calibrating lower the error on a head whose free-field model is wrong?

python benchmarks/calibration.py --speech FOLDER [--responses FOLDER --array FILE --elevation DEG]

The first head is the simulated rigid sphere of hrp2_head, calibrated in one room and tested in others. The second is a
real one, from a folder of its measured 16 kHz responses named as az005.flac: calibrated every 30 degrees, and tested
at the azimuths between.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import oaconvolve, resample_poly

from soundloc_ros.api import locate
from soundloc_ros.arrays.files import load_array
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.calibrate.measure import calibrated, measure
from soundloc_ros.calibrate.sweep import PLAYBACK_RATE, make_sweep
from soundloc_ros.doa import wrap
from soundloc_ros.framing import RATE
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render
from soundloc_ros.lab.speech import excerpt, load_voices

SCENES, SECONDS, HIT = 20, 5, np.radians(10)
Head = Callable[[np.ndarray, float, float], np.ndarray]  # a signal, its azimuth and elevation, to (samples, mics)
Scene = tuple[np.ndarray, np.ndarray]  # audio, and the talkers' (2, 2) azimuths and elevations in degrees


def noisy(audio: np.ndarray, below_db: float, rng: np.random.Generator) -> np.ndarray:
    audio = audio + rng.standard_normal(audio.shape) * audio.std() * 10 ** (-below_db / 20)
    return (0.3 * audio / abs(audio).max()).astype(np.float32)


def in_room(array: MicArray, rt60: float, distance: float, rng: np.random.Generator) -> Head:
    size = rng.uniform([5, 5, 2.6], [8, 7, 3.2])
    room = Room(array, tuple(size), (*rng.uniform(2.2, size[:2] - 2.2), 1.3), rt60, treble_decay=1.3)
    return lambda signal, *angles: render(room, Source(signal, *angles, distance, turned_away_deg=0), rng)


def calibrations(
    head: Head, places: list[tuple[float, float]], rough: MicArray, voices: list[np.ndarray], rng: np.random.Generator
) -> Iterator[tuple[str, MicArray]]:
    """Through files, as a user would do it."""
    for kind in ("sweeps", "speech"):
        with tempfile.TemporaryDirectory() as name:
            sweep = Path(name, "sweep.wav")
            soundfile.write(sweep, make_sweep(), PLAYBACK_RATE)
            talk = excerpt(voices[-1], 10 * RATE, rng)
            signal = resample_poly(make_sweep(), RATE, PLAYBACK_RATE) if kind == "sweeps" else talk
            for azimuth, elevation in places:
                audio = noisy(head(signal, azimuth, elevation), 35, rng)
                soundfile.write(Path(name, f"az{azimuth}_el{elevation}.wav"), audio, RATE)
            if kind == "speech":
                sweep.unlink()
            yield f"From {kind}", calibrated(rough, measure(Path(name), rough, sweep if kind == "sweeps" else None))


def two_talkers(head: Head, places: np.ndarray, voices: list[np.ndarray], rng: np.random.Generator) -> Scene:
    chosen = rng.choice(len(voices) - 1, 2, replace=False)
    images = [head(excerpt(voices[v], SECONDS * RATE, rng), *place) for v, place in zip(chosen, places, strict=True)]
    return noisy(sum(image / image.std() for image in images), 25, rng), places


def score(array: MicArray, scenes: list[Scene]) -> str:
    """Over each block after the first second. The talkers never stop, but for their own short pauses."""
    found, false, misses = [], [], []
    for audio, places in scenes:
        for block in locate(audio, array, rate=RATE):
            if block.time > 1:
                off = np.stack([block.doas["azimuth"], block.doas["elevation"]], axis=1) - np.radians(places)[:, None]
                off = abs(wrap(off))  # (talkers, sources, 2)
                hits = [row[row[:, 0].argmin()] for row in off if (row[:, 0] < HIT).any()]
                found.append(len(hits) / 2)
                false.append((len(block.doas) - len(hits)) / 2)
                misses += hits
    azimuth, elevation = np.degrees(np.mean(misses, axis=0))
    return f"{1 - np.mean(found):.3f} | {np.mean(false):.3f} | {azimuth:.1f} | {elevation:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--speech", type=Path, required=True, help="a folder of dry speech")
    parser.add_argument("--responses", type=Path, metavar="FOLDER")
    parser.add_argument("--array", help="the real head's array file; only its positions are used")
    parser.add_argument("--elevation", type=float, default=0.0, metavar="DEG", help="of the responses")
    arguments = parser.parse_args()
    voices, rng = load_voices(arguments.speech), np.random.default_rng(0)

    def report(name: str, models: dict[str, MicArray], scenes: list[Scene]) -> None:
        for model, array in models.items():
            print(f"| {name} | {model} | {score(array, scenes)} |", flush=True)

    print("| Head | Manifold | Missed | False | Azimuth error, deg | Elevation error, deg |\n|---|---|---|---|---|---|")
    sphere, scenes = load_array("hrp2_head"), []
    for _ in range(SCENES):
        places = np.c_[rng.uniform(0, 360) + np.array([0, rng.uniform(30, 180)]), rng.uniform(0, 30, 2)]
        scenes.append(two_talkers(in_room(sphere, rng.uniform(0.3, 0.6), 1.5, rng), places, voices, rng))
    rough = MicArray.free_field(sphere.positions)
    rings = [(azimuth, elevation) for azimuth in range(0, 360, 30) for elevation in (0, 30)]
    measured = dict(calibrations(in_room(sphere, 0.4, 1.2, rng), rings, rough, voices, rng))
    report("Sphere", {"Free field": rough, **measured, "Exact": sphere}, scenes)

    if arguments.responses:
        responses = {int(path.stem[2:]): soundfile.read(path)[0] for path in arguments.responses.glob("az*")}

        def head(signal: np.ndarray, azimuth: float, _: float) -> np.ndarray:
            return oaconvolve(signal[:, None], responses[round(azimuth)], axes=0)[: len(signal)]

        between, scenes = sorted(azimuth for azimuth in responses if azimuth % 30), []
        while len(scenes) < SCENES:
            azimuths = rng.choice(between, 2)
            if 30 <= np.ptp(azimuths) <= 330:
                scenes.append(two_talkers(head, np.c_[azimuths, [arguments.elevation] * 2], voices, rng))
        rough = MicArray.free_field(load_array(arguments.array).positions)
        ring = [(azimuth, arguments.elevation) for azimuth in range(0, 360, 30)]
        report("Real", {"Free field": rough, **dict(calibrations(head, ring, rough, voices, rng))}, scenes)


if __name__ == "__main__":
    main()
