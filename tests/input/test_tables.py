import csv
import io

import numpy as np
import pandas
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from poissonref import InputError
from poissonref.io.tables import read_labels, read_points, read_solution, write_table

DATA = np.random.default_rng(0).normal(size=(300, 3)) * [1, 1e-7, 1e4]
FRAME = pandas.DataFrame(DATA, columns=["x", "y", "u"])
CLEAN = FRAME.to_csv(index=False)


def savetxt(**options):
    stream = io.StringIO()
    np.savetxt(stream, DATA, **options)
    return stream.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "table.csv"

    return save


FORMS = {
    "clean": CLEAN,
    "mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "decimal commas alone": FRAME.to_csv(index=False, header=False, sep=";", decimal=","),
    "tabs": FRAME.to_csv(sep="\t"),
    "case and order": FRAME[["u", "y", "x"]].rename(columns=str.upper).to_csv(index=False),
    "no header": FRAME.to_csv(index=False, header=False),
    "index": FRAME.sample(frac=1, random_state=0).reset_index().sort_values("index").to_csv(),
    "index alone": FRAME.to_csv(header=False),
    "numbered columns": pandas.DataFrame(DATA).to_csv(),
    "numbered columns alone": pandas.DataFrame(DATA).to_csv(index=False),
    "other names": CLEAN.replace("x,y,u", "Var1,Var2,Var3"),
    "numbered axes": FRAME[["u", "y", "x"]].set_axis(["phi", "X2", "X1"], axis=1).to_csv(index=False),
    "prefixed axes": FRAME[["y", "x", "u"]].set_axis(["pos_y", "pos_x", "u"], axis=1).to_csv(),
    "suffixed axes": FRAME[["y", "x", "u"]].set_axis(["y_coord", "x_coord", "u"], axis=1).to_csv(),
    "ParaView": FRAME[["u", "x", "y"]].set_axis(["phi", "Points:0", "Points:1"], axis=1).to_csv(index=False),
    "R's matrix": CLEAN.replace("x,y,u", "X1,X2,X3"),
    "ParaView, flat": FRAME.assign(z=0).set_axis(["Points:0", "Points:1", "u", "Points:2"], axis=1).to_csv(index=False),
    "spaces and decimal commas": FRAME.to_csv(index=False, header=False, sep=" ", decimal=","),
    "spaces and tabs": savetxt(fmt="%.17e %.17e\t%.17e"),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "Excel's Unicode text": FRAME.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "Windows-1252": CLEAN.replace("x,y,u", "x (µm),y (µm),u (°C)").encode("cp1252"),
    "units": CLEAN.replace("x,y,u", "x (m), y [m], value"),
    "title": "Run 3 of 2024,,\nn,300\n,,\n" + CLEAN,
    "title alone": "Solution for x and y\n\n" + savetxt(),
    "empty rows": CLEAN.replace("\n", "\n,,\n  \n\n", 5) + ",,\n",
    "extra column": FRAME.assign(note="a, b; c").to_csv(index=False),
    "constant z": FRAME.assign(z=0).to_csv(index=False),
    "quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "minus sign": CLEAN.replace("-", "−"),
    "savetxt": savetxt(),
    "savetxt with comments": savetxt(header="eps 0.1\nx y u", footer="the end"),
    "savetxt with commas": savetxt(header="x y u", delimiter=","),
    "savetxt with a note": savetxt(header="my own solver"),
    "MATLAB": "% saved\n" + savetxt(fmt="%26.16e"),
    "R": '"x" "y" "u"\n' + FRAME.set_axis(map(str, range(1, 301))).to_csv(sep=" ", header=False, quoting=2),
}


@pytest.mark.parametrize("form", FORMS)
def test_tables_as_people_save_them_give_every_digit(saved, form):
    assert np.array_equal(np.column_stack(read_solution(saved(FORMS[form]), 2)), DATA)


@pytest.mark.parametrize(
    "arrays",
    [
        {"points": DATA[:, :2], "u": DATA[:, 2], "eps": 0.1, "seeds": [1, 2]},
        {"u": DATA[:, 2:], "X": DATA[:, :2]},
        {"arr_0": DATA[:, :2], "arr_1": DATA[:, 2]},
        {"y": DATA[:, 1], "x": DATA[:, 0], "values": DATA[:, 2]},
        {"table": DATA},
        DATA,
        FRAME[["u", "x", "y"]].to_records(),
    ],
)
def test_numpy_files(tmp_path, arrays):
    file = tmp_path / ("a.npz" if isinstance(arrays, dict) else "a.npy")
    np.savez(file, **arrays) if isinstance(arrays, dict) else np.save(file, arrays)
    assert np.array_equal(np.column_stack(read_solution(file, 2)), DATA)
    content = file.read_bytes()
    for size in range(0, len(content), 397):
        file.write_bytes(content[:size])
        with pytest.raises(InputError):
            read_solution(file, 2)


def test_numpy_files_never_unpickle_and_need_equal_lengths(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="without Python objects"):
        read_points(tmp_path / "a.npy", 1)
    np.savez(tmp_path / "a.npz", points=DATA[:, :2], u=DATA[1:, 2])
    with pytest.raises(InputError, match="299 rows"):
        read_solution(tmp_path / "a.npz", 2)


@pytest.mark.parametrize("text", ["0.5\n1.5\n", "x\n0,5\n1,5\n", "# X\n.5\n1.5", "x,u\n0.5,inf\n1.5,2"])
def test_points_on_a_line(saved, text):
    assert read_points(saved(text), 1).tolist() == [[0.5], [1.5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,u\n1,2,3\n\n4,,6\n", r"row 4, column 2 \(y\): the value is missing"),
        ("Title\nx\ty\tu\n1\t2\t3\n4\t\t6\n", r"row 4, column 2 \(y\): the value is missing"),
        ("1,2,3\n4,5\n7,8,9", "row 2, column 3: the value is missing"),
        (",2,3\n4,5,6\n", "row 1, column 1: the value is missing"),
        ("nan nan nan\n4 5 6\n", "row 1, column 1: the value is missing"),
        ("#N/A,2,3\n4,5,6\n", "row 1, column 1: the value is missing"),
        ("x,y,u\n1,2,-inf\n", "row 2, column 3.*infinite"),
        ("x,y,u\n1,2,3\n1,2,#DIV/0!\n", "row 3, column 3.*not a plain number"),
        ("x,y,u\n1,2,True\n", "not a plain number"),
        ("x;y;u\n0,5;1;2\n1,5;1;1.234\n", "row 3, column 3.*ambiguous"),
        ("x,y,u\n1,2,3\n1,2,1,234.5\n", "row 3, column 4"),
        ("x,y,u\n1,5,2,5,3,5\n", "no name"),
        (CLEAN + "1,2,3,4\n", "row 302"),
        ("0,1,2\n0.5,0.5,1\n", "row 1 is ambiguous"),
        ("x,y,x,u\n1,2,3,4\n", "ambiguous"),
        ("x,y,u,value\n1,2,3,4\n", "ambiguous"),
        ("x,y,a,b\n1,2,3,4\n", "no column u"),
        ("x,u,w\n1,2,3\n", "no column y"),
        ("x,y,z,u\n1,2,3,4\n1,2,4,4\n", r"\(z\) varies"),
        ("1,2,3,4\n5,6,7,8\n", "4 columns"),
        ("1,2\n5,6\n", "2 columns"),
        ("x,y,u\n", "empty"),
        ("", "empty"),
        (CLEAN.encode("utf-16-le"), "UTF-8"),
        ("value,east,north,note\n1,2,3\n", "4 columns"),
        ('x,y,u\n1,2,"1,234"\n', "row 2, column 3.*ambiguous"),
        ("Solution of run\n0.5 0.5 1\n", "row 1 is ambiguous"),
        ("# columns: u x y\n0.5 0.5 1\n", "row 1 is ambiguous"),
        ("x1,x2,pos_x,pos_y,u\n1,2,3,4,5\n", "ambiguous"),
        ('x,y,u\n1,2,"3\n', "not a regular table"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_faults_are_named_with_their_place(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_solution(saved(text), 2)


@pytest.mark.parametrize(
    ("text", "values", "classes"),
    [
        ("x,value\n.1,0\n.2,1\n.3,2", [0, 1, 2], None),
        (".1 1\n.2 -1", [1, -1], None),
        ("x,Class\n.1,10\n.2,2.0", None, [10, 2]),
        ("label;x\n été ;0,1\ne\u0301te\u0301;0,2\nNA;0,3", None, ["été", "été", "NA"]),
        ('.1,cat\n.2,"dog, big"', None, ["cat", "dog, big"]),
        ("x,class\n.1,x\n.2,y", None, ["x", "y"]),
        (".1,x\n.2,y", None, ["x", "y"]),
        ("x\tclass\n.1\t10 mg\n.2\t20 mg", None, ["10 mg", "20 mg"]),
        ("0,1 cat\n0,2 dog", None, ["cat", "dog"]),
        ("x class\n.1 a\u00a0b\n.2 a\u202fb\u00a0", None, ["a b", "a b"]),
        ("class,x\n#1,.1\n#2,.2", None, ["#1", "#2"]),
    ],
)
def test_labels(saved, text, values, classes):
    labels = read_labels(saved(text), 1)
    assert labels.points[:2, 0].tolist() == [0.1, 0.2]
    assert [None if column is None else column.tolist() for column in labels[1:]] == [values, classes]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,label\n.1,0\n.2,1\n.3,2", "values or classes"),
        ("x,class\n.1,a\n.2,", "row 3.*missing"),
        ("x,class\n.1,1\n.2,NA", "row 3.*missing"),
        (".1,1\n.2,1.o", "row 2.*not a plain number"),
        ("x,label\n.1,1.5\n.2,#REF!", "row 3.*not a plain number"),
    ],
)
def test_faulty_labels(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_labels(saved(text), 1)


@pytest.mark.parametrize(
    ("header", "classes"),
    [
        ("x,b,a", ["a", "b"]),
        ("X,U_Dog,u_cat", ["cat", "dog"]),
        ("x,u1,u0", ["cat", "dog"]),
        ("x,u2,u1", [1, 2]),
        ("x,7,3", [3, 7]),
        ("x,a,A", ["A", "a"]),
        ("x,y,x", ["x", "y"]),
        ("x1,y,x", ["x", "y"]),
        ("x,u_y,u_x", ["x", "y"]),
        ("x,b (2),b (1)", ["b (1)", "b (2)"]),
    ],
)
def test_columns_are_put_in_the_order_of_the_classes(saved, header, classes):
    points, values = read_solution(saved(f"{header}\n0.5,2.5,1.5\n"), 1, classes)
    assert (points.tolist(), values.tolist()) == ([[0.5]], [[1.5, 2.5]])


def test_only_one_run_of_numbered_columns_is_the_solution(saved):
    _, values = read_solution(saved("x,u0,u1,error0,error1\n0.5,1,2,3,4\n"), 1, ["cat", "dog"])
    assert values.tolist() == [[1, 2]]
    with pytest.raises(InputError, match="Name the columns"):
        read_solution(saved("x,a0,a1,b0,b1\n0.5,1,2,3,4\n"), 1, ["cat", "dog"])


def test_ten_coordinates(saved, tmp_path):
    points = np.random.default_rng(1).random((12, 10))
    frame = pandas.DataFrame(points, columns=[f"x{axis}" for axis in range(1, 11)]).assign(u=1.5)
    np.savez(tmp_path / "a.npz", u=frame["u"], points=points)
    for file in (saved(frame[sorted(frame)].to_csv()), tmp_path / "a.npz"):
        assert np.array_equal(read_solution(file, 10)[0], points)


def test_a_cut_within_the_last_number_of_a_fixed_format_is_seen(saved):
    whole = savetxt().rstrip()
    assert np.array_equal(read_solution(saved(whole), 2)[1], DATA[:, 2])
    for lost in range(1, 24):
        with pytest.raises(InputError, match="cut short|not a plain number"):
            read_solution(saved(whole[:-lost]), 2)


def test_columns_for_other_classes_are_refused(saved):
    with pytest.raises(InputError, match=r"classes cat, dog, but they are not all among column 2 \(dog\)"):
        read_solution(saved("x,dog,cow\n1,2,3\n"), 1, ["cat", "dog"])


def test_written_tables_keep_digits_and_text(tmp_path):
    classes = ["=SUM(A1)", 'é, "b"']
    write_table(tmp_path / "a.csv", ["x", *classes], DATA)
    assert (tmp_path / "a.csv").read_text(encoding="utf-8").startswith("x,'=SUM")
    assert np.array_equal(np.column_stack(read_solution(tmp_path / "a.csv", 1, classes)), DATA)
    write_table(tmp_path / "a.csv", ["a", "b", "c"], [["@home", -1.5, "-1"]])
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == "'@home,-1.5,-1"


@pytest.mark.filterwarnings("error")
@settings(max_examples=400, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.sampled_from([*'01,,;\t \n\n".-#xué\0', "x,u\n", "1,2\n", "nan", "9" * 400, "class"]), max_size=14))
def test_any_text_is_a_table_or_an_input_error(saved, parts):
    file = saved("".join(parts))
    for read in (read_labels, read_solution):
        try:
            points = read(file, 1)[0]
        except InputError:
            continue
        assert len(points) and np.isfinite(points).all()
