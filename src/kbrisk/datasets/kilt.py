"""KILT and GENRE: one mention per record, between [START_ENT] and [END_ENT]."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kbrisk.datasets.reading import Reading, new_document, read_json
from kbrisk.datasets.records import as_score, get
from kbrisk.documents import ANSWERED, NIL, UNANSWERED, Document, Mention
from kbrisk.errors import InputError

NAME = "KILT or GENRE"
SHAPE = '"id", "input", "output"'
HOLDS_LINKS = True

_MARKED = re.compile(r"(.*?)\[START_ENT\](.*?)\[END_ENT\](.*)", re.DOTALL)
_USED = ("input", "output", "candidates")
_IF_PREDICTIONS = (
    "If the answers are a linker's, use --format kilt_answers, or give the gold with --gold."
)


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record has this format's shape."""
    return "mentions" not in record and ("input" in record or "output" in record)


def _unlinked(record: Any, place: str, reading: Reading) -> Document:
    """A record's text and its mention. A file of answers alone takes them from the gold's file."""
    document = new_document(record, place, "", _USED)
    if "input" not in record and (labelled := reading.gold_documents.get(document.id)):
        document.text = labelled.text
        document.mentions = [Mention(label.start, label.end) for label in labelled.mentions]
    elif "input" not in record:
        raise InputError(
            f'{place}: no "input". Add it, or give --gold a file that has the id {document.id!r}.'
        )
    elif marked := _MARKED.fullmatch(get(record, "input", (str,), place)):
        left, string, right = marked[1], marked[2].strip(), marked[3]
        document.text = left + string + right
        if string and "[START_ENT]" not in string + right:
            document.mentions = [Mention(len(left), len(left) + len(string))]
    if len(document.mentions) != 1:
        raise InputError(f'{place}: mark one mention in "input" with [START_ENT] and [END_ENT].')
    return document


def _provenance(
    output: Any, document: Document, place: str, reading: Reading
) -> list[tuple[str | None, float | None]]:
    """The pages that an output lists, with their scores. Their ids go to the document."""
    pages = []
    for page in get(output, "provenance", (list,), place, False) or []:
        title = get(page, "title", (str,), place, False)
        page_id = str(get(page, "wikipedia_id", (str, int), place, False))
        has_id = re.fullmatch("[1-9][0-9]{0,11}", page_id)
        string = document.string(document.mentions[0])
        entity = reading.entity(page_id if has_id and title is None else title, string)
        if entity and has_id:
            document.wiki, document.page_ids[entity] = "enwiki", int(page_id)
        if (score := as_score(page.get("score"), place)) != -math.inf:
            pages.append((entity, score))
    return pages


def _require_gold(output: Any, has_links: bool, place: str, reading: Reading) -> None:
    """An answer is the gold in a data set, but the prediction in a file made for KILT's scorer.

    A data set names the answer's own page, by its title, apart from the candidates.
    """
    if reading.gold_only or reading.format_given or not reading.need_entities:
        return
    titles = [page.get("title") for page in output.get("provenance") or ()]
    is_scored = any(page.get("score") is not None for page in output.get("provenance") or ())
    if not has_links or not (output["answer"] in titles or (is_scored and any(titles))):
        raise InputError(
            f'{place}: "answer" could be the gold or a prediction. {_IF_PREDICTIONS} '
            "If they are the gold, use --format kilt."
        )
    reading.note('"answer" is read as the gold, and the first of the candidates as the link.')


def parse(record: Any, place: str, reading: Reading, answer_is_link: bool = False) -> Document:
    """The document of one record.

    GENRE's scored provenance is the linker's output; failing that, the ranked candidates are.
    The answer is the gold, unless `answer_is_link` or a second file gives that.
    """
    get(record, "id", (str, int), place)
    document = _unlinked(record, place, reading)
    (mention,) = document.mentions
    string = document.string(mention)
    output: Any = next(iter(get(record, "output", (list,), place, False) or []), {})
    answer = (get(output, "answer", (str,), place, False) or "").strip()
    ranked = pages = _provenance(output, document, place, reading)
    scored = any(score is not None for _, score in pages)
    is_empty = not pages and not answer and "provenance" in output  # GENRE found nothing
    if not is_empty and (not pages or (answer and not scored)):  # pages are then the answer's own
        names = get(record, "candidates", (list,), place, False) or []
        written = (get({"candidate": name}, "candidate", (str,), place, False) for name in names)
        ranked = [(reading.entity(name, string), None) for name in written]
    for entity, score in ranked:
        if entity:
            mention.candidates.setdefault(entity, score)
    mention.entity = ranked[0][0] if ranked else None
    gold_is_elsewhere = bool(reading.gold_documents) and not reading.format_given
    if answer_is_link or (gold_is_elsewhere and not scored):
        if answer or ("answer" in output and not pages):  # an empty answer alone is an abstention
            reading.note('"answer" is read as the link.')
            mention.entity = reading.entity(answer, string)
            if not scored:  # the candidates were the linker's input, so it did not rank them
                mention.unranked, mention.candidates = list(mention.candidates), {}
    elif answer and not gold_is_elsewhere:
        mention.gold = reading.gold(answer, string, place)
        _require_gold(output, bool(ranked) or "candidates" in record, place, reading)
        if not (reading.gold_only or reading.format_given or reading.holds_verdicts):
            reading.doubt(mention, ANSWERED)
    if mention.candidates and not scored and (ranked is not pages):
        reading.doubt(mention, UNANSWERED)
    named = mention.gold or mention.entity
    if answer and named and named != NIL and not scored and len(document.page_ids) == 1:
        document.page_ids = {named: next(iter(document.page_ids.values()))}
    return document


def read(path: Path, repairs: Counter[str]) -> Iterator[Document]:
    """The file's records, each as a document with one mention."""
    return read_json(path, parse, repairs)
