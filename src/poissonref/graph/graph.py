"""The graph, and the equations that are solved on it."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array, as_count, as_positive
from ..base.balance import without_imbalance
from ..base.errors import InputError
from ..base.named_columns import as_class_values, stated_classes
from ..base.public import public
from ..problem.limit import Limit
from ..problem.measure import Measure
from ..problem.problem import Problem
from ..problem.sources import Sources, one_hot
from . import learning
from .kernels import Kernel, Profile
from .kinds import as_nodes, epsilon_parts, knn_parts, matrix_parts
from .loads import atoms_on_nodes, node_source
from .memory import require_columns
from .network import Network
from .placing import cloud_box, require_same_region
from .prediction import leading_columns
from .solver.system import System
from .solver.weak_cuts import WeakCut

AnySource = Sources | Measure | Problem | ArrayLike

METHODS = {"laplace": None, "wnll": "wnll", "properly": "properly", "pwll": "poisson"}
"""The methods of `predict` besides Poisson learning, each with its reweighting of Laplace learning."""


@public
class Graph(Network):
    """The ε-graph: w_xy = ε⁻ᵈ η(|x − y| / ε) for |x − y| ≤ ε.

    `kernel` is "uniform", "epanechnikov", "gaussian" or a function of t in [0, 1], and is scaled to integrate to 1.
    `dim` is the intrinsic dimension d. `alpha` divides the weights by (deg(x) deg(y))^α. `masses` make the nodes a
    quadrature rule for ρ dx, and the graph the nonlocal problem at n = ∞. `storage` is "auto", "stored" or
    "unstored", which changes time and memory but no result. A split graph is refused when an equation is solved on it.
    """

    def __init__(
        self,
        points: ArrayLike,
        eps: float,
        kernel: str | Profile | Kernel = "uniform",
        dim: int | None = None,
        *,
        alpha: float = 0.0,
        masses: ArrayLike | None = None,
        storage: str = "auto",
    ) -> None:
        eps, (nodes, dim) = as_positive(eps, "eps"), as_nodes(points, dim)
        if not (isinstance(kernel, Kernel) and kernel.dim == dim):
            kernel = Kernel(kernel.profile if isinstance(kernel, Kernel) else kernel, dim)
        parts = epsilon_parts(nodes, eps, kernel, storage, len(nodes) - (masses is None))
        self._assemble(parts, alpha, masses, points=nodes, dim=dim, eps=eps, kernel=kernel)

    @classmethod
    def knn(cls, points: ArrayLike, k: int, dim: int | None = None, *, alpha: float = 0.0) -> Graph:
        """Weight 1 if either point is among the other's k nearest. A point is not its own neighbour."""
        k, (nodes, dim), graph = as_count(k, "k"), as_nodes(points, dim), cls.__new__(cls)
        graph._assemble(knn_parts(nodes, k, dim), alpha, None, points=nodes, dim=dim, k=k)
        return graph

    @classmethod
    def from_weights(
        cls,
        W: Any,
        points: ArrayLike | None = None,
        dim: int | None = None,
        *,
        scale: float = 1.0,
        limit: Limit | None = None,
        alpha: float = 0.0,
        masses: ArrayLike | None = None,
    ) -> Graph:
        """Any symmetric non-negative matrix, sparse or dense. Without `points`, node indices stand in for points.

        By default `laplacian` is (1.15) and `poisson` solves (1.4). If the graph has a continuum `limit`, state it
        and the `scale` that leads to it.
        """
        if limit is not None and (alpha or not isinstance(limit, Limit)):
            raise InputError("limit must be a Limit, that of W as given. Apply alpha to W first, or omit one of them.")
        parts, graph = matrix_parts(W, as_positive(scale, "scale"), limit), cls.__new__(cls)
        nodes, dim = (None, dim and as_count(dim, "dim")) if points is None else as_nodes(points, dim)
        if nodes is not None and len(nodes) != parts.weights.n:
            raise InputError(f"There are {len(nodes)} points for {parts.weights.n} rows of W. Give one for each row.")
        graph._assemble(parts, alpha, masses, points=nodes, dim=dim)
        return graph

    def largest_component(self) -> tuple[Graph, Array]:
        """The graph of the same kind on the nodes of the largest piece, and the indices of those nodes."""
        nodes = np.flatnonzero(self.components == np.bincount(self.components).argmax())
        if len(nodes) == self.n:
            return self, nodes
        if len(nodes) == 1:
            self._require_connected()
        piece = self._restricted(nodes)
        if self.points is not None:  # Labels that suit the whole cloud suit this piece, however small it is.
            piece.__dict__["whole_box"] = cloud_box(self)
        return piece, nodes

    def _restricted(self, nodes: Array) -> Graph:
        points: Any = None if self.points is None else self.points[nodes]
        masses = None if self.masses is None else self.masses[nodes]
        if self.eps is not None and self.kernel is not None:
            return Graph(points, self.eps, self.kernel, self.dim, alpha=self.alpha, masses=masses)
        if self.k is not None:
            return Graph.knn(points, self.k, self.dim, alpha=self.alpha)
        weights = self.matrix()[nodes][:, nodes]
        return Graph.from_weights(weights, points, self.dim, scale=self.scale, limit=self.limit, masses=masses)

    def source(
        self, sources: AnySource, *, radius: float = 0, steps: int = 0, profile: str | Profile = "biweight"
    ) -> Array:
        """The right-hand side f of `poisson`, as a function on the nodes.

        An atom becomes δ on its nearest node, with height n, or with a `radius` the bump φ_r/ρ of that `profile`. A
        density becomes its ratio to ρ, which needs the `Problem`. Values on the nodes stay as they are, and must have
        mean zero. `steps` then applies (WD⁻¹)^steps, which turns each δ into the heat kernel.
        """
        source = node_source(self, sources, as_positive(radius, "radius", zero=True), profile)
        return self._adjoint_heat(source, steps) if as_count(steps, "steps", least=0) else source

    def poisson(
        self,
        sources: AnySource,
        *,
        radius: float = 0,
        steps: int = 0,
        profile: str | Profile = "biweight",
        tol: float = 1e-8,
    ) -> Array:
        """Poisson learning: laplacian(u) = `source(...)` with Σ deg · u = 0, to a relative error of `tol`."""
        if isinstance(sources, Problem):
            require_same_region(self, sources)
        source = self.source(sources, radius=radius, steps=steps, profile=profile)
        self._require_connected()
        if steps and self.weak_cut:
            # The heat that crosses the cut is below the rounding of the source, and yet it shifts the solution.
            return self.heat(self.poisson(sources, radius=radius, profile=profile, tol=tol), steps)
        load, ndim = self._inward(source)
        masses = 1 if self.masses is None else self.n * self.masses[self._order]
        load *= masses / (self.scale * self._unit)
        u = self._system.solve(without_imbalance(load, axis=1), _as_tolerance(tol))[0]
        centring = self._degree * masses
        u -= np.einsum("ij,j->i", u, centring / centring.sum())[:, None]
        return self._outward(u, ndim)

    def residual(self, values: ArrayLike, sources: AnySource) -> Any:
        """‖laplacian(values) − f‖ / ‖f‖ in ℓ², for each column, where f = `source(sources)`.

        If the columns of `values` are named for the classes of the sources, they are matched by name.
        """
        given = sources.sources if isinstance(sources, Problem) else sources
        classes = given.classes if isinstance(given, Sources | Measure) else stated_classes(given)
        values, source = self._pair(as_class_values(values, self.n, classes), self.source(sources))
        size = self.norm(source)
        return self.norm(self.laplacian(values) - source) / np.where(size > 0, size, 1)

    def heat_kernel(self, points: ArrayLike, steps: int) -> Array:
        """(WD⁻¹)^steps δ_z for the node z nearest to each point: shape (n,) for one point, else (n, points)."""
        places = self._as_labels(points)
        require_columns(self.n, len(places))
        deltas = atoms_on_nodes(self, places, np.ones(1) if len(places) == 1 else np.eye(len(places)))
        return self._adjoint_heat(deltas, steps)

    def laplace(self, points: ArrayLike, values: ArrayLike, reweight: Any = None, *, tol: float = 1e-8) -> Array:
        """Laplace learning (1.1), with each label on its nearest node. Labels that share a node are averaged.

        `reweight` is "wnll", "properly" (`proper_weight`), "poisson" (`poisson_weight`, shifted to a minimum just
        above zero), or values γ > 0 on the nodes, which multiply each w_xy by γ(x)γ(y).
        """
        (nodes, labels), tol = learning.merged_labels(self, points, values), _as_tolerance(tol)
        self._require_connected()
        gamma, pull = learning.reweighting(self, nodes, reweight, tol)
        u = learning.laplace_learning(self, nodes, labels.reshape(len(nodes), -1), gamma, pull, tol)
        return u.reshape(self.n, *labels.shape[1:])

    def poisson_weight(self, points: ArrayLike, *, tol: float = 1e-8) -> Array:
        """PWLL's γ before its shift: laplacian(γ) = Σ_z (δ_z − 1). Its limit has the sources Σ_z (δ_z − ρ)."""
        return learning.poisson_weight(self, learning.labelled_nodes(self, points)[0], tol)

    def proper_weight(self, points: ArrayLike, radius: float | None = None, exponent: float | None = None) -> Array:
        """γ of the properly weighted Laplacian: γ² = 1 + min((radius / dist(x, Γ))^exponent, n²).

        By default the radius is a quarter of the nodes' root-mean-square distance from their mean, and the exponent
        is max(2, d − 1).
        """
        return learning.proper_weight(self, learning.labelled_nodes(self, points)[0], radius, exponent)

    def predict(self, points: ArrayLike, classes: ArrayLike, method: str = "poisson", *, tol: float = 1e-8) -> Array:
        """Each node's class with the largest value under "poisson", "laplace", "wnll", "properly" or "pwll"."""
        if method not in ("poisson", *METHODS):
            raise InputError(f"Unknown method {method!r}. Use 'poisson', {', '.join(map(repr, METHODS))}.")
        places = self._as_labels(points)
        coordinates = None if self.points is None else places
        names, indicators = one_hot(classes, len(places), coordinates, every_node=len(places) == self.n)
        if method == "poisson":
            leaders = leading_columns(lambda g: self.poisson(Sources.from_labels(places, g), tol=tol), indicators)
        else:
            leaders = self.laplace(places, indicators, METHODS[method], tol=tol).argmax(axis=1)
        return np.array(names)[leaders]

    @property
    def weak_cut(self) -> WeakCut | None:
        """The cluster that hangs most weakly from the rest, if one does by under 1e-4 of its own weights."""
        return self._system.weak_cut

    @cached_property
    def _system(self) -> System:
        return System(self._weights, self._order, self._factor)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_system"}

    def __repr__(self) -> str:
        facts = [f"n={self.n:,}"]
        if self.kernel is not None:
            facts += [f"eps={self.eps:g}", f"kernel={self.kernel.name}"]
        facts += [f"{name}={getattr(self, name):g}" for name in ("k", "dim", "alpha") if getattr(self, name)]
        facts += ["with masses"] * (self.masses is not None)
        return f"Graph({', '.join(facts)}, {'stored' if self.stored else 'unstored'})"


def _as_tolerance(tol: float) -> float:
    tol = as_positive(tol, "tol")
    if not 1e-16 <= tol < 1:
        raise InputError(f"tol is a relative error, from 1e-16 to below 1, not {tol!r}.")
    return tol
