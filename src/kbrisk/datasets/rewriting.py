"""A user's file, written back with some links corrected and all else as it was."""

import csv
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from kbrisk.datasets import elevant, jsonl, placing, pubtator, sheet
from kbrisk.datasets.formats import Input
from kbrisk.datasets.originals import Originals, Record
from kbrisk.datasets.patching import Correction, corrected_mentions, patch_records
from kbrisk.datasets.placing import Placement
from kbrisk.errors import InputError
from kbrisk.io import parquet
from kbrisk.io.csv_output import as_cell, as_text
from kbrisk.io.output import writing
from kbrisk.io.splicing import spliced_json, spliced_row
from kbrisk.io.text_files import plain_suffix

log = logging.getLogger(__name__)

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_LISTED = 100  # spans that cannot be written
_JSON_SUFFIXES = (".json", *_LINES_SUFFIXES)


def _columns(rows: Iterable[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def _rows(originals: Originals) -> list[Record]:
    """The records that stay, each followed by those that were added after it."""
    added = originals.added
    return [row for own in originals.records for row in (own, *added.get(id(own), ())) if row]


def _cell(value: Any) -> str:
    return "" if value is None else str(value)


def _write_sheet(rows: list[dict[str, Any]], originals: Originals, out: Path) -> None:
    """Write rows that came from another kind of file, or had another separator."""
    # Excel needs a byte-order mark to see UTF-8. A text file keeps what it had.
    has_mark = originals.has_mark if originals.delimiter else str(out) != "-"
    columns = _columns(rows)
    header = ["" if sheet.UNNAMED.fullmatch(column) else column for column in columns]
    table = [header, *([as_cell(row.get(column)) for column in columns] for row in rows)]
    if not originals.delimiter:  # or else the cells are still escaped
        table = [[as_text(c) if isinstance(c, str) else c for c in cells] for cells in table]
    with writing(out, "utf-8-sig" if has_mark else "utf-8") as file:
        csv.writer(file, delimiter=_DELIMITERS.get(plain_suffix(out), ",")).writerows(table)


def _spliced_table(originals: Originals, delimiter: str) -> Iterator[str]:
    """A table's text with its changed cells, and with any new columns at the end of each row."""
    lines, rows = originals.lines, originals.rows
    (top, header), ends = rows[0], [*(row.line for row in rows[1:]), len(lines) + 1]
    columns = list(dict.fromkeys([*header, *_columns(_rows(originals))]))
    added = dict(enumerate(columns[len(header) :], len(header)))
    padding = " " * (lines[top - 1].count(f"{delimiter} ") == len(header) - 1)
    yield from lines[: top - 1]
    for (line, cells), end in zip(rows, ends, strict=True):
        text, record = "".join(lines[line - 1 : end - 1]), originals.by_line.get(line)
        if record is None:  # the header, a repeat of it, or an empty row
            changes = added if any(cell.strip() for cell in cells) else {}
        elif record:
            new = (_cell(record.get(column)) for column in columns)
            old = [*cells, *[""] * len(columns)]
            changes = {n: cell for n, cell in enumerate(new) if n in added or cell != old[n]}
        else:
            continue
        text = spliced_row(text, delimiter, cells, changes, padding) if changes else text
        for row in originals.added.get(id(record), ()):
            filled = dict(enumerate(_cell(row.get(column)) for column in columns))
            ending = text[len(text.rstrip("\r\n")) :]
            text += "" if ending else lines[top - 1][len(lines[top - 1].rstrip("\r\n")) :]
            text += spliced_row(ending, delimiter, [""], filled, padding)
        yield text


def _write_text(pieces: Iterable[str], originals: Originals, out: Path) -> None:
    with writing(out, "utf-8-sig" if originals.has_mark else "utf-8") as file:
        file.writelines(pieces)


def _write_own_format(originals: Originals, suffix: str, out: Path) -> None:
    """`suffix` is that of `out`, or empty if it asks for nothing other than the input's does."""
    records, delimiter = _rows(originals), originals.delimiter
    added = {n: originals.added.get(id(own), []) for n, own in enumerate(originals.records)}
    if parquet.is_parquet(out) and not originals.parquet:
        parquet.write_columns({c: [row.get(c) for row in records] for c in _columns(records)}, out)
    elif originals.parquet and suffix not in (*_DELIMITERS, *_JSON_SUFFIXES):
        parquet.write_changed(originals.parquet, originals.records, out, added)
    elif delimiter and (_DELIMITERS.get(suffix, delimiter) == "\t") == (delimiter == "\t"):
        _write_text(_spliced_table(originals, delimiter), originals, out)
    elif suffix in _DELIMITERS or not (originals.values or suffix in _JSON_SUFFIXES):
        _write_sheet(records, originals, out)
    else:
        filled = sum(bool(line.strip()) for line in originals.lines)
        has_lines = filled == len(records) and originals.values == records
        is_whole = all(originals.records) and not originals.added
        if originals.values and is_whole and (has_lines or suffix not in _LINES_SUFFIXES):
            _write_text(spliced_json("".join(originals.lines), originals.values), originals, out)
        else:
            jsonl.write([records] if plain_suffix(out) == ".json" else records, out)


def _fitting(
    placements: list[Placement], columns: Mapping[str, str] | None, name: str
) -> list[Placement]:
    """The placements that the output can hold. The others are listed."""
    by_obstacle = defaultdict(list)
    for placement in placements:
        by_obstacle[placing.obstacle(placement, columns)].append(placement)
    fitting = by_obstacle.pop(None, [])
    for obstacle, own in by_obstacle.items():
        log.warning(f"{name}: {len(own):,} spans are not corrected or added, since {obstacle}.")
        for p in own[:_LISTED]:
            log.warning(f"  document {p.document.id}, {p.text!r} at {p.start}: {p.entity}")
    return fitting


def _our_records(
    read: Input, corrections: list[Correction], placements: list[Placement]
) -> list[Record]:
    """The corrected documents in our JSON."""
    placed = defaultdict(list)
    for placement in placements:
        placed[placement.document.id].append(placement)
    documents = zip(read.documents, corrected_mentions(read, corrections), strict=True)
    return [jsonl.as_record(placing.placed_document(d, own, placed[d.id])) for d, own in documents]


def write_corrected(
    read: Input,
    corrections: Iterable[Correction],
    out: Path | None,
    placements: Iterable[Placement] = (),
) -> list[dict[str, Any]]:
    """Write an input back with corrected entities and spans, and return its records.

    Our JSON, ELEVANT, PubTator and tables keep their format, if they were read with `keep_records`;
    those records are changed in place. Other formats become our JSON Lines, and so do PubTator and
    a table without JSON's records if `out` is named as JSON.
    """
    corrections, originals = list(corrections), read.originals
    suffix = plain_suffix(out) if out else ""
    suffix = "" if suffix == plain_suffix(Path(read.name)) else suffix
    is_table = bool(originals and originals.columns)
    is_kept = is_table or read.module in (jsonl, elevant, pubtator)
    stays_parquet = is_kept and originals and originals.parquet
    wants_parquet = out and parquet.is_parquet(out) and not stays_parquet
    if suffix in (".xlsx", ".xls", ".ods") or (
        not is_table and (suffix in _DELIMITERS or wants_parquet)
    ):
        wanted = ".csv or .tsv" if is_table else ".txt" if read.module is pubtator else ".jsonl"
        raise InputError(f"{out}: {read.name} cannot be written as {suffix}. Name a {wanted} file.")
    has_no_json = read.module is pubtator or (is_table and originals and not originals.values)
    becomes_ours = not is_kept or (has_no_json and suffix in _JSON_SUFFIXES)
    columns = originals.columns if originals and not becomes_ours else None
    placements = _fitting(list(placements), columns, read.name)
    if becomes_ours or not originals:
        records = _our_records(read, corrections, placements)
        if out:
            log.info("%s is in kbrisk's JSON Lines, though the input was %s.", out, read.format)
            jsonl.write(records, out)
        return records
    if read.module is pubtator:
        for mention, entity, _ in corrections:
            if entity != mention.entity:
                pubtator.correct(originals.lines, mention, entity)
        placing.place_in_pubtator(read, originals.lines, placements)
        if out:
            _write_text(originals.lines, originals, out)
        return _our_records(read, corrections, placements)
    patch_records(read, originals, corrections)
    if placements and is_table:
        placing.place_in_table(originals, placements)
    elif placements:
        placing.place_in_json(read, originals, placements)
    if out:
        _write_own_format(originals, suffix, out)
    return _rows(originals)
