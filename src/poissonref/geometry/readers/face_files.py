"""Strict readers of OBJ, OFF, STL and WKT.

meshio refuses many ordinary files in the first three formats, and takes exponential time to refuse a WKT file. trimesh
fans concave faces, misplaces relative indices and accepts files that are cut short: each changes the domain silently.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ...base.arrays import Array
from ...base.reading import read_text

RawMesh = tuple[Array, list[tuple[str, Array]]]


def read_obj(file: Path) -> RawMesh:
    vertices, faces = [], []
    lines: list[tuple[int, int]] = []
    for keyword, *words in _statements(file):
        if keyword == "v":
            vertices.append((words + ["0"] * (len(words) == 2))[:3])
        elif keyword in ("f", "l"):
            indices = [int(word.partition("/")[0]) for word in words]
            indices = [index - 1 if index >= 0 else len(vertices) + index for index in indices]
            if keyword == "f":
                faces.append(indices)
            else:
                lines += zip(indices, indices[1:], strict=False)
    return np.array(vertices, dtype=float), [*_by_size(faces), ("line", np.array(lines))]


def read_off(file: Path) -> RawMesh:
    rows = _statements(file)
    header = re.fullmatch(r"(st)?c?n?off(\d*)", rows[0][0])
    if header is None:
        raise ValueError("it does not start with OFF")
    counts = [word for word in (header[2], *rows.pop(0)[1:]) if word] or rows.pop(0)
    points, count = int(counts[0]), int(counts[1])
    faces = [row[1 : 1 + int(row[0])] for row in rows[points : points + count] if len(row) > int(row[0])]
    if len(faces) != count:
        raise ValueError(f"it announces {count} faces but holds {len(faces)}")
    return np.array([row[:3] for row in rows[:points]], dtype=float), _by_size(list(map(int, face)) for face in faces)


def read_stl(file: Path) -> RawMesh:
    content = file.read_bytes()
    count = int.from_bytes(content[80:84], "little")
    # The header of a binary file may begin with "solid" too, but the count of a text file is beyond any real one.
    if b"\0" in content[80:84]:
        records = np.frombuffer(content, [("normal", "<3f4"), ("corners", "<9f4"), ("extra", "<u2")], count, 84)
        points = records["corners"].reshape(-1, 3)
    else:
        text = content.lower()
        if text.rfind(b"endsolid") <= text.rfind(b"endfacet"):
            raise ValueError("it does not end with endsolid")
        corners = re.findall(rb"\bvertex\s+([-+.\d]\S*)\s+(\S+)\s+(\S+)", text)
        if len(corners) != 3 * text.count(b"endloop"):
            raise ValueError("a facet does not have three vertices")
        points = np.array([float(word) for corner in corners for word in corner]).reshape(-1, 3)
    return points, [("triangle", np.arange(len(points)).reshape(-1, 3))]


def read_wkt(file: Path) -> RawMesh:
    text = read_text(file).strip().upper()
    if not text.startswith("TIN") or text.count("(") != text.count(")"):
        raise ValueError("it is not a whole TIN")
    rings = [[point.split()[:3] for point in ring.split(",")] for ring in re.findall(r"\(([^()]*)\)", text)]
    points = np.array([[a, b, c] for a, b, c, _ in rings], dtype=float)
    return points.reshape(-1, points.shape[-1]), [("triangle", np.arange(3 * len(rings)).reshape(-1, 3))]


def _statements(file: Path) -> list[list[str]]:
    """The words of each line that has any. Names and comments may be in any encoding, since they are not used."""
    text = file.read_text(encoding="utf-8-sig", errors="replace").lower().replace("\\\n", " ")
    return [words for line in text.split("\n") if (words := line.partition("#")[0].split())]


def _by_size(faces: Iterable[list[int]]) -> list[tuple[str, Array]]:
    groups = defaultdict(list)
    for face in faces:
        groups[len(face)].append(face)
    if min(groups, default=3) < 3:
        raise ValueError("a face has fewer than three corners")
    return [("polygon", np.array(group)) for group in groups.values()]
