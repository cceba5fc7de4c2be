"""The examples in the docstrings run."""

import doctest
import importlib
from pathlib import Path

import numpy as np
import pytest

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
