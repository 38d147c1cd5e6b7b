"""Small reverberant scenes that need no speech files."""

from functools import cache

import numpy as np

from soundloc_ros.api import Pipeline, load_array
from soundloc_ros.doa import wrap
from soundloc_ros.lab import sounds
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render

RATE = 16000


def syllables(seconds, seed, start=0.4):
    """A stand-in for speech: harmonic calls with short gaps."""
    rng = np.random.default_rng(seed)
    pieces = [np.zeros(int(start * RATE))]
    while sum(map(len, pieces)) < seconds * RATE:
        pieces += [sounds.bark(rng), np.zeros(rng.integers(400, 2000))]
    return np.concatenate(pieces)[: int(seconds * RATE)]


def record(array, sources, seconds, seed=0):
    rng = np.random.default_rng(seed)
    room = Room(array, (7, 6, 3), (3.2, 2.7, 1.3), 0.4)
    audio = 0.03 * room.diffuse_noise(int(seconds * RATE), rng) + sum(render(room, source, rng) for source in sources)
    return (0.02 * audio).astype(np.float32)


@cache
def two_talkers(preset="hrp2_head"):
    """Three seconds: at 40 degrees and 20 up, and at -110 degrees on the horizon."""
    array = load_array(preset)
    return array, record(array, [Source(syllables(3, 1), 40, 20), Source(syllables(3, 2), -110)], 3)


def run(array, audio, settings=None, rate=RATE):
    return Pipeline(array, rate, settings).process(audio)


def assert_azimuths(block, expected_deg, within=3):
    found = block.doas["azimuth"]
    assert len(found) == len(expected_deg), np.degrees(found)
    for azimuth in expected_deg:
        assert np.degrees(abs(wrap(found - np.radians(azimuth)))).min() < within, np.degrees(found)
