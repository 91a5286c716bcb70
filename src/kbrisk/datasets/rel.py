"""REL's responses with their texts: {"id": ..., "text": ..., "response": [...]} per line."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kbrisk.datasets.reading import Reading, new_document, read_json
from kbrisk.datasets.records import as_score, get
from kbrisk.datasets.responses import add_links
from kbrisk.documents import Document, Mention
from kbrisk.errors import InputError

NAME = "REL's responses"
SHAPE = '"text", and a list "response"'
HOLDS_LINKS = True

_FIELDS = ("start", "length", "mention", "title", "confidence")
_OTHERS = ("detection_confidence", "tag")


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record has this format's shape."""
    rows = record.get("response")
    return isinstance(rows, list) and bool(rows) and isinstance(rows[0], list)


def _original(text: str, offset: int) -> int:
    """REL's server counts offsets after it has turned each &amp; into &."""
    for escape in re.finditer("&amp;", text):
        if escape.start() >= offset:
            break
        offset += len("amp;")
    return offset


def _mention(row: Any, text: str, place: str, reading: Reading) -> Mention | None:
    if not isinstance(row, list) or len(row) < 4:
        raise InputError(f"{place}: expected [{', '.join(_FIELDS)}, ...], as REL's API returns it.")
    link = dict(zip(_FIELDS, row, strict=False))
    start, string = get(link, "start", (int,), place), get(link, "mention", (str,), place)
    end = start + get(link, "length", (int,), place)
    if text[start:end] != string:
        start, end = _original(text, start), _original(text, end)
    if not reading.spans.accepts(text, start, end, place, string):
        return None
    mention = Mention(start, end, extra=dict(zip(_OTHERS, row[len(_FIELDS) :], strict=False)))
    title = get(link, "title", (str,), place, False)
    reading.set_link(mention, title, as_score(link.get("confidence"), place), string)
    return mention


def parse(record: Any, place: str, reading: Reading) -> Document:
    """The document of one record."""
    text = get(record, "text", (str,), place)
    document = new_document(record, place, text, ["response", "gold"], need_id=False)
    rows = enumerate(get(record, "response", (list,), place), 1)
    links = [_mention(row, text, f"{place}, mention {number}", reading) for number, row in rows]
    return add_links(document, links, record, place, reading)


def read(path: Path, repairs: Counter[str]) -> Iterator[Document]:
    """The file's documents."""
    return read_json(path, parse, repairs)
