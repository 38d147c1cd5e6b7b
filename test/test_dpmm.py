"""The samplers against the exact posterior of a few points, found by listing every partition and integrating."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy import special, stats

from soundloc_ros.count import dpmm, restaurant

AZIMUTHS = np.linspace(-np.pi, np.pi, 720, endpoint=False)
ELEVATIONS = np.linspace(-5, 5, 2001)
BASE = stats.norm.pdf(ELEVATIONS, 0, dpmm.BASE_PRECISION**-0.5)
# Chance of not being clutter, azimuth and its variance, elevation and its variance. Two lie across the seam.
POINTS = [
    (0.9, 3.0, 0.04, 0.1, 0.02),
    (0.6, -3.0, 0.09, 0.3, 0.05),
    (0.8, 2.4, 0.20, -0.2, 0.10),
    (0.5, -2.2, 0.30, 0.6, 0.30),
]


def canonical(labels, known=0):
    """Tables are numbered in order of their first guest, after those that were known before."""
    names = {label: label for label in range(dpmm.CLUTTER, known)}
    return tuple(names.setdefault(label, len(names) - 1) for label in labels)


def partitions(count, known=0):
    return sorted({canonical(each, known) for each in itertools.product(range(-1, count + known), repeat=count)})


def tables(labels):
    return {table: [n for n, label in enumerate(labels) if label == table] for table in set(labels) - {dpmm.CLUTTER}}


def seating_prior(labels, concentration, known_sizes=()):
    """Eq. 8, one guest after another."""
    sizes, chance = Counter(dict(enumerate(known_sizes))), 1.0
    for label in labels:
        if label != dpmm.CLUTTER:
            chance *= (sizes[label] or concentration) / (sizes.total() + concentration)
            sizes[label] += 1
    return chance


def evidence(points):
    """The density of points that share a direction, which is drawn from the base measure."""
    around = np.prod([stats.vonmises.pdf(point[1], 1 / point[2], AZIMUTHS) for point in points], axis=0)
    up = np.prod([stats.norm.pdf(point[3], ELEVATIONS, point[4] ** 0.5) for point in points], axis=0)
    return around.mean() * (up * BASE).sum() / BASE.sum()


def exact_posterior(concentration, known):
    joint = {}
    for labels in partitions(len(POINTS), len(known)):
        chance = seating_prior(labels, concentration, [cluster[0] for cluster in known])
        for point, label in zip(POINTS, labels, strict=True):
            chance *= (1 - point[0]) * evidence([point]) if label == dpmm.CLUTTER else point[0]
        for table, guests in tables(labels).items():
            earlier = known[table : table + 1]
            chance *= evidence(earlier + [POINTS[n] for n in guests]) / (evidence(earlier) if earlier else 1)
        joint[labels] = chance
    return normalized(joint)


def normalized(weights):
    total = sum(weights.values())
    return {key: weight / total for key, weight in weights.items()}


def distance(first, second):
    """Total variation."""
    return sum(abs(first.get(key, 0) - second.get(key, 0)) for key in {*first, *second}) / 2


def rows(described, count):
    table = np.zeros((count, dpmm.COLUMNS))
    for row, values in zip(table, described, strict=False):
        dpmm.describe(row, *values)
    return table


@pytest.mark.parametrize(("concentration", "known"), [(1.0, []), (0.2, []), (0.7, [(1.5, 2.8, 0.05, 0.2, 0.04)])])
def test_sweeps_visit_each_partition_as_often_as_the_exact_posterior_says(concentration, known):
    points, clusters = rows(POINTS, 4), rows(known, 6)
    labels, chances, visits = np.full(4, dpmm.CLUTTER), np.empty((4, 6)), Counter()
    for uniforms in np.random.default_rng(0).random((60000, 4)):
        dpmm.sweep(points, labels, clusters, concentration, uniforms, chances)
        visits[canonical(labels.tolist(), len(known))] += 1
    assert distance(normalized(visits), exact_posterior(concentration, known)) < 0.02
    assert distance(normalized(visits), exact_posterior(concentration * 1.5, known)) > 0.04


def test_a_sweeps_chances_are_the_exact_conditionals():
    exact, points, clusters = exact_posterior(0.5, []), rows(POINTS, 4), rows([], 6)
    labels, chances = np.full(4, dpmm.CLUTTER), np.empty((4, 6))
    for uniforms in np.random.default_rng(1).random((200, 4)):
        dpmm.sweep(points, labels, clusters, 0.5, uniforms, chances)
        others = labels[:3].tolist()
        seats = [dpmm.CLUTTER, *set(others) - {dpmm.CLUTTER}, min(set(range(6)) - set(others))]
        expected = normalized({seat: exact[canonical([*others, seat])] for seat in seats})
        assert chances[3] == pytest.approx([expected.get(slot, 0) for slot in range(6)], abs=1e-3)


def test_the_scaled_bessel_function_is_as_close_as_it_says():
    arguments = [0.0, *np.geomspace(1e-3, 1e7, 300)]
    assert [dpmm.scaled_bessel(x) for x in arguments] == pytest.approx(special.i0e(arguments), rel=6e-3)


def test_the_chain_with_unknown_spread_tails_and_clutter_has_the_exact_posterior():
    azimuths, stds, concentration = np.array([3.0, -3.05, 2.6, -2.3]), np.array([0.05, 0.08, 0.1, 0.15]), 0.5
    joint, partition_chances, spread_chances = {}, Counter(), Counter()
    for spread, scale in enumerate(restaurant.SPREADS):
        precisions = 1 / (stds[:, None, None] ** 2 * scale * restaurant.TAILS)
        densities = stats.vonmises.pdf(azimuths[:, None, None], precisions, AZIMUTHS[:, None]) @ restaurant.TAIL_CHANCES
        for labels in partitions(4):
            clutter = labels.count(dpmm.CLUTTER)
            chance = special.beta(*np.add(restaurant.SHARE_PRIOR, (4 - clutter, clutter))) / (2 * np.pi) ** clutter
            chance *= math.prod(densities[guests].prod(axis=0).mean() for guests in tables(labels).values())
            joint[labels, spread] = chance * seating_prior(labels, concentration)
    for (labels, spread), chance in normalized(joint).items():
        partition_chances[labels] += chance
        spread_chances[spread // 6] += chance

    chain, rng = restaurant.Restaurant(azimuths, stds), np.random.default_rng(2)
    partition_visits, spread_visits = Counter(), Counter()
    for _ in range(40000):
        chain.step(concentration, rng)
        partition_visits[canonical(chain.labels.tolist())] += 1
        spread_visits[chain.spread // 6] += 1
    assert distance(normalized(partition_visits), partition_chances) < 0.025
    assert distance(normalized(spread_visits), spread_chances) < 0.03
    assert distance(spread_chances, normalized({0: 6, 1: 6, 2: 5})) > 0.06  # the data do move it from its prior
