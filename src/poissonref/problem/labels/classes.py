"""The class that a solution predicts: that of its largest column, or for one column the side of a threshold.

Where the columns are distances from the classes, the least wins.
"""

import math

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from ...formulas.formula import Formula
from ..problem import Problem
from .sources import Sources


def has_classes(problem: Problem) -> bool:
    """Whether the solution predicts a class. It does not without labels, nor as one distance or one formula's fit."""
    if not problem.method.has_labels:
        return False
    if math.prod(problem.sources.weights.shape[1:]) > 1:
        return True
    return not problem.method.is_distance and not any(each.used for each in _formulas(problem))


def _formulas(problem: Problem) -> list[Formula]:
    labels = [region.values for region in problem.regions] + ([problem.boundary] if problem.boundary else [])
    return [formula for label in labels for formula in label.formulas]


def threshold(problem: Problem) -> float:
    """Sources are centred, so the sign decides. Labels that are held fixed meet halfway between their extremes."""
    if not has_classes(problem):
        reason = "has labels that vary along a set" if problem.method.has_labels else "has no labels"
        if problem.method.is_distance:
            reason = "has one distance, from all its labels together"
        raise InputError(f"This problem {reason}, so its solution predicts no classes. Look at its values.")
    labels = problem.sources
    if problem.method.has_sources or not isinstance(labels, Sources):
        return 0.0
    values = [*labels.values.ravel(), *(float(formula()) for formula in _formulas(problem))]
    return float(min(values) + max(values)) / 2


def predicted(problem: Problem, values: Array) -> Array:
    """For values of shape (n, columns), each row's position in `class_names`."""
    if problem.method.is_distance and has_classes(problem):
        return values.argmin(axis=1)
    return class_of_labels(problem, values)


def class_of_labels(problem: Problem, values: Array) -> Array:
    """The same for the values of labels, where a class has its indicator under every method."""
    if values.shape[1] > 1 and has_classes(problem):
        return values.argmax(axis=1)
    return (values[:, 0] > threshold(problem)).astype(np.intp)


def class_names(problem: Problem) -> list[str]:
    """What to call each class."""
    weights = problem.sources.weights
    if weights.ndim == 1 or weights.shape[1] == 1 or not has_classes(problem):
        return [f"u {relation} {threshold(problem):g}" for relation in "≤>"]
    return [str(name) for name in problem.sources.classes or range(weights.shape[1])]


def column_word(problem: Problem) -> str:
    """What each column of the solution stands for."""
    if problem.method.has_eigenvalues:
        return "eigenvector"
    return "class" if problem.method.has_labels else "column"
