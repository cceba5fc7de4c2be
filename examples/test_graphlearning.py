"""A convergence test as a library would have it, here for GraphLearning. Run it with pytest."""

import numpy as np
import pytest

from poissonref import conventions
from poissonref.testing import assert_converges

gl = pytest.importorskip("graphlearning")


def poisson_learning(**options):
    def solver(points, eps, sources):
        weights = gl.weightmatrix.epsilon_ball(points, eps, kernel="gaussian")
        labelled = np.arange(len(sources))  # The labelled points come first.
        return gl.ssl.poisson(weights, **options).fit(labelled, sources.weights.argmax(axis=1))

    return solver


def test_conjugate_gradients_converge():
    assert_converges(poisson_learning(tol=1e-10), conventions.graphlearning)


def test_gradient_descent_stops_early():
    with pytest.raises(AssertionError, match="do not solve the graph equation"):
        assert_converges(poisson_learning(solver="gradient_descent"), conventions.graphlearning, sizes=(500, 1500))
