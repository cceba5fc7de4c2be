"""The loops without a compiler, and with a cache that is damaged or cannot be written."""

import errno
import json
import os
import subprocess
import sys

import environment_tour
import numpy as np
import pytest
from numba.core import caching, config
from tqdm import tqdm

from poissonref.base.compiled import NOTICE, UNCOMPILED, compiled
from poissonref.base.progress import showing_progress

pytestmark = pytest.mark.skipif(UNCOMPILED, reason="needs the compiler")


@pytest.mark.slow
def test_uncompiled_loops_give_the_same_numbers():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    command = [sys.executable, "-W", "error::RuntimeWarning", environment_tour.__file__]
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    assert json.loads(printed) == pytest.approx(environment_tour.figures(), rel=1e-4)


def triple(x):
    return 3 * x


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def is_cached(argument=2):
    """Whether a new process would find `triple` on disk. Either way it must be right."""
    loop = compiled(triple)
    assert loop(argument) == 3 * argument
    return bool(loop.stats.cache_hits)


def changed_byte(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


DAMAGES = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "noise": lambda content: np.random.default_rng(0).bytes(len(content)),
    "one bit": changed_byte,
}


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_file_is_compiled_again_and_mended(cache, suffix):
    assert not is_cached()
    (file,) = cache.rglob(f"*.{suffix}")
    for damage in DAMAGES.values():
        file.write_bytes(damage(file.read_bytes()))
        assert not is_cached()
        assert is_cached()


def test_the_code_of_another_signature_is_never_loaded(cache):
    assert not is_cached(2) and not is_cached(0.5)
    first, second = sorted(cache.rglob("*.nbc"))
    second.write_bytes(first.read_bytes())
    assert not is_cached(0.5)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS, errno.EACCES])
def test_a_folder_that_takes_no_files_costs_only_time(cache, monkeypatch, code):
    def refuse(*arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(caching, "open", refuse, raising=False)
    assert not is_cached() and not is_cached()


def test_no_folder_at_all_costs_only_time(cache, monkeypatch):
    def refuse(*arguments, **options):
        raise PermissionError

    monkeypatch.setattr(os, "makedirs", refuse)
    assert not is_cached() and not is_cached()


def test_compiling_is_announced_once_and_only_for_our_own_loops(cache, monkeypatch, capsys):
    monkeypatch.setattr(NOTICE, "is_given", False)
    assert compiled(lambda: 1)() == 1
    assert capsys.readouterr().err == ""

    monkeypatch.setattr(triple, "__module__", "poissonref.base.arrays")
    with showing_progress(False):
        assert not is_cached(2)
    assert is_cached(2)
    assert capsys.readouterr().err == ""

    with tqdm(desc="trials", bar_format="{desc}"):
        assert not is_cached(0.5) and not is_cached(1j)
    said = capsys.readouterr().err
    assert said.count("compiling") == 1 and "trialspoissonref" not in said
