"""Signed measures that are not only atoms."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, Immutable, as_finite, as_points, frozen
from ...base.errors import InputError
from ...base.public import public
from ..fields.field import Function


@public
class Measure(Immutable):
    """The signed measure Σ cᵢ δ_zᵢ + f dx + Σ mⱼ (arc length on γⱼ) / |γⱼ| + rho · ρ dx.

    `Problem` checks that its total is zero.

    Parameters
    ----------
    points, weights
        The zᵢ, of shape (m, d), and the cᵢ, of shape (m,).
    density
        f, as a formula or a callable. It is taken as it is, with respect to length, area or volume.
    polylines
        Pairs (vertices of γⱼ, mⱼ). The mass is spread evenly along the line.
    rho
        The multiple of the sampling density ρ.

    Examples
    --------
    >>> problem = pr.Problem(pr.Box([0], [2]), pr.Measure([0.5], [1], rho=-1))
    >>> problem.source_density([1.5])
    array([-0.5])
    """

    classes = None

    def __init__(
        self,
        points: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        density: Function | None = None,
        polylines: Iterable[tuple[ArrayLike, float]] = (),
        rho: float = 0.0,
    ) -> None:
        self.points = frozen(as_points([] if points is None else points, "The source points"))
        self.weights = frozen(as_finite([] if weights is None else weights, "The source weights"))
        if self.weights.shape != (len(self.points),):
            raise InputError(
                f"A Measure needs one weight for each of its {len(self.points)} points, but the weights have shape "
                f"{self.weights.shape}. For several columns, use Sources."
            )
        self.density = density
        self.polylines = tuple(_polyline(line, number) for number, line in enumerate(polylines))
        self.rho = float(as_finite(rho, "rho").item())

    @property
    def is_atomic(self) -> bool:
        """Whether there are only atoms."""
        return self.density is None and not self.polylines and self.rho == 0

    @property
    def masses(self) -> Array:
        """The weights of the atoms, then the masses of the polylines, then `rho`."""
        return np.array([*self.weights, *(mass for _, mass in self.polylines), self.rho])

    def segments(self) -> tuple[Array, Array, Array]:
        """The straight pieces of all polylines, of which there must be one.

        Returns
        -------
        starts, ends : numpy.ndarray
            Of shape (pieces, d).
        masses : numpy.ndarray
            The share of each piece in its polyline's mass.
        """
        pieces = []
        for vertices, mass in self.polylines:
            lengths = np.linalg.norm(np.diff(vertices, axis=0), axis=1)
            pieces.append((vertices[:-1], vertices[1:], mass * lengths / lengths.sum()))
        starts, ends, masses = map(np.concatenate, zip(*pieces, strict=True))
        return starts, ends, masses

    def line_atoms(self, count: int) -> tuple[Array, Array, float]:
        """Atoms at the middles of short pieces of the polylines, and the cost Σ |mass| · length / 4 of moving there.

        Parameters
        ----------
        count
            The least number of pieces, over all polylines.

        Returns
        -------
        points, weights : numpy.ndarray
            The atoms.
        cost : float
            A bound on W₁ between them and the polylines.
        """
        starts, ends, masses = self.segments()
        sides = ends - starts
        lengths = np.linalg.norm(sides, axis=1)
        pieces = np.ceil(count * lengths / lengths.sum()).astype(int)

        segment = np.repeat(np.arange(len(pieces)), pieces)
        first_pieces = np.cumsum(pieces) - pieces
        place_in_segment = np.arange(len(segment)) - first_pieces[segment]
        along = (place_in_segment + 0.5) / pieces[segment]
        points = starts[segment] + along[:, None] * sides[segment]

        weights = masses[segment] / pieces[segment]
        cost = abs(weights) @ (lengths[segment] / pieces[segment]) / 4
        return points, weights, float(cost)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "density": cloudpickle.dumps(self.density)}  # It may be a lambda.

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({**state, "density": cloudpickle.loads(state["density"])})

    def __repr__(self) -> str:
        counts = f"{len(self.points)} atoms, {len(self.polylines)} polylines"
        return f"Measure({counts}, density={self.density!r}, rho={self.rho:g})"


def _polyline(line: tuple[ArrayLike, float], number: int) -> tuple[Array, float]:
    try:
        given, mass = line
    except (TypeError, ValueError):
        raise InputError(f"Polyline {number} must be a pair (vertices, mass).") from None
    vertices = as_points(given, f"The vertices of polyline {number}")
    total = as_finite(mass, "A polyline's mass")
    if total.ndim or not np.diff(vertices, axis=0).any():
        raise InputError(f"Polyline {number} needs at least two different vertices, and one number as its mass.")
    return frozen(vertices), float(total)
