"""Tables of points, labels and solutions, and CSV output."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.named_columns import match_columns
from ..base.names import is_number, tidy
from .columns import Column, listed, require_equal_lengths, the_one
from .coordinates import Expected, coordinate_columns
from .files import PathLike, atomic_write
from .formats import read_columns
from .headings import CLASSES, MEANINGFUL, VALUES, column_key

_LISTED_CLASSES = 20  # The most classes that a message names.
_ROWS_A_WRITE = 65536  # Enough to make Python's share of the time small, and a few megabytes of text.
_FORMULA_MARKS = ("=", "+", "-", "@")  # A spreadsheet runs a cell that starts so.


class Labels(NamedTuple):
    """Labelled points. One of `values` and `classes` is None."""

    points: Array
    values: Array | None
    classes: Array | None


def read_points(path: PathLike, coordinates: int, spare: int = 0) -> Array:
    """The columns x, y, z of a table, as far as there are coordinates.

    Here and below, the points may have `spare` further coordinates: those in which a flat mesh is constant.
    """
    axes, _ = _read(path, Expected(coordinates, spare, values=0))
    return _stacked(axes)


def read_labels(path: PathLike, coordinates: int, spare: int = 0) -> Labels:
    """Points with a column `value` or `class`. Under another name or none, what the column holds decides."""
    axes, others = _read(path, Expected(coordinates, spare, values=1))
    column = _value_column(axes, others, MEANINGFUL, "value or class")
    if column.key in CLASSES or (column.key not in VALUES and _holds_classes(column)):
        return Labels(_stacked(axes), None, column.classes())
    return Labels(_stacked(axes), column.numbers(), None)


def read_solution(
    path: PathLike, coordinates: int, classes: Sequence[Any] | None = None, spare: int = 0
) -> tuple[Array, Array]:
    """Points with a column u, or with one column for each of `classes`. The values come in the order of `classes`."""
    if classes is None:
        axes, others = _read(path, Expected(coordinates, spare, values=1))
        return _stacked(axes), _value_column(axes, others, VALUES, "u").numbers()
    class_keys = {column_key(tidy(name)) for name in classes}
    axes, others = _read(path, Expected(coordinates, spare, len(classes), class_keys))
    return _stacked(axes), _stacked(_class_columns(axes, others, classes))


def _read(path: PathLike, expected: Expected) -> tuple[list[Column], list[Column]]:
    """The coordinates of a table, and its other columns."""
    columns = read_columns(path)
    axes, others = coordinate_columns(Path(path), columns, expected)
    require_equal_lengths(axes)
    return axes, others


def _stacked(columns: list[Column]) -> Array:
    return np.column_stack([column.numbers() for column in columns])


def _value_column(axes: list[Column], others: list[Column], keys: Sequence[str], meaning: str) -> Column:
    """The one column with one of these keys, or else the only column that has a row for each point."""
    found = [column for column in others if column.key in keys]
    as_long = [column for column in others if len(column.cells) == len(axes[0].cells)]
    if not found and len(as_long) == 1:
        found = as_long
    column = the_one(axes[0].file, found or (others if len(others) == 1 else []), meaning, others)
    require_equal_lengths([*axes, column])
    return column


def _holds_classes(column: Column) -> bool:
    """Text is classes and numbers are values. Text among numbers is a slip, which reading them as values names."""
    labels = column.classes()
    if labels.dtype == object:
        return not any(map(is_number, labels))
    # With two different numbers, either reading gives the same sources up to a factor. No class is negative.
    if labels.dtype.kind == "i" and labels.min() >= 0 and len(np.unique(labels)) > 2:
        raise InputError(
            f"{column.file}, {column.title} is ambiguous: its whole numbers may be values or classes. "
            "Name it value or class."
        )
    return False


def _class_columns(axes: list[Column], others: list[Column], classes: Sequence[Any]) -> list[Column]:
    """The columns that are named for the classes, or all of them in their order if they have no names."""
    names = [column.name for column in others]
    if len(others) == len(classes) and not any(names):
        columns = others
    elif (positions := match_columns(names, classes)) is not None:
        columns = [others[position] for position in positions]
    else:
        wanted = ", ".join(map(tidy, classes[:_LISTED_CLASSES]))
        raise InputError(
            f"{axes[0].file} needs one column for each of the classes {wanted}, but they are not all"
            f"{listed(others) or ' there'}. Name the columns for their classes."
        )
    require_equal_lengths([*axes, *columns])
    return columns


def write_table(path: PathLike, header: Sequence[Any], rows: Iterable[Iterable[Any]] | Array) -> None:
    """Write CSV atomically, with every digit of each number. Text cannot turn into a spreadsheet's formula."""
    with atomic_write(path) as draft, draft.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(map(_inert, header))
        if isinstance(rows, np.ndarray) and rows.dtype.kind in "fiu":
            # Numbers need no quotes, and one format for many rows is twice as quick as the writer.
            row_format = ",".join(["%r"] * rows.shape[1]) + "\r\n"
            for start in range(0, len(rows), _ROWS_A_WRITE):
                block = rows[start : start + _ROWS_A_WRITE]
                stream.write(row_format * len(block) % tuple(block.ravel().tolist()))
        else:
            writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: Any) -> Any:
    """The cell, after an apostrophe if a spreadsheet would run it."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_MARKS) and not is_number(cell)
    return f"'{cell}" if is_formula else cell
