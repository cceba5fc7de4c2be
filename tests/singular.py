"""Solutions with a singularity r^λ: at a re-entrant corner of the domain, and where jumps of the density cross."""

import numpy as np

import poissonref as pr


def gauss(count, low, high):
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return low + (high - low) * (nodes + 1) / 2, weights * (high - low) / 2


def wedge(angle, slope=(0.0, 0.0), limit=None):
    """A polygon with this angle at the origin and ρ ∝ exp(slope · x), and its solution as a function of points.

    The solution is r^λ cos λθ (1 − r²)⁸ inside the unit disk and 0 beyond it, up to a constant. Its equation gives the
    source.
    """
    limit, slope, power = limit or pr.Limit(), np.array(slope), np.pi / angle
    turns = np.linspace(0, angle, 6)
    rim = 1.4 * np.column_stack([np.cos(turns), np.sin(turns)])
    t, dt = gauss(30, 0, 1)
    edges = rim[:-1, None] + t[:, None] * np.diff(rim, axis=0)[:, None]
    mass = 1.4**2 * np.sin(angle / 5) * (np.exp((edges @ slope)[..., None] * t) @ (t * dt) @ dt).sum()

    def parts(p):
        z = p[:, 0] + 1j * p[:, 1]
        r = np.maximum(abs(z), 1e-300)
        theta = (np.angle(z) - angle / 2 + np.pi) % (2 * np.pi) + angle / 2 - np.pi
        return r, theta, np.maximum(1 - r**2, 0), np.exp(p @ slope) / mass

    def bare(p):
        r, theta, bump, _ = parts(p)
        return r**power * np.cos(power * theta) * bump**8

    def source(p):
        r, theta, bump, rho = parts(p)
        harmonic = r**power * np.cos(power * theta)
        laplacian = harmonic * (224 * r**2 * bump**6 - 32 * (1 + power) * bump**7)
        # Along `slope`, the harmonic's derivative is singular. A density that is flat at the corner would hide that.
        along = slope[0] * np.cos((power - 1) * theta) - slope[1] * np.sin((power - 1) * theta)
        drift = power * np.maximum(r, 1e-9) ** (power - 1) * along * bump**8 - 16 * harmonic * bump**7 * (p @ slope)
        return -(rho**limit.coefficient) * (laplacian + limit.coefficient * drift)

    (s, ds), (theta, dtheta) = gauss(60, 0, 1), gauss(60, 0, angle)
    nodes = (s[:, None, None] ** 3 * np.column_stack([np.cos(theta), np.sin(theta)])).reshape(-1, 2)
    weighted = np.outer(3 * s**5 * ds, dtheta).ravel() * np.exp(limit.centring * nodes @ slope) @ bare(nodes)
    whole = (np.exp(limit.centring * (edges @ slope)[..., None] * t) @ (t * dt) @ dt).sum()
    mean = weighted / (1.4**2 * np.sin(angle / 5) * whole)
    density = f"exp({slope[0]}*x + {slope[1]}*y)"
    problem = pr.Problem(pr.Polygon([[0, 0], *rim]), pr.Measure(density=source), density, limit)
    return problem, lambda p: bare(p) - mean


def quadrants(contrast, centre=0j, turn=0.0, power=2.0, as_callable=False):
    """Four quadrants of the disk with densities in the ratio `contrast`, and the solution up to a constant.

    A Möbius map moves the crossing to `centre` and bends the jumps, and carries the solution with it. The series
    converges where `converges(points)`.
    """
    from poissonref.formulas.formula import Formula

    rotation, radius = np.exp(1j * turn), 0.5**0.5

    def straightened(p):
        z = p[:, 0] + 1j * p[:, 1]
        return (z - centre) / (1 - np.conj(centre) * z) / rotation

    def bent(w):
        return (w * rotation + centre) / (1 + np.conj(centre) * w * rotation)

    def part(k):  # The real part of k (z − c)(1 − c z̄), which has the sign of that of k · rotation · w.
        x, y, constant = k * (1 + centre**2), 1j * k * (1 - centre**2), -k * centre
        return f"({x.real}*x + {y.real}*y + {constant.real}*(1 + x^2 + y^2))"

    signs = f"sign({part(1 / rotation)})*sign({part(-1j / rotation)})"
    formula = Formula(f"{(contrast + 1) / 2} + {(contrast - 1) / 2}*{signs}")
    ends = bent(np.array([0.5 + 0.5j, -0.5 - 0.5j]))
    sources = pr.Sources(np.column_stack([ends.real, ends.imag]), [1, -1])
    density = (lambda p: formula(*p.T)) if as_callable else formula.text
    problem = pr.Problem(pr.Ball([0, 0], 1), sources, density, pr.Limit(power, power))

    (r, dr), (t, dt) = gauss(40, 0, 1), gauss(40, 0, np.pi / 2)
    mass = 0.0
    for k in range(4):
        w = r[:, None] * np.exp(1j * (t + k * np.pi / 2))
        stretch = (1 - abs(centre) ** 2) / abs(1 + np.conj(centre) * w * rotation) ** 2
        mass += (1 if k % 2 else contrast) * (r * dr) @ stretch**2 @ dt
    high, low = (np.array([contrast, 1]) / mass) ** power
    first = np.arctan(np.sqrt(low / high))
    powers = 4 / np.pi * np.r_[first + np.pi * np.arange(100), -first + np.pi * np.arange(1, 100)]

    def solution(p):
        w = straightened(p)
        r, t = abs(w), abs((np.angle(w) + 0.75 * np.pi) % (2 * np.pi) - np.pi)
        sign, t, total = np.where(t > np.pi / 2, -1, 1), np.minimum(t, np.pi - t), 0
        for rate in powers:
            q = rate * np.pi / 4
            wobble = np.sin(2 * q) / (4 * rate)
            norm = high * (np.pi / 8 + wobble) + low / np.tan(q) ** 2 * (np.pi / 8 - wobble)
            mode = np.where(t < np.pi / 4, np.cos(rate * t), np.sin(rate * (np.pi / 2 - t)) / np.tan(q))
            radial = (np.minimum(r, radius) / np.maximum(r, radius)) ** rate + (r * radius) ** rate
            total += sign * mode * radial / (4 * norm * rate)
        return total

    return problem, solution, lambda p: abs(abs(straightened(p)) - radius) > 0.03


def mapped_polygon(turns, places, sources, points):
    """A polygon with a uniform density, and the solution up to a constant, by the Schwarz–Christoffel map of the disk.

    The outline turns by π · `turns` at the images of exp(i · `places`). `sources` and `points` lie in the disk.
    Returns the problem, the images of the points, the values there, and the area that each point stands for.
    """
    from exact import unit_ball
    from scipy.special import roots_jacobi

    corners = np.exp(1j * places)

    def slope(w):
        return ((1 - w[..., None] / corners) ** -turns).prod(axis=-1)

    def image(p):
        w = p[:, 0] + 1j * p[:, 1]
        t, dt = gauss(60, 0, 1)
        z = w * (slope(w[:, None] * (1 - t**3)) @ (3 * t**2 * dt))
        return np.column_stack([z.real, z.imag])

    vertices = []
    for corner, turn in zip(corners, turns, strict=True):
        nodes, weights = roots_jacobi(60, -turn, 0)
        z = corner * weights @ (slope(corner * (nodes + 1) / 2) * (1 - nodes) ** turn) / 2
        vertices.append([z.real, z.imag])
    problem = pr.Problem(pr.Polygon(vertices), pr.Sources(image(sources.points), sources.weights))
    values = unit_ball(points, sources) * (problem.domain.measure / np.pi) ** 2
    return problem, image(points), values, abs(slope(points[:, 0] + 1j * points[:, 1])) ** 2
