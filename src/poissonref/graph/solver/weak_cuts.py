"""Clusters of nodes that hang from the rest of a graph by edges far lighter than their own."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.compiled import compiled, inner
from ..weights.weights import Coarsening

WEAK = 1e-4
"""A cut is weak if its heaviest edge has less than this share of the heaviest weight behind it.

The rounding of a residual is magnified by the inverse of this share, and by the root of the number of nodes behind the
cut. At 1e-4, that still leaves the default tolerance of 1e-8.
"""


class Edges(NamedTuple):
    """Each edge once. The last of the `nodes` is the ground, at which u = 0 and to which a leak is an edge."""

    nodes: int
    first: Array
    second: Array
    weights: Array

    @classmethod
    def of(cls, links: sparse.csr_array, leak: Array | None) -> "Edges":
        """The edges of a symmetric matrix of weights, and those from each leaking node to the ground."""
        ground = links.shape[0]
        upper = sparse.triu(links, 1, format="coo")
        present = upper.data > 0
        leak = np.zeros(ground) if leak is None else leak
        leaking = np.flatnonzero(leak)
        first = np.concatenate([upper.row[present], leaking], dtype=np.int32)
        second = np.concatenate([upper.col[present], np.full(len(leaking), ground)], dtype=np.int32)
        return cls(ground + 1, first, second, np.concatenate([upper.data[present], leak[leaking]]))

    def heaviest(self) -> Array:
        """The weight of each node's heaviest edge. The ground outweighs every node."""
        heaviest = np.zeros(self.nodes)
        np.maximum.at(heaviest, self.first, self.weights)
        np.maximum.at(heaviest, self.second, self.weights)
        heaviest[-1] = np.inf
        return heaviest


class WeakCut(NamedTuple):
    """A cluster of `size` nodes, one of them `node`, whose links to the rest have that `share` of its own weights."""

    size: int
    node: int
    share: float

    def __str__(self) -> str:
        return (
            f"a cluster of {self.size:,} nodes, among them node {self.node}, hangs from the rest by weights that are "
            f"{self.share:.1e} of its own"
        )


class Clusters(NamedTuple):
    """The clusters behind weak cuts. Two of them are disjoint, or one holds the other."""

    members: sparse.csr_array  # (nodes, clusters): 1 where the node is in the cluster.
    anchors: Array  # The heaviest node of each cluster.
    shares: Array  # The heaviest edge that leaves each cluster, over the heaviest weight in it.
    roots: Array  # The heaviest node of each connected piece. No cluster holds one.
    outer_anchors: Array  # For each node, the anchor of the next cluster around it (not its own), or else its root.


def weak_clusters(edges: Edges, heaviness: Array) -> Clusters:
    """Join the nodes along their edges, heaviest first, and keep each group that is joined by a weak one.

    Of two groups that an edge joins, the one with the lighter anchor hangs from the other.
    """
    nodes = np.arange(edges.nodes)
    parents = nodes.copy()
    links = np.full(edges.nodes, np.inf)
    heaviest_first = np.argsort(-edges.weights)
    _join(heaviest_first, edges.first, edges.second, edges.weights, heaviness, nodes.copy(), parents, links)
    anchors = np.flatnonzero(links < WEAK * heaviness)
    anchors = anchors[parents[anchors] != anchors]

    # For each node, the anchor of the smallest cluster that holds it, or else its root.
    innermost = parents.copy()
    innermost[anchors] = anchors
    while not np.array_equal(further := innermost[innermost], innermost):
        innermost = further

    numbers = np.full(edges.nodes, -1)
    numbers[anchors] = np.arange(len(anchors))
    rows = []
    columns = []
    members = nodes
    holders = innermost
    while len(members):  # Outwards, one cluster at a time.
        held = numbers[holders] >= 0
        members = members[held]
        holders = holders[held]
        rows.append(members)
        columns.append(numbers[holders])
        holders = innermost[parents[holders]]
    places = np.concatenate(rows), np.concatenate(columns)
    membership = sparse.csr_array((np.ones(len(places[0])), places), shape=(edges.nodes, len(anchors)))
    shares = links[anchors] / heaviness[anchors]
    roots = np.flatnonzero(parents == nodes)
    return Clusters(membership, anchors, shares, roots, outer_anchors=innermost[parents])


def weakest_cut(level: Coarsening, degree: Array, leak: Array | None, names: Array) -> WeakCut | None:
    """The weakest of the weak cuts, if there is any. No aggregate holds one, so the graph of the aggregates tells."""
    count = level.links.shape[0]
    leaks = None if leak is None else np.bincount(level.aggregates, leak, count)
    if not degree.any() or _is_well_knit(level.links, leaks, WEAK * degree.max()):
        return None
    heaviness = np.append(np.zeros(count), np.inf)
    np.maximum.at(heaviness, level.aggregates, degree)
    clusters = weak_clusters(Edges.of(level.links, leaks), heaviness)
    return describe_weakest(clusters, level.aggregates, names)


def describe_weakest(clusters: Clusters, places: Array, names: Array) -> WeakCut | None:
    """The weakest cut of `clusters`, for nodes with these `names` that stand at these `places` in its graph."""
    if not len(clusters.anchors):
        return None
    weakest = clusters.shares.argmin()
    inside = clusters.members[:, [weakest]].toarray().ravel()[places] > 0
    return WeakCut(int(inside.sum()), int(names[inside].min()), float(clusters.shares[weakest]))


def _is_well_knit(links: sparse.csr_array, leaks: Array | None, least: float) -> bool:
    """Whether links of at least this weight alone tie every node to the ground, or without leaks to every other.

    This settles nearly every graph, and needs no sorting.
    """
    from scipy.sparse.csgraph import connected_components

    count, pieces = connected_components(links >= least, connection="strong")
    if leaks is None:
        return bool(count == 1)
    return bool((np.bincount(pieces, leaks) >= least).all())


@inner
def _anchor(shortcuts: Array, node: int) -> int:
    while shortcuts[node] != node:
        shortcuts[node] = shortcuts[shortcuts[node]]
        node = shortcuts[node]
    return node


@compiled
def _join(
    order: Array,
    first: Array,
    second: Array,
    weights: Array,
    heaviness: Array,
    shortcuts: Array,
    parents: Array,
    links: Array,
) -> None:
    """Kruskal's method. The lighter anchor gets the heavier as its parent, and the edge's weight as its link."""
    for edge in order:
        heavier = _anchor(shortcuts, np.int64(first[edge]))
        lighter = _anchor(shortcuts, np.int64(second[edge]))
        if heavier == lighter:
            continue
        if heaviness[lighter] > heaviness[heavier]:
            heavier, lighter = lighter, heavier
        shortcuts[lighter] = heavier
        parents[lighter] = heavier
        links[lighter] = weights[edge]
