"""The refusal of a class −1 that stands for "unlabelled", as it does in scikit-learn. So does NA in a table from R.

−1 is also an ordinary class, beside 1 or beside 0 and 1. A real class has a share like the others, or a region of its
own. The unlabelled points are nearly all of the points, or are strewn among the labelled ones.
"""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError

_MARKS = (-1, "-1", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "?")

_FEW = 16  # Fewer points than this may well have been given the class one by one.
_NEARLY_ALL = 0.9  # With this share, it does not matter where they lie.
_MOST = 0.6  # Clearly more than a real class among three or more has by chance.
_STREWN = 0.85  # They are neighbours of labelled points at least this often, relative to chance.
_SEPARATE = 0.5  # Classes lie apart if neighbours share a class this far along the way from chance to always.
_MANY = 50  # With fewer points of a minority, its neighbours are too noisy to judge by.
_SAMPLE = 2000  # The points among which neighbours are found.
_NEIGHBOURS = 5


def require_all_labelled(names: Sequence[Any], index: Array, points: Array | None, every_node: bool = False) -> None:
    """Raise if the class −1 plainly marks unlabelled points.

    Row i has the class `names[index[i]]`. `every_node` says that the rows are all the nodes of a graph, so that nothing
    would be left to learn.
    """
    marks = [position for position, name in enumerate(names) if name in _MARKS]
    others = [name for name in names if name not in _MARKS]
    if len(marks) != 1 or len(others) < 2 or not all(map(_could_be_a_class, others)):
        return
    marked = index == marks[0]
    if _means_unlabelled(marked, index, points, every_node):
        mark = repr(names[marks[0]])
        raise InputError(
            f"{marked.sum():,} of the {len(index):,} labels are {mark}, which seems to mean unlabelled. Give only the "
            f"labelled points, as in points[y != {mark}] and y[y != {mark}]. If it is a real label, give that class "
            "another name, or shift all the values."
        )


def require_values_labelled(values: Array, points: Array | None, every_node: bool = False) -> None:
    """The same for label values, which may be the numbers of classes."""
    if values.size == len(values) and values.size and values.min() == -1 and not (values % 1).any():
        names, index = np.unique(values.ravel(), return_inverse=True)
        require_all_labelled(names.tolist(), index, points, every_node)


def _could_be_a_class(name: Any) -> bool:
    """Among other negative or fractional numbers, −1 is one number like the rest."""
    return not isinstance(name, numbers.Real) or (float(name) >= 0 and float(name).is_integer())


def _means_unlabelled(marked: Array, index: Array, points: Array | None, every_node: bool) -> bool:
    share = marked.mean()
    if every_node and share >= _MOST:
        return True
    if marked.sum() < _FEW:
        return False
    if share >= _NEARLY_ALL or points is None:
        return bool(share >= _MOST)
    if share < _MOST and marked.sum() < _MANY:
        return False

    rows = np.random.default_rng(0).permutation(len(index))[:_SAMPLE]
    labelled = rows[~marked[rows]]
    if len(labelled) <= _NEIGHBOURS:
        return bool(share >= _MOST)
    strewn = marked[_neighbours(points, labelled, rows)].mean() >= _STREWN * marked[rows].mean()
    if not strewn or share >= _MOST or every_node:
        return bool(strewn)
    return _lie_apart(points, index, labelled)  # Where all classes are mixed, it says nothing that this one is.


def _lie_apart(points: Array, index: Array, rows: Array) -> bool:
    alike = (index[_neighbours(points, rows, rows)] == index[rows, None]).mean()
    by_chance = np.sum((np.bincount(index[rows]) / len(rows)) ** 2)
    return bool(alike - by_chance >= _SEPARATE * (1 - by_chance))


def _neighbours(points: Array, rows: Array, among: Array) -> Array:
    """For each of `rows`, the nearest few others of the rows `among`, which include it."""
    from scipy.spatial import KDTree

    return among[KDTree(points[among]).query(points[rows], _NEIGHBOURS + 1)[1][:, 1:]]
