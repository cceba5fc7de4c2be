"""What the package imports is what it declares."""

import ast
import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[2]
DISTRIBUTIONS = {
    "charset_normalizer": "charset-normalizer",
    "skfem": "scikit-fem",
    "mpl_toolkits": "matplotlib",
    "lazy_loader": "lazy-loader",
    "ot": "pot",
    "PIL": "pillow",
}


def imported_packages():
    for file in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_import_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    requirements = project["dependencies"] + extras["dask"] + extras["exodus"]
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in requirements}
    foreign = set(imported_packages()) - sys.stdlib_module_names - {"poissonref"}
    assert "numba" in foreign
    assert not {DISTRIBUTIONS.get(name, name) for name in foreign} - declared
