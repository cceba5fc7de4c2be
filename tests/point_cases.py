"""Limits at labelled points that are known without finite elements."""

import itertools
import math

import numpy as np
from method_cases import INTERVAL, Case
from scipy import special
from scipy.integrate import cumulative_trapezoid

import poissonref as pr

FLOOR = 1e-5  # Of PWLL's γ, as the manual states it.


def labelled(domain, points, values, name, density=None, limit=None, **parameters):
    labels = pr.Sources.from_labels(points, values)
    return pr.Problem(domain, labels, density, limit, method=pr.Method(name, **parameters))


def primitive(function, stops):
    """The integral from the first stop, as a function. The stops must be dense, and hold the jumps."""
    nodes, weights = np.polynomial.legendre.leggauss(6)

    def over(starts, ends):
        halves = (ends - starts) / 2
        return halves * (function(starts[..., None] + halves[..., None] * (1 + nodes)) @ weights)

    totals = np.append(0, np.cumsum(over(stops[:-1], stops[1:])))

    def integral(x):
        before = np.clip(np.searchsorted(stops, x) - 1, 0, len(stops) - 2)
        return totals[before] + over(stops[before], np.asarray(x, float))

    return integral


def interval(name, places, values, rate=1.0, jump=1.0, power=2.0, ends=(2.0, 5.0), **parameters):
    """A reweighted method with ρ ∝ exp(rate · x), times `jump` beyond the middle. u is affine in the resistance."""
    low, high = ends
    middle = (low + high) / 2
    places = np.array(places, float)
    density = f"exp({rate}*x) * where(x < {middle}, 1, {jump})"
    problem = labelled(pr.Box([low], [high]), places, values, name, density, pr.Limit(power, 1), **parameters)
    marks = np.unique([low, middle, high, *places, *(places[1:] + places[:-1]) / 2])
    crowded = (1 - np.cos(np.linspace(0, math.pi, 2000)[:-1])) / 2
    stops = np.append(np.concatenate([a + (b - a) * crowded for a, b in itertools.pairwise(marks)]), high)

    def unscaled(x):
        return np.exp(rate * x) * np.where(x < middle, 1, jump)

    mass = primitive(unscaled, stops)

    def mean(function):
        return primitive(lambda x: function(x) * unscaled(x), stops)(high) / mass(high)

    if name == "properly":
        centre = mean(lambda x: x)
        radius = parameters.get("radius") or math.sqrt(mean(lambda x: (x - centre) ** 2)) / 4

        def gamma_squared(x):
            distances = np.maximum(abs(x[..., None] - places).min(axis=-1), 1e-14)
            return 1 + (radius / distances) ** parameters.get("exponent", 2)
    else:

        def slope(x):
            return (len(places) * mass(x) / mass(high) - np.searchsorted(places, x)) / unscaled(x) ** power

        heights = primitive(slope, stops)
        quantiles = np.interp(np.arange(len(places) + 1) / len(places), mass(stops) / mass(high), stops)
        least = min(heights(quantiles).min(), heights(stops).min())
        shift = FLOOR * (mean(heights) - least) - least

        def gamma_squared(x):
            return (heights(x) + shift) ** 2

    def truth(points):
        x = points[:, 0]
        u = np.full(len(x), float(values[0]))
        # Each gap has its own integral, since one with a layer would swamp the digits of the next.
        for (left, right), step in zip(itertools.pairwise(places), np.diff(values), strict=True):
            between = stops[(left <= stops) & (stops <= right)]
            resistance = primitive(lambda x: 1 / (gamma_squared(x) * unscaled(x) ** power), between)
            u += step * resistance(x.clip(left, right)) / resistance(right)
        return u

    return Case(problem, truth)


def pwll_beside_a_zero(order):
    """Labels ±1 at 0.4 and 0.9 on the unit interval, with ρ ∝ x^order. From order 1 on, γ is least at the wall."""
    places = np.array([0.4, 0.9])
    problem = labelled(INTERVAL, places, [1, -1], "pwll", f"x^{order}")

    def heights(x):
        beyond = np.maximum(x[..., None], places) ** (1 - 2 * order) - places ** (1 - 2 * order)
        return 2 * x ** (2 - order) / (2 - order) - beyond.sum(axis=-1) / (1 - 2 * order)

    stops = np.unique([*np.linspace(0, 1, 4001), *places])
    mean = primitive(lambda x: heights(x) * (order + 1) * x**order, stops)(1.0)
    least = heights(stops).min()
    shift = FLOOR * (mean - least) - least
    between = stops[(places[0] <= stops) & (stops <= places[1])]
    resistance = primitive(lambda x: 1 / ((heights(x) + shift) * x**order) ** 2, between)
    return Case(problem, lambda points: 1 - 2 * resistance(points[:, 0].clip(*places)) / resistance(places[1]))


def higher_order_beside_a_zero(order, power):
    """The same labels and density. Each power of L is undone by two integrals, from the wall and towards it."""
    places = np.array([0.4, 0.9])
    problem = labelled(INTERVAL, places, [1, -1], "higher-order", f"x^{order}", power=power)
    x = np.unique([*np.geomspace(1e-20, 1, 40_000), *np.linspace(0.01, 1, 20_000), *places])
    rho = x**order
    u = x.clip(*places) ** (1 - 2 * order)
    for _ in range(power - 1):
        u -= np.trapezoid(rho * u, x) / np.trapezoid(rho, x)
        slopes = cumulative_trapezoid(rho * u, x, initial=0) / rho**2
        u = cumulative_trapezoid(slopes[::-1], x[::-1], initial=0)[::-1]
    first, last = np.interp(places, x, u)
    return Case(problem, lambda points: 1 - 2 * (np.interp(points[:, 0], x, u) - first) / (last - first))


def antipodes(name, axis=(0.0, 0.0, 1.0), rate=0.0, power=2.0, **parameters):
    """Labels ±1 at the ends of an axis of the unit sphere, with ρ ∝ exp(rate · height). PWLL needs rate = 0.

    With height = tanh t, the resistance is ∫ dt / γ²ρᵃ.
    """
    axis = np.array(axis) / np.linalg.norm(axis)
    density = "exp({}*({:.17g}*x + {:.17g}*y + {:.17g}*z))".format(rate, *axis) if rate else None
    sphere = pr.Sphere([0, 0, 0], 1)
    problem = labelled(sphere, [axis, -axis], [1, -1], name, density, pr.Limit(power, 1), **parameters)
    mean_height = 1 / math.tanh(rate) - 1 / rate if rate else 0.0
    radius = parameters.get("radius") or math.sqrt(1 - mean_height**2) / 4

    def conductivity(t):
        if name == "pwll":
            return (np.logaddexp(t, -t) - math.log(2) + FLOOR * (1 - math.log(2))) ** 2
        log_chord = math.log(2) - np.logaddexp(0, 2 * abs(t)) / 2
        pole = np.exp(np.minimum(parameters.get("exponent", 2) * (math.log(radius) - log_chord), 200))
        return (1 + pole) * np.exp(power * rate * np.tanh(t))

    outwards = np.geomspace(1e-6, 1e12, 3000)
    resistance = primitive(lambda t: 1 / conductivity(t), np.concatenate([-outwards[::-1], [0], outwards]))

    def truth(points):
        chords = [np.linalg.norm(points - end, axis=1) for end in (-axis, axis)]
        return 2 * resistance(np.log(chords[0] / chords[1])) / resistance(outwards[-1]) - 1

    return Case(problem, truth)


def _interpolant(problem, green):
    """constant + Σ cᵢ green(·, zᵢ) with Σ cᵢ = 0, through the labels."""
    places = problem.sources.points
    values = problem.sources.values
    ones = np.ones((len(places), 1))
    matrix = np.block([[green(places, places), ones], [ones.T, 0]])
    weights = np.linalg.solve(matrix, np.concatenate([values, 0 * values[:1]]))
    return Case(problem, lambda points: green(points, places) @ weights[:-1] + weights[-1])


def higher_order_on_sphere(points, values):
    """G₂ = Σ (2l + 1) Pₗ / (l(l + 1))² is the dilogarithm of (1 + cosine) / 2, and a constant."""
    problem = labelled(pr.Sphere([0, 0, 0], 1), points, values, "higher-order")
    return _interpolant(problem, lambda x, z: special.spence(((x[:, None] - z) ** 2).sum(axis=2) / 4))


def higher_order_in_box(sides, points, values, power=2, periodic=False):
    """Gₛ = ∫ t^(s − 1) (H(t) − its limit) dt, where the heat kernel H is a product over the axes."""
    box = pr.Box([0] * len(sides), sides, periodic=periodic)
    problem = labelled(box, points, values, "higher-order", power=power)

    def on_circle(t, offsets, length):
        offsets = offsets - length * np.round(offsets / length)
        if t < (length / 8) ** 2:
            return sum(np.exp(-((offsets + k * length) ** 2) / (4 * t)) for k in (-1, 0, 1)) / math.sqrt(
                4 * math.pi * t
            )
        waves = 2 * math.pi * np.arange(1, 8) / length
        return (1 + 2 * sum(math.exp(-t * k**2) * np.cos(k * offsets) for k in waves)) / length

    def green(x, z):
        total = 0.0
        for t in np.exp(np.arange(-50, 1.5, 0.35)) * max(sides) ** 2:
            kernel = 1.0
            for axis, side in enumerate(sides):
                here = x[:, axis, None]
                if periodic:
                    kernel = kernel * on_circle(t, here - z[:, axis], side)
                else:
                    kernel = kernel * sum(on_circle(t, here + sign * z[:, axis], 2 * side) for sign in (-1, 1))
            total = total + t**power * (kernel - 1 / math.prod(sides))
        return total

    return _interpolant(problem, green)
