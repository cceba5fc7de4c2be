"""Time building and solving graphs of 100,000 nodes at the theorem's ε in 4, 5 and 8 dimensions, beside SciPy.

    python scripts/bench/graph_dimensions.py [CASE ...] [--cpu]

SciPy runs at a size that it can store, so the measure is edges a second. There the two solutions must agree. Each
solver runs in a process of its own, and memory is that process's peak. The exit status is 1 if a target is missed.
"""

import argparse
import math
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
from graph import peak_memory
from graph_solvers import TOL

NODES = 100_000
PEER_NODES = {4: 12_000, 5: 15_000, 8: 25_000}
"""At these sizes the peer has up to 40 million edges, and takes about 1 GB."""

WARM_NODES = 8000
LEAF_SIZES = (16, 64, 256)
SPEEDUP = 10
GIGABYTES = 2

CASES = {f"{name}-{dim}": (dim, name == "torus") for dim in PEER_NODES for name in ("box", "torus")}


class Run(NamedTuple):
    edges: float
    seconds: float
    gigabytes: float
    solution: np.ndarray

    @property
    def rate(self):
        return self.edges / self.seconds

    def __str__(self):
        return f"{self.edges:.2g} edges in {self.seconds:.1f} s and {self.gigabytes:.2f} GB"


def cloud(dim, periodic, n):
    """Uniform points, and the theorem's ε, which on the torus stops at half a period."""
    eps = (math.log(n) / n) ** (1 / (3 * dim))
    return np.random.default_rng(0).random((n, dim)), min(eps, 0.5) if periodic else eps


def ours(dim, periodic, n, clock):
    import poissonref as pr

    for size in (WARM_NODES, n):
        points, eps = cloud(dim, periodic, size)
        start = clock()
        graph = pr.Graph(points, eps, period=1 if periodic else None, storage="auto" if size == n else "unstored")
        solution = graph.poisson(pr.Sources(points[:2], [1, -1]), tol=TOL)
    return Run(n * graph.neighbours, clock() - start, peak_memory(), solution)


def scipy_cg(dim, periodic, n, clock):
    """With the points in the tree's order, the best size of leaf, and one unsorted triangle of the matrix."""
    from scipy import sparse
    from scipy.sparse.linalg import LinearOperator, cg
    from scipy.spatial import KDTree

    points, eps = cloud(dim, periodic, n)
    search_seconds = []
    for leaf_size in LEAF_SIZES:
        start = clock()
        order = KDTree(points, leaf_size).indices
        tree = KDTree(points[order], leaf_size, boxsize=1 if periodic else None)
        pairs = tree.query_pairs(eps, output_type="ndarray")
        search_seconds.append(clock() - start)

    start = clock()
    entries = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T.astype(np.int32, order="C"))), (n, n))
    entries.has_canonical_format = True  # No pair is repeated, so the rows need no sorting.
    upper = entries.tocsr()
    lower = upper.T
    degree = upper @ np.ones(n) + lower @ np.ones(n)
    laplacian = LinearOperator((n, n), lambda u: degree * u - upper @ u - lower @ u, dtype=float)
    solution = np.empty(n)
    load = (order == 0) * 1.0 - (order == 1)
    solution[order], _ = cg(laplacian, load, rtol=TOL, M=sparse.diags_array(1 / degree))
    return Run(2 * len(pairs), min(search_seconds) + clock() - start, peak_memory(), solution)


def run(solver, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(solver, *arguments).result()


def beside_scipy(dim, periodic, clock):
    peer = run(scipy_cg, dim, periodic, PEER_NODES[dim], clock)
    small = run(ours, dim, periodic, PEER_NODES[dim], clock)
    shapes = [(u - u.mean()) / u.std() for u in (small.solution, peer.solution)]
    if round(small.edges) != peer.edges or abs(shapes[0] - shapes[1]).max() > 1e-4:
        raise SystemExit(f"The graphs or their solutions differ in {dim} dimensions.")
    large = run(ours, dim, periodic, NODES, clock)
    ratio = large.rate / peer.rate
    text = f"{large}; SciPy {peer}; {ratio:.1f} times the edges a second (target {SPEEDUP}, in under {GIGABYTES} GB)"
    return text, ratio >= SPEEDUP and large.gigabytes < GIGABYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, which gives no credit for threads")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter
    missed = False
    for name in arguments.cases or CASES:
        text, met = beside_scipy(*CASES[name], clock)
        print(f"{name:8} {'met   ' if met else 'MISSED'} {text}", flush=True)
        missed |= not met
    return missed


if __name__ == "__main__":
    sys.exit(main())
