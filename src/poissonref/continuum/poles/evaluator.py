"""A limit that is held at labelled points, as the source of a reference's values."""

import numpy as np

from ...base.arrays import Array
from ...geometry.domain import Domain
from ..evaluation.computed import ComputedSolution
from ..evaluation.evaluator import Singularities
from ..singular.angles import ON
from .functions import Quotient, RadialSum


class HeldAtPoints(ComputedSolution):
    """u, which has the `labels` (points, columns) on the points. Its `solution` is only the remainder of `parts`."""

    def __init__(self, domain: Domain, u: RadialSum | Quotient, labels: Array) -> None:
        self.u = u
        self.parts = u.parts if isinstance(u, Quotient) else u
        self.labels = labels
        super().__init__(domain, self.parts.remainder)

    @property
    def singularities(self) -> Singularities:
        copies = self.parts.places.copies
        return Singularities(copies, np.zeros((len(copies), self.labels.shape[1])), 0.0)

    @property
    def steepness(self) -> float:
        return max(1 - self._power, 0.0)

    @property
    def _power(self) -> float:
        """λ, with u − g ~ r^λ up to logarithms. For a quotient, u − g ~ 1/γ."""
        power = self.parts.profile.power
        return -power if isinstance(self.u, Quotient) else power

    def plus(self, constants: Array) -> "HeldAtPoints":
        return HeldAtPoints(self.domain, self.u.plus(constants), self.labels + constants)

    def values_in(self, roots: Array, at: Array, x: Array) -> Array:
        values = self.u.values(*self.mesh.descend(roots, at), x)
        rows, labels = self.parts.places.within(x, ON)
        values[rows] = self.labels[labels]
        return values

    def gradients_in(self, roots: Array, at: Array, x: Array) -> Array:
        gradients = self.u.gradients(*self.mesh.descend(roots, at), x)[:, : self.domain.ambient] / self.domain.scale
        if self._power <= 1:  # There is a cone or a cusp.
            gradients[self.parts.places.within(x, ON)[0]] = np.nan
        return gradients
