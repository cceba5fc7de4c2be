"""Sources of every kind as functions on the nodes, and the refusal of those that a Poisson equation cannot take."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.arrays import Array, format_point, net_weights
from ..base.balance import without_imbalance
from ..base.errors import InputError
from ..base.named_columns import as_class_values
from ..base.rounding import unbalanced_column
from ..problem.measure import Measure
from ..problem.mollifiers import MOLLIFIERS
from ..problem.problem import Problem
from ..problem.sources import Sources
from .extension import kernel_sums
from .kernels import Kernel, Profile
from .memory import require_columns

if TYPE_CHECKING:
    from .graph import Graph

_BALANCED = 1e-9  # The share of a source's mean size that rounding in double precision may leave of its mean.


def node_source(graph: "Graph", given: Any, radius: float, profile: str | Profile) -> Array:
    """The function f on the nodes, of mean zero, that stands for `given`. See `Graph.source`."""
    problem = given if isinstance(given, Problem) else None
    sources = problem.sources if problem else given
    if profile != "biweight" and not radius:
        raise InputError("A mollifier profile needs a radius. Give one, or omit the profile.")
    if not isinstance(sources, Sources | Measure):
        if radius:
            raise InputError("A radius mollifies atoms, and these sources are values on the nodes. Use steps.")
        return _balanced(graph, as_class_values(sources, graph.n, None, "The source values"))
    if problem and graph.points is not None and problem.domain.dim != graph.dim:
        raise InputError(
            f"The problem's domain has dimension {problem.domain.dim} and the graph has dim = {graph.dim}, which "
            f"scales its weights. Build the graph with dim={problem.domain.dim}."
        )
    require_columns(graph.n, sources.weights[:1].size)
    if problem is None:  # A problem's domain has checked them.
        for points in (sources.points, *(vertices for vertices, _ in getattr(sources, "polylines", ()))):
            if len(points):
                graph._as_labels(points)
    if radius and len(sources.points):
        source = mollified_atoms(graph, sources.points, sources.weights, radius, profile, problem)
    else:
        source = atoms_on_nodes(graph, sources.points, sources.weights)
    return source if isinstance(sources, Sources) else _add_spread_parts(graph, source, sources, problem)


def atoms_on_nodes(graph: "Graph", points: Array, weights: Array) -> Array:
    """Σ cᵢ δ_τ(zᵢ), where τ is the nearest node and δ has the height n, or 1/mass."""
    source = np.zeros((graph.n, *weights.shape[1:]))
    if len(points):
        nearest = graph.nearest(points)
        first, totals = net_weights(nearest, weights, 1e-12)
        nodes = nearest[first]
        source[nodes] = (totals.T * (graph.n if graph.masses is None else 1 / graph.masses[nodes])).T
    return source


def mollified_atoms(
    graph: "Graph", points: Array, weights: Array, radius: float, profile: str | Profile, problem: Problem | None
) -> Array:
    """Σ cᵢ φ_r(x − zᵢ) / ρ(x), with each term rescaled to its mass cᵢ on the nodes.

    ρ is the problem's if there is one, and otherwise the graph's own estimate.
    """
    nodes = graph._coordinates("A mollifier radius")
    centres, kernel = (
        graph._as_places(points),
        Kernel(MOLLIFIERS.get(profile, profile) if isinstance(profile, str) else profile, 1),
    )
    masses = np.full(graph.n, 1 / graph.n) if graph.masses is None else graph.masses
    volumes = 1 / problem.density(nodes) if problem else graph._volumes()
    totals = kernel_sums(nodes, centres, kernel, radius, (masses * volumes)[None])[0]
    if not totals.all():
        raise InputError(
            f"No node lies within the radius {radius:g} of the source at {format_point(centres[totals.argmin()])}. "
            "Use a larger radius, or radius=0 to move each source to its nearest node."
        )
    heights = np.ascontiguousarray(weights.reshape(len(centres), -1).T / totals)
    return (kernel_sums(centres, nodes, kernel, radius, heights) * volumes).T.reshape(graph.n, *weights.shape[1:])


def _add_spread_parts(graph: "Graph", source: Array, measure: Measure, problem: Problem | None) -> Array:
    """Polylines go to their nearest nodes, and a density f becomes f/ρ, rescaled for the imbalance of sampling."""
    if measure.polylines:
        graph._coordinates("A polyline")
        source += atoms_on_nodes(graph, *measure.line_atoms(min(max(graph.n, 1000), 100_000))[:2])
    if measure.density is None:
        return _balanced(graph, source + measure.rho, measure.masses)
    if problem is None:
        raise InputError("A Measure with a density needs the sampling density too. Pass the Problem that holds it.")
    nodes = graph._coordinates("A source density")
    spread = problem.source_density(nodes) / problem.density(nodes)
    excess, size = (np.average(f, weights=graph.masses) for f in (source + spread, abs(spread)))
    if abs(excess) > 0.9 * size + 1e-12 * np.average(abs(source), weights=graph.masses):
        raise InputError(
            f"The nodes miss the source density: they give it a size of {size:.3g} and leave an imbalance of "
            f"{excess:.3g}. Use more nodes, or the atoms of problem.atoms(count)."
        )
    return source + spread - excess * abs(spread) / (size or 1)


def _balanced(graph: "Graph", source: Array, terms: Array | None = None) -> Array:
    """The source, less a mean that is only rounding. `terms` are the numbers that were given, if not these values."""
    total = np.atleast_1d(np.average(source, axis=0, weights=graph.masses))
    size = np.average(abs(source), axis=0, weights=graph.masses)
    column = unbalanced_column(source if terms is None else terms, total, size, _BALANCED)
    if column is not None:
        where = f" in column {column}" if source.ndim == 2 else ""
        raise InputError(
            f"The sources are unbalanced: their mean over the nodes{where} is {total[column]:.6g}, and a "
            "Poisson equation needs zero. Subtract that mean."
        )
    masses = 1.0 if graph.masses is None else graph.masses
    return (without_imbalance(source.T * masses, axis=-1) / masses).T
