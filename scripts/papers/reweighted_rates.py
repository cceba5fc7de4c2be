"""The rates at which the properly weighted method and PWLL reach their limits, beside that of Poisson learning."""

import pandas as pd
from common import DENSITIES, error_bars, main, study, two_labels

import poissonref as pr

METHODS = {"Poisson": "poisson", "Properly weighted": "properly", "PWLL": "pwll"}
GRAPHS = {"ε-graph": {"eps": "1.3 * n^(-1/3)"}, "kNN graph": {"k": "2 * n^(1/3)"}}
SIZES = {"ε-graph": [5000, 20_000, 80_000, 320_000], "kNN graph": [5000, 20_000, 80_000]}


def measure(quick, folder=None):
    plain = two_labels(2, DENSITIES["variable"])
    summaries = {}
    rows = []
    for graph, size in GRAPHS.items():
        for title, method in METHODS.items():
            problem = pr.Problem(plain.domain, plain.sources, DENSITIES["variable"], method=method)
            table = {"n": [600, 8000], "trials": 2} if quick else {"n": SIZES[graph], "trials": 5}
            found = study(problem, folder, f"{method}-{next(iter(size))}", tol=1e-4, **size, **table)
            summaries[graph, title] = found.summary
            errors = found.summary["relative_error"]
            rows.append(
                {
                    "graph": graph,
                    "method": title,
                    "first error": errors.iloc[0],
                    "last error": errors.iloc[-1],
                    "slope in n": found.fit("n", "relative_error"),
                    "last amplitude": found.summary["amplitude"].iloc[-1],
                }
            )
    return {"summaries": summaries, "relative ℓ¹ errors": pd.DataFrame(rows)}


def draw(results, figure):
    for axes, graph in zip(figure.subplots(1, 2, sharey=True), GRAPHS, strict=True):
        for title in METHODS:
            error_bars(axes, results["summaries"][graph, title], "n", "relative_error", label=title)
        first = results["summaries"][graph, "Poisson"]
        guide = 1.5 * first["relative_error"].iloc[0] * (first["n"] / first["n"].iloc[0]) ** (-1 / 3)
        axes.plot(first["n"], guide, "k--", linewidth=1, label="slope −1/3")
        axes.set(title=graph, xlabel="n")
    figure.axes[0].set(ylabel="relative ℓ¹ error")
    figure.axes[0].legend(fontsize=8)


if __name__ == "__main__":
    main(measure, draw, resumable=True)
