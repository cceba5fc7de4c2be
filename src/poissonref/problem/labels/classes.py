"""The class that a solution predicts: that of its largest column, or for one column the side of a threshold."""

import numpy as np

from ...base.arrays import Array
from ..problem import Problem
from .sources import Sources


def threshold(problem: Problem) -> float:
    """Sources are centred, so the sign decides. Labels that are held fixed meet halfway between their extremes."""
    labels = problem.sources
    if problem.method.has_sources or not isinstance(labels, Sources):
        return 0.0
    return float(labels.values.min() + labels.values.max()) / 2


def predicted(problem: Problem, values: Array) -> Array:
    """For values of shape (n, columns), each row's position in `class_names`."""
    if values.shape[1] > 1:
        return values.argmax(axis=1)
    return (values[:, 0] > threshold(problem)).astype(np.intp)


def class_names(problem: Problem) -> list[str]:
    """What to call each class."""
    weights = problem.sources.weights
    if weights.ndim == 1 or weights.shape[1] == 1:
        return [f"u {relation} {threshold(problem):g}" for relation in "≤>"]
    return [str(name) for name in problem.sources.classes or range(weights.shape[1])]
