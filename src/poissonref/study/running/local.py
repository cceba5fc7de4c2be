"""Trials on this machine, within its cores and its memory."""

import contextlib
import itertools
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait

import cloudpickle
import psutil

from ...base.compiled import thread_count
from ...base.errors import InputError
from ...graph.memory import available_memory
from ..folder.journal import Row
from ..plan import Trial
from .cost import Cost
from .solvers import OwnSolver
from .trial import Job, do_job

WORTH_PROCESSES = 20.0  # Seconds of work left.
WORKER_BYTES = 300e6

Finished = Generator[tuple[Trial, list[Row]], None, None]

_job: Job


def run_locally(job: Job, trials: list[Trial], cost: Cost, workers: int | None) -> Finished:
    """Yield each trial as it finishes.

    Without `workers`, trials run in this process with all its threads. The package's own solver moves to one process
    a core once enough work is in sight to pay for starting them. By then the compiled code is cached for them.
    """
    cores, waiting = thread_count(), deque(trials)
    automatic = workers is None and isinstance(job.experiment.solver, OwnSolver)
    processes = cores if automatic else min(workers or 1, cores)
    if multiprocessing.current_process().daemon:  # A worker of the user's own pool may not start processes.
        processes = 1
    work_left, pace, pooled = sum(map(cost.work, trials)), [], not automatic
    while waiting and not (pooled and min(processes, len(waiting)) > 1):
        trial, start = waiting.popleft(), time.perf_counter()
        yield trial, do_job(job, trial, cores)
        pace.append((time.perf_counter() - start) / cost.work(trial))
        work_left -= cost.work(trial)
        pooled = pooled or (len(pace) > 1 and min(pace) * work_left > WORTH_PROCESSES)
    if waiting:
        yield from _in_processes(job, waiting, cost, min(processes, len(waiting)), cores)


def admit(needs: list[float], memory: float, cores: int, processes: int) -> list[int]:
    """The threads for each of the first trials that can start now, given the bytes that each of them needs."""
    count = 0
    for need in needs[: min(processes, cores)]:
        memory -= need
        if memory < 0:
            break
        count += 1
    return [cores // count] * count if count else []


def _in_processes(job: Job, waiting: deque[Trial], cost: Cost, processes: int, cores: int) -> Finished:
    import loky

    memory = 0.7 * available_memory()
    processes = max(1, min(processes, int(memory / 2 / WORKER_BYTES)))
    memory -= processes * WORKER_BYTES
    running: dict[Future[list[Row]], tuple[Trial, int]] = {}
    pool = loky.ProcessPoolExecutor(processes, initializer=_start_worker, initargs=(packed(job), os.getpid()))
    try:
        while waiting or running:
            shares = admit(
                [cost.memory(trial) for trial in itertools.islice(waiting, processes)],
                memory - sum(cost.memory(trial) for trial, _ in running.values()),
                cores - sum(threads for _, threads in running.values()),
                processes - len(running),
            )
            for threads in shares or ([] if running else [cores]):  # A trial too large to share runs alone.
                trial = waiting.popleft()
                running[pool.submit(_run_in_worker, trial, threads)] = trial, threads
            done = wait(running, return_when=FIRST_COMPLETED).done
            for future in sorted(done, key=lambda future: future.exception() is not None):  # Failures last.
                yield running.pop(future)[0], future.result()
    except BrokenExecutor as error:
        raise InputError(
            "A worker process died, perhaps for lack of memory. Run the same study again, with fewer workers: it "
            "keeps its finished trials."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def packed(job: Job) -> bytes:
    """The job as workers receive it."""
    try:
        return cloudpickle.dumps(job)
    except (TypeError, pickle.PicklingError) as error:
        raise InputError(
            f"The solver, kernel or density cannot be sent to other processes ({error}). Use workers=1."
        ) from error


def _start_worker(job: bytes, parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it if it is killed."""
    global _job
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()
    _job = cloudpickle.loads(job)


def _follow(parent: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _run_in_worker(trial: Trial, threads: int) -> list[Row]:
    return do_job(_job, trial, threads)
