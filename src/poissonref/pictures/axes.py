"""The axes to draw on, and the file to write a figure to. Matplotlib is imported only when something is drawn."""

from pathlib import Path
from typing import Any

from ..base.errors import InputError
from ..base.names import suggest
from ..io.files import PathLike, atomic_write

SPACE = {"projection": "3d", "computed_zorder": False}
"""The options of axes in space. Marks then stay on top of the surface that they lie on."""


def axes_to_use(given: Any, in_space: bool = False) -> Any:
    """The caller's axes, or those of a new pyplot figure. What lies in space can be drawn on flat axes too."""
    from matplotlib.axes import Axes

    if given is None:
        import matplotlib.pyplot as plt

        return plt.figure(layout="constrained").add_subplot(**(SPACE if in_space else {}))
    if not isinstance(given, Axes):
        raise InputError(f"ax must be Matplotlib axes, not {type(given).__name__}. Make them with pyplot.subplots().")
    if is_in_space(given) and not in_space:
        raise InputError("This picture is flat, but ax has a 3D projection. Pass ordinary axes.")
    return given


def is_in_space(axes: Any) -> bool:
    """Whether the axes have three coordinates."""
    return axes.name == "3d"


def plain_legend(axes: Any, handles: list[Any], names: list[str], **options: Any) -> None:
    """A legend whose names stay text, whatever signs they hold."""
    legend = axes.legend(handles, ["name"] * len(names), fontsize="small", **options)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False, usetex=False)


def saved(figure: Any, path: PathLike | None) -> Any:
    """The figure, written first to `path` in the format of its suffix."""
    if path is None:
        return figure
    suffix = Path(path).suffix
    formats = [f".{name}" for name in figure.canvas.get_supported_filetypes() if name != "pgf"]
    if suffix.lower() not in formats:
        raise InputError(f"Cannot tell a picture format from the name {path}. {suggest(suffix, formats)}")
    with atomic_write(path) as draft:
        figure.savefig(draft, format=suffix[1:].lower(), dpi=110)
    return figure
