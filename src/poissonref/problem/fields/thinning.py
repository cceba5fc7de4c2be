"""Independent samples on a domain without a mesh: its uniform points, thinned in proportion to the density."""

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from ...geometry.domain import Domain
from .field import DENSE_POINTS, Field

_BATCH = 2**15  # Proposals that are drawn at once.
_HEADROOM = 1.5  # The bound over the largest value seen, since the true maximum is seldom hit.
_LEAST_ACCEPTED = 1e-3  # Of the proposals. A density with less has a peak that too few points see to bound it.


class Thinning:
    """Rejection under one bound for the whole domain."""

    def __init__(self, domain: Domain, density: Field | None) -> None:
        self.domain = domain
        self.density = density
        if density is not None:
            values = density.at(domain.scattered(DENSE_POINTS))
            peaks = density.at(domain.nearest(density.marks)) if len(density.marks) else values
            self.mean = values.mean()
            self.highest = max(values.max(), peaks.max())

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Points in the user's coordinates. If a proposal rises above the bound, all is drawn again under a new one."""
        if self.density is None:
            return self.domain.uniform_points(count, rng)
        bound = self._bound_over(self.highest)
        points = np.empty((count, self.domain.ambient))
        filled = 0
        while filled < count:
            proposals = self.domain.uniform_points(_BATCH, rng)
            values = self.density.at(proposals)
            if values.max() > bound:
                bound = self._bound_over(values.max())
                filled = 0
                continue
            accepted = proposals[rng.random(_BATCH) * bound < values][: count - filled]
            points[filled : filled + len(accepted)] = accepted
            filled += len(accepted)
        return points

    def _bound_over(self, highest: float) -> float:
        bound = _HEADROOM * highest
        if self.mean < _LEAST_ACCEPTED * bound:
            raise InputError(
                f"The density rises to {highest / self.mean:.3g} times its mean, which is too peaked to sample on a "
                "domain without a mesh. Flatten it, or draw the points yourself."
            )
        return bound
