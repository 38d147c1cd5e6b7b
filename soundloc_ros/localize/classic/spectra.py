"""Spatial spectra. Covariances are (..., mics, mics), `steering` is (..., points, mics) of unit norm, and each result
is (..., points)."""

import numpy as np

from soundloc_ros.localize.covariance import adjoint, loaded, whitened_eigenvectors

_LOAD = 1e-3  # keeps a covariance of few frames invertible
_ISOTROPIC_LOAD = 0.1
_SPANNED = 1e-4  # a steering vector with no more than this outside a subspace lies in it


def unit_norm(steering: np.ndarray) -> np.ndarray:
    return steering / np.maximum(np.linalg.norm(steering, axis=-1, keepdims=True), 1e-12)


def delay_and_sum(covariance: np.ndarray, steering: np.ndarray) -> np.ndarray:
    """aᴴRa: eq. 38 with Q = I. Given the weights of another beamformer in place of `steering`, it is that one's."""
    return _real_dot(steering, steering @ covariance.swapaxes(-1, -2).astype(steering.dtype))


def isotropic_weights(steering: np.ndarray) -> np.ndarray:
    """(..., points, mics): w of eq. 38, with Q the sound that comes equally from all the points."""
    field = loaded(steering.swapaxes(-1, -2) @ steering.conj(), _ISOTROPIC_LOAD)
    weights = steering @ np.linalg.inv(field).swapaxes(-1, -2).astype(steering.dtype)
    return weights / np.maximum(_real_dot(steering, weights), 1e-12)[..., None]


def minimum_variance(covariance: np.ndarray, steering: np.ndarray) -> np.ndarray:
    """Eq. 38 with Q = R, over the covariance's power."""
    return 1 / np.maximum(delay_and_sum(np.linalg.inv(loaded(covariance, _LOAD)), steering), 1e-12)


def music(covariance: np.ndarray, steering: np.ndarray, count: int, noise: np.ndarray) -> np.ndarray:
    """Eq. 37 in the space that whitens `noise`: GEVD, or SEVD where that is I."""
    _, vectors = whitened_eigenvectors(covariance, loaded(noise, _LOAD))
    projections = steering @ vectors.conj().astype(steering.dtype)
    signal, rest = projections[..., -count:], projections[..., :-count]
    signal_power = _real_dot(signal, signal)
    return 1 + signal_power / np.maximum(_real_dot(rest, rest), 1e-7 * signal_power + 1e-30)


def likelihood_gain(covariance: np.ndarray, steering: np.ndarray, held: np.ndarray) -> np.ndarray:
    """How much the trace in eq. 36 grows when each point joins the sources `held` (..., sources, mics)."""
    basis = np.linalg.qr(held.swapaxes(-1, -2))[0]
    covariance = covariance.astype(steering.dtype)
    heard = covariance @ basis
    inside = steering @ basis.conj()
    shared = 2 * (steering @ heard.conj()) - inside @ (adjoint(basis) @ heard).swapaxes(-1, -2)
    outside = 1 - _real_dot(inside, inside)
    gain = delay_and_sum(covariance, steering) - _real_dot(inside, shared)
    return np.where(outside > _SPANNED, gain / np.maximum(outside, _SPANNED), 0)


def highest_peaks(spectrum: np.ndarray, neighbours: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(..., count) points, the highest first, and whether each is a peak: there may be fewer than asked for."""
    heights = np.where(spectrum >= spectrum[..., neighbours.reshape(-1, 4).T].max(axis=-2), spectrum, -np.inf)
    points = np.argsort(-heights, axis=-1, kind="stable")[..., :count]
    return points, np.take_along_axis(heights, points, axis=-1) > -np.inf


def _real_dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Re(firstᴴ second) along the last axis."""
    return np.einsum("...m,...m->...", first.view(first.real.dtype), second.view(second.real.dtype))
