"""Findings for Lipschitz learning and the eikonal equation: short cuts along the boundary, and offsets at labels."""

import math

import numpy as np
import pytest
from method_cases import SQUARE

import poissonref as pr

LEFT = pr.Region("x <= 0.1", 0)
RAMP = "max(x - 0.1, 0)"
POINTS = np.random.default_rng(0).random((6000, 2))
GRAPHS = {
    "plain": lambda: pr.Graph(POINTS, 0.05),
    "alpha": lambda: pr.Graph(POINTS, 0.05, alpha=2),
    "nearest": lambda: pr.Graph.knn(POINTS, 45),
}


def compared(problem, graph, exact):
    reference = pr.Reference.exact(problem.replace(limit=graph.limit), exact)
    return pr.compare(reference, graph, graph.solve(problem))


@pytest.mark.parametrize("p", [1, 4])
@pytest.mark.parametrize("name", GRAPHS)
def test_a_distance_that_takes_short_cuts_along_the_boundary_is_told(name, p):
    problem = pr.Problem(SQUARE, method=pr.Method("eikonal", p=p), regions=[LEFT])
    findings = compared(problem, GRAPHS[name](), RAMP).findings
    assert ("boundary" in findings) == (name != "plain")


def test_a_knn_graph_tends_to_the_distance_with_faster_walls():
    """For a large p a path counts its edges, which are √2 times as long on a wall. It leaves the wall at 45°."""
    problem = pr.Problem(SQUARE, method=pr.Method("eikonal", p=100), regions=[LEFT])
    graph = pr.Graph.knn(POINTS, 45)
    with_wall = compared(problem, graph, f"min({RAMP}, ({RAMP} + min(y, 1 - y)) / sqrt(2))")
    assert with_wall.amplitude == pytest.approx(1, abs=0.03)
    assert compared(problem, graph, RAMP).amplitude < 0.93
    assert "boundary" not in with_wall.findings


@pytest.mark.parametrize("is_bare", [False, True])
def test_lipschitz_learning_that_goes_round_by_the_walls_is_told(is_bare):
    """With a constant density, α changes only the edges at the walls. So the plain graph stands for the formula."""
    corners = [pr.Region("x + y <= 0.3", 0), pr.Region("x + y >= 1.7", 1)]
    problem = pr.Problem(SQUARE, method="lipschitz", regions=corners)
    lattice = np.stack(np.meshgrid(*[(np.arange(60) + 0.5) / 60] * 2), axis=-1).reshape(-1, 2)
    plain = pr.Graph(lattice, 0.07).solve(problem)
    graph = pr.Graph(lattice, 0.07, alpha=2)
    if is_bare:
        graph = pr.Graph.from_weights(graph.matrix(), lattice, limit=graph.limit)
    assert "boundary" in compared(problem, graph, lambda points: plain[graph.nearest(points)]).findings


@pytest.mark.parametrize("name", ["alpha", "nearest"])
def test_a_solution_that_no_short_cut_changes_has_no_such_finding(name):
    """Between two strips, a faster wall carries the same linear function. From the centre, no path follows a wall."""
    strips = pr.Problem(SQUARE, method="lipschitz", regions=[LEFT, pr.Region("x >= 0.9", 0.8)])
    assert "boundary" not in compared(strips, GRAPHS[name](), f"min({RAMP}, 0.8)").findings
    radius = "hypot(x - 0.5, y - 0.5)"
    disk = pr.Problem(SQUARE, method="eikonal", regions=[pr.Region(f"{radius} <= 0.2", 0)])
    assert not {"boundary", "labels"} & compared(disk, GRAPHS[name](), f"max({radius} - 0.2, 0)").findings.keys()


@pytest.mark.parametrize("p", [1, 2])
def test_the_offset_of_a_distance_from_a_point_is_named_with_its_size(p):
    """Each neighbour has 2 w uᵖ = σₚεᵖ(n − 1), with w = 1/πε², σ₁ = 4/3π and σ₂ = 1/4."""
    graph = pr.Graph(POINTS, 0.05)
    x, y = centre = POINTS[graph.nearest([[0.5, 0.5]])[0]]
    offset = ({1: 4 / (3 * math.pi), 2: 1 / 4}[p] * math.pi * 0.05 ** (2 + p) * (graph.n - 1) / 2) ** (1 / p)
    next_to_it = np.sort(np.hypot(*(POINTS - centre).T))[1:6].mean()
    point = {"sources": pr.Sources.from_labels([centre], [0])}
    speck = {"regions": [pr.Region(f"hypot(x - {x}, y - {y}) <= 1e-6", 0)]}
    for labels in (point, speck):
        problem = pr.Problem(SQUARE, method=pr.Method("eikonal", p=p), **labels)
        finding = compared(problem, graph, f"hypot(x - {x}, y - {y})").findings["labels"]
        assert f"{offset - next_to_it:.2g} too long" in finding
        assert f"nε^{2 + p}" in finding


def test_a_formula_that_was_dropped_with_its_limit_is_explained():
    problem = pr.Problem(SQUARE, None, "1 + y", method="eikonal", regions=[LEFT], exact=RAMP)
    with pytest.raises(pr.InputError, match="made for another limit"):
        pr.solve(problem.replace(limit=pr.Limit(0, 1)))
