"""Named situations, for tests and benchmarks: each differs from a plain conversation in one way."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.framing import RATE
from soundloc_ros.lab import sounds
from soundloc_ros.lab.examples import Example
from soundloc_ros.lab.rooms import Room
from soundloc_ros.lab.scenes import Source, render
from soundloc_ros.lab.speech import turns
from soundloc_ros.lab.variety import as_built, at_level

_ROOM = (8.0, 7.0, 3.0)


@dataclass(frozen=True)
class Situation:
    speeds_deg_s: tuple[float, ...] = (0, 0)  # one for each talker
    rt60: float = 0.45
    snr_db: float = 20.0  # against diffuse noise
    spacing_deg: float | None = None  # None spreads the talkers out
    elevations_deg: tuple[float, float] = (-5, 25)
    pauses: tuple[float, float] = (0.3, 2.0)  # s
    fan: bool = False  # half a metre away, as loud as a talker, and no source
    wall: float | None = None  # m behind the array

    def example(
        self, array: MicArray, voices: Sequence[np.ndarray], seconds: float, rng: np.random.Generator
    ) -> Example:
        """The real array differs from `array` in its microphones' places and gains, as hardware does."""
        samples, count = int(seconds * RATE), len(self.speeds_deg_s)
        origin = (self.wall or rng.uniform(3, 5), rng.uniform(3, 4), 1.2)
        room = Room(as_built(array, rng), _ROOM, origin, self.rt60)
        talkers = [
            Source(
                turns(voices[int(voice)], samples, rng, rng.uniform(1, 2.5), pause=self.pauses),
                azimuth,
                rng.uniform(*self.elevations_deg),
                rng.uniform(1, 1.7 if self.elevations_deg[1] > 30 else 2.2),
                speed,
            )
            for voice, azimuth, speed in zip(
                np.resize(rng.permutation(len(voices)), count),
                self._azimuths(array, rng),
                self.speeds_deg_s,
                strict=True,
            )
        ]
        audio = sounds.coloured(room.diffuse_noise(samples, rng), rng, slope=1) * 10 ** (-self.snr_db / 20)
        for talker in talkers:
            audio += at_level(render(room, talker, rng), talker.signal, rng.uniform(-3, 3))
        if self.fan:
            fan = Source(sounds.fan(samples + RATE, rng), rng.uniform(-180, 180), -20, 0.5)
            audio += at_level(render(room, fan, rng)[RATE:], fan.signal, 0)
        return Example.of(audio * 10 ** (rng.normal(-30, 0.7, array.mics).astype(np.float32) / 20), array, talkers)

    def _azimuths(self, array: MicArray, rng: np.random.Generator) -> np.ndarray:
        order, in_front = np.arange(len(self.speeds_deg_s)), self.wall or array.fold.dimensions == 1
        if self.spacing_deg:
            return rng.uniform(-40, 20) + (0 if in_front else rng.uniform(0, 360)) + self.spacing_deg * order
        shares = (order + rng.uniform(0.2, 0.8, len(order))) / max(len(order), 1)
        return 130 * shares - 65 if in_front else 360 * shares + rng.uniform(0, 360)


SITUATIONS = {
    "one talker": Situation((0,)),
    "two talkers": Situation(),
    "four talkers": Situation((0, 0, 0, 0)),
    "20 degrees apart": Situation(spacing_deg=20),
    "RT60 of 1 s": Situation(rt60=1.0),
    "5 dB SNR": Situation(snr_db=5),
    "loud fan": Situation(fan=True),
    "fan alone": Situation((), fan=True),
    "0.3 m from a wall": Situation(wall=0.3),
    "high and low": Situation(elevations_deg=(-40, 70)),
    "long pauses": Situation(pauses=(2, 8)),
    "walking": Situation((30, 30), pauses=(0.3, 1.5)),
    "crossing": Situation((20, -15), pauses=(0.2, 1.0)),
}
