"""Each linear method tends to `solve`'s limit for its kind of graph, with a variable density on an area of 6."""

import pytest

import poissonref as pr

POINTS = {"sources": pr.Sources.from_classes([[1.5, -0.3], [3.4, 0.4], [2.4, 0.7]], ["a", "b", "c"])}
STRIPS = {"regions": [pr.Region("x <= 1.4", class_name="a"), pr.Region("x >= 3.6", class_name="b")]}

# The method, its labels, and a bound on its error on the finer graph.
CASES = {
    "laplace": ("laplace", STRIPS, 0.04),
    "wnll": ("wnll", STRIPS, 0.04),
    "properly": (pr.Method("properly", radius=0.5), POINTS, 0.06),
    "pwll": ("pwll", POINTS, 0.15),
    "higher-order": ("higher-order", POINTS, 0.1),
    "regression": (pr.Method("regression", data="x", tau=0.5), {}, 0.06),
    "spectrum": (pr.Method("spectrum", count=2, normalisation="symmetric"), {}, 0.08),
}
GRAPHS = {
    "eps": lambda points, is_fine: pr.Graph(points, 0.12 if is_fine else 0.3),
    "knn": lambda points, is_fine: pr.Graph.knn(points, 60 if is_fine else 30, symmetrise="mean"),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", GRAPHS)
@pytest.mark.parametrize("name", CASES)
def test_the_error_falls_towards_the_limit_of_the_graph(name, kind):
    method, labels, bound = CASES[name]
    problem = pr.Problem(pr.Box([1, -1], [4, 1]), density="exp(x/2)", method=method, **labels)
    graphs = [GRAPHS[kind](problem.sample(n, include_labels=True), n > 1500) for n in (1500, 16_000)]
    reference = pr.solve(problem.replace(limit=graphs[0].limit), tol=1e-3)
    coarse, fine = (pr.compare(reference, graph, graph.solve(problem, tol=1e-5)).diagnosed_error for graph in graphs)
    assert fine < min(bound, 0.75 * coarse)
