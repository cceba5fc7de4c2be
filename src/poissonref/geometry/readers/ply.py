"""PLY, with any elements and properties in any order."""

import itertools
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...base.arrays import Array
from ...base.names import excerpt
from .contents import Cells, Damaged, RawMesh, RawValues, Unsupported, faces, grouped, strips, type_with, with_numbers
from .scanning import Cursor, content_of, numbers

_BYTE_ORDERS = {"ascii": None, "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
_TYPES |= {"long": "i8", "ulong": "u8", "float": "f4", "double": "f8"}
_PADDING = b"\0\x1a \r\n"
_SOLIDS = ("voxel", "tetra", "tetrahedron", "hexahedron")


class Property(NamedTuple):
    name: str
    dtype: np.dtype
    count_dtype: np.dtype | None  # Only a list has one.


class Element(NamedTuple):
    name: str
    size: int
    properties: list[Property]


class Column(NamedTuple):
    """The values of one property in all the records of an element, and how many each record has."""

    values: Array
    sizes: Array


def read(file: Path) -> RawMesh:
    points, tables = _points_and_tables(file)
    return RawMesh(points, [block for name, columns in tables.items() for block in _cells(name, columns)])


def read_arrays(file: Path, wanted: str | None) -> RawValues:
    """The properties of the vertices and of the faces. Their names have no case."""
    points, tables = _points_and_tables(file)

    def numbers_of(element: str) -> dict[str, Array]:
        columns = tables.get(element, {}).items()
        found = {name: column.values for name, column in columns if (column.sizes == 1).all()}
        return {wanted if wanted and wanted.lower() == name else name: values for name, values in found.items()}

    on_faces = numbers_of("face")
    if wanted not in on_faces:
        cells = [block for name, columns in tables.items() for block in _cells(name, columns)]
        return RawValues(points, cells, numbers_of("vertex"), on_faces)
    column = tables["face"].get("vertex_indices") or tables["face"]["vertex_index"]
    blocks, order = with_numbers(_indices(column.values), np.cumsum(column.sizes) - column.sizes, column.sizes)
    on_faces = {name: values[order] for name, values in on_faces.items()}
    return RawValues(points, [faces(table) for _, table in blocks], numbers_of("vertex"), on_faces)


def _points_and_tables(file: Path) -> tuple[Array, dict[str, dict[str, Column]]]:
    cursor = Cursor(content_of(file))
    order, elements = _header(cursor)
    body = cursor.content[cursor.position :]
    tables = _binary_tables(body, order, elements, _PADDING) if order else _text_tables(body, elements)

    vertex = {element.name: element for element in elements}["vertex"]
    types = {item.name: item.dtype for item in vertex.properties if item.name in ("x", "y", "z")}
    if "x" not in types or ("z" in types and "y" not in types):
        raise Unsupported("vertex properties that are not named x, y and z", "Rename them in the header.")
    points = np.column_stack([tables["vertex"][axis].values for axis in sorted(types)])
    single = all(dtype == np.float32 for dtype in types.values())
    return points.astype(np.float32 if single else float), tables


def _header(cursor: Cursor) -> tuple[str | None, list[Element]]:
    if cursor.word().lower() != b"ply":
        raise Damaged("it does not start with ply")
    encoding = ""
    elements: list[Element] = []
    while (words := cursor.line().decode(errors="replace").lower().split()) != ["end_header"]:
        match words:
            case ["format", name, *_]:
                encoding = name
            case ["element", name, count]:
                if any(element.name == name for element in elements):
                    raise Unsupported(f"two elements named {excerpt(name)}")
                elements.append(Element(name, int(count), []))
            case ["property", "list", count_type, kind, name, *_]:
                elements[-1].properties.append(Property(name, _dtype(kind), _dtype(count_type)))
            case ["property", kind, name, *_]:
                elements[-1].properties.append(Property(name, _dtype(kind), None))
    if encoding not in _BYTE_ORDERS:
        raise Damaged("its header names no format that PLY has")
    return _BYTE_ORDERS[encoding], elements


def _dtype(name: str) -> np.dtype:
    if name not in _TYPES and not name.startswith(("int", "uint", "float")):
        raise Unsupported(f"properties of the type {excerpt(name)}")
    return np.dtype(_TYPES.get(name, name))


def _binary_tables(body: bytes, order: str, elements: list[Element], padding: bytes) -> dict[str, dict[str, Column]]:
    cursor = Cursor(body, order)
    tables = {element.name: _columns(cursor, element) for element in elements}
    if body[cursor.position :].strip(padding):
        raise Damaged("it holds more than the counts in its header announce")
    return tables


def _text_tables(body: bytes, elements: list[Element]) -> dict[str, dict[str, Column]]:
    """Text is read as a binary file in which every number is a double."""
    double = np.dtype(float)
    doubled = []
    for name, size, properties in elements:
        doubles = [Property(item.name, double, None if item.count_dtype is None else double) for item in properties]
        doubled.append(Element(name, size, doubles))
    return _binary_tables(numbers(_declared_words(body, elements), float).tobytes(), "=", doubled, b"")


def _declared_words(body: bytes, elements: list[Element]) -> bytes:
    """The text without what its lines hold beyond their properties, as after MeshLab's colours of corners."""
    lines = [line for line in body.splitlines() if line.strip()]
    sizes = [element.size for element in elements if element.properties]
    if len(lines) != sum(sizes):  # Its records are not a line each.
        return body
    remaining = iter(lines)
    kept = []
    for element in elements:
        records = list(itertools.islice(remaining, element.size if element.properties else 0))
        if records and len(records[0].split()) > len(_declared(records[0], element)):
            records = [b" ".join(_declared(record, element)) for record in records]
        kept += records
    return b"\n".join(kept)


def _declared(record: bytes, element: Element) -> list[bytes]:
    words = record.split()
    length = 0
    for item in element.properties:
        length += 1 if item.count_dtype is None else 1 + int(float(words[length]))
    return words[:length]


def _columns(cursor: Cursor, element: Element) -> dict[str, Column]:
    if not element.properties or not element.size:
        return {item.name: Column(np.zeros(0), np.zeros(0, dtype=int)) for item in element.properties}
    start = cursor.position
    columns = _columns_if_even(cursor, element)
    if columns is None:
        cursor.position = start
        columns = _uneven_columns(cursor, element)
    return columns


def _columns_if_even(cursor: Cursor, element: Element) -> dict[str, Column] | None:
    """All the records in one step, provided that each list is as long as in the first record."""
    start = cursor.position
    fields: list[tuple] = []
    lengths = []
    for index, item in enumerate(element.properties):
        length = 1
        if item.count_dtype is not None:
            length = cursor.integer(item.count_dtype)
            fields.append((f"count{index}", item.count_dtype))
        cursor.array(length, item.dtype)
        fields.append((f"values{index}", item.dtype, (length,)))
        lengths.append(length)
    if (cursor.position - start) * element.size > len(cursor.content) - start:
        return None
    cursor.position = start
    records = cursor.array(element.size, fields)
    columns = {}
    for index, (item, length) in enumerate(zip(element.properties, lengths, strict=True)):
        if item.count_dtype is not None and (records[f"count{index}"] != length).any():
            return None
        columns[item.name] = Column(records[f"values{index}"].ravel(), np.full(element.size, length))
    return columns


def _uneven_columns(cursor: Cursor, element: Element) -> dict[str, Column]:
    order = cursor.order or "="
    found: list[tuple[list[bytes], list[int]]] = [([], []) for _ in element.properties]
    count_dtypes = [item.count_dtype for item in element.properties]
    counters = [None if dtype is None else struct.Struct(order + _struct_code(dtype)) for dtype in count_dtypes]
    steps = list(zip(counters, (item.dtype.itemsize for item in element.properties), found, strict=True))
    content = cursor.content
    position = cursor.position
    for _ in range(element.size):
        for counter, itemsize, (runs, sizes) in steps:
            size = 1
            if counter and position + counter.size <= len(content):
                size = int(counter.unpack_from(content, position)[0])
            start = position + (counter.size if counter else 0)
            position = start + size * itemsize
            if size < 0 or position > len(content):
                raise Damaged(f"it holds less than its count of {element.size} for the element {element.name}")
            runs.append(content[start:position])
            sizes.append(size)
    cursor.position = position
    return {
        item.name: Column(np.frombuffer(b"".join(runs), order + item.dtype.str[1:]), np.array(sizes))
        for item, (runs, sizes) in zip(element.properties, found, strict=True)
    }


def _struct_code(dtype: np.dtype) -> str:
    """NumPy's letter for eight-byte integers stands for four bytes in `struct`."""
    return {"i8": "q", "u8": "Q"}.get(dtype.str[1:], dtype.char)


def _cells(element: str, columns: dict[str, Column]) -> Cells:
    if element == "edge" and {"vertex1", "vertex2"} <= columns.keys():
        return [("line", _indices(np.column_stack([columns["vertex1"].values, columns["vertex2"].values])))]
    if element not in ("face", "tristrips", "edge", *_SOLIDS):
        return []
    column = columns.get("vertex_indices") or columns.get("vertex_index")
    if column is None:
        if element != "edge" and any(len(column.sizes) for column in columns.values()):
            raise Unsupported(f"an element {element} without the list vertex_indices", "Rename it in the header.")
        return []
    values = _indices(column.values)
    starts = np.cumsum(column.sizes) - column.sizes
    if element == "tristrips":  # An index of −1 starts another strip.
        _, triangles = strips(np.insert(values, starts, -1)[None])
        return [("triangle", triangles[(triangles != -1).all(axis=1)])]
    tables = [rows for _, rows in grouped(values, starts, column.sizes)]
    if element in _SOLIDS:
        return [(type_with(3, rows.shape[1]) or f"{element}{rows.shape[1]}", rows) for rows in tables]
    return list(map(faces, tables))


def _indices(values: Array) -> Array:
    if values.dtype.kind == "f" and (values % 1 != 0).any():
        raise Damaged("the index of a vertex is not a whole number")
    return values.astype(np.int64)
