"""Small graphs in decimal arithmetic of any precision, for matrices whose condition is past that of floats."""

import decimal

import numpy as np

as_decimals = np.vectorize(decimal.Decimal, otypes=[object])


def exact_laplacian(weights):
    """D − W, with rows that sum to zero exactly. Call it inside `decimal.localcontext(prec=...)`."""
    links = as_decimals(weights - np.diag(np.diag(weights)))
    return np.diag(links.sum(axis=1)) - links


def eliminated(matrix):
    """The upper triangle that Gaussian elimination leaves. Further columns are right-hand sides."""
    matrix = matrix.copy()
    for k in range(len(matrix) - 1):
        matrix[k + 1 :, k:] -= np.outer(matrix[k + 1 :, k] / matrix[k, k], matrix[k, k:])
    return matrix


def exact_solve(matrix, load):
    upper = eliminated(np.column_stack([matrix, load]))
    u = upper[:, -1].copy()
    for k in reversed(range(len(u))):
        u[k] = (u[k] - sum(upper[k, k + 1 : -1] * u[k + 1 :])) / upper[k, k]
    return u


def count_below(laplacian, masses, value):
    """The number of eigenvalues of laplacian u = λ masses u below `value`, by Sylvester's law of inertia."""
    shifted = laplacian - np.diag(as_decimals(masses) * decimal.Decimal(value))
    return sum(pivot < 0 for pivot in eliminated(shifted).diagonal())
