"""The last few frames, zone by zone, and how far each zone stands out of the noise."""

from typing import NamedTuple

import numpy as np

from soundloc_ros.jit import inner_kernel
from soundloc_ros.localize.bayes import lanes
from soundloc_ros.localize.bayes.lanes import LANES, load, power, real, store, total

HISTORY = 8  # frames
LATE = 2  # the newest frame that shares no sample with the present one
NOW, BEFORE, SPARE = 0, 1, 2  # probes
UNBROKEN, IN_ALL = 0, 1  # counts


class Frames(NamedTuple):
    values: np.ndarray  # (zones, HISTORY, mics) complex lanes, a ring
    powers: np.ndarray  # (zones, HISTORY), the same ring
    level: np.ndarray  # (zones,) real lanes: the present frame's power at the mean microphone
    probes: (
        np.ndarray
    )  # (zones, 3, mics + 1) complex lanes: the present frame and the last, as `search.whiten` has them
    attainable: np.ndarray  # (zones,): the present frame's score, if one direction explained all of it
    earlier: np.ndarray  # (zones,): the highest that it was in the last few frames, fading
    usual: np.ndarray  # (zones,): its running mean
    counts: np.ndarray  # (2,): frames since the last interruption, and frames learnt from

    @classmethod
    def empty(cls, zones: int, mics: int) -> "Frames":
        return cls(
            values=lanes.zeros(zones, HISTORY, mics, 2),
            powers=np.zeros((zones, HISTORY)),
            level=lanes.zeros(zones),
            probes=lanes.zeros(zones, 3, mics + 1, 2),
            attainable=np.zeros(zones),
            earlier=np.zeros(zones),
            usual=np.zeros(zones),
            counts=np.zeros(2, np.int64),
        )


@inner_kernel
def slot(frames: Frames, age: int) -> int:
    """Where in the ring the frame of this age is. The present one's age is 0."""
    return (frames.counts[UNBROKEN] - 1 - age) % HISTORY


@inner_kernel
def take(frames: Frames, frame: np.ndarray, corrections: np.ndarray) -> None:
    """Make (mics, bins), with each microphone's gain corrected, the present frame."""
    frames.counts[UNBROKEN] += 1
    now, zones, mics = slot(frames, 0), len(frames.values), len(frame)
    for zone in range(zones):
        for mic in range(mics):
            for lane in range(LANES):
                value = frame[mic, zone * LANES + lane]
                frames.values[zone, now, mic, 0, lane] = value.real * corrections[mic]
                frames.values[zone, now, mic, 1, lane] = value.imag * corrections[mic]
    loudness = 0.0
    for zone in range(zones):
        level = real(0)
        for mic in range(mics):
            level += power(load(frames.values, (zone, now, mic)))
        store(frames.level, (zone,), level * (1 / mics))
        frames.powers[zone, now] = total(level) / mics
        loudness += frames.powers[zone, now]
    if loudness == 0:  # digital silence says nothing of the room, so it counts as an interruption
        frames.counts[UNBROKEN] = 0
