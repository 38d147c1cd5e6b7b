"""How an array responds to a plane wave."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np
from scipy.special import spherical_jn, spherical_yn

SPEED_OF_SOUND = 343.0  # m/s


class Manifold(Protocol):
    @property
    def elevations(self) -> tuple[float, float]:
        """The lowest and highest elevation at which the response is known, in radians."""

    def covers(self, directions: np.ndarray) -> np.ndarray:
        """(directions,): where the response is known."""

    def response(self, directions: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        """(frequencies, directions, mics) complex64, of magnitude near 1. A nearer microphone leads in phase."""

    def subset(self, mics: np.ndarray) -> "Manifold":
        """The manifold of these microphones alone."""


@dataclass(frozen=True, eq=False)
class FreeField:
    """Microphones in the open."""

    positions: np.ndarray  # (mics, 3), m
    elevations = (-np.pi / 2, np.pi / 2)

    def covers(self, directions: np.ndarray) -> np.ndarray:
        return np.ones(len(directions), bool)

    def subset(self, mics: np.ndarray) -> "FreeField":
        return type(self)(self.positions[mics])

    def response(self, directions: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        lead = directions @ self.positions.T / SPEED_OF_SOUND
        return phasor(np.multiply.outer(2 * np.pi * frequencies, lead, dtype=np.float32))


class RigidSphere(FreeField):
    """Microphones on a hard sphere that is centred on the origin."""

    def response(self, directions: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        radii = np.linalg.norm(self.positions, axis=1)
        modes = _sphere_modes(tuple(2 * np.pi * frequencies * radii.mean() / SPEED_OF_SOUND))
        cosines = (directions @ (self.positions.T / radii)).astype(np.float32)
        legendre = np.polynomial.legendre.legvander(cosines, modes.shape[1] - 1)
        return np.tensordot(modes, legendre.astype(np.complex64), axes=(1, 2))


@lru_cache(maxsize=8)
def _sphere_modes(sizes: tuple[float, ...]) -> np.ndarray:
    """(sizes, orders): the weight of each Legendre polynomial in the pressure on a sphere of size ka."""
    size = np.maximum(sizes, 1e-3)[:, None]
    orders = np.arange(int(1.2 * size.max()) + 10)
    # Orders far above ka add nothing, and their Hankel functions overflow.
    heard = orders < 1.2 * size + 10
    order = orders * heard
    hankel_slope = spherical_jn(order, size, derivative=True) - 1j * spherical_yn(order, size, derivative=True)
    return (heard * (2 * order + 1) * 1j ** (order - 1) / (size**2 * hankel_slope)).astype(np.complex64)


def phasor(phase: np.ndarray) -> np.ndarray:
    """exp(j * phase) as complex64, several times faster than the complex exponential."""
    phase = phase.astype(np.float32, copy=False)
    result = np.empty(phase.shape, np.complex64)
    result.real, result.imag = np.cos(phase), np.sin(phase)
    return result
