"""From the rows of a table, one for each mention, to documents."""

import datetime
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import starmap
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
from kbrisk.datasets.reading import Reading
from kbrisk.datasets.sheet_columns import Layout
from kbrisk.datasets.sheet_rows import Row
from kbrisk.datasets.snippets import at_offsets
from kbrisk.datasets.synonyms import NAMES
from kbrisk.datasets.terms import tidied
from kbrisk.documents import Document, Mention, Snippet, from_snippets
from kbrisk.errors import InputError
from kbrisk.io.csv_output import from_text
from kbrisk.kb.spellings import is_destroyed

_READ = set(NAMES) - {"entity_name", "rank", "verdict", "drawn"}  # those stay in `Mention.extra`
# Characters in all the texts that are rebuilt around offsets: at first, and with each row.
_MAX_PADDED, _PADDED_PER_ROW = 200_000_000, 2000

Groups = Iterable[tuple[str, list[Row]]]  # each document's id and rows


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
        if reading.spans.accepts(document.text, start, end, row.place, row.text("mention")):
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
    groups: Groups, layout: Layout, reading: Reading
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


def _built(groups: Groups, layout: Layout, reading: Reading) -> Iterator[tuple[Row, Document]]:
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


def documents_of(groups: Groups, layout: Layout, reading: Reading) -> Iterator[Document]:
    """The document of each group of rows."""
    return reading.distinct(starmap(_placed, _built(groups, layout, reading)))
