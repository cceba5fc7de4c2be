"""Columns from the named arrays of a NumPy, MATLAB or Parquet file."""

import re
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.names import tidy
from .columns import Column
from .headings import MAX_COORDINATES, axis_names

NamedArrays = list[tuple[str, Array]]

MAX_COLUMNS = 2000
"""Room for the most classes that sources may have. A wider array has its points in the columns."""

_POINTS = ("points", "nodes", "x", "coordinates", "coords")  # The names of an array that holds all the coordinates.
# The names of a list of the solution's classes, as in class_names. "labels" and "train_classes" belong to points.
_CLASS_LIST = re.compile(r"classes_?|unique_?(labels|classes)|((class|column|label)_?)?names", re.IGNORECASE)


def columns_of_arrays(file: Path, arrays: NamedArrays) -> list[Column]:
    """Each vector, each field and each column of a matrix. Scalars and arrays with more axes are left out."""
    if len(arrays) == 1:  # The only array is the whole table, whatever it is called.
        arrays = [("", array) for _, array in arrays]
    vectors: NamedArrays = []
    for name, array in arrays:
        if array.dtype.names:
            vectors += [(field, array[field]) for field in array.dtype.names]
        elif array.ndim == 2:
            vectors += zip(_names_of_columns(file, name, array, arrays), array.T, strict=True)
        else:
            vectors.append(("x" if name.casefold() in _POINTS else name, array))

    vectors = [(name, cells) for name, cells in vectors if cells.ndim == 1 and len(cells) > 0]
    if not vectors:
        raise InputError(f"{file} is empty: it has no array of shape (n,) or (n, columns). Give one point a row.")
    rows = np.arange(max(len(cells) for _, cells in vectors)) + 1
    return [Column(file, tidy(name), index + 1, cells, rows) for index, (name, cells) in enumerate(vectors)]


def _names_of_columns(file: Path, name: str, matrix: Array, arrays: NamedArrays) -> list[str]:
    rows, count = matrix.shape
    most = MAX_COORDINATES if name.casefold() in _POINTS else MAX_COLUMNS
    if count > most:
        raise InputError(
            f"{file}: the array {name or 'in it'} has {count:,} columns, past the limit of {most:,}. "
            "Give one point a row, and leave out the arrays that are no part of the table."
        )
    if name.casefold() in _POINTS:
        return axis_names(count)
    if not name or count == 1:
        return [name] * count
    for other_name, other in arrays:
        # A list of classes that has one entry a column, and not one a point, names the columns of the solution.
        if _CLASS_LIST.fullmatch(other_name) and other.shape == (count,) and count != rows:
            _require_unambiguous(file, other_name, other, arrays)
            return [f"{name}_{item}" for item in other.astype(str)]
    return [f"{name}_{index}" for index in range(count)]


def _require_unambiguous(file: Path, name: str, classes: Array, arrays: NamedArrays) -> None:
    """With one labelled point a class, `classes` may as well belong to those points. That matters if it is unsorted."""
    rivals = [other for other, array in arrays if other != name and array.shape[:1] == classes.shape]
    if name.casefold() == "classes" and rivals and list(classes) != sorted(classes):
        raise InputError(
            f"{file} is ambiguous: {name} may name the columns of the solution, or the rows of {rivals[0]}. Call it "
            "class_names in the first case, and train_classes in the second."
        )
