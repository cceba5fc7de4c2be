"""Each claim of the two papers, on the quick size of its script."""

import numpy as np
import pytest
from pytest import approx

pytestmark = pytest.mark.slow


def test_laplace_spikes_sharpen_and_the_other_methods_do_not(quick):
    results = quick("spikes")
    spread, slopes = results["spread"], results["slopes in n"].iloc[0]
    assert list(spread["Laplace"]) == approx(list(spread["Laplace predicted"]), rel=0.15)
    assert slopes["Laplace"] == approx(-0.5, abs=0.1)
    assert abs(slopes[["Poisson", "PWLL"]]).max() < 0.1
    assert (spread["PWLL"] > 5 * spread["Laplace"]).all()


def test_continuum_mollification_has_slope_two(quick):
    results = quick("mollification")
    for _, rows in results["changes"].groupby("d"):
        constant, variable = (rows.loc[rows["density"] == name, "over predicted"] for name in ("constant", "variable"))
        assert list(constant) == approx([1, 1], abs=2e-3)
        assert 2 * variable.iloc[0] - variable.iloc[1] == approx(1, abs=0.02)  # Extrapolated to r = 0.
    assert list(results["slopes in r"]["slope"]) == approx([2] * 4, abs=0.15)


def test_bounded_sources_have_a_first_order_bias_unless_there_is_no_boundary(quick):
    results = quick("bounded_sources")
    assert list(results["last slope of the bias"].iloc[0]) == approx([1, 1, 2], abs=0.3)
    assert all(fit.low > 0 and fit.slope > 1 for fit in results["slopes of the sampled error"]["in ε"])


def test_heat_steps_and_the_heat_kernel(quick):
    results = quick("heat_kernel")
    np.testing.assert_allclose(results["changes"]["over predicted"], 1, rtol=0.1)
    np.testing.assert_allclose(results["averaged against convolved"]["over predicted"], 1, rtol=0.15)
    assert list(results["slopes"].iloc[0]) == approx([2, 2, -0.5, 2], abs=0.2)


def test_main_rates_are_steeper_than_the_theorems_and_spikes_spoil_l2(quick):
    results = quick("main_rates")
    slopes = results["ℓ¹ slopes"].query("rule != 'capped'")
    assert len(slopes) == 12
    assert (slopes["low"] > slopes["exponent"]).all()
    for _, row in results["ℓᵖ slopes in n"].query("p == 2").iterrows():
        assert row["all nodes"] == approx(row["spike"], abs=0.1)
        assert row["unlabelled"] < 0

    best = results["best ε"].merge(results["ℓ¹ slopes"].query("density == 'constant' and rule != 'shrunk'"))
    assert (best["error"] < 0.7 * best["last error"]).all()

    bias = results["bias on lattices"]
    torus = bias.query("domain == 'torus'")
    symbol = results["bias from the symbol"]
    assert list(torus["last slope"]) == approx([2] * 4, abs=0.1)
    assert list(bias.query("domain == 'box' and d == 2")["last slope, away"]) == approx([1, 1], abs=0.15)
    assert list(torus.query("density == 'constant'")["ℓ¹ / ε²"]) == approx(list(2 * symbol["‖e‖₁"][:2]), rel=0.1)
    assert list(symbol["∫e over its closed form"]) == approx([1] * 4, abs=0.005)


def test_the_reweighted_methods_approach_their_limits(quick):
    errors = quick("reweighted_rates")["relative ℓ¹ errors"].query("method != 'Poisson'")
    assert (errors["last error"] < 0.7 * errors["first error"]).all()
    assert (errors["last error"] < 0.1).all()


def test_the_best_eps_lies_between_connectivity_and_the_theorem(quick):
    results = quick("open_problem")
    errors = results["relative errors"]
    assert (errors["least error"] < 0.7 * errors[["at connectivity", "at theorem"]].min(axis=1)).all()
    assert -0.45 < results["slopes in n"]["best eps"][0] < -0.15


def test_approximating_a_measure_adds_a_wasserstein_term(quick):
    results = quick("general_measures")
    assert results["constants"]["C"][0] == approx(0.5, rel=0.01)
    assert results["errors"]["share of C · W₁"].between(0.1, 1).all()


def test_singers_bias_noise_self_term_and_best_eps(quick):
    results = quick("singer")
    np.testing.assert_allclose(results["bias"]["over predicted"], 1, rtol=0.01)
    for name in ("noise", "best"):
        np.testing.assert_allclose(results[name]["over predicted"], 1, rtol=0.15)
    np.testing.assert_allclose(results["noise"].query("eps == 0.02")["self over predicted"], 1, rtol=0.1)
    for d, slopes in results["slopes"].set_index("d").iterrows():
        assert list(slopes[["bias", "noise", "best eps"]]) == approx([1, -1 / 2 - d / 4, -1 / (3 + d / 2)], abs=0.06)
        assert slopes["self term"] == approx(-d / 2, abs=0.25)


def test_the_thesis_fit_is_met_within_15_percent(quick):
    table = quick("thesis_fit")["errors of ρ²u"]
    np.testing.assert_allclose(table["over published"], 1, rtol=0.15)
    assert 1.14 < table["amplitude"][0] < 1.22
    assert (table["shape_error"] < table["error"] / 2).all()


def test_lipschitz_learning_on_the_star_has_the_published_errors(quick):
    table = quick("lipschitz_star")["largest error"]
    standard_error = 0.05 / np.sqrt(table["trials"])  # The published trials scatter by about 5%.
    assert (abs(table["error"] / table["published"] - 1) < 3 * standard_error).all()


def test_the_published_errors_of_the_spheres_eigenvalues_are_met_to_sampling_error(quick):
    table = quick("sphere_spectra")["mean absolute errors"]
    assert len(table) == 4 and (table["p"] > 0.01).all()
    np.testing.assert_allclose(table["error"], table["published"], rtol=0.15)
