"""Spatial covariances of whole blocks, for the methods that work from them."""

import numpy as np

from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.framing import Framing

SILENT = 1e-30  # a bin with less power holds only rounding errors
_WHITE_SHARE = 0.5  # against diffuse sound
_MEMORY_BLOCKS = 20  # Asano's J


def adjoint(matrices: np.ndarray) -> np.ndarray:
    return matrices.conj().swapaxes(-1, -2)


def covariance_of(frames: np.ndarray) -> np.ndarray:
    """(..., mics, frames) to (..., mics, mics): eq. 35, divided by the number of frames."""
    frames = np.ascontiguousarray(frames, np.complex128)
    return frames @ adjoint(frames) / frames.shape[-1]


def power_of(covariance: np.ndarray) -> np.ndarray:
    """(..., mics, mics) to (...,): the mean microphone's power."""
    return np.einsum("...mm->...", covariance).real / covariance.shape[-1]


def normalized(covariance: np.ndarray) -> np.ndarray:
    """Scaled to unit power. Silence stays zero."""
    return covariance / np.maximum(power_of(covariance), SILENT)[..., None, None]


def loaded(covariance: np.ndarray, share: float) -> np.ndarray:
    """Scaled to unit power, with that much white noise added so that it has an inverse."""
    return normalized(covariance) + share * np.eye(covariance.shape[-1])


def whitened_eigenvectors(covariance: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solve R e = λ K e. Rising eigenvalues (..., mics), and the columns e (..., mics, mics), with eᴴ K e = 1."""
    whitener = np.linalg.inv(np.linalg.cholesky(noise))
    values, vectors = np.linalg.eigh(whitener @ covariance @ adjoint(whitener))
    return values, adjoint(whitener) @ vectors


def independent_frames(framing: Framing) -> float:
    """How many independent frames would give a block's covariance the same variance as its overlapping ones do."""
    hann = np.hanning(framing.frame + 1)[:-1]
    overlaps = np.correlate(hann, hann, "full")[framing.frame - 1 :: framing.hop] / (hann @ hann)
    return float(framing.block_frames / (2 * overlaps @ overlaps - 1))


def typical_room(array: MicArray, frequencies: np.ndarray) -> np.ndarray:
    """(bins, mics, mics) of unit power: diffuse sound, and a white part for early echoes and the manifold's errors."""
    return normalized(loaded(array.diffuse_covariance(frequencies).astype(np.complex128), _WHITE_SHARE))


class Background:
    """What a room sounds like between events: the last blocks' covariance, weighted towards the quiet ones."""

    def __init__(self, bins: int, mics: int) -> None:
        self._shapes = np.zeros((bins, _MEMORY_BLOCKS, mics * mics), np.complex64)  # each of unit power
        self._powers = np.full((bins, _MEMORY_BLOCKS), np.inf)  # infinite where nothing was heard
        self._oldest = 0
        self.freshness = np.ones(bins)  # 1, unless the last block was quieter than the one before, as echoes are
        self.covariance = np.zeros((bins, mics, mics), np.complex128)

    def update(self, covariance: np.ndarray) -> None:
        """Take the next block's (bins, mics, mics)."""
        power = power_of(covariance)
        self._shapes[:, self._oldest] = normalized(covariance).reshape(len(power), -1)
        self._powers[:, self._oldest] = np.where(power > SILENT, power, np.inf)
        self.freshness = np.sqrt(np.minimum(power / np.nan_to_num(self._powers[:, self._oldest - 1], posinf=SILENT), 1))
        self._oldest = (self._oldest + 1) % _MEMORY_BLOCKS
        quietest = np.nan_to_num(self._powers.min(axis=1, keepdims=True), posinf=0)
        quietness = quietest / self._powers  # a block's weight is the square of this
        level = quietest / np.maximum((quietness**2).sum(axis=1, keepdims=True), 1)
        shape = quietness[:, None].astype(np.complex64) @ self._shapes
        self.covariance = (level * shape[:, 0]).reshape(covariance.shape)

    def fill(self, covariance: np.ndarray) -> None:
        """As if this had been heard all along."""
        for _ in range(_MEMORY_BLOCKS):
            self.update(covariance)

    def novelty(self, covariance: np.ndarray) -> np.ndarray:
        """(bins,): the share of a block's power that lies above the background and its usual swings."""
        power = power_of(covariance)
        return np.maximum(1 - 2 * power_of(self.covariance) / np.maximum(power, SILENT), 0) * (power > SILENT)
