"""Tables of points, labels and solutions, from text or NumPy files, and CSV output."""

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array, as_count
from ..base.errors import InputError
from ..base.named_columns import match_columns
from ..base.names import is_number, tidy
from .columns import Column
from .files import PathLike, atomic_write
from .reading import input_file
from .text_table import read_delimited

MAX_BYTES = 2**31
MAX_COLUMNS = 2000

AXES = ("x", "y", "z")
_POINT_ARRAYS = ("points", "nodes", "x", "coordinates", "coords")
_VALUES = ("u", "value", "values", "solution", "g")
_CLASSES = ("class", "classes")
_LABELS = ("label", "labels")
_STEM = r"(?:pos|position|points?|nodes?|coords?|coordinates?)"
_FAMILIES = (rf"((?:x|{_STEM})[_ .:]?)([0-3xyz])()", rf"()([xyz])([_ .]?{_STEM})")  # Before, the axis, after.
_INDICES = ("", "index", "id", "unnamed: 0", "row")


class Labels(NamedTuple):
    """Labelled points. One of `values` and `classes` is None."""

    points: Array
    values: Array | None
    classes: Array | None


def read_points(path: PathLike, coordinates: int, spare: int = 0) -> Array:
    """The columns x, y, z of a table, as far as there are coordinates.

    Here and below, the points may have `spare` further coordinates: those in which a flat mesh is constant.
    """
    return _split(path, coordinates, spare, 0)[0]


def read_labels(path: PathLike, coordinates: int, spare: int = 0) -> Labels:
    """Points with a column `value` or `class`. Under another name or none, what the column holds decides."""
    points, rest = _split(path, coordinates, spare, 1)
    column = _only(path, rest, _VALUES + _CLASSES + _LABELS, "value or class")
    if column.key in _VALUES:
        return Labels(points, column.numbers(), None)
    labels = column.classes()
    if column.key in _CLASSES or labels.dtype == object:
        if column.key not in _CLASSES and any(map(is_number, labels)):
            column.numbers()  # Text among numbers is a slip, which this names.
        return Labels(points, None, labels)
    if labels.dtype.kind == "i" and labels.min() >= 0 and len(np.unique(labels)) > 2:
        raise InputError(
            f"{path}, {column.title} is ambiguous: its whole numbers may be values or classes. "
            "Name it value or class in a header."
        )
    return Labels(points, column.numbers(), None)


def read_solution(
    path: PathLike, coordinates: int, classes: Sequence[Any] | None = None, spare: int = 0
) -> tuple[Array, Array]:
    """Points with a column u, or with one column for each of `classes`. The values come in the order of `classes`."""
    points, rest = _split(path, coordinates, spare, 1 if classes is None else len(classes), classes or ())
    if classes is None:
        return points, _only(path, rest, _VALUES, "u").numbers()
    return points, np.column_stack([column.numbers() for column in _by_class(path, rest, classes)])


def write_table(path: PathLike, header: Sequence[Any], rows: Iterable[Iterable[Any]] | Array) -> None:
    """Write CSV atomically, with every digit of each number. Text cannot turn into a spreadsheet's formula."""
    with atomic_write(path) as draft, draft.open("w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream)
        writer.writerow(map(_as_text, header))
        if isinstance(rows, np.ndarray) and rows.dtype.kind in "fiu":
            for start in range(0, len(rows), 65536):
                block = rows[start : start + 65536]  # Numbers need no quotes, and one format is twice as quick.
                stream.write((",".join(["%r"] * block.shape[1]) + "\r\n") * len(block) % tuple(block.ravel().tolist()))
        else:
            writer.writerows(map(_as_text, row) for row in rows)


def _as_text(cell: Any) -> Any:
    active = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) and not is_number(cell)
    return f"'{cell}" if active else cell


def _read(path: PathLike) -> list[Column]:
    file = input_file(path, MAX_BYTES)
    if file.suffix.lower() in (".xls", ".xlsx", ".ods", ".mat"):
        raise InputError(f"{file} is not a kind of table that can be read. Save it as CSV, .npy or .npz.")
    binary = file.suffix.lower() in (".npy", ".npz")
    return _read_arrays(file) if binary else read_delimited(file, _CLASSES + _LABELS)


def _read_arrays(file: Path) -> list[Column]:
    try:
        with file.open("rb") as stream:
            stored = np.load(stream, allow_pickle=False)
            arrays = {"": stored} if isinstance(stored, np.ndarray) else {k: np.asarray(stored[k]) for k in stored}
    except MemoryError:
        raise InputError(
            f"{file} states more numbers than fit in memory. Save fewer, or again if it is damaged."
        ) from None
    except Exception as error:  # A damaged file raises from zipfile, zlib, tokenize and NumPy alike.
        raise InputError(
            f"{file} is damaged, or is not a NumPy file of plain arrays ({type(error).__name__}). "
            "Save it again with numpy.save or numpy.savez, without Python objects."
        ) from None
    named: list[tuple[str, Array]] = []
    for name, array in arrays.items():
        name = "" if len(arrays) == 1 or name.startswith("arr_") else name
        if array.dtype.names:
            named += [(field, array[field]) for field in array.dtype.names]
        elif array.ndim == 2:
            count = as_count(array.shape[1], f"The number of columns in {file} (one point a row)", 0, MAX_COLUMNS)
            if name.casefold() in _POINT_ARRAYS and count <= len(AXES):
                named += zip(AXES, array.T, strict=False)
            else:
                named += [(f"{name}_{k}" if name and count > 1 else name, array[:, k]) for k in range(count)]
        else:
            named.append(("x" if name.casefold() in _POINT_ARRAYS else name, array))
    named = [(name, cells) for name, cells in named if cells.ndim == 1 and len(cells)]
    if not named:
        raise InputError(f"{file} is empty: it has no array of shape (n,) or (n, columns). Give one point a row.")
    rows = np.arange(1, max(len(cells) for _, cells in named) + 1)
    return [Column(file, tidy(name), index + 1, cells, rows) for index, (name, cells) in enumerate(named)]


def _split(
    path: PathLike, coordinates: int, spare: int, wanted: int, classes: Sequence[Any] = ()
) -> tuple[Array, list[Column]]:
    """The points, and the other columns of the same length. `wanted` of those are expected."""
    rest = _read(path)
    class_keys = [tidy(name).casefold() for name in classes]
    if any(column.name for column in rest):
        rest = [column for column in rest if column.key not in _INDICES or column.key in class_keys]
    elif _starts_with_index(rest, coordinates, spare, wanted):
        rest = rest[1:]
    chosen = _coordinate_columns(path, rest, coordinates, spare, wanted, class_keys)
    rest = [column for column in rest if column not in chosen]
    for column in [column for column in rest if column.key in AXES and column.key not in class_keys]:
        if np.ptp(column.numbers()):
            raise InputError(f"{path}, {column.title} varies, but the domain has no such coordinate. Remove it.")
        rest.remove(column)
    for column in chosen + [column for column in rest if column.key in _VALUES or not column.name]:
        if len(column.cells) != len(chosen[0].cells):
            raise InputError(
                f"{path}: {column.title} has {len(column.cells)} rows, but {chosen[0].title} has "
                f"{len(chosen[0].cells)}. Give each array one row a point."
            )
    points = np.column_stack([column.numbers() for column in chosen])
    return points, [column for column in rest if len(column.cells) == len(points)]


def _starts_with_index(columns: list[Column], coordinates: int, spare: int, wanted: int) -> bool:
    """Whether the first of these unnamed columns only counts the rows."""
    extra = len(columns) - coordinates - wanted
    if not (0 < extra <= spare + 1 and len(columns[0].cells) > 2 and columns[0].counts_rows()):
        return False
    # Or is it the x of a flat mesh, whose constant coordinates make up the number?
    return extra > spare or any(np.ptp(column.numbers()) for column in columns[coordinates : coordinates + extra])


def _coordinate_columns(
    path: PathLike, columns: list[Column], coordinates: int, spare: int, wanted: int, class_keys: list[str]
) -> list[Column]:
    """The columns x, y, z; else those of a family of names; else the first ones."""
    if any(column.key in AXES for column in columns):
        further = [c for c in columns if c.key in AXES[coordinates : coordinates + spare] and c.key not in class_keys]
        if any(np.ptp(column.numbers()) for column in further):  # The domain judges whether that is only rounding.
            coordinates += len(further)
        return [_axis(path, columns, axis, axis in class_keys) for axis in AXES[:coordinates]]
    counts = range(coordinates, coordinates + spare + 1)
    for count in counts:
        if family := _family([column for column in columns if column.key not in class_keys], count):
            return family
    left = len(columns) - wanted
    return _leading(path, columns, left if left in counts else coordinates, wanted)


def _axis(path: PathLike, columns: list[Column], axis: str, also_a_class: bool) -> Column:
    found = [column for column in columns if column.key == axis]
    if not found:
        raise InputError(f"{path} has no column {axis}{_among(columns)}. Add it, or name it in the header.")
    return found[0] if also_a_class else _only(path, found, [axis], axis)


def _family(columns: list[Column], coordinates: int) -> list[Column]:
    """The coordinates in their order, if names such as x1, x2 or pos_x, pos_y give it. Otherwise nothing."""
    families: dict[tuple[str, str], list[tuple[str, Column]]] = {}
    for column in columns:
        if parts := next(filter(None, (re.fullmatch(pattern, column.key) for pattern in _FAMILIES)), None):
            families.setdefault((parts[1], parts[3]), []).append((parts[2], column))
    for members in families.values():
        marks, ordered = zip(*sorted(members, key=lambda member: member[0]), strict=True)
        if len(families) == 1 and "".join(marks) in (run[:coordinates] for run in ("xyz", "012", "123")):
            return list(ordered)
    return []


def _leading(path: PathLike, columns: list[Column], coordinates: int, wanted: int) -> list[Column]:
    """The coordinates of a table that does not name them. They come first, and no column may be left over."""
    free = [column for column in columns if column.key not in _VALUES + _CLASSES + _LABELS]
    if len(free) < coordinates or (len(columns) != coordinates + wanted and (wanted or len(free) > coordinates)):
        raise InputError(
            f"{path} has {len(columns)} columns, but the problem needs {coordinates} for the coordinates and {wanted} "
            f"for values. Give one point a row, or a header that starts with {','.join(AXES[:coordinates])}."
        )
    return free[:coordinates]


def _only(path: PathLike, columns: list[Column], keys: Sequence[str], name: str) -> Column:
    """The one column with one of these keys, or else the only column."""
    found = [column for column in columns if column.key in keys]
    if len(found) > 1:
        raise InputError(f"{path} is ambiguous: {found[0].title} and {found[1].title} may both be {name}. Keep one.")
    if not found and len(columns) != 1:
        raise InputError(f"{path} has no column {name}{_among(columns)}. Add it, or name it in the header.")
    return (found or columns)[0]


def _by_class(path: PathLike, columns: list[Column], classes: Sequence[Any]) -> list[Column]:
    """Columns named for the classes, perhaps after a prefix as in u_cat; else columns u0, u1, … or without names."""
    if (positions := match_columns([column.name for column in columns], classes)) is not None:
        return [columns[position] for position in positions]
    if len(columns) == len(classes) and not any(column.name for column in columns):
        return columns
    wanted = [tidy(name) for name in classes]
    raise InputError(
        f"{path} needs one column for each of the classes {', '.join(wanted[:20])}, but has none that match"
        f"{_among(columns)}. Name the columns for their classes."
    )


def _among(columns: list[Column]) -> str:
    return f" among {', '.join(column.title for column in columns[:12])}" if columns else ""
