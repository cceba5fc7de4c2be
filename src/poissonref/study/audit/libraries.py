"""Installed code, which is known by its version and not followed further."""

import functools
import importlib.metadata
import importlib.util
import sys
import sysconfig
from pathlib import Path

from ..identity import PACKAGE_FOLDER, file_digest, source_digest

_INSTALL_FOLDERS = {"site-packages", "dist-packages"}


@functools.cache
def is_library(file: str) -> bool:
    """Whether the code in this file is part of Python or of this package, or installed."""
    if file.startswith("<frozen"):
        return True
    path = Path(file)
    return (
        not _INSTALL_FOLDERS.isdisjoint(path.parts)
        or path.is_relative_to(PACKAGE_FOLDER)
        or path.is_relative_to(sysconfig.get_path("stdlib"))
    )


def is_library_module(name: str) -> bool:
    """The same for a module that is loaded."""
    file = getattr(sys.modules.get(name), "__file__", None)
    return name in sys.builtin_module_names or (file is not None and is_library(file))


def module_version(name: str, file: str | None = None) -> str:
    """What changes when a module does, without importing it. `file` is hashed too, for a library edited in place."""
    package = name.partition(".")[0]
    if package in sys.stdlib_module_names or package in ("", "__main__"):
        return ""  # Another Python is not another solver.
    if package == PACKAGE_FOLDER.name:
        return _graph_code()
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # A module that was made by hand.
        return ""
    if spec is None or spec.origin is None:
        return ""
    origin = Path(spec.origin)
    if is_library(spec.origin):
        return _installed_version(package) + (file_digest(Path(file)) if file and Path(file).is_file() else "")
    return source_digest(origin.parent) if spec.submodule_search_locations else file_digest(origin)


@functools.cache
def _graph_code() -> str:
    """The part of this package that solves on graphs. Samples and references are checked in other ways."""
    return source_digest(PACKAGE_FOLDER / "graph")


@functools.cache
def _installed_version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:  # It is installed under another name, as scikit-learn is.
        return " ".join(map(importlib.metadata.version, importlib.metadata.packages_distributions().get(package, [])))
