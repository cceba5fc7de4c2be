"""A binary heap of nodes whose keys may fall, for compiled loops. numba's `heapq` cannot lower a key."""

from typing import NamedTuple

import numpy as np

from ....base.arrays import Array
from ....base.compiled import bare

ABSENT = -1


class Heap(NamedTuple):
    """The first `size[0]` of the `nodes` and their `keys`, the least first. `slots` says where each node is."""

    size: Array
    nodes: Array
    keys: Array
    slots: Array


def empty_heap(n: int) -> Heap:
    """One with room for the nodes below n."""
    return Heap(np.zeros(1, np.int64), np.empty(n, np.uint32), np.empty(n), np.full(n, ABSENT, np.int32))


@bare
def offer(heap: Heap, node: int, key: float) -> None:
    """Add the node with this key, or lower its key to it."""
    slot = np.int64(heap.slots[node])
    if slot == ABSENT:
        slot = heap.size[0]
        heap.size[0] += 1
    elif key >= heap.keys[slot]:
        return
    while slot > 0:
        parent = (slot - 1) >> 1
        if heap.keys[parent] <= key:
            break
        heap.nodes[slot] = heap.nodes[parent]
        heap.keys[slot] = heap.keys[parent]
        heap.slots[heap.nodes[slot]] = slot
        slot = parent
    heap.nodes[slot] = node
    heap.keys[slot] = key
    heap.slots[node] = slot


@bare
def take_least(heap: Heap) -> int:
    """Remove the node with the least key, and return it."""
    least = heap.nodes[0]
    heap.size[0] -= 1
    size = heap.size[0]
    node = heap.nodes[size]
    key = heap.keys[size]
    slot = 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        child += heap.keys[child + 1] < heap.keys[child]  # At `size` is the moving node itself, which ends the loop.
        if key <= heap.keys[child]:
            break
        heap.nodes[slot] = heap.nodes[child]
        heap.keys[slot] = heap.keys[child]
        heap.slots[heap.nodes[slot]] = slot
        slot = child
    heap.nodes[slot] = node
    heap.keys[slot] = key
    heap.slots[node] = slot
    heap.slots[least] = ABSENT
    return least
