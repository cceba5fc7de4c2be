"""The arrays of a MAT-file. SciPy reads the versions up to 7, and h5py reads 7.3.

Both give the variables in one form: a struct is a dict, an array of structs or cells is a list or an array of objects,
text is a string, and axes of length 1 are dropped, so that rows and columns are vectors alike.
"""

import io
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from .array_table import NamedArrays

_HDF5_VERSION = 2  # What the header of version 7.3 states.


def matlab_arrays(file: Path, content: bytes) -> NamedArrays:
    """The variables of the file, and the fields of its structs, each under its own name."""
    from scipy.io import matlab

    stream = io.BytesIO(content)
    version, _ = matlab.matfile_version(stream)
    if version == _HDF5_VERSION:
        import h5py

        with h5py.File(stream) as stored:
            variables = {name: _from_hdf5(file, stored[name]) for name in stored if not name.startswith("#")}
    else:
        with warnings.catch_warnings(action="ignore"):  # It warns of objects, which are refused below.
            stored = matlab.loadmat(stream, simplify_cells=True)
        variables = {name: value for name, value in stored.items() if not name.startswith("__")}
    return list(_arrays(file, variables))


def _arrays(file: Path, variables: Mapping[str, Any]) -> Iterator[tuple[str, Array]]:
    from scipy.io.matlab import MatlabOpaque
    from scipy.sparse import issparse

    for name, value in variables.items():
        if isinstance(value, MatlabOpaque):
            raise _unread_object(file)
        if isinstance(value, dict):
            yield from _arrays(file, value)
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            yield from _arrays(file, {field: [item[field] for item in value] for field in value[0]})
        elif issparse(value):
            # A square one is the matrix of a graph. To leave out any other could make a wrong column the solution.
            if value.shape[0] != value.shape[1]:
                raise InputError(f"{file}: {name} is sparse. Save full({name}) in its place.")
        elif isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
            yield name, _from_cells(value)
        elif np.asarray(value).dtype.names is None:  # Function handles and the like have fields.
            yield name, np.asarray(value)


def _from_cells(cells: Any) -> Array:
    """The contents of a cell array. Cells that each hold a row of numbers make a matrix, and an empty cell is NaN."""
    shape = cells.shape if isinstance(cells, np.ndarray) else (len(cells),)
    items = list(cells.flat if isinstance(cells, np.ndarray) else cells)
    shapes = {item.shape if isinstance(item, np.ndarray) else () for item in items}
    if len(shapes) == 1 and shapes != {()}:
        return np.array(items)
    contents = np.empty(len(items), dtype=object)
    for index, item in enumerate(items):
        contents[index] = np.nan if isinstance(item, np.ndarray) and item.size == 0 else item
    return contents.reshape(shape)


def _from_hdf5(file: Path, node: Any) -> Any:
    """A variable of version 7.3, in the form that SciPy gives."""
    import h5py
    from scipy.sparse import coo_array

    kind = node.attrs.get("MATLAB_class", b"")
    if kind == b"function_handle":
        return {}
    if "MATLAB_object_decode" in node.attrs:
        raise _unread_object(file)
    if "MATLAB_sparse" in node.attrs:  # Only its shape is used.
        return coo_array((int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1))
    if isinstance(node, h5py.Group):  # A struct. An array of structs has a cell array in each field.
        return {field: _from_hdf5(file, node[field]) for field in node}
    if node.attrs.get("MATLAB_empty"):  # The data are then its shape.
        return np.empty(0)

    array = node[()].T  # MATLAB stores the last axis first.
    if kind == b"char":
        lines = [line.astype("<u2").tobytes().decode("utf-16-le") for line in array]
        return lines[0] if len(lines) == 1 else np.array(lines)
    if h5py.check_ref_dtype(node.dtype):  # A cell array points to its contents.
        array = np.frompyfunc(lambda reference: _from_hdf5(file, node.file[reference]), 1, 1)(array)
    if array.dtype.names == ("real", "imag"):
        array = array["real"] + 1j * array["imag"]
    return array.squeeze()[()]


def _unread_object(file: Path) -> InputError:
    return InputError(
        f"{file} holds a MATLAB object, such as a table, a string or a categorical array, whose format is not public. "
        "Save cellstr(names) or table2struct(T, 'ToScalar', true) in its place, or use writetable."
    )
