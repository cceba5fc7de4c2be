"""The commands from start to end, beside the libraries that they cannot do without."""

import shutil
from pathlib import Path

import inputs
import pandas as pd
from PIL import Image
from row import Row
from timing import Program

import poissonref as pr

IMPORTS = "import numba, skfem, scipy.sparse.linalg, scipy.spatial"
PLAIN = 5  # The limit for `compare` and `solve` on the square.

BOX = '[domain]\nshape = "box"\nlower = [0, 0]\nupper = [1, 1]\n'
POINTS = "[labels]\npoints = [[0.21, 0.33], [0.74, 0.58]]\nvalues = [1, -1]\n"
REGIONS = """
[[labels.regions]]
inside = "hypot(x - 0.25, y - 0.3) < 0.1"
value = 1
[[labels.regions]]
inside = "x > 0.9"
value = -1
"""
MOONS = f"""density = "where(abs(hypot(x - 0.4, y - 0.4) - 0.3) < 0.06 and y > 0.4, 10, 1)"
[domain]
shape = "implicit"
inside = "hypot(x - 0.5, y - 0.5) < 0.6"
lower = [-0.2, -0.2]
upper = [1.2, 1.2]
{POINTS}"""
ROLL = f"""[domain]
shape = "box"
lower = [4.5, 0]
upper = [14, 21]
map = {inputs.ROLL}
[labels]
points = [[6.283185307179586, 5, 0], [12.566370614359172, 15, 0]]
values = [1, -1]
"""
FIVE = f"""density = "{inputs.PRODUCT}"
[domain]
shape = "box"
lower = [0, 0, 0, 0, 0]
upper = [1, 1, 1, 1, 1]
periodic = true
[labels]
points = [[0.2, 0.5, 0.5, 0.5, 0.5], [0.7, 0.5, 0.3, 0.4, 0.5]]
values = [1, -1]
"""

imports = Program("-c", IMPORTS)


def command(line):
    return Program("-m", "poissonref", *line.split(), before=lambda: shutil.rmtree("out", ignore_errors=True))


def square(more=""):
    inputs.label_table(2).to_csv("labels.csv", index=False)
    return inputs.problem_file(more=more)


def with_table(line, columns, after=""):
    def make(n):
        problem = pr.Problem.load(square())
        x = problem.sample(n)
        pd.DataFrame({"x": x[:, 0], "y": x[:, 1], "u": pr.solve(problem)(x)})[columns].to_csv("t.csv", index=False)
        read = f"{IMPORTS}, pandas; pandas.read_csv('t.csv', float_precision='round_trip'){after}"
        return command(line), Program("-c", read)

    return make


def on_square(line, more=""):
    def make(_):
        square(more)
        Path("moved.csv").write_text("x,y,value\n0.2,0.3,0\n0.6,0.9,1\n")
        return command(line), imports

    return make


def comparing(text, options=""):
    def make(n):
        Path("p.toml").write_text(text)
        return command(f"compare p.toml --n {n} {options}"), imports

    return make


def image_to_paraview(_):
    Image.fromarray((80 * inputs.smooth_values(200**2)).astype("uint8")).save("shades.png")
    Path("p.toml").write_text(f'[density]\nfile = "shades.png"\nblack = 0.2\nwhite = 1\n{BOX}{POINTS}')
    return command("solve p.toml --out u.vtu"), imports


def rows():
    name = "the imports"
    yield Row("`import poissonref`", 0, "", name, lambda _: (Program("-c", "import poissonref"), imports), 1)
    yield Row("`--help`", 0, "", name, lambda _: (command("--help"), imports), 1)
    yield Row("`compare`, built in", 0, "", name, lambda _: (command("compare"), imports), PLAIN)

    scored = with_table("compare p.toml --solution t.csv", ["x", "y", "u"])
    tabulated = with_table("solve p.toml --at t.csv --out u.csv", ["x", "y"], ".assign(u=0.1).to_csv('v.csv')")
    yield Row("`compare --solution`", 100_000, "rows", "the imports and pandas' reader", scored, PLAIN)
    yield Row("`solve --at`", 30_000, "rows", "the imports, pandas' reader and writer", tabulated, PLAIN)
    yield Row("`solve --out`, from an image to .vtu", 0, "", name, image_to_paraview)

    for title, make in {
        "jumps on an implicit domain, `--regions`": comparing(MOONS, "--regions regions.png"),
        "swiss roll, kNN with α": comparing(ROLL, "--k 20 --kernel gaussian --alpha 0.5"),
        "torus in 5 dimensions": comparing(FIVE),
        "p-Laplace on regions": comparing(f'{BOX}[method]\nname = "p-laplace"\np = 3\n{REGIONS}', "--k 20"),
        "spectrum": comparing(f'{BOX}[method]\nname = "spectrum"\n'),
    }.items():
        yield Row(f"`compare`, {title}", 2000, "nodes", name, make)

    study = "study p.toml --workers 1 --out out"
    plain = on_square(study, "[study]\nn = [2000, 8000]\neps = 0.1\ntrials = 3\n")
    kinds = on_square(study, '[method]\nname = "pwll"\n[study]\nn = [1000, 4000]\neps = 0.1\nk = 30\ntrials = 2\n')
    yield Row("`stability`", 0, "", name, on_square("stability p.toml moved.csv"))
    yield Row("`study`, with its report", 0, "", name, plain)
    yield Row("`study`, PWLL on two kinds of graph", 0, "", name, kinds)
