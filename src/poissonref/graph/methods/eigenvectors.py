"""An array of eigenvectors that carries their eigenvalues."""

from typing import Any

import numpy as np

from ...base.arrays import Array, frozen


class Eigenvectors(np.ndarray):
    """An array (n, count) whose columns have the `eigenvalues`.

    Nothing can part the two: the array is read-only, and a slice or a result of arithmetic has no eigenvalues.
    Pickling and the module `copy` keep them.
    """

    _eigenvalues: Array | None = None

    def __new__(cls, columns: Array, eigenvalues: Array) -> "Eigenvectors":
        vectors = frozen(columns).view(cls)
        vectors._eigenvalues = frozen(eigenvalues)
        return vectors

    @property
    def eigenvalues(self) -> Array:
        """One for each column, ascending from zero."""
        if self._eigenvalues is None:
            raise AttributeError(
                "This array was made from the eigenvectors, and its columns may have other eigenvalues or none. Take "
                "`.eigenvalues` from the array that the graph returned."
            )
        return self._eigenvalues

    def __getitem__(self, index: Any) -> Any:
        return np.asarray(self)[index]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        return plain[()] if return_scalar else plain

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce__(self) -> Any:
        if self._eigenvalues is None:
            return np.asarray(self).__reduce__()
        return Eigenvectors, (np.asarray(self), self._eigenvalues)

    def __copy__(self) -> Any:
        return np.array(self) if self._eigenvalues is None else Eigenvectors(self, self._eigenvalues)

    def __deepcopy__(self, memo: Any) -> Any:
        return self.__copy__()
