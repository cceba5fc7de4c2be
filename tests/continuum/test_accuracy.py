"""The reference against stored cases and closed forms, and the honesty of its estimate."""

import numpy as np
import pytest
from exact import ORACLES, away_in_x, exponential_box, oracle, relative_l1, unit_ball, unit_sphere

import poissonref as pr

DISK, SQUARE = pr.Ball([0, 0], 1), pr.Box([0, 0], [1, 1])
NAMES = sorted(path.stem for path in ORACLES.glob("*.toml"))


def labels(*points):
    return pr.Sources.from_labels(points, np.arange(len(points)) ** 2)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.slow
def test_stored_cases_at_a_tight_tolerance(name):
    problem = pr.Problem.load(ORACLES / f"{name}.toml")
    points, truth = oracle(name)
    tol = 1e-6 if problem.domain.dim == 3 else 1e-8
    reference = pr.solve(problem, tol)
    assert reference.error_estimate <= tol
    assert relative_l1(reference(points), truth) <= (2e-6 if name == "cube_wavy" else tol)


@pytest.mark.parametrize("name", NAMES)
def test_stored_cases_by_default(name):
    problem = pr.Problem.load(ORACLES / f"{name}.toml")
    points, truth = oracle(name)
    reference = pr.solve(problem)
    assert reference.tol == (1e-4 if problem.domain.ambient == 3 else 1e-6)
    assert relative_l1(reference(points), truth) <= min(reference.tol, 3 * reference.error_estimate + 1e-13)


def random_case(seed):
    """A problem with a known answer, with sources from deep inside to on the boundary, and a tolerance."""
    rng = np.random.default_rng(seed)
    kind = ["disk", "rectangle", "disk", "rectangle", "sphere", "circle", "interval"][seed % 7]
    kind = {0: "ball", 15: "cuboid"}.get(seed % 30, kind)
    count = 2 if kind in ("ball", "cuboid") else rng.integers(2, 6)
    values, depth = rng.normal(size=count), np.where(rng.random(count) < 0.15, 0, 10 ** rng.uniform(-5, 0, count))
    depth = np.where(rng.random(count) < 0.5, rng.random(count), depth)
    tol = 10 ** rng.uniform(-4 if kind in ("ball", "cuboid") else -9, -2.5)
    if kind in ("disk", "ball", "sphere", "circle"):
        dim, hollow = 3 if kind in ("ball", "sphere") else 2, kind in ("sphere", "circle")
        points = rng.normal(size=(count, dim))
        points *= ((1 if hollow else 1 - depth) / np.linalg.norm(points, axis=1))[:, None]
        domain = (pr.Sphere if hollow else pr.Ball)(np.zeros(dim), 1)
        problem = pr.Problem(domain, pr.Sources.from_labels(points, values))
        x = problem.sample(20_000, seed)
        return problem, tol, x, (unit_sphere if hollow else unit_ball)(x, problem.sources)
    sides = rng.uniform(0.6, 1.2 if kind == "cuboid" else 2.5, {"interval": 1, "rectangle": 2, "cuboid": 3}[kind])
    points, rate = rng.random((count, len(sides))), rng.uniform(-3, 3)
    points[np.arange(count), rng.integers(len(sides), size=count)] = depth
    limit = pr.Limit(*rng.choice([(2, 2), (2, 2), (1 / 3, 1), (1, 1)]))
    sources = pr.Sources.from_labels(points * sides, values)
    problem = pr.Problem(pr.Box(0 * sides, sides), sources, f"exp({rate}*x)", limit)
    x = away_in_x(problem.sample(150 if kind == "cuboid" else 1000, seed), sources)
    return problem, tol, x, exponential_box(x, sources, sides, rate, limit.coefficient, limit.centring)


@pytest.mark.parametrize("seed", range(120))
def test_the_estimate_is_never_below_a_third_of_the_error(seed):
    problem, tol, points, truth = random_case(seed)
    reference = pr.solve(problem, tol)
    error = relative_l1(reference(points), truth)
    assert error <= tol
    assert error <= 3 * reference.error_estimate + 1e-13  # The closed forms round too.


@pytest.mark.parametrize("depth", [0, 1e-12, 1e-9, 1e-5, 1e-2])
def test_a_source_at_any_distance_from_the_boundary(depth):
    source = np.array([0.6, 0.8]) * (1 - depth)
    problem = pr.Problem(DISK, labels(source, [0, 0]))
    close = source * (1 - np.logspace(-7, -1, 20))[:, None] + [1e-8, -1e-8]
    reference = pr.solve(problem, 1e-8)
    assert relative_l1(reference(x := problem.sample(5000)), unit_ball(x, problem.sources)) < 1e-8
    assert reference(close) == pytest.approx(unit_ball(close, problem.sources), rel=1e-4)


@pytest.mark.parametrize("gap", [1e-3, 1e-7])
def test_sources_very_close_together(gap):
    problem = pr.Problem(DISK, labels([0.3, 0.2], [0.3 + gap, 0.2]))
    assert relative_l1(pr.solve(problem)(x := problem.sample(5000)), unit_ball(x, problem.sources)) < 1e-6


@pytest.mark.slow
def test_sources_on_a_face_an_edge_and_a_corner_of_a_solid():
    sources = labels([0, 0, 0], [1, 0.5, 1], [0.4, 0, 0.5])
    problem = pr.Problem(pr.Box([0, 0, 0], [1, 1, 1]), sources, "exp(x/4)")
    x = away_in_x(problem.sample(150, 1), sources)
    assert relative_l1(pr.solve(problem)(x), exponential_box(x, sources, [1, 1, 1], 0.25)) < 1e-4


@pytest.mark.slow
def test_many_labels_and_classes():
    points = pr.Problem(DISK, labels([0, 0], [0.1, 0])).sample(200, 5)
    problem = pr.Problem(DISK, pr.Sources.from_classes(points, np.arange(200) % 10))
    values, truth = pr.solve(problem)(x := problem.sample(3000)), unit_ball(x, problem.sources)
    assert (abs(values - truth).sum(axis=0) < 1e-6 * abs(truth).sum(axis=0)).all()


@pytest.mark.parametrize(("sides", "rate"), [([1, 1], 12), ([200, 1], 0.01)])
def test_steep_densities_and_thin_domains_are_accurate_where_the_samples_are(sides, rate):
    sources = labels(np.multiply([0.1, 0.2], sides), np.multiply([0.9, 0.5], sides))
    problem = pr.Problem(pr.Box([0, 0], sides), sources, f"exp({rate}*x)")
    x = away_in_x(problem.sample(500), sources)
    assert relative_l1(pr.solve(problem, 1e-8)(x), exponential_box(x, sources, sides, rate)) < 1e-8


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e5, 0), (1, 1e6), (1e-3, -40)])
def test_units_and_position_do_not_matter(scale, shift):
    points, truth = oracle("lshape")
    corners = np.array([[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]])
    sources = pr.Sources(np.array([[1.6, 0.4], [0.45, 1.7]]) * scale + shift, [1, -1])
    density = f"1e9 * (1 + 0.3 * (x - {shift}) * (y - {shift}) / {scale}**2)"
    reference = pr.solve(pr.Problem(pr.Polygon(corners * scale + shift), sources, density))
    assert relative_l1(reference(points * scale + shift) / scale**4, truth) < 1e-6


@pytest.mark.parametrize("tol", [1e-3, 1e-5])
def test_a_slit_has_an_honest_estimate(tol):
    slit = pr.Polygon([[0, 0], [2, 0], [2, 2], [0, 2], [0, 1.01], [1, 1], [0, 0.99]])
    problem = pr.Problem(slit, labels([0.3, 0.9], [0.4, 1.3]))
    reference, x = pr.solve(problem, tol), problem.sample(20_000)
    assert relative_l1(reference(x), pr.solve(problem, 1e-8)(x)) < min(tol, 1.5 * reference.error_estimate)


def across_layers(x, density, breaks):
    """u on the unit square for the source density cos(πx), when ρ depends on x alone and is smooth between breaks."""
    from scipy.integrate import quad

    def integral(function, end=1.0):
        return quad(function, 0, end, points=[b for b in breaks if b < end] or None, epsabs=1e-12, limit=200)[0]

    def u(end):
        return -integral(lambda t: np.sin(np.pi * t) / np.pi / density(t) ** 2, end)

    mean = integral(lambda t: u(t) * density(t) ** 2) / integral(lambda t: density(t) ** 2)
    return (np.array([u(end) for end in x]) - mean) * integral(density) ** 2


@pytest.mark.parametrize(
    ("density", "breaks", "tol"),
    [
        (lambda x: 1 + abs(x - 0.37), [0.37], 1e-6),
        (lambda x: 1 + (x > 0.37), [0.37], 2e-3),
        (lambda x: 1 + 3 * (x > 0.5), [0.5], 1e-8),
        (lambda x: 1 + 3 * (x > 0.5003), [0.5003], 3e-3),
        (lambda x: 1 - 0.7 * np.exp(-(((x - 0.41) / 0.003) ** 2)), [0.39, 0.41, 0.43], 1e-3),
    ],
)
@pytest.mark.slow
def test_kinks_jumps_and_thin_layers_meet_the_tolerance(density, breaks, tol):
    problem = pr.Problem(SQUARE, pr.Measure(density="cos(pi*x)"), lambda p: density(p[:, 0]))
    reference, x = pr.solve(problem, tol), problem.sample(200)
    assert relative_l1(reference(x), across_layers(x[:, 0], density, breaks)) < min(tol, 3 * reference.error_estimate)


def test_an_unreachable_tolerance_raises_and_names_what_was_reached(monkeypatch):
    with pytest.raises(pr.ConvergenceError, match=r"rounding.*best estimate was \d"):
        pr.solve(pr.Problem(SQUARE, labels([0.2, 0.3], [0.7, 0.6])), 1e-17)
    monkeypatch.setattr("poissonref.continuum.adapt.start._ENTRIES", 3e6)
    with pytest.raises(pr.ConvergenceError, match=r"best estimate was \d"):
        pr.solve(pr.Problem(SQUARE, labels([0.2, 0.3], [0.7, 0.6]), lambda p: 1 + (p[:, 0] > 0.37)))


@pytest.mark.parametrize(("name", "tol"), [("square_wavy", 1e-7), ("cube_exp", 1e-4)])
def test_multigrid_reaches_the_same_accuracy(name, tol, monkeypatch):
    monkeypatch.setattr("poissonref.continuum.solver.system._DIRECT", (0, 0, 0))
    points, truth = oracle(name)
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert relative_l1(pr.solve(pr.Problem.load(ORACLES / f"{name}.toml"), tol)(points), truth) < tol
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
