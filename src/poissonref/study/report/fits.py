"""Means and log-log slopes over repeated trials, with 95% intervals."""

import functools
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ...base.arrays import Array

RESAMPLES = 2000


class Fit(NamedTuple):
    """The power law constant · x^slope. `low` and `high` bound the slope, and are NaN without repeated trials."""

    slope: float
    low: float
    high: float
    constant: float

    def __str__(self) -> str:
        return f"{self.slope:.3f}" + (f" [{self.low:.3f}, {self.high:.3f}]" if np.isfinite(self.low) else "")


def half_width(standard_error: Array | float, freedom: Array | float) -> Array:
    """Half the width of Student's 95% interval."""
    return stdtrit(freedom, 0.975) * standard_error


def fit_power_law(x: Array, errors: Array, samples: Array) -> Fit:
    """The least-squares line through (log x, log mean error), with a bootstrap interval for its slope.

    `errors` has one row for each x and one column for each trial, with NaN where a trial has no result. Rows with
    equal `samples` were measured on the same points, so their trials are resampled together.

    A percentile interval is too narrow with a handful of trials. So each resample draws m − 1 of the m trials, which
    gives the variance without bias, and the interval is Student's with Satterthwaite's degrees of freedom.
    """
    log_x, log_means = np.log(x), np.log(np.nanmean(errors, axis=1))
    weights = (log_x - log_x.mean()) / np.sum((log_x - log_x.mean()) ** 2)
    slope = float(weights @ log_means)
    constant = float(np.exp(log_means.mean() - slope * log_x.mean()))
    counts = np.isfinite(errors).sum(axis=1)
    if counts.min() < 2:
        return Fit(slope, np.nan, np.nan, constant)
    groups = [samples == sample for sample in np.unique(samples)]
    variances = np.array([_bootstrap_variance(weights[rows], errors[rows]) for rows in groups])
    freedoms = np.array([counts[rows].min() - 1 for rows in groups])
    total = variances.sum()
    half = float(half_width(np.sqrt(total), total**2 / np.sum(variances**2 / freedoms))) if total > 0 else 0.0
    return Fit(slope, slope - half, slope + half, constant)


def _bootstrap_variance(weights: Array, errors: Array) -> float:
    """The variance of Σ weights · log(mean error) over resampled trials."""
    errors = errors[:, np.isfinite(errors).any(axis=0)]
    draws = _draws(errors.shape[1])
    with np.errstate(invalid="ignore", divide="ignore"):
        resampled = weights @ np.log((np.nan_to_num(errors) @ draws) / (np.isfinite(errors) @ draws))
    return float(np.var(resampled[np.isfinite(resampled)], ddof=1))


@functools.lru_cache(maxsize=4)
def _draws(trials: int) -> Array:
    """How often each resample, a column, holds each trial. It is seeded, so that a report can be reproduced."""
    return np.random.default_rng(0).multinomial(trials - 1, np.full(trials, 1 / trials), RESAMPLES).T.astype(float)
