"""A linker's scores, whatever their scale, as signals that mean the same for every linker."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kbrisk.io.store import Record, stored
from kbrisk.ranks import position_among, quantiles


def doubt(values: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The log-odds that one of the `reference` quantiles is higher than each value; 0 for NaN."""
    position = position_among(values, reference)
    return np.nan_to_num(np.log((1 - position) / position))


def agreement(signal: np.ndarray, log_odds: np.ndarray) -> tuple[float, int]:
    """The rank correlation of a low signal with high log-odds, and how many links show it."""
    given = ~np.isnan(signal)
    ranks = [position_among(v[given], quantiles(v[given])) for v in (-signal, log_odds)]
    if not given.any() or min(rank.std() for rank in ranks) <= 1e-9:
        return 0, 0
    return np.corrcoef(np.array(ranks))[0, 1], given.sum()


@dataclass
class ScoreScale(Record, kind="ScoreScale"):
    """What a linker's scores are like, among its links of one output level.

    It goes by their order alone, so any increasing function of them gives the same signals.
    """

    scores: np.ndarray = stored("score_quantiles")
    gaps: np.ndarray = stored("gap_quantiles")
    # Of the links' and the runners-up's scores together. Lower candidates would crowd these
    # into a small range of ranks, and a gap would then tell less.
    pooled: np.ndarray = stored("top_two_quantiles")

    @classmethod
    def of(cls, top_two: np.ndarray) -> Self:
        """From the `top_two` scores of some links."""
        scale = cls(quantiles(top_two[0]), np.zeros(0), quantiles(top_two[np.isfinite(top_two)]))
        return replace(scale, gaps=quantiles(scale.gap(top_two)))

    def _measured(self, score: np.ndarray) -> np.ndarray:
        return np.where(np.isinf(score), score, position_among(score, self.pooled))

    def gap(self, top_two: np.ndarray) -> np.ndarray:
        """Each link's lead over its runner-up, as a difference of ranks."""
        score, runner_up = self._measured(top_two)
        return (score - runner_up).round(9)  # so that equal differences tie

    def doubts(self, top_two: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `doubt` of each link's score, and of its gap."""
        return doubt(top_two[0], self.scores), doubt(self.gap(top_two), self.gaps)

    def standardised(self, score: np.ndarray) -> np.ndarray:
        """Scores' ranks less their median, in units of the usual gap or else of their spread."""
        if not len(self.scores):
            return self._measured(score)
        gaps = self.gaps[np.isfinite(self.gaps) & (self.gaps > 0)]
        usual = self._measured(self.scores)
        unit = np.median(gaps) if len(gaps) else np.ptp(usual) or 1
        return (self._measured(score) - np.median(usual)) / unit
