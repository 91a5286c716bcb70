"""A user's Parquet files, as plain records. DuckDB does the work, since every install has it."""

import glob
import json
import math
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
from duckdb.sqltypes import BIGINT, BOOLEAN, DOUBLE, VARCHAR, DuckDBPyType

from kbrisk.errors import InputError
from kbrisk.io.output import writing_bytes
from kbrisk.io.sql import database, scratch_folder
from kbrisk.io.text_files import JSON, plain_suffix, require_size

MAGIC = b"PAR1"
_AT_ONCE, _ROW_GROUP = 1000, 30_000  # rows that are read, and written, together
_TYPES = {bool: BOOLEAN, int: BIGINT, float: DOUBLE}

Record = dict[str, Any]


def is_parquet(path: Path) -> bool:
    """Whether a file is named as Parquet."""
    return plain_suffix(path) in (".parquet", ".pq")


@contextmanager
def _on_disk(source: Path | bytes) -> Iterator[Path]:
    """A path by which DuckDB, which takes every path for a pattern, reads just that file."""
    with ExitStack() as stack:
        if isinstance(source, bytes):
            path = Path(stack.enter_context(scratch_folder()), "source.parquet")
            path.write_bytes(source)
            source = path
        yield Path(glob.escape(str(source.absolute())))


def read_records(source: Path | bytes, name: str, max_bytes: float = math.inf) -> Iterator[Record]:
    """The rows of a file or of its content, a few at a time. They hold only what JSON can."""
    size = 0
    try:
        with _on_disk(source) as path, database(source=path) as db:
            rows = db.execute("SELECT to_json(struct_pack(*COLUMNS(*))) FROM source")
            while some := rows.fetchmany(_AT_ONCE):
                size += sum(len(text) for (text,) in some)
                require_size(size, int(min(max_bytes, size)), name)
                yield from (JSON.decode(text) for (text,) in some)
    except (duckdb.Error, UnicodeDecodeError) as error:
        raise InputError(f"{name}: damaged, or not Parquet. Copy the file again.") from error


def shape(path: Path) -> tuple[int, list[str]]:
    """A file's number of rows and its columns, without reading it. A damaged one has none."""
    with suppress(duckdb.Error), _on_disk(path) as found, database(source=found) as db:
        table = db.table("source")
        return len(table), table.columns
    return 0, []


def _type_for(values: Sequence[Any], old: DuckDBPyType | None = None) -> DuckDBPyType:
    """A type that holds the values, and all that the old type does."""
    values = [value for value in values if value is not None]
    kinds = set(map(type, values))
    if old is not None and old.id == "list":
        items = [item for value in values for item in value]
        return duckdb.list_type(_type_for(items, old.children[0][1]))  # type: ignore[arg-type]
    if old is not None and old.id == "struct":
        fields: dict[str, Any] = dict(old.children)
        keys = dict.fromkeys([*fields, *(key for value in values for key in value)])
        return duckdb.struct_type(
            {key: _type_for([value.get(key) for value in values], fields.get(key)) for key in keys}
        )
    if old is not None:  # an id such as Q7 may come into a column of numbers
        is_number = "int" in old.id or old.id in ("double", "float", "decimal")
        return VARCHAR if is_number and str in kinds else old
    if kinds == {int, float}:
        return DOUBLE
    return _TYPES.get(kinds.pop(), VARCHAR) if len(kinds) == 1 else VARCHAR


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def _given(db: duckdb.DuckDBPyConnection, rows: Iterable[Any]) -> Iterator[None]:
    """Make the view `given`, whose `cells` hold each of the rows as JSON."""
    with scratch_folder() as folder:
        given = Path(folder, "given.jsonl")
        with given.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(json.dumps([row], ensure_ascii=False) + "\n" for row in rows)
        literal = glob.escape(str(given)).replace("'", "''")
        db.execute(
            "CREATE TEMP VIEW given AS SELECT json->0 AS cells "
            f"FROM read_ndjson_objects('{literal}', maximum_object_size = 67108864)"
        )
        yield


def _copy(path: Path, out: Path) -> None:
    with path.open("rb") as written, writing_bytes(out) as stream:
        shutil.copyfileobj(written, stream)


def _write(db: duckdb.DuckDBPyConnection, query: str, out: Path) -> None:
    with scratch_folder() as folder:
        result = Path(folder, "result.parquet")
        db.sql(query).write_parquet(str(result), row_group_size=_ROW_GROUP)
        _copy(result, out)


def write_rows(names: Sequence[str], rows: Iterable[Iterable[Any]], out: Path) -> None:
    """Write a table. A column holds numbers or truth values if all its cells do, or else text."""
    examples: dict[tuple[type, ...], list[Any]] = {}  # a row for each way of mixing the types

    def noted(row: Iterable[Any]) -> list[Any]:
        cells = [None if cell != cell else cell for cell in row]
        examples.setdefault(tuple(map(type, cells)), cells)
        return cells

    with database() as db, _given(db, map(noted, rows)):
        selected = ", ".join(
            f"cells[{n + 1}]::{_type_for([row[n] for row in examples.values()])} AS {_quoted(name)}"
            for n, name in enumerate(names)
        )
        _write(db, f"SELECT {selected} FROM (SELECT cells->>'$[*]' AS cells FROM given)", out)


def write_changed(
    source: Path | bytes,
    records: Iterable[Record],
    out: Path,
    added: Record,
    new_rows: Mapping[int, Sequence[Record]],
) -> None:
    """Write a file again with its changed records. An empty record's row is left out.

    Every other cell is copied, and keeps its type. It gets the `added` columns in any case, each
    with a type for its value there. `new_rows` are by the row that they follow.
    """
    changes, left_out = {}, set()
    for row, (old, own) in enumerate(zip(read_records(source, str(out)), records, strict=True)):
        # A new row is written as one more change to the row before it.
        for n, new in enumerate([own, *new_rows.get(row, ())] * (old != own or row in new_rows)):
            changes[row, n] = {k: cell for k, cell in new.items() if k not in old or old[k] != cell}
        if not own:
            left_out.add(row)
    if not changes and not added:
        if isinstance(source, Path):
            return _copy(source, out)
        with writing_bytes(out) as stream:
            stream.write(source)
        return
    changed = list(dict.fromkeys([*added, *(key for cells in changes.values() for key in cells)]))
    with _on_disk(source) as path, database(source=path) as db:
        table = db.table("source")
        types = dict(zip(table.columns, table.types, strict=True))
        selected = {key: f"own.{_quoted(key)}" for key in types}
        for n, key in enumerate(changed):
            values = [cells.get(key) for cells in (added, *changes.values())]
            kind = _type_for(values, types.get(key))
            cell = f"given.cells->1->{n}->{'' if kind.id in ('list', 'struct') else '>'}0"
            selected[key] = (
                f"CASE WHEN json_array_length(given.cells->1->{n}) = 1 THEN ({cell})::{kind} "
                f"ELSE {selected.get(key, 'NULL')}::{kind} END"
            )
        query = f"""
            SELECT {", ".join(f"{cell} AS {_quoted(key)}" for key, cell in selected.items())}
            FROM (SELECT *, row_number() OVER () - 1 AS kbrisk_row FROM source) AS own
            LEFT JOIN given ON own.kbrisk_row = (given.cells->>0)::BIGINT
            WHERE given.cells IS NULL OR (given.cells->>2)::BOOLEAN
            ORDER BY own.kbrisk_row, (given.cells->>3)::BIGINT"""
        # A row's number, each new cell in a list that is otherwise empty, whether it stays, and
        # its place after that row.
        rows = (
            [row, [[cells[key]] if key in cells else [] for key in changed], row not in left_out, n]
            for (row, n), cells in changes.items()
        )
        with _given(db, rows):
            _write(db, query, out)
