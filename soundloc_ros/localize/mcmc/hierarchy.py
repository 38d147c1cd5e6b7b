"""The level above the blocks: the noise covariance K0 that they share, and how closely they keep to it, nu0."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from soundloc_ros.localize.mcmc.wishart import draw_wishart, log_determinant, log_multivariate_gamma

Pooling = Literal["wishart", "harm", "arith", "reg"]
_NU0_DECAY = 0.01  # alpha of eq. 19


@dataclass(frozen=True)
class Hierarchy:
    """The defaults are the paper's, where it gives them. Powers are relative to data of unit power."""

    pooling: Pooling = "wishart"  # the variants of Fig. 7
    nu0: float | None = 100.0  # None: sample it
    eta: float = 1.0  # K0 is Wishart(eta, psi · I) a priori
    psi: float = 1.0
    regularizer: float = 0.01  # "reg" holds K0 at this times I

    def shared_noise(self, precisions: np.ndarray, nu0: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """K0 (groups, mics, mics), given each K_j⁻¹ (groups, blocks, mics, mics) and nu0 (groups,)."""
        groups, blocks, mics, _ = precisions.shape
        if self.pooling == "reg":
            return np.tile(self.regularizer * np.eye(mics), (groups, 1, 1))
        if self.pooling == "arith":
            return np.linalg.inv(precisions).mean(axis=1)
        freedom = self.eta + blocks * nu0
        rate = np.eye(mics) / self.psi + nu0[:, None, None] * precisions.sum(axis=1)  # eq. 18, inverted
        if self.pooling == "harm":
            return freedom[:, None, None] * np.linalg.inv(rate)  # the mean of eq. 17
        return draw_wishart(freedom, rate, rng)  # eq. 17


def nu0_likelihood(precisions: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """(groups, grid): the log of eq. 19's product over the blocks, on `nu0_grid`."""
    _, blocks, mics, _ = precisions.shape
    grid, _ = nu0_grid(mics)
    ratios = shared[:, None] @ precisions
    closeness = (log_determinant(ratios) - np.einsum("...mm->...", ratios).real).sum(axis=1)
    return grid * closeness[:, None] + blocks * (mics * grid * np.log(grid) - log_multivariate_gamma(grid, mics))


def draw_nu0(log_likelihood: np.ndarray, mics: int, rng: np.random.Generator) -> np.ndarray:
    """(groups,). Eq. 19 has one dimension, so a grid samples it exactly."""
    grid, log_prior = nu0_grid(mics)
    return grid[np.argmax(log_likelihood + log_prior + rng.gumbel(size=log_likelihood.shape), axis=-1)]


@cache
def nu0_grid(mics: int) -> tuple[np.ndarray, np.ndarray]:
    """The values that nu0 can take, and the log of each one's prior mass, up to a constant."""
    grid = np.geomspace(mics, 2000, 200)
    return grid, np.log(grid) - _NU0_DECAY * grid
