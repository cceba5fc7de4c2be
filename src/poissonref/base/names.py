"""Names and numbers as people type them."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

_SIGN = "[+−-]?"  # Word processors write a true minus sign.
_NUMBER = re.compile(rf"{_SIGN}((\d+([.,]\d+|\.)?|\.\d+)(e{_SIGN}\d+)?|nan|inf|infinity)", re.IGNORECASE)

# The no-break space, its narrow form and the figure space look like a space. The other two have no width.
_INVISIBLE = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u2007": " ", "\u200b": None, "\ufeff": None})

_LEAST_LIKENESS = 0.5  # With less than half of its letters in common, a name is no slip for another.
_COMPARED_LETTERS = 100  # The comparison takes time in the square of the length.


def suggest(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, and lists them all."""
    names = list(known)
    typed = str(name)[:_COMPARED_LETTERS].lower()
    nearest = difflib.get_close_matches(typed, names, n=1, cutoff=_LEAST_LIKENESS)
    question = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{question}Known: {', '.join(names)}."


def excerpt(value: object, length: int = 60) -> str:
    """A user's value, quoted and short enough for a message."""
    text = repr(value)
    return text if len(text) <= length else text[:length] + "…"


def is_number(text: str) -> bool:
    """Whether the text is a number, with either decimal mark."""
    return _NUMBER.fullmatch(text) is not None


def tidy(name: object) -> str:
    """Text without the differences that nobody can see: outer spaces, no-break spaces and the encoding of accents."""
    return unicodedata.normalize("NFC", str(name).translate(_INVISIBLE).strip())


def class_key(name: object) -> object:
    """What tells one class from another: its tidied name, or its number."""
    return tidy(name) if isinstance(name, str) else name
