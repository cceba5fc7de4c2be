"""The folder: whatever happens to its files, a study gives the same result or a message."""

import errno
import json
import os
import re
import shutil

import numpy as np
import pytest

import poissonref as pr
from poissonref import InputError
from poissonref.study.folder.journal import Entry
from poissonref.study.folder.manifest import Edition
from poissonref.study.folder.store import open_store

pytestmark = pytest.mark.usefixtures("trials_only")

IDENTITY = {"seed": 0}
TABLE = {"n": [200, 300], "eps": 0.3, "trials": 2, "tol": 1e-3, "progress": False}


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


@pytest.fixture
def fill(square):
    def fill(folder, *values, identity=IDENTITY):
        with open_store(folder, square, identity) as store:
            edition = store.add_edition(Edition(solver="any", code=None, installation=None, retired=False))
            store.commit()
            for value in values:
                store.append([Entry(edition, {"k": 10}, [{"error": value}])])
            return [entry.rows[0]["error"] for entry in store.entries]

    return fill


@pytest.fixture(scope="module")
def finished(square, tmp_path_factory):
    """A finished study, the same with another seed, and the trials of the first."""
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("poissonref.study.report.files.pictures", lambda curves, guides: [])
        pr.run_study(square, folder / "other", seed=1, **TABLE)
        return folder / "own", folder / "other", pr.run_study(square, folder / "own", **TABLE).trials


def with_a_changed_digit(data, rng):
    at = rng.choice([match.start() for match in re.finditer(rb"\d", data)])
    return data[:at] + b"%d" % ((int(data[at : at + 1]) + 1) % 10) + data[at + 1 :]


DAMAGE = {
    "changed digit": lambda data, other, rng: with_a_changed_digit(data, rng),
    "cut short": lambda data, other, rng: data[: rng.integers(len(data))],
    "zeroed block": lambda data, other, rng: data[:200] + bytes(50) + data[250:],
    "lost line": lambda data, other, rng: b"\n".join(data.split(b"\n")[:2] + data.split(b"\n")[3:]),
    "repeated": lambda data, other, rng: data + data,
    "foreign lines": lambda data, other, rng: data + other + b'\n5\n"text"\n[1]\n{"a": 1}',
    "line ends": lambda data, other, rng: data.replace(b"\n", b"\r\n"),
}


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [("journal.jsonl", damage) for damage in DAMAGE]
    + [(pattern, damage) for pattern in ("study.json", "reference-*.npz") for damage in list(DAMAGE)[:3]],
)
def test_damage_does_not_change_the_result(square, finished, tmp_path, pattern, damage):
    own, other, expected = finished
    folder = shutil.copytree(own, tmp_path / "copy")
    path = next(folder.glob(pattern))
    path.write_bytes(
        DAMAGE[damage](path.read_bytes(), next(other.glob(pattern)).read_bytes(), np.random.default_rng(1))
    )
    assert pr.run_study(square, folder, **TABLE).trials.equals(expected)
    assert (folder / "study.json").read_bytes() == (folder / "study-copy.json").read_bytes()


def test_a_reference_of_another_problem_under_the_same_name_is_not_used(square, finished, tmp_path):
    folder = shutil.copytree(finished[0], tmp_path / "copy")
    pr.solve(pr.Problem(square.domain, square.sources, "1 + x"), 1e-2).save(next(folder.glob("reference-*.npz")))
    assert pr.run_study(square, folder, **TABLE).trials.equals(finished[2])


def test_no_changed_digit_of_a_line_goes_unnoticed(square, fill, tmp_path):
    fill(tmp_path, 0.123456789)
    journal = tmp_path / "journal.jsonl"
    whole = journal.read_bytes()
    for seed in range(40):
        journal.write_bytes(with_a_changed_digit(whole, np.random.default_rng(seed)))
        with open_store(tmp_path, square, IDENTITY) as store:
            assert not store.entries


def test_a_journal_cut_anywhere_keeps_every_whole_trial(fill, tmp_path):
    fill(tmp_path, 0.125, 1 / 3)
    journal = tmp_path / "journal.jsonl"
    whole = journal.read_bytes()
    for length in range(whole.rindex(b"\n"), len(whole), 5):
        journal.write_bytes(whole[:length])
        fill(tmp_path, 0.5)
        assert fill(tmp_path) == [0.125, 0.5]


def test_a_full_disk_is_named_and_loses_nothing(square, fill, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    fill(tmp_path, 1.0)
    with open_store(tmp_path, square, IDENTITY) as store, monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(InputError, match="No space left.*again"):
            store.append(store.entries)
    assert fill(tmp_path)[0] == 1.0


def test_another_study_is_refused_and_left_untouched(fill, tmp_path):
    fill(tmp_path, 1.0)
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="different seed"):
        fill(tmp_path, identity={"seed": 1})
    assert snapshot(tmp_path) == before


def test_a_folder_without_trials_may_change_hands(fill, tmp_path):
    fill(tmp_path, identity={"seed": 1})
    fill(tmp_path, 1.0)
    assert fill(tmp_path) == [1.0]


def test_a_folder_in_use_is_refused_until_it_is_released(square, fill, tmp_path):
    with open_store(tmp_path, square, IDENTITY), pytest.raises(InputError, match="in use"):
        fill(tmp_path, 1.0)
    fill(tmp_path, 2.0)
    assert fill(tmp_path) == [2.0]


@pytest.mark.parametrize("name", ["trials.csv", "report.html", "study.json", "study-copy.json"])
def test_other_files_are_never_overwritten(fill, tmp_path, name):
    (tmp_path / name).write_text("mine")
    before = snapshot(tmp_path)
    with pytest.raises(InputError, match="another folder"):
        fill(tmp_path)
    assert snapshot(tmp_path) == before


def test_a_file_is_not_a_folder(fill, tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(InputError, match="Cannot write"):
        fill(tmp_path / "file")


def test_versions_are_recorded_and_a_later_format_is_refused(fill, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("poissonref.study.folder.store.versions", lambda: {"numpy": "0.1"})
        fill(tmp_path, 1.0)
    fill(tmp_path, 2.0)
    path = tmp_path / "study.json"
    manifest = json.loads(path.read_text())
    old, new = manifest["versions"]
    assert old["numpy"] == "0.1" != new["numpy"]
    assert "poissonref" in new
    path.write_text(json.dumps(manifest | {"version": 3}))
    with pytest.raises(InputError, match="format version 3"):
        fill(tmp_path)


def test_trials_with_further_settings_share_the_journal_and_are_not_mistaken(square, finished, tmp_path):
    folder = shutil.copytree(finished[0], tmp_path / "copy")
    with open_store(folder, square, {"seed": 0, "include_labels": False, "solver": "own"}) as store:
        first = store.entries[0]
        rows = [row | {"error": 9.0, "findings": ["factor"]} for row in first.rows]
        store.append([Entry(first.edition, first.settings | {"k": 10}, rows)])
    assert pr.run_study(square, folder, **TABLE).trials.equals(finished[2])
