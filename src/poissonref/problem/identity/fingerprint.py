"""A hash of a problem that ignores the last bits of its numbers.

Any hash of rounded numbers changes when one of them crosses a rounding boundary. The steps here make that rare, but
only `likeness.same_problem` rules it out.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array
from ...base.ties import power_of_ten_below, rounded_to_whole
from ..fields.field import INTEGRAL_TOLERANCE, Field
from ..labels.measure import Measure
from ..labels.sources import Sources
from .method_parts import method_text, numeric_parameters

if TYPE_CHECKING:
    from ..problem import Problem

_ULP = float(np.finfo(float).eps)
_FINEST_STEP = 3e-10  # Numbers that differ in their first nine digits get different hashes.
_COARSEST_STEP = 3e-6  # However many or noisy they are, so do those that differ in their first five.
_ODDS = 3e4  # Between those steps, rounding changes the hash of an array about once in this many times, at most.
_CELLS_FOR_VALUES = 512  # A callable is known by its values in this many cells, and by its integral.
_MOST_STEPS = 2.0**62  # They are hashed as 64-bit integers.
_NUMBER = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?")


def fingerprint(problem: Problem) -> str:
    """SHA-256 of the domain's mesh, the sources, the densities and the limit."""
    digest = hashlib.sha256()
    for part in _parts(problem):
        if isinstance(part, np.ndarray):
            digest.update(repr(part.shape).encode() + part.astype("<i8").tobytes())
        else:
            digest.update(repr(part).encode())
    return digest.hexdigest()


def words_and_numbers(formula: str) -> tuple[str, Array]:
    """A formula's text without its spaces and numbers, and the numbers, which a program may have computed."""
    words = "".join(_NUMBER.sub("#", formula).split())
    return words, np.array(_NUMBER.findall(formula), dtype=float)


def _parts(problem: Problem) -> Iterator[Any]:
    domain = problem.domain
    sources = problem.sources
    reach = float(abs(np.array(domain.bounds)).max())
    noise = _ULP * reach / domain.scale  # Of a unit coordinate.

    def places(points: Array) -> Array:
        return _steps(domain.to_unit(points.reshape(-1, domain.ambient)), noise)

    arrays = domain.to_arrays()
    yield _relative_steps(domain.scale, noise)
    yield _steps(domain.origin / reach, _ULP)
    if domain.has_mesh:
        yield arrays["cells"]
        for name in ("points", "control", "planes"):
            yield _steps(arrays[name], noise)
    else:
        yield arrays["shape"]
        yield places(np.array(domain.bounds))
    if domain.period is not None:
        yield domain.periodic

    largest = abs(sources.weights).max(initial=0.0)
    yield places(sources.points)
    yield _relative_steps(largest, _ULP)
    yield _steps(sources.weights / (largest or 1.0), _ULP)
    if isinstance(sources, Measure):
        yield _relative_steps([sources.rho, *(mass for _, mass in sources.polylines)], _ULP)
        for vertices, _ in sources.polylines:
            yield places(vertices)

    yield _steps([problem.limit.coefficient, problem.limit.centring], _ULP)
    for field in (problem.density_field, problem.source_field):
        yield from _field_parts(field, noise)

    if isinstance(sources, Sources) and not problem.method.has_sources:
        yield problem.method.name, sorted(problem.method.parameters)
        yield _relative_steps([*numeric_parameters(problem), *sources.values.ravel()], _ULP)
    if text := method_text(problem):
        yield from _formula_parts(text)


def _formula_parts(text: str) -> Iterator[Any]:
    words, numbers = words_and_numbers(text)
    yield words
    yield _relative_steps(numbers, _ULP)


def _field_parts(field: Field | None, noise: float) -> Iterator[Any]:
    if field is None:
        yield None
    elif field.text is not None:
        yield from _formula_parts(field.text)
    elif field.data is not None:
        for name, part in field.data.to_arrays().items():
            yield name
            yield _relative_steps(part, _ULP) if isinstance(part, np.ndarray) else part
    elif not field.domain.has_mesh:
        yield _relative_steps(field.at(field.domain.scattered(_CELLS_FOR_VALUES)), noise)
        if field.product:
            yield _steps(field.product.log_mass, INTEGRAL_TOLERANCE)
    else:
        # An even order keeps the points off the cells' medians, where a symmetric function may jump.
        values = field.at(field.domain.quadrature(_CELLS_FOR_VALUES, order=2)[0])
        largest = abs(values).max() or 1.0
        yield _relative_steps(largest, noise)
        yield _relative_steps(values, noise) if field.positive else _steps(values / largest, noise)
        yield _steps(field.integrals[0] / largest, INTEGRAL_TOLERANCE)  # It shows what is too narrow for the points.


def _steps(values: ArrayLike, noise: float) -> Array:
    """Values as whole multiples of a step. Many numbers, or noisy ones, need a larger step to keep the hash steady."""
    array = np.atleast_1d(values)
    step = np.clip(_ODDS * array.size * noise, _FINEST_STEP, _COARSEST_STEP)
    multiples = array / 10.0 ** power_of_ten_below(step)
    return rounded_to_whole(np.clip(multiples, -_MOST_STEPS, _MOST_STEPS))


def _relative_steps(values: ArrayLike, noise: float) -> Array:
    """The signs of values of any size, and the steps of their logarithms."""
    array = np.atleast_1d(values)
    logarithms = np.log(np.where(array == 0, 1.0, abs(array)))
    return np.array([np.sign(array), _steps(logarithms, noise)])
