"""W₁, and the stability of the solution when the sources move."""

import inputs
import numpy as np
import ot
from inputs import SQUARE, clustered, uniform
from row import PEER, Row
from scipy.spatial.distance import cdist

import poissonref as pr


def around_torus(x, y):
    gaps = [abs(a[:, None] - b) for a, b in zip(x.T, y.T, strict=True)]
    return np.sqrt(sum(np.minimum(gap, 1 - gap) ** 2 for gap in gaps))


def between(clouds, distances=cdist, **options):
    def make(n):
        x, y = clouds(n)
        a, b = (pr.Sources(np.vstack([z, x[:1] - 1]), np.append(np.ones(n), -n)) for z in (x, y))
        return lambda: pr.wasserstein(a, b, **options), lambda: ot.emd2([], [], distances(x, y), numItermax=10**9)

    return make


def moved(n):
    problem = pr.Problem(SQUARE, inputs.classes(n, 10))
    other = inputs.classes(n, 10, seed=1)
    return lambda: pr.stability(problem, other), lambda: pr.solve(problem)


def constant(domain, density="1 + 3*x*x", **options):
    def make(_):
        lower, upper = domain.bounds
        ends = lower + np.outer([0.3, 0.6], upper - lower)
        problem = pr.Problem(domain, pr.Sources(ends, [1, -1]), density)
        other = pr.Sources(ends, [-1, 1])
        spread = problem.replace(sources=pr.Sources.from_classes(problem.sample(20), np.arange(20) // 2))
        return lambda: pr.stability(problem, other, **options).constant, lambda: pr.solve(spread, 1e-3)

    return make


def rows():
    for name, make in {
        "clustered": between(lambda n: (clustered(n), uniform(n, seed=1))),
        "apart": between(lambda n: (uniform(n), uniform(n, seed=1) + [3, 0])),
        "10 coordinates": between(lambda n: (uniform(n, 10), uniform(n, 10, seed=1))),
        "periodic": between(lambda n: (clustered(n), uniform(n, seed=1)), around_torus, period=1),
    }.items():  # There are a hundred times as many pairs.
        yield Row(f"`wasserstein`, {name}", 300, "atoms", "POT, dense", make, PEER, growth=100)
    yield Row("`stability`, 10 classes", 40, "labels", "one `solve`", moved)

    ten = "`solve` for 10 classes"
    yield Row("`constant`, 10 × 1", 0, "", ten, constant(pr.Box([0, 0], [10, 1])))
    yield Row("`constant`, solid", 0, "", ten, constant(pr.Box([0, 0, 0], [2, 1, 1])))
    yield Row("`constant`, torus", 0, "", ten, constant(inputs.TORUS, inputs.WAVY))
    yield Row("`constant`, an inclusion", 0, "", ten, constant(SQUARE, inputs.inclusions(1), resolution=0.01))
