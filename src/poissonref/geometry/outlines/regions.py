"""The mesh of the region in which a condition holds."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import cKDTree

from ...base.arrays import Array, format_point
from ...base.errors import InputError
from ...formulas.formula import Formula
from ...formulas.switches import MOST_LEVELS, TooManyLevels
from ..charts.atlas import Atlas
from ..frame import Frame
from .arcs import Arcs, Unmeshable, joined, straight
from .clusters import greatest
from .cusps import with_true_tips
from .levels import level_of_callable, sides_of, traced, traced_switches
from .network import network
from .triangles import Triangles, fill

Condition = Formula | Callable[[Array], Array]  # A callable is negative inside.

_POINTS_AN_ARC = 65  # The arc between two of them leaves their chord by a 4,000th of its own sagitta.
_BEYOND = 1e-5  # A region may pass its box by so much, in unit coordinates, as the tip of a cusp does.
_LOOSE_BOX = 0.5  # A region that fills less of its box's longest side is traced again in a box of its own,
_ROOM = 0.01  # with this share of its size to spare on each side.
_RIM_POINTS = 1000  # On each side of the box, to see whether the region leaves it.
_AT_A_TIP = 10.0  # The change of u over that of a crack's length. It is about 1 unless a label is near the tip.
_GAP = 1e-5  # Loose ends that are closer belong together.
_THIN = 1e-6  # A cell of less height may lie on the wrong side, at a corner that is known only to 1e-7.


def region(condition: Condition, box: Frame) -> tuple[Frame, Atlas, float]:
    """Its frame, its curved cells, and the relative error that their boundary may cause."""
    try:
        return _Region(condition, box).meshed()
    except Unmeshable as error:
        raise InputError(
            f"The boundary cannot be followed near {_place(box, error.place)}: {error}. Write the condition from "
            "simpler shapes with `and`, `or` and `not`, or give a Polygon, or the Mapped image of a Box or a Ball."
        ) from None
    except TooManyLevels:
        raise InputError(f"The condition is made of more than {MOST_LEVELS:,} curves. Give a Polygon.") from None


def _place(frame: Frame, x: Array) -> str:
    return format_point((frame.origin + frame.scale * x).round(4 - int(np.floor(np.log10(frame.scale)))) + 0.0)


class _Region:
    def __init__(self, condition: Condition, box: Frame) -> None:
        self.condition = condition
        self.box = box
        self.corners = (box.bounds - box.origin) / box.scale

    def holds(self, x: Array) -> Array:
        points = self.box.origin + self.box.scale * x
        return self.condition(*points.T) > 0 if isinstance(self.condition, Formula) else self.condition(points) < 0

    def meshed(self) -> tuple[Frame, Atlas, float]:
        arcs, doubt = with_true_tips(_closed(self._boundary()), self.holds)
        bounds = _bounds(arcs)
        in_user_units = self.box.origin + self.box.scale * bounds
        extent = np.ptp(bounds, axis=0).max() / 2
        if extent < _LOOSE_BOX:
            lower, upper = in_user_units + _ROOM * extent * self.box.scale * np.array([[-1], [1]])
            return region(self.condition, Frame.between(lower, upper))

        triangles, is_kept = fill(arcs, self._holds_in_box)
        self._require_agreement(triangles, is_kept)
        self._require_one_piece(triangles, is_kept)
        atlas = triangles.atlas(is_kept)
        pinches = np.flatnonzero(np.bincount(atlas.boundary_vertices.ravel()) > 2)
        if len(pinches):
            raise InputError(
                f"The region touches itself at {_place(self.box, atlas.points[pinches[0], :2])}, and a single point "
                "conducts nothing. Open a gap there, or let the parts overlap."
            )
        return (
            self.box._replace(bounds=in_user_units),
            atlas,
            float(arcs.errors @ arcs.lengths / atlas.mesh.volumes.sum()) + _AT_A_TIP * doubt,
        )

    def _holds_in_box(self, x: Array) -> Array:
        return self.holds(x) & self._is_in_box(x)

    def _is_in_box(self, x: Array) -> Array:
        return np.asarray(((x > self.corners[0] - _BEYOND) & (x < self.corners[1] + _BEYOND)).all(axis=-1))

    def _boundary(self) -> Arcs:
        """Without any that lie wholly outside the box."""
        self._require_within_box(self._outside_the_rim())
        if isinstance(self.condition, Formula):
            levels, arcs = traced_switches([self.condition], self.box)
        else:
            levels = [level_of_callable(self.condition, self.box)]
            arcs = traced(levels, self.box)

        def is_wanted(arcs: Arcs) -> Array:
            left, right = sides_of(arcs)
            return self.holds(left) != self.holds(right)

        if arcs.count:
            arcs = network(arcs, levels, is_wanted)
        points = arcs.at(np.linspace(0, 1, _POINTS_AN_ARC))
        is_in_box = self._is_in_box(points)
        crosses = is_in_box.any(axis=1) & ~is_in_box.all(axis=1)
        self._require_within_box(points[crosses][~is_in_box[crosses]])
        if not is_in_box.any():
            raise InputError(
                "The region is empty: the condition holds nowhere in the box. Check the condition and the box. A "
                "level-set function must be negative inside."
            )
        return arcs.only(np.asarray(is_in_box.all(axis=1)))

    def _outside_the_rim(self) -> Array:
        """Points just outside the box at which the condition holds."""
        lower, upper = self.corners + 2 * _BEYOND * np.array([[-1], [1]])
        along = np.linspace(lower, upper, _RIM_POINTS)
        rim = np.concatenate([np.where(np.arange(2) == axis, end, along) for axis in (0, 1) for end in (lower, upper)])
        return rim[self.holds(rim)]

    def _require_within_box(self, strays: Array) -> None:
        if len(strays):
            raise InputError(
                f"The region leaves its box at {_place(self.box, strays[len(strays) // 2])}. Give a box around all of "
                "it, or cut it off in the condition, as in `... and 0 < x < 1`."
            )

    def _require_agreement(self, triangles: Triangles, is_kept: Array) -> None:
        """A gap in the traced boundary would join the inside to the outside."""
        heights = abs(np.linalg.det(triangles.edges)) / np.linalg.norm(triangles.edges, axis=2).max(axis=1)
        rows = np.flatnonzero(heights > _THIN)
        middles = triangles.middles(rows)
        is_wrong = self._holds_in_box(middles) != is_kept[rows]
        if is_wrong.any():
            raise Unmeshable("it does not close", middles[np.where(is_wrong, heights[rows], np.inf).argmin()])

    def _require_one_piece(self, triangles: Triangles, is_kept: Array) -> None:
        largest = greatest(abs(np.linalg.det(triangles.edges)), triangles.regions)
        pieces = triangles.middles(largest[is_kept[largest]])
        if len(pieces) > 1:
            raise InputError(
                f"The region is not connected: it has {len(pieces)} pieces, such as those at "
                f"{_place(self.box, pieces[0])} and {_place(self.box, pieces[1])}. Join them, or keep one by a further "
                "condition."
            )


def _closed(arcs: Arcs) -> Arcs:
    """With a straight arc across each tiny gap. A curve stops just short of where its formula is undefined."""
    points, ends = arcs.vertices()
    loose = points[np.bincount(ends.ravel()) == 1]
    first, second = cKDTree(loose).query_pairs(_GAP, output_type="ndarray").T
    bridges = straight(loose[first], loose[second])
    return joined([arcs, bridges._replace(errors=bridges.lengths)])


def _bounds(arcs: Arcs) -> Array:
    points = arcs.at(np.linspace(0, 1, _POINTS_AN_ARC))
    margins = 2 * arcs.sagittas[:, None, None] / (_POINTS_AN_ARC - 1) ** 2
    return np.array([(points - margins).min(axis=(0, 1)), (points + margins).max(axis=(0, 1))])
