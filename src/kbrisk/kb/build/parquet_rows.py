"""The table in a Parquet file, or in a folder of its parts."""

from pathlib import Path

import duckdb

from kbrisk.errors import InputError
from kbrisk.io.sql import database
from kbrisk.io.text_files import Table, require_size


def parquet_parts(path: Path) -> list[Path]:
    """The file, or those of a folder but for the hidden ones that Spark leaves there."""
    return sorted(path.glob("[!._]*.parquet")) if path.is_dir() else [path]


def parquet_table(path: Path, max_bytes: int) -> Table:
    """The rows, numbered from 1. A cell is text, a number or a list; a null is empty text."""
    files = [str(file) for file in parquet_parts(path)]
    try:
        with database() as db:
            query = "SELECT sum(total_uncompressed_size) FROM parquet_metadata(?)"
            require_size(db.execute(query, [files]).fetchall()[0][0] or 0, max_bytes, str(path))
            table = db.read_parquet(files, hive_partitioning=False, union_by_name=True)
            header = table.columns
            # DuckDB needs another package to give Python a time with a zone.
            cells = [
                f"#{n}::TEXT" if "TIME" in str(kind) else f"#{n}"
                for n, kind in enumerate(table.types, 1)
            ]
            rows = table.project(", ".join(cells)).fetchall()
    except (duckdb.Error, UnicodeDecodeError) as error:
        raise InputError(f"{path}: damaged, zipped or not Parquet. Copy the file again.") from error
    filled = (["" if cell is None else cell for cell in row] for row in rows)
    return Table(header, 0, enumerate(filled, 1))
