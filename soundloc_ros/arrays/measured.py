"""A manifold from responses that were measured in some directions, interpolated to the rest.

A response turns quickly with direction, but nearly all of that is each microphone's delay. The delays are taken out,
what remains is smooth enough to interpolate, and they are put back.
"""

from dataclasses import dataclass, replace

import numpy as np

from soundloc_ros.arrays.manifolds import SPEED_OF_SOUND, FreeField, phasor
from soundloc_ros.doa import angles, wrap
from soundloc_ros.errors import InputError
from soundloc_ros.stft import HIGHEST_RATE, LOWEST_RATE

LARGEST_UNPACKED = 256 * 2**20  # bytes of responses in one file or folder
MOST_MEASUREMENTS = 20000
_MOST_KEPT = 400  # directions; over a whole sphere they are then 10 degrees apart
_SPACING_HZ = 31.25
_FREQUENCIES = np.arange(257) * _SPACING_HZ
_WIDEST_GAP = np.radians(91)  # in azimuth, that is bridged
_AZIMUTH_MARGIN, _ELEVATION_MARGIN = np.radians([5, 22.5])
_NUGGET = 1e-4  # the measurements' noise, which keeps close ones from pulling the interpolation apart


@dataclass(frozen=True, eq=False)
class Responses:
    """The direct sound from each direction. Each may have its own delay, gain and colour, common to the microphones."""

    directions: np.ndarray  # (measurements, 3), from the array towards the source
    impulse_responses: np.ndarray  # (measurements, mics, taps)
    rate: float  # Hz

    def __post_init__(self) -> None:
        if not LOWEST_RATE <= self.rate <= HIGHEST_RATE:
            raise InputError(f"the responses' rate must be {LOWEST_RATE} to {HIGHEST_RATE} Hz, not {self.rate:g}")
        if not (np.isfinite(self.impulse_responses).all() and np.isfinite(self.directions).all()):
            raise InputError("the responses or their directions hold numbers that are not finite")
        if not self.directions.any(axis=1).all():
            raise InputError("a source lies at the array's origin, so it has no direction")
        if not self.impulse_responses.any(axis=(1, 2)).all():
            raise InputError("one of the responses is silent")


def check_size(measurements: int, unpacked_bytes: float) -> None:
    """For readers to call before they unpack anything."""
    if measurements > MOST_MEASUREMENTS:
        raise InputError(f"it has {measurements} directions, and the limit is {MOST_MEASUREMENTS}")
    if unpacked_bytes > LARGEST_UNPACKED:
        raise InputError(f"it unpacks to more than the limit of {LARGEST_UNPACKED >> 20} MiB")


@dataclass(frozen=True, eq=False)
class MeasuredManifold:
    directions: np.ndarray  # (measurements, 3)
    acoustic: FreeField  # the open array whose delays fit the measured ones best
    remainders: np.ndarray  # (frequencies, measurements, mics) complex64: the responses without those delays
    precision: np.ndarray  # (measurements, measurements): the inverse of their `_similarity`
    elevations: tuple[float, float]

    @classmethod
    def of(cls, responses: Responses, positions: np.ndarray) -> "MeasuredManifold":
        """`positions` (mics, 3) need only be rough. They supply what the measured directions leave open."""
        if (mics := responses.impulse_responses.shape[1]) != len(positions):
            raise InputError(f"the responses are of {mics} microphones, but x, y and z list {len(positions)}")
        directions = responses.directions / np.linalg.norm(responses.directions, axis=1, keepdims=True)
        kept = _spread_out(directions)
        if len(kept) < 3:
            raise InputError(f"a measured manifold needs at least 3 directions, not {len(kept)}")
        directions, spectra = directions[kept], _spectra(responses.impulse_responses[kept], responses.rate)

        highest_hz = min(0.475 * responses.rate, _FREQUENCIES[-1])  # the converters' filters spoil what is above
        leads = _leads(spectra, highest_hz, longest=2 * np.ptp(positions, axis=0).max() / SPEED_OF_SOUND + 1e-3)
        acoustic = FreeField(_fitted_positions(directions, leads * SPEED_OF_SOUND, positions))
        remainders = spectra * acoustic.response(directions, _FREQUENCIES).conj()
        remainders *= phasor(-np.angle(remainders.sum(axis=2, keepdims=True)))  # the loudspeaker's phase and distance
        remainders = remainders[np.clip(np.arange(len(_FREQUENCIES)), 1, int(highest_hz / _SPACING_HZ))]
        precision = np.linalg.inv(_similarity(directions, directions) + _NUGGET * np.eye(len(directions)))
        return cls(directions, acoustic, remainders, precision, _span(directions, positions))

    def covers(self, directions: np.ndarray) -> np.ndarray:
        azimuth, elevation = angles(directions)
        measured = np.sort(angles(self.directions[abs(self.directions[:, 2]) < 0.999])[0])
        measured = np.concatenate([measured[-1:] - 2 * np.pi, measured, measured[:1] + 2 * np.pi])
        after = np.searchsorted(measured, wrap(azimuth)).clip(1)
        behind, ahead = wrap(azimuth) - measured[after - 1], measured[after] - wrap(azimuth)
        around = (behind + ahead < _WIDEST_GAP) | (np.minimum(behind, ahead) < _AZIMUTH_MARGIN)
        low, high = self.elevations
        return around & (low - 0.02 < elevation) & (elevation < high + 0.02)

    def subset(self, mics: np.ndarray) -> "MeasuredManifold":
        return replace(self, acoustic=self.acoustic.subset(mics), remainders=self.remainders[..., mics])

    def response(self, directions: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        """Far from any measurement, this fades to the mean remainder with the fitted delays."""
        weights = _similarity(directions, self.directions) @ self.precision  # kriging
        weights += (1 - weights.sum(axis=1, keepdims=True)) / len(self.directions)
        place = np.clip(frequencies / _SPACING_HZ, 0, len(_FREQUENCIES) - 1.001)
        below, share = place.astype(int), (place % 1).astype(np.float32)[:, None, None]
        table = np.ascontiguousarray(self.remainders[below] * (1 - share) + self.remainders[below + 1] * share)
        response = (weights.astype(np.float32) @ table.view(np.float32)).view(np.complex64)
        for start in range(0, len(frequencies), 8):  # a few at a time stay in the cache
            response[start : start + 8] *= self.acoustic.response(directions, frequencies[start : start + 8])
        return response


def _similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A Matern 3/2 kernel on the chord, which interpolates much as a cubic spline does."""
    distance = np.sqrt(np.maximum(2 - 2 * first @ second.T, 0))
    return (1 + distance) * np.exp(-distance)


def _spread_out(directions: np.ndarray) -> np.ndarray:
    """Indices of at most `_MOST_KEPT` distinct directions, each next one the farthest from those before."""
    kept: list[int] = []
    nearest = np.full(len(directions), -1.0)
    while len(kept) < _MOST_KEPT and nearest.min(initial=1) < np.cos(np.radians(0.5)):
        kept.append(int(nearest.argmin()))
        nearest = np.maximum(nearest, directions @ directions[kept[-1]])
    return np.sort(kept).astype(int)


def _spectra(impulse_responses: np.ndarray, rate: float) -> np.ndarray:
    """(frequencies, measurements, mics), of unit mean power over the microphones."""
    scaled = (impulse_responses / abs(impulse_responses).max(axis=(1, 2), keepdims=True)).astype(np.float32)
    spectra = np.zeros((len(_FREQUENCIES), *scaled.shape[:2]), np.complex64)
    for start in range(0, scaled.shape[2], 4096):
        piece = scaled[..., start : start + 4096]
        cycles = np.outer(_FREQUENCIES, (start + np.arange(piece.shape[2])) / rate) % 1
        spectra += np.tensordot(phasor(-2 * np.pi * cycles), piece, axes=(1, 2))
    return spectra / np.sqrt((abs(spectra) ** 2).mean(axis=2, keepdims=True) + 1e-30)


def _leads(spectra: np.ndarray, highest_hz: float, longest: float) -> np.ndarray:
    """(measurements, mics), s, of zero mean: from the peak of each one's correlation with the loudest microphone."""
    band = (_FREQUENCIES > 100) & (highest_hz > _FREQUENCIES)
    loudest = (abs(spectra[band]) ** 2).sum(axis=0).argmax(axis=1)
    cross = spectra * spectra[:, np.arange(len(loudest)), loudest, None].conj()
    longest = min(longest, 0.5 / _SPACING_HZ)
    trials = np.arange(-longest, longest, 8e-6)
    cross, turns = cross[band], 2 * np.pi * np.outer(_FREQUENCIES[band], trials).astype(np.float32)
    correlation = np.tensordot(
        np.concatenate([cross.real, cross.imag]), np.concatenate([np.cos(turns), np.sin(turns)]), axes=(0, 0)
    )
    leads = trials[correlation.argmax(axis=2)]
    return leads - leads.mean(axis=1, keepdims=True)


def _fitted_positions(directions: np.ndarray, paths: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Least squares on `paths` (measurements, mics) in metres, drawn towards the stated positions, enlarged to fit.

    Sound takes a longer way round a body, so the array seems larger than it is.
    """
    directions, paths = directions - directions.mean(axis=0), paths - paths.mean(axis=0)
    positions = positions - positions.mean(axis=0)
    stated = directions @ positions.T
    prior = positions * np.clip((stated * paths).sum() / ((stated**2).sum() + 1e-12), 1, 2)
    normal = directions.T @ directions + 0.01 * len(directions) * np.eye(3)
    return prior + np.linalg.solve(normal, directions.T @ (paths - directions @ prior.T)).T


def _span(directions: np.ndarray, positions: np.ndarray) -> tuple[float, float]:
    """The elevations to search. A tall array would mishear a talker just off the measured ones, so it looks further."""
    elevations = angles(directions)[1]
    extents = np.ptp(positions, axis=0)
    margin = _ELEVATION_MARGIN if extents[2] > 0.1 * extents.max() else 0.0
    return float(max(elevations.min() - margin, -np.pi / 2)), float(min(elevations.max() + margin, np.pi / 2))
