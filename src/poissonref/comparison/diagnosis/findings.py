"""Why values are far from their limit, in sentences that each carry their evidence."""

import math
from collections.abc import Iterator

import numpy as np

from ..scores.norms import lp_norm, ratio
from ..scores.scores import Scores
from ..table import percent
from . import spikes
from .causes import NOTICEABLE, far_from_limit
from .evidence import LARGE_ERROR, Evidence, Match
from .factors import describe_factor
from .limits import other_limit
from .sample import other_density

FEW_NEIGHBOURS = 15
"""With fewer, randomness alone makes the solution on an ε-graph a quarter too large."""

LEAST_NODES = 20
"""No fit to fewer nodes is evidence."""

UNRELATED = 0.75
"""The relative shape error beyond which a fitted amplitude means nothing."""

OFF_CENTRE = 0.01
"""The offset that a solution of its graph may have. Self-weights in the centring make less difference than this."""

MODEST_ERROR = 0.2
"""Up to this relative ℓ¹ error, a comparison without findings says that nothing looks wrong."""

FAULTS_OF_THE_GRAPH = ("neighbours", "bandwidth", "labels", "gap")
"""The findings that an exact solver gets too, because its graph is far from the limit."""

Findings = Iterator[tuple[str, str | None]]


def diagnose(scores: Scores, exponents: tuple[float, ...], own_sample: bool = False) -> dict[str, str]:
    """The sentences, by the name of their fault. A large error always has one.

    The nodes need no test if they are the problem's `own_sample`.
    """
    evidence = Evidence(scores)
    found = _present(_faults_of_the_nodes(evidence, own_sample))
    explained = bool(found)
    found |= _present(_faults_of_the_values(evidence, "sample" in found))
    if "sample" not in found and "limit" not in found:
        found |= far_from_limit(evidence, explained)
    if not found and scores.relative_error() > LARGE_ERROR:
        found["error"] = _unexplained(evidence)
    return found | _present(_faults_of_the_measure(scores, exponents))


def all_clear(scores: Scores, exponents: tuple[float, ...]) -> str:
    """What a table says when there is no finding."""
    error = scores.relative_error()
    if error > MODEST_ERROR:
        return f"No fault was found, but an error of {percent(error)} is far from the limit. Use more nodes."
    large = [f"{p:g}" for p in exponents if scores.relative_error(p) > LARGE_ERROR]
    if not large:
        return "Nothing looks wrong."
    return (
        f"Nothing looks wrong in ℓ¹. The error for p = {', '.join(large)} is large even for a correct solver: "
        "that norm is decided by a few nodes, above all those on and next to the sources."
    )


def _present(findings: Findings) -> dict[str, str]:
    return {name: sentence for name, sentence in findings if sentence}


def _faults_of_the_nodes(evidence: Evidence, own_sample: bool) -> Findings:
    yield "neighbours", _few_neighbours(evidence)
    yield "bandwidth", _too_wide(evidence)
    yield "labels", _nearly_on_sources(evidence)
    yield "sample", None if own_sample else other_density(evidence)


def _faults_of_the_values(evidence: Evidence, other_sample: bool) -> Findings:
    """A fault that explains the values ends the search, so that its effects are not reported as further faults."""
    if evidence.pieces > 1 or len(evidence.rows) < LEAST_NODES or math.isnan(evidence.limit.fit.amplitude):
        return
    if pinned := spikes.pinned_to_labels(evidence):
        yield "spikes", pinned
        return
    equation = evidence.equation
    match = evidence.limit
    solved = equation is not None and equation.solved
    doubtful_limit = evidence.has_own_weights and evidence.graph_error > MODEST_ERROR
    other = other_limit(evidence) if other_sample or doubtful_limit or not solved else None
    yield "spikes", (tall := None if other else spikes.too_tall(evidence))
    if equation is not None and not solved and not (tall and equation.gap_off_labels < 0.01):
        yield "convergence", _not_converged(evidence)
    if other:
        yield "limit", other[0]
        match = other[1]
    if not solved and not match.shape < UNRELATED:
        yield "shape", _unrelated(evidence, match)
        return
    factor = match.fit.amplitude if equation is None or other else equation.factor
    yield "sign", _wrong_sign(factor)
    if other:
        return
    if _is_off(evidence, abs(factor)):
        yield "factor", describe_factor(evidence.scores, abs(factor), solved)
    if not evidence.problem.method.has_sources:
        yield "centring", _shifted(evidence) if solved else None
    elif solved or not other_sample:
        yield "centring", _off_centre(evidence, solved)


def _faults_of_the_measure(scores: Scores, exponents: tuple[float, ...]) -> Findings:
    yield "reference", _coarse_reference(scores) or _doubtful_formula(scores)
    yield "norm", norm_without_limit(scores, exponents)


def _unexplained(evidence: Evidence) -> str:
    remedy = (
        "Give the graph, or eps in a convention, to tell a fault of the solver from too few neighbours, or from a "
        "bandwidth that is too large for the domain's gaps and necks."
        if evidence.nodes.graph is None
        else "Use more nodes, and check that the sources are the problem's."
    )
    return (
        f"The values are {percent(evidence.scores.relative_error())} from the reference, and no single cause shows on "
        f"these {evidence.nodes.n:,} nodes. {remedy}"
    )


def _wrong_sign(factor: float) -> str | None:
    if not factor < 0:
        return None
    return (
        f"The values have the wrong sign: they are {factor:.3g} times what they should be. Check the sign of the "
        "Laplacian and the order of the classes."
    )


def _is_off(evidence: Evidence, factor: float) -> bool:
    """Whether the factor is further from 1 than that of a correct solution can be."""
    equation = evidence.equation
    if equation is not None and equation.solved:
        return abs(factor - 1) > 0.01 + 2 / evidence.nodes.n
    if equation is not None and abs(abs(equation.strength) - 1) < 0.3:
        return False  # A solver that stopped early is too small as a whole, with sources of the right strength.
    if equation is None and 1 / 1.4 < abs(evidence.scores.amplitude) < 1.4:
        return False  # Far from sources that are close together, little but noise is left to fit.
    return abs(math.log(factor)) > math.log(1.4) + 0.6 * evidence.limit.shape + min(evidence.displacement, 0.25)


def _few_neighbours(evidence: Evidence) -> str | None:
    graph, match = evidence.nodes.graph, evidence.limit
    if graph is None:
        # Only noise and an excess of amplitude together make low spikes a sign of few neighbours.
        count = spikes.implied_neighbours(evidence) if match.shape > 0.04 and match.fit.amplitude > 1.2 else math.nan
        if not 1 < count < 2 * FEW_NEIGHBOURS / 3:
            return None
        return (
            f"There seem to be too few neighbours: the heights of the labelled nodes suggest about {count:.0f}, and "
            f"the values are {match.fit.amplitude:.3g} times the reference. Give a convention with eps to be sure."
        )
    remedy = f"Use a larger {graph.kind.size_name}."
    if evidence.pieces > 1:
        return (
            f"There are too few neighbours: with {graph.neighbours:.3g} a node the graph falls into "
            f"{evidence.pieces:,} pieces, and the graph equation has no solution. {remedy}"
        )
    count = graph.neighbours
    if graph.kernel is not None:  # (Σw)² / Σw² equal weights vary as much as these do.
        t = (np.arange(1000) + 0.5) / 1000
        weights, shells = graph.kernel.profile(t), t ** (graph.kernel.dim - 1)
        count *= np.average(weights, weights=shells) ** 2 / np.average(weights**2, weights=shells)
    if count >= FEW_NEIGHBOURS or graph.masses is not None:
        return None
    worth = f", worth {count:.3g} of equal weight" if count < 0.99 * graph.neighbours else ""
    return (
        f"There are too few neighbours: {graph.neighbours:.3g} a node{worth}. Below {FEW_NEIGHBOURS}, randomness "
        f"changes the size of the solution at any n: the amplitude is {match.fit.amplitude:.3g}. {remedy}"
    )


def _nearly_on_sources(evidence: Evidence) -> str | None:
    """Labelled nodes that just miss their sources meet huge values of the reference, which no graph can follow."""
    scores = evidence.scores
    rows = np.setdiff1d(scores.labelled, scores.on_source)
    error = scores.relative_error()
    if not len(rows) or not error > NOTICEABLE:
        return None
    elsewhere = scores.error(labelled=False)
    is_the_reference = abs(scores.exact[rows]).max() > 2 * abs(scores.values[rows]).max()
    if not (is_the_reference and scores.error() > 2 * elsewhere):
        return None
    return (
        f"Labelled nodes lie very near their sources, but not on them, where the reference reaches "
        f"{abs(scores.exact[rows]).max():.3g}. Without them the error is {elsewhere:.3g} in place of "
        f"{scores.error():.3g}. Give the sources the nodes' own coordinates, or use the error without labelled nodes."
    )


def _too_wide(evidence: Evidence) -> str | None:
    eps, diameter = evidence.scores.eps, evidence.problem.domain.diameter
    if eps is None or eps <= diameter:
        return None
    return (
        f"The bandwidth is too large: eps = {eps:.3g} is {eps / diameter:.3g} times the domain's diameter, so every "
        "node is joined to every other. Check its units."
    )


def _not_converged(evidence: Evidence) -> str:
    equation = evidence.equation
    assert equation is not None
    residual = f"its relative residual is {equation.residual:.2g} and " if equation.residual else ""
    return (
        f"The values do not solve the graph equation: even after the best factor and shift, {residual}"
        f"they are {percent(equation.gap)} from its solution in ℓ¹. The solver has not "
        "converged, or its graph or sources are not the ones stated."
    )


def _unrelated(evidence: Evidence, match: Match) -> str:
    doubt = " Edges across a gap can do this too: give eps to test for them." if evidence.nodes.graph is None else ""
    return (
        f"The values do not have the shape of the reference: the best factor and shift leave an error of "
        f"{percent(match.shape)}. Check that they are in the order of the points, and that the labels and the order "
        f"of the classes are the problem's.{doubt}"
    )


def _off_centre(evidence: Evidence, solved: bool) -> str | None:
    """Any weights that tend to the right ones are a correct centring: the degrees, or their limit."""
    nodes, values = evidence.nodes, evidence.scores.values
    plain_mean = nodes.mean(values)
    size = lp_norm(values - plain_mean, 1, nodes.masses)
    offset = min(ratio(abs(nodes.mean(values, weights)).sum(), size) for weights in (nodes.degree, nodes.limit_degree))
    by_plain_mean = abs(plain_mean).sum() < 1e-6 * size
    # Without the degrees, their deficit at the boundary and their noise look like an offset.
    doubt = min(0.05 + 2 * evidence.limit.shape, 0.2 + evidence.limit.shape / 2)
    allowed = OFF_CENTRE if solved else 0.03 if by_plain_mean or nodes.graph is not None else doubt
    if not offset > allowed:
        return None
    remedy = (
        'Their plain mean is zero, so state centring="mean"'
        if by_plain_mean
        else 'Subtract it, or state centring="none"'
    )
    return (
        f"The values have the wrong centring: their degree-weighted mean should be zero, and is {offset:.1%} of their "
        f"mean size. {remedy} in the convention."
    )


def _shifted(evidence: Evidence) -> str | None:
    """Without sources the labels fix the constant, so the values must have that of the graph's solution."""
    equation = evidence.equation
    assert equation is not None and equation.solution is not None
    offset = abs(evidence.match(equation.solution[evidence.rows]).fit.shift).max()
    if not offset > OFF_CENTRE * np.ptp(equation.solution):
        return None
    return f"The values are shifted by {offset:.3g} from the solution of the graph equation. Check the labels."


def _doubtful_formula(scores: Scores) -> str | None:
    """An exact reference is taken on trust, so a large error may be its own."""
    if not scores.reference.is_exact or not scores.relative_error() > NOTICEABLE:
        return None
    nodes = scores.nodes
    if scores.problem.method.has_sources:
        finite = np.where(np.isfinite(scores.exact), scores.exact, 0.0)
        offset = ratio(abs(nodes.mean(finite, nodes.limit_degree)).sum(), scores.norm(finite))
        if offset > NOTICEABLE + 6 / math.sqrt(nodes.n):  # Six times what sampling does to a mean.
            return (
                f"The exact solution is not centred: its mean with the weight ρ^{scores.problem.limit.centring:g} "
                f"should be zero, and is {percent(offset)} of its mean size. Subtract that constant."
            )
    if not scores.relative_error() > LARGE_ERROR:
        return None
    return "The reference is an exact solution that nothing has checked. Make sure that it solves this problem's limit."


def _coarse_reference(scores: Scores) -> str | None:
    error = scores.relative_error()
    if not 1e-14 < error < 10 * scores.reference_error:  # Below that, the values are the reference itself.
        return None
    return (
        f"The reference is too coarse for the error being measured: its own relative error is about "
        f"{scores.reference_error:.1e}, and the values differ from it by {error:.1e}. Use tol={error / 100:.0e}."
    )


def norm_without_limit(scores: Scores, exponents: tuple[float, ...]) -> str | None:
    """Near a source spread over a set of codimension m, u is unbounded for m = 2, and not in L³ for m = 3."""
    sources, dim = scores.problem.sources, scores.problem.domain.dim
    atoms = scores.problem.method.has_sources and sources.weights.any() and not scores.reference.radius
    codimension = dim if atoms else dim - 1 if getattr(sources, "polylines", ()) else 0
    critical = 3 if codimension == 3 else math.inf
    beyond = [f"{p:g}" for p in exponents if p >= critical]
    if codimension < 2 or not beyond:
        return None
    return (
        f"The ℓᵖ norm has no limit for p = {', '.join(beyond)}: in {dim} dimensions the solution is in Lᵖ only for "
        f"p < {critical:g}, so the nodes nearest to the sources decide this error. Use a smaller p, or a radius."
    )
