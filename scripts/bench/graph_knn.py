"""Time building kNN graphs in many coordinates, beside faiss's flat index and SciPy's k-d tree.

    python scripts/bench/graph_knn.py [CASE ...] [--cpu]

faiss searches in single precision for a few neighbours more, which are ranked again in double precision. The tree is
the peer where there is a period or the intrinsic dimension is low. Both must give our graph. The exit status is 1 if a
target is missed.
"""

import argparse
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

import poissonref as pr

SPARE = 2
"""The further candidates that faiss is asked for. With none, its rounding changes the graph."""

RANKED_VALUES = 2**16
"""The candidates are ranked in blocks of this many coordinates, which stay in the processor's cache."""


def flat_index(points, k, period):
    import faiss

    single = (points - points.mean(axis=0)).astype(np.float32)
    candidates = faiss.knn(single, single, k + 1 + SPARE)[1]
    step = 1 + RANKED_VALUES // (candidates.shape[1] * points.shape[1])
    for start in range(0, len(points), step):
        block = candidates[start : start + step]
        offsets = points[block] - points[start : start + step, None]
        block[:] = np.take_along_axis(block, np.vecdot(offsets, offsets).argsort(axis=1), axis=1)
    return candidates[:, 1 : k + 1]


def tree(points, k, period):
    """The queries are in the tree's own order, which halves their time."""
    search = KDTree(points, balanced_tree=False, boxsize=period)
    found = np.empty((len(points), k), np.intp)
    found[search.indices] = search.query(points[search.indices], range(2, k + 2), workers=-1)[1]
    return found


def normal(n, coordinates, rng):
    return rng.normal(size=(n, coordinates))


def uniform(n, coordinates, rng):
    return rng.random((n, coordinates))


def mixture(n, coordinates, rng):
    """Ten overlapping clusters whose variance falls from axis to axis, as after a principal component analysis."""
    centres = rng.normal(size=(10, coordinates))[rng.integers(10, size=n)]
    return (centres + rng.normal(size=(n, coordinates))) / np.sqrt(1 + np.arange(coordinates))


def surface(n, coordinates, rng):
    return np.sin(rng.random((n, 2)) @ rng.normal(size=(2, coordinates)))


class Case(NamedTuple):
    cloud: Callable
    n: int
    coordinates: int
    k: int = 10
    peer: Callable = flat_index
    period: float | None = None
    speedup: float = 1


CASES = {
    "normal-20": Case(normal, 70_000, 20),
    "mixture-50": Case(mixture, 50_000, 50, k=20),
    "uniform-784": Case(uniform, 10_000, 784),
    "surface-100": Case(surface, 30_000, 100, peer=tree, speedup=0.8),  # Here we use the same tree.
    "torus-8": Case(uniform, 30_000, 8, peer=tree, period=1.0),
}


def ours(points, k, period):
    return pr.Graph.knn(points, k, period=period)


def theirs(search, points, k, period):
    n = len(points)
    columns = search(points, k, period).ravel()
    directed = sparse.csr_array((np.ones(n * k, bool), columns, np.arange(0, n * k + 1, k)), (n, n))
    return directed.maximum(directed.T)


def beside_peer(case, clock):
    arguments = case.cloud(case.n, case.coordinates, np.random.default_rng(0)), case.k, case.period
    start = clock()
    graph = ours(*arguments)
    seconds = clock() - start

    start = clock()
    joined = theirs(case.peer, *arguments)
    peer_seconds = clock() - start

    wrong = ((graph.matrix() > 0) != joined).nnz
    speedup = peer_seconds / seconds
    text = f"ours {seconds:.3g} s; {case.peer.__name__} {peer_seconds:.3g} s; {wrong} entries differ"
    return f"{text}; {speedup:.1f} times as fast (target {case.speedup})", speedup >= case.speedup and not wrong


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, which gives no credit for threads")
    arguments = parser.parse_args()
    for load_code in (ours, flat_index):
        load_code(normal(2000, 40, np.random.default_rng(0)), 10, None)
    missed = False
    for name in arguments.cases or CASES:
        text, met = beside_peer(CASES[name], time.process_time if arguments.cpu else time.perf_counter)
        print(f"{name:12} {'met   ' if met else 'MISSED'} {text}", flush=True)
        missed |= not met
    return missed


if __name__ == "__main__":
    sys.exit(main())
