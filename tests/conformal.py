"""Seeded planar problems with curved jumps and curved boundaries, whose solutions follow from conformal maps.

Each maker returns a problem and its solution up to a constant. Points are complex numbers here.
"""

import numpy as np

import poissonref as pr

MODES = np.arange(1, 161)[:, None]
APART = 0.2  # In log r. The modes of a source have converged so far from its circle.


def as_complex(points):
    return np.asarray(points) @ [1, 1j]


def as_points(z):
    return np.column_stack([np.real(z), np.imag(z)])


def on_disk(w, sources):
    """−Δu = δ₀ − δ₁ on the unit disk."""
    logs = [np.log(abs(w - s) * abs(1 - w * np.conj(s))) for s in sources]
    return (logs[1] - logs[0]) / (2 * np.pi)


def on_layered_disk(w, sources, radii, a):
    """The same with the coefficient a[i] between radii[i − 1] and radii[i]. It is NaN where the series is slow."""
    edges = np.concatenate([[0], radii, [1]])

    def solution(factors, layers):
        """A rⁿ + B r⁻ⁿ in each layer, carried from one layer through the others with u and a ∂ᵣu continuous."""
        found = {layers[0]: factors}
        for old, new in zip(layers, layers[1:], strict=False):
            power = edges[max(old, new)] ** MODES
            rising, falling = found[old][0] * power, found[old][1] / power
            flux = a[old] / a[new] * (rising - falling)
            found[new] = (rising + falling + flux) / 2 / power, (rising + falling - flux) / 2 * power
        return found

    def at(found, r):
        layer = np.searchsorted(radii, r)
        rising, falling = (np.hstack([found[i][part] for i in range(len(a))])[:, layer] for part in (0, 1))
        return rising * r**MODES + falling * r**-MODES

    one = np.ones(MODES.shape)
    regular = solution((one, 0 * one), list(range(len(a))))
    no_flux = solution((one, one), list(range(len(a)))[::-1])
    wronskian = 2 * MODES * a[0] * no_flux[0][1]
    r = np.clip(abs(w), 0.12, None)
    total = np.where(abs(w) < r, np.nan, 0.0)
    for source, sign in zip(sources, (1, -1), strict=True):
        s = abs(source)
        modes = at(regular, np.minimum(r, s)) * (at(no_flux, np.maximum(r, s)) / wronskian)
        total += sign * (modes * np.cos(MODES * np.angle(w / source))).sum(axis=0) / np.pi
        spans = np.diff(np.log(np.clip(edges[:, None], s, np.maximum(r, s))), axis=0)
        total -= sign * (spans.T @ (1 / np.asarray(a))) / (2 * np.pi)
        total[abs(np.log(r / s)) < APART] = np.nan
    return total


def inclusion(seed):
    """A disk with an eccentric inclusion, or with an eccentric ring that may be a thin wall."""
    rng = np.random.default_rng(seed)
    c = complex(*rng.uniform(-0.3, 0.3, 2))
    inner = rng.uniform(0.3, 0.7)
    if seed % 2:
        width = 10 ** rng.uniform(-3.3, -1)
        radii = [inner, inner + width]
        densities = [1.0, width**0.5 if rng.random() < 0.7 else width**-0.5, 1.0]
    else:
        radii = [inner]
        densities = [10 ** rng.uniform(-1.5, 1.5), 1.0]

    def to_centre(z):
        return (z - c) / (1 - np.conj(c) * z)

    formula = "1"
    mass = np.pi
    for radius, density, outer in zip(radii[::-1], densities[-2::-1], densities[:0:-1], strict=True):
        shrink = 1 - abs(c) ** 2 * radius**2
        centre = c * (1 - radius**2) / shrink
        size = radius * (1 - abs(c) ** 2) / shrink
        formula = f"where(hypot(x - {centre.real}, y - {centre.imag}) < {size}, {density}, {formula})"
        mass += (density - outer) * np.pi * size**2

    sources = np.array([rng.uniform(0.15, inner), rng.uniform(0.82, 1)]) * np.exp(2j * np.pi * rng.random(2))
    if seed % 4 == 2:
        sources[0] *= inner / abs(sources[0])  # On the jump.
    places = as_points((sources + c) / (1 + np.conj(c) * sources))
    problem = pr.Problem(pr.Ball([0, 0], 1), pr.Sources(places, [1, -1]), formula)
    a = (np.array(densities) / mass) ** 2
    return problem, lambda x: on_layered_disk(to_centre(as_complex(x)), sources, radii, a)


def implicit(seed):
    """A smooth blob, or the union, intersection or difference of two disks."""
    rng = np.random.default_rng(seed)
    domain, to_disk = _blob(rng, as_callable=seed % 8 == 4) if seed % 4 == 0 else _two_disks(rng, seed % 4)
    places = pr.Problem(domain, pr.Measure(density="0")).sample(2, seed)
    problem = pr.Problem(domain, pr.Sources(places, [1, -1]))
    return problem, lambda x: domain.measure**2 * on_disk(to_disk(as_complex(x)), to_disk(as_complex(places)))


def _blob(rng, as_callable):
    c = complex(*rng.uniform(-0.14, 0.14, 2))

    def to_disk(z):
        return z + c * z**2

    square = ("(x^2 - y^2)", "2*x*y")
    real = f"x + {c.real}*{square[0]} - {c.imag}*{square[1]}"
    imaginary = f"y + {c.imag}*{square[0]} + {c.real}*{square[1]}"
    inside = (lambda x: abs(to_disk(as_complex(x))) - 1) if as_callable else f"hypot({real}, {imaginary}) < 1"
    return pr.Implicit(inside, [-1.6, -1.6], [1.6, 1.6]), to_disk


def _two_disks(rng, kind):
    """Both circles pass through ±i. A point sees those two at an angle, which is constant along each of the arcs."""
    right, left = rng.uniform(0.2, 1.2), -rng.uniform(0.2, 1.2)
    first, second = (f"hypot(x - {centre}, y) < {np.hypot(centre, 1)}" for centre in (right, left))
    inside = [f"{first} or {second}", f"{first} and {second}", f"{first} and not {second}"][kind - 1]
    crossings = [[left - np.hypot(left, 1), right + np.hypot(right, 1)]]
    crossings += [[right - np.hypot(right, 1), left + np.hypot(left, 1)]]
    crossings += [[left + np.hypot(left, 1), right + np.hypot(right, 1)]]
    low, high = 2 * np.arctan(crossings[kind - 1])

    def to_disk(z):
        wedge = (1 + 1j * z) / (1 - 1j * z) * np.exp(-1j * (low + high) / 2)
        half_plane = wedge ** (np.pi / (high - low))
        return (half_plane - 1) / (half_plane + 1)

    return pr.Implicit(inside, [-3, -2], [3, 2]), to_disk


def relative_error(reference, truth, points):
    expected = truth(points)
    known = np.isfinite(expected)
    values = reference(points[known])
    errors = values - expected[known]
    return abs(errors - np.median(errors)).sum() / abs(values).sum()
