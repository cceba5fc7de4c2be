"""The table of a spectrum."""

from typing import Any

import numpy as np

from ..comparison import Comparison
from ..table import Table, norm_name, percent, plain
from .scores import SpectralScores


class SpectralComparison(SpectralScores, Comparison):
    """A `Comparison` of eigenpairs. It has no amplitude, shift, shape error or classes.

    Attributes
    ----------
    eigenvalues, exact_eigenvalues : numpy.ndarray
        The solver's and the limit's.
    eigenvalue_error : float
        The mean of their relative differences, after the zero.
    groups : list of range
        The columns that are compared together, as a subspace.
    """

    def to_dict(self) -> dict[str, Any]:
        spectrum = {
            "eigenvalues": self.eigenvalues,
            "exact_eigenvalues": self.exact_eigenvalues,
            "eigenvalue_error": self.eigenvalue_error,
            "eigenvector_errors": {f"{p:g}": self.eigenvector_errors(p) for p in self.exponents},
            "groups": [list(group) for group in self.groups],
        }
        return super().to_dict() | plain(spectrum)

    def __repr__(self) -> str:
        figures = f"eigenvalue_error={self.eigenvalue_error:.4g}, relative_error={self.relative_error():.4g}"
        return f"Comparison(n={self.n}, {figures})"

    def _table(self) -> Table:
        numbers = np.arange(len(self.eigenvalues))
        excess = self.eigenvalues[1:] / self.exact_eigenvalues[1:] - 1
        spans = [f"{group[0]} to {group[-1]}" if len(group) > 1 else "" for group in self.groups for _ in group]
        columns = {
            "": [str(number) for number in numbers],
            "eigenvalue": self.eigenvalues,
            "limit": self.exact_eigenvalues,
            "difference": ["", *map(percent, excess)],
            **{f"{norm_name(p)} error of vector": self.eigenvector_errors(p) for p in self.exponents},
            "in the subspace": spans[: len(numbers)],
        }
        if np.isnan(self.eigenvalue_error):
            del columns["eigenvalue"], columns["difference"]
        rows = list(zip(*columns.values(), strict=True))
        return Table(self._title(), list(columns), rows, self._facts(), self._notes())

    def _facts(self) -> list[tuple[str, Any]]:
        vectors = [(f"relative {norm_name(p)} error of the vectors", self.relative_error(p)) for p in self.exponents]
        of_eigenvalues = percent(self.eigenvalue_error)
        if np.isnan(self.eigenvalue_error):
            of_eigenvalues = "not known without them or their graph"
        return [
            ("mean relative error of the eigenvalues", of_eigenvalues),
            *((name, percent(error)) for name, error in vectors),
            ("reference's own relative error", f"{self.reference_error:.1e}"),
        ]
