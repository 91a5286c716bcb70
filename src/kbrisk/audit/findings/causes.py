"""Why each link that a reviewer found wrong is wrong."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kbrisk.audit.report.distinct import wording
from kbrisk.audit.review.estimating import share_of
from kbrisk.audit.review.intervals import Interval
from kbrisk.audit.review.sampling import Sample
from kbrisk.audit.review.state import Review
from kbrisk.links.outcomes import Outcome, is_settled
from kbrisk.links.table import Links
from kbrisk.text import base_name, squeezed

# Each cause's title, and what it means. An error has the first that fits.
CAUSES = {
    "wrong_span": ("Wrong span", "The span has too many words, or too few."),
    "no_mention": ("No mention", "The words name nothing that should be linked."),
    "no_entry": ("No entry", "No entity is right, so the linker should have abstained."),
    "not_a_candidate": (
        "Right entity not among the candidates",
        "Look at the aliases, and at the search for candidates.",
    ),
    "namesake": ("A namesake", "The right entity goes by the same name, so context must decide."),
    "outranked": ("Right entity ranked lower", "It was a candidate. Look at the scoring."),
    "other_entity": ("Another entity", "The file does not show why."),
    "unexplained": ("No more said", "The reviewer gave no right entity and no cause."),
}
_BY_OUTCOME = {
    Outcome.WRONG_SPAN: "wrong_span",
    Outcome.NOT_A_MENTION: "no_mention",
    Outcome.NO_ENTITY: "no_entry",
    Outcome.WRONG: "unexplained",
}


@dataclass(frozen=True)
class Cause:
    """The errors of one cause."""

    name: str  # a key of CAUSES
    rows: list[int]  # the numbers of the links in which reviewers found it; with a sample, its own
    share: Interval | None  # of all the file's links; None without a sample


def lists_candidates(links: Links) -> bool:
    """Whether the linker tells of any candidates besides its choice."""
    return any(len(m.candidates) + len(m.unranked) > 1 for m in links.mentions)


def names_of(links: Links, keys: list[str]) -> dict[str, str | None]:
    """The names of the links' entities and of those others, as far as they are known."""
    readable = links.kb.readable_names(keys, links.parse(keys), links.kb.knows(keys))
    return dict(zip(keys, readable, strict=True)) | dict(zip(links.keys, links.names, strict=True))


def _of_wrong_entities(review: Review, rows: list[int]) -> Iterator[str]:
    links, golds = review.links, review.verdicts.golds
    listed = {row: {*links.mentions[row].candidates, *links.mentions[row].unranked} for row in rows}
    key_of = links.resolve({id for ids in listed.values() for id in ids})
    keys = sorted({key for row in rows for key in (links.linked_keys[row], golds[row][0].key)})
    names = {key: squeezed(base_name(name or "")) for key, name in names_of(links, keys).items()}
    # An entity goes by its aliases too, and by any words that the file links to it.
    called: dict[str, set[str]] = defaultdict(set)
    for key, aliases in zip(keys, links.kb.aliases(keys), strict=True):
        called[key] = {names[key], *map(squeezed, aliases)}
    linked = set(zip(map(wording, links.texts), links.linked_keys, strict=True))
    has_lists = lists_candidates(links)
    for row in rows:
        own, right, text = links.linked_keys[row], golds[row][0].key, links.texts[row]
        is_listed = any(gold.key == key_of[id] for gold in golds[row] for id in listed[row])
        shares_name = names[own] and names[own] == names[right]
        is_both = squeezed(text) in called[own] & called[right] or (wording(text), right) in linked
        if has_lists and listed[row] and not is_listed:
            yield "not_a_candidate"
        elif shares_name or is_both:
            yield "namesake"
        else:
            yield "outranked" if is_listed else "other_entity"


def causes_of(review: Review, sample: Sample | None) -> list[Cause]:
    """The causes of the errors that were found, the commonest first."""
    outcome = review.verdicts.outcome
    cause = np.array([_BY_OUTCOME.get(own, "") for own in Outcome], object)[outcome]
    if rows := np.flatnonzero(outcome == Outcome.WRONG_ENTITY).tolist():
        cause[rows] = list(_of_wrong_entities(review, rows))
    found = []
    for name in CAUSES:
        hits = (cause == name) & (sample.sampled if sample else True)
        # An error of which no more was said may have any cause.
        known = is_settled(outcome) & ((outcome != Outcome.WRONG) | hits)
        if hits.any():
            share = share_of(sample, hits, known) if sample else None
            found.append(Cause(name, np.flatnonzero(hits).tolist(), share))
    return sorted(found, key=lambda own: -(own.share.estimate if own.share else len(own.rows)))
