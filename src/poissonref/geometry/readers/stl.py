"""STL, as text or binary. Each facet has corners of its own."""

import re
from pathlib import Path

import numpy as np

from ...base.arrays import Array
from .contents import Damaged, RawMesh, require_count
from .scanning import reals

_HEADER = 84  # Eighty bytes of any text, and the count of facets.
_FACET = np.dtype([("normal", "<3f4"), ("corners", "<9f4"), ("attribute", "<u2")])
_VERTEX = re.compile(rb"\bvertex\s+([-+.\d]\S*)\s+(\S+)\s+(\S+)")
_PADDING = re.compile(rb"[\s\x1a -~]*\0*")


def read(file: Path) -> RawMesh:
    content = file.read_bytes()
    points = _binary_corners(content) if _is_binary(content) else _text_corners(content.lower())
    return RawMesh(points, [("triangle", np.arange(len(points)).reshape(-1, 3))])


def _is_binary(content: bytes) -> bool:
    """The header of a binary file may begin with "solid" too, but no text has a zero byte where the first facet is."""
    return b"\0" in content[_HEADER - 4 : _HEADER + _FACET.itemsize]


def _binary_corners(content: bytes) -> Array:
    count = int.from_bytes(content[_HEADER - 4 : _HEADER], "little")
    held, left_over = divmod(len(content) - _HEADER, _FACET.itemsize)
    if held > count and _PADDING.fullmatch(content, _HEADER + count * _FACET.itemsize):
        held = count
    elif held > count and not left_over:
        count = held  # Programs that write to a stream cannot go back to fill in the count.
    require_count("facets", count, max(held, 0))
    return np.frombuffer(content, _FACET, count, _HEADER)["corners"].reshape(-1, 3)


def _text_corners(text: bytes) -> Array:
    if max(text.rfind(b"endsolid"), text.rfind(b"end solid")) <= text.rfind(b"endfacet"):
        raise Damaged("it does not end with endsolid")
    corners = _VERTEX.findall(text)
    if len(corners) != 3 * text.count(b"endloop"):
        raise Damaged("a facet does not have three vertices")
    return reals([word for corner in corners for word in corner]).reshape(-1, 3)
