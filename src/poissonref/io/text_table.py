"""Columns from delimited text. pandas reads the rows, once the rules here have found where and how they stand.

pandas' own sniffing is no help: it judges the separator by the first line alone, which may be a title, and it splits
"0,5;1,5" at the commas.
"""

import csv
import io
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..base.names import is_number, tidy
from .columns import Column
from .headings import AXES, CLASSES, LABELS, MEANINGFUL, axis_of, column_key

if TYPE_CHECKING:
    import pandas

HEAD_LINES = 200
"""The layout is read from so many lines, so the first row of data must be among them."""

_HEAD_CHARACTERS = 2**22  # Room for that many lines of a thousand numbers.
_SAMPLE_LINES = 20  # The last lines of the head are data, even below a long title.
_SEPARATORS = ("\t", ";", ",", " ")  # Each is more common within a cell than those before it.
_WIDTH_ROWS = 3  # The widest of so many last rows shows the columns, though one or two may lack a cell.
_USUAL_ORDER = (*AXES, "u", "value", "class")  # That of a table without a header.
_FEW_ROWS = 5  # So many rows show the format that a program wrote. Fewer may be alike by chance.
_TYPED_LENGTH = 6  # People type numbers up to this long, and may give them all one length.


class _Line(NamedTuple):
    """A line that is not empty. The cells of a comment are its words."""

    place: int  # In the file, counted from 0.
    cells: list[str]
    is_comment: bool

    @property
    def has_numbers(self) -> bool:
        return not self.is_comment and any(map(is_number, self.cells))


def columns_of_text(file: Path, text: str, from_sheet: bool = False) -> list[Column]:
    """The columns of a text table, without those that have neither a name nor a value."""
    if "\r" in text:  # Looking for one character is far quicker than for two.
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    head = text[:_HEAD_CHARACTERS].split("\n", HEAD_LINES)[:HEAD_LINES]
    try:
        separator = _separator(head)
        lines = _lines(head, separator)
        names, start = _header(file, lines, separator)
        if len(names) == 1 and separator == "," and all(map(is_number, filter(None, head[start:]))):
            separator = ";"  # There is one column, so the comma in 0,5 is a decimal mark.
        sample = [_cells(line, separator) for line in head[start:] if not _is_comment(line)]
    except csv.Error as error:
        raise _irregular(file, str(error)) from None

    decimal = _decimal_mark(sample, commas_are_text=from_sheet or separator == ",")
    width = max(map(len, [names, *sample]))
    frame = _frame(file, text, start, separator, decimal, names + [""] * (width - len(names)))
    _require_last_number_whole(file, text, separator)

    rows = frame.index.to_numpy() + start + 1
    columns = [Column(file, "", index + 1, frame[index].to_numpy(), rows, decimal) for index in frame]
    is_filled = frame.notna().to_numpy()
    if names:
        names = _name_for_each_cell(names, columns, is_filled)
    named = (replace(column, name=name) for column, name in zip(columns, names + [""] * width, strict=False))
    return [column for column in named if column.name or is_filled[:, column.position - 1].any()]


def _separator(head: list[str]) -> str:
    """Of the separators that split off a number, the one that leaves the fewest numbers stuck to further cells."""
    with_digits = [line for line in head if re.search(r"\d", line) and not _is_comment(line)]
    sample = with_digits[len(with_digits) // 2 :][-_SAMPLE_LINES:]  # The first half may be a title.
    stuck_cells = {}
    for separator in _SEPARATORS:
        rows = [_cells(line, separator) for line in sample]
        if any(len(row) > 1 and any(map(is_number, row)) for row in rows):
            stuck_cells[separator] = sum(_is_stuck(cell, separator) for row in rows for cell in row)
    return min(stuck_cells, key=stuck_cells.__getitem__, default=",")


def _is_stuck(cell: str, separator: str) -> bool:
    """Whether the cell still holds a number beside more, as "5;1" does when "0,5;1,5" is split at the commas."""
    is_quoted_name = separator == " " and not re.search("[;,]", cell)  # Nothing else leaves a space in such a cell.
    if is_number(cell) or is_quoted_name:
        return False
    pieces = re.split(r"[\t;, ]+", cell.rstrip(";,"))
    # Between tabs or semicolons, "10 mg" is a name. After a comma, "5 cat" may be the rest of "0,5 cat".
    return all(map(is_number, pieces)) if separator in "\t;" else any(map(is_number, pieces))


def _decimal_mark(sample: list[list[str]], commas_are_text: bool) -> str:
    """A comma, unless a point is in more columns. The other mark may stand in a column of notes.

    Where a number with a comma had to be quoted or typed as text, "1,234" is more likely a thousand.
    """
    numbers = [(column, cell) for row in sample for column, cell in enumerate(row) if is_number(cell)]
    if commas_are_text:
        numbers = [(column, cell) for column, cell in numbers if not re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell)]
    with_comma = {column for column, cell in numbers if "," in cell}
    with_point = {column for column, cell in numbers if "." in cell}
    return "," if with_comma and len(with_comma) >= len(with_point) else "."


def _header(file: Path, lines: list[_Line], separator: str) -> tuple[list[str], int]:
    """The names of the columns, which may be none, and the index of the first line of data."""
    numeric = [line for line in lines if line.has_numbers]
    if not numeric:
        raise InputError(
            f"{file} is empty: its first {HEAD_LINES} lines have no row of numbers. Give one point a row, such as "
            "0.5,0.25."
        )
    width = max(len(line.cells) for line in numeric[-_WIDTH_ROWS:])

    # A line that names a coordinate is the header, and all above it is a title.
    for rank, line in enumerate(lines[: lines.index(numeric[-1])]):
        below = next(later for later in lines[rank + 1 :] if not later.is_comment)
        # Any sentence falls into words, so these count only if there is one a column. R names none for its index.
        is_words = line.is_comment or separator == " "
        if _names_a_coordinate(line, below) and (not is_words or len(line.cells) in (1, width - 1, width)):
            return line.cells, below.place

    # Otherwise the data start at the first line that could be data, so that a faulty first row is never skipped.
    first = next(line for line in numeric if is_number(line.cells[0]) or len(line.cells) >= width)
    later = [line for line in numeric if line.place > first.place]
    if later and _numbers_the_columns(file, first, later):
        return first.cells, later[0].place
    above = [line for line in lines if line.place < first.place]
    has_header = bool(above) and _fits_the_columns(file, above[-1], width, separator)
    return above[-1].cells if has_header else [], first.place


def _names_a_coordinate(line: _Line, below: _Line) -> bool:
    """Whether the line has a name such as x, and is neither a title such as "x" nor a row of the class x."""
    axes = [column for column, cell in enumerate(line.cells) if axis_of(column_key(cell))]
    if not axes:
        return False
    if any(map(is_number, line.cells)):  # These may be the names of classes.
        return all(column < len(below.cells) and is_number(below.cells[column]) for column in axes)
    return below.has_numbers or not any(axis_of(column_key(cell)) for cell in below.cells)


def _fits_the_columns(file: Path, line: _Line, width: int, separator: str) -> bool:
    """Whether the line just above the data, which names no coordinate, is a header and not a title."""
    keys = [column_key(cell) for cell in line.cells]
    if not line.is_comment and separator != " ":  # Its last columns may be empty.
        return len(keys) == width or (len(keys) > width and any(key in MEANINGFUL for key in keys))
    # Words may be either, which matters if they give another order: "Solution of run", or "columns: y x u".
    moves_the_values = len(keys) == width and any(key in MEANINGFUL for key in keys[:-1])
    mentioned = [_USUAL_ORDER.index(key) for key in keys if key in _USUAL_ORDER]
    if moves_the_values or (len(mentioned) == width and mentioned != sorted(mentioned)):
        raise _ambiguous_line(file, line, "a title, or the names of the columns")
    return len(keys) == width


def _numbers_the_columns(file: Path, line: _Line, later: list[_Line]) -> bool:
    """Whether the line is the header 0,1,2 that pandas writes for columns without names."""
    has_index = line.cells[0] == ""
    numbers = line.cells[1:] if has_index else line.cells
    if numbers != [str(column) for column in range(len(numbers))]:
        return False
    is_unlike_the_data = not any(re.fullmatch(r"-?\d+", cell) for row in later for cell in row.cells)
    if has_index or (len(numbers) > 2 and is_unlike_the_data):
        return True
    # The point 0 and the point 0,1 are common as data.
    if len(numbers) > 2 or (len(numbers) == 2 and is_unlike_the_data and len(later) >= _FEW_ROWS):
        raise _ambiguous_line(file, line, "data, or the numbers of the columns")
    return False


def _frame(file: Path, text: str, start: int, separator: str, decimal: str, names: list[str]) -> "pandas.DataFrame":
    """The rows from the line `start` on that are not empty. The index counts the lines from there."""
    import pandas

    body = text.split("\n", start)[start]
    if "#" in body or "%" in body:  # The footer of numpy.savetxt.
        body = re.sub(r"(?m)^[#%] [^,;\t\n]*$", "", body)
    # Before 3.1, pandas gets the last digit of a number wrong unless it is asked not to.
    is_exact = tuple(map(int, re.findall(r"\d+", pandas.__version__)[:2])) >= (3, 1)
    try:
        frame = pandas.read_csv(
            io.BytesIO(body.encode()),
            sep=r"\s+" if separator == " " else separator,
            decimal=decimal,
            names=range(len(names)),
            dtype={index: str for index, name in enumerate(names) if column_key(name) in CLASSES + LABELS},
            keep_default_na=False,  # NA may be a class.
            na_values=[""],
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            **({} if is_exact else {"float_precision": "round_trip"}),
        )
    except (pandas.errors.ParserError, OverflowError) as error:
        # pandas counts from the start of the data: its "lines" from 1, and its "rows" from 0.
        cause = str(error).split("C error: ")[-1].strip()
        cause = re.sub(r"row (\d+)", lambda found: f"line {int(found[1]) + 1}", cause)
        cause = re.sub(r"line (\d+)", lambda found: f"row {int(found[1]) + start}", cause)
        raise _irregular(file, cause) from None
    frame = frame.dropna(how="all")
    if frame.empty:
        raise _irregular(file, "all its cells are empty")
    return frame


def _name_for_each_cell(names: list[str], columns: list[Column], is_filled: Array) -> list[str]:
    """The header, if it covers every cell. A cell beyond it shows a row that was split wrongly, as at 1,234.5."""
    last = columns[np.flatnonzero(is_filled.any(axis=0))[-1]]
    if last.position <= len(names):
        return names
    if last.position == len(names) + 1 and len(last.rows) > 1 and columns[0].counts_rows():
        return ["", *names]  # R gives its row numbers no cell in the header.
    row = last.rows[is_filled[:, last.position - 1].argmax()]
    raise InputError(
        f"{last.file}, row {row}, {last.title}: this cell has no name in the header. Name each column, and write "
        "numbers without separators between thousands."
    )


def _require_last_number_whole(file: Path, text: str, separator: str) -> None:
    """A cut may turn 1.25e-09 into 1.2. It shows as a last line without its end, and a last number that is short."""
    if text[-1].isspace():
        return
    tail = text.rsplit("\n", _SAMPLE_LINES)[1:]
    endings = [line.rpartition(separator)[2].strip().lstrip("+-") for line in tail]
    lengths = [len(ending) for ending in endings[:-1] if is_number(ending)]
    is_fixed_format = len(lengths) >= _FEW_ROWS and min(lengths) == max(lengths) > _TYPED_LENGTH
    if is_fixed_format and is_number(endings[-1]) and len(endings[-1]) < lengths[0]:
        raise InputError(
            f"{file} seems to be cut short: its last number, {endings[-1]}, is shorter than those above it, and has "
            "no line end. Copy the file again, or end that line if it is whole."
        )


def _lines(head: list[str], separator: str) -> list[_Line]:
    lines = []
    for index, text in enumerate(head):
        is_comment = _is_comment(text)
        cells = _words(text, separator) if is_comment else _cells(text, separator)
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            lines.append(_Line(index, cells, is_comment))
    return lines


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip(" ")
    return [tidy(cell) for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _words(comment: str, separator: str) -> list[str]:
    """numpy.savetxt writes its header as a comment, and leaves the choice of its separator to the user."""
    text = comment.strip().lstrip("#% ")
    return _cells(text, next((mark for mark in (separator.strip(" "), *_SEPARATORS) if mark and mark in text), " "))


def _is_comment(line: str) -> bool:
    """A comment starts with # or %. A row of numbers that starts with the class #1, or with #N/A, is none."""
    if re.match(r"\s*[#%]+(\s|$)", line):
        return True
    return line.lstrip().startswith(("#", "%")) and not any(map(is_number, re.split(r"[\s,;]", line)))


def _ambiguous_line(file: Path, line: _Line, readings: str) -> InputError:
    return InputError(
        f"{file}, row {line.place + 1} is ambiguous: {', '.join(line.cells)} may be {readings}. "
        "Put a header that names the columns, such as x,y,u, above the data."
    )


def _irregular(file: Path, cause: str) -> InputError:
    return InputError(f"{file} is not a regular table: {cause}. Give one point a row, in equal columns.")
