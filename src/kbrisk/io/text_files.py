"""Text files and delimited tables, as people and spreadsheets save them."""

import csv
import gzip
import io
import json
import math
import re
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

from kbrisk.errors import InputError

MAX_LINE = 50_000_000  # characters
MAX_AT_ONCE = 1 << 30  # bytes of what has to be in memory as a whole, such as a JSON array
HEADER_WITHIN = 30  # lines, not counting comments
_MAX_COMMENTS = 20_000  # lines
_GZIP_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([,.'’\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
csv.field_size_limit(MAX_LINE)
# Data frames write a missing value as NaN.
JSON = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else float(word))

Rows = Iterator[tuple[int, list[Any]]]  # each row's line number and cells
_Option = tuple[int, str, list[str]]  # a line's number, a separator, and the cells that it gives


def plain_suffix(path: Path) -> str:
    """A file's suffix in lower case, before any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def require_size(size: int, max_bytes: int, name: str, cure: str = "Give less at a time.") -> None:
    """Refuse input that is past the limit."""
    if size > max_bytes:
        raise InputError(f"{name}: holds more than {max_bytes >> 20:,} MB. {cure}")


@contextmanager
def opened(path: Path, name: str, max_bytes: int) -> Iterator[Any]:
    """The bytes of a file, a pipe or "-", unzipped, as a stream that can be read more than once.

    Input that is larger than `max_bytes`, zipped or not, is refused before any of it is parsed.
    """
    with ExitStack() as stack:
        try:
            stream: Any = sys.stdin.buffer if str(path) == "-" else path.open("rb")
            if str(path) != "-":
                stack.enter_context(stream)
            if str(path) == "-" or not path.is_file():
                pipe, stream = stream, stack.enter_context(tempfile.TemporaryFile())
                while stream.tell() <= max_bytes and (chunk := pipe.read(1 << 20)):
                    stream.write(chunk)
            require_size(stream.seek(0, io.SEEK_END), max_bytes, name)
            stream.seek(0)
            zipped = stream.read(2) == b"\x1f\x8b" or path.suffix.lower() == ".gz"
            stream.seek(0)
            if zipped:
                stream = stack.enter_context(gzip.open(stream))
                while stream.read(1 << 20):
                    require_size(stream.tell(), max_bytes, name)
                stream.seek(0)
        except _GZIP_ERRORS as error:
            raise InputError(f"{name}: truncated or not gzip. Copy the file again.") from error
        except OSError as error:
            raise InputError(f"{name}: {error.strerror}. Check the path.") from error
        yield stream


def decode_lines(
    stream: Any, name: str, encoding: str = "utf-8-sig", max_line: int = MAX_LINE
) -> Iterator[str]:
    """The lines of a stream of UTF-8 bytes, with their ends."""
    file = io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="")
    number = 0
    try:
        with file:
            while line := file.readline(max_line + 1):
                number += 1
                if len(line) > max_line:
                    raise InputError(
                        f"{name}, line {number}: longer than {max_line:,} characters. Split it."
                    )
                line.encode()  # fails on bytes that were not UTF-8, now that their line is known
                yield line
    except UnicodeError as error:
        raise InputError(f"{name}, line {number}: not UTF-8. Save the file as UTF-8.") from error
    except _GZIP_ERRORS as error:
        raise InputError(
            f"{name}, line {number + 1}: truncated or not gzip. Copy the file again."
        ) from error


def read_lines(path: Path, encoding: str = "utf-8-sig") -> Iterator[str]:
    """The lines of a UTF-8 file, which is gzipped if its name says so."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as stream:
            yield from decode_lines(stream, str(path), encoding)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error


@dataclass
class Table:
    """A table's header as written, the line that it is on, and the rows below it."""

    header: list[str]
    line: int
    rows: Rows
    delimiter: str | None = None  # None in a workbook


def _plain_names(cells: Sequence[Any]) -> list[str]:
    return [str(cell).strip().strip('"').lower() for cell in cells]


def _holds_anything(cells: Sequence[Any]) -> bool:
    return any(str(cell).strip() for cell in cells)


def _unquoted(cell: str) -> str:
    """A cell without the quotes that wrap it. Those inside are doubled or, by R, backslashed."""
    if re.fullmatch(r'"(?:[^"]|"")*"', cell):
        return cell[1:-1].replace('""', '"')
    return cell[1:-1].replace('\\"', '"') if re.fullmatch(r'"(?:[^"]|(?<=\\)")*"', cell) else cell


def _quoted_row(lines: Iterator[str], delimiter: str) -> tuple[list[str], list[str]]:
    """The cells of the row that `lines` begin with, by CSV's rules, and the lines that it takes."""
    lines, again = tee(lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != "\t", strict=True)
    cells = next(reader)
    taken = list(islice(again, reader.line_num))
    # A space after the separator belongs to the cell, unless an opening quote follows it.
    if not any(f"{delimiter} " in line or line[0] == " " for line in taken):
        return cells, taken
    spaced = next(csv.reader(taken, delimiter=delimiter))
    same = [cell.lstrip(" ") for cell in spaced] == [cell.lstrip(" ") for cell in cells]
    return spaced if same else cells, taken


def _tabbed_row(line: str, following: Iterator[str], width: int) -> tuple[list[str], int]:
    """A tab-separated row, and how many lines it takes.

    Many such files are written without quoting, so a quote may be a plain character. It is one
    unless CSV's rules give a whole row, and do so without swallowing other rows.
    """
    plain = [_unquoted(cell) for cell in line.rstrip("\r\n").split("\t")]
    try:
        cells, taken = _quoted_row(chain([line], islice(following, 1000)), "\t")
    except csv.Error:
        return plain, 1
    swallows = len(taken) > 1 and any(cell.count("\t") >= width - 1 > 0 for cell in cells)
    loses_cells = len(cells) < min(width, len(plain))
    return (plain, 1) if swallows or loses_cells else (cells, len(taken))


def _split_rows(
    lines: Iterator[str], number: int, delimiter: str, width: int, name: str, quoted_tabs: bool
) -> Rows:
    while (line := next(lines, None)) is not None:
        cells, length = line.rstrip("\r\n").split(delimiter), 1
        if '"' in line and delimiter == "\t" and not quoted_tabs:
            cells = [_unquoted(cell) for cell in cells]
        elif '"' in line:
            lines, following = tee(lines)
            if delimiter == "\t":
                cells, length = _tabbed_row(line, following, width)
            else:
                try:
                    cells, taken = _quoted_row(chain([line], following), delimiter)
                    length = len(taken)
                    if length > 1 and all(part.count(delimiter) == width - 1 for part in taken):
                        raise csv.Error(f"a quote joins {length} lines that each look like a row")
                except csv.Error as error:
                    raise InputError(
                        f"{name}, line {number}: {error}. "
                        "Wrap the cell in quotes, and double those inside it."
                    ) from error
            del following  # or it would hold every later line in memory
            for _ in range(length - 1):
                next(lines)
        yield number, cells
        number += length


def _without_padding(lines: Iterable[str], delimiter: str) -> Iterator[str]:
    """The lines without the one space that follows each separator, outside quoted cells."""
    in_quotes = False
    for line in lines:
        parts = line.split('"')
        for n in range(in_quotes, len(parts), 2):
            parts[n] = parts[n].replace(f"{delimiter} ", delimiter)
        in_quotes ^= len(parts) % 2 == 0
        yield '"'.join(parts)


def _is_comment(line: str) -> bool:
    return line.lstrip('"').startswith("#")


def _head(lines: Iterator[str]) -> Iterator[str]:
    """The lines among which the header is. A format's metadata may take thousands before it."""
    left = HEADER_WITHIN
    for line in islice(lines, _MAX_COMMENTS):
        yield line
        left -= not _is_comment(line)
        if not left:
            return


def _by_shape(options: list[_Option]) -> _Option | None:
    """The first line with as many cells as the next, for a header none of whose names is known."""
    widths = {(number, delimiter): len(cells) for number, delimiter, cells in options}
    fitting = [
        (number, delimiter, cells)
        for number, delimiter, cells in options
        if sum(map(bool, cells)) > 1
        and widths.get((number + 1, delimiter), len(cells)) == len(cells)
        and not _is_comment(cells[0])
    ]
    return min(fitting, key=lambda option: (option[0], -len(option[2])), default=None)


def split_table(
    lines: Iterable[str], name: str, merit: Callable[[list[str]], int], quoted_tabs: bool = True
) -> Table:
    """Find the separator and the header: the early line whose cells have the highest `merit`."""
    lines = iter(lines)
    head = list(_head(lines))
    options = [
        (number, delimiter, next(csv.reader([line[:100_000]], delimiter=delimiter), []))
        for number, line in enumerate(head, 1)
        for delimiter in ",\t;|"
    ]
    number, delimiter, header = max(options, key=lambda o: merit(o[2]), default=(1, ",", []))
    if merit(header) < 2 and (likely := _by_shape(options)) and merit(likely[2]) >= merit(header):
        number, delimiter, header = likely
    if any("\0" in cell for cell in header):  # UTF-16 without its mark passes for UTF-8
        raise InputError(f"{name}, line {number}: not UTF-8. Save the file as UTF-8.")
    below: Iterator[str] = chain(head[number:], lines)
    if delimiter != "\t" and header[1:] and all(cell.startswith(" ") for cell in header[1:]):
        below = _without_padding(below, delimiter)
    rows = _split_rows(below, number + 1, delimiter, len(header), name, quoted_tabs)
    return Table([cell.strip().strip('"') for cell in header], number, rows, delimiter)


def named_rows(
    table: Table, names: list[str], required: Sequence[str], name: str
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Line number and cells of each row that holds anything, under one of `names` per column."""
    if missing := [column for column in required if column not in names]:
        raise InputError(
            f"{name}, line {table.line}: no column {', '.join(missing)}. "
            f"The header needs {', '.join(required)}."
        )
    if repeated := [column for column in names if column and names.count(column) > 1]:
        raise InputError(
            f"{name}, line {table.line}: two columns are named {repeated[0]}. Rename one."
        )
    needed = max(names.index(column) for column in required) + 1
    header, empty = _plain_names(table.header), dict.fromkeys(names, "")
    for line, cells in table.rows:
        first = str(cells[0]).strip().strip('"').lower() if cells else ""
        is_header = first == header[0] and _plain_names(cells) == header
        if is_header or not (first or _holds_anything(cells)):
            continue
        if len(cells) != len(names) and (
            len(cells) < needed or _holds_anything(cells[len(names) :])
        ):
            raise InputError(
                f"{name}, line {line}: {len(cells)} cells under a header of {len(names)}. "
                "Complete or remove the row, and quote cells that hold the separator."
                + " From R, write no row names."
                * (len(cells) == len(names) + 1 and cells[0] == "1")
            )
        yield line, empty | dict(zip(names, cells, strict=False))


def read_rows(
    path: Path, required: Sequence[str], *, quoted_tabs: bool = True
) -> Iterator[tuple[int, dict[str, str]]]:
    """Line number and cells of each row, by lower-case column name.

    Without `quoted_tabs`, no cell of a tab-separated file can hold a tab or a line break.
    """

    def merit(cells: list[str]) -> int:
        return len(set(_plain_names(cells)) & set(required))

    table = split_table(read_lines(path), str(path), merit, quoted_tabs)
    for line, row in named_rows(table, _plain_names(table.header), required, str(path)):
        yield line, {column: cell.lstrip(" ") for column, cell in row.items()}


def parse_number(cell: str, place: str) -> float:
    """A finite number, with a decimal point or a decimal comma."""
    text = cell.strip().replace("\N{MINUS SIGN}", "-")
    if "," in text and re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        raise InputError(
            f"{place}: the comma in {cell!r} could mark decimals or thousands. "
            "Use a decimal point and no thousands separator."
        )
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        grouped = _THOUSANDS.fullmatch(text)
        value = float(text.replace(grouped[1], "").replace(",", ".")) if grouped else math.nan
    if not math.isfinite(value):
        raise InputError(f"{place}: {cell[:40]!r} is not a number. Write one such as 0.25.")
    return value
