"""Time building a graph and solving on it, beside the best of AMGCL, pyamg and SciPy CG.

    python scripts/bench/graph.py [CASE ...] [--cpu] [--graphlearning] [--without-amgcl]

Each solver runs in a process of its own, after a small run that loads its code. Memory is that process's peak.
The exit status is 1 if a target is missed.

The peers' matrix is built with SciPy's k-d tree, and that counts towards their time as our build does towards ours.
AMGCL has no wheel, and so is not in the extra `peers`. With a C++ compiler and Boost's headers (Debian's libboost-dev):

    pip install setuptools wheel pybind11
    CFLAGS="-O3 -march=native" CXXFLAGS="-O3 -march=native" pip install --no-build-isolation pyamgcl
"""

import argparse
import functools
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import graph_cases
import graph_solvers
import numpy as np


class Case(NamedTuple):
    cloud: str
    n: int
    neighbours: float
    speedup: float = 0
    memory_share: float = 1
    kernel: str = "uniform"


class Options(NamedTuple):
    clock: Callable[[], float]
    peers: tuple[str, ...]


class Run(NamedTuple):
    solver: str
    seconds: float
    gigabytes: float
    solution: np.ndarray

    def __str__(self):
        return f"{self.solver} {self.seconds:.3g} s, {self.gigabytes:.2f} GB"


CASES = {
    "square-40": Case("square", 200_000, 40, 7),
    "square": Case("square", 200_000, 50, 10),
    "strip": Case("strip", 200_000, 50, 6),
    "clusters": Case("clusters", 200_000, 50, 6),
    "sphere": Case("sphere", 200_000, 50, 6),
    "cube": Case("cube", 200_000, 70, 3),
    "uniform": Case("square", 100_000, 1000, 12, 0.2),
    "epanechnikov": Case("square", 100_000, 1000, 6, 0.2, "epanechnikov"),
    "gaussian": Case("square", 100_000, 1000, 3, 0.2, "gaussian"),
}


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def measure(solver, case, options, repeats):
    """The quickest of some runs. "peers" gives the quickest peer."""
    runs, warm = [], min(2 * case.neighbours, 1000)
    for n in (5000, *[case.n] * repeats):
        points, eps, dim, nodes = graph_cases.make(case.cloud, n, case.neighbours if n == case.n else warm)

        def report(name, seconds, solution, n=n):
            if n == case.n:
                runs.append(Run(name, seconds, peak_memory(), solution[:: 1 + n // 10**5].copy()))

        if solver == "peers":
            names = options.peers[:: 1 if case.neighbours > 500 else -1]
            graph_solvers.peers(points, eps, nodes, case.kernel, names, report, options.clock)
        else:
            start = options.clock()
            solution = getattr(graph_solvers, solver)(points, eps, dim, nodes, case.kernel)
            report(solver, options.clock() - start, solution)
    return min(runs, key=lambda run: run.seconds)


@functools.cache
def run(solver, case, options, repeats=1):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, solver, case, options, repeats).result()


def beside_peers(case, options, graphlearning):
    repeats = 1 if case.neighbours > 500 else 4
    ours, peer = run("ours", case, options, repeats), run("peers", case, options, repeats)
    shapes = [(u - u.mean()) / u.std() for u in (ours.solution, peer.solution)]
    if abs(shapes[0] - shapes[1]).max() > 1e-4:
        raise SystemExit(f"The solutions differ on {case}.")
    speedup, share = peer.seconds / ours.seconds, ours.gigabytes / peer.gigabytes
    text = f"{ours}; {peer}; {speedup:.1f} times as fast (target {case.speedup}) in {share:.2f} of the memory"
    if graphlearning and case.neighbours < 500:
        text += f"; {run('graphlearning', case, options)}"
    return text, speedup >= case.speedup and share < case.memory_share


def square_edges(case):
    """The expected number of ordered pairs within ε in the unit square."""
    eps = (case.neighbours / (np.pi * case.n)) ** 0.5
    return case.n**2 * (np.pi * eps**2 - 8 / 3 * eps**3 + eps**4 / 2)


def theorem(options):
    case, small = Case("square", 10**6, np.pi * 0.155**2 * 10**6), CASES["uniform"]
    ours, peer = run("ours", case, options), run("peers", small, options, 1)
    ratio = square_edges(case) / ours.seconds / (square_edges(small) / peer.seconds)
    text = f"{ours}; {ratio:.0f} times the edges a second of {peer} (target 200, in under 1 GB)"
    return text, ratio >= 200 and ours.gigabytes < 1


def ten_million(options):
    small = run("ours", Case("square", 10**6, 50), options, 2)
    large = run("ours", Case("square", 10**7, 50), options)
    ratio = large.seconds / small.seconds
    text = f"{large}; {ratio:.1f} times a million's {small.seconds:.3g} s (target 15, in under 6 GB)"
    return text, ratio <= 15 and large.gigabytes < 6


def main():
    scaling = {"theorem": theorem, "ten-million": ten_million}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join([*CASES, *scaling]))
    parser.add_argument("--graphlearning", action="store_true", help="also time GraphLearning where it fits")
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, which gives no credit for threads")
    parser.add_argument("--without-amgcl", action="store_true", help="leave out the strongest peer")
    arguments, missed = parser.parse_args(), False
    peers = graph_solvers.PRECONDITIONERS if arguments.without_amgcl else graph_solvers.PEERS
    options = Options(time.process_time if arguments.cpu else time.perf_counter, tuple(peers))
    for name in arguments.cases or [*CASES, *scaling]:
        if name in scaling:
            text, met = scaling[name](options)
        else:
            text, met = beside_peers(CASES[name], options, arguments.graphlearning)
        print(f"{name:13} {'met   ' if met else 'MISSED'} {text}", flush=True)
        missed |= not met
    return missed


if __name__ == "__main__":
    sys.exit(main())
