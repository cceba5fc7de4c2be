import csv
import gzip
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import meshio
import numpy as np
import pytest
from mesh_making import grid

import poissonref as pr

CORPUS = Path(os.environ.get("POISSONREF_MESH_CORPUS", "no corpus"))
MANIFEST = CORPUS / "manifest.tsv"
ROWS = list(csv.DictReader(MANIFEST.read_text().splitlines(), delimiter="\t")) if MANIFEST.exists() else []

FORMATS = [
    *[(".msh", "triangle", {"file_format": name, "binary": b}) for name in ("gmsh", "gmsh22", "ansys") for b in (0, 1)],
    *[(".vtk", "triangle", {"file_format": name, "binary": b}) for name in ("vtk", "vtk42") for b in (0, 1)],
    *[(suffix, "triangle", {"binary": b}) for suffix in (".vtu", ".ply", ".stl") for b in (0, 1)],
    *[(suffix, "triangle", {}) for suffix in (".off", ".obj", ".inp", ".mesh", ".meshb", ".xdmf", ".bdf", ".avs")],
    *[(suffix, "triangle", {}) for suffix in (".dat", ".mdpa", ".post", ".vol", ".vol.gz", ".med", ".h5m", ".wkt")],
    *[(suffix, "tetra", {}) for suffix in (".xml", ".f3grid", ".node", ".cgns", ".su2", ".b8.ugrid", ".hmf")],
]
# These have neither counts nor an end mark, so a file cut between two cells is a whole file of fewer cells.
OPEN_ENDED = (".obj", ".inp", ".f3grid")


def written(folder, suffix, name, options):
    points, cells = grid(name, 3 if name == "triangle" else 2)
    points = np.pad(points, [(0, 0), (0, 3 - points.shape[1])])
    meshio.Mesh(points, [(name, cells)]).write(folder / f"part{suffix}", **options)
    return folder / f"part{suffix}"


@pytest.mark.parametrize("row", ROWS, ids=[row["file"] for row in ROWS])
def test_the_corpus_does_what_its_manifest_says(row, capfd):
    if row["expect"] == "ok":
        domain = pr.read_domain(CORPUS / row["file"])
        assert (domain.dim, domain.ambient) == (int(row["dim"]), int(row["ambient"]))
        assert domain.measure == pytest.approx(float(row["measure"]), rel=1e-6)
        assert domain.contains([row["inside_a"].split(), row["inside_b"].split()]).all()
    else:
        with pytest.raises(pr.InputError, match=f"The mesh is {row['expect'].removeprefix('refuse:')}:"):
            pr.read_domain(CORPUS / row["file"])
    assert capfd.readouterr() == ("", "")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("suffix", "name", "options"), FORMATS, ids=str)
def test_a_file_that_is_cut_short_is_refused_in_silence(tmp_path, capfd, suffix, name, options):
    file = written(tmp_path, suffix, name, options)
    capfd.readouterr()
    assert pr.read_domain(file).measure == pytest.approx(1)
    for part in [file, *([file.with_suffix(".ele")] if suffix == ".node" else [])]:
        content = part.read_bytes()
        for size in sorted({*range(0, len(content), len(content) // 25), *range(len(content) - 12, len(content))}):
            part.write_bytes(content[:size])
            try:
                measure = pr.read_domain(file).measure
            except pr.InputError:
                continue
            assert measure == pytest.approx(1) or suffix in OPEN_ENDED, content[:size][-60:]
        part.write_bytes(content)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("suffix", [".vtk", ".meshb", ".vol.gz", ".obj", ".node"])
def test_suffixes_in_upper_case(tmp_path, suffix):
    written(tmp_path, suffix, "tetra" if suffix == ".node" else "triangle", {})
    for file in list(tmp_path.iterdir()):
        file.rename(tmp_path / file.name.upper())
    assert pr.read_domain(tmp_path / f"PART{suffix.upper()}").measure == pytest.approx(1)


@pytest.mark.parametrize("name", ["wedge15", "wedge18", "pyramid13", "hexahedron27"])
def test_second_order_cells_in_files(tmp_path, name):
    points, cells = grid(name, 1)
    points[:, 2] *= 1 + 0.2 * points[:, 0]
    code = {"wedge15": 26, "wedge18": 32, "pyramid13": 27, "hexahedron27": 29}[name]
    lines = ["# vtk DataFile Version 4.2", "part", "ASCII", "DATASET UNSTRUCTURED_GRID", f"POINTS {len(points)} double"]
    lines += [" ".join(map(str, point)) for point in points] + [f"CELLS {len(cells)} {cells.size + len(cells)}"]
    lines += [" ".join(map(str, [len(cell), *cell])) for cell in cells] + [f"CELL_TYPES {len(cells)}"]
    (tmp_path / "part.vtk").write_text("\n".join(lines + [str(code)] * len(cells)) + "\n")
    assert pr.read_domain(tmp_path / "part.vtk").measure == pytest.approx(1.1)


ELL = ["2 0 0", "2 1 0", "1 1 0", "1 2 0", "0 2 0", "0 0 0"]
FACET = "FACET NORMAL 0 0 1\n OUTER LOOP\n  VERTEX 0 0 0\n\n  VERTEX 3 0 0\n  VERTEX 0 2.E0 0\n ENDLOOP\nENDFACET\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("concave.obj", "# é\nmtllib none\nv " + "\nv ".join(ELL) + "\nvt 0 0\nvn 0 0 1\nf 1/1/1 2//1 3 \\\n4 5 6"),
        ("relative.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf -3 -2 -1\nv 1 0 0 1 1 1\nv 0 1 0\nv 3 3 0\nf -3 -2 -1 # end\n"),
        ("curve.obj", "v 0 0 0\nv 1 0 0\nv 1 2 0\nl 1 2 3\n"),
        (
            "comments.off",
            "# made by hand\nCOFF\n6  1 0 # counts\n\n" + " 9 9 9\n".join(ELL) + "\n6 0 1 2 3 4 5 255 0 0",
        ),
        ("one_line.off", "OFF3 1 0\n0 0 0\n3 0 0\n0 2 0\n3 0 1 2\n"),
        ("upper.stl", f"SOLID vertex part\n{FACET}ENDSOLID\n"),
        ("marked.inp", "*Node\n1, 0, 0\n2, 3, 0\n3, 0, 2\n*Element, type=CPS3\n1, 1, 2, 3\n"),
    ],
)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("latin-1", "\r")])
def test_text_formats_as_they_really_come(tmp_path, name, text, encoding, newline):
    (tmp_path / name).write_text(text, encoding=encoding, newline=newline)
    assert pr.read_domain(tmp_path / name).measure == pytest.approx(3)


def test_a_binary_stl_may_start_with_solid(tmp_path):
    file = written(tmp_path, ".stl", "triangle", {"binary": True})
    file.write_bytes(b"solid" + file.read_bytes()[5:])
    assert pr.read_domain(file).measure == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.msh", b"", "empty"),
        ("a.stl", b"solid a\nendsolid a\n", "empty"),
        ("a.obj", b"v 0 0 0\n", "empty"),
        ("a.inp", b"*Heading\n", "empty"),
        ("a.mhs", b"1", "names no mesh format"),
        ("a.ply", b"ply\nformat ascii 1.0\n", "cut short"),
        ("a.vol.gz", gzip.compress(b"mesh3d\ndimension\n3\npoints\n", mtime=0), "cut short"),
        ("a.obj", "v 0 0 0\n".encode("utf-16"), "UTF-16"),
        ("a.gpkg", b"{}", "names no mesh format"),
        ("a.wkt", b"POLYGON EMPTY", "empty"),
        ("a.wkt", b"GEOMETRYCOLLECTION (" * 10**5, "brackets"),
        ("a.inp", b"*Include, input=a.inp\n", "includes itself"),
        ("a.bdf", b"INCLUDE 'absent.bdf'\n", "absent.bdf"),
        ("a.msh", b"$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n99999999999999\n", "ends too soon"),
        ("a.vtk", b"# vtk\n\nASCII\nDATASET STRUCTURED_POINTS\nDIMENSIONS 9999 9999 9999\n", "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_files_without_a_domain(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(pr.InputError, match=message):
        pr.read_domain(tmp_path / name)


def test_paths_that_are_no_file(tmp_path):
    for path in (tmp_path, tmp_path / "absent.msh", None):
        with pytest.raises(pr.InputError, match="Cannot read"):
            pr.read_domain(path)


def test_threads_read_at_once(tmp_path):
    files = [written(tmp_path, suffix, "triangle", {}) for suffix in (".vtk", ".med", ".xdmf", ".inp")]
    with ThreadPoolExecutor(4) as pool:
        assert [domain.measure for domain in pool.map(pr.read_domain, files * 2)] == pytest.approx([1] * 8)


def test_reading_leaves_meshio_as_it_was(tmp_path):
    def state():
        modules = {name: dict(vars(module)) for name, module in sys.modules.items() if name.startswith("meshio")}
        return modules, dict(meshio._mesh.topological_dimension)

    files = [written(tmp_path, suffix, "triangle", {}) for suffix in (".vtu", ".msh", ".inp")]
    before = state()
    for file in files:
        pr.read_domain(file)
    assert state() == before
    assert "open" not in vars(meshio._files)


@pytest.mark.parametrize("suffix", [".vtu", ".vtk", ".inp", ".bdf", ".avs", ".vol", ".med", ".mesh", ".b8.ugrid"])
def test_a_file_gives_the_simplices_that_meshio_s_cells_do(tmp_path, suffix):
    """Seeded samples and stored studies depend on the order of the simplices and of their vertices."""
    points, wedges = grid("wedge")
    others, boxes = grid("hexahedron", seed=1)
    cells = [("wedge", wedges[:5]), ("hexahedron", boxes + len(points)), ("wedge", wedges[5:])]
    cells = cells if suffix not in (".med", ".b8.ugrid") else [cells[1], ("wedge", wedges)]
    meshio.Mesh(np.concatenate([points, others + [0, 1, 0]]), cells).write(tmp_path / f"part{suffix}")
    theirs = meshio.read(tmp_path / f"part{suffix}")
    expected = pr.Mesh(theirs.points, [(block.type, block.data) for block in theirs.cells])
    assert pr.read_domain(tmp_path / f"part{suffix}").same_as(expected)


@pytest.mark.parametrize("binary", [False, True])
def test_gmsh_s_version_4_0(tmp_path, binary):
    meshio.gmsh.write(tmp_path / "a.msh", meshio.read(written(tmp_path, ".vtu", "tetra", {})), "4.0", binary)
    assert pr.read_domain(tmp_path / "a.msh").measure == pytest.approx(1)


def test_exodus(tmp_path):
    pytest.importorskip("netCDF4")
    assert pr.read_domain(written(tmp_path, ".exo", "tetra", {})).measure == pytest.approx(1)


def test_a_gmsh_file_with_only_some_cells_in_physical_groups(tmp_path):
    (tmp_path / "part.msh").write_text(
        "$MeshFormat\n4.1 0 8\n$EndMeshFormat\n"
        "$Entities\n0 1 1 0\n1 0 0 0 3 0 0 0 0\n1 0 0 0 3 2 0 1 7 0\n$EndEntities\n"
        "$Nodes\n1 3 1 3\n2 1 0 3\n1\n2\n3\n0 0 0\n3 0 0\n0 2 0\n$EndNodes\n"
        "$Elements\n2 2 1 2\n1 1 1 1\n1 1 2\n2 1 2 1\n2 1 2 3\n$EndElements\n"
    )
    assert pr.read_domain(tmp_path / "part.msh").measure == pytest.approx(3)


@pytest.mark.parametrize("suffix", [".obj", ".inp"])
def test_a_format_without_an_end_mark_is_refused_when_cut_within_a_line(tmp_path, suffix):
    file = written(tmp_path, suffix, "triangle", {})
    file.write_text("\n".join(file.read_text().splitlines()[:-6]))
    with pytest.raises(pr.InputError, match="cut short"):
        pr.read_domain(file)
