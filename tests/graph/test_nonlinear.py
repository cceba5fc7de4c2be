"""The nonlinear methods on a graph, against their equations written out densely, closed forms and GraphLearning."""

import math

import numpy as np
import pytest
from graph_truth import Dense, assert_close, dense_weights
from scipy import sparse
from scipy.integrate import quad

import poissonref as pr
from poissonref.graph import memory
from poissonref.graph.methods.nonlinear import newton, steps
from poissonref.graph.methods.nonlinear.stiff_edges import levels_by_stiffest_edges
from poissonref.problem.labels.classes import class_of_labels, has_classes, predicted

SQUARE = pr.Box([0, 0], [1, 1])
POINTS = np.random.default_rng(0).random((150, 2))
MASSES = np.random.default_rng(1).uniform(0.2, 1, len(POINTS))
LABELS = np.array([3.0, -1.0, 0.5, 2.0])
HELD = len(LABELS)
EPS = 0.2

INTERPOLATING = [
    pr.Method("p-laplace", p=1.5),
    pr.Method("p-laplace", p=3),
    pr.Method("p-laplace", p=100),
    pr.Method("game", p=3),
    pr.Method("game", p=100),
    pr.Method("lipschitz"),
]
METHODS = [*INTERPOLATING, pr.Method("eikonal"), pr.Method("eikonal", p=2), pr.Method("eikonal", p=3.5)]
ONE_OF_EACH = [pr.Method("p-laplace", p=3), pr.Method("game", p=3), pr.Method("lipschitz"), pr.Method("eikonal")]


def problem_of(method, points=POINTS[:HELD], values=LABELS, domain=SQUARE):
    return pr.Problem(domain, pr.Sources.from_labels(points, values), method=method)


def off_diagonal(graph):
    weights = graph.matrix().toarray()
    np.fill_diagonal(weights, 0)
    return weights


def plane_moment(profile, p):
    """∫|z₁|ᵖ η over the unit disk, for the profile as it is written."""
    return quad(lambda t: profile(t) * t ** (p + 1), 0, 1)[0] * 4 * quad(lambda a: math.cos(a) ** p, 0, math.pi / 2)[0]


def equation(method, weights, u, masses=1.0, sigma=0.25, scale=1.0):
    """A function of each node's value that falls with it, and is zero at the solution. The neighbours keep `u`."""
    p = method.parameters.get("p")
    sums = weights * masses

    def residual(values):
        rises = np.where(weights > 0, u - values[:, None], 0)
        if method.name == "p-laplace":
            rises /= abs(rises).max(axis=1, keepdims=True)
            return (sums * np.sign(rises) * abs(rises) ** (p - 1)).sum(axis=1)
        if method.name == "eikonal":
            return 1 - scale * (sums * np.maximum(-rises, 0) ** p).sum(axis=1)
        slopes = np.where(weights > 0, rises * (weights if method.name == "lipschitz" else 1), np.nan)
        midrange = (np.nanmax(slopes, axis=1) + np.nanmin(slopes, axis=1)) / 2
        alpha = 1 / (1 + sigma * (p - 2)) if method.name == "game" else 0
        return alpha * (sums * rises).sum(axis=1) / sums.sum(axis=1) + (1 - alpha) * midrange

    return residual


def assert_solves(residual, u, free=slice(HELD, None), within=1e-9):
    assert (residual(u - within)[free] > 0).all()
    assert (residual(u + within)[free] < 0).all()


def bell(t):
    return math.exp(-4 * t * t)


def ball_case(kernel="uniform", profile=lambda t: 1.0, alpha=0, masses=None):
    dense = Dense.epsilon(POINTS, EPS, kernel, alpha=alpha, masses=masses)
    others = dense.n - (masses is None)
    mass = plane_moment(profile, 0)

    def scale(p):
        return 2 * dense.n ** (2 * alpha) * mass / (plane_moment(profile, p) * EPS**p * others)

    graph = pr.Graph(POINTS, EPS, kernel, alpha=alpha, masses=masses)
    weights = dense.weights - np.diag(dense.weights.diagonal())
    return graph, weights, dense.n * dense.masses, plane_moment(profile, 2) / mass, scale


def nearest_case():
    n = len(POINTS)
    graph = pr.Graph.knn(POINTS, 8, kernel="gaussian", symmetrise="mean")
    h = math.sqrt(8 / (n * math.pi))
    sigma = plane_moment(bell, 2) / plane_moment(bell, 0)
    return graph, off_diagonal(graph), 1.0, sigma, lambda p: 2 / (plane_moment(bell, p) * (n - 1) * h ** (2 + p))


def given_case():
    upper = np.triu(dense_weights(POINTS, POINTS, EPS, "uniform", 2) * 1e3 ** np.outer(MASSES, MASSES), 1)
    return pr.Graph.from_weights(upper + upper.T, POINTS, scale=0.3), upper + upper.T, 1.0, 0.25, lambda p: 0.3


def periodic_case():
    _, _, masses, sigma, scale = ball_case()
    copies = [POINTS + [i, j] for i in (-1, 0, 1) for j in (-1, 0, 1)]
    weights = sum(dense_weights(POINTS, copy, EPS, "uniform", 2) for copy in copies)
    np.fill_diagonal(weights, 0)
    return pr.Graph(POINTS, EPS, period=[1, 1], storage="unstored"), weights, masses, sigma, scale


GRAPHS = {
    "uniform": ball_case,
    "alpha and masses": lambda: ball_case("gaussian", bell, alpha=0.7, masses=MASSES),
    "epanechnikov": lambda: ball_case("epanechnikov", lambda t: 1 - t * t, masses=MASSES),
    "nearest": nearest_case,
    "given": given_case,
    "periodic": periodic_case,
}


@pytest.mark.parametrize("name", GRAPHS)
def test_each_solution_meets_its_equation(name):
    graph, weights, masses, sigma, scale = GRAPHS[name]()
    domain = pr.Box([0, 0], [1, 1], periodic=name == "periodic")
    for method in METHODS:
        u = graph.solve(problem_of(method, domain=domain))
        assert u[:HELD].tolist() == LABELS.tolist()
        factor = scale(method.parameters["p"]) if method.is_distance else None
        assert_solves(equation(method, weights, u, masses, sigma, factor), u)


@pytest.mark.parametrize("p", [1.2, 1.5, 4, 100])
def test_the_p_laplacian_on_a_path_has_one_flux(p):
    """A residual says little here, since the path is long."""
    weights = np.random.default_rng(2).uniform(0.3, 1, 1500)
    graph = pr.Graph.from_weights(sparse.diags_array([weights, weights], offsets=[-1, 1]), np.arange(1501.0))
    exact = np.append(0, np.cumsum(weights ** (-1 / (p - 1))))
    problem = problem_of(pr.Method("p-laplace", p=p), [0, 1500], [0, exact[-1]], pr.Box([0], [1500]))
    for tol in (1e-2, 1e-10):
        assert_close(graph.solve(problem, tol=tol), exact, tol)


def test_lipschitz_learning_on_a_path_is_linear_in_its_length_however_the_weights_differ():
    weights = 10.0 ** np.random.default_rng(2).uniform(-200, -195, 20_000)
    weights[::7] = 1
    graph = pr.Graph.from_weights(sparse.diags_array([weights, weights], offsets=[-1, 1]), np.arange(20_001.0))
    lengths = np.append(0, np.cumsum(1 / weights.astype(np.longdouble)))
    u = graph.solve(problem_of("lipschitz", [0, 20_000], [0, 1], pr.Box([0], [20_000])), tol=1e-12)
    assert_close(u, lengths / lengths[-1], 1e-12)


@pytest.mark.parametrize("seed", range(6))
def test_sparse_graphs_with_ties_dead_ends_and_plateaus(seed):
    rng = np.random.default_rng(seed)
    lattice = np.stack(np.meshgrid(np.arange(14.0), np.arange(14.0)), axis=-1).reshape(-1, 2)
    graph, _ = pr.Graph(rng.permutation(lattice)[:135], 1 + seed % 2 / 2).largest_component()
    for method in INTERPOLATING:
        u = graph.solve(problem_of(method, graph.points[:HELD], [0, 1, 1, 0], pr.Box([0, 0], [13, 13])))
        assert_solves(equation(method, off_diagonal(graph), u), u)


@pytest.mark.parametrize(("n", "dim", "k"), [(3000, 2, 40), (3000, 2, 60), (1300, 10, 8)])
def test_multigrid_gives_the_solution_too(n, dim, k):
    """The first graph has narrow cuts, the second has long rows too, and the third has no narrow cuts."""
    points = np.random.default_rng(3).random((n, dim))
    graph = pr.Graph.knn(points, k)
    weights = graph.matrix()
    for p in (1.7, 5):
        u = graph.solve(problem_of(pr.Method("p-laplace", p=p), points[:HELD], LABELS, pr.Box([0] * dim, [1] * dim)))
        rises = u[weights.indices] - np.repeat(u, np.diff(weights.indptr))
        fluxes = np.sign(rises) * abs(rises) ** (p - 1)
        imbalance = np.add.reduceat(fluxes, weights.indptr[:-1]) / np.add.reduceat(abs(fluxes), weights.indptr[:-1])
        assert abs(imbalance[HELD:]).max() < 1e-5


def test_aggregates_keep_each_node_with_its_stiffest_edge():
    rng = np.random.default_rng(4)
    links = sparse.triu(pr.Graph.knn(rng.random((2000, 2)), 8).matrix(), 1, format="csr")
    links.data = 10 ** rng.uniform(0, 8, links.nnz)
    links = links + links.T
    matrix = sparse.diags_array(links.sum(axis=1) + 1, format="csr") - links
    levels, last = levels_by_stiffest_edges(matrix)
    aggregates = levels[0].P.indices
    assert (aggregates == aggregates[links.argmax(axis=1)]).all()
    assert last.shape[0] <= 2000 / 2 ** len(levels)
    assert last.sum() == pytest.approx(2000, rel=1e-5)


def test_a_power_near_one_without_narrow_cuts():
    """Some edges are then many powers of ten stiffer than the rest, and multigrid must keep their ends together."""
    points = np.random.default_rng([0, 3000]).random((3000, 10))
    graph = pr.Graph.knn(points, 10)
    held = np.linspace(0, len(points) - 1, 6).astype(int)
    method = pr.Method("p-laplace", p=1.1)
    u = graph.solve(problem_of(method, points[held], [1, -1] * 3, pr.Box([0] * 10, [1] * 10)))
    assert_solves(equation(method, off_diagonal(graph), u), u, np.delete(np.arange(len(points)), held))


@pytest.mark.slow
def test_classical_multigrid_takes_over_where_aggregates_are_too_slow(monkeypatch):
    points = np.random.default_rng(3).random((3000, 2))
    graph = pr.Graph.knn(points, 60)
    problem = problem_of(pr.Method("game", p=3), points[:HELD])
    expected = graph.solve(problem)
    kinds = []
    multigrid = steps._multigrid

    def useless_aggregates(matrix, is_classical):
        kinds.append(is_classical)
        return multigrid(matrix, True) if is_classical else np.copy

    monkeypatch.setattr(steps, "_multigrid", useless_aggregates)
    monkeypatch.setattr(steps, "ITERATIONS", 20)
    assert_close(graph.solve(problem), expected, 2e-8)
    assert kinds[:2] == [False, True]
    assert all(kinds[1:])


def test_they_agree_with_graphlearning_run_to_convergence():
    graphlearning = pytest.importorskip("graphlearning")
    nodes = np.arange(HELD)
    graph = pr.Graph(POINTS, EPS)
    peer = graphlearning.graph(sparse.csr_matrix(off_diagonal(graph) > 0, dtype=float))
    expected = peer.plaplace(nodes, LABELS, p=2 + (6 - 2) / 4)  # It ignores `tol`.
    assert_close(graph.solve(problem_of(pr.Method("game", p=6))), expected, 1e-5)
    expected = peer.plaplace(nodes, LABELS, p=2 + (6 - 2) / 8, tol=1e-13, fast=False)  # This one has another p.
    assert_close(graph.solve(problem_of(pr.Method("game", p=6))), expected, 1e-8)
    expected = peer.amle(nodes, LABELS, tol=1e-14, max_num_it=1e5, weighted=False)
    assert_close(graph.solve(problem_of("lipschitz")), expected, 1e-10)

    weights = off_diagonal(pr.Graph.knn(POINTS, 8, kernel="gaussian"))
    graph = pr.Graph.from_weights(weights, POINTS)
    peer = graphlearning.graph(sparse.csr_matrix(weights))
    expected = peer.amle(nodes, LABELS, tol=1e-12, max_num_it=3000)
    assert_close(graph.solve(problem_of("lipschitz")), expected, 1e-7)  # Its bisection stops after 30 steps.
    for p in (1, 2):
        u = graph.solve(problem_of(pr.Method("eikonal", p=p), values=np.zeros(HELD)))
        assert_close(u, peer.peikonal(nodes, p=p), 1e-8)


@pytest.mark.parametrize("method", ONE_OF_EACH, ids=repr)
def test_regions_and_the_boundary_are_held(method):
    problem = pr.Problem(SQUARE, method=method, boundary="x*y", regions=[pr.Region("hypot(x-0.5, y-0.5) < 0.1", 2)])
    graph = pr.Graph(POINTS, 0.17)
    u = graph.solve(problem)
    on_rim = SQUARE.boundary_distance(POINTS) <= 0.17
    in_region = np.hypot(*(POINTS - 0.5).T) < 0.1
    assert u[on_rim] == pytest.approx(POINTS[on_rim].prod(axis=1))
    assert set(u[in_region]) == {2}
    scale = 2 / (4 / (3 * math.pi) * 0.17 * (len(POINTS) - 1))
    assert_solves(equation(method, off_diagonal(graph), u, scale=scale), u, ~on_rim & ~in_region)


@pytest.mark.parametrize("method", ONE_OF_EACH, ids=repr)
@pytest.mark.parametrize("classes", ["abab", "abca", "aaaa"])
def test_each_class_has_its_column_and_all_predict_alike(method, classes):
    graph = pr.Graph(POINTS, EPS)
    problem = pr.Problem(SQUARE, pr.Sources.from_classes(POINTS[:HELD], list(classes)), method=method)
    u = graph.solve(problem)
    for name, column in zip(problem.sources.classes, u.T, strict=True):
        members = np.array(list(classes)) == name
        labels = (
            (POINTS[:HELD][members], np.zeros(members.sum())) if method.is_distance else (POINTS[:HELD], 1.0 * members)
        )
        assert column == pytest.approx(graph.solve(problem_of(method, *labels)), abs=2e-8)
    found = graph.predict(POINTS[:HELD], list(classes), method)
    assert found[:HELD].tolist() == list(classes)
    if len(set(classes)) > 1:
        assert found.tolist() == [problem.sources.classes[k] for k in predicted(problem, u)]
        assert class_of_labels(problem, problem.sources.values).tolist() == predicted(problem, u[:HELD]).tolist()


def test_one_distance_predicts_no_class_and_columns_must_be_classes():
    assert not has_classes(problem_of("eikonal"))
    with pytest.raises(pr.InputError, match="distance from one class"):
        pr.Graph(POINTS, EPS).solve(problem_of("eikonal", values=np.column_stack([LABELS, LABELS])))


@pytest.mark.parametrize("method", ONE_OF_EACH, ids=repr)
def test_units_and_offsets_change_nothing(method):
    expected = pr.Graph(POINTS, EPS).solve(problem_of(method, values=0 * LABELS if method.is_distance else LABELS))
    points = 1e-4 * POINTS + 5
    domain = pr.Box([5, 5], [5.0001, 5.0001])
    if method.is_distance:  # ρ|∇u| = 1, where ρ = 10⁸.
        u = 1e12 * pr.Graph(points, 1e-4 * EPS).solve(problem_of(method, points[:HELD], 0 * LABELS, domain))
    else:
        u = pr.Graph(points, 1e-4 * EPS).solve(problem_of(method, points[:HELD], 1e100 * (LABELS + 1e3), domain))
        u = u / 1e100 - 1e3
    assert_close(u, expected, 1e-8)


def test_the_game_measures_sigma_where_the_kernel_ends():
    narrow = pr.Graph(POINTS, 2 * EPS, kernel=lambda t: 1.0 * (t <= 0.5))
    problem = problem_of(pr.Method("game", p=5))
    assert_close(narrow.solve(problem), pr.Graph(POINTS, EPS).solve(problem), 1e-8)
    assert pr.Kernel(lambda t: 1.0 * ((t < 0.2) | (abs(t - 0.6) < 0.1)), 2).extent == pytest.approx(0.7)


@pytest.mark.parametrize("name", ["p-laplace", "game"])
def test_p_2_is_laplace_learning(name):
    graph = pr.Graph(POINTS, EPS, "gaussian")
    assert_close(graph.solve(problem_of(pr.Method(name, p=2))), graph.laplace(POINTS[:HELD], LABELS), 1e-8)
    assert_close(graph.solve(problem_of(pr.Method(name, p=2 + 1e-7))), graph.laplace(POINTS[:HELD], LABELS), 1e-6)


@pytest.mark.parametrize("method", ONE_OF_EACH, ids=repr)
def test_what_cannot_be_done_is_refused(method, monkeypatch):
    with pytest.raises(pr.ConvergenceError, match="Raise tol"):
        pr.Graph(POINTS, EPS).solve(problem_of(method), tol=1e-16)
    with pytest.raises(pr.SplitGraphError):
        pr.Graph(POINTS, 0.08).solve(problem_of(method))
    wide = pr.Graph(np.random.default_rng(0).random((20_000, 2)), 0.5)
    monkeypatch.setattr(memory, "available_memory", lambda: 10**9)
    with pytest.raises(pr.InputError, match="Storing the .* edges of this graph.*smaller eps"):
        wide.solve(problem_of(method))


def test_the_bounds_catch_steps_that_stop_too_early(monkeypatch):
    monkeypatch.setattr(newton._Newton, "_converged", lambda self, u: u)
    for method in INTERPOLATING[:-1]:
        with pytest.raises(pr.ConvergenceError):
            pr.Graph(POINTS, EPS).solve(problem_of(method), tol=1e-3)


@pytest.mark.parametrize(
    ("name", "p", "message"),
    [("p-laplace", 1, "p > 1"), ("game", 1.5, "p ≥ 2"), ("game", 101, "lipschitz"), ("eikonal", 0.5, "from 1 to")],
)
def test_a_p_out_of_range_is_refused(name, p, message):
    with pytest.raises(pr.InputError, match=message):
        pr.Method(name, p=p)


def test_bare_weights_have_no_limit_for_the_methods_that_need_the_kernel():
    graph = pr.Graph(POINTS, EPS)
    bare = pr.Graph.from_weights(graph.matrix(), POINTS, scale=graph.scale, limit=graph.limit)
    for method in ONE_OF_EACH:
        reference = pr.Reference.exact(problem_of(method), "x")
        if method.name in ("game", "eikonal"):
            with pytest.raises(pr.InputError, match="depends on the kernel"):
                pr.compare(reference, bare, POINTS[:, 0])
        else:
            assert pr.compare(reference, bare, POINTS[:, 0]).error() == 0
    with pytest.raises(pr.InputError, match="Give dim"):
        pr.Graph.from_weights(graph.matrix()).predict([0, 1], [0, 1], pr.Method("game", p=3))


@pytest.mark.parametrize("p", [1, 2])
def test_the_nearest_class_beyond_a_light_edge_is_right_or_refused(p):
    """The path a – · – · – b, and a node that hangs from the neighbour of b."""

    def predicted_with(weight):
        upper = sparse.coo_array(([1, 1, 1, weight], ([0, 1, 2, 2], [1, 2, 3, 4])), shape=(5, 5))
        return "".join(pr.Graph.from_weights(upper + upper.T).predict([0, 3], ["a", "b"], pr.Method("eikonal", p=p)))

    assert predicted_with(1e-12**p) == "aabbb"
    with pytest.raises(pr.ConvergenceError, match="Node 4 hangs"):
        predicted_with(1e-20**p)


def test_true_ties_between_distances_go_to_the_first_class():
    path = pr.Graph(np.arange(5.0), eps=1)
    assert "".join(path.predict([0, 4], ["a", "b"], "eikonal")) == "aaabb"
    assert "".join(path.predict([0, 0, 4], ["a", "b", "c"], "eikonal")) == "aaacc"
