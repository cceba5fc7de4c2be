"""Problems with known answers, and the estimate and the true error of one round on a mesh that is not adapted."""

import functools
from typing import NamedTuple

import numpy as np
from exact import relative_l1, unit_ball
from layers import layered, profile
from singular import quadrants, wedge

import poissonref as pr
from poissonref.continuum.adapt.subtracting import SubtractingAttempt
from poissonref.continuum.equation import Equation
from poissonref.continuum.evaluation.computed import ComputedSolution


class Round(NamedTuple):
    problem: pr.Problem
    error: object  # From a reference to its relative L¹ error.
    cells: int
    degree: int
    tol: float = 1e-3
    accuracy: float = 1e-8

    def error_over_estimate(self):
        problem = self.problem
        mesh = problem.domain.mesh.even(self.cells)
        attempt = SubtractingAttempt(Equation(problem, 0, "biweight"), mesh, self.degree, self.tol, self.accuracy, 0.0)
        solution = ComputedSolution(problem.domain, attempt.solution)
        reference = pr.Reference(problem, solution, self.tol, 0, "biweight", attempt.estimate)
        return self.error(reference) / attempt.estimate


def by_volume(domain, solution, centred=False, where=None):
    points, weights = domain.quadrature(1500)
    if where:
        kept = where(points)
        points, weights = points[kept], weights[kept]
    truth = solution(points)

    def size(values):
        return weights @ abs(values - centred * np.average(values, weights=weights))

    return lambda reference: size(reference(points) - truth) / size(truth)


def layer(shape, kind, at, width, height, limit, cells, degree):
    problem, solution = layered(shape, *profile(kind, at, width, height), pr.Limit(*limit))
    return Round(problem, by_volume(problem.domain, solution), cells, degree)


def corner(angle, cells, degree):
    problem, solution = wedge(angle)
    return Round(problem, by_volume(problem.domain, solution), cells, degree)


def crossing(contrast, cells, degree):
    problem, solution, converges = quadrants(contrast)
    return Round(problem, by_volume(problem.domain, solution, True, converges), cells, degree)


def in_the_disk(points, cells, degree, accuracy=1e-11):
    sources = pr.Sources(points, [1, -1])
    truth = functools.partial(unit_ball, sources=sources)

    def error(reference):
        x, weights = reference.quadrature(12)
        return relative_l1(weights * reference(x), weights * truth(x))

    return Round(pr.Problem(pr.Ball([0, 0], 1), sources), error, cells, degree, accuracy=accuracy)


def broken_source(at, kink, cells, degree):
    """The source density is cos πx plus a step at `at` or, with `kink`, a ramp from there. Its mean is taken off."""
    order = 1 + kink
    formula = f"max(x - {at}, 0)" if kink else f"(1 + sign(x - {at}))/2"
    mean = (1 - at) ** order / order
    factor = (2, 6)[kink]

    def solution(points):
        x = points[:, 0]
        values = np.cos(np.pi * x) / np.pi**2 + mean * (x**2 / 2 - 1 / 6)
        return values - (np.maximum(x - at, 0) ** (order + 1) - (1 - at) ** (order + 2) / (order + 2)) / factor

    problem = pr.Problem(pr.Box([0], [1]), pr.Measure(density=f"cos(pi*x) + {formula} - {mean}"))
    return Round(problem, by_volume(problem.domain, solution), cells, degree)


def short_dipole(length):
    """On an interval the elements are exact, so rounding is all the error."""
    left, right = 0.3, 0.3 + length
    length = right - left

    def solution(points):
        return length * (1 - left - length / 2) - np.clip(points[:, 0] - left, 0, length)

    problem = pr.Problem(pr.Box([0], [1]), pr.Sources([left, right], [1, -1]))
    return Round(problem, by_volume(problem.domain, solution), 4, 4, accuracy=1e-15)
