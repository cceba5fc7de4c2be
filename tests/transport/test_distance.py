import doctest
import os
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import ot
import pytest
from scipy.optimize import linear_sum_assignment, linprog
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

import poissonref as pr
from poissonref.transport import few_atoms, on_arcs, plan
from poissonref.transport.distance import Distance, coarsened


def random_sources(rng, count, dim=2):
    return pr.Sources.from_labels(rng.random((count, dim)), rng.normal(size=count))


def signed_atoms(a, b):
    return np.concatenate([a.points, b.points]), np.concatenate([a.weights, -b.weights])


def by_duality(a, b):
    """max Σ φ·(a − b) over the 1-Lipschitz φ, as a linear programme."""
    points, weights = signed_atoms(a, b)
    i, j = np.nonzero(~np.eye(len(points), dtype=bool))
    rows = np.eye(len(points))[i] - np.eye(len(points))[j]
    return -linprog(-weights, rows, cdist(points, points)[i, j], bounds=(0, None)).fun


@pytest.mark.parametrize("seed", range(5))
def test_the_closed_form_on_a_line_in_any_number_of_coordinates(seed):
    rng = np.random.default_rng(seed)
    a, b = random_sources(rng, 40, 1), random_sources(rng, 25, 1)
    points, weights = signed_atoms(a, b)
    plus, minus = weights.clip(0), (-weights).clip(0)
    expected = plus.sum() * wasserstein_distance(points[:, 0], points[:, 0], plus, minus)
    for line in ([1.0], [0.6, 0.8], [2 / 3, -1 / 3, 2 / 3]):
        on_line = [pr.Sources(sources.points * line, sources.weights) for sources in (a, b)]
        assert pr.wasserstein(*on_line) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("dim", "move"), [(2, 1e-4), (2, 0.03), (2, 1), (3, 0.1), (20, 1)])
def test_unit_masses_cost_what_the_best_assignment_does(dim, move):
    rng = np.random.default_rng(dim)
    signs = np.resize([1.0, -1.0], 120)
    a = pr.Sources(rng.random((120, dim)), signs)
    b = pr.Sources(a.points + move * rng.normal(size=(120, dim)), signs)
    points, weights = signed_atoms(a, b)
    costs = cdist(points[weights > 0], points[weights < 0])
    assert pr.wasserstein(a, b) == pytest.approx(costs[linear_sum_assignment(costs)].sum(), rel=1e-12)


def test_moves_of_every_size_agree_with_the_dual_problem():
    rng = np.random.default_rng(0)
    for move in np.geomspace(0.01, 1, 60):
        a = random_sources(rng, rng.integers(2, 6))
        b = pr.Sources(a.points + move * rng.normal(size=a.points.shape), a.weights)
        assert pr.wasserstein(a, b) == pytest.approx(by_duality(a, b), rel=1e-7)


def awkward_clouds(rng, n):
    even = rng.random((n, 2))
    grid = np.indices((25, 24)).reshape(2, -1).T / 25
    yield even, rng.random((n, 2))
    yield even, rng.random((n, 2)) + [100, 0]
    yield even, rng.random((3, 2))
    yield even[:1], rng.random((n, 2))
    yield even + 1e9, rng.random((n, 2)) + 1e9
    yield even**8, rng.random((n, 2)) ** 8
    yield grid, grid + [0.5, 0]
    yield grid, grid + 0.02
    yield even[:, :1] * [3, 4], rng.random((n, 1)) * [3, 4]
    yield [rng.integers(3, size=(n, 3)) + 1e-6 * rng.normal(size=(n, 3)) for _ in range(2)]
    yield rng.normal(size=(n, 30)), rng.normal(size=(n // 2, 30))


@pytest.mark.parametrize("spread", [0, 1, 5])
def test_awkward_clouds_cost_what_a_dense_solver_finds(spread):
    rng = np.random.default_rng(spread)
    for x, y in awkward_clouds(rng, 500):
        sent, received = (np.exp(spread * rng.normal(size=len(cloud))) for cloud in (x, y))
        sent, received = sent / sent.sum(), received / received.sum()
        a = pr.Sources(np.concatenate([x, y]), np.concatenate([sent, -received]))
        expected = ot.emd2(sent, received, cdist(x, y), numItermax=10**7)
        assert pr.wasserstein(a, pr.Sources(a.points, -a.weights)) / 2 == pytest.approx(expected, rel=1e-10)


def test_a_plan_carries_every_unit_of_mass():
    rng = np.random.default_rng(8)
    units = np.concatenate([sent := rng.integers(1, 4, 2000), -rng.permutation(sent)])
    arcs, flows = plan.optimal_plan(rng.random((4000, 3)), units)
    assert flows.min() >= 0
    assert (np.bincount(arcs[:, 0], flows, 4000) - np.bincount(arcs[:, 1], flows, 4000) == units).all()


def test_it_is_a_metric():
    rng = np.random.default_rng(1)
    for _ in range(10):
        a, b, c = (random_sources(rng, 12) for _ in range(3))
        assert pr.wasserstein(a, a) == 0
        assert pr.wasserstein(a, b) == pytest.approx(pr.wasserstein(b, a), rel=1e-13)
        assert pr.wasserstein(a, c) <= pr.wasserstein(a, b) + pr.wasserstein(b, c)


@pytest.mark.parametrize("dim", [1, 2])
@pytest.mark.parametrize(("mass", "length"), [(1e-200, 1), (1e200, 1e-200), (1e-12, 1e12), (1e-100, 1e200), (1, 1e-15)])
def test_units_of_mass_and_length(dim, mass, length):
    rng = np.random.default_rng(2)
    pair = [random_sources(rng, 30, dim) for _ in range(2)]
    scaled = [pr.Sources(length * sources.points, mass * sources.weights) for sources in pair]
    assert pr.wasserstein(*scaled) / mass / length == pytest.approx(pr.wasserstein(*pair), rel=1e-12)


@pytest.mark.parametrize("dim", [1, 2])
def test_tiny_moves_are_not_lost_in_the_rounding_of_the_masses(dim):
    sites = random_sources(np.random.default_rng(3), 200, dim)
    step = 2.0**-40 * np.eye(dim)[0]
    # Two atoms at each site, which move further than they are apart, so that a plan must be searched for.
    a = pr.Sources(np.concatenate([sites.points, sites.points + step]), np.tile(sites.weights, 2))
    b = pr.Sources(a.points + 3 * step, a.weights)
    assert pr.wasserstein(a, b) / step[0] == pytest.approx(3 * abs(a.weights).sum(), rel=1e-10)


@pytest.mark.parametrize("sites", [3, 40])
@pytest.mark.parametrize("size", [2.0**-20, 2.0**-40])
def test_the_best_short_moves_are_found_among_long_distances(sites, size):
    """Far from each other stand tiny clouds, each with an assignment problem of its own."""
    rng = np.random.default_rng(sites)
    centres = rng.integers(2**10, size=(sites, 1, 2)) / 2**10
    x, y = centres + size * rng.integers(2**12, size=(2, sites, 12, 2)) / 2**12
    expected = sum(costs[linear_sum_assignment(costs)].sum() for costs in map(cdist, x, y))
    a = pr.Sources(np.concatenate([x, y]).reshape(-1, 2), np.repeat([1, -1], 12 * sites))
    assert pr.wasserstein(a, pr.Sources(a.points, -a.weights)) / 2 / expected == pytest.approx(1, abs=1e-13)


@pytest.mark.parametrize("seed", range(40))
def test_shortest_paths_and_pot_agree_to_the_last_digits(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(3, 40)
    cells = rng.choice(49, count, replace=False)  # A grid is full of ties.
    points = np.column_stack(np.divmod(cells, 7)) + (seed % 2) * rng.random((count, 2))
    units = rng.choice([-1, 1], count) * rng.integers(1, 2 ** rng.integers(1, 45, count))
    units[-1] -= units.sum()
    points, units = points[units != 0], units[units != 0]
    costs = []
    for arcs, flows in (few_atoms.plan_of_few(points, units), plan.optimal_plan(points, units)):
        sent, received = (np.bincount(ends, flows, len(units)) for ends in arcs.T)
        assert flows.min() > 0
        assert (sent - received == units).all()
        costs.append(flows @ cdist(points, points)[tuple(arcs.T)])
    assert costs[0] == pytest.approx(costs[1], rel=1e-14)


def test_a_light_atom_moves_beside_heavy_ones_that_stay():
    weights = [1e20, -1e20, 1, -1]
    a = pr.Sources([[0, 0], [1, 0], [0, 1], [5, 5]], weights)
    assert pr.wasserstein(a, pr.Sources([[0, 0], [1, 0], [3, 5], [5, 5]], weights)) == pytest.approx(5)


def test_repeated_points_and_differences_of_rounding():
    a = pr.Sources([[0, 0], [-0.0, 0], [1, 1]], [0.1, 0.2, -0.3])
    assert pr.wasserstein(a, pr.Sources([[0, 0], [1, 1]], [0.3, -0.3])) < 1e-15


def test_classes_add_and_are_matched_by_name():
    rng = np.random.default_rng(4)
    a, b = (pr.Sources.from_classes(rng.random((9, 2)), list("abcabcabc")) for _ in range(2))
    each = [by_duality(pr.Sources(a.points, a.weights[:, k]), pr.Sources(b.points, b.weights[:, k])) for k in range(3)]
    assert pr.wasserstein(a, b) == pytest.approx(sum(each))
    assert pr.wasserstein(a, pr.Sources(b.points, b.weights[:, ::-1], "cba")) == pytest.approx(sum(each))


def test_sources_that_cannot_be_compared():
    a = pr.Sources.from_classes([[0, 0], [1, 0]], ["a", "b"])
    for other, cause in [
        (pr.Sources.from_classes([0, 1], ["a", "b"]), "coordinates"),
        (pr.Sources.from_classes(a.points, ["a", "c"]), "classes differ"),
        (pr.Sources(a.points, [1, -1]), "columns"),
    ]:
        with pytest.raises(pr.InputError, match=cause):
            pr.wasserstein(a, other)


@pytest.mark.filterwarnings("ignore:numItermax")
@pytest.mark.parametrize(("module", "limit"), [(plan, "MAX_ROUNDS"), (on_arcs, "PIVOTS_AN_ATOM")])
def test_an_unfinished_solve_gives_no_value(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    rng = np.random.default_rng(5)
    with pytest.raises(pr.ConvergenceError, match="stopped before"):
        pr.wasserstein(random_sources(rng, 500), random_sources(rng, 500))


def test_too_many_atoms_are_refused_unless_each_moves_alone():
    rng = np.random.default_rng(6)
    a = random_sources(rng, 110_000)
    with pytest.raises(pr.InputError, match="past the limit"):
        pr.wasserstein(a, random_sources(rng, 110_000))
    moved = pr.Sources(a.points + [2.0**-30, 0], a.weights)
    assert pr.wasserstein(a, moved) * 2**30 == pytest.approx(abs(a.weights).sum())


def test_gathering_atoms_costs_no_more_than_its_bound():
    fine = random_sources(np.random.default_rng(7), 600)
    coarse, bound = coarsened(fine, 50)
    assert len(coarse) <= 50
    assert bound / 3 < pr.wasserstein(fine, coarse) <= bound


def test_a_distance_is_a_float_that_keeps_its_bound():
    distance = pickle.loads(pickle.dumps(Distance(0.5, 0.01)))
    assert (distance, distance.error_bound, distance.describe()) == (0.5, 0.01, "0.5 ± 0.01")


@pytest.mark.parametrize("documented", [pr.wasserstein, pr.InputError])
def test_the_examples_in_the_docstrings(documented):
    (example,) = doctest.DocTestFinder().find(documented)
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted and not outcome.failed


@pytest.mark.slow
def test_pot_is_imported_on_need_and_leaves_tensor_libraries_to_the_program(tmp_path):
    for library in ("torch", "jax"):
        (tmp_path / f"{library}.py").write_text(f"print('{library}')\nraise ImportError")
    script = """
import os, sys, numpy as np, poissonref as pr
from poissonref.transport import on_arcs
rng = np.random.default_rng(0)
nodes = rng.random((1000, 2))
for count in (2, 10, 30, 100):  # Labels go to their nodes, some of them side by side or to the same one.
    labels = pr.Sources.from_classes(rng.random((count, 2)), np.arange(count) % 5)
    nearest = np.linalg.norm(labels.points[:, None] - nodes, axis=2).argmin(axis=1)
    pr.wasserstein(labels, pr.Sources(nodes[nearest], labels.weights, labels.classes))
print(on_arcs._emd.cache_info().misses)
pr.wasserstein(*(pr.Sources.from_labels(rng.random((500, 2)), rng.random(500)) for _ in range(2)))
print(on_arcs._emd.cache_info().misses, [name for name in os.environ if name.startswith("POT_")])
import ot
print(ot.emd2([1.0], [1.0], [[2.0]]))
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("POT_")}
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.stdout.splitlines() == ["0", "1 []", "torch", "jax", "2.0"], run.stderr


@pytest.mark.slow
def test_ctrl_c_ends_a_long_transport():
    script = """
import signal, numpy as np, poissonref as pr
signal.signal(signal.SIGINT, signal.default_int_handler)
rng = np.random.default_rng(0)
a, b = (pr.Sources.from_labels(rng.random((100_000, 2)), rng.normal(size=100_000)) for _ in range(2))
pr.wasserstein(*(pr.Sources.from_labels(each.points[:500], range(500)) for each in (a, b)))
print(flush=True)
pr.wasserstein(a, b)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()
