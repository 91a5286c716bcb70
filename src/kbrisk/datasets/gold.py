"""Giving links their gold, from labels or from a second file."""

from collections import Counter
from collections.abc import Iterable, Sequence

from kbrisk.datasets.matching import match_mentions
from kbrisk.datasets.terms import has_made_id, tidied
from kbrisk.datasets.verdict_words import WRONG, gold_from_verdict
from kbrisk.documents import NIL, Document, Mention
from kbrisk.text import squeezed

_REVIEW_KEYS = ("verdict", "drawn")


def concerned(
    labelled: Sequence[Document], linked: Iterable[Document], has_ids: bool
) -> list[Document]:
    """The only linked documents that `paired_documents` could pair."""
    ids = {document.id for document in labelled if has_ids}
    terms = {tidied(document.text) for document in labelled}
    return [
        document
        for document in linked
        if document.id in ids
        or ((not has_ids or has_made_id(document)) and tidied(document.text) in terms)
    ]


def _gold(mention: Mention, label: Mention) -> str | None:
    """The gold that a label gives to the mention at its place."""
    if not label.gold:
        return gold_from_verdict(mention, label.extra.get("verdict"))
    return mention.entity if mention.entity in label.other_golds else label.gold


def _rejects_another_link(mention: Mention, label: Mention) -> bool:
    """A bare no says nothing about an entity other than the one that was judged."""
    is_bare_no = label.gold in (None, NIL) and label.extra.get("verdict") == WRONG
    return is_bare_no and label.entity not in (None, mention.entity)


def add_gold(document: Document, labelled: Document, by_id: bool = False) -> Counter[str]:
    """Give a document's mentions the gold of `labelled`. Counts the "matched" and the "changed".

    With `by_id`, two documents of one mention each match wherever that mention is.
    """
    counts: Counter[str] = Counter()
    labels = [match and match.mention for match in match_mentions(document, labelled)]
    if by_id and len(document.mentions) == len(labelled.mentions) == 1:
        own, stated = (squeezed(d.string(d.mentions[0])) for d in (document, labelled))
        labels = [labelled.mentions[0] if stated in ("", own) else None]
    for mention, label in zip(document.mentions, labels, strict=True):
        if label and _rejects_another_link(mention, label):
            continue
        if label:
            mention.extra |= {key: label.extra[key] for key in _REVIEW_KEYS if key in label.extra}
        if label and (gold := _gold(mention, label)):
            right = [label.gold or gold, *label.other_golds]
            counts.update(matched=1, changed=mention.gold not in (None, gold))
            mention.gold, mention.on_gold_span = gold, True
            mention.other_golds = [entity for entity in right if entity != gold]
        elif labelled.labelled and labelled.text == document.text:
            first, last = labelled.labelled
            mention.on_gold_span = False if first <= mention.start and mention.end <= last else None
    if labelled.wiki and document.wiki in (None, labelled.wiki):
        document.wiki, document.page_ids = labelled.wiki, labelled.page_ids | document.page_ids
    return counts
