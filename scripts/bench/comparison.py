"""The cost of a comparison beside the evaluation of the reference, and of W₁ beside POT on all pairs.

python scripts/bench/comparison.py [errors] [report] [transport] [growth]
"""

import resource
import sys
import time

import numpy as np

import poissonref as pr

N = 1_000_000
PAIR = pr.Sources.from_labels([[-0.5, 0], [0.5, 0]], [1, -1])


def best_times(calls, repeats=7):
    """The least time of each call. They take turns, so that all meet the same machine."""
    times = np.empty((repeats, len(calls)))
    for repeat, call in np.ndindex(times.shape):
        start = time.perf_counter()
        calls[call]()
        times[repeat, call] = time.perf_counter() - start
    return times.min(axis=0)


def problems():
    classes = pr.Sources.from_classes(np.random.default_rng(0).random((20, 2)), np.arange(20) % 5)
    yield "disk, uniform", pr.Problem(pr.Ball([0, 0], 1), PAIR)
    yield "disk, 1 + x/2", pr.Problem(pr.Ball([0, 0], 1), PAIR, "1 + x/2")
    yield "square, 5 classes", pr.Problem(pr.Box([0, 0], [1, 1]), classes, "exp(x)")
    yield "interval", pr.Problem(pr.Box([-1], [1]), pr.Sources([-0.5, 0.5], [1, -1]))
    yield "cube", pr.Problem(pr.Box([-1] * 3, [1] * 3), pr.Sources([[-0.5, 0, 0], [0.5, 0, 0]], [1, -1]))


def error_times(problem):
    reference, points = pr.solve(problem), problem.sample(N)
    values = 1.05 * reference(points)

    def errors(*settings):
        comparison = pr.compare(reference, points, values)
        return [comparison.error(*setting) for setting in settings]

    return best_times([lambda: reference(points), lambda: errors((1,), (2,)), lambda: errors((1.5, False))])


def errors():
    """The target is 1.5 times the evaluation."""
    print(f"{'a million values':20}{'evaluation':>12}{'ℓ¹ and ℓ²':>12}{'ℓ^1.5, unlabelled':>20}")
    for name, problem in problems():
        evaluation, both, unlabelled = error_times(problem)
        print(f"{name:20}{evaluation:10.3f} s{both / evaluation:10.2f} ×{unlabelled / evaluation:18.2f} ×", flush=True)


def report():
    """The whole printed table, diagnosis included, beside building and solving the graph."""
    problem = pr.Problem(pr.Ball([0, 0], 1), PAIR, "1 + x/2")
    reference = pr.solve(problem)
    for n in (N // 10, N):
        print("n = {:>9,}: build and solve {:.2f} s, table {:.2f} s".format(n, *report_times(reference, n)))


def report_times(reference, n):
    points, eps = reference.problem.sample(n), (50 / n) ** 0.5
    graph = pr.Graph(points, eps)
    values = graph.poisson(PAIR)
    return best_times(
        [lambda: pr.Graph(points, eps).poisson(PAIR), lambda: str(pr.compare(reference, graph, values))], 2
    )


def clouds(n):
    """Pairs of clouds of about n points each, with their masses."""
    rng = np.random.default_rng(0)

    def even(coordinates=2):
        return rng.random((n, coordinates))

    def unequal():
        return np.exp(rng.normal(size=n))

    equal = np.ones(n)
    blobs = rng.uniform(0.2, 0.8, (5, 2))[rng.integers(5, size=n)] + 0.04 * rng.normal(size=(n, 2))
    side = round(n**0.5)
    grid = np.indices((side, side)).reshape(2, -1).T / side
    yield "square, equal masses", even(), equal, even(), equal
    yield "square, unequal masses", even(), unequal(), even(), unequal()
    yield "five blobs to a square", blobs, equal, even(), equal
    yield "squares apart", even(), equal, even() + [3, 0], equal
    yield "grid to a turned grid", grid, np.ones(side**2), grid @ [[0.8, 0.6], [-0.6, 0.8]], np.ones(side**2)
    yield "grid to a shifted grid", grid, np.ones(side**2), grid + [0.503, 0], np.ones(side**2)
    yield "cube, unequal masses", even(3), unequal(), even(3), unequal()
    yield "10 coordinates, equal masses", even(10), equal, even(10), equal
    yield "10 coordinates, unequal masses", even(10), unequal(), even(10), unequal()


def cpu_time(call, *arguments):
    """The result of the call, and the seconds that it took on all threads together."""
    start = time.process_time()
    result = call(*arguments)
    return result, time.process_time() - start


def by_few_arcs(x, sent, y, received):
    hub = np.full((1, x.shape[1]), -1.0)  # It balances each measure, and cancels between the two.
    a = pr.Sources(np.vstack([x, hub]), np.append(sent / sent.sum(), -1))
    b = pr.Sources(np.vstack([y, hub]), np.append(received / received.sum(), -1))
    return pr.wasserstein(a, b)


def on_all_pairs(x, sent, y, received):
    import ot
    from scipy.spatial.distance import cdist

    cost, log = ot.emd2(sent / sent.sum(), received / received.sum(), cdist(x, y), numItermax=10**9, log=True)
    assert log["result_code"] == 1
    return cost


def load_code():
    _, *cloud = next(clouds(500))
    by_few_arcs(*cloud)


def transport():
    """The target is twice the speed of POT on all pairs."""
    load_code()
    print(f"{'W₁, 5,000 atoms a side':32}{'CPU time':>10}{'all pairs':>11}{'ratio':>7}{'difference':>12}")
    for name, *cloud in clouds(5000):
        distance, seconds = cpu_time(by_few_arcs, *cloud)
        peer_distance, peer_seconds = cpu_time(on_all_pairs, *cloud)
        difference = abs(distance / peer_distance - 1)
        print(f"{name:32}{seconds:8.2f} s{peer_seconds:9.2f} s{peer_seconds / seconds:7.1f}{difference:12.0e}")


def growth():
    """Ten times the atoms have a hundred times the pairs. The target for the memory, run alone, is under 2 GB."""
    load_code()
    print(f"{'W₁, CPU time':32}{'5,000':>10}{'50,000':>10}{'growth':>8}")
    for (name, *small), (_, *large) in zip(clouds(5000), clouds(50_000), strict=True):
        _, before = cpu_time(by_few_arcs, *small)
        _, after = cpu_time(by_few_arcs, *large)
        print(f"{name:32}{before:8.2f} s{after:8.1f} s{after / before:8.0f}", flush=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    print(f"The process peaked at {peak:.2f} GB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (growth, transport, errors, report)}
    for name in sys.argv[1:] or parts:
        parts[name]()
