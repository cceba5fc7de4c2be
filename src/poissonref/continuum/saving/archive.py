"""A record of plain values and arrays as a .npz file. Its JSON `header` names the array that stands in each place."""

import json
from typing import Any

import numpy as np

from ...io.files import PathLike, atomic_write
from ...io.reading import input_file

Record = dict[str, Any]


def write_archive(path: PathLike, record: Record) -> None:
    """Write the file whole, or leave what was there."""
    arrays: dict[str, Any] = {}

    def set_aside(value: object) -> object:
        if isinstance(value, np.ndarray):
            name = f"array{len(arrays)}"
            arrays[name] = value
            return {"array": name}
        return value.item() if isinstance(value, np.generic) else str(value)  # A class's name.

    header = np.array(json.dumps(record, default=set_aside))
    with atomic_write(path) as draft, draft.open("wb") as stream:
        np.savez(stream, header=header, **arrays)


def read_archive(path: PathLike) -> Record:
    """The inverse of `write_archive`. Nothing is unpickled."""
    with input_file(path).open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:

        def put_back(item: Record) -> Any:
            return archive[item["array"]] if "array" in item else item

        return dict(json.loads(archive["header"].item(), object_hook=put_back))
