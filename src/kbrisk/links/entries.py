"""Finding the links that the mentions in a file of verdicts are about."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kbrisk.datasets.formats import Input
from kbrisk.datasets.gold import concerned
from kbrisk.datasets.matching import MentionIndex, match_mentions, paired_documents
from kbrisk.documents import Document, Mention
from kbrisk.errors import InputError
from kbrisk.kb.spellings import is_saved_as, may_be_changed
from kbrisk.links.table import Links

_Labels = list[tuple[Mention, Mention]]  # each of our mentions with the file's


class Entry(NamedTuple):
    """A mention in a file of verdicts. It may be sampled and not yet checked."""

    row: int  # the number of its link
    mention: Mention
    file: str


def has_verdict(mention: Mention) -> bool:
    """Whether a reviewer has said anything of a mention."""
    return bool(mention.gold or mention.extra.get("verdict"))


def _is_same_text(ours: Document, theirs: Document, found: int) -> bool:
    if any(mention.context for mention in (*ours.mentions, *theirs.mentions)):
        # Snippets show only part of a text, so the words at each span have to tell.
        spans = {(mention.start, mention.end) for mention in ours.mentions}
        same = found >= sum((mention.start, mention.end) in spans for mention in theirs.mentions)
        return same or any(m.context for m in ours.mentions)  # offsets of joined rows vary
    is_term = found and all(d.string(d.mentions[0]) == d.text for d in (ours, theirs))
    return ours.text == theirs.text or bool(is_term)  # its words have matched


def _may_be_renamed(theirs: Document) -> bool:
    return bool(theirs.mentions and theirs.mentions[0].context and theirs.id[:1].isdecimal())


def _under_changed_id(theirs: Document, numbered: list[Document]) -> _Labels:
    """The rows of a sheet whose document id a spreadsheet took for a number, and changed."""
    index = MentionIndex(ours for ours in numbered if is_saved_as(ours.id, theirs.id))
    found = ((index.find(theirs, label, None), label) for label in theirs.mentions)
    return [(mention, label) for mention, label in found if mention]


@dataclass
class Placed:
    """A file of verdicts, sorted by what they are about."""

    file: Input
    labels: _Labels = field(default_factory=list)
    elsewhere: list[Document] = field(default_factory=list)  # those that the links do not have
    changed: list[str] = field(default_factory=list)  # their ids that the links give another text
    unmatched: int = 0  # verdicts in the links' documents, at spans that have no mention

    def entries(self, links: Links) -> list[Entry]:
        """The file's mentions that are links."""
        return [
            Entry(links.row_of(m), label, self.file.name) for m, label in self.labels if m.entity
        ]

    @property
    def checked_elsewhere(self) -> int:
        """How many links of the other documents have a verdict."""
        mentions = (m for document in self.elsewhere if document.text for m in document.mentions)
        return sum(bool(mention.entity) and has_verdict(mention) for mention in mentions)

    def refusal(self, documents: Sequence[Document]) -> InputError:
        """The error for a file of which no verdict can be used."""
        file = self.file
        if self.changed:
            return InputError(
                f"{file.name}: document {self.changed[0]!r} has another text than the links have. "
                "Verdicts hold only for the text that was checked. Give the links that they were "
                "made for."
            )
        shares_any = len(self.elsewhere) < len(file.documents)
        cause = "no span with the same words" if shares_any else "no document id"
        cause += (
            f" with the links: the first ids are {file.documents[0].id!r} and {documents[0].id!r}"
        )
        cause = cause if file.has_ids else "no term with the links, and has no doc column"
        return InputError(f"{file.name}: is about other documents. It shares {cause}.")


def place(file: Input, documents: Sequence[Document]) -> Placed:
    """Find the mentions of `documents` that a file of verdicts is about."""
    labelled, placed = list(file.documents), Placed(file)
    pairs = paired_documents(labelled, concerned(labelled, documents, file.has_ids), file.has_ids)
    lone = {theirs.id for theirs, ours in pairs if not ours and _may_be_renamed(theirs)}
    changed = (d for d in documents if may_be_changed(d.id)) if lone else ()
    numbered = [d for d in changed if any(is_saved_as(d.id, id) for id in lone)]
    for theirs, ours in pairs:
        labels: _Labels = []
        if ours:
            matches = zip(ours.mentions, match_mentions(ours, theirs), strict=True)
            labels = [(mention, match.mention) for mention, match in matches if match]
            if not _is_same_text(ours, theirs, len(labels)):
                placed.changed.append(ours.id)
                ours, labels = None, []
        elif _may_be_renamed(theirs):
            labels = _under_changed_id(theirs, numbered)
        if ours or labels:
            placed.labels += labels
            matched = {id(label) for _, label in labels}
            placed.unmatched += sum(has_verdict(m) for m in theirs.mentions if id(m) not in matched)
        else:
            placed.elsewhere.append(theirs)
    return placed


def own_entries(links: Links, name: str) -> list[Entry]:
    """The links themselves, which may have gold. `name` is their file's."""
    return [Entry(row, mention, name) for row, mention in enumerate(links.mentions)]
