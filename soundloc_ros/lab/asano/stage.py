"""The paper's room, head and sources (section VI-A), simulated."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from soundloc_ros.arrays.files import load_array
from soundloc_ros.arrays.grid import Grid
from soundloc_ros.doa import unit_vectors
from soundloc_ros.framing import RATE, Framing
from soundloc_ros.lab.report import progress
from soundloc_ros.lab.rooms import Response, Room
from soundloc_ros.lab.scenes import convolve
from soundloc_ros.lab.speech import excerpt
from soundloc_ros.localize.covariance import covariance_of, power_of
from soundloc_ros.localize.mcmc.wishart import complex_normal
from soundloc_ros.stft import Stft

AZIMUTHS_DEG = np.arange(-90, 91)
DRRS_DB, SPACINGS_DEG = (0, 5, 10), (10, 20, 40, 60)
DRR_DB, SPACING_DEG = 5, 20  # where nothing else is said
BLOCKS = 20  # J
NOISE_FRAMING = Framing(frame=512, hop=128, block_frames=25, low_hz=1500, high_hz=1500)
SPEECH_FRAMING = Framing(frame=512, hop=128, block_frames=25, low_hz=1250, high_hz=2157)
_DISTANCE = 1.5  # m
_RUN_UP_FRAMES = 64  # for the reverberation to build up
_NOISE_FRAMES = 400  # rendered from each azimuth; blocks are cut from them at random
_SENSOR_NOISE = 10 ** (-40 / 20)


@dataclass(frozen=True, eq=False)
class Trials:
    """Groups of blocks, each block with its own source directions. A group is one frequency of one trial."""

    azimuths_deg: np.ndarray  # (groups, blocks, sources)
    direct: np.ndarray  # (groups, blocks, sources, mics, frames)
    reverberation: np.ndarray  # (groups, blocks, mics, frames)
    steering: np.ndarray  # (groups, points, mics)
    frequencies: np.ndarray  # (groups,) Hz

    def take(self, groups: np.ndarray) -> "Trials":
        return Trials(*(getattr(self, field.name)[groups] for field in fields(self)))

    def first(self, trials: int) -> "Trials":
        return self.take(np.arange(trials * len(np.unique(self.frequencies))))

    @cached_property
    def frames(self) -> np.ndarray:
        """(groups, blocks, mics, frames): what the microphones hear, of unit power in each group."""
        heard = self.direct.sum(axis=2) + self.reverberation
        return heard / np.sqrt((abs(heard) ** 2).mean(axis=(1, 2, 3), keepdims=True))

    @property
    def drr_db(self) -> np.ndarray:
        """(groups, blocks, sources): each source's direct sound over all the reverberation in its block."""
        reverberation = power_of(covariance_of(self.reverberation))[..., None]
        return 10 * np.log10(power_of(covariance_of(self.direct)) / reverberation + 1e-12)


class Stage:
    """A head in an 8 x 9 x 2.5 m room with an RT60 of 0.5 s, and a source's place at every degree in front of it."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.array = load_array("hrp2_head")
        self.grid = _half_circle()
        room = Room(self.array, size=(8.0, 9.0, 2.5), origin=(3.8, 4.3, 1.4), rt60=0.5)
        self._responses, noise = [], []
        for point in progress(range(len(AZIMUTHS_DEG)), "room"):
            response = room.response(_DISTANCE * self.grid.directions[point], rng)
            balance = np.sqrt((response.direct**2).sum() / (response.reverberation**2).sum())
            self._responses.append(Response(response.direct, balance * response.reverberation))
            signal = rng.standard_normal((_RUN_UP_FRAMES + _NOISE_FRAMES) * NOISE_FRAMING.hop)
            noise.append(self._heard(signal, point, NOISE_FRAMING))
        self._noise = np.array(noise)

    def noise_trials(self, points: np.ndarray, drr_db: float, rng: np.random.Generator, frames: int = 25) -> Trials:
        """Gaussian sources at 1500 Hz, at (trials, blocks, sources) points."""
        starts = rng.integers(_NOISE_FRAMES - frames + 1, size=points.size)
        heard = [self._noise[point, ..., at : at + frames] for point, at in zip(points.flat, starts, strict=True)]
        return self._mixed(points, heard, NOISE_FRAMING, drr_db, rng)

    def speech_trials(
        self, points: np.ndarray, voices: Sequence[np.ndarray], drrs_db: Sequence[float], rng: np.random.Generator
    ) -> list[Trials]:
        """Talkers in 30 bins. The same speech at each of the room's direct-to-reverberant ratios."""
        samples = (_RUN_UP_FRAMES + SPEECH_FRAMING.block_frames) * SPEECH_FRAMING.hop
        heard = [
            self._heard(excerpt(voices[int(rng.integers(len(voices)))], samples + RATE // 10, rng)[:samples], point)
            for point in points.flat
        ]
        return [self._mixed(points, heard, SPEECH_FRAMING, drr_db, rng) for drr_db in drrs_db]

    def _heard(self, signal: np.ndarray, point: int, framing: Framing = SPEECH_FRAMING) -> np.ndarray:
        """(2, bins, mics, frames): the direct sound, and the reverberation at the same broadband level."""
        response = self._responses[point]
        parts = convolve(signal, np.hstack([response.direct, response.reverberation]))
        values = Stft(framing, RATE, parts.shape[1]).process(parts).values[_RUN_UP_FRAMES:]
        return values.reshape(len(values), 2, self.array.mics, -1).transpose(1, 3, 2, 0).copy()

    def _mixed(
        self, points: np.ndarray, heard: list[np.ndarray], framing: Framing, drr_db: float, rng: np.random.Generator
    ) -> Trials:
        by_bin = np.moveaxis(np.reshape(heard, (*points.shape, *heard[0].shape)), (3, 4), (0, 2))
        direct, reverberation = by_bin.reshape(2, -1, *by_bin.shape[3:])
        reverberation = reverberation.sum(axis=2) * 10 ** (-drr_db / 20)
        hiss = _SENSOR_NOISE * direct.std() * complex_normal(reverberation.shape, rng)
        azimuths = np.repeat(AZIMUTHS_DEG[points], len(framing.bins), axis=0)
        steering = np.tile(self._manifold(framing), (len(points), 1, 1))
        return Trials(azimuths, direct, reverberation + hiss, steering, np.tile(framing.frequencies, len(points)))

    def _manifold(self, framing: Framing) -> np.ndarray:
        """(bins, points, mics): the Fourier transform of the responses' direct parts, as in the paper."""
        direct = np.array([response.direct[: framing.frame] for response in self._responses])
        manifold = np.fft.rfft(direct, axis=1)[:, framing.bins].swapaxes(0, 1)
        return np.ascontiguousarray(manifold / np.sqrt((abs(manifold) ** 2).mean()), np.complex128)


def source_sets(trials: int, sources: int, spacing_deg: int, rng: np.random.Generator) -> np.ndarray:
    """(trials, blocks, sources) points: evenly spaced, anywhere that they fit."""
    first = rng.integers(len(AZIMUTHS_DEG) - (sources - 1) * spacing_deg, size=(trials, BLOCKS, 1))
    return first + spacing_deg * np.arange(sources)


def _half_circle() -> Grid:
    azimuths, points = np.radians(AZIMUTHS_DEG), np.arange(len(AZIMUTHS_DEG), dtype=np.int32)
    neighbours = np.stack([points - 1, points + 1, points, points], axis=-1).clip(0, points[-1]).reshape(-1, 2, 2)
    along = unit_vectors(azimuths + np.pi / 2) * np.radians(1)
    return Grid(unit_vectors(azimuths), neighbours, np.stack([along, 0 * along], axis=1))
