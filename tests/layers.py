"""Solutions for densities that depend on one coordinate s, by separation of variables.

Each mode solves −(a c v′)′ + a k v = load on a grid that follows the layers. The elimination only adds positive
numbers, so it keeps its digits at any contrast and any thinness.
"""

import math
from typing import NamedTuple

import numpy as np

import poissonref as pr


class Line:
    """Finite volumes for the density `rho`(s), with a node at each of `breaks`. `area`(s) is that of a layer."""

    def __init__(self, rho, breaks, limit, area=np.ones_like, stretch=np.ones_like, steps=1500):
        breaks = np.unique(breaks)
        share = (1 - np.cos(np.linspace(0, np.pi, steps, endpoint=False))) / 2
        self.nodes = np.unique(np.append(breaks[:-1, None] + np.diff(breaks)[:, None] * share, breaks[-1]))
        self.middles, lengths = (self.nodes[1:] + self.nodes[:-1]) / 2, np.diff(self.nodes)
        self.volumes = lengths * area(self.middles)
        density = rho(self.middles) / (rho(self.middles) @ self.volumes)
        self.a, self.b = density**limit.coefficient, density**limit.centring
        self.resistances = lengths / (self.a * area(self.middles) * stretch(self.middles))

    def lumped(self, values):
        """The integral around each node of values (modes, intervals)."""
        halves = np.atleast_2d(values) * self.volumes / 2
        return np.pad(halves, ((0, 0), (1, 0))) + np.pad(halves, ((0, 0), (0, 1)))

    def level_mode(self, load):
        """The centred solution that is constant on each layer."""
        load = load - load.sum() * abs(load) / abs(load).sum()
        v = -np.append(0, np.cumsum(np.cumsum(load)[:-1] * self.resistances))
        return v - np.average(v, weights=self.lumped(self.b)[0])

    def wavy_modes(self, squares, loads):
        """The solutions (modes, nodes) for squared wave numbers (modes, intervals) and loads (modes, nodes)."""
        leaks, loads = self.lumped(self.a * squares).T.copy(), loads.T.copy()
        for i, resistance in enumerate(self.resistances):
            passed = 1 / (1 + resistance * leaks[i])
            leaks[i + 1] += passed * leaks[i]
            loads[i + 1] += passed * loads[i]
        v = loads / leaks
        for i, resistance in reversed(list(enumerate(self.resistances))):
            v[i] = (v[i + 1] + resistance * loads[i]) / (1 + resistance * leaks[i])
        return v.T

    def at(self, s, v):
        return np.interp(s, self.nodes, v)


class Shape(NamedTuple):
    """A domain in layers, with the source `level` + `wave` · (a harmonic along the layers)."""

    domain: pr.Domain
    coordinate: str
    ends: tuple
    source: str
    area: object
    stretch: object
    level: object
    wave: object
    square: object  # The harmonic's squared wave number.
    split: object  # From points to s and the harmonic.


def _box(dim):
    def split(p):
        return p[:, 0], np.cos(np.pi * p[:, -1]) * (dim > 1)

    source = "cos(pi*x)" + ["", " + cos(pi*y)", " + cos(pi*z)"][dim - 1]
    one = np.ones_like
    box = pr.Box([0] * dim, [1] * dim)
    return Shape(
        box, "x", (0, 1), source, one, one, lambda s: np.cos(np.pi * s), one, lambda s: np.pi**2 + 0 * s, split
    )


def _ball(dim):
    def split(p):
        return np.linalg.norm(p, axis=1), p[:, 0] / np.linalg.norm(p, axis=1)

    radius, mean = f"hypot({', '.join('xyz'[:dim])})", dim / (dim + 2)
    return Shape(
        pr.Ball([0] * dim, 1),
        radius,
        (0, 1),
        f"4*({radius}^2 - {mean}) + x",
        lambda s: 2 * math.pi * (dim - 1) * s ** (dim - 1),
        np.ones_like,
        lambda s: 4 * (s**2 - mean),
        lambda s: s,
        lambda s: (dim - 1) / s**2,
        split,
    )


def _sphere():
    return Shape(
        pr.Sphere([0, 0, 0], 1),
        "z",
        (-1, 1),
        "z + x",
        lambda s: 2 * math.pi + 0 * s,
        lambda s: np.maximum(1 - s**2, 1e-300),
        lambda s: s,
        lambda s: np.sqrt(1 - s**2),
        lambda s: 1 / np.maximum(1 - s**2, 1e-300),
        lambda p: (p[:, 2], p[:, 0] / np.hypot(p[:, 0], p[:, 1])),
    )


SHAPES = {
    "interval": _box(1),
    "square": _box(2),
    "cube": _box(3),
    "disk": _ball(2),
    "ball": _ball(3),
    "sphere": _sphere(),
}


def profile(kind, at, width, height):
    """A formula in s that is 1 but for a layer at `at`, and the values of s between which it is smooth and gentle."""
    near = at + width * np.array([-30, -6, -2, -0.3, 0, 0.3, 2, 6, 30])
    return {
        "wall": (f"1 + {(height - 1) / 2}*(sign(s - {at}) - sign(s - {at + width}))", [at, at + width]),
        "bump": (f"1 + {height - 1}*exp(-((s - {at})/{width})^2)", near),
        "notch": (f"{height} + {1 - height}*min(1, abs(s - {at})/{width})", [*near, at - width, at + width]),
        "step": (f"{(1 + height) / 2} + {(height - 1) / 2}*sign(s - {at})", [at]),
        "ramp": (f"{(1 + height) / 2} + {(height - 1) / 2}*tanh((s - {at})/{width})", near),
    }[kind]


def layered(shape, text, breaks, limit=None, labels=None, as_callable=False, landmarks=None):
    """A problem whose density is the formula `text` in s, and its solution as a function of points.

    `labels` are Sources in the square. Their series converges at points whose x is 0.04 away from each.
    """
    import re

    from poissonref.formulas.formula import Formula

    shape, limit, rho = SHAPES[shape], limit or pr.Limit(), Formula(text, "s")
    formula = Formula(re.sub(r"\bs\b", shape.coordinate, text))
    density = (lambda p: formula(*p.T)) if as_callable else formula.text
    problem = pr.Problem(shape.domain, labels or pr.Measure(density=shape.source), density, limit, landmarks=landmarks)
    breaks = np.clip([*shape.ends, *breaks, *(labels.points[:, 0] if labels else [])], *shape.ends)
    line = Line(rho, breaks, limit, shape.area, shape.stretch)
    if labels is None:
        level = line.level_mode(line.lumped(shape.level(line.middles))[0])
        wave = line.wavy_modes(shape.square(line.middles), line.lumped(shape.wave(line.middles)))[0]

        def solution(points):
            s, harmonic = shape.split(points)
            return line.at(s, level) + harmonic * line.at(s, wave)

        return problem, solution

    waves = np.pi * np.arange(150)[:, None]
    loads = np.zeros((len(waves), len(line.nodes)))
    for (x, y), weight in zip(labels.points, labels.weights, strict=True):
        loads[:, np.searchsorted(line.nodes, x)] += weight * np.cos(waves[:, 0] * y)
    modes = [line.level_mode(loads[0]), *line.wavy_modes(waves[1:] ** 2, 2 * loads[1:])]
    return problem, lambda p: sum(line.at(p[:, 0], v) * np.cos(k * p[:, 1]) for k, v in zip(waves, modes, strict=True))
