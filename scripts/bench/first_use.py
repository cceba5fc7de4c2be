"""Measure how long the first use of each feature compiles.

    python scripts/bench/first_use.py [WORD ...]

The first run starts from an empty cache. Each other feature starts from the cache that the first run leaves, in a
process of its own. Times are the CPU seconds spent in numba's compiler.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numba.core import event

import poissonref as pr

SQUARE = pr.Box([0, 0], [1, 1])
PAIR = pr.Sources.from_labels([[0.3, 0.4], [0.7, 0.6]], [1, -1])


def experiment(problem, n=20_000, **graph):
    graph = (pr.Graph.knn if "k" in graph else pr.Graph)(problem.sample(n), dim=problem.domain.dim, **graph)
    problem = problem.replace(limit=graph.limit)
    return str(pr.compare(pr.solve(problem), graph, graph.solve(problem)))


def first_run():
    labels = pr.Sources.from_labels([[-0.5, 0], [0.5, 0]], [1, -1])
    experiment(pr.Problem(pr.Ball([0, 0], 1), labels, "1 + x/2"), 100_000, eps=0.1)


def in_a_box(dim, eps):
    labels = pr.Sources.from_labels([[0.3] * dim, [0.7] * dim], [1, -1])
    experiment(pr.Problem(pr.Box([0] * dim, [1] * dim), labels), eps=eps)


def on_the_graph(problem):
    pr.Graph(problem.sample(20_000), 0.03).solve(problem)


def with_method(name, labels=PAIR, boundary=None, **parameters):
    return pr.Problem(SQUARE, labels, method=pr.Method(name, **parameters), boundary=boundary)


def both_sides(name, **arguments):
    return lambda: experiment(with_method(name, **arguments), eps=0.03)


def on_the_square(density=None, **graph):
    return lambda: experiment(pr.Problem(SQUARE, PAIR, density), **graph)


FEATURES = {
    "The first run": first_run,
    "A solid": lambda: in_a_box(3, 0.2),
    "Five dimensions": lambda: in_a_box(5, 0.7),
    "A density that jumps": on_the_square("where(hypot(x - 0.3, y - 0.5) < 0.2, 4, 1)", eps=0.1),
    "An implicit domain": lambda: pr.solve(pr.Problem(pr.Implicit("x^4 + y^4 < 1", [-2, -2], [2, 2]), PAIR)),
    "A polygon": lambda: pr.solve(pr.Problem(pr.Polygon([[0, 0], [2, 0], [1, 0.5], [1, 1], [0, 1]]), PAIR)),
    "A periodic box": lambda: experiment(
        pr.Problem(pr.Box([0, 0], [1, 1], periodic=True), PAIR), eps=0.1, period=[1, 1]
    ),
    "The Gaussian kernel": on_the_square(n=100_000, eps=0.15, kernel="gaussian"),
    "A kNN graph": on_the_square(k=20),
    "A kNN graph in 20 coordinates": lambda: pr.Graph.knn(np.random.default_rng(0).random((20_000, 20)), 10).degree,
    "Singer's Gaussian": lambda: pr.Graph(pr.Problem(SQUARE, PAIR).sample(50_000), 0.2, "untruncated").poisson(PAIR),
    "Laplace learning": both_sides("laplace", labels=None, boundary="x*y"),
    "PWLL": both_sides("pwll"),
    "Higher-order learning": both_sides("higher-order", power=2),
    "A spectrum": both_sides("spectrum", labels=None, count=6),
    "The p-Laplacian": both_sides("p-laplace", p=4),
    "The game": lambda: on_the_graph(with_method("game", p=4)),
    "Lipschitz learning": lambda: on_the_graph(with_method("lipschitz")),
    "The eikonal equation": lambda: on_the_graph(with_method("eikonal", p=1)),
    "Stability": lambda: pr.stability(pr.Problem(SQUARE, PAIR), pr.Sources([[0.2, 0.4], [0.7, 0.5]], [1, -1])).constant,
}


class CompileClock(event.Listener):
    """Compiling nests, and numba's lock lets one thread in at a time."""

    seconds = 0.0
    depth = 0

    def on_start(self, _):
        if self.depth == 0:
            self.seconds -= time.thread_time()
        self.depth += 1

    def on_end(self, _):
        self.depth -= 1
        if self.depth == 0:
            self.seconds += time.thread_time()


def compile_seconds(name, cache):
    command = [sys.executable, __file__, "--only", name]
    done = subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": str(cache)}, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return float(done.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD", help="only the features whose name has one of these")
    parser.add_argument("--only", choices=FEATURES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        with event.install_listener("numba:compile", CompileClock()) as clock:
            FEATURES[options.only]()
        print(clock.seconds)
        return

    first, *others = FEATURES
    with tempfile.TemporaryDirectory() as folder:
        shared = Path(folder, first)
        print("| First use of | Compiles for |\n|---|---|")
        print(f"| {first} | {compile_seconds(first, shared):.0f} s |", flush=True)
        for name in others:
            if not options.words or any(word in name for word in options.words):
                cache = shutil.copytree(shared, Path(folder, name))
                print(f"| {name} | {compile_seconds(name, cache):.0f} s |", flush=True)


if __name__ == "__main__":
    main()
