"""What each command does: read, check, call the library and print."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

import poissonref as pr

from ..base.errors import InputError
from ..comparison.bandwidth.default import Solved
from ..comparison.conventions.reading import read_convention
from ..continuum.solve import exact_for, has_same_solution, solve_limit
from ..graph.kinds import KINDS, chosen_kinds, limit_of
from ..io.headings import axis_names
from ..io.tables import read_points, read_solution, write_table
from ..problem.files.printed import restored
from ..problem.graph_settings import SETTINGS
from ..problem.labels.classes import class_names
from . import BREAKDOWNS
from .console import check_output, report, step, warn
from .graphs import Settings, described, given, merged, sampled_graph, unused_by_study

_SAMPLING = ("n", "seed", "include_labels")
_PICTURES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps")
_ROUGH = 1e-2  # The tolerance of a reference that only guides the choice of a bandwidth.


class _Job(NamedTuple):
    problem: "pr.Problem"
    graph: Settings
    study: Settings | None
    inputs: tuple[Path, ...]


def run_compare(
    problem: Path | None,
    solution: Path | None,
    convention: str | None,
    tol: float | None,
    radius: float,
    p: tuple[float, ...],
    by: tuple[str, ...],
    as_json: bool,
    plot: Path | None,
    regions: Path | None,
    **options: Any,
) -> None:
    options = given(options)
    _require_consistent(problem, solution, convention, options)
    job = _load(problem)
    _check_pictures(plot, regions, [*job.inputs, solution])
    if regions is not None or "prediction" in by:
        class_names(job.problem)  # A problem without classes is refused before any work.

    solved = _references(job, tol, radius)
    stated = None
    if solution is None:
        step("Sampling and building the graph")
        nodes: Any = sampled_graph(job.problem, merged(job.graph, options), solved)
        step(f"Solving on {nodes!r}")
        values = nodes.solve(job.problem, radius=radius)
        limit = nodes.limit
    else:
        nodes, values, stated = _other_solution(job, solution, convention or "poissonref", options)
        limit = _limit_of(stated.graph, job.problem)
    comparison = pr.compare(solved(limit), nodes, values, stated, p=p or None)
    report(comparison, as_json, **{f"by_{name}": getattr(comparison, BREAKDOWNS[name])() for name in by})
    if plot is not None:
        comparison.plot(plot)
    if regions is not None:
        comparison.plot_regions(regions)


def run_solve(problem: Path, tol: float | None, radius: float, profile: str | None, at: Path | None, out: Path) -> None:
    job = _load(problem)
    check_output(out, "--out", (".csv", ".vtu", ".npz"), [*job.inputs, at])
    if (at is None) == (out.suffix.lower() == ".csv"):
        raise InputError("--at POINTS and a .csv output need each other. Give both, or write a .vtu or .npz file.")
    if profile is not None and not radius:
        raise InputError("--profile is the shape of a mollifier. Give --radius too, or leave it out.")
    domain = job.problem.domain
    points = None if at is None else read_points(at, domain.ambient, len(domain.dropped))
    places = None if points is None else restored(points, domain, str(at))
    limit = _limit_of(job.graph, job.problem)
    if limit is not None and not has_same_solution(job.problem, limit):
        warn(f"This is the limit with {job.problem.limit}. The file's [graph] tends to that with {limit}.")
    step("Solving in the continuum")
    reference = pr.solve(job.problem, tol, radius, **given({"profile": profile}))
    if points is None or places is None:
        reference.save(out)
    else:
        header = [*axis_names(points.shape[1]), *(_classes(job.problem) or ["u"])]
        write_table(out, header, np.column_stack([points, reference(places)]))
    click.echo(f"Wrote {out}. The estimated relative L¹ error is {reference.error_estimate:.1e}.")
    if job.problem.method.has_eigenvalues:
        click.echo(f"The eigenvalues are {', '.join(f'{value:.12g}' for value in reference.eigenvalues)}.")


def run_stability(
    problem: Path, other: Path, tol: float | None, resolution: float | None, as_json: bool, **options: Any
) -> None:
    from ..problem.files.problem_file import read_sources

    job = _load(problem)
    posed = job.problem
    if other.suffix.lower() == ".toml":
        changed = pr.Problem.load(other)
        sources = changed.sources
        if changed.domain.ambient != posed.domain.ambient or (
            changed.fingerprint != posed.replace(sources=sources).fingerprint
        ):
            raise InputError(f"{other} has another domain or density than {problem}. Change only the sources.")
    else:
        sources = read_sources(other, posed.domain)
    graph = None
    if given(options):
        graph = sampled_graph(posed, merged(job.graph, given(options)), _references(job, _ROUGH, 0.0))
        posed = posed.replace(limit=graph.limit)
    step("Solving for the change and the best constant")
    report(pr.stability(posed, sources, graph, tol=tol, resolution=resolution), as_json)


def run_study(problem: Path, out: Path, workers: int | None, scheduler: str | None) -> None:
    job = _load(problem)
    if job.study is None:
        raise InputError(f"{problem} has no [study] table. Add one, with at least the sizes: n = [10000, 40000].")
    notes = unused_by_study(job.graph, job.study)
    for note in notes:
        warn(note)
    study = pr.run_study(job.problem, out, workers=workers, scheduler=scheduler, notes=notes, **job.study)
    click.echo(str(study))


def _require_consistent(problem: Path | None, solution: Path | None, convention: str | None, options: Settings) -> None:
    """Refuse an option of `compare` that would be ignored."""
    if solution is None and convention is not None:
        raise InputError("--convention describes the table of --solution. Give that too, or leave it out.")
    if solution is not None and problem is None:
        raise InputError("--solution needs the PROBLEM file that it solves. Name it after `compare`.")
    if solution is not None and (unused := [name for name in _SAMPLING if name in options]):
        raise InputError(f"--{unused[0].replace('_', '-')} is for sampling, but --solution has points. Leave it out.")


def _check_pictures(plot: Path | None, regions: Path | None, inputs: list[Path | None]) -> None:
    if plot is not None:
        check_output(plot, "--plot", _PICTURES, inputs)
    if regions is not None:
        check_output(regions, "--regions", _PICTURES, inputs)
    if plot is not None and regions is not None and plot.resolve() == regions.resolve():
        raise InputError("--plot and --regions name the same file. Give each its own.")


def _load(path: Path | None) -> _Job:
    if path is None:
        labels = pr.Sources.from_labels([[-0.5, 0], [0.5, 0]], [1, -1])
        return _Job(pr.Problem(pr.Ball([0, 0], 1), labels, density="1 + x/2"), {}, None, ())
    from ..problem.files.problem_file import read_problem_file

    file = read_problem_file(path)
    return _Job(pr.Problem(**file.problem), file.graph, file.study, file.inputs)


def _references(job: _Job, tol: float | None, radius: float) -> Solved:
    """The problem's reference for a limit, solved when it is first needed."""

    @functools.cache
    def solved(limit: "pr.Limit | None") -> "pr.Reference":
        problem = job.problem.replace(limit=limit)
        if job.problem.exact is not None:
            if not radius and (reference := exact_for(job.problem, problem.limit, is_only_limit=True)):
                return reference
            warn(f"The file's exact formula is for radius 0 and the limit with {job.problem.limit}, so it is not used.")
        step("Solving in the continuum")
        return solve_limit(problem, tol, radius, "biweight")

    return solved


def _limit_of(settings: Settings, problem: "pr.Problem") -> "pr.Limit | None":
    return limit_of({name: value for name, value in settings.items() if name in SETTINGS}, problem.domain.dim)


def _classes(problem: "pr.Problem") -> list[Any] | None:
    weights = problem.sources.weights
    return None if weights.ndim == 1 else list(problem.sources.classes or range(weights.shape[1]))


def _other_solution(job: _Job, path: Path, convention: str, options: Settings) -> tuple[Any, Any, Any]:
    """The nodes, the values and the convention of another solver's table."""
    named = read_convention(convention, {})  # A wrong name is refused before the table is read.
    step(f"Reading {path}")
    domain = job.problem.domain
    points, values = read_solution(path, domain.ambient, _classes(job.problem), len(domain.dropped))
    points = restored(points, domain, str(path), job.problem.sources.points)
    # A [graph] table with another n describes some other graph than this solver's.
    settings = merged(job.graph if job.graph.get("n", len(points)) == len(points) else {}, options)
    graph = described(settings, len(points), job.problem)
    if not chosen_kinds(graph) and (graph or not named.scaled_laplacian):
        sizes = " or ".join(f"--{kind.size_name}" for kind in KINDS)
        raise InputError(f"The graph of {path} is not fully described. Give its size with {sizes}.")
    return points, values, read_convention(convention, graph)
