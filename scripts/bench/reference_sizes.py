"""How `solve` grows with the mesh, the labels, the classes and the edges of a solid, and what a mollifier costs.

    python scripts/bench/reference_sizes.py [WORD] [--part FILE]

Each case whose name has WORD runs in a process of its own. FILE is the mesh of a machined part, for the row that needs
one. The exit status is 1 if a case needs 4 GB, or 6 GB for a solid with re-entrant edges.
"""

import argparse
import functools
import itertools
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from graph import peak_memory
from scipy.spatial import Delaunay

import poissonref as pr

WAVY = "2 + sin(5*x)*cos(4*y)"


def jittered_mesh(dim, side):
    """The unit box, from a grid whose inner points are moved at random."""
    points = np.stack(np.meshgrid(*[np.linspace(0, 1, side + 1)] * dim), -1).reshape(-1, dim)
    points += np.random.default_rng(0).uniform(-0.3, 0.3, points.shape) / side * (points % 1 > 0)
    cells = Delaunay(points).simplices
    return pr.Mesh(points, cells[abs(np.linalg.det(points[cells[:, 1:]] - points[cells[:, :1]])) > 1e-15])


def cubes(places, sides=(1, 1, 1)):
    """A solid of boxes with these sides, whose lowest corners lie at these places of a grid."""
    paths = [np.cumsum([[0, 0, 0], *steps], axis=0) for steps in itertools.permutations(np.eye(3, dtype=int))]
    corners = np.array(places)[:, None, None] + np.array(paths)
    points, cells = np.unique(corners.reshape(-1, 3), axis=0, return_inverse=True)
    return pr.Mesh(points * sides, cells.reshape(-1, 4))


def lattice():
    """55 unit cubes: a slab of 5 × 5, nine pillars, and a grille on top."""
    grid = list(itertools.product(range(5), repeat=2))
    slab = [(i, j, 0) for i, j in grid]
    pillars = [(i, j, 1) for i, j in grid if i % 2 == 0 and j % 2 == 0]
    grille = [(i, j, 2) for i, j in grid if i % 2 == 0 or j % 2 == 0]
    return cubes(slab + pillars + grille)


def thin_plate():
    return cubes([(0, 0, 0), (1, 0, 0), (0, 1, 0)], sides=(1, 1, 0.01))


def load_compiled_code(dim):
    points = np.array([[0.3] * dim, [0.6] * dim])
    pr.solve(pr.Problem(pr.Box([0] * dim, [1] * dim), pr.Sources(points, [1, -1]), WAVY), 1e-2)(points)


def timed(problem, x, tol=None, radius=0):
    """The reference, and the entries of its row."""
    start = time.perf_counter()
    cpu_start = time.process_time()
    reference = pr.solve(problem, tol, radius)
    solving = time.perf_counter() - start
    cpu = time.process_time() - cpu_start
    start = time.perf_counter()
    reference(x)
    evaluating = time.perf_counter() - start
    return reference, (len(problem.domain.mesh), solving, cpu, evaluating, reference.error_estimate, peak_memory())


def measure(dim, side=0, labels=2, classes=0, tol=None, radius=0):
    load_compiled_code(dim)
    points = np.random.default_rng(1).uniform(0.05, 0.95, (labels, dim))
    sources = pr.Sources.from_labels(points, np.arange(labels) % 2)
    if classes:
        sources = pr.Sources.from_classes(points, np.arange(labels) % classes)
    domain = jittered_mesh(dim, side) if side else pr.Box([0] * dim, [1] * dim)
    x = np.random.default_rng(2).random((100_000, dim))
    return timed(pr.Problem(domain, sources, WAVY), x, tol, radius)[1]


def measure_solid(make_domain):
    """Two random pairs of sources. By reciprocity, each makes the same difference between the points of the other."""
    load_compiled_code(3)
    domain = make_domain()
    anywhere = pr.Problem(domain, pr.Sources(domain.from_unit(domain.mesh.centres[:2]), [1, -1]))
    points = anywhere.sample(4, seed=0)
    x = anywhere.sample(100_000, seed=2)
    reference, row = timed(anywhere.replace(sources=pr.Sources(points, [[1, 0], [-1, 0], [0, 1], [0, -1]])), x)
    defect = np.diff(reference(points[2:])[:, 0]) - np.diff(reference(points[:2])[:, 1])
    if abs(defect) > 5 * reference.tol * abs(reference(x)).mean():
        raise SystemExit("Reciprocity fails.")
    return row


CASES = {
    "triangles, a tenth": {"dim": 2, "side": 100, "tol": 1e-3},
    "triangles": {"dim": 2, "side": 317, "tol": 1e-3},
    "tetrahedra, a tenth": {"dim": 3, "side": 12, "tol": 1e-3},
    "tetrahedra": {"dim": 3, "side": 25, "tol": 1e-3},
    "square, 100 labels, 10 classes": {"dim": 2, "labels": 100, "classes": 10},
    "square, 1000 labels": {"dim": 2, "labels": 1000},
    "square, 1000 labels, 10 classes": {"dim": 2, "labels": 1000, "classes": 10},
    "cube, 100 labels, 10 classes": {"dim": 3, "labels": 100, "classes": 10},
    "cube, 1000 labels, 10 classes": {"dim": 3, "labels": 1000, "classes": 10},
    "radius 0.2": {"dim": 2, "radius": 0.2},
    "radius 1e-4": {"dim": 2, "radius": 1e-4},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("word", nargs="?", default="")
    parser.add_argument("--part")
    options = parser.parse_args()
    solids = {"solid lattice of 55 cubes": lattice, "solid L of 2 × 2 × 0.01": thin_plate}
    if options.part:
        solids["solid machined part"] = functools.partial(pr.read_domain, options.part)
    jobs = {name: functools.partial(measure, **case) for name, case in CASES.items()}
    jobs |= {name: functools.partial(measure_solid, make) for name, make in solids.items()}

    print("| Case | Cells given | Solve | Its CPU time | 100,000 values | Estimate | Peak memory |")
    print("|---|---|---|---|---|---|---|")
    is_too_large = False
    for name in filter(lambda name: options.word in name, jobs):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            row = pool.submit(jobs[name]).result()
        print("| {} | {:,} | {:.2f} s | {:.2f} s | {:.3f} s | {:.1e} | {:.2f} GB |".format(name, *row), flush=True)
        is_too_large |= row[-1] >= (6 if name in solids else 4)
    sys.exit(is_too_large)
