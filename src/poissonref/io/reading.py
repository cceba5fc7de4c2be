"""Opening the files that users name."""

import math
import stat
from pathlib import Path

from ..base.errors import InputError
from .files import PathLike


def input_file(path: PathLike, most: float = math.inf) -> Path:
    """The path of a readable ordinary file that is not empty and has at most `most` bytes."""
    try:
        file = Path(path)
        status = file.stat()
        if ordinary := stat.S_ISREG(status.st_mode):
            file.open("rb").close()
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}. Check the path.") from None
    if not ordinary:
        raise InputError(f"Cannot read {path}: it is a folder, a pipe or a device. Name an ordinary file.")
    if status.st_size == 0:
        raise InputError(f"{path} is empty. Save or export it again.")
    if status.st_size > most:
        raise InputError(f"{path} has {status.st_size:,} bytes, past the limit of {most:,} for such a file.")
    return file


def read_text(file: Path) -> str:
    """UTF-8 text, without a byte-order mark and with plain line ends."""
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{file} is not UTF-8 text (line {line}). Save it again with the encoding UTF-8.") from None
