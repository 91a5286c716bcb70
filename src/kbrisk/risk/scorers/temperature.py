"""The softmax baseline, with one temperature fitted on validation (Guo et al. 2017)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from kbrisk.risk.calibration import fit_temperature
from kbrisk.risk.pairs import Pairs
from kbrisk.risk.scorer import RiskScorer


@dataclass(kw_only=True)
class Scorer(RiskScorer):
    factor: float = 1.0  # times the temperature of maximum likelihood, which may not rank best

    def stages(self, train: Pairs, validation: Pairs) -> Iterator[dict[str, Any]]:
        self.temperature_ = self.factor * fit_temperature(validation)
        yield {}

    def score(self, pairs: Pairs) -> np.ndarray:
        # Summing the rivals keeps small risks apart, where 1 - p would round them all to 0.
        rivals = pairs.probability(self.temperature_) * ~pairs.predicted
        return np.bincount(pairs.mention, rivals, len(pairs))
