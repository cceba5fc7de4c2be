"""A reference as a .vtu file."""

import html

import numpy as np

from ..geometry.charts.simplex import padded
from ..io.files import PathLike, atomic_write
from ..problem.problem import Problem
from .norms import graded_mesh
from .solution import Solution


def write_vtu(path: PathLike, problem: Problem, solution: Solution) -> None:
    """Write u and ρ at the vertices of a fine mesh. A vertex on a Dirac source gets the most extreme finite value."""
    import meshio

    domain = problem.domain
    mesh, centres = graded_mesh(domain, [solution], (2000, 20_000, 50_000)[domain.dim - 1], mild=True)
    found = domain.find(centres)
    foci = (found.roots, found.points, np.full(len(centres), mesh.sizes.max() / 8))
    mesh = mesh.refined(foci=foci, most=2 * len(mesh))
    found, points = domain.find(mesh.points), domain.from_unit(mesh.points)
    values = solution.values(*solution.mesh.descend(found.roots, found.points), found.x)
    finite = np.where(np.isfinite(values), values, 0.0)
    values = np.clip(values, finite.min(axis=0), finite.max(axis=0))

    names = ["u"]
    if problem.sources.weights.ndim == 2:
        names = [f"u_{name}" for name in problem.sources.classes or range(values.shape[1])]
    names = [html.escape(name).encode("ascii", "xmlcharrefreplace").decode() for name in names]  # meshio does not.
    cells = mesh.cells.copy()
    if domain.dim == domain.ambient:  # ParaView integrates signed volumes.
        flipped = np.linalg.det(points[cells[:, 1:]] - points[cells[:, :1]]) < 0
        cells[flipped, :2] = cells[flipped, 1::-1]
    data = {**dict(zip(names, values.T.copy(), strict=True)), "density": problem.density(points)}
    grid = meshio.Mesh(padded(points, 3), [(("line", "triangle", "tetra")[domain.dim - 1], cells)], point_data=data)
    with atomic_write(path) as draft:
        grid.write(draft, file_format="vtu")
