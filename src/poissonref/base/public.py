"""What holds at every entry to the package, whatever the caller's process is like."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .errors import InputError

Entry = TypeVar("Entry", bound=Callable[..., Any])

# NumPy's defaults, for which the code is written: exp(−1000) is meant to be zero.
_FLOAT_ERRORS: dict[str, Any] = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}
_SPECIAL = ("__init__", "__call__", "__getitem__", "__repr__", "__str__", "_repr_html_")


def public(entry: Entry) -> Entry:
    """Guard an exported function, or the public members of an exported class and of its bases in this package.

    Inside, floating-point events raise nothing, even under `np.errstate(all="raise")`. The caller's own setting is
    back afterwards. Running out of memory becomes an `InputError`.
    """
    if not isinstance(entry, type):
        return _guarded(entry)
    package = entry.__module__.partition(".")[0]
    for owner in entry.__mro__:
        if owner.__module__.partition(".")[0] == package:
            for name, member in list(vars(owner).items()):
                if name in _SPECIAL or not name.startswith("_"):
                    _guard_member(owner, name, member)
    return entry


def _guard_member(owner: type, name: str, member: Any) -> None:
    if inspect.isfunction(member):
        setattr(owner, name, _guarded(member))
    elif isinstance(member, classmethod | staticmethod):
        setattr(owner, name, type(member)(_guarded(member.__func__)))
    elif isinstance(member, property):
        setattr(owner, name, member.getter(_guarded(member.fget)))
    elif isinstance(member, functools.cached_property):
        member.func = _guarded(member.func)


def _guarded(function: Any) -> Any:
    if getattr(function, "is_guarded", False):
        return function

    @functools.wraps(function)
    def guard(*arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        modes = np.geterr()
        try:
            if modes == _FLOAT_ERRORS:
                return function(*arguments, **options)
            # Whatever is ignored stays so, since the package's own `errstate` blocks call public members too.
            defaults = {event: _FLOAT_ERRORS[event] for event, mode in modes.items() if mode != "ignore"}
            with np.errstate(**defaults):
                return function(*arguments, **options)
        except MemoryError as error:
            cause = f" ({error})" if str(error) else ""
        # Raised out here, it keeps no traceback that would hold on to the arrays.
        raise InputError(
            f"There is not enough memory for {function.__qualname__.removesuffix('.__init__')}{cause}. Use fewer "
            "points or classes, a smaller eps, a coarser mesh or a larger tol."
        )

    guard.is_guarded = True  # type: ignore[attr-defined]
    return guard
