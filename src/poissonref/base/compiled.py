"""Compiled loops and the threads that run them.

Loops are serial, release the GIL and are spread over a pool of Python threads. Unlike numba's own threading layers,
this is safe from several threads and after `fork`, and Ctrl-C is seen between chunks.
"""

import contextlib
import contextvars
import functools
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from numba.core import event

from .compile_notice import CompileNotice
from .loop_cache import LoopCache

UNCOMPILED = bool(numba.config.DISABLE_JIT)  # type: ignore[attr-defined]
"""Whether NUMBA_DISABLE_JIT makes the loops run as Python, as it does for debuggers and coverage."""

NOTICE = CompileNotice()
event.register("numba:compile", NOTICE)

_CHUNK = 16384  # For work of some nanoseconds an item, Python's share of the time is then small.

_limit: contextvars.ContextVar[int | None] = contextvars.ContextVar("threads", default=None)
# Shared by nested calls of `in_parallel`, so that an error or Ctrl-C in any thread stops them all.
_failures: contextvars.ContextVar[list[BaseException] | None] = contextvars.ContextVar("failures", default=None)


def compiled(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`numba.njit`, cached on disk, without the GIL and with NumPy's rules for division."""
    if function is None:
        return functools.partial(compiled, **options)
    if UNCOMPILED:  # Compiled arithmetic wraps and overflows without a word.
        return np.errstate(all="ignore")(function)
    options["no_cfunc_wrapper"] = True  # Nothing calls a loop from C.
    loop = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with contextlib.suppress(RuntimeError):  # No folder is writable, so every process compiles for itself.
        loop._cache = LoopCache(function)
    return loop


# For loops that allocate nothing: without reference counts, threads that share arrays do not contend for them.
bare = functools.partial(compiled, _nrt=False)
# For those that only compiled loops call. They compile sooner without an entry, but a call from Python crashes.
unexposed = functools.partial(bare, no_cpython_wrapper=True)
# For small functions that only compiled loops call.
_INNER: dict[str, Any] = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
inner: Any = numba.njit(error_model="numpy", **_INNER)


def thread_count() -> int:
    """The threads to use here: `limit_threads`, else NUMBA_NUM_THREADS, else the available cores."""
    return _limit.get() or int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


@contextlib.contextmanager
def limit_threads(count: int) -> Iterator[None]:
    """Use at most `count` threads for the loops started by this thread."""
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process, since a forked child inherits no threads."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="poissonref")


def in_parallel(loop: Callable[..., Any], count: int, *arguments: Any, chunk: int = _CHUNK) -> list[Any]:
    """Call `loop(start, stop, *arguments)` on each chunk of range(count), and list the results in order.

    The chunks do not depend on the number of threads, so neither do sums of the results.
    """
    starts = range(0, count, chunk)
    results: list[Any] = [None] * len(starts)
    waiting = list(enumerate(starts))[::-1]
    outer_failures = _failures.get()
    failures = [] if outer_failures is None else outer_failures

    def work() -> None:
        _failures.set(failures)
        try:
            while not failures:
                try:
                    index, start = waiting.pop()
                except IndexError:
                    return
                results[index] = loop(start, min(start + chunk, count), *arguments)
        except BaseException as error:
            failures.append(error)

    submit = _pool(os.getpid()).submit
    threads = min(thread_count(), len(starts))  # The calling thread is one of them.
    helpers = [submit(contextvars.copy_context().run, work) for _ in range(threads - 1)]
    try:
        contextvars.copy_context().run(work)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    except BaseException as error:
        failures.append(error)
    if failures:
        raise failures[0]
    return results


class _SerialBlas:
    """A context in which BLAS keeps to one thread, so that its own threads do not fight the pool's.

    The setting belongs to the process, so it is restored when the last thread leaves.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    @functools.cached_property
    def _controller(self) -> Any:
        import scipy.linalg  # noqa: F401  SciPy's BLAS must be loaded to be found.
        import threadpoolctl

        return threadpoolctl.ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limiter = self._controller.limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limiter.restore_original_limits()


serial_blas = _SerialBlas()
