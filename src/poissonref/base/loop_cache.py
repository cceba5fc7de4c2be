"""numba's cache on disk, made safe against files that are damaged and folders that cannot be written.

numba trusts what it reads: a file that was cut short raises in every later run, and a changed byte of machine code
crashes or computes something else. Here each file ends in a checksum, and one that fails it is compiled again. This
extends numba's private classes, which is why its version is capped.
"""

import contextlib
import io
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile

_CHECKSUM_BYTES = 4


class _CheckedFiles(IndexDataCacheFile):
    """The index and the data files of one function. A pickle ignores the checksum that follows it."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        # An index is written before its data, so after a failed write it may point at another signature's file.
        stored_key, data = super().load(key) or (None, None)
        return data if stored_key == key else None

    def _load_index(self) -> dict[Any, str]:
        return super()._load_index() if self._is_sound(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if self._is_sound(self._data_path(name)) else None

    @contextlib.contextmanager
    def _open_for_write(self, filepath: str) -> Iterator[io.BytesIO]:
        content = io.BytesIO()
        yield content
        with super()._open_for_write(filepath) as stream:
            stream.write(content.getvalue() + self._checksum(content.getvalue()))

    def _is_sound(self, path: str) -> bool:
        try:
            content = Path(path).read_bytes()
        except OSError:
            return False
        return content[-_CHECKSUM_BYTES:] == self._checksum(content[:-_CHECKSUM_BYTES])

    def _checksum(self, content: bytes) -> bytes:
        """It also covers the versions of the source and of numba, so that a stale file fails too."""
        versions = repr((self._source_stamp, self._version)).encode()
        return zlib.crc32(content, zlib.crc32(versions)).to_bytes(_CHECKSUM_BYTES)


class LoopCache(FunctionCache):
    """The cache of one compiled function. Making it raises RuntimeError if no folder is writable."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # The disk is full or read-only, and the next process compiles again.
            super().save_overload(sig, data)
