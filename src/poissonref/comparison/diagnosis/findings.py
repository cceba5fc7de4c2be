"""Why values are far from their limit, in sentences that each carry their evidence."""

import math
from collections.abc import Iterator

from ..scores.scores import Scores
from ..spectra.scores import SpectralScores
from ..table import percent
from . import measuring, nodes, solving, spikes
from .causes import far_from_limit
from .density import other_density
from .eigenpairs import SpectralEvidence, faults_of_eigenpairs
from .evidence import LARGE_ERROR, Evidence
from .factors import describe_factor, is_off
from .limits import other_limit
from .wording import inputs_of

LEAST_NODES = 20
"""No fit to fewer nodes is evidence."""

UNRELATED = 0.75
"""The relative shape error beyond which a fitted amplitude means nothing."""

MODEST_ERROR = 0.2
"""Up to this relative ℓ¹ error, a comparison without findings says that nothing looks wrong."""

FAULTS_OF_THE_GRAPH = ("neighbours", "bandwidth", "labels", "gap", "boundary", "localised", "mean")
"""The findings that an exact solver gets too, because its graph is far from the limit."""

Findings = Iterator[tuple[str, str | None]]


def diagnose(
    scores: Scores, exponents: tuple[float, ...], own_sample: bool = False, own_solution: bool = False
) -> dict[str, str]:
    """The sentences, by the name of their fault. A large error always has one.

    The nodes need no test if they are the problem's `own_sample`, nor the values if they are its `own_solution`.
    """
    evidence = (SpectralEvidence if isinstance(scores, SpectralScores) else Evidence)(scores, own_solution)
    found = _present(_faults_of_the_nodes(evidence, own_sample))
    explained = bool(found)
    if isinstance(evidence, SpectralEvidence):
        found |= _present(faults_of_eigenpairs(evidence))
    else:
        found |= _present(_faults_of_the_values(evidence, "sample" in found))
    if "sample" not in found and "limit" not in found:
        found |= far_from_limit(evidence, explained)
    if not found and scores.diagnosed_error > LARGE_ERROR:
        found["error"] = _unexplained(evidence)
    return found | _present(_faults_of_the_measure(scores, exponents))


def all_clear(scores: Scores, exponents: tuple[float, ...]) -> str:
    """What a table says when there is no finding."""
    error = scores.diagnosed_error
    if error > MODEST_ERROR:
        return f"No fault was found, but an error of {percent(error)} is far from the limit. Use more nodes."
    large = [f"{p:g}" for p in exponents if scores.relative_error(p) > LARGE_ERROR]
    if not large:
        return "Nothing looks wrong."
    which = ", above all those on and next to the sources" if scores.problem.method.has_sources else ""
    return (
        f"Nothing looks wrong in ℓ¹. The error for p = {', '.join(large)} is large even for a correct solver: "
        f"that norm is decided by a few nodes{which}."
    )


def _present(findings: Findings) -> dict[str, str]:
    return {name: sentence for name, sentence in findings if sentence}


def _faults_of_the_nodes(evidence: Evidence, own_sample: bool) -> Findings:
    yield "neighbours", nodes.few_neighbours(evidence)
    yield "bandwidth", nodes.too_wide(evidence)
    yield "labels", nodes.nearly_on_sources(evidence)
    yield "sample", None if own_sample else other_density(evidence)


def _faults_of_the_values(evidence: Evidence, other_sample: bool) -> Findings:
    """A fault that explains the values ends the search, so that its effects are not reported as further faults."""
    if evidence.pieces > 1 or len(evidence.rows) < LEAST_NODES:
        return
    if math.isnan(evidence.limit.fit.amplitude):  # The reference is a constant, so only the graph can judge.
        if not evidence.problem.method.has_sources and evidence.equation and not evidence.equation.solved:
            yield solving.unsolved(evidence, evidence.equation)
        return
    if pinned := spikes.pinned_to_labels(evidence):
        yield "spikes", pinned
        return

    equation = evidence.equation
    solved = equation is not None and equation.solved
    doubtful_limit = evidence.has_own_weights and evidence.graph_error > MODEST_ERROR
    rival = other_limit(evidence) if other_sample or doubtful_limit or not solved else None
    tall = None if rival else spikes.too_tall(evidence)
    yield "spikes", tall
    if equation is not None and not solved:
        only_the_spikes = tall and equation.gap_off_labels < spikes.SAME_OFF_LABELS
        if not only_the_spikes:
            yield solving.unsolved(evidence, equation)
    if rival:
        yield "limit", rival.sentence

    match = rival.match if rival else evidence.limit
    if not solved and not match.shape < UNRELATED:
        yield "shape", solving.unrelated(evidence, match)
        return
    factor = match.fit.amplitude if equation is None or rival else equation.factor
    yield "sign", solving.wrong_sign(factor)
    if rival:
        return

    has_wrong_size = is_off(evidence, abs(factor))
    if has_wrong_size:
        yield "factor", describe_factor(evidence.scores, abs(factor), solved)
    if not evidence.problem.method.has_sources:
        yield "centring", solving.shifted(evidence) if solved and factor > 0 and not has_wrong_size else None
    elif solved or not other_sample:
        yield "centring", solving.off_centre(evidence, solved)


def _faults_of_the_measure(scores: Scores, exponents: tuple[float, ...]) -> Findings:
    yield "reference", measuring.coarse_reference(scores) or measuring.doubtful_formula(scores)
    yield "norm", measuring.norm_without_limit(scores, exponents)


def _unexplained(evidence: Evidence) -> str:
    remedy = (
        "Give the graph, or eps in a convention, to tell a fault of the solver from too few neighbours, or from a "
        "bandwidth that is too large for the domain's gaps and necks."
        if evidence.nodes.graph is None
        else f"Use more nodes, and check that the {inputs_of(evidence.problem.method)} are the problem's."
    )
    return (
        f"The values are {percent(evidence.scores.diagnosed_error)} from the reference, and no single cause shows on "
        f"these {evidence.nodes.n:,} nodes. {remedy}"
    )
