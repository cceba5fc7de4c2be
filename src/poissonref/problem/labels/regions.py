"""Labels on whole regions of the domain."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base.arrays import Array, Immutable, as_points, as_scalar, format_point
from ...base.errors import InputError
from ...base.names import class_key, excerpt
from ...base.public import public
from ...formulas.columns import Columns
from ...formulas.formula import Formula

MAX_REGIONS = 1000

_SAME = 1e-9  # Labels agree if they differ by this share of their size, as two formulas for one function may.


@public
class Region(Immutable):
    """A part of the domain on which the solution is held at a label.

    Parameters
    ----------
    inside
        A condition in x, y, z.
    value
        The label: a number or a formula, or a list with one of them for each column.
    class_name
        In place of a value, the class that the region belongs to.

    Examples
    --------
    >>> pr.Region("hypot(x, y) <= 0.1", 1)
    Region('hypot(x, y) <= 0.1', '1')
    """

    def __init__(self, inside: str, value: Any = None, *, class_name: Any = None) -> None:
        self.condition = Formula(inside)
        if not self.condition.is_condition:
            raise InputError(f"A region needs a condition, such as 'hypot(x, y) <= 0.1', not {excerpt(inside)}.")
        if (value is None) == (class_name is None):
            raise InputError(f"The region {excerpt(inside)} needs a value or a class, and not both.")
        self.inside = inside
        self.class_name = class_key(as_scalar(class_name))
        self._values = None if value is None else Columns(value, f"The value of the region {excerpt(inside)}")

    @property
    def values(self) -> Columns:
        """The label, as a function from points (n, d) to values (n, columns). Each region of a `Problem` has one."""
        if self._values is None:
            raise InputError("A region with a class has values only as one of the `regions` of a Problem.")
        return self._values

    def holds(self, points: ArrayLike) -> Array:
        """Which of the points meet the condition.

        Parameters
        ----------
        points
            An array of shape (n, d).

        Returns
        -------
        numpy.ndarray
        """
        return self.condition(*as_points(points).T) == 1

    def __repr__(self) -> str:
        label = f"class_name={self.class_name!r}" if self._values is None else repr(self._values)
        return f"Region({self.inside!r}, {label})"


def region_labels(regions: Sequence[Region], points: Array, columns: int) -> tuple[Array, Array]:
    """Which points lie in some region, and the labels (n, columns) of those. Regions that overlap must agree."""
    owners = np.full(len(points), -1)
    labels = np.zeros((len(points), columns))
    for number, region in enumerate(regions):
        rows = np.flatnonzero(region.holds(points))
        values = region.values(points[rows])
        clashes = rows[(owners[rows] >= 0) & differ(labels[rows], values, abs(values).max(initial=0))]
        if len(clashes):
            other = regions[owners[clashes[0]]]
            raise InputError(
                f"The regions {excerpt(other.inside)} and {excerpt(region.inside)} both hold the point "
                f"{format_point(points[clashes[0]])}, with different labels. Keep them apart."
            )
        owners[rows] = number
        labels[rows] = values
    return owners >= 0, labels


def differ(first: Array, second: Array, size: float) -> Array:
    """For labels (n, columns) of about this size, the rows in which they disagree by more than rounding."""
    return abs(first - second).max(axis=1) > _SAME * (size or 1.0)
