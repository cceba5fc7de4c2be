"""Problems of Laplace learning, regression and the spectrum whose solutions are known in closed form."""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from exact import ORACLES
from scipy import special
from scipy.optimize import brentq

import poissonref as pr
from poissonref.geometry.charts.simplex import gauss_rule

INTERVAL = pr.Box([0], [1])
SQUARE = pr.Box([0, 0], [1, 1])
CUBE = pr.Box([0, 0, 0], [1, 1, 1])


class Case(NamedTuple):
    problem: pr.Problem
    truth: Callable  # From points to u.

    def error(self, reference, cells=3000):
        """The greatest relative L¹ error of a column, by a rule on the reference's own cells and on even ones."""
        evaluator = reference.evaluator
        mesh = evaluator.mesh.even(cells // evaluator.mesh.dim)
        at, weights = gauss_rule(mesh.dim, 3)
        x, _, volumes = mesh.frames_on(np.arange(len(mesh)), at)
        points = evaluator.domain.from_unit(x)
        weights = volumes * np.tile(weights, len(mesh))
        truth = self.truth(points)
        return float(np.max(weights @ abs(reference(points) - truth) / (weights @ abs(truth))))


def laplace(domain, density=None, limit=None, sources=None, boundary=None, regions=()):
    labelled = [pr.Region(*region) for region in regions]
    return pr.Problem(domain, sources, density, limit, method="laplace", boundary=boundary, regions=labelled)


def harmonic(domain, formula, function):
    return Case(laplace(domain, boundary=formula), lambda points: function(*points.T))


def annulus(inner, centre=(0.0, 0.0), outer=1.0, power=0.0):
    """A disk at 1 in a disk whose boundary is at 0. With ρ = r^power outside the first, u is affine in r^(−2 power)."""
    r = f"hypot(x - {centre[0]}, y - {centre[1]})"
    density = f"max({r}, {inner})^{power}" if power else None
    problem = laplace(pr.Ball(centre, outer), density, boundary=0, regions=[(f"{r} <= {inner}", 1)])

    def truth(points):
        s = np.maximum(np.linalg.norm(points - centre, axis=1), inner) / outer
        return (
            (s ** (-2 * power) - 1) / ((inner / outer) ** (-2 * power) - 1)
            if power
            else np.log(s) / np.log(inner / outer)
        )

    return Case(problem, truth)


def caps(north, south, axis=(0.0, 0.0, 1.0), centre=(0.0, 0.0, 0.0), radius=1.0):
    """Two caps of a sphere, beyond these heights along a unit axis. Between them u is affine in artanh(height)."""
    height = " + ".join(f"{a}*({name} - {c})/{radius}" for a, name, c in zip(axis, "xyz", centre, strict=True))
    problem = laplace(pr.Sphere(centre, radius), regions=[(f"{height} >= {north}", 1), (f"{height} <= {south}", 0)])

    def truth(points):
        heights = ((points - centre) @ axis / radius).clip(south, north)
        return (np.arctanh(heights) - math.atanh(south)) / (math.atanh(north) - math.atanh(south))

    return Case(problem, truth)


def strips(domain, left, right, rate, power=2.0):
    """Two slabs at 0 and 1, with ρ = exp(rate · x) between them."""
    regions = [(f"x <= {left}", 0), (f"x >= {right}", 1)]
    problem = laplace(domain, f"exp({rate}*x)", pr.Limit(power, 1), regions=regions)
    k = -power * rate
    return Case(problem, lambda p: np.expm1(k * (p[:, 0].clip(left, right) - left)) / np.expm1(k * (right - left)))


def valleys(domain, depth):
    """Two walls of density `depth`, and three times that, cut off the middle of the slabs' gap."""
    density = f"where(0.3 < x < 0.4, {depth}, where(0.6 < x < 0.7, {3 * depth}, 1))"
    problem = laplace(domain, density, regions=[("x <= 0.1", 0), ("x >= 0.9", 1)])
    stops = np.array([0.1, 0.3, 0.4, 0.6, 0.7, 0.9])
    resistances = np.append(0, np.cumsum(np.diff(stops) / np.array([1, depth, 1, 3 * depth, 1]) ** 2))
    return Case(problem, lambda p: np.interp(p[:, 0], stops, resistances / resistances[-1]))


def wedge(angle, lower=(-1, 0), upper=(1, 1)):
    """A region holds all of a box but a wedge on its lower side, and so makes the mixed corner r^(π / 2 angle)."""
    power = math.pi / (2 * angle)
    u = f"hypot(x, y)^{power} * cos({power} * atan2(y, x))"
    value = f"where(atan2(y, x) < {angle}, {u}, 0)"
    inside = f"hypot(x, y) >= 0.9 or {math.cos(angle)}*y >= {math.sin(angle)}*x"
    problem = laplace(pr.Box(lower, upper), regions=[(inside, value)])

    def truth(points):
        theta = np.arctan2(abs(points[:, 1]), points[:, 0])
        return np.hypot(*points.T[:2]) ** power * np.cos(power * np.minimum(theta, angle))

    return Case(problem, truth)


def stepped_disk(height):
    """The boundary of the disk is at 1 above this height, and at 0 below."""
    problem = laplace(pr.Ball([0, 0], 1), boundary=f"where(y > {height}, 1, 0)")
    first = np.exp(1j * math.asin(height))
    last = -first.conjugate()

    def truth(points):
        z = points @ [1, 1j]
        seen = np.angle((last - z) / (first - z)) % (2 * math.pi)
        return seen / math.pi - math.acos(height) / math.pi

    return Case(problem, truth)


def slab_in_a_box(edge):
    """The square's boundary is at 0, except within the region x ≤ edge, which is at 1."""
    problem = laplace(SQUARE, boundary=0, regions=[(f"x <= {edge}", 1)])

    def truth(points):
        x, y = points.T

        def of_half_strip(depth):
            return np.arctan2(np.sin(math.pi * y), np.sinh(math.pi * depth)) * 2 / math.pi

        shifts = 2 * (1 - edge) * np.arange(20)[:, None]
        images = of_half_strip(x - edge + shifts) - of_half_strip(2 - edge - x + shifts)
        return np.where(x <= edge, 1, images.sum(axis=0))

    return Case(problem, truth)


def bump_on_a_side(place, width):
    """The lower side of the square has a narrow Gaussian. Far from it, that is a dipole."""
    problem = laplace(SQUARE, boundary=f"exp(-((x - {place})^2 + y^2) / {width}^2)")

    def truth(points):
        x, y = points.T
        total = 0
        for shift, sign in itertools.product(range(-12, 13, 2), (1, -1)):  # Images in x; those in y are summed below.
            z = sign * x - place + shift + 1j * y
            near = special.wofz(z / width).real
            far = width * math.sqrt(math.pi) * (-0.5 / np.tanh(math.pi * z / 2) + 1 / (math.pi * z)).imag
            total = total + sign * (near + far)
        return total

    return Case(problem, truth)


def regression(domain, data, tau, power, density=None, limit=None):
    return pr.Problem(domain, None, density, limit, method=pr.Method("regression", data=data, tau=tau, power=power))


def smoothed_profile(domain, tau, power, step=None):
    """The data are x, or a step from 0 to 1 there, on a box with 0 ≤ x ≤ 1 and measure 1."""
    problem = regression(domain, "x" if step is None else f"where(x > {step}, 1, 0)", tau, power)
    # 1 / (1 + τλˢ) is the mean of 1 / (1 + λ/k²) over the s roots k² of τ(−k²)ˢ = −1.
    rates = np.sqrt(-np.exp(1j * math.pi * (2 * np.arange(power) + 1) / power) / tau ** (1 / power))

    def first_order(x, k):
        if step is None:
            return x + (np.exp(-k * x) - np.exp(-k * (1 - x))) / (k * (1 + np.exp(-k)))
        near = np.where(x > step, 1 - x, x)
        edge = np.where(x > step, 1 - step, step)
        tail = (
            np.exp(-k * (edge - near)) * (1 + np.exp(-2 * k * near)) * np.expm1(-2 * k * (1 - edge)) / np.expm1(-2 * k)
        )
        return np.where(x > step, 1 - tail / 2, tail / 2)

    return Case(problem, lambda points: np.mean([first_order(points[:, 0], k).real for k in rates], axis=0))


def smoothed_beside_a_zero(domain):
    """With ρ = 3x² on a box with 0 ≤ x ≤ 1 and measure 1, u + Lu = x has u = x^μ / 11μ − x / 11, where μ = 0.107."""
    mu = (math.sqrt(9 + 4 / 3) - 3) / 2
    return Case(regression(domain, "x", 1, 1, "x^2"), lambda points: (points[:, 0] ** mu / mu - points[:, 0]) / 11)


def error_beside_a_zero(case, reference):
    """The relative L¹ error along a line that leaves the wall x = 0, by a rule that is graded towards that."""
    x = np.geomspace(1e-16, 1, 4000)
    points = np.column_stack([x, np.full((len(x), case.problem.domain.dim - 1), 0.37)])
    truth = case.truth(points)
    return np.trapezoid(abs(reference(points) - truth), x) / np.trapezoid(abs(truth), x)


def smoothed_mode(domain, formula, function, eigenvalue, tau, power):
    """With a uniform density, L is −Δ over the domain's measure."""
    factor = 1 / (1 + tau * (eigenvalue / domain.measure) ** power)
    problem = regression(domain, [f"1 + {formula}", formula], tau, power)
    return Case(problem, lambda points: factor * function(*points.T)[:, None] + [1, 0])


def spectrum(domain, count, normalisation="random-walk", density=None, limit=None):
    method = pr.Method("spectrum", count=count, normalisation=normalisation)
    return pr.Problem(domain, None, density, limit, method=method)


def box_eigenvalues(sides, count, periodic=False):
    """Those of −Δ."""
    waves = 2 * np.arange(-12, 13) if periodic else np.arange(40)
    return np.sort(sum(np.ix_(*[(math.pi * waves / side) ** 2 for side in sides])).ravel())[:count]


def ball_eigenvalues(dim, count):
    """Those of −Δ on the unit disk or ball, from the zeros of the radial functions' slopes."""
    found = [0.0]
    grid = np.linspace(0.5, 20, 400)
    for order in range(12):

        def slope(k, order=order):
            return special.jvp(order, k) if dim == 2 else special.spherical_jn(order, k, derivative=True)

        for i in np.flatnonzero(slope(grid[:-1]) * slope(grid[1:]) < 0):
            copies = min(order + 1, 2) if dim == 2 else 2 * order + 1
            found += [brentq(slope, grid[i], grid[i + 1], xtol=1e-14) ** 2] * copies
    return np.sort(found)[:count]


def oracle(name):
    """The problem, and the table of its solution."""
    folder = ORACLES / "methods"
    return pr.Problem.load(folder / f"{name}.toml"), np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)


def assert_honest(case, tol):
    """The estimate meets `tol` and covers the error. Returns the reference."""
    reference = pr.solve(case.problem, tol)
    assert case.error(reference) <= reference.error_estimate <= tol
    return reference
