"""study.json: what a study's folder is for, and what made its trials. It is sealed, and kept twice."""

import json
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from ...base.errors import InputError
from ...io.files import atomic_write
from .checksums import parsed, sealed, unsealed

FORMAT = "poissonref-study"
VERSION = 2
NAME = "study.json"
COPY = "study-copy.json"


class Edition(TypedDict):
    """The trials that one solver made with one installation of the package. Each has a random name."""

    solver: str  # Its name.
    code: dict[str, Any] | None  # What could be seen of it. Version 1 did not record that.
    installation: str | None
    retired: bool  # One of its trials came out differently, so none is used again.
    lines: NotRequired[list[str]]  # The checksums of its lines of version 1, which carry none themselves.


class Manifest(TypedDict):
    """The content of study.json."""

    format: str
    version: int
    identity: dict[str, Any]  # What all trials share besides the problem. An entry that is absent is None.
    fingerprint: str  # It stands in for the references, which hold the problem, if none of them is whole.
    references: dict[str, str]  # The hash of each file.
    editions: dict[str, Edition]
    versions: list[dict[str, str]]


def new_manifest(identity: dict[str, Any], fingerprint: str) -> Manifest:
    """That of a study without trials."""
    return Manifest(
        format=FORMAT,
        version=VERSION,
        identity=identity,
        fingerprint=fingerprint,
        references={},
        editions={},
        versions=[],
    )


def read_manifest(folder: Path) -> Manifest | None:
    """The first whole copy, or None if the folder has neither. One of version 1 is returned as it stands."""
    paths = [folder / name for name in (NAME, COPY) if (folder / name).exists()]
    for path in paths:
        content = parsed(path.read_bytes())
        if not isinstance(content, dict) or content.get("format") != FORMAT:
            continue
        match content:
            case {"version": int(version)} if version > VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this package reads up to version {VERSION}. Use the "
                    "package version recorded in that file, or choose another folder."
                )
            case {"version": 1, "identity": dict(), "versions": list()} if "checksum" not in content:
                return cast(Manifest, content)
        if record := unsealed(content):
            return cast(Manifest, record)
    if paths:
        raise InputError(f"{paths[0]} is damaged or does not describe a study. Restore it, or choose another folder.")
    return None


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Bring both copies up to date. The one that is read first is written last, so that write is the whole change."""
    text = (json.dumps(sealed(manifest), indent=1) + "\n").encode()
    for path in (folder / COPY, folder / NAME):
        if not path.exists() or path.read_bytes() != text:
            with atomic_write(path) as draft:
                draft.write_bytes(text)
