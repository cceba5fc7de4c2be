"""Time Poisson learning with wide smooth kernels, beside CG with FINUFFT's products and beside the uniform kernel.

    python scripts/bench/wide_kernels.py [CASE ...] [--cpu] [--exact]

Times include building the graph. Each solution is checked against the graph equation, which plain NumPy writes out at
a sample of the nodes. The exit status is 1 if a target is missed.
"""

import argparse
import itertools
import math
import sys
import time
from typing import NamedTuple
from unittest import mock

import graph_cases
import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

import poissonref as pr
from poissonref.base.compiled import thread_count
from poissonref.graph.weights.smooth import quick

TOL = 1e-8
SPEEDUP = 2  # Over CG with FINUFFT.
CHECKED_NODES = 50

PROFILES = {
    "uniform": np.ones_like,
    "untruncated": lambda t: np.exp(-40 * t * t),
    "gaussian": lambda t: np.exp(-4 * t * t),
    "1/(1+t²)": lambda t: 1 / (1 + t * t),
    "cos(πt/2)": lambda t: np.cos(np.pi * t / 2),
    "exp(−t)": lambda t: np.exp(-t),
}
NAMED = ("uniform", "untruncated", "gaussian")


class Case(NamedTuple):
    cloud: str
    n: int
    eps: float
    kernels: tuple[str, ...] = ("gaussian", "1/(1+t²)")
    slowdown: float = 4  # The target, beside the uniform kernel.

    def make(self):
        points, _, dim, nodes = graph_cases.make(self.cloud, self.n, 1)
        return points, self.eps, dim, nodes


SINGER = Case("square", 200_000, 0.2)
CASES = {
    "square": Case("square", 200_000, 0.2, tuple(PROFILES)[2:]),
    "cube": Case("cube", 200_000, 0.2, tuple(PROFILES)[2:]),
    "clusters": Case("clusters", 200_000, 0.13),
    "sphere": Case("sphere", 200_000, 0.2),
    "wide-sphere": Case("sphere", 200_000, 0.4, slowdown=math.inf),  # No grid helps on a surface, so it has no target.
    "square-million": Case("square", 10**6, 0.155),
    "cube-million": Case("cube", 10**6, 0.155),
}


def ours(points, eps, dim, nodes, kernel):
    graph = pr.Graph(points, eps, kernel if kernel in NAMED else PROFILES[kernel], dim)
    return graph.poisson(pr.Sources(points[nodes], [1, -1]), tol=TOL)


def with_finufft(points, eps, nodes, tolerance, upsampling, threads, tol=TOL):
    """CG with a diagonal preconditioner for exp(−40t²). One plan serves both transforms of every product."""
    import finufft

    # The period and the modes are the least at which the kernel and its transform have fallen to the tolerance.
    rate = 40 / eps**2
    depth = -math.log(tolerance)
    period = np.ptp(points, axis=0).max() + math.sqrt(depth / rate)
    half = math.ceil(period * math.sqrt(rate * depth) / math.pi)
    waves = 2 * np.pi / period * np.arange(-half, half)
    along_axis = math.sqrt(math.pi / rate) / period * np.exp(-(waves**2) / (4 * rate))
    spectrum = np.outer(along_axis, along_axis)

    order = np.lexsort((points[:, 0], np.floor(points[:, 1] * half / period)))  # Near points are near in memory.
    plan = finufft.Plan(1, spectrum.shape, eps=tolerance, upsampfac=upsampling, nthreads=threads)
    plan.setpts(*np.ascontiguousarray(2 * np.pi / period * points[order].T))

    def product(u):
        return plan.execute_adjoint(spectrum * plan.execute(u.astype(complex))).real

    n = len(points)
    degree = product(np.ones(n))
    laplacian = LinearOperator((n, n), lambda u: degree * u - product(u), dtype=float)
    jacobi = LinearOperator((n, n), lambda r: r / (degree - 1), dtype=float)
    solution = np.empty(n)
    solution[order], _ = cg(laplacian, (order == nodes[0]) * 1.0 - (order == nodes[1]), rtol=tol, M=jacobi, maxiter=500)
    return solution


def timed(clock, function, *arguments, repeats=1):
    """The least time, and the result."""
    times = []
    for _ in range(repeats):
        start = clock()
        result = function(*arguments)
        times.append(clock() - start)
    return min(times), result


def difference(u, v, nodes):
    """The largest difference of two solutions over their largest value, up to a scale and a constant."""
    u, v = ((w - w.mean()) / (w[nodes[0]] - w[nodes[1]]) for w in (u, v))
    return abs(u - v).max() / abs(v).max()


def require_equation(u, points, eps, nodes, kernel):
    """Stop unless u is the weighted mean of its neighbours, up to one load with both signs at the labels."""
    checked = np.concatenate([nodes, np.setdiff1d(np.arange(CHECKED_NODES), nodes)])
    sums = []
    for node in checked:
        t = np.linalg.norm(points - points[node], axis=1) / eps
        weights = PROFILES[kernel](t[t <= 1])
        sums.append((weights @ (u[node] - u[t <= 1]), weights.sum()))
    image, degree = np.transpose(sums)
    image[:2] = image[0] + image[1]
    if not abs(image / degree).max() <= TOL * abs(u).max():
        raise SystemExit(f"The solution for {kernel} does not satisfy the equation.")


def beside_finufft(clock):
    """The peer has its quickest settings among those that come within twice the tolerance of the true solution."""
    points, eps, dim, nodes = SINGER.make()
    truth = with_finufft(points, eps, nodes, tolerance=1e-13, upsampling=2.0, threads=1, tol=1e-11)
    require_equation(truth, points, eps, nodes, "untruncated")
    seconds, u = timed(clock, ours, points, eps, dim, nodes, "untruncated", repeats=3)

    runs = []
    for upsampling, threads in itertools.product((2.0, 1.25), {1, thread_count()}):
        for tolerance in (1e-6, 1e-7, 1e-8, 1e-9):
            peer_seconds, v = timed(clock, with_finufft, points, eps, nodes, tolerance, upsampling, threads)
            if difference(v, truth, nodes) <= 2 * TOL:
                runs.append((peer_seconds, tolerance, upsampling, threads))
                break
    _, tolerance, upsampling, threads = min(runs)
    peer_seconds, _ = timed(clock, with_finufft, points, eps, nodes, tolerance, upsampling, threads, repeats=3)
    error = difference(u, truth, nodes)
    text = (
        f"untruncated {seconds:.3g} s, error {error:.0e}; FINUFFT {peer_seconds:.3g} s (tolerance {tolerance:g}, "
        f"upsampling {upsampling}, threads {threads}); {peer_seconds / seconds:.1f} times as fast (target {SPEEDUP})"
    )
    yield text, peer_seconds >= SPEEDUP * seconds and error <= TOL


def beside_uniform(case, clock, exact):
    points, eps, dim, nodes = case.make()
    repeats = 2 if case.n < 10**6 else 1
    uniform, _ = timed(clock, ours, points, eps, dim, nodes, "uniform", repeats=repeats)
    for kernel in case.kernels:
        seconds, u = timed(clock, ours, points, eps, dim, nodes, kernel)
        require_equation(u, points, eps, nodes, kernel)
        ratio = seconds / uniform
        text = f"{kernel} {seconds:.3g} s; {ratio:.1f} times uniform's {uniform:.3g} s (target {case.slowdown})"
        error = 0.0
        if exact and kernel in NAMED:
            with mock.patch.object(quick, "LEAST_EDGES", math.inf):
                error = difference(u, ours(points, eps, dim, nodes, kernel), nodes)
            text += f"; {error:.0e} from the solution with exact products"
        yield text, ratio <= case.slowdown and error <= TOL


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(["singer", *CASES]))
    parser.add_argument("--cpu", action="store_true", help="measure CPU time, and not elapsed time")
    parser.add_argument("--exact", action="store_true", help="also solve with the Gaussian's exact products")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter

    for kernel in NAMED:  # Load the compiled loops.
        ours(*Case("square", 20_000, 0.3).make(), kernel)
    missed = False
    for name in arguments.cases or ["singer", *CASES]:
        rows = beside_finufft(clock) if name == "singer" else beside_uniform(CASES[name], clock, arguments.exact)
        for text, met in rows:
            print(f"{name:14} {'met   ' if met else 'MISSED'} {text}", flush=True)
            missed |= not met
    return missed


if __name__ == "__main__":
    sys.exit(main())
