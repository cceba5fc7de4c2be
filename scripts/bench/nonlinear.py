"""Time the nonlinear methods on a graph, beside GraphLearning run to the same accuracy.

    python scripts/bench/nonlinear.py [CASE ...] [--whole]

The unit square has ten labelled points, and a node 40 neighbours. Both sides are given their graph, and times are those
of the processor. GraphLearning's own stopping rules bound no error, so its sweeps go on until they are within 1e-8 of
our solution. That takes minutes: without --whole, they stop once the target is met twice over.
The exit status is 1 if a target is missed.
"""

import argparse
import math
import sys
import time
from typing import NamedTuple

import graphlearning
import numpy as np
from graphlearning import cextensions
from scipy import sparse

import poissonref as pr

TOL = 1e-8
NEIGHBOURS = 40
LABELS = 10
SWEEPS = 50  # Between two looks at the error.


class Case(NamedTuple):
    method: pr.Method
    kernel: str
    n: int
    speedup: float


CASES = {
    "lipschitz-gaussian": Case(pr.Method("lipschitz"), "gaussian", 10_000, 20),
    "lipschitz": Case(pr.Method("lipschitz"), "uniform", 100_000, 2),
    "game": Case(pr.Method("game", p=4), "uniform", 100_000, 2),
    "eikonal": Case(pr.Method("eikonal", p=1), "uniform", 100_000, 2),
    "eikonal-2": Case(pr.Method("eikonal", p=2), "uniform", 10_000, 2),
}


def timed(function, *arguments, **options):
    start = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - start


def experiment(case, n):
    """The graph and the problem. The first nodes are the labelled ones."""
    rng = np.random.default_rng(0)
    points = rng.random((n, 2))
    values = np.zeros(LABELS) if case.method.is_distance else np.linspace(-0.5, 0.5, LABELS)
    problem = pr.Problem(pr.Box([0, 0], [1, 1]), pr.Sources.from_labels(points[:LABELS], values), method=case.method)
    return pr.Graph(points, math.sqrt(NEIGHBOURS / (math.pi * n)), case.kernel), problem


def peer_graph(graph):
    """GraphLearning's graph, with the nodes sorted into strips, which speeds it up. Also each node's place in it."""
    order = np.lexsort([graph.points[:, 0], graph.points[:, 1] // graph.eps])
    weights = graph.matrix()[order][:, order]
    weights = sparse.csr_matrix(weights - sparse.diags_array(weights.diagonal()))
    return graphlearning.graph(weights), np.argsort(order)


def peer_marching(case, graph, ours):
    peer, places = peer_graph(graph)
    p = case.method.parameters["p"]
    source = graph.kernel.moment(p) * graph.eps**p * (graph.n - 1) / 2
    u, seconds = timed(peer.peikonal, places[:LABELS], f=source, p=p)
    return abs(u[places] - ours).max() / ours.max(), seconds


def peer_sweeps(case, graph, ours, most_seconds):
    """The loop behind its `amle` and `plaplace`, which goes on from where it stopped."""
    peer, places = peer_graph(graph)
    p = case.method.parameters.get("p", math.inf)
    alpha = 1 / (1 + graph.kernel.sigma * (p - 2))
    is_weighted = case.kernel != "uniform"
    u = np.zeros(graph.n)
    problem = peer.J, peer.I, peer.V, places[:LABELS].astype(np.int32), ours[:LABELS].copy()
    settings = float(SWEEPS), 0.0, 0.0, float(is_weighted), alpha, 1 - alpha
    seconds = 0.0
    while (error := abs(u[places] - ours).max()) > TOL and seconds < most_seconds:
        seconds += timed(cextensions.lip_iterate, u, *problem, *settings)[1]
    return error, seconds


def run(case, whole):
    graph, problem = experiment(case, 2000)
    graph.solve(problem)  # Loads the code.
    graph, problem = experiment(case, case.n)
    ours, seconds = timed(graph.solve, problem, tol=TOL)
    if case.method.is_distance:
        error, peer_seconds = peer_marching(case, graph, ours)
        if error > TOL:
            raise SystemExit(f"The solutions differ by {error:.2g} on {case}.")
    else:
        error, peer_seconds = peer_sweeps(case, graph, ours, math.inf if whole else 2 * case.speedup * seconds)
    speedup = peer_seconds / seconds
    peer = f"GraphLearning {peer_seconds:.3g} s, {'still ' if error > TOL else ''}{error:.1e} off"
    ratio = f"{'over ' if error > TOL else ''}{speedup:.3g} times as fast (target {case.speedup})"
    return f"n = {case.n:,}: {seconds:.3g} s; {peer}; {ratio}", speedup >= case.speedup


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--whole", action="store_true", help="run GraphLearning's sweeps to the end")
    arguments = parser.parse_args()
    missed = False
    for name in arguments.cases or CASES:
        text, met = run(CASES[name], arguments.whole)
        print(f"{name:18} {'met   ' if met else 'MISSED'} {text}", flush=True)
        missed |= not met
    return missed


if __name__ == "__main__":
    sys.exit(main())
