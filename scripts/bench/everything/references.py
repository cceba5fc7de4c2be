"""Values, norms and files of a reference."""

import functools

import inputs
import mesh_inputs
import numpy as np
import skfem
from floors import tree_search
from inputs import MILD, SQUARE, clustered, labelled, uniform
from row import Row
from skfem.models.poisson import mass

import poissonref as pr


def clustered_values(n):
    reference = inputs.steep_reference()
    x = clustered(n)
    return lambda: (reference(x), reference.gradient(x)), tree_search(uniform(1000), x)


def values(pose):
    solved = functools.cache(lambda: pr.solve(pose(), 1e-4))

    def make(n):
        reference = solved()
        x = reference.problem.sample(n)
        return lambda: (reference(x), reference.gradient(x)), tree_search(reference.problem.sample(1000, seed=1), x)

    return make


def on_grid(n):
    reference = pr.solve(labelled(inputs.perforated(4), 2), 1e-4)
    x = 1.4 * np.reshape(inputs.grid(n), (2, -1)).T - 0.2
    return lambda: reference(x, outside="nan"), tree_search(uniform(1000), x)


def exact(n):
    problem = pr.Problem(SQUARE, method="laplace", boundary="sin(3*x) * exp(3*y)")
    x = clustered(n)
    return lambda: pr.Reference.exact(problem, "sin(3*x) * exp(3*y)")(
        x
    ), lambda: np.sin(3 * x[:, 0]) * np.exp(3 * x[:, 1])


def norm(n):
    problem = pr.Problem(SQUARE, inputs.classes(n, 2))
    reference = pr.solve(problem)
    return lambda: (reference.norm(), reference.quadrature()), lambda: pr.solve(problem)


def handed_over(n):
    reference = pr.solve(labelled(SQUARE, n, MILD), 1e-4)

    def ours():
        basis, remainder, singular = reference.to_skfem()
        x = np.reshape(basis.global_coordinates(), (2, -1)).T
        return basis.interpolate(remainder), singular(x), mass.assemble(basis)

    mesh = skfem.MeshTri.init_tensor(*[np.linspace(0, 1, round(reference.to_skfem()[0].N ** 0.5 / 4))] * 2)
    return ours, lambda: mass.assemble(skfem.Basis(mesh, skfem.ElementTriP4()))


def stored(pose, tol, suffixes=("vtu", "npz")):
    def make(n):
        problem = pose(n)
        reference = pr.solve(problem, tol)

        def ours():
            for suffix in suffixes:
                reference.save(f"u.{suffix}")
            pr.Reference.load("u.npz")

        return ours, lambda: pr.solve(problem, tol)

    return make


def rows():
    tree = "k-d tree search"
    yield Row("Values, `gradient`: clustered", 50_000, "points", tree, clustered_values)
    for name, pose in {
        "4 inclusions": lambda: labelled(SQUARE, 2, inputs.inclusions(4)),
        "swiss roll": lambda: labelled(inputs.swiss_roll(), 2),
        "torus": lambda: labelled(inputs.TORUS, 2, inputs.WAVY),
        "PWLL, 4 labels": lambda: labelled(SQUARE, 4, MILD, method="pwll"),
        "5 eigenfunctions": lambda: pr.Problem(SQUARE, density=MILD, method=pr.Method("spectrum", count=5)),
    }.items():
        yield Row(f"Values, `gradient`: {name}", 10_000, "points", tree, values(pose))
    yield Row('Values on a grid, `outside="nan"`', 10_000, "points", tree, on_grid)
    yield Row("`Reference.exact`, and its values", 100_000, "points", "the formula in NumPy", exact)
    yield Row("`norm`, `quadrature`", 30, "labels", "its `solve`", norm)
    yield Row("`to_skfem`, and a mass matrix", 5, "labels", "that of as many quartic unknowns", handed_over)

    sheet = stored(lambda n: mesh_inputs.posed_on(*mesh_inputs.surface(n)), 1e-2)
    jumps = stored(lambda n: labelled(SQUARE, 2, inputs.inclusions(n)), 1e-3)
    product = stored(lambda n: labelled(inputs.cube(5), n, inputs.PRODUCT), None, ["npz"])
    yield Row("`save`, `load`: surface", 1000, "cells", "its `solve`", sheet)
    yield Row("`save`, `load`: jumps", 1, "inclusions", "its `solve`", jumps)
    yield Row("`save`, `load`: 5 dimensions", 2, "labels", "its `solve`", product)
