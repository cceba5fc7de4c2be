"""The line that tells a user why the first use of a feature is slow."""

import sys

from numba.core import event

from .progress import is_progress_wanted

_PACKAGE = __name__.partition(".")[0]
_TEXT = "poissonref is compiling the loops for this job, which takes some seconds. Later runs reuse them."


class CompileNotice(event.Listener):
    """Speaks once in a process. numba raises its event only when the cache on disk has no answer."""

    is_given = False

    def on_start(self, compilation: event.Event) -> None:
        module = compilation.data["dispatcher"].py_func.__module__ or ""
        is_ours = module.partition(".")[0] == _PACKAGE
        if is_ours and not self.is_given and is_progress_wanted():
            from tqdm import tqdm

            self.is_given = True
            tqdm.write(_TEXT, file=sys.stderr)  # A plain print would run on from the end of a progress bar.

    def on_end(self, compilation: event.Event) -> None:
        """There is nothing to add."""
