"""The limits of the properly weighted method, PWLL and higher-order learning."""

import pickle

import numpy as np
import pytest
from exact import ORACLES, oracle, relative_l1
from method_cases import CUBE, INTERVAL, SQUARE, error_beside_a_zero
from point_cases import (
    antipodes,
    higher_order_beside_a_zero,
    higher_order_in_box,
    higher_order_on_sphere,
    interval,
    labelled,
    pwll_beside_a_zero,
)
from pytest import approx

import poissonref as pr

METHODS = ("properly", "pwll", "higher-order")
THREE = [[0.2, 0.3], [1.0, 0.4], [0.5, 0.85]]


def around_labels(problem):
    """Points of the domain from 1e-2 down to 1e-8 of its size from each label."""
    places = problem.sources.points
    offsets = np.random.default_rng(0).normal(size=(4, *places.shape)) * np.logspace(-2, -8, 4)[:, None, None]
    return problem.domain.nearest((places + offsets).reshape(-1, places.shape[1]))


def check(case, tol, near):
    reference = pr.solve(case.problem, tol)
    points = case.problem.sample(500)
    assert relative_l1(reference(points), case.truth(points)) < max(reference.error_estimate, 1e-10) <= tol
    close = around_labels(case.problem)
    assert reference(close) == approx(case.truth(close), abs=near)
    assert reference(case.problem.sources.points) == approx(case.problem.sources.values, abs=1e-14)


@pytest.mark.parametrize(
    ("name", "tol"),
    [("properly_square", 1e-5), ("pwll_square", 1e-4), ("higher_order_square", 1e-6), ("higher_order_tilted", 1e-6)],
)
def test_oracles(name, tol):
    reference = pr.solve(pr.Problem.load(ORACLES / "methods" / f"{name}.toml"), tol)
    points, truth = oracle(f"methods/{name}")
    # The cosine series is good to 1e-7.
    assert relative_l1(reference(points), truth) < max(reference.error_estimate, 1e-7) <= tol


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("properly", {}),
        ("properly", {"jump": 5, "power": -1, "exponent": 0.3, "radius": 0.5}),
        ("properly", {"exponent": 8}),
        ("pwll", {}),
        ("pwll", {"jump": 0.2, "power": -1}),
        ("pwll", {"rate": 0, "power": 1}),
    ],
)
@pytest.mark.parametrize("tol", [1e-3, 1e-6])
def test_on_an_interval_u_is_affine_in_the_resistance(name, options, tol):
    check(interval(name, [2.3, 3.1, 5.0], [1, -1, 0.5], **options), tol, near=10 * tol)


@pytest.mark.parametrize(("order", "tol"), [(0.3, 1e-6), (1, 1e-6), (1.2, 1e-6), (1.5, 1e-4)])
def test_pwll_finds_the_least_gamma_at_a_zero_of_the_density(order, tol):
    check(pwll_beside_a_zero(order), tol, near=10 * tol)


@pytest.mark.parametrize("options", [{"rate": 1.0}, {"rate": -0.5, "power": 1, "exponent": 0.3, "radius": 0.4}])
def test_properly_weighted_between_antipodes(options):
    check(antipodes("properly", axis=(1, 2, 3), **options), 1e-4, near=1e-4)


def test_pwll_has_a_layer_where_gamma_is_least_along_a_curve():
    check(antipodes("pwll"), 3e-2, near=1e-3)


@pytest.mark.parametrize(("order", "power", "tol"), [(2, 6, 1e-4), (2.7, 2, 1e-2), (2.1, 6, 0.1)])
def test_higher_order_has_a_pole_at_a_fast_zero_of_the_density(order, power, tol):
    case = higher_order_beside_a_zero(order, power)
    reference = pr.solve(case.problem, tol)
    assert error_beside_a_zero(case, reference) < reference.error_estimate <= tol


def test_higher_order_on_a_sphere():
    check(higher_order_on_sphere([[0, 0, 1], [0.6, 0.8, 0], [0, -0.6, -0.8]], [1, 0, -2]), 1e-4, near=1e-4)


@pytest.mark.parametrize(
    ("sides", "points", "options"),
    [
        ([3], [[0], [1.3], [2.1]], {"power": 1}),
        ([3], [[0], [1.3], [2.1]], {"power": 4, "periodic": True}),
        ([2, 1], [[0, 0], [1.3, 1e-4], [0.7, 0.6]], {}),
        ([2, 1], [[0, 0], [1.99, 0.5], [0.7, 0.6]], {"periodic": True}),
        ([2, 1], [[0.3, 0.2], [1.5, 1], [0.7, 0.6]], {"power": 3}),
    ],
)
def test_higher_order_in_boxes(sides, points, options):
    check(higher_order_in_box(sides, points, [1, 0, -2], **options), 1e-5, near=1e-5)


@pytest.mark.slow
def test_higher_order_has_its_cones_in_a_solid():
    check(higher_order_in_box([1, 1, 1], [[0.25, 0.4, 0.45], [0.7, 0.65, 1]], [1, -1]), 1e-2, near=1e-3)


@pytest.mark.parametrize("name", ["properly", "pwll"])
def test_a_torus_looks_the_same_from_every_place(name):
    torus = pr.Box([0, 0], [2, 1], periodic=True)
    places = np.array([[0.5, 0.25], [1.2, 0.65]])
    here, there = (
        pr.solve(labelled(torus, places - shift, [1, -1], name, f"2 + sin(pi*(x + {shift[0]}))"), 1e-3)
        for shift in ([0, 0], [0.5, 0.25])
    )
    points = here.problem.sample(500)
    assert relative_l1(there(points - [0.5, 0.25]), here(points)) < 1e-3


@pytest.mark.parametrize("name", METHODS)
def test_several_classes_make_an_ordinary_reference(name, tmp_path):
    labels = pr.Sources.from_classes(THREE, ["a", "b", "c"])
    problem = pr.Problem(SQUARE, labels, "where(x < 0.6, 1, 3) + y", method=name)
    reference = pr.solve(problem, 1e-3)
    points = np.vstack([0.01 + 0.98 * problem.sample(50), np.array(THREE)[::2] + 1e-3])
    assert reference(points).sum(axis=1) == approx(1, abs=1e-8)
    assert np.array_equal(reference(THREE), np.eye(3))

    steps = 1e-7 * np.eye(2)
    differences = np.stack([reference(points + step) - reference(points - step) for step in steps], axis=1) / 2e-7
    assert reference.gradient(points) == approx(differences, abs=1e-5)
    assert np.isnan(reference.gradient(THREE)).all() == (name == "pwll")

    reference.save(tmp_path / "u.npz")
    for copy in (pr.Reference.load(tmp_path / "u.npz"), pickle.loads(pickle.dumps(reference))):
        assert np.array_equal(copy(points), reference(points))
        assert np.array_equal(copy.gradient(points), reference.gradient(points))
    with pytest.raises(pr.InputError, match="not handed over"):
        reference.to_skfem()


def test_norms_reach_into_a_cusp_or_are_refused():
    exponent = 0.5
    case = antipodes("properly", exponent=exponent)
    reference = pr.solve(case.problem, 1e-4)
    # By symmetry, ∫ |∇u| = 2π ∫ sin θ du and ∫ |u| = 2π ∫ |u| d(cos θ).
    angles = np.geomspace(1e-9, np.pi / 2, 20_000)
    u = case.truth(np.column_stack([np.sin(angles), 0 * angles, np.cos(angles)]))
    size = 4 * np.pi * np.trapezoid(u * np.sin(angles), angles)
    slopes = -4 * np.pi * np.trapezoid(np.sin(angles), u)
    assert reference.norm(1, gradient=True) == approx(size + slopes, rel=1e-4)
    with pytest.raises(pr.InputError, match="Use p ≤ 3"):
        reference.norm(4, gradient=True)


@pytest.mark.parametrize("name", METHODS)
def test_labels_in_one_place_are_averaged_as_on_a_node(name):
    reference = pr.solve(labelled(CUBE, [[0.5, 0.5, 0.5]] * 2, [1, 4], name))
    assert reference([[0.1, 0.2, 0.3]]) == approx([2.5])


@pytest.mark.parametrize(
    ("problem", "error", "words"),
    [
        (lambda: labelled(SQUARE, THREE, [1, 0, 0], "higher-order", power=1), pr.InputError, "power of at least 2"),
        (lambda: labelled(CUBE, np.eye(3), [1, 0, 0], "properly", exponent=1), pr.InputError, "must exceed d − 2"),
        (lambda: labelled(INTERVAL, [0, 0.5], [1, 0], "pwll", "x"), pr.InputError, "density vanishes"),
        (lambda: pwll_beside_a_zero(1.8).problem, pr.ConvergenceError, "no cells resolve"),
        (lambda: labelled(SQUARE, THREE, [1, 0, 0], "pwll", "x^2"), pr.InputError, "no useful limit"),
        (lambda: labelled(SQUARE, THREE, [1, 0, 0], "higher-order", "x^3"), pr.InputError, "no integral"),
        (lambda: pr.Problem(SQUARE, method="pwll", boundary="x"), pr.InputError, "labelled points only"),
        (lambda: labelled(SQUARE, [[0.5, 0], [0.5, 1e-11]], [1, 0], "pwll"), pr.ConvergenceError, "closer than"),
        (
            lambda: labelled(SQUARE, [*THREE, [0.201, 0.3]], [1, 0, 0, -1], "properly", exponent=6),
            pr.ConvergenceError,
            "rounding",
        ),
    ],
)
def test_refusals(problem, error, words):
    with pytest.raises(error, match=words):
        pr.solve(problem(), 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", METHODS)
def test_each_kind_of_graph_tends_to_its_own_limit(name):
    problem = labelled(SQUARE, [[0.25, 0.4], [0.7, 0.65], [0.6, 0.15]], [1, -1, 0], name, "exp(2*x)")
    points = problem.sample(20_000, include_labels=True)
    graphs = [pr.Graph(points, 0.035), pr.Graph.knn(points, 50)]
    limits = [pr.solve(problem.replace(limit=graph.limit), 1e-3)(points) for graph in graphs]
    for graph, own, other in zip(graphs, limits, limits[::-1], strict=True):
        values = graph.solve(problem)
        assert relative_l1(values, own) < min(0.15, relative_l1(values, other) / 2)
