"""Making weights sum to zero, as the sources of a Neumann problem must."""

import numpy as np

from .arrays import Array


def without_imbalance(weights: Array, axis: int = 0) -> Array:
    """The weights less their sum along `axis`, which is taken from each in proportion to its size.

    Zeros stay zero. An equal share for all would put a source on parts that have none, and behind a weak link even a
    rounding error there changes the solution.
    """
    sizes = abs(weights)
    total = weights.sum(axis=axis, keepdims=True)
    size = sizes.sum(axis=axis, keepdims=True)
    sizes *= np.divide(total, size, out=np.zeros_like(total), where=size > 0)
    return weights - sizes
