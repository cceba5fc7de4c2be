"""Folders that release 0.1.0 wrote.

Their lines are bare lists of rows. The migration leaves the journal as it is, and lists in the new manifest the
checksums of the lines that trials.csv confirms. So it takes effect in one atomic write.
"""

import contextlib
import csv
import functools
import hashlib
import inspect
import math
from collections.abc import Iterator
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from ...continuum.reference import Reference
from ...problem.fields.field import Field
from ...problem.identity.likeness import same_problem
from ...problem.labels.measure import Measure
from ...problem.problem import Problem
from ..identity import digest, file_digest
from .checksums import checksum
from .journal import Entry, Row
from .manifest import Edition, Manifest, new_manifest

EDITION = "0.1.0"
OWN_SOLVER = "poissonref"

_SETTINGS = ("n", "eps", "kernel", "radius", "trial")
_TABLED = (
    *_SETTINGS,
    *("heat_steps", "p", "status", "pieces", "nodes", "neighbours", "reference_error"),
    *("error", "relative_error", "amplitude", "shape_error", "unlabelled_error", "source_distance"),
)
# That release's solver could miss a cluster held by links under 1e-12 of the rest, in one graph and not in the next.
# These kernels make no such links.
_EVEN_KERNELS = ("uniform", "epanechnikov", "gaussian")


def migrated(folder: Path, old: Manifest, lines: list[Any], fingerprint: str) -> Manifest:
    """The manifest of version 2 for the folder. `fingerprint` is today's for its problem."""
    solver = str(old["identity"].get("solver"))
    table = _table(folder)
    sound = [line for line in lines if _is_confirmed(line, table) and _can_be_checked(line[0], solver)]
    manifest = new_manifest(identity(old), fingerprint)
    manifest["references"] = {path.name: file_digest(path) for path, _ in references(folder, old)}
    manifest["versions"] = [versions for versions in old["versions"] if isinstance(versions, dict)]
    manifest["editions"][EDITION] = Edition(
        solver=solver, code=None, installation=None, retired=False, lines=[checksum(line) for line in sound]
    )
    return manifest


def identity(old: Manifest) -> dict[str, Any]:
    """What the trials share, in the terms of version 2."""
    stated = old["identity"]
    return {
        "seed": stated.get("seed"),
        "include_labels": stated.get("include_labels"),
        "solver": "own" if stated.get("solver") == OWN_SOLVER else "user's",
    }


def entry(line: list[Row]) -> Entry:
    """A confirmed line as an entry of the journal."""
    return Entry(EDITION, {name: line[0][name] for name in _SETTINGS}, line)


def references(folder: Path, old: Manifest) -> Iterator[tuple[Path, Reference]]:
    """The references that are whole, and whose names show that they were solved for this study's problem."""
    for path, reference in _whole_references(folder):
        names = [
            f"reference-{digest([old['identity'].get('problem'), reference.radius, tol, versions])}.npz"
            for tol in (None, reference.tol)
            for versions in old["versions"]
        ]
        if path.name in names:
            yield path, reference


def has_traces_of(folder: Path, old: Manifest, problem: Problem) -> bool:
    """For a folder in which no reference fits the manifest, because one of them is damaged: whether either fits."""
    stored = (reference.problem for _, reference in _whole_references(folder))
    return _fingerprint(problem) == old["identity"].get("problem") or any(same_problem(p, problem) for p in stored)


def has_solver(edition: Edition, solver: Any, convention: Any, options: tuple[str, ...]) -> bool:
    """Whether a user's solver has the hash that version 1 recorded, which covers its own instructions only."""
    try:
        reading = _definition(convention) if callable(convention) else convention
        return edition["solver"].endswith(digest([_definition(solver), reading, options]))
    except ValueError:  # It names a variable that has no value yet.
        return False


def _whole_references(folder: Path) -> Iterator[tuple[Path, Reference]]:
    for path in sorted(folder.glob("reference-*.npz")):
        try:
            reference = Reference.load(path)
        except Exception:  # A damaged archive raises from zipfile, tokenize and NumPy alike.
            continue
        yield path, reference


def _fingerprint(problem: Problem) -> str:
    """That release's hash of a problem, in which every bit counted."""
    arrays = problem.domain.to_arrays()
    parts = [arrays[name] for name in ("origin", "scale", "bounds", "points", "cells", "control", "planes", "rounding")]
    parts += [problem.sources.points, problem.sources.weights]
    if isinstance(problem.sources, Measure):
        parts += [problem.sources.rho, *(part for line in problem.sources.polylines for part in line)]
    fields = [field and _field_hash(field) for field in (problem.density_field, problem.source_field)]
    result = hashlib.sha256(repr([problem.limit, fields, [np.shape(part) for part in parts]]).encode())
    for part in parts:
        result.update(np.asarray(part, dtype="<f8").tobytes())
    return result.hexdigest()


def _table(folder: Path) -> set[tuple[str, ...]]:
    """The rows of trials.csv, which has every digit."""
    rows = set()
    with contextlib.suppress(FileNotFoundError, csv.Error):
        text = (folder / "trials.csv").read_text(encoding="utf-8-sig", errors="replace")
        for row in csv.DictReader(text.splitlines()):
            rows.add(tuple(_cell(row.get(name)) for name in _TABLED))
    return rows


def _cell(value: Any) -> str:
    """A value of the journal or a cell of the table, spelt in one way."""
    try:
        return repr(float(math.nan if value == "" else value))
    except (TypeError, ValueError, OverflowError):
        return str(value)


def _is_confirmed(line: Any, table: set[tuple[str, ...]]) -> bool:
    """Whether the table has each row, and the three columns that it lacks fit the others."""
    if not isinstance(line, list):
        return False
    for row in line:
        match row:
            case {"tol": float(tol), "relative_l1": float(relative_l1), "trim": bool(trim)}:
                if (
                    tuple(_cell(row.get(name)) for name in _TABLED) not in table
                    or not row["reference_error"] <= tol < 1
                    or (row["p"] == 1 and _cell(relative_l1) != _cell(row["relative_error"]))
                    or (row["status"] == "trimmed" and not trim)
                ):
                    return False
            case _:
                return False
    return True


def _can_be_checked(row: Row, solver: str) -> bool:
    """Whether other trials speak for this one, and its count of neighbours says which sample it had."""
    return (solver != OWN_SOLVER or row["kernel"] in _EVEN_KERNELS) and row["neighbours"] < row["n"] - 1


def _field_hash(field: Field) -> str:
    fractions, powers = np.frexp(field.probes.values)
    return field.text or hashlib.sha256(fractions.astype(np.float32).tobytes() + powers.tobytes()).hexdigest()


def _definition(value: Any) -> Any:
    if isinstance(value, functools.partial):
        return _definition(value.func), _definition(value.args), _definition(tuple(sorted(value.keywords.items())))
    if hasattr(value, "is_guarded"):  # One of our conventions, which had no wrapper in that release.
        return _definition(value.__wrapped__)
    if inspect.isfunction(value):
        scope = inspect.getclosurevars(value)
        used = {**scope.globals, **scope.nonlocals, **(value.__kwdefaults__ or {})}
        constants = sorted((name, item) for name, item in used.items() if isinstance(item, int | float | str))
        return _definition(value.__code__), _definition(value.__defaults__), constants
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _definition(value.co_consts)
    if isinstance(value, tuple):
        return [_definition(item) for item in value]
    return value if isinstance(value, int | float | str) else type(value).__name__
