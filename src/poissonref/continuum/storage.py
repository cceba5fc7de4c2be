"""Saved references: a .npz archive of plain arrays, with a JSON header that carries the format's version."""

import dataclasses
import json
import zipfile
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import InputError
from ..geometry.charts.subdivision import Subdivision
from ..geometry.domain import Domain
from ..io.files import PathLike, atomic_write
from ..io.reading import input_file
from ..problem.fields.field import Field, Function
from ..problem.fields.fitted import Fitted
from ..problem.labels.measure import Measure
from ..problem.labels.sources import Sources
from ..problem.limit import Limit
from ..problem.method import Method
from ..problem.problem import Problem
from .exact import ExactSolution
from .potential import Patches, Terms
from .solution import Solution

FORMAT = "poissonref reference"
VERSION = 2


def write_npz(path: PathLike, problem: Problem, solution: Solution | ExactSolution, figures: dict[str, Any]) -> None:
    """Store a problem, its solution and the figures that describe it."""
    sources = problem.sources
    measure = None
    if isinstance(sources, Measure):
        measure = {"density": _field_record(problem.source_field), "polylines": sources.polylines, "rho": sources.rho}
    record = {
        "format": FORMAT,
        "version": VERSION,
        "figures": figures,
        "domain": problem.domain.to_arrays(),
        "dropped": problem.domain.dropped,
        "density": _field_record(problem.density_field),
        "limit": dataclasses.asdict(problem.limit),
        "atoms": {"points": sources.points, "weights": sources.weights},
        "classes": sources.classes,
        "measure": measure,
        "method": {"name": problem.method.name, **problem.method.parameters},
        "labels": sources.values if isinstance(sources, Sources) else None,
        **_solution_record(solution),
    }
    arrays: dict[str, Any] = {}

    def set_aside(value: object) -> object:
        if not isinstance(value, np.ndarray):
            return value.item() if isinstance(value, np.generic) else str(value)  # A class's name.
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}

    header = np.array(json.dumps(record, default=set_aside))
    with atomic_write(path) as draft, draft.open("wb") as stream:
        np.savez(stream, header=header, **arrays)


def _solution_record(solution: Solution | ExactSolution) -> dict[str, Any]:
    if isinstance(solution, ExactSolution):
        if solution.formulas is None:
            raise InputError("A callable cannot be saved. Give the exact solution as a formula, or use pickle.")
        return {"exact": [formula.text for formula in solution.formulas]}
    return {
        "exact": None,
        "mesh": _mesh_record(solution.mesh),
        "degree": solution.degree,
        "coefficients": solution.coefficients,
        "terms": solution.terms._asdict(),
        "patches": solution.patches._asdict(),
    }


def read_npz(path: PathLike) -> tuple[Problem, Solution | ExactSolution, dict[str, Any]]:
    """The inverse of `write_npz`."""
    try:
        with input_file(path).open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as archive:
            header = archive["header"].item()
            record = json.loads(header, object_hook=lambda item: archive[item["array"]] if "array" in item else item)
        if record["format"] != FORMAT:
            raise ValueError("it has another format")
        if record["version"] > VERSION:
            raise InputError(
                f"{path} has format version {record['version']}, and this release reads up to {VERSION}. "
                "Upgrade poissonref."
            )
        if (
            record["version"] == 1
        ):  # It had only Poisson learning on a mesh, and did not record the plane of a flat one.
            record |= {"dropped": [], "method": {"name": "poisson"}, "labels": None, "exact": None}
        return *_restore(record), record["figures"]
    except InputError:
        raise
    except (OSError, EOFError, KeyError, TypeError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a whole saved reference ({error}). Write it again with Reference.save."
        ) from None


def _restore(record: dict[str, Any]) -> tuple[Problem, Solution | ExactSolution]:
    domain = Domain.from_arrays(record["domain"], record["dropped"])
    sources: Sources | Measure
    if measure := record["measure"]:
        sources = Measure(**record["atoms"], **{**measure, "density": _function(domain, measure["density"])})
    else:
        sources = Sources(**record["atoms"], classes=record["classes"], values=record["labels"])
    density = _function(domain, record["density"])
    problem = Problem(domain, sources, density, Limit(**record["limit"]), method=Method(**record["method"]))
    if record["exact"] is not None:
        return problem, ExactSolution(problem, record["exact"])
    mesh, terms = Subdivision(domain.mesh.chart, **record["mesh"]), Terms(**record["terms"])
    return problem, Solution(mesh, record["degree"], record["coefficients"], terms, Patches(**record["patches"]))


def _mesh_record(mesh: Subdivision) -> dict[str, Array]:
    return {field.name: getattr(mesh, field.name) for field in dataclasses.fields(mesh) if field.name != "chart"}


def _field_record(field: Field | None) -> str | dict[str, Any] | None:
    if field is None or field.text is not None:
        return field.text if field else None
    fitted = field.fitted()
    parts = {name: getattr(fitted, name) for name in ("degree", "coefficients", "floors", "misfit")}
    return {"mesh": _mesh_record(fitted.mesh), **parts}


def _function(domain: Domain, record: str | dict[str, Any] | None) -> Function | None:
    if not isinstance(record, dict):
        return record
    return Fitted(domain, **{**record, "mesh": Subdivision(domain.mesh.chart, **record["mesh"])})
