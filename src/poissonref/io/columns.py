"""A table as it was read: columns that have not yet been given a meaning."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.names import excerpt, is_number, tidy

_MISSING = {"nan", "na", "n/a", "#n/a", "null", "none", "?", "-"}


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
        """The name without case or a unit, so that "X (mm)" is "x"."""
        return column_key(self.name)

    @property
    def title(self) -> str:
        return f"column {self.position}" + (f" ({self.name[:40]})" if self.name else "")

    def numbers(self) -> Array:
        """The cells as finite floats."""
        if self.cells.dtype.kind in "fiu":
            numbers = self.cells.astype(np.float64)
        else:
            numbers = np.array([self._number(row) for row in range(len(self.cells))])
        if not (finite := np.isfinite(numbers)).all():
            row = int(finite.argmin())
            raise self._fault(row, "the value is " + ("missing or NaN" if np.isnan(numbers[row]) else "infinite"))
        return numbers

    def classes(self) -> Array:
        """The cells as class names: numbers if all are numbers, so that 2 sorts before 10, and else text."""
        if self.cells.dtype.kind not in "fiu":
            cells = self.cells.astype(str) if self.cells.dtype.kind == "S" else self.cells
            names = [tidy(cell) if cell == cell else "" for cell in cells]
            if "" in names:
                raise self._fault(names.index(""), "the class is missing")
            if any(not is_number(name) and name.casefold() not in _MISSING for name in set(names)):
                return np.array(names, dtype=object)
        numbers = self.numbers()
        return numbers.astype(np.int64) if (numbers % 1 == 0).all() and abs(numbers).max() < 2**53 else numbers

    def counts_rows(self) -> bool:
        """Whether this is an index: 0, 1, 2, … or 1, 2, 3, …"""
        steps = np.arange(len(self.cells))
        return self.cells.dtype.kind in "fiu" and self.cells[0] in (0, 1) and all(self.cells == self.cells[0] + steps)

    def _number(self, row: int) -> float:
        cell = self.cells[row]
        text = str(cell).strip().replace("−", "-")
        if not text or text.casefold() in _MISSING:
            return np.nan
        if not is_number(text):
            raise self._fault(row, f"{excerpt(text)} is not a plain number")
        if isinstance(cell, str) and {".": ",", ",": "."}[self.decimal] in text:
            raise self._fault(row, f"{text!r} is ambiguous, since other cells have the decimal mark {self.decimal!r}")
        return float(text.replace(",", "."))

    def _fault(self, row: int, what: str) -> InputError:
        return InputError(f"{self.file}, row {self.rows[row]}, {self.title}: {what}. Correct it or remove the row.")


def column_key(name: str) -> str:
    return re.sub(r"(?<=\w)\s*[(\[].*[)\]]$", "", name).casefold()
