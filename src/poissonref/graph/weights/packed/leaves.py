"""A function's values on one leaf, as lanes. The last leaf may be short, and goes by way of 16 `spare` values."""

from typing import Any

from ....base.arrays import Array
from ....base.compiled import inner
from ....base.lanes import WIDTH, load, store, zeros


@inner
def load_leaf(u: Array, leaf: int, spare: Array) -> Any:
    """With zeros past the last node."""
    first = leaf * WIDTH
    if first + WIDTH <= len(u):
        return load(u, first)
    store(spare, 0, zeros())
    for node in range(first, len(u)):
        spare[node - first] = u[node]
    return load(spare, 0)


@inner
def store_leaf(u: Array, leaf: int, values: Any, spare: Array) -> None:
    """Without the lanes past the last node."""
    first = leaf * WIDTH
    if first + WIDTH <= len(u):
        store(u, first, values)
        return
    store(spare, 0, values)
    for node in range(first, len(u)):
        u[node] = spare[node - first]
