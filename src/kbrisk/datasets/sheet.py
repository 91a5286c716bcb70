"""A table with one mention or candidate per row: as text, as a workbook, or as records."""

import datetime
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice, starmap
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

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
    Mend,
    Row,
    is_totals,
    mend_for_ids,
    mend_for_offsets,
)
from kbrisk.datasets.snippets import at_offsets
from kbrisk.datasets.synonyms import NAMES, meaning
from kbrisk.datasets.terms import numbered, term_id, tidied
from kbrisk.documents import (
    BETTER_SCORES,
    HIGHER,
    Document,
    Mention,
    Snippet,
    Written,
    from_snippets,
)
from kbrisk.errors import InputError
from kbrisk.io.csv_output import from_text
from kbrisk.io.spool import Spool, rough_size
from kbrisk.io.text_files import Rows, Table, decode_lines, named_rows, opened, split_table
from kbrisk.io.workbooks import workbook_table
from kbrisk.kb.spellings import is_destroyed
from kbrisk.progress import progress

NAME = "a sheet"
SHAPE = '"mention", "entity"; with "doc", "left", "right", or "doc", "text", "start", "end"'
HOLDS_LINKS = True
UNNAMED = re.compile(r"unnamed column \d+")  # what a column without a heading is called here

_READ = set(NAMES) - {"entity_name", "rank", "verdict", "drawn"}  # those stay in `Mention.extra`
_CLEAR_HEADER = 4  # columns of ours
_SHOWN = 50  # rows, by which a refusal suggests columns
# Characters in all the texts that are rebuilt around offsets: at first, and with each row.
_MAX_PADDED, _PADDED_PER_ROW = 200_000_000, 2000

_Groups = Iterable[tuple[str, list[Row]]]  # each document's id and rows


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
        "lowest": link.lowest,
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
    groups: _Groups, layout: Layout, reading: Reading
) -> Iterator[tuple[Row, Document]]:
    unplaced, room = [], _MAX_PADDED
    for id, group in groups:
        room += _PADDED_PER_ROW * len(group)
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
        yield group[0], document or from_snippets(id, _tidied(snippets))
    if unplaced:
        reading.warnings.append(
            f"{reading.name}: start and end do not fit the rows of {len(unplaced):,} documents, "
            f"such as {unplaced[0]!r}. Their offsets count through their rows joined together."
        )


@dataclass
class Gathered:
    """The rows of all of a table's files. A document's may lie anywhere among them."""

    layout: Layout
    first_file: str
    rows: Spool[Row] = field(default_factory=partial(Spool, Row.size))

    def require_alike(self, layout: Layout, file: str) -> None:
        """Refuse another file's layout unless its columns mean the same. It may have more."""
        own = self.layout
        is_alike = (own.required, own.dialect) == (layout.required, layout.dialect)
        is_alike &= ("doc" in own.keys) == ("doc" in layout.keys)
        if not is_alike or own.keys | layout.keys != layout.keys | own.keys:
            raise InputError(
                f"{file}: has the columns {', '.join(layout.keys.values())}, but "
                f"{self.first_file} has {', '.join(own.keys.values())}. Give all parts the same."
            )
        own.score = own.score if "score" in own.keys else layout.score
        own.keys = own.keys | layout.keys


def _gather(rows: Iterable[Row], layout: Layout, reading: Reading) -> None:
    table = reading.table = reading.table or Gathered(layout, reading.name)
    table.require_alike(layout, reading.name)
    reading.dialects = [layout.dialect] if layout.dialect else []
    reading.has_ids = "doc" in layout.keys or hasattr(layout.dialect, "GIVES_IDS")
    reading.own_columns += [
        name
        for name in layout.names
        if (name not in layout.keys or name == "rank") and not UNNAMED.fullmatch(name)
        if name not in reading.own_columns
    ]
    if reading.originals:
        reading.originals.columns = layout.keys
    last_text = None
    for row in progress(rows, "rows"):
        if "text" in row.cells:  # a document's rows share one copy
            text = row.cells["text"]
            row.cells["text"] = last_text = last_text if text == last_text else text
        row.number = len(table.rows)
        table.rows.append(row)
        reading.require_few(row.number + 1)


def _grouping(rows: Spool[Row], keys: Iterable[str | None]) -> Callable[[], _Groups]:
    """What goes through the rows of each key, in the order in which the keys first come.

    `keys` has one for each row, or None for a row that is left out.
    """
    numbers: dict[str | None, int] = {None: 0}
    group = np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), int)
    order = np.argsort(group, kind="stable")[np.sum(group == 0) :]
    sizes, names = np.bincount(group)[1:].tolist(), list(filter(None, numbers))
    if (np.diff(order) < 0).any():
        rows, order = Spool(Row.size, rows.taken(order)), np.arange(len(order))

    def groups() -> _Groups:
        found = rows.taken(order)
        return ((name, list(islice(found, n))) for name, n in zip(names, sizes, strict=True))

    return groups


def _as_written(rows: Iterable[Row]) -> Iterator[Row]:
    """The rows in their table's order."""
    kept, numbers = Spool(Row.size), []
    for row in rows:
        kept.append(row)
        numbers.append(row.number)
    return kept.taken(np.argsort(numbers))


def _mended(rows: Spool[Row], layout: Layout, reading: Reading) -> Spool[Row]:
    """The rows that hold links, without what other programs have done to their cells."""
    if dialect := layout.dialect:
        subjects = (row.text("doc").strip() or row.text("mention") or " " for row in rows)
        groups = _grouping(rows, subjects)()
        links = chain.from_iterable(dialect.links_in(own, reading) for _, own in groups)
        rows = Spool(Row.size, _as_written(links))
    mends: dict[str, Mend | None]
    mends = {c: mend_for_ids(rows, c, reading) for c in ("entity", "gold") if c in layout.keys}
    mends |= {c: mend_for_offsets(rows, c) for c in ("start", "end") if c in layout.keys}
    if needed := [(column, mend) for column, mend in mends.items() if mend]:
        for row in rows.changing():
            for column, mend in needed:
                if cell := row.cells.get(column):
                    row.cells[column] = mend(cell)
    return rows


def _document_id(row: Row, layout: Layout, reading: Reading) -> str | None:
    """The id of a row's document or, without one, of its term. None if the row is left out."""
    if layout.has_terms and not any(row.text(c).strip() for c in ("mention", "entity", "gold")):
        reading.repairs["Rows without a mention and an entity, which are left out"] += 1
        return None
    id = tidied(row.text("doc")) if reading.has_ids else term_id(row.text("mention"))
    if not id:
        raise InputError(f"{row.place}: doc is empty. Fill it in on every row.")
    return id


def _by_document(rows: Spool[Row], layout: Layout, reading: Reading) -> _Groups:
    """Each document's rows, one for each mention."""
    grouped = _grouping(rows, (_document_id(row, layout, reading) for row in rows))
    candidates = CandidateRows(layout.score, layout.has_terms, bool(layout.dialect))
    groups = grouped()
    if candidates.are_found((own for _, own in grouped()), reading):
        groups = ((id, list(candidates.merged(own, reading))) for id, own in groups)
    if reading.has_ids:
        return groups
    repeats: Counter[str] = Counter()
    terms = _as_written(row for _, own in groups for row in own)
    return ((numbered(term_id(row.text("mention")), repeats), [row]) for row in terms)


def _built(groups: _Groups, layout: Layout, reading: Reading) -> Iterator[tuple[Row, Document]]:
    """Each document, after its first row."""
    if layout.has_terms or "text" in layout.required or "mention" not in layout.required:
        build = _from_whole_text if "text" in layout.required else _from_spans
        build = _from_terms if layout.has_terms else build
        return ((rows[0], build(id, rows, layout, reading)) for id, rows in groups)
    if "left" not in layout.required and reading.need_entities:
        reading.warn(
            f"{reading.name}: has no text around its mentions, so none is used or shown. Add "
            "the columns left and right, or the whole document as text."
        )
    return _from_snippets(groups, layout, reading)


def _placed(first: Row, document: Document) -> tuple[str, Document]:
    if type(first.cells.get("doc")) is int:
        document.extra["id"] = first.cells["doc"]
    for mention in document.mentions:
        document.names |= names_of(mention)
        # In a ranking of ours, `name` is the entity's. Elsewhere it could be anything's.
        if mention.entity and "risk" in mention.extra and "name" in mention.extra:
            document.names.setdefault(mention.entity, str(mention.extra["name"]))
    return first.place, document


def gathered_documents(reading: Reading) -> Iterator[Document]:
    """The documents of the rows that the `gather_` functions were given, if any."""
    table, reading.table = reading.table, None
    if not table:
        return iter([])
    layout = table.layout
    if layout.dialect:
        reading.direction.state([HIGHER])
    elif layout.has_terms and not (reading.holds_verdicts or reading.gold_only):
        reading.note("The mentions are read as terms, without a text around them.")
    rows = _mended(table.rows, layout, reading)
    if BETTER_SCORES in layout.keys:
        reading.direction.state(row.cells.get(BETTER_SCORES) for row in rows)
    built = _built(_by_document(rows, layout, reading), layout, reading)
    return reading.distinct(starmap(_placed, built))


def _gather_table(table: Table, reading: Reading) -> None:
    if not table.header:
        return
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
        originals.delimiter = table.delimiter
        originals.rows.append(WrittenRow(table.line, header))

    def kept(line: int, cells: Iterable[Any]) -> Sequence[Written]:
        if not originals:
            return ()
        originals.record_lines.add(line)
        return reading.keep(dict(zip(header, cells, strict=False)))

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
    _gather(rows, layout, reading)


def gather_lines(lines: Iterable[str], reading: Reading) -> None:
    """Take in the rows of a CSV or TSV file."""
    _gather_table(split_table(lines, reading.name, partial(merit, reading=reading)), reading)


def gather_workbook(stream: Any, reading: Reading, max_bytes: int) -> None:
    """Take in the rows of an .xlsx file."""
    of_header = partial(merit, reading=reading)
    table = workbook_table(stream, reading.name, of_header, _CLEAR_HEADER, max_bytes)
    _gather_table(table, reading)


def gather_records(records: Records, reading: Reading, is_even: bool = False) -> None:
    """Take in rows that are objects. If `is_even`, the first has all of the columns."""
    found = ((place, checked(record, "row", (dict,), place)) for place, record in records)
    head = Spool[tuple[str, Any]](lambda placed: rough_size(placed[1]))
    for placed in islice(found, _SHOWN if is_even else None):
        head.append(placed)
        reading.require_few(len(head))
    header = list(dict.fromkeys(chain.from_iterable(record for _, record in head)))

    def peek() -> list[Any]:
        return [list(map(record.get, header)) for _, record in head[:_SHOWN]]

    layout = layout_of(header, peek, reading.name, reading)
    names = dict(zip(header, layout.names, strict=True))
    rows = (
        Row(place, {names[key]: cell for key, cell in row.items()}, reading.keep(row))
        for place, row in chain(head, found)
    )
    _gather(rows, layout, reading)


def read(
    path: Path, repairs: Counter[str], dialect: ModuleType | None = None
) -> Iterator[Document]:
    """The documents of a CSV, TSV or .xlsx file."""
    reading = Reading(str(path), gold_only=True, repairs=repairs)
    reading.dialects = [dialect] if dialect else []
    with opened(path, str(path), sys.maxsize - 1) as stream:
        if path.suffix.lower() == ".xlsx":
            gather_workbook(stream, reading, sys.maxsize)
        else:
            gather_lines(decode_lines(stream, str(path)), reading)
    documents = list(gathered_documents(reading))
    reading.finish(documents)
    reading.log()
    return iter(documents)
