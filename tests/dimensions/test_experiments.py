"""Whole experiments with more than three coordinates: files, studies, commands, pictures, and what is refused."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

import poissonref as pr
from poissonref.cli.main import main
from poissonref.problem.identity.likeness import same_problem
from poissonref.study.report.fits import half_width
from poissonref.study.report.heavy_tails import unseen_error

DATA = Path(__file__).parents[1] / "data"
BOX = pr.Box([0] * 4, [1] * 4)
LABELS = pr.Sources([[0.25, 0.5, 0.4, 0.5], [0.75, 0.5, 0.6, 0.7]], [1, -1])
PROBLEM = pr.Problem(BOX, LABELS)


def classes_on(domain, density=None, limit=None):
    return pr.Problem(domain, pr.Sources.from_classes(domain.scattered(3), ["a", "b", "c"]), density, limit)


def test_the_geometry():
    box = pr.Box([0, 0, 0, 0, -1], [1, 2, 3, 4, 1], periodic=[True] + [False] * 4)
    assert box.measure == 48
    assert box.boundary_distance([[0, 1, 1, 1, 0.75], [5, 1, 1, 7, 5]]) == pytest.approx([0.25, 5])
    assert pr.Ball([1] * 10, 2).measure == pytest.approx(np.pi**5 / 120 * 2**10)
    assert pr.Ball([1] * 4, 2).boundary_distance([[1, 1, 1, 1.5]]) == pytest.approx(1.5)
    assert pr.Sphere([0] * 5, 2).measure == pytest.approx(8 / 3 * np.pi**2 * 2**4)
    assert pr.Sphere([0] * 5, 2).boundary_distance([[0, 0, 0, 0, 2]]) == np.inf


@pytest.mark.parametrize(
    ("problem", "options"),
    [
        (lambda: classes_on(pr.Box([0] * 4, [1] * 4, True), lambda x: 2 + np.sin(x[:, 3]), pr.Limit(0.5, 1)), {}),
        (lambda: classes_on(pr.Sphere([1] * 5, 2)), {"radius": 0.7, "profile": lambda t: 2 - t}),
        (lambda: classes_on(pr.Ball([1] * 6, 2)), {}),
    ],
)
def test_a_reference_is_kept(problem, options, tmp_path):
    reference = pr.solve(problem(), **options)
    reference.save(tmp_path / "u.npz")
    loaded = pr.Reference.load(tmp_path / "u.npz")
    x = reference.problem.sample(20, seed=1)
    assert np.array_equal(loaded(x), reference(x))
    assert np.array_equal(pickle.loads(pickle.dumps(loaded))(x), reference(x))
    assert same_problem(loaded.problem, reference.problem)
    assert loaded.problem.fingerprint == reference.problem.fingerprint


def test_a_stored_file_opens():
    reference = pr.Reference.load(DATA / "separable-reference-format-3.npz")
    problem = pr.Problem(BOX, LABELS, "1 + x4", pr.Limit(0.5, 1))
    x = problem.sample(5)
    assert reference(x) == pytest.approx(pr.solve(problem)(x), rel=1e-10)
    assert reference.problem.density(x) == pytest.approx((1 + x[:, 3]) / 1.5)


def test_problems_are_told_apart():
    near = pr.Sources([[0.2, 0.1, 0.1, 0.1], [0.1, 0.1, 0.1, 0.2]], [1, -1])
    domains = [pr.Box([-1] * 4, [1] * 4), pr.Box([-1] * 4, [1] * 4, True), pr.Ball([0] * 4, 1)]
    domains.append(pr.Box([-1, -1, -1, -0.5], [1, 1, 1, 0.5]))
    problems = [pr.Problem(domain, near) for domain in domains]
    problems += [pr.Problem(domains[2], near, lambda x, k=k: 2 + x[:, k]) for k in (0, 3)]
    assert len({problem.fingerprint for problem in problems}) == len(problems)
    assert [[same_problem(a, b) for a in problems] for b in problems] == np.eye(len(problems), dtype=bool).tolist()


@pytest.mark.slow
def test_a_study_resumes_from_its_folder(tmp_path):
    problem = pr.Problem(pr.Box([0] * 4, [2, 1, 1, 1]), LABELS)
    settings = {"n": 200, "eps": 0.7, "k": 20, "trials": 2, "workers": 1, "progress": False}
    study = pr.run_study(problem, tmp_path, **settings)
    assert study.trials.equals(pr.run_study(problem, tmp_path, **settings).trials)
    assert any("heavy-tailed" in note for note in study.notes)
    summary = study.summary
    unseen = [unseen_error(problem, 1 / 2 if k > 0 else 2, 200, 2, 1) for k in summary.k]
    assert list(summary.error_high - summary.error**2 / summary.error_low) == pytest.approx(unseen)


def test_the_intervals_of_a_heavy_tail_cover_its_mean():
    dim, n, trials = 10, 200, 10
    ball = pr.Ball([0] * dim, 1)
    problem = pr.Problem(ball, pr.Sources([[0] * dim, [0.1] * dim], [1, -1]))
    radii = np.random.default_rng(0).random((300, trials, 2, n)) ** (1 / dim)
    errors = (ball.measure / (dim * (dim - 2)) * radii ** (2 - dim)).mean(axis=3).sum(axis=2)
    means = errors.mean(axis=1)
    highs = means * np.exp(half_width(errors.std(axis=1, ddof=1) / np.sqrt(trials), trials - 1) / means)
    truth = ball.measure / (dim - 2)
    unseen = unseen_error(problem, 2, n, trials, 1)
    assert (highs > truth).mean() < 0.65 and (highs + unseen > truth).mean() > 0.95
    assert unseen < truth / 3


@pytest.mark.slow
def test_a_solver_is_judged_by_its_equation():
    def solver(points, eps, sources):
        return pr.Graph(points, eps).poisson(sources)

    settings = {"problems": {"box": PROBLEM}, "sizes": (300, 800)}
    assert pr.testing.assert_converges(solver, **settings)
    with pytest.raises(AssertionError, match="factor near 2"):
        pr.testing.assert_converges(lambda *given: 2 * solver(*given), **settings)


def test_the_critical_exponent_is_that_of_the_dimension():
    problem = classes_on(pr.Box([0] * 6, [1] * 6))
    reference = pr.solve(problem)
    x = problem.sample(100, seed=1)
    assert "only for p < 1.5" in " ".join(str(pr.compare(reference, x, reference(x), p=1.5)).split())
    assert "no limit" not in str(pr.compare(reference, x, reference(x), p=1.4))


def test_the_amplitude_is_not_that_of_the_nodes_beside_the_sources():
    """A graph spreads its sources, as a mollifier does."""
    x = PROBLEM.sample(2000)
    assert pr.compare(pr.solve(PROBLEM), x, 2 * pr.solve(PROBLEM, radius=0.25)(x)).amplitude == pytest.approx(2)


def test_single_precision_nodes_in_a_far_copy_are_on_their_sources():
    torus = pr.Box([0] * 4, [1] * 4, periodic=True)
    problem = pr.Problem(torus, pr.Sources([[0.13, 0.27, 0.31, 0.77], [0.61, 0.83, 0.9, 0.2]], [1, -1]))
    nodes = (problem.sample(100, include_labels=True) + 100).astype(np.float32)
    assert pr.compare(pr.solve(problem), nodes, np.zeros(100)).on_source.tolist() == [0, 1]


def test_coordinates_that_were_sorted_as_text_are_refused():
    frame = pd.DataFrame({f"x{axis}": [0.1 * axis] for axis in range(1, 11)})
    box = pr.Box([0] * 10, [1] * 10)
    assert box.contains(frame).all()
    with pytest.raises(pr.InputError, match="x1, x10, x2"):
        box.contains(frame.sort_index(axis=1))


def test_the_commands_name_the_coordinates(tmp_path):
    oracle = DATA / "oracles" / "dimensions" / "box5_exp"
    arguments = [f"{oracle}.toml", "--at", f"{oracle}.csv", "--out", str(tmp_path / "u.csv")]
    assert CliRunner().invoke(main, ["solve", *arguments]).exit_code == 0
    assert (tmp_path / "u.csv").read_text().startswith("x1,x2,x3,x4,x5,u")
    result = CliRunner().invoke(main, ["compare", f"{oracle}.toml", "--solution", str(tmp_path / "u.csv"), "--json"])
    assert json.loads(result.stdout)["relative_error"] < 1e-10


@pytest.mark.parametrize("domain", [pr.Box([0] * 5, [1] * 5, True), pr.Ball([1] * 4, 2), pr.Sphere([1] * 5, 2)])
def test_a_picture_goes_through_the_labels(domain):
    problem = classes_on(domain)
    axes = pr.Reference.exact(problem, lambda x: np.linalg.norm(x[:, None] - problem.sources.points, axis=2)).plot(
        Figure().add_subplot(), column="c"
    )
    assert axes.images[0].get_array().min() < 0.01 * domain.diameter
    assert [(len(line.get_xdata()), line.get_alpha()) for line in axes.lines] == [(3, 1)]
    assert domain.plot(Figure().add_subplot()).images


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: pr.Ball([0] * 11, 1), "1 to 10 coordinates"),
        (lambda: pr.solve(PROBLEM).norm(), "A norm by volume needs a mesh"),
        (lambda: pr.solve(PROBLEM).quadrature(), "A graded rule needs a mesh"),
        (lambda: pr.solve(PROBLEM).to_skfem(), "to_skfem needs a mesh"),
        (lambda: pr.solve(PROBLEM).save("u.vtu"), "ParaView needs a mesh"),
        (lambda: pr.stability(PROBLEM, LABELS), "stability constant needs a mesh"),
        (lambda: BOX.triangulation(), "A triangulation.*needs a mesh"),
        (lambda: pr.Mapped(BOX, ["x", "y"]), "A map needs a mesh"),
        (lambda: pr.Problem(BOX, pr.Measure(density="x - 0.5")), "A source density needs a mesh"),
        (lambda: pr.Problem(BOX, LABELS, pr.GridDensity(np.ones([2] * 4), [0] * 4, [1] * 4)), "from data needs a mesh"),
        (lambda: pr.solve(pr.Problem(BOX, pr.Measure([[0.5] * 4], [1], rho=-1))), "no Measure"),
        (lambda: pr.solve(pr.Problem(BOX, LABELS, method="pwll")), "Reference.exact"),
        (lambda: pr.solve(pr.Problem(pr.Ball([0] * 4, 2), LABELS, "3 + x")), "only the uniform.*Reference.exact"),
        (lambda: pr.solve(pr.Problem(BOX, LABELS, "1 + x"), radius=0.1), "needs a constant density"),
        (lambda: pr.solve(PROBLEM, radius=0.26), "ball inside the domain.*at most 0.25"),
        (lambda: pr.solve(classes_on(pr.Sphere([0] * 4, 1)), radius=1.5), "hemisphere"),
        (lambda: pr.solve(classes_on(pr.Ball([0] * 10, 1e28))), "range of floats"),
    ],
)
def test_what_cannot_be_had_is_refused_by_name(action, message):
    with pytest.raises(pr.InputError, match=message):
        action()
