"""What the name of a column says about its meaning."""

import re
from typing import NamedTuple

MAX_COORDINATES = 10  # As in x1 to x10.

AXES = ("x", "y", "z")
VALUES = ("u", "value", "values", "solution", "g")
CLASSES = ("class", "classes")
LABELS = ("label", "labels")  # People use this word for values and for classes.
MEANINGFUL = VALUES + CLASSES + LABELS
INDICES = ("", "index", "id", "unnamed: 0", "row")  # What pandas, R and databases call the numbers of the rows.

_UNIT = re.compile(r"(?<=\w)\s*[(\[].*[)\]]$")
_STEM = r"(?:pos|position|points?|nodes?|coords?|coordinates?)"
_COORDINATE_NAMES = (
    r"(?P<mark>[xyz])",
    rf"(?:x|{_STEM})[_ .:]?(?P<mark>[xyz]|[0-9]|10)",  # x1, pos_x, Points:0
    rf"(?P<mark>[xyz])[_ .]?{_STEM}",  # x_coord
)


PLAIN = "…"
"""The family of x, y and z."""


class Axis(NamedTuple):
    """The name of a coordinate, taken apart. pos_y has the family "pos_…" and the mark "y"."""

    family: str
    mark: str


def column_key(name: str) -> str:
    """The name without case or a unit, so that "X (mm)" is "x"."""
    return _UNIT.sub("", name).casefold()


def axis_of(key: str) -> Axis | None:
    """The coordinate that a column with this key holds, or None if the key names none."""
    for pattern in _COORDINATE_NAMES:
        if found := re.fullmatch(pattern, key):
            start, end = found.span("mark")
            return Axis(f"{key[:start]}…{key[end:]}", found["mark"])
    return None


def axis_names(count: int) -> list[str]:
    """The names of so many coordinates: x, y, z for up to three, and x1, x2, … for more."""
    return list(AXES[:count]) if count <= len(AXES) else [f"x{axis + 1}" for axis in range(count)]
