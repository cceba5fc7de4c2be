"""Each object draws its own values on the caller's axes."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import poissonref as pr
from poissonref.pictures.colours import scale_for
from poissonref.study.report.typeset import legend

NAMES = ["_first", "$b^$", "c"]  # Matplotlib would hide the first from a legend, and fail on the second.
DOMAINS = {
    "interval": (pr.Box([0], [1]), [0.1, 0.5, 0.8]),
    "circle": (pr.Sphere([0, 0], 1), [[1, 0], [0, 1], [-1, 0]]),
    "disk": (pr.Ball([0, 0], 1), [[0.5, 0], [0, 0.5], [-0.5, 0]]),
    "sphere": (pr.Sphere([0, 0, 0], 1), np.eye(3)),
    "cube": (pr.Box([0] * 3, [1] * 3), 0.2 + 0.6 * np.eye(3)),
}


def new_axes(**options):
    return Figure(figsize=(2, 2), dpi=40).add_subplot(**options)


@pytest.mark.parametrize("name", DOMAINS)
def test_everything_draws_on_the_given_axes_and_names_stay_text(name):
    domain, points = DOMAINS[name]
    problem = pr.Problem(domain, pr.Sources.from_classes(points, NAMES), "2 + x")
    reference = pr.Reference.exact(problem, ["x", "-x", "0.1"])
    graph = pr.Graph.knn(problem.sample(200), 15, domain.dim)
    classes = np.array(NAMES)[np.arange(200) % 3]
    drawings = [domain.plot, problem.plot, reference.plot, reference.plot_regions, lambda ax: graph.plot(classes, ax)]
    for draw in drawings:
        axes = new_axes()
        assert draw(ax=axes) is axes and axes.has_data()
        axes.figure.draw_without_rendering()
        if axes.get_legend():
            assert sorted(text.get_text() for text in axes.get_legend().get_texts()) == sorted(NAMES)


def test_a_surface_draws_on_3d_axes_and_a_disk_does_not():
    axes = new_axes(projection="3d")
    assert len(DOMAINS["sphere"][0].plot(axes).collections) == 1
    with pytest.raises(pr.InputError, match="flat"):
        DOMAINS["disk"][0].plot(axes)


def test_the_reference_is_drawn_from_its_own_values_on_all_of_its_domain():
    problem = pr.Problem(pr.Box([0, 0], [2, 1]), pr.Sources.from_classes([[0.2, 0.5], [1.8, 0.5]], [0, 1]))
    reference = pr.Reference.exact(problem, ["1.5 - x - y", "x + y - 1.5"])
    comparison = pr.compare(reference, [[0.1, 0.1], [0.2, 0.1]], np.zeros((2, 2)))
    for axes in (reference.plot(new_axes()), comparison.plot().axes[0]):
        pixels = axes.images[0].get_array()
        x, y = np.meshgrid(*((np.arange(len(pixels)) + 0.5) / len(pixels) * side for side in (2, 1)))
        assert np.allclose(pixels, 1.5 - x - y)
    for axes in (reference.plot_regions(new_axes()), comparison.plot_regions().axes[0]):
        assert (axes.images[0].get_array() == (x + y > 1.5))[abs(x + y - 1.5) > 1e-9].all()


def test_a_graph_shows_each_value_at_its_node():
    points = np.random.default_rng(0).random((50, 2))
    graph = pr.Graph(points, 0.3)
    edges, dots = graph.plot(np.column_stack([points[:, 1], points[:, 0]]), new_axes(), column=1).collections
    assert len(edges.get_segments()) == round(50 * graph.neighbours / 2)
    assert np.array_equal(dots.get_offsets(), points) and np.array_equal(dots.get_array(), points[:, 0])


def test_colour_ranges_suit_the_data():
    even = np.linspace(0, 1, 1000)
    assert scale_for(100 + even)[:3] == (100, 101, "neither")
    assert scale_for(2 * even - 0.8)[:2] == (-1.2, 1.2)
    spiked = scale_for(np.append(even, [1e6, np.inf]))
    assert spiked.high < 1 and spiked.cut == "max"
    assert scale_for(np.zeros(5))[:2] == (-1, 1)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("1.2 * n**-0.25", r"1.2\,n^{-0.25}"),
        ("(n + 1)^(-1/d) / (2*pi)", r"(n + 1)^{-1/d}/(2\,\pi)"),
        ("3 - (1 - 1e-7) * 2", r"3 - (1 - 1 \cdot 10^{-7}) \cdot 2"),
        ("sqrt(theorem)", r"\sqrt{|\Omega|^{1/2}\,(\log\,n\,/\,n)^{1/6}}"),
    ],
)
def test_a_formula_is_typeset_with_its_meaning(rule, expected):
    assert legend({"eps": rule}, pr.Ball([0, 0], 1)) == rf"$\varepsilon = {expected}$"


def test_a_study_fits_no_line_through_two_points_and_sets_its_bars_apart():
    problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0.2, 0.7], [1, -1]))
    table = {"eps": "n**(-1/3)", "k": "3*sqrt(n)", "trials": 2, "progress": False}
    for sizes in ([200, 400], [200, 400, 800]):
        study = pr.run_study(problem, n=sizes, **table)
        axes = study.plot(new_axes(), measure="relative_error")
        axes.figure.draw_without_rendering()
        (first, second, *_), labels = axes.get_legend_handles_labels()
        assert ["slope" in label for label in labels[:2]] == [len(sizes) > 2] * 2
        assert "arXiv:2407.06783" in labels[2]
        assert list(second.get_ydata()) == study.summary.query("k > 0")["relative_error"].tolist()
        assert first.get_transform().transform((200, 1))[0] < second.get_transform().transform((200, 1))[0] - 1


def test_a_graph_takes_the_names_and_colours_of_the_classes():
    graph = pr.Graph.knn(np.random.default_rng(0).random((50, 2)), 5)
    values = np.random.default_rng(1).random((50, 3))
    axes = graph.plot(values, new_axes(), column=1, classes=[1, 2, 3])
    assert np.array_equal(axes.collections[-1].get_array(), values[:, 0])
    assert axes.figure.axes[-1].get_ylabel() == "class 1"
    assert graph.plot(values, new_axes(), column=1).figure.axes[-1].get_ylabel() == "column 1"

    axes = graph.plot(np.repeat([2, 3], 25), new_axes(), classes=[1, 2, 3])
    assert np.array_equal(axes.collections[-1].get_array(), np.repeat([1, 2], 25))


def test_on_an_interval_both_solutions_have_one_scale():
    problem = pr.Problem(pr.Box([0], [1]), pr.Sources([0, 1], [1, -1]))
    x = problem.sample(100)
    figure = pr.compare(pr.Reference.exact(problem, "1/2 - x"), x, (0.5 - x[:, 0]) / 2).plot()
    assert figure.axes[0].get_ylim() == figure.axes[1].get_ylim()
