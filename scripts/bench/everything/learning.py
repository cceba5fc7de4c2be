"""Each method on a graph. Our time includes finding the edges, and the other side is given their matrix."""

import inputs
import numpy as np
from floors import CG, scipy_cg
from inputs import PAIR, REGIONS, SQUARE, bandwidth, clustered, uniform
from row import FLOOR, PEER, Row
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import LinearOperator, eigsh, splu

import poissonref as pr


def ball_graph(n):
    return pr.Graph(clustered(n), bandwidth(n))


def knn_graph(n):
    return pr.Graph.knn(clustered(n), 20, kernel="gaussian", symmetrise="mean", alpha=0.5)


def periodic_graph(n):
    return pr.Graph(uniform(n), bandwidth(n), period=1)


def barely_joined(n):
    """Two halves, between which the heaviest edges have about 1e-9 of the weight of the others."""
    x = uniform(n)
    eps = 2 * bandwidth(n)
    x[:, 0] += np.where(x[:, 0] > 0.5, 0.7 * eps, 0)
    return pr.Graph(x, eps, "untruncated")


def on_graph(ours, other, build):
    def make(n):
        graph = build(n)
        weights = build(n).matrix()
        return lambda: ours(graph), lambda: other(weights)

    return make


def solving(method, sources=None, domain=SQUARE, **labels):
    problem = pr.Problem(domain, sources, method=method, **labels)
    return lambda graph: graph.solve(problem)


def reweighted(graph):
    return [graph.laplace(graph.points[:2], [1, -1], how) for how in ("poisson", "properly")]


def shift_invert(weights):
    """ARPACK on SuperLU's symmetric mode."""
    degree = weights.sum(axis=1)
    laplacian = sparse.diags_array(degree) - weights
    shift = degree.mean() / len(degree)
    shifted = (laplacian + shift * sparse.eye_array(len(degree))).tocsc()
    factors = splu(shifted, "MMD_AT_PLUS_A", diag_pivot_thresh=0, relax=1, options={"SymmetricMode": True})
    return eigsh(laplacian, 10, sigma=-shift, OPinv=LinearOperator(shifted.shape, factors.solve), tol=1e-8)


def rows():
    def row(name, ours, limit=PEER, build=ball_graph, beside=(CG, scipy_cg), size=1500):
        return Row(name, size, "nodes", beside[0], on_graph(ours, beside[1], build), limit)

    many = inputs.classes(200, 20)
    names = np.arange(200) % 20
    ten = inputs.signs(0.05 + 0.9 * uniform(10))
    yield row("`poisson`, 20 classes", lambda g: g.poisson(many), FLOOR, size=3000)
    yield row("`poisson`, mollified `source`", lambda g: g.poisson(g.source(PAIR, radius=0.1)), size=3000)
    yield row("`poisson`, kNN with α", solving("poisson", PAIR), build=knn_graph)
    yield row("`poisson`, periodic", solving("poisson", PAIR, inputs.TORUS), build=periodic_graph)
    yield row("`poisson`, across a weak cut", solving("poisson", PAIR), build=barely_joined, size=1000)
    yield row("`laplace`, two reweightings", reweighted, size=3000)
    yield row("`predict`, 20 classes", lambda g: g.predict(many.points, names, "pwll"), FLOOR, size=3000)
    yield row("Laplace learning, regions and boundary", solving("laplace", regions=REGIONS, boundary="x*y"))
    yield row("WNLL, regions", solving("wnll", regions=REGIONS))
    yield row("Higher order, 10 labels", solving("higher-order", ten), FLOOR)
    yield row("Higher order, regions", solving("higher-order", regions=REGIONS), FLOOR)
    yield row("Regression, power 2", solving(pr.Method("regression", data="sin(9*x*y)", tau=1e-4, power=2)), FLOOR)

    arpack = "SciPy's shift-invert", shift_invert
    yield row("`spectrum`, 10 eigenpairs", lambda g: g.spectrum(10), beside=arpack)
    yield row("`spectrum`, kNN, symmetric", lambda g: g.spectrum(10, "symmetric"), build=knn_graph, beside=arpack)
    yield row("`spectrum`, periodic", lambda g: g.spectrum(10, "random-walk"), build=periodic_graph, beside=arpack)

    yield row("p-Laplace, p = 4, 10 labels", solving(pr.Method("p-laplace", p=4), ten), FLOOR, size=1000)
    yield row("p-Laplace, p = 1.5, regions", solving(pr.Method("p-laplace", p=1.5), regions=REGIONS), FLOOR, size=1000)
    yield row("The game, p = 4, kNN", solving(pr.Method("game", p=4), ten), FLOOR, knn_graph, size=1000)
    yield row("Lipschitz learning, 10 labels", solving("lipschitz", ten), FLOOR, size=1000)
    yield row("Lipschitz learning, kNN, boundary", solving("lipschitz", boundary="x*y"), FLOOR, knn_graph, size=1000)

    paths = "SciPy's Dijkstra from each class", lambda weights: dijkstra(weights, indices=np.arange(5))
    eikonal = pr.Method("eikonal", p=2)
    yield row("Eikonal, p = 2, 5 classes", lambda g: g.predict(many.points, names % 5, eikonal), FLOOR, beside=paths)
