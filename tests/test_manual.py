"""Every example in the manual, and every script that builds something, runs."""

import operator
import os
import re
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner
from exports import exports

import poissonref as pr
from poissonref.cli.main import main
from poissonref.problem.method import METHODS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

SMALLER = {
    "README.md": {"n = [4000, 16000, 64000]": "n = 4000", "toml --regions": "toml --n 5000 --eps 0.2 --regions"},
    "docs/tutorials/rate-figure.md": {
        "n = [2000, 8000, 32000]": "n = [1000, 4000, 16000]",
        "trials = 12": "trials = 4",
    },
}
"""These take up to a minute as they are printed. With POISSONREF_WHOLE_MANUAL set, they run at that size."""


def blocks(page):
    text = page.read_text(encoding="utf-8")
    if not os.environ.get("POISSONREF_WHOLE_MANUAL"):
        for printed, smaller in SMALLER.get(page.relative_to(ROOT).as_posix(), {}).items():
            assert printed in text
            text = text.replace(printed, smaller)
    return re.findall(r"^```(python|toml|console)\n(.*?)^```", text, re.M | re.S)


def case(page):
    is_slow = page.parent.name == "tutorials" or page.stem in ("commands", "comparing")
    return pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * is_slow)


@pytest.mark.parametrize("page", [case(page) for page in PAGES if blocks(page)])
def test_the_examples_of_a_page_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in "meshes", "examples":
        shutil.copytree(ROOT / folder, folder)
    names = {"__name__": "example"}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "console":
            for command in re.findall(r"^\$ (poissonref.*)", text, re.M):
                result = CliRunner().invoke(main, shlex.split(command, comments=True)[1:], catch_exceptions=False)
                assert result.exit_code == 0, result.output
        elif name := re.match(r"# (\S+\.\w+)\n", text):
            Path(name[1]).write_text(text, encoding="utf-8")


def test_links_and_pictures_exist():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))]
    assert len(links) > 20 and not [(page.name, link) for page, link in links if not (page.parent / link).exists()]


def test_the_api_reference_has_every_export():
    text = "".join(page.read_text("utf-8") for page in (ROOT / "docs" / "api").glob("*.md"))
    documented = [operator.attrgetter(name)(pr) for name in re.findall(r"^::: poissonref\.(\S+)", text, re.M)]
    assert not [entry for entry in exports() if entry not in documented]


def test_the_navigation_of_the_site_has_every_page():
    navigation = tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))["project"]["nav"]
    listed = re.findall(r"[\w/-]+\.md", str(navigation))
    assert sorted(ROOT / "docs" / name for name in listed) == PAGES[1:]


def test_each_method_has_a_row_that_says_what_works():
    text = (ROOT / "docs" / "what-works.md").read_text("utf-8")
    assert re.findall(r'^\|[^|]+\| `"([\w-]+)"` \|', text, re.M) == list(METHODS)


def test_the_stored_meshes_are_those_of_the_script(tmp_path):
    runpy.run_path(str(ROOT / "scripts" / "make_meshes.py"))["main"](tmp_path)
    assert sorted(os.listdir(tmp_path)) == sorted(os.listdir(ROOT / "meshes"))  # noqa: PTH208
    for path in tmp_path.iterdir():
        assert pr.read_domain(path).measure == pytest.approx(pr.read_domain(ROOT / "meshes" / path.name).measure)


@pytest.mark.slow
def test_the_gallery_and_the_examples_run(tmp_path, capsys):
    runpy.run_path(str(ROOT / "scripts" / "gallery.py"))["main"](tmp_path, 1e-2)
    assert pr.Reference.load(tmp_path / "torus.npz").error_estimate < 1e-2
    runpy.run_path(str(ROOT / "examples" / "disk.py"))
    assert "amplitude" in capsys.readouterr().out.lower()
    assert pr.Problem.load(ROOT / "examples" / "keyhole.toml").domain.dim == 2
