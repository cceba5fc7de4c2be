"""A reference as a .vtu file."""

import html

import numpy as np

from ...geometry.charts.simplex import padded
from ...geometry.charts.subdivision import Subdivision
from ...geometry.domain import Domain
from ...geometry.meshing.orienting import oriented
from ...io.files import PathLike, atomic_write
from ...problem.problem import Problem
from ..evaluation.evaluator import Evaluator
from ..evaluation.graded import graded_mesh

_CELLS = (2000, 20_000, 50_000)  # By dimension. Linear interpolation on so many looks smooth on a screen.
_FINER_AT_SOURCES = 8  # So that a spike shows as one.
_CELL_TYPES = ("line", "triangle", "tetra")


def write_vtu(path: PathLike, problem: Problem, evaluator: Evaluator) -> None:
    """Write u and ρ at the vertices of a fine mesh. A vertex on a Dirac source gets the most extreme finite value."""
    import meshio

    domain = evaluator.domain
    mesh = _fine_mesh(domain, evaluator)
    points = domain.from_unit(mesh.points)
    found = domain.find(mesh.points)
    values = evaluator.values_in(found.roots, found.points, found.x)
    finite = np.where(np.isfinite(values), values, 0.0)
    values = np.clip(values, finite.min(axis=0), finite.max(axis=0))

    data = dict(zip(_column_names(problem), values.T.copy(), strict=True))
    data["density"] = problem.density(points)
    # A vertex on a jump of ρ gets the value of either side, so only the cells show a clean edge.
    on_cells = {"cell_density": [problem.density(domain.from_unit(mesh.centres))]}

    in_space = padded(np.hstack([points, np.tile(domain.dropped, (len(points), 1))]), 3)
    cells = [(_CELL_TYPES[domain.dim - 1], oriented(points, mesh.cells))]
    grid = meshio.Mesh(in_space, cells, point_data=data, cell_data=on_cells)
    with atomic_write(path) as draft:
        grid.write(draft, file_format="vtu")


def _fine_mesh(domain: Domain, evaluator: Evaluator) -> Subdivision:
    mesh, centres = graded_mesh([evaluator], _CELLS[domain.dim - 1], mild=True)
    found = domain.find(domain.into_box(centres))
    sizes = np.full(len(centres), mesh.sizes.max() / _FINER_AT_SOURCES)
    return mesh.refined(foci=(found.roots, found.points, sizes), most=2 * len(mesh))


def _column_names(problem: Problem) -> list[str]:
    """Escaped for XML, which meshio does not do."""
    sources = problem.sources
    if sources.weights.ndim == 1:
        return ["u"]
    names = [f"u_{name}" for name in sources.classes or range(sources.weights.shape[1])]
    return [html.escape(name).encode("ascii", "xmlcharrefreplace").decode() for name in names]
