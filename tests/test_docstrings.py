"""Every public name has a NumPy-style docstring, and the examples in the docstrings run."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from exports import exports, function_in

import poissonref as pr

PACKAGE = Path(pr.__file__).parent
MODULES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(importlib.import_module(name), extraglobs={"pr": pr, "np": np})
    assert attempted and not failed


def inherits_docstring(owner, name):
    """An override may leave the description to its base, as `help` then does."""
    return not function_in(vars(owner)[name]).__doc__ and any(hasattr(base, name) for base in owner.__bases__)


def public_names():
    """Each exported function and class, and each public member that a class has from this package."""
    for entry in filter(callable, exports()):
        yield entry.__name__, entry
        for owner in getattr(entry, "__mro__", ()):
            if owner.__module__.startswith("poissonref."):
                for name, member in vars(owner).items():
                    is_public = not name.startswith("_") or name in ("__call__", "__getitem__")
                    if is_public and inspect.isfunction(function_in(member)) and not inherits_docstring(owner, name):
                        yield f"{owner.__name__}.{name}", member


def sections(docstring):
    """For each heading, the lines under it that are not indented."""
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}$", docstring, flags=re.MULTILINE)
    return {
        heading: re.findall(r"^\S.*", text, flags=re.MULTILINE)
        for heading, text in zip(parts[::2], parts[1::2], strict=True)
    }


def faults(member):
    """What a docstring lacks. A property needs only its sentence, and a class no Returns."""
    function = function_in(member)
    if not function.__doc__:
        return ["a docstring"]
    is_property = function is not member and not isinstance(member, classmethod | staticmethod)
    callee = function.__init__ if inspect.isclass(function) else function
    if is_property or not inspect.isfunction(callee):
        return []

    found = sections(inspect.cleandoc(function.__doc__))
    signature = inspect.signature(callee)
    taken = set(signature.parameters) - {"self", "cls"}
    described = {name for line in found.get("Parameters", []) for name in re.findall(r"\w+", line.partition(":")[0])}
    lacks = [f"the parameter {name}" for name in sorted(taken - described)]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in signature.parameters.values()):
        lacks += [f"a parameter {name} in the signature" for name in sorted(described - taken)]
    if signature.return_annotation not in (None, "None") and not (found.get("Returns") or found.get("Yields")):
        lacks.append("Returns")
    return lacks


PUBLIC = dict(public_names())


@pytest.mark.parametrize("name", PUBLIC)
def test_each_public_name_describes_its_parameters_and_its_result(name):
    assert not faults(PUBLIC[name])


def test_the_check_sees_all_kinds_of_name_and_of_fault():
    def halved(x, y) -> float:
        """x / 2.

        Parameters
        ----------
        x, z : float
            Not y.
        """

    assert faults(halved) == ["the parameter y", "a parameter z in the signature", "Returns"]
    assert faults(property(lambda self: 1)) == ["a docstring"]
    assert {"solve", "paper", "assert_converges", "Graph.knn", "Graph.degree", "Scores.error"} <= PUBLIC.keys()
