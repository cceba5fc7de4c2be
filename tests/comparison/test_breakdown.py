import io
import json
import math
import pickle

import numpy as np
import pytest
from comparison_cases import PAIR, graph_of, reference, solved
from matplotlib.image import imread

import poissonref as pr
from poissonref.comparison.breakdowns.splits import matching_radius


@pytest.mark.parametrize("p", [1, 2.5])
def test_bands_of_distance_add_up_to_the_error(p):
    exact, graph, values = solved("disk", include_labels=True)
    comparison, points = pr.compare(exact, graph, values), graph.points[2:]
    powers = abs(values[2:] - exact(points)) ** p
    for breakdown, distances in [
        (comparison.by_label_distance(5, p), np.linalg.norm(points[:, None] - PAIR.points, axis=2).min(axis=1)),
        (comparison.by_boundary_distance(5, p), 1 - np.linalg.norm(points, axis=1)),
    ]:
        bands = np.searchsorted(breakdown["upper_edge"][:-1], distances)
        assert breakdown["nodes"].tolist() == np.bincount(bands).tolist()
        assert breakdown["error"] == pytest.approx([powers[bands == k].mean() ** (1 / p) for k in range(5)])
        assert breakdown["share"] == pytest.approx(np.bincount(bands, powers) / powers.sum())


def test_classes_and_predictions():
    exact, graph, values = solved("classes")
    u = exact(graph.points)
    comparison = pr.compare(exact, graph, u * [1, 2, 1.5])
    classes = comparison.by_class(2)
    assert classes.names == ("$b^$", "<c>", "a")
    assert classes["amplitude"] == pytest.approx([1, 2, 1.5])
    assert classes["relative_error"] == pytest.approx([0, 1, 0.5])
    assert np.linalg.norm(classes["error"]) == pytest.approx(comparison.error(2))
    assert "<c>" not in classes._repr_html_()
    assert "&lt;c&gt;" in classes._repr_html_()

    comparison, differs = pr.compare(exact, graph, values), values.argmax(axis=1) != u.argmax(axis=1)
    assert 0 < comparison.disagreement == pytest.approx(differs.mean())
    assert comparison.by_prediction()["disagreement"] == pytest.approx(
        [differs[u.argmax(axis=1) == k].mean() for k in range(3)]
    )
    exact, graph, values = solved("disk")
    assert pr.compare(exact, graph, values).disagreement == pytest.approx((values * graph.points[:, 0] > 0).mean())


def test_the_steps_of_the_proof_have_their_predicted_sizes():
    exact, graph, values = solved("disk", n=30_000, neighbours=100)
    comparison, rho = pr.compare(exact, graph, values + 0.25), 1 / math.pi
    split = comparison.split_by_step(steps=6)
    errors, radius = dict(zip(split.names, split["error"], strict=True)), matching_radius(graph, 6)
    assert radius == pytest.approx(graph.eps * math.sqrt(6 * graph.kernel.sigma * 8), rel=0.03)
    assert errors["solver"] == pytest.approx(0.25)
    # The labelled nodes, which are left out, hold the first of the six steps.
    assert errors["mollifying on the graph"] == pytest.approx(5 * graph.kernel.sigma * graph.eps**2 / rho, rel=0.15)
    assert errors["mollifying in the continuum"] == pytest.approx(radius**2 / (8 * rho), rel=0.2)
    assert 0 < errors["moving the sources"] < rho * 8 * math.pi / 3 * comparison.source_distance
    rows = comparison.unlabelled
    assert sum(split.fields.values())[rows] == pytest.approx((comparison.values - comparison.exact)[rows])
    assert errors["total"] == comparison.error(labelled=False)


def test_sources_on_nodes_do_not_move_and_a_radius_mollifies_both_sides():
    exact, graph, values = solved("classes", include_labels=True)
    split = pr.compare(exact, graph, values).split_by_step(radius=0.15)
    errors = dict(zip(split.names, split["relative_error"], strict=True))
    assert errors["moving the sources"] < 1e-4
    assert errors["solver"] < 1e-6
    assert np.isfinite(split["error"]).all()


def test_the_mean_of_many_samples_is_the_bias():
    exact, eps, x = reference("interval"), 0.15, np.linspace(0.01, 0.99, 40)[:, None]
    solutions, noises = [], []
    for seed in range(8):
        graph = pr.Graph(np.vstack([x, exact.problem.sample(40_000, seed)]), eps)
        solutions.append(graph.poisson(exact.problem))
    for n in (graph.n, 400):
        part = pr.Graph(graph.points[:n], eps)
        split = pr.compare(exact, part, part.poisson(exact.problem)).split_bias_noise()
        noises.append(split["error"][1])
        if n == graph.n:
            bias = np.mean(solutions, axis=0)[:40] - exact(x)
            assert abs(split.fields["bias at n = ∞"][:40, 0] - bias).mean() < 0.2 * abs(bias).mean()
    assert noises[0] < noises[1] / 3


@pytest.mark.parametrize("name", ["classes", "sphere"])
def test_noise_vanishes_on_a_dense_graph_where_bias_stays(name):
    exact = reference(name)
    graph = graph_of(exact.problem, 30_000, 3000, "epanechnikov", include_labels=True)
    comparison = pr.compare(exact, graph, graph.poisson(exact.problem))
    solver, noise, bias, total = comparison.split_bias_noise(300)["error"]
    assert solver < 1e-6 * total
    assert noise < 0.5 * bias


def test_the_grid_of_the_quadrature_is_not_mistaken_for_bias():
    comparison = pr.compare(*solved("classes", neighbours=150))
    biases = [comparison.split_bias_noise(neighbours)["error"][2] for neighbours in (300, 600, 1200)]
    assert np.ptp(biases) < 0.03 * biases[-1]


def test_bias_with_a_bounded_source_on_the_circle():
    # cos θ is an eigenfunction of the nonlocal operator. Chords up to ε span the angles up to a.
    exact = pr.solve(pr.Problem(pr.Sphere([0, 0], 1), pr.Measure(density="x")), 1e-6)
    graph, a = pr.Graph(exact.problem.sample(2000), 1.0, dim=1), math.pi / 3
    split = pr.compare(exact, graph, graph.poisson(exact.problem)).split_bias_noise(4000)
    assert split["relative_error"][2] == pytest.approx(abs(1 / (6 * (a - math.sin(a))) - 1), rel=0.05)


def test_what_cannot_be_broken_down():
    exact, graph, values = solved("sphere")
    comparison, bare = pr.compare(exact, graph, values), pr.compare(exact, graph.points, values)
    knn = pr.Graph.knn(graph.points, 20, dim=2)
    for call, cause in [
        (comparison.by_boundary_distance, "closed"),
        (lambda: comparison.by_label_distance(0), "bins"),
        (bare.split_by_step, "Give eps"),
        (bare.split_bias_noise, "Give eps"),
        (lambda: comparison.split_by_step(3, 0.1), "not both"),
        (lambda: comparison.split_bias_noise(10**6), "Use neighbours="),
        (pr.compare(pr.solve(exact.problem.replace(limit=knn.limit)), knn, values).split_bias_noise, "Only an ε-graph"),
        (lambda: comparison.by_class()["errors"], "Did you mean 'error'"),
        (lambda: comparison.plot(column="b"), "no class 'b'"),
        (lambda: comparison.plot("figure.txt"), "picture format"),
    ]:
        with pytest.raises(pr.InputError, match=cause):
            call()


def test_the_splits_refuse_a_method_whose_equation_is_not_linear_in_its_source(monkeypatch):
    comparison = pr.compare(*solved("disk"))
    monkeypatch.delattr("poissonref.graph.methods.poisson.solve_source")
    for split in (comparison.split_by_step, comparison.split_bias_noise):
        with pytest.raises(pr.InputError, match="has another equation"):
            split()


def test_a_breakdown_converts_and_pickles():
    breakdown = pickle.loads(pickle.dumps(pr.compare(*solved("disk")).by_label_distance(200)))
    figures = json.loads(json.dumps(breakdown.to_dict(), allow_nan=False))
    assert figures["error"][0] is None  # An empty band.
    assert sum(figures["nodes"]) == 4000


@pytest.mark.parametrize("name", ["interval", "circle", "l-shape", "sphere", "cube"])
def test_pictures_in_every_dimension(name, tmp_path):
    figure = pr.compare(*solved(name)).plot(tmp_path / "three.PNG")
    assert [axes.get_title() for axes in figure.axes if axes.get_title()] == [
        "Reference",
        "Graph solution",
        "Graph solution − reference",
    ]
    picture = imread(io.BytesIO((tmp_path / "three.PNG").read_bytes()))
    for panel in np.array_split(picture[..., :3], 3, axis=1):
        assert (np.ptp(panel, axis=2) > 0.2).mean() > 0.003  # Coloured, and not just axes.


@pytest.mark.parametrize("name", ["l-shape", "cube"])
def test_a_map_puts_each_value_at_its_place(name):
    exact, graph, _ = solved(name, n=30_000)
    image = pr.compare(exact, graph, exact(graph.points) + 0.1 * graph.points[:, 0]).plot().axes[2].images[0]
    pixels, (left, right, *_) = image.get_array(), image.get_extent()
    assert np.ma.corrcoef(pixels.mean(axis=0), np.linspace(left, right, pixels.shape[1]))[0, 1] > 0.99
    if name == "l-shape":
        assert pixels.mask[-1, -1]
        assert pixels.mask.mean() == pytest.approx(0.25, abs=0.01)


@pytest.mark.slow
def test_each_breakdown_draws_its_figures_and_keeps_class_names_as_text(tmp_path):
    comparison = pr.compare(*solved("classes"))
    for breakdown, key in [
        (comparison.by_boundary_distance(), "error"),
        (comparison.by_class(), "error"),
        (comparison.by_prediction(), "disagreement"),
        (comparison.split_by_step(), "error"),
    ]:
        figure = breakdown.plot(tmp_path / "parts.svg")  # "$b^$" is not valid mathematics, and would raise.
        (bars,) = (axes.patches for axes in figure.axes if axes.get_xlabel() == key)
        assert [bar.get_width() for bar in bars] == pytest.approx(breakdown[key])
