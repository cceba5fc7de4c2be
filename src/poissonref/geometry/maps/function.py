"""A map from formulas or a callable, and the refusals of one."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base.arrays import Array, format_point
from ...base.errors import InputError
from ...base.names import excerpt
from ...formulas.formula import COORDINATES, Formula
from ..domain import Domain

_FARTHEST = 1e45  # No domain of a size that is allowed lies farther out, and products of coordinates stay finite.


class Map:
    """A function from the unit coordinates of `domain` to the user's coordinates of its image, checked at each call."""

    def __init__(self, domain: Domain, given: Sequence[str] | Callable[[Any], Any]) -> None:
        self.domain = domain
        self.formulas = [] if callable(given) else _parsed(given, domain.ambient)
        self._given: Any = given

    def __call__(self, x: Array) -> Array:
        points = self.domain.from_unit(x)
        if self.formulas:
            images = np.column_stack([np.broadcast_to(formula(*points.T), len(x)) for formula in self.formulas])
        else:
            images = self._called(points)
        if not self.domain.dim <= images.shape[1] <= 3:
            raise InputError(
                f"The map gives {images.shape[1]} coordinate(s), but a domain of dimension {self.domain.dim} needs at "
                f"least {self.domain.dim} and at most 3. Give one value for each coordinate of the image."
            )
        is_finite = (abs(images) < _FARTHEST).all(axis=1)
        if not is_finite.all():
            row = is_finite.argmin()
            raise InputError(
                f"The map is not finite on the whole domain: it takes {format_point(points[row])} to "
                f"{format_point(images[row])}. Change the map, or leave that part out of the domain."
            )
        return images

    def _called(self, points: Array) -> Array:
        images = np.asarray(self._given(points.copy()))
        if images.ndim != 2 or len(images) != len(points) or images.dtype != np.float64:
            raise InputError(
                f"The map must take points of shape {points.shape} to float64 points, one a row, but it gave "
                f"{images.dtype} of shape {images.shape}. Join its coordinates with np.column_stack."
            )
        return images

    def landmarks(self) -> Array:
        """Unit coordinates of points on the features of the formulas that a sample would miss."""
        found = [formula.landmarks(*self.domain.bounds).points for formula in self.formulas]
        return self.domain.to_unit(np.vstack([np.zeros((0, self.domain.ambient)), *found]))

    def place(self, x: Array) -> str:
        """A point of the domain, for a message."""
        return format_point(self.domain.from_unit(x[None])[0])


def _parsed(texts: Any, ambient: int) -> list[Formula]:
    if not isinstance(texts, list | tuple) or not texts:
        raise InputError(
            f"The map must be a list of formulas, such as ['cos(x)', 'sin(x)', 'y'], or a callable, not "
            f"{excerpt(texts)}."
        )
    return [Formula(str(text) if type(text) in (int, float) else text, COORDINATES[:ambient]) for text in texts]


def folded(place: str) -> InputError:
    return InputError(
        f"The map folds or collapses the domain near {place}, where its Jacobian vanishes or turns over. Leave that "
        "part out, or start from a shape that needs no pole: a Ball for a disk, and a Sphere for a closed surface."
    )


def too_rough(place: str) -> InputError:
    return InputError(
        f"The map cannot be followed near {place}: it jumps, has a kink or an infinite slope, or winds or shears too "
        "much. Give a map that is smooth on the closed domain, or a mesh of the image."
    )


def overlapping(image: Array) -> InputError:
    return InputError(
        f"The map makes the domain overlap or touch itself near {format_point(image)} in the image. Take a smaller "
        "domain. Ends are glued only where they meet point for point, as the opposite sides of a box can."
    )
