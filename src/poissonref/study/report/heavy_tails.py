"""What the trials of a study cannot show of a mean error, from four dimensions on.

The error at a node that falls near a Dirac source is about the reference there, r^(2−d). Its square has no finite mean
for d ≥ 4, so a share of the mean error comes from events too rare to be among the trials, and their spread does not
show it. That share is known from the singularity.
"""

import math

import numpy as np
import pandas as pd

from ...base.arrays import Array
from ...graph.kernels import log_ball_volume
from ...problem.labels.sources import Sources
from ...problem.problem import Problem
from ..running.experiment import Experiment

UNSEEN_EVENTS = 3.0
"""An event that all the trials together should have this often is absent from them in 5% of the studies."""

NOTE = (
    "From four dimensions on, a node that falls near a source makes the error heavy-tailed. The upper end of each mean "
    "error's interval includes what such rare nodes add. Intervals of slopes do not, so prefer the slopes of the "
    "relative error, or use a radius."
)


def has_heavy_tails(problem: Problem) -> bool:
    """Whether the errors of its trials without a radius have no finite variance."""
    return problem.domain.dim >= 4 and problem.method.has_sources and isinstance(problem.sources, Sources)


def with_rare_nodes(summary: pd.DataFrame, experiment: Experiment) -> pd.DataFrame:
    """The summary, with the unseen share added to the upper end of each absolute error that has it."""
    problem = experiment.problem
    plan = experiment.plan
    if not has_heavy_tails(problem):
        return summary
    powers = {}
    for rule, recipe in plan.graphs.at(plan.n[0]):
        columns = experiment.columns(rule, recipe)
        powers[columns["graph"], np.nan_to_num(columns["alpha"])] = experiment.use(recipe).limit.coefficient

    unseen = np.zeros(len(summary))
    for place, row in enumerate(summary.itertuples()):
        if row.used and not row.radius:
            power = powers[row.graph, np.nan_to_num(row.alpha)]
            unseen[place] = unseen_error(problem, power, row.n, row.used, row.p)
    # The node nearest to a source is labelled, unless the source is a node itself. The second has a finite variance.
    names = ["error", *(["unlabelled_error", "shape_error"] if plan.include_labels else [])]
    return summary.assign(**{f"{name}_high": summary[f"{name}_high"] + unseen for name in names})


def unseen_error(problem: Problem, power: float, n: int, trials: int, p: float) -> float:
    """The mean ℓᵖ error from the balls about the sources that so many trials may have left empty.

    With the coefficient ρ^power, a ball of radius r adds n^(1−1/p) |c| ρ^(1−power) r² / 2(d − 2) to it.
    """
    sources = problem.sources
    dim = problem.domain.dim
    strengths = np.linalg.norm(sources.weights.reshape(len(sources.points), -1), p, axis=1)
    density = problem.density(sources.points)
    volumes = UNSEEN_EVENTS / (n * trials * len(density) * density * _inside_shares(problem))
    radii = (volumes / math.exp(log_ball_volume(dim))) ** (1 / dim)
    return float(n ** (1 - 1 / p) * strengths @ (density ** (1 - power) * radii**2) / (2 * (dim - 2)))


def _inside_shares(problem: Problem) -> Array:
    """Of a small ball about each source: 1/2 on the boundary, and 1/2 for each wall of a box that it is on."""
    domain = problem.domain
    points = problem.sources.points
    rounding = domain.slack * domain.scale
    at_ends = (abs(points[:, None] - np.array(domain.bounds)) <= rounding).any(axis=1) & ~np.array(domain.periodic)
    is_on_boundary = domain.boundary_distance(points) <= rounding
    return 0.5 ** np.where(is_on_boundary, np.maximum(at_ends.sum(axis=1), 1), 0)
