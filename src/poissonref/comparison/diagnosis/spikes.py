"""Spikes on the labelled nodes. A correct solution has them too, with the height cᵢ σ ε² n / 2ρ."""

import math
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.periodic import distance, half_period
from ...graph.kernels import log_ball_volume
from ..scores.norms import ratio
from .evidence import Evidence

PINNED = 1e-5
"""Values on the labelled nodes equal the labels if they agree to the six digits that a table may have."""

RIGHT_FACTOR = 1e-3
"""A correct solution can meet its labels by chance. It is known by a factor this near to 1."""

SAME_OFF_LABELS = 0.01
"""Values within this relative distance of the graph's solution, off the labelled nodes, differ only by their spikes."""

TALL = 1.5
"""Spikes are too tall at this many times the predicted height, which the noise of a degree does not reach."""

TESTED_LABELS = 12
"""Each costs a pass over the nodes, and the median of so many is steady."""

LEAST_NODES = 100
AROUND = 5
"""A spike is measured against this many nearest nodes. In a smaller cloud they would not be near."""

GENEROUS = 1.2
GENEROUS_ON_A_CURVE = 2
"""A spike is noisy, so the ε that it implies is divided by this before the values are held to it."""

INNER_RING = (0.05, 0.3)
OUTER_RING = (0.5, 0.8)
LEAST_IN_RING = 8
"""The slope is taken between two rings inside the ball, in units of ε. Each needs enough nodes for a mean."""

STEEP = 0.8
"""A correct solution is flattened inside the ball, and has well under this share of the reference's slope there."""


class _Spike(NamedTuple):
    """A labelled node with its weights, the distance of every node from it, and the ε that its height implies."""

    node: int
    weight: Array
    distances: Array
    eps: float


def pinned_to_labels(evidence: Evidence) -> str | None:
    """Laplace learning holds the labelled nodes at their label values, which Poisson learning never does."""
    if evidence.loads is None or len(evidence.loads[0]) < 2:
        return None
    amplitude = evidence.limit.fit.amplitude
    equation = evidence.equation
    if equation is None:
        is_correct = abs(amplitude - 1) < RIGHT_FACTOR
    else:
        is_correct = equation.solved and abs(equation.factor - 1) < RIGHT_FACTOR

    if not is_correct and _equal_the_labels(evidence, *evidence.loads):
        return (
            "The values form spikes at the labels, as in Laplace learning: they differ from one labelled node to "
            f"the next exactly as the labels do, and away from them are {amplitude:.3g} times the reference. "
            "Poisson learning puts the labels in the source term instead."
        )
    if equation is not None and equation.harmonic and equation.gap_off_labels > SAME_OFF_LABELS:
        return (
            "The values form spikes of other heights than the labels predict, as in Laplace learning: their Laplacian "
            f"vanishes off the labelled nodes, but differs on them from the sources by {equation.residual:.0%}. Check "
            "that the labels enter as the source term g − ḡ, and the order of the classes."
        )
    return None


def _equal_the_labels(evidence: Evidence, carriers: Array, weights: Array) -> bool:
    """Whether the values on the labelled nodes are the labels up to a shift, after the convention or before it."""
    scores = evidence.scores
    for factor in (1.0, scores.convention.factor(evidence.nodes)):
        misses = scores.values[carriers] / factor - weights
        if np.ptp(misses, axis=0).max() < PINNED * abs(weights).max():
            return True
    return False


def too_tall(evidence: Evidence) -> str | None:
    """Spikes above the height that the rest of the solution predicts."""
    equation = evidence.equation
    if evidence.loads is None:
        return None
    if equation is None:
        return _too_tall_for_any_eps(evidence)
    # A solver that stopped early has spikes of the right height on a solution that is still too small.
    excess = ratio(abs(equation.strength), max(abs(equation.factor), 1))
    if equation.solved or not excess > TALL:
        return None
    return (
        f"The spikes at the labels are {excess:.3g} times as high as the cσε²n/2ρ of a correct solution, as in Laplace "
        "learning. Check what the solver does on the labelled nodes."
    )


def unexpected_jump(evidence: Evidence, labelled: Array) -> float:
    """The most by which the error of the graph's solution changes from one of these nodes to those around it."""
    scores = evidence.scores
    jumps = [0.0]
    if evidence.nodes.n >= len(scores.labelled) + LEAST_NODES:
        for node in labelled[:TESTED_LABELS]:
            rows = np.append(node, _around(evidence, node)[0])
            errors = evidence.solution[rows] - scores.exact[rows]
            jumps.append(abs(errors[0] - errors[1:].mean(axis=0)).max())
    return max(jumps)


def _around(evidence: Evidence, node: int) -> tuple[Array, Array]:
    """The few unlabelled nodes nearest to this one, and the distance of every unlabelled node from it."""
    points = evidence.nodes.points
    distances = distance(points, points[node], evidence.period)
    distances[evidence.scores.labelled] = np.inf
    return np.argpartition(distances, AROUND)[:AROUND], distances


def implied_neighbours(evidence: Evidence) -> float:
    """The number of neighbours with which the uniform kernel would give the spikes that are there."""
    nodes = evidence.nodes
    dim = evidence.problem.domain.dim
    in_unit_ball = nodes.n * math.exp(log_ball_volume(dim))
    counts = [in_unit_ball * nodes.density[spike.node] * spike.eps**dim for spike in _strongest_spikes(evidence)]
    return float(np.median(counts)) if counts else math.nan


def _strongest_spikes(evidence: Evidence) -> list[_Spike]:
    """Those of the heaviest labels, if they point the way of their weights."""
    nodes = evidence.nodes
    amplitude = evidence.limit.fit.amplitude
    if evidence.loads is None or nodes.n < LEAST_NODES or not abs(amplitude) > 0:
        return []
    carriers, weights = evidence.loads
    values = evidence.scores.values
    problem = evidence.problem

    spikes = []
    for label in np.argsort(-abs(weights).sum(axis=1), kind="stable")[:TESTED_LABELS]:
        node = carriers[label]
        weight = weights[label]
        around, distances = _around(evidence, node)
        rise = values[node] - values[around].mean(axis=0)
        height = ratio(rise @ weight, weight @ weight) / amplitude
        if height > 0:
            # height = σ ε² n / 2ρ^(coefficient − 1), and the uniform kernel has σ = 1 / (d + 2).
            sigma_eps_squared = 2 * height * nodes.density[node] ** (problem.limit.coefficient - 1) / nodes.n
            eps = math.sqrt(sigma_eps_squared * (problem.domain.dim + 2))
            spikes.append(_Spike(node, weight, distances, eps))
    return spikes


def _least_bandwidth(evidence: Evidence, spike: _Spike) -> float | None:
    """A generous lower bound on the ε that makes this spike, or None if the values around it tell nothing."""
    domain = evidence.problem.domain
    in_a_corner = spike.eps / 2 ** (domain.dim / 2)  # A spike is twice as high for each face that cuts its ball.
    is_cut = domain.boundary_distance(evidence.nodes.points[[spike.node]])[0] < in_a_corner / 2
    if is_cut and domain.dim == 1:  # A correct solution is steep right up to a source at the end of a curve.
        return None
    eps = in_a_corner if is_cut else spike.eps
    eps /= GENEROUS_ON_A_CURVE if domain.dim == 1 else GENEROUS
    return min(eps, domain.diameter / 2, half_period(domain.period))


def _too_tall_for_any_eps(evidence: Evidence) -> str | None:
    """Without ε, take the one that the spike implies. A correct solution would be flat well inside that distance."""
    scores = evidence.scores
    spikes = _strongest_spikes(evidence)
    rise = exact_rise = 0.0
    implied = []
    for spike in spikes:
        eps = _least_bandwidth(evidence, spike)
        if eps is None:
            continue
        inner, outer = (
            (spike.distances > start * eps) & (spike.distances < end * eps) for start, end in (INNER_RING, OUTER_RING)
        )
        if min(inner.sum(), outer.sum()) >= LEAST_IN_RING:
            rise += (scores.values[inner].mean(axis=0) - scores.values[outer].mean(axis=0)) @ spike.weight
            exact_rise += (scores.exact[inner].mean(axis=0) - scores.exact[outer].mean(axis=0)) @ spike.weight
            implied.append(eps)

    steepness = ratio(rise, evidence.limit.fit.amplitude * exact_rise)
    most_were_tested = 2 * len(implied) >= len(spikes)
    if not most_were_tested or scores.reference.radius or not steepness > STEEP:
        return None
    return (
        "The spikes at the labels are higher than the cσε²n/2ρ of a correct solution, as in Laplace learning: their "
        f"height needs ε ≥ {np.median(implied):.2g}, which would flatten the values within that distance, yet there "
        f"they have {steepness:.0%} of the reference's slope. Check what the solver does on the labelled nodes."
    )
