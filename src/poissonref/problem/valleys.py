"""Lines along the deep, narrow and straight valleys of a smooth formula, for a mesh to follow.

Where ρ = ρ₀ + (s/w)² across a valley, u changes within w√ρ₀ of its floor, and slowly along it. Round cells of that
size would be thousands, where a few rows of long ones do. Curved rows gain nothing, since their cells are short.
"""

import ast

import numpy as np

from ..base.arrays import Array
from ..formulas.formula import COORDINATES, Formula, parse
from .fields.field import Field

_STAND_IN = COORDINATES[-1]  # No domain with a mesh has this coordinate.
_POINTS = 32  # A valley is one at most of them, where a dip is one at none.
_DEEP = 10.0  # The least ratio of ρ beside a valley to ρ in it.
_NARROW = 0.02  # The widths of floors that get rows, in unit coordinates. A wider one needs few round cells,
_THINNEST = 1e-6  # and a thinner one is left to the search for walls.
_WIDEST_ROW = 0.2
_GROWTH = 2.5  # From row to row. Each then lies about its own width from the floor.
_LEVEL = 1e-9  # Of ρ. A slope that changes it by less has ended.
_STRAIGHT = 1e-6  # Of its slope. The differences of a linear term vary by less, through rounding.
_MOST_SQUARES = 20  # A formula with more is a sum of many peaks.


def valley_rows(density: Field) -> list[Formula]:
    """For each valley along the zeros of a squared linear term, a formula that jumps on lines beside its floor."""
    if density.text is None or "square" not in density.function.steps:
        return []
    tree = parse(density.text)
    squared = sorted(set(filter(None, map(_squared_term, ast.walk(tree)))))
    if len(squared) > _MOST_SQUARES:
        return []
    points = density.domain.scattered(_POINTS)
    rows = []
    for term in squared:
        across = Formula(ast.unparse(_Replacing(term).visit(parse(density.text))))
        offsets = _offsets(across, Formula(term), points, density.domain.scale)
        rows += [Formula(f"({term}) < {offset!r}") for offset in offsets]
    return rows


def _offsets(across: Formula, term: Formula, points: Array, scale: float) -> list[float]:
    """The values of the term between the rows. `across` is the density with the term as a variable of its own."""
    steps = _THINNEST * scale * np.eye(points.shape[1])
    rises = [term(*(points + step).T) - term(*points.T) for step in steps]
    steepness = np.linalg.norm(rises, axis=0).max()
    if not np.ptp(rises, axis=1).max() < _STRAIGHT * steepness:
        return []
    slope = steepness / _THINNEST
    distances = _THINNEST * _GROWTH ** np.arange(np.log(_WIDEST_ROW / _THINNEST) / np.log(_GROWTH))
    unused = [0.0] * (len(COORDINATES) - 1 - points.shape[1])
    heights = across(*points.T[:, :, None], *unused, slope * np.append(0, distances))
    ratios = np.median(heights[:, 1:] / heights[:, :1], axis=0)

    floor_ends = (ratios > 2).argmax()
    if not (ratios.max() > _DEEP and floor_ends > 0 and distances[floor_ends] < _NARROW):
        return []
    slope_ends = (abs(ratios / ratios[-1] - 1) < _LEVEL).argmax()
    offsets = slope * distances[floor_ends - 1 : slope_ends + 1]
    return [*(-offsets).tolist(), *offsets.tolist()]


def _squared_term(node: ast.AST) -> str | None:
    """The text of s, if the node is s²."""
    match node:
        case ast.BinOp(term, ast.Pow(), ast.Constant(2)):
            return ast.unparse(term)
    return None


class _Replacing(ast.NodeTransformer):
    """Puts the stand-in for a term wherever that is squared."""

    def __init__(self, term: str) -> None:
        self._term = term

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if _squared_term(node) == self._term:
            return ast.BinOp(ast.Name(_STAND_IN), node.op, node.right)
        return self.generic_visit(node)
