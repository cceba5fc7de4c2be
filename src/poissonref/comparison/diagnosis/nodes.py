"""Faults of the nodes and their edges, which no solver could make up for."""

import numpy as np

from ...graph.kernels import Kernel
from . import spikes
from .evidence import NOTICEABLE, Evidence

FEW_NEIGHBOURS = 15
"""With fewer, randomness alone makes the solution on an ε-graph a quarter too large."""

SURELY_FEW = 10
"""A count that is only read from the spikes is rough, so it must be well below that."""

NOISY_SHAPE = 0.04
EXCESS_AMPLITUDE = 1.2
"""Only noise and an excess of amplitude together make low spikes a sign of few neighbours."""

SHELLS = 1000
"""The midpoint rule on so many radii gives a kernel's worth to the three digits that are printed."""

NEARLY_EQUAL = 0.99
"""Weights that are worth this share of equal ones need no remark."""

DOMINANT = 2
"""Labelled nodes are to blame if the reference is this many times the values there, and they so multiply the error."""


def few_neighbours(evidence: Evidence) -> str | None:
    graph = evidence.nodes.graph
    if graph is None:
        return _few_by_the_spikes(evidence)
    remedy = f"Use a larger {graph.kind.size_name}."
    if evidence.pieces > 1:
        return (
            f"There are too few neighbours: with {graph.neighbours:.3g} a node the graph falls into "
            f"{evidence.pieces:,} pieces, and the graph equation has no solution. {remedy}"
        )
    if evidence.problem.method.ignores_scale:  # Randomness changes the Laplacian's scale, which cancels for these.
        return None
    count = graph.neighbours if graph.kernel is None else graph.neighbours * _worth(graph.kernel)
    if count >= FEW_NEIGHBOURS or graph.masses is not None:
        return None
    effect = f"the size of the solution at any n: the amplitude is {evidence.limit.fit.amplitude:.3g}"
    if not evidence.problem.method.has_labels:
        effect = "the scale of the Laplacian at any n"
    worth = f", worth {count:.3g} of equal weight" if count < NEARLY_EQUAL * graph.neighbours else ""
    return (
        f"There are too few neighbours: {graph.neighbours:.3g} a node{worth}. Below {FEW_NEIGHBOURS}, randomness "
        f"changes {effect}. {remedy}"
    )


def _few_by_the_spikes(evidence: Evidence) -> str | None:
    amplitude = evidence.limit.fit.amplitude
    if not (evidence.limit.shape > NOISY_SHAPE and amplitude > EXCESS_AMPLITUDE):
        return None
    count = spikes.implied_neighbours(evidence)
    if not 1 < count < SURELY_FEW:
        return None
    return (
        f"There seem to be too few neighbours: the heights of the labelled nodes suggest about {count:.0f}, and "
        f"the values are {amplitude:.3g} times the reference. Give a convention with eps to be sure."
    )


def _worth(kernel: Kernel) -> float:
    """What a neighbour is worth beside one of equal weight: (Σw)² / Σw² equal weights vary as much as these do."""
    t = (np.arange(SHELLS) + 0.5) / SHELLS
    weights = kernel.profile(t)
    shells = t ** (kernel.dim - 1)
    return float(np.average(weights, weights=shells) ** 2 / np.average(weights**2, weights=shells))


def nearly_on_sources(evidence: Evidence) -> str | None:
    """Labelled nodes that just miss their sources meet huge values of the reference, which no graph can follow."""
    scores = evidence.scores
    rows = np.setdiff1d(scores.labelled, scores.on_source)
    error = scores.relative_error()
    if not (scores.problem.method.has_sources and len(rows) and error > NOTICEABLE):
        return None
    elsewhere = scores.error(labelled=False)
    is_the_reference = abs(scores.exact[rows]).max() > DOMINANT * abs(scores.values[rows]).max()
    if not (is_the_reference and scores.error() > DOMINANT * elsewhere):
        return None
    return (
        f"Labelled nodes lie very near their sources, but not on them, where the reference reaches "
        f"{abs(scores.exact[rows]).max():.3g}. Without them the error is {elsewhere:.3g} in place of "
        f"{scores.error():.3g}. Give the sources the nodes' own coordinates, or use the error without labelled nodes."
    )


def too_wide(evidence: Evidence) -> str | None:
    eps = evidence.scores.eps
    diameter = evidence.problem.domain.diameter
    if eps is None or eps <= diameter:
        return None
    return (
        f"The bandwidth is too large: eps = {eps:.3g} is {eps / diameter:.3g} times the domain's diameter, so every "
        "node is joined to every other. Check its units."
    )
