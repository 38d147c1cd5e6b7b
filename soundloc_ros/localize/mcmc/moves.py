"""The reversible-jump chain of the collapsed model, one block of one frequency at a time.

Everything is in the basis that whitens K0 and diagonalizes the block's scatter matrix, so a move costs a few products
of steering vectors and two determinants the size of the count.
"""

import math

import numpy as np

from soundloc_ros.jit import kernel
from soundloc_ros.localize.mcmc.posterior import ABSENT

# The prior on the log of a source's power over the noise's: normal, with a part that a block's sources have in common.
SNR_MEAN, SNR_COMMON_STD, SNR_OWN_STD = 1.0, 1.5, 1.0
MEAN_COUNT = 1.5  # of the Poisson prior on the count
THINNING = 10  # moves for each draw that is kept
_BIRTH, _DEATH, _RESCALE, _LEAP = 0.12, 0.24, 0.36, 0.44  # cumulative shares of the moves; the rest are steps
_BIRTH_SNR_STD = 1.3
_BLIND_SHARE = 0.3  # of new directions come from the prior and not from the data


@kernel
def run_chain(
    steering: np.ndarray,
    eigenvalues: np.ndarray,
    frames: float,
    nu0: float,
    counts: tuple[int, int],
    prior: np.ndarray,
    neighbours: np.ndarray,
    stride: float,
    points: np.ndarray,
    logs: np.ndarray,
    draws: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """Fill `draws` (draws, slots), and return the share of moves accepted.

    `steering` is (points, mics). The state is `points` (slots,) and `logs` (slots + 1,): each source's log SNR, then
    the log of the noise's level. It is advanced in place. Each move takes the same random numbers whatever the data,
    so that rounding in one chain cannot disturb the next.
    """
    slots = len(points)
    chances, cumulative = _proposal(steering, eigenvalues, frames, nu0, prior)
    new_points, new_logs = points.copy(), logs.copy()
    weights, factors = np.empty(len(eigenvalues)), np.empty((2, slots, slots), np.complex128)
    count = 0
    for point in points:
        count += point != ABSENT
    current = _log_posterior(steering, eigenvalues, frames, nu0, prior, points, logs, count, weights, factors)
    accepted = 0
    for move in range(len(draws) * THINNING):
        kind, place, threshold = rng.random(), rng.random(), -rng.standard_exponential()
        chosen, jolt = int(rng.random() * count), rng.standard_normal()
        for slot in range(slots):
            new_points[slot], new_logs[slot] = points[slot], logs[slot]
        new_logs[slots], new_count, log_odds = logs[slots], count, -math.inf  # of the way back over the way there

        if kind < _BIRTH:
            if count < counts[1]:
                point = _pick(cumulative, place)
                new_count, new_points[count] = count + 1, point
                new_logs[count] = _beam_snr(steering[point], eigenvalues, frames, logs[slots]) + _BIRTH_SNR_STD * jolt
                log_odds = -_log_birth(chances[point], jolt)
        elif kind < _DEATH:
            if count > counts[0]:
                point, new_count = points[chosen], count - 1
                offset = logs[chosen] - _beam_snr(steering[point], eigenvalues, frames, logs[slots])
                log_odds = _log_birth(chances[point], offset / _BIRTH_SNR_STD)
                new_points[chosen], new_logs[chosen] = points[new_count], logs[new_count]
                new_points[new_count] = ABSENT
        elif kind < _RESCALE:  # the noise's level, with the sources' powers held
            change, log_odds = 2.5 * jolt / math.sqrt(frames * len(eigenvalues)), 0.0
            new_logs[slots] += change
            for slot in range(count):
                new_logs[slot] -= change
        elif count and kind < _LEAP:
            new_points[chosen] = _pick(cumulative, place)
            log_odds = math.log(chances[points[chosen]] / chances[new_points[chosen]])
        elif count:
            new_points[chosen] = _walk(neighbours, points[chosen], stride, place)
            new_logs[chosen] += 0.35 * jolt
            log_odds = -math.inf if new_points[chosen] == ABSENT else 0.0

        if log_odds > -math.inf:
            proposed = _log_posterior(
                steering, eigenvalues, frames, nu0, prior, new_points, new_logs, new_count, weights, factors
            )
            if proposed - current + log_odds > threshold:  # eq. 20
                current, count, logs[slots] = proposed, new_count, new_logs[slots]
                for slot in range(slots):
                    points[slot], logs[slot] = new_points[slot], new_logs[slot]
                accepted += 1
        for slot in range(slots):
            draws[move // THINNING, slot] = points[slot]
    return accepted / (len(draws) * THINNING)


@kernel
def _log_posterior(
    steering: np.ndarray,
    eigenvalues: np.ndarray,
    frames: float,
    nu0: float,
    prior: np.ndarray,
    points: np.ndarray,
    logs: np.ndarray,
    count: int,
    weights: np.ndarray,
    factors: np.ndarray,
) -> float:
    """nu0 log|Ψ| - (nu0 + L) log|Ψ + R| by the determinant lemma, plus the priors. See `collapsed`."""
    scale, shrinkage = nu0 * math.exp(logs[-1]), 1.0
    for mic in range(len(weights)):
        weights[mic] = scale / (scale + eigenvalues[mic])
        shrinkage *= weights[mic]
    # Cholesky factors of SNR⁻¹ + AᴴA and of SNR⁻¹ + Aᴴ diag(weights) A, side by side.
    before, after, place_prior, total, squares = 1.0, 1.0, 1.0, 0.0, 0.0
    for row in range(count):
        snr = math.exp(logs[row])
        for column in range(row + 1):
            plain, weighted = 0j, 0j
            for mic in range(len(weights)):
                product = complex(steering[points[row], mic]) * complex(steering[points[column], mic]).conjugate()
                plain += product
                weighted += complex(product.real * weights[mic], product.imag * weights[mic])
            for inner in range(column):
                plain -= factors[0, row, inner] * factors[0, column, inner].conjugate()
                weighted -= factors[1, row, inner] * factors[1, column, inner].conjugate()
            if column < row:
                factors[0, row, column] = plain * factors[0, column, column]
                factors[1, row, column] = weighted * factors[1, column, column]
            else:  # the diagonal holds reciprocals
                factors[0, row, row] = 1 / math.sqrt(plain.real + 1 / snr)
                factors[1, row, row] = 1 / math.sqrt(weighted.real + 1 / snr)
                before *= plain.real * snr + 1
                after *= weighted.real * snr + 1
        place_prior *= MEAN_COUNT / (row + 1) * prior[points[row]] / (SNR_OWN_STD * math.sqrt(2 * math.pi))
        total += (logs[row] - SNR_MEAN) / SNR_OWN_STD
        squares += ((logs[row] - SNR_MEAN) / SNR_OWN_STD) ** 2
    common = (SNR_COMMON_STD / SNR_OWN_STD) ** 2
    log_prior = math.log(place_prior / math.sqrt(1 + count * common))
    log_prior -= (squares - total**2 * common / (1 + count * common)) / 2
    fit = nu0 * math.log(before) + (nu0 + frames) * math.log(shrinkage / after)
    return fit - frames * len(weights) * logs[-1] + log_prior


@kernel
def _proposal(
    steering: np.ndarray, eigenvalues: np.ndarray, frames: float, nu0: float, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The chance that a new source is tried at each point, and its running sum. It favours the signal subspace."""
    scale = nu0 * eigenvalues[(len(eigenvalues) - 1) // 2] / frames
    weights = np.empty(len(eigenvalues), np.float32)
    for mic in range(len(weights)):
        weights[mic] = scale / (scale + eigenvalues[mic])
    chances, cumulative, total = np.empty(len(prior)), np.empty(len(prior)), 0.0
    for point in range(len(prior)):
        plain, weighted = np.float32(1e-30), np.float32(1e-30)
        for mic in range(len(weights)):
            power = steering[point, mic].real ** 2 + steering[point, mic].imag ** 2
            plain += power
            weighted += power * weights[mic]
        chances[point] = prior[point] * np.float64(plain / weighted) ** 4
        total += chances[point]
    informed, total = (1 - _BLIND_SHARE) / total, 0.0
    for point in range(len(prior)):
        chances[point] = _BLIND_SHARE * prior[point] + informed * chances[point]
        total += chances[point]
        cumulative[point] = total
    return chances, cumulative


@kernel
def _pick(cumulative: np.ndarray, uniform: float) -> int:
    """By bisection, which compiles much faster than np.searchsorted."""
    low, high = 0, len(cumulative) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if cumulative[middle] <= uniform else (low, middle)
    return low


@kernel
def _beam_snr(vector: np.ndarray, eigenvalues: np.ndarray, frames: float, log_level: float) -> float:
    """A first guess at a new source's log SNR: half of what a beam in its direction hears."""
    gain, heard = 1e-30, 1e-30
    for mic in range(len(vector)):
        power = vector[mic].real ** 2 + vector[mic].imag ** 2
        gain += power
        heard += power * eigenvalues[mic]
    return math.log(heard / (2 * frames * gain**2)) - log_level


@kernel
def _log_birth(chance: float, deviation: float) -> float:
    """The density with which a birth proposes a point, and an SNR that many standard deviations from its guess."""
    return math.log(chance / (_BIRTH_SNR_STD * math.sqrt(2 * math.pi))) - deviation**2 / 2


@kernel
def _walk(neighbours: np.ndarray, point: int, stride: float, uniform: float) -> int:
    """A symmetric step along a row or across rows, mostly short; ABSENT if it meets an edge or a pole."""
    way, rest = divmod(8 * uniform, 1.0)
    forth = int(way) % 2
    axis = int(way >= 6 and neighbours[point, 1, 0] != neighbours[point, 1, 1])
    for _ in range(int(0.8 - (1.5 if axis else stride) * math.log(1 - rest))):
        reached = neighbours[point, axis, forth]
        if reached == point or neighbours[reached, axis, 1 - forth] != point:
            return ABSENT
        point = reached
    return point
