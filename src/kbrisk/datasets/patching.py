"""Putting corrections into the records that a file was read from."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from kbrisk.datasets import elevant
from kbrisk.datasets.formats import Input
from kbrisk.datasets.id_lists import as_list
from kbrisk.datasets.originals import Originals, Record
from kbrisk.datasets.synonyms import keys_for, meaning
from kbrisk.documents import Document, Mention
from kbrisk.io.columns import find_columns
from kbrisk.io.csv_output import as_text, from_text
from kbrisk.text import squeezed

# A mention, its new entity or None, and the keys to add to it.
Correction = tuple[Mention, str | None, Mapping[str, Any]]

_ABOUT_ENTITY = re.compile(r"name|(entity|wiki\w*|kb)_?(name|title|label|url|uri|description)")
_OF_ENTITY = ("score", "entity_name")


def _is_about(entity: str, key: str, value: object, columns: Mapping[str, str]) -> bool:
    """Whether a key holds an entity's score, name or address, which another entity has not."""
    if key in columns.values():
        return key in map(columns.get, _OF_ENTITY)
    if meaning(key) in _OF_ENTITY or _ABOUT_ENTITY.fullmatch(squeezed(key)):
        return True
    folder, _, last = str(value).rstrip("/").rpartition("/")
    is_address = "//" in folder and squeezed(unquote(last).replace("_", " ")) == squeezed(entity)
    return is_address and not meaning(key)


def new_keys(new: Mapping[str, Any], record: Mapping[str, Any]) -> Record:
    """New keys, with a prefix if they would otherwise replace something that the record holds."""
    prefix = ""
    while any(record.get(prefix + key) not in (None, "") for key in new):
        prefix += "kbrisk_"
    return {prefix + key: value for key, value in new.items()}


def _entity_key(record: Mapping[str, Any], columns: Mapping[str, str]) -> str:
    keys = keys_for(record, "entity")
    return columns.get("entity", keys[0] if len(keys) == 1 and "entity" not in record else "entity")


def _marks(record: Mapping[str, Any], correction: Correction, columns: Mapping[str, str]) -> Record:
    """The keys to set. What is about the old entity moves aside, and nothing else is replaced."""
    mention, entity, marks = correction
    if entity == mention.entity:
        return new_keys(marks, record)
    stale = {
        key: value
        for key, value in record.items()
        if value not in (None, "") and _is_about(mention.entity or "", str(key), value, columns)
    }
    added = {f"original_{key}": value for key, value in stale.items()} | dict(marks)
    if len(as_list(listed := record.get(_entity_key(record, columns))) or ()) > 1:
        added["original_entities"] = listed
    return dict.fromkeys(stale) | new_keys(added, record)


def corrected_documents(read: Input, corrections: Iterable[Correction]) -> Iterator[Document]:
    """The documents, with copies in the place of the corrected mentions."""
    corrected = {}
    for correction in corrections:
        mention, entity, _ = correction
        extra = mention.extra | _marks(mention.extra, correction, {})
        corrected[mention.number] = replace(mention, entity=entity, extra=extra)
    for document in read.documents:
        yield replace(document, mentions=[corrected.get(m.number, m) for m in document.mentions])


def spelt_like(old: Any, entity: str | None) -> Any:
    """An entity as a number, or as a list, if the old one was that."""
    if isinstance(old, list):
        return [spelt_like(next(iter(old), None), entity)] if entity else []
    is_number = type(old) in (int, float) and entity and entity.isdecimal() and entity[0] != "0"
    return int(str(entity)) if is_number else entity


def _entity_in(row: Record, columns: Mapping[str, str]) -> str:
    return from_text(str(row.get(columns["entity"]) or "")).strip()


def _one_candidate_left(
    rows: list[Record], correction: Correction, columns: Mapping[str, str]
) -> tuple[list[Record], Mapping[str, Any]]:
    """The rows that stay of a corrected mention's, and the marks for them. The others are emptied.

    A rival that stayed would be taken for the link, by any program that picks the best row.
    """
    mention, entity, marks = correction
    if entity == mention.entity or len({_entity_in(row, columns) for row in rows}) == 1:
        return [row for row in rows if _entity_in(row, columns) == mention.entity] or rows, marks
    listed = [[row[columns["entity"]], row.get(columns.get("score", ""))] for row in rows]
    kept = next((row for row in rows if entity and _entity_in(row, columns) == entity), rows[0])
    for name in ("rank", "text", "gold", "verdict"):  # only one of the rows need have them
        filled = (row[columns[name]] for row in rows if row.get(columns.get(name, "")) or 0)
        if name in columns:
            kept[columns[name]] = rows[0][columns[name]] if name == "rank" else next(filled, "")
    for row in (row for row in rows if row is not kept):
        row.clear()
    return [kept], {**marks, "original_entities": json.dumps(listed, ensure_ascii=False)}


def _changes(
    record: Record, correction: Correction, read: Input, originals: Originals, like: Record
) -> Record:
    (mention, entity, marks), columns = correction, originals.columns
    has_it = entity == mention.entity or (columns and entity == _entity_in(record, columns))
    if hasattr(read.module, "corrected"):  # its readers expect its own columns, and no others
        by_reviewer = marks.get("corrected_by") != "auto"
        cells = {} if has_it else read.module.corrected(record, entity, like, by_reviewer)
        return {key: cells[own] for own, key in find_columns(record, {c: c for c in cells}).items()}
    if has_it:
        return new_keys(marks, record)
    changes = _marks(record, correction, columns)
    if read.module is elevant:
        return changes | {"id": entity or "<NIL>"}
    key = _entity_key(record, columns)
    return changes | {key: spelt_like(record.get(key), entity)}


def patch_records(read: Input, corrections: list[Correction]) -> None:
    """Note the changes in the input's `originals`. A record to be left out becomes empty."""
    files, having = read.originals, {}
    if hasattr(read.module, "corrected"):
        wanted = {entity for _, entity, _ in corrections}
        rows = ((_entity_in(row, file.columns), row) for file in files for row in file.records)
        having = {entity: row for entity, row in rows if entity in wanted}
    for mention, entity, marks in sorted(corrections, key=lambda own: list(own[0].written)):
        assert mention.written, "the mention was not read with keep_records"
        originals = files[mention.written[0][0]]
        records = [files[file].to_change(*place) for file, *place in mention.written]
        if len(records) > 1:
            correction = mention, entity, marks
            records, marks = _one_candidate_left(records, correction, originals.columns)
        for record in records:
            like = having.get(entity, {}) if entity else {}
            changes = _changes(record, (mention, entity, marks), read, originals, like)
            if originals.delimiter:  # its other cells are still escaped
                cells = [*record.values(), *like.values()]
                changes = {
                    key: as_text(value) if isinstance(value, str) and value not in cells else value
                    for key, value in changes.items()
                }
            record.update(changes)
