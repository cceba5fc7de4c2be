"""Rounding to float32 is forgiven in any container, and nothing else is."""

import functools

import numpy as np
import pytest
from containers import ALL, EXACT, Tensor
from scipy import sparse

import poissonref as pr
from poissonref.problem.files.printed import restored

RNG = np.random.default_rng(0)
POINTS = RNG.random((300, 2))
DISK = pr.Ball([0, 0], 1)
RIM = np.column_stack([np.cos(np.arange(50.0)), np.sin(np.arange(50.0))])

any_container = pytest.mark.parametrize("hold", ALL.values(), ids=ALL)
exact_container = pytest.mark.parametrize("hold", EXACT.values(), ids=EXACT)


@functools.cache
def experiment(dim, offset=0.0, single_sources=False):
    labels = np.array([[0.3, 0.41, 0.27], [0.7, 0.63, 0.77]])[:, :dim] + offset
    sources = pr.Sources(labels.astype("f4") if single_sources else labels, [1, -1])
    problem = pr.Problem(pr.Box([offset] * dim, [offset + 1] * dim), sources)
    points = problem.sample(1500)
    points[:2] = labels
    eps = (0.03, 0.13, 0.25)[dim - 1]
    return pr.solve(problem, 1e-3), points, eps, pr.Graph(points, eps).poisson(problem)


@any_container
@pytest.mark.parametrize("dim", [1, 2, 3])
def test_rounded_nodes_score_as_the_exact_ones(dim, hold):
    reference, points, eps, values = experiment(dim)
    exact = pr.compare(reference, points, values)
    rounded = hold(points.astype("f4"))
    for nodes in (rounded, pr.Graph(rounded, eps)):
        comparison = pr.compare(reference, nodes, values)
        assert comparison.on_source.tolist() == [0, 1]
        assert comparison.error(2) == pytest.approx(exact.error(2), rel=1e-4)


@pytest.mark.parametrize("offset", [0.0, 100.0, 1000.0])
def test_either_side_may_be_the_rounded_one(offset):
    reference, points, _, values = experiment(3, offset)
    mixed = np.vstack([points[:1].astype("f4"), points[1:]])
    single_sources = experiment(3, offset, True)[0]
    expected = pr.compare(reference, points, values).error()
    for against, nodes in [(reference, mixed), (reference, points.astype("f4")), (single_sources, points)]:
        assert pr.compare(against, nodes, values).error() == pytest.approx(expected, rel=2e-3)


def test_nodes_that_are_only_near_a_source_are_scored():
    reference, points, _, values = experiment(2)
    assert not len(pr.compare(reference, np.vstack([points[:2] + 2e-6, points[2:]]), values).on_source)
    reference, points, _, values = experiment(2, 1e6)  # Single precision would hold only 16 values an axis.
    assert pr.compare(reference, points, values).on_source.tolist() == [0, 1]


def test_rounded_nodes_on_a_sphere_meet_their_sources():
    labels = np.array([[1, 2, 3], [-2, 1, -1]]) / np.sqrt([[14], [6]])
    problem = pr.Problem(pr.Sphere([0, 0, 0], 1), pr.Sources(labels, [1, -1]))
    points = problem.sample(100, include_labels=True).astype("f4").tolist()
    assert pr.compare(pr.solve(problem, 1e-2), points, np.zeros(100)).on_source.tolist() == [0, 1]


@any_container
def test_rounded_weights_and_source_values_are_balanced(hold):
    weights = np.eye(3, dtype="f4") - np.float32(1 / 3)
    sources = pr.Sources(POINTS[:3], hold(weights))
    assert sources.weights == pytest.approx(np.eye(3) - 1 / 3, abs=1e-7)
    assert abs(sources.weights.sum(axis=0)).max() < 1e-15

    measure = pr.Measure(POINTS[:2], hold(np.float32([1 / 3, 1 / 7])), rho=-10 / 21)
    assert abs(pr.Problem(pr.Box([0, 0], [1, 1]), measure).sources.masses.sum()) < 1e-15

    graph = pr.Graph(POINTS, 0.2)
    assert abs(graph.source(measure).mean()) < 1e-13
    exact = POINTS - POINTS.mean(axis=0)
    single = POINTS.astype("f4")
    assert graph.poisson(hold(single - single.mean(axis=0))) == pytest.approx(graph.poisson(exact), abs=1e-6)


@pytest.mark.parametrize("weights", [[1, -1 + 1e-7], [0.1, -0.1 + 1e-9], [16e6, 1 - 16e6], np.float32([0.3, -0.30001])])
def test_a_real_imbalance_is_refused(weights):
    with pytest.raises(pr.InputError, match="unbalanced"):
        pr.Sources(POINTS[:2], weights)
    with pytest.raises(pr.InputError, match="unbalanced"):
        pr.Graph(POINTS, 0.2).source(np.pad(weights, (0, 298)))


@pytest.mark.parametrize("hold", [*EXACT.values(), lambda values: sparse.csr_array(values, dtype=float)])
def test_a_rounded_matrix_is_symmetric_enough(hold):
    weights = np.exp(-(np.subtract.outer(POINTS[:20, 0], POINTS[:20, 0]) ** 2))
    skewed = weights + 2e-7 * np.triu(weights, 1)
    assert pr.Graph.from_weights(hold(skewed.astype("f4"))).degree == pytest.approx(weights.sum(axis=1), rel=1e-6)
    with pytest.raises(pr.InputError, match="symmetric"):
        pr.Graph.from_weights(skewed)


@exact_container
def test_a_rounded_mesh_is_welded(hold):
    corners = np.float32([[0.1, 0.1], [0.7, 0.1], [0.7, 0.9], [0.1, 0.1], [0.7, 0.9], [0.1, 0.9]])
    corners[3:] = np.nextafter(corners[3:], np.float32(1))
    assert pr.Mesh(hold(corners), [[0, 1, 2], [3, 4, 5]]).measure == pytest.approx(0.48)


def test_an_exact_mesh_far_from_the_origin_is_not_taken_for_a_rounded_one():
    mesh = pr.Mesh(np.array([[0, 0], [0.5, 0], [0, 0.5]]) + 5e6, [[0, 1, 2]])
    assert not mesh.contains([[5e6 + 0.3, 5e6 + 0.3]]).any()


@any_container
def test_rounded_points_of_the_boundary_are_inside(hold):
    rim = hold(RIM.astype("f4"))
    assert np.linalg.norm(RIM.astype("f4").astype(float), axis=1).max() > 1 + 1e-8
    assert DISK.contains(rim).all()
    for sources in (pr.Sources.from_labels(rim, RIM[:, 0]), pr.Measure(rim, np.ones(50), rho=-50)):
        problem = pr.Problem(DISK, sources, "2 + x")
        assert np.linalg.norm(problem.sources.points, axis=1).max() < 1 + 1e-14
    assert problem.density(rim) == pytest.approx((2 + RIM[:, 0]) / (2 * np.pi), rel=1e-6)


def test_each_coordinate_is_forgiven_its_own_rounding_only():
    box = pr.Box([0, 0], [0.1, 1])
    edge = float(np.float32(0.1))
    points = [[edge, np.pi / 4], [edge + 1e-8, 0.5], [0.05, 1.0000001], [float(np.float32(0.100001)), 0.5]]
    assert box.contains(points).tolist() == [True, False, False, False]


def test_the_domain_may_be_the_rounded_one():
    assert pr.Ball([0, 0], np.float32(0.7)).contains(0.7 * RIM).all()
    assert pr.Box([0], np.float32([0.7])).contains([0.7, 0.700001]).tolist() == [True, False]


def test_a_polyline_along_the_boundary_may_be_rounded():
    line = np.float32([[0.3, 0.02], [0.3, 0.2]]).tolist()
    problem = pr.Problem(pr.Box([0, 0], [0.3, 0.3]), pr.Measure(polylines=[(line, 1)], rho=-1))
    assert problem.sources.polylines[0][0][:, 0] == pytest.approx(0.3, abs=1e-15)


@pytest.mark.parametrize("form", ["%s", "%.9g", "%.12f"])
def test_a_table_of_printed_single_precision_is_restored(form):
    printed = np.array([[float(form % value) for value in row] for row in RIM.astype("f4")])
    points = restored(printed, DISK, "table", RIM[3:5])
    assert np.array_equal(points[3:5], RIM[3:5])
    assert np.linalg.norm(points, axis=1).max() < 1 + 1e-8


@pytest.mark.parametrize("hold", [np.array, Tensor, lambda value: np.array(value, "f4")])
def test_scalars_come_in_any_container(hold):
    reference, points, _, values = experiment(2)
    graph = pr.Graph(points, hold(0.125), dim=hold(2), alpha=hold(0))
    assert (graph.eps, graph.dim, pr.Graph.knn(POINTS, hold(5)).k) == (0.125, 2, 5)
    assert graph.norm(values, hold(3)) == graph.norm(values, 3)
    assert graph.residual(graph.poisson(reference.problem, tol=hold(1e-6)), reference.problem) < 1e-6
    assert reference.problem.sample(hold(7)).shape == (7, 2)
    comparison = pr.compare(reference, graph, values, p=hold(1.5))
    assert comparison.exponents == (1.5,)
    assert comparison.error(hold(np.inf)) == comparison.error(np.inf)
    assert pr.compare(reference, pr.Graph(points, hold(0.13)), values, pr.conventions.poissonref(0.13)).n == 1500


@pytest.mark.parametrize("value", [np.array(True), np.array([0.2, 0.3]), np.array("0.2"), np.ma.masked, np.array(1j)])
def test_other_arrays_are_no_scalars(value):
    with pytest.raises(pr.InputError, match="eps must be"):
        pr.Graph(POINTS, value)


def test_nodes_with_six_decimals_meet_their_sources_and_with_four_are_named():
    problem = pr.Problem(pr.Box([0] * 3, [1] * 3), pr.Sources([[1 / 3] * 3, [2 / 3] * 3], [1, -1]))
    reference, points = pr.solve(problem, 1e-2), problem.sample(3000, include_labels=True)
    values = pr.Graph(points, 0.2).poisson(problem)
    exact, six, four = (pr.compare(reference, nodes, values) for nodes in (points, points.round(6), points.round(4)))
    assert six.error() == pytest.approx(exact.error(), rel=1e-3)
    assert "very near their sources" in four.findings["labels"]


@pytest.mark.parametrize("dim", [1, 2, 4])
def test_a_lattice_keeps_its_ties_and_a_sample_its_edges(dim):
    axis = np.arange({1: 400, 2: 40, 4: 7}[dim]) * 0.01
    lattice = np.stack(np.meshgrid(*[axis] * dim), axis=-1).reshape(-1, dim)
    expected = pr.Graph(lattice, 0.03).neighbours
    assert pr.Graph(lattice.astype("f4"), 0.03).neighbours == pr.Graph(lattice, np.float32(0.03)).neighbours == expected

    sample = (30 + np.random.default_rng(0).random((1500, dim))).astype("f4")
    distances = np.linalg.norm(sample.astype(float)[:, None] - sample, axis=2)
    assert pr.Graph(sample, 0.3).neighbours == pytest.approx((distances <= 0.3).sum() / 1500 - 1, rel=1e-12)
