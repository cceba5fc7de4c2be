"""Stating a problem, and sampling its density."""

import inputs
import mesh_inputs
import meshio
import numpy as np
import skfem
from floors import skfem_mesh, tree_search
from inputs import PAIR, SQUARE, STEEP, clustered, uniform
from PIL import Image
from row import PEER, Row
from scipy.interpolate import RectBivariateSpline

import poissonref as pr


def steep(x):
    return 0.02 + np.exp(-60 * ((x[:, 0] - 0.3) ** 2 + (x[:, 1] - 0.6) ** 2))


def labelled(n):
    x = uniform(n)
    return lambda: pr.Problem(SQUARE, pr.Sources.from_classes(x, np.arange(n) % 50)).fingerprint, tree_search(x, x)


def on_mesh(n):
    points, cells = mesh_inputs.graded(n)
    mesh = pr.Mesh(points, cells)

    def gauss_points():
        return skfem.Basis(skfem_mesh(points, cells), skfem.ElementTriP1(), intorder=8).global_coordinates()

    return lambda: pr.Problem(mesh, PAIR, STEEP).sample(1000), gauss_points


def rejection(n, density, rounds, dim=2):
    """`rounds` is the density's peak over its mean."""
    return lambda: [density(uniform(n, dim)) > uniform(n, 1)[:, 0] for _ in range(rounds)]


def sample(n):
    problem = pr.Problem(SQUARE, PAIR, STEEP)
    return lambda: problem.sample(n), rejection(n, steep, 14)


def first_sample(pose, density, rounds, dim=2):
    """From the formula to the points."""
    return lambda n: (lambda: pose().sample(n), rejection(n, density, rounds, dim))


def sample_of_jumps():
    def density(x):
        inside = [np.hypot(*(x - centre).T) < radius for centre, radius in zip(*inputs.disc_centres(4), strict=True)]
        return np.where(np.any(inside, axis=0), 4, 1)

    return first_sample(lambda: pr.Problem(SQUARE, PAIR, inputs.inclusions(4)), density, 3)


def sample_of_product():
    def density(x):
        return (1 + x[:, 0]) * np.exp(-x[:, 1]) * (2 + np.cos(2 * np.pi * x[:, 3]))

    return first_sample(lambda: inputs.labelled(inputs.cube(10), 2, inputs.PRODUCT), density, 3, 10)


def sample_of_ridge():
    def density(x):
        return 0.1 + np.exp(-20 * (x[:, 0] - x[:, 5]) ** 2)

    return first_sample(lambda: inputs.labelled(inputs.cube(6), 2, "0.1 + exp(-20*(x1 - x6)**2)"), density, 2, 6)


def sample_on(shape):
    def make(n):
        problem = inputs.labelled(shape(), 2, "2 + sin(x)")
        return lambda: problem.sample(n), rejection(n, lambda x: 2 + np.sin(x[:, 0]), 2, problem.domain.ambient)

    return make


def density(n):
    problem = pr.Problem(SQUARE, pr.Measure([[0.5, 0.5]], [-1], rho=1), STEEP)
    x = clustered(n)
    return lambda: (problem.density(x), problem.source_density(x)), tree_search(uniform(100), x)


def atoms(n):
    problem = pr.Problem(SQUARE, pr.Measure(polylines=[([[0.1, 0.1], [0.8, 0.3]], -1)], rho=1), STEEP)
    return (
        lambda: (problem.atoms(n), problem.replace(limit=pr.Limit(1, 1)).quadrature(n)),
        lambda: steep(SQUARE.quadrature(n)[0]),
    )


def spline_at_points(values, degree):
    """SciPy's spline through the values, at 200,000 points: the proposals for a sample of 100,000."""
    ticks = np.linspace(0, 1, len(values))
    return RectBivariateSpline(ticks, ticks, values, kx=degree, ky=degree).ev(*uniform(200_000).T)


def on_grid(n):
    values = inputs.smooth_values(n)
    return (
        lambda: pr.Problem(SQUARE, PAIR, pr.GridDensity(values, [0, 0], [1, 1])).sample(100_000),
        lambda: spline_at_points(values, 5),
    )


def image(picture, degree):
    def make(n):
        Image.fromarray((80 * picture(n)).astype(np.uint8)).save("density.png")

        def ours():
            read = pr.GridDensity.read("density.png", [0, 0], [1, 1], black=0.2, white=1)
            return pr.Problem(SQUARE, PAIR, read).sample(100_000)

        return ours, lambda: spline_at_points(np.asarray(Image.open("density.png")), degree)

    return make


def in_mesh_file(n):
    points, cells = mesh_inputs.graded(n)
    in_space = np.pad(points, [(0, 0), (0, 1)])
    meshio.write_points_cells("density.vtu", in_space, {"triangle": cells}, point_data={"rho": steep(points)})

    def ours():
        read = pr.MeshDensity.read("density.vtu", "rho")
        return pr.Problem(read.domain, PAIR, read).sample(100_000)

    return ours, lambda: pr.Problem(pr.read_domain("density.vtu"), PAIR).sample(100_000)


def rows():
    yield Row("`Sources`, `Problem`, `fingerprint`: 50 classes", 10_000, "labels", "k-d tree search", labelled)
    yield Row("`Problem`, steep on a graded mesh", 5000, "cells", "scikit-fem's Gauss points", on_mesh)
    yield Row("`density`, `source_density`", 100_000, "points", "k-d tree search", density)
    yield Row("`Measure`, `atoms`, `quadrature`", 5000, "atoms", "the domain's rule", atoms)

    numpy = "NumPy's rejection sampling"
    yield Row("`sample`, steep", 100_000, "points", numpy, sample, PEER)
    yield Row("`Problem`, `sample`: 4 inclusions", 100_000, "points", numpy, sample_of_jumps(), PEER)
    yield Row("`Problem`, `sample`: a product in 10 dimensions", 100_000, "points", numpy, sample_of_product(), PEER)
    yield Row("`Problem`, `sample`: a ridge in 6 dimensions", 100_000, "points", numpy, sample_of_ridge(), PEER)
    yield Row("`sample`, implicit", 50_000, "points", f"{numpy} in a box", sample_on(lambda: inputs.perforated(4)))
    yield Row("`sample`, swiss roll", 50_000, "points", f"{numpy} in a box", sample_on(inputs.swiss_roll))

    spline = "SciPy's spline at the proposals"
    yield Row("`GridDensity`, `sample`: smooth", 25_000, "values", spline, on_grid)
    yield Row("`GridDensity.read`, `sample`: shades", 25_000, "pixels", spline, image(inputs.smooth_values, 5))
    yield Row("`GridDensity.read`, `sample`: a drawing", 25_000, "pixels", spline, image(inputs.drawing, 1))
    yield Row("`MeshDensity.read`, `sample`", 3000, "cells", "the same without a density", in_mesh_file)
