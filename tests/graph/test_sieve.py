"""The nearest points in many coordinates, against all distances in double precision."""

import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import poissonref as pr
from poissonref.graph.neighbours import cloud, sieve

N = 700


def lattice(rng):
    return rng.permutation(np.array(list(itertools.product(range(3), repeat=6)), float))


def nearly_a_lattice(rng):
    """Single precision cannot rank these neighbours."""
    return lattice(rng) + 1e-9 * rng.normal(size=(3**6, 6))


CLOUDS = {
    "normal": lambda rng: rng.normal(size=(N, 20)),
    "offset": lambda rng: 1e11 + rng.random((N, 20)),
    "huge": lambda rng: 1e100 * rng.random((N, 12)),
    "tiny": lambda rng: 1e-100 * rng.random((N, 12)),
    "uneven axes": lambda rng: rng.normal(size=(N, 15)) * np.logspace(-8, 8, 15),
    "uneven points": lambda rng: rng.normal(size=(N, 15)) * np.logspace(-40, 40, N)[:, None],
    "tight clusters": lambda rng: rng.normal(size=(5, 30))[rng.integers(5, size=N)] + 1e-9 * rng.normal(size=(N, 30)),
    "a flat cluster and a far point": lambda rng: np.vstack(
        [rng.random((N, 2)) @ rng.normal(size=(2, 14)), np.full(14, 1e17)]
    ),
    "duplicates": lambda rng: rng.normal(size=(40, 16))[rng.integers(40, size=N)],
    "one place": lambda rng: np.full((150, 11), 0.3),
    "lattice": lattice,
    "nearly a lattice": nearly_a_lattice,
    "a thousand coordinates": lambda rng: 5 + rng.random((200, 1000)),
}


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(sieve, "TILE", 64)


def assert_nearest(found, distances, all_distances):
    """These are the least distances, and those of the points found, of which none is repeated."""
    np.testing.assert_allclose(distances, np.sort(all_distances)[:, : found.shape[1]], rtol=1e-13)
    np.testing.assert_allclose(distances, np.take_along_axis(all_distances, found, axis=1), rtol=1e-13)
    assert np.diff(np.sort(found)).all()


@pytest.mark.parametrize("name", CLOUDS)
def test_the_search_is_exact(name):
    space = cloud.Cloud(CLOUDS[name](np.random.default_rng(0)))
    points = space.points
    all_distances = cdist(points, points)
    for k in (1, 9, 140):
        assert_nearest(*sieve.sieve(points, points, k), all_distances)
        assert_nearest(*sieve.sieve(points, points[::-3], k), all_distances[::-3])
        assert_nearest(*space.k_nearest(points, k), all_distances)


def test_the_lowest_name_wins_a_tie_and_labels_keep_points_apart():
    rng = np.random.default_rng(1)
    points = lattice(rng)
    names = rng.permutation(len(points))
    labels = rng.integers(3, size=len(points))
    distances = np.where(labels[:, None] == labels, np.inf, cdist(points, points))
    expected = names[np.lexsort((np.broadcast_to(names, distances.shape), distances))[:, :20]]
    for targets in (points, points.copy()):
        assert np.array_equal(sieve.sieve(points, targets, 20, names=names, apart=(labels, labels))[0], expected)


@pytest.mark.parametrize("period", [[1.0] * 8, [0.25, np.inf, 3, 1e9, np.inf, 1], [0.5] * 30])
@pytest.mark.parametrize("steps", [4, 2**20])
def test_periodic_distances(period, steps):
    """The points are on a grid of binary fractions and in several copies of the cell, so that no offset is rounded."""
    period = np.array(period)
    points = cloud.Cloud(1000 + np.random.default_rng(2).integers(3 * steps, size=(300, len(period))) / steps).points
    offsets = abs(points[:, None] - points) % period
    all_distances = np.linalg.norm(np.minimum(offsets, period - offsets), axis=2)
    assert_nearest(*sieve.sieve(points, points, 12, period), all_distances)
    assert_nearest(*sieve.sieve(points, points[:70], 12, period), all_distances[:70])


def test_the_graph_is_that_of_the_definition():
    points = np.random.default_rng(3).normal(size=(N, 25))
    distances = cdist(points, points)
    directed = (distances <= np.sort(distances)[:, [10]]) & (distances > 0)
    assert np.array_equal(pr.Graph.knn(points, 10).matrix().toarray(), directed | directed.T)


def test_the_tree_keeps_few_intrinsic_dimensions_and_the_sieve_takes_many():
    rng = np.random.default_rng(4)
    surface = cloud.Cloud(rng.random((20_000, 2)) @ rng.normal(size=(2, 30)))
    torus = cloud.Cloud(rng.random((20_000, 8)), np.ones(8))
    assert not surface._is_sieve_quicker(surface.points, 11)
    assert torus._is_sieve_quicker(torus.points, 11)
