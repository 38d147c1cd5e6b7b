"""The paper's own sampler: Gibbs steps for signals and noise, and Metropolis steps for directions and their count."""

from dataclasses import dataclass, field

import numpy as np

from soundloc_ros.localize.covariance import adjoint
from soundloc_ros.localize.mcmc.hierarchy import Hierarchy, draw_nu0, nu0_likelihood
from soundloc_ros.localize.mcmc.posterior import ABSENT, Draws, columns_at
from soundloc_ros.localize.mcmc.wishart import complex_normal, draw_wishart, log_determinant


@dataclass
class GibbsState:
    points: np.ndarray  # (groups, blocks, slots): θ_j as indices into the directions, the ABSENT slots last
    precisions: np.ndarray  # (groups, blocks, mics, mics): K_j⁻¹
    shared: np.ndarray  # (groups, mics, mics): K0
    nu0: np.ndarray  # (groups,)


@dataclass(frozen=True, eq=False)
class GibbsSampler:
    """Over one row of directions. Powers are relative to data of unit power."""

    steering: np.ndarray  # (groups, points, mics)
    counts: tuple[int, int]  # the fewest and the most sources; reversible jump runs if they differ
    hierarchy: Hierarchy = field(default_factory=Hierarchy)
    source_power: float = 1e4  # Φ0 over I. The paper's is flat; about 1 makes it a proper prior
    kappa: float | None = None  # in place of L in eq. 22. None: the exact ratio, which needs a proper prior
    step: float = 2.0  # the standard deviation of eq. 12, in points

    def run(self, frames: np.ndarray, start: np.ndarray, iterations: int, rng: np.random.Generator) -> Draws:
        """Every iteration's directions, for `frames` (groups, blocks, mics, frames), from the points `start`."""
        groups, blocks, mics, _ = frames.shape
        precisions = np.tile(np.eye(mics, dtype=complex), (groups, blocks, 1, 1))
        nu0 = np.full(groups, self.hierarchy.nu0 or 100.0)
        state = GibbsState(start, precisions, self.hierarchy.shared_noise(precisions, nu0, rng), nu0)
        points, accepted = np.empty((groups, blocks, iterations, start.shape[-1]), np.int16), np.zeros((groups, blocks))
        for iteration in range(iterations):
            accepted += self.sweep(state, frames, rng)
            points[:, :, iteration] = state.points
        return Draws(points, accepted / iterations, state.shared, state.nu0)

    def sweep(self, state: GibbsState, frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One iteration of sections III-F and IV-E. Returns (groups, blocks): whose move was accepted."""
        signals = self._draw_signals(state, frames, rng)
        residual = frames - columns_at(self.steering, state.points) @ signals
        prior = state.nu0[:, None, None] * state.shared
        rate = prior[:, None] + residual @ adjoint(residual)  # eq. 6
        state.precisions = draw_wishart(state.nu0[:, None] + frames.shape[-1], rate, rng)  # eq. 11

        proposed = self._propose(state.points, rng)
        if self.counts[0] == self.counts[1]:
            moved = frames - columns_at(self.steering, proposed) @ signals
            log_ratio = _misfit(residual, state.precisions) - _misfit(moved, state.precisions)  # eq. 14
        else:
            log_ratio = self._evidence(proposed, state, frames) - self._evidence(state.points, state, frames)  # eq. 22
        accepted = (log_ratio > -rng.standard_exponential(log_ratio.shape)) & (proposed != state.points).any(axis=-1)
        state.points = np.where(accepted[..., None], proposed, state.points)  # eq. 13

        state.shared = self.hierarchy.shared_noise(state.precisions, state.nu0, rng)
        if self.hierarchy.nu0 is None:
            state.nu0 = draw_nu0(nu0_likelihood(state.precisions, state.shared), frames.shape[-2], rng)
        return accepted

    def _matched(self, points: np.ndarray, state: GibbsState, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Φ_j of eq. 9, and AᴴK⁻¹Z. An absent source's column is zero, which leaves its signal at the prior."""
        columns = columns_at(self.steering, points)
        filters = adjoint(columns) @ state.precisions
        return np.linalg.inv(filters @ columns + np.eye(points.shape[-1]) / self.source_power), filters @ frames

    def _draw_signals(self, state: GibbsState, frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        spread, outputs = self._matched(state.points, state, frames)
        return spread @ outputs + np.linalg.cholesky(spread) @ complex_normal(outputs.shape, rng)  # eqs. 7-8

    def _evidence(self, points: np.ndarray, state: GibbsState, frames: np.ndarray) -> np.ndarray:
        """The log of eq. 21, without the terms that do not depend on the directions.

        Φ is taken over Φ0, which eq. 21 omits. That is also the scaling that puts all eigenvalues in eq. 23 below 1.
        """
        spread, outputs = self._matched(points, state, frames)
        explained = _misfit(outputs, spread)  # what eq. 29 takes from tr(R K⁻¹)
        return explained + (self.kappa or frames.shape[-1]) * log_determinant(spread / self.source_power)

    def _propose(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Birth, death or update (section V-B). A move that leaves the allowed range proposes to stay.

        Births are drawn from the uniform prior and are as likely as deaths, so the proposal ratio of eq. 20 cancels it.
        """
        (fewest, most), size, slots = self.counts, self.steering.shape[1], np.arange(points.shape[-1])
        present = points != ABSENT
        count = present.sum(axis=-1, keepdims=True)
        stepped = points + present * np.rint(rng.normal(0, self.step, points.shape)).astype(int)  # eq. 12
        inside = (~present | (stepped >= 0) & (stepped < size)).all(axis=-1, keepdims=True)
        updated = np.where(inside, stepped, points)
        if fewest == most:
            return updated
        born = np.where((slots == count) & (count < most), rng.integers(size, size=count.shape), points)
        later = np.concatenate([points[..., 1:], np.full_like(count, ABSENT)], axis=-1)
        died = np.where((slots >= rng.integers(np.maximum(count, 1))) & (count > fewest), later, points)
        return np.choose(rng.integers(3, size=count.shape), [born, died, updated])


def _misfit(vectors: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """The sum of vᴴ · metric · v over the columns: the trace in eq. 5."""
    return np.einsum("...mk,...mk->...", vectors.view(float), (metric @ vectors).view(float))
