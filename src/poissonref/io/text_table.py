"""Columns from delimited text. This finds the separator, the header and the first row; pandas reads the rest."""

import csv
import io
import re
from collections.abc import Collection
from pathlib import Path

from ..base.errors import InputError
from ..base.names import is_number, tidy
from .columns import Column, column_key
from .reading import read_text

_HEAD_LINES = 200
_TAIL_LINES = 20
_LEAST_ALIKE = 5  # So many rows, with numbers of the same length and at least
_LEAST_LENGTH = 7  # this long, were written by a program with a fixed format.
_SEPARATORS = ("\t", ";", ",", " ")  # A tie goes to the earlier one: "0,5;1,5" holds two numbers.


def read_delimited(file: Path, text_columns: Collection[str]) -> list[Column]:
    """The columns of a text file. Those whose key is in `text_columns` are left as text."""
    import pandas

    text = read_text(file)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{file} is not plain text: row {line} holds a NUL byte. Save it as CSV in UTF-8.")
    head = text[: 2**22].split("\n", _HEAD_LINES)[:_HEAD_LINES]
    try:
        separator, names, start = _layout(file, head)
        sample = [_cells(line, separator) for line in head[start:] if not _is_comment(line)]
        commas = separator != "," and any("," in cell and is_number(cell) for row in sample for cell in row)
        decimal = "," if commas else "."
        body = text.split("\n", start)[start]
        if "\n# " in body or "\n% " in body:  # The footer of numpy.savetxt.
            body = re.sub(r"(?m)^[#%] [^,;\t\n]*$", "", body)
        frame = pandas.read_csv(
            io.BytesIO(body.encode()),
            sep=r"\s+" if separator == " " else separator,
            decimal=decimal,
            names=range(max([len(names), *map(len, sample)])),
            dtype={index: str for index, name in enumerate(names) if column_key(name) in text_columns},
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            **_exact_floats(pandas.__version__),
        )
    except (pandas.errors.ParserError, csv.Error, OverflowError) as error:
        cause = str(error).split("C error: ")[-1].strip()
        cause = re.sub(r"(?:line|(row)) (\d+)", lambda at: f"row {int(at[2]) + start + bool(at[1])}", cause)
        raise InputError(f"{file} is not a regular table: {cause}. Give one point a row, in equal columns.") from None
    _require_last_number_whole(file, text, separator)
    frame = frame.dropna(how="all")
    rows = frame.index.to_numpy() + start + 1
    filled = [index for index in frame if frame[index].notna().any()]
    if not filled:
        raise _no_rows(file)
    if names and filled[-1] >= len(names):
        index = Column(file, "", 1, frame[0].to_numpy(), rows)
        if filled[-1] > len(names) or len(rows) < 2 or not index.counts_rows():
            raise InputError(
                f"{file}, row {rows[frame[filled[-1]].notna().argmax()]}, column {filled[-1] + 1}: this cell has no "
                "name in the header. Name each column, and write numbers without separators between thousands."
            )
        names = ["", *names]  # R gives its row numbers no cell in the header.
    return [
        Column(file, names[index] if index < len(names) else "", index + 1, frame[index].to_numpy(), rows, decimal)
        for index in frame
        if index in filled or (index < len(names) and names[index])
    ]


def _exact_floats(version: str) -> dict[str, str]:
    """The option without which pandas before 3.1 gets the last digit of a number wrong."""
    major, minor = map(int, re.findall(r"\d+", version)[:2])
    return {"float_precision": "round_trip"} if (major, minor) < (3, 1) else {}


def _require_last_number_whole(file: Path, text: str, separator: str) -> None:
    """A cut may turn 1.25e-09 into 1.2. It shows as a last line without its end, and a last number that is short."""
    if text[-1:].isspace():
        return
    endings = [line.rpartition(separator)[2].strip().lstrip("+-") for line in text.rsplit("\n", _TAIL_LINES)[1:]]
    lengths = [len(ending) for ending in endings[:-1] if is_number(ending)]
    is_fixed = len(lengths) >= _LEAST_ALIKE and min(lengths) == max(lengths) >= _LEAST_LENGTH
    if is_fixed and is_number(endings[-1]) and len(endings[-1]) < lengths[0]:
        raise InputError(
            f"{file} seems to be cut short: its last number, {endings[-1]}, is shorter than those above it, and has "
            "no line end. Copy the file again, or end that line if it is whole."
        )


def _layout(file: Path, head: list[str]) -> tuple[str, list[str], int]:
    """The separator, the column names if there are any, and the index of the first line of data."""
    lines = [line for line in head if not _is_comment(line) and re.search(r"\d", line)][-20:]
    separator = max(_SEPARATORS, key=lambda mark: sum(_score(_cells(line, mark)) for line in lines))
    rows = [_trimmed(_cells(line, separator)) for line in head]
    numeric = [index for index, row in enumerate(rows) if any(map(is_number, row)) and not _is_comment(head[index])]
    if not numeric:
        raise _no_rows(file)
    width = max(len(rows[index]) for index in numeric[-3:])

    # A line that names x is the header. What stands above it is a title.
    for index in range(numeric[-1]):
        start = next(i for i in range(index + 1, len(head)) if rows[i] and not _is_comment(head[i]))
        for loose, names in enumerate(_readings(head[index], separator)):
            prose = (loose or separator == " ") and len(names) not in (1, width - 1, width)
            if not prose and _is_header(names, rows[start]):
                return (";" if len(names) == 1 else separator), names, start

    # Otherwise the data start at the first line that could be data, so that a faulty first row is never skipped.
    start = next((i for i in numeric if is_number(rows[i][0]) or len(rows[i]) >= width), numeric[0])
    if _numbers_columns(file, rows[start], start, [rows[index] for index in numeric if index > start]):
        return separator, rows[start], next(index for index in numeric if index > start)
    above = [line for line in head[:start] if _trimmed(_cells(line, separator))][-1:]
    readings = [names for line in above for names in _readings(line, separator)[: 1 + _is_comment(line)]]
    return separator, next((names for names in readings if len(names) == width), []), start


def _is_header(names: list[str], below: list[str]) -> bool:
    """Whether these cells name the column x, and are neither a title above the header nor a row of class x."""
    keys = list(map(column_key, names))
    if "x" not in keys or not any(map(is_number, below)) and "x" in map(column_key, below):
        return False
    return not any(map(is_number, names)) or any(map(is_number, below[keys.index("x") :][:1]))


def _numbers_columns(file: Path, row: list[str], index: int, below: list[list[str]]) -> bool:
    """Whether the row is the header "0,1,2" that pandas writes for columns without names."""
    numbers = row[row[0] == "" :]
    if not below or numbers != list(map(str, range(len(numbers)))):
        return False
    decimals = not any(re.fullmatch(r"-?\d+", cell) for cells in below for cell in cells)
    if row[0] == "" or (len(row) > 2 and decimals):
        return True
    if len(row) > 2 or (len(row) == 2 and decimals and len(below) >= 5):
        raise InputError(
            f"{file}, row {index + 1} is ambiguous: {', '.join(row)} may be data, or the numbers of the columns. "
            "Start the table with a header that names them, such as x,y,u."
        )
    return False


def _readings(line: str, separator: str) -> list[list[str]]:
    """The names that a line may hold. numpy.savetxt writes its header as a comment, with any separator."""
    bare = re.sub(r"^\s*[#%]+ *", "", line)
    return [_trimmed([tidy(cell) for cell in _cells(bare, separator)]), re.findall(r"[^\s,;]+", tidy(bare))]


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = " ".join(line.split())
    return [
        cell.strip().replace("−", "-") for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def _score(cells: list[str]) -> float:
    """How much a row looks like data. A cell that still holds a separator counts against it."""
    return sum(1 if is_number(cell) else -0.5 * bool(re.search(r"[,;\t]", cell)) for cell in cells)


def _is_comment(line: str) -> bool:
    """A row of numbers that starts with the class #1, or with a spreadsheet's #N/A, is no comment."""
    marked = re.match(r"\s*[#%]+(\s|$)?", line)
    return marked is not None and (marked[1] is not None or not any(map(is_number, re.split(r"[\s,;]", line))))


def _no_rows(file: Path) -> InputError:
    return InputError(f"{file} is empty: it has no rows of numbers. Give one point a row, such as 0.5,0.25.")
