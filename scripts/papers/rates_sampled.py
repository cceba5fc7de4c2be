"""The random graphs of `main_rates.py`: their errors at the theorem's ε, and at the ε that is best."""

import functools
import json
import math

import numpy as np
import pandas as pd
from common import DENSITIES, minimum, two_labels

import poissonref as pr

PERIODIC_DENSITIES = {"constant": None, "variable": "exp(sin(2*pi*x)/2)"}
"""The variable one has the contrast of exp(x) on the unit box."""

HALF_PERIOD = 0.5
NORMS = (1, 1.25, 2)

REFERENCE_TOL = {1: 1e-8, 2: 1e-7}
SOLID_TOL = 2e-5
GRAPH_TOL = 1e-5
"""Each is far below every error that is measured with it."""

LEAST_KEPT = 0.99
"""A split graph is solved on its largest piece if that has this share of the nodes, and else counts as a failure."""

FIRST_NEIGHBOURS = 64
"""Where the search for the best ε starts."""


class Journal:
    """Results by their settings. With a folder, each is appended to a file, from which a later run takes it."""

    def __init__(self, folder):
        self._path = folder and folder / "results.jsonl"
        self._known = {}
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            self._path.touch()
            for line in self._path.read_text().splitlines():
                key, result = json.loads(line)
                self._known[tuple(key)] = result

    def result(self, function, *settings):
        key = (function.__name__, *settings)
        if key not in self._known:
            self._known[key] = function(*settings)
            if self._path:
                with self._path.open("a") as file:
                    print(json.dumps([key, self._known[key]]), file=file)
        return self._known[key]


@functools.cache
def problem_and_reference(dim, domain, density):
    is_torus = domain == "torus"
    box = pr.Box([0] * dim, [1] * dim, periodic=is_torus)
    problem = pr.Problem(box, two_labels(dim).sources, (PERIODIC_DENSITIES if is_torus else DENSITIES)[density])
    return problem, pr.solve(problem, tol=REFERENCE_TOL.get(dim, SOLID_TOL))


@functools.lru_cache(maxsize=32)
def sample_and_limit(dim, domain, density, n, trial):
    """The points of one trial, which every ε shares, and the continuum solution there."""
    problem, reference = problem_and_reference(dim, domain, density)
    points = problem.sample(n, seed=[0, n, trial])
    return points, reference(points)


def trial_errors(dim, domain, density, n, trial, eps):
    """The errors of one graph: ℓᵖ over all nodes and without the labelled ones, and the relative ℓ¹ error."""
    problem, _ = problem_and_reference(dim, domain, density)
    points, limit = sample_and_limit(dim, domain, density, n, trial)
    storage = "unstored" if dim > 3 else "auto"  # Once its loops are compiled, that is quicker at every size.
    graph = pr.Graph(points, eps, storage=storage, period=problem.domain.period)
    kept_share = np.bincount(graph.components).max() / n
    if kept_share < LEAST_KEPT:
        return {"relative": math.inf, "kept": kept_share}

    graph, kept = graph.largest_component()
    error = graph.solve(problem, tol=GRAPH_TOL) - limit[kept]
    unlabelled = error.copy()
    unlabelled[graph.nearest(problem.sources.points)] = 0
    errors = {"relative": graph.norm(error, 1) / graph.norm(limit[kept], 1), "kept": kept_share}
    for p in NORMS:
        errors[f"ℓ{p}"] = graph.norm(error, p)
        errors[f"unlabelled ℓ{p}"] = graph.norm(unlabelled, p)
    return errors


def trials_at(journal, case, n, count, eps):
    """One row for each trial. A case is a dimension, a domain and a density."""
    rows = [journal.result(trial_errors, *case, n, trial, eps) for trial in range(count)]
    return pd.DataFrame(rows).assign(n=n, eps=eps)


def theorem_scale(dim, n):
    return (math.log(n) / n) ** (1 / (3 * dim))


def ball_volume(dim):
    return math.pi ** (dim / 2) / math.gamma(dim / 2 + 1)


def best_bandwidths(journal, case, trial_counts):
    """For each n, the ε with the least median of the relative error, and that error."""
    dim = case[0]
    neighbours = FIRST_NEIGHBOURS
    rows = []
    for n, count in trial_counts.items():
        at_half_period = n * ball_volume(dim) * HALF_PERIOD**dim
        rows.append(_descend(journal, case, n, count, round(math.log2(neighbours / at_half_period))))
        neighbours = 1.5 * rows[-1]["neighbours"]  # It grows slowly with n.
    return pd.DataFrame(rows)


def _descend(journal, case, n, count, rung):
    """Go downhill on a ladder of ε, whose rung 0 is half a period, and whose next rung has twice the neighbours."""
    dim, domain, _ = case
    top = 0 if domain == "torus" else math.inf

    def eps_at(rung):
        return HALF_PERIOD * 2 ** (rung / dim)

    def error_at(rung):
        return trials_at(journal, case, n, count, eps_at(rung))["relative"].median() if rung <= top else math.inf

    rung = min(rung, top)
    while error_at(rung + 1) < error_at(rung) or (math.isinf(error_at(rung)) and rung < top):
        rung += 1
    while error_at(rung - 1) < error_at(rung):
        rung -= 1

    around = (rung - 1, rung, rung + 1)
    errors = [error_at(step) for step in around]
    if np.isfinite(errors).all():
        eps, error = minimum([eps_at(step) for step in around], errors)
    else:  # At half a period, or next to a graph that is split.
        eps, error = eps_at(rung), error_at(rung)
    kept = trials_at(journal, case, n, count, eps_at(rung))["kept"].min()
    return {"n": n, "eps": eps, "neighbours": n * ball_volume(dim) * eps**dim, "error": error, "least kept": kept}
