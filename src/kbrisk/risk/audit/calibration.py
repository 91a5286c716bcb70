"""Turning log-odds into a probability of error, by links that the model did not learn from."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from kbrisk.io.store import Record, stored

MIN_LINKS, MIN_EACH = 50, 5  # checked links; and errors and right links among them
_MIN_SLOPE = 0.05
# Of the slope and the intercept. With a free intercept, the probabilities add up to the errors.
_PRIOR_PRECISION = np.diag([4.0, 0.0])


def can_calibrate(wrong: np.ndarray) -> bool:
    """Whether there are enough checked links, of each outcome."""
    return len(wrong) >= MIN_LINKS and min(wrong.sum(), (~wrong).sum()) >= MIN_EACH


def _likeliest(
    x: np.ndarray, offset: np.ndarray, wrong: np.ndarray, share: np.ndarray, precision: np.ndarray
) -> np.ndarray:
    """The weights of a logistic regression on `x`, (weights, links), under a normal prior.

    The review loop's simulation fits so many that scipy's set-up would take a third of its time.
    """
    weights, weighted, change = np.zeros(len(x)), x * share, 1.0
    while change > 1e-3:  # the next step would be about its square
        chance = expit(offset + weights @ x)
        curvature = (weighted * (chance * (1 - chance))) @ x.T + precision
        step = np.linalg.solve(curvature, weighted @ (wrong - chance) - precision @ weights)
        # Newton's step, cut where the curvature could grow so much that the loss rises.
        change = float(abs(step @ x).max())
        weights += step * (math.log1p(change) / change if change > 1 else 1)
    return weights


@dataclass
class Calibration(Record, kind="PlattCalibration"):
    """Platt's logistic calibration: a line on the log-odds."""

    slope: float = stored("slope")
    intercept: float = stored("intercept")

    @classmethod
    def fit(cls, log_odds: np.ndarray, wrong: np.ndarray, weight: np.ndarray) -> Self:
        """The slope is drawn towards 1, so that a small sample cannot invert the ranking."""
        share, x = weight / weight.mean(), np.array([log_odds, np.ones(len(wrong))])
        more_slope, intercept = _likeliest(x, log_odds, wrong, share, _PRIOR_PRECISION).tolist()
        if 1 + more_slope >= _MIN_SLOPE:
            return cls(1 + more_slope, intercept)
        intercept = _likeliest(x[1:], _MIN_SLOPE * log_odds, wrong, share, _PRIOR_PRECISION[1:, 1:])
        return cls(_MIN_SLOPE, intercept.item())

    def probability(self, log_odds: np.ndarray) -> np.ndarray:
        """The chance that each link is wrong."""
        return expit(self.slope * log_odds + self.intercept)
