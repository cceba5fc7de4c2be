"""What can be seen of a solver without running it: its instructions, and the values and files that they refer to.

A difference between two snapshots is only a suspicion, which running the trials again settles. So a snapshot may show
too much, at a cost in time, and what it cannot see is left to the trials that are repeated in any case.
"""

from __future__ import annotations

import builtins
import collections
import contextlib
import hashlib
import inspect
import os
import pickle
import sys
from collections.abc import Iterable
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..identity import digest, file_digest
from .instructions import read_instructions
from .libraries import is_library, is_library_module, module_version

_PYTHON = f"{sys.implementation.name} {sys.version_info.major}.{sys.version_info.minor}"
_PLAIN = (type(None), bool, int, float, complex, bytes, range, np.generic)
_MOST_VISITS = 100_000  # A fraction of a second.
_MOST_ITEMS = 5000  # A larger container is hashed as a whole.
_MOST_PLACES = 2000  # Each takes a line of study.json.
_LONGEST_MAPPING = 100  # A longer one holds data and not options, and takes one place.
_DEEPEST = 60  # Well within Python's limit on recursion.
_MOST_BYTES = 2**28  # A larger file is known by its size and time, and a larger array by evenly spaced entries.

Hashes = dict[str, str | None]


class Snapshot(NamedTuple):
    """A hash for each place that the solver refers to. None marks working state, which the solver changes itself.

    Functions are compared by `bytecode`, which is what runs. Under another Python, only their `source` can be.
    """

    python: str
    values: Hashes
    bytecode: Hashes
    source: Hashes

    def matches(self, other: Snapshot) -> bool:
        """Whether the places that both know are equal. A place that only one has shows in its container's hash."""
        code = (self.bytecode, other.bytecode) if self.python == other.python else (self.source, other.source)
        return all(
            ours[place] == theirs[place] or None in (ours[place], theirs[place])
            for ours, theirs in (code, (self.values, other.values))
            for place in ours.keys() & theirs.keys()
        )

    def without_changes(self, later: Snapshot) -> Snapshot:
        """With None wherever a later snapshot differs: at counters, logs and caches."""
        places = self.values | later.values
        values = {place: value if self.values.get(place) == value else None for place, value in places.items()}
        return self._replace(values=values)


def take_snapshot(value: Any) -> Snapshot:
    """Follow a value through all that it refers to, up to the edge of installed libraries."""
    walk = _Walk()
    walk.visit(value, _Place())
    return Snapshot(_PYTHON, _hashed(walk.values), _hashed(walk.bytecode), _hashed(walk.source))


def _hashed(facts: dict[str, list[Any]]) -> Hashes:
    return {place: digest(seen) for place, seen in facts.items()}


class _Place(NamedTuple):
    """The way to a value. All that lies inside a `closed` place, such as a list, shares it."""

    name: str = ""
    depth: int = 0
    closed: bool = False

    def inside(self, key: Any) -> _Place:
        return _Place(self.name if self.closed else digest([self.name, key]), self.depth + 1, self.closed)


class _Walk:
    def __init__(self) -> None:
        self.values: dict[str, list[Any]] = collections.defaultdict(list)
        self.bytecode: dict[str, list[Any]] = collections.defaultdict(list)
        self.source: dict[str, list[Any]] = collections.defaultdict(list)
        self.visited: dict[int, tuple[Any, str]] = {}  # It holds the objects, so that no id is used twice.
        self.visits = 0

    def note(self, place: _Place, *facts: Any) -> None:
        self.values[place.name].extend(facts)

    def visit(self, value: Any, place: _Place) -> None:
        self.visits += 1
        if isinstance(value, _PLAIN):
            self.note(place, value)
        elif isinstance(value, str | Path):
            self.visit_text(str(value), place)
        elif id(value) in self.visited:
            self.note(place, self.visited[id(value)][1])
        elif place.depth < _DEEPEST and self.visits < _MOST_VISITS:
            if not isinstance(value, tuple):  # Whether equal tuples are one object is up to the compiler.
                self.visited[id(value)] = value, place.name
            if len(self.values) > _MOST_PLACES:
                place = place._replace(closed=True)
            try:
                self.visit_compound(value, place)
            except Exception:  # Looking at an object runs its own code, which may raise anything.
                self.note(place, "unreadable")

    def visit_each(self, items: Iterable[tuple[Any, Any]], place: _Place) -> None:
        for key, item in items:
            self.visit(item, place.inside(key))

    def visit_text(self, text: str, place: _Place) -> None:
        """Text may name an environment variable or a file."""
        self.note(place, text)
        with contextlib.suppress(OSError, ValueError):
            self.note(place, os.environ.get(text))
            path = Path(text)
            if path.is_file():
                status = path.stat()
                large = status.st_size > _MOST_BYTES
                self.note(place, (status.st_size, status.st_mtime) if large else file_digest(path))

    def visit_compound(self, value: Any, place: _Place) -> None:
        if isinstance(value, FunctionType):
            self.visit_function(value, place)
        elif isinstance(value, type):
            self.visit_class(value, place)
        elif isinstance(value, ModuleType):
            self.note(place, module_version(value.__name__))
        elif isinstance(value, MethodType):
            self.visit_each(enumerate([value.__func__, value.__self__]), place)
        elif isinstance(value, BuiltinFunctionType):
            self.note(place, value.__name__)
            self.visit(value.__self__, place.inside("self"))
        elif isinstance(value, property):
            self.visit(value.fget, place)
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            entries = np.asarray(value).reshape(-1)[:: 1 + value.nbytes // _MOST_BYTES]
            self.note(place, value.shape, value.dtype.str, hashlib.sha256(entries.tobytes()).hexdigest())
        elif isinstance(value, dict | tuple | list | set) and len(value) > _MOST_ITEMS:
            self.note(place, hashlib.sha256(pickle.dumps(value)).hexdigest())
        elif isinstance(value, dict):
            self.visit_mapping(value, place)
        elif isinstance(value, tuple):
            self.note(place, len(value))
            self.visit_each(enumerate(value), place._replace(closed=place.closed or len(value) > _LONGEST_MAPPING))
        elif isinstance(value, list | collections.deque | set | frozenset):
            items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
            self.note(place, len(items))
            self.visit_each(enumerate(items), place._replace(closed=True))
        elif value is not os.environ:  # Its variables count one by one, where they are named.
            self.visit_object(value, place)

    def visit_mapping(self, mapping: dict[Any, Any], place: _Place) -> None:
        items = sorted(((repr(key), item) for key, item in mapping.items()), key=lambda pair: pair[0])
        self.note(place, [key for key, _ in items])
        self.visit_each(items, place._replace(closed=place.closed or len(items) > _LONGEST_MAPPING))

    def visit_object(self, value: Any, place: _Place) -> None:
        """An object is its class and what pickling would keep, and a decorator is what it wraps."""
        self.visit(type(value), place.inside("class"))
        if hasattr(value, "__wrapped__"):
            self.visit(value.__wrapped__, place.inside("wrapped"))
            if is_library_module(type(value).__module__):  # The rest is a cache, or compiled code.
                return
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:  # It holds a lock, an open file or the like.
            recipe = (None, (), getattr(value, "__dict__", None))
        if isinstance(recipe, str):
            self.note(place, recipe)
        else:
            self.visit_each(enumerate(recipe[1:3]), place)

    def visit_class(self, kind: type, place: _Place) -> None:
        if is_library_module(kind.__module__):
            self.note(place, kind.__qualname__, module_version(kind.__module__))
            return
        members = {
            name: member
            for name, member in vars(kind).items()
            if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
        }
        self.visit(kind.__bases__, place.inside("bases"))
        self.visit_mapping(members, place)

    def visit_function(self, function: FunctionType, place: _Place) -> None:
        code = function.__code__
        enclosed = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # The variable has no value yet.
                enclosed[name] = cell.cell_contents
        self.visit((function.__defaults__, function.__kwdefaults__), place.inside("defaults"))

        if is_library(code.co_filename):
            self.note(place, code.co_qualname, module_version(function.__globals__["__name__"], code.co_filename))
            self.visit_each(enclosed.items(), place)
            return

        instructions = read_instructions(code)
        self.note(place, "function")
        self.bytecode[place.name].append(instructions.steps)
        self.source[place.name].append(_source(function))
        self.visit(list(instructions.texts), place.inside("texts"))
        self.note(place.inside("imports"), [module_version(name) for name in instructions.imports])
        self.visit(vars(function), place.inside("attributes"))
        scope = collections.ChainMap(enclosed, function.__globals__, vars(builtins))
        for number, name in enumerate(instructions.outer_names):  # By number, so that renaming changes nothing.
            self.visit_named(scope.get(name), instructions.attributes, place.inside(number))

    def visit_named(self, value: Any, attributes: list[str], place: _Place, outer: tuple[Any, ...] = ()) -> None:
        """Of a module, only the attributes count that the function names."""
        if not isinstance(value, ModuleType):
            self.visit(value, place)
        elif value not in outer:
            if is_library_module(value.__name__):
                self.note(place, value.__name__, module_version(value.__name__))
            for name in attributes:
                if name in vars(value):
                    self.visit_named(vars(value)[name], attributes, place.inside(name), (*outer, value))


def _source(function: FunctionType) -> list[str]:
    try:
        return inspect.getsource(function.__code__).split()
    except OSError:
        return [_PYTHON]  # It was typed at a prompt, so under another Python nothing shows that it is the same.
