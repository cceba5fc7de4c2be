"""Graphs by dense linear algebra, written from the definitions alone."""

import math

import numpy as np
from scipy import sparse
from scipy.integrate import quad
from scipy.spatial.distance import cdist


def stepped(t):
    """A discontinuous profile that works on plain numbers only."""
    return 2.0 if t < 0.61 else math.cos(t)


PROFILES = {"uniform": lambda t: 1.0, "epanechnikov": lambda t: 1 - t * t, "gaussian": lambda t: math.exp(-4 * t * t)}
KERNELS = [*PROFILES, stepped]


def kernel_constants(kernel, dim):
    """The integral of the profile over the unit ball, and σ."""
    profile = PROFILES.get(kernel, kernel)
    area = 2 * math.pi ** (dim / 2) / math.gamma(dim / 2)
    mass, second = (quad(lambda t, p=p: profile(t) * t**p, 0, 1, points=[0.61])[0] for p in (dim - 1, dim + 1))
    return area * mass, second / (dim * mass)


def distances(targets, points, period=None):
    """From each target to the nearest copy of each point."""
    if period is None:
        return cdist(targets, points)
    ahead = abs(targets[:, None] - points) % period
    return np.linalg.norm(np.minimum(ahead, period - ahead), axis=2)


def dense_weights(targets, points, eps, kernel, dim, period=None):
    t = distances(targets, points, period) / eps
    weights = np.zeros(t.shape)
    weights[t <= 1] = np.vectorize(PROFILES.get(kernel, kernel), otypes=[float])(t[t <= 1])
    return weights / (kernel_constants(kernel, dim)[0] * eps**dim)


class Dense:
    """`weights` is w_xy, and `sums` the matrix of Σ_y w_xy · n m(y) u(y)."""

    def __init__(self, weights, scale=1.0, masses=None):
        self.n, self.weights, self.scale = len(weights), weights, scale
        self.masses = np.full(self.n, 1 / self.n) if masses is None else masses / masses.sum()
        self.sums = weights * self.n * self.masses
        self.degree = self.sums.sum(axis=1)
        self.unnormalised = np.diag(self.degree) - self.sums
        self.walk = self.sums / self.degree[:, None]

    @classmethod
    def epsilon(cls, points, eps, kernel="uniform", dim=None, alpha=0, masses=None, period=None):
        n, dim = len(points), dim or points.shape[1]
        weights = dense_weights(points, points, eps, kernel, dim, period)
        damping = cls(weights, masses=masses).degree ** -alpha
        scale = 2 * n ** (2 * alpha) / (kernel_constants(kernel, dim)[1] * eps**2 * (n - (masses is None)))
        return cls(weights * np.outer(damping, damping), scale, masses)

    def atoms(self, nodes, weights):
        return (np.eye(self.n)[:, nodes] / self.masses[nodes]) @ weights

    def poisson(self, source):
        laplacian, centring = self.scale * self.unnormalised, self.degree * self.masses
        return np.linalg.solve(laplacian + laplacian.max() * centring / centring.sum(), source)

    def laplace(self, nodes, values, strength=1.0):
        """With each w_xy multiplied by `strength`."""
        matrix = np.eye(self.n) - Dense(self.weights * strength, masses=self.masses).walk
        matrix[nodes] = np.eye(self.n)[nodes]
        return np.linalg.solve(matrix, np.eye(self.n)[:, nodes] @ values)


def assert_close(found, expected, tol):
    """To `tol` relative to the largest expected value."""
    assert np.shape(found) == np.shape(expected)
    assert np.abs(found - expected).max() <= tol * np.abs(expected).max()


def assert_links_add_up_the_weights(graph):
    """The coarse level of the solver is exact, since pieces and weak cuts are read from it."""
    weights = graph.network.weights
    level = weights.coarsen(None, None)
    members = sparse.csr_array((np.ones(graph.n), (np.arange(graph.n), level.aggregates)))
    expected = (members.T @ weights.matrix() @ members).toarray()
    np.fill_diagonal(expected, 0)
    assert_close(level.links.toarray(), expected, 1e-12)
