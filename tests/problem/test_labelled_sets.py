"""Labels on regions and the boundary, and problems without labels."""

import pickle

import numpy as np
import pytest

import poissonref as pr
from poissonref.problem.identity.likeness import same_problem

SQUARE = pr.Box([0, 0], [1, 1])
LEFT = "hypot(x - 0.25, y - 0.3) <= 0.15"
RIGHT = "hypot(x - 0.7, y - 0.75) <= 0.15"


def laplace(sources=None, **labels):
    return pr.Problem(SQUARE, sources, "1 + x", method="laplace", **labels)


def densely(graph, is_held, labels):
    weights = graph.matrix().toarray()
    laplacian = np.diag(weights.sum(axis=1)) - weights
    laplacian[is_held] = np.eye(graph.n)[is_held]
    return np.linalg.solve(laplacian, (labels.T * is_held).T)


def test_regions_points_and_the_boundary_label_their_nodes():
    problem = laplace(
        pr.Sources.from_labels([[0.7, 0.3]], [5]),
        regions=[pr.Region(LEFT, "1 + y"), pr.Region(RIGHT, -2)],
        boundary="x*y",
    )
    points = problem.sample(500, include_labels=True)
    x, y = points.T
    gaps = np.minimum(points, 1 - points).min(axis=1)
    distances = np.sort(np.linalg.norm(points[:, None] - points, axis=2), axis=1)
    for graph, reach in [(pr.Graph(points, 0.15), 0.15), (pr.Graph.knn(points, 12), distances[:, 12])]:
        labels = np.where(gaps <= reach, x * y, np.nan)
        labels = np.where(np.hypot(x - 0.25, y - 0.3) <= 0.15, 1 + y, labels)
        labels = np.where(np.hypot(x - 0.7, y - 0.75) <= 0.15, -2, labels)
        labels[0] = 5
        truth = densely(graph, ~np.isnan(labels), np.nan_to_num(labels))
        np.testing.assert_allclose(graph.solve(problem), truth, atol=1e-7)


def test_the_classes_of_points_and_regions_are_joined(tmp_path):
    file = tmp_path / "problem.toml"
    file.write_text(f"""
        density = "1 + x"
        domain = {{shape = "box", lower = [0, 0], upper = [1, 1]}}
        method.name = "laplace"
        labels.points = [[0.8, 0.2], [0.2, 0.8]]
        labels.classes = ["dog", "ant"]
        labels.regions = [{{inside = "{LEFT}", class = "cat"}}, {{inside = "{RIGHT}", class = "dog"}}]
    """)
    problem = pr.Problem.load(file)
    assert problem.sources.classes == ("ant", "cat", "dog")
    graph = pr.Graph(problem.sample(400, include_labels=True), 0.2)
    values = graph.solve(problem)
    np.testing.assert_allclose(values.sum(axis=1), 1, atol=1e-7)
    places = [[0.8, 0.2], [0.2, 0.8], [0.25, 0.3], [0.7, 0.75]]
    assert values[graph.nearest(places)].tolist() == [[0, 0, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
    assert same_problem(problem, pickle.loads(pickle.dumps(problem.replace(limit=pr.Limit()))))
    assert same_problem(problem, problem.replace(pr.Sources.from_classes(places[:2], ["dog", "ant"])))
    assert problem.regions[0].holds(places).tolist() == [False, False, True, False]


def test_every_label_and_parameter_tells_problems_apart():
    problems = [
        laplace(boundary=0),
        laplace(boundary="x"),
        laplace(regions=[pr.Region(LEFT, 0)]),
        laplace(regions=[pr.Region(LEFT, 1)]),
        laplace(regions=[pr.Region(RIGHT, 1)]),
        laplace(regions=[pr.Region(RIGHT, 1)], boundary=0),
        pr.Problem(SQUARE, method=pr.Method("regression", data="x", tau=0.1)),
        pr.Problem(SQUARE, method=pr.Method("regression", data="y", tau=0.1)),
        pr.Problem(SQUARE, method=pr.Method("regression", data="y", tau=0.1, power=2)),
        pr.Problem(SQUARE, method="spectrum"),
        pr.Problem(SQUARE, method=pr.Method("spectrum", count=4)),
        pr.Problem(SQUARE, method=pr.Method("spectrum", normalisation="symmetric")),
    ]
    assert len({problem.fingerprint for problem in problems}) == len(problems)
    alike = [[same_problem(one, other) for other in problems] for one in problems]
    assert np.array_equal(alike, np.eye(len(problems)))


POINT = pr.Sources.from_labels([[0.25, 0.3], [0, 0.9]], [1, 2])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: laplace(), "needs labels"),
        (lambda: pr.Problem(SQUARE), "needs labels"),
        (lambda: pr.Problem(SQUARE, POINT, method="spectrum"), "takes no labels"),
        (lambda: pr.Problem(SQUARE, POINT, boundary=0), "are sources"),
        (lambda: pr.Method("regression", data="x"), "needs the parameter 'tau'"),
        (lambda: pr.Problem(SQUARE, method=pr.Method("regression", data="z", tau=1)), "uses z"),
        (lambda: pr.Region("x - 1", 0), "needs a condition"),
        (lambda: laplace(boundary=np.nan), "unknown name"),
        (lambda: laplace(boundary=[0, 1], regions=[pr.Region(LEFT, 1)]), "2 column"),
        (lambda: laplace(POINT, regions=[pr.Region(RIGHT, class_name="cat")]), "classes and others values"),
        (lambda: laplace(regions=[pr.Region("x < 0.6", 0), pr.Region("x > 0.4", 1)]), "different labels"),
        (lambda: laplace(POINT, regions=[pr.Region(LEFT, 0)]), "lies in a region"),
        (lambda: laplace(POINT, boundary=0), "lies on the boundary"),
        (lambda: pr.Problem(pr.Sphere([0, 0], 1), method="laplace", boundary=0), "no boundary"),
    ],
)
def test_labels_that_make_no_problem_are_refused(make, words):
    with pytest.raises(pr.InputError, match=words):
        make()


def test_a_graph_forgets_no_label_silently():
    problem = laplace(regions=[pr.Region(LEFT, 1), pr.Region("hypot(x - 0.7, y - 0.7) < 1e-4", 0)])
    graph = pr.Graph(problem.sample(300), 0.2)
    with pytest.raises(pr.InputError, match="None of the 300 nodes"):
        graph.solve(problem)
    with pytest.raises(pr.InputError, match="not given by labelled points"):
        graph.poisson(problem)
    with pytest.raises(pr.InputError, match="that of Poisson learning"):
        graph.residual(np.zeros(graph.n), laplace(POINT))
    for measure in (laplace(POINT, regions=[pr.Region(RIGHT, 1)]), problem.sources):
        with pytest.raises(pr.InputError, match="labelled points"):
            pr.wasserstein(measure, POINT)
    with pytest.raises(pr.InputError, match="no bandwidth"):
        pr.Graph.from_weights(graph.matrix(), points=graph.points).solve(laplace(boundary=0))
