"""The plain jobs that stand beside the rows of several groups."""

import numpy as np
import skfem
from scipy import sparse
from scipy.sparse.linalg import cg
from scipy.spatial import KDTree
from skfem.models.poisson import laplace

QUADRATIC = "one quadratic solve"
CG = "SciPy's CG, one class"


def skfem_mesh(points, cells):
    return skfem.MeshTri(np.ascontiguousarray(points[:, :2].T), np.ascontiguousarray(cells.T))


def quadratic_solve(points, cells):
    """One solve with quadratic elements: no singular part, error estimate or refinement."""
    matrix = laplace.assemble(skfem.Basis(skfem_mesh(points, cells), skfem.ElementTriP2()))
    return skfem.solve(matrix[1:, 1:], np.ones((matrix.shape[0] - 1, 1)))


def tree_search(places, points):
    return lambda: KDTree(places).query(points)


def scipy_cg(weights):
    """One Poisson equation, with a diagonal preconditioner, on a matrix that is already built."""
    degree = weights.sum(axis=1)
    load = np.r_[1.0, -1.0, np.zeros(len(degree) - 2)]
    return cg(sparse.diags_array(degree) - weights, load, rtol=1e-8, M=sparse.diags_array(1 / degree))
