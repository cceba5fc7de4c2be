"""A solver that is accurate at every node, however light the edges are by which clusters hang together.

The unknowns are a level c for each cluster behind a weak cut, and the departure v of each node from it:

    u = v + Σ c · (the indicator of the cluster),    v = 0 at the clusters' anchors.

Everything is computed from the fluxes w_xy (u(x) − u(y)). The equation for a level then holds only the light edges of
its cut, so the rounding of the heavy edges inside the cluster cannot drown it. Progress is measured by the change of
each unknown and not by energy, in which light parts would not count.
"""

import numpy as np
from scipy import sparse

from ...base.arrays import Array
from ...base.errors import ConvergenceError
from ..rows import index_type
from .factorisation import Factorisation
from .multigrid import approximate_inverse
from .weak_cuts import Clusters, Edges, describe_weakest, weak_clusters

BYTES_AN_ENTRY = 150.0
"""The memory that this solver takes for each entry of the weight matrix, measured on dense and on sparse ones."""

LIGHTEST = 1e-290
"""Fluxes through lighter links would lose digits to underflow."""

SHIFT = 1e-8
"""Multigrid is kept from seeing cuts weaker than this, at which it would magnify rounding. The levels see to those."""

CANCELLED = 1e-12
"""A cluster whose loads sum to less than this share of their sizes is balanced, as labels that share a node are."""

ROUNDS = 8
REDUCTION = 1e-6
"""Each round of GMRES shrinks the error by this factor, so two rounds find the solution and a third confirms it."""

KRYLOV_VECTORS = 60
KRYLOV_RESTARTS = 5
"""These bound the memory and the time of one round. A round that runs out of them confirms nothing."""


class AcrossCuts:
    """A u = Σ_y links_xy (u(x) − u(y)) + leak(x) u(x), for nodes that the caller knows by `names`."""

    def __init__(self, links: sparse.csr_array, leak: Array | None, names: Array) -> None:
        edges = Edges.of(links, leak)
        heaviest = edges.heaviest()
        clusters = weak_clusters(edges, heaviest)
        self._leak = leak
        self._cut = describe_weakest(clusters, np.arange(len(names)), names)

        cut_links = clusters.shares * heaviest[clusters.anchors]
        lightest = min(heaviest[heaviest > 0].min(), cut_links.min(initial=1.0))
        if lightest < LIGHTEST:
            raise self._refusal(f"Weights of {lightest:.1e} times the largest are too small to compute with")
        # Products of two weights occur in multigrid, and stay within the range of floats if that is centred on 1.
        self._unit = 1 / np.sqrt(lightest)
        self._weights = self._unit * edges.weights

        free = np.ones(edges.nodes, bool)
        free[clusters.roots] = False
        basis, inverse = _basis(clusters)
        self._basis = basis[:-1][:, free]
        self._inverse_basis = inverse[free][:, free]
        # From the unknowns to u(x) − u(y) on each edge. A level cancels exactly on the edges inside its cluster.
        self._differences = _incidence(edges) @ basis[:, free]
        self._totals = abs(self._differences).T @ self._weights  # The diagonal of the matrix for the unknowns.

        self._levels = (np.cumsum(free) - 1)[clusters.anchors]
        cuts = self._differences[:, self._levels]
        self._level_columns = (self._differences.T @ (sparse.diags_array(self._weights) @ cuts)).tocsr()
        self._level_solve = Factorisation(self._level_columns[self._levels]) if len(self._levels) else np.copy
        self._nodal_solve = approximate_inverse(self._unit * _shifted(links, leak, free[:-1]), thorough=True)

    def solve(self, load: Array, tol: float) -> tuple[Array, int]:
        """u with A u = load for each row of `load`, and the most sweeps that any took."""
        with np.errstate(all="ignore"):  # An overflow ends in a refusal.
            solutions, sweeps = zip(*(self._solve_one(row, tol) for row in load), strict=True)
        return np.array(solutions), max(sweeps)

    def _solve_one(self, load: Array, tol: float) -> tuple[Array, int]:
        net, doubt = self._net_loads(load)
        wanted = self._unit * net
        floor = self._least_range(load)
        unknowns = self._sweep(wanted)
        sweeps = 1
        confirmed = False
        for _ in range(ROUNDS):
            scales = self._scales(unknowns) + floor
            if not np.isfinite(scales).all():
                raise self._refusal("The solution is past the range of floats")
            correction, steps, finished = self._correction(wanted - self._apply(unknowns), scales)
            unknowns += correction
            sweeps += steps
            u = self._basis @ unknowns
            change = abs(self._basis @ correction).max() / abs(u).max() + np.finfo(float).eps
            confirmed = change <= tol and (finished or confirmed)
            # Go on for the small unknowns, although one that hangs from huge ones never settles on its own scale.
            if confirmed and abs(correction / scales).max() <= tol:
                break
        if not confirmed:
            raise self._refusal(f"The graph solver did not reach tol = {tol:.2g}: its last step was {change:.2g}")

        if (self._unit * doubt / self._totals > tol * scales)[self._levels].any():
            raise self._refusal("The sources on a cluster nearly cancel, and their last digits decide the solution")
        return u, sweeps

    def _net_loads(self, load: Array) -> tuple[Array, Array]:
        """The load on each node or cluster, which must leave it through its edges, and its rounding error."""
        net = self._basis.T @ load
        sizes = self._basis.T @ abs(load)
        cancelled = abs(net) <= CANCELLED * sizes
        return np.where(cancelled, 0.0, net), np.where(cancelled, 0.0, np.finfo(float).eps * sizes)

    def _least_range(self, load: Array) -> float:
        """A size that the solution reaches: the largest label behind a leak, or the lowest spike that a load makes."""
        if self._leak is None:
            return float(self._unit * abs(load).max() / self._weights.sum())
        leaking = self._leak > 0
        return float(abs(load[leaking] / self._leak[leaking]).max())

    def _apply(self, unknowns: Array) -> Array:
        fluxes = self._weights * (self._differences @ unknowns)
        return self._differences.T @ fluxes

    def _sweep(self, residual: Array) -> Array:
        """An approximate solution: the levels exactly, and then what is left by multigrid on the nodes."""
        levels = self._level_solve(residual[None, self._levels])[0]
        left = self._inverse_basis.T @ (residual - self._level_columns @ levels)
        unknowns = self._inverse_basis @ self._nodal_solve(left[None])[0]
        unknowns[self._levels] += levels
        return unknowns

    def _scales(self, unknowns: Array) -> Array:
        """For each unknown, the mean size of the unknowns on its edges. Its error is measured against that."""
        involved = abs(self._differences)
        return involved.T @ (self._weights * (involved @ abs(unknowns))) / self._totals

    def _correction(self, residual: Array, scales: Array) -> tuple[Array, int, bool]:
        """The change that removes a residual, the sweeps that it took, and whether GMRES came to its end."""
        from scipy.sparse.linalg import LinearOperator, gmres

        def swept(relative: Array) -> Array:
            return self._sweep(self._apply(relative * scales)) / scales

        history: list[float] = []
        operator = LinearOperator((len(scales), len(scales)), swept, dtype=float)
        relative, failed = gmres(
            operator,
            self._sweep(residual) / scales,
            rtol=REDUCTION,
            restart=KRYLOV_VECTORS,
            maxiter=KRYLOV_RESTARTS,
            callback=history.append,
            callback_type="pr_norm",
        )
        return relative * scales, len(history), not failed

    def _refusal(self, cause: str) -> ConvergenceError:
        if self._cut is None:
            return ConvergenceError(f"{cause}. Raise tol, or use weights that differ less.")
        return ConvergenceError(
            f"{cause}. The graph has a weak cut: {self._cut}. Use a wider kernel, or solve on each cluster by itself."
        )


def _basis(clusters: Clusters) -> tuple[sparse.csr_array, sparse.csr_array]:
    """The matrix from the unknowns to u, and its inverse. A cluster's level takes the place of its anchor's departure.

    Each unknown is the value at its node, less that at the anchor of the smallest other cluster around it.
    """
    nodes = clusters.members.shape[0]
    identity = sparse.eye_array(nodes, format="csr")
    ordinary = np.ones(nodes)
    ordinary[clusters.anchors] = 0
    basis = sparse.diags_array(ordinary) + clusters.members @ identity[clusters.anchors]
    return basis.tocsr(), identity - identity[clusters.outer_anchors]


def _shifted(links: sparse.csr_array, leak: Array | None, free: Array) -> sparse.csr_array:
    """The Laplacian on the `free` nodes with its diagonal raised by `SHIFT`, and without the entries below that."""
    diagonal = links.sum(axis=1) + (0 if leak is None else leak)
    lighter_end = np.minimum(np.repeat(diagonal, np.diff(links.indptr)), diagonal[links.indices])
    kept = links.copy()
    kept.data[kept.data < SHIFT * lighter_end] = 0
    kept.eliminate_zeros()
    return (sparse.diags_array((1 + SHIFT) * diagonal, format="csr") - kept)[free][:, free]


def _incidence(edges: Edges) -> sparse.csr_array:
    """The matrix from u to u(x) − u(y) on each edge."""
    count = len(edges.weights)
    ends = np.column_stack([edges.first, edges.second]).ravel()
    starts = np.arange(0, 2 * count + 1, 2, dtype=index_type(2 * count))
    return sparse.csr_array((np.tile([1.0, -1.0], count), ends, starts), shape=(count, edges.nodes))
