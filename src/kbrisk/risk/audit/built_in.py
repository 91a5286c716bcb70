"""The built-in model: trees that know many linkers' errors, blended with this linker's own signal.

The trees never see a score, so they suit any linker. A score enters as its rank among the file's.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
from scipy.special import expit

from kbrisk.features.levels import top_two
from kbrisk.features.pairs import Pairs
from kbrisk.features.table import FeatureTable
from kbrisk.io.store import Record, stored
from kbrisk.risk.audit.blend import Blend, Circumstances, Weights
from kbrisk.risk.audit.contributions import Contributions
from kbrisk.risk.audit.scores import ScoreScale, agreement
from kbrisk.risk.trees import Trees

SHIPPED = Path(__file__).with_name("built_in.safetensors")


@dataclass
class BuiltIn(Record, kind="built-in model"):
    """Three sets of trees, and how they are combined."""

    entity: Trees = stored("entity_trees")  # is the entity wrong, if the span is right?
    span: Trees = stored("span_trees")  # is the span wrong, or no mention at all?
    candidate: Trees = stored("candidate_trees")  # is this candidate right, if the link is wrong?
    span_weight: float = stored("span_weight")  # multiplies the chance of a wrong span
    blend: Blend = stored("blend")

    scale: ClassVar[type[ScoreScale]] = ScoreScale  # how it reads a linker's scores

    def by_trees(self, table: FeatureTable) -> Contributions:
        """The log-odds that each link is wrong in any way, without the linker's own signal."""
        links = table.pairs.choice
        of_entity = self.entity.by_group(table.matrix(self.entity.features, links))
        entity = Contributions(np.full(len(links), self.entity.start), of_entity)
        of_span = self.span.by_group(table.matrix(self.span.features, links))
        wrong_span = self.span_weight * expit(self.span.start + np.sum([*of_span.values()], 0))
        # The odds of either fault are (the entity's odds + wrong_span) / (1 - wrong_span).
        added = np.log1p(wrong_span * np.exp(-entity.total)) - np.log1p(-wrong_span)
        blame = {group: np.maximum(part, 1e-9) for group, part in of_span.items()}
        whole = sum(blame.values())
        return entity.plus({group: added * share / whole for group, share in blame.items()})

    def of_candidates(self, table: FeatureTable) -> np.ndarray:
        """(pairs,) the log-odds that each is right if its link is wrong; -inf unless competing."""
        trees, competing = self.candidate, np.flatnonzero(table.pairs.competing)
        log_odds = np.full(len(table.pairs.entity), -np.inf)
        log_odds[competing] = trees.log_odds(table.matrix(trees.features, competing))
        return log_odds


class Baseline:
    """What the built-in model makes of some pairs. Labels may then correct that."""

    def __init__(self, model: BuiltIn, pairs: Pairs) -> None:
        self.model, self.pairs, self.table = model, pairs, FeatureTable(pairs)
        self.top_two = top_two(pairs)
        self.score = self.top_two[0]

    @cached_property
    def _by_trees(self) -> tuple[Contributions, np.ndarray]:
        model, tables = self.model, (table for _, table in self.table.batches())
        links, pairs = zip(
            *((model.by_trees(t), model.of_candidates(t)) for t in tables), strict=True
        )
        return Contributions.joined(links), np.concatenate(pairs)

    @property
    def trees(self) -> Contributions:
        """The links' log-odds by the trees alone."""
        return self._by_trees[0]

    @property
    def candidates(self) -> np.ndarray:
        """See `BuiltIn.of_candidates`."""
        return self._by_trees[1]

    def scale(self, rows: np.ndarray) -> ScoreScale:
        """What the scores of some links are like."""
        return self.model.scale.of(self.top_two[:, rows])

    def circumstances(self, level: str, rows: np.ndarray) -> Circumstances:
        """What decides the weights for some links of one level."""
        wikipedia, similarity = self.table.matrix(
            ["wikipedia_id", "name_similarity"], self.pairs.choice[rows]
        ).T
        return Circumstances(
            level,
            *agreement(self.score[rows], self.trees.total[rows]),
            wikipedia=bool((wikipedia == 1).mean() > 0.5),
            named=bool(np.isfinite(similarity).mean() > 0.5),
            opinions=bool(self.pairs.opinion_count[rows].any()),
            higher_is_better=self.pairs.higher_is_better,
        )

    def weights(self, level: str, rows: np.ndarray) -> Weights:
        """The weights for some links of one level."""
        return self.model.blend.weights(self.circumstances(level, rows))

    def links(self, scale: ScoreScale, weights: Weights) -> Contributions:
        """All the links' log-odds of error. They hold for those that the arguments are for."""
        score, gap = scale.doubts(self.top_two)
        return weights.apply(self.trees, score, gap, self.pairs.opinion_count > 0)
