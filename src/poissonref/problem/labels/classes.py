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

TIED = 1e-6
"""Of the range of the values. A held solution can rest on a threshold all over a region, where rounding has no vote."""


def has_classes(problem: Problem) -> bool:
    """Whether the solution predicts a class. That takes labels: several columns, or different numbers in one."""
    if not problem.method.has_labels:
        return False
    if problem.method.has_sources or math.prod(problem.sources.weights.shape[1:]) > 1:
        return True
    return not problem.method.is_distance and not _labels_vary(problem) and bool(np.ptp(_label_values(problem)))


def _labels_vary(problem: Problem) -> bool:
    return any(formula.used for formula in _formulas(problem))


def _label_values(problem: Problem) -> Array:
    """Those of the points and of the sets, if each set has a constant."""
    assert isinstance(problem.sources, Sources)
    return np.append(problem.sources.values, [float(formula()) for formula in _formulas(problem)])


def _formulas(problem: Problem) -> list[Formula]:
    labels = [region.values for region in problem.regions] + ([problem.boundary] if problem.boundary else [])
    return [formula for label in labels for formula in label.formulas]


def threshold(problem: Problem) -> float:
    """Sources are centred, so the sign decides. Labels that are held fixed meet halfway between their extremes."""
    if not has_classes(problem):
        reason = _why_no_classes(problem)
        raise InputError(f"This problem {reason}, so its solution predicts no classes. Look at its values.")
    if problem.method.has_sources:
        return 0.0
    values = _label_values(problem)
    return float(values.min() + values.max()) / 2


def _why_no_classes(problem: Problem) -> str:
    if not problem.method.has_labels:
        return "has no labels"
    if problem.method.is_distance:
        return "has one distance, from all its labels together"
    return "has labels that vary along a set" if _labels_vary(problem) else "has the same label everywhere"


def predicted(problem: Problem, values: Array) -> Array:
    """For values of shape (n, columns), each row's position in `class_names`."""
    if problem.method.is_distance and has_classes(problem):
        return values.argmin(axis=1)
    return class_of_labels(problem, values)


def class_of_labels(problem: Problem, values: Array) -> Array:
    """The same for the values of labels, where a class has its indicator under every method. Ties go to the first."""
    is_held = problem.method.holds_labels
    if values.shape[1] > 1 and has_classes(problem):
        tie = TIED * np.ptp(values) if is_held and values.size else 0.0
        return (values >= values.max(axis=1, keepdims=True) - tie).argmax(axis=1)
    level = threshold(problem)
    tie = TIED * np.ptp(_label_values(problem)) if is_held else 0.0
    return (values[:, 0] > level + tie).astype(np.intp)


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
