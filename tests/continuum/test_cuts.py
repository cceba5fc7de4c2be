"""Jumps and kinks on curves, and along planes in surfaces and solids."""

import itertools

import numpy as np
import pytest
from exact import relative_l1
from layers import layered, profile
from mesh_making import grid
from scipy.integrate import quad

import poissonref as pr
from poissonref.formulas.formula import Formula

CUBE = pr.Box([0, 0, 0], [1, 1, 1])
PAIR = pr.Sources([[0.2, 0.3, 0.4], [0.8, 0.6, 0.5]], [1, -1])


def along_a_curve(rho, length, breaks, source, sink, is_closed, s):
    """u at the arc lengths s, for a unit source and sink at two others. The current splits by resistance."""
    stops = np.unique([0, length, source, sink, *breaks, *s])

    def over_parts(function):
        return np.array([quad(function, a, b, epsabs=0, epsrel=1e-12)[0] for a, b in itertools.pairwise(stops)])

    def within_part(t):
        start = stops[np.searchsorted(stops, t) - 1]
        return rho(t) ** 2 * quad(lambda r: rho(r) ** -2, start, t, epsabs=0, epsrel=1e-12)[0]

    resistances = over_parts(lambda t: rho(t) ** -2)
    weights = over_parts(lambda t: rho(t) ** 2)
    currents = 1.0 * (stops[:-1] >= source) - (stops[:-1] >= sink)
    if is_closed:
        currents -= currents @ resistances / resistances.sum()
    u = -np.append(0, np.cumsum(currents * resistances))
    mean = (u[:-1] @ weights - currents @ over_parts(within_part)) / weights.sum()
    return over_parts(rho).sum() ** 2 * (u - mean)[np.searchsorted(stops, s)]


def bent_line(s):
    """A polyline in space, by arc length, along which x = 0.6 s."""
    return np.column_stack([0.6 * s, 0.8 * np.minimum(s, 1), 0.8 * np.maximum(s - 1, 0)])


@pytest.mark.parametrize("seed", range(6))
def test_walls_steps_and_kinks_on_curves(seed):
    rng = np.random.default_rng(seed)
    wall, step, kink = rng.uniform(0.2, 0.9, 3)
    width = 10 ** rng.uniform(-6, -2)
    text = f"where(abs(x - {wall}) < {width}, {width**0.5}, 1 + 2*(x > {step}) + abs(x - {kink}))"
    levels = np.array([wall - width, wall + width, step, kink])
    domain, place, length, breaks = [
        (pr.Box([0], [1]), lambda s: s[:, None], 1, levels),
        (pr.Mesh(bent_line(np.arange(3.0)), [[0, 1], [1, 2]]), bent_line, 2, levels / 0.6),
        (
            pr.Sphere([0, 0], 1),
            lambda s: np.column_stack([np.cos(s), np.sin(s)]),
            2 * np.pi,
            [*np.arccos(levels), *(2 * np.pi - np.arccos(levels))],
        ),
    ][seed % 3]
    ends = length * np.array([0.01, 0.7])
    problem = pr.Problem(domain, pr.Sources(place(ends), [1, -1]), text)
    formula = Formula(text)
    s = rng.uniform(0, length, 6)
    truth = along_a_curve(lambda t: formula(place(np.array([t]))[0, 0]), length, breaks, *ends, seed % 3 == 2, s)
    reference = pr.solve(problem, 1e-8)
    assert relative_l1(reference(place(s)), truth) < 1e-8
    assert len(reference.evaluator.solution.mesh) < 150


def test_a_curved_cell_that_crosses_a_level_twice():
    """The parabola y = 1 − x², with its cap above y = 3/4 four times as dense."""
    parabola = pr.Mesh([[-1, 0], [1, 0], [0, 1]], {"line3": [[0, 1, 2]]})
    problem = pr.Problem(parabola, pr.Sources([[-1, 0], [1, 0]], [1, -1]), "where(y > 0.75, 4, 1)")
    whole, cap = (t * np.hypot(1, 2 * t) + np.arcsinh(2 * t) / 2 for t in (1, 0.5))
    drop = (whole + 3 * cap) ** 2 * (whole - cap + cap / 16)
    assert pr.solve(problem, 1e-10)([[-1, 0], [1, 0]]) == pytest.approx([drop / 2, -drop / 2], rel=1e-9)


@pytest.mark.parametrize(("kind", "width", "height"), [("step", 1, 5), ("notch", 0.2, 0.3), ("wall", 1e-5, 3e-3)])
def test_layers_of_a_cube(kind, width, height):
    problem, solution = layered("cube", *profile(kind, 0.37, width, height))
    points = CUBE.scattered(500)
    assert relative_l1(pr.solve(problem)(points), solution(points)) < 1e-4


@pytest.mark.parametrize("dim", [2, 3])
def test_oblique_layers_of_a_turned_mesh(dim, tmp_path):
    """The square or cube is turned in space, so its layers are oblique. They also cut across its cells."""
    turn = np.linalg.qr(np.random.default_rng(dim).normal(size=(3, 3))).Q[:dim]
    flat, solution = layered(["square", "cube"][dim - 2], *profile("wall", 0.37, 0.2, 0.25))
    axes = ["({}*x + {}*y + {}*z)".format(*row) for row in turn]
    name = ["triangle", "tetra"][dim - 2]
    points, cells = grid(name, 2)
    source = pr.Measure(density=f"cos(pi*{axes[0]}) + cos(pi*{axes[-1]})")
    problem = pr.Problem(pr.Mesh(points @ turn, {name: cells}), source, f"where(0.37 < {axes[0]} < 0.57, 0.25, 1)")
    tol = [1e-8, 1e-4][dim - 2]
    reference = pr.solve(problem, tol)
    x = flat.domain.scattered(500)
    assert relative_l1(reference(x @ turn), solution(x)) < max(tol, 1e-7)
    reference.save(tmp_path / "u.npz")
    assert np.array_equal(pr.Reference.load(tmp_path / "u.npz")(x @ turn), reference(x @ turn))


@pytest.mark.parametrize("seed", range(8))
def test_crossing_planes_leave_a_conforming_mesh_with_one_value_in_each_cell(seed):
    rng = np.random.default_rng(seed)
    normals = rng.integers(-2, 3, (4, 3)) if seed % 2 else rng.normal(size=(4, 3))  # Whole ones pass through vertices.
    offsets = normals @ np.full(3, 0.5) + rng.choice([0, 0.25, 1e-4], 4)
    terms = [f"{2**k}*({a}*x + {b}*y + {c}*z < {offsets[k]})" for k, (a, b, c) in enumerate(normals)]
    name = ["tetra", "hexahedron"][seed // 2 % 2]
    points, cells = grid(name, 2)
    domain = CUBE if seed < 4 else pr.Mesh(points, {name: cells})
    fitted = pr.Problem(domain, PAIR, " + ".join(["1", *terms])).fitted
    mesh = fitted.domain.mesh
    values = fitted.density_field(mesh.frames_on(np.arange(len(mesh)), 0.96 * np.eye(4) + 0.01).x)
    assert not np.ptp(values.reshape(-1, 4), axis=1).any()
    assert fitted.domain.measure == pytest.approx(1, rel=1e-12)
    facets = fitted.domain.outline(1)
    edges = facets[:, 1:] - facets[:, :1]
    assert np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1).sum() / 2 == pytest.approx(6, rel=1e-12)


def test_a_small_wall_that_cuts_off_a_corner_without_sources_changes_little():
    walled = pr.solve(pr.Problem(CUBE, PAIR, "where(abs(x + y + z - 0.1) < 1e-6, 1e-3, 1)"))
    assert walled.norm(1, pr.solve(pr.Problem(CUBE, PAIR))) < 2e-4 * walled.norm(1)


def test_a_jump_that_follows_a_rounded_mesh_cuts_nothing():
    points, cells = grid("tetra", 3)
    domain = pr.Mesh(points.astype(np.float32), {"tetra": cells})
    fitted = pr.Problem(domain, PAIR, "where(x < 1/3, 1, 4)").fitted
    assert len(fitted.domain.mesh) == len(domain.mesh)
    assert 0 < fitted.density_field.facet_error < 1e-7


@pytest.mark.slow
def test_a_curved_jump_in_a_solid_is_refused_with_what_would_work():
    problem = pr.Problem(CUBE, PAIR, "where((x - 0.5)^2 + (y - 0.5)^2 + (z - 0.5)^2 < 0.05, 3, 1)")
    with pytest.raises(pr.ConvergenceError, match="density jumps at .* make it flat"):
        pr.solve(problem)
