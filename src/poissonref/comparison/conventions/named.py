"""The conventions that have names."""

from collections.abc import Callable
from typing import Any

from ...base.errors import InputError
from ...base.names import excerpt, suggest
from ...base.public import public
from .convention import Convention


class _Paper(Convention):
    """Its Laplacian is half of this package's."""

    _scales_the_laplacian = True


class _GraphLearning(Convention):
    """In GraphLearning's kNN graphs, the name of the kernel also chooses the symmetrisation and the bandwidth."""

    NEAREST = {
        "gaussian": {"symmetrise": "mean"},
        "symgaussian": {"kernel": "gaussian", "symmetrise": "either", "bandwidth": "geometric"},
        "uniform": {"symmetrise": "either"},
    }

    @property
    def graph(self) -> dict[str, Any]:
        stated = super().graph
        if self.k is None and self.kernel != "symgaussian":
            return stated
        implied = self.NEAREST.get(self.kernel, {}) if isinstance(self.kernel, str) else self.NEAREST["gaussian"]
        kernel = implied.get("kernel", self.kernel or "uniform")
        return implied | stated | {"kernel": kernel}


@public
def poissonref(eps: float | None = None, kernel: Any = None, **graph: Any) -> Convention:
    """This package's own convention: laplacian(U) = Σ cᵢ δ_τ(zᵢ), with δ of height n and Σ deg · U = 0.

    Parameters
    ----------
    eps, kernel, **graph
        The solver's graph, as for `Convention`. With it, the diagnosis can check the graph equation on bare points.

    Returns
    -------
    Convention
    """
    return Convention(eps, kernel, name="poissonref", **graph)


@public
def paper(eps: float | None = None, kernel: Any = None, **graph: Any) -> Convention:
    """The Laplacian (1.20) as printed, which lacks a factor 2, so that u = U / 2 in Poisson learning.

    Parameters
    ----------
    eps, kernel, **graph
        The solver's graph, as for `Convention`.

    Returns
    -------
    Convention
    """
    return _Paper(eps, kernel, scale=0.5, name="paper", **graph)


@public
def unscaled(eps: float | None = None, kernel: Any = None, **graph: Any) -> Convention:
    """Equation (1.4): Σ_y w_xy (U(x) − U(y)) = Σ cᵢ δ_τ(zᵢ), with this package's weights and δ of height n.

    Parameters
    ----------
    eps, kernel, **graph
        The solver's graph, as for `Convention`.

    Returns
    -------
    Convention
    """
    return Convention(eps, kernel, scaled_laplacian=False, name="unscaled", **graph)


@public
def graphlearning(eps: float | None = None, kernel: Any = "gaussian", **graph: Any) -> Convention:
    """GraphLearning's `ssl.poisson(W)`: Σ_y W_xy (U(x) − U(y)) = Σ cᵢ δ_τ(zᵢ), with δ of height 1 and no self-weights.

    Parameters
    ----------
    eps
        For W from `weightmatrix.epsilon_ball(points, eps, kernel)`.
    kernel
        Its name there. A callable is a function of t, whereas GraphLearning's `eta` is given t².
    **graph
        `k`, for W from `weightmatrix.knn(points, k, kernel)`. Its kernels are "gaussian", "symgaussian" and "uniform".

    Returns
    -------
    Convention

    Examples
    --------
    >>> pr.conventions.graphlearning(k=10).graph
    {'symmetrise': 'mean', 'k': 10, 'kernel': 'gaussian'}
    """
    return _GraphLearning(
        eps,
        kernel,
        scaled_laplacian=False,
        normalised_kernel=False,
        rescaled_weights=False,
        unit_delta=True,
        self_weights=False,
        name="graphlearning",
        **graph,
    )


_NAMED: dict[str, Callable[..., Convention]] = {
    make.__name__: make for make in (poissonref, paper, unscaled, graphlearning)
}
NAMES = tuple(_NAMED)
"""The names that `named`, `compare` and the commands accept for a convention."""


@public
def named(name: str, eps: float | None = None, kernel: Any = None, **graph: Any) -> Convention:
    """The convention with one of the `NAMES`.

    Parameters
    ----------
    name
        "poissonref", "paper", "unscaled" or "graphlearning".
    eps, kernel, **graph
        The solver's graph. Without a kernel, it has that convention's default.

    Returns
    -------
    Convention

    Examples
    --------
    >>> pr.conventions.named("paper", eps=0.1).scale
    0.5
    """
    if name not in NAMES:
        raise InputError(f"Unknown convention {excerpt(name)}. {suggest(name, NAMES)}")
    return _NAMED[name](eps, **graph) if kernel is None else _NAMED[name](eps, kernel, **graph)
