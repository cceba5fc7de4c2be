"""Cells of third and higher order."""

import meshio
import numpy as np
import pytest
from exact import relative_l1
from mesh_making import dimension, grid

import poissonref as pr
from poissonref.geometry.meshing.high_order import HIGH_ORDERS, cell_type, from_vtk_order

# The whole coordinates of the nodes in the reference cell, as Gmsh 4.15 and VTK 9.7 report them.
GMSH = {
    "line4": "0 3 1 2",
    "triangle15": "00 40 04 10 20 30 31 22 13 03 02 01 11 21 12",
    "quad25": "00 40 44 04 10 20 30 41 42 43 34 24 14 03 02 01 11 31 33 13 21 32 23 12 22",
    "tetra35": "000 400 040 004 100 200 300 310 220 130 030 020 010 003 002 001 013 022 031 103 202 301 110 120 "
    "210 101 201 102 011 012 021 112 211 121 111",
    "hexahedron64": "000 300 330 030 003 303 333 033 100 200 010 020 001 002 310 320 301 302 230 130 331 332 031 032 "
    "103 203 013 023 313 323 233 133 110 120 220 210 101 201 202 102 011 012 022 021 311 321 322 312 "
    "231 131 132 232 113 213 223 123 111 211 221 121 112 212 222 122",
}
VTK = {
    "line4": "0 3 1 2",
    "triangle15": "00 40 04 10 20 30 31 22 13 03 02 01 11 21 12",
    "quad25": "00 40 44 04 10 20 30 41 42 43 14 24 34 01 02 03 11 21 31 12 22 32 13 23 33",
    "tetra35": "000 400 040 004 100 200 300 310 220 130 030 020 010 001 002 003 301 202 103 031 022 013 101 201 "
    "102 121 112 211 011 012 021 110 120 210 111",
    "hexahedron64": "000 300 330 030 003 303 333 033 100 200 310 320 130 230 010 020 103 203 313 323 133 233 013 023 "
    "001 002 301 302 331 332 031 032 011 021 012 022 311 321 312 322 101 201 102 202 131 231 132 232 "
    "110 210 120 220 113 213 123 223 111 211 121 221 112 212 122 222",
}
GMSH_TYPES = {"line4": 26, "triangle15": 23, "quad25": 37, "tetra35": 30, "hexahedron64": 92}
VTK_TYPES = dict(zip(VTK, ["CURVE", "TRIANGLE", "QUADRILATERAL", "TETRAHEDRON", "HEXAHEDRON"], strict=True))


def places(words):
    steps = np.array([list(map(int, word)) for word in words.split()])
    return steps / steps.max()


def bent_grid(name, nodes, power=3):
    """The unit box under x → x + x^power in one dimension, or y → y (1 + x^(power − 1)). No cells share nodes."""
    family = name.rstrip("0123456789")
    points, cells = grid(family, 1 if dimension(name) == 3 else 2)
    corners = points[cells][:, {"quad": [0, 1, 3], "hexahedron": [0, 1, 3, 4]}.get(family, slice(None))]
    x = (corners[:, :1] + nodes @ (corners[:, 1:] - corners[:, :1])).reshape(-1, dimension(name))
    x[:, min(1, dimension(name) - 1)] *= 1 + x[:, 0] ** (power - 1)
    return x, np.arange(len(x)).reshape(len(cells), -1)


def measure_of(name, power=3):
    return 2 if dimension(name) == 1 else 1 + 1 / power


@pytest.mark.parametrize("name", GMSH)
def test_the_nodes_are_in_the_orders_of_gmsh_and_vtk(name):
    assert cell_type(name).nodes.tolist() == places(GMSH[name]).tolist()
    columns = from_vtk_order(name, np.arange(len(places(VTK[name])))[None])[0]
    assert places(VTK[name])[columns].tolist() == places(GMSH[name]).tolist()


@pytest.mark.parametrize(
    "name", ["line11", "triangle10", "triangle66", "quad49", "tetra20", "tetra84", "hexahedron125"]
)
def test_a_cell_holds_a_polynomial_of_its_order(name):
    order = HIGH_ORDERS[name][1]
    points, cells = bent_grid(name, cell_type(name).nodes, order)
    assert pr.Mesh(points, {name: cells}).measure == pytest.approx(measure_of(name, order), rel=1e-11)


@pytest.mark.parametrize("name", GMSH)
def test_gmsh_files(tmp_path, name):
    points, cells = bent_grid(name, places(GMSH[name]))
    nodes = [" ".join(map(str, [tag, *point, 0, 0][:4])) for tag, point in enumerate(points.tolist(), 1)]
    elements = [" ".join(map(str, [tag, GMSH_TYPES[name], 0, *cell + 1])) for tag, cell in enumerate(cells, 1)]
    lines = ["$MeshFormat", "2.2 0 8", "$EndMeshFormat", "$Nodes", str(len(nodes)), *nodes, "$EndNodes"]
    (tmp_path / "a.msh").write_text("\n".join([*lines, "$Elements", str(len(cells)), *elements, "$EndElements"]))
    assert pr.read_domain(tmp_path / "a.msh").measure == pytest.approx(measure_of(name), rel=1e-12)


@pytest.mark.parametrize("name", VTK)
def test_vtk_files_and_arrays(tmp_path, name):
    points, cells = bent_grid(name, places(VTK[name]))
    named = {f"VTK_LAGRANGE_{VTK_TYPES[name]}": cells}
    meshio.Mesh(np.pad(points, [(0, 0), (0, 3 - dimension(name))]), named).write(tmp_path / "a.vtu")
    for domain in (pr.read_domain(tmp_path / "a.vtu"), pr.Mesh(points, named)):
        assert domain.measure == pytest.approx(measure_of(name), rel=1e-12)


def test_the_solution_is_that_on_the_curved_region():
    points, cells = bent_grid("triangle15", places(GMSH["triangle15"]), 4)
    sources = pr.Sources([[0.2, 0.3], [0.9, 1.5]], [1, -1])
    meshed = pr.Problem(pr.Mesh(points, {"triangle15": cells}), sources)
    implicit = pr.Problem(pr.Implicit("0 < x < 1 and 0 < y < 1 + x^3", [-1, -1], [2, 3]), sources)
    x = meshed.sample(2000)
    assert relative_l1(pr.solve(meshed, 1e-7)(x), pr.solve(implicit, 1e-8)(x)) < 1e-7


def test_a_cell_that_folds_is_refused():
    points = cell_type("triangle10").nodes.copy()
    points[3:5, 1] = [0.6, -0.6]
    with pytest.raises(pr.InputError, match="folds"):
        pr.Mesh(points, {"triangle10": [range(10)]})
