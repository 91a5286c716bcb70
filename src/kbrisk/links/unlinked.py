"""What reviewers said of places without a link: abstentions, and mentions that they marked."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from kbrisk.datasets.formats import Input
from kbrisk.datasets.gold import concerned
from kbrisk.datasets.matching import match_mentions, paired_documents, stated_span
from kbrisk.datasets.verdict_words import WRONG
from kbrisk.documents import NIL, Document, Mention
from kbrisk.io.messages import warn_of
from kbrisk.kb.spellings import is_like
from kbrisk.links.entries import Entry
from kbrisk.links.outcomes import Outcome
from kbrisk.links.table import Links
from kbrisk.links.verdicts import Gold, added_up, is_remark, with_rivals
from kbrisk.text import squeezed

log = logging.getLogger(__name__)

_NAMED = {o.name.lower(): o for o in (Outcome.WRONG_SPAN, Outcome.NOT_A_MENTION, Outcome.UNSURE)}


@dataclass
class Unlinked:
    """A span that the linker gave no entity, and that a file of verdicts lists."""

    document: Document
    start: int
    end: int
    abstention: Mention | None  # the linker's own mention, if it marked the span
    entries: list[Entry]
    # WRONG_ENTITY if `gold` is its entity, and WRONG if it has one that nobody named.
    outcome: Outcome = Outcome.UNCHECKED
    gold: Gold | None = None
    conflict: str | None = None

    @property
    def is_missed(self) -> bool:
        """Whether it should have been linked."""
        return self.outcome in (Outcome.WRONG, Outcome.WRONG_ENTITY)

    @property
    def text(self) -> str:
        """Its words."""
        return self.document.text[self.start : self.end]

    def where(self) -> str:
        """Where it is, for a message."""
        return f"document {self.document.id}, {self.text!r} at {self.start}"


def _in_document(ours: Document, theirs: Document) -> Iterator[tuple[Mention, Mention]]:
    """Each of their mentions, after ours at that place or else a bare span."""
    matches = zip(ours.mentions, match_mentions(ours, theirs), strict=True)
    own = {match.mention.number: mention for mention, match in matches if match}
    spans = {(mention.start, mention.end) for mention in ours.mentions}
    for label in theirs.mentions:
        start, end = span = stated_span(label)
        if mention := own.get(label.number):
            yield mention, label
        elif ours.text == theirs.text or (label.context and "start" in label.extra):
            words = squeezed(theirs.string(label))
            if span not in spans and words and words == squeezed(ours.text[start:end]):
                yield Mention(start, end), label


def _said(label: Mention) -> tuple[Outcome, str | None]:
    word = str(label.extra.get("verdict") or "")
    if word in _NAMED:
        return _NAMED[word], None
    if label.gold and label.gold != NIL:
        return Outcome.WRONG_ENTITY, label.gold
    if word == WRONG:  # that another linker's entity is wrong says nothing of this one's silence
        return Outcome.UNCHECKED if label.entity else Outcome.WRONG, None
    return Outcome.NO_ENTITY if label.gold or word == "right" else Outcome.UNCHECKED, None


def _settle(places: list[Unlinked], links: Links) -> None:
    ids = {id for place in places for e in place.entries if (id := _said(e.mention)[1])}
    keys = links.resolve(ids) if ids else {}
    distinct = sorted({keys[id] for id in ids})
    known = dict(zip(distinct, links.kb.knows(distinct), strict=True))
    alike = dict(zip(distinct, is_like(distinct, links.linked_keys), strict=True))
    strange = []
    for place in places:
        said: list[tuple[Outcome, tuple[Gold, ...], Entry]] = []
        for entry in place.entries:
            outcome, id = _said(entry.mention)
            if id and not known[keys[id]] and (not alike[keys[id]] or is_remark(id, place.text)):
                strange.append(f"{entry.file}, {place.where()}: {id!r}")
                outcome, id = Outcome.UNSURE, None
            if outcome != Outcome.UNCHECKED:
                said.append((outcome, (Gold(id, keys[id]),) if id else (), entry))
        if said:
            place.outcome, golds, place.conflict = added_up(said)
            place.gold = next(iter(golds), None)
    warn_of(strange, "Golds of unlinked mentions are unlike the links' ids, and are not used")
    conflicts = [f"{place.where()}: {place.conflict}" for place in places if place.conflict]
    warn_of(conflicts, "The verdicts on unlinked mentions conflict, and count as unsure")


def _without(file: Input, labels: set[int]) -> Input:
    documents = []
    for document in file.documents:
        left = [mention for mention in document.mentions if mention.number not in labels]
        if left or not document.mentions:
            documents.append(replace(document, mentions=left))
    return replace(file, documents=documents)


def split_unlinked(files: Sequence[Input], links: Links) -> tuple[list[Input], list[Unlinked]]:
    """What some files of verdicts may say of links, and their mentions that are no links."""
    places: dict[tuple[str, int, int], Unlinked] = {}
    rest = []
    for file in files:
        of_links, of_abstentions, of_spans = set[int](), set[int](), set[int]()
        labelled = list(file.documents)
        linked = concerned(labelled, links.documents, file.has_ids)
        for theirs, ours in paired_documents(labelled, linked, file.has_ids):
            abstentions = {m.number: m for m in ours.mentions if not m.entity} if ours else {}
            for own, label in _in_document(ours, theirs) if ours else ():
                if own.entity or not ours:
                    of_links.add(label.number)
                    continue
                (of_abstentions if own.number in abstentions else of_spans).add(label.number)
                new = Unlinked(ours, own.start, own.end, abstentions.get(own.number), [])
                place = places.setdefault((ours.id, own.start, own.end), new)
                place.entries += with_rivals(Entry(-1, label, file.name))
        if of_links or not (of_abstentions or of_spans):
            rest.append(_without(file, of_spans) if of_spans else file)
    found = list(places.values())
    if found:
        _settle(found, links)
        missed = sum(place.is_missed for place in found)
        log.info(f"The verdicts give an entity to {missed:,} mentions that have no link.")
    return rest, found
