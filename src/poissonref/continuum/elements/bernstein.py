"""A scikit-fem element of any degree on simplices of any dimension. Its own stop at degree 4, and at 2 in solids."""

import numpy as np
import skfem
from skfem.refdom import RefLine, RefTet, RefTri

from ...base.arrays import Array
from ...geometry.charts.simplex import lattice, multinomials

_REFERENCE_CELLS = {1: RefLine, 2: RefTri, 3: RefTet}


class ElementBernstein(skfem.ElementH1):
    """The Bernstein polynomials (|α|! / α!) λ^α, where λ are the barycentric coordinates and |α| is the degree.

    They are continuous on any mesh whose cells list their vertices in ascending order. Basis function i has the
    multi-index `lattice(dim, degree)[lattice_rows[i]]`.
    """

    def __init__(self, dim: int, degree: int) -> None:
        self.refdom = _REFERENCE_CELLS[dim]
        self.maxdeg = degree
        indices = lattice(dim, degree)

        # scikit-fem's order. A function belongs to the part whose vertices are those with αⱼ > 0.
        vertices = [[j] for j in range(dim + 1)]
        edges = self.refdom.edges if dim == 3 else []
        facets = self.refdom.facets if dim > 1 else []
        parts = [*vertices, *edges, *facets, range(dim + 1)]
        rows = [np.flatnonzero(((indices > 0) == np.isin(range(dim + 1), part)).all(axis=1)) for part in parts]
        self.lattice_rows = np.concatenate(rows)

        self.nodal_dofs = 1
        self.edge_dofs = degree - 1 if edges else 0
        self.facet_dofs = len(rows[-2]) if facets else 0
        self.interior_dofs = len(rows[-1])
        self.dofnames = ["u"] * (self.nodal_dofs + self.edge_dofs + self.facet_dofs + self.interior_dofs)
        self.doflocs = indices[self.lattice_rows, 1:] / degree

    def lbasis(self, X: Array, i: int) -> tuple[Array, Array]:
        """Basis function i and its gradient, at points X (dim, …) of the reference cell."""
        dim = len(X)
        row = self.lattice_rows[i]
        index = lattice(dim, self.maxdeg)[row]
        factor = multinomials(dim, self.maxdeg)[row]
        barycentric = np.stack([1 - X.sum(axis=0), *X], axis=-1)

        def monomial(powers: Array) -> Array:
            return factor * (barycentric ** np.maximum(powers, 0)).prod(axis=-1)

        partials = np.array([index[j] * monomial(index - step) for j, step in enumerate(np.eye(dim + 1, dtype=int))])
        return monomial(index), partials[1:] - partials[0]
