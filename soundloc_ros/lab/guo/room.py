"""The paper's simulation (Table I)."""

from collections.abc import Sequence

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import unit_vectors
from soundloc_ros.framing import RATE
from soundloc_ros.lab.examples import Example
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render
from soundloc_ros.lab.speech import excerpt

MICS, SPACING = 9, 0.025
SECONDS, SNR_DB = 2.0, 20.0
RING = MicArray.free_field(SPACING / (2 * np.sin(np.pi / MICS)) * unit_vectors(2 * np.pi * np.arange(MICS) / MICS))
ROOM = Room(RING, size=(5, 4, 3), origin=(2, 2, 1.5), rt60=0.3)  # the paper's height, 3 m, is the ceiling's


def section(azimuths_deg: Sequence[float], voices: Sequence[np.ndarray], rng: np.random.Generator) -> Example:
    """Different talkers at once, equally loud and 1.5 m away, in white noise."""
    chosen = np.resize(rng.permutation(len(voices)), len(azimuths_deg)).tolist()
    speech = [excerpt(voices[index], int(SECONDS * RATE), rng) for index in chosen]
    talkers = [Source(dry / max(dry.std(), 1e-9), azimuth) for dry, azimuth in zip(speech, azimuths_deg, strict=True)]
    audio = np.sum([render(ROOM, talker, rng) for talker in talkers], axis=0)
    audio += rng.standard_normal(audio.shape, np.float32) * audio.std() * 10 ** (-SNR_DB / 20)
    return Example.of(audio, RING, talkers)
