"""Sources of every kind as functions on the nodes, and the refusal of those that a Poisson equation cannot take."""

import numpy as np

from ...base.arrays import Array, format_point, net_weights
from ...base.balance import without_imbalance
from ...base.errors import InputError
from ...base.given_period import require_within_half
from ...base.rounding import unbalanced_column
from ...problem.labels.measure import Measure
from ...problem.labels.mollifiers import MOLLIFIERS
from ...problem.labels.sources import Sources
from ...problem.problem import Problem
from ..kernels import Kernel, Profile
from ..memory import require_columns
from ..network import Network
from ..weights.kernel_sums import kernel_sums, search_space

BALANCED = 1e-9
"""The share of a source's mean size that rounding in double precision may leave of its mean."""

CANCELLED = 1e-12
"""Weights on one node that sum to less than this share of their sizes cancel."""

LINE_ATOMS = (1000, 100_000)
"""A polyline is cut into one piece a node, within these bounds, so that it reaches each node along it."""

MISSED = 0.9
"""If sampling leaves more than this share of a source density unbalanced, the nodes have hardly met it."""


def node_source(
    network: Network, sources: Sources | Measure, problem: Problem | None, radius: float, profile: str | Profile
) -> Array:
    """The function f on the nodes, of mean zero, that stands for `sources`. See `Graph.source`."""
    require_columns(network.n, sources.weights[:1].size)
    if radius and len(sources.points):
        source = mollified_atoms(network, sources.points, sources.weights, radius, profile, problem)
    else:
        source = atoms_on_nodes(network, sources.points, sources.weights)
    return source if isinstance(sources, Sources) else _add_spread_parts(network, source, sources, problem)


def atoms_on_nodes(network: Network, points: Array, weights: Array) -> Array:
    """Σ cᵢ δ_τ(zᵢ), where τ is the nearest node and δ has the height n, or 1/mass."""
    source = np.zeros((network.n, *weights.shape[1:]))
    if len(points):
        nearest = network.places.nearest(points)
        first, totals = net_weights(nearest, weights, CANCELLED)
        nodes = nearest[first]
        source[nodes] = (totals.T * (network.n if network.masses is None else 1 / network.masses[nodes])).T
    return source


def mollified_atoms(
    network: Network, points: Array, weights: Array, radius: float, profile: str | Profile, problem: Problem | None
) -> Array:
    """Σ cᵢ φ_r(x − zᵢ) / ρ(x), with each term rescaled to its mass cᵢ on the nodes.

    ρ is the problem's if there is one, and otherwise the graph's own estimate.
    """
    nodes = network.places.coordinates("A mollifier radius")
    centres = network.places.as_points(points)
    period = network.places.period
    require_within_half(radius, "radius", period)
    kernel = Kernel(MOLLIFIERS.get(profile, profile) if isinstance(profile, str) else profile, 1)
    masses = np.full(network.n, 1 / network.n) if network.masses is None else network.masses
    volumes = 1 / problem.density(nodes) if problem else network.volumes()
    totals = kernel_sums(search_space(nodes, period), centres, kernel, radius, (masses * volumes)[None])[0]
    if not totals.all():
        raise InputError(
            f"No node lies within the radius {radius:g} of the source at {format_point(centres[totals.argmin()])}. "
            "Use a larger radius, or radius=0 to move each source to its nearest node."
        )
    heights = np.ascontiguousarray(weights.reshape(len(centres), -1).T / totals)
    bumps = kernel_sums(search_space(centres, period), nodes, kernel, radius, heights)
    return (bumps * volumes).T.reshape(network.n, *weights.shape[1:])


def _add_spread_parts(network: Network, source: Array, measure: Measure, problem: Problem | None) -> Array:
    """Polylines go to their nearest nodes, and a density f becomes f/ρ, rescaled for the imbalance of sampling."""
    if measure.polylines:
        network.places.coordinates("A polyline")
        source += atoms_on_nodes(network, *measure.line_atoms(int(np.clip(network.n, *LINE_ATOMS)))[:2])
    if measure.density is None:
        return balanced(network, source + measure.rho, measure.masses)
    if problem is None:
        raise InputError("A Measure with a density needs the sampling density too. Pass the Problem that holds it.")
    nodes = network.places.coordinates("A source density")
    spread = problem.source_density(nodes) / problem.density(nodes)
    excess = np.average(source + spread, weights=network.masses)
    size = np.average(abs(spread), weights=network.masses)
    if abs(excess) > MISSED * size + CANCELLED * np.average(abs(source), weights=network.masses):
        raise InputError(
            f"The nodes miss the source density: they give it a size of {size:.3g} and leave an imbalance of "
            f"{excess:.3g}. Use more nodes, or the atoms of problem.atoms(count)."
        )
    return source + spread - excess * abs(spread) / (size or 1)


def balanced(network: Network, source: Array, terms: Array | None = None) -> Array:
    """The source, less a mean that is only rounding. `terms` are the numbers that were given, if not these values."""
    total = np.atleast_1d(np.average(source, axis=0, weights=network.masses))
    size = np.average(abs(source), axis=0, weights=network.masses)
    column = unbalanced_column(source if terms is None else terms, total, size, BALANCED)
    if column is not None:
        where = f" in column {column}" if source.ndim == 2 else ""
        raise InputError(
            f"The sources are unbalanced: their mean over the nodes{where} is {total[column]:.6g}, and a "
            "Poisson equation needs zero. Subtract that mean."
        )
    masses = 1.0 if network.masses is None else network.masses
    return (without_imbalance(source.T * masses, axis=-1) / masses).T
