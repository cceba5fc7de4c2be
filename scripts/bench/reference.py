"""Time `solve` beside NGSolve, from the problem file to values at a million points.

    python scripts/bench/reference.py [CASE ...]     the ratios, at 1e-8 in the plane, 1e-7 at jumps and 1e-6 in solids
    python scripts/bench/reference.py --search CASE  NGSolve's quickest settings that reach the accuracy
    python scripts/bench/reference.py --plot FILE    error against time, with plain scikit-fem as well

NGSolve is judged at the 200 stored points of each case, which keep away from the sources, where it is least accurate.
It is given the best settings for each case, and makes no error estimate. The targets are ratios of 2 in the plane and 4
in solids, 2 for the evaluation alone, and 1 for the solve alone in the plane. The exit status is 1 if one is missed.
"""

import argparse
import itertools
import os
import sys
import time
import tomllib
from pathlib import Path

import numpy as np
from reference_peers import DRAWN, with_ngsolve, with_skfem

import poissonref as pr

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # For the BLAS that NGSolve loads, whose threads would fight its own.

CASES = Path(__file__).parents[2] / "tests" / "data" / "oracles"
# From --search: the degree, the geometric layers, the widest and finest cells, and the mesher's grading.
SETTINGS = {
    "square_uniform": (10, 8, 0.4, 0.001, 0.5),
    "square_exp": (11, 8, 0.4, 0.01, 0.5),
    "square_wavy": (12, 8, 0.2, 0.01, 0.5),
    "square_edge_and_corner": (10, 8, 0.4, 0.01, 0.5),
    "disk_uniform": (11, 8, 0.2, 0.01, 0.5),
    "disk_rim": (8, 8, 0.2, 0.001, 0.5),
    "disk_two_clusters": (9, 8, 0.2, 0.01, 0.5),
    "lshape": (10, 8, 0.4, 0.01, 0.5),
    "plate_with_hole": (9, 8, 0.4, 0.01, 0.5),
    "square_inclusion": (9, 8, 0.4, 0.01, 0.5),
    "two_moons": (7, 8, 0.2, 0.1, 0.5),
    **dict.fromkeys(["cube_exp", "cube_wavy", "ball_uniform"], (6, 0, 0.2, 0.02, 0.3)),
}
# Where other settings are quicker for the solve alone.
FOR_SOLVING = {
    "square_exp": (11, 8, 0.2, 0.01, 0.5),
    "square_wavy": (10, 8, 0.2, 0.001, 0.5),
    "disk_uniform": (11, 8, 0.4, 0.01, 0.5),
    "disk_rim": (10, 8, 0.4, 0.01, 0.5),
    "disk_two_clusters": (9, 8, 0.2, 0.1, 0.5),
}


class Case:
    def __init__(self, name):
        self.drawn = DRAWN.get(name)
        self.path = next(CASES.rglob(f"{name}.toml"))
        self.table, self.problem = tomllib.loads(self.path.read_text()), pr.Problem.load(self.path)
        self.stored = np.loadtxt(self.path.with_suffix(".csv"), delimiter=",", skiprows=1)
        self.solid = self.problem.domain.dim == 3
        self.tol, self.target = (1e-6, 4) if self.solid else (1e-7 if self.drawn else 1e-8, 2)
        self.allowed = 2e-6 if name == "cube_wavy" else self.tol  # Its data is good to 6e-7.
        self.points = self.problem.sample(1_000_000)

    def run(self, solver, repeats, count=None):
        """The least seconds to solve and to evaluate, and the error at the stored points."""
        times = []
        for _ in range(repeats):
            start = time.perf_counter()
            solution = solver()
            solved = time.perf_counter()
            solution(self.points[:count])
            times.append((solved - start, (time.perf_counter() - solved) * len(self.points) / len(self.points[:count])))
        truth = self.stored[:, -1]
        return *np.min(times, axis=0), abs(solution(self.stored[:, :-1]) - truth).sum() / abs(truth).sum()

    def ours(self, tol, repeats):
        return self.run(lambda: pr.solve(pr.Problem.load(self.path), tol), repeats)

    def peer(self, settings, repeats, count=None):
        return self.run(lambda: with_ngsolve(self.table, *settings, self.drawn), repeats, count)


def search(name):
    """For each kind of mesh, the lowest degree that is accurate enough. A near miss counts, in NGSolve's favour."""
    case = Case(name)
    best = best_solve = (np.inf, None)
    meshes = itertools.product([8, 14], [0.2, 0.4], [0.1, 0.01, 0.001], [0.5])
    if case.solid:
        meshes = itertools.product([0], [0.12, 0.2], [0.04, 0.02], [0.3])
    for mesh in meshes:
        for degree in range(6, 8) if case.solid else range(7, 13):
            solving, evaluating, error = case.peer((degree, *mesh), 1, 100_000)
            print(f"{name} {(degree, *mesh)}: {solving:.2f} + {evaluating:.2f} s, error {error:.1e}", file=sys.stderr)
            if error <= 1.25 * case.allowed:
                best = min(best, (solving + evaluating, (degree, *mesh)))
                best_solve = min(best_solve, (solving, (degree, *mesh)))
            if solving + evaluating >= best[0] and solving >= best_solve[0]:
                break
    print(f'"{name}": {best[1]}, and for the solve alone {best_solve[1]}')


def ratios(names):
    print("| Case | poissonref: solve + evaluate, error | NGSolve | Ratio | Solve alone | Evaluation alone |")
    print("|---|---|---|---|---|---|")
    missed = []
    for name in names:
        case = Case(name)
        repeats = 2 if case.solid else 4
        ours = case.ours(case.tol, repeats)
        peer = case.peer(SETTINGS[name], repeats)
        peer_solving = min(peer[0], case.peer(FOR_SOLVING[name], repeats, 1)[0]) if name in FOR_SOLVING else peer[0]
        whole = sum(peer[:2]) / sum(ours[:2])
        solving = peer_solving / ours[0]
        evaluating = peer[1] / ours[1]
        cells = ["{:.3f} + {:.2f} s, {:.1e}".format(*run) for run in (ours, peer)]
        print(f"| {name} | {cells[0]} | {cells[1]} | {whole:.1f} | {solving:.2f} | {evaluating:.0f} |", flush=True)
        targets = {
            "error": ours[2] <= case.allowed,
            "ratio": whole >= case.target,
            "solve alone": case.solid or solving >= 1,
            "evaluation alone": evaluating >= 2,
        }
        missed += [f"{name} ({target})" for target, is_met in targets.items() if not is_met]
    if missed:
        print("Missed:", ", ".join(missed))
    return not missed


def plot(path):
    import matplotlib.pyplot as plt

    names = ["square_wavy", "lshape"]
    figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
    for name, panel in zip(names, axes, strict=True):
        case = Case(name)
        lines = {
            "poissonref": [case.ours(tol, 3) for tol in (1e-3, 1e-4, 1e-6, 1e-8)],
            "NGSolve, graded by hand": [case.peer((degree, *SETTINGS[name][1:]), 2) for degree in (3, 5, 7, 9, 11)],
            "scikit-fem P4, Dirac load": [
                case.run(lambda c=case, n=cells: with_skfem(c.problem, n), 1, 20_000) for cells in (100, 1000, 8000)
            ],
        }
        for (label, runs), marker in zip(lines.items(), "os^", strict=True):
            solving, evaluating, errors = np.transpose(runs)
            panel.loglog(solving + evaluating, errors, marker=marker, label=label)
        panel.set(title=name, xlabel="seconds from the problem to a million values")
    axes[0].set_ylabel("relative ℓ¹ error")
    axes[1].legend(loc="lower right")
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(SETTINGS))
    parser.add_argument("--search", action="store_true")
    parser.add_argument("--plot")
    arguments = parser.parse_args()
    if arguments.plot:
        plot(arguments.plot)
    elif arguments.search:
        for name in arguments.cases:
            search(name)
    else:
        sys.exit(not ratios(arguments.cases))
