"""An open study folder: whose it is, who holds it, and what in it is whole."""

import contextlib
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from ...base.errors import InputError
from ...continuum.reference import Reference
from ...io.files import PathLike, atomic_write
from ...problem.identity.likeness import same_problem
from ...problem.problem import Problem
from ..identity import file_digest, versions
from . import journal, version_1
from .checksums import checksum, unsealed
from .journal import Entry
from .manifest import Edition, Manifest, new_manifest, read_manifest, write_manifest

TABLE = "trials.csv"
OWN_NAMES = (journal.NAME, TABLE, "summary.csv", "slopes.csv", "table.tex", "report.html", "figures")


class Store:
    """The folder of one study. Nothing in it changes before `commit`, so a run that is refused leaves it as it was.

    `entries` are the whole lines of the journal that belong to this study, oldest first.
    """

    def __init__(self, folder: Path, problem: Problem, identity: dict[str, Any]) -> None:
        self.folder = folder
        self._committed = False
        self._unsaved: dict[str, Reference] = {}
        self._superseded: list[str] = []
        lines = journal.read_lines(folder)
        manifest = read_manifest(folder)
        if manifest is None or not lines:  # A folder without trials may change hands.
            manifest = new_manifest(identity, problem.fingerprint)
        else:
            _require_same_study(folder, manifest, problem, identity)
            if manifest["version"] == 1:
                manifest = version_1.migrated(folder, manifest, lines, problem.fingerprint)
                manifest["identity"] = identity
        self._manifest = manifest
        self.entries = _own_entries(lines, manifest)
        self.passed_over = len(lines) - len(self.entries)

    @property
    def editions(self) -> dict[str, Edition]:
        """The editions whose trials may still be used, by name."""
        return {name: edition for name, edition in self._manifest["editions"].items() if not edition["retired"]}

    @property
    def versions(self) -> list[dict[str, str]]:
        """The versions of Python and the packages that have added trials."""
        return self._manifest["versions"]

    def is_live(self, edition: str) -> bool:
        """Whether it is not retired."""
        return not self._manifest["editions"][edition]["retired"]

    def add_edition(self, edition: Edition) -> str:
        """Its name, which no other study has."""
        name = uuid.uuid4().hex[:16]
        self._manifest["editions"][name] = edition
        return name

    def retire(self, name: str) -> None:
        """Never use the trials of this edition again. They stay in the journal, and their table is kept."""
        self._manifest["editions"][name]["retired"] = True
        self._superseded.append(name)

    def commit(self) -> None:
        """Write the manifest and all that has waited for it. From now on, references are saved as they come."""
        self._committed = True
        with writing(self.folder):
            for edition in self._superseded if (self.folder / TABLE).exists() else ():
                with atomic_write(self.folder / f"trials-{edition}.csv") as draft:
                    shutil.copyfile(self.folder / TABLE, draft)
            self._superseded = []
            while self._unsaved:
                name, reference = self._unsaved.popitem()
                reference.save(self.folder / name)
                self._manifest["references"][name] = file_digest(self.folder / name)
            write_manifest(self.folder, self._manifest)

    def append(self, entries: list[Entry]) -> None:
        """Put finished trials on disk."""
        if versions() not in self.versions:
            self.versions.append(versions())
            self.commit()
        with writing(self.folder):
            journal.append_entries(self.folder, entries)

    def reference(self, key: str) -> Reference | None:
        """The reference that was kept under this key, if its file is still as it was written."""
        return _whole_reference(self.folder, self._manifest, f"reference-{key}.npz")

    def keep_reference(self, key: str, reference: Reference) -> None:
        """Save it, now or at the commit."""
        self._unsaved[f"reference-{key}.npz"] = reference
        if self._committed:
            self.commit()

    def references(self) -> Iterator[Reference]:
        """Every stored reference that is whole."""
        return _whole_references(self.folder, self._manifest)


@contextlib.contextmanager
def open_store(path: PathLike, problem: Problem, identity: dict[str, Any]) -> Iterator[Store]:
    """Hold the folder for this run. One that belongs to another study or run is refused before anything is written."""
    folder = Path(path)
    lock = filelock.FileLock(folder / ".lock", blocking=False)
    with contextlib.ExitStack() as held:
        with writing(folder):
            _require_nothing_foreign(folder)
            folder.mkdir(parents=True, exist_ok=True)
            try:
                held.enter_context(lock)
            except filelock.Timeout:
                raise InputError(f"{folder} is in use by another run. Wait for it, or choose another folder.") from None
            store = Store(folder, problem, identity)
        yield store


@contextlib.contextmanager
def writing(folder: Path) -> Iterator[None]:
    """Turn a failure of the disk into advice."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write to the folder {folder}: {error.strerror or error}. Check the path and the free space, then "
            "run the same study again: it keeps its finished trials."
        ) from error


def _require_nothing_foreign(folder: Path) -> None:
    if read_manifest(folder) is None:
        for name in OWN_NAMES:
            if (folder / name).exists():
                raise InputError(
                    f"{folder} is not a study's folder, and its {name} would be overwritten. Choose another folder."
                )


def _require_same_study(folder: Path, manifest: Manifest, problem: Problem, identity: dict[str, Any]) -> None:
    """The problem is known by the numbers in a reference, and by its hash only if no reference is whole."""
    if manifest["version"] == 1:
        stored = identity | version_1.identity(manifest)  # Its reference or its hash shows the limit.
        reference = next((reference for _, reference in version_1.references(folder, manifest)), None)
        same_hash = reference is None and version_1.has_traces_of(folder, manifest, problem)
    else:
        stored = manifest["identity"]
        reference = next(_whole_references(folder, manifest), None)
        same_hash = manifest["fingerprint"] == problem.fingerprint

    changed = [name for name in identity | stored if stored.get(name) != identity.get(name)]
    if not (same_hash if reference is None else _solves(reference, problem, manifest["version"])):
        changed.insert(0, "problem")
    if changed:
        unsure = reference is None and changed == ["problem"]
        raise InputError(
            f"{folder} holds a study with a different {' and '.join(changed)}, whose trials cannot be mixed with "
            "these. Choose another folder"
            + (", or restore a reference-*.npz: without a whole one, only a hash could be compared." if unsure else ".")
        )


def _solves(reference: Reference, problem: Problem, version: int) -> bool:
    """From version 2 on, each kind of graph has a reference with its own limit."""
    return same_problem(reference.problem, problem if version == 1 else problem.replace(limit=reference.problem.limit))


def _own_entries(lines: list[Any], manifest: Manifest) -> list[Entry]:
    editions = manifest["editions"]
    confirmed = {line for edition in editions.values() for line in edition.get("lines", ())}
    entries = []
    for line in lines:
        if record := unsealed(line):
            if record.get("edition") in editions:
                entries.append(Entry(record["edition"], record["settings"], record["rows"]))
        elif checksum(line) in confirmed:
            entries.append(version_1.entry(line))
    return entries


def _whole_reference(folder: Path, manifest: Manifest, name: str) -> Reference | None:
    path = folder / name
    if not path.is_file() or file_digest(path) != manifest["references"].get(name):
        return None
    return Reference.load(path)


def _whole_references(folder: Path, manifest: Manifest) -> Iterator[Reference]:
    for name in manifest["references"]:
        if reference := _whole_reference(folder, manifest, name):
            yield reference
