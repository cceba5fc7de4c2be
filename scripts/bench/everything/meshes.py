"""Meshes from arrays and from files."""

import base64
from pathlib import Path

import mesh_inputs
import meshio
import numpy as np
import skfem
import trimesh
from floors import skfem_mesh
from row import PEER, Row

import poissonref as pr


def planar(shape):
    def make(n):
        points, cells = shape(n)
        return lambda: pr.Mesh(points, cells), lambda: skfem_mesh(points, cells).boundary_facets()

    return make


def surface(n):
    points, cells = mesh_inputs.surface(n)
    return lambda: pr.Mesh(points, cells), lambda: trimesh.Trimesh(points, cells).face_adjacency


def hexahedra(n):
    mesh = mesh_inputs.hexahedra(n)
    return lambda: pr.Mesh.from_skfem(mesh), lambda: skfem.Basis(mesh, skfem.ElementHex1(), intorder=3)


def cubic(shape, name, flat_mesh, curved_mesh):
    """scikit-fem's cells end at the second order."""

    def make(n):
        points, cells = shape(n)
        corners = [array.T.copy() for array in mesh_inputs.corners_only(points, cells)]

        def basis():
            mesh = curved_mesh.from_mesh(flat_mesh(*corners))
            return skfem.Basis(mesh, mesh.elem())

        return lambda: pr.Mesh(points, {name: cells}), basis

    return make


def through_meshio(path, file_format=None):
    mesh = meshio.read(path, file_format)
    return pr.Mesh(mesh.points, mesh.cells_dict)


def file(path, file_format=None, shape=mesh_inputs.surface, name="triangle", **options):
    def make(n):
        points, cells = shape(n)
        numbered = {name: cells.astype(np.int32)}
        meshio.write_points_cells(path, points, numbered, file_format=file_format, **options)
        return lambda: pr.read_domain(path), lambda: through_meshio(path, file_format)

    return make


def vtk_array(values, attributes):
    content = base64.b64encode(np.uint32(values.nbytes).tobytes() + values.tobytes()).decode()
    return f'<DataArray type="{values.dtype.name.title()}" {attributes} format="binary">{content}</DataArray>'


def polygonal_data(n):
    """meshio does not read it, and gets the same mesh as a grid."""
    points, cells = mesh_inputs.surface(n)
    meshio.write_points_cells("sheet.vtu", points, {"triangle": cells}, compression=None)
    coordinates = vtk_array(points, 'NumberOfComponents="3"')
    polygons = vtk_array(cells, 'Name="connectivity"') + vtk_array(3 + 3 * np.arange(len(cells)), 'Name="offsets"')
    Path("sheet.vtp").write_text(
        '<VTKFile type="PolyData" version="0.1" byte_order="LittleEndian"><PolyData>'
        f'<Piece NumberOfPoints="{len(points)}" NumberOfPolys="{len(cells)}">'
        f"<Points>{coordinates}</Points><Polys>{polygons}</Polys></Piece></PolyData></VTKFile>"
    )
    return lambda: pr.read_domain("sheet.vtp"), lambda: through_meshio("sheet.vtu")


def pieces(n):
    """meshio gets the mesh in one piece."""
    points, cells = mesh_inputs.surface(n)
    meshio.write_points_cells("sheet.vtu", points, {"triangle": cells})
    listed = ""
    for number, part in enumerate(np.array_split(cells[np.argsort(points[cells[:, 0], 0])], 8)):
        used, numbers = np.unique(part, return_inverse=True)
        meshio.write_points_cells(f"piece{number}.vtu", points[used], {"triangle": numbers})
        listed += f'<Piece Source="piece{number}.vtu"/>'
    kind = "PUnstructuredGrid"
    Path("sheet.pvtu").write_text(f'<VTKFile type="{kind}"><{kind}>{listed}</{kind}></VTKFile>')
    return lambda: pr.read_domain("sheet.pvtu"), lambda: through_meshio("sheet.vtu")


def rows():
    facets = "scikit-fem's facets"
    yield Row("`Mesh`, long and thin", 20_000, "cells", facets, planar(mesh_inputs.thin))
    yield Row("`Mesh`, graded", 20_000, "cells", facets, planar(mesh_inputs.graded))
    yield Row("`Mesh`, surface", 10_000, "cells", "trimesh's adjacency", surface)
    yield Row("`Mesh.from_skfem`, warped hexahedra", 1760, "cells", "scikit-fem's basis", hexahedra)

    basis = "scikit-fem's basis on quadratic cells"
    triangles = cubic(mesh_inputs.cubic_triangles, "triangle10", skfem.MeshTri, skfem.MeshTri2)
    tetrahedra = cubic(mesh_inputs.cubic_tetrahedra, "tetra20", skfem.MeshTet, skfem.MeshTet2)
    yield Row("`Mesh`, cubic triangles", 2000, "cells", basis, triangles)
    yield Row("`Mesh`, cubic tetrahedra", 600, "cells", basis, tetrahedra)

    files = {
        ".vtu": file("sheet.vtu", binary=True),
        ".stl": file("sheet.stl", binary=True),
        ".vtp": polygonal_data,
        ".pvtu of 8 pieces": pieces,
        ".ply": file("sheet.ply"),
        "Abaqus": file("sheet.inp"),
    }
    for name, make in files.items():
        yield Row(f"`read_domain`, {name}", 5000, "cells", "meshio and `Mesh`", make, PEER)
    gmsh = file("square.msh", "gmsh", mesh_inputs.cubic_triangles, "triangle10")
    yield Row("`read_domain`, cubic triangles from Gmsh", 1000, "cells", "meshio and `Mesh`", gmsh, PEER)
