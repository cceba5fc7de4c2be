"""The named profiles of a mollified source, as functions of distance / radius on [0, 1)."""

from collections.abc import Callable

import numpy as np

from ...base.arrays import Array

MOLLIFIERS: dict[str, Callable[[Array], Array]] = {
    "biweight": lambda t: (1 - t**2) ** 2,
    "uniform": np.ones_like,
    "epanechnikov": lambda t: 1 - t**2,
    "gaussian": lambda t: np.exp(-4 * t**2),
    "bump": lambda t: np.exp(-1 / (1 - t**2)),
}
