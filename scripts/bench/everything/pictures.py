"""Each picture, drawn and saved, beside Matplotlib's own picture of as much data."""

import inputs
import matplotlib.pyplot as plt
import mesh_inputs
import numpy as np
from inputs import MILD, PAIR, SQUARE, bandwidth, labelled
from matplotlib.figure import Figure
from row import PEER, Row

import poissonref as pr

plt.switch_backend("agg")


def saved(draw, projection=None):
    def call():
        figure = Figure()
        draw(figure.add_subplot(projection=projection))
        figure.savefig("picture.png")

    return call


def with_bar(colours):
    colours.figure.colorbar(colours)


def on_mesh(shape, draw):
    """`draw` takes a problem and gives the function that draws on axes."""

    def make(n):
        points, cells = shape(n)
        ours = draw(mesh_inputs.posed_on(points, cells))
        if points.shape[1] == 3:
            return saved(ours, "3d"), saved(lambda ax: ax.plot_trisurf(*points.T, triangles=cells, cmap="RdBu"), "3d")
        return saved(ours), saved(lambda ax: with_bar(ax.tripcolor(*points.T, cells, points[:, 0], shading="gouraud")))

    return make


def of_reference(domain, method="plot"):
    """Beside an image of 400 × 400 values that are already known."""

    def make(n):
        places = labelled(domain, n).sources.points
        reference = pr.solve(pr.Problem(domain, pr.Sources.from_classes(places, np.arange(n) % 3)), 1e-2)
        values = inputs.smooth_values(400**2)
        return saved(getattr(reference, method)), saved(lambda ax: with_bar(ax.imshow(values)))

    return make


def of_graph(dim):
    def make(n):
        x = inputs.uniform(n, dim)
        graph = pr.Graph(x, (10 / n) ** (1 / dim))
        return saved(lambda ax: graph.plot(x[:, 0], ax)), saved(lambda ax: with_bar(ax.scatter(*x.T[:2], 1, x[:, 0])))

    return make


def of_comparison(method, sources):
    def make(n):
        problem = pr.Problem(SQUARE, sources, MILD)
        reference = pr.solve(problem, 1e-4)
        x = problem.sample(n)
        graph = pr.Graph(x, bandwidth(n))
        values = graph.solve(problem)

        def scatter():
            figure = Figure()
            for axes in figure.subplots(1, 3):
                axes.scatter(*x.T, c=x[:, 0], s=1)
            figure.savefig("scatter.png")

        return lambda: getattr(pr.compare(reference, graph, values), method)("picture.png"), scatter

    return make


def of_study(n):
    study = pr.run_study(pr.Problem(SQUARE, PAIR), n=[300, 600, 1200], eps=0.2, trials=n, workers=1, progress=False)

    def error_bars(ax):
        ax.errorbar(study.summary["n"], study.summary["error"], 0.01, label="error")
        ax.set(xscale="log", yscale="log")
        ax.legend()

    return saved(study.plot), saved(error_bars)


def rows():
    def reference(problem):
        return pr.solve(problem, 1e-2).plot

    mesh = "matplotlib's triangles"
    yield Row("`domain.plot`, graded", 2000, "cells", mesh, on_mesh(mesh_inputs.graded, lambda p: p.domain.plot), PEER)
    yield Row("`problem.plot`, surface", 1000, "cells", mesh, on_mesh(mesh_inputs.surface, lambda p: p.plot), PEER)
    yield Row("`reference.plot`, graded", 1000, "cells", mesh, on_mesh(mesh_inputs.graded, reference))
    yield Row("`reference.plot`, surface", 1000, "cells", mesh, on_mesh(mesh_inputs.surface, reference))

    image = "matplotlib's image"
    yield Row("`reference.plot`, solid", 2, "labels", image, of_reference(inputs.cube(3)))
    yield Row("`reference.plot`, 6 dimensions", 2, "labels", image, of_reference(inputs.cube(6)))
    yield Row(
        "`reference.plot_regions`, implicit", 3, "labels", image, of_reference(inputs.perforated(4), "plot_regions")
    )

    scatter = "matplotlib's scatter"
    regions = of_comparison("plot_regions", inputs.classes(20, 5))
    yield Row("`graph.plot`", 2000, "nodes", scatter, of_graph(2), PEER)
    yield Row("`graph.plot`, 6 dimensions", 2000, "nodes", scatter, of_graph(6), PEER)
    yield Row("`comparison.plot`", 5000, "nodes", scatter, of_comparison("plot", PAIR), PEER)
    yield Row("`comparison.plot_regions`", 2000, "nodes", scatter, regions, PEER)
    yield Row("`study.plot`", 2, "trials", "matplotlib's error bars", of_study, PEER)
