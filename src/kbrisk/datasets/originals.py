"""An input as it was written, which its reader keeps if it is to be written back."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Record = dict[str, Any]


class WrittenRow(NamedTuple):
    """A row under a table's header. It may be empty, or hold totals."""

    line: int
    cells: list[Any]


@dataclass
class Originals:
    """Corrections change the records in place. The writer then finds what differs."""

    records: list[Any] = field(default_factory=list)  # its JSON objects, or its rows by column
    values: list[Any] = field(default_factory=list)  # what holds those objects, such as an array
    lines: list[str] = field(default_factory=list)  # of a text file, with their ends
    has_mark: bool = False  # whether it begins with a byte-order mark
    parquet: bytes | None = None  # the content of such a file

    # Of a table:
    columns: dict[str, str] = field(default_factory=dict)  # the user's, by our name
    delimiter: str | None = None  # of a CSV or TSV file
    rows: list[WrittenRow] = field(default_factory=list)  # the header, and all below it
    by_line: dict[int, Record] = field(default_factory=dict)
    # All the rows of each mention that has several, best first, by the id() of the best.
    candidate_rows: dict[int, list[Record]] = field(default_factory=dict)
    # New rows, by the id() of the row that they follow.
    added: dict[int, list[Record]] = field(default_factory=dict)

    def keeping(self, lines: Iterable[str]) -> Iterator[str]:
        """The lines, each of which is kept as it is read."""
        for line in lines:
            self.lines.append(line)
            yield line
