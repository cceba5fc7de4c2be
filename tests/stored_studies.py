"""The studies in data/studies-format-1. Run as a script with release 0.1.0, this file writes them."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
from symmetric_cases import ELL, by_an_ulp, circle, exactly, quad_ring, stretched_grid

import poissonref as pr

FOLDER = Path(__file__).parent / "data" / "studies-format-1"
TABLE = {"n": [200, 400], "eps": "2.5 * connectivity", "trials": 3, "tol": 1e-3, "progress": False}
CALLS = []
OPTIONS = {"factor": 1.0}


def users_solver(points, eps, sources):
    CALLS.append(len(points))
    return OPTIONS["factor"] * pr.Graph(points, eps).poisson(sources)


def posed(domain, place, nudge, density=None):
    return pr.Problem(domain, pr.Sources(nudge(place), [1, -1]), density)


INSIDE = [[0.3, 0.5], [0.7, 0.4]]
ON_RING = [[1.5, 0.1], [-1.5, 0.2]]
# The problem, the settings, and whether today's samples are the ones that were stored.
STUDIES = {
    "box": (lambda f: posed(pr.Box(*f([[0, 0], [1, 1]])), INSIDE, f), {"p": [1, 2], "heat_steps": [0, 2]}, True),
    "ball": (lambda f: posed(pr.Ball([0, 0], float(f(1))), INSIDE, f, "1 + x/2"), {"solver": users_solver}, True),
    "ell": (lambda f: posed(pr.Polygon(f(ELL)), INSIDE, f), {"include_labels": True}, True),
    "diamond": (lambda f: posed(pr.Polygon(f(circle(4, 2))), ON_RING, f), {}, False),
    "curved": (lambda f: posed(quad_ring(f, 8, curved=True), ON_RING, f), {"solver": users_solver}, False),
    "quads": (lambda f: posed(stretched_grid("quad", [1, 1])(f), INSIDE, f), {}, True),
    "callable": (
        lambda f: posed(pr.Box(*f([[0, 0], [1, 1]])), INSIDE, f, lambda x: np.exp(x[:, 0] + x[:, 1] / 2)),
        {"solver": users_solver},
        True,
    ),
}


def run(name, out, nudged=False, **changes):
    problem, settings, _ = STUDIES[name]
    return pr.run_study(problem(by_an_ulp(1) if nudged else exactly), out, **TABLE | settings | changes)


if __name__ == "__main__":
    for name in STUDIES:
        with tempfile.TemporaryDirectory() as out:
            run(name, out)
            derived = shutil.ignore_patterns(".lock", "figures", "report.html", "s*s.csv", "summary.csv", "table.tex")
            shutil.copytree(out, FOLDER / name, ignore=derived)
