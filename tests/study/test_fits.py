import numpy as np
import pytest

from poissonref.study.report.fits import fit_power_law

X = np.array([1e3, 4e3, 16e3, 64e3])
RUNS = 600


def noise(random, spread, shape):
    """Skewed factors of mean 1."""
    return np.exp(spread * random.standard_normal(shape) - spread**2 / 2)


def independent(trials, spread):
    return lambda random: (noise(random, spread, (4, trials)), X)


def paired(random):
    return noise(random, 0.4, (1, 6)) * noise(random, 0.05, (4, 6)), np.zeros(4)


def with_gaps(random):
    factors = noise(random, 0.2, (4, 8))
    factors[0, :4] = np.nan
    return factors, X


SCENARIOS = {
    "three trials": independent(3, 0.2),
    "six trials": independent(6, 0.3),
    "thirty trials": independent(30, 0.3),
    "noise that falls with n": independent(6, np.array([[0.4], [0.2], [0.1], [0.05]])),
    "shared samples": paired,
    "split graphs": with_gaps,
}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_intervals_cover_a_known_slope_in_95_percent_of_runs(scenario):
    random = np.random.default_rng(1)
    fits = []
    for _ in range(RUNS):
        factors, samples = SCENARIOS[scenario](random)
        fits.append(fit_power_law(X, 3 * X[:, None] ** -0.4 * factors, samples))
    coverage = np.mean([fit.low <= -0.4 <= fit.high for fit in fits])
    print(scenario, coverage)
    assert 0.925 <= coverage <= 0.98


def test_an_exact_power_law_is_recovered():
    fit = fit_power_law(X, np.tile(3 * X[:, None] ** -0.4, 4), X)
    assert fit == pytest.approx((-0.4, -0.4, -0.4, 3))


def test_the_line_is_least_squares_through_the_means():
    errors = np.random.default_rng(0).uniform(1, 2, (4, 5))
    slope, intercept = np.polyfit(np.log(X), np.log(errors.mean(axis=1)), 1)
    fit = fit_power_law(X, errors, X)
    assert (fit.slope, fit.constant) == pytest.approx((slope, np.exp(intercept)))


def test_one_trial_gives_no_interval():
    fit = fit_power_law(X, 1 / X[:, None], X)
    assert np.isnan([fit.low, fit.high]).all()
    assert str(fit) == "-1.000"
