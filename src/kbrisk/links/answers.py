"""Answers: what the models of `kbrisk ask` found about each link.

They are no further linkers. They cast no vote, and no estimate compares the links with them.
"""

import logging
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, expit

from kbrisk.datasets.formats import Input
from kbrisk.datasets.matching import match_mentions, twins_of
from kbrisk.documents import Document, Mention
from kbrisk.errors import InputError
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.opinion_files import (
    LLM,
    NO_MENTION,
    Author,
    DocumentOpinion,
    Finding,
    Numbers,
    Tag,
    opinion_in,
    read_opinion,
)
from kbrisk.links.stances import Stance
from kbrisk.ranks import position_among, quantiles

log = logging.getLogger(__name__)

LEAD = "_lead"  # ends the name of an entity's number less the highest among the other entities
# The share of a file's spans that a tagger marks, where it starts to count and where it does fully.
_NO_TRUST, _FULL_TRUST = 0.25, 0.5


def tagger_trust(tagged_share: np.ndarray | float) -> np.ndarray:
    """From 0 to 1. A tagger that marks few of a file's spans does not know its kind of mention."""
    return np.clip((tagged_share - _NO_TRUST) / (_FULL_TRUST - _NO_TRUST), 0, 1)


def llm_trust(options: np.ndarray, agrees: np.ndarray) -> float:
    """From 0 to 1: the weight of the evidence that an LLM's choices of a candidate are no guesses.

    A question does not show the link, so a guess among some `options` hits it with a chance of one
    in so many. A model that knows hits it at the rate of right links, which may be any. This is the
    posterior probability of the second, from even odds.
    """
    as_guesses = np.log(np.where(agrees, 1, options - 1) / options).sum()
    return float(expit(betaln(agrees.sum() + 1, (~agrees).sum() + 1) - as_guesses))


@dataclass
class Answers:
    """What one opinion file says of each link. Arrays and lists are (links,)."""

    read: Input
    author: Author
    # Of the encoder or the LLM. It is UNKNOWN unless the link's own entity was weighed at its span.
    stance: np.ndarray
    keys: list[str | None]  # of the entity that it prefers to the link's
    names: dict[str, str]  # by key, those that the file gives
    numbers: dict[str, np.ndarray]  # of the link's entity; NaN where there is none
    ranks: dict[str, np.ndarray]  # the same, from 0 to 1 among the links that the file is about
    # Of the tagger: SAME, OVERLAP_OTHER, NO_SPAN or UNKNOWN. It knows no entities.
    tagged: np.ndarray
    texts: list[str | None]  # the name that it marks, where that only overlaps
    tagged_share: float  # of the links that the file is about, those whose very span it marks
    llm_trust: float

    def summary(self) -> str:
        """A line on what the models found."""
        count = np.bincount(self.stance, minlength=len(Stance))
        judged, agreed = len(self.stance) - count[Stance.UNKNOWN], count[Stance.SAME]
        about = f"{judged:,} of the {len(self.stance):,} links"
        if self.author.kind == LLM:
            said = f"{self.author.llm} answered on {about}, and disputes {judged - agreed:,}."
            doubt = " It agrees about as often as guesses would, so it counts for little."
            return said + doubt * (self.llm_trust < 1 / 3)
        said = f"{self.read.name} has findings on {about}."
        if (self.tagged != Stance.UNKNOWN).any():
            said += f" Its tagger marks {(self.tagged == Stance.SAME).sum():,} of the spans."
            said += " That is too few for it to count." * (not tagger_trust(self.tagged_share))
        return said


def _ending_last(first: Tag, second: Tag) -> Tag:
    return first if first.end > second.end else second


class _Tags:
    """A document's tags, to look spans up in."""

    def __init__(self, opinion: DocumentOpinion) -> None:
        self._text, self._is_tagged = opinion.document.text, opinion.tags is not None
        tags = sorted(opinion.tags or [])
        self._spans = {(tag.start, tag.end) for tag in tags}
        self._starts = [tag.start for tag in tags]
        self._furthest = list(accumulate(tags, _ending_last))

    def on(self, span: Mention) -> tuple[Stance, str | None]:
        """How the tagger stands to a span, and any other name that it marks there."""
        if not self._is_tagged:
            return Stance.UNKNOWN, None
        if (span.start, span.end) in self._spans:
            return Stance.SAME, None
        before = bisect_left(self._starts, span.end)
        if before and (tag := self._furthest[before - 1]).end > span.start:
            return Stance.OVERLAP_OTHER, self._text[tag.start : tag.end]
        return Stance.NO_SPAN, None


def _numbers_of(finding: Finding, id: str) -> Numbers:
    """One entity's numbers, with their leads."""
    numbers = dict(finding.entities[id])
    for name, value in finding.entities[id].items():
        others = [own[name] for key, own in finding.entities.items() if key != id and name in own]
        if others:
            numbers[name + LEAD] = value - max(others)
    return numbers


class _Whole:
    """What an opinion file is like as a whole, so that any part of the links is judged alike."""

    def __init__(self, read: Input) -> None:
        values: dict[str, list[float]] = defaultdict(list)
        self.ids: set[str] = set()
        self.names: dict[str, str] = {}
        tagged = np.zeros(len(Stance), int)
        options, agrees = [], []
        for opinion in read_opinion(read):
            tags = _Tags(opinion)
            for finding in opinion.findings:
                self.ids.update(finding.entities)
                self.names |= finding.names
                tagged[tags.on(finding.mention)[0]] += 1
                link = next(iter(finding.entities), None)
                if finding.entity and len(finding.entities) > 1:
                    options.append(len(finding.entities))
                    agrees.append(finding.entity == link)
                for name, value in (
                    finding.span | (_numbers_of(finding, link) if link else {})
                ).items():
                    values[name].append(value)
        self.llm_trust = llm_trust(np.array(options), np.array(agrees, bool))
        self.usual = {name: quantiles(np.array(own)) for name, own in values.items()}
        self.tagged_share = tagged[Stance.SAME] / max(tagged.sum() - tagged[Stance.UNKNOWN], 1)


class _Place(NamedTuple):
    """What an opinion file has at the place of a link."""

    finding: Finding | None = None
    tagged: Stance = Stance.UNKNOWN
    text: str | None = None


def _in_document(ours: Document, opinion: DocumentOpinion) -> Iterator[_Place]:
    theirs, tags = opinion.document, _Tags(opinion)
    by_span = {(own.mention.start, own.mention.end): own for own in opinion.findings}
    spans: Iterable[Mention | None] = ours.mentions
    if ours.text != theirs.text:
        spans = (match.mention if match else None for match in match_mentions(ours, theirs))
    for mention, span in zip(ours.mentions, spans, strict=True):
        if mention.entity:
            yield _Place(by_span.get((span.start, span.end)), *tags.on(span)) if span else _Place()


def _places(documents: Sequence[Document], read: Input, author: Author) -> Iterator[_Place]:
    """One for each link. Refuses a file that is about other documents."""
    is_shared = False
    twins = twins_of(documents, read.documents, by_text=True)
    for ours, theirs in zip(documents, twins, strict=True):
        if theirs:
            is_shared = True
            yield from _in_document(ours, opinion_in(theirs, read, author))
        else:
            yield from (_Place() for mention in ours.mentions if mention.entity)
    if not is_shared:
        raise InputError(
            f"{read.name}: not about the same documents. The first ids are {documents[0].id!r} "
            f"and {read.documents[0].id!r}. Run kbrisk ask on these links."
        )


def _stance(finding: Finding, key: str, key_of: Mapping[str, str]) -> Stance:
    if finding.entity:
        return Stance.SAME if key_of[finding.entity] == key else Stance.OTHER
    return Stance.NO_SPAN if finding.span.get(NO_MENTION) else Stance.ABSTAINED


def answers_in(
    read: Input,
    author: Author,
    kb: KnowledgeBase,
    documents: Sequence[Document],
    linked: Sequence[str],
    beside: Sequence[str],
) -> Answers:
    """What an opinion file says of the documents' links.

    `linked` has each link's key, and `beside` the keys of all the links' candidates.
    """
    whole, count = _Whole(read), len(linked)
    ids = sorted(whole.ids)
    key_of = dict(zip(ids, kb.resolve(ids, documents, beside), strict=True))
    stance, tagged = np.full((2, count), Stance.UNKNOWN, np.int8)
    keys: list[str | None] = [None] * count
    texts = []
    numbers = {name: np.full(count, np.nan) for name in whole.usual}
    for row, (finding, tagged[row], text) in enumerate(_places(documents, read, author)):
        texts.append(text)
        if not finding:
            continue
        found = dict(finding.span)
        if own := next((id for id in finding.entities if key_of[id] == linked[row]), None):
            stance[row] = _stance(finding, linked[row], key_of)
            found |= _numbers_of(finding, own)
        if stance[row] == Stance.OTHER:
            keys[row] = key_of[finding.entity or ""]
        for name in found.keys() & numbers.keys():
            numbers[name][row] = found[name]
    if (stance == Stance.UNKNOWN).all():
        log.warning(
            f"{read.name}: was asked about other spans or entities, and judges none of these "
            "links' entities. Run kbrisk ask on these links, with the same --kb."
        )
    return Answers(
        read,
        author,
        stance,
        keys,
        {key_of[id]: name for id, name in whole.names.items() if id in key_of},
        numbers,
        {name: position_among(values, whole.usual[name]) for name, values in numbers.items()},
        tagged,
        texts,
        float(whole.tagged_share),
        whole.llm_trust,
    )
