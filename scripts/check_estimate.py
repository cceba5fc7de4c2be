"""Hunt for references that miss their tolerance, among seeded hard problems with known answers.

    python scripts/check_estimate.py FAMILY FIRST_SEED LAST_SEED

The families are those of tests/seeded.py. Each line has the outcome, the processor seconds, the tolerance, the estimate
and the true error. The exit status is 1 if an error is above the tolerance, or above three times the estimate.
"""

import collections
import sys
import time
from pathlib import Path

import poissonref as pr

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from seeded import FAMILIES

TRUTH = 1e-6  # The known answers for layers are no better than this.


def check(family, seed):
    case = FAMILIES[family](seed)
    start = time.process_time()
    try:
        reference = pr.solve(case.problem, case.tol)
        seconds = time.process_time() - start
        error = case.error(reference)
    except pr.ConvergenceError as refusal:
        outcome, seconds, details = "refused", time.process_time() - start, f"\n        {refusal}"
    else:
        slack = TRUTH if family == "layer" else 1e-11
        outcome = "right" if error <= min(case.tol, 3 * reference.error_estimate) + slack else "WRONG"
        details = f": estimate {reference.error_estimate:.1e}, error {error:.1e}"
    print(f"{seed} {outcome} {seconds:.1f} s, tol {case.tol:g}, {case.name}{details}", flush=True)
    return outcome


if __name__ == "__main__":
    family, first, last = sys.argv[1:]
    outcomes = collections.Counter(check(family, seed) for seed in range(int(first), int(last) + 1))
    print(dict(outcomes))
    sys.exit(bool(outcomes["WRONG"]))
