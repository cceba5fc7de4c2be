import math

import numpy as np
import pytest

import poissonref as pr
from poissonref.study.plan import Plan


def test_named_scales_are_the_papers_on_the_unit_square_and_follow_the_units(square):
    rules = ["theorem", "2 * connectivity", "n**(-1/d)", 0.1]
    ratio = math.log(1e6) / 1e6
    plan = Plan(square.domain, n=1e6, eps=rules)
    assert [recipe.size for _, recipe in plan.graphs.at(10**6)] == pytest.approx(
        [ratio ** (1 / 6), 2 * ratio**0.5, 1e-3, 0.1]
    )
    larger = Plan(pr.Box([0, 0], [1000, 1000]), n=1e6, eps=rules)
    assert next(larger.graphs.at(10**6))[1].size == pytest.approx(1000 * ratio ** (1 / 6))


def test_arrays_and_ranges_are_lists(square):
    plan = Plan(square.domain, n=np.array([400, 100]), eps=np.geomspace(0.1, 0.4, 3), heat_steps=range(3), trials=2)
    assert plan.n == [100, 400]
    assert len(list(plan)) == 2 * 3 * 2


def test_callable_kernels_are_told_apart_by_their_values(square):
    names = list(Plan(square.domain, n=10, kernel=[lambda t: 1 - t, lambda t: 1 - t**3]).graphs.kernels)
    assert len(names) == 2
    assert list(Plan(square.domain, n=10, kernel=lambda s: -s + 1).graphs.kernels) == names[:1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n": None}, "needs n"),
        ({"n": []}, "empty"),
        ({"n": [100, 100]}, "twice"),
        ({"n": 10**12}, "limit"),
        ({"n": 10.5}, "whole"),
        ({"n": [[100]]}, "whole"),
        ({"eps": -1}, "positive"),
        ({"eps": "1 - n"}, "at n = 100"),
        ({"eps": "theorm"}, "theorem"),
        ({"eps": "__import__('os')"}, "formula"),
        ({"kernel": "gauss"}, "gaussian"),
        ({"p": 0.5}, "at least 1"),
        ({"p": math.nan}, "finite"),
        ({"radius": -0.1}, "non-negative"),
        ({"heat_steps": 1.5}, "whole"),
        ({"trials": 0}, "at least 1"),
        ({"trials": 10**9}, "limit"),
        ({"n": range(10, 1000), "trials": 10_000}, "limit"),
        ({"seed": -1}, "at least 0"),
        ({"include_labels": "no"}, "true or false"),
        ({"tol": 0}, "positive"),
        ({"title": 3}, "text"),
        ({"trails": 3}, "Did you mean 'trials'"),
        ({"workers": 0}, "at least 1"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:0"}, "only one"),
        ({"convention": "paper"}, "Give solver too"),
        ({"solver": lambda points: 0}, r"solver\(points, eps, sources\)"),
        ({"solver": lambda points, eps, sources: 0, "kernel": "gaussian"}, "leave kernel out"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(square, tmp_path, settings, message):
    with pytest.raises(pr.InputError, match=message):
        pr.run_study(square, tmp_path / "out", **{"n": 100} | settings)
    assert not (tmp_path / "out").exists()
