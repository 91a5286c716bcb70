"""Putting several files of links together, so that a link which they share counts once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from kbrisk.datasets.formats import Input
from kbrisk.datasets.matching import match_mentions, twins_of
from kbrisk.documents import Document, Mention, spooled
from kbrisk.io.spool import Spool
from kbrisk.links.entries import Entry, Placed
from kbrisk.links.table import Links


@dataclass
class Merged:
    """The documents of several files, and what each file says of their mentions."""

    documents: Spool[Document] = field(default_factory=spooled)
    # By file, its name and each of its labelled mentions beside the one that is kept for it.
    _labels: list[tuple[str, list[tuple[Mention, Mention]]]] = field(default_factory=list)

    def add(self, file: Input) -> None:
        """Add a file's links. Of a span that is linked already, only its verdict is kept."""
        labels, added = [], defaultdict[int, list[Mention]](list)  # by a document's first mention
        twins = twins_of(file.documents, self.documents, by_text=True)
        for theirs, ours in zip(file.documents, twins, strict=True):
            if ours and (more := added.get(ours.mentions[0].number)):
                ours = replace(ours, mentions=ours.mentions + more)
            is_same = ours is not None and ours.text == theirs.text
            in_snippets = any(m.context for d in (ours, theirs) if d for m in d.mentions)
            matches = match_mentions(theirs, ours) if ours and (is_same or in_snippets) else None
            new = []
            for n, mention in enumerate(theirs.mentions):
                match = matches[n] if matches else None
                kept = match.mention if match and match.mention.entity else mention
                if mention.gold or mention.extra.keys() & {"verdict", "drawn", "rivals"}:
                    labels.append((kept, mention))
                new += [mention] * (kept is mention)
            if ours and is_same:
                added[ours.mentions[0].number] += new
            elif new:
                self.documents.append(replace(theirs, mentions=new))
        for document in self.documents.changing() if added else ():
            document.mentions += added.get(document.mentions[0].number, [])
        self._labels.append((file.name, labels))

    def entries(self, links: Links) -> list[list[Entry]]:
        """By file, what it says of the links of these documents."""
        return [
            [Entry(links.row_of(kept), label, name) for kept, label in labels if kept.entity]
            for name, labels in self._labels
        ]


def other_documents(files: Sequence[Placed]) -> list[Input]:
    """What files of verdicts hold of links in other documents.

    Files with scores come first, since a link is kept as the first file has it, and a page's export
    has less of it than its sample.
    """
    found = []
    for placed in files:
        taken = set(placed.changed)
        documents = [
            replace(document, id=f"{document.id} (another text)")
            if document.id in taken
            else document
            for document in placed.elsewhere
            if document.text and any(mention.entity for mention in document.mentions)
        ]
        found += [replace(placed.file, documents=documents)] * bool(documents)

    def lacks_scores(file: Input) -> bool:
        mentions = (mention for document in file.documents for mention in document.mentions)
        return all(score is None for m in mentions for score in m.candidates.values())

    return sorted(found, key=lacks_scores)


def merged(files: Sequence[Input]) -> Merged:
    """The files' documents. One that several have, under any id, is kept once."""
    found = Merged()
    for file in files:
        found.add(file)
    return found
