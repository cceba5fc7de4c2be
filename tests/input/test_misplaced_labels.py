"""Labels in other units, and −1 for "unlabelled", get a message. Labels that only look like either do not."""

import numpy as np
import pandas
import pytest

import poissonref as pr

RNG = np.random.default_rng(0)
POINTS = RNG.random((1000, 2))
PAIR = np.array([[0.2, 0.3], [0.7, 0.9]])
SQUARE = pr.Box([0, 0], [1, 1])

DOORS = {
    "poisson": lambda graph, at: graph.poisson(pr.Sources(at, [1, -1])),
    "mollified": lambda graph, at: graph.source(pr.Sources(at, [1, -1]), radius=1e4),
    "measure": lambda graph, at: graph.poisson(pr.Measure(at, [1, 1], rho=-2)),
    "polyline": lambda graph, at: graph.poisson(pr.Measure(polylines=[(at, 1)], rho=-1)),
    "laplace": lambda graph, at: graph.laplace(at, [0, 1]),
    "predict": lambda graph, at: graph.predict(at, ["a", "b"]),
    "predict by wnll": lambda graph, at: graph.predict(at, ["a", "b"], "wnll"),
    "poisson_weight": lambda graph, at: graph.poisson_weight(at),
    "heat_kernel": lambda graph, at: graph.heat_kernel(at, 1),
}


@pytest.mark.parametrize("door", DOORS.values(), ids=DOORS)
def test_labels_in_other_units_are_refused(door):
    graph = pr.Graph(POINTS, 0.12)
    kinds = [graph, pr.Graph.knn(POINTS, 8), pr.Graph.from_weights(graph.matrix(), POINTS)]
    for graph in kinds:
        for labels in (1000 * PAIR, 10 * PAIR, PAIR - 5, [PAIR[0], [70, 0.9]], PAIR / 1000):
            with pytest.raises(pr.InputError, match="same units"):
                door(graph, labels)
        assert len(door(graph, [[-0.3, -0.3], [1.5, 0.5]])) == len(POINTS)


@pytest.mark.parametrize("factor", [1e-3, 0.1, 10, 1e3])
def test_nodes_in_other_units_than_the_problem_are_refused(factor):
    with pytest.raises(pr.InputError, match="same units"):
        pr.Graph(factor * POINTS, factor * 0.12).poisson(pr.Problem(SQUARE, pr.Sources(PAIR, [1, -1])))


def test_labels_at_the_corners_of_a_small_or_peaked_sample_are_kept():
    corners = pr.Sources([[0, 0], [1, 1]], [1, -1])
    uniform = pr.Problem(SQUARE, corners)
    for seed in range(40):
        assert pr.Graph.knn(uniform.sample(2 + seed % 10, seed), 1 + seed % 10).poisson(uniform).std() < np.inf
        assert pr.Graph.knn(uniform.sample(5 + seed, seed), 4 + seed).poisson(corners).any()
    peaked = pr.Problem(SQUARE, corners, "1e-9 + exp(-1e4*((x - 0.5)^2 + (y - 0.5)^2))")
    assert pr.Graph.knn(peaked.sample(200), 10).poisson(peaked).any()


@pytest.mark.parametrize("dim", [1, 2, 50, 500])
def test_labels_in_a_tail_or_in_many_dimensions_are_kept(dim):
    graph = pr.Graph.knn(np.random.default_rng(dim).normal(size=(200, dim)), 30, dim=1)
    assert graph.poisson(pr.Sources(np.outer([6, -6], np.ones(dim)), [1, -1])).any()
    with pytest.raises(pr.InputError, match="same units"):
        graph.poisson(pr.Sources(np.outer([255, 100], np.ones(dim)), [1, -1]))


def test_a_small_largest_component_takes_the_labels_of_the_whole():
    piece = pr.Graph(POINTS, 0.02).largest_component()[0]
    corners = pr.Sources([[0, 0], [1, 1]], [1, -1])
    assert np.ptp(piece.points, axis=0).max() < 0.2
    assert np.array_equal(piece.poisson(corners), piece.poisson(pr.Problem(SQUARE, corners)))
    with pytest.raises(pr.InputError, match="same units"):
        piece.poisson(pr.Sources(1000 * PAIR, [1, -1]))


def bands(count):
    return (POINTS[:, 0] * count).astype(int)


def hidden(classes, share):
    return np.where(POINTS[:, 1] * 1e6 % 1 < share, -1, classes)


UNLABELLED = {
    "two labels": np.r_[0, 1, np.full(998, -1)],
    "floats": np.r_[0.0, 1, 2, np.full(997, -1)],
    "a tenth labelled": hidden(bands(2), 0.9),
    "half labelled": hidden(bands(2), 0.5),
    "most labelled": hidden(bands(3), 0.25),
    "mixed classes": hidden(RNG.integers(0, 10, 1000), 0.7),
    "labelled patches": np.where(np.hypot(POINTS[:, 0] - 0.5, POINTS[:, 1]) < 0.2, bands(2), -1),
}


@pytest.mark.parametrize("classes", UNLABELLED.values(), ids=UNLABELLED)
def test_minus_one_for_unlabelled_is_refused_at_every_door(classes, tmp_path):
    graph = pr.Graph(POINTS, 0.12)
    domain = '[domain]\nshape = "box"\nlower = [0, 0]\nupper = [1, 1]\n[labels]\n'
    (tmp_path / "inline.toml").write_text(f"{domain}points = {POINTS.tolist()}\nclasses = {classes.tolist()}")
    for name in ("class", "label"):
        pandas.DataFrame({"x": POINTS[:, 0], "y": POINTS[:, 1], name: classes}).to_csv(tmp_path / f"{name}.csv")
        (tmp_path / f"{name}.toml").write_text(f'{domain}file = "{name}.csv"')
    for door in (
        lambda: graph.predict(POINTS, classes),
        lambda: graph.predict(POINTS, classes.astype(int).astype(str), "laplace"),
        lambda: graph.laplace(POINTS, classes),
        lambda: pr.Sources.from_classes(POINTS, classes),
        lambda: pr.Sources.from_labels(POINTS, classes),
        *(lambda file=file: pr.Problem.load(file) for file in tmp_path.glob("*.toml")),
    ):
        with pytest.raises(pr.InputError, match="unlabelled"):
            door()


def test_minus_one_is_named_among_text_and_on_a_small_graph():
    with pytest.raises(pr.InputError, match="unlabelled"):
        pr.Sources.from_classes(POINTS[:3], ["cat", -1, "dog"])
    with pytest.raises(pr.InputError, match="'NA', which seems to mean unlabelled"):
        pr.Sources.from_classes(POINTS, ["cat", "dog", *["NA"] * 998])
    path = pr.Graph.from_weights(np.eye(6, k=1) + np.eye(6, k=-1))
    with pytest.raises(pr.InputError, match="unlabelled"):
        path.predict(range(6), [0, -1, -1, -1, -1, 1])


REAL = {
    "signs": np.r_[1, np.full(999, -1)],
    "three bands": bands(3) - 1,
    "a wide band": np.digitize(POINTS[:, 0], [0.8, 0.9]) - 1,
    "at random": RNG.integers(-1, 2, 1000),
    "noisy bands": np.digitize(POINTS[:, 0] + 0.1 * RNG.normal(size=1000), [0.33, 0.67]) - 1,
    "a few": np.array([-1, -1, -1, -1, -1, 0, 1, 2]),
    "with other negatives": np.r_[-2, 0, 1, np.full(997, -1)],
}


@pytest.mark.parametrize("classes", REAL.values(), ids=REAL)
def test_minus_one_may_be_a_real_class(classes):
    points = POINTS[: len(classes)]
    assert pr.Sources.from_classes(points, classes).classes == tuple(np.unique(classes))
    predicted = pr.Graph(np.vstack([POINTS, [0.5, 0.5]]), 0.12).predict(points, classes, "laplace")
    assert np.array_equal(predicted[: len(classes)], classes)


def test_minus_one_is_unlabelled_in_a_region_of_all_nodes_and_among_noisy_classes():
    rng = np.random.default_rng(1)
    classes = (POINTS[:, 1] + 0.15 * rng.normal(size=len(POINTS)) > 0.5).astype(int)
    with pytest.raises(pr.InputError, match="unlabelled"):
        pr.Graph(POINTS, 0.12).predict(POINTS, np.where(POINTS[:, 0] > 0.2, -1, classes))
    with pytest.raises(pr.InputError, match="unlabelled"):
        pr.Sources.from_classes(POINTS, np.where(rng.random(len(POINTS)) < 0.5, -1, classes))
