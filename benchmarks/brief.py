"""Sounds that give the default method little time, and noises that change. Prints Markdown tables."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from accuracy import USUAL_ARRAYS, table
from scipy.spatial.transform import Rotation

from soundloc_ros.api import Pipeline, load_array
from soundloc_ros.doa import wrap
from soundloc_ros.framing import RATE
from soundloc_ros.lab import sounds
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render
from soundloc_ros.lab.speech import excerpt, load_voices
from soundloc_ros.lab.variety import as_built, at_level

TURNING_DEG_S = 90


def heard(array, source, rng):
    """With diffuse noise 20 dB down. The first second is thrown away, so that the room already rings."""
    room = Room(as_built(array, rng), (8, 7, 3), (rng.uniform(3, 5), rng.uniform(3, 4), 1.2), 0.45)
    noise = 0.1 * sounds.coloured(room.diffuse_noise(len(source.signal), rng), rng, slope=1)
    return (at_level(render(room, source, rng), source.signal, 0) + noise)[RATE:]


def one_second_clip(kind, array, voices, rng):
    """Was the sound found, and was anything else?"""
    if kind in ("clap", "bark"):
        sound = getattr(sounds, kind)(rng)
        signal = np.pad(sound, (int(1.3 * RATE), RATE))[: 2 * RATE]
    else:
        while (signal := excerpt(voices[rng.integers(len(voices))], 2 * RATE, rng))[RATE:][: RATE // 10].std() < 0.3:
            pass
    near = "near" in kind
    source = Source(signal, rng.uniform(-180, 180), rng.uniform(0, 30), 0.25 if near else rng.uniform(1, 2))
    audio = heard(array, source, rng)
    blocks = Pipeline(array, RATE).process(np.clip(audio / abs(audio).max() * (8 if near else 1), -1, 1))
    azimuths = np.concatenate([block.doas["azimuth"] for block in blocks])
    right = abs(wrap(azimuths - np.radians(source.azimuth_deg))) < np.radians(10)
    return right.any(), not right.all()


def seconds_reported(turning, array, rng):
    """For a fan that starts 3 s into 12, or that stands in the room while the head turns."""
    signal = sounds.fan(13 * RATE, rng) * (turning or np.arange(13 * RATE) > 4 * RATE)
    speed, pipeline = TURNING_DEG_S * turning, Pipeline(array, RATE)
    blocks = pipeline.candidates(heard(array, Source(signal, rng.uniform(-180, 180), -15, 1, -speed), rng))
    heads = Rotation.from_euler("z", [[speed * block.time] for block in blocks], degrees=True).as_matrix()
    return sum(len(pipeline.counter.process(*pair).doas) > 0 for pair in zip(blocks, heads, strict=True)) / 10


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, help="a folder of dry speech that the model was not trained on")
    parser.add_argument("--clips", type=int, default=20, help="for each sound and array")
    arguments = parser.parse_args()
    voices, rng = load_voices(arguments.speech), np.random.default_rng(1)
    arrays = [replace(load_array(name), channels=None) for name in USUAL_ARRAYS]

    rows = {}
    for kind in ("voice from the first sample", "the same, near and clipped", "clap", "bark"):
        results = [one_second_clip(kind, array, voices, rng) for array in arrays * arguments.clips]
        rows[kind] = [f"{count} of {len(results)}" for count in np.sum(results, axis=0)]
    table("One-second clip", ["Found", "Any false report"], rows)
    rows = {
        name: [f"{np.mean([seconds_reported(turning, array, rng) for array in arrays * 3]):.1f}"]
        for name, turning in (("switches on", False), ("stands in the room while the head turns", True))
    }
    table("A fan that", ["Seconds reported, of 12"], rows)


if __name__ == "__main__":
    main()
