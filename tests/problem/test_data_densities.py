"""Densities that are given by values: on a grid, in an image, or on a mesh."""

import struct
from pathlib import Path

import matplotlib.pyplot as plt
import meshio
import numpy as np
import pytest
from exact import relative_l1
from mesh_making import grid
from PIL import Image

import poissonref as pr
from poissonref.problem.identity.likeness import same_problem

SQUARE = pr.Box([0, 0], [1, 1])
PAIR = pr.Sources([[0.2, 0.3], [0.8, 0.55]], [1, -1])
POINTS = SQUARE.scattered(300)
LABELS = "[labels]\npoints = [[0.2, 0.3], [0.8, 0.55]]\nvalues = [1, -1]\n"
BOX = '[domain]\nshape = "box"\nlower = [0, 0]\nupper = [1, 1]\n'


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def loaded(density, domain=BOX):
    Path("problem.toml").write_text(f"[density]\n{density}\n{domain}{LABELS}")
    return pr.Problem.load("problem.toml")


def distance(problem, formula, tol=1e-6, domain=SQUARE):
    """From the solution with the formula as its density."""
    points = domain.scattered(300)
    truth = pr.solve(pr.Problem(domain, problem.sources, formula), tol / 10)
    return relative_l1(pr.solve(problem, tol)(points), truth(points))


def pixel_centres(count):
    """x and y, in the rows and columns of an image of the unit square."""
    t = (np.arange(count) + 0.5) / count
    return np.meshgrid(t, t[::-1])


def test_smooth_values_give_the_solution_of_their_formula():
    x, y = np.meshgrid(np.linspace(0, 1, 65), np.linspace(0, 1, 49), indexing="ij")
    np.save("rho.npy", 2 + np.sin(3 * x + y))
    problem = loaded('file = "rho.npy"')
    assert problem.density_field.data.interpolation == "spline"
    assert distance(problem, "2 + sin(3*x + y)") < 1e-6


@pytest.mark.parametrize("count", [200, 9000])
def test_values_may_be_smooth_along_one_axis_only(count):
    x, y = np.meshgrid(np.linspace(0, 1, count), np.linspace(0, 1, 5), indexing="ij")
    grid = pr.GridDensity(np.exp(np.sin(5 * x) + abs(y - 0.25)), [0, 0], [1, 1])
    problem = pr.Problem(SQUARE, PAIR, grid)
    assert grid.interpolation == "spline × linear"
    assert distance(problem, "exp(sin(5*x) + abs(y - 0.25))") < 1e-6
    pr.solve(problem, 1e-2).save("u.npz")
    assert np.array_equal(pr.Reference.load("u.npz").problem.density(POINTS), problem.density(POINTS))


def test_values_may_vanish_on_the_boundary():
    x, y = np.meshgrid(*[np.linspace(-1, 1, 21)] * 2, indexing="ij")
    disk = pr.Ball([0, 0], 1)
    problem = pr.Problem(disk, PAIR, pr.GridDensity(1 - x**2 - y**2, [-1, -1], [1, 1]))
    assert distance(problem, "1 - x^2 - y^2", domain=disk) < 1e-6


def test_a_tiff_of_counts_holds_values_however_small_they_are():
    Image.fromarray(np.array([[1, 200], [1, 200]], np.int32)).save("counts.tif")
    assert pr.GridDensity.read("counts.tif", [0, 0], [1, 1])([[0.25, 0.5], [0.75, 0.5]]) == pytest.approx([1, 200])
    with pytest.raises(pr.InputError, match="values themselves"):
        pr.GridDensity.read("counts.tif", [0, 0], [1, 1], black=1, white=2)


def test_an_image_of_a_smooth_function_is_within_its_rounding():
    x, y = pixel_centres(256)
    Image.fromarray(np.rint(255 * (1 + np.sin(3 * x + y**2)) / 2).astype(np.uint8)).save("rho.png")
    problem = loaded('file = "rho.png"\nblack = 1\nwhite = 3')
    assert problem.density_field.data.intervals <= 8
    assert distance(problem, "2 + sin(3*x + y^2)") < 1 / 255


@pytest.mark.parametrize(
    "domain", [SQUARE, pr.Ball([0.5, 0.5], 0.5), pr.Polygon([[0, 0], [1, 0], [1, 0.875], [0, 0.625]])]
)
def test_an_edge_between_two_shades_is_a_ramp_of_one_pixel(domain):
    x, _ = pixel_centres(20)
    Image.fromarray(x > 0.4).save("rho.png")
    problem = pr.Problem(domain, PAIR, pr.GridDensity.read("rho.png", [0, 0], [1, 1], black=1, white=5))
    assert distance(problem, "5^min(max(20*(x - 0.375), 0), 1)", domain=domain) < 1e-6


@pytest.mark.parametrize("dim", [1, 3])
def test_a_coarse_grid_on_an_interval_and_in_a_cube(dim):
    box = pr.Box([0] * dim, [1] * dim)
    values = np.multiply.outer([1, 3, 3, 1], np.ones((2,) * (dim - 1)))
    problem = pr.Problem(box, pr.Sources([[0.2] * dim, [0.9] * dim], [1, -1]), pr.GridDensity(values, *box.bounds))
    tol = 1e-9 if dim == 1 else 1e-2
    assert distance(problem, "3^min(3*x, 1, 3 - 3*x)", tol, box) < tol


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P", "LA", "I;16"])
def test_an_image_lies_as_it_is_shown(mode):
    shades = np.array([[255, 0, 0], [0, 0, 0]], np.uint8)
    image = Image.fromarray(shades * np.uint16(257)) if mode == "I;16" else Image.fromarray(shades).convert(mode)
    image.save("rho.png")
    density = pr.GridDensity.read("rho.png", [0, 0], [3, 2], black=1, white=4)
    assert density([[0.5, 1.5], [0, 2], [0.5, 0.5], [2.5, 1.5], [1, 1.5]]) == pytest.approx([4, 4, 1, 1, 2])


def test_two_colours_count_as_black_and_white():
    plt.imsave("rho.png", [[1, 0], [0, 0]])
    assert pr.GridDensity.read("rho.png", [0, 0], [1, 1], black=1, white=4)([[0, 1], [1, 0]]) == pytest.approx([4, 1])


def test_noise_is_refused_with_a_remedy_that_works():
    values = np.random.default_rng(0).uniform(1, 2, (200, 200))
    with pytest.raises(pr.ConvergenceError, match="not smooth.*Smooth them with intervals"):
        pr.solve(pr.Problem(SQUARE, PAIR, pr.GridDensity(values, [0, 0], [1, 1])))
    assert distance(pr.Problem(SQUARE, PAIR, pr.GridDensity(values, [0, 0], [1, 1], intervals=2)), "1", 1e-4) < 0.02


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('file = "grey.png"', "needs `black` and `white`"),
        ('file = "grey.png"\nblack = 0\nwhite = 1', "must be positive and finite"),
        ('file = "grey.png"\nblack = 1\nwhite = 2\nupper = [1, 0.5]', "does not reach the point"),
        ('file = "grey.png"\nblak = 1', "Unknown key 'blak' in \\[density\\].*black"),
        ('file = "colours.png"\nblack = 1\nwhite = 2', "neither grey nor"),
        ('file = "clear.png"\nblack = 1\nwhite = 2', "transparent"),
        ('file = "cut.png"\nblack = 1\nwhite = 2', "no whole image"),
        ('file = "cut.npy"', "no whole array"),
        ('file = "line.npy"', "one axis for each coordinate"),
        ('field = "rho"', "names no `mesh`"),
        ("", "needs a 'file'"),
    ],
)
def test_bad_grids_are_refused_by_name(table, message):
    Image.fromarray(np.uint8(255 * np.eye(8))).save("grey.png")
    Image.fromarray(np.arange(192, dtype=np.uint8).reshape(8, 8, 3)).save("colours.png")
    Image.new("RGBA", (8, 8)).save("clear.png")
    np.save("line.npy", np.ones(50))
    Path("cut.png").write_bytes(Path("colours.png").read_bytes()[:-30])
    Path("cut.npy").write_bytes(Path("line.npy").read_bytes()[:-8])
    with pytest.raises(pr.InputError, match=message):
        loaded(table)


@pytest.mark.parametrize(("name", "suffix"), [("triangle", "xdmf"), ("quad", "vtk"), ("triangle6", "vtu")])
def test_values_on_the_points_and_cells_of_a_file(name, suffix):
    points, cells = grid(name, 4)
    is_left = points[cells].mean(axis=1)[:, 0] < 0.5
    mesh = meshio.Mesh(
        np.pad(points, ((0, 0), (0, 1))),
        [("line", cells[:3, :2]), (name, cells)],
        point_data={"slope": 1 + points @ [1, 2]},
        cell_data={"part": [np.zeros(3, int), np.where(is_left, 7, 3)]},
    )
    mesh.write(f"mesh.{suffix}")
    domain = f'[domain]\nmesh = "mesh.{suffix}"\n'
    assert distance(loaded('field = "slope"', domain), "1 + x + 2*y") < 1e-6
    assert distance(loaded('field = "part"\nregions = {7 = 1, 3 = 4}', domain), "where(x < 0.5, 1, 4)") < 1e-6
    for table, message in [
        ('field = "slop"', "no array 'slop'.*slope"),
        ('field = "part"\nregions = {7 = 1}', "no value in the cell"),
        ('field = "part"\nregions = {7 = 1, 3 = 1, 4 = 1}', "no region '4'"),
    ]:
        with pytest.raises(pr.InputError, match=message):
            loaded(table, domain)


def gmsh_file(version, binary):
    """Two triangles of the unit square, with tags out of order. The data are 1 + x + 2y, and 5 and 6 on the cells."""

    def row(kinds, *numbers):
        return struct.pack(f"<{kinds}", *numbers) if binary else " ".join(map(str, numbers)).encode() + b"\n"

    nodes = {9: (0, 0, 0), 4: (1, 0, 0), 7: (1, 1, 0), 2: (0, 1, 0)}
    elements = [(30, 11, (9, 4, 7)), (20, 12, (9, 7, 2))]
    sections = {"MeshFormat": f"{version} {int(binary)} 8\n".encode() + (row("i", 1) if binary else b"")}
    sections["PhysicalNames"] = b'3\n1 11 "wall"\n2 11 "lower part"\n2 12 "upper"\n'
    if version == 2.2:
        sections["Nodes"] = b"4\n" + b"".join(row("iddd", tag, *point) for tag, point in nodes.items())
        rows = [
            row("3i6i", 2, 1, 2, tag, group, 1, *cell) if binary else row("", tag, 2, 2, group, 1, *cell)
            for tag, group, cell in elements
        ]
        sections["Elements"] = b"2\n" + b"".join(rows)
    else:
        surfaces = [row("i6dQiQ", tag, 0, 0, 0, 1, 1, 0, 1, group, 0) for tag, group, _ in elements]
        sections["Entities"] = row("4Q", 1, 0, 2, 0) + row("i3dQ", 1, 0, 0, 0, 0) + b"".join(surfaces)
        places = b"".join(row("3d", *point) for point in nodes.values())
        sections["Nodes"] = row("4Q", 1, 4, 2, 9) + row("3iQ", 2, 30, 0, 4) + row("4Q", *nodes) + places
        blocks = [row("3iQ", 2, tag, 2, 1) + row("4Q", tag, *cell) for tag, _, cell in elements]
        sections["Elements"] = row("4Q", 2, 2, 20, 30) + b"".join(blocks)
    at_nodes = [row("id", tag, 1 + x + 2 * y) for tag, (x, y, _) in sorted(nodes.items())]
    sections["NodeData"] = b'1\n"slope"\n1\n0.0\n3\n0\n1\n4\n' + b"".join(at_nodes)
    sections["ElementData"] = b'1\n"steps"\n1\n0.0\n3\n0\n1\n2\n' + row("id", 20, 6) + row("id", 30, 5)
    return b"".join(b"$%b\n%b\n$End%b\n" % (name.encode(), body, name.encode()) for name, body in sections.items())


@pytest.mark.parametrize("version", [2.2, 4.1])
@pytest.mark.parametrize("binary", [False, True])
def test_groups_and_data_of_gmsh_go_by_their_tags(version, binary):
    Path("mesh.msh").write_bytes(gmsh_file(version, binary))
    points = [[0.75, 0.25], [0.25, 0.5]]
    assert pr.MeshDensity.read("mesh.msh", "slope")(points) == pytest.approx([2.25, 2.25])
    assert pr.MeshDensity.read("mesh.msh", "slope")([[1, 0], [0, 1]]) == pytest.approx([2, 3])
    assert pr.MeshDensity.read("mesh.msh", "steps")(points) == pytest.approx([5, 6])
    assert pr.MeshDensity.read("mesh.msh", regions={"lower part": 2, 12: 3})(points) == pytest.approx([2, 3])
    with pytest.raises(pr.InputError, match="no region 'wall'"):
        pr.MeshDensity.read("mesh.msh", regions={"wall": 2, 12: 3})


def on_cells(last):
    points, cells = grid("triangle", 2)
    density = pr.MeshDensity(points, {"triangle": cells}, on_cells=[1, 1, 1, 1, 1, 1, 1, last])
    return pr.Problem(density.domain, PAIR, density)


def on_a_grid(last):
    return pr.Problem(SQUARE, PAIR, pr.GridDensity([[1, 2, 1], [2, 1, last]], [0, 0], [1, 1], pixels=True))


@pytest.mark.parametrize("make", [on_cells, on_a_grid])
def test_data_are_saved_whole_and_recognised(make):
    problem = make(1.5)
    reference = pr.solve(problem, 1e-4)
    reference.save("u.npz")
    stored = pr.Reference.load("u.npz")
    assert np.array_equal(stored(POINTS), reference(POINTS))
    assert np.array_equal(stored.problem.density(POINTS), problem.density(POINTS))
    assert same_problem(stored.problem, make(1.5)) and stored.problem.fingerprint == problem.fingerprint
    assert not same_problem(stored.problem, make(1.501)) and make(1.501).fingerprint != problem.fingerprint

    nodes, masses = problem.quadrature(4000)
    assert problem.sample(40_000).mean(axis=0) == pytest.approx(masses @ nodes, abs=0.006)


def mixed_faces(suffix):
    """A triangle, a square and a triangle in a row, with the values 1, 2 and 3. The VTK file has two pieces."""
    points = [[0, 0, 0], [1, 0, 0], [2, 0, 0], [3, 0, 0], [1, 1, 0], [2, 1, 0]]
    faces = {1: [0, 1, 4], 2: [1, 2, 5, 4], 3: [2, 3, 5]}
    if suffix == "ply":
        header = "ply\nformat binary_little_endian 1.0\nelement vertex 6\n"
        header += "".join(f"property float {axis}\n" for axis in "xyz")
        header += "element face 3\nproperty list uchar int vertex_indices\nproperty float Rho\nend_header\n"
        records = [struct.pack(f"<B{len(face)}if", len(face), *face, value) for value, face in faces.items()]
        return header.encode() + np.array(points, "<f4").tobytes() + b"".join(records)

    def array(name, values):
        return f'<DataArray type="Int64" Name="{name}">{" ".join(map(str, np.ravel(values)))}</DataArray>'

    def piece(values):
        nodes = array("connectivity", np.concatenate([faces[value] for value in values]))
        ends = array("offsets", np.cumsum([len(faces[value]) for value in values]))
        body = f"<Points>{array('x', points)}</Points><Polys>{nodes}{ends}</Polys>"
        return f'<Piece NumberOfPoints="6">{body}<CellData>{array("Rho", values)}</CellData></Piece>'

    return f'<VTKFile type="PolyData"><PolyData>{piece([3])}{piece([1, 2])}</PolyData></VTKFile>'.encode()


@pytest.mark.parametrize("suffix", ["ply", "vtp"])
def test_values_stay_with_faces_of_several_kinds(suffix):
    Path(f"a.{suffix}").write_bytes(mixed_faces(suffix))
    density = pr.MeshDensity.read(f"a.{suffix}", "Rho")
    assert list(density([[0.9, 0.1], [1.5, 0.4], [2.1, 0.1]])) == [1, 2, 3]


def test_values_on_a_mesh_need_that_mesh():
    with pytest.raises(pr.InputError, match="another mesh"):
        pr.Problem(SQUARE, PAIR, on_cells(2).density_field.data)


@pytest.mark.parametrize("shape", [(12, 12), (20, 13), (40, 20), (200, 14)])
def test_a_step_along_the_short_axis_of_a_grid_does_not_ring(shape):
    values = np.ones(shape)
    values[:, 5:8] = 10
    problem = pr.Problem(pr.Box([0, 0], [1, 1]), pr.Measure(density="0"), pr.GridDensity(values, [0, 0], [1, 1]))
    density = problem.density(np.random.default_rng(0).random((2000, 2)))
    assert density.max() / density.min() == pytest.approx(10)
