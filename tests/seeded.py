"""Seeded families of hard problems, each with a way to measure the true error of a reference."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import point_cases
import shapely
from exact import away_in_x, relative_l1
from layers import SHAPES, layered, profile
from singular import mapped_polygon, quadrants, wedge

import poissonref as pr

LIMITS = [pr.Limit(2, 2)] * 4 + [pr.Limit(1, 1), pr.Limit(1 / 3, 1), pr.Limit(-1, 1), pr.Limit(3, 2)]


class Case(NamedTuple):
    name: str
    problem: pr.Problem
    tol: float
    error: Callable  # From a reference to its relative L¹ error.


def spread_evenly(problem, count=4000):
    return pr.Problem(problem.domain, problem.sources).sample(count)


def error_against(solution, points):
    return lambda reference: relative_l1(reference(points), solution(points))


def error_in_shape(points, values, weights=None):
    """For values that are known up to a constant."""

    def error(reference):
        gap, size = (abs(v - np.average(v, weights=weights)) for v in (reference(points) - values, values))
        return np.average(gap, weights=weights) / np.average(size, weights=weights)

    return error


def rounded(number):
    return float(f"{number:.2g}")


def layer(seed):
    """A wall, a channel or a jump: flat, or a ring, or a shell, and sharp or smooth."""
    rng = np.random.default_rng(seed)
    shape = rng.choice(["interval", "square", "square", "square", "disk", "disk", "sphere", "cube", "ball"])
    kind = rng.choice(["wall", "wall", "bump", "bump", "notch", "step", "ramp"])
    at = rng.choice([0.5, 0.375, round(rng.uniform(0.3, 0.7), 4), round(rng.uniform(0.3, 0.7), 4)])
    as_callable = bool(rng.random() < 0.3)
    width = rounded(10 ** rng.uniform(-4.5 if as_callable else -7 if rng.random() < 0.3 else -4, -1))
    height = rounded(10 ** (rng.uniform(-3, 2) if rng.random() < 0.6 else rng.uniform(-0.7, 0.7)))
    dim = SHAPES[shape].domain.dim
    tol = rounded(10 ** rng.uniform(-3.5 if dim == 3 else -5, -1))
    limit = LIMITS[rng.integers(len(LIMITS))]
    labels = None
    if shape == "square" and rng.random() < 0.6:
        labels = pr.Sources.from_labels(rng.random((3, 2)).round(3), [1, -1, 0.3])
    problem, solution = layered(shape, *profile(kind, at, width, height), limit, labels, as_callable)
    points = spread_evenly(problem)
    name = f"{shape} {kind} at {at} of width {width} and height {height}, power {limit.coefficient:.2g}"
    name += ", callable" * as_callable + ", labels" * (labels is not None)
    return Case(name, problem, tol, error_against(solution, away_in_x(points, labels) if labels else points))


def crossing(seed):
    """Jumps that cross: along the mesh, at a vertex of it, or anywhere."""
    rng = np.random.default_rng(seed)
    contrast = rounded(10 ** (2.5 * rng.random() ** 2 + 0.1))
    centre = [0j, 0j, 1e-5 + 0j, complex(*rng.uniform(-0.3, 0.3, 2).round(3))][rng.integers(4)]
    turn = rng.choice([0, round(rng.uniform(0, 1.5), 2)])
    power, as_callable = rng.choice([2, 2, 1]), bool(rng.random() < 0.3)
    tol = rounded(10 ** rng.uniform(-6 if centre == turn == 0 else -3, -0.7))
    problem, solution, converges = quadrants(contrast, centre, turn, power, as_callable)
    points = spread_evenly(problem)
    points = points[converges(points)]
    name = f"contrast {contrast} at {centre} turned by {turn}, power {power}" + ", callable" * as_callable
    return Case(name, problem, tol, error_in_shape(points, solution(points)))


def corner(seed):
    """A polygon with re-entrant corners: with atoms, or with an uneven density."""
    rng = np.random.default_rng(seed)
    tol = rounded(10 ** rng.uniform(-7, -1.5))
    if seed % 3 == 2:
        angle = round(rng.uniform(3.5, 6.2), 2)
        problem, solution = wedge(angle, rng.uniform(-1, 1, 2).round(2), LIMITS[rng.integers(len(LIMITS))])
        return Case(f"wedge of {angle}", problem, tol, error_against(solution, spread_evenly(problem)))
    inward = rng.uniform(0.2, 0.9, rng.integers(1, 3))
    turns = np.full(7, (2 + inward.sum()) / (7 - len(inward)))
    turns[[0, 3][: len(inward)]] = -inward
    places = 2 * np.pi * (np.arange(7) + rng.uniform(-0.1, 0.1, 7)) / 7
    disk = pr.Problem(pr.Ball([0, 0], 0.98), pr.Sources([[0, 0]], [0]))
    sources = pr.Sources.from_labels(disk.sample(3, seed), rng.normal(size=3))
    problem, *truth = mapped_polygon(turns, places, sources, disk.sample(500, seed + 1))
    return Case(f"corners of {(1 + inward).round(2)} π", problem, tol, error_in_shape(*truth))


def comb(columns, rows, depth=4, period=8):
    i, j = np.indices((columns, rows)).reshape(2, -1)
    first = (i * (rows + 1) + j)[(j < rows - depth) | (i % period < period // 2)]
    points = np.indices((columns + 1, rows + 1)).reshape(2, -1).T
    return pr.Mesh(points, {"quad": np.c_[first, first + rows + 1, first + rows + 2, first + 1]})


def error_against_another_mesh(problem, tol):
    """Half the distance from a solve whose cells have nothing in common with the reference's."""

    def error(reference):
        if isinstance(problem.domain, pr.Box):
            domain = pr.Polygon([[0, 0], [0.3, 0], [1, 0], [1, 1], [0.8, 1], [0, 1]])
        else:
            points, triangles = problem.domain.triangulation(1)
            domain = pr.Polygon(
                shapely.union_all(shapely.polygons(points[triangles].round())).simplify(0).exterior.coords[:-1]
            )
        other = pr.solve(pr.Problem(domain, problem.sources, problem.density_field and problem.density_field.text), tol)
        return relative_l1(reference(x := spread_evenly(problem)), other(x)) / 2

    return error


def finishable(seed):
    """Problems whose first meshes are far off: combs, deep valleys, far clusters, steep slopes and labels in dips."""
    rng = np.random.default_rng(seed)
    kind = ["comb", "valley", "clusters", "slope", "dip", "ring", "waves"][seed % 7]
    tol = rng.choice([1e-6, 1e-6, 1e-4, 1e-8])
    square = pr.Box([0, 0], [1, 1])
    labels = pr.Sources.from_labels(rng.random((3, 2)).round(3), [1, -1, 0.3])
    if kind == "comb":
        columns, rows = 8 * rng.integers(3, 40), rng.integers(8, 40)
        labels = pr.Sources(labels.points * [columns, rows - 4], labels.weights)
        name, problem = f"{columns} × {rows}", pr.Problem(comb(columns, rows), labels)
    elif kind in ("valley", "ring"):
        width, low = rounded(10 ** rng.uniform(-2, -0.7)), rounded(10 ** rng.uniform(-5, -1.5))
        across = f"(x - {rng.choice([0.5, 0.47])} + {rng.choice([0, 0.3])}*(y - 0.5))"
        across = across if kind == "valley" else "(hypot(x - 0.5, y - 0.5) - 0.3)"
        name = f"1 - {1 - low}*exp(-({across}/{width})^2)"
        problem = pr.Problem(square, labels, name)
    elif kind == "clusters":
        centres, variance = rng.uniform(0.15, 0.85, (3, 2)).round(2), rounded(2 * rng.uniform(0.04, 0.12) ** 2)
        name = " + ".join(f"exp(-((x - {x})^2 + (y - {y})^2)/{variance})" for x, y in centres)
        places = centres[rng.choice([[0, 1, 2], [0, 0, 1], [0, 0, 0]])] + 0.1 * (labels.points - 0.5)
        problem = pr.Problem(square, pr.Sources(places, labels.weights), name)
    else:
        (x, y), width = labels.points[0], rounded(10 ** rng.uniform(-3, -1))
        name = {
            "slope": f"exp({rng.integers(10, 60)}*x + {rng.integers(-20, 20)}*y)",
            "dip": f"1 - {1 - rounded(10 ** rng.uniform(-5, -1))}*exp(-((x - {x})^2 + (y - {y})^2)/{width}^2)",
            "waves": f"{1 + rounded(10 ** rng.uniform(-1.5, 0))} + sin({rng.integers(10, 50)}*x)"
            f"*cos({rng.integers(40)}*y)",
        }[kind]
        problem = pr.Problem(square, labels, name)
    return Case(f"{kind} {name}", problem, tol, error_against_another_mesh(problem, tol))


def labelled_points(seed):
    """A limit at labelled points, against a closed form or else a solve that is 30 times as tight."""
    rng = np.random.default_rng(seed)
    tol = float(rng.choice([1e-2, 1e-3, 1e-4, 1e-5]))
    count = rng.integers(2, 6)
    places = rng.uniform(size=(count, 2))
    if rng.random() < 0.5:
        places[0, 0] = rng.choice([0, 10 ** rng.uniform(-6, -2)])
    values = rng.normal(size=count)
    power = float(rng.choice([2, 2, 1, -1]))
    rate = rounded(rng.normal())
    name = str(rng.choice(["properly", "pwll"]))
    options = {"exponent": rounded(10 ** rng.uniform(-0.7, 0.8))} if name == "properly" else {}

    kind = ("interval", "antipodes", "box", "variable", "variable")[seed % 5]
    if kind == "interval":
        jump = rounded(10 ** rng.uniform(-1, 1))
        problem, truth = point_cases.interval(name, np.sort(2 + 3 * places[:, 0]), values, rate, jump, power, **options)
    elif kind == "antipodes":
        problem, truth = point_cases.antipodes("properly", rng.normal(size=3), rate, power, **options)
    elif kind == "box":
        periodic = bool(rng.random() < 0.3)
        problem, truth = point_cases.higher_order_in_box([2, 1], places * [2, 1], values, rng.integers(2, 5), periodic)
    else:
        if rng.random() < 0.33:
            name, options = "higher-order", {}
        domain = [pr.Box([0, 0], [1, 1]), pr.Ball([0.5, 0.5], 0.75), pr.Box([0, 0], [1, 1], periodic=[False, True])]
        density = f"exp({rate}*x)" + " * where(x < 0.4, 1, 4)" * (rng.random() < 0.5)
        limit = pr.Limit(power, 1)
        problem = point_cases.labelled(domain[rng.integers(3)], places, values, name, density, limit, **options)
        truth = pr.solve(problem, tol / 30)
    return Case(f"{kind} {problem.method!r}", problem, tol, error_against(truth, spread_evenly(problem, 1500)))


FAMILIES = {family.__name__: family for family in (layer, crossing, corner, finishable, labelled_points)}
