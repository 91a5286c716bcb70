"""Intervals and t-tests.

scipy.stats takes a second to import, so only the functions that need it import it.
"""

import numpy as np


def interval(draws: np.ndarray, alpha: float = 0.05) -> tuple[float, float]:
    """The percentile interval of bootstrap draws; NaN unless most draws are defined."""
    defined = draws[np.isfinite(draws)]
    if 2 * len(defined) <= len(draws):
        return np.nan, np.nan
    low, high = np.quantile(defined, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)


def spread(values: np.ndarray) -> float:
    """The sample standard deviation; NaN for a single value."""
    return float(np.std(values, ddof=1)) if len(values) > 1 else np.nan


def half_width(values: np.ndarray) -> float:
    """Half the width of the 95% t interval for the mean; NaN for a single value."""
    from scipy import stats

    if len(values) < 2:
        return np.nan
    return float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))


def t_test(differences: np.ndarray) -> float:
    """The paired t-test's two-sided p-value, from the runs' differences. NaN if none vary."""
    from scipy import stats

    if not spread(differences) > 1e-12:
        return np.nan
    return float(stats.ttest_1samp(differences, 0).pvalue)
