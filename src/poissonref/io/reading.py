"""Opening the files that users name."""

import gzip
import math
import stat
import zlib
from pathlib import Path

from ..base.errors import InputError
from .files import PathLike

_PIECE_BYTES = 2**18  # Large enough to unpack at full speed, and small enough for the processor's cache.


def input_file(path: PathLike, most: float = math.inf) -> Path:
    """The path of a readable ordinary file that is not empty and has at most `most` bytes."""
    try:
        file = Path(path)
        status = file.stat()
        is_ordinary = stat.S_ISREG(status.st_mode)
        if is_ordinary:  # Opening a pipe would wait for a writer.
            file.open("rb").close()
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}. Check the path.") from None
    if not is_ordinary:
        raise InputError(f"Cannot read {path}: it is a folder, a pipe or a device. Name an ordinary file.")
    if status.st_size == 0:
        raise InputError(f"{path} is empty. Save or export it again.")
    if status.st_size > most:
        raise InputError(f"{path} has {status.st_size:,} bytes, past the limit of {most:,} for such a file.")
    return file


def unpacked_bytes(file: Path, most: int) -> bytes:
    """The bytes of a file. If its name ends in .gz they are unpacked, and may then be at most `most`."""
    if file.suffix.lower() != ".gz":
        return file.read_bytes()
    try:
        with gzip.open(file) as stream:
            # It is measured first, without keeping anything, so that a file past the limit takes no memory.
            while stream.read(_PIECE_BYTES):
                if stream.tell() > most:
                    raise InputError(f"Unpacked, {file} is past the limit of {most:,} bytes for such a file.")
            stream.seek(0)
            return stream.read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{file} is damaged, or is not packed with gzip ({error}). Copy or pack it again.") from None


def read_text(file: Path) -> str:
    """UTF-8 text, as TOML must be, without a byte-order mark and with plain line ends."""
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{file} is not UTF-8 text (line {line}). Save it again with the encoding UTF-8.") from None
