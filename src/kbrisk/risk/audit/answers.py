"""How the answers of `kbrisk ask` change a model's log-odds.

The encoder and an LLM judge the entity, and the tagger only the span. Every signal is 0 where
nothing was found, so a link that was not asked about keeps its risk.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from kbrisk.features.answers import BOUNDARY, LLM_DISPUTES, LLM_TRUST, NAME_LEAD, RANK, TAGGED_SHARE
from kbrisk.features.pairs import ENCODER_CHOICE, LLM_CHOICE, Pairs
from kbrisk.io.store import Record, stored
from kbrisk.links.answers import tagger_trust
from kbrisk.risk.audit.contributions import Contributions, Faults

ENTITY, SPAN, CANDIDATE = "entity", "span", "candidate"  # the log-odds that a signal adds to
# Before its answers are seen, an LLM is as likely to guess (a slope of 0) as to know (1).
_SLOPE_MEAN, _SLOPE_VARIANCE = 0.5, 0.25
_SUREST = 0.01  # a tagger's probability counts as no nearer to 0 or 1 than this


class Signal(NamedTuple):
    """What one coefficient multiplies."""

    name: str
    part: str  # ENTITY, SPAN or CANDIDATE
    group: str
    values: np.ndarray  # (links,), or (pairs,) for CANDIDATE


def llm_slope(disputes: np.ndarray, log_odds: np.ndarray) -> float:
    """How far an LLM's disputes go with the log-odds of the links that it was asked about.

    It is the slope of a logistic regression, after one Newton step from 0, under a normal prior.
    Unlike a correlation, it does not shrink if only the riskiest links are asked about.
    """
    centred, share = log_odds - log_odds.mean(), disputes.mean()
    information = share * (1 - share) * (centred @ centred)
    slope = (centred @ disputes + _SLOPE_MEAN / _SLOPE_VARIANCE) / (
        information + 1 / _SLOPE_VARIANCE
    )
    return float(np.clip(slope, 0, 1))


def _of_llm(pairs: Pairs, log_odds: np.ndarray) -> Iterator[Signal]:
    disputes = pairs.metrics[LLM_DISPUTES][pairs.choice].astype(float)
    if not (is_asked := ~np.isnan(disputes)).any():
        return
    # The asked links are the riskiest, so many are disputed anyway. Only what an answer has above
    # that share is news, and being asked shifts nothing. The share is by Laplace's rule.
    news = np.nan_to_num(disputes - (disputes[is_asked].sum() + 1) / (is_asked.sum() + 2))
    # The linkers that stand in for an LLM in pretraining were asked no question, and have none.
    trust = np.nanmean(pairs.metrics.get(LLM_TRUST, 1))
    slope = trust * llm_slope(disputes[is_asked], log_odds[is_asked])
    yield Signal("llm", ENTITY, "llm", trust * news)
    yield Signal("llm_by_slope", ENTITY, "llm", slope * news)
    choice = pairs.metrics[LLM_CHOICE]
    yield Signal("llm_choice", CANDIDATE, "llm", slope * choice)
    passed_over = (disputes > 0)[pairs.mention] & (choice == 0)
    yield Signal("llm_passed_over", CANDIDATE, "llm", -slope * passed_over)


def _of_links(pairs: Pairs, name: str) -> np.ndarray:
    """(links,) one of the encoder's ranks, which is NaN where it has none."""
    if name not in pairs.metrics:
        return np.full(len(pairs), np.nan)
    return pairs.metrics[name][pairs.choice].astype(float)


def _doubt(pairs: Pairs, name: str) -> np.ndarray:
    """(links,) the log-odds that another link has a higher rank."""
    return np.nan_to_num(-logit(_of_links(pairs, name)))


def _of_encoder(pairs: Pairs) -> Iterator[Signal]:
    yield Signal("context_cosine", ENTITY, "encoder", _doubt(pairs, "context_cosine" + RANK))
    # An acronym is far from every name, so a name is best judged beside its rivals, if it has any.
    yield Signal("name_cosine_lead", ENTITY, "encoder", _doubt(pairs, NAME_LEAD))
    is_alone = np.isnan(_of_links(pairs, NAME_LEAD))
    alone = is_alone * _doubt(pairs, "name_cosine" + RANK)
    yield Signal("name_cosine_alone", ENTITY, "encoder", alone)
    choice = pairs.metrics[ENCODER_CHOICE]
    yield Signal("encoder_choice", CANDIDATE, "encoder", choice)
    is_known = pairs.is_close | pairs.from_prior | pairs.chosen_by.any(1)
    is_known |= pairs.metrics.get(LLM_CHOICE, 0) > 0
    yield Signal("encoder_alone", CANDIDATE, "encoder", -choice * ~is_known)


def _of_tagger(pairs: Pairs, span: Contributions) -> Iterator[Signal]:
    trust = np.nan_to_num(tagger_trust(pairs.metrics[TAGGED_SHARE][pairs.choice]))
    marked = np.clip(pairs.metrics[BOUNDARY][pairs.choice].astype(float), _SUREST, 1 - _SUREST)
    doubt, is_alone = trust * np.nan_to_num(-logit(marked)), pairs.opinion_count == 0
    yield Signal("tagger", SPAN, "tagger", doubt * is_alone)
    yield Signal("tagger_beside_opinions", SPAN, "tagger", doubt * ~is_alone)
    # Wrong spans count for more once they can be told, and the trees' guess at them for less.
    yield Signal("tagger_offset", SPAN, "tagger", trust * is_alone)
    yield Signal(
        "tagger_for_trees", SPAN, "tagger", -trust * is_alone * sum(span.by_group.values())
    )


def signals(pairs: Pairs, without: Faults) -> Iterator[Signal]:
    """All that some pairs' answers give, beside the links' log-odds `without` them."""
    if ENCODER_CHOICE in pairs.metrics:
        yield from _of_encoder(pairs)
    if TAGGED_SHARE in pairs.metrics:
        yield from _of_tagger(pairs, without.span)
    if LLM_DISPUTES in pairs.metrics:
        yield from _of_llm(pairs, without.entity.total)


@dataclass
class AnswerWeights(Record, kind="AnswerWeights"):
    """A coefficient for each signal. `study.pretraining.answers` fits them."""

    coefficients: dict[str, float] = stored("coefficients")

    def added(self, found: list[Signal], part: str) -> dict[str, np.ndarray]:
        """What some signals add to one part's log-odds, by feature group."""
        by_group: dict[str, np.ndarray] = {}
        for signal in found:
            if signal.part == part:
                weighted = self.coefficients.get(signal.name, 0) * signal.values
                by_group[signal.group] = by_group.get(signal.group, 0) + weighted
        return by_group
