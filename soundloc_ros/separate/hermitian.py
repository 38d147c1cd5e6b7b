"""One Hermitian matrix for each bin, packed as its real part plus its imaginary part: (mics, mics, bins) float32.

The first is symmetric and the second antisymmetric, so nothing is lost, and tr(AB) is the dot product of the packed
forms. Quadratic forms and weighted covariances thus become real sums that run along the bins.
"""

import numpy as np

from soundloc_ros.jit import kernel

_TILE = 64  # bins inverted together, in the processor's first cache


def pack(matrices: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(matrices.real + matrices.imag, np.float32)


def outer(vectors: np.ndarray) -> np.ndarray:
    """(..., mics, bins) to the packed v vᴴ."""
    return pack(vectors[..., :, None, :] * vectors[..., None, :, :].conj())


@kernel
def times(packed: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """(mics, bins): each bin's matrix times its vector."""
    mics, bins = vector.shape
    result = np.zeros((mics, bins), np.complex64)
    for i in range(mics):
        for j in range(mics):
            for f in range(bins):
                upper, lower = packed[i, j, f], packed[j, i, f]
                result[i, f] += complex(upper + lower, upper - lower) * vector[j, f]
    return result * np.float32(0.5)


def mean_diagonal(packed: np.ndarray) -> np.ndarray:
    """(..., 1, 1, bins)."""
    return np.einsum("...mmf->...f", packed)[..., None, None, :] / packed.shape[-2]


@kernel
def traces(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(lefts, rights, bins): tr(AB) for each pair. With B = v vᴴ this is vᴴAv."""
    lefts, mics, _, bins = left.shape
    result = np.zeros((lefts, len(right), bins), np.float32)
    for i, j, b, a in np.ndindex(mics, mics, len(right), lefts):
        _add_product(result[a, b], left[a, i, j], right[b, i, j])
    return result


@kernel
def weighted_sums(weights: np.ndarray, packed: np.ndarray) -> np.ndarray:
    """Weights (sums, frames, bins) and one matrix a frame, to (sums, mics, mics, bins)."""
    frames, mics, _, bins = packed.shape
    result, factors = np.zeros((len(weights), mics, mics, bins), np.float32), weights.astype(np.float32)
    for i, j, frame, index in np.ndindex(mics, mics, frames, len(weights)):
        _add_product(result[index, i, j], factors[index, frame], packed[frame, i, j])
    return result


@kernel
def _add_product(total: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    for f in range(len(total)):
        total[f] += first[f] * second[f]


@kernel
def invert(packed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positive definite (count, mics, mics, bins) to their inverses and log determinants, by Gauss-Jordan."""
    count, mics, _, bins = packed.shape
    inverses, determinants = np.empty_like(packed), np.ones((count, bins))
    real, imag = np.ones((mics, mics, _TILE)), np.zeros((mics, mics, _TILE))
    for index in range(count):
        for start in range(0, bins, _TILE):
            width = min(_TILE, bins - start)
            for i in range(mics):
                for j in range(mics):
                    upper, lower = packed[index, i, j, start:], packed[index, j, i, start:]
                    for f in range(width):
                        real[i, j, f], imag[i, j, f] = (upper[f] + lower[f]) / 2, (upper[f] - lower[f]) / 2
            _invert_in_place(real, imag, determinants[index, start : start + width])
            for i in range(mics):
                for j in range(mics):
                    result = inverses[index, i, j, start:]
                    for f in range(width):
                        result[f] = real[i, j, f] + imag[i, j, f]
    return inverses, np.log(determinants).astype(np.float32)


@kernel
def _invert_in_place(real: np.ndarray, imag: np.ndarray, determinant: np.ndarray) -> None:
    mics, width = len(real), len(determinant)
    row_real, row_imag = np.empty((mics, width)), np.empty((mics, width))
    lead_real, lead_imag = np.empty(width), np.empty(width)
    for pivot in range(mics):
        for f in range(width):
            determinant[f] *= real[pivot, pivot, f]
            lead_real[f] = 1 / real[pivot, pivot, f]
            real[pivot, pivot, f], imag[pivot, pivot, f] = 1, 0
        for j in range(mics):
            for f in range(width):
                row_real[j, f], row_imag[j, f] = real[pivot, j, f] * lead_real[f], imag[pivot, j, f] * lead_real[f]
        for i in range(mics):
            for f in range(width):
                lead_real[f], lead_imag[f] = real[i, pivot, f], imag[i, pivot, f]
                real[i, pivot, f] = imag[i, pivot, f] = 0
            for j in range(mics):
                for f in range(width):
                    if i == pivot:
                        real[i, j, f], imag[i, j, f] = row_real[j, f], row_imag[j, f]
                    else:
                        real[i, j, f] -= lead_real[f] * row_real[j, f] - lead_imag[f] * row_imag[j, f]
                        imag[i, j, f] -= lead_real[f] * row_imag[j, f] + lead_imag[f] * row_real[j, f]
