"""Intervals and t-tests."""

import numpy as np
from scipy.special import stdtr, stdtrit


def interval(draws: np.ndarray, alpha: float = 0.05) -> tuple[float, float]:
    """A percentile interval; empty unless most draws are defined."""
    defined = draws[np.isfinite(draws)]
    if 2 * len(defined) <= len(draws):
        return np.nan, np.nan
    low, high = np.quantile(defined, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)


def spread(values: np.ndarray) -> float:
    return float(np.std(values, ddof=1)) if len(values) > 1 else np.nan


def half_width(values: np.ndarray) -> float:
    """Of the 95% t interval for the mean."""
    return float(stdtrit(len(values) - 1, 0.975) * spread(values) / np.sqrt(len(values)))


def t_test(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Two-sided: paired by seed, or one-sample if `theirs` is a single run."""
    shared = len(ours) if len(theirs) == 1 else min(len(ours), len(theirs))
    differences = ours[:shared] - theirs[:shared]
    if not spread(differences) > 1e-12:
        return np.nan
    t = differences.mean() / spread(differences) * np.sqrt(shared)
    return float(2 * stdtr(shared - 1, -abs(t)))
