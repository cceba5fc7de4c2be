"""The weighted nonlocal Laplacian: Laplace learning with the weights w_xy (a(x) + a(y)).

Here a = n / #Γ on the labelled nodes Γ, and 1 elsewhere.
"""

from ...base.arrays import Array
from ..network import Network
from .laplace import harmonic, pinned
from .task import Task


def solve(network: Network, task: Task, tol: float) -> Array:
    held = pinned(network, task)
    on_labels = network.n / len(held.nodes)
    return harmonic(network, held, tol, pull=(on_labels + 1) / 2)
