"""The two bounds on what a cell conducts when its coefficient a is not resolved.

It conducts like the harmonic mean of a across its layers, and like the arithmetic mean along them. Both come from the
survey's sample, and are set against what the solver's Gauss rule and polynomials make of the cell.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy import sparse

from ...base.arrays import Array
from ...geometry.charts.simplex import differentiate, elevation
from ...problem.fields.survey import LARGEST_EXPONENT, Samples, Survey
from .measures import Measures

_GARBLED = 0.02  # With a larger mean residual in log a, the fit says little about the cell, and only the sample counts.
_THIN = 0.25  # A wall or a channel fills less than this share of its cell.
_STRONG = 0.25  # A wall that adds this share to its cell's resistance makes the flux look for a way round.
_ALIKE = 2.0  # Two values of a within this factor are taken for one material.
_NOISE = 2.0  # The sample gives the volume of a hidden wall within this factor.
_BREAKS = 2.0  # A channel conducts like its weakest cell, and the sample gives each within about this factor.
_PENALTY = 1e-3  # On steep slopes. In a mesh a cell cannot use those that it could by itself.
_MOST = 1e10  # Beyond this factor a cell is an insulator or a perfect conductor, and the system would lose digits.
_OUTLINE = 2  # The degree of the part of the fit that shows the direction of the layers, without the fit's ripples.


class Bound(NamedTuple):
    """A coefficient a′ on cells: `factor` · a, with a `resistance` in series and a `conductance` beside it."""

    factor: Array
    resistance: Array
    conductance: Array

    @property
    def changes(self) -> Array:
        """Whether a′ differs from a in each cell."""
        return (self.factor != 1) | (self.resistance > 0) | (self.conductance > 0)

    def of(self, a: Array) -> Array:
        """a′ from the values (cells, points) of a."""
        scaled = self.factor[:, None] * a
        changed = scaled / (1 + scaled * self.resistance[:, None]) + self.conductance[:, None]
        return changed.clip(a / _MOST, a * _MOST)


class Means:
    """Means of powers of ρ in a list of cells, as they truly are and as a level sees them.

    `weakest_nearby` has, for every cell, the least typical a among the cells that touch it.
    """

    def __init__(self, survey: Survey, level: Measures, cells: Array, samples: Samples, weakest_nearby: Array) -> None:
        self._weakest_nearby = weakest_nearby[cells]
        self._survey = survey
        self._cells = cells
        self._degree = level.space.degree
        self._power = level.setting.limit.coefficient
        self._true = samples
        self._seen = survey.at_gauss(cells, level.space.order)
        misfit = np.maximum(samples.means(abs(samples.residuals)), self._seen.means(abs(self._seen.residuals)))
        self._garbled = max(survey.powers) * misfit > _GARBLED
        self._typical = self._seen.means(self._seen.levels)  # Values are relative to this geometric mean.
        relative = self._typical - np.log(level.setting.coefficient.typical)
        self._unit = np.exp(self._power * relative)  # The solver's a there.

    def true_over_seen(self, power: float) -> Array:
        """The true mean of a power of ρ over that by the Gauss rule."""

        def beyond_fit(points: Samples) -> Array:
            return points.means(self._values(points, power) * (1 - _exp(-power * points.residuals)))

        seen = self._mean(self._seen, power)
        # The Gauss rule integrates a sound fit well, and the sample has far less noise in what the fit leaves.
        true = seen + beyond_fit(self._true) - beyond_fit(self._seen)
        return np.where(self._garbled, self._mean(self._true, power), true) / seen

    def across(self) -> tuple[Bound, Array]:
        """The coefficient that gives each cell its true resistance ∫ 1/a, and the part of that in a strong wall."""
        true = self._true
        power = self._power
        # The elements follow a sound fit, so only the residual parts the arithmetic mean from the harmonic one.
        gap = true.means(_exp(power * true.residuals)) * true.means(_exp(-power * true.residuals))
        hidden = _NOISE * (gap - 1)
        sound = self.true_over_seen(power) / (1 + hidden)

        resistance = self._mean(true, -power)
        attained = self._attainable_resistance()
        factor = np.where(self._garbled, np.maximum(attained / resistance, 1), sound)
        lacking = self._garbled * np.maximum(resistance - attained, 0)

        walls = np.where(self._garbled, lacking, 1 / sound - 1)
        inside = self._unit * resistance / self._mean(true, -2 * power)  # About a in the wall.
        clipped = self._weakest_nearby < _ALIKE * inside  # Then it is the corner of a thick part, and no wall.
        strong = self._is_thin(true, -power) & (walls > _STRONG) & ~clipped
        return Bound(factor, lacking / self._unit, 0 * factor), strong * walls / self._unit

    def along(self) -> Bound:
        """The coefficient that gives each cell its true conductance ∫ a."""
        power = self._power
        # Gauss points that hit a channel make stiff spots and no channel, so the true mean replaces them.
        replaced = self._garbled & (self._is_thin(self._true, power) | self._is_thin(self._seen, power))
        factor = np.where(replaced, 0.0, self.true_over_seen(power))
        return Bound(factor, 0 * factor, replaced * _BREAKS * self._mean(self._true, power) * self._unit)

    def _is_thin(self, points: Samples, power: float) -> Array:
        """Whether most of each cell's integral of a power of ρ lies in a small part of it."""
        return self._mean(points, power) ** 2 < _THIN * self._mean(points, 2 * power)

    def _values(self, points: Samples, power: float) -> Array:
        return _exp(power * (points.levels - self._typical[points.owners]))

    def _mean(self, points: Samples, power: float) -> Array:
        return points.means(self._values(points, power))

    def _attainable_resistance(self) -> Array:
        """The resistance that the elements give each cell across its layers.

        A polynomial cannot be steep where a is small and flat right beside that. Its resistance is the greatest
        (∫g)² / ∫a g² among its slopes g, which is only 1/∫a where a has no layers.
        """
        seen = self._seen
        dim = self._survey.mesh.dim
        across = (self._depths()[seen.owners] * seen.points[:, : dim + 1]).sum(axis=1)

        mean = sparse.csr_array((seen.weights, (seen.owners, np.arange(len(across)))))
        basis = chebvander(across, 2 * self._degree - 2)
        moments = mean @ (self._values(seen, self._power)[:, None] * basis)
        i, j = np.indices((self._degree, self._degree))
        gram = (moments[:, i + j] + moments[:, abs(i - j)]) / 2  # Of products of Chebyshev polynomials.
        gram += _PENALTY * moments[:, :1, None] * np.diag(np.arange(self._degree) > 0)
        integrals = mean @ basis[:, : self._degree]
        return (integrals * np.linalg.solve(gram, integrals[:, :, None])[:, :, 0]).sum(axis=1)

    def _depths(self) -> Array:
        """How far across the layers each vertex lies, from −1 to 1, in the direction where the fit varies most."""
        survey = self._survey
        dim = survey.mesh.dim
        outline = survey.coefficients[self._cells] @ np.linalg.pinv(elevation(dim, _OUTLINE, survey.degree)).T
        slopes = differentiate(outline[:, None], dim, _OUTLINE)
        depths = np.pad(np.linalg.eigh(slopes @ slopes.mT).eigenvectors[:, :, -1], ((0, 0), (1, 0)))
        return 2 * (depths - depths.min(axis=1, keepdims=True)) / np.ptp(depths, axis=1, keepdims=True) - 1


def _exp(exponents: Array) -> Array:
    return np.exp(exponents.clip(-LARGEST_EXPONENT, LARGEST_EXPONENT))
