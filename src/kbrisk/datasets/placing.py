"""Moving and adding mentions in the records that a file was read from."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from kbrisk.datasets import elevant
from kbrisk.datasets.formats import Input
from kbrisk.datasets.matching import stated_span
from kbrisk.datasets.originals import Originals, Record
from kbrisk.datasets.patching import new_keys, spelt_like
from kbrisk.datasets.synonyms import keys_for, meaning
from kbrisk.documents import Document, Mention
from kbrisk.io.csv_output import as_text

_UNKNOWN_TYPE = "Unknown"


class Placement(NamedTuple):
    """A span for a link that has a wrong one, or else for a new link."""

    document: Document
    start: int
    end: int
    entity: str
    marks: Mapping[str, Any]  # keys to add
    link: Mention | None = None

    @property
    def text(self) -> str:
        """The words at the span."""
        return self.document.text[self.start : self.end]

    @property
    def beside(self) -> Mention | None:
        """The link, or the nearest mention. In snippets, only one whose snippet holds the span."""

        def holds(mention: Mention) -> bool:
            first, last = mention.context or (0, self.end)
            return first <= self.start and self.end <= last

        near = filter(holds, [self.link] if self.link else self.document.mentions)
        return min(
            near, key=lambda m: (m.start > self.start, abs(m.start - self.start)), default=None
        )


def obstacle(placement: Placement, columns: Mapping[str, str] | None) -> str | None:
    """Why a file cannot hold a span, if so. `columns` are those of a table that stays one."""
    if placement.beside is None and any(m.context for m in placement.document.mentions):
        return "the span reaches beyond its snippet"
    if columns and not (columns.keys() >= {"start", "end"} or columns.keys() >= {"left", "right"}):
        return "a table of terms has no spans. Name a .jsonl file to keep them"
    if columns and placement.beside is None:
        return "the table has no row for its document"
    return None


def _words(record: Mapping[str, Any], placement: Placement) -> Record:
    """The new values of those keys of a JSON mention that state its words."""
    stating = (key for key in record if meaning(str(key)) in ("mention", "text"))
    return {key: placement.text for key in stating if isinstance(record[key], str)}


def placed_document(
    document: Document, mentions: list[Mention], placements: Iterable[Placement]
) -> Document:
    """A copy with the placements. `mentions` are its own, as they were corrected."""
    own = dict(zip(map(id, document.mentions), mentions, strict=True))
    added = []
    for placement in placements:
        _, start, end, entity, marks, link = placement
        if link:
            extra = own[id(link)].extra
            extra = extra | _words(extra, placement)
            extra = {key: value for key, value in extra.items() if key not in ("start", "end")}
            extra |= new_keys(marks, extra)
            own[id(link)] = replace(own[id(link)], start=start, end=end, extra=extra)
        else:
            context = placement.beside.context if placement.beside else None
            added.append(Mention(start, end, entity=entity, context=context, extra=dict(marks)))
    return replace(document, mentions=[*own.values(), *added])


def _key(record: Mapping[str, Any], name: str) -> str:
    return name if name in record else next(iter(keys_for(record, name)), name)


def _json_span(record: Mapping[str, Any], placement: Placement, is_elevant: bool) -> Record:
    """The keys that put a mention like this one at the span."""
    if is_elevant:
        return {"span": [placement.start, placement.end]}
    offsets = {_key(record, "start"): placement.start, _key(record, "end"): placement.end}
    return offsets | _words(record, placement)


def place_in_json(read: Input, originals: Originals, placements: Iterable[Placement]) -> None:
    """Change our JSON or ELEVANT's in place. A new mention has its keys spelt like the others."""
    is_elevant = read.module is elevant
    listed = "entity_mentions" if is_elevant else "mentions"
    record_of = dict(zip(map(id, read.documents), originals.records, strict=True))
    like = next(m.written or {} for d in read.documents for m in d.mentions if m.entity)
    key = "id" if is_elevant else _key(like, "entity")
    for placement in placements:
        if placement.link and (record := placement.link.written):
            record |= _json_span(record, placement, is_elevant) | new_keys(placement.marks, record)
            continue
        new = _json_span(like, placement, is_elevant)
        new[key] = spelt_like(like.get(key), placement.entity)
        if placement.beside and placement.beside.context:
            new["context"] = list(placement.beside.context)
        whole = record_of[id(placement.document)]
        whole[listed] = [*(whole.get(listed) or []), new | dict(placement.marks)]


def _cells(placement: Placement, beside: Mention, columns: Mapping[str, str]) -> Record:
    """The cells that put a row at the span, if it was that of `beside`."""
    text, start, end = placement.document.text, placement.start, placement.end
    shift = stated_span(beside)[0] - beside.start
    cells: Record = {"start": start + shift, "end": end + shift, "mention": placement.text}
    if beside.context:
        cells |= {"left": text[beside.context[0] : start], "right": text[end : beside.context[1]]}
    return {columns[name]: cell for name, cell in cells.items() if name in columns}


def place_in_table(originals: Originals, placements: Iterable[Placement]) -> None:
    """Change the rows in place. A new row follows its neighbour's, and has none of its cells."""
    columns = originals.columns

    def written(cells: Record) -> Record:
        is_escaped = bool(originals.delimiter)
        return {k: as_text(c) if is_escaped and isinstance(c, str) else c for k, c in cells.items()}

    for placement in placements:
        beside = placement.beside
        assert beside and beside.written is not None, "`obstacle` refuses it"
        rows = originals.candidate_rows.get(id(beside.written), [beside.written])
        rows, cells = list(filter(None, rows)), written(_cells(placement, beside, columns))
        if placement.link:
            for row in rows:
                row |= cells | new_keys(placement.marks, row)
            continue
        shared = {columns["doc"]: rows[0][columns["doc"]]}
        cells |= written({columns["text"]: placement.document.text} if "text" in columns else {})
        entity = spelt_like(rows[0].get(columns["entity"]), placement.entity)
        cells |= written({columns["entity"]: entity}) | new_keys(placement.marks, {})
        new = dict.fromkeys(rows[0]) | shared | cells
        originals.added.setdefault(id(rows[-1]), []).append(new)


def place_in_pubtator(read: Input, lines: list[str], placements: Iterable[Placement]) -> None:
    """Change the lines in place. A new mention has its entity's type, if the file tells that."""
    types: dict[str | None, set[str]] = defaultdict(set)
    for mention in (m for document in read.documents for m in document.mentions):
        for key in (mention.entity, None):
            types[key].add(mention.extra["type"])
    passages = {line.lstrip("\ufeff").partition("|")[0].strip(): n for n, line in enumerate(lines)}
    ending = "\r\n" if lines[0].endswith("\r\n") else "\n"
    added = defaultdict(list)
    for placement in placements:
        span = [str(placement.start), str(placement.end), placement.text.replace("\t", " ")]
        for number in (placement.link.written or {})["lines"] if placement.link else ():
            id, _, _, _, *rest = lines[number - 1].split("\t")
            lines[number - 1] = "\t".join([id, *span, *rest])
        if placement.link:
            continue
        kinds, beside = types.get(placement.entity) or types[None], placement.beside
        kind = min(kinds) if len(kinds) == 1 else _UNKNOWN_TYPE
        cells = [placement.document.id, *span, kind, " ".join(placement.entity.split())]
        number = passages[placement.document.id]
        if beside and beside.written and beside.start <= placement.start:
            number = beside.written["lines"][-1] - 1
        added[number].append("\t".join(cells))
    for number, new in added.items():  # within that line's item, so that the numbers still hold
        lines[number] = ending.join([lines[number].rstrip("\r\n"), *new, ""])
