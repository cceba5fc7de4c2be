"""Time every public function and command at a size and at ten times that size, beside a peer or a floor.

    python scripts/bench/everything [GROUP ...] [--match WORD] [--shrink FACTOR]

Each group is a file of rows, and gives one table in Markdown. `timing.py` has the method and `row.py` the limits. Rows
that are past a limit are listed on standard error, and make the exit status 1.
"""

import os

os.environ.update(dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"))

import argparse
import contextlib
import importlib
import sys
import tempfile

from timing import measure

GROUPS = {
    "meshes": "Meshes and mesh files",
    "shapes": "Polygons, implicit and mapped domains",
    "domains": "Questions to a domain",
    "problems": "Labels, densities and samples",
    "label_files": "Tables",
    "solves": "The limit of Poisson learning",
    "limits": "The limits of the other methods",
    "references": "Using a reference",
    "graphs": "Graphs and their calculus",
    "learning": "Methods on a graph",
    "comparisons": "Comparing",
    "transport": "W₁ and stability",
    "pictures": "Pictures",
    "studies": "Studies",
    "commands": "Commands",
}
COLUMNS = "Call", "Size", "Seconds", "MB", "Beside", "Ratio", "Growth: time, memory"


def rounded(value):
    return f"{value:.2g}" if value < 10 else f"{value:.0f}"


def cells(row, result):
    ratio, *growths = (rounded(figure.value) for figure in result.figures)
    size = f"{result.size:,} {row.unit}" if result.size else ""
    cost = result.cost
    return row.name, size, f"{cost.seconds:.3f}", f"{cost.megabytes:.0f}", row.beside, ratio, ", ".join(growths)


def print_line(entries):
    print("| " + " | ".join(entries) + " |", flush=True)


def run_group(name, match, shrink):
    """Print its table, and return a sentence for each figure that is past its limit."""
    rows = [row for row in importlib.import_module(name).rows() if match in row.name]
    if rows:
        print(f"\n### {GROUPS[name]}\n")
        print_line(COLUMNS)
        print("|---" * len(COLUMNS) + "|")
    faults = []
    for row in rows:
        result = measure(row, shrink)
        print_line(cells(row, result))
        faults += [
            f"{name}: {row.name}: the {figure.name} is {rounded(figure.value)}, and its limit {figure.limit}."
            for figure in result.figures
            if figure.value > figure.limit
        ]
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--match", default="", metavar="WORD", help="only the rows whose name has this word")
    parser.add_argument("--shrink", type=int, default=1, metavar="FACTOR", help="divide the sizes, for a quick look")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}")
    faults = []
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in options.groups or GROUPS:
            faults += run_group(name, options.match, options.shrink)
    for fault in faults:
        print(fault, file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
