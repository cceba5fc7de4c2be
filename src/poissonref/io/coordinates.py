"""Which columns of a table are the coordinates: those named so, or else the first ones."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from ..base.errors import InputError
from .columns import Column, the_one
from .headings import AXES, INDICES, MEANINGFUL, PLAIN, axis_names, axis_of

_LEAST_INDEX_ROWS = 3  # Fewer rows count 0, 1 or 1, 2 by chance.


class Expected(NamedTuple):
    """The columns that a problem needs."""

    coordinates: int
    spare: int  # Further coordinates that the points may have: those in which a flat mesh is constant.
    values: int
    class_keys: Collection[str] = ()  # Columns of values may have these names, even if one of them is x.


def coordinate_columns(file: Path, columns: list[Column], expected: Expected) -> tuple[list[Column], list[Column]]:
    """The coordinates in their order, and the columns that remain for the values."""
    columns = _without_index(columns, expected)
    axes = _named_axes(file, columns, expected) or _leading_axes(file, columns, expected)
    remaining = [column for column in columns if column not in axes]

    allowed = expected.coordinates + expected.spare
    for axis in axes[allowed:]:
        if axis.varies():
            raise InputError(f"{file}, {axis.title} varies, but the domain has no such coordinate. Remove it.")
    # A constant coordinate says nothing. If a spare one varies, the domain judges whether that is only rounding.
    keeps_spare = any(axis.varies() for axis in axes[expected.coordinates : allowed])
    return axes[: allowed if keeps_spare else expected.coordinates], remaining


def _without_index(columns: list[Column], expected: Expected) -> list[Column]:
    """The columns but the one in which pandas and R number the rows."""
    if any(column.name for column in columns):
        kept = [column for column in columns if column.key not in INDICES or column.key in expected.class_keys]
        if len(kept) < len(columns) or any(axis_of(column.key) for column in columns):
            return kept

    first = columns[0]
    extra = len(columns) - expected.coordinates - expected.values
    if not (0 < extra <= expected.spare + 1 and len(first.cells) >= _LEAST_INDEX_ROWS and first.counts_rows()):
        return columns
    # It may still be the x of a flat mesh, if constant coordinates account for the extra columns.
    further = columns[expected.coordinates : expected.coordinates + extra]
    is_coordinate = extra <= expected.spare and not any(column.varies() for column in further)
    return columns if is_coordinate else columns[1:]


def _named_axes(file: Path, columns: list[Column], expected: Expected) -> list[Column]:
    """The columns x, y, z, or those of the one family of names such as x1, x2 or pos_x, pos_y. Otherwise nothing."""
    family = _family(file, columns, expected.class_keys)
    if family is None:
        return []
    by_mark: dict[str, list[Column]] = {}
    for column in columns:
        if (axis := axis_of(column.key)) and axis.family == family:
            by_mark.setdefault(axis.mark, []).append(column)

    if by_mark.keys() <= set(AXES) and expected.coordinates <= len(AXES):
        marks = list(AXES)
    else:
        lowest = 0 if "0" in by_mark else 1
        marks = [str(lowest + axis) for axis in range(max(len(by_mark), expected.coordinates))]

    axes = []
    for place, mark in enumerate(marks):
        name = family.replace(PLAIN, mark)
        found = by_mark.get(mark, [])
        is_needed = place < expected.coordinates
        if name in expected.class_keys:  # The coordinate stands before the class of the same name.
            found = found[:1] if is_needed else []
        if found or is_needed:
            axes.append(the_one(file, found, name, columns))

    # R calls all the columns of a matrix X1, X2, …, so such names may take in the values.
    is_matrix_of_r = family == "x…" and len(axes) == len(columns) and expected.values > 0
    return _leading_axes(file, axes, expected) if is_matrix_of_r else axes


def _family(file: Path, columns: list[Column], class_keys: Collection[str]) -> str | None:
    """The family of names that the coordinates have. Plain x, y, z go before any other."""
    # A column with the name of a class counts only if it is the second of that name, or if there is no other choice.
    keys = Counter(column.key for column in columns)
    for candidates in (keys - Counter(class_keys), keys):
        families = sorted({axis.family for key in candidates if (axis := axis_of(key))})
        if len(families) > 1 and PLAIN not in families:
            raise InputError(f"{file} is ambiguous: {' and '.join(families)} may be the coordinates. Keep one set.")
        if families:
            return PLAIN if PLAIN in families else families[0]
    return None


def _leading_axes(file: Path, columns: list[Column], expected: Expected) -> list[Column]:
    """The coordinates of a table that does not name them. They come first, and no column may be left over."""
    unexplained = [column for column in columns if column.key not in MEANINGFUL]
    count = len(columns) - expected.values if expected.values else len(unexplained)
    if not expected.coordinates <= count <= min(expected.coordinates + expected.spare, len(unexplained)):
        raise InputError(
            f"{file} has {len(columns)} columns, but the problem needs {expected.coordinates} for the coordinates and "
            f"{expected.values} for values. Give one point a row, and name the coordinates "
            f"{','.join(axis_names(expected.coordinates))} in a header, or points among arrays."
        )
    return unexplained[:count]
