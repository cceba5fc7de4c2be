"""meshio's readers, kept from printing and from waiting for ever at the end of a file that was cut short.

They offer no option for either, so `Console`, `open` and one `Mesh` are shadowed in meshio's modules. The stand-ins
differ from the originals only within `read_guarded` in the calling thread, so other users of meshio see no change.
"""

import contextvars
import functools
import io
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import meshio
import numpy as np

_warnings: contextvars.ContextVar[list[str] | None] = contextvars.ContextVar("meshio_warnings", default=None)


def read_guarded(file: Path, file_format: str) -> tuple[meshio.Mesh, list[str]]:
    """The mesh, and the warnings that meshio would have printed."""
    _install()
    heard: list[str] = []
    token = _warnings.set(heard)
    try:
        with np.errstate(all="ignore"):
            return meshio._helpers.reader_map[file_format](str(file)), heard
    finally:
        _warnings.reset(token)


class _EndingFile(io.FileIO):
    """A file that raises once its end has been read far more often than any reader needs."""

    _ends = 0

    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        self._ends += count == 0
        if self._ends > 100:
            raise EOFError("it ends too soon")
        return count


def _open(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
    if _warnings.get() is None:
        return open(file, mode, *arguments, **options)  # noqa: PTH123
    stream = io.BufferedReader(_EndingFile(file))
    if stream.peek(3)[:3] == b"\xef\xbb\xbf":
        stream.read(3)
    return stream if "b" in mode else io.TextIOWrapper(stream, encoding="utf-8", errors="replace")


@functools.cache
def _install() -> None:
    from rich.console import Console

    def console(**options: Any) -> Any:
        heard = _warnings.get()
        return Console(**options) if heard is None else SimpleNamespace(print=lambda text, **_: heard.append(text))

    def mesh(points: Any, cells: Any, **data: Any) -> meshio.Mesh:
        """Without its tags, which meshio rejects when only some cells are in a physical group."""
        return meshio.Mesh(points, cells, **(data if _warnings.get() is None else {}))

    meshio._common.Console = console
    meshio.gmsh._gmsh41.Mesh = mesh
    for name, module in list(sys.modules.items()):
        if name.startswith("meshio."):
            vars(module)["open"] = _open
    # meshio reads these two types but leaves them out of this table, and then fails on them.
    meshio._mesh.topological_dimension.update(wedge15=3, pyramid13=3)
