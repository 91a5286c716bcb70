"""The built-in model: trees that know many linkers' errors, blended with this linker's own signal.

The trees never see a score, so they suit any linker. A score enters as its rank among the file's.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

import numpy as np

from kbrisk.features.levels import top_two
from kbrisk.features.pairs import Pairs
from kbrisk.features.table import FeatureTable
from kbrisk.io.store import Record, stored
from kbrisk.links.stances import Stance
from kbrisk.risk.audit.answers import CANDIDATE, ENTITY, SPAN, AnswerWeights, signals
from kbrisk.risk.audit.blend import Blend, Circumstances, Weights
from kbrisk.risk.audit.contributions import Contributions, Faults, either
from kbrisk.risk.audit.learning import LogOdds
from kbrisk.risk.audit.scores import ScoreScale, agreement
from kbrisk.risk.trees import Trees

SHIPPED = Path(__file__).with_name("built_in.safetensors")


@dataclass
class BuiltIn(Record, kind="built-in model"):
    """Three sets of trees, and how they are combined."""

    entity: Trees = stored("entity_trees")  # is the entity wrong, if the span is right?
    span: Trees = stored("span_trees")  # is the span wrong, or no mention at all?
    candidate: Trees = stored("candidate_trees")  # is this candidate right, if the link is wrong?
    blend: Blend = stored("blend")
    answers: AnswerWeights = stored("answer_weights")

    scale: ClassVar[type[ScoreScale]] = ScoreScale  # how it reads a linker's scores

    def by_trees(self, table: FeatureTable) -> Faults:
        """What the trees make of each link, without the linker's own signal."""
        links = table.pairs.choice

        def by(trees: Trees) -> Contributions:
            by_group = trees.by_group(table.matrix(trees.features, links))
            return Contributions(np.full(len(links), trees.start), by_group)

        return Faults(by(self.entity), by(self.span))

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
    def _by_trees(self) -> tuple[Faults, np.ndarray]:
        model, tables = self.model, (table for _, table in self.table.batches())
        links, pairs = zip(
            *((model.by_trees(t), model.of_candidates(t)) for t in tables), strict=True
        )
        entity, span = map(Contributions.joined, zip(*links, strict=True))
        return Faults(entity, span), np.concatenate(pairs)

    @property
    def trees(self) -> Faults:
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
            *agreement(self.score[rows], either(*(fault.total[rows] for fault in self.trees))),
            wikipedia=bool((wikipedia == 1).mean() > 0.5),
            named=bool(np.isfinite(similarity).mean() > 0.5),
            opinions=bool(self.pairs.opinion_count[rows].any()),
            higher_is_better=self.pairs.higher_is_better,
        )

    def weights(self, level: str, rows: np.ndarray) -> Weights:
        """The weights for some links of one level."""
        return self.model.blend.weights(self.circumstances(level, rows))

    def faults(self, scale: ScoreScale, weights: Weights) -> Faults:
        """What the trees and the linker's own signal make of the links, without any answers."""
        score, gap = scale.doubts(self.top_two)
        opinions, agreeing = self.pairs.opinion_count, (self.pairs.stances == Stance.SAME).sum(1)
        return Faults(
            weights.of_entity(self.trees.entity, score, gap, opinions > 0),
            weights.of_span(self.trees.span, agreeing, opinions),
        )

    def log_odds(self, scale: ScoreScale, weights: Weights) -> LogOdds:
        """The log-odds of all the links. They hold for those that the arguments are for."""
        entity, span = faults = self.faults(scale, weights)
        found = signals(self.pairs, faults) if weights.answers else []
        added = partial(self.model.answers.added, list(found))
        links = entity.plus(added(ENTITY)).or_else(span.plus(added(SPAN)))
        return LogOdds(links, sum(added(CANDIDATE).values(), self.candidates))
