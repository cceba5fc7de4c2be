"""The optimal plan between a few atoms, by successive shortest paths.

Every `compare` moves some labels to their nodes. That takes a millisecond here, where importing POT takes 0.5 s, or
1.4 s beside scikit-learn. SciPy's `linprog` is no way out, since it works to a tolerance of 1e-7.
"""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.compiled import bare, inner
from .lengths import LONGEST, all_arcs, in_whole_length_units, whole_lengths

MAX_WORK = 2**24  # Paths times pairs of atoms. So many take about a tenth as long as POT's import.
MAX_PAIRS = 2**17  # For more, POT's solve on few arcs is quicker than measuring them all.
_UNREACHED = 2 * LONGEST  # Longer than any arc, and so than any shortest path.


class _Routes(NamedTuple):
    """The shortest paths that are known to the atoms of one side."""

    distances: Array
    previous: Array  # The atom of the other side that comes before on the path.
    is_news: Array  # Whether the distance has fallen since it was last passed on.

    @classmethod
    def unknown(cls, count: int) -> "_Routes":
        return cls(np.full(count, _UNREACHED), np.zeros(count, dtype=np.int64), np.zeros(count, dtype=bool))


def plan_of_few(points: Array, units: Array, period: Array | None = None) -> tuple[Array, Array] | None:
    """The arcs (sender, receiver) of an optimal plan and their units of mass, or None if that is too much work.

    A part of a plan that is optimal for the mass that it moves stays so when more is sent along a shortest path.
    """
    senders = np.flatnonzero(units > 0)
    receivers = np.flatnonzero(units < 0)
    pairs = len(senders) * len(receivers)
    if pairs > MAX_PAIRS:
        return None

    arcs = all_arcs(senders, receivers)
    lengths = whole_lengths(*in_whole_length_units(points, period), arcs).reshape(len(senders), len(receivers))
    supplies = units[senders]
    demands = -units[receivers]
    flows = np.zeros_like(lengths)

    def send(path: list[int]) -> None:
        """Send all that fits along sender, receiver, sender, …, receiver. A step to a sender takes mass back."""
        forwards = (path[0::2], path[1::2])
        backwards = (path[2::2], path[1:-1:2])
        mass = min(supplies[path[0]], demands[path[-1]], *flows[backwards])
        flows[forwards] += mass
        flows[backwards] -= mass
        supplies[path[0]] -= mass
        demands[path[-1]] -= mass

    # Mass that goes to its nearest receiver cannot go cheaper. For labels and their nodes, that is nearly all of it.
    for sender, nearest in enumerate(lengths.argmin(axis=1)):
        send([sender, nearest])

    most_paths = MAX_WORK // pairs
    if np.count_nonzero(supplies) + np.count_nonzero(demands) > most_paths:  # Each of these needs about one path.
        return None
    for _ in range(most_paths):
        if not supplies.any():
            is_used = flows.ravel() > 0
            return arcs[is_used], flows.ravel()[is_used]
        send(_shortest_path(lengths, flows, int(supplies.argmax()), demands > 0))
    return None


def _shortest_path(lengths: Array, flows: Array, start: int, is_open: Array) -> list[int]:
    """The path from the sender `start` to the nearest receiver that is open."""
    senders, receivers = (_Routes.unknown(count) for count in lengths.shape)
    senders.distances[start] = 0
    senders.is_news[start] = True
    _bellman_ford(lengths, flows, senders, receivers)

    receiver = int(np.where(is_open, receivers.distances, _UNREACHED).argmin())
    reverse = [receiver, receivers.previous[receiver]]
    while reverse[-1] != start:
        receiver = senders.previous[reverse[-1]]
        reverse += [receiver, receivers.previous[receiver]]
    return reverse[::-1]


@bare
def _bellman_ford(lengths: Array, flows: Array, senders: _Routes, receivers: _Routes) -> None:
    """Shorten the routes until none can be. They go along any arc, and back along one with mass, for −length."""
    is_settled = False
    while not is_settled:
        is_settled = True
        for i in range(lengths.shape[0]):
            if senders.is_news[i]:
                senders.is_news[i] = False
                for j in range(lengths.shape[1]):
                    _offer(receivers, j, senders.distances[i] + lengths[i, j], i)
        for j in range(lengths.shape[1]):
            if receivers.is_news[j]:
                receivers.is_news[j] = False
                is_settled = False
                for i in range(lengths.shape[0]):
                    if flows[i, j] > 0:
                        _offer(senders, i, receivers.distances[j] - lengths[i, j], j)


@inner
def _offer(routes: _Routes, atom: int, distance: int, previous: int) -> None:
    if distance < routes.distances[atom]:
        routes.distances[atom] = distance
        routes.previous[atom] = previous
        routes.is_news[atom] = True
