"""The colours of a function's values, and of classes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array
from ..base.ties import power_of_ten_below
from .axes import is_in_space, plain_legend

TAIL = 0.01
"""This share of the values at each end may be spikes, which would leave one colour for all the rest."""

SPIKE = 0.15
"""A tail is cut off if it would widen the range by more than this share."""

LOPSIDED = 4
"""Values that reach this many times further on one side of zero than on the other get no scale centred on zero."""

STEEP = 10
"""Values whose range is this many times their median size get a logarithmic scale, where that is allowed."""

KNEE = 0.25
"""About this share of them then lie on its linear part."""

MOST_NAMED = 20
"""No legend holds more classes than this, and no eye tells more colours apart."""


class Scale(NamedTuple):
    """Colours for the values from `low` to `high`. `cut` is Matplotlib's word for the ends that values go past."""

    low: float
    high: float
    cut: str = "neither"
    greys: bool = False  # For a background.
    knee: float = 0.0  # If it is not zero, the scale is logarithmic in sizes beyond this.

    def options(self) -> dict[str, Any]:
        colours = _greys() if self.greys else "coolwarm" if self.low == -self.high else "viridis"
        if self.knee:
            from matplotlib.colors import SymLogNorm

            return {"cmap": colours, "norm": SymLogNorm(self.knee, vmin=self.low, vmax=self.high)}
        return {"cmap": colours, "clim": (self.low, self.high)}

    def limited(self, values: Array) -> Array:
        """The values with no infinity, which Matplotlib would leave blank."""
        span = self.high - self.low
        return values.clip(self.low - span, self.high + span)

    def explain(self, axes: Any, painted: Any, label: str) -> None:
        """Add a colour bar."""
        bar = axes.figure.colorbar(
            painted, ax=axes, shrink=0.7, extend=self.cut, pad=0.1 if is_in_space(axes) else 0.03
        )
        bar.set_label(label, parse_math=False)


class Palette(NamedTuple):
    """A colour for each class. Values are positions in `names`. Regions are pale, so that labels show on them."""

    names: Sequence[str]
    pale: bool = False
    greys: bool = False

    def colours(self) -> Array:
        """Rows of red, green and blue."""
        from matplotlib import colormaps

        count = len(self.names)
        if self.greys:
            full = _greys()(np.linspace(0, 1, count))
        elif count <= 10:
            full = colormaps["tab10"](np.arange(count))
        else:
            full = colormaps["turbo"](np.linspace(0, 1, count))
        return 0.55 + 0.45 * full[:, :3] if self.pale else full[:, :3]

    def options(self) -> dict[str, Any]:
        from matplotlib.colors import ListedColormap

        return {"cmap": ListedColormap(self.colours()), "clim": (-0.5, len(self.names) - 0.5)}

    def limited(self, values: Array) -> Array:
        return values

    def explain(self, axes: Any, painted: Any, label: str) -> None:
        """Add a legend under the axes."""
        from matplotlib.patches import Patch

        if len(self.names) <= MOST_NAMED:
            legend_below(axes, [Patch(color=colour) for colour in self.colours()], list(self.names))


Colouring = Scale | Palette


def _greys() -> Any:
    """Neither white nor black, so that the domain and the marks on it both show."""
    from matplotlib.colors import LinearSegmentedColormap

    return LinearSegmentedColormap.from_list("greys", ["0.93", "0.3"])


def legend_below(axes: Any, handles: list[Any], names: list[str]) -> None:
    """A legend that hides nothing."""
    from matplotlib.transforms import ScaledTranslation

    if is_in_space(axes):  # Their corners are empty.
        plain_legend(axes, handles, names, loc="upper left", frameon=False)
        return
    inches = 0.3 + 0.17 * len(axes.get_xlabel().splitlines()) if axes.axison else 0.05
    under_the_label = axes.transAxes + ScaledTranslation(0, -inches, axes.figure.dpi_scale_trans)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": under_the_label}
    plain_legend(axes, handles, names, ncols=min(len(names), 4), frameon=False, **place)


def scale_for(values: Array, centred: bool = False) -> Scale:
    """The range of the values without their spikes. It is centred on zero if they lie on both sides of it."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return Scale(-1.0, 1.0)
    least, low, high, most = map(float, np.quantile(finite, [0, TAIL, 1 - TAIL, 1]))
    span = (high - low) or np.inf  # If nearly all the values are equal, the few others are the picture.
    low = least if low - least <= SPIKE * span else low
    high = most if most - high <= SPIKE * span else high
    if low == high:
        margin = abs(low) / 10 or 1.0
        return Scale(low - margin, high + margin)
    reach = max(-low, high)
    if centred or LOPSIDED * min(-low, high) > reach:
        low, high = -reach, reach
    return Scale(low, high, ("neither", "min", "max", "both")[(least < low) + 2 * (most > high)])


def scale_for_solution(values: Array, dim: int) -> Scale:
    """From four dimensions on, spikes are as steep as 1/r² to 1/r⁸, and only a logarithm shows the rest beside them."""
    scale = scale_for(values)
    sizes = abs(values[np.isfinite(values) & (values != 0)])
    if dim < 4 or not sizes.size:
        return scale
    knee = 10.0 ** power_of_ten_below(float(np.quantile(sizes, KNEE)))
    is_steep = max(-scale.low, scale.high) > STEEP * float(np.median(sizes))
    return scale_for(values, centred=True)._replace(knee=knee) if is_steep else scale


def shared_scale(values: Array, with_others: Scale) -> Scale:
    """The scale of another picture, so that the two can be compared, unless these values would hardly show on it."""
    own = scale_for(values)
    overlap = min(own.high, with_others.high) - max(own.low, with_others.low)
    widest = max(own.high - own.low, with_others.high - with_others.low)
    return with_others._replace(cut="both") if with_others.knee or LOPSIDED * overlap > widest else own
