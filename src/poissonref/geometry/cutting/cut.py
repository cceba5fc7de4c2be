"""What cutting gives."""

from typing import NamedTuple

from ..charts.atlas import Atlas


class Cut(NamedTuple):
    """The new roots, and how far their facets may be from the levels. That is None if they may miss some level."""

    atlas: Atlas
    error: float | None
