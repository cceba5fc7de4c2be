"""Powers of the inverse of the Laplacian, on functions whose mean is zero."""

import numpy as np

from ...base.arrays import Array
from ...base.balance import without_imbalance
from ..network import Network


def nested_solves(network: Network, loads: Array, power: int, tol: float, factor: float = 1.0) -> Array:
    """(factor · A⁻¹B)^power B⁻¹ loads, for the A of `network.system`, the masses B, and inner loads that sum to zero.

    A⁻¹B is L⁻¹ times scale · unit. Each solve is centred, so that the next has a solution.
    """
    masses = network.inner_masses * np.ones(network.n)
    for _ in range(power):
        u, _ = network.system.solve(factor * without_imbalance(loads, axis=1), tol)
        u -= np.average(u, axis=1, weights=masses)[:, None]
        loads = masses * u
    return u
