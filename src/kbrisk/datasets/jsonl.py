"""The product's own format: JSON Lines, one document per line."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from kbrisk.datasets.candidates import add_candidates, link_to_first, listed_in, names_of, set_golds
from kbrisk.datasets.id_lists import as_list
from kbrisk.datasets.reading import Reading, new_document, read_json
from kbrisk.datasets.records import as_score, checked, get, offsets, other_keys
from kbrisk.datasets.synonyms import meaning
from kbrisk.documents import BETTER_SCORES, UNSTATED, Document, Mention
from kbrisk.errors import InputError
from kbrisk.io.output import writing

NAME = "kbrisk's JSON"
SHAPE = '"id", "text", "mentions"'

_ID = (str, int)
_LISTS = ("unranked", "other_golds")
_USED = {"start", "end", "entity", "score", "gold", "candidates", "context", "on_gold_span"}
_USED |= set(_LISTS)


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record has this format's shape."""
    return "mentions" in record


def _stated_string(record: dict[str, Any]) -> str | None:
    for name in ("mention", "text"):
        for key, value in record.items():
            if isinstance(value, str) and meaning(key) == name:
                return value
    return None


def _as_gold(value: Any, place: str) -> Any:
    return checked(value, "gold", (*_ID, bool, list), place)


def _add_link(
    record: dict[str, Any], mention: Mention, string: str, place: str, reading: Reading
) -> None:
    listed = listed_in(record, place, reading)
    mention.entity = add_candidates(listed, mention, string, place, reading)
    key = "entity"
    if not reading.gold_only:
        key = reading.key(record, "entity", place, required=reading.need_entities and not listed)
    if type(written := record.get(key)) is str and (id := reading.seen_ids.get(written)):
        mention.entity, reading.states_entities = id, True  # a short way for nearly all of them
    elif (several := as_list(written)) is not None:
        scores = record.get(reading.key(record, "score", place, required=False))
        link_to_first(several, scores, mention, string, place, reading)
        reading.states_entities = True
    elif key in record:
        mention.entity = reading.entity(get(record, key, _ID, place, False), string)
        reading.states_entities = True
    elif listed:
        reading.doubt(mention, UNSTATED)
        if mention.entity:
            reading.take_best_candidate(place)
    if mention.entity and mention.candidates.get(mention.entity) is None:
        score = reading.optional(record, "score", place, as_score)
        reading.set_link(mention, mention.entity, score, string)


def _mention(record: Any, document: Document, place: str, reading: Reading) -> Mention | None:
    checked(record, "mentions", (dict,), place)
    start = get(record, reading.key(record, "start", place), (int,), place)
    end = get(record, reading.key(record, "end", place), (int,), place)
    extra = other_keys(record, _USED)
    if not reading.spans.accepts(document.text, start, end, place, _stated_string(extra)):
        return None
    mention = Mention(start, end, extra=extra)
    if isinstance(bounds := record.get("context"), str | dict):  # the user's own, such as words
        extra["context"] = bounds
    elif bounds:
        mention.context = first, last = offsets(bounds, "context", place)
        if not (0 <= first <= start and end <= last):
            raise InputError(f'{place}: make "context" two offsets around the mention.')
    string = document.text[start:end]
    mention.on_gold_span = get(record, "on_gold_span", (bool,), place, False)
    for key in _LISTS:
        if key in record and (listed := get(record, key, (list,), place, False)):
            setattr(mention, key, [str(checked(id, key, _ID, place)) for id in listed])
    _add_link(record, mention, string, place, reading)
    if (
        mention.entity
        and record.get("gold") == mention.entity
        and mention.entity in reading.seen_ids
    ):
        mention.gold = mention.entity
    elif (gold := reading.optional(record, "gold", place, _as_gold)) is not None:
        if (golds := as_list(gold)) is None:
            mention.gold = reading.gold(gold, string, place)
        else:
            set_golds(golds + mention.other_golds, mention, string, place, reading)
    if mention.extra:
        document.names |= names_of(mention)
    return mention


def parse(record: Any, place: str, reading: Reading) -> Document:
    """The document of one record. `place` names it in errors."""
    document = new_document(record, place, get(record, "text", (str,), place), ["mentions"])
    about = record.get("opinion")
    if reading.holds_verdicts and isinstance(about, dict) and {"format", "by"} <= about.keys():
        raise InputError(
            f"{place}: is an opinion of kbrisk ask, and so neither gold nor a verdict. Give it "
            "with --against."
        )
    if "page_ids" in record and "wiki" in record:
        document.wiki = get(record, "wiki", (str,), place)
        page_ids = get(record, "page_ids", (dict,), place)
        document.page_ids = {entity: get(page_ids, entity, (int,), place) for entity in page_ids}
        del document.extra["wiki"], document.extra["page_ids"]
    mentions = get(record, "mentions", (list,), place, required="mentions" not in record)
    for number, listed in enumerate(mentions or [], 1):
        if mention := _mention(listed, document, f"{place}, mention {number}", reading):
            mention.written = reading.kept("mentions", number - 1)
            document.mentions.append(mention)
    return document


def read(path: Path, repairs: Counter[str]) -> Iterator[Document]:
    """The file's documents."""
    return read_json(path, parse, repairs)


def _mention_record(mention: Mention, document: Document) -> dict[str, Any]:
    extras = mention.extra.get("candidates", {})
    optional = {
        "candidates": [
            {"entity": entity, "score": document.written_score(score), **extras.get(entity, {})}
            for entity, score in mention.candidates.items()
        ],
        "gold": mention.gold,
        "context": mention.context,
        "unranked": mention.unranked,
        "other_golds": mention.other_golds,
    }
    record: dict[str, Any] = {"start": mention.start, "end": mention.end}
    # Without the key, the best candidate or a synonym would be read as the link.
    if mention.entity or mention.candidates or "entity" in map(meaning, mention.extra):
        record["entity"] = mention.entity
    record |= {key: value for key, value in optional.items() if value}
    if mention.on_gold_span is not None:
        record["on_gold_span"] = mention.on_gold_span
    return record | other_keys(mention.extra, _USED - {"context"})


def as_record(document: Document) -> dict[str, Any]:
    """A document as the JSON object that `parse` reads, with the user's own keys."""
    written = document.extra.get("id", document.id)
    record = {
        "id": written if str(written) == document.id else document.id,
        "text": document.text,
        "mentions": [_mention_record(mention, document) for mention in document.mentions],
    }
    if document.wiki and document.page_ids:
        record |= {"wiki": document.wiki, "page_ids": document.page_ids}
    if document.better_scores:
        record[BETTER_SCORES] = document.better_scores
    return record | other_keys(document.extra, record)


def write(lines: Iterable[Any], path: Path) -> None:
    """Write each object as a line of JSON."""
    with writing(path) as file:
        file.writelines(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
