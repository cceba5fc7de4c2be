"""The interface of a Green's function that is known by a formula."""

import abc

from ...base.arrays import Array

TOUCHING = 1e-28
"""Of the domain's size. A point that is closer to a source is on it, since a tenth power of that nears overflow."""


class Green(abc.ABC):
    """G with −div(a∇G) = δ_z − a and zero flux, for a coefficient with ∫a = 1, in the user's coordinates.

    Methods take pairs: the i-th point x with the i-th source z. G is centred up to a constant that is the same for all
    sources, and so drops out of a balanced sum.
    """

    title: str

    @abc.abstractmethod
    def placed(self, points: Array) -> Array:
        """Points that the domain admits, as the other methods take them."""

    @abc.abstractmethod
    def distances(self, x: Array, z: Array) -> Array:
        """(n,) as a mollifier measures them."""

    @abc.abstractmethod
    def at(self, x: Array, z: Array, gradient: bool) -> Array:
        """G as (n, 1), or its gradient in x as (n, coordinates). No x is `TOUCHING` its z, except on a curve."""


class FlatGreen(Green):
    """Of a solid. With a constant coefficient, G is the fundamental solution plus a part that is smooth at z."""

    @abc.abstractmethod
    def offsets(self, x: Array, z: Array) -> Array:
        """x − z, by the shortest way."""

    @abc.abstractmethod
    def regular(self, x: Array, z: Array, gradient: bool, radius: float) -> Array:
        """As `at`, without the fundamental solution. The ball of this radius about z holds x, and is in the domain."""
