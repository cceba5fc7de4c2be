"""Problems in which ties are the rule. Each is a function of `nudge`, which may change the last bits of its input."""

import numpy as np
from mesh_making import grid

import poissonref as pr

ELL = [[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]]
PLATE = [[0, 0], [2, 0], [2, 1], [0, 1]]
HOLE = [[0.8, 0.3], [1.2, 0.3], [1.2, 0.7], [0.8, 0.7]]


def exactly(points):
    return np.array(points, dtype=float)


def by_an_ulp(seed):
    rng = np.random.default_rng(seed)

    def nudge(points):
        points = exactly(points)
        return points + rng.integers(-1, 2, points.shape) * np.spacing(abs(points).max())

    return nudge


def circle(count, radius=1.0, phase=0.0):
    angles = phase + 2 * np.pi * np.arange(count) / count
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def quad_ring(nudge, count=16, curved=False):
    this = np.arange(count)
    after = (this + 1) % count
    points = [circle(count), circle(count, 2)]
    cells = [this, this + count, after + count, after]
    if curved:
        points += [circle(count, 1.5), circle(count, 2, np.pi / count), circle(count, 1, np.pi / count)]
        cells += [this + 2 * count, this + 3 * count, after + 2 * count, this + 4 * count]
    return pr.Mesh(nudge(np.vstack(points)), {"quad8" if curved else "quad": np.column_stack(cells)})


def hexahedral_ring(nudge, count=12):
    section = [(1, 0), (2, 0), (2, 1), (1, 1)]
    points = [[r * x, r * y, z] for x, y in circle(count) for r, z in section]
    return pr.Mesh(nudge(points), {"hexahedron": (4 * np.arange(count)[:, None] + np.arange(8)) % (4 * count)})


def tilted_honeycomb(nudge):
    centres = np.vstack([[0, 0], circle(6, np.sqrt(3), np.pi / 6)])
    plane = np.array([[1, -1, 0] / np.sqrt(2), [1, 1, -2] / np.sqrt(6)])
    points = np.vstack([circle(6) + centre for centre in centres]) @ plane
    return pr.Mesh(nudge(points), {"polygon": np.arange(42).reshape(7, 6)})


def stretched_grid(name, sides, shift=0.0):
    points, cells = grid(name, side=3)
    return lambda nudge: pr.Mesh(nudge(points * sides + shift), {name: cells})


def box(*sides):
    return lambda nudge: pr.Box(*nudge([np.zeros(len(sides)), sides]))


def polygon(outline, *holes):
    return lambda nudge: pr.Polygon(nudge(outline), [nudge(hole) for hole in holes])


def round_shape(kind, dim):
    return lambda nudge: kind(nudge([0.25] * dim), float(nudge(1.0)))


DOMAINS = {
    "interval": box(1),
    "square": box(1, 1),
    "3 by 1": box(3, 1),
    "3 by 2": box(0.3, 0.2),
    "4 by 3": box(4, 3),
    "5 by 4": box(1, 0.8),
    "cube": box(1, 1, 1),
    "brick": box(1, 2, 3),
    "disk": round_shape(pr.Ball, 2),
    "ball": round_shape(pr.Ball, 3),
    "circle": round_shape(pr.Sphere, 2),
    "sphere": round_shape(pr.Sphere, 3),
    "ell": polygon(ELL),
    "plate": polygon(PLATE, HOLE),
    "right triangle": polygon([[0, 0], [4, 0], [0, 3]]),
    "diamond": polygon(circle(4)),
    "64-gon": polygon(circle(64)),
    "octagon on a map": polygon(circle(8, 50) + [5e5, 4e6]),
    "nut": polygon(circle(12), circle(6, 0.4)),
    "quad ring": quad_ring,
    "curved ring": lambda nudge: quad_ring(nudge, 8, curved=True),
    "quad grid": stretched_grid("quad", [0.3, 0.4]),
    "quad grid on a map": stretched_grid("quad", [110, 110], [5e5, 4e6]),
    "hexahedral grid": stretched_grid("hexahedron", [0.3, 0.3, 0.3]),
    "hexahedral ring": hexahedral_ring,
    "honeycomb": tilted_honeycomb,
}
DENSITIES = {
    "linear": "1 + x",
    "exponential": "exp(x + y/2)",
    "bump": "0.1 + exp(-30*((x - 0.5)^2 + (y - 0.5)^2))",
    "waves": "1 + 0.9*cos(8*pi*x)",
    "quadrants": "50.5 + 49.5*sign((x - 0.5)*(y - 0.5))",
    "callable": lambda points: np.exp(-4 * (points**2).sum(axis=1)),
}
CASES = [(name, None) for name in DOMAINS] + [(name, rho) for name in ("square", "disk", "ell") for rho in DENSITIES]


def symmetric_problem(domain_name, density_name, nudge=exactly):
    domain = DOMAINS[domain_name](nudge)
    lower, upper = domain.bounds
    places = lower + (upper - lower) * np.array([[0.113, 0.271, 0.367], [0.871, 0.419, 0.733]])[:, : domain.ambient]
    return pr.Problem(domain, pr.Sources(domain.nearest(places), [1, -1]), DENSITIES.get(density_name))


def unit_samples(problem, sizes=(500, 3808, 20_000)):
    """Samples in units of the domain's size. At 3,808 points, 256 equal cells expect exactly 30 proposals each."""
    samples = [problem.sample(n, seed) for n in sizes for seed in (0, 1)]
    return (np.vstack(samples) - problem.domain.origin) / problem.domain.scale
