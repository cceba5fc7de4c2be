"""The HDF5 files in which several formats keep their arrays."""

from pathlib import Path
from typing import Any

import h5py

from ...base.arrays import Array
from ...base.errors import InputError
from .scanning import MAX_BYTES


def opened(file: Path) -> h5py.File:
    return h5py.File(file, "r")


def values_of(dataset: Any) -> Array:
    """An array, unless it is past the limit: compressed, it may be far larger than its file."""
    if dataset.nbytes > MAX_BYTES:
        raise InputError(f"Unpacked, it is past the limit of {MAX_BYTES:,} bytes for such a file.")
    return dataset[()]
