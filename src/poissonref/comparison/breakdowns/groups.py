"""Where the error is: by distance from the sources and from the boundary, by class, and in the predicted classes."""

import math
from typing import Any

import numpy as np

from ...base.arrays import Array, as_count
from ...base.errors import InputError
from ...problem.labels.classes import class_names, column_word, has_classes, predicted
from ...problem.labels.sources import Sources
from ..scores.norms import least_squares, lp_norm, ratio
from ..scores.scores import Scores
from ..scores.source_gaps import source_gaps
from ..table import norm_name
from .breakdown import MAX_MAPS, Breakdown

MAX_BINS = 1000
"""More bands than this are no table to read, and most likely a mistake."""


def by_label_distance(scores: Scores, bins: int, p: float) -> Breakdown:
    labels = scores.sources
    if not scores.problem.is_given_by_points and len(scores.labelled):
        labels = Sources(scores.nodes.points[scores.labelled], np.zeros(len(scores.labelled)))
    distances = source_gaps(labels, scores.nodes.points, scores.problem.domain.period)
    if distances is None:
        reason = "These sources are only a density" if scores.problem.method.has_sources else "No node is labelled"
        raise InputError(f"{reason}, so there are no labels to measure a distance from.")
    origin = "the nearest source" if scores.problem.method.has_sources else "the nearest label"
    return _in_bands(scores, distances, bins, p, origin)


def by_boundary_distance(scores: Scores, bins: int, p: float) -> Breakdown:
    distances = scores.problem.domain.boundary_distance(scores.nodes.points)
    if np.isinf(distances).any():
        raise InputError("This domain is closed, so there is no boundary to measure a distance from.")
    return _in_bands(scores, distances, bins, p, "the boundary")


def by_class(scores: Scores, p: float) -> Breakdown:
    rows = scores.fitted_nodes
    errors = []
    relative_errors = []
    amplitudes = []
    for column in range(scores.values.shape[1]):
        values = scores.values[:, column, None]
        exact = scores.exact[:, column, None]
        errors.append(scores.norm(values, p, minus=exact))
        relative_errors.append(ratio(errors[-1], scores.norm(exact, p)))
        amplitudes.append(least_squares(values[rows], exact[rows], scores.nodes.masses_of(rows)).amplitude)
    shares = _shares(np.array(errors), np.ones(len(errors)), p)
    columns = {"error": errors, "relative_error": relative_errors, "amplitude": amplitudes, "share": shares}
    if scores.problem.method.has_eigenvalues:
        del columns["amplitude"]

    names = scores.column_names
    worst = np.sort(np.argsort(errors)[::-1][:MAX_MAPS])
    word = column_word(scores.problem)
    fields = {f"error in {word} {names[k]}": scores.values[:, k] - scores.exact[:, k] for k in worst}
    return Breakdown(scores, f"{norm_name(p)} error by {word}", (word, names), columns, fields)


def disagreement(scores: Scores) -> float:
    if not has_classes(scores.problem):
        return math.nan
    differs = predicted(scores.problem, scores.values) != predicted(scores.problem, scores.exact)
    return scores.norm(differs.astype(float))


def by_prediction(scores: Scores) -> Breakdown:
    names = class_names(scores.problem)
    expected = predicted(scores.problem, scores.exact)
    differs = (predicted(scores.problem, scores.values) != expected).astype(float)
    shares, counts, _ = _by_group(scores, expected, len(names), 1, differs, np.zeros_like(differs))
    title = "Nodes to which the values give another class than the continuum"
    fields = {"another class (1) or the same (0)": differs}
    return Breakdown(scores, title, ("continuum_class", names), {"disagreement": shares, "nodes": counts}, fields)


def _in_bands(scores: Scores, distances: Array, bins: int, p: float, origin: str) -> Breakdown:
    """Bands that widen quadratically, since the error gathers at small distances."""
    bins = as_count(bins, "bins", most=MAX_BINS)
    edges = (distances.max() or 1.0) * np.linspace(0, 1, bins + 1) ** 2
    bands = np.searchsorted(edges[1:-1], distances, side="right")
    errors, counts, masses = _by_group(scores, bands, bins, p, scores.values, scores.exact)
    columns = {"error": errors, "share": _shares(errors, masses, p), "nodes": counts, "upper_edge": edges[1:]}
    names = [f"{lower:.3g} to {upper:.3g}" for lower, upper in zip(edges, edges[1:], strict=False)]
    title = f"{norm_name(p)} error by distance from {origin}"
    return Breakdown(scores, title, ("distance", names), columns, {"values − reference": scores.values - scores.exact})


def _by_group(scores: Scores, groups: Array, count: int, p: float, values: Array, minus: Array) -> tuple[Any, Any, Any]:
    """For each group of nodes: the ℓᵖ norm of values − minus on it alone, its number of nodes, and its mass."""
    groups = groups.copy()
    groups[scores.on_source] = count  # A further group, which is dropped.
    counts = np.bincount(groups, minlength=count)[:count]
    members = np.split(np.argsort(groups, kind="stable"), np.cumsum(counts))[:count]
    norms = [lp_norm(values[rows], p, scores.nodes.masses_of(rows), minus=minus[rows]) for rows in members]
    masses = np.bincount(groups, scores.nodes.masses, count)[:count]
    return np.array(norms), counts, masses


def _shares(errors: Array, masses: Array, p: float) -> Any:
    """The part of the p-th power of the whole error that each group holds."""
    errors = np.nan_to_num(errors)
    if not errors.any():
        return np.full(len(errors), math.nan)
    powers = masses * (errors / errors.max()) ** p
    return powers / powers.sum()
