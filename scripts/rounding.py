"""Checks that samples and fingerprints are the same in other arithmetic, and for input that is off by an ulp.

    python scripts/rounding.py

The other arithmetic is that of an old processor: NumPy, OpenBLAS, numba and the C library without their vector and
fused instructions. It compiles everything again, so this takes a few minutes.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

from numpy._core._multiarray_umath import __cpu_dispatch__

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from symmetric_cases import CASES, by_an_ulp, exactly, symmetric_problem, unit_samples

OLD_PROCESSOR = {
    "NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__),
    "OPENBLAS_CORETYPE": "Nehalem",
    "NUMBA_CPU_NAME": "generic",
    "NUMBA_CPU_FEATURES": "",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-AVX2,-FMA4",
}
NUDGES = 10


def outcomes(nudge):
    problems = (symmetric_problem(*case, nudge) for case in CASES)
    return [(unit_samples(problem), problem.fingerprint) for problem in problems]


def on_an_old_processor():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "outcomes.pickle"
        environment = os.environ | OLD_PROCESSOR | {"NUMBA_CACHE_DIR": folder}
        subprocess.run([sys.executable, __file__, path], env=environment, check=True)
        return pickle.loads(path.read_bytes())


def count_changes(title, expected, found):
    samples = [case for case, a, b in zip(CASES, expected, found, strict=True) if abs(a[0] - b[0]).max() > 1e-9]
    hashes = [case for case, a, b in zip(CASES, expected, found, strict=True) if a[1] != b[1]]
    print(f"{title}: of {len(CASES)} problems, other samples in {samples}, other fingerprints in {hashes}")
    return len(samples)


def main():
    expected = outcomes(exactly)
    changes = count_changes("Old processor", expected, on_an_old_processor())
    for seed in range(NUDGES):
        changes += count_changes(f"Nudge {seed}", expected, outcomes(by_an_ulp(seed)))
    return changes


if __name__ == "__main__":
    if len(sys.argv) > 1:
        Path(sys.argv[1]).write_bytes(pickle.dumps(outcomes(exactly)))
    else:
        sys.exit(main() > 0)
