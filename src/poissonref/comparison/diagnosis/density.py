"""Whether the nodes are a sample from the problem's density, by two tests against a fresh sample."""

import math

import numpy as np

from ...base.arrays import Array
from .evidence import SIGMAS, Evidence, thinned

LEAST_NODES = 200
"""Fewer nodes cannot show a difference that matters."""

FRESH_A_NODE = 3
FRESH = (5000, 30_000)
"""The fresh sample has three points a node, so that it adds little noise, within these bounds."""

SEED = 271828
"""One that the nodes are unlikely to have been drawn with."""

PRINTED = 1e-5
"""A constant feature may have been printed with six digits, and so be off by this share."""

FALSE_ALARM = 1e-9
"""The chance that a true sample fails one test."""

LEAST_DIFFERENCE = 0.1
"""Densities that differ by less, in the root mean square, change the solution by about as little as sampling does."""

CELLS = (1024, 128, 16)
"""The partitions in which nodes are counted. Fine ones see ripples and holes, and coarse ones see weak trends."""

NODES_A_CELL = 10
"""With this many nodes in a cell, its count is close enough to normal for the χ² law."""


def other_density(evidence: Evidence) -> str | None:
    """A sentence if the nodes do not follow the density."""
    nodes = evidence.nodes
    if len(evidence.sample) < LEAST_NODES:
        return None
    fresh = evidence.problem.sample(int(np.clip(FRESH_A_NODE * len(evidence.sample), *FRESH)), seed=SEED)
    # The labelled nodes may have been added to a sample, or picked from it. Either will do.
    difference = _difference(evidence, evidence.sample, fresh)
    if difference is None or _difference(evidence, thinned(np.arange(nodes.n)), fresh) is None:
        return None
    if nodes.masses is not None:
        return f"The masses do not follow the problem's density: {difference}. Use problem.quadrature."
    return (
        f"The nodes do not follow the problem's density: {difference}. Use problem.sample, or state the density that "
        "they came from."
    )


def _difference(evidence: Evidence, rows: Array, fresh: Array) -> str | None:
    """The nodes of a quadrature rule are not random, so their counts have no χ² law."""
    if evidence.nodes.masses is not None:
        return _other_means(evidence, rows, fresh)
    return _other_means(evidence, rows, fresh) or _other_counts(evidence, rows, fresh)


def _other_means(evidence: Evidence, rows: Array, fresh: Array) -> str | None:
    """The means of each coordinate, of the distance from the centre and of ρ."""
    problem = evidence.problem
    nodes = evidence.nodes
    masses = np.ones(len(rows)) if nodes.masses is None else nodes.masses[rows]
    count = masses.sum() ** 2 / (masses**2).sum()  # So many equal masses vary as much as these.
    centre = fresh.mean(axis=0)

    def features(points: Array, density: Array) -> Array:
        return np.column_stack([points, np.linalg.norm(points - centre, axis=1), density])

    given = features(nodes.points[rows], nodes.density[rows])
    expected = features(fresh, problem.density(fresh))
    rounding = PRINTED * abs(expected).max(axis=0) + np.finfo(float).tiny
    spread = np.maximum(given.std(axis=0), expected.std(axis=0)) + rounding
    means = np.average(given, axis=0, weights=masses)
    gaps = abs(means - expected.mean(axis=0)) / spread
    worst = gaps.argmax()
    if gaps[worst] < max(LEAST_DIFFERENCE, SIGMAS * math.sqrt(1 / count + 1 / len(expected))):
        return None
    ambient = problem.domain.ambient
    coordinates = "xyz"[:ambient] if ambient <= 3 else [f"coordinate {axis + 1}" for axis in range(ambient)]
    name = [*coordinates, "the distance from the centre", "ρ"][worst]
    return f"the mean of {name} over them is {means[worst]:.3g}, where a sample gives {expected[:, worst].mean():.3g}"


def _other_counts(evidence: Evidence, rows: Array, fresh: Array) -> str | None:
    """Pearson's χ² test on the Voronoi cells of some fresh points. Unlike boxes, they do not beat with a lattice."""
    from scipy.spatial import KDTree
    from scipy.special import chdtri

    points = evidence.nodes.points[rows]
    centres = fresh[: min(CELLS[0], len(points) // NODES_A_CELL)]
    fresh = fresh[len(centres) :]
    tree = KDTree(centres)
    finest = [np.bincount(tree.query(sample)[1], minlength=len(centres)) for sample in (points, fresh)]
    variance = 1 / len(points) + 1 / len(fresh)
    for count in sorted({min(count, len(centres)) for count in CELLS}):
        _, owners = KDTree(centres[:count]).query(centres)
        given, expected = (np.bincount(owners, counts, count) / counts.sum() for counts in finest)
        pooled = np.average([given, expected], axis=0, weights=[len(points), len(fresh)])
        terms = np.divide((given - expected) ** 2, pooled, out=np.zeros(count), where=pooled > 0)
        is_significant = terms.sum() > variance * chdtri(count - 1, FALSE_ALARM)
        beyond_noise = terms.sum() - variance * (count - 1)
        if is_significant and beyond_noise > LEAST_DIFFERENCE**2:
            worst = terms.argmax()
            return (
                f"{given[worst] * len(points):,.0f} of {len(points):,} lie around {evidence.place(centres[worst])}, "
                f"where a sample has about {expected[worst] * len(points):,.0f}"
            )
    return None
