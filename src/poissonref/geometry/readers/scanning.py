"""The bytes, lines and numbers of a mesh file."""

import codecs
import gzip
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...base.arrays import Array
from ...base.errors import InputError
from ...base.names import excerpt
from ...io.reading import input_file
from .contents import Damaged

MAX_BYTES = 2**30
MAX_INCLUDES = 1000  # Real models include tens of files. Files that include each other would go on for ever.
UNENDED_LINE = "its last line has no end"

_CHUNK = 2**20  # Text is split this many bytes at a time, since a word takes ten times the memory of its number.
_WORD_BYTES = 32  # Enough for most numbers and the space after them.
_LINE = re.compile(rb"([^\r\n]*)(?:\r\n?|\n|\Z)")
_WORD = re.compile(rb"\s*(\S*)")
_REST_OF_WORD = re.compile(rb"\S*")


def content_of(file: Path) -> bytes:
    """The bytes of a file, unpacked if its name ends in .gz, and without a byte-order mark."""
    if file.suffix.lower() != ".gz":
        return file.read_bytes().removeprefix(codecs.BOM_UTF8)
    with gzip.open(file) as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise InputError(f"Unpacked, it is past the limit of {MAX_BYTES:,} bytes for such a file.")
    return content.removeprefix(codecs.BOM_UTF8)


def text_of(file: Path) -> str:
    """The text, with plain line ends. Names and comments may be in any encoding, since they are not used."""
    return content_of(file).decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def word_rows(text: str, comment: str) -> list[list[str]]:
    """The words before the comment of each line that has any."""
    return [words for line in text.split("\n") if (words := line.partition(comment)[0].split())]


def beside(file: Path, name: str) -> Path:
    """The file that `file` refers to by this name."""
    return input_file(file.parent / name.strip().strip("'\"").replace("\\", "/"), MAX_BYTES)


def with_includes(file: Path, include: re.Pattern[str], replace: Callable[[re.Match[str], str], str]) -> str:
    """The text, in which each match of `include` has become `replace(match, the text of the file that it names)`."""
    opened = []

    def expanded(source: Path, parents: tuple[Path, ...]) -> str:
        opened.append(source.stat().st_size)
        if source.resolve() in parents:
            raise Damaged(f"{source.name} includes itself")
        if len(opened) > MAX_INCLUDES or sum(opened) > MAX_BYTES:
            raise InputError(f"It includes more than the limit of {MAX_INCLUDES:,} files or {MAX_BYTES:,} bytes.")

        def inserted(match: re.Match[str]) -> str:
            name = match["name"].replace("\n", "")
            near_source = (source.parent / name.strip("'\" ")).exists()  # Programs differ on where the path starts.
            other = beside(source if near_source else file, name)
            return replace(match, expanded(other, (*parents, source.resolve())))

        return include.sub(inserted, text_of(source))

    return expanded(file, ())


def integers(words: Sequence[Any]) -> Array:
    try:
        return np.fromiter(map(int, words), np.int64, len(words))
    except ValueError:
        return np.array([_number(int, word, "a whole number") for word in words])


def reals(words: Sequence[Any]) -> Array:
    """Numbers, whose exponent may be marked by a D as in Fortran."""
    try:
        return np.fromiter(map(float, words), np.float64, len(words))
    except ValueError:
        return np.array([_number(lambda text: float(text.lower().replace("d", "e")), word) for word in words])


def _number(convert: Callable[[str], Any], word: str | bytes, kind: str = "a number") -> Any:
    text = word if isinstance(word, str) else word.decode(errors="replace")
    try:
        return convert(text)
    except ValueError:
        raise Damaged(f"it has {excerpt(text, 30)} where {kind} belongs") from None


def table(rows: Sequence[Sequence[str]], start: int, stop: int, convert: Callable[[Any], Array] = reals) -> Array:
    """The numbers in these columns of rows of words."""
    words = [word for row in rows for word in row[start:stop]]
    if len(words) != len(rows) * (stop - start):
        short = next(row for row in rows if len(row) < stop)
        raise Damaged(f"the line {excerpt(' '.join(short))} lacks a number")
    return convert(words).reshape(len(rows), stop - start)


def numbers(text: bytes, dtype: Any) -> Array:
    """All the numbers of a text."""
    return _typed(np.concatenate([_parsed(words, dtype) for words in Cursor(text).words(len(text) + 1)]), dtype)


def _parsed(words: list[bytes], dtype: Any) -> Array:
    return reals(words) if np.dtype(dtype).kind == "f" else integers(words)


def _typed(values: Array, dtype: Any) -> Array:
    """Single precision is kept, since it tells how far the coordinates were rounded."""
    return values.astype(np.float32) if np.dtype(dtype).str.endswith("f4") else values


class Cursor:
    """A position in a file whose numbers are text, or are binary with the byte order `order`, "<" or ">"."""

    def __init__(self, content: bytes, order: str | None = None) -> None:
        self.content = content
        self.order = order
        self.position = 0

    def match(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        """Step over the pattern, if it comes next."""
        found = pattern.match(self.content, self.position)
        if found:
            self.position = found.end()
        return found

    def line(self) -> bytes:
        """The rest of the line, without the space around it."""
        found = self.match(_LINE)
        if not found or not found[0]:
            raise Damaged("it ends too soon")
        return found[1].strip()

    def word(self) -> bytes:
        """The next word, which is empty at the end of the file."""
        found = self.match(_WORD)
        return found[1] if found else b""

    def next_word(self) -> bytes:
        """`word`, without moving on."""
        found = _WORD.match(self.content, self.position)
        return found[1] if found else b""

    def until(self, mark: bytes) -> bytes:
        """Everything before the mark, which is left to be read."""
        start = self.position
        self.position = self.content.find(mark, start)
        if self.position < 0:
            raise Damaged(f"it ends without {mark.decode(errors='replace')[:40]}")
        return self.content[start : self.position]

    def words(self, most: int) -> Iterator[list[bytes]]:
        """Up to this many words, in batches."""
        while most:
            stop = min(self.position + min(_WORD_BYTES * most, _CHUNK), len(self.content))
            rest = _REST_OF_WORD.match(self.content, stop)
            stop = rest.end() if rest else stop
            batch = self.content[self.position : stop].split(maxsplit=most)
            self.position = stop - len(batch.pop()) if len(batch) > most else stop
            yield batch
            most = 0 if stop == len(self.content) else most - len(batch)

    def array(self, count: int, dtype: Any) -> Array:
        """The next `count` numbers. Text gives int64, float64 or float32, and a binary file gives `dtype`."""
        count = int(count)
        if count < 0:
            raise Damaged(f"it has a count of {count}")
        if self.order is None:
            values = np.concatenate([_parsed([], dtype), *(_parsed(words, dtype) for words in self.words(count))])
            if len(values) < count:
                raise Damaged("it ends too soon")
            return _typed(values, dtype)
        dtype = np.dtype(dtype).newbyteorder(self.order)  # type: ignore[arg-type]
        if count * dtype.itemsize > len(self.content) - self.position:
            raise Damaged("it ends too soon")
        values = np.frombuffer(self.content, dtype, count, self.position)
        self.position += values.nbytes
        return values

    def table(self, rows: int, columns: int, dtype: Any) -> Array:
        return self.array(int(rows) * columns, dtype).reshape(rows, columns)

    def integer(self, dtype: Any = "i4") -> int:
        return int(self.array(1, dtype)[0])
