"""Lipschitz learning on a star: the largest errors that Bungert, Calder and Roith measured."""

import math

import numpy as np
import pandas as pd
from common import error_bars, main, slope
from scipy import stats

import poissonref as pr

PUBLISHED = {2**12: 0.141, 2**13: 0.107, 2**14: 0.0818, 2**15: 0.0615, 2**16: 0.0467}
TRIALS = {2**12: 40, 2**13: 20, 2**14: 12, 2**15: 12, 2**16: 16}
TIPS = np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]])


def aronsson(points):
    """|x|^(4/3) − |y|^(4/3), whose normal derivative is zero on the star's boundary."""
    return abs(points) ** (4 / 3) @ [1, -1]


def bandwidth(m):
    return 3 * math.sqrt(math.log(m) / m)


def errors_on_star(m, trial, add_tips=False):
    """The nodes, and the error at each. The node nearest to each tip has the solution's value there as its label."""
    square = np.random.default_rng([m, trial]).uniform(-1, 1, (4 * m, 2))
    points = square[(abs(square) ** (2 / 3)).sum(axis=1) <= 1]
    graph = pr.Graph(np.vstack([TIPS, points]) if add_tips else points, bandwidth(m))
    labelled = graph.points[graph.nearest(TIPS)]
    labels = pr.Sources.from_labels(labelled, aronsson(labelled))
    u = graph.solve(pr.Problem(pr.Box([-1, -1], [1, 1]), labels, method="lipschitz"))
    return graph.points, u - aronsson(graph.points)


def largest_error(m, trials, add_tips=False):
    """Its mean over the trials, with a 95% interval."""
    largest = [abs(errors_on_star(m, trial, add_tips)[1]).max() for trial in range(trials)]
    mean = np.mean(largest)
    low, high = stats.t.interval(0.95, trials - 1, mean, stats.sem(largest))
    return {"m": m, "eps": bandwidth(m), "trials": trials, "error": mean, "error_low": low, "error_high": high}


def measure(quick):
    sizes = {2**12: 6, 2**13: 4} if quick else TRIALS
    table = pd.DataFrame([largest_error(m, trials) | {"published": PUBLISHED[m]} for m, trials in sizes.items()])
    return {
        "largest error": table,
        "slopes in ε": pd.DataFrame([{name: slope(table["eps"], table[name]) for name in ("error", "published")}]),
        "with the tips as nodes": pd.DataFrame([largest_error(2**12, sizes[2**12], add_tips=True)]),
        "sample": errors_on_star(2**12, 0),
    }


def draw(results, figure):
    left, right = figure.subplots(1, 2)
    points, errors = results["sample"]
    top = abs(errors).max()
    dots = left.scatter(*points.T, c=errors, s=3, cmap="coolwarm", vmin=-top, vmax=top)
    left.set(aspect="equal", xlabel="x", ylabel="y")
    figure.colorbar(dots, label="error at m = 4,096")
    table = results["largest error"]
    error_bars(right, table, "eps", label="measured")
    right.plot(table["eps"], table["published"], "kx", label="published")
    right.set(xlabel="ε", ylabel="mean of the largest error")
    right.legend()


if __name__ == "__main__":
    main(measure, draw)
