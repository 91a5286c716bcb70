"""An input as it was written, which its reader keeps if it is to be written back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from kbrisk.io.spool import Spool, rough_size

Record = dict[str, Any]
_Within = tuple[Any, ...]  # the key of a record's list and a position in it, or nothing

_spool = partial(Spool, rough_size)


class WrittenRow(NamedTuple):
    """A row under a table's header. It may be empty, or hold totals."""

    line: int
    cells: list[Any]


@dataclass
class Originals:
    """One file of an input, or all of one that is in memory, and the changes to make in it."""

    name: str
    below: Path | None = None  # its path in the folder to write, if the input is in parts
    records: Spool[Any] = field(default_factory=_spool)  # its JSON objects, or its rows by column
    lines: Spool[str] = field(default_factory=_spool)  # of a text file, with their ends
    documents: int = 0  # how many it holds, unless it is a table
    is_json: bool = False
    has_mark: bool = False  # whether it begins with a byte-order mark
    parquet: Path | bytes | None = None  # such a file, or its content

    # Of a table:
    columns: dict[str, str] = field(default_factory=dict)  # the user's, by our name
    delimiter: str | None = None  # of a CSV or TSV file
    rows: Spool[WrittenRow] = field(default_factory=_spool)  # the header, and all below it
    record_lines: set[int] = field(default_factory=set)  # those of the rows that are records

    changed: dict[int, dict[_Within, Record]] = field(default_factory=dict)  # by record
    new_rows: dict[int, list[Record]] = field(default_factory=dict)  # by the record before them
    changed_lines: dict[int, str] = field(default_factory=dict)  # by number, from 1

    def keeping(self, lines: Iterable[str]) -> Iterator[str]:
        """The lines, each of which is kept as it is read."""
        for line in lines:
            self.lines.append(line)
            yield line

    def to_change(self, number: int, *within: Any) -> Record:
        """A record, or an object in one of its lists. `corrected` shows what is done to it."""
        own = self.changed.setdefault(number, {})
        if within not in own:
            record = self.records[number]
            own[within] = dict(record[within[0]][within[1]] if within else record)
        return own[within]

    def corrected(self) -> Iterator[Record]:
        """The records with their changes. One that is to be left out is empty."""
        for number, record in enumerate(self.records):
            for within, new in self.changed.get(number, {}).items():
                if within:
                    key, position = within
                    listed = record.get(key) or []
                    new = record | {key: [*listed[:position], new, *listed[position + 1 :]]}
                record = new
            yield record

    def append_to(self, number: int, key: str, new: Record) -> None:
        """Add an object at the end of a record's list."""
        own = self.changed.setdefault(number, {})
        own[key, len(self.records[number].get(key) or ()) + len(own)] = new

    def kept(self) -> Iterator[Record]:
        """The corrected records that stay, each followed by any new rows."""
        for number, record in enumerate(self.corrected()):
            yield from filter(None, (record, *self.new_rows.get(number, ())))

    def line(self, number: int) -> str:
        """A line with its changes, by its number from 1."""
        return self.changed_lines.get(number, self.lines[number - 1])
