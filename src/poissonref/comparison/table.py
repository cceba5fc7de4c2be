"""Results as a table: text for a terminal, HTML for a notebook, and plain values for JSON."""

import html
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

WIDTH = 100
"""Notes are wrapped at about the width of the widest table."""


@dataclass(frozen=True)
class Table:
    """Rows that start with their name. `facts` are named values beneath them, and `notes` are sentences."""

    title: str
    header: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()
    facts: Sequence[tuple[str, Any]] = ()
    notes: Sequence[str] = ()

    def text(self) -> str:
        grid = [[_cell(value) for value in row] for row in [self.header, *self.rows] if row]
        widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
        lines = []
        for name, *cells in grid:
            aligned = [name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]
            lines.append("   ".join(aligned))
        indent = max((len(name) for name, _ in self.facts), default=0)
        facts = [f"{name.ljust(indent)}   {_cell(value)}" for name, value in self.facts]
        notes = [textwrap.fill(note, WIDTH, initial_indent="- ", subsequent_indent="  ") for note in self.notes]
        return "\n\n".join("\n".join(block) for block in ([self.title], lines, facts, notes) if block)

    def html(self) -> str:
        def tag(name: str, value: Any) -> str:
            return f"<{name}>{html.escape(_cell(value))}</{name}>"

        def line(name: Any, *cells: Any) -> str:
            return f"<tr>{tag('th', name)}{''.join(tag('td', cell) for cell in cells)}</tr>"

        def table(rows: Sequence[Sequence[Any]], head: str = "") -> str:
            body = "".join(line(*row) for row in rows)
            return f"<table>{head}<tbody>{body}</tbody></table>" if rows else ""

        head = f"<thead><tr>{''.join(tag('th', name) for name in self.header)}</tr></thead>"
        notes = f"<ul>{''.join(tag('li', note) for note in self.notes)}</ul>" if self.notes else ""
        # The two classes keep MathJax from reading dollar signs in class names.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{tag("strong", self.title)}'
            f"{table(self.rows, head)}{table(self.facts)}{notes}</div>"
        )


class Tabular:
    """A result that shows as its table, in a terminal and in a notebook."""

    def _table(self) -> Table:
        raise NotImplementedError

    def __str__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()


def plain(value: Any) -> Any:
    """`value` in the types of JSON, with None for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)


def percent(share: float) -> str:
    """A share as a percentage with three significant digits."""
    if math.isnan(share):
        return _cell(share)
    rounded = float(f"{100 * share:.3g}")  # Printed again, 1230 has no exponent.
    return f"{rounded:g}%"


def norm_name(p: float) -> str:
    """ℓᵖ for a reader."""
    return {1: "ℓ¹", 2: "ℓ²", 3: "ℓ³", math.inf: "ℓ^∞"}.get(p, f"ℓ^{p:g}")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "n/a" if math.isnan(value) else f"{value:.4g}"
    return f"{value:,}" if isinstance(value, int | np.integer) else str(value)
