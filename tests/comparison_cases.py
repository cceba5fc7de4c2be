"""Problems, references and graph solutions that the tests of the comparison share."""

import functools
import math

import numpy as np

import poissonref as pr

PAIR = pr.Sources([[-0.5, 0], [0.5, 0]], [1, -1])
SQUARE = pr.Box([0, 0], [1, 1])
L_SHAPE = pr.Polygon([[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]])
CLASSES = pr.Sources.from_classes([[0.2, 0.3], [0.8, 0.2], [0.5, 0.8], [0.3, 0.6]], ["a", "$b^$", "<c>", "a"])
PROBLEMS = {
    "interval": lambda: pr.Problem(pr.Box([0], [1]), pr.Sources([0.2, 0.7], [1, -1]), "1 + x"),
    "circle": lambda: pr.Problem(pr.Sphere([0, 0], 1), pr.Sources([[0, 1], [1, 0]], [1, -1]), "2 + x"),
    "disk": lambda: pr.Problem(pr.Ball([0, 0], 1), PAIR),
    "slope": lambda: pr.Problem(pr.Ball([0, 0], 1), PAIR, "exp(x)"),
    "classes": lambda: pr.Problem(SQUARE, CLASSES, "exp(x + y/2)"),
    "corner": lambda: pr.Problem(SQUARE, pr.Sources([[0, 0], [0.5, 1]], [1, -1])),
    "l-shape": lambda: pr.Problem(L_SHAPE, pr.Sources([[1.5, 0.5], [0.5, 1.5]], [1, -1])),
    "sphere": lambda: pr.Problem(pr.Sphere([0, 0, 0], 1), pr.Sources([[0, 0, 1], [1, 0, 0]], [1, -1])),
    "cube": lambda: pr.Problem(pr.Box([0, 0, 0], [1, 1, 1]), pr.Sources([[0.3, 0.3, 0.5], [0.7, 0.6, 0.4]], [1, -1])),
}


@functools.cache
def reference(name):
    return pr.solve(PROBLEMS[name](), tol=1e-3 if name == "cube" else 1e-5)


def graph_of(problem, n=4000, neighbours=80, kernel="uniform", seed=0, include_labels=False, **options):
    dim = problem.domain.dim
    eps = (neighbours * problem.domain.measure / n / (2, math.pi, 4 * math.pi / 3)[dim - 1]) ** (1 / dim)
    return pr.Graph(problem.sample(n, seed, include_labels), eps, kernel, dim, **options)


@functools.cache
def solved(name, **options):
    """The reference, a graph, and its solution, which is shared and so read-only."""
    graph = graph_of(reference(name).problem, **options)
    values = graph.poisson(reference(name).problem)
    values.flags.writeable = False
    return reference(name), graph, values


def correct_runs(count):
    """Seeded correct solutions on each problem in turn, compared with their graph and on its bare points."""
    rng = np.random.default_rng(0)
    done = 0
    while done < count:
        exact = reference(list(PROBLEMS)[done % len(PROBLEMS)])
        kernel = str(rng.choice(["uniform", "epanechnikov", "gaussian"]))
        neighbours = rng.uniform(50, 150) * (2 if kernel == "gaussian" else 1)
        graph = graph_of(exact.problem, rng.integers(1500, 4000), neighbours, kernel, rng, rng.random() < 0.5)
        if not graph.components.any():
            done += 1
            values = graph.poisson(exact.problem, tol=1e-6)
            yield pr.compare(exact, graph, values), pr.compare(exact, graph.points, values)


def is_large(comparison):
    return comparison.relative_error() > 0.3


def is_misjudged(comparison):
    """A correct solution must have no finding, or with a large error just one, which does not blame the solver."""
    allowed = (["bandwidth"], ["neighbours"], ["labels"], ["error"]) if is_large(comparison) else ([],)
    return list(comparison.findings) not in allowed
