"""Count the seeds on which `assert_converges` fails a correct solver. It should be none.

python scripts/false_alarms.py [SEEDS]
"""

import sys

import poissonref as pr

KERNELS = ("uniform", "epanechnikov", "gaussian")


def passes(kernel: str, seed: int) -> bool:
    try:
        pr.testing.assert_converges(
            lambda points, eps, labels: pr.Graph(points, eps, kernel).poisson(labels), seed=seed
        )
    except AssertionError as failure:
        print(f"{kernel} kernel, seed {seed}: {failure}")
        return False
    return True


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 200)
    alarms = sum(not passes(kernel, seed) for kernel in KERNELS for seed in seeds)
    print(f"{alarms} false alarms in {len(KERNELS) * len(seeds)} runs")
    sys.exit(alarms > 0)
