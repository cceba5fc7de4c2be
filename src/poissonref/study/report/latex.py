"""Tables as LaTeX that needs no package and fits on a page."""

import re
import textwrap

import pandas as pd

from .display import KEY_COLUMNS

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # A line may not start with these after \\.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "ε": r"$\varepsilon$", "α": r"$\alpha$", "−": "$-$", "–": "--"}
)

# Lengths in points.
_TEXT_WIDTH = 345  # That of the class article, the narrowest in common use.
_TEXT_HEIGHT = 500  # That class has 550, and a heading may stand above the table.
_LINE = 8  # In \scriptsize.
_CHARACTER = 3.7  # In \scriptsize a digit takes 4, and punctuation less.
_MARGIN = 3  # On each side of a column.

_VALUE_CHARACTERS = 13  # Longer words and values go on in the next line,
_INTERVAL_CHARACTERS = 22  # and so do longer intervals and settings.


def latex(table: pd.DataFrame) -> str:
    """The table as a tabular. Rows or columns that do not fit go on in another, which repeats the header or keys."""
    keys = [name for name in table if name in KEY_COLUMNS]
    parts = [list(keys)]
    for name in table.columns.drop(keys):
        if parts[-1] != keys and _width(table[[*parts[-1], name]]) > _TEXT_WIDTH:
            parts.append(list(keys))
        parts[-1].append(name)
    return "".join(_tabular(page) for columns in parts for page in _pages(table[columns]))


def _pages(table: pd.DataFrame) -> list[pd.DataFrame]:
    """LaTeX never breaks a tabular, so the rows below the end of the page would be lost."""
    tallest = _LINE * max(len(_lines(text)) for text in [*table.columns, *table.to_numpy().flat])
    rows = max(1, _TEXT_HEIGHT // tallest - 1)  # The header takes one.
    return [table.iloc[start : start + rows] for start in range(0, len(table), rows)]


def _width(table: pd.DataFrame) -> float:
    characters = [max(len(line) for text in [name, *table[name]] for line in _lines(text) or [""]) for name in table]
    return _CHARACTER * sum(characters) + 2 * _MARGIN * len(characters)


def _tabular(table: pd.DataFrame) -> str:
    header, *rows = (" & ".join(map(_cell, cells)) + r" \\" for cells in [table.columns, *table.to_numpy()])
    style = rf"\scriptsize\setlength{{\tabcolsep}}{{{_MARGIN}pt}}\noindent"
    opening = r"\par{" + style + r"\begin{tabular}{" + "r" * table.shape[1] + "}"
    return "\n".join([opening, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}}\par\medskip", ""])


def _lines(text: str) -> list[str]:
    """An interval goes under its value, and each setting has a line, so that a formula is not torn apart."""
    value, bracket, interval = text.partition("[")
    lines = []
    for phrase in re.split("(?<=,) ", value):
        most = _INTERVAL_CHARACTERS if " = " in phrase else _VALUE_CHARACTERS
        lines += textwrap.wrap(phrase, most, break_long_words=False)
    return lines + textwrap.wrap(bracket + interval, _INTERVAL_CHARACTERS)


def _cell(text: str) -> str:
    lines = [re.sub(r"(?<![\w)])-(?=\d)", "−", line).translate(_ESCAPES) for line in _lines(text)]
    return r"\begin{tabular}[t]{@{}r@{}}" + r"\\".join(lines) + r"\end{tabular}" if lines[1:] else "".join(lines)
