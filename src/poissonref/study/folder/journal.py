"""journal.jsonl: one line of JSON for each finished trial. It is only ever appended to.

A line that is cut short or changed fails its checksum, and a line of another study names an edition that this one does
not have. Such lines are passed over, and their trials run again.
"""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from .checksums import parsed, sealed

NAME = "journal.jsonl"

Row = dict[str, Any]


class Entry(NamedTuple):
    """A finished trial.

    `settings` names all that tells it from the other trials of the study. A setting that does not apply to a trial is
    left out, and rows may have any columns, so further kinds of trial need no other format.
    """

    edition: str
    settings: dict[str, Any]
    rows: list[Row]


def read_lines(folder: Path) -> list[Any]:
    """What each line says that is JSON at all."""
    path = folder / NAME
    lines = path.read_bytes().splitlines() if path.exists() else []
    return [content for content in map(parsed, lines) if content]


def append_entries(folder: Path, entries: list[Entry]) -> None:
    """Put finished trials on disk."""
    with (folder / NAME).open("ab") as journal:
        for entry in entries:
            # The line break comes first, to end a line that was cut short.
            journal.write(b"\n" + json.dumps(sealed(entry._asdict())).encode())
        journal.flush()
        os.fsync(journal.fileno())
