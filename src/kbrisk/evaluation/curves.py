"""ROC and risk-coverage curves. Tied risks count as if their order were random."""

import numpy as np

GRID = np.linspace(0, 1, 101)


def _cumulative(wrong: np.ndarray, risk: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Links and errors passed at each distinct risk, from the highest down."""
    level = np.unique(-risk, return_inverse=True)[1]
    return np.r_[0, np.bincount(level).cumsum()], np.r_[0, np.bincount(level, wrong).cumsum()]


def roc(wrong: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """The true positive rate at each false positive rate of GRID."""
    links, errors = _cumulative(wrong, risk)
    if not 0 < errors[-1] < links[-1]:
        return np.full(len(GRID), np.nan)
    return np.interp(GRID, (links - errors) / (links - errors)[-1], errors / errors[-1])


def caught(wrong: np.ndarray, risk: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The share of errors among the riskiest share of links."""
    links, errors = _cumulative(wrong, risk)
    return np.interp(shares * links[-1], links, errors) / (errors[-1] or np.nan)


def selective_risk(wrong: np.ndarray, risk: np.ndarray) -> np.ndarray:
    """The error rate among the k safest links, for k from 1. Its mean is the AURC."""
    kept = np.arange(1, len(risk) + 1)
    return np.interp(kept, *_cumulative(wrong, -risk)) / kept


def calibration_error(wrong: np.ndarray, probability: np.ndarray, bins: int = 10) -> float:
    """Expected calibration error, over bins of equal width."""
    index = np.minimum(probability * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(index, probability - wrong)).sum() / len(wrong))
