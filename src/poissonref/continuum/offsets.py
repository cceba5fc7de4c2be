"""Labels or data that are large and nearly equal, such as 300 and 301.

An error that is small beside such a solution may be as large as all of its variation. Without sources, a constant that
is added to the labels or the data is added to the limit, so that is computed without most of their offset.
"""

import numpy as np

from ..base.arrays import Array
from ..formulas.columns import Columns
from ..formulas.formula import enclose
from ..problem.labels.regions import Region
from ..problem.labels.sources import Sources, labelled
from ..problem.method import Method
from ..problem.problem import Problem, with_parts

_ROUNDING = 1e-13  # Of a formula with an offset, with room to spare. No solve is asked for a smaller share of that.


def offsets_of(problem: Problem, tol: float) -> Array:
    """For each column, the constant without which its values are as far from zero as they are wide. It is often 0."""
    if problem.method.has_sources or problem.method.has_eigenvalues:
        return np.zeros(1)
    least, greatest = _bounds(problem)
    with np.errstate(invalid="ignore"):
        nearest = np.clip(0.0, least, greatest)
        kept = np.maximum(greatest - least, abs(nearest) * _ROUNDING / tol)
        return np.where((abs(nearest) > kept) & (greatest > least), nearest - np.copysign(kept, nearest), 0.0)


def _bounds(problem: Problem) -> tuple[Array, Array]:
    """On the labels or the data of each column. They are NaN or infinite where intervals tell nothing."""
    box = list(zip(*problem.domain.bounds, strict=True))
    functions = [*(region.values for region in problem.regions), problem.boundary, problem.method.data]
    values = [np.transpose([enclose(each.steps, box) for each in given.formulas]) for given in functions if given]
    sources = problem.sources
    if isinstance(sources, Sources) and len(sources):
        values.append(sources.values.reshape(len(sources), -1))
    return np.vstack(values).min(axis=0), np.vstack(values).max(axis=0)


def without_offsets(problem: Problem, offsets: Array) -> Problem:
    """The problem whose solution is lower by these constants."""

    def lowered(given: Columns) -> str | list[str]:
        texts = [f"({formula.text}) - {offset}" for formula, offset in zip(given.formulas, offsets, strict=True)]
        return texts if given.shape else texts[0]

    changed: dict[str, object] = {
        "regions": tuple(Region(region.inside, lowered(region.values)) for region in problem.regions)
    }
    if problem.boundary:
        changed["boundary"] = Columns(lowered(problem.boundary), problem.boundary.name)
    method = problem.method
    if method.data:
        changed["method"] = Method(method.name, **method.parameters | {"data": lowered(method.data)})
    sources = problem.sources
    if isinstance(sources, Sources) and len(sources):
        changed["sources"] = labelled(sources.points, sources.values - offsets, sources.classes)
    return with_parts(problem, **changed)
