"""Second opinions: what other linkers made of the same spans."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kbrisk.datasets.formats import Input
from kbrisk.datasets.matching import match_mentions, twins_of
from kbrisk.documents import Document, Mention
from kbrisk.errors import InputError
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.stances import Stance
from kbrisk.ranks import position_among, quantiles

log = logging.getLogger(__name__)

# Linkers that agree on less than this share of so many spans do not use the same ids.
_MIN_AGREEMENT, _ENOUGH_SPANS = 0.02, 30


@dataclass
class Opinions:
    """What one other linker says of each link. All but the name are (links,)."""

    name: str
    stance: np.ndarray
    keys: list[str | None]  # of its entity for the very same span
    ids: list[str | None]  # the same as the audited linker would write it, or else as written
    texts: list[str | None]  # its mention, where that only overlaps
    confidence: np.ndarray  # its score for the same span, as a rank in its file from 0 to 1; or NaN
    documents: Sequence[Document]  # its whole output, with the spans that only it marked

    def summary(self) -> str:
        """A line on how far it agrees."""
        count = np.bincount(self.stance, minlength=len(Stance))
        unknown = count[Stance.UNKNOWN]
        return (
            f"{self.name} agrees on {count[Stance.SAME]:,} links, has another entity for "
            f"{count[Stance.OTHER]:,} and none for {count[Stance.ABSTAINED]:,}, has another span "
            f"for {count[Stance.OVERLAP_SAME] + count[Stance.OVERLAP_OTHER]:,} and no mention for "
            f"{count[Stance.NO_SPAN]:,}"
            + (f", and cannot be compared on {unknown:,}." if unknown else ".")
        )


class _Counterpart(NamedTuple):
    """What the other linker has at the place of a link."""

    stance: Stance  # if its entity is not the link's
    entity: str | None = None
    score: float | None = None
    text: str | None = None  # only if it merely overlaps


def _link(mention: Mention) -> tuple[str | None, float | None]:
    """A mention's entity, and its score for that."""
    return mention.entity, mention.candidates.get(mention.entity or "")


def _in_document(ours: Document, theirs: Document) -> Iterable[_Counterpart]:
    matches = match_mentions(ours, theirs, overlapping=True)
    for mention, match in zip(ours.mentions, matches, strict=True):
        if not mention.entity:
            continue
        if match is None:
            yield _Counterpart(Stance.NO_SPAN if ours.text == theirs.text else Stance.UNKNOWN)
        elif not match.exact:
            text = theirs.string(match.mention)
            yield _Counterpart(Stance.OVERLAP_OTHER, *_link(match.mention), text)
        else:
            stance = Stance.OTHER if match.mention.entity else Stance.ABSTAINED
            yield _Counterpart(stance, *_link(match.mention))


def _counterparts(documents: Sequence[Document], other: Input) -> list[_Counterpart]:
    """One for each link. Refuses a file that is about other documents."""
    found: list[_Counterpart] = []
    counts: Counter[str] = Counter()
    twins = twins_of(documents, other.documents, by_text=True)
    for ours, theirs in zip(documents, twins, strict=True):
        unknown = [_Counterpart(Stance.UNKNOWN) for mention in ours.mentions if mention.entity]
        own = list(_in_document(ours, theirs)) if theirs else unknown
        fault = "have another text there" if theirs else "are not in it"
        counts[fault] += any(counterpart.stance == Stance.UNKNOWN for counterpart in own)
        found += own
    unseen = sum(counterpart.stance == Stance.UNKNOWN for counterpart in found)
    faults = " and ".join(f"{count:,} {fault}" for fault, count in (+counts).items())
    if unseen == len(found):
        raise InputError(
            f"{other.name}: not about the same documents. Of {len(documents):,}, {faults}. The "
            f"first ids are {documents[0].id!r} and {other.documents[0].id!r}. Run both linkers "
            "on the same texts."
        )
    if unseen:
        log.warning(
            f"{other.name}: of the {len(documents):,} documents, {faults}. It gives no opinion on "
            f"{unseen:,} links."
        )
    return found


def require_comparable(other: Input, stances: np.ndarray, example: Sequence[str | None]) -> None:
    """Refuse a linker whose ids cannot be compared, as it would seem to dispute every link.

    `stances` are those on the spans that both linkers linked.
    """
    same, shared = (stances == Stance.SAME).sum(), len(stances)
    if (stances == Stance.UNKNOWN).all() or (
        shared >= _ENOUGH_SPANS and same < _MIN_AGREEMENT * shared
    ):
        raise InputError(
            f"{other.name}: has the same entity for {same:,} of the {shared:,} spans that both "
            f"linkers linked, so its ids seem to be of another kind: {example[0]!r} beside "
            f"{example[1]!r}. Give --kb with a knowledge base that knows both kinds."
        )


def _opinions(
    kb: KnowledgeBase,
    documents: Sequence[Document],
    ours: list[str],
    linked: list[str],
    beside: list[str],
    other: Input,
    name: str,
) -> Opinions:
    found = _counterparts(documents, other)
    written = [counterpart.entity for counterpart in found]
    distinct = sorted({m.entity for d in other.documents for m in d.mentions if m.entity})
    key_of = dict(zip(distinct, kb.resolve(distinct, other.documents, beside), strict=True))
    keys = np.array([key_of.get(id or "") for id in written], object)

    stance = np.array([counterpart.stance for counterpart in found])
    shared, agrees = np.flatnonzero(stance == Stance.OTHER), keys == np.array(linked, object)
    stance[agrees & (stance == Stance.OVERLAP_OTHER)] = Stance.OVERLAP_SAME
    stance[agrees & (stance == Stance.OTHER)] = Stance.SAME
    comparable = kb.comparable(keys[shared].tolist(), [linked[n] for n in shared])
    stance[shared[~comparable]] = Stance.UNKNOWN
    if len(shared):
        require_comparable(other, stance[shared], (written[shared[0]], ours[shared[0]]))

    keys[(stance != Stance.SAME) & (stance != Stance.OTHER)] = None
    ids = np.where(stance == Stance.SAME, np.array(ours, object), np.array(None))
    disputed = np.flatnonzero(stance == Stance.OTHER)
    spelt = kb.spell(keys[disputed].tolist(), [ours[n] for n in disputed])
    ids[disputed] = [id or written[n] for n, id in zip(disputed, spelt, strict=True)]

    scores = np.array([counterpart.score for counterpart in found], float)
    every_score = np.array([_link(m)[1] for d in other.documents for m in d.mentions], float)
    confidence = position_among(np.where(keys.astype(bool), scores, np.nan), quantiles(every_score))
    texts = [counterpart.text for counterpart in found]
    return Opinions(name, stance, keys.tolist(), ids.tolist(), texts, confidence, other.documents)


def _short_names(others: Sequence[Input]) -> list[str]:
    """A distinct name for each other linker: its file's, without folders and endings if it can."""
    paths = [Path(other.name) for other in others]
    for names in (
        [path.name.partition(".")[0] or path.name for path in paths],
        [path.name for path in paths],
        [other.name for other in others],
    ):
        if len(set(names)) == len(names) and not any(n.startswith("the ") for n in names):
            return names
    return [f"linker {number}" for number in range(2, len(others) + 2)]  # documents in memory


def opinions_of(
    kb: KnowledgeBase,
    documents: Sequence[Document],
    ids: list[str],
    linked: list[str],
    candidates: Iterable[str],
    others: Sequence[Input],
) -> list[Opinions]:
    """What each other linker says of the documents' links.

    `ids` has each link's entity as written, `linked` its key, and `candidates` the keys of all the
    links' candidates.
    """
    found, keys = [], list(candidates)
    for other, name in zip(others, _short_names(others), strict=True):
        found.append(_opinions(kb, documents, ids, linked, keys, other, name))
        keys += set(filter(None, found[-1].keys)) - set(keys)
    return found
