"""Wavefront OBJ."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .contents import Damaged, RawMesh, Unsupported
from .scanning import UNENDED_LINE, table, text_of

_ELEMENTS = ("f", "fo", "l")
_UNSUPPORTED = {"surf": "free-form surfaces", "curv": "free-form curves", "call": "calls of other files"}


def read(file: Path) -> RawMesh:
    text = text_of(file).lower()
    vertices = []
    faces = defaultdict(list)
    lines: list[tuple[int, int]] = []
    keyword = ""
    for keyword, *words in _statements(text):
        if keyword == "v":
            vertices.append([*words, "0"] if len(words) == 2 else words)
        elif keyword in _ELEMENTS:
            indices = [int(word.partition("/")[0]) for word in words]
            indices = [index - 1 if index >= 0 else len(vertices) + index for index in indices]
            if keyword == "l":
                lines += zip(indices, indices[1:], strict=False)
            else:
                faces[len(indices)].append(indices)
        elif keyword in _UNSUPPORTED:
            raise Unsupported(f"OBJ's {_UNSUPPORTED[keyword]} ({keyword})", "Export the mesh as polygons.")
    if min(faces, default=3) < 3:
        raise Damaged("a face has fewer than three corners")
    cells = [("polygon", np.array(rows)) for rows in faces.values()]
    stops_in_a_cell = keyword in _ELEMENTS and "#" not in (last := text.rpartition("\n")[2]) and last.strip()
    return RawMesh(
        table(vertices, 0, 3),
        [*cells, ("line", np.array(lines, dtype=np.int64))],
        UNENDED_LINE if stops_in_a_cell else "",
    )


def _statements(text: str) -> Iterator[list[str]]:
    """The words of each statement. A backslash continues one, but not a comment or a name, which may be a path."""
    begun = ""
    for line in text.split("\n"):
        line = begun + line.partition("#")[0]
        words = line.split()
        begun = ""
        if words and words[-1][-1] == "\\" and words[0].rstrip("\\") in ("v", *_ELEMENTS):
            begun = line.rstrip()[:-1] + " "
        elif words:
            yield words
    if begun:
        raise Damaged("it ends within a statement")
