"""A source at a tiny distance δ from a corner r^λ changes the solution everywhere by about δ^λ."""

import numpy as np
import pytest
from seeded import error_in_shape
from singular import mapped_polygon

import poissonref as pr


@pytest.mark.parametrize("inward", [0.5, 0.9])
@pytest.mark.parametrize(("gap", "tol"), [(1e-2, 3e-3), (1e-3, 3e-4), (2e-4, 1e-4)])
@pytest.mark.parametrize("side", [-1.3, 1.0])
def test_a_source_beside_a_reentrant_corner(inward, gap, tol, side):
    """The conformal map takes the point 1 of the disk to the corner, and the gap is about δ^λ."""
    turns = np.append(-inward, np.full(6, (2 + inward) / 6))
    source = 1 - gap * np.exp(1j * side)
    sources = pr.Sources([[source.real, source.imag], [-0.4, 0.2]], [1, -1])
    points = pr.Problem(pr.Ball([0, 0], 0.98), pr.Sources([[0, 0]], [0])).sample(500)
    problem, *truth = mapped_polygon(turns, 2 * np.pi * np.arange(7) / 7, sources, points)
    reference = pr.solve(problem, tol)
    assert error_in_shape(*truth)(reference) < min(tol, 2 * reference.error_estimate)
