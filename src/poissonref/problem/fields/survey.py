"""What a function does inside the cells of a mesh that polynomials, and so Gauss rules, do not show.

A density is surveyed by its logarithm, since a wall counts by the ratio of two densities and not by their difference.
Most cells need only a fit and its residual. The others get a weighted sample, which for a formula is steered by
interval arithmetic onto features of any thinness.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.compiled import in_parallel
from ...base.ties import TINY
from ...geometry.charts.simplex import Polynomials, gauss_rule, padded
from ...geometry.charts.subdivision import SMALLEST, Subdivision, each_with_each
from .field import Field
from .fitting import Probes, fitting_rule
from .rim import misfit_of_powers, rim_of

_ABRUPT = 0.01  # A jump leaves a residual of a tenth of its height or more. A smooth function leaves less than this.
_GRADUAL = 0.2  # Of the change within a cell. The kink between two Gaussians leaves less, and a jump more.
_STRATA = (64, 16, 8)  # By dimension, the boxes along a side of a cell. They give it about 100 sample points.
_PURSUED = 48  # The boxes of a cell that are halved at each level. A wall's volume comes out within a factor of two.
_FOUND = 3.0  # The search of a cell ends once the bounds allow no more than this many times what was found.
_BEND = 0.5  # How far, relative to its size, a curved cell's tangents may turn from its edges.
_UNSEEN = 2.0  # A set of points has missed a feature if another point has this many times its greatest residual.
_DEEPEST_INSET = 0.01  # Of a cell that is hardly larger than rounding.
_DIRECTIONS = 16  # The points on a sphere that measure a feature's thickness,
_FAIR_PART = 1 / 3  # and the share of them that lies in a wall as thick as the radius. Beside a jump it is a half.
_ULPS = 32  # Far more roundings than lie between a cell's coordinates and a position.
_RUN = 256  # The cells that are sampled at once.
LARGEST_EXPONENT = 200.0  # So that sums of squares of excesses stay finite.


class Samples(NamedTuple):
    """Points in a list of cells. The weights of each cell add up to 1."""

    owners: Array  # Positions in the list.
    points: Array  # Barycentric.
    weights: Array
    levels: Array  # The surveyed function: log ρ, or a signed function over its mean size.
    residuals: Array  # That, less the fit.

    def only(self, kept: Array) -> "Samples":
        return Samples(*(array[kept] for array in self))

    def of_cells(self, marked: Array) -> "Samples":
        """The points of the marked cells, for the list of those cells."""
        kept = self.only(marked[self.owners])
        return kept._replace(owners=np.cumsum(marked)[kept.owners] - 1)

    def at_greatest(self, values: Array) -> "Samples":
        """The point of each cell at which the values are greatest."""
        greatest = np.full(self.owners.max() + 1, -np.inf)
        np.maximum.at(greatest, self.owners, values)
        rows = np.flatnonzero(values == greatest[self.owners])
        return self.only(rows[np.unique(self.owners[rows], return_index=True)[1]])

    def means(self, values: Array | float) -> Array:
        """The mean in each cell of values at the points."""
        return np.bincount(self.owners, self.weights * values)


class Survey:
    """The fit of a field on a mesh, and the cells in which it may hide something.

    A density that is above its fit by a factor counts as that factor to the first of `powers`, and one that is below it
    to the second. Errors below `accuracy` in a cell do not count. `integrands` are the powers of a density that the
    solver integrates. Beside a zero on the boundary, they are fitted in place of its logarithm.
    """

    def __init__(
        self,
        field: Field,
        mesh: Subdivision,
        degree: int,
        powers: tuple[float, float],
        accuracy: float,
        integrands: Sequence[float] = (1,),
    ) -> None:
        self.field = field
        self.mesh = mesh
        self.degree = degree
        self.powers = powers
        self.accuracy = accuracy
        self._size = 1.0 if field.positive else max(field.integrals[1] / mesh.volumes.sum(), TINY)
        parts = zip(*mesh.in_chunks(self._fit, len(fitting_rule(mesh.dim, degree)[0])), strict=True)
        # `extremes` (2, cells) are the furthest that the function was seen above and below its fit, at `witnesses`.
        self.coefficients, self.misfit, self._variation, extremes, witnesses = map(np.concatenate, parts)
        self.extremes = extremes.T
        self.witnesses = witnesses.transpose(1, 0, 2)
        self._polynomials = Polynomials(self.coefficients[:, None], mesh.dim, degree)
        self._is_rim = rim_of(field, mesh) if field.vanishes else np.zeros(len(mesh), bool)
        self._is_floored = np.zeros(len(mesh), bool)  # The solver allows those only where they change nothing.
        if field.positive and len(field.zeros.tails):
            self._is_floored |= (field(mesh.points) <= field.zeros.floor)[mesh.cells].any(axis=1)
        self.check(field.probes)
        if field.vanishes:
            plain = misfit_of_powers(field, mesh, degree, integrands, self._is_rim) / max(powers)
            self.misfit = np.where(self._is_rim, plain, np.minimum(plain, self.misfit))
        self.misfit[self._is_floored & ~self._is_rim] = 0

    def check(self, probes: Probes) -> None:
        """A probe that lies further from the fit than any other point of its cell becomes the witness there."""
        cells, points = self.mesh.descend(probes.roots, probes.points)
        residuals = self._level(probes.values) - self._polynomials(cells, points)[:, 0]
        # One that is within rounding of a facet may have its value from the other side.
        residuals[points[:, : self.mesh.dim + 1].min(axis=1) < self._blurs[cells]] = 0
        np.maximum.at(self.misfit, cells, abs(residuals) / len(fitting_rule(self.mesh.dim, self.degree)[0]))
        for side, distances in enumerate([residuals, -residuals]):
            np.maximum.at(self.extremes[side], cells, distances)
            furthest = distances == self.extremes[side, cells]
            self.witnesses[side, cells[furthest]] = points[furthest]
        worst = self.extremes.max(axis=0)
        self.abrupt = (worst > _ABRUPT * np.minimum(self._variation, 1)) & (self.excess(worst) > self.accuracy)
        self.abrupt &= ~(self._is_rim | self._is_floored)
        self.rough = self.abrupt.copy()  # `each_rough` adds the cells in which it finds what the fit did not show.

    @property
    def slopes(self) -> Array:
        """The change of the level within each cell, if it is gradual. It is 0 at a jump and beside a zero."""
        is_gradual = self.extremes.max(axis=0) < _GRADUAL * self._variation
        return np.where((is_gradual | self._is_floored) & ~self._is_rim, self._variation, 0.0)

    def levels(self, x: Array) -> Array:
        """The surveyed function at points in unit coordinates."""
        return self._level(self.field(x))

    def excess(self, residuals: Array) -> Array:
        """The relative error that each residual stands for."""
        if not self.field.positive:
            return abs(residuals)
        above, below = self.powers
        return np.expm1(np.maximum(above * residuals, -below * residuals).clip(max=LARGEST_EXPONENT))

    def each_rough(self, judge: Callable[[Array, Samples], Any]) -> list[Any]:
        """Sample the suspect cells, and call `judge` on runs of those that prove `rough`, in threads."""
        suspects = self._suspects()

        def run(start: int, stop: int) -> list[Any]:
            cells = suspects[start:stop]
            samples = self.sample(cells)
            expected = _UNSEEN * self.extremes[:, cells].max(axis=0) + self.accuracy
            self.rough[cells[samples.owners[abs(samples.residuals) > expected[samples.owners]]]] = True
            rough = self.rough[cells]
            return [judge(cells[rough], samples.of_cells(rough))] if rough.any() else []

        return [result for results in in_parallel(run, len(suspects), chunk=_RUN) for result in results]

    def sample(self, cells: Array) -> Samples:
        """A sample of these cells that shows all that is known to lie in them."""
        rng = np.random.default_rng(cells[0])
        corners, weights = _strata(self.mesh.dim)
        owners = np.repeat(np.arange(len(cells)), len(weights))
        boxes = _Boxes(owners, np.tile(corners, (len(cells), 1)), np.tile(weights, len(cells)), _side(self.mesh.dim))
        samples = self._pursue(cells, boxes, rng) if self._searchable else self._draw(cells, boxes, rng)
        samples = _joined([samples, *(self._missed(cells, samples, side) for side in (0, 1))])
        return samples._replace(weights=samples.weights / samples.means(1.0)[samples.owners])

    def at_gauss(self, cells: Array, order: int) -> Samples:
        """What the Gauss rule of this order sees of these cells."""
        points, weights = gauss_rule(self.mesh.dim, order)
        owners, points = each_with_each(np.arange(len(cells)), points)
        return self._evaluated(cells, owners, points, np.tile(weights, len(cells)))

    def scatter(self, counts: Array, seed: int) -> Probes:
        """Probes at the furthest from the fit among this many random points in each cell, where it has any."""
        cells = np.flatnonzero(counts)

        def run(start: int, stop: int) -> Array:
            owners = np.repeat(np.arange(stop - start), counts[cells[start:stop]])
            whole = _Boxes(owners, np.zeros((len(owners), self.mesh.dim)), np.ones(len(owners)), 1.0)
            samples = self._draw(cells[start:stop], whole, np.random.default_rng([seed, start]))
            return samples.at_greatest(abs(samples.residuals)).points

        points = np.concatenate([np.zeros((0, 4)), *in_parallel(run, len(cells), chunk=_RUN)])
        return Probes(*self.mesh.ascend(cells, points), self.field(self.mesh.frames(cells, points).x))

    def widths(self, cells: Array, points: Array, residuals: Array, widest: Array) -> Array:
        """About the thickness, up to `widest`, of the features that leave these residuals at points of cells.

        It is twice the radius at which a fair part of a sphere about the point still lies in the feature.
        """
        widths = np.array(widest, float)
        rows = np.arange(len(cells))
        while len(rows):
            inside = self.sphere(cells[rows], points[rows], residuals[rows], widths[rows] / 2, _DIRECTIONS)[1]
            rows = rows[(inside.mean(axis=1) < _FAIR_PART) & (widths[rows] > SMALLEST)]
            widths[rows] /= 2
        return widths

    def sphere(self, cells: Array, points: Array, residuals: Array, radii: Array, count: int) -> tuple[Array, Array]:
        """`count` directions (points, count, 3) from points of cells, and which stay in the feature at these radii."""
        x, duals, _ = self.mesh.frames(cells, points)
        tangents = np.linalg.qr(duals[:, : self.mesh.dim].mT).Q
        directions = _sphere(self.mesh.dim, count) @ tangents.mT
        around = self.field.domain.find((x[:, None] + radii[:, None, None] * directions).reshape(-1, 3)).x
        changes = self.levels(around).reshape(len(cells), count) - self.levels(x)[:, None]
        return directions, abs(changes) < abs(residuals[:, None]) / 2

    @property
    def _searchable(self) -> bool:
        return self.field.text is not None and self.field.may_be_narrow

    @functools.cached_property
    def _bends(self) -> Array:
        return (_BEND * self.mesh.sizes * (self.mesh.chart.bulge[self.mesh.roots] > 0))[:, None]

    @functools.cached_property
    def _known_range(self) -> tuple[float, float]:
        """The range of a formula at its landmarks. They may lie off the domain, on a feature that passes through it."""
        values = np.append(self.field.function(*self.field.landmarks.points.T), self.field.probes.values)
        values = values[np.isfinite(values) & ((values > 0) | (not self.field.positive))]
        return values.min(), values.max()

    def _level(self, values: Array) -> Array:
        return np.log(values) if self.field.positive else values / self._size

    def _fit(self, cells: Array) -> tuple[Array, ...]:
        """Fit at the Gauss points, and check there and near the rim."""
        mesh = self.mesh
        points, weights, solver, table = fitting_rule(mesh.dim, self.degree)
        gauss = len(weights)
        at = np.tile(points, (len(cells), 1, 1))
        at[:, gauss:] = self._inset(cells[:, None, None], points[gauss:])
        levels = self.levels(mesh.frames(np.repeat(cells, len(points)), at.reshape(-1, 4)).x).reshape(len(cells), -1)
        first = levels[:, :1]  # Fitting the departure from one value keeps rounding in proportion to the variation.
        coefficients = (levels[:, :gauss] - first) @ solver
        residuals = levels - first - coefficients @ table
        rows = np.arange(len(cells))[:, None]
        furthest = np.column_stack([residuals.argmax(axis=1), residuals.argmin(axis=1)])
        misfit = abs(residuals).mean(axis=1)
        return coefficients + first, misfit, np.ptp(levels, axis=1), abs(residuals[rows, furthest]), at[rows, furthest]

    @functools.cached_property
    def _blurs(self) -> Array:
        """A generous bound on the rounding of a position, as a share of each cell's least height."""
        mesh = self.mesh
        rounding = _ULPS * self.field.domain.frame.rounding
        rounding += 4 * (self.field.facet_error or 0.0)
        return rounding * mesh.sizes ** (mesh.dim - 1) / mesh.volumes

    def _suspects(self) -> Array:
        """The abrupt cells, and those in which a part of the formula may change quickly."""
        if not self._searchable:
            return np.flatnonzero(self.abrupt)
        is_quick = self._bounds(*self._hulls)[0] & ~(self._is_rim | self._is_floored)
        return np.flatnonzero(self.abrupt | is_quick)

    @functools.cached_property
    def _hulls(self) -> tuple[Array, Array]:
        """The lower and upper corner of a box around each cell, short of any jump along one of its sides."""
        mesh = self.mesh
        corners = mesh.points[mesh.cells]
        lower = corners.min(axis=1)
        upper = corners.max(axis=1)
        margin = self._bends - np.minimum(self._blurs, _DEEPEST_INSET)[:, None] * (upper - lower)
        return lower - margin, upper + margin

    def _bounds(self, lower: Array, upper: Array) -> tuple[Array, Array, Array]:
        """Whether a part of the formula may change quickly in each box, and the least and greatest level there."""
        field = self.field
        domain = field.domain
        half = domain.scale * (upper - lower)[:, : domain.ambient] / 2
        parts = field.function.on_boxes(domain.from_unit((lower + upper) / 2), half, jumps=field.facet_error is None)
        quick = ~(parts.widths <= field.landmarks.allowed[:, None])
        if not field.positive:
            quick = quick[:-1]  # The logarithm of the whole means nothing then.
        low, high = parts.whole
        if field.positive and field.zeros.floor:
            low, high = (np.where(bound >= 0, np.maximum(bound, field.zeros.floor), bound) for bound in parts.whole)
        # A formula that repeats a term can have useless bounds, for which the known range stands in.
        low = np.where(low > (0 if field.positive else -np.inf), low, self._known_range[0])
        high = np.where(high < np.inf, high, self._known_range[1])
        return quick.any(axis=0), self._level(low), self._level(high)

    def _draw(self, cells: Array, boxes: "_Boxes", rng: np.random.Generator) -> Samples:
        """A random point in each box."""
        points = self._inset(cells[boxes.owners, None], boxes.points(rng.random(boxes.corners.shape)))
        return self._evaluated(cells, boxes.owners, points, boxes.weights)

    def _inset(self, cells: Array, points: Array) -> Array:
        """The points moved inwards, so that rounding cannot carry them over a jump that the mesh follows."""
        centre = gauss_rule(self.mesh.dim, 1)[0]
        return points + np.minimum(self._blurs[cells], _DEEPEST_INSET) * (centre - points)

    def _evaluated(self, cells: Array, owners: Array, points: Array, weights: Array) -> Samples:
        levels = self.levels(self.mesh.frames(cells[owners], points).x)
        return Samples(owners, points, weights, levels, levels - self._polynomials(cells[owners], points)[:, 0])

    def _pursue(self, cells: Array, boxes: "_Boxes", rng: np.random.Generator) -> Samples:
        """Halve the boxes in which the formula may change quickly, while their bounds allow more than was found."""
        mesh = self.mesh
        spans = abs(np.diff(mesh.points[mesh.cells[cells]], axis=1)).sum(axis=1) + self._bends[cells]
        settled = []
        found = np.zeros((2, len(cells)))  # The mean excess above and below the fit, in the boxes that are settled.

        def totals(samples: Samples, above: Array, below: Array) -> Array:
            excesses = (samples.weights * self.excess(side) for side in (above.clip(min=0), below.clip(max=0)))
            return np.array([np.bincount(samples.owners, excess, len(cells)) for excess in excesses])

        while len(boxes.owners):
            samples = self._draw(cells, boxes, rng)
            centres = mesh.frames(cells[boxes.owners], boxes.points(0.5)).x
            half = boxes.side / 2 * spans[boxes.owners]
            hull = [corner[cells[boxes.owners]] for corner in self._hulls]
            quick, low, high = self._bounds((centres - half).clip(*hull), (centres + half).clip(*hull))
            fit = samples.levels - samples.residuals
            possible = totals(samples, (high - fit) * quick, (low - fit) * quick)
            seen = found + totals(samples, samples.residuals, samples.residuals)
            in_doubt = (possible > _FOUND * seen + self.accuracy).any(axis=0)
            going = quick & (in_doubt & (boxes.side > self._blurs[cells]))[boxes.owners]
            settled.append(samples.only(~going))
            found += totals(settled[-1], settled[-1].residuals, settled[-1].residuals)
            boxes = boxes.only(going).thinned(rng).halved()
        return _joined(settled)

    def _missed(self, cells: Array, samples: Samples, side: int) -> Samples:
        """The witnesses on one side of the fit whose feature no sample hit, with the most volume that it may have."""
        sign = (1, -1)[side]
        greatest = sign * samples.at_greatest(sign * samples.residuals).residuals
        owners = np.flatnonzero(self.abrupt[cells] & (self.extremes[side, cells] > _UNSEEN * greatest))
        holders = cells[owners]
        points = self.witnesses[side, holders]
        residuals = sign * self.extremes[side, holders]
        sizes = self.mesh.sizes[holders]
        widths = self.widths(holders, points, residuals, sizes / len(_strata(self.mesh.dim)[1]))
        return Samples(owners, points, widths / sizes, residuals + self._polynomials(holders, points)[:, 0], residuals)


class _Boxes(NamedTuple):
    """Boxes in the unit cube, which sorting the coordinates folds onto a cell. Each cell's boxes stand together."""

    owners: Array
    corners: Array  # (boxes, dim), the lowest.
    weights: Array
    side: float

    def points(self, offsets: Array | float) -> Array:
        """The barycentric coordinates of the points at these shares of the sides."""
        folded = np.sort(self.corners + self.side * offsets, axis=1)
        return padded(np.diff(folded, axis=1, prepend=0, append=1))

    def only(self, kept: Array) -> "_Boxes":
        return _Boxes(self.owners[kept], self.corners[kept], self.weights[kept], self.side)

    def thinned(self, rng: np.random.Generator) -> "_Boxes":
        """One box at random from each run of a cell that has too many. Those chosen take the weight of the others.

        A choice at even steps would fall in with the order of the halves, and keep only those that a wall clips.
        """
        chances = np.minimum(_PURSUED / np.bincount(self.owners)[self.owners], 1.0)
        runs = round(chances.sum())
        chosen = np.searchsorted(np.cumsum(chances)[:-1], np.arange(runs) + rng.random(runs), side="right")
        times = np.bincount(chosen, minlength=len(chances))
        return self._replace(weights=self.weights * times / chances).only(times > 0)

    def halved(self) -> "_Boxes":
        dim = self.corners.shape[1]
        steps = np.array(list(itertools.product((0, self.side / 2), repeat=dim)))
        corners = (self.corners[:, None] + steps).reshape(-1, dim)
        weights = np.repeat(self.weights / len(steps), len(steps))
        return _Boxes(np.repeat(self.owners, len(steps)), corners, weights, self.side / 2)


def _side(dim: int) -> float:
    return 1 / _STRATA[dim - 1]


@functools.cache
def _strata(dim: int) -> tuple[Array, Array]:
    """The corners and weights of the first boxes. Those that fold onto each other count as one."""
    grid = np.indices([_STRATA[dim - 1]] * dim).reshape(dim, -1).T
    corners, counts = np.unique(np.sort(grid, axis=1), axis=0, return_counts=True)
    return corners * _side(dim), counts / len(grid)


@functools.cache
def _sphere(dim: int, count: int) -> Array:
    """Unit vectors in opposite pairs, in no special position."""
    vectors = np.random.default_rng(0).normal(size=(count // 2, dim))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.vstack([vectors, -vectors])


def _joined(parts: list[Samples]) -> Samples:
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))
