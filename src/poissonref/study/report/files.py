"""The files that a finished study leaves for its readers."""

import base64
import itertools
import json
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from ...io.files import atomic_write
from ..folder.store import writing
from ..result import Study
from .display import error_table, finding_sentences, slope_table
from .figures import PREFIXES, Picture, pictures
from .guides import guides_for
from .latex import latex
from .tables import write_csv


def write_report(study: Study, folder: Path) -> None:
    """The tables as CSV and LaTeX, the figures as PNG and PDF, and one HTML page that holds them all."""
    for name in ("trials", "summary", "slopes"):
        write_csv(getattr(study, name), folder / f"{name}.csv")
    curves = study.curves()
    errors = error_table(study.summary)
    slopes = slope_table(curves)
    tex = "\n".join(latex(table) for table in (errors, slopes) if len(table))
    drawn = pictures(curves, study.problem)
    page = _page(study, errors=errors, slopes=slopes, pictures=drawn, tex=tex)

    contents = _figure_files(folder, drawn)
    contents[folder / "table.tex"] = tex.encode()
    contents[folder / "report.html"] = page.encode(errors="replace")
    for path, data in contents.items():
        with atomic_write(path) as draft:
            draft.write_bytes(data)


def _page(study: Study, **parts: Any) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = environment.from_string(files(__package__).joinpath("report.html.j2").read_text(encoding="utf-8"))
    return template.render(
        study=study,
        findings=finding_sentences(study.findings),
        guides=guides_for(study.problem)
        if (study.summary["eps"].notna() & (study.summary["alpha"] == 0)).any()
        else [],
        settings={key: json.dumps(value).replace("Infinity", "inf") for key, value in study.settings.items()},
        reference_error=study.trials["reference_error"].max(),
        **parts,
    )


def _figure_files(folder: Path, drawn: list[Picture]) -> dict[Path, bytes]:
    """The content of each file. Those that show an earlier plan are removed."""
    place = folder / "figures"
    contents = {place / f"{each.name}.{kind}": getattr(each, kind) for each in drawn for kind in ("png", "pdf")}
    with writing(folder):
        place.mkdir(exist_ok=True)
        for prefix, kind in itertools.product(PREFIXES, ("png", "pdf")):
            for path in set(place.glob(f"{prefix}-*.{kind}")) - contents.keys():
                path.unlink()
    return contents
