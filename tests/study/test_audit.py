"""Stored trials are used again only if today's solver, reference and sample would give them."""

import functools
import importlib
import sys

import numpy as np
import pytest

import poissonref as pr
from poissonref.study.audit import snapshot
from poissonref.study.audit.snapshot import take_snapshot

pytestmark = pytest.mark.usefixtures("trials_only")

TABLE = {"n": [150, 300], "eps": 0.35, "trials": 4, "tol": 1e-3, "progress": False}


def own(points, eps, sources):
    return pr.Graph(points, eps).poisson(sources)


@pytest.fixture
def hidden(monkeypatch):
    """Options that no snapshot sees, like those inside a compiled library."""
    options = {}
    monkeypatch.setattr(np.polynomial.Legendre, "options", options, raising=False)
    return options


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("settings", "where"),
    [
        ({"n": [150, 300]}, {"n": 300}),
        ({"eps": [0.25, 0.35]}, {"eps": 0.25}),
        ({"kernel": ["uniform", "gaussian"]}, {"kernel": "gaussian"}),
        ({"radius": [0, 0.2]}, {"radius": 0.2}),
        ({"heat_steps": [0, 3]}, {"heat_steps": 3}),
    ],
)
def test_a_change_that_cannot_be_seen_and_shows_in_one_setting_is_refused(square, tmp_path, hidden, settings, where):
    def solver(points, eps, sources, **options):
        here = options | {"n": len(points), "eps": eps}
        changed = np.polynomial.Legendre.options and where.items() <= here.items()
        return own(points, eps, sources) * (1.001 if changed else 1)

    table = TABLE | {"n": 150, "trials": 2} | settings
    pr.run_study(square, tmp_path, solver=solver, **table)
    before = contents(tmp_path)
    hidden["changed"] = True
    with pytest.raises(pr.InputError, match="no longer gives"):
        pr.run_study(square, tmp_path, solver=solver, **table)
    assert contents(tmp_path) == before


def test_a_trial_without_a_result_that_now_has_one_is_noticed(square, tmp_path, hidden):
    mended = square.sample(300, seed=[0, 300, 2])

    def solver(points, eps, sources):
        if len(points) == 300 and not (np.polynomial.Legendre.options and np.array_equal(points, mended)):
            raise pr.ConvergenceError("stalled")
        return own(points, eps, sources)

    pr.run_study(square, tmp_path, solver=solver, **TABLE)
    hidden["changed"] = True
    with pytest.raises(pr.InputError, match="trial 2 of n = 300.*had no result"):
        pr.run_study(square, tmp_path, solver=solver, **TABLE)


def test_a_change_that_can_be_seen_is_found_in_whichever_trial_it_shows(square, tmp_path):
    options = {"spoilt": 0.0}

    def solver(points, eps, sources):
        return own(points, eps, sources) * (1.1 if points[0, 0] == options["spoilt"] else 1)

    pr.run_study(square, tmp_path, solver=solver, **TABLE)
    before = contents(tmp_path)
    for trial in range(4):
        options["spoilt"] = square.sample(300, seed=[0, 300, trial])[0, 0]
        with pytest.raises(pr.InputError, match=f"trial {trial} of n = 300"):
            pr.run_study(square, tmp_path, solver=solver, **TABLE)
    assert contents(tmp_path) == before


def test_repeats_that_take_long_are_saved_and_still_compared(square, tmp_path, monkeypatch):
    easiest = pr.run_study(square, tmp_path, solver=own, **TABLE).trials.query("n == 300")["error"].argmin()
    spoilt = square.sample(300, seed=[0, 300, easiest])[0, 0]
    monkeypatch.setattr("poissonref.study.audit.audit.UNSAVED_SECONDS", 0)
    with pytest.raises(pr.InputError, match=f"trial {easiest} of n = 300"):
        pr.run_study(square, tmp_path, solver=lambda x, *rest: own(x, *rest) * (1 + (x[0, 0] == spoilt)), **TABLE)
    assert (tmp_path / "journal.jsonl").read_bytes().count(b"\n") > 8


def test_a_solver_that_was_accepted_at_one_size_is_not_trusted_at_another(square, tmp_path):
    easiest = pr.run_study(square, tmp_path, solver=own, **TABLE).trials.query("n == 300")["error"].argmin()
    spoilt = square.sample(300, seed=[0, 300, easiest])[0, 0]

    def solver(points, eps, sources):
        return own(points, eps, sources) * (1 + (points[0, 0] == spoilt))

    pr.run_study(square, tmp_path, solver=solver, **TABLE | {"n": 150})
    with pytest.raises(pr.InputError, match="different solver"):
        pr.run_study(square, tmp_path, solver=solver, **TABLE)


def test_another_solver_is_refused_at_new_sizes_too(square, tmp_path):
    pr.run_study(square, tmp_path, solver=own, **TABLE)
    with pytest.raises(pr.InputError, match="different solver"):
        pr.run_study(square, tmp_path, solver=lambda *given: 2 * own(*given), **TABLE | {"n": 200})
    with pytest.raises(pr.InputError, match="different solver"):
        pr.run_study(square, tmp_path, **TABLE)


def test_an_unchanged_solver_repeats_one_trial_a_setting_whatever_it_counts_or_logs(square, tmp_path):
    calls, state, log = [], {"count": 0, "factor": 1}, tmp_path / "log"

    def solver(points, eps, sources):
        calls.append(len(points))
        state["count"] += 1
        log.write_text(str(state["count"]))
        return state["factor"] * own(points, eps, sources)

    def rewritten(points, eps, sources):
        calls.append(0)
        return own(points, eps, sources) + 0

    first = pr.run_study(square, tmp_path / "out", solver=solver, **TABLE)
    for each, count in ((solver, 2), (solver, 2), (rewritten, 8), (rewritten, 2)):
        before = len(calls)
        assert pr.run_study(square, tmp_path / "out", solver=each, **TABLE).trials.equals(first.trials)
        assert len(calls) - before == count


@pytest.mark.parametrize("part", ["solver", "reference", "sample"])
@pytest.mark.slow
def test_when_the_package_changes_the_trials_run_again_and_the_old_ones_are_kept(square, tmp_path, monkeypatch, part):
    solver = None if part == "solver" else own
    first = pr.run_study(square, tmp_path, solver=solver, **TABLE)
    before = contents(tmp_path)
    solve, sample = pr.Graph.solve, pr.Problem.sample
    if part == "solver":
        monkeypatch.setattr(pr.Graph, "solve", lambda graph, *a, **k: solve(graph, *a, **k) * (1 + graph.n // 300))
    else:
        for module in ("running.references", "audit.audit"):
            monkeypatch.setattr(f"poissonref.study.{module}.installation", lambda: "later")
    if part == "reference":
        other = pr.Problem(square.domain, square.sources, "1 + x/10")
        monkeypatch.setattr(
            "poissonref.study.running.references.solve_limit", lambda _, **options: pr.solve(other, **options)
        )
    if part == "sample":
        moved = [0, 150, first.trials.query("n == 150")["error"].argmin()]
        monkeypatch.setattr(pr.Problem, "sample", lambda p, n, seed=0, **k: sample(p, n, 7 if seed == moved else seed))
    resumed = pr.run_study(square, tmp_path, solver=solver, **TABLE).trials
    assert resumed.equals(pr.run_study(square, solver=solver, **TABLE).trials)
    assert not resumed.equals(first.trials)
    assert (tmp_path / "journal.jsonl").read_bytes().startswith(before["journal.jsonl"])
    assert next(tmp_path.glob("trials-*.csv")).read_bytes() == before["trials.csv"]


def test_a_change_that_shows_late_discards_what_was_already_reused(square, tmp_path, monkeypatch):
    first = pr.run_study(square, tmp_path, **TABLE | {"n": 150}).trials
    both = pr.run_study(square, tmp_path, **TABLE | {"n": 150, "p": [1, 2], "trials": 2}).trials
    checked = {first["relative_error"].argmax(), both["trial"][both["relative_error"].argmax()]}
    spoilt = [square.sample(150, seed=[0, 150, trial])[0, 0] for trial in {0, 1, 2, 3} - checked]
    poisson = pr.Graph.poisson
    monkeypatch.setattr(pr.Graph, "poisson", lambda g, *a, **k: poisson(g, *a, **k) * (1 + (g.points[0, 0] in spoilt)))
    table = TABLE | {"n": 150, "p": [1, 2]}
    assert pr.run_study(square, tmp_path, **table).trials.equals(pr.run_study(square, **table).trials)


def test_a_kernel_that_changed_between_the_points_that_name_it_is_not_mixed_in(square, tmp_path):
    height = [0.0]

    def kernel(t):
        return 1 + height[0] * np.sin(256 * np.pi * t) ** 2 * np.sin(512 * np.pi * t)

    pr.run_study(square, tmp_path, kernel=kernel, **TABLE)
    height[0] = 0.5
    resumed = pr.run_study(square, tmp_path, kernel=kernel, **TABLE)
    assert resumed.trials.equals(pr.run_study(square, kernel=kernel, **TABLE).trials)


SOURCE = """
import functools, os, pathlib, numpy as np
import helpers_of_a_solver
TABLE = np.ones(3)
OPTIONS = {"limits": {"maxiter": 20}, "steps": [1, 2]}
class Method:
    rate = 0.5
    def __init__(self): self.order = 2
    def step(self, x): return x * self.rate
METHOD = Method()
@functools.lru_cache
def cached(x): return x + 1
def helper(x, damping=0.1):
    total = 0
    for each in x:
        total += each * damping
        total -= 1
    return total
def solver(points, eps, sources):
    import lazily_imported_helpers
    text = pathlib.Path(FILE).read_text() + os.environ.get("SOLVER_MODE", "")
    return helper(METHOD.step(np.abs(TABLE)), **OPTIONS) + helpers_of_a_solver.inner(cached(eps))
"""


@pytest.fixture
def look(tmp_path, monkeypatch):
    """A snapshot of the solver above, after some replacements in its files."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def look(*changes):
        files = {
            "a_solver.py": SOURCE.replace("FILE", repr(str(tmp_path / "settings.txt"))),
            "helpers_of_a_solver.py": "SHIFT = 7\ndef inner(x): return x + SHIFT",
            "lazily_imported_helpers.py": "LATE = 8",
            "settings.txt": "careful",
        }
        for name, text in files.items():
            (tmp_path / name).write_text(functools.reduce(lambda text, pair: text.replace(*pair), changes, text))
        importlib.invalidate_caches()
        try:
            return take_snapshot(importlib.import_module("a_solver").solver)
        finally:
            del sys.modules["a_solver"], sys.modules["helpers_of_a_solver"]

    return look


@pytest.mark.parametrize(
    "change",
    [
        ("np.ones", "np.zeros"),
        ("20", "21"),
        ("[1, 2]", "[1, 3]"),
        ('"steps"', '"new": 1, "steps"'),
        ("rate = 0.5", "rate = 0.6"),
        ("order = 2", "order = 3"),
        ("x * self", "x / self"),
        ("x + 1", "x + 2"),
        ("damping=0.1", "damping=0.2"),
        ("        total -= 1", "    total -= 1"),
        ("SHIFT = 7", "SHIFT = 6"),
        ("LATE = 8", "LATE = 9"),
        ("careful", "quick"),
    ],
)
def test_a_snapshot_sees_what_the_solver_refers_to(look, change):
    assert not look().matches(look(change))


def test_a_snapshot_sees_the_environment_and_the_versions_of_libraries(look, monkeypatch):
    first = look()
    with monkeypatch.context() as patch:
        patch.setenv("UNRELATED", "1")
        assert first.matches(look())
        patch.setenv("SOLVER_MODE", "quick")
        assert not first.matches(look())
    monkeypatch.setattr("poissonref.study.audit.libraries._installed_version", lambda name: "0.1")
    assert not first.matches(look())


def test_names_comments_and_layout_do_not_count(look):
    renamed = [("helper(", "assist("), ("total", "whole"), ("OPTIONS", "CHOICES"), ("points", "X"), ("Method", "Way")]
    laid_out = [("    whole = 0", '    """Adds up."""\n\n    whole = (  # Start.\n        0\n    )')]
    assert look().matches(look(*renamed, *laid_out))


def test_under_another_python_the_source_is_compared(look, monkeypatch):
    first = look()
    monkeypatch.setattr(snapshot, "_PYTHON", "another")
    assert first._replace(bytecode=dict.fromkeys(first.bytecode, "other")).matches(look())
    assert not first.matches(look(("each * damping", "each ** damping")))


def test_any_object_can_be_looked_at():
    class Awkward:
        def __getattr__(self, name):
            raise RuntimeError(name)

    loop, deep = [], []
    loop.append(loop)
    for _ in range(5000):
        deep = [deep]
    things = Awkward(), loop, deep, sys.stdout, (x for x in ()), "\0", "x" * 9999, list(range(10**5))
    assert take_snapshot(things).values
