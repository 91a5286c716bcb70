"""A user's file, written back with some links corrected and all else as it was."""

import csv
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

from kbrisk.datasets import elevant, jsonl, placing, pubtator, records, sheet
from kbrisk.datasets.formats import Input
from kbrisk.datasets.originals import Originals, Record, WrittenRow
from kbrisk.datasets.patching import Correction, corrected_documents, patch_records
from kbrisk.datasets.placing import Placement
from kbrisk.errors import InputError
from kbrisk.io import parquet
from kbrisk.io.csv_output import as_cell, as_text
from kbrisk.io.messages import warn_of
from kbrisk.io.output import writing
from kbrisk.io.splicing import spliced_json, spliced_row
from kbrisk.io.store import replacing
from kbrisk.io.text_files import plain_suffix

log = logging.getLogger(__name__)

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_LINES_SUFFIXES = (".jsonl", ".ndjson")
_JSON_SUFFIXES = (".json", *_LINES_SUFFIXES)


def _columns(rows: Iterable[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def _cell(value: Any) -> str:
    return "" if value is None else str(value)


def _write_sheet(originals: Originals, columns: list[str], out: Path) -> None:
    """Write rows that came from another kind of file, or had another separator."""
    # Excel needs a byte-order mark to see UTF-8. A text file keeps what it had.
    has_mark = originals.has_mark if originals.delimiter else str(out) != "-"
    rows = originals.kept()
    header = ["" if sheet.UNNAMED.fullmatch(column) else column for column in columns]
    table: Iterable[list[Any]] = chain(
        [header], ([as_cell(r.get(c)) for c in columns] for r in rows)
    )
    if not originals.delimiter:  # or else the cells are still escaped
        table = ([as_text(c) if isinstance(c, str) else c for c in cells] for cells in table)
    with writing(out, "utf-8-sig" if has_mark else "utf-8") as file:
        csv.writer(file, delimiter=_DELIMITERS.get(plain_suffix(out), ",")).writerows(table)


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _spliced_table(originals: Originals, delimiter: str, new_columns: Record) -> Iterator[str]:
    """A table's text with its changed cells, and with any new columns at the end of each row."""
    (top, header), lines = originals.rows[0], iter(originals.lines)
    columns = list(dict.fromkeys([*header, *new_columns]))
    added = dict(enumerate(columns[len(header) :], len(header)))
    padding = " " * (originals.lines[top - 1].count(f"{delimiter} ") == len(header) - 1)
    yield from islice(lines, top - 1)
    last, corrected = WrittenRow(len(originals.lines) + 1, []), enumerate(originals.corrected())
    for (line, cells), (end, _) in pairwise(chain(originals.rows, [last])):
        text = "".join(islice(lines, end - line))
        number, record = next(corrected) if line in originals.record_lines else (-1, None)
        if record is None:  # the header, a repeat of it, or an empty row
            changes = added if any(cell.strip() for cell in cells) else {}
        elif record:
            new = (_cell(record.get(column)) for column in columns)
            old = [*cells, *[""] * len(columns)]
            changes = {n: cell for n, cell in enumerate(new) if n in added or cell != old[n]}
        else:
            continue
        text = spliced_row(text, delimiter, cells, changes, padding) if changes else text
        for row in originals.new_rows.get(number, ()):
            filled = dict(enumerate(_cell(row.get(column)) for column in columns))
            ending = _ending(text)
            text += "" if ending else _ending(originals.line(top))
            text += spliced_row(ending, delimiter, [""], filled, padding)
        yield text


def _write_text(pieces: Iterable[str], originals: Originals, out: Path) -> None:
    with writing(out, "utf-8-sig" if originals.has_mark else "utf-8") as file:
        file.writelines(pieces)


def _has_lines(originals: Originals) -> bool:
    """Whether a file is JSON Lines, with one record on each line that is not empty."""
    if sum(1 for _ in filter(str.strip, originals.lines)) != len(originals.records):
        return False
    lines = (f", line {n}" for n, line in enumerate(originals.lines, 1) if line.strip())
    return all(place == next(lines) for place, _ in records.from_lines(originals.lines, ""))


def _spliced_lines(originals: Originals) -> Iterator[str]:
    corrected = enumerate(originals.corrected())
    for line in originals.lines:
        number, record = next(corrected) if line.strip() else (-1, {})
        yield from spliced_json(line, [record]) if number in originals.changed else [line]


def _spliced_values(originals: Originals) -> Iterable[str]:
    """The text of JSON in which records are spread over lines, or listed in an array."""
    values: list[Any] = []
    found = records.from_lines(originals.lines, originals.name, values)
    for (_, record), new in zip(found, originals.corrected(), strict=True):
        record.clear()
        record.update(new)
    return spliced_json("".join(originals.lines), values)


def _write_own_format(originals: Originals, suffix: str, added: Record, out: Path) -> None:
    """`suffix` is that of `out`, or empty if it asks for nothing other than the input's does."""
    kept, delimiter = originals.kept(), originals.delimiter

    def columns() -> list[str]:
        return _columns(chain(originals.records, [added]))

    if parquet.is_parquet(out) and not originals.parquet:
        names = columns()
        parquet.write_rows(names, (map(row.get, names) for row in kept), out)
    elif originals.parquet and suffix not in (*_DELIMITERS, *_JSON_SUFFIXES):
        parquet.write_changed(
            originals.parquet, originals.corrected(), out, added, originals.new_rows
        )
    elif delimiter and (_DELIMITERS.get(suffix, delimiter) == "\t") == (delimiter == "\t"):
        _write_text(_spliced_table(originals, delimiter, added), originals, out)
    elif suffix in _DELIMITERS or not (originals.is_json or suffix in _JSON_SUFFIXES):
        _write_sheet(originals, columns(), out)
    else:
        keeps_all = all(own.get((), True) for own in originals.changed.values())
        is_whole = originals.is_json and keeps_all and not originals.new_rows
        if is_whole and _has_lines(originals):
            _write_text(_spliced_lines(originals), originals, out)
        elif is_whole and suffix not in _LINES_SUFFIXES:
            _write_text(_spliced_values(originals), originals, out)
        else:
            jsonl.write([list(kept)] if plain_suffix(out) == ".json" else kept, out)


def _write_file(read: Input, file: Originals, suffix: str, added: Record, out: Path) -> None:
    if read.module is pubtator or not file.records:
        changed, lines = file.changed_lines, enumerate(file.lines, 1)
        if not file.parquet:
            return _write_text((changed.get(n, line) for n, line in lines), file, out)
    _write_own_format(file, suffix, added, out)


def _write(read: Input, suffix: str, out: Path) -> None:
    files = read.originals
    # All of a table's parts get the new columns, so that they can still be read together.
    added: Record = {}
    for file in files:
        for number, own in sorted(file.changed.items()):
            rows = own.get((), {}), *file.new_rows.get(number, ())
            for key, value in (cell for row in rows for cell in row.items()):
                if key not in file.records[number] and added.get(key) is None:
                    added[key] = value
    if not files[0].below:
        return _write_file(read, files[0], suffix, added, out)
    with replacing(out) as folder:
        for file in files:
            part = folder / str(file.below)
            is_workbook = plain_suffix(part) in _WORKBOOK_SUFFIXES
            _write_file(read, file, "", added, Path(f"{part}.csv") if is_workbook else part)


def _fitting(
    placements: list[Placement], columns: Mapping[str, str] | None, name: str
) -> list[Placement]:
    """The placements that the output can hold. The others are listed."""
    by_obstacle = defaultdict(list)
    for placement in placements:
        by_obstacle[placing.obstacle(placement, columns)].append(placement)
    fitting = by_obstacle.pop(None, [])
    for obstacle, own in by_obstacle.items():
        places = [f"document {p.document.id}, {p.text!r} at {p.start}: {p.entity}" for p in own]
        warn_of(places, f"{name}: spans are not corrected or added, since {obstacle}")
    return fitting


def _our_records(
    read: Input, corrections: list[Correction], placements: list[Placement]
) -> Iterator[Record]:
    """The corrected documents in our JSON."""
    placed = defaultdict(list)
    for placement in placements:
        placed[placement.document.id].append(placement)
    for document in corrected_documents(read, corrections):
        yield jsonl.as_record(placing.placed_document(document, placed.get(document.id, ())))


def _write_our_json(read: Input, found: Iterator[Record], out: Path) -> None:
    if not (read.originals and read.originals[0].below):
        return jsonl.write(found, out)
    with replacing(out) as folder:
        for file in read.originals:
            name = str(file.below)
            name += ".jsonl" * (plain_suffix(Path(name)) not in _JSON_SUFFIXES)
            jsonl.write(islice(found, file.documents), folder / name)


def write_corrected(
    read: Input,
    corrections: Iterable[Correction],
    out: Path | None,
    placements: Iterable[Placement] = (),
) -> Iterator[Record]:
    """Write an input back with corrected entities and spans, and give its records.

    Our JSON, ELEVANT, PubTator and tables keep their format, if they were read with `keep_records`.
    Other formats become our JSON Lines, and so do PubTator and a table without JSON's records if
    `out` is named as JSON. For an input in parts, `out` is a folder.
    """
    corrections, files = list(corrections), read.originals
    is_in_parts = bool(files and files[0].below)
    suffix = plain_suffix(out) if out and not is_in_parts else ""
    suffix = "" if suffix == plain_suffix(Path(read.name)) else suffix
    is_table = any(file.columns for file in files)
    is_kept = bool(files) and (is_table or read.module in (jsonl, elevant, pubtator))
    stays_parquet = is_in_parts or (is_kept and files[0].parquet)
    wants_parquet = out and parquet.is_parquet(out) and not stays_parquet
    if suffix in _WORKBOOK_SUFFIXES or (not is_table and (suffix in _DELIMITERS or wants_parquet)):
        wanted = ".csv or .tsv" if is_table else ".txt" if read.module is pubtator else ".jsonl"
        raise InputError(f"{out}: {read.name} cannot be written as {suffix}. Name a {wanted} file.")
    has_no_json = read.module is pubtator or (is_table and not files[0].is_json)
    becomes_ours = not is_kept or (has_no_json and suffix in _JSON_SUFFIXES)
    placements = _fitting(list(placements), None if becomes_ours else files[0].columns, read.name)
    if becomes_ours:
        if out:
            log.info("%s is in kbrisk's JSON Lines, though the input was %s.", out, read.format)
            _write_our_json(read, _our_records(read, corrections, placements), out)
        return _our_records(read, corrections, placements)
    if read.module is pubtator:
        for mention, entity, _ in corrections:
            if entity != mention.entity:
                pubtator.correct(files, mention, entity)
        placing.place_in_pubtator(read, placements)
    else:
        patch_records(read, corrections)
        (placing.place_in_table if is_table else placing.place_in_json)(read, placements)
    if out:
        _write(read, suffix, out)
    if read.module is pubtator:
        return _our_records(read, corrections, placements)
    return (record for file in files for record in file.kept())
