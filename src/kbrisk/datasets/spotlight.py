"""DBpedia Spotlight's responses to /annotate, in which every value is a string."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kbrisk.datasets.reading import Reading, new_document, read_json
from kbrisk.datasets.records import as_score, get, other_keys
from kbrisk.datasets.responses import add_links, response_of
from kbrisk.datasets.spans import from_utf16
from kbrisk.documents import Document, Mention

NAME = "DBpedia Spotlight's responses"
SHAPE = '"@text", "Resources"'
HOLDS_LINKS = True

_USED = ("@offset", "@surfaceForm", "@URI", "@similarityScore")


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record has this format's shape."""
    return "mentions" not in record and bool({"@text", "Resources"} & response_of(record).keys())


def parse(record: Any, place: str, reading: Reading) -> Document:
    """The document of one record. A response without "Resources" found nothing."""
    response = response_of(record)
    text = get(response, "@text", (str,), place, False)
    text = get(record, "text", (str,), place) if text is None else text
    used = ["@text", "Resources", "response", "gold"]
    document = new_document(record, place, text, used, need_id=False)
    resources = get(response, "Resources", (list, dict), place, False) or []
    code_points = from_utf16(text)
    links: list[Mention | None] = []
    for number, resource in enumerate([resources] if type(resources) is dict else resources, 1):
        at = f"{place}, mention {number}"
        string = str(get(resource, "@surfaceForm", (str, int), at))
        offset = get(resource, "@offset", (int,), at)
        start = code_points(offset)
        if not text.startswith(string, start) and offset <= len(text):
            start = offset if text.startswith(string, offset) else start  # already converted
        mention = None
        if reading.spans.accepts(text, start, start + len(string), at, string):
            mention = Mention(start, start + len(string), extra=other_keys(resource, _USED))
            score = as_score(resource.get("@similarityScore"), at)
            reading.set_link(mention, get(resource, "@URI", (str,), at), score, string)
            reading.note("The score is read from '@similarityScore'.")
        links.append(mention)
    return add_links(document, links, record, place, reading)


def read(path: Path, repairs: Counter[str]) -> Iterator[Document]:
    """The file's documents."""
    return read_json(path, parse, repairs)
