"""Tidy CSV tables, which a spreadsheet opens without running any text as a formula."""

import csv
import json
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.io import parquet
from kbrisk.io.output import writing
from kbrisk.io.text_files import plain_suffix

# Spreadsheets skip white space and invisible characters before a formula.
_FORMULA = re.compile(r"[\s'\x00-\x1f\u200b-\u200f\ufeff]*[=+\-@\t\r\uff1d\uff0b\uff0d\uff20]")
# Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
_AFTER_SEMICOLON = re.compile(r""";(?=['"]*[=+\-@])""")
_ESCAPED_AFTER_SEMICOLON = re.compile(r""";'(?=['"]*[=+\-@])""")
_NEGATIVE = re.compile(r"-\d+([.,]\d+)?([eE][+-]?\d+)?")  # a number, and no formula
_FLOATS = (float, np.floating)


def as_text(text: str) -> str:
    """A cell that a spreadsheet will not run: an apostrophe goes before any formula."""
    text = _AFTER_SEMICOLON.sub(";'", text) if ";" in text else text
    return text if text[:1].isalnum() or not _FORMULA.match(text) else "'" + text


def from_text(cell: str) -> str:
    """The text that `as_text` made this cell from."""
    cell = _ESCAPED_AFTER_SEMICOLON.sub(";", cell) if ";'" in cell else cell
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def as_cell(value: Any) -> Any:
    """A list or an object as JSON, and any other value as it is."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def _cell(value: Any, exact: bool) -> Any:
    if isinstance(value, str):
        return value if exact and _NEGATIVE.fullmatch(value) else as_text(value)
    if isinstance(value, _FLOATS):
        return "" if math.isnan(value) else float(value) if exact else f"{value + 0:.6g}"
    return value


def write_rows(
    names: Sequence[str],
    rows: Iterable[Iterable[Any]],
    path: Path,
    encoding: str = "utf-8",
    exact: Collection[str] = (),
) -> None:
    """Write a table, with an empty cell for NaN or None. A .tsv file has tabs.

    Floats have six digits, except in the columns named by `exact`, which read back unchanged. A
    .parquet file gets all values as they are.
    """
    if parquet.is_parquet(Path(path)):
        return parquet.write_rows(names, rows, Path(path))
    is_exact = [name in exact for name in names]
    with writing(path, encoding) as file:
        writer = csv.writer(file, delimiter="\t" if plain_suffix(Path(path)) == ".tsv" else ",")
        writer.writerow(_cell(name, False) for name in names)
        writer.writerows(map(_cell, row, is_exact) for row in rows)


def write_columns(
    columns: Mapping[str, Iterable[Any]],
    path: Path,
    encoding: str = "utf-8",
    exact: Collection[str] = (),
) -> None:
    """Like `write_rows`, for a table by column."""
    write_rows(list(columns), zip(*columns.values(), strict=True), path, encoding, exact)


def write_csv(
    rows: Sequence[Mapping[str, Any]], columns: Sequence[str], path: Path, encoding: str = "utf-8"
) -> None:
    """Like `write_columns`, for rows that name their cells."""
    write_columns({name: [row.get(name) for row in rows] for name in columns}, path, encoding)


def write_table(
    rows: Sequence[Mapping[str, Any]], study: str, path: Path, columns: Sequence[str] = ()
) -> None:
    """A study's table. `columns` is needed only if there may be no rows."""
    names = dict.fromkeys(["study", *columns, *(name for row in rows for name in row)])
    write_csv([{"study": study, **row} for row in rows], list(names), path)
