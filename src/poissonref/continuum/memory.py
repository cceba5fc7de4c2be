"""What the solver can afford where the free memory is less than its own limits."""

from ..base.memory import available_memory

# Measured at the peak of a round, with room for a refinement that overshoots its target.
_ENTRY_BYTES = 60  # For each entry of the cell matrices.
_LOW_ENTRY_BYTES = 40  # The same up to `_LOW_DEGREE`, which large meshes have, and which needs less.
_LOW_DEGREE = 4
_EVALUATION_BYTES = 1500  # For the round on a mesh that one evaluation of the density adds to.


class Memory:
    """The bytes that are `free` now, in the units of the solver's limits."""

    def __init__(self) -> None:
        self.free = available_memory()

    def entries(self, degree: int) -> float:
        """The most entries in all cell matrices together."""
        return self.free / (_LOW_ENTRY_BYTES if degree <= _LOW_DEGREE else _ENTRY_BYTES)

    @property
    def evaluations(self) -> int:
        """The most evaluations in fitting the first mesh to a density."""
        return int(self.free / _EVALUATION_BYTES)
