"""Quadrature on a cell that holds a source or lies near one.

The cell is split into cones from its closest point to the source, each cone's base likewise, and so on down to the
edges. Every ray then leads away from the source, and is cut into Gauss panels that grow with the distance, with one
more cut where it leaves the mollifier's ball. A face is a set of vertices, held as bits.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.compiled import bare, inner, unexposed
from ...geometry.charts.chart import Chart, project
from ...geometry.charts.subdivision import Subdivision
from ...geometry.charts.vectors import Barycentric, barycentric, closest, combine, distance, dot, vector, vertex
from .rays import CellAndSource, Demands, add_ray, gauss_table, put

_LEAST_ACCURACY = 300.0  # Even the smallest cell is integrated to one part in so many.
_AROUND_BALL = 1.05  # In radii. A cell that only grazes a mollifier's ball still has its kink.
_RUN = 2**14  # So many points fit in the cache.
_NEARLY_AS_GOOD = 0.7  # An apex may move by this share of its distance from the source, or from the ball's rim.

# A distance counts as zero below these shares of the accuracy and of the floor, and below rounding.
_TINY_OF_ACCURACY = 1e-3
_TINY_OF_FLOOR = 1e-5
_ROUNDING = 1e-14


class Rule(NamedTuple):
    """The points of a run of pairs. Weights are shares of the reference cell."""

    first: int
    pairs: Array  # (n,) the pair of each point.
    starts: Array  # The range of points of each pair of the run.
    points: Array
    weights: Array


def near(mesh: Subdivision, cells: Array, centres: Array, terms: Array, demands: Demands) -> Array:
    """Whether the plain Gauss rule of `demands.order` is not enough for each pair of a cell and a centre."""
    out = np.empty(len(cells), bool)
    _near(mesh.chart, mesh.roots, mesh.corners, mesh.sizes, mesh.centres, cells, centres, terms, demands, out)
    return out


def polar_rules(mesh: Subdivision, cells: Array, centres: Array, demands: Demands) -> Iterator[Rule]:
    """The rules for pairs of a cell and a centre, in runs that fit in the cache."""
    flags = np.array(list(itertools.permutations(range(mesh.dim + 1))))
    geometry = (mesh.chart, mesh.roots, mesh.corners, mesh.sizes)
    apexes = np.empty((16, 4))  # One for each face.
    capacity = _RUN
    done = 0
    while done < len(cells):
        work = np.empty((4, capacity, 5))
        counts = np.zeros(len(cells) - done, np.int64)
        fitted = _fill(*geometry, cells[done:], centres[done:], demands, gauss_table(), flags, apexes, work, counts)
        if fitted == 0:
            capacity *= 4
            continue
        starts = np.append(0, np.cumsum(counts[:fitted]))
        pairs = np.repeat(np.arange(done, done + fitted), counts[:fitted])
        rows = work[mesh.dim, : starts[-1]]
        yield Rule(done, pairs, starts, points=rows[:, :4].copy(), weights=rows[:, 4])
        done += fitted


@inner
def _digits(accuracy: float, size: float) -> float:
    """The integral of |∇Φ| over a cell is at most about its size."""
    return math.log(max(size / accuracy, _LEAST_ACCURACY))


@inner
def _centre(dim: int) -> Barycentric:
    share = 1 / (dim + 1)
    return share, share, share * (dim > 1), share * (dim > 2)


@bare
def _near(
    chart: Chart,
    roots: Array,
    corners: Array,
    sizes: Array,
    middles: Array,
    cells: Array,
    centres: Array,
    terms: Array,
    demands: Demands,
    out: Array,
) -> None:
    latest = -1
    reach = 0.0
    for pair in range(len(cells)):
        cell = cells[pair]
        source = vector(centres, terms[pair])
        if cell != latest:  # The distance at which the ellipse of convergence is wide enough.
            latest = cell
            ellipse = math.exp(_digits(demands.accuracy, sizes[cell]) / (2 * demands.order))
            reach = max(_AROUND_BALL * demands.radius, sizes[cell] * (ellipse - 1 / ellipse) / 4)

        gap = distance(source, vector(middles, cell))
        may_be_closer = reach < gap < reach + sizes[cell]
        if may_be_closer or (gap <= reach and chart.bulge[roots[cell]] > 0):
            at, tangent = project(chart, roots[cell], corners, cell, source, _centre(chart.dim), reach)
            gap = distance(combine(at, tangent), (0.0, 0.0, 0.0))
        out[pair] = gap <= reach


@bare
def _fill(
    chart: Chart,
    roots: Array,
    corners: Array,
    sizes: Array,
    cells: Array,
    centres: Array,
    demands: Demands,
    gauss: Array,
    flags: Array,
    apexes: Array,
    work: Array,
    counts: Array,
) -> int:
    """Write rules to work[dim] until it is full, and return how many fitted. work[k] holds a rule on a k-face."""
    tiny = min(_TINY_OF_ACCURACY * demands.accuracy, _TINY_OF_FLOOR * demands.floor if demands.floor else 1.0)
    tiny = max(tiny, _ROUNDING)
    filled = 0 * len(cells)  # A literal would have `add_ray` compiled a second time.
    for pair in range(len(cells)):
        index = cells[pair]
        source = vector(centres, pair)
        tangent = project(chart, roots[index], corners, index, source, _centre(chart.dim), math.inf)[1]
        cell = CellAndSource(index, roots[index], _digits(demands.accuracy, sizes[index]), tiny, source, tangent)
        _choose_apexes(cell, chart.dim, demands.radius, apexes)

        before = filled
        for flag in range(len(flags)):  # A vertex, an edge that has it, a face that has the edge, and the cell.
            share = 1.0  # Of the cell, in the simplex of their apexes.
            face = 1 << flags[flag, 0]
            for level in range(1, chart.dim + 1):
                face |= 1 << flags[flag, level]
                share *= apexes[face, flags[flag, level]]
            if share == 0:
                continue

            put(work, np.intp(0), np.intp(0), vertex(flags[flag, 0]), share)
            count = 1
            face = 1 << flags[flag, 0]
            for level in range(1, chart.dim + 1):
                face |= 1 << flags[flag, level]
                apex = barycentric(apexes, face)
                end = filled * (level == chart.dim)
                for base in range(count):
                    end = add_ray(chart, corners, cell, demands, gauss, apex, level, base, work, end)
                    if end < 0:
                        return pair
                count = end
            filled = count
        counts[pair] = filled - before
    return len(cells)


@unexposed
def _choose_apexes(cell: CellAndSource, dim: int, radius: float, apexes: Array) -> None:
    """For each face, its closest point, or the apex of a smaller face if that is nearly as good: it saves cones."""
    for face in range(1, 2 << dim):
        at = closest(cell.tangent, face)
        position = combine(at, cell.tangent)
        gap = math.sqrt(dot(position, position))
        allowed = max(_NEARLY_AS_GOOD * (gap if gap >= radius else min(gap, radius - gap)), cell.tiny)
        for dropped in range(dim + 1):
            part = face & ~(1 << dropped)
            if part and part != face:
                moved = distance(combine(barycentric(apexes, part), cell.tangent), position)
                if moved <= allowed:
                    at = barycentric(apexes, part)
                    allowed = moved
        apexes[face, 0], apexes[face, 1], apexes[face, 2], apexes[face, 3] = at
