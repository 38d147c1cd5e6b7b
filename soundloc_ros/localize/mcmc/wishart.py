"""Complex normal and Wishart distributions, over stacks of matrices."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from soundloc_ros.localize.covariance import adjoint


def complex_normal(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Circular, of unit power."""
    return rng.normal(0, np.sqrt(0.5), (*shape, 2)).view(np.complex128)[..., 0]


def draw_wishart(freedom: ArrayLike, rate: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Wishart(freedom, rate⁻¹), whose mean is freedom · rate⁻¹. Its inverse is the inverse Wishart of eq. 10.

    `rate` is (..., size, size), and `freedom`, which must exceed size - 1, broadcasts to (...,).
    """
    *stack, size, _ = rate.shape
    diagonal, (rows, columns) = np.arange(size), np.tril_indices(size, -1)
    bartlett = np.zeros(rate.shape, np.complex128)
    bartlett[..., rows, columns] = complex_normal((*stack, len(rows)), rng)
    bartlett[..., diagonal, diagonal] = np.sqrt(
        rng.standard_gamma(np.asarray(freedom)[..., None] - diagonal, (*stack, size))
    )
    root = np.linalg.solve(adjoint(np.linalg.cholesky(rate)), bartlett)
    return root @ adjoint(root)


def log_multivariate_gamma(freedom: np.ndarray, size: int) -> np.ndarray:
    """Γ_M of eq. 19, without its constant factor."""
    return gammaln(freedom[..., None] - np.arange(size)).sum(axis=-1)


def log_determinant(matrices: np.ndarray) -> np.ndarray:
    return np.linalg.slogdet(matrices)[1]
