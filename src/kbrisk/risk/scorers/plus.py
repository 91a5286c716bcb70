"""kbrisk_plus: the mean log-odds of two models over one set of features.

- "errors": boosted trees that learn which predictions are wrong.
- "candidates": boosted trees that learn, from every candidate, which pairs are wrong. They see
  several times more labels, and give a second opinion on the linker's choice.

They also learn from the linker's errors on its own training documents. Those need no cross-fitting,
since a linker with a few thousand weights makes plenty of errors there.

Besides the paper's metrics they get these groups of features, which the setting `ideas` chooses:

- "gaps": each feature minus its best value among the other candidates.
- "confidence": the temperature-scaled probability, and its entropy.
- "fit": hints that no candidate is right, such as a mention that is rarely an anchor.
- "evidence": how well the context and the document match the entity's page, its title, and the
  text around links to it.
- "document": how the same mention and the same entity are linked elsewhere in the document, how
  well the other links agree, and how sure they are.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import numpy as np
from scipy.special import expit

import kbrisk.risk.metrics  # noqa: F401 (registers the metrics that were appended to it)
from kbrisk.documents import TEST
from kbrisk.errors import InputError
from kbrisk.features.pairs import Pairs
from kbrisk.features.registry import Idea
from kbrisk.features.table import GAP, Column, FeatureTable, column
from kbrisk.risk.scorer import RiskScorer
from kbrisk.risk.temperature import fit_temperature
from kbrisk.risk.trees import Trees, bagged

_EASY_SHARE = 0.2  # of the wrong candidates that the linker passed over, those trained on


@dataclass(kw_only=True)
class KBRiskPlus(RiskScorer, kind="plus"):
    """Boosted trees on the registered features that have an idea.

    It stores its features' `names_`, the `temperature_` of the linker's scores, and
    each member's `trees_`. Below, `x` is a matrix that `inputs` gave.
    """

    needs = ("errors",)

    ideas: list[Literal["gaps", "confidence", "fit", "evidence", "document"]] = field(
        default_factory=lambda: ["gaps", "confidence", "fit", "evidence", "document"]
    )
    members: list[Literal["errors", "candidates"]] = field(
        default_factory=lambda: ["errors", "candidates"]
    )
    without: list[str] = field(default_factory=list)  # features to leave out, with their gaps
    only: list[str] = field(default_factory=list)  # if any, the only ones to keep, with their gaps
    training_predictions: bool = True  # also learn from the linker's training set
    trees: int = 200
    leaves: int = 12
    min_leaf: int = 20
    rate: float = 0.05

    @property
    def labels(self) -> str:
        """The splits whose errors the trees learn."""
        return "training and validation" if self.training_predictions else "validation"

    def _chosen(self, table: FeatureTable) -> list[str]:
        """The features that `without` and `only` leave. They may name one of an unused idea."""
        known = list(table.of_ideas(get_args(Idea)))
        if unknown := [name for name in (*self.without, *self.only) if name not in known]:
            raise InputError(
                f"The setting `{'only' if unknown[0] in self.only else 'without'}` names "
                f"{unknown[0]}, which is not a feature. Use some of: {', '.join(known)}."
            )
        kept = _with_gaps(self.only or known) - _with_gaps(self.without)
        return [name for name in table.of_ideas(self.ideas) if name in kept]

    def inputs(self, pairs: Pairs, which: np.ndarray) -> np.ndarray:
        """The trees' input for the pairs with those indices.

        The shape is (which, features + 1): the features of `names_`, and last whether the pair is
        the prediction.
        """
        x = FeatureTable(pairs, self.temperature_).matrix(self.names_, which, strict=True)
        return np.column_stack([x, pairs.predicted[which]])

    def stages(self, train: Pairs, validation: Pairs) -> Iterator[dict[str, Any]]:
        """Fit the temperature, choose the features and fit each member, all in one stage."""
        self.temperature_ = fit_temperature(validation)
        rng = np.random.default_rng(self.seed)

        used = _pairs_to_learn_from(validation, rng)
        self.names_ = self._chosen(FeatureTable(validation))
        x = self.inputs(validation, used)
        wrong = ~validation.correct[used]
        if self.training_predictions:
            used = _pairs_to_learn_from(train, rng)
            x = np.vstack([x, self.inputs(train, used)])
            wrong = np.concatenate([wrong, ~train.correct[used]])

        self.trees_: dict[str, Trees] = {}
        if "errors" in self.members:
            predicted = x[:, -1] > 0
            self.trees_["errors"] = self._fit_member(x[predicted], wrong[predicted], self.leaves)
        if "candidates" in self.members:
            self.trees_["candidates"] = self._fit_member(x, wrong, 2 * self.leaves)
        yield {}

    def _fit_member(self, x: np.ndarray, wrong: np.ndarray, leaves: int) -> Trees:
        columns = [Column(name, column(name).group) for name in self.names_]
        settings = bagged(len(x), self.trees, leaves, self.min_leaf, self.rate, self.seed)
        return Trees.fit(x, wrong, [*columns, Column("predicted", "predicted")], **settings)

    def log_odds(self, x: np.ndarray) -> np.ndarray:
        """(rows,) the members' mean log-odds that each prediction is wrong."""
        return np.mean([trees.log_odds(x) for trees in self.trees_.values()], 0)

    def candidate_log_odds(self, x: np.ndarray) -> np.ndarray:
        """(rows,) the "candidates" member's log-odds that each pair, predicted or not, is wrong."""
        return self.trees_["candidates"].log_odds(x)

    def score(self, pairs: Pairs) -> np.ndarray:
        """(mentions,) risks between 0 and 1."""
        if not len(pairs):
            return np.zeros(0)
        return expit(self.log_odds(self.inputs(pairs, pairs.choice)))


def _with_gaps(names: list[str]) -> set[str]:
    return {*names, *(name + GAP for name in names)}


def _pairs_to_learn_from(pairs: Pairs, rng: np.random.Generator) -> np.ndarray:
    """The indices of the predictions, the gold entities, and a sample of the other pairs."""
    sampled = rng.random(len(pairs.entity)) < _EASY_SHARE
    checked = pairs.split[pairs.mention] != TEST  # unchecked links only inform the features
    return np.flatnonzero((pairs.predicted | pairs.correct | sampled) & checked)
