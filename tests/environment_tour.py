"""A short use of every part of the package, for tests that repeat it in another environment."""

import json
import sys

import numpy as np

import poissonref as pr


def graph_figures():
    """One number from each kind of neighbour search, kernel, storage and method."""
    rng = np.random.default_rng(0)
    figures = {}
    for coordinates, eps, kernel, storage in [
        (1, 0.3, "uniform", "unstored"),
        (2, 0.3, "uniform", "stored"),
        (2, 0.7, "epanechnikov", "unstored"),
        (3, 0.5, "gaussian", "stored"),
        (2, 0.3, np.cos, "unstored"),
        (12, 1.4, "untruncated", "auto"),
    ]:
        points = rng.random((90, coordinates))
        graph = pr.Graph(points, eps, kernel, storage=storage)
        values = graph.poisson(pr.Sources.from_classes(points[:3], [0, 1, 2]))
        figures[repr(graph)] = abs(values).mean() + graph.laplace(points[:45], points[:45, 0]).mean()
    figures["knn"] = pr.Graph.knn(points, 8).heat(points[:, 0], 3).std()
    try:
        pr.Graph(points[:, :2], 0.05).laplace(points[:2, :2], [0, 1])
    except pr.SplitGraphError as error:
        figures["joining"] = error.joining_eps
    signs = (-1) ** np.arange(40)
    figures["transport"] = pr.wasserstein(pr.Sources(points[:40, :2], signs), pr.Sources(points[50:, :2], signs))
    return figures


def continuum_figures():
    """One number from a line, a polygon and a curved domain."""
    figures = {}
    for domain, labels, density in [
        (pr.Box([0], [1]), [[0.2], [1]], "1 + exp(-1000*x^2)"),
        (pr.Polygon([[0, 0], [1, 0], [1, 1], [0, 1]]), [[0, 0], [0.6, 0.7]], None),
        (pr.Sphere([0, 0], 1), [[1, 0], [0, 1]], "2 + x"),
    ]:
        problem = pr.Problem(domain, pr.Sources(labels, [1, -1]), density)
        graph = pr.Graph(problem.sample(80, include_labels=True), 0.5, dim=domain.dim)
        figures[repr(domain)] = pr.compare(pr.solve(problem, 0.05), graph, graph.poisson(problem)).error()
    return figures


def figures():
    return graph_figures() | continuum_figures()


if __name__ == "__main__":
    json.dump(figures(), sys.stdout)
