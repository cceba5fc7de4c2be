"""The error estimates of Laplace learning, regression and spectra, against closed forms on seeded random cases.

python scripts/check_method_estimates.py [cases of each kind]
"""

import math
import sys
from pathlib import Path

import numpy as np

import poissonref as pr

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import method_cases as cases


def box(rng):
    """It has 0 ≤ x ≤ 1 and measure 1."""
    return [cases.INTERVAL, cases.SQUARE, cases.SQUARE, cases.CUBE][rng.integers(4)]


def layers(rng):
    power = int(rng.integers(1, 4))
    domain = box(rng)
    width = 10 ** rng.uniform(-1.7 if domain.dim == 3 else -4, 0)
    return cases.smoothed_profile(domain, width ** (2 * power), power, rng.choice([None, rng.uniform(0.1, 0.9)]))


def eigenvalues(rng):
    dim = int(rng.choice([1, 2, 2, 3]))
    count = int(rng.integers(2, 8 if dim == 3 else 25))
    if dim > 1 and rng.random() < 0.4:
        return cases.spectrum(pr.Ball([0] * dim, 1), count), cases.ball_eigenvalues(dim, count)
    sides = rng.uniform(0.5, 2, dim)
    periodic = rng.random() < 0.3
    return cases.spectrum(pr.Box([0] * dim, sides, periodic), count), cases.box_eigenvalues(sides, count, periodic)


def caps(rng):
    axis = rng.normal(size=3)
    south, north = np.sort(np.tanh(rng.uniform(-5, 5, 2)))
    return cases.caps(north, south, axis / np.linalg.norm(axis), rng.uniform(-9, 9, 3), rng.uniform(0.1, 9))


KINDS = {
    "slabs": lambda rng: cases.strips(box(rng), rng.uniform(0.01, 0.4), rng.uniform(0.5, 0.99), rng.uniform(-8, 8)),
    "annuli": lambda rng: cases.annulus(10 ** rng.uniform(-4, -0.1), power=rng.choice([0, rng.uniform(-1, 1)])),
    "mixed corners": lambda rng: cases.wedge(rng.uniform(0.5, 3.1)),
    "labels that jump": lambda rng: cases.stepped_disk(rng.uniform(-0.99, 0.99)),
    "valleys": lambda rng: cases.valleys(box(rng), 10 ** rng.uniform(-7, 0)),
    "regression": layers,
    "spectra": eigenvalues,
    "caps of spheres": caps,
}


def error_over_estimate(case, rng):
    problem, truth = case
    tol = 10 ** rng.uniform(-4.5 if problem.domain.dim == 3 else -8.5, -1)
    reference = pr.solve(problem, tol)
    error = case.error(reference) if callable(truth) else abs(reference.eigenvalues[1:] / truth[1:] - 1).max()
    return error / reference.error_estimate, error / tol


def main(count=20):
    print("| Kind | Cases | Refused | Greatest error / estimate | Greatest error / tol |\n|---|---|---|---|---|")
    worst = 0.0
    for number, (name, make) in enumerate(KINDS.items()):
        ratios = []
        for seed in range(count):
            rng = np.random.default_rng([number, seed])
            try:
                ratios.append(error_over_estimate(make(rng), rng))
            except pr.ConvergenceError as error:
                print(f"{name}, seed {seed}: {error}", file=sys.stderr)
        of_estimate, of_tol = np.max(ratios, axis=0) if ratios else (math.nan, math.nan)
        print(f"| {name} | {count} | {count - len(ratios)} | {of_estimate:.2f} | {of_tol:.2f} |", flush=True)
        worst = max(worst, of_tol)
    return int(worst > 1)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
