"""Columns that are named for classes, in a table's header or in a caller's container."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .arrays import Array, as_finite, as_values
from .errors import InputError
from .names import class_key, is_number, tidy

_VALUES = r"(?i:u|class|value)[_ ]?"
_PREFIXES = ("'?", _VALUES)  # The apostrophe is that of our own CSV output.
_LISTED = 20  # The most names in a message.


def match_columns(names: Sequence[Any], classes: Sequence[Any]) -> list[int] | None:
    """For each class, the position of its column among `names`, or None if the names do not tell.

    A column is named for its class, perhaps within a frame that all share, as in u_cat or P(cat). Failing that, columns
    that are numbered in a row, as u0, u1, …, hold the classes in their order.
    """
    texts = [tidy(name) for name in names]
    wanted = [tidy(name) for name in classes]
    for prefix in _PREFIXES:
        bare = [re.sub(f"^{prefix}", "", text) for text in texts]
        for spelling in (str, str.casefold, _as_number):
            if positions := _positions(bare, wanted, spelling):
                return positions
    framed = list(_framed_matches(texts, wanted))
    if len(framed) == 1:
        return framed[0]
    return _numbered(texts, wanted)


def _as_number(text: str) -> str:
    """One spelling of 1, 1.0 and 01."""
    return repr(float(text)) if is_number(text) and "," not in text else text


def _positions(texts: list[str], wanted: list[str], spelling: Callable[[str], str] = str) -> list[int] | None:
    """The position of each wanted name, if each stands exactly once."""
    texts = list(map(spelling, texts))
    wanted = list(map(spelling, wanted))
    counts = Counter(texts)
    if len(set(wanted)) < len(wanted) or any(counts[name] != 1 for name in wanted):
        return None
    return [texts.index(name) for name in wanted]


def _framed_matches(texts: list[str], wanted: list[str]) -> Iterator[list[int]]:
    """The positions of the classes, for each text before and after a name under which all of them are found."""
    for text in texts:
        for found in re.finditer(re.escape(wanted[0]), text):
            before = text[: found.start()]
            after = text[found.end() :]
            if positions := _positions(texts, [before + name + after for name in wanted]):
                yield positions


def _numbered(texts: list[str], wanted: list[str]) -> list[int] | None:
    """The positions of the one run of names such as u0, u1, … that has a column for each class."""
    runs: dict[str, list[tuple[int, int]]] = {}
    unnumbered = 0
    for position, text in enumerate(texts):
        parts = re.fullmatch(r"(\D*)(\d{1,4})", text)
        if parts and text not in wanted:
            stem = parts[1].casefold().rstrip("_ ")
            runs.setdefault(stem, []).append((int(parts[2]), position))
        elif not parts and text.casefold() not in ("x", "y", "z"):
            unnumbered += 1

    of_values = {stem: run for stem, run in runs.items() if re.fullmatch(_VALUES, stem)}
    if of_values or unnumbered >= len(wanted):  # Other runs are then something else, such as errors or coordinates.
        runs = of_values
    elif len(texts) > len(wanted):  # Beside further columns, x1, x2, … are coordinates.
        runs.pop("x", None)

    complete = []
    for run in runs.values():
        numbers, positions = zip(*sorted(run), strict=True)
        if list(numbers) == list(range(numbers[0], numbers[0] + len(wanted))):
            complete.append(list(positions))
    return complete[0] if len(complete) == 1 else None


def column_names(values: Any) -> list[Any] | None:
    """The names of the columns of a data frame, a structured array or a dict, and None for anything else."""
    if isinstance(values, Mapping):
        return list(values)
    if isinstance(values, np.ndarray):
        return None if values.dtype.names is None else list(values.dtype.names)
    attribute = "column_names" if hasattr(type(values), "column_names") else "columns"  # Arrow, or any other.
    names = getattr(values, attribute, None)
    has_two_axes = len(getattr(values, "shape", ())) == 2
    return None if names is None or not has_two_axes else list(names)


def stated_classes(values: Any) -> list[Any] | None:
    """The names of the columns, if they are distinct and say more than their positions do."""
    names = column_names(values)
    if names is None or _are_positions(names) or len(set(names)) < len(names):
        return None
    return names


def as_class_values(values: Any, count: int, classes: Sequence[Any] | None, name: str = "values") -> Array:
    """As `as_values`, with the columns in the order of `classes` if the container names them."""
    names = column_names(values)
    if names is None:
        return as_values(values, count, name)
    positions = None if classes is None else _class_positions(names, classes, name)
    if positions is None and not isinstance(values, Mapping | np.ndarray):
        return as_values(values, count, name)
    chosen = names if positions is None else [names[position] for position in positions]
    columns = [as_finite(values[key], name) for key in chosen]
    return as_values(as_finite(columns, name).T, count, name)


def _class_positions(names: list[Any], classes: Sequence[Any], name: str) -> list[int] | None:
    """None if the names have nothing to do with the classes, so that the columns are taken as they stand."""
    positions = match_columns(names, classes)
    if _are_positions(names):  # A data frame has these when it was given no names.
        if positions is not None and len(positions) == len(names) and positions != sorted(positions):
            raise InputError(
                f"{name} have the columns {_listed(names)}, which may be positions or the classes {_listed(classes)}. "
                "Pass a plain array in the order of the classes, or name the columns as in u_0."
            )
        return None
    known = {tidy(item).casefold() for item in classes}
    if positions is None and any(tidy(item).casefold() in known for item in names):
        raise InputError(
            f"{name} need one column for each of the classes {_listed(classes)}, but have the columns "
            f"{_listed(names)}. Name the columns for their classes, or pass a plain array in the order of the classes."
        )
    return positions


def _are_positions(names: list[Any]) -> bool:
    return names == list(range(len(names)))


def class_order(classes: Sequence[Any] | None, wanted: Sequence[Any] | None) -> list[int] | None:
    """The columns, named `classes`, that hold the classes `wanted`. None if they are in order or have no names."""
    if classes is None or wanted is None or tuple(classes) == tuple(wanted):
        return None
    for spelling in (lambda name: name, class_key):
        have = list(map(spelling, classes))
        want = list(map(spelling, wanted))
        if Counter(have) == Counter(want):
            return [have.index(name) for name in want]
    raise InputError(f"The classes differ: {_listed(wanted)} against {_listed(classes)}. Give both the same classes.")


def _listed(names: Sequence[Any]) -> str:
    return ", ".join(map(str, names[:_LISTED])) + ", …" * (len(names) > _LISTED)
