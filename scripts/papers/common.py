"""What the scripts of this folder share: a command line, two standard problems, and small fits."""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

import poissonref as pr
from poissonref.study.report.rates import label_log_axes

DENSITIES = {"constant": None, "variable": "exp(x)"}


def two_labels(dim, density=None, apart=0.5):
    """The unit cube, with labels +1 and −1 on the line through its centre along x."""
    points = np.full((2, dim), 0.5)
    points[:, 0] += [-apart / 2, apart / 2]
    return pr.Problem(pr.Box([0] * dim, [1] * dim), pr.Sources.from_labels(points, [1, -1]), density)


def study(problem, folder, name, **table):
    """A study, kept in its own part of `folder` if there is one."""
    return pr.run_study(problem, folder and folder / name, progress=sys.stderr.isatty(), title=name, **table)


def slope(x, y):
    """The least-squares slope of log y against log x."""
    return float(np.polyfit(np.log(x), np.log(y), 1)[0])


def minimum(x, y):
    """Where y is least, and its value there: the vertex of a parabola in the logarithms, through three points."""
    middle = int(np.argmin(y))
    if middle in (0, len(y) - 1):
        raise ValueError("The minimum is at the end of the range.")
    parabola = np.polyfit(*np.log([x, y])[:, middle - 1 : middle + 2], 2)
    vertex = -parabola[1] / (2 * parabola[0])
    return float(np.exp(vertex)), float(np.exp(np.polyval(parabola, vertex)))


def error_bars(axes, rows, x, measure="error", **style):
    """Rows of a study's summary, with their 95% intervals."""
    bars = abs(rows[[f"{measure}_low", f"{measure}_high"]].to_numpy().T - rows[measure].to_numpy())
    axes.errorbar(rows[x], rows[measure], bars, **{"marker": "o", "markersize": 4, "capsize": 2} | style)
    axes.set(xscale="log", yscale="log")


def save_picture(draw, results, path):
    """Draw the results. A PNG is reduced to 256 colours, which keeps the manual small."""
    figure = Figure(figsize=(10.5, 3.7), layout="constrained")
    draw(results, figure)
    for axes in figure.axes:
        label_log_axes(axes)
    figure.savefig(path, dpi=110)
    if path.suffix == ".png":
        Image.open(path).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def show(results):
    """Print each table of the results."""
    for name, table in results.items():
        if isinstance(table, pd.DataFrame):
            cells = table.map(lambda cell: f"{cell:.4g}" if isinstance(cell, float) else str(cell))
            print(f"\n{name}\n{cells.to_string(index=False)}")


def main(measure, draw, resumable=False):
    """Run `measure(quick)`, or `measure(quick, folder)` if it is made of studies, then print and draw its results."""
    parser = argparse.ArgumentParser(description=sys.modules[measure.__module__].__doc__)
    parser.add_argument("--quick", action="store_true", help="the small size that the tests run")
    parser.add_argument("--picture", type=Path, help="where to draw the results, as .png or .pdf")
    if resumable:
        parser.add_argument("--out", type=Path, help="a folder that keeps the trials, so that a stopped run goes on")
    options = parser.parse_args()
    results = measure(options.quick, *([options.out] if resumable else []))
    show(results)
    if options.picture:
        save_picture(draw, results, options.picture)
