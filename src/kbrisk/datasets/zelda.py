"""ZELDA's benchmarks: gold only, as parallel lists of spans, titles and page ids."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kbrisk.datasets.reading import Reading, new_document, read_json
from kbrisk.datasets.records import checked, get, offsets
from kbrisk.documents import NIL, Document, Mention
from kbrisk.errors import InputError

NAME = "ZELDA"
SHAPE = '"id", "text", "index", "wikipedia_titles"'

_LISTS = ("index", "wikipedia_titles", "wikipedia_ids")


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record has this format's shape."""
    return "mentions" not in record and "index" in record and "wikipedia_titles" in record


def parse(record: Any, place: str, reading: Reading) -> Document:
    """The document of one record."""
    # The published WIKI set has a span outside its text, and must be usable unchanged.
    reading.skip_bad_spans = True
    text = get(record, "text", (str,), place)
    document = new_document(record, place, text, _LISTS)
    document.wiki, document.labelled = "enwiki", (0, len(text))
    spans, titles = (get(record, key, (list,), place) for key in _LISTS[:2])
    page_ids = get(record, "wikipedia_ids", (list,), place, False) or [None] * len(spans)
    if not len(spans) == len(titles) == len(page_ids):
        raise InputError(f"{place}: {', '.join(_LISTS)} differ in length. Make them parallel.")
    for number, (span, title, page_id) in enumerate(zip(spans, titles, page_ids, strict=True), 1):
        at = f"{place}, mention {number}"
        start, end = offsets(span, "index", at)
        if reading.spans.accepts(text, start, end, at):
            title = checked(title, "wikipedia_titles", (str,), at)
            # A title that comes with its page id is a real one, even if it is "None".
            gold = reading.gold(title, title if page_id else text[start:end], at)
            document.mentions.append(Mention(start, end, gold, on_gold_span=True))
            if gold and gold != NIL and page_id is not None:
                document.page_ids[gold] = checked(page_id, "wikipedia_ids", (int,), at)
    return document


def read(path: Path, repairs: Counter[str]) -> Iterator[Document]:
    """The file's documents."""
    return read_json(path, parse, repairs)
