"""The pair of NODE and ELE files that TetGen and Triangle write."""

import re
from pathlib import Path

from ...base.arrays import Array
from .contents import Damaged, RawMesh, Unsupported, by_tags, reordered, require_count, type_with
from .scanning import Cursor, beside, content_of, integers, numbers

_MIDDLES = {"triangle": "12 20 01", "tetra": "23 03 01 12 13 02"}


def read(file: Path) -> RawMesh:
    header, nodes = _table(file, ".node")
    dim = header[1] if len(header) > 1 else 3
    header, elements = _table(file, ".ele")
    size = header[1] if len(header) > 1 else dim + 1
    if nodes.shape[1] < 1 + dim or elements.shape[1] < 1 + size:
        raise Damaged("its rows are shorter than its header announces")
    name = type_with(dim, size) if size not in (3, 6) else type_with(2, size)
    if name is None:
        raise Unsupported(f"elements with {size} nodes in {dim} dimensions")
    cells = reordered(name, elements[:, 1 : 1 + size].astype(int), _MIDDLES)
    return by_tags(nodes[:, 0], nodes[:, 1 : 1 + dim], [cells])


def _table(file: Path, suffix: str) -> tuple[list[int], Array]:
    """The header and the rows of one of the two files. A row starts with its own number."""
    other = beside(file, file.stem + (suffix.upper() if file.suffix.isupper() else suffix))
    cursor = Cursor(re.sub(rb"#[^\r\n]*", b"", content_of(other)).strip())
    header = integers(cursor.line().split()).tolist()
    rows = cursor.content[cursor.position :].lstrip()
    width = len(Cursor(rows).line().split())
    values = numbers(rows, float)
    require_count(f"numbers in {other.name}", header[0] * width, len(values))
    return header, values.reshape(-1, width)
