"""References on meshes."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
import skfem
from exact import relative_l1

import poissonref as pr

CORPUS = Path(os.environ.get("POISSONREF_MESH_CORPUS", "no corpus"))
MANIFEST = (CORPUS / "manifest.tsv").read_text().splitlines() if CORPUS.is_dir() else []
SOLVABLE = [row for row in csv.DictReader(MANIFEST, delimiter="\t") if row["expect"] == "ok"]


def test_a_folded_strip_has_the_solution_of_the_flat_one():
    def fold(p):
        return np.column_stack([np.minimum(p[:, 0], 1), p[:, 1], np.maximum(p[:, 0] - 1, 0)])

    flat = pr.Problem(pr.Box([0, 0], [2, 1]), pr.Sources([[1, 0.3], [1.01, 0.8], [0.2, 0.5]], [1, 1, -2]), "1 + x*y")
    corners = np.array([[0, 0], [1, 0], [2, 0], [0, 1], [1, 1], [2, 1]])
    strip = pr.Mesh(fold(corners), [[0, 1, 4], [0, 4, 3], [1, 2, 5], [1, 5, 4]])
    folded = pr.Problem(strip, pr.Sources(fold(flat.sources.points), flat.sources.weights), "1 + (x + z)*y")
    x = flat.sample(5000)
    assert relative_l1(pr.solve(folded, 1e-7)(fold(x)), pr.solve(flat, 1e-9)(x)) < 1e-7


def test_an_extruded_re_entrant_edge_has_the_planar_solution():
    plan = pr.Polygon([[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]])
    cubes = skfem.MeshTet.init_tensor([0.0, 1, 2], [0.0, 1, 2], [0.0, 1])
    solid = pr.Mesh.from_skfem(cubes.remove_elements(cubes.elements_satisfying(lambda x: (x[0] > 1) & (x[1] > 1))))
    planar, extruded = (pr.Problem(domain, pr.Measure(density="x - y"), "1 + x/4") for domain in (plan, solid))
    reference, x = pr.solve(extruded, 1e-3), extruded.sample(5000)
    assert relative_l1(reference(x), pr.solve(planar)(x[:, :2])) < min(1e-3, 1.5 * reference.error_estimate)


@pytest.mark.parametrize("row", SOLVABLE, ids=[row["file"] for row in SOLVABLE])
@pytest.mark.slow
def test_reciprocity_on_meshes_from_elsewhere(row):
    domain = pr.read_domain(CORPUS / row["file"])
    given = np.array([row["inside_a"].split(), row["inside_b"].split()], float)
    drawn = pr.Problem(domain, pr.Sources(given, [1, -1])).sample(2, 1)
    problem = pr.Problem(domain, pr.Sources([*given, *drawn], [[1, 0], [-1, 0], [0, 1], [0, -1]]))
    reference = pr.solve(problem)
    size = abs(reference(problem.sample(2000, 2))).mean()
    assert np.diff(reference(drawn)[:, 0]) == pytest.approx(
        np.diff(reference(given)[:, 1]), abs=5 * reference.tol * size
    )


def test_a_problem_past_the_memory_limit_is_refused_before_the_work():
    square = pr.Mesh(*pr.Box([0, 0], [1, 1]).triangulation(30_000))
    sources = pr.Sources([[0.2, 0.2], [0.7, 0.7]], np.outer([1, -1], np.ones(1000)))
    with pytest.raises(pr.InputError, match="fewer columns"):
        pr.solve(pr.Problem(square, sources))
