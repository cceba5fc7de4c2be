"""From a file to its columns. The suffix gives the format, and a library reads it."""

import contextlib
import io
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..base.errors import InputError
from .array_table import NamedArrays, columns_of_arrays
from .columns import Column
from .files import PathLike
from .matlab import matlab_arrays
from .reading import input_file, unpacked_bytes
from .text_table import columns_of_text

MAX_BYTES = 2**31
"""The limit on a table, packed or unpacked. Reading text takes about six times its size in memory."""


def read_columns(path: PathLike) -> list[Column]:
    """The columns of a table in any of the formats, each of which may be packed with gzip."""
    file = input_file(path, MAX_BYTES)
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    content = unpacked_bytes(file, MAX_BYTES)
    match suffix:
        case ".npy" | ".npz":
            with _reading(file, "a NumPy file of plain arrays", "with numpy.save or savez, without Python objects"):
                return columns_of_arrays(file, _numpy_arrays(content))
        case ".mat":
            with _reading(file, "a binary MAT-file", "with save -v7, which Octave does not use by default"):
                return columns_of_arrays(file, matlab_arrays(file, content))
        case ".parquet" | ".pq":
            with _reading(file, "a Parquet file", "as Parquet or CSV", engine="pyarrow"):
                return columns_of_arrays(file, _parquet_arrays(content))
        case ".xlsx":
            with _reading(file, "an Excel workbook", "as .xlsx or CSV, without a password", engine="openpyxl"):
                return columns_of_text(file, _sheet_as_text(file, content), from_sheet=True)
        case _:
            return columns_of_text(file, _text(file, content))


@contextlib.contextmanager
def _reading(file: Path, kind: str, how_to_save: str, engine: str | None = None) -> Iterator[None]:
    """Turn whatever a library raises for a bad file into an InputError."""
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(
            f"{file} states more numbers than fit in memory. Save fewer, or again if it is damaged."
        ) from None
    except Exception as error:  # A damaged file raises from zipfile, zlib, tokenize and the library alike.
        if engine and isinstance(error, ImportError):
            raise InputError(f"Reading {file} needs {engine}. Run pip install {engine}, or save it as CSV.") from None
        raise InputError(
            f"{file} is damaged, or is not {kind} ({type(error).__name__}). Save it again {how_to_save}."
        ) from None


def _text(file: Path, content: bytes) -> str:
    import charset_normalizer
    import filetype

    # The first of these encodings that fits is right. The other options keep the library from judging how much the
    # text looks like prose, by which it refuses or misreads one in ten short tables with accents.
    match = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], steps=1, chunk_size=1, threshold=np.inf
    ).best()
    if match is None or "\0" in str(match):
        kind = filetype.guess_mime(content) or file.suffix or "no suffix"
        raise InputError(
            f"{file} is a binary file ({kind}), or text with NUL bytes or in an unusual encoding. Save the table as "
            "CSV in UTF-8, or as .npy, .npz, .mat, .xlsx, .parquet or .gz under that suffix."
        )
    return str(match)


def _numpy_arrays(content: bytes) -> NamedArrays:
    stored = np.load(io.BytesIO(content), allow_pickle=False)
    if isinstance(stored, np.ndarray):
        return [("", stored)]
    # numpy.savez calls the arrays that were given no names arr_0, arr_1, …
    return [("" if name.startswith("arr_") else name, np.asarray(stored[name])) for name in stored]


def _parquet_arrays(content: bytes) -> NamedArrays:
    import pandas

    frame = pandas.read_parquet(io.BytesIO(content))
    if any(frame.index.names):  # Data that were made the index, as by set_index("x").
        frame = frame.reset_index()
    arrays = []
    for name, series in frame.items():
        cells = series.to_numpy()
        arrays.append((str(name), np.where(series.isna(), np.nan, cells) if cells.dtype == object else cells))
    return arrays


def _sheet_as_text(file: Path, content: bytes) -> str:
    """The sheet that holds the table, as CSV. People give a sheet titles and empty rows, as they do a text file."""
    import pandas

    with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions, which are not used.
        sheets = pandas.read_excel(
            io.BytesIO(content), sheet_name=None, header=None, dtype=object, keep_default_na=False, engine="openpyxl"
        )
    with_numbers = [name for name, sheet in sheets.items() if any(map(pandas.api.types.is_number, sheet.values.flat))]
    candidates = with_numbers or [name for name, sheet in sheets.items() if not sheet.empty]
    if len(candidates) > 1:
        raise InputError(
            f"{file} is ambiguous: the sheets {candidates[0]!r} and {candidates[1]!r} may both be the table. "
            "Save the right one on its own."
        )
    return "".join(sheets[name].to_csv(sep="\t", header=False, index=False) for name in candidates)
