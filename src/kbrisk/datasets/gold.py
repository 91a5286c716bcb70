"""Giving links their gold, from labels or from a second file."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from kbrisk.datasets.matching import match_mentions, paired_documents
from kbrisk.datasets.reading import Reading
from kbrisk.datasets.terms import has_made_id, tidied
from kbrisk.datasets.verdict_words import WRONG, gold_from_verdict
from kbrisk.documents import NIL, Document, Mention
from kbrisk.errors import InputError
from kbrisk.io.spool import Spool, changing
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


def is_labelled(mention: Mention) -> bool:
    """Whether it has a gold or a verdict."""
    return bool(mention.gold or mention.extra.get("verdict"))


def join_gold(documents: Spool[Document], by_id: bool, gold: Reading, reading: Reading) -> None:
    """Give an input's documents the gold of `reading.gold_documents`, which `gold` has read."""
    counts: Counter[str] = Counter()
    gold_name, theirs = gold.name, list(reading.gold_documents.values())
    ours, labels_of = concerned(theirs, documents, gold.has_ids), defaultdict(list)
    for labelled, twin in paired_documents(theirs, ours, gold.has_ids):
        if twin:
            labels_of[twin.id].append(labelled)
    for document in changing(documents):
        for labelled in labels_of.get(document.id, ()):
            counts.update(add_gold(document, labelled, by_id), documents=1)
    if not counts["matched"]:
        ids = f"{documents[0].id!r} and {next(iter(reading.gold_documents))!r}"
        raise InputError(
            f"{gold_name}: no gold mention matches one of {reading.name}. "
            + (
                f"They share {counts['documents']:,} document ids, but no span with the same "
                "words. Check that both have the same texts, and count offsets alike."
                if counts["documents"]
                else f"They share no document id: their first are {ids}. Give both the same ids."
            )
        )
    mentions = sum(len(document.mentions) for document in documents)
    labels = sum(is_labelled(m) for d in reading.gold_documents.values() for m in d.mentions)
    reading.notes.append(
        f"{counts['matched']:,} of {mentions:,} mentions match one of the {labels:,} "
        f"gold mentions in {gold_name}."
    )
    if counts["changed"]:
        reading.warnings.append(
            f"{gold_name} overrules the gold that {counts['changed']:,} mentions already had."
        )
