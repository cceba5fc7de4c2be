"""The figures of a report, as files."""

import io
import itertools
import threading
from collections.abc import Iterator
from typing import NamedTuple

import matplotlib
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from ...problem.problem import Problem
from .curves import VIEWS, Curve
from .rates import draw_rates

MOST_LINES = 20
DPI = 200  # The layout is made at that of the PNG, so that each formula is typeset once for both.
STYLE = {
    "font.size": 10,
    "legend.fontsize": 8.5,
    "pdf.fonttype": 42,
    "ps.fonttype": 42,  # The PDF writer reads this too. With 3 it embeds each font twice, which takes most of its time.
    "text.parse_math": True,
    "text.usetex": False,
}

_drawing = threading.Lock()  # Matplotlib's settings are global.


class Sheet(NamedTuple):
    """A kind of figure: the start of its file's name, a panel for each measure, and its caption."""

    prefix: str
    measures: tuple[str, ...]
    caption: str


ERROR = Sheet("error", ("error",), "The {norm} error against {view}.")
RELATIVE = Sheet("relative", ("relative_error",), "The {norm} error over the norm of the reference, against {view}.")
SHAPE = Sheet(
    "shape",
    ("amplitude", "shape_error"),
    "The amplitude, and the {norm} error that is left once amplitude and shift are fitted.",
)
EIGENVALUES = Sheet("eigenvalues", ("eigenvalue_error",), "The mean relative error of the eigenvalues, against {view}.")
SHEETS = (ERROR, RELATIVE, SHAPE, EIGENVALUES)
PREFIXES = tuple(sheet.prefix for sheet in SHEETS)


class Picture(NamedTuple):
    name: str
    caption: str
    png: bytes
    pdf: bytes
    wide: bool


def pictures(curves: list[Curve], problem: Problem) -> list[Picture]:
    """The error in each view and norm. The first view has the relative error, the amplitude and the shape too."""
    with _drawing, matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        return list(_pictures([curve for curve in curves if curve.points["used"].any()], problem))


def _pictures(curves: list[Curve], problem: Problem) -> Iterator[Picture]:
    exponents = sorted({curve.fixed["p"] for curve in curves})
    for p, view in itertools.product(exponents, VIEWS):
        lines = [without_norm(curve) for curve in curves if curve.view == view and curve.fixed["p"] == p]
        if not lines:
            continue
        suffix = view + (f"-p{p:.12g}" if len(exponents) > 1 else "")
        norm = {1: "ℓ¹", 2: "ℓ²"}.get(p, f"ℓᵖ (p = {p:g})")
        more = f" The first {MOST_LINES} of {len(lines)} lines are drawn." if len(lines) > MOST_LINES else ""
        for sheet in SHEETS if view == curves[0].view else (ERROR, EIGENVALUES):
            if sheet.measures[0] not in lines[0].points:  # It means nothing for this method.
                continue
            figure = _figure(lines[:MOST_LINES], sheet.measures, problem)
            caption = sheet.caption.format(norm=norm, view=VIEWS[view].title) + more
            yield Picture(f"{sheet.prefix}-{suffix}", caption, *_rendered(figure), wide=len(sheet.measures) > 1)


def without_norm(curve: Curve) -> Curve:
    """The line, for axes whose label names the norm."""
    return curve._replace(named={name: value for name, value in curve.named.items() if name != "p"})


def _figure(lines: list[Curve], measures: tuple[str, ...], problem: Problem) -> Figure:
    """The panels side by side, over one legend. The figure grows to hold that."""
    figure = Figure(figsize=(5.6, 3.9) if len(measures) == 1 else (8.4, 3.4), dpi=DPI, layout="constrained")
    FigureCanvasAgg(figure)  # It keeps one renderer, and with it the sizes of the texts.
    for axes, measure in zip(figure.subplots(1, len(measures), squeeze=False)[0], measures, strict=True):
        draw_rates(axes, lines, measure, problem)
    legend = figure.legend(*figure.axes[-1].get_legend_handles_labels(), loc="outside lower center", frameon=False)
    width, height = (pixels / figure.dpi for pixels in legend.get_window_extent().size)
    figure.set_size_inches(max(figure.get_figwidth(), width + 0.2), figure.get_figheight() + height)
    return figure


def _rendered(figure: Figure) -> tuple[bytes, bytes]:
    """As PNG and as PDF."""
    ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)  # With an engine, each savefig would draw the figure twice.
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return png.getvalue(), pdf.getvalue()
