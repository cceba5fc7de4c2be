"""The network simplex method for transport, in whole numbers, on arcs that the caller adds as it goes.

Libraries start afresh when the arcs change. Here the basis is kept, which is what makes many small rounds cheap.
"""

import numpy as np

from ..base.arrays import Array
from ..base.compiled import bare, inner

PARENT, FLOW, SIZE, CHILD, NEXT, PREVIOUS, QUEUE = range(7)
BLOCK = 64  # The arcs among which the most negative one enters.
PIVOTS_A_CALL = 4096  # Ctrl-C is seen between calls.


class Basis:
    """A plan on a spanning tree, with `potentials` π such that π(sender) − π(receiver) is the cost of each tree arc.

    The senders are numbered first. At the start all mass passes through a hub, which is `detour` from every atom.
    """

    def __init__(self, units: Array, detour: int) -> None:
        self.senders, hub = int((units > 0).sum()), len(units)
        self.potentials = np.append(np.sign(units) * detour, 0)
        self._tree = tree = np.full((7, hub + 1), -1, dtype=np.int64)
        tree[PARENT, :hub], tree[FLOW, :hub], tree[SIZE, :hub] = hub, abs(units), 1
        tree[NEXT, : hub - 1], tree[PREVIOUS, 1:hub] = np.arange(1, hub), np.arange(hub - 1)
        tree[SIZE, hub], tree[CHILD, hub] = hub + 1, 0

    def improve(self, arcs: Array, costs: Array) -> None:
        """Pivot until none of these arcs (sender, receiver) lowers the cost."""
        done, position = PIVOTS_A_CALL, 0
        while done == PIVOTS_A_CALL:
            done, position = _pivots(self._tree, self.potentials, self.senders, arcs, costs, position)
        self.potentials -= self.potentials[-1]

    def plan(self) -> tuple[Array, Array]:
        """The tree's arcs (sender, receiver) between atoms, and the mass on each."""
        parents, flows = self._tree[PARENT, :-1], self._tree[FLOW, :-1]
        atoms = np.flatnonzero(parents < len(parents))
        return np.sort(np.column_stack([atoms, parents[atoms]]), axis=1), flows[atoms]


@bare
def _pivots(tree: Array, potentials: Array, senders: int, arcs: Array, costs: Array, position: int) -> tuple[int, int]:
    """The number of pivots made, and where in the arcs the search stopped."""
    for done in range(PIVOTS_A_CALL):
        least, entering = 0, -1
        for seen in range(len(arcs)):
            position = position + 1 if position + 1 < len(arcs) else 0
            reduced = costs[position] - potentials[arcs[position, 0]] + potentials[arcs[position, 1]]
            if reduced < least:
                least, entering = reduced, position
            if entering >= 0 and seen >= BLOCK:
                break
        if entering < 0:
            return done, position
        top = _exchange(tree, senders, arcs[entering, 0], arcs[entering, 1])
        _shift(tree, potentials, top, least if top < senders else -least)
    return PIVOTS_A_CALL, position


@inner
def _exchange(tree: Array, senders: int, sender: int, receiver: int) -> int:
    """Send mass round the cycle that the arc closes, and hang the part cut off from that arc. Returns its new top.

    Of the arcs that empty, the last from the apex leaves. Empty arcs then point to the hub, which rules out cycling.
    """
    a, b, mass_a, mass_b, cut_a, cut_b = sender, receiver, 2**62, 2**62, -1, -1
    while a != b:
        if tree[SIZE, a] < tree[SIZE, b]:
            if a < senders and tree[FLOW, a] < mass_a:
                mass_a, cut_a = tree[FLOW, a], a
            a = tree[PARENT, a]
        else:
            if b >= senders and tree[FLOW, b] <= mass_b:
                mass_b, cut_b = tree[FLOW, b], b
            b = tree[PARENT, b]
    apex = a
    top, parent, cut, mass = (
        (receiver, sender, cut_b, mass_b) if mass_b <= mass_a else (sender, receiver, cut_a, mass_a)
    )
    moved, push = tree[SIZE, cut], mass if top < senders else -mass
    _along(tree, senders, top, apex, -push, -moved)
    _along(tree, senders, parent, apex, push, moved)
    node, size = top, moved
    while True:
        above, flow, rest = tree[PARENT, node], tree[FLOW, node], -tree[SIZE, node]
        _hang(tree, node, parent)
        tree[FLOW, node], tree[SIZE, node] = mass, size
        if node == cut:
            return top
        node, parent, mass, size = above, node, flow, rest


@inner
def _along(tree: Array, senders: int, node: int, apex: int, upwards: int, growth: int) -> None:
    """Send mass from a node up to the apex, and change the sizes of the subtrees on the way."""
    while node != apex:
        tree[FLOW, node] += upwards if node < senders else -upwards
        tree[SIZE, node] += growth
        node = tree[PARENT, node]


@inner
def _hang(tree: Array, node: int, parent: int) -> None:
    """Make a node the first child of another parent."""
    before, after = tree[PREVIOUS, node], tree[NEXT, node]
    if before < 0:
        tree[CHILD, tree[PARENT, node]] = after
    else:
        tree[NEXT, before] = after
    if after >= 0:
        tree[PREVIOUS, after] = before
    first = tree[CHILD, parent]
    if first >= 0:
        tree[PREVIOUS, first] = node
    tree[PARENT, node], tree[PREVIOUS, node], tree[NEXT, node], tree[CHILD, parent] = parent, -1, first, node


@inner
def _shift(tree: Array, potentials: Array, top: int, change: int) -> None:
    """Add to the potentials from `top` down, or subtract from all others if they are fewer."""
    count = len(potentials)
    start, skipped, change = (top, -1, change) if 2 * tree[SIZE, top] < count else (count - 1, top, -change)
    potentials[start] += change
    tree[QUEUE, 0], head, tail = tree[CHILD, start], 0, int(tree[CHILD, start] >= 0)
    while head < tail:  # Without branches, since the shape of the tree cannot be predicted.
        node = tree[QUEUE, head]
        potentials[node] += change * (node != skipped)
        tree[QUEUE, tail] = tree[NEXT, node]
        tail += tree[NEXT, node] >= 0
        tree[QUEUE, tail] = tree[CHILD, node]
        tail += (tree[CHILD, node] >= 0) & (node != skipped)
        head += 1
