"""Calder and García Trillos: the errors of the eigenvalues 2 and 6 of the sphere, on kNN graphs and on ε-graphs."""

import math
import sys

import numpy as np
import pandas as pd
from common import error_bars, main
from scipy import stats
from tqdm import tqdm

import poissonref as pr

SPECTRUM = pr.Problem(pr.Sphere([0, 0, 0], 1), method=pr.Method("spectrum", count=9))
DENSITY = 1 / (4 * math.pi)
EIGENSPACES = {2: slice(1, 4), 6: slice(4, 9)}

TRIALS = {4096: 100, 8192: 50, 16_384: 24, 32_768: 10, 65_536: 6, 131_072: 4}
QUICK_TRIALS = {4096: 6}

PUBLISHED_TRIALS = 100
PUBLISHED = {
    ("kNN", 2): (0.0865, 0.0717, 0.0589, 0.0492, 0.0400, 0.0322),
    ("kNN", 6): (0.2175, 0.1471, 0.0985, 0.0731, 0.0499, 0.0336),
    ("ε", 2): (0.0792, 0.0564, 0.0364, 0.0261, 0.0183, 0.0132),
    ("ε", 6): (0.3384, 0.2539, 0.1911, 0.1468, 0.1114, 0.0848),
}


def neighbour_count(n):
    """The paper's k, which counts the point itself: the largest whole number below n^(2/3)."""
    return max(k for k in range(n) if k**3 < n**2)


def eigenvalues(n, trial):
    """Those of both graphs, in the paper's scaling.

    The kNN graph's Laplacian tends to −Δ/ρ, and the ε-graph's to −ρΔ. The paper's scale has n for our n − 1, and its k
    for our k − 1.
    """
    points = SPECTRUM.sample(n, seed=[n, trial])
    k = neighbour_count(n)
    nearest = pr.Graph.knn(points, k - 1, dim=2)
    balls = pr.Graph(points, eps=nearest.network.bandwidths().min(), dim=2)
    return {
        "kNN": nearest.solve(SPECTRUM).eigenvalues * DENSITY * (n - 1) / n * ((k - 1) / k) ** 2,
        "ε": balls.solve(SPECTRUM).eigenvalues / DENSITY * (n - 1) / n,
    }


def summary(errors, published):
    """The mean with its 95% interval, and the chance of so large a difference from the published mean."""
    count = len(errors)
    mean = np.mean(errors)
    spread = np.std(errors, ddof=1)
    half_width = stats.t.ppf(0.975, count - 1) * spread / math.sqrt(count)
    standard_errors = (mean - published) / (spread * math.sqrt(1 / count + 1 / PUBLISHED_TRIALS))
    return {
        "trials": count,
        "published": published,
        "error": mean,
        "error_low": mean - half_width,
        "error_high": mean + half_width,
        "t": standard_errors,
        "p": 2 * stats.t.sf(abs(standard_errors), count - 1),
    }


def measure(quick):
    rows = []
    for place, (n, trials) in enumerate((QUICK_TRIALS if quick else TRIALS).items()):
        found = [eigenvalues(n, trial) for trial in tqdm(range(trials), f"n = {n:,}", disable=not sys.stderr.isatty())]
        for (graph, exact), published in PUBLISHED.items():
            errors = [abs(values[graph][EIGENSPACES[exact]] - exact).mean() for values in found]
            rows.append({"graph": graph, "eigenvalue": exact, "n": n, **summary(errors, published[place])})
    return {"mean absolute errors": pd.DataFrame(rows).sort_values(["graph", "eigenvalue", "n"])}


def draw(results, figure):
    table = results["mean absolute errors"]
    for axes, (graph, rows) in zip(figure.subplots(1, 2, sharey=True), table.groupby("graph"), strict=True):
        for exact, curve in rows.groupby("eigenvalue"):
            error_bars(axes, curve, "n", label=f"λ = {exact}", linestyle="none")
            axes.plot(curve["n"], curve["published"], "k--", linewidth=1, label="published" if exact == 2 else None)
        axes.set(title=f"{graph} graph", xlabel="n", ylabel="mean absolute error")
        axes.legend()


if __name__ == "__main__":
    main(measure, draw)
