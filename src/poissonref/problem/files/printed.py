"""Points that a file holds with only some of their digits."""

import math

import numpy as np

from ...base.arrays import Array, format_point
from ...base.errors import InputError
from ...base.rounding import COARSEST, SINGLE, to_single
from ...geometry.domain import Domain
from ...geometry.membership import dimension_advice, flat_advice

_SAMPLE = 500  # The rows whose digits are counted.
_FULL_DIGITS = 16  # With this many, a number is printed as exactly as double precision holds it.
# Half a unit in the last place, and a whole error, each with room for the rounding of the comparison itself.
_HALF = 0.501
_WHOLE = 1.001


def restored(points: Array, domain: Domain, name: str, sources: Array | None = None) -> Array:
    """The points in the domain's coordinates, with those moved back that rounding took out of it or off a source.

    Any other point outside the domain is an InputError, which starts with `name`.
    """
    errors = _rounding_errors(points, COARSEST * domain.diameter)
    flat, offsets = domain.split_dropped(points)
    closest = domain.nearest(flat)
    gaps = np.hypot.reduce(abs(np.hstack([closest - flat, offsets])), axis=1)
    slack = domain.slack * domain.scale
    allowed = np.linalg.norm(errors, axis=1) + slack
    is_far = gaps > allowed
    if is_far.any():
        is_far &= ~domain.contains(points)
    if is_far.any():
        far = np.flatnonzero(is_far)
        row = far[0]
        others = f", and so are {len(far) - 1:,} more" if len(far) > 1 else ""
        is_off_plane = math.hypot(*offsets[row]) > allowed[row]
        advice = flat_advice(domain) if is_off_plane else dimension_advice(domain, flat[row])
        advice = advice or "Check the units and the order of the columns, or give more digits."
        raise InputError(
            f"{name}: point {row + 1} of {len(points)}, {format_point(points[row])}, is outside the domain by "
            f"{gaps[row]:.3g}{others}. {advice}"
        )
    rows, owners = _on_sources(flat, errors[:, : domain.ambient], sources)
    moved = np.where(gaps[:, None] > slack, closest, flat)
    if sources is not None:
        moved[rows] = sources[owners]
    return moved


def _rounding_errors(points: Array, most: float) -> Array:
    """How far each coordinate may be off, if all were rounded alike: to float32, to decimals or significant digits."""
    sample = np.unique(abs(points[:: len(points) // _SAMPLE + 1]))
    sample = sample[sample > 0]
    errors = np.zeros_like(points)
    if not len(sample):
        return errors
    digits, last_places = _printed_digits(sample)
    with np.errstate(divide="ignore", over="ignore"):
        if digits.max() < _FULL_DIGITS:
            # The power of ten of the last digit, with a fixed number of decimals or of significant digits.
            fixed = last_places.min()
            significant = np.floor(np.log10(abs(points))) - digits.max() + 1
            for guess in (10.0**fixed / 2, 10.0 ** np.maximum(significant, fixed) / 2):
                errors = np.where(guess <= most, guess, errors)
        # Each is a float32, as far as its digits go.
        was_single = (abs(sample - to_single(sample)) <= _HALF * 10.0**last_places).all()
    single_errors = SINGLE * abs(points)
    return errors + np.where(was_single & (single_errors <= most), single_errors, 0)


def _printed_digits(numbers: Array) -> tuple[Array, Array]:
    """How many significant digits each positive number needs, and the power of ten of its last one."""
    texts = [np.format_float_scientific(number, trim="-").split("e") for number in numbers]
    digits = np.array([len(mantissa.replace(".", "")) for mantissa, _ in texts])
    exponents = np.array([int(exponent) for _, exponent in texts])
    return digits, exponents - digits + 1


def _on_sources(points: Array, errors: Array, sources: Array | None) -> tuple[Array, Array]:
    """The rows that are a source after rounding, and the source of each."""
    if sources is None or not len(sources) or not errors.any():
        return np.zeros(0, int), np.zeros(0, int)
    from scipy.spatial import KDTree

    owners = KDTree(sources).query(points, distance_upper_bound=2 * errors.max())[1]
    rows = np.flatnonzero(owners < len(sources))
    offsets = abs(points[rows] - sources[owners[rows]])
    rows = rows[(offsets <= _WHOLE * errors[rows]).all(axis=1)]
    return rows, owners[rows]
