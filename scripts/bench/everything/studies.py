"""Whole studies, beside a loop that samples, solves and takes one error."""

import functools
import tempfile

import inputs
from inputs import MILD, PAIR, REGIONS, SQUARE
from row import PEER, Row

import poissonref as pr

run = functools.partial(pr.run_study, workers=1, progress=False)


def by_hand(problem, sizes, trials, builders):
    for build in builders:
        reference = None
        for seed, size in enumerate(sizes * trials):
            graph = build(problem.sample(size, seed))
            reference = reference or pr.solve(problem.replace(limit=graph.limit))
            pr.compare(reference, graph, graph.solve(problem)).error()


def study(problem, sizes, **settings):
    builders = []
    for alpha in settings.get("alpha", [0]):
        if "eps" in settings:
            builders += [functools.partial(pr.Graph, eps=settings["eps"], alpha=alpha, period=problem.domain.period)]
        if "k" in settings:
            builders += [functools.partial(pr.Graph.knn, k=settings["k"], alpha=alpha)]

    def make(n):
        def ours():
            found = run(problem, n=sizes, trials=n, **settings)
            return found.summary, found.slopes

        return ours, lambda: by_hand(problem, sizes, n, builders)

    return make


def resumed(n):
    problem = pr.Problem(SQUARE, PAIR, MILD)
    settings = {"n": [500, 1000], "eps": 0.15, "trials": n}
    folder = tempfile.mkdtemp(dir=".")
    run(problem, folder, **settings)
    return lambda: run(problem, folder, **settings), lambda: run(problem, tempfile.mkdtemp(dir="."), **settings)


def rows():
    loop = "a loop over the same solves"
    pair = pr.Problem(SQUARE, PAIR, MILD)
    yield Row("`run_study`, `Study`", 5, "trials", loop, study(pair, [2000, 4000], eps=0.1), PEER)
    for name, make in {
        "ε and kNN, two α": study(pair, [1000], eps=0.12, k=30, alpha=[0, 1]),
        "torus": study(pr.Problem(inputs.TORUS, PAIR, inputs.WAVY), [1000, 2000], eps=0.12),
        "5 dimensions": study(inputs.labelled(inputs.cube(5), 2), [1000, 2000], eps=0.55),
        "labelled regions": study(pr.Problem(SQUARE, method="laplace", regions=REGIONS), [1000, 2000], eps=0.1),
        "spectrum": study(pr.Problem(SQUARE, density=MILD, method=pr.Method("spectrum", count=5)), [1500], eps=0.12),
    }.items():
        yield Row(f"`run_study`, {name}", 1, "trials", loop, make, PEER)
    yield Row("`run_study` in a finished folder", 2, "trials", "the same in an empty one", resumed, 1)
