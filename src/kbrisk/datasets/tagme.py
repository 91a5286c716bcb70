"""The responses of TagMe and of WAT, which have one shape, beside the text that was sent."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kbrisk.datasets.reading import Reading, new_document, read_json
from kbrisk.datasets.records import as_score, get, other_keys
from kbrisk.datasets.responses import add_links, response_of
from kbrisk.datasets.spans import from_utf16
from kbrisk.documents import Document, Mention
from kbrisk.errors import InputError

NAME = "TagMe's or WAT's responses"
SHAPE = '"text", and "annotations" with "rho"'
HOLDS_LINKS = True

_USED = ("start", "end", "spot", "id", "title", "rho")


def _annotations(record: Any) -> Any:
    return response_of(record).get("annotations", record.get("response"))


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record has this format's shape."""
    listed = _annotations(record)
    first = listed[0] if isinstance(listed, list) and listed else None
    return "mentions" not in record and isinstance(first, dict) and bool({"rho", "spot"} & {*first})


def parse(record: Any, place: str, reading: Reading) -> Document:
    """The document of one record. A link without a title has its page id for an entity."""
    if (text := get(record, "text", (str,), place, False)) is None:
        raise InputError(f'{place}: a response has no text. Add the one that was sent, as "text".')
    used = ["annotations", "response", "gold"]
    document = new_document(record, place, text, used, need_id=False)
    document.wiki = (get(response_of(record), "lang", (str,), place, False) or "en") + "wiki"
    annotations = get({"annotations": _annotations(record)}, "annotations", (list,), place)
    code_points = from_utf16(text)
    links: list[Mention | None] = []
    for number, annotation in enumerate(annotations, 1):
        at = f"{place}, mention {number}"
        first, last = get(annotation, "start", (int,), at), get(annotation, "end", (int,), at)
        start, end = code_points(first), code_points(last)
        spot = get(annotation, "spot", (str,), at, False)
        if text[start:end] != spot and text[first:last] == spot:  # already converted
            start, end = first, last
        mention = None
        if reading.spans.accepts(text, start, end, at, spot):
            mention = Mention(start, end, extra=other_keys(annotation, _USED))
            page_id = get(annotation, "id", (int,), at, False)
            title = get(annotation, "title", (str,), at, False) or page_id
            # A title that comes with its page id is a real one, even if it is "None".
            string = str(title) if page_id else text[start:end]
            reading.set_link(mention, title, as_score(annotation.get("rho"), at), string)
            reading.note("The score is read from 'rho'.")
            if mention.entity and page_id and page_id > 0:
                document.page_ids[mention.entity] = page_id
        links.append(mention)
    return add_links(document, links, record, place, reading)


def read(path: Path, repairs: Counter[str]) -> Iterator[Document]:
    """The file's documents."""
    return read_json(path, parse, repairs)
