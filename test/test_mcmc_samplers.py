"""That the samplers draw from the distributions that they claim to."""

from itertools import product

import numpy as np
import pytest
from scipy import signal, special, stats

from soundloc_ros.arrays.grid import Grid
from soundloc_ros.arrays.mic_array import MicArray
from soundloc_ros.doa import unit_vectors
from soundloc_ros.localize.covariance import adjoint, covariance_of, loaded, normalized, power_of
from soundloc_ros.localize.mcmc import moves
from soundloc_ros.localize.mcmc.collapsed import CollapsedSampler, CollapsedState, relearnt
from soundloc_ros.localize.mcmc.convergence import effective_sample_size, r_hat
from soundloc_ros.localize.mcmc.gibbs import GibbsSampler, GibbsState
from soundloc_ros.localize.mcmc.hierarchy import Hierarchy, nu0_grid
from soundloc_ros.localize.mcmc.posterior import ABSENT, Estimates, columns_at
from soundloc_ros.localize.mcmc.wishart import complex_normal, draw_wishart

ARRAY = MicArray.free_field(np.array([[0.05, 0, 0], [-0.03, 0.04, 0], [-0.03, -0.05, 0]]))
MICS = 3
SCALE = np.array([[2, 0.5 + 0.7j, 0], [0.5 - 0.7j, 1, -0.3j], [0, 0.3j, 0.6]])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def steering_of(grid, groups=1):
    return np.repeat(ARRAY.manifold.response(grid.directions, np.array([2500.0])).astype(complex), groups, axis=0)


def frames_of(covariance, frames, rng):
    return np.linalg.cholesky(covariance) @ complex_normal((*covariance.shape[:-1], frames), rng)


def counts_of(points):
    return (points != ABSENT).sum(axis=-1)


def assert_same_distribution(before, after):
    """Of each named statistic, over independent replicates."""
    for name in before:
        assert stats.ks_2samp(before[name], after[name], method="asymp").pvalue > 1e-3, name


def distance_from(exact, points):
    """The total variation between the draws and the exact chances of each set of points."""
    sets, times = np.unique(np.sort(points.reshape(-1, points.shape[-1])), axis=0, return_counts=True)
    found = {tuple(row[row != ABSENT]): share for row, share in zip(sets, times / times.sum(), strict=True)}
    return sum(abs(found.get(key, 0) - exact.get(key, 0)) for key in exact.keys() | found.keys()) / 2


def enumerated(size, weight):
    """Every list of up to two points, each with its unnormalized weight, to the chance of each set."""
    chances = {}
    for count in range(3):
        for points in product(range(size), repeat=count):
            key = tuple(sorted(points))
            chances[key] = chances.get(key, 0) + weight(list(points))
    return {key: value / sum(chances.values()) for key, value in chances.items()}


def test_wishart_moments(rng):
    freedom = 5.5
    draws = draw_wishart(freedom, np.tile(np.linalg.inv(SCALE), (60_000, 1, 1)), rng)
    diagonal = SCALE.diagonal().real
    assert draws.mean(axis=0) == pytest.approx(freedom * SCALE, abs=0.06)
    assert draws.var(axis=0) == pytest.approx(freedom * np.outer(diagonal, diagonal), rel=0.03)
    expected_log = np.linalg.slogdet(SCALE)[1] + special.digamma(freedom - np.arange(MICS)).sum()
    assert np.linalg.slogdet(draws)[1].mean() == pytest.approx(expected_log, abs=0.015)


def test_inverse_wishart_moments(rng):
    spare = 9.0  # degrees of freedom beyond the size
    draws = np.linalg.inv(draw_wishart(MICS + spare, np.tile(SCALE, (60_000, 1, 1)), rng))
    diagonal = SCALE.diagonal().real
    assert draws.mean(axis=0) == pytest.approx(SCALE / spare, abs=1e-3)
    variance = (np.outer(diagonal, diagonal) + abs(SCALE) ** 2 / spare) / (spare * (spare**2 - 1))
    assert draws.var(axis=0) == pytest.approx(variance, rel=0.05)


@pytest.mark.parametrize(("counts", "nu0"), [((2, 2), 6.0), ((0, 2), None)])
def test_geweke_for_the_papers_sampler(counts, nu0, rng):
    """Sampling parameters given data, then data given parameters, must leave the prior as it is."""
    groups, blocks, grid = 2500, 2, Grid.of(ARRAY, 12, 90)
    steering, hierarchy = steering_of(grid, groups), Hierarchy(nu0=nu0, eta=5.0, psi=0.2)
    sampler = GibbsSampler(steering, counts, hierarchy, source_power=0.7, step=1.5)

    def from_prior():
        values, log_prior = nu0_grid(MICS)
        freedom = np.full(groups, nu0) if nu0 else rng.choice(values, groups, p=special.softmax(log_prior))
        shared = draw_wishart(hierarchy.eta, np.tile(np.eye(MICS) / hierarchy.psi, (groups, 1, 1)), rng)
        precisions = draw_wishart(freedom[:, None], np.stack([freedom[:, None, None] * shared] * blocks, 1), rng)
        present = np.arange(2) < rng.integers(counts[0], counts[1] + 1, (groups, blocks, 1))
        points = np.where(present, rng.integers(len(grid.directions), size=present.shape), ABSENT)
        return GibbsState(points, precisions, shared, freedom)

    def data(state):
        columns = columns_at(steering, state.points)
        return frames_of(np.linalg.inv(state.precisions) + sampler.source_power * columns @ adjoint(columns), 4, rng)

    def statistics(state, frames):
        first, heard = state.precisions[:, 0], columns_at(steering, state.points)[:, 0]
        return {
            "count": counts_of(state.points[:, 0]),
            "direction": state.points[:, 0].max(axis=-1),
            "nu0": state.nu0,
            "K0": power_of(state.shared),
            "K_j": np.linalg.slogdet(first)[1],
            "K_j against K0": power_of(state.shared @ first),
            "K_j against the data": power_of(first @ covariance_of(frames[:, 0])),
            "directions against the data": (abs(adjoint(heard) @ frames[:, 0]) ** 2).sum(axis=(1, 2)),
        }

    state, accepted = from_prior(), 0
    for _ in range(25):
        frames = data(state)
        accepted += sampler.sweep(state, frames, rng).mean()
    fresh = from_prior()
    assert accepted > 2
    assert_same_distribution(statistics(fresh, data(fresh)), statistics(state, frames))


def test_the_papers_reversible_jump_against_enumeration(rng):
    """So large a nu0 holds the noise at K0 = I, and the posterior is then a sum of normal densities."""
    chains, grid = 300, Grid.of(ARRAY, 60, 90)
    steering = steering_of(grid, chains)
    frames = frames_of(np.eye(MICS) + 0.6 * np.outer(steering[0, 2], steering[0, 2].conj()), 4, rng)

    def weight(points):
        columns = steering[0, points].T
        model = np.eye(MICS) + 0.5 * columns @ adjoint(columns)
        misfit = np.trace(np.linalg.solve(model, frames @ adjoint(frames))).real
        return np.exp(-misfit) / np.linalg.det(model).real ** 4 / len(grid.directions) ** len(points)

    sampler = GibbsSampler(steering, (0, 2), Hierarchy("reg", nu0=1e7, regularizer=1.0), source_power=0.5)
    draws = sampler.run(np.tile(frames, (chains, 1, 1, 1)), np.full((chains, 1, 2), ABSENT), 400, rng)
    exact = enumerated(len(grid.directions), weight)
    assert max(exact.values()) < 0.6
    assert distance_from(exact, draws.settled) < 0.03


def snr_prior(count):
    covariance = moves.SNR_COMMON_STD**2 + moves.SNR_OWN_STD**2 * np.eye(count)
    return stats.multivariate_normal(np.full(count, moves.SNR_MEAN), covariance)


def test_the_collapsed_reversible_jump_against_enumeration(rng):
    """The SNRs and the noise level are integrated by quadrature, from the model's own determinants."""
    grid, frames, nu0, noise = Grid.of(ARRAY, 90, 45), 4, 6.0, normalized(SCALE)
    steering = steering_of(grid)
    covariance = covariance_of(frames_of(noise + np.outer(steering[0, 2], steering[0, 2].conj()), frames, rng))
    sampler, scatter = CollapsedSampler(grid, steering, frames, (0, 2)), frames * loaded(covariance, 1e-5)
    levels, axis = np.exp(np.arange(-8, 4, 0.4)), np.arange(-6.0, 8.0)

    def weight(points):
        logs = np.array(list(product(axis, repeat=len(points))))
        sources = steering[0, points].T * np.exp(logs / 2)[:, None]
        scale = nu0 * levels[:, None, None, None] * (noise + sources @ adjoint(sources))
        likelihood = np.exp(nu0 * np.linalg.slogdet(scale)[1] - (nu0 + frames) * np.linalg.slogdet(scale + scatter)[1])
        prior = stats.poisson.pmf(len(points), moves.MEAN_COUNT) * sampler.prior[points].prod()
        return prior * (likelihood * (snr_prior(len(points)).pdf(logs) if points else 1)).sum()

    blocks, shared = covariance[None, None], noise[None]
    draws = sampler.advance(sampler.start(blocks, shared, rng), blocks, shared, np.array([nu0]), 1_500_000, rng)
    exact = enumerated(len(grid.directions), weight)
    assert max(exact.values()) < 0.6
    assert distance_from(exact, draws.points) < 0.02


def collapsed_prior(sampler, shape, rng):
    most = sampler.counts[1]
    chances = stats.poisson.pmf(np.arange(most + 1), moves.MEAN_COUNT)
    present = np.arange(most) < rng.choice(most + 1, (*shape, 1), p=chances / chances.sum())
    points = np.where(present, rng.choice(len(sampler.prior), present.shape, p=sampler.prior), ABSENT)
    logs = snr_prior(most).rvs(shape, rng).reshape(*shape, most)
    return CollapsedState(points, np.concatenate([logs, np.zeros((*shape, 1))], axis=-1))


def collapsed_data(sampler, state, noise, nu0, rng):
    """The blocks' covariances. The state's noise level becomes a share of their power, as the sampler counts it."""
    sources = columns_at(sampler.steering, state.points) * np.exp(state.logs[..., None, :-1] / 2)
    precisions = draw_wishart(nu0, nu0 * (noise + sources @ adjoint(sources)), rng)
    covariance = covariance_of(frames_of(np.linalg.inv(precisions), sampler.frames, rng))
    state.logs[..., -1] = -np.log(power_of(covariance))
    return covariance


def test_geweke_for_the_collapsed_sampler(rng):
    grid, shape, nu0, noise = Grid.of(ARRAY, 20, 30), (1, 4000), 8.0, normalized(SCALE)
    sampler = CollapsedSampler(grid, steering_of(grid), 6, (0, 2))

    def statistics(state):
        present = state.points[..., 0] != ABSENT
        return {
            "count": counts_of(state.points[0]),
            "direction": state.points[0].max(axis=-1),
            "SNR": np.where(state.points != ABSENT, state.logs[..., :-1], -np.inf).max(axis=-1)[present],
            "noise level": state.logs[0, :, -1],
        }

    state, fresh = (collapsed_prior(sampler, shape, rng) for _ in range(2))
    start = state.points.copy()
    for _ in range(6):
        covariance = collapsed_data(sampler, state, noise, nu0, rng)
        sampler.advance(state, covariance, noise[None], np.array([nu0]), 100, rng)
    collapsed_data(sampler, fresh, noise, nu0, rng)
    assert (start != state.points).any(axis=-1).mean() > 0.7
    assert_same_distribution(statistics(fresh), statistics(state))


def test_the_collapsed_hierarchy_recovers_k0_and_nu0(rng):
    grid, nu0, noise = Grid.of(ARRAY, 20, 30), 12.0, normalized(SCALE)
    sampler = CollapsedSampler(grid, steering_of(grid), 20, (0, 2))
    state = collapsed_prior(sampler, (1, 3000), rng)
    covariance, shared = collapsed_data(sampler, state, noise, nu0, rng), np.eye(MICS)[None]
    for _ in range(40):
        surprise = sampler.surprise(state, covariance, shared, np.array([nu0]))
        shared = relearnt(shared, surprise.mean(axis=1), room=shared)
    assert shared[0] == pytest.approx(noise, abs=0.04)
    assert nu0_grid(MICS)[0][sampler.nu0_likelihood(state, covariance, shared).argmax()] == pytest.approx(nu0, rel=0.1)


@pytest.mark.parametrize(("pooling", "expected"), [("wishart", 1.6), ("harm", 1.6), ("arith", 2.5), ("reg", 0.01)])
def test_each_pooling_of_noise_powers_1_and_4(pooling, expected, rng):
    precisions = np.multiply.outer([[1, 1 / 4]], np.eye(MICS))
    shared = Hierarchy(pooling).shared_noise(precisions, np.array([1e6]), rng)
    assert shared[0] == pytest.approx(expected * np.eye(MICS), abs=5e-3)


def test_estimates_undo_swapped_slots_behind_the_array(rng):
    directions = unit_vectors(np.radians(np.arange(360)))
    draws = rng.permuted(np.rint(rng.normal([180, 150], [3, 2], (1000, 2))).astype(int), axis=1)
    draws[:200, 1] = ABSENT
    estimates = Estimates.of(draws, directions)
    order = np.argsort(estimates.directions[:, 1])
    assert estimates.count_chances == pytest.approx([0, 0.2, 0.8])
    assert estimates.directions[order] == pytest.approx(directions[[180, 150]], abs=0.01)
    assert np.degrees(estimates.spreads[order, 0]) == pytest.approx([3, 2], rel=0.1)


@pytest.mark.parametrize("memory", [0.0, 0.5, 0.9])
def test_convergence_figures_of_an_autoregressive_chain(memory, rng):
    chains = signal.lfilter([1], [1, -memory], rng.standard_normal((4, 20_000)))
    assert effective_sample_size(chains) == pytest.approx(chains.size * (1 - memory) / (1 + memory), rel=0.15)
    assert r_hat(chains) == pytest.approx(1, abs=0.005)
    chains[0] += 5 * chains.std()
    assert r_hat(chains) > 2
    assert effective_sample_size(chains) < 10
