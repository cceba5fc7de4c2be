"""Building each kind of graph, and its operators."""

import math

import numpy as np
from inputs import PAIR, SQUARE, STEEP, bandwidth, clustered, uniform
from row import FLOOR, PEER, Row
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

import poissonref as pr

NODES = 3000


def on_graph(ours, other):
    """`ours` takes a graph and its points, and `other` its weights and its points."""

    def make(n):
        x = clustered(n)
        graph = pr.Graph(x, bandwidth(n))
        weights = pr.Graph(x, bandwidth(n)).matrix()
        return lambda: ours(graph, x), lambda: other(weights, x)

    return make


def products(count):
    return f"{count} sparse products", lambda weights, x: [weights @ x[:, 0] for _ in range(count)]


def pairs(x, eps, period=None):
    return KDTree(x, boxsize=period).query_pairs(eps, output_type="ndarray")


def operators(graph, x):
    u = x[:, 0]
    for method in ("laplacian", "unnormalised_laplacian", "random_walk_laplacian", "adjoint_laplacian", "energy"):
        getattr(graph, method)(u)
    return graph.residual(u, PAIR), graph.norm(u), graph.mean(u), graph.inner(u, u)


def sums(graph, x):
    return graph.nearest(x), graph.degree_at(x), graph.sum_at(x, x)


def singer(graph, x):
    eps = bandwidth(len(x)) ** 2 / 50
    return pr.singer_operator(x, x[:, 0], eps), pr.singer_graph(x, eps).degree


def nearest_neighbours(cloud=clustered, **options):
    def make(n):
        x = cloud(n)
        period = options.get("period")
        return lambda: pr.Graph.knn(x, 20, **options).degree, lambda: KDTree(x, boxsize=period).query(x, 21)

    return make


def balls(dim, neighbours, **options):
    """Even points, with about this many neighbours away from the boundary."""

    def make(n):
        x = uniform(n, dim)
        volume = np.pi ** (dim / 2) / math.gamma(dim / 2 + 1)
        eps = min((neighbours / (n * volume)) ** (1 / dim), 0.5)
        return lambda: pr.Graph(x, eps, **options).degree, lambda: pairs(x, eps, options.get("period"))

    return make


def from_weights(n):
    weights = pr.Graph(clustered(n), bandwidth(n)).matrix()
    return lambda: pr.Graph.from_weights(weights).degree, lambda: abs(weights - weights.T).max()


def approximation(function):
    def make(n):
        problem = pr.Problem(SQUARE, PAIR, STEEP)
        x = clustered(n)
        return lambda: function(problem, [0.4, 0.5], x, 0.1, 5), lambda: pr.Graph(x, 0.1).heat_kernel(x[:1], 5)

    return make


def rows():
    def row(name, ours, beside, limit=PEER):
        return Row(name, NODES, "nodes", beside[0], on_graph(ours, beside[1]), limit)

    edges = "SciPy's pairs", lambda weights, x: pairs(x, bandwidth(len(x)))
    yield row("`Graph`, `Kernel`, `matrix`", lambda g, x: pr.Graph(x, g.eps, "gaussian").matrix(), edges, FLOOR)
    for name, size, make in [
        ("α = 1", NODES, balls(2, 40, alpha=1)),
        ("periodic", NODES, balls(2, 40, period=1)),
        ("periodic cube", NODES, balls(3, 60, period=1)),
        ("5 dimensions", 2000, balls(5, 100)),
        ("torus in 6 dimensions", 1000, balls(6, 100, period=1)),
    ]:
        yield Row(f"`Graph`, {name}", size, "nodes", edges[0], make, PEER)

    for name, make in {
        "k = 20": nearest_neighbours(),
        "Gaussian, mean": nearest_neighbours(kernel="gaussian", symmetrise="mean"),
        "mutual, α = ½": nearest_neighbours(symmetrise="both", alpha=0.5),
        "self-tuning": nearest_neighbours(kernel="gaussian", bandwidth="geometric"),
        "periodic": nearest_neighbours(uniform, period=1),
    }.items():
        yield Row(f"`Graph.knn`, {name}", NODES, "nodes", "SciPy's search", make, PEER)
    yield Row("`Graph.from_weights`", NODES, "nodes", "SciPy's test of symmetry", from_weights)

    components = "SciPy's components", lambda weights, x: connected_components(weights, False)
    yield row("`largest_component`", lambda g, x: g.largest_component(), components)
    yield row("`nearest`, `degree_at`, `sum_at`", sums, edges, FLOOR)
    yield row("The Laplacians, `energy`, `residual`, norms", operators, products(6))
    yield row("`gradient`, `field_inner`", lambda g, x: g.field_inner(*[g.gradient(x[:, 0])] * 2), edges, FLOOR)
    yield row("`heat`, `heat_kernel`", lambda g, x: (g.heat(x[:, 0], 10), g.heat_kernel(x[:1], 10)), products(20))
    yield row("`singer_operator`, `singer_graph`", singer, edges, FLOOR)
    for function in (pr.averaged_heat_kernel, pr.convolved_heat_kernel):
        yield Row(f"`{function.__name__}`", 10_000, "points", "the graph's `heat_kernel`", approximation(function))
