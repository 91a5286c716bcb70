"""A table with one mention or candidate per row: as text, as a workbook, or as records."""

import datetime
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from pathlib import Path
from types import ModuleType
from typing import Any

from kbrisk.datasets.candidates import (
    PARALLEL_SCORES,
    add_candidates,
    link_to_first,
    listed_in,
    names_of,
    set_golds,
)
from kbrisk.datasets.id_lists import as_list, from_cell
from kbrisk.datasets.originals import WrittenRow
from kbrisk.datasets.reading import Reading
from kbrisk.datasets.records import Records, checked
from kbrisk.datasets.sheet_columns import Layout, NoSheet, layout_of, merit
from kbrisk.datasets.sheet_rows import (
    CandidateRows,
    Row,
    is_totals,
    restore_offsets,
    restore_whole_ids,
)
from kbrisk.datasets.snippets import at_offsets
from kbrisk.datasets.synonyms import NAMES, meaning
from kbrisk.datasets.terms import numbered, term_id, tidied
from kbrisk.documents import BETTER_SCORES, HIGHER, Document, Mention, Snippet, from_snippets
from kbrisk.errors import InputError
from kbrisk.io.csv_output import from_text
from kbrisk.io.text_files import Rows, Table, decode_lines, named_rows, opened, split_table
from kbrisk.io.workbooks import workbook_table
from kbrisk.kb.spellings import is_destroyed

NAME = "a sheet"
SHAPE = '"mention", "entity"; with "doc", "left", "right", or "doc", "text", "start", "end"'
HOLDS_LINKS = True
UNNAMED = re.compile(r"unnamed column \d+")  # what a column without a heading is called here

_READ = set(NAMES) - {"entity_name", "rank", "verdict", "drawn"}  # those stay in `Mention.extra`
_CLEAR_HEADER = 4  # columns of ours
_SHOWN = 50  # rows, by which a refusal suggests columns
_MAX_PADDED = 200_000_000  # characters in all the texts that are rebuilt around offsets


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record is a row of such a table."""
    names = {meaning(key) for key in record}
    return "mentions" not in record and ("mention" in names or {"start", "end"} <= names)


def _id(row: Row, column: str, reading: Reading) -> str:
    """An entity's id. One that a spreadsheet has destroyed is left out, and reported."""
    id = row.text(column)
    # In a sheet of verdicts, the link that a row is about tells what its entity was.
    is_recoverable = not (reading.need_entities or reading.gold_only) and id == row.text("entity")
    if is_destroyed(id) and not is_recoverable:
        fault = f"{row.place}: a spreadsheet has made {id!r} of it. Format the column as text."
        reading.pass_over(column, InputError(fault))
        return ""
    return id


def _add_candidates(row: Row, link: Mention, string: str, reading: Reading) -> None:
    cells = {key: from_cell(row.cells.get(key)) for key in ("candidates", *PARALLEL_SCORES)}
    try:
        if cells["candidates"] is None:
            raise InputError(f'{row.place}: write a list, such as [["Q1", 0.9], ["Q2", 0.1]].')
        add_candidates(listed_in(cells, row.place, reading), link, string, row.place, reading)
    except InputError as error:
        reading.pass_over("candidates", error)


def _own_cells(row: Row) -> dict[str, Any]:
    """The cells that we have no place for."""
    cells = {}
    for column, cell in row.cells.items():
        if column not in _READ and cell is not None and cell != "":
            if isinstance(cell, datetime.date | datetime.time | datetime.timedelta):
                cell = str(cell)
            if isinstance(cell, str):
                cell = from_text(cell.strip() if column in ("verdict", "drawn") else cell)
            cells[column] = cell
    return cells


def _link_fields(row: Row, string: str, layout: Layout, reading: Reading) -> dict[str, Any]:
    link = Mention(0, 0, extra=_own_cells(row))
    if row.cells.get("candidates"):
        _add_candidates(row, link, string, reading)
    if (listed := as_list(row.cells.get("entity"))) is None:
        score = row.score(layout.score, reading)
        reading.set_link(link, _id(row, "entity", reading), score, string)
    else:
        scores = as_list(row.cells.get("score"))
        link_to_first(listed, scores, link, string, row.place, reading)
        if scores is None:
            reading.set_link(link, link.entity, row.score(layout.score, reading), string)
    if (golds := as_list(row.cells.get("gold"))) is None:
        link.gold = reading.gold(_id(row, "gold", reading), string, row.place)
    else:
        set_golds(golds, link, string, row.place, reading)
    return {
        "entity": link.entity,
        "candidates": link.candidates,
        "gold": link.gold,
        "extra": link.extra,
        "written": row.written,
    } | ({"other_golds": link.other_golds} if link.other_golds else {})


def _from_whole_text(id: str, rows: list[Row], layout: Layout, reading: Reading) -> Document:
    document = Document(id, rows[0].text("text"), [])
    for row in rows:
        if row.text("text") not in ("", document.text):
            raise InputError(
                f"{row.place}: document {id!r} has another text at {rows[0].place}. "
                "Give each text its own doc."
            )
        start, end = row.span()
        if reading.accepts_span(document.text, start, end, row.place, row.text("mention")):
            fields = _link_fields(row, document.text[start:end], layout, reading)
            document.mentions.append(Mention(start, end, **fields))
    return document


def _from_spans(id: str, rows: list[Row], layout: Layout, reading: Reading) -> Document:
    """A document without a text, whose labels are for another file's mentions."""
    return Document(
        id, "", [Mention(*r.span(), **_link_fields(r, "", layout, reading)) for r in rows]
    )


def _snippet(row: Row, layout: Layout, reading: Reading) -> Snippet:
    string = row.text("mention")
    if not string.strip():
        raise InputError(f"{row.place}: mention is empty. Fill it in on every row.")
    fields = _link_fields(row, string, layout, reading)
    if "start" in row.cells and "end" in row.cells:
        with suppress(InputError):  # the columns may be about something else
            fields["extra"]["start"], fields["extra"]["end"] = row.span()
    return row.text("left"), string, row.text("right"), fields


def _tidied(snippets: list[Snippet]) -> list[Snippet]:
    return [(tidied(a), tidied(b), tidied(c), fields) for a, b, c, fields in snippets]


def _from_terms(id: str, rows: list[Row], layout: Layout, reading: Reading) -> Document:
    snippets = [_snippet(row, layout, reading) for row in rows]
    (_, written, right, fields), *more = snippets
    if more or right:
        return from_snippets(id, _tidied(snippets))
    term = written.strip()
    return Document(id, term, [Mention(0, len(term), **fields)])


def _from_snippets(
    rows: dict[str, list[Row]], layout: Layout, reading: Reading
) -> Iterator[Document]:
    unplaced, room = [], _MAX_PADDED
    for id, group in rows.items():
        snippets = [_snippet(row, layout, reading) for row in group]
        document = None
        if any("start" in row.cells and "end" in row.cells for row in group):
            extras = [fields["extra"] for *_, fields in snippets]
            spans = [(extra["start"], extra["end"]) for extra in extras if "start" in extra]
            if len(spans) == len(group) and (length := max(end for _, end in spans)) <= room:
                room -= max(0, length)
                document = at_offsets(id, snippets, spans) or at_offsets(
                    id, _tidied(snippets), spans
                )
            if not document:
                unplaced.append(id)
        yield document or from_snippets(id, _tidied(snippets))
    if unplaced:
        reading.warnings.append(
            f"{reading.name}: start and end do not fit the rows of {len(unplaced):,} documents, "
            f"such as {unplaced[0]!r}. Their offsets count through their rows joined together."
        )


def _grouped(rows: list[Row], layout: Layout, reading: Reading) -> dict[str, list[Row]]:
    """The rows by their document or, without one, by their term."""
    by_id: dict[str, list[Row]] = {}
    for row in rows:
        if layout.has_terms and not any(row.text(c).strip() for c in ("mention", "entity", "gold")):
            reading.repairs["Rows without a mention and an entity, which are left out"] += 1
            continue
        id = tidied(row.text("doc")) if reading.has_ids else term_id(row.text("mention"))
        if not id:
            raise InputError(f"{row.place}: doc is empty. Fill it in on every row.")
        by_id.setdefault(id, []).append(row)
    return by_id


def _built(by_id: dict[str, list[Row]], layout: Layout, reading: Reading) -> Iterator[Document]:
    if layout.has_terms or "text" in layout.required or "mention" not in layout.required:
        build = _from_whole_text if "text" in layout.required else _from_spans
        build = _from_terms if layout.has_terms else build
        return (build(id, rows, layout, reading) for id, rows in by_id.items())
    if "left" not in layout.required and reading.need_entities:
        reading.warn(
            f"{reading.name}: has no text around its mentions, so none is used or shown. Add "
            "the columns left and right, or the whole document as text."
        )
    return _from_snippets(by_id, layout, reading)


def _pieces(rows: Iterable[Row], layout: Layout, reading: Reading) -> Iterator[list[Row]]:
    """All the rows at once, or about `rows_at_once` of them without cutting a document."""
    piece: list[Row] = []
    column, count = "doc" if "doc" in layout.keys else "mention", 0
    for _, adjacent in groupby(rows, lambda row: row.cells.get(column)):
        for row in adjacent:
            piece.append(row)
            reading.require_few(count := count + 1)
        if reading.rows_at_once and len(piece) >= reading.rows_at_once:
            yield piece
            piece = []
    yield piece


def _placed_documents(
    rows: Iterable[Row], layout: Layout, reading: Reading
) -> Iterator[tuple[str, Document]]:
    candidates = CandidateRows(layout.score, layout.has_terms, bool(layout.dialect))
    repeats: Counter[str] = Counter()
    for piece in _pieces(rows, layout, reading):
        if layout.dialect:
            piece = layout.dialect.links_in(piece, reading)
        by_id = _grouped(piece, layout, reading)
        for column in ("entity", "gold"):
            restore_whole_ids(piece, column, reading)
        for column in ("start", "end"):
            restore_offsets(piece, column)
        reading.direction.state(row.cells.get(BETTER_SCORES) for row in piece)
        candidates.merge(by_id, reading)
        if not reading.has_ids:
            id_at = {row.place: (id, row) for id, own in by_id.items() for row in own}
            in_order = filter(None, (id_at.get(row.place) for row in piece))
            by_id = {numbered(id, repeats): [row] for id, row in in_order}
        for document in _built(by_id, layout, reading):
            first = by_id[document.id][0]
            if type(first.cells.get("doc")) is int:
                document.extra["id"] = first.cells["doc"]
            for mention in document.mentions:
                document.names |= names_of(mention)
                # In a ranking of ours, `name` is the entity's. Elsewhere it could be anything's.
                if mention.entity and "risk" in mention.extra and "name" in mention.extra:
                    document.names.setdefault(mention.entity, str(mention.extra["name"]))
            yield first.place, document


def _documents(rows: Iterable[Row], layout: Layout, reading: Reading) -> Iterator[Document]:
    reading.dialects = [layout.dialect] if layout.dialect else []
    reading.has_ids = "doc" in layout.keys or hasattr(layout.dialect, "GIVES_IDS")
    reading.own_columns = [
        name
        for name in layout.names
        if (name not in layout.keys or name == "rank") and not UNNAMED.fullmatch(name)
    ]
    if layout.dialect:
        reading.direction.state([HIGHER])
    elif layout.has_terms and not (reading.holds_verdicts or reading.gold_only):
        reading.note("The mentions are read as terms, without a text around them.")
    if reading.originals:
        reading.originals.columns = layout.keys
    return reading.distinct(_placed_documents(rows, layout, reading))


def _from_table(table: Table, reading: Reading) -> Iterator[Document]:
    if not table.header:
        return iter([])
    if len(table.header) < 2 and (reading.need_entities or not merit(table.header, reading)):
        raise NoSheet(f"{reading.name}: no line near the top is the header of a sheet.")
    header = [column or f"unnamed column {n}" for n, column in enumerate(table.header, 1)]

    def peek() -> list[Any]:
        with suppress(InputError):  # it may be no table at all
            return [cells for _, cells in islice(table.rows, _SHOWN)]
        return []

    layout = layout_of(header, peek, f"{reading.name}, line {table.line}", reading)
    names, originals = layout.names, reading.originals
    if originals:
        originals.delimiter, originals.rows = table.delimiter, [WrittenRow(table.line, header)]

    def kept(line: int, cells: Iterable[Any]) -> dict[str, Any] | None:
        if originals:
            originals.records.append(dict(zip(header, cells, strict=False)))
            originals.by_line[line] = originals.records[-1]
        return originals.records[-1] if originals else None

    def without_totals() -> Rows:
        words = next(name for name in ("mention", "text", "start") if name in layout.required)
        second = next(name for name in ("doc", "entity", words) if name in names)
        needed = names.index(second), names.index(words)
        for line, cells in table.rows:
            if originals:
                originals.rows.append(WrittenRow(line, cells))
            if is_totals(cells, *needed):
                reading.note(f"Line {line} holds totals, and is no mention.")
                kept(line, cells)
            else:
                yield line, cells

    found = named_rows(replace(table, rows=without_totals()), names, layout.required, reading.name)
    rows = (Row(f"{reading.name}, line {n}", cells, kept(n, cells.values())) for n, cells in found)
    return _documents(rows, layout, reading)


def from_lines(lines: Iterable[str], reading: Reading) -> Iterator[Document]:
    """The documents of a CSV or TSV file."""
    return _from_table(split_table(lines, reading.name, partial(merit, reading=reading)), reading)


def from_workbook(stream: Any, reading: Reading, max_bytes: int) -> Iterator[Document]:
    """The documents of an .xlsx file."""
    of_header = partial(merit, reading=reading)
    table = workbook_table(stream, reading.name, of_header, _CLEAR_HEADER, max_bytes)
    return _from_table(table, reading)


def from_records(records: Records, reading: Reading, is_even: bool = False) -> Iterator[Document]:
    """The documents of rows that are objects. If `is_even`, the first has all of the columns."""
    found = ((place, checked(record, "row", (dict,), place)) for place, record in records)
    head = list(islice(found, _SHOWN if is_even else None))
    header = list(dict.fromkeys(chain.from_iterable(record for _, record in head)))

    def peek() -> list[Any]:
        return [list(map(record.get, header)) for _, record in head[:_SHOWN]]

    layout = layout_of(header, peek, reading.name, reading)
    names = dict(zip(header, layout.names, strict=True))
    rows = (
        Row(place, {names[key]: cell for key, cell in row.items()}, reading.kept(row))
        for place, row in chain(head, found)
    )
    return _documents(rows, layout, reading)


def read(
    path: Path, repairs: Counter[str], dialect: ModuleType | None = None
) -> Iterator[Document]:
    """The documents of a CSV, TSV or .xlsx file."""
    reading = Reading(str(path), gold_only=True, repairs=repairs)
    reading.dialects = [dialect] if dialect else []
    with opened(path, str(path), sys.maxsize - 1) as stream:
        if path.suffix.lower() == ".xlsx":
            documents = list(from_workbook(stream, reading, sys.maxsize))
        else:
            documents = list(from_lines(decode_lines(stream, str(path)), reading))
    reading.finish(documents)
    reading.log()
    return iter(documents)
