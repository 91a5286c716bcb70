"""How the built-in trees and the linker's own signal are weighed against each other."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kbrisk.features.levels import ALL_SCORES, LEVELS, ONE_SCORE
from kbrisk.io.store import Record, stored
from kbrisk.risk.audit.contributions import Contributions

_CLEARLY = math.log(0.95 / 0.05)  # the odds at which a score is turned round
_ENOUGH = 20  # links, for their rank correlation to be nearly normal
OFFSETS = ("span_offset", "span_offset_beside_opinions")
_OF_SPAN = (*OFFSETS, "span_trees_beside_opinions", "votes")


class Circumstances(NamedTuple):
    """What a file's links of one output level show, without any label."""

    level: str
    agreement: float  # the rank correlation of low scores with the trees' doubt
    compared: int  # how many links that rests on
    wikipedia: bool  # whether most of the entities have a title or a Wikidata id
    named: bool  # whether most have a name
    opinions: bool  # whether any link has a second opinion
    higher_is_better: bool = False  # whether the user or the file has settled that


@dataclass
class Weights(Record, kind="Weights"):
    """What each part of the log-odds of a wrong entity, and of a wrong span, is multiplied by."""

    trees: float = stored("trees")  # all their feature groups but the second opinions
    opinions: float = stored("opinions")
    score: float = stored("score")  # negative if low scores are the good ones
    score_beside_opinions: float = stored("score_beside_opinions")  # for a link that has some
    gap: float = stored("gap")
    # An offset is added to the span's log-odds. At -inf, no span is wrong.
    span_offset: float = stored("span_offset", default=-math.inf)
    # For a link that has second opinions:
    span_offset_beside_opinions: float = stored("span_offset_beside_opinions", default=-math.inf)
    span_trees_beside_opinions: float = stored("span_trees_beside_opinions", default=0)
    votes: float = stored("votes", default=0)
    answers: bool = stored("answers", default=True)  # whether those of `kbrisk ask` count

    def of_entity(
        self, trees: Contributions, score: np.ndarray, gap: np.ndarray, has_opinion: np.ndarray
    ) -> Contributions:
        """The log-odds of wrong entities, from the trees' and the `doubt` of scores and gaps."""
        by_group = {
            group: part * (self.opinions if group == "opinions" else self.trees)
            for group, part in trees.by_group.items()
        }
        own = self.of_signal(score, gap, has_opinion)
        return Contributions(trees.base, by_group).plus({"confidence": own})

    def of_span(
        self, trees: Contributions, agreeing: np.ndarray, opinions: np.ndarray
    ) -> Contributions:
        """The log-odds of wrong spans, from the trees' and how many of the `opinions` agree."""
        weight = np.where(opinions, self.span_trees_beside_opinions, 1)
        offset = np.where(opinions, self.span_offset_beside_opinions, self.span_offset)
        by_group = {group: weight * part for group, part in trees.by_group.items()}
        against = np.log((opinions - agreeing + 0.5) / (agreeing + 0.5))  # the empirical logit
        return Contributions(trees.base + offset, by_group).plus({"opinions": self.votes * against})

    def of_signal(self, score: np.ndarray, gap: np.ndarray, has_opinion: np.ndarray) -> np.ndarray:
        """The part of those log-odds that the linker's own signal gives."""
        of_score = np.where(has_opinion, self.score_beside_opinions, self.score)
        return self.gap * gap + of_score * score

    @property
    def is_distance(self) -> bool:
        """Whether nothing counts but the score, of which the low values are the good ones."""
        return self.score < 0 and not self.trees


# The trees know Wikipedia's entities and what names look like, and count where a file has them.
# Where they or other linkers can judge a lone score, it counts for as much as it agrees with them.
# Each term has the levels and the weight that it adds to, and what its coefficient multiplies.
TERMS: dict[str, tuple[tuple[str, ...], str, Callable[[Circumstances], float]]] = {
    "trees_on_wikipedia": ((ONE_SCORE,), "trees", lambda seen: seen.wikipedia),
    "trees_with_names": ((ONE_SCORE,), "trees", lambda seen: seen.named),
    "score_on_wikipedia": ((ONE_SCORE,), "score", lambda seen: seen.wikipedia * seen.agreement),
    "score_elsewhere": ((ONE_SCORE,), "score", lambda seen: not seen.wikipedia),
    "score_beside_opinions": ((ONE_SCORE,), "score_beside_opinions", lambda seen: seen.agreement),
    "gap": ((ALL_SCORES,), "gap", lambda seen: 1),
    "trees_beside_gap": ((ALL_SCORES,), "trees", lambda seen: seen.wikipedia or seen.named),
    "opinions": ((ONE_SCORE, ALL_SCORES), "opinions", lambda seen: 1),
    **{name: (tuple(LEVELS), name, lambda seen: 1) for name in _OF_SPAN},
}


def term_weights(coefficients: Mapping[str, float], seen: Circumstances) -> Weights:
    """The weights that some terms add up to. Without scores, entity trees count as they are."""
    alone = float(seen.level not in (ONE_SCORE, ALL_SCORES))
    weights = {"trees": alone, "opinions": alone, "score": 0, "score_beside_opinions": 0, "gap": 0}
    weights |= dict.fromkeys(_OF_SPAN, 0)
    for name, coefficient in coefficients.items():
        levels, weight, factor = TERMS[name]
        if seen.level in levels:
            weights[weight] += coefficient * factor(seen)
    if not seen.opinions:  # the trees still split on their absence
        weights["opinions"] = weights["trees"]
    return Weights(**weights, answers=True)


@dataclass
class Blend(Record, kind="Blend"):
    """Gives a file its weights. `study.pretraining.stacking` fits it."""

    coefficients: dict[str, float] = stored("coefficients")  # of the TERMS
    # Of the agreement of a lone score with the trees, over the linkers that it was fitted on:
    usual_agreement: float = stored("agreement_mean")
    variance: float = stored("agreement_variance")

    def weights(self, seen: Circumstances) -> Weights:
        """The weights for a file. A lone score that clearly opposes the trees is a distance."""
        noise = 1 / max(seen.compared, 1)  # the variance of a rank correlation
        # The likelihood ratio of normal distributions around the usual agreement and its negative.
        log_ratio = -2 * self.usual_agreement * seen.agreement / (self.variance + noise)
        may_turn = self.variance and seen.compared >= _ENOUGH and not seen.higher_is_better
        sign = -1 if may_turn and log_ratio > _CLEARLY else 1
        reliability = self.variance / (self.variance + noise)
        shrunk = self.usual_agreement + reliability * (sign * seen.agreement - self.usual_agreement)
        found = term_weights(self.coefficients, seen._replace(agreement=max(shrunk, 0)))
        return replace(
            found,
            score=sign * found.score,
            score_beside_opinions=sign * found.score_beside_opinions,
        )
