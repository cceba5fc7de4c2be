"""Problems of the p-Laplacian whose solutions are known in closed form, or by one integral."""

import math

import numpy as np
from method_cases import SQUARE, Case
from scipy import integrate, special

import poissonref as pr

DISK = pr.Ball([0, 0], 1)
ELL = pr.Polygon([[0, 0], [1, 0], [1, 0.5], [0.5, 0.5], [0.5, 1], [0, 1]])


def p_laplace(
    p, domain, points=None, values=None, density=None, limit=None, boundary=None, regions=(), name="p-laplace"
):
    sources = None if points is None else pr.Sources.from_labels(points, np.array(values, float))
    labelled = [pr.Region(*region) for region in regions]
    return pr.Problem(domain, sources, density, limit, method=pr.Method(name, p=p), boundary=boundary, regions=labelled)


def cone(p, centre=(0.0, 0.0), radius=1.0, low=0.0, high=1.0):
    """A point in the middle of a disk whose boundary is labelled."""
    problem = p_laplace(p, pr.Ball(centre, radius), [centre], [high], boundary=low)
    power = (p - 2) / (p - 1)
    return Case(problem, lambda x: high + (low - high) * (np.linalg.norm(x - centre, axis=1) / radius) ** power)


def cone_in(p, domain, apex, density=None):
    """A point anywhere, and beyond the distance 0.3 a region. Walls and jumps through the point leave u radial."""
    outside = f"hypot(x - {apex[0]}, y - {apex[1]}) >= 0.3"
    problem = p_laplace(p, domain, [apex], [1], density, regions=[(outside, 0)])
    power = (p - 2) / (p - 1)
    return Case(problem, lambda x: 1 - np.minimum(np.linalg.norm(x - apex, axis=1) / 0.3, 1) ** power)


def ring(p, inner, growth=0.0, limit=None):
    """A disk at 1 in the unit disk, whose boundary is at 0, with ρ = r^growth between them."""
    density = f"max(hypot(x, y), {inner})^{growth}" if growth else None
    problem = p_laplace(p, DISK, None, None, density, limit, boundary=0, regions=[(f"hypot(x, y) <= {inner}", 1)])
    power = 1 - (1 + growth * problem.limit.coefficient_for(p)) / (p - 1)

    def truth(x):
        return special.boxcox(np.maximum(np.linalg.norm(x, axis=1), inner), power) / special.boxcox(inner, power)

    return Case(problem, truth)


def layers(p, domain, density, function, power=2.0, limit=None, jumps=()):
    """Slabs at 0 and 1, and between them a density that depends on x alone and enters with this power."""
    problem = p_laplace(p, domain, None, None, density, limit, regions=[("x <= 0.1", 0), ("x >= 0.9", 1)])
    stops = np.union1d(np.linspace(0.1, 0.9, 40_001), jumps)
    resistance = np.append(0, np.cumsum(np.diff(stops) * function((stops[1:] + stops[:-1]) / 2) ** (-power / (p - 1))))
    return Case(problem, lambda x: np.interp(x[:, 0], stops, resistance / resistance[-1]))


def poles(p, axis=(1.0, 2.0, 2.0)):
    """Opposite points of a sphere, between which u′ is a multiple of sin^(−1/(p−1)) of the angle."""
    axis = np.array(axis) / np.linalg.norm(axis)
    problem = p_laplace(p, pr.Sphere([0, 0, 0], 1), [axis, -axis], [0, 1])
    half = (p - 2) / (p - 1) / 2
    return Case(problem, lambda x: special.betainc(half, half, np.minimum(((x - axis) ** 2).sum(axis=1) / 4, 1)))


def saddle(p, centre=(0.43, 0.52)):
    """Aronsson's solution r^k f(θ), whose gradient vanishes at the centre. It is x^(4/3) − y^(4/3) for p = ∞.

    No formula holds f, so the square's boundary gets its Fourier series.
    """
    k = _saddle_power(p)

    def turning(_, state):
        f, g = state
        restoring = ((2 * p - 3) * k + 2 - p) * g**2 + k**2 * ((p - 1) * k + 2 - p) * f**2
        return [g, -k * f * restoring / ((p - 1) * g**2 + k**2 * f**2)]

    angles = (np.arange(256) + 0.5) * math.pi / 512
    f = integrate.solve_ivp(turning, (0, math.pi / 2), [1, 0], "DOP853", angles, rtol=1e-12, atol=1e-13).y[0]
    orders = np.arange(2, 130, 4)
    terms = 2 * np.cos(orders[:, None] * angles) @ f / len(angles)
    x, y = f"x - {centre[0]}", f"y - {centre[1]}"
    series = " + ".join(f"{term:.15f}*cos({order}*atan2({y}, {x}))" for term, order in zip(terms, orders, strict=True))
    problem = p_laplace(p, SQUARE, boundary=f"hypot({x}, {y})^{k} * ({series})")

    def truth(points):
        z = (points - centre) @ [1, 1j]
        return abs(z) ** k * (np.cos(np.angle(z)[:, None] * orders) @ terms)

    return Case(problem, truth)


def _saddle_power(p):
    """The k at which f has the period π."""
    return (7 * p - 6 + math.sqrt(p**2 + 12 * p - 12)) / (6 * (p - 1))
