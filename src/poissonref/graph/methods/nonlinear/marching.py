"""Fast marching for Σ_y w_xy m(y) (u(x) − u(y))₊ᵖ = 1.

A node's equation holds only lower values, so the nodes are settled in rising order, each from those before it. That is
exact. To solve the equation again for each new neighbour would cost the square of the degree. So a node waits under a
lower bound of its value, which is cheap to keep, and its equation is solved when that bound comes up.
"""

from typing import NamedTuple

import numpy as np

from ....base.arrays import Array
from ....base.compiled import bare
from .edges import Edges
from .heap import Heap, empty_heap, offer, take_least

ROUNDING = 4 * np.finfo(float).eps
"""The error that one node's equation adds, relative to its value."""


class _Front(NamedTuple):
    """What is known of the nodes that are not settled."""

    lowest: Array  # The value of the first neighbour that was settled.
    trial: Array  # The root of the equation when it was last solved. Further neighbours can only lower it.
    total: Array  # The left side of the equation at `trial`, with the neighbours that are settled now.
    is_solved: Array  # No neighbour has come since.
    is_open: Array  # Neither held nor settled.
    steps: Array  # The mean number of nodes through which the value depends on a label.


def march(edges: Edges, masses: Array, p: float, nodes: Array, values: Array) -> tuple[Array, float]:
    """u with these `values` ≥ 0 on these `nodes`, and a bound on its rounding errors relative to the largest value."""
    n = len(masses)
    front = _Front(np.empty(n), np.full(n, np.inf), np.empty(n), np.zeros(n, bool), np.ones(n, bool), np.zeros(n))
    front.trial[nodes] = values
    front.is_solved[nodes] = True
    front.is_open[nodes] = False
    u = np.full(n, np.inf)
    _march(edges, masses, p, front, empty_heap(n), u)
    return u, ROUNDING * float(front.steps.max())


@bare
def _march(edges: Edges, masses: Array, p: float, front: _Front, heap: Heap, u: Array) -> None:
    for x in range(len(u)):
        if not front.is_open[x]:
            offer(heap, np.uint32(x), front.trial[x])
    while heap.size[0]:
        x = take_least(heap)
        if not front.is_solved[x]:
            _solve_at(x, edges, masses, p, front, u)
            if heap.size[0] and heap.keys[0] < front.trial[x]:
                offer(heap, x, front.trial[x])
                continue
        u[x] = front.trial[x]
        front.is_open[x] = False

        for e in range(edges.starts[x], edges.starts[x + 1]):
            y = edges.ends[e]
            if not front.is_open[y] or front.trial[y] <= u[x]:
                continue
            weight = edges.weights[e] * masses[x]
            if front.trial[y] == np.inf:
                front.lowest[y] = u[x]
                front.trial[y] = u[x] + 1 / _power(weight, 1 / p)
                front.total[y] = 1.0
            else:
                front.total[y] += weight * _power(front.trial[y] - u[x], p)
            front.is_solved[y] = False
            # Below `trial`, no term falls more slowly than that of the lowest neighbour.
            rise = (front.trial[y] - front.lowest[y]) / _power(front.total[y], 1 / p)
            offer(heap, y, front.lowest[y] + rise)


@bare
def _solve_at(x: int, edges: Edges, masses: Array, p: float, front: _Front, u: Array) -> None:
    """Newton's method on the p-th root of the left side, which is convex, so the iterates fall to the solution."""
    lowest = front.lowest[x]
    rise = front.trial[x] - lowest
    while True:
        total = slope = heights = steps = 0.0
        for e in range(edges.starts[x], edges.starts[x + 1]):
            y = edges.ends[e]
            height = u[y] - lowest
            if height < rise:
                share = edges.weights[e] * masses[y] * _power(rise - height, p - 1)
                total += share * (rise - height)
                slope += share
                heights += share * height
                steps += share * front.steps[y]
        if slope == 0:  # The rise is below the rounding of the value.
            break
        front.steps[x] = 1 + steps / slope
        previous = rise
        rise = (heights + _power(total, 1 - 1 / p)) / slope
        if p == 1 or not rise < (1 - ROUNDING) * previous:
            break
    front.trial[x] = lowest + rise
    front.total[x] = 1.0
    front.is_solved[x] = True


@bare(forceinline=True)
def _power(base: float, exponent: float) -> float:
    """base^exponent, quickly for the exponents that p = 1 and p = 2 need."""
    if exponent == 1:
        return base
    if exponent == 0:
        return 1.0
    if exponent == 2:
        return base * base
    return np.sqrt(base) if exponent == 0.5 else base**exponent
