"""Help for a name that was mistyped."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d+|\.)?|[.,]\d+)(e[+-]?\d+)?|[+-]?(nan|inf|infinity)", re.IGNORECASE)


def suggest(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `name`, and lists them all."""
    names = list(known)
    nearest = difflib.get_close_matches(str(name)[:100].lower(), names, n=1, cutoff=0.5)
    return (f"Did you mean {nearest[0]!r}? " if nearest else "") + f"Known: {', '.join(names)}."


def excerpt(value: object, length: int = 60) -> str:
    """A user's value, quoted and short enough for a message."""
    text = repr(value)
    return text if len(text) <= length else text[:length] + "…"


def is_number(text: str) -> bool:
    """Whether the text is a number, with either decimal mark."""
    return _NUMBER.fullmatch(text) is not None


def tidy(name: object) -> str:
    """Text without the differences that nobody can see: outer spaces and the encoding of accents."""
    return unicodedata.normalize("NFC", str(name).strip())
