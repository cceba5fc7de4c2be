"""Conditions in formulas, their bounds, and the levels on which formulas switch."""

import numpy as np
import pytest

import poissonref as pr
from poissonref.formulas.formula import Formula, enclose, evaluate
from poissonref.formulas.intervals import FUNCTIONS, JUMPS
from poissonref.formulas.slopes import enclose_gradient
from poissonref.formulas.switches import changes_between, levels

CASES = {
    "where(x < y, x^2, -y)": lambda x, y: np.where(x < y, x**2, -y),
    "-0.5 < x1 <= x2 < 0.7": lambda x, y: (x > -0.5) & (x <= y) & (y < 0.7),
    "1 + 2*(x >= 0) + (y > 0)": lambda x, y: 1 + 2 * (x >= 0) + (y > 0),
    "x > 0 or not y > 0 and x*y < 0.2": lambda x, y: (x > 0) | ((y <= 0) & (x * y < 0.2)),
    "where(x > 0, sqrt(x), 0) + (y < sqrt(x))": lambda x, y: (abs(x) ** 0.5 + (y < abs(x) ** 0.5)) * (x > 0),
    "sign(abs(x) - y) + floor(2*max(x, y^2))": lambda x, y: np.sign(abs(x) - y) + np.floor(2 * np.maximum(x, y**2)),
    "exp(-(x*y - 0.1)^2) > 0.9": lambda x, y: np.exp(-((x * y - 0.1) ** 2)) > 0.9,
}
POINTS = np.random.default_rng(0).uniform(-1, 1, (2000, 2))


@pytest.mark.parametrize("text", CASES)
def test_values_and_their_bounds(text):
    formula = Formula(text)
    values = formula(*POINTS.T)
    assert values == pytest.approx(1.0 * CASES[text](*POINTS.T))
    below, above = np.random.default_rng(1).uniform(0, 0.1, (2, *POINTS.shape))
    low, high = enclose(formula.steps, list(zip((POINTS - below).T, (POINTS + above).T, strict=True)))
    assert not ((values < low) | (values > high)).any()


@pytest.mark.parametrize("text", [text for text in CASES if "sqrt" not in text])
def test_a_formula_changes_its_branch_only_across_a_level(text):
    formula = Formula(text)
    ends = POINTS + 1e-4 * np.random.default_rng(2).normal(size=POINTS.shape)
    far = POINTS + 0.3 * np.random.default_rng(3).normal(size=POINTS.shape)
    found = levels(formula, np.full(2, -3.0), np.full(2, 3.0))

    def crosses(others):
        return np.any([evaluate(level, POINTS.T) * evaluate(level, others.T) < 0 for level in found], axis=0)

    assert crosses(far)[abs(formula(*POINTS.T) - formula(*far.T)) > 0.9 + 2 * ("x^2" in text)].all()
    is_away = abs(formula(*POINTS.T)) > 0.5
    assert not changes_between(formula, POINTS, ends, 1.0)[is_away & ~crosses(ends)].any()


@pytest.mark.parametrize("power", [0.5, 2 / 3, 1.5])
def test_a_level_continues_a_fractional_power_within_its_bounds(power):
    level = max(levels(Formula(f"x^{power} + y^3 < x*y"), np.full(2, -1.0), np.full(2, 1.0)), key=len)
    x, y = POINTS.T
    values = evaluate(level, [x, y])
    assert values == pytest.approx(np.sign(x) * abs(x) ** power + y**3 - x * y)
    low, high = enclose(level, [(x - 0.1, x + 0.1), (y - 0.1, y + 0.1)])
    assert ((low <= values) & (values <= high)).all()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(x > 0) & (y > 0)", "and, or and not"),
        ("x == 1", "Compare with"),
        ("where(x, 1, 2)", "Give a condition"),
        ("1 if x > 0 else 2", r"where\(condition"),
        ("where(x > 0, 1)", "takes 3"),
    ],
)
def test_other_spellings_are_explained(text, words):
    with pytest.raises(pr.InputError, match=words):
        Formula(text)


SMOOTH = FUNCTIONS.keys() - {"abs", "min", "max", "where", "hypot", "atan2", *JUMPS}
OTHERS = ["x^3 / (y - 2)", "(x + 2)^y", "(x + 2)^1.5 - y^2", "hypot(x, 2*y)", "-sin(2*atan2(y, x))"]


@pytest.mark.parametrize(
    "text", [f"{name}({1.5 * (name == 'acosh')} + 0.4 + x*y/3)" for name in sorted(SMOOTH)] + OTHERS
)
def test_bounds_on_a_gradient_hold_it_and_shrink_to_it(text):
    formula = Formula(text)
    points = POINTS[np.hypot(*POINTS.T) > 0.2]
    slopes = np.column_stack([formula(*(points + step).T) - formula(*(points - step).T) for step in 1e-6 * np.eye(2)])
    for half, width in (0.05, np.inf), (1e-6, 1e-2):
        low, high = enclose_gradient(formula.steps, points - half, points + half)
        assert ((low - 1e-6 < slopes / 2e-6) & (slopes / 2e-6 < high + 1e-6)).all()
        assert (high - low).max() < width
