"""Lines of a study on one pair of axes: means with their intervals, fitted power laws and slope guides."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, NullLocator
from matplotlib.transforms import ScaledTranslation, Transform

from ...problem.problem import Problem
from . import typeset
from .curves import Curve
from .fits import Fit
from .guides import guides_for

MARKERS = "osD^v<>"

NAMES = {
    "error": "{} error",
    "relative_error": "relative {} error",
    "shape_error": "{} shape error",
    "unlabelled_error": "{} error without labelled nodes",
    "eigenvalue_error": "mean relative error of the eigenvalues",
    "amplitude": "amplitude",
}

STEP = 4.0
WIDEST = 24.0
"""In points: lines that share a place are set this far apart, so that their bars show, and at most so far in all."""

LOG_TICKS = [(2.3, (1,)), (1.4, (1, 3)), (1.0, (1, 2, 5)), (0.55, (1, 2, 3, 5))]
"""The multiples of a power of ten that get a number, by the decades that an axis spans."""


def draw_rates(axes: Axes, lines: list[Curve], measure: str, problem: Problem) -> None:
    """The lines share their abscissa. A marker is hollow where a trial has no result."""
    against = lines[0].against
    places, counts = np.unique(np.concatenate([curve.points[against] for curve in lines]), return_counts=True)
    for index, curve in enumerate(lines):
        aside = _set_aside(axes, index, len(lines)) if counts.max() > 1 else axes.transData
        _draw_line(axes, curve, measure, problem, index, aside)
    if measure in ("error", "relative_error"):
        _draw_guides(axes, lines, measure, problem)

    if places[0] > 0:
        axes.set_xscale("log")
    else:
        axes.set_xscale("symlog", linthresh=places[1], linscale=0.3)
        axes.set_xticks(places[:: 1 + len(places) // 9])
    if measure == "amplitude":
        axes.axhline(1, color="0.4", linewidth=0.8)
    elif any((curve.points[measure] > 0).any() for curve in lines):
        axes.set_yscale("log")
    exponents = {curve.fixed["p"] for curve in lines}
    norm = typeset.norm(exponents.pop()) if len(exponents) == 1 else r"$\ell^p$"
    axes.set(xlabel=typeset.symbol(against), ylabel=NAMES[measure].format(norm))
    axes.grid(which="both", linewidth=0.3, color="0.88")
    axes.autoscale_view()
    label_log_axes(axes)


def _set_aside(axes: Axes, index: int, count: int) -> Transform:
    """A shift on the page, which leaves the data as they are."""
    points = (index - (count - 1) / 2) * min(STEP, WIDEST / count)
    return axes.transData + ScaledTranslation(points / 72, 0, axes.figure.dpi_scale_trans)


def _draw_line(axes: Axes, curve: Curve, measure: str, problem: Problem, index: int, aside: Transform) -> None:
    x, y = curve.points[curve.against].astype(float), curve.points[measure]
    low, high = curve.points[f"{measure}_low"], curve.points[f"{measure}_high"]
    fit = None if measure == "amplitude" else curve.reported_fit(measure)
    slope = f"slope {_typeset_slope(fit)}{curve.caveat(measure)}" if fit else ""
    label = ": ".join(filter(None, [typeset.legend(curve.named, problem.domain), slope])) or "mean of the trials"

    style: dict[str, Any] = {"color": f"C{index % 10}", "transform": aside}
    marker: dict[str, Any] = {"marker": MARKERS[index % len(MARKERS)], "markersize": 4}
    partial = curve.points["used"] < curve.points["trials"]
    axes.errorbar(x, y, abs(np.array([low, high]) - y), fmt="none", capsize=1.5, linewidth=1, **style)
    axes.plot(x, y, linewidth=0.7, linestyle=":", label=label, **marker, **style)
    axes.plot(x[partial], y[partial], linestyle="none", markerfacecolor="white", **marker, **style)
    if fit:
        first, *_, last = x[curve.fitted(measure)]
        along = np.geomspace(first, last, 32)
        axes.plot(along, fit.constant * along**fit.slope, linewidth=1.2, **style)
    axes.update_datalim(np.column_stack([np.tile(x, 3), np.concatenate([y, low, high])]))  # Shifted lines do not.


def _typeset_slope(fit: Fit) -> str:
    interval = rf"\ [{{{fit.low:.2f}}}, {{{fit.high:.2f}}}]" if np.isfinite(fit.low) else ""
    return f"${{{fit.slope:.2f}}}{interval}$"


def _draw_guides(axes: Axes, lines: list[Curve], measure: str, problem: Problem) -> None:
    """ε to each exponent, from an arbitrary height, along the first ℓ¹ line of a plain ε-graph on which ε varies."""
    for curve in lines:
        x, eps, error = (curve.points[name][curve.fitted(measure)] for name in (curve.against, "eps", measure))
        if curve.fixed["p"] != 1 or curve.fixed.get("alpha") != 0 or not len(eps) or not np.ptp(eps) > 0:
            continue
        several = curve.against == "n" and sum(np.isfinite(other.points["eps"]).all() for other in lines) > 1
        along = f" for {typeset.legend({'eps': curve.fixed['rule']}, problem.domain)}" if several else ""
        for guide, dashes in zip(guides_for(problem), ("--", "-."), strict=False):
            heights = 1.2 * error[eps.argmax()] * (eps / eps.max()) ** float(guide.exponent)
            label = rf"$\propto \varepsilon^{{{guide.exponent}}}${along}: {guide.source}"
            axes.plot(x, heights, dashes, color="0.35", linewidth=1, label=label)
        return


def label_log_axes(axes: Axes) -> None:
    """Plain numbers on logarithmic axes, at more places than the powers of ten when the range is short."""
    for axis in (axes.xaxis, axes.yaxis):
        if axis.get_scale() in ("log", "symlog"):
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}" if value >= 1000 else f"{value:g}"))
            axis.set_minor_formatter(NullFormatter())
        if axis.get_scale() == "log":
            decades = np.ptp(np.log10(axis.get_view_interval()))
            steps = next((steps for least, steps in LOG_TICKS if decades > least), None)
            axis.set_major_locator(LogLocator(subs=steps) if steps else MaxNLocator(5, steps=[1, 2, 5, 10]))
            if not steps:
                axis.set_minor_locator(NullLocator())
