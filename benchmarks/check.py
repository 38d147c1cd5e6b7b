"""How often `soundloc check` flags a faulty array, and a sound one.

python benchmarks/check.py --speech FOLDER
"""

import argparse
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from tqdm import tqdm

from soundloc_ros.arrays.files import load_array, preset_names
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.check.diagnosis import diagnose
from soundloc_ros.check.geometry import symmetries
from soundloc_ros.framing import RATE
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render
from soundloc_ros.lab.speech import load_voices, turns

SECONDS = 6
CHANNEL_FAULTS = ("dead", "clipped", "duplicated", "inverted", "gain")
ORDER_FAULTS = ("swapped", "shuffled")


def sound_recording(array: MicArray, voices: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """(samples, mics): one or two seated talkers, heard by a real copy of the array, with its small errors."""
    built = array.positions + rng.normal(0, 0.001, array.positions.shape)
    size = rng.uniform([4.5, 4.5, 2.5], [9, 7, 3.5])
    room = Room(
        replace(array, manifold=replace(array.manifold, positions=built)),
        tuple(size),
        (*rng.uniform(2.1, size[:2] - 2.1), rng.uniform(0.8, 1.4)),
        rt60=rng.uniform(0.2, 0.8),
        treble_decay=rng.uniform(1, 2),
        wall_absorption=tuple(rng.uniform(0.5, 1.5, 6)),
        scatterers=tuple((*rng.uniform(-1, 1, 3), rng.uniform(0, 0.4)) for _ in range(3)),
    )
    samples, audio = SECONDS * RATE, 0.0
    for voice in rng.choice(len(voices), rng.integers(1, 3), replace=False):
        place = rng.uniform([0, -5, 0.7], [360, 30, 2])
        talker = Source(
            turns(voices[voice], samples, rng, pause=(0.3, 1)), *place, turned_away_deg=rng.uniform(-60, 60)
        )
        audio += render(room, talker, rng)
    rumble = lfilter([1], [1, -0.9], room.diffuse_noise(samples, rng), axis=0)
    noise = rumble / rumble.std() + 0.1 * rng.standard_normal(rumble.shape)
    audio = audio / np.std(audio) + noise * 10 ** (-rng.uniform(12, 35) / 20)
    audio *= 10 ** (rng.uniform(-1, 1, array.mics) / 20)
    return (0.1 * audio / abs(audio).max()).astype(np.float32)


def with_fault(kind: str, audio: np.ndarray, array: MicArray, rng: np.random.Generator) -> tuple[np.ndarray, set[int]]:
    """The faulty audio, and the channels at fault."""
    audio, level = audio.copy(), audio.std()
    first, second = rng.choice(array.mics, 2, replace=False).tolist()
    if kind == "dead":  # digital silence, or hiss as loud as 10 dB below the talk
        audio[:, first] = rng.standard_normal(len(audio)) * level * rng.choice([0, 10 ** rng.uniform(-3, -0.5)])
    elif kind == "clipped":
        limit = np.quantile(abs(audio[:, first]), 1 - 10 ** rng.uniform(-3, -1.3))
        audio[:, first] = audio[:, first].clip(-limit, limit)
    elif kind == "duplicated":
        audio[:, first] = audio[:, second]
        return audio, {first, second}
    elif kind == "inverted":
        audio[:, first] *= -1
    elif kind == "gain":
        audio[:, first] *= 10 ** (rng.choice([-1, 1]) * rng.uniform(5, 15) / 20)
    return audio, {first}


def wrong_order(kind: str, array: MicArray, rng: np.random.Generator) -> np.ndarray:
    """Never a turn or mirror of the whole array, which no one could hear."""
    while True:
        order = np.arange(array.mics)
        chosen = rng.choice(array.mics, 2 if kind == "swapped" else array.mics, replace=False)
        order[np.sort(chosen)] = chosen
        if not (symmetries(array) == order).all(axis=1).any():
            return order


def trial(kind: str, audio: np.ndarray, array: MicArray, rng: np.random.Generator) -> tuple[bool, bool]:
    """Whether the array was flagged, and whether all that was said was right."""
    if kind == "sound":
        flagged = bool(diagnose(audio, RATE, array).faults)
        return flagged, not flagged
    if kind in ("swapped", "shuffled"):
        order = wrong_order(kind, array, rng)
        diagnosis = diagnose(audio[:, order], RATE, array)
        mended = order[list(diagnosis.channels or range(array.mics))]
        return bool(diagnosis.faults), len(diagnosis.faults) == 1 and (symmetries(array) == mended).all(axis=1).any()
    faulty, channels = with_fault(kind, audio, array, rng)
    faults = diagnose(faulty, RATE, array).faults
    return bool(faults), [(fault.kind, set(fault.channels)) for fault in faults] == [(kind, channels)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speech", type=Path, required=True, help="a folder of dry speech")
    parser.add_argument("--rooms", type=int, default=240, help="each is checked sound, and with two kinds of fault")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    voices = load_voices(arguments.speech)
    arrays = {name: replace(load_array(name), channels=None) for name in preset_names()}
    results, seconds = defaultdict(list), defaultdict(list)
    for room in tqdm(range(arguments.rooms), disable=None):
        rng = np.random.default_rng([arguments.seed, room])
        name, array = list(arrays.items())[room % len(arrays)]
        audio = sound_recording(array, voices, rng)
        for kind in ("sound", rng.choice(CHANNEL_FAULTS), rng.choice(ORDER_FAULTS)):
            start = time.process_time()
            results[kind].append(outcome := trial(kind, audio, array, rng))
            seconds[array.mics].append(time.process_time() - start)
            if not outcome[1]:
                tqdm.write(f"room {room}, {name}, {kind}: {'flagged wrongly' if outcome[0] else 'not flagged'}")
    results["any fault"] = [outcome for kind in CHANNEL_FAULTS + ORDER_FAULTS for outcome in results[kind]]
    print("| Array | Trials | Flagged | Diagnosis exactly right |\n|---|---|---|---|")
    for kind in ("sound", *CHANNEL_FAULTS, *ORDER_FAULTS, "any fault"):
        if results[kind]:
            flagged, right = np.mean(results[kind], axis=0)
            print(f"| {kind} | {len(results[kind])} | {flagged:.1%} | {right:.1%} |")
    print("CPU seconds by microphones:", {mics: round(float(np.median(seconds[mics])), 2) for mics in sorted(seconds)})


if __name__ == "__main__":
    main()
