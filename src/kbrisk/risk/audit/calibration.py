"""Turning log-odds into a probability of error, by links that the model did not learn from."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from kbrisk.io.store import Record, stored

MIN_LINKS, MIN_EACH = 50, 5  # checked links; and errors and right links among them
_MIN_SLOPE = 0.05


def can_calibrate(wrong: np.ndarray) -> bool:
    """Whether there are enough checked links, of each outcome."""
    return len(wrong) >= MIN_LINKS and min(wrong.sum(), (~wrong).sum()) >= MIN_EACH


@dataclass
class Calibration(Record, kind="PlattCalibration"):
    """Platt's logistic calibration: a line on the log-odds."""

    slope: float = stored("slope")
    intercept: float = stored("intercept")

    @classmethod
    def fit(cls, log_odds: np.ndarray, wrong: np.ndarray, weight: np.ndarray) -> Self:
        """The line is drawn towards no change, so that a small sample cannot invert the ranking."""
        from scipy.optimize import (
            minimize,  # slow to import, and an audit without labels needs none
        )

        share = weight / weight.mean()

        def loss(line: np.ndarray) -> tuple[float, list[float]]:
            """With its gradient."""
            slope, intercept = line
            calibrated = slope * log_odds + intercept
            log_loss = (share * (np.logaddexp(0, calibrated) - wrong * calibrated)).sum()
            residual = share * (expit(calibrated) - wrong)
            gradient = [residual @ log_odds + 4 * (slope - 1), residual.sum() + intercept]
            return log_loss + 2 * (slope - 1) ** 2 + intercept**2 / 2, gradient

        bounds = [(_MIN_SLOPE, None), (None, None)]
        return cls(*minimize(loss, [1, 0], jac=True, bounds=bounds).x.tolist())

    def probability(self, log_odds: np.ndarray) -> np.ndarray:
        """The chance that each link is wrong."""
        return expit(self.slope * log_odds + self.intercept)
