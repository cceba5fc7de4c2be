import html
import os
import re
import shutil
import subprocess
import tomllib
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import poissonref as pr
from poissonref.study.report.guides import guides_for
from poissonref.study.report.latex import latex
from poissonref.study.report.tables import summarise, trial_table

TITLE = "<script>document.body.remove()</script> 100% & $x_1$"
TABLE = {"n": [500, 2000, 6000], "eps": "2 * n**(-1/3)", "trials": 3}


@pytest.fixture(scope="module")
def study(square, tmp_path_factory):
    return pr.run_study(square, tmp_path_factory.mktemp("report"), title=TITLE, **TABLE)


@pytest.fixture(scope="module")
def page(study):
    return (study.folder / "report.html").read_text(encoding="utf-8")


def test_the_page_stands_alone_and_the_figures_are_files_too(study, page):
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert "<script" not in page
    for name in ("error-n", "error-eps", "shape-n"):
        assert (study.folder / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
        pdf = (study.folder / f"figures/{name}.pdf").read_bytes()
        assert b"/Type3" not in pdf
        assert pdf.count(b"/FontFile2") == len(set(re.findall(rb"/FontName /\w+\+([\w-]+)", pdf))) > 0
    assert str(study.fit()) in re.sub("</?span>", "", page)
    assert "line turns" not in page
    assert f"$-${-study.fit().slope:.3f}" in (study.folder / "table.tex").read_text()


def test_the_guides_are_named_and_no_verdict_is_given(square, page):
    assert [guide.exponent for guide in guides_for(square)] == [Fraction(1, 4), Fraction(1, 3)]
    solid = pr.Problem(pr.Box([0] * 3, [1] * 3), pr.Sources(np.eye(3)[:2], [1, -1]), "1 + x")
    assert [guide.exponent for guide in guides_for(solid)] == [Fraction(1, 5)]
    text = re.sub(r'"data:[^"]*"', "", page)
    assert "1/4 in (1.7) of Bungert" in text
    assert not re.search(r"\b(holds?|fails?|violat|confirm)", text)


def test_the_printed_settings_reproduce_the_study(study, page):
    table = tomllib.loads(html.unescape(re.search(r"<pre>(\[study\].*?)</pre>", page, re.DOTALL)[1]))["study"]
    assert pr.run_study(study.problem, **table).trials.equals(study.trials)


def test_the_csv_has_every_digit(study):
    stored = pd.read_csv(study.folder / "trials.csv", dtype=str)
    for name in ("eps", "error", "amplitude"):
        assert list(map(float, stored[name])) == list(study.trials[name])


def test_a_browser_shows_the_pictures_and_the_title_as_text(study, page, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("needs Chromium")
    probe = "<script>onload=()=>document.body.append('widths:'+[...document.images].map(i=>i.naturalWidth))</script>"
    (tmp_path / "alone.html").write_text(page + probe, encoding="utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [browser, *flags, "--dump-dom", (tmp_path / "alone.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    assert re.search(r"widths:(\d{3,},){3}\d{3,}<", shown)
    assert "<h1>&lt;script&gt;" in shown


def test_latex_accepts_the_tables_and_any_text(study, tmp_path):
    program = shutil.which("pdflatex") or pytest.skip("needs pdflatex")
    awkward = latex(pd.DataFrame({"ε": ["[1] * n^2 % _ # {", r"\undefined & ~ $"]}))
    long = latex(pd.DataFrame({"n": list(map(str, range(100))), "error": "0.2 [0.1, 0.3]"}))
    assert all(long.count(f"\n{n} & ") == 1 for n in range(100))
    tables = "These words fill most of the line before it. " + (study.folder / "table.tex").read_text() + awkward + long
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}\begin{document}" + tables + r"\end{document}")
    subprocess.run([program, "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, timeout=120, check=True)
    assert b"Overfull" not in (tmp_path / "paper.log").read_bytes()


def test_a_wide_table_goes_on_below_with_its_keys_and_loses_no_cell():
    cells = {f"figure {column}": [f"0.{column}{row}123456" for row in range(2)] for column in range(20)}
    text = latex(pd.DataFrame({"n": ["500", "6,000"]} | cells))
    assert text.count("6,000") == text.count(r"\scriptsize") == 3
    assert all(text.count(cell) == 1 for column in cells.values() for cell in column)


def test_latex_keeps_a_formula_on_one_line():
    assert r"kNN graph,\\k = 2.5 {*} sqrt(n)" in latex(pd.DataFrame({"line": ["kNN graph, k = 2.5 * sqrt(n)"]}))


def test_a_study_without_any_result_still_has_a_report(square, tmp_path):
    pr.run_study(square, tmp_path, n=[100, 200], eps=0.001, trials=2)
    assert "4 of 4 graphs were split" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_intervals_of_the_mean_error_cover_it():
    errors = np.exp(0.3 * np.random.default_rng(0).standard_normal((1000, 5)) - 0.3**2 / 2)
    fixed = {"eps": 0.1, "rule": 0.1, "kernel": "uniform", "radius": 0, "heat_steps": 0, "p": 1, "status": "ok"}
    rows = [fixed | {"n": n, "trial": trial, "error": error} for (n, trial), error in np.ndenumerate(errors)]
    summary = summarise(trial_table(rows, pr.Problem(pr.Box([0], [1]), pr.Sources([0, 1], [1, -1]))))
    assert 0.92 < ((summary["error_low"] < 1) & (summary["error_high"] > 1)).mean() < 0.975


@pytest.mark.slow
def test_a_slope_through_a_line_that_turns_is_marked(square):
    study = pr.run_study(square, n=3000, eps=[0.04, 0.1, 0.6], trials=8, largest_component=True)
    assert "(line turns)" in str(study)
