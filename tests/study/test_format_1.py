"""Folders that release 0.1.0 wrote open, whole, and go on."""

import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from stored_studies import CALLS, FOLDER, INSIDE, OPTIONS, STUDIES, TABLE, run, users_solver

import poissonref as pr
from poissonref.study.folder import manifest
from poissonref.study.running import runner

pytestmark = pytest.mark.usefixtures("trials_only")

SAME_BYTECODE = sys.version_info[:2] == (3, 11)  # Under another Python, the stored hash of a solver shows nothing.


def copied(name, tmp_path):
    return shutil.copytree(FOLDER / name, tmp_path / name)


def stored_errors(name):
    return pd.read_csv(FOLDER / name / "trials.csv", converters={"error": float})["error"].to_numpy()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file() and path.name != ".lock"}


@pytest.fixture
def solves(monkeypatch):
    """The trials that are solved."""
    seen, solve = [], runner.run_trial

    def counted(experiment, trial):
        seen.append(trial)
        return solve(experiment, trial)

    monkeypatch.setattr(runner, "run_trial", counted)
    return seen


@pytest.mark.parametrize("name", STUDIES)
def test_a_folder_goes_on_with_input_that_is_off_by_an_ulp(name, tmp_path):
    folder = copied(name, tmp_path)
    grown = run(name, folder, nudged=True, trials=4).trials
    fresh = run(name, None, trials=4).trials
    _, settings, same_samples = STUDIES[name]
    kept = same_samples or "solver" not in settings
    compared = "trial >= 0" if same_samples or not kept else "trial == 3"
    np.testing.assert_allclose(grown.query(compared)["error"], fresh.query(compared)["error"], rtol=0.02)
    assert (folder / "journal.jsonl").read_bytes().startswith((FOLDER / name / "journal.jsonl").read_bytes())
    if kept:
        reused = SAME_BYTECODE or "solver" not in settings
        np.testing.assert_allclose(grown.query("trial < 3")["error"], stored_errors(name), rtol=0 if reused else 0.02)
    else:
        assert (folder / "trials-0.1.0.csv").read_bytes() == (FOLDER / name / "trials.csv").read_bytes()
    assert run(name, folder, nudged=True, trials=4).trials.equals(grown)


def test_trials_on_other_samples_run_again_if_their_reference_is_not_todays(tmp_path, monkeypatch):
    folder = copied("diamond", tmp_path)

    def other(problem, **options):
        return pr.solve(pr.Problem(problem.domain, problem.sources, "9 + x"), **options)

    monkeypatch.setattr("poissonref.study.running.references.solve_limit", other)
    assert run("diamond", folder).trials.equals(run("diamond", None).trials)
    assert (folder / "trials-0.1.0.csv").read_bytes() == (FOLDER / "diamond" / "trials.csv").read_bytes()


@pytest.mark.parametrize("name", ["box", "ball"])
def test_only_one_trial_of_each_setting_is_repeated(name, tmp_path, solves):
    folder = copied(name, tmp_path)
    for first in (True, False):
        solves.clear()
        run(name, folder)
        known = name == "box" or not first or SAME_BYTECODE
        assert len(solves) == (2 if known else 6)
    assert json.loads((folder / "study.json").read_text())["version"] == 2


def test_a_renamed_solver_is_accepted_and_a_changed_one_is_refused(tmp_path, monkeypatch):
    folder = copied("ball", tmp_path)
    with monkeypatch.context() as patch, pytest.raises(pr.InputError, match="different solver"):
        patch.setitem(OPTIONS, "factor", 1.05)
        run("ball", folder)
    assert contents(folder) == contents(FOLDER / "ball")
    CALLS.clear()
    study = run("ball", folder, solver=lambda x, eps, sources: users_solver(x, eps, sources))
    np.testing.assert_allclose(study.trials["error"], stored_errors("ball"), rtol=0.02)
    assert len(CALLS) == 6


def test_a_reference_that_was_wrong_is_not_blamed_on_the_solver(tmp_path, monkeypatch):
    def mended(problem, **options):
        return pr.solve(problem.replace(pr.Sources(INSIDE, [1.2, -1.2])), **options)

    monkeypatch.setattr("poissonref.study.running.references.solve_limit", mended)
    resumed = run("ball", copied("ball", tmp_path)).trials
    assert resumed.equals(run("ball", None).trials)
    assert not np.isclose(resumed["error"], stored_errors("ball"), rtol=1e-3).any()


@pytest.mark.parametrize("column", ["error", "trial", "relative_l1"])
def test_a_line_that_the_table_contradicts_runs_again(column, tmp_path, solves):
    folder = copied("box", tmp_path)
    lines = [json.loads(line) for line in (folder / "journal.jsonl").read_text().split("\n")[1:]]
    lines[2][0][column] += 1
    foreign = (FOLDER / "ell" / "journal.jsonl").read_text()
    (folder / "journal.jsonl").write_text("\n".join(map(json.dumps, [*lines, lines[0]])) + foreign)
    np.testing.assert_allclose(run("box", folder).trials["error"], stored_errors("box"), rtol=0.02)
    assert len(solves) == 3


@pytest.mark.parametrize("pattern", ["trials.csv", "reference-*.npz", "study.json"])
def test_a_folder_goes_on_with_a_damaged_table_reference_or_hash(pattern, tmp_path):
    folder = copied("box", tmp_path)
    path = next(folder.glob(pattern))
    data = path.read_bytes()
    path.write_bytes(data.replace(b'"problem": "', b'"problem": "0') if pattern == "study.json" else data[:300])
    np.testing.assert_allclose(run("box", folder).trials["error"], stored_errors("box"), rtol=0.02)


@pytest.mark.parametrize("last", ["study-copy.json", "study.json"])
def test_an_interrupted_migration_loses_nothing(last, tmp_path, monkeypatch, solves):
    def write(path, real=manifest.atomic_write):
        if path.name == last:
            raise KeyboardInterrupt
        return real(path)

    folder = copied("box", tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(manifest, "atomic_write", write)
        run("box", folder)
    assert contents(folder).items() >= contents(FOLDER / "box").items()
    solves.clear()
    assert np.array_equal(run("box", folder).trials["error"], stored_errors("box"))
    assert len(solves) == 2


def test_trials_outside_the_first_plan_outlive_the_table_that_confirmed_them(tmp_path, solves):
    folder = copied("box", tmp_path)
    run("box", folder, n=200)
    solves.clear()
    assert np.array_equal(run("box", folder).trials["error"], stored_errors("box"))
    assert len(solves) == 2


def test_a_slightly_different_density_is_refused(tmp_path):
    folder = copied("callable", tmp_path)
    other = pr.Problem(
        pr.Box([0, 0], [1, 1]), pr.Sources(INSIDE, [1, -1]), lambda x: np.exp(x[:, 0] + x[:, 1] * (0.5 + 1e-9))
    )
    with pytest.raises(pr.InputError, match="different problem"):
        pr.run_study(other, folder, solver=users_solver, **TABLE)
    assert contents(folder) == contents(FOLDER / "callable")
