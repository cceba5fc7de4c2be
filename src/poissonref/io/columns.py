"""A table as it was read: columns that have not yet been given a meaning."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.names import excerpt, is_number, tidy
from .headings import column_key

_MISSING = {"", "nan", "na", "n/a", "#n/a", "null", "none", "?", "-"}  # What programs and people write for no number.
_WHOLE_FLOATS = 2**53  # Past this, a float no longer tells neighbouring whole numbers apart.
_LISTED = 12  # The most columns that a message names.


@dataclass(frozen=True, eq=False)
class Column:
    """`name` is "" without a header. `rows` numbers the cells as an editor shows them. Empty cells hold NaN."""

    file: Path
    name: str
    position: int
    cells: Array
    rows: Array
    decimal: str = "."

    @property
    def key(self) -> str:
        return column_key(self.name)

    @property
    def title(self) -> str:
        """The column as a message names it."""
        return f"column {self.position}" + (f" ({self.name[:40]})" if self.name else "")

    def numbers(self) -> Array:
        """The cells as finite floats."""
        if self._is_numeric:
            numbers = self.cells.astype(np.float64)
        else:
            numbers = np.array([self._number(row) for row in range(len(self.cells))])
        is_finite = np.isfinite(numbers)
        if not is_finite.all():
            row = int(is_finite.argmin())
            raise self._fault(row, "the value is " + ("missing or NaN" if np.isnan(numbers[row]) else "infinite"))
        return numbers

    def classes(self) -> Array:
        """The cells as class names: numbers if all are numbers, so that 2 sorts before 10, and else text."""
        if not self._is_numeric:
            cells = self.cells.astype(str) if self.cells.dtype.kind == "S" else self.cells
            names = ["" if cell != cell else tidy(cell) for cell in cells]
            if "" in names:
                raise self._fault(names.index(""), "the class is missing")
            if any(not is_number(name) and name.casefold() not in _MISSING for name in set(names)):
                return np.array(names, dtype=object)
        numbers = self.numbers()
        are_whole = (numbers % 1 == 0).all() and abs(numbers).max() < _WHOLE_FLOATS
        return numbers.astype(np.int64) if are_whole else numbers

    def counts_rows(self) -> bool:
        """Whether this is an index: 0, 1, 2, … or 1, 2, 3, …"""
        steps = np.arange(len(self.cells))
        return self._is_numeric and any(np.array_equal(self.cells, first + steps) for first in (0, 1))

    def varies(self) -> bool:
        """Whether the cells, which must be numbers, are not all the same."""
        return bool(np.ptp(self.numbers()) > 0)

    @property
    def _is_numeric(self) -> bool:
        return self.cells.dtype.kind in "fiu"

    def _number(self, row: int) -> float:
        cell = self.cells[row]
        text = str(cell).strip()
        if text.casefold() in _MISSING:
            return np.nan
        if not is_number(text):
            raise self._fault(row, f"{excerpt(text)} is not a plain number")
        other_mark = "," if self.decimal == "." else "."
        if isinstance(cell, str) and other_mark in text:
            raise self._fault(row, f"{text!r} is ambiguous, since other cells have the decimal mark {self.decimal!r}")
        return float(text.replace(",", ".").replace("−", "-"))

    def _fault(self, row: int, what: str) -> InputError:
        return InputError(f"{self.file}, row {self.rows[row]}, {self.title}: {what}. Correct it or remove the row.")


def the_one(file: Path, found: Sequence[Column], meaning: str, among: Sequence[Column]) -> Column:
    """The column that was found for a meaning. If there is none, or more than one, that is an InputError."""
    if not found:
        raise InputError(f"{file} has no column {meaning}{listed(among)}. Add it, or name it in the header.")
    if len(found) > 1:
        raise InputError(f"{file} is ambiguous: {found[0].title} and {found[1].title} may both be {meaning}. Keep one.")
    return found[0]


def require_equal_lengths(columns: Sequence[Column]) -> None:
    """Columns that come from separate arrays may differ in length."""
    first = columns[0]
    for column in columns:
        if len(column.cells) != len(first.cells):
            raise InputError(
                f"{first.file}: {column.title} has {len(column.cells)} rows, but {first.title} has "
                f"{len(first.cells)}. Give each array one row a point."
            )


def listed(columns: Sequence[Column]) -> str:
    """The end of a sentence that says which columns there are."""
    return f" among {', '.join(column.title for column in columns[:_LISTED])}" if columns else ""
