"""Count the sources in a whole section's azimuths, by Gibbs sampling in a Chinese restaurant (Guo, section 3).

`dpmm.sweep` seats the estimates, given each one's variance. Here the variances are unknown too: an estimate's is its
own nominal one, times a spread that all share, times its draw from a few multipliers. Without the multipliers, a
talker's heavy tails would be counted as more talkers.
"""

import math
from dataclasses import dataclass

import numpy as np

from soundloc_ros.count.dpmm import CLUTTER, COLUMNS, COSINE, PRECISION, SINE, WEIGHT, scaled_bessel, sweep
from soundloc_ros.jit import kernel

SPREADS = np.geomspace(1, 9, 17)  # equally likely beforehand; below 1, the two flanks of one talker become two
TAILS, TAIL_CHANCES = np.array([0.6, 2.4, 12.0]), np.array([0.5, 0.42, 0.08])  # close to Student's t of 3 degrees
SHARE_PRIOR = (16.0, 4.0)  # a beta distribution, of the share of estimates that are not clutter
_OPENING_CONCENTRATION = 10.0
_SLOTS = 12
_FEWEST = 10  # estimates that make a source: clutter and echoes fill small tables
RESOLUTION = math.radians(8)  # the restaurant often sets two tables in one place
_NO_ELEVATION = 1e-9  # a precision


@dataclass(frozen=True, eq=False)
class Clustering:
    azimuths: np.ndarray  # (sources,), the largest table's first
    labels: np.ndarray  # (estimates,): an index of `azimuths`, or CLUTTER


class Restaurant:
    """The state of one chain. It starts with every estimate as clutter."""

    def __init__(self, azimuths: np.ndarray, stds: np.ndarray) -> None:
        self.labels = np.full(len(azimuths), CLUTTER)
        self.spread = 0  # an index of SPREADS
        self._azimuths, self._variances = azimuths, stds**2
        self._bearings = np.column_stack([np.cos(azimuths), np.sin(azimuths)])
        self._tails = np.zeros(len(azimuths), int)
        self._points, self._tables = np.zeros((len(azimuths), COLUMNS)), np.zeros((_SLOTS, COLUMNS))
        self._points[:, WEIGHT], self._points[:, PRECISION] = 0.5, _NO_ELEVATION
        self._chances = np.empty((len(azimuths), _SLOTS))

    def step(self, concentration: float, rng: np.random.Generator) -> None:
        """Draw the labels with the tables' directions integrated out, and then all else given the labels."""
        points, labels, tables = self._points, self.labels, self._tables
        _lay_tables(self._bearings, self._variances * SPREADS[self.spread] * TAILS[self._tails], labels, points, tables)
        sweep(points, labels, tables, concentration, rng.random(len(labels)), self._chances)
        seated = tables[:, WEIGHT].sum()
        points[:, WEIGHT] = rng.beta(SHARE_PRIOR[0] + seated, SHARE_PRIOR[1] + len(labels) - seated)
        resultants = tables[:, COSINE] + 1j * tables[:, SINE]
        centres = rng.vonmises(np.angle(resultants), abs(resultants))
        self._draw_variances(1 - np.cos(self._azimuths - centres[labels]), rng)

    def sources(self) -> Clustering:
        """The tables that are large enough, each with any smaller ones that stand in the same place."""
        azimuths, source_of = _join_tables(self._tables)
        return Clustering(azimuths, source_of[self.labels])

    def _draw_variances(self, misses: np.ndarray, rng: np.random.Generator) -> None:
        """A Metropolis step on the spread with the multipliers summed out, and then the multipliers."""
        weights, likelihood = _weigh_tails(misses, self._variances * SPREADS[self.spread], self.labels)
        proposal = self.spread + (-2, -1, 1, 2)[int(4 * rng.random())]
        if 0 <= proposal < len(SPREADS):
            new_weights, new_likelihood = _weigh_tails(misses, self._variances * SPREADS[proposal], self.labels)
            if new_likelihood - likelihood > -rng.exponential():
                self.spread, weights = proposal, new_weights
        self._tails = (weights[:-1] < rng.random(len(misses)) * weights[-1]).sum(axis=0)


def sample(
    azimuths: np.ndarray, stds: np.ndarray, rng: np.random.Generator, sweeps: int = 60, concentration: float = 0.2
) -> list[Clustering]:
    """The sources after each sweep. Tables open freely at first, since one opens far more slowly than it closes."""
    chain, draws = Restaurant(azimuths, stds), []
    opening = np.geomspace(_OPENING_CONCENTRATION, concentration, sweeps // 4)
    for current in [*opening, *[concentration] * (sweeps - len(opening))]:
        chain.step(current, rng)
        draws.append(chain.sources())
    return draws


def likeliest(draws: list[Clustering]) -> Clustering:
    """The last draw that has the commonest count of the chain's second half."""
    count = np.bincount([len(draw.azimuths) for draw in draws[len(draws) // 2 :]]).argmax()
    return next(draw for draw in reversed(draws) if len(draw.azimuths) == count)


@kernel
def _lay_tables(
    bearings: np.ndarray, variances: np.ndarray, labels: np.ndarray, points: np.ndarray, tables: np.ndarray
) -> None:
    """Give the points these variances, and sum each table's members afresh."""
    tables[:] = 0
    for index, label in enumerate(labels):
        points[index, COSINE] = bearings[index, 0] / variances[index]
        points[index, SINE] = bearings[index, 1] / variances[index]
        if label != CLUTTER:
            for column in range(COLUMNS):
                tables[label, column] += 1.0 if column == WEIGHT else points[index, column]


@kernel
def _weigh_tails(misses: np.ndarray, variances: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """(multipliers, estimates) running sums of prior times von Mises density, and the log likelihood of them all."""
    weights, log_likelihood = np.empty((len(TAILS), len(labels))), 0.0
    for index, label in enumerate(labels):
        total = 1e-300
        for tail in range(len(TAILS)):
            precision = 0.0 if label == CLUTTER else 1 / (variances[index] * TAILS[tail])
            total += TAIL_CHANCES[tail] * math.exp(-precision * misses[index]) / scaled_bessel(precision)
            weights[tail, index] = total
        log_likelihood += math.log(total)
    return weights, log_likelihood


@kernel
def _join_tables(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sources' azimuths, and (slots + 1,) the source of each table and, last, of clutter."""
    sizes, centres = tables[:, WEIGHT].copy(), np.arctan2(tables[:, SINE], tables[:, COSINE])
    azimuths, source_of, count = np.empty(len(tables)), np.full(len(tables) + 1, CLUTTER), 0
    while sizes.max() >= _FEWEST:
        azimuths[count] = centres[sizes.argmax()]
        for table, centre in enumerate(centres):
            if sizes[table] > 0 and math.cos(centre - azimuths[count]) > math.cos(RESOLUTION):
                sizes[table], source_of[table] = 0, count
        count += 1
    return azimuths[:count], source_of
