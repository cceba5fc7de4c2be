"""Names and hashes of what made a trial."""

import functools
import hashlib
import importlib.metadata
import platform
from pathlib import Path
from typing import Any

PACKAGES = ("poissonref", "numpy", "scipy", "numba", "scikit-fem")
PACKAGE_FOLDER = Path(__file__).parents[1]


def digest(value: Any) -> str:
    """A hash of a value whose repr is the same in every process."""
    return hashlib.sha256(repr(value).encode(errors="backslashreplace")).hexdigest()[:16]


def file_digest(path: Path) -> str:
    """A hash of a file's bytes."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def source_digest(folder: Path) -> str:
    """A hash of the Python files in and below a folder."""
    return digest([path.read_bytes().splitlines() for path in sorted(folder.rglob("*.py"), key=Path.as_posix)])


def name_of(function: Any) -> str:
    """What to call a user's callable."""
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


@functools.cache
def versions() -> dict[str, str]:
    """The versions of Python and of the packages that the numbers depend on."""
    return {"python": platform.python_version()} | {name: importlib.metadata.version(name) for name in PACKAGES}


@functools.cache
def installation() -> str:
    """A hash of what draws the samples and solves the references. A checkout changes while its version does not."""
    return digest([versions(), source_digest(PACKAGE_FOLDER)])
