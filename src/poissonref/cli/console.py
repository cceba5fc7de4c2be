"""What the commands say, and the checks on where they write."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from ..base.errors import InputError


def step(what: str) -> None:
    """Tell a person at a terminal what is being done."""
    if sys.stderr.isatty():
        click.echo(f"{what} …", err=True)


def report(result: Any, as_json: bool, **parts: Any) -> None:
    """Print a result and any further parts of it, as tables or as one JSON object."""
    if as_json:
        figures = result.to_dict() | {name: part.to_dict() for name, part in parts.items()}
        click.echo(json.dumps(figures, indent=2, allow_nan=False))
    else:
        click.echo("\n\n".join(map(str, [result, *parts.values()])))


def check_output(path: Path, option: str, suffixes: Sequence[str], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work is done, a path that cannot be written or that is one of the command's inputs."""
    try:
        if path.exists() and any(source and source.exists() and path.samefile(source) for source in inputs):
            raise InputError(f"{option} {path} is an input of this command, and is never overwritten. Name a new file.")
        if path.suffix.lower() not in suffixes:
            raise InputError(f"{option} {path} must end in one of {', '.join(suffixes)}.")
        folder = path.resolve().parent
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: the folder {folder} does not exist. Make it first.")
        if not os.access(folder, os.W_OK) or (path.exists() and not (path.is_file() and os.access(path, os.W_OK))):
            raise InputError(f"Cannot write {path}: it is read-only or is not a file. Choose another path.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from None


def warn(sentence: str) -> None:
    """Point out an input that is not used as a reader may expect."""
    click.echo(f"Warning: {sentence}", err=True)
