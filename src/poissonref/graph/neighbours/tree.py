"""A k-d tree of points with at most three coordinates, whose leaves are as wide as the lanes."""

import numpy as np

from ...base.arrays import Array
from ...base.compiled import compiled, in_parallel, inner
from ...base.lanes import WIDTH, choose, load_four, store

UPPER = 4
"""Where the upper corner starts in a box. Each corner is padded to four numbers, which are loaded at once."""

SUBTREE_LEAVES = 2048
"""A cell with at most this many leaves fits in the processor's cache, and one thread grows all that is below it."""

TARGETS_A_CHUNK = 4096
"""So many searches take a few milliseconds."""

STACK = 64
"""A search holds one waiting cell for each level, and no tree that fits in memory has this many."""


class Tree:
    """Leaf l holds the points `order[16 l : 16 l + 16]`, and `leaves[l]` their (3, 16) coordinates, padded with NaN.

    Cells are numbered depth first. Cell c covers `spans[c, 1]` leaves from leaf `spans[c, 0]`, and has the tight
    bounding box from `boxes[c, :3]` to `boxes[c, 4:7]`. `cells[l]` is the cell of leaf l, and `magnitude` the
    largest size of a coordinate.
    """

    period: Array | None = None

    def __init__(self, points: Array) -> None:
        self.given = points
        self.n, self.coordinates = points.shape
        leaf_count = -(-self.n // WIDTH)

        rows = np.zeros((leaf_count * WIDTH, 4))  # Three coordinates and the point's index, which move together.
        rows[: self.n, : self.coordinates] = points
        rows[: self.n, 3] = np.arange(self.n)
        rows[self.n :] = np.nan
        self.spans, self.boxes = _sort_into_cells(rows[: self.n], leaf_count)

        self.order = rows[: self.n, 3].astype(np.intp)
        by_leaf = rows.reshape(leaf_count, WIDTH, 4)[:, :, :3]
        self.leaves = np.ascontiguousarray(by_leaf.transpose(0, 2, 1))
        self.cells = np.flatnonzero(self.spans[:, 1] == 1)
        self.magnitude = float(abs(self.corners()).max())

    def corners(self) -> Array:
        """The lower and the upper corner of all the points, with three coordinates each."""
        return self.boxes[0].reshape(2, UPPER)[:, :3]

    def sorted_points(self) -> Array:
        """The points in the tree's order, with three coordinates each."""
        return self.leaves.transpose(0, 2, 1).reshape(-1, 3)[: self.n]

    def nearest(self, points: Array) -> Array:
        """The index of the nearest point to each of `points`, the lowest of several that are equally near."""
        targets = np.zeros((len(points), 3))
        targets[:, : self.coordinates] = points
        unlabelled = np.empty(0, np.int32)
        found, _ = self._search(targets, unlabelled, unlabelled)
        return self.order[found]

    def nearest_foreign(self, nodes: Array, pieces: Array) -> tuple[Array, Array]:
        """For these nodes, a near node of another piece and its distance. Each piece's shortest step is among them."""
        targets = self.leaves[nodes // WIDTH, :, nodes % WIDTH].copy()
        found, squares = self._search(targets, pieces[nodes], pieces)
        return found, np.sqrt(squares)

    def common_labels(self, labels: Array) -> Array:
        """For each cell, the label that all its points share, or −1."""
        changes = np.concatenate([[0], np.cumsum(labels[1:] != labels[:-1])])
        first = self.spans[:, 0].astype(np.intp) * WIDTH
        last = np.minimum(first + self.spans[:, 1] * WIDTH, self.n) - 1
        return np.where(changes[first] == changes[last], labels[first].astype(np.int32), -1)

    def _search(self, targets: Array, target_labels: Array, labels: Array) -> tuple[Array, Array]:
        """The position in `order` of the nearest point to each target, and its squared distance."""
        found = np.zeros(len(targets), np.intp)
        squares = np.full(len(targets), np.inf)
        cell_labels = self.common_labels(labels) if len(labels) else labels
        labelling = target_labels, labels, cell_labels
        tree = self.leaves, self.spans, self.boxes, self.order
        in_parallel(_search, len(targets), targets, *labelling, *tree, found, squares, chunk=TARGETS_A_CHUNK)
        return found, squares


@inner
def second_child(cell: int, leaves: int) -> int:
    """The first child is `cell + 1`."""
    return cell + leaves // 2 * 2


def _sort_into_cells(rows: Array, leaf_count: int) -> tuple[Array, Array]:
    """Put the rows into the tree's order, and return its spans and boxes. Large cells are halved a level at a time."""
    cell_count = 2 * leaf_count - 1
    spans = np.empty((cell_count, 2), np.int32)
    boxes = np.empty((cell_count, 2 * UPPER))
    spans[0] = 0, leaf_count
    roots = np.zeros(1, np.int64)
    while spans[roots[0], 1] > SUBTREE_LEAVES:
        in_parallel(_grow, len(roots), roots, False, rows, spans, boxes, chunk=1)
        first_children = roots + 1
        second_children = roots + spans[roots, 1] // 2 * 2
        roots = np.stack([first_children, second_children], axis=1).ravel()
    in_parallel(_grow, len(roots), roots, True, rows, spans, boxes, chunk=1)
    return spans, boxes


@compiled
def _grow(start: int, stop: int, roots: Array, whole: bool, rows: Array, spans: Array, boxes: Array) -> None:
    """Halve one root along its longest side, and if `whole` all that descends from it."""
    root = roots[start]
    cell_count = 2 * spans[root, 1] - 1 if whole else 1
    for cell in range(root, root + cell_count):
        first = spans[cell, 0]
        leaves = spans[cell, 1]
        begin = first * WIDTH
        end = min((first + leaves) * WIDTH, len(rows))
        _enclose(rows, begin, end, boxes, cell)
        if leaves > 1:
            half = leaves // 2
            _select(rows, _longest_axis(boxes, cell), begin, end, begin + half * WIDTH)
            spans[cell + 1, 0] = first
            spans[cell + 1, 1] = half
            second = second_child(cell, leaves)
            spans[second, 0] = first + half
            spans[second, 1] = leaves - half


@inner
def _enclose(rows: Array, begin: int, end: int, boxes: Array, cell: int) -> None:
    """Give a cell the bounding box of these rows."""
    lower = upper = load_four(rows, 4 * begin)
    for i in range(begin, end):
        row = load_four(rows, 4 * i)
        lower = choose(row, lower, row, lower)
        upper = choose(upper, row, row, upper)
    store(boxes, 2 * UPPER * cell, lower)
    store(boxes, 2 * UPPER * cell + UPPER, upper)


@inner
def _longest_axis(boxes: Array, cell: int) -> int:
    longest = 0
    for axis in range(1, 3):
        if boxes[cell, UPPER + axis] - boxes[cell, axis] > boxes[cell, UPPER + longest] - boxes[cell, longest]:
            longest = axis
    return longest


@inner
def _select(rows: Array, axis: int, begin: int, end: int, middle: int) -> None:
    """Quickselect: no row before `middle` is left with a larger coordinate than a row from there on."""
    random = int(begin + end)  # Uncompiled, these may have only 32 bits.
    while begin < middle < end:
        random = (random * 1103515245 + 12345) & 0x7FFFFFFF  # The C standard's generator, of 31 bits.
        size = int(end - begin)
        offset = (random * size >> 31) // 3

        # The pivot is the median of one value from each third of the rows.
        a = rows[begin + offset, axis]
        b = rows[begin + offset + size // 3, axis]
        c = rows[begin + offset + 2 * size // 3, axis]
        pivot = max(min(a, b), min(max(a, b), c))

        cut = _partition(rows, axis, begin, end, pivot)
        if cut == begin:  # The pivot is the least value, and the rows that equal it are in order among themselves.
            begin = _partition(rows, axis, begin, end, np.nextafter(pivot, np.inf))
        elif cut <= middle:
            begin = cut
        else:
            end = cut


@inner
def _partition(rows: Array, axis: int, begin: int, end: int, pivot: float) -> int:
    """Move the rows below `pivot` to the front, without branches."""
    cut = begin
    for i in range(begin, end):
        row = load_four(rows, 4 * i)
        is_below = rows[np.uint64(i), np.uint64(axis)] < pivot
        store(rows, 4 * i, load_four(rows, 4 * cut))
        store(rows, 4 * cut, row)
        cut += is_below
    return cut


@inner
def _gap(boxes: Array, cell: int, x: float, y: float, z: float) -> float:
    """The squared distance from a point to a cell."""
    dx = max(boxes[cell, 0] - x, x - boxes[cell, UPPER], 0.0)
    dy = max(boxes[cell, 1] - y, y - boxes[cell, UPPER + 1], 0.0)
    dz = max(boxes[cell, 2] - z, z - boxes[cell, UPPER + 2], 0.0)
    return dx * dx + dy * dy + dz * dz


@inner
def point_of(leaves: Array, leaf: int, lane: int) -> tuple[float, float, float]:
    """The coordinates of one point of a leaf."""
    return leaves[leaf, 0, lane], leaves[leaf, 1, lane], leaves[leaf, 2, lane]


@inner
def squared_distance(leaves: Array, leaf: int, lane: int, x: float, y: float, z: float) -> float:
    """From one point of a leaf to another point."""
    dx = leaves[leaf, 0, lane] - x
    dy = leaves[leaf, 1, lane] - y
    dz = leaves[leaf, 2, lane] - z
    return dx * dx + dy * dy + dz * dz


@compiled
def _search(
    start: int,
    stop: int,
    targets: Array,
    target_labels: Array,
    labels: Array,
    cell_labels: Array,
    leaves: Array,
    spans: Array,
    boxes: Array,
    order: Array,
    found: Array,
    squares: Array,
) -> None:
    """The nearest point. With labels: of another label, and only if no farther than for the targets just before."""
    labelled = len(labels) > 0
    stack = np.empty(STACK, np.int64)
    best = np.inf
    for t in range(start, stop):
        x, y, z = targets[t, 0], targets[t, 1], targets[t, 2]
        if not labelled or target_labels[t] != target_labels[t - 1]:
            best = np.inf
        winner = -1
        stack[0] = 0
        depth = 1
        while depth:
            depth -= 1
            cell = stack[depth]
            gap = _gap(boxes, cell, x, y, z)
            if gap > best or (labelled and (gap == best or cell_labels[cell] == target_labels[t])):
                continue

            if spans[cell, 1] > 1:
                near = cell + 1
                far = second_child(cell, spans[cell, 1])
                if _gap(boxes, near, x, y, z) > _gap(boxes, far, x, y, z):
                    near, far = far, near
                stack[depth] = far
                stack[depth + 1] = near
                depth += 2
                continue

            leaf = spans[cell, 0]
            for lane in range(WIDTH):
                i = leaf * WIDTH + lane
                square = squared_distance(leaves, leaf, lane, x, y, z)
                is_better = square < best or (square == best and (winner < 0 or order[i] < order[winner]))
                if is_better and not (labelled and labels[i] == target_labels[t]):
                    best = square
                    winner = i
        if winner >= 0:
            found[t] = winner
            squares[t] = best
