"""The graph as users hold it. Each member states its mathematics, and hands the work to the part that knows how."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..base.arrays import Array, Immutable, as_count, as_values, format_point
from ..base.errors import InputError
from ..base.given_period import as_period
from ..base.named_columns import as_class_values, stated_classes
from ..base.public import public
from ..problem.labels.measure import Measure
from ..problem.labels.sources import NoPoints, Sources, labelled, one_hot
from ..problem.limit import Limit
from ..problem.method import METHODS, Method, as_method
from ..problem.problem import Problem
from .drawing import draw_graph
from .kernels import Kernel, Profile
from .kinds.ball import Ball
from .kinds.given import GivenWeights
from .kinds.kind import Kind
from .kinds.nearest import Nearest
from .memory import require_columns
from .methods import laplace, on_graph, poisson, properly, pwll, regression, spectrum
from .methods.eigenvectors import Eigenvectors
from .methods.task import Task, as_tolerance, task_on
from .network import Network
from .nodes.label_units import as_labels
from .nodes.places import as_nodes
from .operators import calculus
from .operators.sources import atoms_on_nodes, balanced
from .solver.weak_cuts import WeakCut

AnySource = Sources | Measure | Problem | ArrayLike

REWEIGHTINGS = {"wnll": "wnll", "properly": "properly", "poisson": "pwll"}
"""The names that `laplace` takes for a reweighting, each with its method."""


@public
class Graph(Immutable):
    """The ε-graph: w_xy = ε⁻ᵈ η(|x − y| / ε) for |x − y| ≤ ε, where ∫η = 1.

    Functions on the nodes have shape (n,) or (n, columns), in the order of the points. Equation numbers are those of
    arXiv 2407.06783. A split graph is refused when an equation is solved on it.

    Parameters
    ----------
    points
        The nodes, of shape (n, coordinates).
    eps
        The bandwidth ε.
    kernel
        "uniform", "epanechnikov", "gaussian", "untruncated", or a function of t in [0, 1].
    dim
        The intrinsic dimension d, if the points lie on a manifold.
    alpha
        Divides the weights by (deg(x) deg(y))^α.
    masses
        Make the nodes a quadrature rule for ρ dx, and the graph the nonlocal problem at n = ∞. Every sum Σ_y then
        stands for Σ_y n m(y).
    storage
        "auto", "stored" or "unstored". It changes time and memory, and no weight by more than 1e-12 of the largest.
    period
        The period of each coordinate, with inf where there is none, or one number for all. Distances are then to the
        nearest copy of a point, and `eps` may be at most half the shortest period.

    Attributes
    ----------
    n, points, masses
        The nodes. `points` and `masses` may be None.
    dim, eps, k, kernel, alpha
        What the graph was built with, or None where its kind has no such setting.
    period
        One for each coordinate, or None if none is periodic.
    kind
        The recipe for the weights, which `Graph.of` applies to other points.
    scale, limit
        The factor in `laplacian`, and the continuum equation that this tends to.

    Examples
    --------
    >>> graph = pr.Graph([0.0, 1.0, 2.0, 3.0], eps=1)
    >>> graph.poisson(pr.Sources([0, 3], [1, -1])).round(6)
    array([ 6.,  2., -2., -6.])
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
        period: ArrayLike | None = None,
    ) -> None:
        nodes, dim = as_nodes(points, dim)
        kind = Ball(dim, eps, kernel, alpha, storage).with_period(as_period(period, nodes.shape[1]))
        self._hold(Network(kind, nodes, masses))

    @classmethod
    def knn(
        cls,
        points: ArrayLike,
        k: int,
        dim: int | None = None,
        *,
        kernel: str | Profile | Kernel = "uniform",
        symmetrise: str = "either",
        bandwidth: str = "own",
        alpha: float = 0.0,
        period: ArrayLike | None = None,
    ) -> Graph:
        """The kNN graph: η(|x − y| / r_x) from x to each of its k nearest others, where r_x is the k-th distance.

        It tends to −div(ρ^(1−2/d) ∇u) = f with ∫ρu = 0.

        Parameters
        ----------
        points, dim, alpha, period
            As for `Graph`.
        k
            The number of neighbours. A point is not its own neighbour.
        kernel
            The profile η, which is taken as it is written.
        symmetrise
            Of the weights from x to y and from y to x, "either" takes the larger, "both" the smaller, and "mean" their
            mean.
        bandwidth
            "geometric" divides by √(r_x r_y) in place of the "own" r_x. That is the self-tuning graph.

        Returns
        -------
        Graph

        Examples
        --------
        >>> pr.Graph.knn([0.0, 1.0, 3.0], k=1, symmetrise="mean").matrix().toarray()
        array([[0. , 1. , 0. ],
               [1. , 0. , 0.5],
               [0. , 0.5, 0. ]])
        """
        nodes, dim = as_nodes(points, dim)
        kind = Nearest(dim, k, kernel, symmetrise, bandwidth, alpha).with_period(as_period(period, nodes.shape[1]))
        return cls._holding(Network(kind, nodes, None))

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
        period: ArrayLike | None = None,
    ) -> Graph:
        """The graph with w_xy = W[x, y]. By default `laplacian` is (1.15), and `poisson` solves (1.4).

        Parameters
        ----------
        W
            Any symmetric non-negative matrix, sparse or dense.
        points
            The places of the nodes. Without them, node indices stand in for points everywhere.
        dim, alpha, masses
            As for `Graph`.
        scale, limit
            If the graph has a continuum limit, that `Limit` and the scale that leads to it.
        period
            That of the points, as for `Graph`. It decides which node is nearest to a label, and changes no weight.

        Returns
        -------
        Graph
        """
        nodes = None
        if points is not None:
            nodes, dim = as_nodes(points, dim)
        elif period is not None:
            raise InputError("A period is that of the nodes' coordinates. Pass points too, or leave it out.")
        kind = GivenWeights(W, None if dim is None else as_count(dim, "dim"), scale, limit, alpha)
        lengths = None if nodes is None else as_period(period, nodes.shape[1])
        return cls._holding(Network(kind.with_period(lengths), nodes, masses))

    @classmethod
    def of(
        cls, kind: Kind, points: ArrayLike, masses: ArrayLike | None = None, *, period: ArrayLike | None = None
    ) -> Graph:
        """The graph of any kind, such as another graph's, on these points.

        Parameters
        ----------
        kind
            A `graph.kind`.
        points, masses
            As for `Graph`.
        period
            As for `Graph`. By default it is the kind's own, so that a periodic graph's kind gives a periodic graph.

        Returns
        -------
        Graph
        """
        nodes, _ = as_nodes(points, kind.dim)
        kind = kind.with_period(as_period(kind.period if period is None else period, nodes.shape[1]))
        return cls._holding(Network(kind, nodes, masses))

    @classmethod
    def _holding(cls, network: Network) -> Graph:
        graph = cls.__new__(cls)
        graph._hold(network)
        return graph

    def _hold(self, network: Network) -> None:
        self.network = network
        self.kind = network.kind
        self.n = network.n
        self.points = network.places.points
        self.masses = network.masses
        self.scale = network.scale
        self.limit = self.kind.limit
        self.dim = self.kind.dim
        self.period = self.kind.period
        self.alpha = self.kind.alpha
        self.kernel = self.kind.profile
        self.eps: float | None = self.kind.settings.get("eps")
        self.k: int | None = self.kind.settings.get("k")

    def __repr__(self) -> str:
        settings = self.kind.settings | {"dim": self.dim}
        facts = [f"n={self.n:,}"]
        for name, value in settings.items():
            if value:
                shown = f"{value:g}" if isinstance(value, float) else getattr(value, "name", value)
                facts.append(f"{name}={shown}")
        if self.period is not None:
            facts.append(f"period={format_point(self.period)}")
        if self.masses is not None:
            facts.append("with masses")
        facts.append("stored" if self.stored else "unstored")
        return f"Graph({', '.join(facts)})"

    # Nodes and edges

    @property
    def degree(self) -> Array:
        """deg(x) = Σ_y w_xy (1.19), with the node's own weight."""
        return self.network.degree

    @property
    def neighbour_degree(self) -> Array:
        """Σ w_xy over y ≠ x: the degree without the node's own weight."""
        return self.network.neighbour_degree

    @property
    def neighbours(self) -> float:
        """The mean number of other nodes that a node is joined to."""
        return self.network.neighbours

    @property
    def components(self) -> Array:
        """For each node, the number of its connected component, from 0 in the order of their first nodes."""
        return self.network.components

    @property
    def weak_cut(self) -> WeakCut | None:
        """The cluster that hangs most weakly from the rest, if one does by under 1e-4 of its own weights."""
        return self.network.system.weak_cut

    @property
    def stored(self) -> bool:
        """Whether the weights are held in memory, and not recomputed for each product."""
        return self.network.weights.stored

    def matrix(self) -> sparse.csr_array:
        """The weights w_xy, the diagonal included and the masses not.

        Returns
        -------
        scipy.sparse.csr_array
        """
        return self.network.matrix()

    def nearest(self, points: ArrayLike) -> Array:
        """τ(z): the node nearest to each point z, the lowest if there are several.

        Parameters
        ----------
        points
            Points, or node indices if the graph has no coordinates.

        Returns
        -------
        numpy.ndarray
            The indices of the nodes.
        """
        return self.network.places.nearest(points)

    def degree_at(self, points: ArrayLike) -> Array:
        """Σ_y w_xy (1.19) at any points x, on an ε-graph.

        Parameters
        ----------
        points
            The points x.

        Returns
        -------
        numpy.ndarray
        """
        return self.network.sum_at(points, np.ones(self.n))

    def sum_at(self, points: ArrayLike, u: ArrayLike) -> Array:
        """Σ_y w_xy u(y) at any points x, on an ε-graph.

        Parameters
        ----------
        points
            The points x.
        u
            A function on the nodes.

        Returns
        -------
        numpy.ndarray
            One row a point, with the columns of `u`.
        """
        return self.network.sum_at(points, u)

    def largest_component(self) -> tuple[Graph, Array]:
        """The graph of the same kind on the nodes of the largest connected piece.

        Returns
        -------
        graph : Graph
        nodes : numpy.ndarray
            The indices of its nodes in this graph.
        """
        nodes = np.flatnonzero(self.components == np.bincount(self.components).argmax())
        if len(nodes) == self.n:
            return self, nodes
        if len(nodes) == 1:
            self.network.require_connected()
        kind = self.kind.on_part(self.matrix, nodes)
        masses = None if self.masses is None else self.masses[nodes]
        if self.points is None:
            return self._holding(Network(kind, None, masses)), nodes
        # Labels that suit the whole cloud suit this piece, however small it is.
        piece = Network(kind, as_nodes(self.points[nodes], self.dim)[0], masses, self.network.places.box())
        return self._holding(piece), nodes

    def plot(
        self, values: ArrayLike | None = None, ax: Any = None, column: Any = None, classes: Sequence[Any] | None = None
    ) -> Any:
        """Draw the nodes, and the edges if there are at most 30,000.

        Parameters
        ----------
        values
            A function on the nodes, or their classes as `predict` gives them.
        ax
            Matplotlib axes. By default they are those of a new pyplot figure.
        column
            The column of the values to draw: its class if `classes` are given, and else its number from 0.
        classes
            All the classes, such as `problem.sources.classes`. They then have the reference's names and colours.

        Returns
        -------
        matplotlib.axes.Axes
        """
        return draw_graph(self.network, values, ax, column, classes)

    # Calculus

    def inner(self, u: ArrayLike, v: ArrayLike) -> Any:
        """⟨u, v⟩ = Σ u v / n (1.9).

        Parameters
        ----------
        u, v
            Functions on the nodes, of the same shape.

        Returns
        -------
        float, or one for each column
        """
        return calculus.inner(self.network, u, v)

    def norm(self, u: ArrayLike, p: float = 2) -> Any:
        """‖u‖ = (Σ |u|ᵖ / n)^(1/p) (1.10).

        Parameters
        ----------
        u
            A function on the nodes.
        p
            From 1 to inf.

        Returns
        -------
        float, or one for each column
        """
        return calculus.norm(self.network, u, p)

    def mean(self, u: ArrayLike) -> Any:
        """Σ deg · u / Σ deg (1.11).

        Parameters
        ----------
        u
            A function on the nodes.

        Returns
        -------
        float, or one for each column
        """
        return calculus.mean(self.network, u)

    def gradient(self, u: ArrayLike, scaled: bool = True) -> sparse.csr_array:
        """∇u(x, y) = √(w_xy / σε²) (u(x) − u(y)).

        Parameters
        ----------
        u
            A function on the nodes, with one column.
        scaled
            If False, this is (1.13), which has no σε².

        Returns
        -------
        scipy.sparse.csr_array
        """
        return calculus.gradient(self.network, u, scaled)

    def field_inner(self, first: Any, second: Any) -> float:
        """⟨U, V⟩ = Σ U(x, y) V(x, y) / n(n − 1) (1.14).

        Parameters
        ----------
        first, second
            The fields U and V, as sparse or dense n × n matrices.

        Returns
        -------
        float
        """
        return calculus.field_inner(self.network, first, second)

    def energy(self, u: ArrayLike, v: ArrayLike | None = None) -> Any:
        """⟨∇u, ∇v⟩ = ⟨u, laplacian(v)⟩. No gradient is stored.

        Parameters
        ----------
        u, v
            Functions on the nodes. Without `v`, this is the Dirichlet energy ‖∇u‖².

        Returns
        -------
        float, or one for each column
        """
        return calculus.energy(self.network, u, u if v is None else v)

    def laplacian(self, u: ArrayLike) -> Array:
        """`scale` · Σ_y w_xy (u(x) − u(y)). On an ε-graph this is twice (1.20), and tends to −div(ρ²∇u) / ρ.

        Parameters
        ----------
        u
            A function on the nodes.

        Returns
        -------
        numpy.ndarray
        """
        return calculus.laplacian(self.network, u)

    def unnormalised_laplacian(self, u: ArrayLike) -> Array:
        """Σ_y w_xy (u(x) − u(y)) (1.15).

        Parameters
        ----------
        u
            A function on the nodes.

        Returns
        -------
        numpy.ndarray
        """
        return calculus.unnormalised_laplacian(self.network, u)

    def random_walk_laplacian(self, u: ArrayLike) -> Array:
        """u(x) − Σ_y w_xy u(y) / deg(x) (1.16).

        Parameters
        ----------
        u
            A function on the nodes.

        Returns
        -------
        numpy.ndarray
        """
        return calculus.random_walk_laplacian(self.network, u)

    def adjoint_laplacian(self, u: ArrayLike) -> Array:
        """u(x) − Σ_y w_xy u(y) / deg(y) (1.17), the adjoint of the random-walk Laplacian.

        Parameters
        ----------
        u
            A function on the nodes.

        Returns
        -------
        numpy.ndarray
        """
        return calculus.adjoint_laplacian(self.network, u)

    def heat(self, u: ArrayLike, steps: int = 1) -> Array:
        """(D⁻¹W)^steps u.

        Parameters
        ----------
        u
            A function on the nodes.
        steps
            The number of steps of the random walk.

        Returns
        -------
        numpy.ndarray
        """
        return calculus.heat(self.network, u, steps)

    def heat_kernel(self, points: ArrayLike, steps: int) -> Array:
        """(WD⁻¹)^steps δ_z, for the node z nearest to each point.

        Parameters
        ----------
        points
            One point, or several.
        steps
            The number of steps of the random walk.

        Returns
        -------
        numpy.ndarray
            Of shape (n,) for one point, and else (n, points).
        """
        centres = as_labels(self.network.places, points)
        require_columns(self.n, len(centres))
        deltas = atoms_on_nodes(self.network, centres, np.ones(1) if len(centres) == 1 else np.eye(len(centres)))
        return calculus.adjoint_heat(self.network, deltas, steps)

    # Equations

    def solve(
        self, problem: Problem, *, radius: float = 0, profile: str | Profile = "biweight", tol: float = 1e-8
    ) -> Array:
        """The graph solution of the problem's method. For Poisson learning it is `poisson(problem)`.

        Parameters
        ----------
        problem
            Its dimension must be the graph's.
        radius, profile
            Mollify the sources, as in `source`.
        tol
            Bounds the error of each value, relative to the largest, or to the range of labels that are held.

        Returns
        -------
        numpy.ndarray
            Of shape (n,), or (n, classes). A spectrum is as `spectrum` gives it.

        Examples
        --------
        >>> problem = pr.Problem(pr.Box([0], [3]), pr.Sources.from_labels([0, 3], [6, 0]), method="laplace")
        >>> pr.Graph([0.0, 1.0, 2.0, 3.0], eps=1).solve(problem).round(6)
        array([6., 4., 2., 0.])
        """
        if not isinstance(problem, Problem):
            raise InputError(f"solve needs a Problem, not {type(problem).__name__}. For bare sources, use poisson.")
        task = task_on(self.network, problem.method, problem, radius, profile)
        tol = as_tolerance(tol)
        return on_graph(problem.method).solve(self.network.accurate_to(tol), task, tol)

    def source(
        self, sources: AnySource, *, radius: float = 0, steps: int = 0, profile: str | Profile = "biweight"
    ) -> Array:
        """The right-hand side f of `poisson`: Σ cᵢ δ_τ(zᵢ), where δ has height n.

        Parameters
        ----------
        sources
            `Sources`, a `Measure`, a `Problem`, or values on the nodes, whose mean must be zero. A density becomes its
            ratio to ρ, which needs the `Problem`.
        radius, profile
            With a radius, each δ is the bump φ_r / ρ of that profile.
        steps
            Applies (WD⁻¹)^steps, which turns each δ into the heat kernel.

        Returns
        -------
        numpy.ndarray
        """
        if isinstance(sources, Sources | Measure | Problem):
            source = poisson.source(self.network, task_on(self.network, Method(), sources, radius, profile))
        elif radius or profile != "biweight":
            raise InputError("A radius mollifies atoms, and these sources are values on the nodes. Use steps.")
        else:
            source = balanced(self.network, as_class_values(sources, self.n, None, "The source values"))
        return calculus.adjoint_heat(self.network, source, steps) if as_count(steps, "steps", least=0) else source

    def poisson(
        self,
        sources: AnySource,
        *,
        radius: float = 0,
        steps: int = 0,
        profile: str | Profile = "biweight",
        tol: float = 1e-8,
    ) -> Array:
        """Poisson learning: laplacian(u) = Σ cᵢ δ_τ(zᵢ), with Σ deg · u = 0.

        Parameters
        ----------
        sources, radius, steps, profile
            As for `source`.
        tol
            Bounds the error of each value, relative to the largest, and the relative residual.

        Returns
        -------
        numpy.ndarray
            Of shape (n,), or (n, columns).

        Raises
        ------
        SplitGraphError
            If the graph is not connected.
        ConvergenceError
            If `tol` is out of reach.
        """
        tol = as_tolerance(tol)
        graph = self._holding(self.network.accurate_to(tol))
        if as_count(steps, "steps", least=0) and graph.weak_cut:
            # The heat that crosses the cut is below the rounding of the source, and yet it shifts the solution.
            return graph.heat(graph.poisson(sources, radius=radius, profile=profile, tol=tol), steps)
        source = graph.source(sources, radius=radius, steps=steps, profile=profile)
        return poisson.solve_source(graph.network, source, tol)

    def residual(self, values: ArrayLike, sources: AnySource) -> Any:
        """‖laplacian(values) − f‖ / ‖f‖ in ℓ², where f = `source(sources)`.

        Parameters
        ----------
        values
            A function on the nodes. Columns that are named for the classes are matched by name.
        sources
            As for `source`.

        Returns
        -------
        float, or one for each column
        """
        if isinstance(sources, Problem) and not sources.method.has_sources:
            raise InputError(
                f"residual is that of Poisson learning, and the problem is one of {sources.method.title}. Hold the "
                "values against graph.solve(problem), as compare does."
            )
        given = sources.sources if isinstance(sources, Problem) else sources
        classes = given.classes if isinstance(given, Sources | Measure) else stated_classes(given)
        u, source = calculus.as_pair(self.network, as_class_values(values, self.n, classes), self.source(sources))
        size = self.norm(source)
        return self.norm(self.laplacian(u) - source) / np.where(size > 0, size, 1)

    def laplace(self, points: ArrayLike, values: ArrayLike, reweight: Any = None, *, tol: float = 1e-8) -> Array:
        """Laplace learning (1.1): Σ_y γ(x) w_xy γ(y) (u(x) − u(y)) = 0, with u = g on the labelled nodes.

        Parameters
        ----------
        points, values
            The labels g. Each goes to its nearest node, and those that share a node are averaged.
        reweight
            None for γ = 1; "wnll"; "properly" for `proper_weight`; "poisson" for `poisson_weight`, shifted to a minimum
            just above zero; or your own γ > 0 on the nodes.
        tol
            Bounds the error of each value, relative to the range of the labels.

        Returns
        -------
        numpy.ndarray
            With the columns of `values`.

        Examples
        --------
        >>> pr.Graph([0.0, 1.0, 2.0], eps=1).laplace([0, 2], [0, 1]).round(6)
        array([0. , 0.5, 1. ])
        """
        places = laplace.label_points(self.network, points)
        labels = as_class_values(values, len(places), None, "The label values")
        tol = as_tolerance(tol)
        network = self.network.accurate_to(tol)
        if reweight is None or isinstance(reweight, str):
            if reweight is not None and reweight not in REWEIGHTINGS:
                known = ", ".join(map(repr, REWEIGHTINGS))
                raise InputError(f"Unknown reweight {reweight!r}. Use None, {known} or an array.")
            method = Method("laplace" if reweight is None else REWEIGHTINGS[reweight])
            return on_graph(method).solve(network, Task(method, labelled(places, labels)), tol)
        gamma = as_values(reweight, self.n, "reweight")
        if gamma.ndim != 1 or gamma.min() <= 0:
            raise InputError("As an array, reweight must hold one positive number γ for each node. Shift or clip it.")
        return laplace.harmonic(network, laplace.pin(network, places, labels), tol, gamma)

    def regression(self, data: ArrayLike, tau: float, power: int = 1, *, tol: float = 1e-8) -> Array:
        """Laplacian regression: u + τLˢu = data, where L is `laplacian`.

        Parameters
        ----------
        data
            A function on the nodes.
        tau, power
            τ and s.
        tol
            Bounds the error of each value, relative to the range of the data.

        Returns
        -------
        numpy.ndarray
            With the columns of `data`.
        """
        checks = METHODS["regression"].parameters
        values = as_values(data, self.n, "The data")
        tau = checks["tau"].check(tau, "tau")
        power = checks["power"].check(power, "power")
        tol = as_tolerance(tol)
        return regression.smoothed(self.network.accurate_to(tol), values, tau, power, tol)

    def spectrum(self, count: int = 10, normalisation: str = "unnormalised", *, tol: float = 1e-8) -> Eigenvectors:
        """The lowest eigenpairs of laplacian(u) = λmu, each with a `norm` of 1.

        Parameters
        ----------
        count
            How many. The constant, whose λ is zero, is the first.
        normalisation
            "unnormalised" has m = 1. "random-walk" has the degree for m, in the unit in which it has a limit.
            "symmetric" has that m too, and gives √m · u.
        tol
            Bounds the relative error of each eigenvalue, and the relative residual of each eigenvector.

        Returns
        -------
        numpy.ndarray
            Read-only, of shape (n, count), and with the ascending `.eigenvalues`.

        Examples
        --------
        >>> pr.Graph.from_weights([[0, 1, 0], [1, 0, 1], [0, 1, 0]]).spectrum(3).eigenvalues.round(6)
        array([0., 1., 3.])
        """
        method = Method("spectrum", count=count, normalisation=normalisation)
        tol = as_tolerance(tol)
        return spectrum.solve(self.network.accurate_to(tol), Task(method, NoPoints(0, method.shape)), tol)

    def poisson_weight(self, points: ArrayLike, *, tol: float = 1e-8) -> Array:
        """PWLL's γ before its shift: laplacian(γ) = Σ_z (δ_z − 1). Its limit has the sources Σ_z (δ_z − ρ).

        Parameters
        ----------
        points
            The labelled points z.
        tol
            As for `poisson`.

        Returns
        -------
        numpy.ndarray
        """
        tol = as_tolerance(tol)
        return pwll.weight(self.network.accurate_to(tol), self._labelled_nodes(points), tol)

    def proper_weight(self, points: ArrayLike, radius: float | None = None, exponent: float | None = None) -> Array:
        """γ of the properly weighted Laplacian: γ² = 1 + min((radius / dist(x, Γ))^exponent, n²).

        Parameters
        ----------
        points
            The labelled points, whose nodes are Γ.
        radius
            By default a quarter of the nodes' root-mean-square distance from their mean. A periodic coordinate
            counts as if the nodes filled its period evenly.
        exponent
            By default max(2, d − 1).

        Returns
        -------
        numpy.ndarray
        """
        return properly.weight(self.network, self._labelled_nodes(points), radius, exponent)

    def predict(
        self, points: ArrayLike, classes: ArrayLike, method: str | Method = "poisson", *, tol: float = 1e-8
    ) -> Array:
        """argmax_c u_c(x): each node's class, where u_c solves a method for the indicator of the class c.

        For the eikonal equation u_c is the distance from the class c, and the least wins.

        Parameters
        ----------
        points, classes
            The labelled points, and the class of each.
        method
            A `Method`, or its name.
        tol
            As for `solve`.

        Returns
        -------
        numpy.ndarray
            One of the classes for each node.

        Examples
        --------
        >>> pr.Graph([0.0, 1.0, 2.0, 3.0], eps=1).predict([0, 3], ["left", "right"]).tolist()
        ['left', 'left', 'right', 'right']
        """
        method = as_method(method)
        if not method.has_labels:
            raise InputError(f"The method {method.name!r} takes no labels, and so predicts no classes. Use solve.")
        places = laplace.label_points(self.network, points)
        coordinates = None if self.points is None else places
        names, indicators = one_hot(classes, len(places), coordinates, every_node=len(places) == self.n)
        task = Task(method, labelled(places, indicators))
        tol = as_tolerance(tol)
        network = self.network.accurate_to(tol)
        implementation = on_graph(method)
        if hasattr(implementation, "predict"):
            columns = implementation.predict(network, task, tol)
        else:
            columns = implementation.solve(network, task, tol).argmax(axis=1)
        return np.array(names)[columns]

    def _labelled_nodes(self, points: ArrayLike) -> Array:
        return np.unique(self.nearest(laplace.label_points(self.network, points)))
