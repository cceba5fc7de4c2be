"""The class with the largest value under Poisson learning, also where rounding hides the difference between two."""

from collections.abc import Callable

import numpy as np

from ...base.arrays import Array

CLOSE = 1e-4
"""Classes whose values differ by less than this share of their size keep under four of the solver's eight digits."""

RETRIES = 2
"""If all classes are rivals, the first leader may itself be noise, and so the second is tried as well."""


def leading_columns(solve: Callable[[Array], Array], weights: Array, retries: int = RETRIES) -> Array:
    """For each node, the column of `solve(weights)` that is largest there.

    Classes that share a cluster, behind a weak link from the others, have huge and nearly equal values. `solve` is
    linear, so it can find their differences directly, from the differences of their weights.
    """
    values = solve(weights)
    columns = weights.shape[1]
    leaders = values.argmax(axis=1)
    decided = leaders.copy()
    for leader in np.unique(leaders):
        nodes = np.flatnonzero(leaders == leader)
        leads = (values[nodes, leader, None] - values[nodes]).max(axis=0)
        rivals = np.flatnonzero(leads <= CLOSE * abs(values[:, leader]).max())
        if len(rivals) == 1 or (len(rivals) == columns and not retries):
            continue
        differences = weights[:, rivals] - weights[:, [leader]]
        leading = leading_columns(solve, differences, retries - (len(rivals) == columns))
        decided[nodes] = rivals[leading[nodes]]
    return decided
