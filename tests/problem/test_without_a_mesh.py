"""A problem needs no mesh: a shape that states four things carries a whole experiment."""

import math
import pickle

import numpy as np
import pytest
from scipy import stats

import poissonref as pr
from poissonref.geometry.frame import Frame
from poissonref.geometry.membership import Closest


class Cube(pr.Domain):
    """[0, 1]^dim, which is [−1, 1]^dim in unit coordinates."""

    measure = 1.0

    def __init__(self, dim):
        super().__init__(dim, Frame.between(np.zeros(dim), np.ones(dim)))

    def closest(self, x, reach=math.inf):
        return Closest.of(x, x.clip(-1, 1))

    def boundary_gaps(self, x):
        return self.closest(x).distance + (1 - abs(x).max(axis=1)).clip(0)

    def uniform_points(self, count, rng):
        return rng.random((count, self.dim))


def on_an_axis(dim, *places):
    return np.array([[place] + [0.5] * (dim - 1) for place in places])


def cube_problem(dim, density=None):
    return pr.Problem(Cube(dim), pr.Sources(on_an_axis(dim, 0.25, 0.75), [1, -1]), density)


def green(points, sources, modes=24):
    """Σ ± G(x, z) on the cube for two sources on its first axis: cosines across, and the exact kernel along it."""
    across = np.indices([modes // 2] * (points.shape[1] - 1)).reshape(points.shape[1] - 1, -1).T[1:]
    rates = 2 * np.pi * np.linalg.norm(across, axis=1)
    shapes = np.prod(np.where(across > 0, 2, 1) * np.cos(2 * np.pi * across * (points[:, None, 1:] - 0.5)), axis=2)
    x = points[:, :1]
    values = (0.5 - x[:, 0]).clip(-0.25, 0.25)
    for sign, z in zip([1, -1], sources[:, 0], strict=True):
        along = sum(np.exp(-rates * gap) for gap in (abs(x - z), x + z, 2 - x - z, 2 - abs(x - z)))
        values += sign * (shapes * along / (2 * rates * (1 - np.exp(-2 * rates)))).sum(axis=1)
    return values


@pytest.mark.parametrize(("dim", "n", "eps", "most"), [(1, 20_000, 0.01, 0.05), (4, 4000, 0.3, 0.6)])
def test_an_experiment_from_end_to_end(dim, n, eps, most):
    problem = pickle.loads(pickle.dumps(cube_problem(dim)))
    sources = problem.sources.points
    u = "max(-0.25, min(0.25, 0.5 - x))" if dim == 1 else lambda points: green(points, sources, 8)
    reference = pr.Reference.exact(problem, u)
    graph = pr.Graph(problem.sample(n), eps)
    values = graph.solve(problem)
    comparison = pr.compare(reference, graph, values)

    assert comparison.error() == pytest.approx(abs(values - reference(graph.points)).mean())
    assert comparison.relative_error(labelled=False) < most
    assert "Graph solution" in str(comparison) and "Cube" in repr(reference)
    assert str(comparison.by_boundary_distance())


def test_points_are_checked_in_ten_coordinates():
    cube = Cube(10)
    points = on_an_axis(10, 0.25, 1.5)
    assert cube.contains(points).tolist() == [True, False]
    assert np.array_equal(cube.nearest(points), on_an_axis(10, 0.25, 1))
    assert cube.boundary_distance(points).tolist() == [0.25, 0.5]
    with pytest.raises(pr.InputError, match="row 1 is outside the domain by 0.5"):
        pr.Problem(cube, pr.Sources(points, [1, -1]))

    rounded = np.nextafter(on_an_axis(10, 0.25, 1).astype(np.float32), np.float32(2))
    assert pr.Problem(cube, pr.Sources(rounded, [1, -1])).sources.points[1, 0] == 1


@pytest.mark.parametrize("density", ["1 + 2*x", lambda points: 1 + 2 * points[:, 0]])
def test_a_density_is_sampled(density):
    problem = cube_problem(10, density)
    points = problem.sample(20_000)
    assert stats.kstest(points[:, 0], lambda x: (x + x**2) / 2).pvalue > 0.01
    assert stats.kstest(points[:, 9], "uniform").pvalue > 0.01
    assert np.array_equal(points, problem.sample(20_000))


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: pr.solve(cube_problem(2)), "needs a mesh.*Reference.exact"),
        (lambda: pr.solve(cube_problem(5)), "needs a mesh.*Reference.exact"),
        (lambda: cube_problem(5, "1 + x").density(on_an_axis(5, 0.5)), "needs a mesh"),
        (lambda: cube_problem(5, "x - 0.5"), "must be positive"),
        (lambda: cube_problem(5, "1 + 1e12*exp(-1e12*((x - 0.3)^2 + (y - 0.3)^2))").sample(10), "too peaked"),
    ],
)
def test_what_cannot_be_had_is_refused(action, message):
    with pytest.raises(pr.InputError, match=message):
        action()


SHAPES = [lambda: pr.Box([0, 1], [2, 4]), lambda: pr.Ball([1], 2), lambda: pr.Ball([1, 0, 2], 3)]
SHAPES += [lambda: pr.Sphere([0, 1], 2), lambda: pr.Sphere([0, 1, 0], 0.5)]


@pytest.mark.parametrize("make", SHAPES)
def test_a_shape_makes_its_mesh_only_when_it_must(make):
    domain = make()
    points = domain.scattered(2)
    problem = pr.Problem(domain, pr.Sources(points, [1, -1]), density=2)
    assert pr.Reference.exact(problem, "x")(points) == pytest.approx(points[:, 0])
    assert "atlas" not in vars(domain)
    problem.sample(10)
    assert "atlas" in vars(domain)


@pytest.mark.parametrize("make", SHAPES)
def test_a_shape_agrees_with_its_mesh(make):
    domain = make()
    x = domain.to_unit(domain.origin + domain.scale * np.random.default_rng(0).uniform(-2, 2, (500, domain.ambient)))
    x[0] = 0
    on_mesh = domain.find(x)
    assert domain.closest(x).x == pytest.approx(on_mesh.x, abs=1e-14)
    assert domain.closest(x).distance == pytest.approx(on_mesh.distance, abs=1e-14)

    nodes, weights = domain.quadrature()
    drawn = domain.uniform_points(50_000, np.random.default_rng(0))
    assert domain.contains(drawn).all()
    assert (drawn**2).mean(axis=0) == pytest.approx(weights @ nodes**2 / domain.measure, rel=0.02)
