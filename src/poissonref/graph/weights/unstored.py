"""The weights of an ε-graph in at most three coordinates, recomputed for each product."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.compiled import compiled, in_parallel, inner
from ...base.errors import InputError
from ...base.lanes import WIDTH
from ..kernels import BELL, CONSTANT, OTHER, PARABOLA, Kernel, strong_length
from ..memory import fits, require_memory
from ..neighbours.edges import Census, census, list_edges
from ..neighbours.reach import Reach, search_between
from ..neighbours.tree import UPPER, Tree, point_of, squared_distance
from ..neighbours.tree_marks import list_marks
from ..rows import Rows
from .aggregation import interpolation
from .ball_sums import NO_MOMENTS, aggregate_sums, ball_sums, cell_moments
from .stored import StoredWeights
from .weights import ALWAYS_FACTORISED, Coarsening, Entries, Weights, link_aggregates

STREAMED_EDGES = 2_000_000
"""With a callable kernel, about this many edges are listed at a time."""

# The measured costs of a product, in units of one pair that is tested with the uniform kernel.
NODE_COST = 100  # The walk through the tree, for each node.
PARABOLA_COST = 1.2
BELL_COST = 2.5  # Less than was measured, so that some time is given up for much memory.
PLAIN_EDGE_COST = 2.7  # A stored edge of weight 1, with its share of the time to list it.
WEIGHTED_EDGE_COST = 5

CHUNK_COST = 3e5
"""For each of a leaf's points, this much work makes a chunk of a few milliseconds."""

LEAST_CHUNK = 16
"""Edges are listed in at least four chunks for the threads, unless these would have fewer leaves than this."""

# The memory that storing takes.
PLAIN_EDGE_BYTES = 4
WEIGHTED_EDGE_BYTES = 12
PAIRS_A_BYTE = 6  # One bit for each pair that is tested, and the numbers of the leaves.
ROW_BYTES = 100

MEMORY_SHARE = 0.6
"""Edges are stored unasked only within this share of the available memory, which leaves room for the solve."""

WEAK_WEIGHT = 0.01
"""An edge with less than this share of the kernel's peak does not hold an aggregate together."""

GROUP_WIDTHS = (0.5, 0.7, 0.999)
"""Diameters of aggregates, over the longest edge that is not weak. Narrow ones save iterations, but must be few."""

OVERCORRECTION = 1.1
"""Aggregates are narrower than a ball, so the steps between them have little more energy than a smooth slope."""


class UnstoredWeights(Weights):
    """W between the points of a tree, or from other `targets` to them."""

    stored = False

    def __init__(self, tree: Tree, kernel: Kernel, reach: Reach, targets: Tree | None = None) -> None:
        self.tree = tree
        self.targets = targets or tree
        self.kernel = kernel
        self.reach = reach
        self.n = self.targets.n
        self.census: Census = census(tree, self.targets, reach)

    def is_worth_storing(self) -> bool:
        """Whether stored edges fit with room to spare and make a solve faster."""
        neighbours, rim, inside = self.census
        pair_costs = {CONSTANT: rim, PARABOLA: PARABOLA_COST * rim, BELL: BELL_COST * (rim + inside), OTHER: np.inf}
        unstored_cost = NODE_COST + pair_costs[self.kernel.shape]
        stored_cost = neighbours * (PLAIN_EDGE_COST if self.kernel.shape == CONSTANT else WEIGHTED_EDGE_COST)
        return stored_cost < unstored_cost and fits(self._stored_size(), MEMORY_SHARE)

    def store(self) -> StoredWeights:
        """The same weights, in memory."""
        require_memory(
            self._stored_size(),
            f"Storing the {self.n * self.census.neighbours:.2g} edges of this graph",
            'Use a smaller eps, or storage="auto" and no operation that needs the matrix.',
        )
        return StoredWeights(self.rows(range(len(self.targets.cells))))

    def multiply(self, u: Array, out: Array | None = None) -> Array:
        out = np.empty((len(u), self.n)) if out is None else out
        if self.kernel.shape == OTHER:
            for first, rows in self._stream():
                out[:, first : first + rows.n] = rows.multiply(u)
            return out
        every_pair = self.kernel.shape == BELL
        search = search_between(self.tree, self.targets, self.reach, whole=not every_pair)
        in_parallel(ball_sums, len(self.targets.cells), search, u, self._moments(u), out, chunk=self._chunk(every_pair))
        return out

    def matrix(self) -> sparse.csr_array:
        return self.store().matrix()

    def rows(self, leaves: range) -> Rows:
        """The rows of some leaves of the targets."""
        chunk = min(self._chunk(True), max(len(leaves) // 4, LEAST_CHUNK))
        return list_edges(self.tree, self.targets, self.kernel, self.reach, chunk, leaves)

    def marks(self) -> Rows | None:
        """The pairs in reach as `list_marks` gives them, or None if some pair would be marked twice."""
        return list_marks(self.tree, self.targets, self.reach)

    def group_sums(self, target_groups: Array, target_factor: Array, groups: Array, factor: Array) -> list[Entries]:
        """Σ factor · W · factor from each group of targets to each group with a lower number, for a named kernel."""
        tree = self.tree
        pure = tree.common_labels(groups) >= 0
        search = search_between(tree, self.targets, self.reach, whole=pure & (self.kernel.shape != BELL))
        arrays = search, pure[tree.cells], factor[None], self._moments(factor[None]), groups
        size = int(target_groups.max()) + 1

        def entries(start: int, stop: int) -> Entries:
            rows, columns, values = aggregate_sums(start, stop, *arrays, target_factor, target_groups, size).T
            first = int(target_groups[start * WIDTH])
            places = (rows - first).astype(np.int32), columns.astype(np.int32)
            shape = (stop - start) * WIDTH, size
            merged = sparse.csr_array((values, places), shape).tocoo()
            return merged.row + first, merged.col, merged.data

        return in_parallel(entries, len(self.targets.cells), chunk=self._chunk(self.kernel.shape == BELL))

    def unfolded(self) -> tuple[Tree, Array, Array] | None:
        """A tree in which plain distances give every edge, the node that each point is, and where the nodes are."""
        nodes = np.arange(self.n)
        return self.tree, nodes, nodes

    def forecast_entries(self) -> float:
        return self.n * self.census.neighbours

    def count_entries(self) -> int:
        if self.kernel.shape == CONSTANT:
            return int(self.row_sums.sum())
        support = self.reach._replace(shape=CONSTANT, bound=self.reach.bound * self.kernel.support**2)
        return type(self)(self.tree, Kernel("uniform", 1), support).count_entries()

    def _aggregate(self) -> Array:
        """Groups so narrow that one of their points has an edge of some strength to all the others."""
        longest_strong = strong_length(self.kernel, WEAK_WEIGHT)
        if not longest_strong:
            raise InputError('A kernel that vanishes near t = 0 needs storage="stored". Use that, or another kernel.')

        aggregates = np.empty(self.n, np.uint32)
        for width in GROUP_WIDTHS:
            bound = self.reach.bound * (width * longest_strong) ** 2
            _narrow_groups(self.tree.leaves, self.tree.spans, self.tree.boxes, bound, aggregates)
            if aggregates.max() < ALWAYS_FACTORISED:
                break
        return aggregates

    def _coarsen(self, factor: Array | None, leak: Array | None) -> Coarsening:
        """The aggregates are narrow enough to interpolate by constants."""
        links = link_aggregates(self._links(factor), int(self.aggregates.max()) + 1)
        return Coarsening.by_constants(self.aggregates, links, OVERCORRECTION)

    def _links(self, factor: Array | None) -> list[Entries]:
        """The weights between the aggregates, below the diagonal."""
        aggregates = self.aggregates
        if self.kernel.shape == OTHER:
            return [interpolation(rows, first, aggregates, factor, None)[1] for first, rows in self._stream()]
        factor = np.ones(self.n) if factor is None else factor
        return self.group_sums(aggregates, factor, aggregates, factor)

    def _moments(self, u: Array) -> Array:
        """Those of each function on each cell. A Gaussian has no use for them, and leaves them unset."""
        tree = self.tree
        count = len(NO_MOMENTS) if self.kernel.shape == PARABOLA else 1
        moments = np.empty((len(u), len(tree.spans), count))
        if self.kernel.shape != BELL:
            in_parallel(cell_moments, len(u), tree.leaves, tree.spans, tree.boxes, u, moments, chunk=1)
        return moments

    def _stream(self) -> Iterator[tuple[int, Rows]]:
        """The first node and the rows of each block of the matrix."""
        leaves = range(len(self.targets.cells))
        step = 1 + int(STREAMED_EDGES / WIDTH / (1 + self.census.neighbours))
        for start in leaves[::step]:
            yield start * WIDTH, self.rows(leaves[start : start + step])

    def _chunk(self, every_pair: bool) -> int:
        """Leaves that make a few milliseconds of work."""
        pairs = self.census.rim + every_pair * self.census.inside
        return 1 + int(CHUNK_COST / (NODE_COST + pairs))

    def _stored_size(self) -> float:
        neighbours, rim, inside = self.census
        edge_bytes = PLAIN_EDGE_BYTES if self.kernel.shape == CONSTANT else WEIGHTED_EDGE_BYTES
        return self.n * (neighbours * edge_bytes + (rim + inside) / PAIRS_A_BYTE + ROW_BYTES)


@compiled
def _narrow_groups(leaves: Array, spans: Array, boxes: Array, bound: float, aggregates: Array) -> None:
    """The largest cells with a squared diameter up to `bound`. A wider leaf is split around some of its points."""
    cell = count = 0
    while cell < len(spans):
        leaf = spans[cell, 0]
        leaf_count = spans[cell, 1]
        members = aggregates[leaf * WIDTH : (leaf + leaf_count) * WIDTH]
        squared_diameter = 0.0
        for axis in range(3):
            squared_diameter += (boxes[cell, UPPER + axis] - boxes[cell, axis]) ** 2

        if squared_diameter <= bound:
            members[:] = count
            count += 1
            cell += 2 * leaf_count - 1  # Past all that descends from it.
        else:
            if leaf_count == 1:
                count = _split_leaf(leaves, leaf, bound, members, count)
            cell += 1


@inner
def _split_leaf(leaves: Array, leaf: int, bound: float, members: Array, count: int) -> int:
    """Each point that is still free gathers the free ones near it, as group `count` and on. Return the new count."""
    free = (1 << len(members)) - 1  # One bit for each point.
    for i in range(len(members)):
        if free >> i & 1:
            x, y, z = point_of(leaves, leaf, i)
            for j in range(i, len(members)):
                if free >> j & 1 and squared_distance(leaves, leaf, j, x, y, z) <= bound:
                    members[j] = count
                    free ^= 1 << j
            count += 1
    return count
