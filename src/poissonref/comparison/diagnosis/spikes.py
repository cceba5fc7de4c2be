"""Spikes on the labelled nodes. A correct solution has them too, with the height cᵢ σ ε² n / 2ρ."""

import math

import numpy as np

from ...base.arrays import Array
from ...graph.kernels import log_ball_volume
from ..scores.norms import ratio
from .evidence import Evidence

TALL = 1.5
TESTED_LABELS = 12


def pinned_to_labels(evidence: Evidence) -> str | None:
    """Laplace learning holds the labelled nodes at their label values, which Poisson learning never does."""
    scores, amplitude, equation = evidence.scores, evidence.limit.fit.amplitude, evidence.equation
    if evidence.loads is None or len(evidence.loads[0]) < 2:
        return None
    carriers, weights = evidence.loads
    for factor in (1.0, scores.convention.factor(evidence.nodes)):
        pinned = np.ptp(scores.values[carriers] / factor - weights, axis=0).max() < 1e-5 * abs(weights).max()
        correct = abs(amplitude - 1) < 1e-3 if equation is None else equation.solved and abs(equation.factor - 1) < 1e-3
        if pinned and not correct:
            return (
                "The values form spikes at the labels, as in Laplace learning: they differ from one labelled node to "
                f"the next exactly as the labels do, and away from them are {amplitude:.3g} times the reference. "
                "Poisson learning puts the labels in the source term instead."
            )
    if equation is not None and equation.harmonic and equation.gap_off_labels > 0.01:
        return (
            "The values form spikes of other heights than the labels predict, as in Laplace learning: their Laplacian "
            f"vanishes off the labelled nodes, but differs on them from the sources by {equation.residual:.0%}. Check "
            "that the labels enter as the source term g − ḡ, and the order of the classes."
        )
    return None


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


def implied_neighbours(evidence: Evidence) -> float:
    """The number of neighbours with which the uniform kernel would give the spikes that are there."""
    dim, found = evidence.problem.domain.dim, _implied_bandwidths(evidence)
    volume = evidence.nodes.n * math.exp(log_ball_volume(dim))
    counts = [volume * evidence.nodes.density[node] * eps**dim for node, _, _, eps in found]
    return float(np.median(counts)) if counts else math.nan


def _implied_bandwidths(evidence: Evidence) -> list[tuple[int, Array, Array, float]]:
    """For the strongest labels: the node, its weights, every node's distance, and the ε that its spike implies."""
    if evidence.loads is None or evidence.nodes.n < 100 or not abs(evidence.limit.fit.amplitude) > 0:
        return []
    (carriers, weights), nodes, values = evidence.loads, evidence.nodes, evidence.scores.values
    found = []
    for label in np.argsort(-abs(weights).sum(axis=1), kind="stable")[:TESTED_LABELS]:
        node, weight = carriers[label], weights[label]
        distances = np.linalg.norm(nodes.points - nodes.points[node], axis=1)
        distances[evidence.scores.labelled] = np.inf
        around = np.argpartition(distances, 5)[:5]
        height = ratio((values[node] - values[around].mean(axis=0)) @ weight, weight @ weight)
        height /= evidence.limit.fit.amplitude
        if height > 0:
            # height = σ ε² n / 2ρ^(coefficient − 1), and the uniform kernel has σ = 1 / (d + 2).
            spread = 2 * height * nodes.density[node] ** (evidence.problem.limit.coefficient - 1) / nodes.n
            found.append((node, weight, distances, math.sqrt(spread * (evidence.problem.domain.dim + 2))))
    return found


def _too_tall_for_any_eps(evidence: Evidence) -> str | None:
    """Without ε, take the one that the spike implies. A correct solution would be flat well inside that distance."""
    scores, amplitude = evidence.scores, evidence.limit.fit.amplitude
    found, rises, implied = _implied_bandwidths(evidence), np.zeros(2), []
    domain = evidence.problem.domain
    for node, weight, distances, eps in found:
        # Be generous: a spike is noisy, and twice as high for each face of the boundary that cuts its ball.
        cornered = eps / 2 ** (domain.dim / 2)
        cut = domain.boundary_distance(evidence.nodes.points[[node]])[0] < cornered / 2
        if cut and domain.dim == 1:  # A correct solution is steep right up to a source at the end of a curve.
            continue
        eps = min((cornered if cut else eps) / (2 if domain.dim == 1 else 1.2), domain.diameter / 2)
        inner = (distances > 0.05 * eps) & (distances < 0.3 * eps)
        outer = (distances > 0.5 * eps) & (distances < 0.8 * eps)
        if min(inner.sum(), outer.sum()) >= 8:
            rises += [(u[inner].mean(axis=0) - u[outer].mean(axis=0)) @ weight for u in (scores.values, scores.exact)]
            implied.append(eps)
    steepness = ratio(rises[0], amplitude * rises[1])
    if 2 * len(implied) < len(found) or scores.reference.radius or not steepness > 0.8:
        return None
    return (
        "The spikes at the labels are higher than the cσε²n/2ρ of a correct solution, as in Laplace learning: their "
        f"height needs ε ≥ {np.median(implied):.2g}, which would flatten the values within that distance, yet there "
        f"they have {steepness:.0%} of the reference's slope. Check what the solver does on the labelled nodes."
    )
