"""Mentions that a linker may have missed: repeats of its links, and others' spans."""

import logging
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from kbrisk.datasets.matching import has_own_offsets, match_documents, match_mentions
from kbrisk.datasets.spans import PIECE, cuts_word
from kbrisk.documents import Document
from kbrisk.io.csv_output import write_csv
from kbrisk.links.answers import Answers, tagger_trust
from kbrisk.links.opinion_files import Tag, opinion_in
from kbrisk.links.outcomes import Outcome, is_wrong
from kbrisk.links.table import Links
from kbrisk.links.unlinked import Unlinked
from kbrisk.links.verdicts import Verdicts

log = logging.getLogger(__name__)

COLUMNS = ("doc", "start", "end", "mention", "entity", "reasons")
# Below this lie words such as "in" that were linked once, in another document.
_LEAST_SUPPORT = 0.1

Span = tuple[int, int]


@dataclass
class Missed:
    """A span without a link, and what speaks for one."""

    document: Document
    start: int
    end: int
    here: Counter[str] = field(default_factory=Counter)  # its words' links in this document
    anywhere: Counter[str] = field(default_factory=Counter)  # and in the whole file
    unlinked: int = 0  # how often the file has its words without a link
    others: dict[str, str] = field(default_factory=dict)  # by linker, its entity for the span
    tag: Tag | None = None  # if a tagger marks it

    @property
    def mention(self) -> str:
        """Its words."""
        return self.document.text[self.start : self.end]

    @property
    def entity(self) -> str:
        """The one with most votes, if any. The linker itself has one, and breaks ties."""
        own = [id for id, _ in (self.here or self.anywhere).most_common(1)]
        votes = Counter([*own, *self.others.values()])
        return votes.most_common(1)[0][0] if votes else ""

    @property
    def support(self) -> float:
        """One for each other linker, one for a link in this document, a tagger's confidence, and
        the share of its words' occurrences that are linked, by Laplace's rule of succession."""
        linked, tagged = self.anywhere.total(), self.tag.confidence if self.tag else 0
        share = (linked + 1) / (linked + self.unlinked + 2)
        return len(self.others) + bool(self.here) + tagged + share

    def reasons(self) -> Iterator[str]:
        """What speaks for it, in words."""
        for linker, entity in self.others.items():
            yield f"{linker} links it" + f" to {entity}" * (entity != self.entity)
        if self.tag:
            yield f"the tagger marks it as a name ({self.tag.type})"
        if linked := self.anywhere.total():
            here = f"{self.here.total():,} in this document" if self.here else "in other documents"
            yield (
                f"the same words are linked in {linked:,} of their "
                f"{linked + self.unlinked:,} places, {here}"
            )


class _Taken:
    """The parts of a text that some spans cover."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self._spans: list[Span] = []
        for start, end in sorted(spans):
            if self._spans and start < self._spans[-1][1]:
                start, last = self._spans.pop()
                end = max(end, last)
            self._spans.append((start, end))

    def overlaps(self, start: int, end: int) -> bool:
        before = bisect_left(self._spans, (end,))
        return before > 0 and self._spans[before - 1][1] > start

    def add(self, start: int, end: int) -> None:
        insort(self._spans, (start, end))


class _Words:
    """The strings that a file links, to be found again in its texts."""

    def __init__(self, strings: Iterable[str]) -> None:
        self._strings = set(strings)
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for string in self._strings:
            if first := PIECE.match(string):
                self._lengths[first[0]].add(len(string))

    def find(self, text: str) -> Iterator[Span]:
        for piece in PIECE.finditer(text):
            start = piece.start()
            for length in self._lengths.get(piece[0], ()):
                end = start + length
                is_known = end <= len(text) and text[start:end] in self._strings
                if is_known and not cuts_word(text, start, end):
                    yield start, end


def _entities(links: Links, verdicts: Verdicts | None) -> list[str | None]:
    """Each link's entity, as its reviewer corrected it."""
    entities = [mention.entity for mention in links.mentions]
    for row in is_wrong(verdicts.outcome).nonzero()[0].tolist() if verdicts else ():
        assert verdicts
        is_named = verdicts.outcome[row] == Outcome.WRONG_ENTITY and verdicts.golds[row]
        entities[row] = verdicts.golds[row][0].id if is_named else None
    return entities


def _of_other(links: Links, theirs: Sequence[Document]) -> Iterator[tuple[int, Span, str]]:
    """Another linker's links, by the number of our document, in our kind of id if possible."""
    ids = sorted({m.entity for document in theirs for m in document.mentions if m.entity})
    keys = links.kb.resolve(ids, theirs, links.keys)
    own = dict(zip(links.linked_keys, (m.entity for m in links.mentions), strict=True))
    spelt = links.kb.spell(keys, [links.mentions[0].entity or ""] * len(keys))
    ours = {id: own.get(key) or new or id for id, key, new in zip(ids, keys, spelt, strict=True)}
    twins = match_documents(links.documents, theirs, by_text=True)
    for doc, (document, twin) in enumerate(zip(links.documents, twins, strict=True)):
        if twin and twin.text == document.text and has_own_offsets(document):
            pairs = [(mention, mention) for mention in twin.mentions]
        elif twin:
            matches = zip(document.mentions, match_mentions(document, twin), strict=True)
            pairs = [(mention, match.mention) for mention, match in matches if match]
        else:
            continue
        yield from ((doc, (at.start, at.end), ours[m.entity]) for at, m in pairs if m.entity)


def _of_tagger(links: Links, answers: Answers) -> Iterator[tuple[int, Tag]]:
    """A tagger's names, by the number of our document, if it knows the file's kind of mention."""
    if not tagger_trust(answers.tagged_share):
        return
    twins = match_documents(links.documents, answers.read.documents, by_text=True)
    for doc, (document, twin) in enumerate(zip(links.documents, twins, strict=True)):
        if twin and twin.text == document.text and has_own_offsets(document):
            tags = opinion_in(twin, answers.read, answers.author).tags
            yield from ((doc, tag) for tag in tags or ())


def _repeats(document: Document, words: _Words) -> Iterable[Span]:
    """Only a running text has mentions that its file does not list."""
    listed = [(mention.start, mention.end) for mention in document.mentions]
    if has_own_offsets(document) and listed != [(0, len(document.text))]:
        return words.find(document.text)
    return set(words.find(document.text)).intersection(listed)


def find_missed(
    links: Links, verdicts: Verdicts | None = None, unlinked: Sequence[Unlinked] = ()
) -> list[Missed]:
    """The unchecked spans that overlap no link and no likelier one, the likeliest first."""
    documents = links.documents
    anywhere: dict[str, Counter[str]] = defaultdict(Counter)
    here: dict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    entities = _entities(links, verdicts)
    for doc, text, entity in zip(links.doc.tolist(), links.texts, entities, strict=True):
        if entity:
            anywhere[text][entity] += 1
            here[doc, text][entity] += 1
    added = defaultdict(list)
    for place in (place for place in unlinked if place.is_missed):
        added[place.document.id].append((place.start, place.end))
    taken = [
        _Taken([*((m.start, m.end) for m in d.mentions if m.entity), *added.get(d.id, ())])
        for d in documents
    ]

    found: dict[tuple[int, Span], Missed] = {}

    def note(doc: int, span: Span) -> Missed | None:
        if taken[doc].overlaps(*span):
            return None
        return found.setdefault((doc, span), Missed(documents[doc], *span))

    words = _Words(anywhere)
    for doc, document in enumerate(documents):
        for span in _repeats(document, words):
            note(doc, span)
    for other in links.opinions:
        for doc, span, entity in _of_other(links, other.documents):
            if missed := note(doc, span):
                missed.others[other.name] = entity
    for answers in links.answers:
        for doc, tag in _of_tagger(links, answers):
            if missed := note(doc, (tag.start, tag.end)):
                missed.tag = tag
    times = Counter(missed.mention for missed in found.values())
    for (doc, _), missed in found.items():
        text = missed.mention
        missed.here = here.get((doc, text), missed.here)
        missed.anywhere, missed.unlinked = anywhere.get(text, missed.anywhere), times[text]

    checked = {(p.document.id, (p.start, p.end)) for p in unlinked if p.outcome > Outcome.UNSURE}
    likely = (at for at, missed in found.items() if missed.support >= _LEAST_SUPPORT)
    order = sorted(likely, key=lambda at: (-found[at].support, at[1][0] - at[1][1], at))
    listed = []
    for doc, span in order:
        if (documents[doc].id, span) not in checked and not taken[doc].overlaps(*span):
            taken[doc].add(*span)
            listed.append(found[doc, span])
    return listed


def write_missed(missed: list[Missed], out: Path) -> None:
    """Write a row for each, and say how many there are."""
    cells = (
        (m.document.id, m.start, m.end, m.mention, m.entity, "; ".join(m.reasons())) for m in missed
    )
    # Excel needs the mark to see UTF-8.
    write_csv([dict(zip(COLUMNS, row, strict=True)) for row in cells], COLUMNS, out, "utf-8-sig")
    log.info(
        f"{out} lists {len(missed):,} mentions that the linker may have missed, the likeliest "
        "first. To add some, write yes in a new column named verdict, and give the file to "
        "kbrisk apply with --verdicts."
        + " A row without an entity needs the right one instead, in a column named gold."
        * any(not m.entity for m in missed)
    )
