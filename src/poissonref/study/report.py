"""The files that a finished study leaves for its readers."""

import base64
import json
from importlib.resources import files
from pathlib import Path

import jinja2

from ..io.files import atomic_write
from .display import error_table, latex, slope_table
from .figures import guide_exponents, pictures
from .folder.store import writing
from .result import Study
from .tables import write_csv


def write_report(study: Study, folder: Path) -> None:
    """The tables as CSV and LaTeX, the figures as PNG and PDF, and one HTML page that holds them all."""
    for name in ("trials", "summary", "slopes"):
        write_csv(getattr(study, name), folder / f"{name}.csv")
    curves, problem = study.curves(), study.problem
    errors, slopes = error_table(study.summary), slope_table(curves)
    tex = "\n".join(latex(table) for table in (errors, slopes) if len(table))
    drawn = pictures(curves, guide_exponents(problem.domain.dim, problem.uniform))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = environment.from_string(files(__package__).joinpath("report.html.j2").read_text(encoding="utf-8")).render(
        study=study,
        errors=errors,
        slopes=slopes,
        pictures=drawn,
        tex=tex,
        exponents=guide_exponents(problem.domain.dim, uniform=True),
        settings={key: json.dumps(value).replace("Infinity", "inf") for key, value in study.settings.items()},
        reference_error=study.trials["reference_error"].max(),
    )
    figures = {f"{each.name}.{kind}": getattr(each, kind) for each in drawn for kind in ("png", "pdf")}
    with writing(folder):
        (folder / "figures").mkdir(exist_ok=True)
        for pattern in ("error-*.png", "error-*.pdf", "shape-*.png", "shape-*.pdf"):
            for path in (folder / "figures").glob(pattern):
                if path.name not in figures:  # It shows an earlier plan.
                    path.unlink()
    contents = {f"figures/{name}": data for name, data in figures.items()}
    for name, data in (contents | {"table.tex": tex.encode(), "report.html": page.encode(errors="replace")}).items():
        with atomic_write(folder / name) as draft:
            draft.write_bytes(data)
