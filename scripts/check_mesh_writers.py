"""Write meshes with Gmsh and VTK in all their forms, and hold what `read_domain` reads against their own measures.

    pip install gmsh vtk
    python scripts/check_mesh_writers.py

Neither is a dependency: Gmsh is under the GPL, and VTK is large.
"""

import itertools
import math
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import gmsh
import vtk

import poissonref as pr

TOLERANCE = 3e-5  # Nastran's small fields and VTK's text keep six digits.
GMSH_SHAPES = {"arc": 1, "triangles": 2, "quads": 2, "sphere": 2, "ball": 3, "wedges": 3, "hexahedra": 3}
GMSH_FORMS = [(2.2, 0), (2.2, 1), (4.0, 0), (4.1, 0), (4.1, 1)]  # The version, and whether it is binary.

Written = Iterator[tuple[Path, float]]


def gmsh_model(shape: str, order: int) -> float:
    """Mesh the shape, and return its measure by Gmsh's own Jacobians."""
    dim = GMSH_SHAPES[shape]
    gmsh.clear()
    gmsh.option.setNumber("Mesh.MeshSizeMax", 0.45)
    gmsh.option.setNumber("Mesh.RecombineAll", shape in ("quads", "hexahedra"))
    if shape == "arc":
        gmsh.model.occ.addCircle(0, 0, 0, 1, angle2=4)
    elif shape in ("sphere", "ball"):
        gmsh.model.occ.addSphere(0, 0, 0, 1)
    else:
        gmsh.model.occ.addDisk(0, 0, 0, 1, 0.8)
        if dim == 3:
            gmsh.model.occ.extrude([(2, 1)], 0, 0, 1, [2], recombine=True)
    gmsh.model.occ.synchronize()
    gmsh.model.mesh.generate(dim)
    gmsh.model.mesh.setOrder(order)
    measure = 0.0
    for kind in gmsh.model.mesh.getElementTypes(dim):
        places, weights = gmsh.model.mesh.getIntegrationPoints(kind, "Gauss8")
        determinants = gmsh.model.mesh.getJacobians(kind, places)[1]
        measure += (abs(determinants).reshape(-1, len(weights)) @ weights).sum()
    return measure


def by_gmsh(folder: Path) -> Written:
    gmsh.initialize()
    gmsh.option.setNumber("General.Terminal", 0)
    gmsh.option.setNumber("Mesh.PartitionCreateGhostCells", 1)
    for (shape, dim), order in itertools.product(GMSH_SHAPES.items(), (1, 2)):
        gmsh.option.setNumber("Mesh.Binary", 0)
        measure = gmsh_model(shape, order)
        for suffix in ["vtk", "cgns", *(["inp", "bdf", "med"] if order == 1 or shape in ("triangles", "ball") else [])]:
            file = folder / f"{shape}-{order}.{suffix}"
            gmsh.write(str(file))
            yield file, measure
        for stage in ("plain", "parametric", "sparse", "partitioned"):
            gmsh.option.setNumber("Mesh.SaveParametric", stage == "parametric")
            if stage == "sparse":
                tags = gmsh.model.mesh.getNodes()[0]
                gmsh.model.mesh.renumberNodes(tags, 7 * tags[::-1] + 100)
                gmsh.model.addPhysicalGroup(dim, [1])
                gmsh.model.addPhysicalGroup(dim, [1])
            elif stage == "partitioned":
                gmsh.model.mesh.partition(3)
            for version, binary in GMSH_FORMS:
                gmsh.option.setNumber("Mesh.MshFileVersion", version)
                gmsh.option.setNumber("Mesh.Binary", binary)
                file = folder / f"{shape}-{order}-{stage}-{version}-{binary}.msh"
                gmsh.write(str(file))
                yield file, measure


def vtk_measure(source: vtk.vtkAlgorithm) -> float:
    integral = vtk.vtkIntegrateAttributes(input_connection=source.GetOutputPort())
    integral.Update()
    data = integral.GetOutput().GetCellData()
    return next(data.GetArray(name).GetValue(0) for name in ("Volume", "Area", "Length") if data.GetArray(name))


def by_vtk(folder: Path) -> Written:
    sphere = vtk.vtkSphereSource()
    surfaces = [sphere, vtk.vtkStripper(input_connection=sphere.GetOutputPort()), vtk.vtkArcSource(resolution=9)]
    codes = (3, 5, 9, 10, 12, 13, 14, 22, 23, 24, 25, 26, 27, 29, 69, 70, 71, 72, 73)
    grids = [vtk.vtkCellTypeSource(cell_type=code, cell_order=2, blocks_dimensions=(3, 2, 2)) for code in codes]
    for index, source in enumerate(surfaces + grids):
        is_grid = source in grids
        source.Update()
        measure = (3, 6, 12)[source.GetOutput().GetCell(0).GetCellDimension() - 1] if is_grid else vtk_measure(source)
        for version, encoding in itertools.product((42, 51), (vtk.VTK_ASCII, vtk.VTK_BINARY)):
            file = folder / f"{index}-{version}-{encoding}.vtk"
            writer = vtk.vtkUnstructuredGridWriter() if is_grid else vtk.vtkPolyDataWriter()
            writer.SetFileVersion(version)
            writer.SetFileType(encoding)
            yield write(writer, source, file), measure
        for mode, encoded, compressor, header in itertools.product(range(3), (0, 1), range(4), (32, 64)):
            file = folder / f"{index}-{mode}-{encoded}-{compressor}-{header}.{'vtu' if is_grid else 'vtp'}"
            writer = vtk.vtkXMLUnstructuredGridWriter() if is_grid else vtk.vtkXMLPolyDataWriter()
            writer.SetDataMode(mode)
            writer.SetEncodeAppendedData(encoded)
            writer.SetCompressorType(compressor)
            writer.SetHeaderType(header)
            yield write(writer, source, file), measure
    pieces = vtk.vtkExtractUnstructuredGridPiece(input_connection=grids[codes.index(10)].GetOutputPort())
    for ghost_level in (0, 1):
        writer = vtk.vtkXMLUnstructuredGridWriter(number_of_pieces=3, ghost_level=ghost_level)
        yield write(writer, pieces, folder / f"pieces-{ghost_level}.vtu"), 12
        writer = vtk.vtkXMLPUnstructuredGridWriter(number_of_pieces=3, end_piece=2, ghost_level=ghost_level)
        yield write(writer, pieces, folder / f"parallel-{ghost_level}.pvtu"), 12


def write(writer: vtk.vtkAlgorithm, source: vtk.vtkAlgorithm, file: Path) -> Path:
    writer.SetFileName(str(file))
    writer.SetInputConnection(source.GetOutputPort())
    writer.Write()
    return file


def fault(file: Path, measure: float) -> str | None:
    try:
        found = pr.read_domain(file).measure
    except pr.InputError as error:
        return str(error)
    return None if math.isclose(found, measure, rel_tol=TOLERANCE) else f"{file.name} has {found}, not {measure}."


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        results = [fault(*written) for written in itertools.chain(by_gmsh(Path(name)), by_vtk(Path(name)))]
    faults = [result for result in results if result]
    print(*faults, f"{len(results) - len(faults)} of {len(results)} files have their measure.", sep="\n")
    sys.exit(bool(faults))
