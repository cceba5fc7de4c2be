"""Sources, densities and samples."""

import pickle

import numpy as np
import pytest
from scipy import stats

import poissonref as pr

SQUARE, PAIR = pr.Box([0, 0], [1, 1]), pr.Sources([[0.2, 0.2], [0.5, 0.6]], [1, -1])


def on(domain, density=None):
    return pr.Problem(domain, pr.Sources(domain.quadrature(1, 1)[0][:1], [0]), density)


@pytest.mark.parametrize(
    ("problem", "statistic", "cdf"),
    [
        (on(pr.Box([0], [1]), "exp(5*x)"), lambda x: x[:, 0], lambda t: np.expm1(5 * t) / np.expm1(5)),
        (on(SQUARE, lambda p: 1 + p[:, 1]), lambda x: x[:, 1], lambda t: (2 * t + t**2) / 3),
        (on(pr.Ball([0, 0], 1)), lambda x: (x**2).sum(1), lambda t: t),
        (on(pr.Ball([0, 0, 0], 1)), lambda x: np.linalg.norm(x, axis=1), lambda t: t**3),
        (on(pr.Sphere([0, 0, 0], 1), "2 + z"), lambda x: x[:, 2], lambda t: (t + 1) * (t + 3) / 8),
        (on(pr.Sphere([0, 0], 1)), lambda x: np.arctan2(*x.T), lambda t: (t + np.pi) / (2 * np.pi)),
    ],
)
def test_samples_are_independent_and_follow_the_density(problem, statistic, cdf):
    values = statistic(x := problem.sample(200_000, seed=3))
    assert problem.domain.contains(x).all()
    assert min(stats.kstest(part, cdf).pvalue for part in (values, values[:500])) > 1e-3
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.01


@pytest.mark.parametrize("kind", ["formula", "callable", "landmark"])
def test_a_narrow_peak_is_never_clipped(kind):
    width = 1e-3 if kind == "callable" else 1e-6

    def peak(p):
        return 1 + np.exp(-((p - [0.3, 0.7]) ** 2).sum(1) / width**2) / (np.pi * width**2)

    formula = f"1 + exp(-((x - 0.3)**2 + (y - 0.7)**2) / {width}**2) / (pi * {width}**2)"
    marks = [[0.3, 0.7]] if kind == "landmark" else None
    problem = pr.Problem(SQUARE, PAIR, formula if kind == "formula" else peak, landmarks=marks)
    squares = ((problem.sample(40_000) - [0.3, 0.7]) ** 2).sum(1) / width**2
    assert (squares < 25).mean() == pytest.approx(0.5, abs=0.01)
    assert stats.kstest(squares[squares < 25], "expon").pvalue > 1e-3
    assert problem.density([[0.9, 0.1]]) == pytest.approx(0.5, rel=1e-8)


def test_samples_are_reproducible_and_leave_the_global_state_alone():
    problem, before = pr.Problem(SQUARE, PAIR, lambda p: 1 + p[:, 0]), np.random.get_state()[1].copy()  # noqa: NPY002
    first, copy = problem.sample(1000, 7), pickle.loads(pickle.dumps(problem))
    assert np.array_equal(first, copy.sample(1000, 7)) and not np.array_equal(first, problem.sample(1000, 8))
    assert np.array_equal(problem.sample(1000, 7, include_labels=True), np.vstack([PAIR.points, first[2:]]))
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002
    assert copy.fingerprint == problem.fingerprint != pr.Problem(SQUARE, PAIR, lambda p: 2 + p[:, 0]).fingerprint
    huge = [pr.Problem(SQUARE, PAIR, lambda p, k=k: 1e50 * (1 + p[:, k])).fingerprint for k in (0, 1)]
    assert huge[0] != huge[1]
    assert problem.replace(limit=pr.Limit(1, 1)).fingerprint != problem.fingerprint


def test_labels_and_classes_become_centred_weights():
    assert pr.Sources.from_labels([0.1, 0.2, 0.3], [1e12 + 3, 1e12, 1e12]).weights.tolist() == [2, -1, -1]
    sources = pr.Sources.from_classes([0.1, 0.2, 0.3, 0.4], ["b", "a", "b", "b"])
    assert sources.classes == ("a", "b") and sources.weights[:, 0].tolist() == [-0.25, 0.75, -0.25, -0.25]


def test_atoms_and_quadrature_stand_in_for_measures():
    problem = pr.Problem(pr.Box([0], [1]), pr.Measure([1.0], [-3], "2*x", [([0, 0.5], 1)], rho=1))
    atoms, bound = problem.atoms(50)
    t = np.linspace(0, 1, 200_001)[:-1]
    gap = t**2 + np.minimum(2 * t, 1) + t - (t[:, None] >= atoms.points[:, 0]) @ atoms.weights
    assert bound / 3 < abs(gap).mean() <= bound
    points, masses = pr.Problem(SQUARE, PAIR, "1 + x").quadrature(2000)
    assert masses @ points == pytest.approx([5 / 9, 1 / 2], abs=1e-4)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: pr.Sources([[0, 0], [1, 1]], [1, 1]), "unbalanced"),
        (lambda: pr.Sources([[0, 0], [1, 1]], [1e308, 1e308]), "overflow"),
        (lambda: pr.Sources([[0, 0], [1, 1]], [1, -1, 0]), "shape"),
        (lambda: pr.Sources.from_labels([[0, 0], [1, 1]], [1, np.nan]), "NaN"),
        (lambda: pr.Sources.from_classes([[0, 0], [1, 1]], ["a", None]), "missing"),
        (lambda: pr.Problem(SQUARE, pr.Sources([[0, 0], [1, 1.1]], [1, -1])), "row 1 is outside"),
        (lambda: pr.Problem(SQUARE, pr.Sources([0.1, 0.2], [1, -1])), "shape"),
        (lambda: pr.Problem(SQUARE, pr.Measure(density="x")), "unbalanced"),
        (lambda: pr.Problem(SQUARE, pr.Measure(polylines=[([[0, 0], [2, 0]], 1)], rho=-1)), "outside"),
        (lambda: pr.Problem(SQUARE, PAIR, "x - 0.01"), "positive"),
        (lambda: pr.Problem(SQUARE, PAIR, "1/x"), "finite"),
        (lambda: pr.Problem(SQUARE, PAIR, "1 - 2*exp(-1e10*((x-0.3)**2 + (y-0.4)**2))"), "positive"),
        (lambda: pr.Problem(SQUARE, PAIR, "(x - 0.31)**2 + (y - 0.43)**2"), "positive"),
        (lambda: pr.Problem(SQUARE, PAIR, lambda p: 1 + np.linalg.norm(p)), "axis=1"),
        (lambda: pr.Problem(pr.Ball([0, 0], 1), pr.Sources([[0, 0], [1.7e308, 1e160]], [1, -1])), "outside"),
        (lambda: pr.Problem(SQUARE, PAIR, "1 + z"), "uses z"),
        (lambda: pr.Problem(SQUARE, PAIR, lambda x, y: x + y), "shape"),
        (lambda: pr.Problem(SQUARE, PAIR, lambda p: 1 + p), "shape"),
        (lambda: pr.Problem(SQUARE, PAIR).sample(10**12), "limit"),
        (lambda: pr.Problem(SQUARE, PAIR).sample(10, seed=-1), "seed"),
    ],
)
def test_bad_input_names_its_cause(make, words):
    with pytest.raises(pr.InputError, match=words):
        make()


@pytest.mark.filterwarnings("error")
def test_single_precision_input_may_be_off_by_its_own_rounding():
    sources = pr.Sources(np.float32([[0.7, 1.1], [0, 0], [0.1, 0.2]]), np.float32([0.1, 0.2, -0.3]))
    problem = pr.Problem(pr.Box([0, 0], [0.7, 1.1]), sources)
    assert abs(sources.weights.sum()) < 1e-16 and problem.domain.contains(problem.sources.points).all()
    assert pr.Ball([0], np.float32(0.5)).measure == 1
