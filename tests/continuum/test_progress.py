"""A long solve says how it is getting on, and nothing else does."""

import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import poissonref as pr
from poissonref.base import progress

PROBLEM = pr.Problem(pr.Box([0, 0], [1, 1]), pr.Sources([[0.3, 0.3], [0.7, 0.6]], [1, -1]))


@pytest.fixture
def every_solve_is_long(monkeypatch):
    """The line is shown however soon the solve ends."""
    monkeypatch.setattr(progress, "PATIENCE", 0)
    enter = progress.StatusLine.__enter__

    def enter_and_pause(status):
        enter(status)
        time.sleep(0.2)
        return status

    monkeypatch.setattr(progress.StatusLine, "__enter__", enter_and_pause)


def estimate(_=None):
    return pr.solve(PROBLEM).error_estimate


def test_a_long_solve_ends_its_line_with_the_estimate(every_solve_is_long, capfd):
    reached = estimate()
    printed = capfd.readouterr()
    assert printed.out == ""
    assert "Solving to tol = 1e-06: round" in printed.err
    assert printed.err.rstrip().endswith(f"estimate {reached:.1e}")
    assert printed.err.endswith("\n")


def test_a_quick_solve_is_silent(monkeypatch, capfd):
    monkeypatch.setattr(progress, "PATIENCE", 3600)
    estimate()
    assert capfd.readouterr().err == ""


def test_a_solve_that_fails_leaves_no_thread(every_solve_is_long):
    with pytest.raises(pr.ConvergenceError):
        pr.solve(PROBLEM, 1e-16)
    assert "poissonref-progress" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize("is_shown", [False, True])
def test_a_study_decides_for_its_references(is_shown, every_solve_is_long, capfd):
    pr.run_study(PROBLEM, n=300, eps=0.3, trials=1, progress=is_shown)
    assert ("Solving to" in capfd.readouterr().err) == is_shown


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_workers_are_silent(every_solve_is_long, capfd):
    with ThreadPoolExecutor(1) as threads:
        threads.submit(estimate).result()
    with multiprocessing.get_context("fork").Pool(1) as processes:
        processes.map(estimate, [0])
    assert capfd.readouterr().err == ""
