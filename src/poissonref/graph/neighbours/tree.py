"""A k-d tree of points with at most three coordinates, whose leaves are as wide as the lanes."""

import numpy as np

from ...base.arrays import Array
from ...base.compiled import compiled, in_parallel, inner
from .lanes import WIDTH, choose, load_four, store


class Tree:
    """Leaf l holds the points `order[16 l : 16 l + 16]`, and `leaves[l]` their (3, 16) coordinates, padded with NaN.

    Cells are numbered depth first. Cell c covers `spans[c, 1]` leaves from leaf `spans[c, 0]`, and has the tight
    bounding box from `boxes[c, :3]` to `boxes[c, 4:7]`. `cells[l]` is the cell of leaf l, and `magnitude` the
    largest size of a coordinate.
    """

    def __init__(self, points: Array) -> None:
        self.given = points
        self.n, self.coordinates = points.shape
        count = -(-self.n // WIDTH)
        self.spans, self.boxes = np.empty((2 * count - 1, 2), np.int32), np.empty((2 * count - 1, 8))
        self.spans[0] = 0, count
        rows = np.zeros((count * WIDTH, 4))
        rows[: self.n, : self.coordinates], rows[: self.n, 3], rows[self.n :] = points, np.arange(self.n), np.nan
        roots = np.zeros(1, np.int64)
        while self.spans[roots[0], 1] > 2048:
            in_parallel(_grow, len(roots), roots, False, rows[: self.n], self.spans, self.boxes, chunk=1)
            roots = np.stack([roots + 1, roots + self.spans[roots, 1] // 2 * 2], axis=1).ravel()
        in_parallel(_grow, len(roots), roots, True, rows[: self.n], self.spans, self.boxes, chunk=1)
        self.order = rows[: self.n, 3].astype(np.intp)
        self.leaves = np.ascontiguousarray(rows.reshape(count, WIDTH, 4)[:, :, :3].transpose(0, 2, 1))
        self.magnitude = float(abs(self.boxes[0, [0, 1, 2, 4, 5, 6]]).max())
        self.cells = np.flatnonzero(self.spans[:, 1] == 1)

    def nearest(self, points: Array) -> Array:
        """The index of the nearest point to each of `points`, the lowest of several that are equally near."""
        targets, unlabelled = np.zeros((len(points), 3)), np.empty(0, np.int32)
        targets[:, : self.coordinates] = points
        return self.order[self._search(targets, unlabelled, unlabelled)[0]]

    def nearest_foreign(self, nodes: Array, pieces: Array) -> tuple[Array, Array]:
        """For these nodes, a near node of another piece and its distance. Each piece's shortest step is among them."""
        found, squares = self._search(self.leaves[nodes // WIDTH, :, nodes % WIDTH].copy(), pieces[nodes], pieces)
        return found, np.sqrt(squares)

    def common_labels(self, labels: Array) -> Array:
        """For each cell, the label that all its points share, or −1."""
        changes = np.concatenate([[0], np.cumsum(labels[1:] != labels[:-1])])
        first = self.spans[:, 0].astype(np.intp) * WIDTH
        last = np.minimum(first + self.spans[:, 1] * WIDTH, self.n) - 1
        return np.where(changes[first] == changes[last], labels[first].astype(np.int32), -1)

    def _search(self, targets: Array, own: Array, labels: Array) -> tuple[Array, Array]:
        found, squares = np.zeros(len(targets), np.intp), np.full(len(targets), np.inf)
        common = self.common_labels(labels) if len(labels) else labels
        tree = self.leaves, self.spans, self.boxes, self.order
        in_parallel(_search, len(targets), targets, own, labels, common, *tree, found, squares, chunk=4096)
        return found, squares


@inner
def second_child(cell: int, leaves: int) -> int:
    """The first child is `cell + 1`."""
    return cell + leaves // 2 * 2


@compiled
def _grow(start: int, stop: int, roots: Array, whole: bool, rows: Array, spans: Array, boxes: Array) -> None:
    """Halve one root along its longest side, and if `whole` all that descends from it."""
    root = roots[start]
    for cell in range(root, root + 2 * spans[root, 1] - 1 if whole else root + 1):
        first, leaves = spans[cell, 0], spans[cell, 1]
        begin, end = first * WIDTH, min((first + leaves) * WIDTH, len(rows))
        lower = upper = load_four(rows, 4 * begin)
        for i in range(begin, end):
            row = load_four(rows, 4 * i)
            lower, upper = choose(row, lower, row, lower), choose(upper, row, row, upper)
        store(boxes, 8 * cell, lower)
        store(boxes, 8 * cell + 4, upper)
        if leaves > 1:
            axis = 0
            for other in range(1, 3):
                if boxes[cell, 4 + other] - boxes[cell, other] > boxes[cell, 4 + axis] - boxes[cell, axis]:
                    axis = other
            half, second = leaves // 2, second_child(cell, leaves)
            _select(rows, axis, begin, end, begin + half * WIDTH)
            spans[cell + 1, 0], spans[cell + 1, 1] = first, half
            spans[second, 0], spans[second, 1] = first + half, leaves - half


@inner
def _select(rows: Array, axis: int, begin: int, end: int, middle: int) -> None:
    """Quickselect: no row before `middle` is left with a larger coordinate than a row from there on."""
    seed = int(begin + end)  # Uncompiled, these may have only 32 bits.
    while begin < middle < end:
        seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF
        size = int(end - begin)
        offset = (seed * size >> 31) // 3
        a, b = rows[begin + offset, axis], rows[begin + offset + size // 3, axis]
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
        row, less = load_four(rows, 4 * i), rows[np.uint64(i), np.uint64(axis)] < pivot
        store(rows, 4 * i, load_four(rows, 4 * cut))
        store(rows, 4 * cut, row)
        cut += less
    return cut


@inner
def _gap(boxes: Array, cell: int, x: float, y: float, z: float) -> float:
    """The squared distance from a point to a cell."""
    dx = max(boxes[cell, 0] - x, x - boxes[cell, 4], 0.0)
    dy = max(boxes[cell, 1] - y, y - boxes[cell, 5], 0.0)
    dz = max(boxes[cell, 2] - z, z - boxes[cell, 6], 0.0)
    return dx * dx + dy * dy + dz * dz


@compiled
def _search(
    start: int,
    stop: int,
    targets: Array,
    own: Array,
    labels: Array,
    common: Array,
    leaves: Array,
    spans: Array,
    boxes: Array,
    order: Array,
    found: Array,
    squares: Array,
) -> None:
    """The nearest point. With labels: of another label, and only if no farther than for the targets just before."""
    labelled, stack, best = len(labels) > 0, np.empty(64, np.int64), np.inf
    for t in range(start, stop):
        x, y, z = targets[t, 0], targets[t, 1], targets[t, 2]
        if not labelled or own[t] != own[t - 1]:
            best = np.inf
        stack[0], depth, winner = 0, 1, -1
        while depth:
            depth -= 1
            cell = stack[depth]
            gap = _gap(boxes, cell, x, y, z)
            if gap > best or (labelled and (gap == best or common[cell] == own[t])):
                continue
            if spans[cell, 1] > 1:
                near, far = cell + 1, second_child(cell, spans[cell, 1])
                if _gap(boxes, near, x, y, z) > _gap(boxes, far, x, y, z):
                    near, far = far, near
                stack[depth], stack[depth + 1] = far, near
                depth += 2
                continue
            leaf = spans[cell, 0]
            for lane in range(WIDTH):
                dx, dy, dz = leaves[leaf, 0, lane] - x, leaves[leaf, 1, lane] - y, leaves[leaf, 2, lane] - z
                square, i = dx * dx + dy * dy + dz * dz, leaf * WIDTH + lane
                better = square < best or (square == best and (winner < 0 or order[i] < order[winner]))
                if better and not (labelled and labels[i] == own[t]):
                    best, winner = square, i
        if winner >= 0:
            found[t], squares[t] = winner, best
