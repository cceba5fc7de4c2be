"""The cost of a row, in CPU seconds on one thread, once the code is compiled.

Each run of a call is in a fork, so nothing is cached from the run before, and its memory is the growth of that process.
The memory of a command is its whole peak.
"""

import multiprocessing
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from row import MEMORY_GROWTH

MEGABYTE = 1e6 if sys.platform == "darwin" else 1e6 / 1024  # In the unit of `ru_maxrss`.
MOST_RUNS = 3
ENOUGH_SECONDS = 0.3  # No further run starts after this long.

# Growth is measured from at least these, since less is lost in the noise.
LEAST_SECONDS = 0.005
LEAST_MEGABYTES = 20

# A child's peak starts at the size of its parent, so a command is started by this small one.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""

_inherited = []  # The call of the next fork, since a closure cannot be sent to it.


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Figure(NamedTuple):
    name: str
    value: float
    limit: float


class Result(NamedTuple):
    size: int
    cost: Cost
    figures: list[Figure]


class Program:
    """Python with these arguments, in place of a call. `before` clears away what an earlier run has left."""

    def __init__(self, *arguments, before=lambda: None):
        self.arguments = arguments
        self.before = before

    def run(self):
        self.before()
        done = subprocess.run([sys.executable, "-c", LAUNCHER, *self.arguments], capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"python {' '.join(self.arguments)} failed:\n{done.stderr}")
        seconds, peak = map(float, done.stdout.split())
        return Cost(seconds, peak / MEGABYTE), "compiling" in done.stderr.lower()

    def cost(self):
        cost, has_compiled = self.run()
        return self.run()[0] if has_compiled else cost


def _peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MEGABYTE


def _run_inherited():
    before = _peak()
    start = time.process_time()
    _inherited[0]()
    return Cost(time.process_time() - start, _peak() - before)


def _cost_of_one_run(call):
    if isinstance(call, Program):
        return call.cost()
    _inherited[:] = [call]
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(_run_inherited).result()


def cost(call):
    """That of the quickest of a few runs."""
    runs = []
    while len(runs) < MOST_RUNS and sum(run.seconds for run in runs) < ENOUGH_SECONDS:
        runs.append(_cost_of_one_run(call))
    return min(runs)


def _small_cost(row, size):
    """Load the libraries and the compiled code of both sides, and then time ours if it has a size."""
    ours, other = row.make(size)
    if isinstance(ours, Program):
        return cost(ours) if size else None
    ours()
    other()
    return cost(row.make(size)[0]) if size else None


def measure(row, shrink=1):
    """The cost at the larger size, and the figures that have limits. The first is the ratio to the peer or floor."""
    size = row.size and max(row.size // shrink, min(row.size, 2))
    small = _small_cost(row, size)
    ours, other = map(cost, row.make(10 * size))
    figures = [Figure("ratio", ours.seconds / other.seconds, row.limit)]
    if small:
        figures += [
            Figure("growth of time", ours.seconds / max(small.seconds, LEAST_SECONDS), row.growth),
            Figure("growth of memory", ours.megabytes / max(small.megabytes, LEAST_MEGABYTES), MEMORY_GROWTH),
        ]
    return Result(10 * size, ours, figures)
