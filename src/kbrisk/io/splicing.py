"""Changing some values in the text of a table or of JSON, and leaving every other byte."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kbrisk.io.text_files import JSON

_SPACE = re.compile(r"[\s\ufeff]*")
_BETWEEN = re.compile(r"\s*[,:]?\s*")


def _written_cells(row: str, delimiter: str) -> list[str]:
    """A row's cells with their quotes and padding."""
    edge = re.escape(delimiter)
    return re.findall(rf'( *"(?:[^"]|"")*"|[^{edge}]*){edge}', row + delimiter)


def _spelt(cell: str, delimiter: str, in_quotes: bool = False) -> str:
    if (cell and in_quotes) or any(mark in cell for mark in (delimiter, '"', "\r", "\n")):
        return '"' + cell.replace('"', '""') + '"'
    return cell


def spliced_row(
    text: str, delimiter: str, cells: Sequence[str], changes: Mapping[int, str], padding: str = ""
) -> str:
    """The text of a row that was read as `cells`, with new ones at some positions.

    `padding` is what the table has after each separator.
    """
    row = text.rstrip("\r\n")
    written = _written_cells(row, delimiter)
    if len(written) != len(cells):  # its quotes are plain characters
        written = row.split(delimiter)
    if len(written) != len(cells):
        written = [_spelt(cell, delimiter) for cell in cells]
    written += [""] * (max(changes, default=0) + 1 - len(written))
    for n, cell in changes.items():
        in_quotes = written[n].lstrip(" ").startswith('"')
        written[n] = padding * (n > 0) + _spelt(cell, delimiter, in_quotes)
    return delimiter.join(written) + text[len(row) :]


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def _dumped(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _edits(text: str, start: int, new: Any, found: list[tuple[int, int, str]]) -> int:
    """Add the replacements that make `new` of the value at `start`. Gives that value's end."""
    old, end = JSON.raw_decode(text, start)
    if old == new:
        return end
    at = start + 1
    if type(old) is type(new) is dict and old and old.keys() <= new.keys():
        while text[key_start := _skip(_BETWEEN, text, at)] != "}":
            key, at = JSON.raw_decode(text, key_start)
            at = _edits(text, _skip(_BETWEEN, text, at), new[key], found)
        added = (f", {_dumped(key)}: {_dumped(new[key])}" for key in new if key not in old)
        found.append((at, at, "".join(added)))
    elif type(old) is type(new) is list and len(old) == len(new):
        for item in new:
            at = _edits(text, _skip(_BETWEEN, text, at), item, found)
    else:
        found.append((start, end, _dumped(new)))
    return end


def spliced_json(text: str, values: Sequence[Any]) -> Iterator[str]:
    """The pieces of a text of JSON values, once each is changed into its one of `values`."""
    edits: list[tuple[int, int, str]] = []
    at = 0
    for value in values:
        at = _edits(text, _skip(_SPACE, text, at), value, edits)
    at = 0
    for start, end, replacement in edits:
        yield text[at:start] + replacement
        at = end
    yield text[at:]
