"""Shapes, refinement and the location of points."""

import itertools
import math
import pickle

import numpy as np
import pytest

import poissonref as pr
from poissonref.geometry.charts.simplex import gauss_rule, lattice, padded
from poissonref.geometry.domain import Domain
from poissonref.geometry.frame import framed


def warped_cube():
    """The unit cube under a cubic map whose Jacobian has the mean 1."""
    points, cells = pr.Box([0, 0, 0], [1, 1, 1]).triangulation(20)

    def warp(p):
        return p + 0.3 * np.stack([p[..., 1] ** 2 * p[..., 2], p[..., 2] ** 3, 0 * p[..., 0]], axis=-1)

    return Domain(3, *framed(warp(points), cells, warp(lattice(3, 3) / 3 @ points[cells])))


MEASURES = [
    (pr.Box([1], [3]), 2),
    (pr.Box([0, 0], [50, 1]), 50),
    (pr.Box([0, 0, -1], [1, 2, 2]), 6),
    (pr.Ball([5], 2), 4),
    (pr.Ball([1, 2], 3), 9 * math.pi),
    (pr.Ball([0, 0, 7], 2), 32 * math.pi / 3),
    (pr.Sphere([1, 1], 2), 4 * math.pi),
    (pr.Sphere([0, 1, 0], 3), 36 * math.pi),
    (warped_cube(), 1),
]


@pytest.mark.parametrize(("dim", "order"), list(itertools.product([1, 2, 3], [1, 4, 9])))
def test_gauss_rules_are_exact_to_their_degree(dim, order):
    points, weights = gauss_rule(dim, order)
    for powers in lattice(dim, 2 * order - 1)[::7]:
        exact = math.prod(map(math.factorial, [*powers, dim])) / math.factorial(2 * order - 1 + dim)
        assert weights @ (points[:, : dim + 1] ** powers).prod(axis=1) == pytest.approx(exact, rel=1e-12)


@pytest.mark.parametrize(("domain", "measure"), MEASURES, ids=repr)
def test_random_refinement_keeps_the_geometry_and_finds_its_points(domain, measure):
    rng, mesh = np.random.default_rng(0), domain.mesh
    while len(mesh) < 500:
        mesh = mesh.bisected(rng.random(len(mesh)) < 0.2)
    assert domain.measure == pytest.approx(measure, rel=1e-13)
    assert mesh.integrals(10).sum() * domain.scale**domain.dim == pytest.approx(measure, rel=1e-10)

    facets = np.concatenate([np.delete(mesh.cells, j, axis=1) for j in range(domain.dim + 1)])
    facets, counts = np.unique(facets, axis=0, return_counts=True)
    lone = domain.from_unit(mesh.points[facets[counts == 1].ravel()])
    assert counts.max() == 2 and (domain.boundary_distance(lone) < 1e-12).all()  # No hanging nodes.

    cells, at = rng.integers(len(mesh), size=3000), padded(rng.dirichlet(np.ones(domain.dim + 1), 3000))
    found = domain.find(mesh.frames(cells, at).x)
    found_cells, found_at = mesh.descend(found.roots, found.points)
    assert (found_cells == cells).all() and abs(found_at - at).max() < 1e-9


def test_membership_and_distances_are_exact():
    x = np.random.default_rng(0).uniform(-2, 2, (2000, 3))
    r, ball, box = np.linalg.norm(x, axis=1), pr.Ball([0, 0, 0], 1.5), pr.Box([-1, -1, -1], [1, 1, 1])
    assert (ball.contains(x) == (r <= 1.5)).all() and (box.contains(x) == (abs(x) <= 1).all(axis=1)).all()
    assert ball.boundary_distance(x) == pytest.approx(abs(r - 1.5))
    assert box.nearest(x) == pytest.approx(x.clip(-1, 1))
    sphere = pickle.loads(pickle.dumps(pr.Sphere([0, 0, 0], 1)))
    assert sphere.nearest(x) == pytest.approx(x / r[:, None]) and not sphere.contains([[0, 0, 0], [0, 0, 1.001]]).any()
    assert sphere.contains((x / r[:, None]).astype(np.float32)).all() and sphere.boundary_distance(x[:1]) == np.inf


@pytest.mark.parametrize(
    "make",
    [
        lambda: pr.Box([0, 0], [1, 0]),
        lambda: pr.Box([0, 0], [1]),
        lambda: pr.Box([0] * 11, [1] * 11),
        lambda: pr.Ball([0, np.nan], 1),
        lambda: pr.Ball([0, 0], -1),
        lambda: pr.Ball([0, 0], 10**400),
        lambda: pr.Sphere([0], 1),
    ],
)
def test_bad_shapes(make):
    with pytest.raises(pr.InputError):
        make()


def test_domains_are_immutable():
    ball = pr.Ball([0, 0], 1)
    with pytest.raises(AttributeError, match="immutable"):
        ball.radius = 2
    with pytest.raises(ValueError, match="read-only"):
        pickle.loads(pickle.dumps(ball)).center[0] = 1
