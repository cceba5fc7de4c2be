"""The constructs of each format: a file is read whole, or refused by the name of the construct."""

import base64
import lzma
import struct
import zlib

import h5py
import lz4.block
import numpy as np
import pytest
from mesh_making import grid

import poissonref as pr

# Two unit squares side by side, whose cells are 1 2 5 4 and 2 3 6 5.
SIX = [(0, 0), (1, 0), (2, 0), (0, 1), (1, 1), (2, 1)]


def six(pattern):
    return "".join(pattern.format(tag=tag, index=tag - 1, x=x, y=y) for tag, (x, y) in enumerate(SIX, start=1))


def read(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return pr.read_domain(folder / name)


XYZ = six("{x} {y} 0\n")
NODES = "*Node\n" + six("{tag}, {x}., {y}.\n")
SQUARE = "*Node\n1,0,0\n2,1,0\n3,1,1\n4,0,1\n*Element, type=CPS4R\n1,1,2,3,4\n"
GRIDS = six("GRID,{tag},,{x}.,{y}.\n")
VTK = "# vtk DataFile Version 3.0\n\nASCII\nDATASET "
GMSH = "$MeshFormat\n{} 0 8\n$EndMeshFormat\n"
PLY = "ply\nformat ascii 1.0\nelement vertex 6\nproperty float x\nproperty float y\nproperty float z\n"
ZONE = "ZONE N=4, E=1, F=FEPOINT, ET=QUADRILATERAL{}\n{} 0\n{} 0\n{} 1\n{} 1\n1 2 4 3\n"
ITEM = '<DataItem Dimensions="{}" NumberType="{}">{}</DataItem>'
GEOMETRY = '<Geometry GeometryType="XYZ">' + ITEM.format("6 3", "Float", XYZ) + "</Geometry>"
SU2 = "NDIME= 2\nNELEM= 1\n9 0 1 3 2 0\nNPOIN= 4\n{0} 0 0\n{1} 0 1\n{0} 1 2\n{1} 1 3\nNMARK= 0\n"
NETGEN = "mesh3d\ndimension\n2\nsurfaceelements\n2\n1 1 0 0 4 1 2 5 4\n1 1 0 0 4 2 3 6 5\npoints\n6\n" + XYZ


def zone(left, settings=""):
    return ZONE.format(settings, left, left + 1, left, left + 1)


def xdmf(*grids, kind="Spatial"):
    return (
        '<Xdmf xmlns:xi="http://www.w3.org/2001/XInclude" Version="3.0"><Domain>'
        f'<Grid GridType="Collection" CollectionType="{kind}">{"".join(grids)}</Grid></Domain></Xdmf>'
    )


def xdmf_grid(kind, nodes, geometry=GEOMETRY):
    item = ITEM.format(len(nodes.split()), "Int", nodes)
    return f'<Grid><Topology TopologyType="{kind}">{item}</Topology>{geometry}</Grid>'


# Each has the measure 2.
WHOLE = {
    "comment.inp": NODES + "*ELEMENT,TYPE=CPS4\n1,1,2,5,4\n** right half\n2,2,3,\n6,5\n",
    "sections.inp": SQUARE + "*node, nset=more\n50,2,0\n60,2,1\n*element,\n type=cpe4h\n2,2,50,60,3\n*Node Output\nU\n",
    "springs.inp": NODES + "*Element,type=S4R5\n1,1,2,5,4\n2,2,3,6,5\n*Element,type=SPRING1\n9,P-1.1\n",
    "trusses.inp": "*Node\n1,0\n2,.4\n3,1\n4,1.5\n5,2\n*Element,type=T2D3\n1,1,2,3\n2,3,4,5\n",
    "beams.inp": NODES + "*Element,type=B33\n1,1,2,4\n2,2,3,4\n",
    "instances.inp": f"*Part, name=P\n{SQUARE}*End Part\n*Part, name=Unused\n{SQUARE}*End Part\n*Assembly\n"
    "*Instance, name=a, part=P\n*End Instance\n*Instance, name=b, part=p\n2, 0, 0\n2, 0, 0, 2, 1, 0, 180\n"
    "*End Instance\n*End Assembly\n",
    "own mesh.inp": "*Part, name=P\n*End Part\n*Assembly\n*Instance, name=a, part=P\n"
    f"{NODES}*Element, type=M3D4\n1,1,3,6,4\n*End Instance\n*End Assembly",
    "cylindrical.inp": "*Node,system=C\n1,1,0\n2,1,90\n3,1,180\n4,1,270\n*Element,type=S4\n1,1,2,3,4\n",
    "spherical.inp": "*Node,system=S\n1,1,0,0\n2,1,0,90\n3,1,180,0\n4,1,0,-90\n*Element,type=S4\n1,1,2,3,4\n",
    "fields.bdf": f"SOL 101\nbegin bulk\n{GRIDS}cquad4\t1\t1\t1\t2\t5\t4\t30.\t$ an angle, no node\n"
    f"CQUAD4* {2:16}{1:16}{2:16}{3:16}*A\n*A      {6:16}{5:16}\nCONM2,3,1\nENDDATA\nCQUAD4,1,1,7,8,9,9\n",
    "no bulk.nas": GRIDS.replace("2.,", ".2+1,") + "CQUAD8,1,1,1,3,6,4,,,+\n+,,,0.1\nENDDATA",
    "system.bdf": "BEGIN BULK\nCORD2R,4,,5.,0.,0.,6.,0.,0.\n,5.,1.,0.\nCORD2C,7,4,0.,0.,0.,0.,0.,1.,+B\n+B,1.\n"
    "GRDSET,,7\nGRID,1,0,5.,1.\nGRID,2,,1.,90.\nGRID,3,4,-1.\nGRID,4,7,1.,270.\nCQUAD4,1,1,1,2,3,4\nENDDATA\n",
    "zones.dat": 'TITLE = "a" VARIABLES = "x (m)", "y (m)"\n' + zone(0) + "TEXT X=1, Y=1, T=\"a\"\n" + zone(1),
    "ordered.tec": "VARIABLES = P X Y\nZONE T=\"a, b=c\" I=3 J=2 DATAPACKING=BLOCK VARLOCATION=([1]=CELLCENTERED)\n"
    "2*7\n0 1 2 0 1 2\n3*0.0, 3*1D0\n",
    "times.dat": "VARIABLES = X, Y, U\nZONE N=6, E=1, ZONETYPE=FEQUADRILATERAL, DATAPACKING=POINT, SOLUTIONTIME=0\n"
    f"{XYZ}1 3 6 4\nZONE N=6, E=1, ZONETYPE=FEQUADRILATERAL, DATAPACKING=BLOCK, SOLUTIONTIME=1\n"
    "VARSHARELIST=([1-2]=1), CONNECTIVITYSHAREZONE=1\n6*1\n",
    "zones.su2": "NZONE= 2\nIZONE= 1\n" + SU2.format(0, 1) + "% the second\nIZONE= 2\n" + SU2.format(1, 2),
    "paths.obj": six("v {x} {y} 0\n") + "mtllib C:\\a\\\nf 1 2 5 4\n# saved in C:\\meshes\\\nf 2 3 6 5",
    "free.off": "OFF 6 2 0 " + XYZ.replace("\n", " ") + "4 0 1\n4 3 4 1 2 5 4\n",
    "weights.off": "4OFF\n6 1 0\n" + six("{x}0 {y}0 0 10\n") + "4 0 2 5 3\n",
    "plane.off": "nOFF\n2\n6 1 0\n" + six("{x} {y}\n") + "4 0 2 5 3\n",
    "bare.off": f"6 2 0\n{XYZ}2 0 1 0.5 0.5 0.5\n4 0 2 5 3\n",
    "binary.off": b"OFF BINARY\n"
    + struct.pack(">3i18f6i3f", 6, 1, 0, *map(int, XYZ.split()), 4, 0, 2, 5, 3, 3, 1, 1, 1),
    "strips.ply": PLY + f"element tristrips 1\nproperty list int int vertex_indices\nend_header\n{XYZ}"
    "9 0 3 1 4 -1 1 4 2 5\n",
    "edges.ply": PLY + f"element edge 2\nproperty int vertex1\nproperty int vertex2\nend_header\n{XYZ}0 1\n1 4\n",
    "undeclared.ply": PLY + "element face 2\nproperty list uchar int vertex_index\nend_header\n"
    f"{XYZ}4 0 1 4 3 9 9\n4 1 2 5 4 9 9\n",
    "strips.vtk": VTK + f"POLYDATA\nFIELD f 1\nPOINTS 1 1 int\n7\nPOINTS 6 float\n{XYZ}METADATA\nINFORMATION 0\n\n"
    "LINES 1 4\n3 0 1 2\nTRIANGLE_STRIPS 1 8\n7 0 3 1 4 4 4 4\nPOLYGONS 1 5\n4 1 2 5 4\n",
    "line.vtk": VTK + f"POLYDATA\npoints 6 double\n{XYZ}LINES 2 3\nOFFSETS vtktypeint64\n0 3\n"
    "CONNECTIVITY vtktypeint64\n0 1 4\n",
    "pixels.vtk": VTK + f"UNSTRUCTURED_GRID\nPOINTS 6 int\n{XYZ}POINT_DATA 6\nSCALARS lines int\nLOOKUP_TABLE a\n"
    "1 2 3 4 5 6\nCELLS 2 10\n4 0 1 3 4\n4 1 2 4 5\nCELL_TYPES 2\n8 8\n",
    "voxel.vtk": VTK + "UNSTRUCTURED_GRID\nPOINTS 8 float\n0 0 0 2 0 0 0 1 0 2 1 0 0 0 1 2 0 1 0 1 1 2 1 1\n"
    "CELLS 1 9\n8 0 1 2 3 4 5 6 7\nCELL_TYPES 1\n11\n",
    "blanks.vtk": VTK + "STRUCTURED_POINTS\nDIMENSIONS 4 1 3\nSPACING 0.5 9 1\nORIGIN 1 2 3\nCELL_DATA 6\n"
    "FIELD f 1\nvtkGhostType 1 6 unsigned_char\n32 0 0 1 0 0\n",
    "rectilinear.vtk": VTK + "RECTILINEAR_GRID\nDIMENSIONS 3 2 2\nX_COORDINATES 3 float\n0 1 4\n"
    "Y_COORDINATES 2 float\n0 1\nZ_COORDINATES 2 float\n1 1.5\n",
    "structured.vtk": VTK + f"STRUCTURED_GRID\nDIMENSIONS 3 2 1\nPOINTS 6 double\n{XYZ}",
    "one.msh": "$NOD\n6\n" + six("{tag} {x} {y} 0\n") + "$ENDNOD\n$ELM\n1\n1 3 1 1 4 1 3 6 4\n$ENDELM\n",
    "parametric.msh": GMSH.format(2.2) + "$ParametricNodes\n3\n1 0 0 0 0 1\n20 2 0 0 1 1 .5\n7 0 2 0 2 1 .1 .2\n"
    '$EndParametricNodes\n$Elements\n2\n1 1 0 1 7\n2 2 4 1 1 1 2 1 20 7\n$EndElements\n$ElementData\n1\n"$Nodes"\n'
    "$EndElementData\n",
    "four.msh": GMSH.format(4) + "$Nodes\n1 3\n1 2 1 3\n9 0 0 0 1 1\n5 2 0 0 1 1\n1000000000 0 2 0 1 1\n$EndNodes\n"
    "$Elements\n1 1\n1 2 2 1\n1 9 5 1000000000\n$EndElements\n",
    "binary.msh": b"$MeshFormat\n4.1 1 8\n" + struct.pack(">i", 1) + b"\n$EndMeshFormat\n$Nodes\n"
    + struct.pack(">4q3i4q12d", 1, 3, 2, 8, 1, 1, 1, 3, 8, 2, 4, 0, 0, 0, 9, 2, 0, 0, 9, 0, 2, 0, 9)
    + b"\n$EndNodes\n$Elements\n" + struct.pack(">4q3i5q", 1, 1, 1, 1, 2, 1, 2, 1, 1, 2, 4, 8) + b"\n$EndElements\n",
    "surface.msh": '(0 "a (comment")\n(2 3)\n(10 (1 a f 1 3)(\n' + XYZ + "))\n(13 (2 1 1 3 0)(\n4 a c f d 0 0\n))\n",
    "holes.wkt": "SRID=4326;POLYGON ((0 0, 3 0, 3 1, 0 1, 0 0), (.5 .25, 2.5 .25, 2.5 .75, .5 .75, .5 .25))",
    "part.wkt": "multipolygon zm (((0 0 5 1, 2 0 5 2, 2 1 5 3, 0 1 5 4, 0 0 5 1)))\n",
    "tilted.wkt": "POLYGON Z ((0 0 0, 1.2 0 1.6, 1.2 1 1.6, 0 1 0, 0 0 0))",
    "measured.wkt": "TINM(((0 0 0, 2 0 0, 0 2 9, 0 0 0)))",
    "line.wkt": "LINESTRING Z (0 0 0, 1 0 0, 1 0 0, 1 0 1)",
    "lines.wkt": "MULTILINESTRING ((0 0, 1 0))\nLINESTRING (1 1, 1 0)",
    "faces.wkt": "GEOMETRYCOLLECTION (POINT (9 9), POLYHEDRALSURFACE Z (((0 0 0, 1 0 0, 1 0 1.25, 0 0 1.25, 0 0 0)), "
    "((0 0 0, 1 0 0, 1 1 0, 0 1 0, 0 0 0), (.25 .25 0, .75 .25 0, .75 .75 0, .25 .75 0, .25 .25 0))))",
    "current.vol": NETGEN + "edgesegmentsgi3\n1\n1 2 -1 -1 0 0 0\nface_transparencies\n1\n1 1.0\nendmesh\npoints\n",
    "second.mesh": "MeshVersionFormatted\n2\nDimension 2 # plane\nVertices 6\n0 0 0 2 0 0 0 2 0 1 0 0 1 1 0 0 1 0\n"
    "RequiredEdges 1 1\nTrianglesP2 1\n1 2 3 4 5 6 0\nEnd\n",
    "tags.mdpa": "Begin Nodes\n" + six("{tag}0 {x} {y} 0 // a\n") + "End Nodes\nBegin Elements Element2D4N // b\n"
    "1 0 10 20 50 40\nEnd Elements\nBegin Elements ShellThinElement3D4N\n2 0 20 30 60 50\nEnd Elements\n",
    "comment.dato": "$STRUCTURE\n$COOR\n! a\n" + six("{tag}  {x} {y} 0\n! b\n") + "$ELEMENT TYPE = QUAD4 ESET = A\n"
    "1 1 2 5 4\n! c\n2 2 3\n& 6 5\n$END STRUCTURE\n",
    "words.f3grid": "* a\nGRIDPOINT 1 0 0 0\nGRIDPOINT 2 2 0 0\nG 3 0 2 0\nG 4 0 0 3\nZONE T4 1 1 2 3 4\nZGROUP a\n1\n",
    "interval.xml": '<dolfin><mesh celltype="interval" dim="1"><vertices size="2"><vertex index="1" x="2"/>'
    '<vertex index="0" x="0"/></vertices><cells size="1"><interval index="0" v0="0" v1="1"/></cells></mesh></dolfin>',
    "blocks.xdmf": xdmf(
        xdmf_grid("Quadrilateral", "0 1 4 3"), xdmf_grid("Mixed", "2 2 0 1 3 4 1 2 5 4", "<xi:include/>")
    ),
    "steps.xmf": xdmf(*[xdmf_grid("Quadrilateral", "0 2 5 3")] * 2, kind="Temporal"),
}  # fmt: skip

# Each is valid, and its refusal must have this word.
REFUSED = {
    "a.inp": (SQUARE + "*ELGEN\n1,2,1,1\n", "ELGEN"),
    "b.inp": (SQUARE + "*Ncopy, change number=4, old set=a, shift\n1,0,0\n", "NCOPY"),
    "c.inp": ("*System\n1,0,0\n" + SQUARE, "SYSTEM"),
    "d.inp": (SQUARE + "*Element, type=U1\n2,1,2\n", "U1"),
    "e.inp": ("*Parameter\nw=1\n" + SQUARE.replace("2,1,0", "2,<w>,0"), "PARAMETER"),
    "f.inp": (f"*Part, name=A\n{SQUARE}*End Part\n*Part, name=B\n{SQUARE}*End Part\n", "INSTANCE"),
    "a.bdf": (GRIDS + "CTRIA6,1,1,1,3,4,2\n", "middle nodes"),
    "b.bdf": ("CORD1R,3,1,2,4\nGRID,7,3,1.\n" + GRIDS, "coordinate system 3"),
    "c.bdf": (GRIDS + "CQUAD4,1,1,1,2,5,4\n=,*1,=,*1,*1,*1,*1\n", "replication"),
    "d.bdf": ("BEGIN BULK\nBEGIN SUPER=1\nENDDATA\n", "SUPER"),
    "e.bdf": (GRIDS + "CIHEX1,1,1,1,2,3,4,5,6\n", "CIHEX1"),
    "f.bdf": ("GRID*,1,,0.,0.,*A\nGRID*,2,,1.,0.,*B\n*A,1.\n*B,1.\n", "continuation"),
    "a.dat": ("VARIABLES = X, Y\n" + zone(0, ", SOLUTIONTIME=0") + zone(1, ", SOLUTIONTIME=1"), "SOLUTIONTIME"),
    "b.dat": ("VARIABLES = X, Y\nZONE NODES=3, FACES=3, ELEMENTS=1, ZONETYPE=FEPOLYGON\n", "FEPOLYGON"),
    "c.dat": ("VARIABLES = R, T\n" + zone(0), "VARIABLES"),
    "a.obj": (six("v {x} {y} 0\n") + "f 1 2 4\ncstype bezier\nsurf 0 1 0 1 2 3 5 6\nend\n", "surf"),
    "a.vtk": (VTK + f"UNSTRUCTURED_GRID\nPOINTS 6 int\n{XYZ}CELLS 1 2\n1 0\nCELL_TYPES 1\n42\n", "polyhedron"),
    "b.vtk": (VTK + f"UNSTRUCTURED_GRID\nPOINTS 6 int\n{XYZ}CELLS 1 4\n3 0 2 4\nCELL_TYPES 1\n75\n", "Bezier"),
    "c.vtk": (VTK + f"UNSTRUCTURED_GRID\nPOINTS 6 int\n{XYZ}CELLS 1 6\n5 0 2 4 1 3\nCELL_TYPES 1\n70\n", "quad5"),
    "a.msh": (GMSH.format(2.2) + "$Nodes\n0\n$EndNodes\n$Elements\n1\n1 90 0 1 2 3 4\n$EndElements\n", "third"),
    "b.msh": ("(2 2)\n(12 (0 1 1 0))\n(12 (2 1 1 1 1))\n(13 (3 1 3 3 2)(\n1 2 1 0\n2 3 1 0\n3 1 1 0\n))\n", "faces"),
    "a.wkt": ("CURVEPOLYGON (CIRCULARSTRING (0 0, 2 0, 0 0))", "CURVEPOLYGON"),
    "b.wkt": ("POLYGON Z ((0 0 0, 1 0 0, 1 1 1, 0 1 0, 0 0 0))", "plane"),
    "c.wkt": ("MULTIPOLYGON (((0 0, 1 0, 0 1, 0 0)), ((5 0, 6 0, 5 1, 5 0)))", "disconnected"),
    "a.vol": (NETGEN + "curvedelements\n1\nendmesh\n", "curvedelements"),
    "a.mesh": ("MFEM mesh v1.0\n", "MFEM"),
    "b.mesh": ("MeshVersionFormatted 2\nDimension 2\nVertices 0\nTrianglesP3 0\nEnd\n", "TrianglesP3"),
    "a.post": ("$STRUCTURE\n$COOR CYL\n1 1 0 0\n$END STRUCTURE\n", "CYL"),
    "a.f3grid": (six("G {tag} {x} {y} 0\n") + "Z B7 1 1 2 3 4 5 6 6\n", "B7"),
    "a.avs": ("1\ndata\nstep1\n", "time steps"),
    "a.xdmf": (xdmf(xdmf_grid("Triangle", "0 1 3"), xdmf_grid("Triangle", "0 2 3"), kind="Temporal"), "time"),
    "b.xdmf": (xdmf(xdmf_grid("2DSMesh", "")), "2DSMesh"),
    "c.xdmf": (xdmf(xdmf_grid("Triangle", "0 1 3"), '<xi:include href="more.xdmf"/>'), "xi:include"),
    "a.xml": ("<svg/>", "DOLFIN"),
}

# Each holds more cells than it says.
MISCOUNTED = {
    "a.off": f"OFF\n6 1 0\n{XYZ}4 0 1 4 3\n4 1 2 5 4\n",
    "a.ply": PLY + f"element face 1\nproperty list uchar int vertex_indices\nend_header\n{XYZ}4 0 1 4 3\n4 1 2 5 4\n",
    "a.vtk": VTK + f"POLYDATA\nPOINTS 6 float\n{XYZ}POLYGONS 1 5\n4 0 1 4 3\n4 1 2 5 4\n",
    "a.mesh": f"MeshVersionFormatted 2\nDimension 2\nVertices 6\n{XYZ}Quadrilaterals 1\n1 2 5 4 0\n2 3 6 5 0\nEnd\n",
    "a.vol": NETGEN.replace("surfaceelements\n2", "surfaceelements\n1"),
}


@pytest.mark.parametrize("name", WHOLE)
def test_a_file_is_read_whole(tmp_path, name):
    content = WHOLE[name]
    assert read(tmp_path, name, content).measure == pytest.approx(2)
    if isinstance(content, str):
        assert read(tmp_path, name, "\ufeff" + content.replace("\n", " \r\n")).measure == pytest.approx(2)


@pytest.mark.parametrize("name", REFUSED)
def test_a_construct_that_is_not_read_is_named_and_not_called_damage(tmp_path, name):
    content, word = REFUSED[name]
    with pytest.raises(pr.InputError) as refusal:
        read(tmp_path, name, content)
    message = str(refusal.value).replace(str(tmp_path), "")
    assert word in message
    assert "cut short" not in message


@pytest.mark.parametrize("name", MISCOUNTED)
def test_cells_beyond_a_count_are_not_dropped(tmp_path, name):
    with pytest.raises(pr.InputError, match="count|where a section should start"):
        read(tmp_path, name, MISCOUNTED[name])


def test_instances_and_coordinate_systems_put_the_mesh_in_its_place(tmp_path):
    for name, lower, upper in [("instances.inp", [0, 0], [2, 1]), ("system.bdf", [5, -1, -1], [5, 1, 1])]:
        assert np.array(read(tmp_path, name, WHOLE[name]).bounds) == pytest.approx(np.array([lower, upper]))


def test_one_planar_polygon_is_a_polygon_and_a_height_is_remembered(tmp_path):
    assert len(read(tmp_path, "a.wkt", WHOLE["holes.wkt"]).holes) == 1
    assert read(tmp_path, "a.wkt", WHOLE["part.wkt"]).dropped == (5,)


def test_included_files_are_sought_beside_the_file(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "Cells.txt").write_text("2,2,3,6\n")
    monkeypatch.chdir(tmp_path / "elsewhere")
    (tmp_path / "Nodes.txt").write_text(NODES.removeprefix("*Node\n"))
    (tmp_path / "Cells.txt").write_text("2,2,3,6,5")
    text = "*Node, input=Nodes.txt\n*Element, type=S4\n1,1,2,5,4\n*Include, input=Cells.txt\n"
    assert read(tmp_path, "a.inp", text).measure == pytest.approx(2)
    (tmp_path / "Right.bdf").write_text("CQUAD4,2,1,2,3,6,5\n")
    text = f"BEGIN BULK\n{GRIDS}CQUAD4,1,1,1,2,5,4\nINCLUDE 'Right.bdf'\nENDDATA\n"
    assert read(tmp_path, "a.bdf", text).measure == pytest.approx(2)


def test_triangle_s_files(tmp_path):
    (tmp_path / "a.node").write_text("6 2 0 1 # a\n" + six("{index} {x} {y} 1\n") + "# Generated by triangle\n")
    assert read(tmp_path, "a.ele", "2 3 1\n0 0 2 5 0.5\n1 0 5 3 0.5\n").measure == pytest.approx(2)


@pytest.mark.parametrize(("count", "tail"), [(2, b""), (0, b""), (1, b""), (2, bytes(100)), (2, b"endsolid a\n")])
def test_a_binary_stl_whose_count_or_end_is_off(tmp_path, count, tail):
    facets = [struct.pack("<12fH", 0, 0, 0, 0, 0, 0, *corner, 2, 1, 0, 0) for corner in ([2, 0, 0], [0, 1, 0])]
    content = b"solid".ljust(80) + struct.pack("<I", count) + b"".join(facets) + tail
    assert read(tmp_path, "a.stl", content).measure == pytest.approx(2)


@pytest.mark.parametrize("order", ["<", ">", None])
@pytest.mark.parametrize("faces", [[[0, 1, 4, 3], [1, 2, 5, 4]], [[0, 1, 4], [1, 2, 5, 4], [0, 4, 3]]])
def test_ply_with_any_elements_and_properties_in_any_order(tmp_path, order, faces):
    encoding = {"<": "binary_little_endian", ">": "binary_big_endian", None: "ascii"}[order]
    header = (
        f"ply\nformat {encoding} 1.0\ncomment end_header\nelement material 1\nproperty list uchar float values\n"
        f"element face {len(faces)}\nproperty uchar red\nproperty list uint16 int vertex_indices\n"
        "property list uchar float texcoord\nelement vertex 6\nproperty float z\nproperty int quality\n"
        "property short y\nproperty double x\nend_header\n"
    )
    records = [("B2f", [2, 7, 7])]
    records += [(f"BH{len(face)}iB2f", [9, len(face), *face, 2, 7, 7]) for face in faces]
    records += [("fihd", [3, x * y, y, x]) for x, y in SIX]
    rows = [
        struct.pack(order + code, *row) if order else f"{' '.join(map(str, row))}\n".encode() for code, row in records
    ]
    domain = read(tmp_path, "a.ply", header.encode() + b"".join(rows))
    assert (domain.measure, domain.bounds[1].tolist(), domain.dropped) == (pytest.approx(2), [2, 1], (3,))


COMPRESSORS = {
    "ZLib": zlib.compress,
    "LZMA": lzma.compress,
    "LZ4": lambda block: lz4.block.compress(block, store_size=False),
}


def vtu(lefts, form, compressor=None, order="<", size="u4"):
    """A piece for each of these left ends. It has a unit square, and beside it a ghost of another."""
    appended = bytearray()

    def array(name, dtype, values):
        content = np.array(values, order + dtype).tobytes()
        counts = [len(content)]
        if compressor:
            blocks = [COMPRESSORS[compressor](content[start : start + 32]) for start in range(0, len(content), 32)]
            counts = [len(blocks), 32, len(content) % 32, *map(len, blocks)]
            content = b"".join(blocks)
        parts = [np.array(counts, order + size).tobytes(), content]
        encoded = b"".join(parts if form == "raw" else map(base64.b64encode, parts))
        kind = {"f8": "Float64", "i4": "Int32", "u1": "UInt8"}[dtype]
        start = f'<DataArray Name="{name}" type="{kind}" NumberOfComponents="{3 if name == "Points" else 1}"'
        if form == "binary":
            return f'{start} format="binary">\n{encoded.decode()}\n<InformationKey/></DataArray>'
        appended.extend(encoded)
        return f'{start} format="appended" offset="{len(appended) - len(encoded)}"/>'

    pieces = [
        f'<Piece NumberOfPoints="6" NumberOfCells="2"><CellData>{array("vtkGhostType", "u1", [0, 1])}</CellData>'
        f"<Points>{array('Points', 'f8', [(left + x, y, 0) for x, y in SIX])}</Points>"
        f"<Cells>{array('connectivity', 'i4', [0, 1, 4, 3, 1, 2, 4, 5])}{array('offsets', 'i4', [4, 8])}"
        f"{array('types', 'u1', [9, 8])}</Cells></Piece>"
        for left in lefts
    ]
    options = f'byte_order="{"Little" if order == "<" else "Big"}Endian" header_type="UInt{8 * int(size[1])}"'
    options += f' compressor="vtk{compressor}DataCompressor"' if compressor else ""
    text = f'<VTKFile type="UnstructuredGrid" {options}><UnstructuredGrid>{"".join(pieces)}</UnstructuredGrid>'
    tail = f'<AppendedData encoding="{form}">\n_'.encode() + appended + b"\n</AppendedData>" if appended else b""
    return text.encode() + tail + b"</VTKFile>"


@pytest.mark.parametrize("form", ["binary", "raw", "base64"])
@pytest.mark.parametrize("compressor", [None, *COMPRESSORS])
@pytest.mark.parametrize(("order", "size"), [("<", "u4"), (">", "u8")])
def test_vtu_in_pieces_with_ghosts_in_every_encoding(tmp_path, form, compressor, order, size):
    assert read(tmp_path, "a.vtu", vtu([0, 1], form, compressor, order, size)).measure == pytest.approx(2)


def test_pvtu_and_vtp(tmp_path):
    for left in (0, 1):
        (tmp_path / f"{left}.vtu").write_bytes(vtu([left], "raw"))
    pieces = '<PUnstructuredGrid><Piece Source="0.vtu"/><Piece Source="1.vtu"/></PUnstructuredGrid>'
    assert read(tmp_path, "a.pvtu", f'<VTKFile type="PUnstructuredGrid">{pieces}</VTKFile>').measure == pytest.approx(2)
    array = '<DataArray type="Int32" Name="{}" format="ascii">{}</DataArray>'.format
    piece = (
        f"<Points>{array('', XYZ)}</Points><Strips>{array('connectivity', '0 3 1 4 2 5')}{array('offsets', 6)}</Strips>"
    )
    text = f'<VTKFile type="PolyData"><PolyData><Piece NumberOfPoints="6">{piece}</Piece></PolyData></VTKFile>'
    assert read(tmp_path, "a.vtp", text).measure == pytest.approx(2)


def test_cgns_with_several_zones_and_sections(tmp_path):
    points, cells = grid("hexahedron", 2)
    with h5py.File(tmp_path / "a.cgns", "w") as store:
        for axis, name in enumerate("XYZ"):
            store[f"Case/Left/GridCoordinates/Coordinate{name}/ data"] = points[:, axis]
            store[f"Case/Right/GridCoordinates/Coordinate{name}/ data"] = np.indices((3, 3, 3))[2 - axis] / 2 + (
                axis == 0
            )
        store["Case/Right/ZoneType/ data"] = np.frombuffer(b"Structured", "i1")
        for name, code, first, rows in [("A", 17, 1, cells[:4] + 1), ("B", 20, 5, np.insert(cells[4:] + 1, 0, 17, 1))]:
            store[f"Case/Left/{name}/ data"] = [code, 0]
            store[f"Case/Left/{name}/ElementRange/ data"] = [first, first + 3]
            store[f"Case/Left/{name}/ElementConnectivity/ data"] = rows.ravel()
    assert pr.read_domain(tmp_path / "a.cgns").measure == pytest.approx(2)


def test_moab_s_nodes_need_not_count_from_one(tmp_path):
    with h5py.File(tmp_path / "a.h5m", "w") as store:
        store["tstt/nodes/coordinates"] = np.array(SIX, dtype=float)
        store["tstt/nodes/coordinates"].attrs["start_id"] = 2
        store["tstt/elements/Quad4/connectivity"] = [[2, 4, 7, 5]]
    assert pr.read_domain(tmp_path / "a.h5m").measure == pytest.approx(2)


def medit(keyword, points, cells):
    def section(name, rows):
        return f" {name}\n {len(rows)}\n" + "".join(" ".join(map(str, row)) + " 1\n" for row in rows.tolist())

    head = f" MeshVersionFormatted 2\n Dimension\n {points.shape[1]}\n"
    return head + section("Vertices", points) + section(keyword, cells + 1) + " End\n"


@pytest.mark.parametrize(
    ("keyword", "name"),
    [("Quadrilaterals", "quad8"), ("Quadrilaterals", "quad9"), ("Hexahedra", "hexahedron27"), ("Prisms", "wedge18")],
)
def test_second_order_cells_under_a_first_order_keyword_of_medit(tmp_path, keyword, name):
    points, cells = grid(name)
    points[:, 1] *= 1 + 0.3 * points[:, 0] ** 2  # The corners alone give 1.1125.
    assert read(tmp_path, "curved.mesh", medit(keyword, points, cells)).measure == pytest.approx(1.1, rel=1e-3)


def test_third_order_cells_under_a_first_order_keyword_of_medit(tmp_path):
    with pytest.raises(pr.InputError, match="Quadrilaterals with 16 nodes"):
        read(tmp_path, "cubic.mesh", medit("Quadrilaterals", grid("quad", 3)[0], np.arange(16)[None]))
