"""An assessment as the user sees it: columns with an entry for each link, or one object each."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from kbrisk.audit.report.distinct import most_at_stake, with_repeats
from kbrisk.audit.report.reasons import reasons
from kbrisk.features.pairs import Pairs
from kbrisk.links.table import Links
from kbrisk.risk.audit.assessment import NO_ALTERNATIVE, Assessment

log = logging.getLogger(__name__)

Columns = dict[str, Sequence[Any]]  # by the name of a `Judgement`'s field, in the links' order


@dataclass(frozen=True, slots=True)
class Judgement:
    """One audited link."""

    risk: float  # from 0 to 1; good for ranking, but no probability
    error_probability: float | None  # None unless this linker's checked links calibrate it
    doc: str
    start: int
    end: int
    mention: str
    entity: str
    alternative: str | None  # the likeliest other entity, unless it is hopeless
    reasons: list[str]
    accept: bool | None  # None unless a maximum error rate was asked for
    name: str | None = None  # the entity's, if it is known
    score: float | None = None  # the linker's, for this entity
    alternative_probability: float | None = None  # that the alternative is the right entity
    checked: bool | None = None  # None unless verdicts were given
    links: int | None = None  # with its repeats; None unless distinct links were asked for


def describe_ranking(found: Assessment, checked: np.ndarray | None = None) -> None:
    """Say how many errors to expect, or why that is not known."""
    chances = found.error_probability if checked is None else found.error_probability[~checked]
    known, links = np.isfinite(chances), len(found.error_probability)
    sentences = [f"Ranked {links:,} link{'s' * (links != 1)}."]
    if known.any():
        among = "" if known.sum() == links else f" of {known.sum():,}"
        among += "" if checked is None or not checked.any() else " unchecked links"
        sentences.append(f"About {chances[known].sum():,.0f}{among} are expected to be wrong.")
    for cause, count in found.withheld.items():
        which = "" if count == links else f" for {count:,} of them"
        sentences.append(f"There is no error probability{which}: {cause}.")
    log.info(" ".join(sentences))


def _optional(values: np.ndarray) -> list[float | None]:
    return np.where(np.isnan(values), np.array(None), values).tolist()


def alternative_ids(links: Links, found: Assessment) -> list[str | None]:
    """Each link's alternative, in the file's kind of id."""
    has_one = found.alternative != NO_ALTERNATIVE
    return np.where(has_one, links.ids[found.alternative], np.array(None)).tolist()


def is_obsolete(links: Links) -> np.ndarray:
    """(links,) whether the knowledge base marks each one's id as obsolete."""
    found = links.kb.obsolete(links.keys)
    return np.array([key in found for key in links.linked_keys])


def judge(
    links: Links,
    pairs: Pairs,
    found: Assessment,
    accepted: np.ndarray | None = None,
    checked: np.ndarray | None = None,
) -> Columns:
    """All that is said of each link. The masks are (links,).

    A link to an obsolete id has the highest risk. No model has learned how often one is wrong.
    """
    nothing, obsolete = [None] * len(links), is_obsolete(links)
    risk = np.where(obsolete, 1, found.risk)
    return {
        "risk": risk.tolist(),
        "error_probability": _optional(np.where(obsolete, np.nan, found.error_probability)),
        "doc": [links.doc_ids[doc] for doc in links.doc.tolist()],
        "start": links.start.tolist(),
        "end": links.end.tolist(),
        "mention": links.texts,
        "entity": links.linked_ids,
        "alternative": alternative_ids(links, found),
        "reasons": reasons(links, pairs, found.log_odds.links.by_group, risk, checked),
        "accept": nothing if accepted is None else accepted.tolist(),
        "name": [links.names[entity] for entity in pairs.entity[pairs.choice].tolist()],
        "score": _optional(links.written_score[links.offsets[:-1]]),
        "alternative_probability": _optional(found.alternative_probability),
        "checked": nothing if checked is None else checked.tolist(),
        "links": nothing,
    }


def riskiest_first(judged: Columns) -> list[int]:
    """The links' numbers, in the order of the ranking. Checked links come last."""
    chance = np.array(judged["error_probability"], float)
    chance *= not np.isnan(chance).any()  # unless all have one, it cannot order them
    keys = [judged["risk"], np.nan_to_num(chance), ~np.array(judged["checked"], bool)]
    return np.lexsort(-np.array(keys, float)).tolist()


def _distinct(judged: Columns) -> list[list[int]]:
    """Each distinct link's repeats, of which the first is the one to check.

    Those with an obsolete id lead. The others go by the squared risks of their links that are
    neither checked nor accepted. A check can mend them all, but it mends a repeat only if both are
    wrong.
    """
    is_done = np.array(judged["checked"], bool) | np.array(judged["accept"], bool)
    order = sorted(riskiest_first(judged), key=is_done.tolist().__getitem__)
    risk = np.array(judged["risk"])
    at_stake = np.where(is_done, 0, np.where(risk == 1, len(risk), risk**2))
    groups = with_repeats(judged["mention"], judged["entity"], order)
    return most_at_stake(groups.values(), at_stake)


def with_counts(judged: Columns) -> Columns:
    """The same with each link's count, so that `ranking_order` leaves out the repeats."""
    counts, told = list(judged["links"]), list(judged["reasons"])
    for rows in _distinct(judged):
        for row in rows:
            counts[row] = len(rows)
        if len(rows) > 1 and not told[rows[0]]:
            told[rows[0]] = [f"the file has this link {len(rows):,} times"]
    return judged | {"links": counts, "reasons": told}


def ranking_order(judged: Columns) -> list[int]:
    """The numbers of a ranking's links, in its order."""
    has_counts = judged["links"][0] is not None
    return [rows[0] for rows in _distinct(judged)] if has_counts else riskiest_first(judged)


def judgements(judged: Columns) -> list[Judgement]:
    """One object for each row of the ranking."""
    every = list(map(Judgement, *(judged[field.name] for field in fields(Judgement))))
    return [every[row] for row in ranking_order(judged)]
