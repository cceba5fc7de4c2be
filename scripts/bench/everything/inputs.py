"""The points, labels, densities and domains that several groups share."""

import functools
import math
from pathlib import Path

import numpy as np
import pandas as pd

import poissonref as pr

SQUARE = pr.Box([0, 0], [1, 1])
TORUS = pr.Box([0, 0], [1, 1], periodic=True)
PAIR = pr.Sources([[0.21, 0.33], [0.74, 0.58]], [1, -1])
REGIONS = [pr.Region("hypot(x - 0.25, y - 0.3) < 0.1", 1), pr.Region("abs(x - 0.7) < 0.1 and abs(y - 0.6) < 0.15", -1)]

MILD = "1 + 3*x*y"
STEEP = "0.02 + exp(-60*((x - 0.3)**2 + (y - 0.6)**2))"
WAVY = "2 + sin(2*pi*x)*cos(2*pi*y)"
PRODUCT = "(1 + x1) * exp(-x2) * (2 + cos(2*pi*x4))"
ROLL = ["x*cos(x)", "y", "x*sin(x)"]


def uniform(n, dim=2, seed=0):
    return np.random.default_rng([seed, n]).random((n, dim))


def clustered(n):
    """In the unit square and in random order: half the points even, and half in five blobs."""
    rng = np.random.default_rng(n)
    blobs = (0.2 + 0.6 * uniform(5))[rng.integers(5, size=n // 2)] + 0.04 * rng.normal(size=(n // 2, 2))
    return rng.permutation(np.concatenate([uniform(n - n // 2), blobs.clip(0.01, 0.99)]))


def classes(labels, count, seed=0, dim=2):
    return pr.Sources.from_classes(0.05 + 0.9 * uniform(labels, dim, seed), np.arange(labels) % count)


def signs(points):
    """The labels 1 and −1 in turn."""
    return pr.Sources.from_labels(points, (-1.0) ** np.arange(len(points)))


def labelled(domain, labels, density=None, **others):
    """The problem with this many labels, at random places."""
    rng = np.random.default_rng(labels)
    places = domain.quadrature(1000, 1)[0] if domain.ambient <= 3 else domain.uniform_points(1000, rng)
    return pr.Problem(domain, signs(rng.permutation(places)[:labels]), density, **others)


def cube(dim, periodic=False):
    return pr.Box([0] * dim, [1] * dim, periodic=periodic)


def bandwidth(n):
    """About 40 neighbours among even points of the unit square."""
    return (13 / n) ** 0.5


def disc_centres(count):
    """The centres and the radii of some discs, which lie apart in the unit square."""
    side = math.ceil(count**0.5)
    centres = (np.column_stack(np.divmod(np.arange(count), side)) + 0.4 + 0.2 * uniform(count)) / side
    radii = (0.15 + 0.15 * uniform(count, 1, seed=1)[:, 0]) / side
    return centres.round(4), radii.round(4)


def discs(count):
    """The condition of lying in each of those."""
    return [f"hypot(x - {x}, y - {y}) < {radius}" for (x, y), radius in zip(*disc_centres(count), strict=True)]


def inclusions(count):
    return f"where({' or '.join(discs(count))}, 4, 1)"


def perforated(holes):
    """A rounded square with holes."""
    in_hole = " or ".join(discs(holes))
    return pr.Implicit(f"(x - 0.5)**4 + (y - 0.5)**4 < 0.13 and not ({in_hole})", [-0.2, -0.2], [1.2, 1.2])


def swiss_roll(half_turns=3):
    return pr.Mapped(pr.Box([4.5, 0], [4.5 + half_turns * np.pi, 21]), ROLL)


def coast(vertices):
    """A rough outline around the origin, which has bays of every size."""
    rng = np.random.default_rng(0)
    waves = np.arange(1, vertices // 2 + 1)
    height = np.fft.irfft(np.append(0, np.exp(2j * np.pi * rng.random(len(waves))) / waves**1.3), vertices)
    angle = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
    return (1 + 0.15 * height / height.std())[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])


def grid(count):
    """x and y at about this many points of the unit square."""
    return np.meshgrid(*[np.linspace(0, 1, round(count**0.5))] * 2, indexing="ij")


def smooth_values(count):
    x, y = grid(count)
    return 1.2 + np.sin(7 * x + 3 * y * y) * np.cos(5 * y)


def drawing(pixels):
    """A dark ring on a light ground."""
    x, y = grid(pixels)
    return np.where(abs(np.hypot(x - 0.45, y - 0.5) - 0.3) < 0.08, 3.0, 1.0)


@functools.cache
def steep_reference():
    return pr.solve(pr.Problem(SQUARE, PAIR, STEEP))


def label_table(labels):
    return pd.DataFrame(0.05 + 0.9 * uniform(labels), columns=["x", "y"]).assign(value=np.arange(labels) % 2)


def problem_file(table="labels.csv", more=""):
    """A problem on the unit square whose labels are in this table."""
    domain = '[domain]\nshape = "box"\nlower = [0, 0]\nupper = [1, 1]'
    Path("p.toml").write_text(f'density = "{MILD}"\n{domain}\n[labels]\nfile = "{table}"\n{more}')
    return "p.toml"
