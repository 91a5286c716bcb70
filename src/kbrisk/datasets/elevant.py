"""ELEVANT's articles: a linker's "entity_mentions", gold "labels", or both."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from kbrisk.datasets.gold import add_gold
from kbrisk.datasets.reading import Reading, new_document, read_json
from kbrisk.datasets.records import as_score, checked, get, offsets, other_keys
from kbrisk.documents import NIL, Document, Mention

NAME = "ELEVANT"
SHAPE = '"id", "text", and "entity_mentions" or "labels"'

_USED = ("entity_mentions", "labels", "evaluation_span")
_NO_ID = re.compile(r"DATETIME|QUANTITY|Unknown\w*")  # besides the usual spellings of NIL


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record has this format's shape."""
    labels = record.get("labels")
    first = labels[0] if isinstance(labels, list) and labels else None
    has_labels = isinstance(first, dict) and "entity_id" in first
    return "mentions" not in record and (has_labels or "entity_mentions" in record)


def _entity(written: str | None, string: str, reading: Reading) -> str | None:
    return None if _NO_ID.fullmatch(written or "") else reading.entity(written, string)


def _labels(record: Any, document: Document, place: str, reading: Reading) -> list[Mention]:
    """One mention per labelled span. Labels nest, and a link that matches any level is right."""
    first, last = document.labelled or (0, len(document.text))
    right: dict[tuple[int, int], list[str]] = {}
    for number, label in enumerate(get(record, "labels", (list,), place, False) or [], 1):
        at = f"{place}, label {number}"
        start, end = offsets(get(label, "span", (list,), at), "span", at)
        if reading.spans.accepts(document.text, start, end, at) and first <= start and end <= last:
            written = get(label, "entity_id", (str,), at, False)
            entity = _entity(written, document.text[start:end], reading)
            entities = right.setdefault((start, end), [])
            if entity and entity not in entities:
                entities.append(entity)
    return [
        Mention(*span, next(iter(entities), NIL), other_golds=entities[1:], on_gold_span=True)
        for span, entities in right.items()
    ]


def _link(link: Any, text: str, place: str, reading: Reading) -> Mention | None:
    start, end = offsets(get(link, "span", (list,), place), "span", place)
    if not reading.spans.accepts(text, start, end, place):
        return None
    string = text[start:end]
    mention = Mention(start, end, extra=other_keys(link, ("span", "id", "score", "candidates")))
    entity = _entity(get(link, "id", (str,), place, False), string, reading)
    reading.set_link(mention, entity, as_score(link.get("score"), place), string)
    for candidate in get(link, "candidates", (list,), place, False) or []:  # sorted by id
        if id := _entity(checked(candidate, "candidates", (str,), place), string, reading):
            mention.unranked.append(id)
    return mention


def parse(record: Any, place: str, reading: Reading) -> Document:
    """The document of one record: its links with their gold or, if only that is wanted, the gold.

    The labels' names are left out, since an entity that had one would be known to be a gold one.
    """
    text = get(record, "text", (str,), place)
    document = new_document(record, place, text, _USED)
    if "labels" in record:
        bounds = record.get("evaluation_span") or [0, len(text)]
        document.labelled = offsets(bounds, "evaluation_span", place)
    labelled = replace(document, mentions=_labels(record, document, place, reading))
    links = get(record, "entity_mentions", (list,), place, False) or []
    if reading.gold_only and links:
        reading.note('Only the gold in "labels" is used, and not the linker\'s "entity_mentions".')
    if reading.gold_only or not (links or reading.need_entities):
        return labelled
    for number, link in enumerate(links, 1):
        if mention := _link(link, text, f"{place}, mention {number}", reading):
            mention.written = reading.kept("entity_mentions", number - 1)
            document.mentions.append(mention)
    add_gold(document, labelled)
    return document


def read(path: Path, repairs: Counter[str]) -> Iterator[Document]:
    """The file's documents, with their gold labels for mentions."""
    return read_json(path, parse, repairs)
