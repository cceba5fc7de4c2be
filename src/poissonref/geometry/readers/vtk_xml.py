"""VTK's XML files of unstructured grids and polygonal data, in any number of pieces."""

import base64
import lzma
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from ...base.names import excerpt
from . import vtk_cells
from .contents import Damaged, RawMesh, RawValues, Unsupported, joined, require_count
from .scanning import MAX_BYTES, Cursor, beside, content_of, numbers

_POLYDATA = {
    "Verts": vtk_cells.VERTICES,
    "Lines": vtk_cells.POLYLINES,
    "Polys": vtk_cells.POLYGONS,
    "Strips": vtk_cells.STRIPS,
}
_APPENDED = re.compile(rb"(<AppendedData[^>]*>)\s*_")


def read(file: Path) -> RawMesh:
    return joined([document.mesh() for document in _documents(file)])


def read_arrays(file: Path, wanted: str | None) -> RawValues:
    parts = [document.values(piece, wanted) for document in _documents(file) for piece in document.pieces()]
    parts = [part for part in parts if part.cells]
    mesh = joined([RawMesh(part.points, part.cells) for part in parts])
    on_points = {name: np.concatenate([part.on_points[name] for part in parts]) for name in parts[0].on_points}
    on_cells = {name: np.concatenate([part.on_cells[name] for part in parts]) for name in parts[0].on_cells}
    return RawValues(mesh.points, mesh.cells, on_points, on_cells)


def _documents(file: Path) -> Iterator["_Document"]:
    """The file itself, or those that a parallel file names."""
    document = _Document(file)
    if document.kind not in ("PUnstructuredGrid", "PPolyData"):
        return iter([document])
    sources = [piece.attrib["Source"] for piece in document.root.iterfind("*/Piece") if "Source" in piece.attrib]
    return (_Document(beside(file, source)) for source in sources)


class _Document:
    def __init__(self, file: Path) -> None:
        content = content_of(file)
        self._appended = b""
        if appended := _APPENDED.search(content):  # Raw bytes are no XML, so the parser must not see them.
            self._appended, end, _ = content[appended.end() :].rpartition(b"</AppendedData>")
            if not end:
                raise Damaged("it ends within its appended data")
            content = content[: appended.end(1)] + b"</AppendedData></VTKFile>"
        self.root = ElementTree.fromstring(content.lstrip())
        if self.root.tag != "VTKFile":
            raise Damaged("it is XML, but no VTKFile")
        self.kind = self.root.attrib["type"]
        self._order = ">" if self.root.get("byte_order") == "BigEndian" else "<"
        self._size_type = self.root.get("header_type", "UInt32").lower()
        self._offsets = np.unique([int(array.get("offset", 0)) for array in self.root.iter("DataArray")])

    def mesh(self) -> RawMesh:
        return joined([self._piece(piece) for piece in self.pieces()])

    def pieces(self) -> list[Element]:
        if self.kind not in ("UnstructuredGrid", "PolyData"):
            raise Unsupported(f"VTK files of the type {excerpt(self.kind)}", "Save it as an unstructured grid.")
        pieces = self.root.iterfind(f"{self.kind}/Piece")
        return [piece for piece in pieces if int(piece.attrib["NumberOfPoints"])]

    def values(self, piece: Element, wanted: str | None) -> RawValues:
        points, lists = self._geometry(piece)
        cells, order = vtk_cells.whole_cells(lists)
        on_points = self._data(piece, "PointData", wanted, np.arange(len(points)), len(points))
        on_cells = self._data(piece, "CellData", wanted, order, sum(len(each.codes) for each in lists))
        return RawValues(points, cells, on_points, on_cells)

    def _data(self, piece: Element, tag: str, wanted: str | None, rows: Array, count: int) -> dict[str, Array]:
        found = {}
        for array in piece.iterfind(f"{tag}/DataArray"):
            name = array.get("Name", "")
            if name == wanted and name in found:
                raise InputError(f"It has the array {name!r} more than once. Export one time step.")
            found[name] = self._array(array).reshape(count, -1)[rows] if name == wanted and count else np.zeros(0)
        return found

    def _piece(self, piece: Element) -> RawMesh:
        points, lists = self._geometry(piece)
        ghosts = [self._arrays(piece, tag, vtk_cells.GHOST_ARRAYS) for tag in ("CellData", "PointData")]
        return RawMesh(points, vtk_cells.cells_of(lists, *ghosts))

    def _geometry(self, piece: Element) -> tuple[Array, list[vtk_cells.CellList]]:
        arrays = piece.findall("Points/DataArray")
        if len(arrays) > 1:
            raise Unsupported("points at several time steps", "Export one time step.")
        points = self._array(arrays[0]).reshape(-1, int(arrays[0].get("NumberOfComponents") or 3))
        require_count("points", int(piece.attrib["NumberOfPoints"]), len(points))
        lists = []
        for tag in _POLYDATA if self.kind == "PolyData" else ["Cells"]:
            count = int(piece.get(f"NumberOf{tag}", -1))
            if count == 0 or (count < 0 and piece.find(f"{tag}/DataArray") is None):
                continue
            found = self._arrays(piece, tag, ("connectivity", "offsets", "types"))
            codes = _POLYDATA.get(tag) or found["types"]
            lists.append(vtk_cells.with_offsets(codes, found["offsets"], found["connectivity"]))
            if count > 0:
                require_count("cells", count, len(found["offsets"]))
        return points, lists

    def _arrays(self, piece: Element, tag: str, names: tuple[str, ...]) -> dict[str, Array]:
        arrays = {array.get("Name", ""): array for array in piece.iterfind(f"{tag}/DataArray")}
        return {name: self._array(array) for name, array in arrays.items() if name in names}

    def _array(self, array: Element) -> Array:
        dtype = np.dtype(self._order + np.dtype(array.attrib["type"].lower()).str[1:])
        text = " ".join([array.text or "", *(child.tail or "" for child in array)]).encode()
        form = array.get("format", "ascii")
        if form == "ascii":
            return numbers(text, dtype)
        if form == "binary":
            cursor = Cursor(_from_base64(text), self._order)
        elif self.root.find("AppendedData[@encoding='raw']") is not None:
            cursor = Cursor(self._appended, self._order)
            cursor.position = int(array.attrib["offset"])
        else:
            start = int(array.attrib["offset"])
            stop = self._offsets[self._offsets > start].min(initial=len(self._appended))
            cursor = Cursor(_from_base64(self._appended[start:stop]), self._order)
        return np.frombuffer(self._unpacked(cursor), dtype)

    def _unpacked(self, cursor: Cursor) -> bytes:
        """The bytes of an array, which follow their count or come in compressed blocks."""
        compressor = self.root.get("compressor")
        if not compressor:
            return cursor.array(cursor.integer(self._size_type), "u1").tobytes()
        blocks, block_size, last_size = cursor.array(3, self._size_type).tolist()
        total = blocks * block_size - (block_size - last_size if last_size else 0)
        if total > MAX_BYTES:
            raise InputError(f"Unpacked, it is past the limit of {MAX_BYTES:,} bytes for such a file.")
        sizes = cursor.array(blocks, self._size_type).tolist()
        most = max(min(block_size, total), 1)
        content = b"".join(_decompressed(compressor, cursor.array(size, "u1").tobytes(), most) for size in sizes)
        require_count("unpacked bytes", total if blocks else 0, len(content))
        return content


def _from_base64(text: bytes) -> bytes:
    """The counts and the data may be encoded apart, each with its own padding."""
    return b"".join(base64.b64decode(part + b"==") for part in text.split(b"=") if part.strip())


def _decompressed(compressor: str, block: bytes, most: int) -> bytes:
    if compressor == "vtkZLibDataCompressor":
        return zlib.decompressobj().decompress(block, most + 1)  # Room for one byte more makes it reach the checksum.
    if compressor == "vtkLZMADataCompressor":
        return lzma.LZMADecompressor().decompress(block, most + 1)
    if compressor == "vtkLZ4DataCompressor":
        import lz4.block

        return lz4.block.decompress(block, uncompressed_size=most)
    raise Unsupported(f"the compressor {excerpt(compressor)}", "Save it with zlib, LZ4 or LZMA.")
