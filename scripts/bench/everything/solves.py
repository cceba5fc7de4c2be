"""`solve` for Poisson learning, on each kind of domain and density.

A given mesh has one solve of scikit-fem on it as its floor. Where the package meshes a feature that grows, the floor is
such a solve with as many unknowns. Any other feature stands beside the same labels and tolerance without it.
"""

import inputs
import mesh_inputs
import numpy as np
from floors import QUADRATIC, quadratic_solve
from inputs import MILD, PAIR, SQUARE, STEEP, TORUS, WAVY, labelled
from row import Row
from scipy.spatial.distance import cdist

import poissonref as pr


def on_mesh(shape):
    def make(n):
        points, cells = shape(n)
        problem = mesh_inputs.posed_on(points, cells)
        return lambda: pr.solve(problem, 1e-3), lambda: quadratic_solve(points, cells)

    return make


def on_cubic_cells(n):
    points, cells = mesh_inputs.cubic_triangles(n)
    flat = mesh_inputs.corners_only(points, cells)
    problem = pr.Problem(pr.Mesh(points, {"triangle10": cells}), mesh_inputs.two_sources(*flat))
    return lambda: pr.solve(problem, 1e-3), lambda: quadratic_solve(*flat)


def on_regions_of_mesh(n):
    points, cells = mesh_inputs.even(n)
    x, y = points[cells].mean(axis=1).T
    density = pr.MeshDensity(points, {"triangle": cells}, on_cells=1 + 2 * (x > 0.5) + (y > 0.7))
    problem = pr.Problem(density.domain, PAIR, density)
    return lambda: pr.solve(problem, 1e-3), lambda: quadratic_solve(points, cells)


def many_classes(n):
    problem = pr.Problem(SQUARE, inputs.classes(100, n), STEEP)
    first = pr.Problem(SQUARE, inputs.classes(100, 2), STEEP)
    return lambda: pr.solve(problem, 1e-4), lambda: pr.solve(first, 1e-4)


def growing(pose, tol=1e-4):
    def make(n):
        unknowns = pr.solve(pose(n), tol).to_skfem()[0].N
        mesh = mesh_inputs.even(unknowns // 2)  # Quadratic triangles have two unknowns each.
        problem = pose(n)
        return lambda: pr.solve(problem, tol), lambda: quadratic_solve(*mesh)

    return make


def beside_plain(domain, density, plain_domain=SQUARE, plain_density=MILD, tol=None):
    def make(n):
        problem = labelled(domain, n, density)
        plain = labelled(plain_domain, n, plain_density)
        return lambda: pr.solve(problem, tol), lambda: pr.solve(plain, tol)

    return make


def separable(domain, density=None):
    """The solve and 2,000 values, beside the sum of the fundamental solution at 100 times as many pairs."""

    def make(n):
        problem = labelled(domain, n, density)
        x = problem.sample(2000)

        def images():
            copies = np.random.default_rng(0).random((100, domain.ambient))
            return [(cdist(x, z + copies) ** (2 - domain.dim)).sum(axis=1) for z in problem.sources.points]

        return lambda: pr.solve(problem)(x), images

    return make


def rows():
    yield Row("Long and thin", 2000, "cells", QUADRATIC, on_mesh(mesh_inputs.thin))
    yield Row("Graded", 1000, "cells", QUADRATIC, on_mesh(mesh_inputs.graded))
    yield Row("Surface", 1000, "cells", QUADRATIC, on_mesh(mesh_inputs.surface))
    yield Row("Cubic triangles", 1000, "cells", QUADRATIC, on_cubic_cells)
    yield Row("`MeshDensity` on four regions", 1000, "cells", QUADRATIC, on_regions_of_mesh)
    yield Row("Steep, 100 labels", 5, "classes", "the same with 2 classes", many_classes)

    def drawn(n):
        return pr.Problem(SQUARE, PAIR, pr.GridDensity(inputs.drawing(n), [0, 0], [1, 1]))

    alike = f"{QUADRATIC} with as many unknowns"
    yield Row("Jumps", 2, "inclusions", alike, growing(lambda n: pr.Problem(SQUARE, PAIR, inputs.inclusions(n))))
    yield Row("`Implicit`", 2, "holes", alike, growing(lambda n: labelled(inputs.perforated(n), 2)))
    yield Row("A rough coast", 50, "vertices", alike, growing(lambda n: labelled(pr.Polygon(inputs.coast(n)), 2)))
    yield Row("`GridDensity`, a drawing", 400, "pixels", alike, growing(drawn))

    densities = {
        "A curved wall of width 1e-4": "where(abs(x - 0.5 - 0.1*sin(3*y)) < 5e-5, 0.03, 1)",
        "A steep root": "1 + sqrt(abs(x + 0.3*y - 0.6))",
        "A density that vanishes on the boundary": "x*(1 - x)*y*(1 - y)",
        "A Gaussian mixture": "exp(-12*hypot(x - 0.3, y - 0.4)**2) + exp(-20*hypot(x - 0.7, y - 0.7)**2)",
        "`GridDensity`, smooth": pr.GridDensity(inputs.smooth_values(10_000), [0, 0], [1, 1]),
    }
    for name, density in densities.items():
        yield Row(name, 2, "labels", "a smooth density", beside_plain(SQUARE, density))

    cube = inputs.cube(3)
    plate = [0, 0, 0], [1, 1, 0.02]
    roll = beside_plain(inputs.swiss_roll(), None, pr.Box([0, 0], [90, 21]), None, 1e-4)
    thin = beside_plain(pr.Box(*plate, periodic=True), WAVY, pr.Box(*plate), WAVY, 1e-3)
    cut = beside_plain(cube, "where(x + 2*y < z + 1, 3, 1)", cube, MILD, 1e-3)
    yield Row("A swiss roll", 2, "labels", "the flat strip", roll)
    yield Row("A periodic square", 2, "labels", "the plain box", beside_plain(TORUS, WAVY, SQUARE, WAVY))
    yield Row(
        "A periodic cube", 2, "labels", "the plain box", beside_plain(inputs.cube(3, True), WAVY, cube, WAVY, 1e-3)
    )
    yield Row("A periodic plate, 1 × 1 × 0.02", 2, "labels", "the plain box", thin)
    yield Row("A cube with a jump along a plane", 2, "labels", "a smooth density", cut)

    for name, make in {
        "A box in 5 dimensions, with a product": separable(inputs.cube(5), inputs.PRODUCT),
        "A torus in 10 dimensions": separable(inputs.cube(10, True)),
        "A ball in 6 dimensions": separable(pr.Ball([0] * 6, 1)),
        "A sphere with 8 coordinates": separable(pr.Sphere([0] * 8, 1)),
    }.items():
        yield Row(f"{name}, and 2,000 values", 2, "labels", "a sum over 100 images of each label", make)
