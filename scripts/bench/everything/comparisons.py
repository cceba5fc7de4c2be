"""Scores, diagnoses and breakdowns, beside the two solves that they compare."""

import functools

import inputs
from inputs import MILD, PAIR, REGIONS, SQUARE, bandwidth
from row import PEER, Row

import poissonref as pr

TOL = 1e-4


def ball_graph(x):
    return pr.Graph(x, bandwidth(len(x)))


def of(ours, problem, build=ball_graph):
    """`ours` takes a comparison."""

    def make(n):
        reference = pr.solve(problem, TOL)
        x = problem.sample(n)
        graph = build(x)
        values = graph.solve(problem)
        return (
            lambda: ours(pr.compare(reference, graph, values)),
            lambda: (pr.solve(problem, TOL)(x), build(x).solve(problem)),
        )

    return make


def wrong(comparison):
    x = comparison.nodes.points
    values = comparison.values * (1 + x[:, :1])
    return pr.compare(comparison.reference, x, values, pr.conventions.graphlearning(comparison.eps)).diagnosis


def parts(c):
    return c.by_label_distance(), c.by_boundary_distance(), c.by_class(), c.by_prediction()


def converges(problem):
    def solver(points, eps, sources):
        return pr.Graph(points, eps).solve(problem)

    def make(n):
        sizes = n // 4, n

        def solves():
            return pr.solve(problem, TOL), [solver(problem.sample(m), bandwidth(m), PAIR) for m in sizes]

        return lambda: pr.testing.assert_converges(solver, problems={"": problem}, sizes=sizes, tolerance=0.5), solves

    return make


def tables():
    """The printed table, diagnosis included, for each kind of graph, domain and method."""
    knn = functools.partial(pr.Graph.knn, k=30, kernel="gaussian", symmetrise="mean")
    yield "kNN", of(str, pr.Problem(SQUARE, PAIR, MILD, pr.Limit(0, 1)), knn)

    torus = pr.Problem(inputs.TORUS, PAIR, inputs.WAVY)
    yield "torus", of(str, torus, lambda x: pr.Graph(x, bandwidth(len(x)), period=1))

    roll = inputs.labelled(inputs.swiss_roll(), 2)
    yield "swiss roll", of(str, roll, lambda x: pr.Graph(x, 43 * bandwidth(len(x)), dim=2))

    product = inputs.labelled(inputs.cube(5), 2, inputs.PRODUCT)
    yield "5 dimensions", of(str, product, lambda x: pr.Graph(x, (60 / len(x)) ** 0.2))

    yield "labelled regions", of(str, pr.Problem(SQUARE, density=MILD, method="laplace", regions=REGIONS))
    yield "PWLL", of(str, pr.Problem(SQUARE, inputs.classes(3, 3), MILD, method="pwll"))
    yield "spectrum", of(str, pr.Problem(SQUARE, density=MILD, method="spectrum"))

    strips = [pr.Region("x <= 0.1", 0), pr.Region("x >= 0.9", 1)]
    ramp = pr.Problem(SQUARE, method="lipschitz", regions=strips, exact="min(max((x - 0.1)/0.8, 0), 1)")
    yield "Lipschitz learning, `exact`", of(str, ramp)


def rows():
    both = "both solves"
    pair = pr.Problem(SQUARE, PAIR, MILD)
    many = pr.Problem(SQUARE, inputs.classes(200, 20), MILD)
    yield Row("`compare`, its table: 200 labels, 20 classes", 3000, "nodes", both, of(str, many), PEER)
    for name, make in tables():
        yield Row(f"`compare`, its table: {name}", 2000, "nodes", both, make, PEER)

    slit = pr.Polygon([[0, 0], [1, 0], [1, 1], [0.501, 1], [0.501, 0.2], [0.499, 0.2], [0.499, 1], [0, 1]])
    wide = of(lambda c: c.split_bias_noise(), pair, lambda x: pr.Graph(x, 0.08))
    yield Row("`diagnosis` of wrong values, with a `Convention`", 10_000, "nodes", both, of(wrong, pair))
    yield Row("`diagnosis` of edges across a gap", 3000, "nodes", both, of(str, pr.Problem(slit, PAIR)))
    yield Row("The four `by_` breakdowns, 20 classes", 3000, "nodes", both, of(parts, many), PEER)
    yield Row("`split_by_step`", 10_000, "nodes", both, of(lambda c: c.split_by_step(), pair))
    yield Row("`split_bias_noise`", 10_000, "nodes", both, wide)

    regions = pr.Problem(SQUARE, method="laplace", regions=REGIONS)
    yield Row("`assert_converges`", 5000, "nodes", "its solves", converges(pr.Problem(SQUARE, PAIR)))
    yield Row("`assert_converges`, labelled regions", 3000, "nodes", "its solves", converges(regions))
