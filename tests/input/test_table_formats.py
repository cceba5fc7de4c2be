"""Tables in other encodings and formats than UTF-8 text and NumPy's."""

import bz2
import gzip
import io
import json
import pickle
import struct
import sys
import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pandas
import pytest
from click.testing import CliRunner
from scipy.io import savemat
from scipy.sparse import csc_array

import poissonref as pr
from poissonref.cli.main import main
from poissonref.io import formats
from poissonref.io.tables import read_labels, read_points, read_solution

OCTAVE = Path(__file__).parents[1] / "data" / "octave"
POINTS = np.array([[0.125, 0.25], [0.5, 0.75], [0.7, 1 / 3], [0.9, 0.1]])
NAMES = ["big dog", "été", "big dog", "cat"]
LABELS = pandas.DataFrame(POINTS, columns=["x", "y"]).assign(**{"class": NAMES})
SQUARE = '[domain]\nshape = "box"\nlower = [0, 0]\nupper = [1, 1]\n'


def save_version_7_3(file, variables):
    """MATLAB's layout: arrays with their axes reversed, text as 16-bit codes, and cells as references."""

    def store(group, name, value):
        if isinstance(value, dict):
            node, kind = group.create_group(name), "struct"
            for field, item in value.items():
                store(node, field, item)
        elif isinstance(value, str):
            node, kind = group.create_dataset(name, data=np.array([list(map(ord, value))], "<u2").T), "char"
        elif np.asarray(value).dtype == object:
            contents = group.file.require_group("#refs#")
            references = [store(contents, str(len(contents)), item).ref for item in value]
            node, kind = group.create_dataset(name, data=[references], dtype=h5py.ref_dtype), "cell"
        else:
            node, kind = group.create_dataset(name, data=np.atleast_2d(value).T), "double"
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(file, "w", userblock_size=512) as stored:
        for name, value in variables.items():
            store(stored, name, value)
    with file.open("r+b") as stream:
        stream.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def save(frame, file):
    variables = {name: frame[name].to_numpy() for name in frame}
    text = frame.to_csv(index=False, sep="\t", lineterminator="\r\n")
    match file.name.partition(".")[2]:
        case "utf-16.txt" | "cp1252.txt" as kind:
            file.write_bytes(text.encode(kind.removesuffix(".txt")))
        case "csv.gz":
            file.write_bytes(gzip.compress(text.encode()))
        case "rows.mat":
            savemat(file, variables | {"eps": 0.1}, oned_as="row", do_compression=True)
        case "columns.MAT":
            savemat(file, {"data": variables}, oned_as="column", appendmat=False)
        case "hdf5.mat":
            save_version_7_3(file, {"data": variables, "eps": 0.1, "note": "run 3"})
        case "xlsx":
            pytest.importorskip("openpyxl")
            frame.to_excel(file, startrow=2, startcol=1)
        case "parquet":
            pytest.importorskip("pyarrow")
            frame.set_index("x").to_parquet(file)
    return file


KINDS = ["utf-16.txt", "cp1252.txt", "csv.gz", "rows.mat", "columns.MAT", "hdf5.mat", "xlsx", "parquet"]


@pytest.mark.parametrize("kind", KINDS)
def test_points_labels_and_solutions_go_through_the_commands(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(LABELS.replace("big dog", "big\u00a0dog"), Path(f"labels.{kind}"))
    Path("p.toml").write_text(f'{SQUARE}[labels]\nfile = "labels.{kind}"')
    sources = pr.Problem.load("p.toml").sources
    assert sources.classes == ("big dog", "cat", "été")
    assert np.array_equal(sources.points, POINTS)
    assert np.array_equal(sources.weights, pr.Sources.from_classes(POINTS, NAMES).weights)

    Path("q.toml").write_text(f"{SQUARE}[labels]\npoints = [[0.3, 0.5], [0.7, 0.5]]\nvalues = [1, -1]")
    nodes = pandas.DataFrame(np.random.default_rng(0).random((50, 2)).round(12), columns=["x", "y"])
    save(nodes, Path(f"points.{kind}"))
    CliRunner().invoke(main, f"solve q.toml --at points.{kind} --out u.csv --tol 1e-2", catch_exceptions=False)
    solution = pandas.read_csv("u.csv", dtype=str).map(float)
    assert solution[["x", "y"]].equals(nodes)

    save(solution, Path(f"u.{kind}"))
    result = CliRunner().invoke(main, f"compare q.toml --solution u.{kind} --tol 1e-2 --json")
    assert json.loads(result.stdout)["relative_error"] < 1e-12


@pytest.mark.parametrize("kind", [kind for kind in KINDS if not kind.endswith("txt")])
def test_a_binary_table_that_is_cut_is_refused(kind, tmp_path):
    file = save(LABELS, tmp_path / f"a.{kind}")
    content = file.read_bytes()
    for size in np.linspace(1, len(content) - 9, 12, dtype=int):
        file.write_bytes(content[:size])
        with pytest.raises(pr.InputError):
            read_labels(file, 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_short_tables_with_unusual_letters_keep_them(encoding, tmp_path):
    names = ["été", "Größe", "€", "Ä", "°", "µm", "±", "“q”", "½", "ÉÈÀ", "§§§", "x²", "–", "Ã"]
    names += [] if encoding == "cp1252" else ["α", "猫", "−a", "Ω≈ç", "кот", "😀"]
    for name in names:
        for text in (
            f"{name}\n\nclass;x\n{name};0,5\n",
            f"x,class\n0.5,{name}\n",
            "x,class\n" + "0.5,a\n" * 999 + f"0.5,{name}\n",
        ):
            (tmp_path / "a.csv").write_bytes(text.encode(encoding))
            assert read_labels(tmp_path / "a.csv", 1).classes[-1] == name


@pytest.mark.parametrize("form", ["workspace", "struct", "vectors", "struct-array"])
def test_labels_as_octave_saves_them(form):
    points, _, classes = read_labels(OCTAVE / f"labels-{form}.mat", 2)
    assert np.array_equal(points, POINTS)
    assert classes.tolist() == NAMES


def test_a_list_of_classes_names_the_columns_of_a_solution(tmp_path):
    u = np.array([[1, 2, 3], [4, 5, 6], [7, 8, 9], [10, 11, np.pi]])
    names = ["été", "big dog", "cat"]
    np.savez(tmp_path / "a.npz", points=POINTS, u=u, class_names=names)
    save_version_7_3(tmp_path / "a.mat", {"points": POINTS, "u": u, "classes": np.array(names, dtype=object)})
    for file in (OCTAVE / "solution.mat", tmp_path / "a.npz", tmp_path / "a.mat"):
        points, values = read_solution(file, 2, sorted(names))
        assert np.array_equal(points, POINTS)
        assert np.array_equal(values, u[:, [1, 2, 0]])


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"points": np.ones((2, 50)), "u": np.ones(50)}, "one point a row"),
        ({"points": POINTS, "u": csc_array(POINTS[:, :1]), "degree": np.ones(4)}, r"full\(u\)"),
        ({"points": POINTS, "u": np.ones(3), "degree": np.ones(4)}, "3 rows"),
        ({"points": POINTS, "u": 1j * np.ones(4)}, "not a plain number"),
        ({"points": POINTS, "u": [1, 2, np.nan, 4]}, r"row 3, column 3 \(u\).*NaN"),
        ({"points": POINTS, "a": np.ones(4), "b": np.ones(4)}, "no column u"),
    ],
)
def test_faulty_variables_are_named(variables, message, tmp_path):
    savemat(tmp_path / "a.mat", variables)
    with pytest.raises(pr.InputError, match=message):
        read_solution(tmp_path / "a.mat", 2)


def test_objects_of_matlab_are_not_passed_over(tmp_path):
    """The other vector would be taken for the labels."""

    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    variables = {"points": POINTS, "degree": [0.5, 1, 2, 3]}
    old, new = tmp_path / "a.mat", tmp_path / "b.mat"
    savemat(old, variables)
    handle = io.BytesIO()
    savemat(handle, {"a": np.ones(6, np.uint32)})
    titles = b"".join(element(1, text) for text in (b"class", b"MCOS", b"categorical"))
    opaque = element(14, element(6, struct.pack("<II", 17, 0)) + titles + handle.getvalue()[128:])
    old.write_bytes(old.read_bytes() + opaque)
    save_version_7_3(new, variables | {"class": np.ones(6)})
    with h5py.File(new, "r+") as stored:
        stored["class"].attrs["MATLAB_object_decode"] = 3
    for file in (old, new):
        with pytest.raises(pr.InputError, match="cellstr"):
            read_labels(file, 2)


def test_a_workbook_needs_one_sheet_with_numbers(tmp_path):
    pytest.importorskip("openpyxl")
    file = tmp_path / "a.xlsx"
    with pandas.ExcelWriter(file) as book:
        pandas.DataFrame(["Read me"]).to_excel(book, sheet_name="notes", index=False, header=False)
        LABELS.replace("cat", "NA").to_excel(book, sheet_name="labels", index=False)
    assert read_labels(file, 2).classes[-1] == "NA"
    with pandas.ExcelWriter(file, mode="a") as book:
        LABELS.to_excel(book, sheet_name="older")
    with pytest.raises(pr.InputError, match="'labels' and 'older'"):
        read_labels(file, 2)
    LABELS.replace(0.75, np.nan).to_excel(file, index=False, startrow=3)
    with pytest.raises(pr.InputError, match=r"row 6, column 2 \(y\).*missing"):
        read_labels(file, 2)


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_missing_class_in_parquet_is_no_class(dtype, tmp_path):
    pytest.importorskip("pyarrow")
    LABELS.assign(**{"class": pandas.Series(["a", None, "b", "a"], dtype=dtype)}).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(pr.InputError, match="row 2.*missing"):
        read_labels(tmp_path / "a.parquet", 2)


def test_a_missing_engine_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    (tmp_path / "a.xlsx").write_bytes(b"PK\x03\x04")
    with pytest.raises(pr.InputError, match="pip install openpyxl"):
        read_points(tmp_path / "a.xlsx", 2)


def test_gzip_is_unpacked_up_to_the_limit_and_no_further(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", 2**24)
    file = tmp_path / "a.npy.gz"
    with gzip.open(file, "wb") as stream:
        np.save(stream, POINTS)
        stream.write(bytes(2**24 - stream.tell()))
    assert np.array_equal(read_points(file, 2), POINTS)

    file.write_bytes(file.read_bytes() + gzip.compress(b"0"))
    tracemalloc.start()
    with pytest.raises(pr.InputError, match="Unpacked.*limit of 16,777,216 bytes"):
        read_points(file, 2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**21


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary file.*image/png"),
        ("a.csv", gzip.compress(b"0.5,0.5", mtime=0), "binary file.*gzip"),
        ("a.csv.bz2", bz2.compress(b"0.5,0.5"), "binary file.*bzip2"),
        ("a.pkl", pickle.dumps(POINTS), r"binary file \(.pkl"),
        ("a.csv.gz", b"0.5,0.5", "not packed with gzip"),
        ("a.csv.gz", gzip.compress(b"", mtime=0), "empty"),
        ("a.mat", b"# Created by Octave\n# name: x\n# type: scalar\n1\n" * 9, "save -v7"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused_as_what_they_are(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(pr.InputError, match=message):
        read_points(tmp_path / name, 2)


def test_a_no_break_space_makes_no_new_class(tmp_path):
    pasted = ["big\u00a0dog", "bigger", "big dog", "bigger\u00a0"]
    typed = pr.Sources.from_classes(POINTS, ["big dog", "bigger"] * 2)
    text = f"{SQUARE}[labels]\npoints = {POINTS.tolist()}\nclasses = {json.dumps(pasted, ensure_ascii=False)}"
    (tmp_path / "p.toml").write_text(text, encoding="utf-8")
    for sources in (pr.Sources.from_classes(POINTS, pasted), pr.Problem.load(tmp_path / "p.toml").sources):
        assert sources.classes == typed.classes
        assert np.array_equal(sources.weights, typed.weights)

    # A name with one spelling keeps it, so that predictions equal the caller's own labels.
    kept = pr.Sources.from_classes(POINTS, pasted[:2] * 2)
    assert kept.classes == ("big\u00a0dog", "bigger")
    assert pr.wasserstein(kept, pr.Sources(POINTS, typed.weights[:, ::-1], typed.classes[::-1])) == 0


@pytest.mark.parametrize("extra", [{"train_labels": [1, 0]}, {"labelled": [17, 230]}, {"labels": [1, 0]}])
def test_what_belongs_to_the_labelled_points_does_not_name_the_columns(extra, tmp_path):
    u = np.arange(8.0).reshape(4, 2)
    np.savez(tmp_path / "a.npz", points=POINTS, u=u, **extra)
    assert np.array_equal(read_solution(tmp_path / "a.npz", 2, [0, 1])[1], u)


def test_classes_beside_labelled_points_are_ambiguous_if_their_order_matters(tmp_path):
    u = np.arange(8.0).reshape(4, 2)
    np.savez(tmp_path / "alone.npz", points=POINTS, u=u, classes=[1, 0])
    assert np.array_equal(read_solution(tmp_path / "alone.npz", 2, [0, 1])[1], u[:, ::-1])
    np.savez(tmp_path / "beside.npz", points=POINTS, u=u, classes=[1, 0], train_ind=[3, 2])
    with pytest.raises(pr.InputError, match="ambiguous"):
        read_solution(tmp_path / "beside.npz", 2, [0, 1])


def test_a_comma_in_a_column_of_notes_is_no_decimal_mark(tmp_path):
    (tmp_path / "a.csv").write_text('x,y,u,note\n1,0.5,1.25,"1,2"\n0.5,0.75,2,"1,2"\n')
    assert read_solution(tmp_path / "a.csv", 2, None)[1].tolist() == [1.25, 2]


def test_a_thousand_typed_into_a_sheet_is_not_read_as_one(tmp_path):
    pytest.importorskip("openpyxl")
    pandas.DataFrame({"x": [1, 2, 3], "y": [1, 2, 3], "u": [5, "1,234", 7]}).to_excel(tmp_path / "a.xlsx", index=False)
    with pytest.raises(pr.InputError, match="1,234.*ambiguous"):
        read_solution(tmp_path / "a.xlsx", 2, None)
