"""Rough forecasts of a trial's work and memory, for the time left and for running trials side by side."""

from ...graph.kernels import BELL, OTHER
from ...graph.kinds.kind import USUAL_NEIGHBOURS
from ...graph.memory import NODE_BYTES
from ...graph.weights.marked import KEPT_BYTES
from ..plan import Trial
from .experiment import Experiment
from .solvers import OwnSolver

STORED_NEIGHBOURS = 500
"""With more, the package recomputes the weights of a named kernel within a fixed radius."""

FIXED_WORK = 5e5
NODE_WORK = 50
"""What a trial and a node cost besides their edges."""

OWN_EDGE_BYTES = 12
EDGE_BYTES = 100
"""What an edge takes once the package has stored it, and at the peak of building a sparse matrix."""


class Cost:
    """Forecasts for one experiment. A user's solver is taken to store every edge, and the package's only a few."""

    def __init__(self, experiment: Experiment) -> None:
        problem = experiment.problem
        self._experiment = experiment
        self._density = float(problem.density(problem.sample(200, seed=0)).mean())

    def work(self, trial: Trial) -> float:
        """In units of about one visit to an edge in each iteration."""
        row = self._neighbours(trial)
        if self._unstored_shape(trial) not in (None, BELL):  # Only the rim of each ball is visited.
            row = min(row, 5 * row ** (1 - 1 / self._experiment.problem.domain.dim))
        return FIXED_WORK + trial.n * (NODE_WORK + row)

    def memory(self, trial: Trial) -> float:
        """In bytes."""
        row = self._neighbours(trial)
        if self._unstored_shape(trial) is None:
            return trial.n * (2 * NODE_BYTES + EDGE_BYTES * row)
        marks = min(trial.n * row, KEPT_BYTES) if self._experiment.problem.domain.ambient > 3 else 0  # A byte an edge.
        return marks + trial.n * (2 * NODE_BYTES + OWN_EDGE_BYTES * min(row, STORED_NEIGHBOURS))

    def _neighbours(self, trial: Trial) -> float:
        kind = self._experiment.use(trial.graph).kind
        return USUAL_NEIGHBOURS if kind is None else kind.forecast_neighbours(trial.n, self._density)

    def _unstored_shape(self, trial: Trial) -> int | None:
        """The shape of the kernel, if the solver need not store its weights."""
        kind = self._experiment.use(trial.graph).kind
        if not isinstance(self._experiment.solver, OwnSolver) or kind is None or kind.radius is None:
            return None
        return None if kind.profile is None or kind.profile.shape == OTHER else kind.profile.shape
