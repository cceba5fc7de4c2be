"""Quadrature on a cell that holds a source or lies near one.

The cell is split into cones from its closest point to the source, each cone's base likewise, and so on down to the
edges. Every ray then leads away from the source, and is cut into Gauss panels that grow with the distance, with one
more cut where it leaves the mollifier's ball.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.compiled import bare, inner
from ..geometry.charts.chart import Chart, frame, project
from ..geometry.charts.subdivision import Subdivision
from ..geometry.charts.vectors import (
    Barycentric,
    Simplex,
    Vector,
    barycentric,
    between,
    closest,
    combine,
    distance,
    dot,
    plus,
    vector,
    vertex,
)

_MOST_NODES = 64


class Demands(NamedTuple):
    """What the rule has to integrate."""

    accuracy: float  # For an integrand like the gradient of the fundamental solution, in unit coordinates.
    order: int  # The Gauss points a direction that the smooth factors need on the whole cell.
    radius: float  # Of the mollifier, or 0.
    profile_order: int  # The further points that its profile needs.
    floor: float  # Panels shrink towards a source down to this distance. 0 if the integrand is smooth along rays.
    power: float  # Below the floor the integrand is taken to be a multiple of distance^−power.


class _Cell(NamedTuple):
    number: int
    root: int
    digits: float  # The natural logarithm of the accuracy that is needed here, negated.
    tiny: float  # A distance that counts as zero.
    source: Vector
    tangent: Simplex


class Rule(NamedTuple):
    """The points of a run of pairs. Weights are shares of the reference cell."""

    first: int
    pairs: Array  # (n,) the pair of each point.
    starts: Array  # The range of points of each pair of the run.
    points: Array
    weights: Array


@inner
def _digits(accuracy: float, size: float) -> float:
    return math.log(max(size / accuracy, 300.0))


@inner
def _centre(dim: int) -> Barycentric:
    share = 1 / (dim + 1)
    return share, share, share * (dim > 1), share * (dim > 2)


def near(mesh: Subdivision, cells: Array, centres: Array, terms: Array, demands: Demands) -> Array:
    """Whether the plain Gauss rule of `demands.order` is not enough for each pair of a cell and a centre."""
    out = np.empty(len(cells), bool)
    _near(mesh.chart, mesh.roots, mesh.corners, mesh.sizes, mesh.centres, cells, centres, terms, demands, out)
    return out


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
    last, reach = -1, 0.0
    for pair in range(len(cells)):
        cell, source = cells[pair], vector(centres, terms[pair])
        if cell != last:  # The distance at which the ellipse of convergence is wide enough.
            ellipse = math.exp(_digits(demands.accuracy, sizes[cell]) / (2 * demands.order))
            last, reach = cell, max(1.05 * demands.radius, sizes[cell] * (ellipse - 1 / ellipse) / 4)
        gap = distance(source, vector(middles, cell))
        if reach < gap < reach + sizes[cell] or (gap <= reach and chart.bulge[roots[cell]] > 0):
            at, tangent = project(chart, roots[cell], corners, cell, source, _centre(chart.dim), reach)
            gap = distance(combine(at, tangent), (0.0, 0.0, 0.0))
        out[pair] = gap <= reach


def polar_rules(mesh: Subdivision, cells: Array, centres: Array, demands: Demands) -> Iterator[Rule]:
    """The rules for pairs of a cell and a centre, in runs that fit in the cache."""
    flags = np.array(list(itertools.permutations(range(mesh.dim + 1))))
    geometry, done, capacity = (mesh.chart, mesh.roots, mesh.corners, mesh.sizes), 0, 2**14
    while done < len(cells):
        work, counts = np.empty((4, capacity, 5)), np.zeros(len(cells) - done, np.int64)
        fitted = _fill(
            *geometry, cells[done:], centres[done:], demands, _gauss(), flags, np.empty((16, 4)), work, counts
        )
        if fitted == 0:
            capacity *= 4
            continue
        starts = np.append(0, np.cumsum(counts[:fitted]))
        rows = work[mesh.dim, : starts[-1]]
        yield Rule(
            done, np.repeat(np.arange(done, done + fitted), counts[:fitted]), starts, rows[:, :4].copy(), rows[:, 4]
        )
        done += fitted


@functools.cache
def _gauss() -> Array:
    """table[n, i] is node and weight i of the Gauss rule with n points on [0, 1]."""
    table = np.zeros((_MOST_NODES + 1, _MOST_NODES, 2))
    for count in range(1, _MOST_NODES + 1):
        nodes, weights = np.polynomial.legendre.leggauss(count)
        table[count, :count] = np.column_stack([nodes + 1, weights]) / 2
    return table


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
    filled = 0
    for pair in range(len(cells)):
        index, source, before = cells[pair], vector(centres, pair), filled
        tangent = project(chart, roots[index], corners, index, source, _centre(chart.dim), math.inf)[1]
        tiny = max(min(1e-3 * demands.accuracy, 1e-5 * demands.floor if demands.floor else 1.0), 1e-14)
        cell = _Cell(index, roots[index], _digits(demands.accuracy, sizes[index]), tiny, source, tangent)
        _choose_apexes(cell, chart.dim, demands.radius, apexes)
        for flag in range(len(flags)):  # A vertex, an edge that has it, a face that has the edge, and the cell.
            face, share = 1 << flags[flag, 0], 1.0
            for level in range(1, chart.dim + 1):
                face |= 1 << flags[flag, level]
                share *= apexes[face, flags[flag, level]]
            if share == 0:
                continue
            face, count = 1 << flags[flag, 0], 1
            _put(work, np.intp(0), np.intp(0), vertex(flags[flag, 0]), share)
            for level in range(1, chart.dim + 1):
                face |= 1 << flags[flag, level]
                apex, end = barycentric(apexes, face), filled if level == chart.dim else 0
                for base in range(count):
                    end = _ray(chart, corners, cell, demands, gauss, apex, level, base, work, end)
                    if end < 0:
                        return pair
                count = end
            filled = count
        counts[pair] = filled - before
    return len(cells)


@inner
def _put(work: Array, level: int, row: int, at: Barycentric, weight: float) -> None:
    work[level, row, 0], work[level, row, 1], work[level, row, 2], work[level, row, 3] = at
    work[level, row, 4] = weight


@bare
def _choose_apexes(cell: _Cell, dim: int, radius: float, apexes: Array) -> None:
    """For each face, its closest point, or the apex of a smaller face if that is nearly as good: it saves cones."""
    for face in range(1, 2 << dim):
        at = closest(cell.tangent, face)
        position = combine(at, cell.tangent)
        gap = math.sqrt(dot(position, position))
        allowed = max(0.7 * (gap if gap >= radius else min(gap, radius - gap)), cell.tiny)
        for dropped in range(dim + 1):
            part = face & ~(1 << dropped)
            if part and part != face:
                moved = distance(combine(barycentric(apexes, part), cell.tangent), position)
                if moved <= allowed:
                    at, allowed = barycentric(apexes, part), moved
        apexes[face, 0], apexes[face, 1], apexes[face, 2], apexes[face, 3] = at


@bare
def _rim(
    chart: Chart, corners: Array, cell: _Cell, radius: float, apex: Barycentric, tip: Barycentric, t: float
) -> float:
    """Where a curved ray leaves the ball, by the secant method from the straight ray's answer."""
    earlier, earlier_gap, guess = 0.0, 0.0, t
    for step in range(7):
        t = t if step else 0.9 * guess
        gap = distance(frame(chart, cell.root, corners, cell.number, between(apex, tip, t))[0], cell.source) - radius
        if step and abs(gap - earlier_gap) < 1e-13 * radius:
            break
        t, earlier, earlier_gap = t - gap * (t - earlier) / (gap - earlier_gap) if step else guess, t, gap
    return t if 0 < t < 2 else guess


@bare
def _ray(
    chart: Chart,
    corners: Array,
    cell: _Cell,
    demands: Demands,
    gauss: Array,
    apex: Barycentric,
    level: int,
    base: int,
    work: Array,
    row: int,
) -> int:
    """Write the points between the apex and a point of the base from `row` on. Returns the next row, or −1 if full."""
    w = work
    tip = (w[level - 1, base, 0], w[level - 1, base, 1], w[level - 1, base, 2], w[level - 1, base, 3])
    weight, start = level * w[level - 1, base, 4], combine(apex, cell.tangent)
    direction = plus(combine(tip, cell.tangent), -1.0, start)
    length = max(math.sqrt(dot(direction, direction)), 1e-150)
    # The integrand is singular at t = foot ± i·height.
    gap, foot = math.sqrt(dot(start, start)), -dot(start, direction) / length**2
    height = math.sqrt(max((gap / length) ** 2 - foot**2, 0.0))
    span = sum((abs(tip[0] - apex[0]), abs(tip[1] - apex[1]), abs(tip[2] - apex[2]), abs(tip[3] - apex[3]))) / 2
    t, rim = 0.0, 0.0
    if gap < demands.radius:
        rim = foot + math.sqrt((demands.radius / length) ** 2 - height**2)
        height = max(height, 0.35 * demands.radius / length)
        if chart.bulge[cell.root] > 0 and rim < 1.5:
            rim = _rim(chart, corners, cell, demands.radius, apex, tip, rim)
    elif gap <= 4 * cell.tiny:
        foot, height = 0.0, 1e3
        if demands.floor > 0 and level == chart.dim and row < w.shape[1]:
            t, height = min(demands.floor / length, 1e-2), 0.0
            _put(
                w,
                level,
                row,
                between(apex, tip, t / 2),
                weight * t**level / (2**demands.power * (level - demands.power)),
            )
            row += 1
    while t < 1:
        reach = max(math.sqrt((t - foot) ** 2 + height**2), 1e-15)
        end = min(t + (4.0 if foot <= t else 1.8) * reach, rim if t < rim else 1.0, 1.0)
        axis = max((reach + math.sqrt((end - foot) ** 2 + height**2)) / (end - t), 1.01)
        smooth = demands.order * math.sqrt((end - t) * span)
        digits = cell.digits + min(chart.dim - demands.power, 1.0) * math.log(end)  # Short panels add little.
        needed = digits / (2 * math.log(axis + math.sqrt(axis**2 - 1))) + 0.4 * smooth
        count = int(max(needed, smooth, 1.0)) + 1
        if t < rim:
            count += int(demands.profile_order * math.sqrt((end - t) * length / demands.radius)) + 1
        count = min(count, _MOST_NODES)
        if row + count > w.shape[1]:
            return -1
        for node in range(count):
            s = t + (end - t) * gauss[count, node, 0]
            jacobian = 1.0 if level == 1 else s if level == 2 else s * s
            _put(w, level, row + node, between(apex, tip, s), weight * jacobian * (end - t) * gauss[count, node, 1])
        t, row = end, row + count
    return row
