"""`solve` for the other methods."""

import inputs
import mesh_inputs
import skfem
from floors import QUADRATIC, quadratic_solve, skfem_mesh
from inputs import MILD, SQUARE
from row import PEER, Row
from scipy.sparse.linalg import eigsh
from skfem.models.poisson import laplace, mass

import poissonref as pr

TOL = 1e-3
NEWTON_STEPS = 5  # Few for a start from the linear solution.


def on_mesh(method, solves=1, **labels):
    def make(n):
        points, cells = mesh_inputs.even(n)
        problem = pr.Problem(pr.Mesh(points, cells), density=MILD, method=method, **labels)
        return lambda: pr.solve(problem, TOL), lambda: [quadratic_solve(points, cells) for _ in range(solves)]

    return make


def spectrum_on_mesh(n):
    points, cells = mesh_inputs.even(n)
    problem = pr.Problem(pr.Mesh(points, cells), density=MILD, method=pr.Method("spectrum", count=10))

    def shift_invert():
        basis = skfem.Basis(skfem_mesh(points, cells), skfem.ElementTriP2())
        return eigsh(laplace.assemble(basis), 10, mass.assemble(basis), sigma=-1, tol=1e-8)

    return lambda: pr.solve(problem, TOL), shift_invert


def long_spectrum(domain, density):
    def make(n):
        problem = pr.Problem(domain, density=density, method=pr.Method("spectrum", count=n, normalisation="symmetric"))
        labels = inputs.labelled(domain, n, density).sources.points
        poisson = pr.Problem(domain, pr.Sources.from_classes(labels, range(n)), density)
        return lambda: pr.solve(problem, TOL), lambda: pr.solve(poisson, TOL)

    return make


def on_regions(method):
    def make(n):
        regions = [pr.Region(inside, (-1) ** number) for number, inside in enumerate(inputs.discs(n))]
        problem = pr.Problem(SQUARE, density=MILD, method=method, regions=regions)
        poisson = pr.Problem(SQUARE, inputs.PAIR, inputs.inclusions(n))
        return lambda: pr.solve(problem, TOL), lambda: pr.solve(poisson, TOL)

    return make


def at_points(method, solves=1, has_column_each=False):
    """Some limits are sums of one Green's function for each label."""

    def make(n):
        problem = inputs.labelled(SQUARE, n, MILD, method=method)
        labels = pr.Sources.from_classes(problem.sources.points, range(n)) if has_column_each else problem.sources
        poisson = pr.Problem(SQUARE, labels, MILD)
        return lambda: pr.solve(problem, TOL), lambda: [pr.solve(poisson, TOL) for _ in range(solves)]

    return make


def rows():
    boundary = "sin(5*x) * exp(y)"
    regression = pr.Method("regression", data="sin(9*x*y) + (x > 0.5)", tau=1e-4, power=2)
    newton = f"{NEWTON_STEPS} quadratic solves"
    p_laplace = on_mesh(pr.Method("p-laplace", p=4), NEWTON_STEPS, boundary=boundary)
    yield Row("Laplace learning, labelled boundary", 1000, "cells", QUADRATIC, on_mesh("laplace", boundary=boundary))
    yield Row("Regression of data that jump, power 2", 1000, "cells", "2 quadratic solves", on_mesh(regression, 2))
    yield Row("p-Laplace, labelled boundary, p = 4", 300, "cells", newton, p_laplace)
    yield Row("Spectrum, 10 eigenpairs", 1000, "cells", "scikit-fem and ARPACK", spectrum_on_mesh, PEER)

    columns = "Poisson learning with as many classes"
    yield Row("Spectrum, torus", 5, "eigenpairs", columns, long_spectrum(inputs.TORUS, inputs.WAVY))
    yield Row("Spectrum, sphere", 5, "eigenpairs", columns, long_spectrum(pr.Sphere([0, 0, 0], 1), "2 + z"))

    jumps = "Poisson learning with those as inclusions"
    yield Row("Laplace learning, labelled discs", 2, "regions", jumps, on_regions("laplace"))
    yield Row("WNLL, labelled discs", 2, "regions", jumps, on_regions("wnll"))

    yield Row("Properly weighted", 2, "labels", columns, at_points("properly", has_column_each=True))
    yield Row("PWLL", 2, "labels", "Poisson learning, twice", at_points("pwll", 2))
    yield Row("Higher order, power 2", 2, "labels", f"{columns}, twice", at_points("higher-order", 2, True))
    game = at_points(pr.Method("game", p=3), NEWTON_STEPS)
    yield Row("The game, p = 3", 2, "labels", f"Poisson learning, {NEWTON_STEPS} times", game)
