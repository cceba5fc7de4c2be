"""Points of the plane as complex numbers, in operations that every processor rounds alike."""

import math
from collections.abc import Callable

Construction = Callable[[list[complex]], complex]  # A new point from the earlier ones.

_ROUNDING = 1e-12  # A sum that is below this share of its terms has no certain sign.


def length(u: complex) -> float:
    """|u| by Python's own code. `abs` calls the system's library, whose last bit varies."""
    return math.hypot(u.real, u.imag)


def share_along(u: complex, side: complex) -> float:
    """Re(u / side), by Smith's rule. It is written out because a compiler may fuse the steps of complex division."""
    if abs(side.real) >= abs(side.imag):
        slope = side.imag / side.real
        return (u.real + u.imag * slope) / (side.real + side.imag * slope)
    slope = side.real / side.imag
    return (u.real * slope + u.imag) / (side.real * slope + side.imag)


def cross(u: complex, v: complex) -> float:
    return u.real * v.imag - u.imag * v.real


def dot(u: complex, v: complex) -> float:
    return u.real * v.real + u.imag * v.imag


def in_circle(a: complex, b: complex, c: complex, point: complex) -> bool:
    """Whether the point is inside the circle through an anticlockwise triangle, by more than rounding."""
    a -= point
    b -= point
    c -= point
    terms = (dot(a, a) * cross(b, c), dot(b, b) * cross(c, a), dot(c, c) * cross(a, b))
    return sum(terms) > _ROUNDING * sum(map(abs, terms))


def middle(a: int, b: int) -> Construction:
    """The middle of the edge from a to b."""
    return lambda z: z[a] + (z[b] - z[a]) / 2


def equally_far(a: int, b: int, c: int) -> Construction:
    """The point of the edge from a to b that is as far from a as c is."""
    return lambda z: z[a] + (z[b] - z[a]) * length(z[c] - z[a]) / length(z[b] - z[a])


def foot(a: int, b: int, c: int) -> Construction:
    """The point of the edge from a to b that faces c."""
    return lambda z: z[a] + (z[b] - z[a]) * share_along(z[c] - z[a], z[b] - z[a])


def circumcentre(a: int, b: int, c: int) -> Construction:
    """The centre of the circle through an anticlockwise triangle. It is NaN for any other."""

    def centre(z: list[complex]) -> complex:
        u = z[b] - z[a]
        v = z[c] - z[a]
        double_area = cross(u, v)
        if not double_area > 0:
            return complex(math.nan)
        return z[a] + 0.5j * (u * dot(v, v) - v * dot(u, u)) / double_area

    return centre
