"""The commands and their options."""

import io
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import click

from ..base.errors import ConvergenceError, InputError
from ..problem.graph_settings import SETTINGS
from . import BREAKDOWNS

_PATH = click.Path(path_type=Path, readable=False)

_NOT_CONVERGED = 1
_BAD_INPUT = 2  # As click has it for a wrong option.
_INTERRUPTED = 130  # As a shell has it for Ctrl-C.


class _Commands(click.Group):
    """Turns each expected failure into one message and an exit code."""

    def invoke(self, context: click.Context) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(errors="backslashreplace")  # Not every terminal has ε or ℓ.
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
                return super().invoke(context)
        except InputError as error:
            _end(f"Error: {error}", _BAD_INPUT)
        except MemoryError:
            _end("Error: There is not enough memory. Use fewer samples, a smaller mesh or a larger tol.", _BAD_INPUT)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects.
        except OSError as error:
            _end(f"Error: {error}. Check the paths and the free space.", _BAD_INPUT)
        except ConvergenceError as error:
            _end(f"Error: {error}", _NOT_CONVERGED)
        except KeyboardInterrupt:
            _end("Interrupted.", _INTERRUPTED)


def _end(message: str, code: int) -> NoReturn:
    click.echo(message, err=True)
    raise click.exceptions.Exit(code)


def _graph_options(command: Callable[..., None]) -> Callable[..., None]:
    """Each overrides the key of the same name in the problem file's [graph] table."""
    options = [
        click.option("--n", type=float, metavar="N", help="The number of samples.  [default: 100000]"),
        *(
            click.option(
                f"--{name}", type=str if setting.by_rule else setting.type, metavar=name[0].upper(), help=setting.help
            )
            for name, setting in SETTINGS.items()
        ),
        click.option("--seed", type=int, metavar="S", help="The seed of the sample.  [default: 0]"),
        click.option("--include-labels", is_flag=True, default=None, help="Make the labelled points nodes."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


_tol = click.option(
    "--tol", type=float, metavar="T", help="The reference's relative L1 error.  [default: 1e-6; 1e-4 with x, y and z]"
)
_radius = click.option("--radius", type=float, default=0.0, metavar="R", help="Mollify the sources at this radius.")
_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead of the table.")


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="poissonref")
def main() -> None:
    """Continuum reference solutions for Poisson learning, and the distance of any graph solution from them.

    Start with `poissonref compare`, which needs no file.
    """


@main.command()
@click.argument("problem", type=_PATH, required=False)
@_graph_options
@click.option("--solution", type=_PATH, metavar="F", help="Score this table of x, y, (z,) u instead of sampling.")
@click.option("--convention", metavar="C", help="Of --solution: poissonref (default), paper, unscaled, graphlearning.")
@_tol
@_radius
@click.option(
    "--p", type=float, multiple=True, help="The exponent of a norm; may be repeated.  [default: 1, 2; 1 if d > 3]"
)
@click.option("--by", type=click.Choice(list(BREAKDOWNS)), multiple=True, help="Also break the error down this way.")
@_json
@click.option("--plot", type=_PATH, metavar="F", help="Draw both solutions and their difference (.png, .pdf, .svg).")
@click.option("--regions", type=_PATH, metavar="F", help="Draw the decision regions of both solutions.")
def compare(**options: Any) -> None:
    """Measure how far a graph solution is from the continuum's.

    Samples the TOML file PROBLEM, solves on the graph and in the continuum, and reports the errors. Without a file,
    the problem is the unit disk with the density 1 + x/2 and two labels.
    """
    from .commands import run_compare

    run_compare(**options)


@main.command()
@click.argument("problem", type=_PATH)
@_tol
@_radius
@click.option("--profile", metavar="NAME", help="The shape of the mollifier.  [default: biweight]")
@click.option("--at", type=_PATH, metavar="POINTS", help="The table of points for a .csv output.")
@click.option("--out", type=_PATH, required=True, metavar="F", help=".csv (values), .vtu (ParaView) or .npz (reload).")
def solve(**options: Any) -> None:
    """Write the continuum solution of the TOML file PROBLEM."""
    from .commands import run_solve

    run_solve(**options)


@main.command()
@click.argument("problem", type=_PATH)
@click.argument("other", type=_PATH)
@_graph_options
@_tol
@click.option("--resolution", type=float, metavar="L", help="The shortest move that the best constant covers.")
@_json
def stability(**options: Any) -> None:
    """Set the effect of other sources against their W1 distance.

    OTHER replaces the sources of the TOML file PROBLEM. It is a table of labels, or a TOML file with the same domain
    and density. With any graph option, the change is also measured on a graph.
    """
    from .commands import run_stability

    run_stability(**options)


@main.command()
@click.argument("problem", type=_PATH)
@click.option("--out", type=_PATH, required=True, metavar="DIR", help="The folder for trials.csv and report.html.")
@click.option("--workers", type=int, metavar="N", help="The most processes to use on this machine.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster instead.")
def study(**options: Any) -> None:
    """Run the [study] table of PROBLEM, and report the rates.

    After an interruption, the same command goes on from the trials that are in DIR.
    """
    from .commands import run_study

    run_study(**options)
