"""Finding the links that the mentions in a file of verdicts are about."""

import logging
from typing import NamedTuple

from kbrisk.datasets.formats import Input
from kbrisk.datasets.gold import concerned
from kbrisk.datasets.matching import MentionIndex, match_mentions, paired_documents
from kbrisk.documents import Document, Mention
from kbrisk.errors import InputError
from kbrisk.kb.spellings import is_saved_as, may_be_changed
from kbrisk.links.table import Links

log = logging.getLogger(__name__)

_Labels = list[tuple[Mention, Mention]]  # each of our mentions with the file's


class Entry(NamedTuple):
    """A mention in a file of verdicts. It may be sampled and not yet checked."""

    row: int  # the number of its link
    mention: Mention
    file: str


def _require_same_text(ours: Document, theirs: Document, found: int, file: str) -> None:
    if any(mention.context for mention in (*ours.mentions, *theirs.mentions)):
        # Snippets show only part of a text, so the words at each span have to tell.
        spans = {(mention.start, mention.end) for mention in ours.mentions}
        same = found >= sum((mention.start, mention.end) in spans for mention in theirs.mentions)
        same |= any(mention.context for mention in ours.mentions)  # offsets of joined rows vary
    else:
        is_term = found and all(d.string(d.mentions[0]) == d.text for d in (ours, theirs))
        same = ours.text == theirs.text or bool(is_term)  # its words have matched
    if not same:
        raise InputError(
            f"{file}: document {ours.id!r} has another text than the links have. Verdicts hold "
            "only for the text that was checked. Give the links that they were made for."
        )


def _may_be_renamed(theirs: Document) -> bool:
    return bool(theirs.mentions and theirs.mentions[0].context and theirs.id[:1].isdecimal())


def _under_changed_id(theirs: Document, numbered: list[Document]) -> _Labels:
    """The rows of a sheet whose document id a spreadsheet took for a number, and changed."""
    index = MentionIndex(ours for ours in numbered if is_saved_as(ours.id, theirs.id))
    found = ((index.find(theirs, label, None), label) for label in theirs.mentions)
    return [(mention, label) for mention, label in found if mention]


def entries_of(file: Input, links: Links) -> list[Entry]:
    """The file's mentions that are links. Refuses one that is about something else."""
    labelled = list(file.documents)
    linked = concerned(labelled, links.documents, file.has_ids)
    pairs = paired_documents(labelled, linked, file.has_ids)
    lone = {theirs.id for theirs, ours in pairs if not ours and _may_be_renamed(theirs)}
    changed = (d for d in links.documents if may_be_changed(d.id)) if lone else ()
    numbered = [d for d in changed if any(is_saved_as(d.id, id) for id in lone)]
    entries, unmatched = [], 0
    for theirs, ours in pairs:
        labels: _Labels = []
        if ours:
            matches = zip(ours.mentions, match_mentions(ours, theirs), strict=True)
            labels = [(mention, match.mention) for mention, match in matches if match]
            _require_same_text(ours, theirs, len(labels), file.name)
        elif _may_be_renamed(theirs):
            labels = _under_changed_id(theirs, numbered)
        entries += [Entry(links.row_of(m), label, file.name) for m, label in labels if m.entity]
        matched = {id(label) for _, label in labels}
        unmatched += sum(
            bool(m.gold or m.extra.get("verdict")) for m in theirs.mentions if id(m) not in matched
        )
    if not entries:
        cause = "no span with the same words" if any(d for _, d in pairs) else "no document id"
        cause += (
            f" with the links: the first ids are {file.documents[0].id!r} and "
            f"{links.documents[0].id!r}"
        )
        cause = cause if file.has_ids else "no term with the links, and has no doc column"
        raise InputError(f"{file.name}: is about other documents. It shares {cause}.")
    if unmatched:
        log.warning(f"{file.name}: {unmatched:,} verdicts match no link, and are not used.")
    return entries


def own_entries(links: Links, name: str) -> list[Entry]:
    """The links themselves, which may have gold. `name` is their file's."""
    return [Entry(row, mention, name) for row, mention in enumerate(links.mentions)]
