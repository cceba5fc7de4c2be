import math
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from poissonref import InputError
from poissonref.formulas.formula import Formula
from poissonref.formulas.intervals import FUNCTIONS, OPERATIONS


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("1 + x/2", lambda x, y: 1 + x / 2),
        ("-x**2 + 2**-y - 2**3**2", lambda x, y: -(x**2) + 2**-y - 512),
        ("1 + 2*x^2", lambda x, y: 1 + 2 * x**2),
        ("\n  x - y\n - 1/2 ", lambda x, y: x - y - 0.5),
        ("x*x + x*0 + y*1 + x**y", lambda x, y: x * x + y + x**y),
        ("max(x, y, 0.5) * min(x, +y) + abs(x - y)", lambda x, y: max(x, y, 0.5) * min(x, y) + abs(x - y)),
        ("ln(e*x) + arctan2(y, x) + pow(x, pi)", lambda x, y: 1 + math.log(x) + math.atan2(y, x) + x**math.pi),
        ("1e-3 + 2.E1 + .5e+1 + 1_000 + log10(x)", lambda x, y: 1025.001 + math.log10(x)),
        ("3", lambda x, y: 3),
    ],
)
def test_values_equal_python_s(text, truth):
    x, y = np.random.default_rng(0).random((2, 7))
    assert pickle.loads(pickle.dumps(Formula(text)))(x, y) == pytest.approx(list(map(truth, x, y)), rel=1e-14)


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if hasattr(math, name)])
def test_functions_equal_those_of_math(name):
    arguments = [1.3 if name == "acosh" else 0.3, -0.7][: FUNCTIONS[name].arity]
    formula = Formula(f"{name}({', '.join('xy'[: len(arguments)])})")
    assert formula(*arguments) == pytest.approx(getattr(math, name)(*arguments), rel=1e-14)


def test_variables_broadcast_and_are_floats():
    formula = Formula("n**(-1/d) + 0*n**n", ("n", "d", "theorem"))
    assert formula.used == {"n", "d"}
    assert formula([[4], [16]], [1, 2]).tolist() == [[0.25, 0.5], [0.0625, 0.25]]
    with pytest.raises(InputError, match="uses z.*x, y only"):
        Formula("x + z")([1], [2])


def test_the_result_is_never_the_caller_s_array():
    x = np.ones(3)
    assert not np.shares_memory(Formula("x")(x), x)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *[(text, "not plain arithmetic") for text in ["", "x +", "x.real", "[x][0]", "x is y", "1j"]],
        *[(text, "not plain arithmetic") for text in ["True", "x # 2\n+ 1", "lambda: 1", "'a'", "x, y", "exp(*x)"]],
        *[(text, "not plain arithmetic") for text in ["__import__('os')", "x // 2", "...", "x\0", "(1)(2)"]],
        ("2x", r"as in 2\*x"),
        ("np.exp(x)", "without 'np.'"),
        ("exq(x)", "Did you mean 'exp'"),
        ("open(x)", "unknown function"),
        ("X + 1", "Did you mean 'x'"),
        ("log(x, 2)", "takes 1"),
        ("9**9**9**9", "not finite"),
        ("1/0", "not finite"),
        ("9" * 400, "not finite"),
        ("(" * 5000 + "x" + ")" * 5000, "limit of 100 brackets"),
        ("-" * 10_000 + "x", "limit of 500"),
        ("x" + "+x" * 9000, "limit of 500"),
        ("x" + "**x" * 6000, "limit of 500"),
        ("1+" * 10**6, "limit of 20,000"),
        (None, "must be text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message) as caught:
        Formula(text)
    assert len(str(caught.value)) < 500


def test_formulas_at_the_limits_work():
    assert Formula("(" * 100 + "x" + ")" * 100)(2) == 2
    assert Formula("+".join(["x"] * 499))(2) == 998


TOKENS = [
    *"xy012.e+-*/^(), _j<>",
    " and ",
    "where(",
    "**",
    "exp(",
    "min(",
    "pi",
    "1e308",
    "if ",
    "for ",
    "await ",
    "yield",
    "None",
]


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(TOKENS), max_size=9).map("".join) | st.text(max_size=8))
def test_any_text_is_a_formula_or_an_input_error(text):
    with warnings.catch_warnings(action="error"):  # Only here, since old releases of Hypothesis warn themselves.
        try:
            formula = Formula(text)
        except InputError:
            return
        assert formula(np.ones(2), 0.0, 0.0).shape == (2,)
        assert formula.landmarks([-1] * 3, [1] * 3).points.shape[1] == 3


@pytest.mark.parametrize("name", sorted(OPERATIONS.keys() - {"where", "odd power"}))  # These take special operands.
def test_bounds_enclose_the_values(name):
    rng = np.random.default_rng(0)
    operation = OPERATIONS[name]
    boxes = [tuple(np.sort(rng.normal(size=(2, 500)) * rng.choice([0.3, 5], 500), axis=0)) for _ in range(2)]
    for second in [boxes[1], *[(c, c) for c in (-3.0, -2.0, 0.5, 3.0, 4.0)]][: 1 if operation.arity == 1 else None]:
        intervals = [boxes[0], second][: operation.arity]
        with np.errstate(all="ignore"):
            low, high = operation.bounds(*intervals)
            values = operation.value(*(a + (b - a) * rng.random((40, 500)) for a, b in intervals))
        assert not ((values < low) | (values > high)).any()
        assert np.isfinite(values[:, np.isfinite(low) & np.isfinite(high)]).all()
        assert np.isfinite(low).any()


@pytest.mark.parametrize("dim", [1, 2, 3])
@pytest.mark.parametrize("shape", ["exp(-{}/1e-11)", "1/(1 + {}/1e-11)", "max(0, 1 - {}/1e-11)", "1 - tanh({}/1e-11)"])
def test_landmarks_find_several_narrow_features_high_or_low(dim, shape):
    centres = np.random.default_rng(dim).uniform(-1, 2, (5, dim))
    bumps = [
        shape.format("(" + "+".join(f"({x} - {c})**2" for x, c in zip("xyz", at, strict=False)) + ")") for at in centres
    ]
    terms = [f"{height}*({bump})" for height, bump in zip([1e4, 1, 1e-4, -0.5, 7], bumps, strict=True)]
    points = Formula("3 + sin(2*x) + " + " + ".join(terms)).landmarks([-1] * dim, [2] * dim).points
    assert len(points) <= 4000
    assert ((points >= -1) & (points <= 2)).all()
    assert min(Formula(bump)(*points.T).max() for bump in bumps) > 0.6


@pytest.mark.parametrize(
    ("text", "witness"),
    [
        ("1 + exp(-(x - 2*y + 0.1)**2/1e-12)", lambda f: f.max() > 1.6),
        ("1 + exp(-(x - .3)**2/1e-10) * exp(-(y - .7)**2/1e-10)", lambda f: f.max() > 1.6),
        ("1 + exp(-(x*x - .6*x + .09 + y*y - 1.4*y + .49)/1e-9)", lambda f: f.max() > 1.6),
        ("(x - .3)**2 + (y - .7)**2 - 1e-12", lambda f: f.min() <= 0),
        ("1 + sqrt((x - .3)**2 + (y - .7)**2 - 1e-12)", lambda f: np.isnan(f).any()),
        ("1 + 1e-12/((x - .3)**2 + (y - .7)**2)", lambda f: f.max() > 1e9),
    ],
)
def test_landmarks_witness_ridges_zeros_and_poles(text, witness):
    formula = Formula(text)
    assert witness(formula(*formula.landmarks([0, 0], [1, 1]).points.T))


@pytest.mark.parametrize(
    ("text", "value"),
    [("(x - .31)^2 + (y - .43)^2", 0), ("1 / hypot(x - .31, y - .43)", np.inf), ("abs(x - 0.123)", 0)],
)
def test_landmarks_hit_a_zero_or_a_pole_at_round_coordinates(text, value):
    formula = Formula(text)
    assert value in formula(*formula.landmarks([0, 0], [1, 3]).points.T)
