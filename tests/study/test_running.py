"""Real processes: killed, interrupted, side by side and on a Dask cluster."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import poissonref as pr
from poissonref.study.running.local import admit

pytestmark = [
    pytest.mark.usefixtures("no_report"),
    pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals"),
]

PROBLEM = """
[domain]
shape = "box"
lower = [0, 0]
upper = [1, 1]
[labels]
points = [[0.3, 0.5], [0.7, 0.5]]
values = [1, -1]
"""
TABLE = {"n": [2000, 12000], "eps": "2 * connectivity", "trials": 20}


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    """A problem file, and the trials.csv of its study in one process."""
    folder = tmp_path_factory.mktemp("uninterrupted")
    (folder / "problem.toml").write_text(PROBLEM)
    pr.run_study(pr.Problem.load(folder / "problem.toml"), folder, workers=1, **TABLE)
    return folder / "problem.toml", (folder / "trials.csv").read_bytes()


@contextlib.contextmanager
def started(*arguments, **options):
    process = subprocess.Popen([sys.executable, *map(str, arguments)], start_new_session=True, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def until(condition):
    deadline = time.monotonic() + 200
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return result


def finished(folder):
    path = folder / "journal.jsonl"
    return path.read_bytes().count(b"]") if path.exists() else 0


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.slow
def test_a_study_stopped_three_times_equals_an_uninterrupted_one(uninterrupted, tmp_path):
    path, expected = uninterrupted
    for workers, sign in ((2, signal.SIGKILL), (1, signal.SIGKILL), (1, signal.SIGINT)):
        code = (
            "import signal, poissonref as pr; signal.signal(signal.SIGINT, signal.default_int_handler);"
            f"pr.run_study(pr.Problem.load({str(path)!r}), {str(tmp_path)!r}, workers={workers}, **{TABLE})"
        )
        wanted = finished(tmp_path) + 3
        with started("-c", code, env=os.environ | {"NUMBA_NUM_THREADS": "2"}) as run:
            until(lambda wanted=wanted: finished(tmp_path) >= wanted or run.poll() is not None)
            run.send_signal(signal.SIGSTOP)
            with pytest.raises(pr.InputError, match="in use"):
                pr.run_study(pr.Problem.load(path), tmp_path, **TABLE)
            children = psutil.Process(run.pid).children()
            run.send_signal(sign)
            run.send_signal(signal.SIGCONT)
            assert run.wait() == -sign
        assert len(children) >= 2 or workers == 1
        until(lambda children=children: all(map(gone, children)))
    assert 9 <= finished(tmp_path) < 40
    pr.run_study(pr.Problem.load(path), tmp_path, **TABLE)
    assert finished(tmp_path) == 40
    assert (tmp_path / "trials.csv").read_bytes() == expected


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_same_trials(uninterrupted, tmp_path):
    pytest.importorskip("distributed")
    path, expected = uninterrupted
    out, announcement = tmp_path / "out", tmp_path / "scheduler.json"
    loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    with contextlib.ExitStack() as stack:
        threads = stack.enter_context(ThreadPoolExecutor(1))
        stack.enter_context(
            started("-m", "dask", "scheduler", *loopback, "--port", 0, "--scheduler-file", announcement)
        )
        until(lambda: announcement.exists() and announcement.read_text().rstrip().endswith("}"))
        address = json.loads(announcement.read_text())["address"]
        workers = []
        for home in (tmp_path / "first", tmp_path / "second"):
            home.mkdir()
            command = (
                "-m",
                "dask",
                "worker",
                address,
                *loopback,
                "--no-nanny",
                "--nthreads",
                1,
                "--local-directory",
                home,
            )
            workers.append(stack.enter_context(started(*command, cwd=home)))
        study = threads.submit(pr.run_study, pr.Problem.load(path), out, scheduler=address, **TABLE)
        until(lambda: finished(out) >= 6 or study.done())
        workers[0].kill()
        assert finished(out) < 40
        study.result(timeout=200)
    assert (out / "trials.csv").read_bytes() == expected


def test_a_scheduler_that_does_not_answer_is_named(square, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("poissonref.study.running.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as silent, pytest.raises(pr.InputError, match="Cannot reach"):
        silent.bind(("127.0.0.1", 0))
        pr.run_study(square, n=100, scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")


@pytest.mark.parametrize(
    ("needs", "cores", "processes", "threads"),
    [
        ([1] * 20, 8, 8, [1] * 8),
        ([1] * 20, 8, 2, [4, 4]),
        ([4] * 20, 8, 8, [4, 4]),
        ([9, 9], 8, 8, [8]),
        ([11, 1], 8, 8, []),
        ([1, 1], 0, 8, []),
    ],
)
def test_trials_share_the_cores_and_the_memory(needs, cores, processes, threads):
    assert admit(needs, 10, cores, processes) == threads


@pytest.mark.slow
def test_a_callable_density_gives_the_same_trials_when_resumed_in_processes(square, tmp_path, monkeypatch):
    problem = pr.Problem(square.domain, square.sources, lambda points: 1 + points[:, 0] ** 1.5 + points[:, 1])
    table = {"n": 500, "radius": 0.2, "kernel": lambda t: 1 - t, "tol": 1e-4}
    fresh = pr.run_study(problem, trials=7, workers=1, **table)
    pr.run_study(problem, tmp_path, trials=1, **table)
    monkeypatch.setattr("poissonref.study.running.local.WORTH_PROCESSES", 0)
    assert pr.run_study(problem, tmp_path, trials=7, **table).trials.equals(fresh.trials)
