"""The memory that this process can still take."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path("/")
"""Where /proc and /sys are found."""


class _Accounting(NamedTuple):
    """Where one version of Linux's control groups states a group's memory."""

    mount: str
    limits: tuple[str, ...]
    usage: str
    cache: tuple[str, ...]  # Keys of memory.stat: pages of files, which the kernel drops before it kills.


_VERSION_1 = _Accounting(
    "sys/fs/cgroup/memory",
    ("memory.limit_in_bytes",),
    "memory.usage_in_bytes",
    ("total_active_file", "total_inactive_file"),
)
# Past memory.high a process is not killed, but it all but stops.
_VERSION_2 = _Accounting(
    "sys/fs/cgroup", ("memory.max", "memory.high"), "memory.current", ("active_file", "inactive_file")
)


def available_memory() -> float:
    """The least of the bytes that are free on the machine, in a container or a batch job, and in the address space."""
    on_machine = float(psutil.virtual_memory().available)
    return max(0.0, min(on_machine, _free_address_space(), *_free_in_groups()))


def _free_address_space() -> float:
    if not hasattr(psutil, "RLIMIT_AS"):
        return math.inf
    process = psutil.Process()
    cap = process.rlimit(psutil.RLIMIT_AS)[0]
    return math.inf if cap == psutil.RLIM_INFINITY else float(cap - process.memory_info().vms)


def _free_in_groups() -> Iterator[float]:
    """What is left in each control group that holds this process. psutil sees only the machine."""
    for line in _text(ROOT / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers == "" or "memory" in controllers.split(","):
            accounting = _VERSION_1 if controllers else _VERSION_2
            for folder in _group_folders(ROOT / accounting.mount, group):
                yield _free_in(folder, accounting)


def _group_folders(mount: Path, group: str) -> list[Path]:
    """The folder of the group and of each group above it: Slurm limits the job, and runs each task two levels down."""
    parts = [part for part in group.split("/") if part]
    while parts and not os.path.isdir(mount.joinpath(*parts)):  # noqa: PTH112  Path.is_dir raises if access is denied.
        del parts[0]  # A container may have its own group mounted as the top.
    return [mount.joinpath(*parts[:depth]) for depth in range(len(parts) + 1)]


def _free_in(folder: Path, accounting: _Accounting) -> float:
    limit = min(_bytes(folder / name, default=math.inf) for name in accounting.limits)
    if limit == math.inf:
        return limit
    statistics = (line.partition(" ") for line in _text(folder / "memory.stat").splitlines())
    cache = sum(int(value) for key, _, value in statistics if key in accounting.cache)
    usage = _bytes(folder / accounting.usage, default=0.0)
    return limit - max(0.0, usage - cache)


def _bytes(file: Path, default: float) -> float:
    """The number in a file, or `default` if it is missing or says "max"."""
    text = _text(file).strip()
    return float(text) if text.isdigit() else default


def _text(file: Path) -> str:
    try:
        return file.read_text(errors="surrogateescape")
    except OSError:
        return ""
