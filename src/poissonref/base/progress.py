"""A line on standard error that says how a long computation is getting on."""

import contextlib
import contextvars
import multiprocessing
import sys
import threading
import time
from collections.abc import Iterator

PATIENCE = 5.0  # Seconds. Whatever ends sooner shows nothing.
_TERMINAL_INTERVAL = 1.0  # Seconds between two lines on a terminal, where each replaces the one before,
_LOG_INTERVAL = 10.0  # and elsewhere, since a log keeps them all.

_is_wanted = contextvars.ContextVar("progress", default=True)


@contextlib.contextmanager
def showing_progress(is_wanted: bool) -> Iterator[None]:
    """Allow or forbid the status lines of the computations that this thread starts."""
    token = _is_wanted.set(is_wanted)
    try:
        yield
    finally:
        _is_wanted.reset(token)


def is_progress_wanted() -> bool:
    """Worker processes are silent, since they would all write over each other."""
    return _is_wanted.get() and not multiprocessing.parent_process() and sys.stderr is not None


class StatusLine:
    """A context that shows its `text` and the time so far, once it has lasted a while.

    A thread of its own draws it, so the clock runs during a long step. Only the main thread shows one.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self._started = time.monotonic()
        self._ended = threading.Event()
        self._painter = threading.Thread(target=self._paint, name="poissonref-progress", daemon=True)

    def __enter__(self) -> "StatusLine":
        if is_progress_wanted() and threading.current_thread() is threading.main_thread():
            self._painter.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._ended.set()
        if self._painter.is_alive():
            self._painter.join()

    def _paint(self) -> None:
        if self._ended.wait(PATIENCE):
            return
        from tqdm import tqdm

        def line() -> str:
            return f"{tqdm.format_interval(time.monotonic() - self._started)} {self.text}"

        interval = _TERMINAL_INTERVAL if sys.stderr.isatty() else _LOG_INTERVAL
        with tqdm(desc=line(), bar_format="{desc}") as bar:
            while not self._ended.wait(interval):
                bar.set_description_str(line())
            bar.set_description_str(line(), refresh=False)
