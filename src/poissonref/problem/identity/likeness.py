"""Whether a stored problem and a given one differ by no more than rounding."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array
from ...base.compiled import serial_blas
from ...formulas.factors import on_line
from ...geometry.charts.simplex import Polynomials, gauss_rule, lattice, padded
from ...geometry.charts.subdivision import each_with_each
from ...geometry.domain import Domain
from ..data.on_mesh import MeshDensity
from ..fields.field import Field
from ..fields.fitted import Fitted
from ..fields.fitting import Probes
from ..fields.zeros import DEPTH
from ..labels.measure import Measure
from ..labels.sources import Sources
from ..problem import Problem
from .fingerprint import words_and_numbers
from .method_parts import method_text, numeric_parameters

ROUNDING = 1e-12  # Relative. The result of a long calculation varies by less from one processor to another.
_ULPS = 16  # Of a coordinate, which is what counts far from the origin.
_FIT_ROUNDING = 1e-11  # A least-squares fit of high degree magnifies the rounding of the values.
_QUADRATURE = 1e-5  # Two meshes of one curved domain agree on an integral at least this well.
_MISFITS = 10  # A fit's own estimate of its error is rough where the function jumps.
_CHECK_ORDER = 3  # Of the Gauss points at which two fits are compared. No real change vanishes at all of them.
_TRIED = 2**14  # Points at which two callables are compared without a mesh.
_PRODUCT_ROUNDING = 1e-9  # Ten fitted factors, and their positions, are well within this.
_NO_PROBES = Probes(np.zeros(0, np.int64), np.zeros((0, 4)), np.zeros(0))


def same_problem(stored: Problem, given: Problem) -> bool:
    """Whether the two have the same domain, density, sources and limit, up to rounding.

    Parameters
    ----------
    stored : Problem
        The problem of a loaded `Reference`, in which a piecewise polynomial stands for each callable.
    given : Problem
        Its domain may be meshed in another way.
    """
    domain = stored.domain
    other = given.domain
    if (domain.dim, domain.ambient, domain.periodic) != (other.dim, other.ambient, other.periodic):
        return False
    slack = ROUNDING * domain.scale + _ULPS * float(np.spacing(abs(np.array(domain.bounds)).max()))
    return (
        _close(stored.limit.coefficient, given.limit.coefficient, ROUNDING)
        and _close(stored.limit.centring, given.limit.centring, ROUNDING)
        and _same_sources(stored.sources, given.sources, slack)
        and _same_method(stored, given)
        and _same_domain(domain, other, slack)
        and _same_field(stored.density_field, given.density_field, slack)
        and _same_field(stored.source_field, given.source_field, slack)
    )


def _close(first: ArrayLike, second: ArrayLike, slack: float | Array) -> bool:
    return np.shape(first) == np.shape(second) and bool((abs(np.subtract(first, second)) <= slack).all())


def _same_method(stored: Problem, given: Problem) -> bool:
    """With its parameters, and with the labels themselves unless only g − ḡ counts."""
    one = stored.method
    other = given.method
    if one.name != other.name or one.parameters.keys() != other.parameters.keys():
        return False
    numbers = np.array(numeric_parameters(stored))
    if not _close(numbers, numeric_parameters(given), ROUNDING * abs(numbers)):
        return False
    if not _same_formula(method_text(stored), method_text(given)):
        return False
    if one.has_sources or not (isinstance(stored.sources, Sources) and isinstance(given.sources, Sources)):
        return True
    return _close(stored.sources.values, given.sources.values, ROUNDING * abs(stored.sources.values).max(initial=0))


def _same_formula(stored: str, given: str) -> bool:
    words, numbers = words_and_numbers(stored)
    other_words, other_numbers = words_and_numbers(given)
    return words == other_words and _close(numbers, other_numbers, ROUNDING * numbers)


def _same_sources(stored: Sources | Measure, given: Sources | Measure, slack: float) -> bool:
    if not _close(stored.points.ravel(), given.points.ravel(), slack):
        return False
    if not _close(stored.weights, given.weights, ROUNDING * abs(stored.weights).max(axis=0, initial=0.0)):
        return False
    if not isinstance(stored, Measure) or not isinstance(given, Measure):
        return isinstance(stored, Sources) and isinstance(given, Sources)
    masses = [np.array([each.rho, *(mass for _, mass in each.polylines)]) for each in (stored, given)]
    if not _close(masses[0], masses[1], ROUNDING * abs(masses[0]).max()):
        return False
    return all(_close(one[0], other[0], slack) for one, other in zip(stored.polylines, given.polylines, strict=True))


def _same_roots(stored: Domain, given: Domain, slack: float) -> bool:
    one = stored.to_arrays()
    other = given.to_arrays()
    return (
        np.array_equal(one["cells"], other["cells"])
        and all(_close(one[name], other[name], slack) for name in ("origin", "scale"))
        and all(_close(one[name], other[name], slack / stored.scale) for name in ("points", "control", "planes"))
    )


def _same_domain(stored: Domain, given: Domain, slack: float) -> bool:
    if not (stored.has_mesh and given.has_mesh):
        return type(stored) is type(given) and _close(np.array(stored.bounds), np.array(given.bounds), slack)
    return _same_roots(stored, given, slack) or (
        math.isclose(stored.measure, given.measure, rel_tol=_QUADRATURE)
        and _lies_in(stored, given, slack)
        and _lies_in(given, stored, slack)
    )


def _lies_in(inner: Domain, outer: Domain, slack: float) -> bool:
    """Whether points all over the cells of `inner` lie in `outer`, and its boundary's vertices on that boundary."""
    mesh = inner.mesh
    degree = 4 if mesh.chart.bulge.any() else 2
    places = padded(lattice(mesh.dim, degree) / degree)

    def farthest(cells: Array) -> float:
        points = inner.from_unit(mesh.frames_on(cells, places).x)
        return outer.scale * outer.find(outer.to_unit(points)).distance.max()

    rim = inner.from_unit(mesh.points[np.unique(inner.boundary_vertices)])
    if (outer.boundary_distance(rim) > slack).any():
        return False
    return max(mesh.in_chunks(farthest, len(places))) <= slack


def _same_field(stored: Field | None, given: Field | None, slack: float) -> bool:
    if stored is None or given is None:
        return stored is given
    if stored.text is not None and given.text is not None:
        return _same_formula(stored.text, given.text)
    if stored.data is not None or given.data is not None:
        return _same_data(stored, given, slack)
    if not stored.domain.has_mesh:
        return stored.text is None and given.text is None and _same_values(stored, given)
    return stored.text is None and given.text is None and _fits_alike(stored.fitted(), given, slack)


def _same_values(stored: Field, given: Field) -> bool:
    """Without a mesh. The factors of either show where it has features."""
    points = stored.domain.scattered(_TRIED)
    if (stored.product is None) != (given.product is None):
        return False
    for product in filter(None, [stored.product, given.product]):
        heart = product.heart
        for axis, factor in enumerate(product.factors):
            points = np.vstack([points, on_line(heart, axis, factor.middles)])
    values = stored.at(points)
    return _close(values, given.at(points), _PRODUCT_ROUNDING * values + DEPTH * values.max() / ROUNDING)


def _same_data(stored: Field, given: Field, slack: float) -> bool:
    if stored.data is None or given.data is None or type(stored.data) is not type(given.data):
        return False
    if isinstance(stored.data, MeshDensity) and not _same_roots(stored.domain, given.domain, slack):
        return False
    other = given.data.to_arrays()
    return all(
        _close(part, other[name], ROUNDING * abs(part)) if isinstance(part, np.ndarray) else part == other[name]
        for name, part in stored.data.to_arrays().items()
    )


def _fits_alike(stored: Fitted, given: Field, slack: float) -> bool:
    """Whether the callable, fitted on the stored cells, gives the stored polynomials. This is sharp even at a jump."""
    mesh = stored.mesh
    with serial_blas:
        fit = given.fit(mesh, stored.degree, _NO_PROBES)
    change = Polynomials((fit.coefficients - stored.coefficients)[:, None], mesh.dim, stored.degree)
    places = each_with_each(np.arange(len(mesh)), gauss_rule(mesh.dim, _CHECK_ORDER)[0])
    changes = change(*places).reshape(len(mesh), -1)
    size = fit.magnitude if given.positive else fit.magnitude.max()
    slope = (fit.highest - fit.lowest) / (mesh.sizes * stored.domain.scale)
    if (abs(changes).max(axis=1) > _FIT_ROUNDING * size + slope * slack).any():
        return False

    # A new feature may be too narrow for the stored cells. The callable's own integral sees it.
    integral, absolute, error = given.integrals
    allowed = _QUADRATURE * absolute + _MISFITS * (error + stored.misfit)
    return bool(abs(fit.integral.sum() - integral) <= allowed)
