"""Clusters that deep valleys of the coefficient all but cut off from each other.

A factorisation finds a valley's conductance as a difference of entries from the clusters, and loses it to rounding.
So each cluster is tied down at a vertex of its own, and the conductances between those are found without subtracting.
"""

from collections.abc import Callable

import numpy as np

from ...base.arrays import Array
from ...base.groups import groups_of_rows

_DEEP = 1e7  # Across a valley that conducts this much less than a cluster, a factorisation keeps half of its digits.
_STEP = 100.0  # Between the levels at which clusters are looked for.
_MOST = 64  # Each costs a solve and a vector. Conjugate gradients are left to find any weaker ones.


def find_pins(cells: Array, strengths: Array, anchor: int, of_cells: Array | float = np.inf) -> Array:
    """The strongest vertex of each cluster. The first is in the cluster that is best joined to the vertex `anchor`.

    The strengths `of_cells` show a valley that is one cell wide, and so has no weak vertex.
    """
    if not strengths.min() > 0:
        raise np.linalg.LinAlgError("rounding has left a vertex without stiffness")
    least = min(strengths.min(), np.min(of_cells))
    if strengths.max() < _DEEP * least:
        return np.array([strengths.argmax()])
    order = np.argsort(-strengths, kind="stable")
    levels = np.exp(np.arange(np.log(strengths.max() / _DEEP), np.log(least), -np.log(_STEP)))
    weakest = np.minimum(strengths[cells].min(axis=1), of_cells)
    pins = order[:1]
    first = None
    for level in levels:
        parts = groups_of_rows(len(strengths), cells[weakest >= level])
        summits = order[np.unique(parts[order], return_index=True)[1]]
        pins = np.union1d(pins, summits[strengths[summits] >= _DEEP * level / _STEP])
        if first is None and summits[parts[anchor]] in pins:
            first = summits[parts[anchor]]
    first = order[0] if first is None else first
    return np.append(first, order[np.isin(order, pins) & (order != first)])[:_MOST]


def released(
    solve: Callable[[Array], Array], size: int, pins: Array, springs: Array, leaks: Array | None = None
) -> Callable[[Array], Array]:
    """From the solver for a matrix with a spring at each pin, the solver for that with only the first spring.

    The springs' far ends move to where the pins are, so that they pull no more. That is a small network's equation.
    A matrix with the row sums `leaks` keeps no spring, since those join the network to the ground.
    """
    pulls = np.zeros((size, len(pins)))
    pulls[pins, np.arange(len(pins))] = springs
    shapes = solve(pulls)  # Each is near 1 on its own cluster, and tiny but accurate on the others.
    conductances = abs(springs[:, None] * shapes[pins])
    conductances = (conductances + conductances.T) / 2
    if leaks is not None:  # The ground becomes the first node.
        conductances = np.pad(conductances, (1, 0))
        conductances[0, 1:] = conductances[1:, 0] = abs(leaks @ shapes)

    def solve_released(load: Array) -> Array:
        tied = solve(load)
        currents = springs[:, None] * tied[pins]
        if leaks is None:
            return tied + shapes @ _potentials(conductances, currents, springs[0])
        return tied + shapes @ _potentials(conductances, np.pad(currents, ((1, 0), (0, 0))), np.inf)[1:]

    return solve_released


def _potentials(conductances: Array, currents: Array, spring: float) -> Array:
    """Solve a network whose first node is tied to zero by a spring. Eliminating a node only adds positive numbers."""
    conductances = conductances.copy()
    currents = currents.copy()
    totals = np.zeros(len(currents))
    for node in range(len(currents) - 1, 0, -1):
        links = conductances[node, :node]
        totals[node] = links.sum()
        conductances[:node, :node] += np.outer(links, links / totals[node])
        currents[:node] += np.outer(links / totals[node], currents[node])
    potentials = np.empty(currents.shape)
    potentials[0] = currents[0] / spring
    for node in range(1, len(currents)):
        potentials[node] = (currents[node] + conductances[node, :node] @ potentials[:node]) / totals[node]
    return potentials
