"""Writes that leave either the new file or the earlier one, whole."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from ..base.errors import InputError

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` once the block has succeeded."""
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.partial{target.suffix}")
    try:
        yield draft
        with draft.open("r+b") as stream:
            os.fsync(stream.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Check the folder and the free space."
        ) from error
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
