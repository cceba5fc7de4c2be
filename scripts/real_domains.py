"""Solve on domain files at the default tolerance, and check reciprocity: python scripts/real_domains.py FILE..."""

import sys
import time

import numpy as np

import poissonref as pr

ALLOWED = 10  # Tolerances. The estimate is of a mean, and this compares values at points.


def holds_on(path: str) -> bool:
    """The difference that one dipole makes across another is the same both ways."""
    start = time.process_time()
    domain = pr.read_domain(path)
    points = domain.scattered(4)
    problem = pr.Problem(domain, pr.Sources(points, [[1, 0], [-1, 0], [0, 1], [0, -1]]))
    reference = pr.solve(problem)
    gap = np.diff(reference(points[2:])[:, 0]) - np.diff(reference(points[:2])[:, 1])
    relative = abs(gap[0]) / abs(reference(problem.sample(2000))).mean()
    print(
        f"{path}: measure {domain.measure:.10g}, estimate {reference.error_estimate:.1e}, "
        f"reciprocity {relative:.1e}, {time.process_time() - start:.1f} CPU seconds"
    )
    return relative <= ALLOWED * reference.tol


if __name__ == "__main__":
    failed = [path for path in sys.argv[1:] if not holds_on(path)]
    sys.exit(f"Reciprocity fails on {', '.join(failed)}." if failed else 0)
