"""JSON objects that show whether they are still as they were written."""

import json
from collections.abc import Mapping
from typing import Any

from ..identity import digest


def checksum(content: Any) -> str:
    """A hash of what the JSON says, so that spaces and line ends do not count."""
    return digest(json.dumps(content, sort_keys=True))


def sealed(record: Mapping[str, Any]) -> dict[str, Any]:
    """The record with its checksum."""
    return {**record, "checksum": checksum(record)}


def unsealed(content: Any) -> dict[str, Any] | None:
    """The record without its checksum, or None if it is not a sealed record or has changed."""
    if not isinstance(content, dict):
        return None
    record = {name: value for name, value in content.items() if name != "checksum"}
    return record if content.get("checksum") == checksum(record) else None


def parsed(text: bytes) -> Any:
    """What the JSON text says, or None if it is not JSON."""
    try:
        return json.loads(text)
    except ValueError:
        return None
