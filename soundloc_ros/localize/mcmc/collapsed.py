"""The sampler that users get: the source signals and each block's covariance are integrated out.

The inverse Wishart prior of eq. 10 is put on a block's whole covariance (eq. 3) and not on its noise alone. Its scale
is Ψ = nu0 · level · (K0 + A diag(SNR) Aᴴ), so that, with R the block's scatter matrix over L frames,

    p(Z | θ, SNR, level) ∝ |Ψ|^nu0 / |Ψ + R|^(nu0 + L).

The block may then stray from the model as early reflections make it stray, in step with the sources. The SNRs have a
proper prior, so a source that is not needed costs evidence, and there is no κ. The level's prior is scale-free.
"""

from dataclasses import dataclass

import numpy as np

from soundloc_ros.arrays.grid import Grid
from soundloc_ros.localize.covariance import adjoint, loaded, normalized, whitened_eigenvectors
from soundloc_ros.localize.mcmc.hierarchy import draw_nu0, nu0_grid
from soundloc_ros.localize.mcmc.moves import THINNING, run_chain
from soundloc_ros.localize.mcmc.posterior import ABSENT, Draws, columns_at
from soundloc_ros.localize.mcmc.wishart import log_multivariate_gamma

_ELEVATION_STD = 0.6  # rad, a priori: most sources are near the horizon
_STRIDE = np.radians(5)  # of a typical step in azimuth
_FLOOR = 1e-5  # of a block's power: no manifold is good enough to explain more
_DOUBT = 0.6  # a K0 learnt freely shrinks along the errors that the directions absorb
_LEARNING_SWEEPS, _MOVES_PER_SWEEP = 15, 100


@dataclass
class CollapsedState:
    points: np.ndarray  # (groups, blocks, slots): indices into the grid, the ABSENT slots last
    logs: np.ndarray  # (groups, blocks, slots + 1): log SNRs, then the log of the noise's share of the block's power


class CollapsedSampler:
    """Covariances are (groups, blocks, mics, mics) at any gain, and K0 is (groups, mics, mics) of about unit power."""

    def __init__(self, grid: Grid, steering: np.ndarray, frames: float, counts: tuple[int, int]) -> None:
        """`steering` is (groups, points, mics), `frames` a block's independent frames, `counts` the range of counts."""
        self.steering, self.frames, self.counts = steering.astype(np.complex64, copy=False), frames, counts
        self.grid = grid
        widths = np.linalg.norm(grid.steps[:, 0], axis=1)
        prior = widths * np.exp(-0.5 * (np.arcsin(grid.directions[:, 2].clip(-1, 1)) / _ELEVATION_STD) ** 2)
        self.prior = prior / prior.sum()
        self._stride = max(_STRIDE / widths.max(), 1.0)

    def run(
        self, covariance: np.ndarray, room: np.ndarray, nu0: float | None, moves: int, rng: np.random.Generator
    ) -> Draws:
        """Learn K0 from each group's blocks, starting at `room`, then sample. A `nu0` of None is sampled too."""
        groups, _, mics, _ = covariance.shape
        shared, freedom = room, np.full(groups, nu0 or default_nu0(mics), float)
        state = self.start(covariance, shared, rng)
        for _ in range(_LEARNING_SWEEPS):
            self.advance(state, covariance, shared, freedom, _MOVES_PER_SWEEP, rng)
            surprise = self.surprise(state, covariance, shared, freedom)
            shared = relearnt(shared, surprise.mean(axis=1), room)
            if nu0 is None:
                freedom = draw_nu0(self.nu0_likelihood(state, covariance, shared), mics, rng)
        return self.advance(state, covariance, shared, freedom, moves, rng)

    def start(self, covariance: np.ndarray, shared: np.ndarray, rng: np.random.Generator) -> CollapsedState:
        """As few sources as are allowed, anywhere, in noise as strong as the middle eigenvalue."""
        fewest, most = self.counts
        points = np.full((*covariance.shape[:2], most), ABSENT)
        points[..., :fewest] = rng.choice(len(self.prior), points[..., :fewest].shape, p=self.prior)
        logs = np.zeros((*covariance.shape[:2], most + 1))
        logs[..., -1] = np.log(np.einsum("gmn,gbnm->gb", np.linalg.inv(shared), loaded(covariance, _FLOOR)).real)
        logs[..., -1] -= np.log(2 * covariance.shape[-1])
        return CollapsedState(points, logs)

    def advance(
        self,
        state: CollapsedState,
        covariance: np.ndarray,
        shared: np.ndarray,
        nu0: np.ndarray,
        moves: int,
        rng: np.random.Generator,
    ) -> Draws:
        """Make that many moves in each block, with K0 and nu0 (groups,) held."""
        eigenvalues, vectors = whitened_eigenvectors(self._scatter(covariance), shared[:, None])
        bases = vectors.conj().astype(np.complex64)
        groups, blocks, slots = state.points.shape
        draws, acceptance = np.empty((groups, blocks, moves // THINNING, slots), np.int16), np.empty((groups, blocks))
        for at in np.ndindex(groups, blocks):
            acceptance[at] = run_chain(
                self.steering[at[0]] @ bases[at],
                eigenvalues[at],
                self.frames,
                nu0[at[0]],
                self.counts,
                self.prior,
                self.grid.neighbours,
                self._stride,
                state.points[at],
                state.logs[at],
                draws[at],
                rng,
            )
        return Draws(draws, acceptance, shared, nu0)

    def surprise(
        self, state: CollapsedState, covariance: np.ndarray, shared: np.ndarray, nu0: np.ndarray
    ) -> np.ndarray:
        """(groups, blocks, mics, mics): each block's expected precision given its data (eq. 11), less that before."""
        model, scatter = self._model_and_scatter(state, covariance, shared)
        nu0 = nu0[:, None, None, None]
        return (nu0 + self.frames) * np.linalg.inv(nu0 * model + scatter) - np.linalg.inv(model)

    def nu0_likelihood(self, state: CollapsedState, covariance: np.ndarray, shared: np.ndarray) -> np.ndarray:
        """(groups, grid): eq. 19's log likelihood, with each block's covariance integrated out."""
        model, scatter = self._model_and_scatter(state, covariance, shared)
        eigenvalues, _ = whitened_eigenvectors(scatter, model)
        _, blocks, mics = eigenvalues.shape
        grid, _ = nu0_grid(mics)
        constant = log_multivariate_gamma(grid + self.frames, mics) - log_multivariate_gamma(grid, mics)
        misfit = np.log1p(eigenvalues[..., None] / grid).sum(axis=(1, 2))
        return blocks * (constant - mics * self.frames * np.log(grid)) - (grid + self.frames) * misfit

    def _scatter(self, covariance: np.ndarray) -> np.ndarray:
        return self.frames * loaded(covariance, _FLOOR)

    def _model_and_scatter(
        self, state: CollapsedState, covariance: np.ndarray, shared: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """K0 + A diag(SNR) Aᴴ, and R, both in units of the block's noise level."""
        sources = columns_at(self.steering, state.points) * np.exp(state.logs[..., None, :-1] / 2)
        model = shared[:, None] + sources @ adjoint(sources)
        return model, self._scatter(covariance) * np.exp(-state.logs[..., -1, None, None])


def default_nu0(mics: int) -> float:
    """The prior needs a degree of freedom for each microphone. The rest are worth about one block of data."""
    return mics + 16.0


def relearnt(shared: np.ndarray, surprise: np.ndarray, room: np.ndarray, rate: np.ndarray | float = 1.0) -> np.ndarray:
    """A step towards the most likely K0: the harmonic mean of eq. 18, with K0⁻¹ + surprise in the place of K_j⁻¹.

    A share comes from the typical `room`, as eta's does in eq. 17. `rate` is the weight of the blocks that surprised.
    """
    harmonic = normalized(np.linalg.inv(np.linalg.inv(shared) + rate * surprise))
    return harmonic + rate * _DOUBT * (room - harmonic)
