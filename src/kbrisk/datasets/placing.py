"""Moving and adding mentions in the records that a file was read from."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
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


def placed_document(document: Document, placements: Iterable[Placement]) -> Document:
    """A copy with the placements."""
    own = {mention.number: mention for mention in document.mentions}
    added = []
    for placement in placements:
        _, start, end, entity, marks, link = placement
        if link:
            extra = own[link.number].extra
            extra = extra | _words(extra, placement)
            extra = {key: value for key, value in extra.items() if key not in ("start", "end")}
            extra |= new_keys(marks, extra)
            own[link.number] = replace(own[link.number], start=start, end=end, extra=extra)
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


def place_in_json(read: Input, placements: Sequence[Placement]) -> None:
    """Note the changes to our JSON or ELEVANT's. A new mention is spelt like the others."""
    if not placements:
        return
    files, is_elevant = read.originals, read.module is elevant
    wanted = {placement.document.id for placement in placements}
    records = ((file, number) for file in files for number in range(len(file.records)))
    pairs = zip(read.documents, records, strict=True)
    record_of = {document.id: record for document, record in pairs if document.id in wanted}
    part, *place = next(m.written[0] for d in read.documents for m in d.mentions if m.entity)
    like = files[part].records[place[0]][place[1]][place[2]]
    key = "id" if is_elevant else _key(like, "entity")
    for placement in placements:
        if placement.link:
            part, *place = placement.link.written[0]
            record = files[part].to_change(*place)
            record |= _json_span(record, placement, is_elevant) | new_keys(placement.marks, record)
            continue
        new = _json_span(like, placement, is_elevant)
        new[key] = spelt_like(like.get(key), placement.entity)
        if placement.beside and placement.beside.context:
            new["context"] = list(placement.beside.context)
        file, number = record_of[placement.document.id]
        listed = "entity_mentions" if is_elevant else "mentions"
        file.append_to(number, listed, new | dict(placement.marks))


def _cells(placement: Placement, beside: Mention, columns: Mapping[str, str]) -> Record:
    """The cells that put a row at the span, if it was that of `beside`."""
    text, start, end = placement.document.text, placement.start, placement.end
    shift = stated_span(beside)[0] - beside.start
    cells: Record = {"start": start + shift, "end": end + shift, "mention": placement.text}
    if beside.context:
        cells |= {"left": text[beside.context[0] : start], "right": text[end : beside.context[1]]}
    return {columns[name]: cell for name, cell in cells.items() if name in columns}


def _as_written(cells: Record, file: Originals) -> Record:
    is_escaped = bool(file.delimiter)
    return {k: as_text(c) if is_escaped and isinstance(c, str) else c for k, c in cells.items()}


def place_in_table(read: Input, placements: Sequence[Placement]) -> None:
    """Note the changes to a table. A new row follows its neighbour's, and has none of its cells."""
    for placement in placements:
        beside = placement.beside
        assert beside and beside.written, "`obstacle` refuses it"
        file = read.originals[beside.written[0][0]]
        rows = {number: row for _, number in beside.written if (row := file.to_change(number))}
        columns = file.columns
        cells = _as_written(_cells(placement, beside, columns), file)
        if placement.link:
            for row in rows.values():
                row |= cells | new_keys(placement.marks, row)
            continue
        first = rows[min(rows)]
        given = {columns["entity"]: spelt_like(first.get(columns["entity"]), placement.entity)}
        given |= {columns["text"]: placement.document.text} if "text" in columns else {}
        cells |= _as_written(given, file) | new_keys(placement.marks, {})
        new = dict.fromkeys(first) | {columns["doc"]: first[columns["doc"]]} | cells
        file.new_rows.setdefault(max(rows), []).append(new)


def _last_passages(files: list[Originals], ids: set[str]) -> dict[str, tuple[int, int]]:
    """The file and the number of the last line of some documents' text."""
    return {
        id: (part, number)
        for part, file in enumerate(files)
        for number, line in enumerate(file.lines, 1)
        if (id := line.lstrip("\ufeff").partition("|")[0].strip()) in ids
    }


def place_in_pubtator(read: Input, placements: Sequence[Placement]) -> None:
    """Note the changed lines. A new mention has its entity's type, if the file tells that."""
    if not placements:
        return
    files, types = read.originals, defaultdict[str | None, set[str]](set)
    for mention in (m for document in read.documents for m in document.mentions):
        for key in (mention.entity, None):
            types[key].add(mention.extra["type"])
    passages = _last_passages(files, {placement.document.id for placement in placements})
    added = defaultdict(list)
    for placement in placements:
        span = [str(placement.start), str(placement.end), placement.text.replace("\t", " ")]
        for part, number in placement.link.written if placement.link else ():
            id, _, _, _, *rest = files[part].line(number).split("\t")
            files[part].changed_lines[number] = "\t".join([id, *span, *rest])
        if placement.link:
            continue
        kinds, beside = types.get(placement.entity) or types[None], placement.beside
        kind = min(kinds) if len(kinds) == 1 else _UNKNOWN_TYPE
        cells = [placement.document.id, *span, kind, " ".join(placement.entity.split())]
        after = passages[placement.document.id]
        if beside and beside.written and beside.start <= placement.start:
            after = beside.written[-1]
        added[after].append("\t".join(cells))
    for (part, number), new in added.items():  # as part of that line, so that the numbers hold
        file = files[part]
        ending = "\r\n" if file.lines[0].endswith("\r\n") else "\n"
        file.changed_lines[number] = ending.join([file.line(number).rstrip("\r\n"), *new, ""])
