"""The transport problem on a given set of arcs, which POT's network simplex method solves."""

import functools
import importlib
import importlib.util
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import ConvergenceError

TOTAL_UNITS = 2**52
"""The most units of mass that may be sent. Floats hold every whole number up to twice this, so POT's sums are exact."""

PIVOTS_AN_ATOM = 10_000  # Far more than a solve takes, so this only ends one that cycles.
_OPTIMAL = 1  # POT's result code. With any other it only warns, and returns a wrong plan.

# POT imports each of these libraries that is installed, which takes seconds, unless its variable is set.
_BACKEND_SWITCHES = {
    "torch": "POT_BACKEND_DISABLE_PYTORCH",
    "jax": "POT_BACKEND_DISABLE_JAX",
    "cupy": "POT_BACKEND_DISABLE_CUPY",
    "tensorflow": "POT_BACKEND_DISABLE_TENSORFLOW",
}
_importing = threading.Lock()


def solve_on_arcs(units: Array, arcs: Array, costs: Array) -> tuple[Array, Array, Array]:
    """min Σ cost · flow over the flows on `arcs` that send the positive `units` to the negative ones.

    The senders are numbered first, and the costs are whole numbers of either sign. Returns the arcs that carry mass,
    their flows, and potentials π with π(sender) − π(receiver) ≤ cost, which is an equality where mass flows. The flows
    are exact. The potentials are floats, good to about 2⁻⁵⁰ · atoms · the largest cost.
    """
    from scipy.sparse import coo_array

    senders = np.count_nonzero(units > 0)
    receivers = len(units) - senders

    # POT multiplies the demands by their total and divides again, which is exact only for a power of two.
    # A spare sender and a spare receiver, joined to nothing but each other, make up the difference.
    spare = TOTAL_UNITS - units[:senders].sum()
    supplies = np.append(units[:senders], spare).astype(np.float64)
    demands = np.append(-units[senders:], spare).astype(np.float64)
    rows = np.append(arcs[:, 0], senders)
    columns = np.append(arcs[:, 1] - senders, receivers)

    # POT takes the costs to be positive. Adding a constant to them all changes no plan.
    least = costs.min()
    entries = np.append(costs - least, 0).astype(np.float64)
    matrix = coo_array((entries, (rows, columns)), shape=(senders + 1, receivers + 1))

    options = {"numItermax": PIVOTS_AN_ATOM * len(units), "log": True, "center_dual": False}
    plan, log = _interruptibly(functools.partial(_emd(), supplies, demands, matrix, **options))
    if log["result_code"] != _OPTIMAL:
        raise unfinished(len(units))

    is_real = plan.row < senders
    used = np.column_stack([plan.row, plan.col + senders])[is_real].astype(np.int64)
    flows = plan.data[is_real].astype(np.int64)
    potentials = np.concatenate([log["u"][:senders] + least, -log["v"][:receivers]])
    return used, flows, potentials


def unfinished(atoms: int) -> ConvergenceError:
    """The error for a solve that reached its limit."""
    return ConvergenceError(
        f"The transport between {atoms:,} atoms stopped before it was optimal. Merge nearby atoms first."
    )


def _interruptibly(call: Callable[[], Any]) -> Any:
    """The result of the call, which runs in a thread of its own: POT does not see Ctrl-C, but a waiting thread does."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result()


@functools.cache
def _emd() -> Callable[..., Any]:
    """POT's solver, imported without the tensor libraries that the program has not imported itself."""
    with _importing:
        switches = [
            switch
            for library, switch in _BACKEND_SWITCHES.items()
            if library not in sys.modules and switch not in os.environ and importlib.util.find_spec(library)
        ]
        if "ot" in sys.modules or not switches:
            return importlib.import_module("ot").emd
        os.environ.update(dict.fromkeys(switches, "1"))
        try:
            return importlib.import_module("ot").emd
        finally:
            # This copy takes no tensors, so it stays ours. A later `import ot` of the program's makes a whole one.
            for switch in switches:
                del os.environ[switch]
            for module in list(sys.modules):
                if module.partition(".")[0] == "ot":
                    del sys.modules[module]
