"""What a saved reference holds. Every stored key is spelt out here, so no name in the code is part of the format.

Positions are in the domain's unit coordinates with three entries, except those of `atoms` and `measure`, which are the
user's. A change to a key, or to the meaning of an array, needs a new `VERSION` and a step in `_upgraded`.

    format, version
    figures       tol, radius, error_estimate, and profile: its name, or null for the one in terms.table
    domain        origin, scale, bounds, rounding, misfit, and the roots: points, cells, control, planes
    dropped       the constant last coordinates of a flat mesh
    periodic      whether each axis of a box has its ends identified
    density       a FIELD
    limit         coefficient, centring: the powers of the density
    method        name, and each parameter
    atoms         points, weights
    classes       the name of each column, or null
    labels        the value of each label, or null
    regions       for each: inside, and value: a formula or one for each column
    boundary      null, or such a value
    measure       null, or density: a FIELD, polylines, rho
    exact         a formula for each column, or null. Only with null are there the following:
    fitted        null, or the roots that follow the jumps of the formulas: points, cells, control, planes
    mesh          a MESH, on those roots or else on the domain's
    degree, coefficients (cells, columns, N): the remainder in the Bernstein basis, with α₁ running fastest
    terms         dim, radius, table, centres, taylor, weights: the singular part
    patches       starts, terms, masks: its cut-offs
    separable     without a mesh, in place of all from fitted on. separable.py has it, with such a domain and density
    spectrum      only for that method: eigenvalues, one for each column, and stops: where each eigenspace ends
    held          only for a limit at labelled points, which adds Σ strengths χS to the remainder: points, labels,
                  strengths, owners (cells, dim + 1): the point whose χ is 1 at each vertex, or −1; S as iterated:
                  dim, level, or as core: dim, radius, exponent; quotient: whether the first column divides the others

    FIELD         null; a formula; a fitted callable: mesh, degree, coefficients, floors, misfit;
                  or grid: values, lower, upper, pixels, interpolation, intervals, logarithmic;
                  or on_roots: values (roots, dim + 1), at the corners of the domain's roots
    MESH          points, cells, roots, corners, inverses, nodes, children, planes; on a periodic box also twins
"""

import zipfile
from typing import Any, NamedTuple

from ...base.errors import InputError
from ...geometry.charts.atlas import Atlas
from ...geometry.charts.subdivision import Subdivision
from ...geometry.domain import Domain
from ...io.files import PathLike
from ...problem.data.grid import GridDensity
from ...problem.data.on_mesh import MeshDensity
from ...problem.fields.field import Field, Function
from ...problem.fields.fitted import Fitted
from ...problem.labels.measure import Measure
from ...problem.labels.regions import Region
from ...problem.labels.sources import NoPoints, Sources
from ...problem.limit import Limit
from ...problem.method import Method
from ...problem.problem import Problem
from ..evaluation.computed import ComputedSolution
from ..evaluation.eigenfunctions import Eigenfunctions
from ..evaluation.evaluator import Evaluator
from ..evaluation.exact import ExactSolution
from ..evaluation.solution import Solution
from ..poles.evaluator import HeldAtPoints
from ..poles.functions import Quotient, RadialSum
from ..poles.places import Owners, Places
from ..poles.profiles import Core, Iterated, RadialProfile
from ..separable.solution import SeparableSolution
from ..singular.potential import Patches, Terms
from ..singular.profile import Profile, tabulated_profile
from .archive import Record, read_archive, write_archive
from .separable import callable_record, separable_record, separable_solution, stored_product

FORMAT = "poissonref reference"
VERSION = 3

# Each stored key, and the attribute and constructor argument that it stands for.
_MESH = {
    "points": "points",
    "cells": "cells",
    "roots": "roots",
    "corners": "corners",
    "inverses": "inverses",
    "nodes": "nodes",
    "children": "children",
    "planes": "planes",
}
_TERMS = {
    "dim": "dim",
    "radius": "radius",
    "table": "table",
    "centres": "centres",
    "taylor": "taylor",
    "weights": "weights",
}
_PATCHES = {"starts": "starts", "terms": "terms", "masks": "masks"}
_CORE = {"dim": "dim", "radius": "radius", "exponent": "exponent"}
_ITERATED = {"dim": "dim", "level": "level"}
_FITTED = {"degree": "degree", "coefficients": "coefficients", "floors": "floors", "misfit": "misfit"}
_GRID = {  # These are keys of `GridDensity.to_arrays`.
    "values": "values",
    "lower": "lower",
    "upper": "upper",
    "pixels": "pixels",
    "interpolation": "interpolation",
    "intervals": "intervals",
    "logarithmic": "logarithmic",
}
_ON_ROOTS = {"values": "values"}
_LIMIT = {"coefficient": "coefficient", "centring": "centring"}
_ATOMS = {"points": "points", "weights": "weights"}
_MEASURE = {"polylines": "polylines", "rho": "rho"}
_ATLAS = {"points": "points", "cells": "cells", "control": "control", "planes": "planes"}
_DOMAIN = {  # These are keys of `Domain.to_arrays`.
    "origin": "origin",
    "scale": "scale",
    "bounds": "bounds",
    "points": "points",
    "cells": "cells",
    "control": "control",
    "planes": "planes",
    "rounding": "rounding",
    "misfit": "misfit",
}


class Saved(NamedTuple):
    """The arguments of a `Reference`."""

    problem: Problem
    evaluator: Evaluator
    tol: float
    radius: float
    profile: Profile
    error_estimate: float


def write_npz(path: PathLike, saved: Saved) -> None:
    """Store a reference in the present version."""
    figures = {
        "tol": saved.tol,
        "radius": saved.radius,
        "error_estimate": saved.error_estimate,
        "profile": saved.profile if isinstance(saved.profile, str) else None,
    }
    heading = {"format": FORMAT, "version": VERSION, "figures": figures}
    write_archive(path, heading | _problem_record(saved.problem) | _evaluator_record(saved.problem, saved.evaluator))


def read_npz(path: PathLike) -> Saved:
    """A reference that was stored in any version up to the present one."""
    try:
        record = _upgraded(read_archive(path), path)
        problem = _problem(record)
        figures = record["figures"]
        profile = figures["profile"] or tabulated_profile((record.get("separable") or record["terms"])["table"])
        evaluator = _evaluator(problem, record)
        return Saved(problem, evaluator, figures["tol"], figures["radius"], profile, figures["error_estimate"])
    except InputError:
        raise
    except (OSError, EOFError, KeyError, TypeError, ValueError, NotImplementedError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} is not a whole saved reference ({error}). Write it again with Reference.save."
        ) from None


def _upgraded(record: Record, path: PathLike) -> Record:
    if record["format"] != FORMAT:
        raise ValueError("it has another format")
    version = record["version"]
    if version > VERSION:
        raise InputError(
            f"{path} has format version {version}, and this release reads up to {VERSION}. Upgrade poissonref."
        )
    if version < 2:  # It had only Poisson learning on a mesh, and did not record the plane of a flat one.
        record |= {"dropped": [], "method": {"name": "poisson"}, "labels": None, "exact": None, "fitted": None}
        record["domain"]["misfit"] = 0.0
    if version < 3:
        record |= {"periodic": (), "regions": [], "boundary": None}
    return record


def _stored(thing: object, keys: dict[str, str]) -> Record:
    return {key: getattr(thing, name) for key, name in keys.items()}


def _arguments(record: Record, keys: dict[str, str]) -> dict[str, Any]:
    return {name: record[key] for key, name in keys.items()}


def _problem_record(problem: Problem) -> Record:
    sources = problem.sources
    geometry = problem.domain.to_arrays()
    measure = None
    if isinstance(sources, Measure):
        measure = {"density": _field_record(problem.source_field), **_stored(sources, _MEASURE)}
    return {
        "domain": {key: geometry[name] for key, name in _DOMAIN.items()} if problem.domain.has_mesh else geometry,
        "dropped": problem.domain.dropped,
        "periodic": problem.domain.periodic,
        "density": _field_record(problem.density_field),
        "limit": _stored(problem.limit, _LIMIT),
        "method": {"name": problem.method.name, **problem.method.parameters},
        "atoms": _stored(sources, _ATOMS),
        "classes": sources.classes,
        "labels": sources.values if isinstance(sources, Sources) else None,
        "regions": [{"inside": region.inside, "value": region.values.texts} for region in problem.regions],
        "boundary": problem.boundary and problem.boundary.texts,
        "measure": measure,
    }


def _problem(record: Record) -> Problem:
    geometry = record["domain"]
    if "shape" not in geometry:
        geometry = _arguments(geometry, _DOMAIN) | {"periodic": record["periodic"]}
    domain = Domain.from_arrays(geometry, record["dropped"])
    atoms = _arguments(record["atoms"], _ATOMS)
    sources: Sources | Measure
    if measure := record["measure"]:
        sources = Measure(**atoms, **_arguments(measure, _MEASURE), density=_function(domain, measure["density"]))
    elif not len(atoms["points"]):
        sources = NoPoints(domain.ambient, atoms["weights"].shape[1:], record["classes"])
    else:
        sources = Sources(**atoms, classes=record["classes"], values=record["labels"])
    limit = Limit(**_arguments(record["limit"], _LIMIT))
    return Problem(
        domain,
        sources,
        _function(domain, record["density"]),
        limit,
        method=Method(**record["method"]),
        regions=[Region(region["inside"], region["value"]) for region in record["regions"]],
        boundary=record["boundary"],
    )


def _evaluator_record(problem: Problem, evaluator: Evaluator) -> Record:
    if isinstance(evaluator, Eigenfunctions):
        spectrum = {"eigenvalues": evaluator.eigenvalues, "stops": evaluator.stops}
        return _evaluator_record(problem, ComputedSolution(evaluator.domain, evaluator.whole)) | {"spectrum": spectrum}
    if isinstance(evaluator, HeldAtPoints):
        remainder = ComputedSolution(evaluator.domain, evaluator.solution)
        return _evaluator_record(problem, remainder) | {"held": _held_record(evaluator)}
    if isinstance(evaluator, ComputedSolution):
        solution = evaluator.solution
        return {
            "exact": None,
            "fitted": None if evaluator.domain.same_as(problem.domain) else _stored(evaluator.domain.atlas, _ATLAS),
            "mesh": _mesh_record(solution.mesh),
            "degree": solution.degree,
            "coefficients": solution.coefficients,
            "terms": _stored(solution.terms, _TERMS),
            "patches": _stored(solution.patches, _PATCHES),
        }
    if isinstance(evaluator, SeparableSolution):
        return {"exact": None, "separable": separable_record(evaluator)}
    if isinstance(evaluator, ExactSolution) and evaluator.formulas is not None:
        return {"exact": [formula.text for formula in evaluator.formulas]}
    raise InputError("A callable cannot be saved. Give the exact solution as a formula, or use pickle.")


def _evaluator(problem: Problem, record: Record) -> Evaluator:
    if record["exact"] is not None:
        return ExactSolution(problem, record["exact"])
    if "separable" in record:
        return separable_solution(problem, record["separable"], record["figures"]["radius"])
    domain = problem.domain
    if record["fitted"] is not None:
        domain = domain.with_atlas(Atlas(**_arguments(record["fitted"], _ATLAS)))
    solution = Solution(
        mesh=_mesh(domain, record["mesh"]),
        degree=record["degree"],
        coefficients=record["coefficients"],
        terms=Terms(**_arguments(record["terms"], _TERMS)),
        patches=Patches(**_arguments(record["patches"], _PATCHES)),
    )
    if spectrum := record.get("spectrum"):
        return Eigenfunctions(domain, solution, spectrum["eigenvalues"], spectrum["stops"], record["method"]["count"])
    if held := record.get("held"):
        return _held(domain, solution, held)
    return ComputedSolution(domain, solution)


def _held_record(evaluator: HeldAtPoints) -> Record:
    parts = evaluator.parts
    kind, keys = ("core", _CORE) if isinstance(parts.profile, Core) else ("iterated", _ITERATED)
    return {
        "points": parts.places.x,
        "labels": evaluator.labels,
        "strengths": parts.strengths,
        "owners": parts.owners.copies,
        kind: _stored(parts.profile, keys),
        "quotient": isinstance(evaluator.u, Quotient),
    }


def _held(domain: Domain, remainder: Solution, record: Record) -> HeldAtPoints:
    profile: RadialProfile
    if "core" in record:
        profile = Core(**_arguments(record["core"], _CORE))
    else:
        profile = Iterated(**_arguments(record["iterated"], _ITERATED))
    parts = RadialSum(
        remainder, Places(domain, record["points"]), Owners(record["owners"]), profile, record["strengths"]
    )
    return HeldAtPoints(domain, Quotient(parts) if record["quotient"] else parts, record["labels"])


def _mesh_record(mesh: Subdivision) -> Record:
    return _stored(mesh, _MESH) | ({"twins": mesh.seams.twins} if mesh.seams else {})


def _mesh(domain: Domain, record: Record) -> Subdivision:
    seams = domain.mesh.seams and domain.mesh.seams._replace(twins=record["twins"])
    return Subdivision(domain.mesh.chart, **_arguments(record, _MESH), seams=seams)


def _field_record(field: Field | None) -> str | Record | None:
    if field is None:
        return None
    if field.text is not None:
        return field.text
    if field.data is not None:
        kind, keys = ("grid", _GRID) if isinstance(field.data, GridDensity) else ("on_roots", _ON_ROOTS)
        return {kind: {key: field.data.to_arrays()[name] for key, name in keys.items()}}
    if not field.domain.has_mesh:
        return callable_record(field)
    fitted = field.fitted()
    return {"mesh": _mesh_record(fitted.mesh), **_stored(fitted, _FITTED)}


def _function(domain: Domain, record: str | Record | None) -> Function | None:
    if not isinstance(record, dict):
        return record
    if "product" in record:
        return stored_product(record["product"])
    if "grid" in record:
        return GridDensity.from_arrays(_arguments(record["grid"], _GRID))
    if "on_roots" in record:
        return MeshDensity.from_arrays(_arguments(record["on_roots"], _ON_ROOTS), domain)
    return Fitted(domain, _mesh(domain, record["mesh"]), **_arguments(record, _FITTED))
