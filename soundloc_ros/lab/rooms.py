"""Simulated rooms: image sources for the early sound, and a diffuse tail for the rest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from soundloc_ros.arrays.manifolds import SPEED_OF_SOUND, phasor
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.framing import RATE

LEAD = 48  # samples before the direct sound reaches the array's origin; its flight time is left out
_EARLY_TAPS = 1024
_EARLY_FREQUENCIES = fft.rfftfreq(_EARLY_TAPS, 1 / RATE)
_MIXING_FREQUENCIES = fft.rfftfreq(512, 1 / RATE)


@dataclass(frozen=True, eq=False)
class Response:
    """Impulse responses, (taps, mics), scaled so that the direct sound has unit gain at 1 m."""

    direct: np.ndarray
    reverberation: np.ndarray

    @property
    def total(self) -> np.ndarray:
        return self.direct + self.reverberation


@dataclass(frozen=True, eq=False)
class Room:
    """A shoebox with an array in it, their axes in line."""

    array: MicArray
    size: tuple[float, float, float]  # m
    origin: tuple[float, float, float]  # the array's place in the room
    rt60: float  # s
    treble_decay: float = 1.0  # how much faster the tail dies at 8 kHz than at 1 kHz
    wall_absorption: tuple[float, ...] = (1.0,) * 6  # of each wall over the mean: low x, high x, low y and so on
    scatterers: tuple[tuple[float, ...], ...] = ()  # furniture: x, y, z from the array, and the gain of its echo
    images: int = 80  # at most; the tail takes over from the last

    def response(self, position: np.ndarray, rng: np.random.Generator, facing: np.ndarray | None = None) -> Response:
        """For a source at `position` from the array. One that is `facing` a direction radiates as a mouth does."""
        direct, early, span = self.early_response(position, facing)
        reverberation = self.tail(float(np.linalg.norm(position)), span, rng, facing is not None)
        reverberation[:_EARLY_TAPS] += early
        return Response(np.pad(direct, ((0, len(reverberation) - _EARLY_TAPS), (0, 0))), reverberation)

    def early_response(
        self, position: np.ndarray, facing: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """The direct sound and the first echoes, each (taps, mics), and how many seconds of echoes they span."""
        arrivals, departures, lengths, gains = self._paths(position)
        delays = (lengths - lengths[0]) / SPEED_OF_SOUND
        frequencies = _EARLY_FREQUENCIES[:, None]
        weights = gains / lengths * phasor(-2 * np.pi * frequencies * (delays + LEAD / RATE))
        weights[:, 1:] *= np.exp(-_decay_rate(self.rt60) * (self.treble_decay - 1) * frequencies / 8000 * delays[1:])
        if facing is not None:
            weights *= 1 - _beaming(frequencies) * (1 - departures @ facing)
        weights *= np.clip((RATE / 2 - frequencies) / 400, 0, 1)  # keeps fractional delays short
        response = self.array.manifold.response(arrivals, _EARLY_FREQUENCIES)
        direct = response[:, 0] * weights[:, :1] * self._wavefront_curvature(position)
        echoes = (weights[:, None, 1:].astype(np.complex64) @ response[:, 1:])[:, 0]
        return fft.irfft(direct, axis=0), fft.irfft(echoes, axis=0), float(delays.max())

    def tail(self, distance: float, start: float, rng: np.random.Generator, mouth: bool = False) -> np.ndarray:
        """(taps, mics): reverberation from `start` seconds after the direct sound, at Sabine's level."""
        taps = fft.next_fast_len(max(int(0.8 * self.rt60 * RATE), _EARLY_TAPS) + LEAD, real=True) // 2 * 2
        since_direct = (np.arange(taps)[:, None] - LEAD) / RATE
        frequencies = fft.rfftfreq(taps, 1 / RATE)[:, None]
        noise = self.diffuse_noise(taps, rng) * np.sqrt(4 * np.pi * SPEED_OF_SOUND / (np.prod(self.size) * RATE))
        exponent = -_decay_rate(self.rt60) * (since_direct + distance / SPEED_OF_SOUND)
        bass, treble = (
            fft.rfft(noise * np.exp(exponent * speed) * (since_direct >= start), axis=0)
            for speed in (1, self.treble_decay)
        )
        spectrum = bass + (treble - bass) * np.clip((frequencies - 1000) / 7000, 0, 1)
        beaming = _beaming(frequencies) * mouth
        return fft.irfft(spectrum * np.sqrt((1 - beaming) ** 2 + beaming**2 / 3), taps, axis=0)

    def diffuse_noise(self, samples: int, rng: np.random.Generator) -> np.ndarray:
        """(samples, mics): white noise of unit power that comes equally from all sides."""
        spectrum = fft.rfft(rng.standard_normal((samples, self.array.mics), np.float32), axis=0)
        bands = np.array_split(spectrum, len(self._mixing))
        mixed = np.concatenate([band @ mixing.T for band, mixing in zip(bands, self._mixing, strict=True)])
        return fft.irfft(mixed, samples, axis=0)

    @cached_property
    def _mixing(self) -> np.ndarray:
        """(bands, mics, mics): square roots of the diffuse covariance, which change smoothly with frequency."""
        centres = (_MIXING_FREQUENCIES[1:] + _MIXING_FREQUENCIES[:-1]) / 2
        powers, shapes = np.linalg.eigh(self.array.diffuse_covariance(centres))
        return (shapes * np.sqrt(np.maximum(powers, 0))[:, None]) @ shapes.conj().swapaxes(1, 2)

    def _paths(self, position: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Arrival and departure directions, lengths and gains of the shortest paths, the direct one first."""
        size, origin = np.array(self.size), np.array(self.origin)
        cells = np.indices((9, 9, 9)).reshape(3, -1).T - 4
        mirrored = cells % 2 == 1
        places = (cells + mirrored) * size + np.where(mirrored, -1, 1) * (origin + position) - origin
        lengths = np.linalg.norm(places, axis=1)
        nearest = np.argsort(lengths)[: self.images + 1]
        nearest = nearest[lengths[nearest] - lengths.min() < (_EARLY_TAPS - 3 * LEAD) / RATE * SPEED_OF_SOUND]
        cells, mirrored, places, lengths = cells[nearest], mirrored[nearest], places[nearest], lengths[nearest]

        mean_free_time = 2 / (1 / size).sum() / SPEED_OF_SOUND
        losses = _decay_rate(self.rt60) * mean_free_time * np.reshape(self.wall_absorption, (3, 2))  # Eyring
        high_hits = (abs(cells) + (cells > 0)) // 2
        gains = np.exp(-(abs(cells) - high_hits) @ losses[:, 0] - high_hits @ losses[:, 1])
        arrivals = places / lengths[:, None]
        departures = np.where(mirrored, arrivals, -arrivals)

        furniture = np.reshape(self.scatterers, (-1, 4))
        outward = furniture[:, :3] - position
        out, back = np.linalg.norm(outward, axis=1), np.linalg.norm(furniture[:, :3], axis=1)
        return (
            np.vstack([arrivals, furniture[:, :3] / back[:, None]]),
            np.vstack([departures, outward / out[:, None]]),
            np.append(lengths, out + back),
            np.append(gains, furniture[:, 3]),
        )

    def _wavefront_curvature(self, position: np.ndarray) -> np.ndarray:
        """(frequencies, mics): how a near source's spherical wave differs from a plane one."""
        distance, mics = np.linalg.norm(position), self.array.positions
        ranges = np.linalg.norm(position - mics, axis=1)
        extra = ranges - distance + mics @ position / distance
        return distance / ranges * phasor(-2 * np.pi * _EARLY_FREQUENCIES[:, None] * extra / SPEED_OF_SOUND)


def _decay_rate(rt60: float) -> float:
    """Of amplitude, in nepers per second."""
    return 3 * np.log(10) / rt60


def _beaming(frequencies: np.ndarray) -> np.ndarray:
    """The cosine term of a mouth's pattern: none in the bass, and 14 dB from front to back in the treble."""
    return 0.42 * frequencies / (frequencies + 900)
