"""How a graph's edges see the reference, beside the continuum: the two ways in which a bandwidth can be too large.

A ball that the boundary cuts, or across which the density falls, has too little energy, and the graph solution is too
large. An edge across a gap joins values that differ by far more than their slopes allow. It is a short cut, and the
graph solution is too small.
"""

import math
import sys
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.periodic import shortest
from ...continuum.reference import Reference
from ...graph.graph import Graph
from ...graph.kinds.kind import Kind
from ..scores.source_gaps import source_gaps

EDGES = 200_000
"""The edges that are measured. A gap that matters is crossed by hundreds of them."""

POOL = 8
FAVOURED = 0.25
"""The measured nodes are drawn from POOL times as many, evenly, and a share FAVOURED more of them by their energy."""

NEAR = 0.1
"""This share of the nodes, those nearest to the sources, is left out. The singularity there would decide the sums."""

JUMP = 3.0
"""An edge is a short cut if the reference changes along it by this many times its length times the steeper slope."""

MOST_EDGES = 4 * EDGES
"""A thinned graph has about `EDGES`, but more where the energy is. This bound is for a graph that is not thinned."""

NOISE = 4.0
"""With N neighbours, randomness makes the solution too large by about NOISE / N: 10% with 40, in the plane."""


class Stiffness(NamedTuple):
    """Energies on the edges of a graph, over the energy ∫ρᵃ|∇u|² of the continuum."""

    smooth: float  # That of the reference's tangents. It is 1 if every ball is whole and ρ is even within it.
    short_cuts: float  # That of the reference itself on the short cuts.
    gap: float  # The length of the shortest short cut.
    crossing: Array  # The two ends of the short cut with the most energy. One may lie beyond a seam.
    softest: Array  # A place where much of the energy is that the graph lacks.
    neighbours: float  # The effective number of neighbours, averaged by the energy: in the places that matter.
    edge_length: float  # The root of the weighted mean square.

    @property
    def cut_bias(self) -> float:
        """The relative error that cut balls cause. A solution grows as the inverse of the energy."""
        return abs(1 / max(self.smooth, sys.float_info.min) - 1)

    @property
    def bias(self) -> float:
        """That and the relative error from short cuts. The two are not trusted to cancel."""
        return self.cut_bias + self.short_cuts / (1 + self.short_cuts)

    @property
    def noise(self) -> float:
        """The relative error that randomness causes."""
        return NOISE / max(self.neighbours, 1)


class _Edges(NamedTuple):
    """Some edges (x, y) of a graph. `rows` are the distinct x, and x = rows[row]."""

    rows: Array
    row: Array
    x: Array
    y: Array
    weights: Array


class _Slopes(NamedTuple):
    """The reference at some points, in units of its steepest slope. Near the sources both arrays are zero."""

    values: Array  # (points, columns)
    metrics: Array  # (points, coordinates, coordinates): ∇u ∇uᵀ, summed over the columns.
    far: Array

    @property
    def squares(self) -> Array:
        """|∇u|²."""
        return np.trace(self.metrics, axis1=1, axis2=2)


def stiffness(reference: Reference, graph: Graph) -> Stiffness | None:
    """The measurements on some of the graph's edges, or None if the reference is flat there or there are none."""
    assert graph.points is not None
    domain = reference.problem.domain
    points = domain.as_points(graph.points, "The node")
    if graph.kind.radius is not None:
        return thinned_stiffness(reference, points, graph.kind, graph.neighbours, graph.masses)
    points = domain.nearest(points)
    return _measured(reference, graph, points, _slopes(reference, points), graph.n)


def thinned_stiffness(
    reference: Reference, points: Array, kind: Kind, neighbours: float, masses: Array | None = None
) -> Stiffness | None:
    """The same for a graph of fixed radius on `points`, which has about that many `neighbours` and need not be built.

    A random part of the points, each with its mass over its chance to be in it, has the same energies on average.
    The chance is higher where the energy is, so that a narrow neck keeps its points.
    """
    rng = np.random.default_rng(0)
    n = len(points)
    wanted = math.sqrt(EDGES * n / max(neighbours, 1))
    pool = rng.choice(n, min(n, math.ceil(POOL * wanted)), replace=False)
    points = reference.problem.domain.nearest(points[pool])
    slopes = _slopes(reference, points)
    energies = reference.problem.density(points) * slopes.squares
    if not energies.any():
        return None
    chances = np.minimum(wanted * (1 / len(pool) + FAVOURED * energies / energies.sum()), 1)
    kept = rng.random(len(pool)) < chances
    if kept.sum() < 2:
        return None
    masses = (1 if masses is None else masses[pool][kept]) / chances[kept]
    thinned = Graph.of(kind.replace(alpha=0), points[kept], masses)  # The degrees of a part are too noisy for an α.
    return _measured(reference, thinned, points[kept], _Slopes(*(array[kept] for array in slopes)), n)


def _slopes(reference: Reference, points: Array) -> _Slopes:
    sources = reference.problem.sources
    distances = source_gaps(sources, points, reference.problem.domain.period)
    far = np.ones(len(points), bool) if distances is None else distances > np.quantile(distances, NEAR)
    columns = math.prod(sources.weights.shape[1:])
    values = np.zeros((len(points), columns))
    gradients = np.zeros((*points.shape, columns))
    values[far] = reference(points[far]).reshape(-1, columns)
    gradients[far] = reference.gradient(points[far]).reshape(-1, points.shape[1], columns)
    unit = abs(gradients).max() or 1.0
    gradients /= unit
    return _Slopes(values / unit, gradients @ gradients.mT, far)


def _some_edges(graph: Graph, allowed: Array) -> _Edges:
    """All edges of as many of the `allowed` nodes as make `MOST_EDGES`."""
    count = math.ceil(MOST_EDGES / max(graph.neighbours, 1))
    rows = np.random.default_rng(0).permutation(np.flatnonzero(allowed))[:count]
    entries = graph.matrix()[rows].tocoo()
    proper = rows[entries.row] != entries.col
    row = entries.row[proper]
    return _Edges(rows, row, rows[row], entries.col[proper], entries.data[proper])


def _measured(reference: Reference, graph: Graph, points: Array, slopes: _Slopes, n: int) -> Stiffness | None:
    """`graph`, on `points`, stands for one with n nodes."""
    assert graph.limit is not None
    rows, row, x, y, weights = _some_edges(graph, slopes.far)
    masses = np.full(graph.n, 1 / graph.n) if graph.masses is None else graph.masses
    squares = slopes.squares
    density = reference.problem.density(points[rows])
    continuum = masses[rows] * density ** (graph.limit.coefficient - 1) * squares[rows]
    if not (len(x) and continuum.any()):
        return None

    steps = shortest(points[y] - points[x], reference.problem.domain.period)
    lengths = np.linalg.norm(steps, axis=1)
    conductances = graph.scale / 2 * weights * masses[x] * graph.n * masses[y]
    tangent_rises = np.einsum("ei,eij,ej->e", steps, slopes.metrics[x], steps)
    smooth = np.bincount(row, conductances * tangent_rises, len(rows))

    rises = sum((column[y] - column[x]) ** 2 for column in slopes.values.T)
    jumps = slopes.far[y] & (rises > (JUMP * lengths) ** 2 * np.maximum(squares[x], squares[y]))
    short_cuts = conductances * rises * jumps
    worst = short_cuts.argmax()

    def weight_sum(power: int) -> float:
        """Σ_y wᵖ among all n nodes, averaged by the energy."""
        sums = np.bincount(row, (weights / weights.max()) ** power * n * masses[y], len(rows))
        return float(np.average(sums, weights=continuum))

    return Stiffness(
        smooth=float(smooth.sum() / continuum.sum()),
        short_cuts=float(short_cuts.sum() / continuum.sum()),
        gap=float(lengths[jumps].min(initial=math.inf)),
        crossing=points[x[worst]] + np.outer([0, 1], steps[worst]),
        softest=points[rows[((continuum - smooth) / masses[rows]).argmax()]],
        neighbours=weight_sum(1) ** 2 / (weight_sum(2) or math.inf),
        edge_length=math.sqrt(np.average(lengths**2, weights=conductances)),
    )
