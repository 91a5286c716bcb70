"""kbrisk_plus: the mean log-odds of three models over one set of cues.

- "errors": boosted trees that learn which predictions are wrong.
- "candidates": boosted trees that learn, from every candidate, which pairs are wrong. They see
  several times more labels, and give a second opinion on the linker's choice.
- "linear": logistic regression, which extrapolates where trees cannot.

Each is a sum over cues, so a risk splits exactly into the parts that reasons report.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from kbrisk.risk.calibration import fit_temperature
from kbrisk.risk.cues import cues
from kbrisk.risk.pairs import Pairs
from kbrisk.risk.scorer import RiskScorer
from kbrisk.risk.trees import contributions, fit_trees, log_odds

_CLIP = 4  # standard deviations
_EASY_SHARE = 0.2  # of the wrong candidates that the linker passed over, those trained on


@dataclass(kw_only=True)
class Scorer(RiskScorer):
    ideas: list[Literal["gaps", "confidence", "fit", "evidence", "document"]] = field(default_factory=lambda: ["gaps", "confidence", "fit", "evidence", "document"])
    members: list[Literal["errors", "candidates", "linear"]] = field(default_factory=lambda: ["errors", "candidates", "linear"])
    training_predictions: bool = True  # also learn from the linker's training set
    trees: int = 200
    leaves: int = 12
    min_leaf: int = 20
    rate: float = 0.05
    penalty: float = 30.0

    def inputs(self, pairs: Pairs, which: np.ndarray) -> np.ndarray:
        """The cues of some pairs, and last whether each is the prediction."""
        found = [
            (cue.name, cue.subject, cue.values[which])
            for cue in cues(pairs, self.temperature_, self.ideas)
        ]
        names, subjects, columns = map(list, zip(*found, strict=True))
        if getattr(self, "names_", names) != names:
            raise ValueError("These pairs have other metrics than those the scorer was fitted on.")
        self.names_, self.subjects_ = names, subjects
        return np.column_stack([*columns, pairs.predicted[which]]).astype(np.float32)

    def _standard(self, x: np.ndarray) -> np.ndarray:
        return np.nan_to_num(np.clip((x - self.centre_) / self.scale_, -_CLIP, _CLIP))

    def stages(self, train: Pairs, validation: Pairs) -> Iterator[dict[str, Any]]:
        vars(self).pop("names_", None)
        self.temperature_ = fit_temperature(validation)
        rng, inputs, labels = np.random.default_rng(self.seed), [], []
        for part in [validation, train] if self.training_predictions else [validation]:
            used = part.predicted | part.correct | (rng.random(len(part.entity)) < _EASY_SHARE)
            inputs.append(self.inputs(part, used))
            labels.append(~part.correct[used])
        x, wrong = np.vstack(inputs), np.concatenate(labels)
        chosen = x[:, -1] > 0
        shape = {"trees": self.trees, "min_leaf": self.min_leaf, "rate": self.rate}
        self.trees_ = {
            name: fit_trees(x[rows], wrong[rows], leaves=leaves, seed=self.seed, **shape)
            for name, rows, leaves in (
                ("errors", chosen, self.leaves),
                ("candidates", slice(None), 2 * self.leaves),
            )
            if name in self.members
        }
        known = np.ma.masked_invalid(x[chosen])
        self.centre_ = known.mean(0).filled(0).astype(np.float32)
        self.scale_ = known.std(0).filled(0).astype(np.float32) + 1e-6
        self.weights_, self.intercept_ = np.zeros(x.shape[1]), 0.0
        if "linear" in self.members and len(set(wrong[chosen])) == 2:
            linear = LogisticRegression(C=1 / self.penalty, solver="newton-cholesky")
            linear.fit(self._standard(x[chosen]).astype(float), wrong[chosen])
            self.weights_, self.intercept_ = linear.coef_[0], float(linear.intercept_[0])
        yield {}

    def log_odds(self, x: np.ndarray) -> np.ndarray:
        total = self._standard(x) @ self.weights_ + self.intercept_
        return (total + sum(log_odds(model, x) for model in self.trees_.values())) / len(self.members)

    def by_subject(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """What each subject adds to the log-odds of predictions, up to a constant."""
        parts = self._standard(x) * self.weights_.astype(np.float32)
        for model in self.trees_.values():
            parts += contributions(model, x)
        subjects = np.array([*self.subjects_, "confidence"])
        return {s: parts[:, subjects == s].sum(1) / len(self.members) for s in sorted(set(subjects))}

    def score(self, pairs: Pairs) -> np.ndarray:
        return expit(self.log_odds(self.inputs(pairs, pairs.choice))) if len(pairs) else np.zeros(0)
