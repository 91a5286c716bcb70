"""A table with one mention or candidate per row: as text, as a workbook, or as records."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from kbrisk.datasets.originals import WrittenRow
from kbrisk.datasets.reading import Reading
from kbrisk.datasets.records import Records, checked
from kbrisk.datasets.sheet_columns import Layout, NoSheet, layout_of, merit
from kbrisk.datasets.sheet_documents import Groups, documents_of
from kbrisk.datasets.sheet_rows import (
    CandidateRows,
    Mend,
    Row,
    is_totals,
    mend_for_ids,
    mend_for_offsets,
)
from kbrisk.datasets.synonyms import meaning
from kbrisk.datasets.terms import numbered, term_id, tidied
from kbrisk.documents import BETTER_SCORES, HIGHER, Document, Written
from kbrisk.errors import InputError
from kbrisk.io.spool import Spool, rough_size
from kbrisk.io.text_files import Rows, Table, decode_lines, named_rows, opened, split_table
from kbrisk.io.workbooks import workbook_table
from kbrisk.progress import progress

NAME = "a sheet"
SHAPE = '"mention", "entity"; with "doc", "left", "right", or "doc", "text", "start", "end"'
HOLDS_LINKS = True
UNNAMED = re.compile(r"unnamed column \d+")  # what a column without a heading is called here

_CLEAR_HEADER = 4  # columns of ours
_SHOWN = 50  # rows, by which a refusal suggests columns


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record is a row of such a table."""
    names = {meaning(key) for key in record}
    return "mentions" not in record and ("mention" in names or {"start", "end"} <= names)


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


def _grouping(rows: Spool[Row], keys: Iterable[str | None]) -> Callable[[], Groups]:
    """What goes through the rows of each key, in the order in which the keys first come.

    `keys` has one for each row, or None for a row that is left out.
    """
    numbers: dict[str | None, int] = {None: 0}
    group = np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), int)
    order = np.argsort(group, kind="stable")[np.sum(group == 0) :]
    sizes, names = np.bincount(group)[1:].tolist(), list(filter(None, numbers))
    if (np.diff(order) < 0).any():
        rows, order = Spool(Row.size, rows.taken(order)), np.arange(len(order))

    def groups() -> Groups:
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


def _by_document(rows: Spool[Row], layout: Layout, reading: Reading) -> Groups:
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
    return documents_of(_by_document(rows, layout, reading), layout, reading)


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
