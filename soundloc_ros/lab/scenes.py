"""Sources in a simulated room, and what the microphones hear of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import oaconvolve

from soundloc_ros.doa import unit_vectors
from soundloc_ros.framing import RATE
from soundloc_ros.lab.rooms import LEAD, Room

_MOVE_HOP = RATE // 10


@dataclass(frozen=True, eq=False)
class Source:
    signal: np.ndarray  # (samples,) at RATE
    azimuth_deg: float
    elevation_deg: float = 0.0
    distance: float = 1.5  # m
    speed_deg_s: float = 0.0  # counter-clockwise about the array
    turned_away_deg: float | None = None  # a mouth, turned this far from the array; None radiates evenly

    def direction(self, time: ArrayLike = 0.0) -> np.ndarray:
        """(..., 3) at these times."""
        return unit_vectors(
            np.radians(self.azimuth_deg + self.speed_deg_s * np.asarray(time)), np.radians(self.elevation_deg)
        )

    def facing(self, time: float) -> np.ndarray | None:
        if self.turned_away_deg is None:
            return None
        return unit_vectors(np.radians(self.azimuth_deg + self.speed_deg_s * time + 180 + self.turned_away_deg))


def render(room: Room, source: Source, rng: np.random.Generator) -> np.ndarray:
    """(samples, mics): this source alone, its direct sound in step with its signal."""
    if not source.speed_deg_s:
        return convolve(source.signal, room.response(source.distance * source.direction(), rng, source.facing(0)).total)
    padded = np.pad(source.signal, (_MOVE_HOP, 2 * _MOVE_HOP))
    heard, span = np.zeros((len(padded) + RATE, room.array.mics), np.float32), 0.0
    for start in range(0, len(padded) - 2 * _MOVE_HOP, _MOVE_HOP):
        piece = padded[start : start + 2 * _MOVE_HOP] * np.hanning(2 * _MOVE_HOP + 1)[:-1]
        if piece.any():
            time = start / RATE  # of the piece's middle
            direct, echoes, span = room.early_response(source.distance * source.direction(time), source.facing(time))
            wet = oaconvolve(piece[:, None], direct + echoes, axes=0)
            heard[start : start + len(wet)] += wet
    tail = room.tail(source.distance, span, rng, source.turned_away_deg is not None)
    return heard[_MOVE_HOP + LEAD :][: len(source.signal)] + convolve(source.signal, tail)


def convolve(signal: np.ndarray, response: np.ndarray) -> np.ndarray:
    """(samples,) through one of a room's (taps, mics) responses."""
    wet = oaconvolve(signal.astype(np.float32)[:, None], response.astype(np.float32), axes=0)
    return wet[LEAD : LEAD + len(signal)]
