"""The interface between a `Reference` and its source of values."""

import abc
from typing import Any, NamedTuple

from ...base.arrays import Array
from ...geometry.charts.subdivision import Subdivision
from ...geometry.domain import Domain


class Singularities(NamedTuple):
    """Where u is singular, or steep under a mollifier, in unit coordinates."""

    centres: Array  # (n, 3)
    strengths: Array  # (n, columns)
    radius: float  # Of the mollifier, or 0.


class Evaluator(abc.ABC):
    """u, with one column for each class. A new kind of reference is a subclass.

    `values`, `gradients` and `describe` are all that `compare` and studies need. The rest serves integrals over a
    domain with a mesh, and takes points that are located already: their roots, barycentric coordinates and positions.
    """

    @abc.abstractmethod
    def values(self, points: Any) -> Array:
        """(n, columns) at the user's points, which are checked."""

    @abc.abstractmethod
    def gradients(self, points: Any) -> Array:
        """(n, coordinates, columns), tangent to the domain."""

    @abc.abstractmethod
    def describe(self) -> str:
        """For the reference's repr."""

    @property
    @abc.abstractmethod
    def domain(self) -> Domain:
        """The problem's, with the roots that located points refer to."""

    @property
    @abc.abstractmethod
    def mesh(self) -> Subdivision:
        """Cells on which u is smooth, apart from its singularities."""

    @property
    @abc.abstractmethod
    def singularities(self) -> Singularities: ...

    @property
    @abc.abstractmethod
    def knows_its_poles(self) -> bool:
        """Whether the strengths are those of u itself, and gradients are right up to the sources."""

    @property
    def steepness(self) -> float:
        """Where u is bounded, its gradient may still grow like distance^−steepness at the singularities."""
        return 0.0

    @abc.abstractmethod
    def values_in(self, roots: Array, at: Array, x: Array) -> Array:
        """`values` at located points."""

    @abc.abstractmethod
    def gradients_in(self, roots: Array, at: Array, x: Array) -> Array:
        """`gradients` at located points."""
