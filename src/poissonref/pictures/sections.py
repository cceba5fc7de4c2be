"""The plane by which a domain with more than three coordinates is cut."""

from typing import NamedTuple

import numpy as np

from ..base.arrays import Array

_INDEPENDENT = 1e-6  # Of a vector's length. With less of it beyond the directions so far, it adds no new one.
_TERMS_SHOWN = 3  # Of a linear form. More do not fit along an axis.


class Cut(NamedTuple):
    """The points origin + y @ frame, where the rows of the frame are orthonormal and normal to the origin."""

    origin: Array
    frame: Array

    @classmethod
    def through(cls, points: Array, centre: Array, count: int) -> "Cut":
        """Of dimension `count`, through the first points, then the centre, then along the axes, as far as they fit."""
        wanted = [*(points[1:] - points[0]), centre - points[0], *np.eye(len(centre))]
        frame = orthonormal(np.array(wanted), count)
        # Within the cut, each direction is the nearest to an axis of the domain.
        shadows = frame.T @ frame
        leading = np.argsort(-shadows.diagonal().round(9), kind="stable")
        frame = orthonormal(shadows[leading], count)
        frame = frame[np.argsort(abs(frame).argmax(axis=1), kind="stable")]
        return cls(points[0] - points[0] @ frame.T @ frame, frame)

    def distances(self, points: Array) -> Array:
        """From each point to the cut."""
        return np.linalg.norm(points - points @ self.frame.T @ self.frame - self.origin, axis=1)

    def labels(self) -> list[str]:
        """Each coordinate of the cut, as a linear form in those of the domain."""
        return [_linear_form(direction) for direction in self.frame]


def orthonormal(vectors: Array, count: int) -> Array:
    """Gram–Schmidt, until it has so many."""
    frame = np.zeros((0, vectors.shape[1]))
    for vector in vectors:
        rest = vector - vector @ frame.T @ frame
        if np.linalg.norm(rest) > _INDEPENDENT * np.linalg.norm(vector):
            frame = np.vstack([frame, rest / np.linalg.norm(rest)])
        if len(frame) == count:
            break
    return frame


def _linear_form(vector: Array) -> str:
    axes = [axis for axis in np.argsort(-abs(vector), kind="stable") if abs(vector[axis]) >= 0.005]
    terms = [f"{vector[axis]:+.2f} x{axis + 1}".replace("1.00 ", "") for axis in sorted(axes[:_TERMS_SHOWN])]
    return " ".join(terms).lstrip("+") + (" + …" if len(axes) > _TERMS_SHOWN else "")
