"""Independent samples from a density, by rejection under a bound for each cell of a mesh."""

import numpy as np

from ...base.arrays import Array
from ...base.compiled import in_parallel, serial_blas
from ...base.ties import TIE, shortened
from ...geometry.charts.simplex import lattice, padded
from ...geometry.charts.subdivision import HALVING, Subdivision
from ...geometry.domain import Domain
from .field import Field
from .fitting import Probes

# A change to any number here changes the sample that a seed gives.
_BATCH = 2**15  # Proposals with a generator of their own, so that the sample does not depend on the threads.
_MOST_BATCHES = 64  # At once, which keeps the memory small.
_SPARE_PROPOSALS = 64  # With these, and twice the points wanted, one batch is nearly always enough for a small sample.
_FIRST_CELLS = 256  # An ordinary density changes little within so small a cell.
_MARGIN = 0.25  # Of the range seen in a cell. It is added to the bound, for what lies between the points.
_MARGIN_GROWTH = 1.25  # After a proposal has broken its bound.
_MOST_PEAKS = 1000  # Of those proposals, this many are probed by the next envelope.
_JACOBIAN_LATTICE = 4  # The degree of the lattice on which a curved cell's Jacobian is tried.
_FINE_MESH = 20_000  # From this many cells on, a few points in each show the density's range.
_SPARE_CELLS = 100_000  # Past this, rejecting more proposals is cheaper than a finer mesh.
_ABOVE_ROUNDING = 1 + 1e-9  # A constant density must not break its own bound by rounding.
_WASTED_SHARE = 0.5  # Of the proposals, at most.
_RATIO_BITS = 24  # Far above rounding, with a bias far below the noise of the largest sample.
# This only decides which way ties fall. With 41, they fall as published samples have them on uniform balls and
# spheres, and in the manual's problems.
_CHANCE_BITS = 41


class Envelope:
    """A mesh with, on each cell, a bound on the density times the Jacobian that is close to its mean there."""

    def __init__(
        self, domain: Domain, density: Field | None, probes: Probes | None = None, margin: float = _MARGIN
    ) -> None:
        self.domain = domain
        self.density = density
        self.margin = margin
        mesh = domain.mesh.even(_FIRST_CELLS)
        most = len(mesh) + _SPARE_CELLS
        with serial_blas:
            while True:
                low, high = _range(mesh, density, probes)
                bounds = high * _ABOVE_ROUNDING + margin * (high - low)
                waste = bounds - low
                if waste.sum() < _WASTED_SHARE * bounds.sum():
                    break
                wasteful = waste >= (1 - TIE) * waste.mean()
                finer = mesh.refined(np.where(wasteful, HALVING * mesh.sizes, np.inf), most=most)
                if finer is mesh:
                    break
                mesh = finer
        self.mesh = mesh
        self.bounds = bounds
        self.chances = _chances(bounds)

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Points in the user's coordinates. If a proposal rises above its bound, all is drawn again under a new one."""
        envelope = self
        peaks = np.zeros((0, 3))
        while True:
            points, above = envelope._draw(count, rng)
            if not len(above):
                return points
            peaks = np.vstack([peaks, above[:_MOST_PEAKS]])
            probes = self.density.probes_with(peaks) if self.density else None
            envelope = Envelope(self.domain, self.density, probes, _MARGIN_GROWTH * envelope.margin)

    def _draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """The points, and in unit coordinates any proposals that broke the bound, which make the points void."""
        points = np.empty((count, self.domain.ambient))
        size = min(_BATCH, 2 * count + _SPARE_PROPOSALS)
        filled = 0
        proposed = 0
        while filled < count:
            still_to_propose = (count - filled) * (proposed + 1) / (filled + 1)  # At the rate so far.
            batches = int(np.clip(still_to_propose / size, 1, _MOST_BATCHES))
            seeds = rng.integers(2**63, size=(batches, 2))
            for accepted, above in in_parallel(self._propose, batches, seeds, size, chunk=1):
                if len(above):
                    return points, above
                taken = accepted[: count - filled]
                points[filled : filled + len(taken)] = taken
                filled += len(taken)
                proposed += size
        return points, np.zeros((0, 3))

    def _propose(self, batch: int, _: int, seeds: Array, size: int) -> tuple[Array, Array]:
        """The accepted proposals in random order, and in unit coordinates those that break the bound."""
        rng = np.random.default_rng(seeds[batch])
        cells = np.repeat(np.arange(len(self.mesh)), rng.multinomial(size, self.chances))
        # Exponential variables over their sum are uniform on the simplex.
        spacings = rng.standard_exponential((self.mesh.dim + 1, size))
        barycentric = padded((spacings / spacings.sum(axis=0)).T)
        x, _duals, values = self.mesh.frames(cells, barycentric)
        if self.density is not None:
            values = values * self.density(x)
        bounds = self.bounds[cells]
        is_accepted = rng.random(size) * bounds < values
        accepted = rng.permutation(np.flatnonzero(is_accepted))
        return self.domain.from_unit(x[accepted]), x[values > bounds]


def _chances(bounds: Array) -> Array:
    """The probability of a proposal in each cell, in bits that do not depend on how the bounds were rounded.

    NumPy's multinomial branches on its probabilities: at 1/2, at 30 expected points, and wherever the mode is a whole
    number. Equal cells land exactly there. Shortening the ratios first keeps equal cells equal, even with much noise.
    """
    ratios = shortened(bounds / bounds.max(), _RATIO_BITS)
    largest = shortened(bounds.max() / _ABOVE_ROUNDING, _RATIO_BITS)
    steady = shortened(ratios * largest, _CHANCE_BITS) * _ABOVE_ROUNDING
    return steady / steady.sum()


def _range(mesh: Subdivision, density: Field | None, probes: Probes | None) -> tuple[Array, Array]:
    """The least and greatest values seen of the density times the Jacobian, in each cell."""
    low = high = mesh.volumes
    if mesh.chart.bulge.any():
        points = padded(lattice(mesh.dim, _JACOBIAN_LATTICE) / _JACOBIAN_LATTICE)
        parts = mesh.in_chunks(lambda cells: mesh.frames_on(cells, points).volume, len(points))
        volumes = np.concatenate(parts).reshape(len(mesh), -1)
        low = volumes.min(axis=1)
        high = volumes.max(axis=1)
    if density is None:
        return low, high
    degree = 3 if len(mesh) < _FINE_MESH else 1
    fit = density.fit(mesh, degree, probes)
    return low * fit.lowest, high * fit.highest
