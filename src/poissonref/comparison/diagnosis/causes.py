"""Why the exact solution of a graph is far from its limit. The fault then lies in the graph, not in the solver."""

import math
from collections.abc import Iterator

import numpy as np

from ...base.arrays import Array
from ...base.errors import ConvergenceError, InputError
from ...base.periodic import half_period, shortest
from ...continuum.reference import Reference
from ...graph.graph import Graph
from ...graph.kinds import make_kind
from ...problem.problem import Problem
from ..bandwidth.default import radius_for
from ..bandwidth.stiffness import Stiffness, stiffness, thinned_stiffness
from ..scores.norms import ratio
from ..table import percent
from . import short_cuts, spikes
from .evidence import LARGE_ERROR, NOTICEABLE, SIGMAS, Evidence
from .wording import inputs_of

WRONG_SCALE = 1.25
"""Weights are wrongly scaled if they are off by this factor. Joining kNN lists both ways already gives up to 1.2."""

RESIZE = 1.5
BETTER = 0.85
"""Advice is tried before it is given: balls RESIZE times smaller or larger must cut the error to this share."""

MAIN_CAUSE = 0.4
"""A forecast bias counts as the cause if it is this share of the error. The forecast is good to about a half."""

MOSTLY = 0.7
"""A shift that is measured counts as the cause if it is this share of the error."""

UNEVEN = 2.0
"""A density that changes by this factor within a ball weakens it as a boundary does."""

SPECK = 0.25
"""A region with fewer nodes than this share of a ball's acts as a point. In the plane it is under ε wide."""

ROUGH = 1e-4
"""The tolerance of such a trial."""

BISECTIONS = 20
SEAMLESS = 2.0 ** (1 - BISECTIONS)
"""Where the domain has no gap, that many bisections close in on one point, to within this share of the edge."""

ENOUGH_NEIGHBOURS = 50
"""The neighbours for which a number of nodes is advised."""

THINNEST = 1e-30
"""A slit has no width at all. It counts as this wide, so that the number of nodes for it stays finite."""


def far_from_limit(evidence: Evidence, explained: bool) -> Iterator[tuple[str, str]]:
    """The causes, for values that solve their graph. If the error is `explained` already, only the definite ones."""
    graph = evidence.nodes.graph
    error = evidence.graph_error
    if graph is None or evidence.equation is None or math.isnan(error):
        return
    if cut_short := short_cuts.along_the_boundary(evidence, graph):  # However small the error is, since it will stay.
        yield "boundary", cut_short
        explained = True
    if not error > NOTICEABLE:
        return
    if at_labels := _forgotten_labels(evidence, graph) or _late_start(evidence, graph):
        yield "labels", at_labels
        return
    if error > LARGE_ERROR and (by_chance := _mean_by_chance(evidence)):
        yield "mean", by_chance
        return
    too_small = evidence.limit.fit.amplitude / evidence.equation.factor < 1 - NOTICEABLE / 2  # As a gap makes it.
    if not (error > LARGE_ERROR or too_small or evidence.has_own_weights):
        return
    if (measured := stiffness(evidence.scores.reference, graph)) is None:
        return
    if wrong_scale := _wrong_scale(evidence, graph, measured):
        yield "scale", wrong_scale
    elif measured.short_cuts > NOTICEABLE * measured.smooth:
        yield "gap", _gap(evidence, measured)
    elif error > LARGE_ERROR and not explained:
        yield _bias_or_noise(evidence, graph, measured)


def _forgotten_labels(evidence: Evidence, graph: Graph) -> str | None:
    """A spike of height 1 on one node has the energy 1/(nεᵖ). If that is small, a spike is cheaper than a slope."""
    power = evidence.problem.method.spike_power
    if power is None:
        return None
    jump = ratio(spikes.unexpected_jump(evidence, evidence.scores.carriers), np.ptp(evidence.solution, axis=0).max())
    if not jump > NOTICEABLE:
        return None
    opening = (
        f"The graph forgets its labels: from a labelled node to the nodes around it, the solution jumps by "
        f"{percent(jump)} of the labels' range, and it is {percent(evidence.graph_error)} off. With "
        f"{evidence.problem.method.title}, labelled points hold only if nε^{power:g} is small, where ε is the length "
        "of the edges."
    )
    dim = evidence.problem.domain.dim
    if power <= dim:
        return f"{opening} No connected graph in {dim} dimensions has that. Label regions, or use another method."
    narrower = _trial(evidence, graph, 1 / RESIZE)
    return f"{opening} Use a smaller {graph.kind.size_name}{f': {narrower}' if narrower else ', with more nodes'}."


def _late_start(evidence: Evidence, graph: Graph) -> str | None:
    """Beside a lone labelled node, one edge must fill a sum that is scaled for half a ball, and so rises steeply."""
    scores = evidence.scores
    method = evidence.problem.method
    if not method.is_distance:
        return None
    regions = [np.flatnonzero(region.holds(evidence.nodes.points)) for region in evidence.problem.regions]
    specks = [nodes for nodes in regions if len(nodes) < SPECK * graph.neighbours]
    offset = spikes.unexpected_jump(evidence, np.concatenate([scores.carriers, *specks]))
    error_of_a_column = evidence.graph_error * scores.spread / scores.values.shape[1]
    if not offset > MAIN_CAUSE * error_of_a_column:
        return None
    p = method.parameters["p"]
    narrower = _trial(evidence, graph, 1 / RESIZE)
    return (
        f"The graph's own solution is {percent(evidence.graph_error)} off, because the distance starts with a jump: "
        f"next to a label that only a node or a few carry, it is already {offset:.2g} too long. That offset vanishes "
        f"only as nε^{evidence.problem.domain.dim + p:g} does, where ε is the length of the edges. Label regions that "
        f"are at least ε wide{f', or use a smaller {graph.kind.size_name}: {narrower}' if narrower else ''}."
    )


def _mean_by_chance(evidence: Evidence) -> str | None:
    """Regression keeps the mean of its data, so data − u has the mean zero. On a sample it misses that by 1/√n."""
    data = evidence.problem.method.data
    nodes = evidence.nodes
    if data is None:
        return None
    removed = data(nodes.points) - evidence.scores.exact
    offsets = abs(nodes.mean(removed))
    is_chance = offsets.sum() <= SIGMAS * removed.std(axis=0).sum() / math.sqrt(nodes.n)
    share = ratio(offsets.sum(), evidence.scores.spread)
    if not (is_chance and share > MOSTLY * evidence.graph_error):
        return None
    return (
        f"The graph's own solution is {percent(evidence.graph_error)} off, because it keeps the data's mean over the "
        f"nodes. Sampling shifts it by {offsets.max():.2g} in this way, which is {percent(share)} of the little spread "
        "that smoothing leaves. Use more nodes, or a smaller tau."
    )


def _wrong_scale(evidence: Evidence, graph: Graph, measured: Stiffness) -> str | None:
    """Only a caller's own matrix can have one. Cut balls lower the energy too, as they do on a true ε-graph."""
    if not evidence.has_own_weights or evidence.problem.method.ignores_scale:
        return None
    dim = evidence.problem.domain.dim
    eps = measured.edge_length * math.sqrt((dim + 2) / dim)  # The ball whose points lie as far from its centre.
    if not eps:
        return None
    period = evidence.problem.domain.period
    ball = make_kind({"eps": min(eps, half_period(period))}, dim, period)
    alike = thinned_stiffness(evidence.scores.reference, evidence.nodes.points, ball, measured.neighbours, graph.masses)
    excess = math.nan if alike is None else ratio(measured.smooth, alike.smooth)
    if not (excess > WRONG_SCALE or 0 < excess < 1 / WRONG_SCALE):
        return None
    return (
        f"The weights have the wrong scale for their limit: with scale = {graph.scale:.3g}, they give a slope "
        f"{excess:.3g} times the energy that it should have. Use a scale near {graph.scale / excess:.3g}, or check "
        "the limit and the dimension."
    )


def _gap(evidence: Evidence, measured: Stiffness) -> str:
    sides = _sides_of_jump(evidence.scores.reference, measured.crossing)
    width = math.dist(*sides)
    in_the_domain = width > SEAMLESS * math.dist(*measured.crossing)
    width = min(width, measured.gap) if in_the_domain else measured.gap
    dim = evidence.problem.domain.dim
    density = float(np.median(evidence.nodes.density[evidence.sample]))
    needed = (radius_for(ENOUGH_NEIGHBOURS, 1, density, dim) / max(width, THINNEST)) ** dim
    more = f", with about {needed:.1g} nodes for {ENOUGH_NEIGHBOURS} neighbours" if needed > evidence.nodes.n else ""
    return (
        f"Edges cross a gap in the {'domain' if in_the_domain else 'density'}, as at "
        f"{evidence.place(sides.mean(axis=0))}. These short cuts add {percent(measured.short_cuts / measured.smooth)} "
        f"to the reference's energy, and the graph's solution is {percent(evidence.graph_error)} off. Use a smaller "
        f"bandwidth, below {width:.2g}{more}."
    )


def _sides_of_jump(reference: Reference, ends: Array) -> Array:
    """The two points of the domain between which the reference changes most quickly along an edge, by bisection."""
    domain = reference.problem.domain
    for _ in range(BISECTIONS):
        three = np.array([ends[0], ends.mean(axis=0), ends[1]])
        values = reference(domain.nearest(three)).reshape(3, -1)
        changes = abs(np.diff(values, axis=0)).sum(axis=1)
        ends = three[:2] if changes[0] > changes[1] else three[1:]
    sides = domain.nearest(ends)
    return sides[0] + shortest(sides - sides[0], domain.period)


def _bias_or_noise(evidence: Evidence, graph: Graph, measured: Stiffness) -> tuple[str, str]:
    error = evidence.graph_error
    opening = f"The graph's own solution is {percent(error)} off"
    have_moved = not evidence.scores.reference.radius  # A mollifier stays where its label is.
    if have_moved and evidence.displacement > min(error, 2 * LARGE_ERROR) / 2:
        return "labels", (
            f"{opening}, because the labels moved to their nearest nodes by {percent(evidence.displacement)} of the "
            "distance between them. Make them nodes, with include_labels, or use more nodes."
        )
    width = graph.kind.size_name
    too_few = (
        f"{opening}, because there are too few neighbours: they are worth {measured.neighbours:.3g} of equal weight "
        "where the reference is steep."
    )
    if narrower := _trial(evidence, graph, 1 / RESIZE):
        return "bandwidth", (
            f"{opening}, because the bandwidth is too large. {_bias(evidence, measured)} Use a smaller {width}: "
            f"{narrower}."
        )
    # Far wider balls can lower the error of cut ones by luck, when they start to jump over a neck. That is no remedy.
    if measured.cut_bias > max(measured.noise, MAIN_CAUSE * error):
        return "bandwidth", (
            f"{opening}, because no bandwidth suits so few nodes. {_bias(evidence, measured)} Narrower ones do no "
            f"better on these nodes. Use more nodes, and with them a smaller {width}."
        )
    if wider := _trial(evidence, graph, RESIZE):
        return "neighbours", f"{too_few} Use a larger {width}: {wider}."
    return "neighbours", f"{too_few} Use more nodes."


def _bias(evidence: Evidence, measured: Stiffness) -> str:
    if measured.smooth > 1 + NOTICEABLE:
        return (
            "The balls hold more and longer edges than the scale allows for, as they do where they stretch at a "
            f"boundary. They have {percent(measured.smooth)} of the continuum's energy."
        )
    cause = _what_cuts(evidence.problem, measured.softest, 2 * measured.edge_length)
    if measured.smooth > 1 - NOTICEABLE or cause is None:
        method = evidence.problem.method
        where = f", near the {inputs_of(method)} above all" if method.has_labels else ""
        return f"The balls smooth the reference over{where}."
    return (
        f"The balls are cut by {cause}, as in a neck or a thin part, and most at {evidence.place(measured.softest)}. "
        f"They have only {percent(measured.smooth)} of the continuum's energy."
    )


def _what_cuts(problem: Problem, centre: Array, radius: float) -> str | None:
    """What takes away part of this ball, if anything does."""
    domain = problem.domain
    if domain.boundary_distance(centre[None])[0] < radius:
        return "the boundary"
    steps = radius * np.vstack([np.eye(domain.ambient), -np.eye(domain.ambient)])
    densities = problem.density(domain.nearest(np.vstack([centre, centre + steps])))
    return "a fall in the density" if densities.max() > UNEVEN * densities.min() else None


def _trial(evidence: Evidence, graph: Graph, factor: float) -> str | None:
    """What balls `factor` times as wide give on the same nodes, if that is clearly better."""
    kind = graph.kind.widened(factor)
    if kind is None:
        return None
    try:
        values = evidence.solution_on(Graph.of(kind, evidence.nodes.points, graph.masses), ROUGH)
    except (InputError, ConvergenceError):  # It is split, or does not fit in memory.
        return None
    error = evidence.distance_from_limit(values)
    if not error < BETTER * evidence.graph_error:
        return None
    return f"{kind.size_name} = {kind.settings[kind.size_name]:g} gives {percent(error)} on these nodes"
