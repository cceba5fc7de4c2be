"""Trials on a Dask cluster. Workers receive the experiment over the network and write no files."""

import contextlib
import logging
import pickle
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from typing import Any

from ...base.errors import InputError
from ..plan import Trial
from .local import Finished, packed
from .trial import Job, do_job

CONNECT_SECONDS = 10


def run_on_cluster(job: Job, trials: list[Trial], address: str, say: Callable[[str], None]) -> Finished:
    """Yield each trial as it finishes. Each takes one thread of a worker, and those of a lost worker run again."""
    try:
        import distributed
    except ImportError:
        raise InputError("A scheduler needs Dask. Install this package with its extra `dask`.") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). Start one with `dask scheduler`, and give the "
            "address that it prints."
        ) from None
    with _closing_quietly(client):
        if not client.nthreads():
            say(f"The scheduler has no workers yet. Waiting for one: start it with `dask worker {address}`.")
        # A task, unlike scattered data, can be computed again when the worker that held it dies.
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # That a large mesh is large.
            shared = client.submit(pickle.loads, packed(job), pure=False)
        futures = client.map(do_job, [shared] * len(trials), trials, threads=1, pure=False)
        running = {future.key: trial for future, trial in zip(futures, trials, strict=True)}
        try:
            for batch in distributed.as_completed(futures, loop=client.loop).batches():
                for future in sorted(batch, key=lambda future: future.status != "finished"):
                    yield running[future.key], future.result()
        except (distributed.KilledWorker, CancelledError, OSError, ImportError) as error:
            raise InputError(
                f"The cluster at {address} did not finish the study ({error!r}). Check that it is up and that its "
                "workers have this package and enough memory, then run the same study again: it keeps its finished "
                "trials."
            ) from error


@contextlib.contextmanager
def _closing_quietly(client: Any) -> Iterator[None]:
    """Dask logs a traceback when it is closed while trying to reach a lost scheduler."""
    from distributed.utils import silence_logging_cmgr

    try:
        yield
    finally:
        with silence_logging_cmgr(logging.CRITICAL):
            client.close()
