"""What a reader returns or raises, and the steps from a file's tables to cells that the formats have in common."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, as_count
from ..charts.simplex import padded
from ..meshing.cell_types import CELL_TYPES
from ..meshing.rows import equal_rows
from ..shapes.mesh import MAX_CELLS

Cells = list[tuple[str, Array]]


class RawMesh(NamedTuple):
    """Points and the cells that index them from 0, in the order of the file.

    `open_end` says how the file stops, if it does so where more cells might have followed.
    """

    points: Array
    cells: Cells
    open_end: str = ""


class RawValues(NamedTuple):
    """A mesh with the names of its arrays, and the one that was asked for. Any other is empty."""

    points: Array
    cells: Cells
    on_points: dict[str, Array]
    on_cells: dict[str, Array]


class Damaged(ValueError):
    """The file breaks the rules of its format. The text is a clause, such as "it ends too soon"."""


class Unsupported(ValueError):
    """The file may well be valid, but it describes its cells by a construct that is not read."""

    def __init__(self, construct: str, remedy: str = "Export the mesh in another format, such as Gmsh or VTU.") -> None:
        super().__init__(f"there is no support for {construct}. {remedy}")


def require_count(what: str, announced: int, held: int) -> None:
    if announced != held:
        raise Damaged(f"its count of {what} is {announced}, but it holds {held}")


def type_with(dim: int, nodes: int) -> str | None:
    """The type of cell that has this dimension and this many nodes. No two have."""
    return next((name for name, kind in CELL_TYPES.items() if kind.nodes.shape == (nodes, dim)), None)


def reordered(name: str, cells: Array, middles: Mapping[str, str]) -> tuple[str, Array]:
    """Cells of second order, with their nodes brought from a format's order to ours.

    `middles` gives that order for each family in which it differs. A word there lists the corners around one node.
    """
    order = middles.get(name.rstrip("0123456789"))
    if order is None or name not in CELL_TYPES:
        return name, cells
    kind = CELL_TYPES[name]
    theirs = [set(map(int, word)) for word in order.split()]
    columns = [kind.corners + theirs.index(set(np.flatnonzero(weights))) for weights in kind.middles]
    return name, cells[:, [*range(kind.corners), *columns]]


def blocks_of(rows: Mapping[str, Sequence[Sequence[int]]], first: int = 0) -> Cells:
    """The cells that were collected one at a time under their types, with nodes that count from `first`."""
    return [(name, np.array(cells, dtype=np.int64) - first) for name, cells in rows.items()]


def by_tags(tags: ArrayLike, points: Array, cells: Cells) -> RawMesh:
    """The mesh whose cells refer to their nodes by tags, which may have gaps and come in any order."""
    tags = np.asarray(tags, dtype=np.int64)
    order = np.argsort(tags, kind="stable")
    ascending = tags[order]
    repeats = np.flatnonzero(np.diff(ascending) == 0)
    moved = (points[order[repeats]] != points[order[repeats + 1]]).any(axis=-1)
    if moved.any():
        raise Damaged(f"it puts node {ascending[repeats[moved.argmax()]]} in two places")

    def rows(block: Array) -> Array:
        if len(tags) and ascending[-1] - ascending[0] == len(tags) - 1 and not len(repeats):
            places = block.astype(np.int64) - ascending[0]
            known = (places >= 0) & (places < len(tags))
        else:
            places = np.searchsorted(ascending, block, side="right") - 1
            known = np.isin(block, ascending)
        if not known.all():
            raise Damaged(f"a cell refers to node {block[~known][0]}, which it does not define")
        return order[places]

    return RawMesh(points, [(name, rows(block)) for name, block in cells])


def require_known_nodes(mesh: RawMesh) -> None:
    for _, block in mesh.cells:
        if block.size and (block.min() < 0 or block.max() >= len(mesh.points)):
            raise Damaged(f"a cell refers to a node that is not among its {len(mesh.points)}")


def joined(parts: Sequence[RawMesh]) -> RawMesh:
    """One mesh of all the pieces of a file. Their common nodes are welded later."""
    parts = [part for part in parts if part.cells]
    if len(parts) < 2:
        return parts[0] if parts else RawMesh(np.zeros((0, 3)), [])
    cells: Cells = []
    offset = 0
    for part in parts:
        require_known_nodes(part)
        cells += [(name, block.astype(np.int64) + offset) for name, block in part.cells]
        offset += len(part.points)
    points = np.concatenate([padded(part.points, 3) for part in parts])
    single = all(part.points.dtype.str.endswith("f4") for part in parts)
    return RawMesh(points.astype(np.float32) if single else points, cells)


def at_all_times(steps: Iterable[RawMesh], construct: str) -> RawMesh:
    """The one mesh that all the steps of a time series have."""
    steps = iter(steps)
    first = next(steps, joined([]))
    for step in steps:
        arrays = [[mesh.points, *(block for _, block in mesh.cells)] for mesh in (first, step)]
        if len(first.cells) != len(step.cells) or not all(map(np.array_equal, *arrays)):
            raise Unsupported(f"{construct} with a mesh that changes in time", "Export one time step.")
    return first


def record_starts(values: Array, length: Callable[[Any, int], int]) -> Array:
    """Where each record begins in a run of integers. `length(values, start)` gives the length of one."""
    view = np.ascontiguousarray(values, dtype=np.int64).data
    total = len(view)
    starts = []
    start = 0
    while start < total:
        starts.append(start)
        step = length(view, start)
        if step < 1:
            raise Damaged("a cell has a negative count")
        start += step
    if start > total:
        raise Damaged("its last cell lacks nodes")
    return np.array(starts, dtype=np.int64)


def grouped(values: Array, starts: Array, sizes: Array, codes: Array | None = None) -> Iterator[tuple[int, Array]]:
    """Runs of `values` as tables, one for each code and size, in the order in which the file first has them."""
    codes = np.zeros(len(starts), dtype=np.int64) if codes is None else codes
    if len(starts) and (min(starts.min(), sizes.min(), codes.min()) < 0 or (starts + sizes).max() > len(values)):
        raise Damaged("the offsets of its cells do not fit their nodes")
    for rows in sorted(equal_rows(np.column_stack([codes, sizes]).astype(np.int64)), key=lambda rows: rows[0]):
        yield int(codes[rows[0]]), values[starts[rows, None] + np.arange(sizes[rows[0]])]


def with_numbers(
    values: Array, starts: Array, sizes: Array, codes: Array | None = None
) -> tuple[list[tuple[int, Array]], Array]:
    """The tables of `grouped`, and the number of the run that each of their rows is."""
    tables = list(grouped(values, starts, sizes, codes))
    owners = np.repeat(np.arange(len(sizes)), sizes)
    rows = [table[:, :1].ravel() for _, table in grouped(owners, np.cumsum(sizes) - sizes, sizes, codes)]
    return [(code, table) for code, table in tables if table.shape[1]], np.concatenate([np.zeros(0, int), *rows])


def faces(table: Array) -> tuple[str, Array]:
    """Formats that know only faces write a line as a face with two corners, and a point as a face with one."""
    return {0: "vertex", 1: "vertex", 2: "line"}.get(table.shape[1], "polygon"), table


def polylines(table: Array) -> tuple[str, Array]:
    """The segments of paths that have equally many nodes."""
    return "line", np.stack([table[:, :-1], table[:, 1:]], axis=2).reshape(-1, 2)


def strips(table: Array) -> tuple[str, Array]:
    """The triangles of strips that have equally many nodes. A strip repeats a node to turn, which makes no triangle."""
    triangles = np.stack([table[:, :-2], table[:, 1:-1], table[:, 2:]], axis=2).reshape(-1, 3)
    return "triangle", triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]


def grid_cells(shape: Sequence[int]) -> tuple[str, Array]:
    """The cells of a structured grid with this many nodes along each axis, where the first axis runs fastest."""
    sides = [int(side) for side in shape if side > 1]
    if not sides:
        return "vertex", np.zeros((0, 1), dtype=np.int64)
    as_count(math.prod(side - 1 for side in sides), "The number of cells of the mesh", most=MAX_CELLS)
    kind = CELL_TYPES[("line", "quad", "hexahedron")[len(sides) - 1]]
    numbers = np.arange(math.prod(sides)).reshape(sides, order="F")
    lowest = numbers[(slice(-1),) * len(sides)].ravel(order="F")
    return kind.name, lowest[:, None] + numbers[tuple(kind.nodes.astype(int).T)]


def cartesian(points: Array, system: str) -> Array:
    """Points given as (r, θ, z) in the system "C", or (r, θ, φ) in "S", in degrees and with θ from the pole."""
    if system == "R":
        return points
    radius, theta, third = points.T
    theta = np.radians(theta)
    if system == "C":
        return np.column_stack([radius * np.cos(theta), radius * np.sin(theta), third])
    return cartesian(np.column_stack([radius * np.sin(theta), third, radius * np.cos(theta)]), "C")
