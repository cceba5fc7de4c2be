"""The error estimate of the p-Laplacian, on seeded random cases with closed forms or with a tighter solve.

python scripts/check_p_laplace.py [cases of each kind]
"""

import sys
from pathlib import Path

import numpy as np

import poissonref as pr

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import p_laplace_cases as cases
from method_cases import SQUARE, Case

TIGHT = 1e-5
SLIT = pr.Polygon([[0, 0], [1, 0], [1, 0.49], [0.3, 0.5], [1, 0.51], [1, 1], [0, 1]])
DOMAINS = [SQUARE, cases.ELL, SLIT, cases.DISK, pr.Box([0, 0], [4, 0.5]), pr.Box([0, 0], [1, 1], periodic=True)]
DENSITIES = [None, "2 + sin(2*pi*x) * cos(2*pi*y)", "where(hypot(x - 0.3, y - 0.3) < 0.15, 10, 1)"]


def any_p(rng):
    return float(rng.choice([1.5, 2.2, 3, 4, 10]))


def p_for_points(rng):
    return float(rng.choice([2.02, 2.2, 3, 4, 10]))


def unknown(rng, as_points):
    """Two or three labels in random places, held against a tighter solve."""
    domain = DOMAINS[rng.integers(len(DOMAINS))]
    density = DENSITIES[rng.integers(len(DENSITIES))]
    places = pr.Problem(domain, method="spectrum").sample(rng.integers(2, 4), rng)
    values = rng.normal(size=len(places))
    if as_points:
        problem = cases.p_laplace(p_for_points(rng), domain, places, values, density)
    else:
        disks = [f"hypot(x - {x}, y - {y}) <= 0.02" for x, y in places]
        problem = cases.p_laplace(any_p(rng), domain, density=density, regions=zip(disks, values, strict=True))
    return Case(problem, pr.solve(problem, TIGHT))


# Each kind, and the least tol at which its truth can judge.
KINDS = {
    "points": (lambda rng: cases.cone_in(p_for_points(rng), SQUARE, rng.uniform(0.31, 0.69, 2)), 1e-6),
    "spheres": (lambda rng: cases.poles(p_for_points(rng), rng.normal(size=3)), 1e-5),
    "rings": (lambda rng: cases.ring(any_p(rng), 10 ** rng.uniform(-3, -0.2), rng.uniform(-1, 1)), 1e-6),
    "saddles": (lambda rng: cases.saddle(any_p(rng), rng.uniform(0.05, 0.95, 2)), 1e-5),
    "random points": (lambda rng: unknown(rng, as_points=True), 10 * TIGHT),
    "random regions": (lambda rng: unknown(rng, as_points=False), 10 * TIGHT),
}


def main(count=10):
    print("| Kind | Solves | Refused cases | Greatest error / estimate |\n|---|---|---|---|")
    worst = 0.0
    for number, (name, (make, least)) in enumerate(KINDS.items()):
        ratios = []
        refused = 0
        for seed in range(count):
            rng = np.random.default_rng([number, seed])
            try:
                case = make(rng)
                for tol in 10 ** rng.uniform(np.log10(least), -1, 2):
                    reference = pr.solve(case.problem, tol)
                    ratios.append(case.error(reference) / reference.error_estimate)
            except (pr.ConvergenceError, pr.InputError) as error:
                refused += 1
                print(f"{name}, seed {seed}: {error}", file=sys.stderr)
        print(f"| {name} | {len(ratios)} | {refused} | {max(ratios):.2f} |", flush=True)
        worst = max(worst, *ratios)
    return worst > 1


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
