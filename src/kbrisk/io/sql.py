"""DuckDB, held to a job's threads and memory, for counts and joins that outgrow memory."""

import atexit
import errno
import os
import platform
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path

import duckdb
import numpy as np

from kbrisk.io.scratch import scratch_path

_DISK_ERRORS = (
    *(errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO),
    *(errno.EACCES, errno.EPERM, errno.EROFS, errno.EMFILE, errno.ENAMETOOLONG),
)
# The one definition of when two mention strings are the same.
_KEY = r"CREATE MACRO key(s) AS lower(trim(regexp_replace(nfc_normalize(s), '[\s\pZ]+', ' ', 'g')))"


def _connect(spill: str) -> duckdb.DuckDBPyConnection:
    settings = {
        "threads": os.environ.get("OMP_NUM_THREADS", "1"),
        "memory_limit": f"{os.environ.get('KBRISK_SQL_MB', 2000)}MB",
        "temp_directory": spill,
        "enable_external_file_cache": "false",  # a file may be replaced between two queries
    }
    connection = duckdb.connect(config=dict(settings))
    connection.execute(_KEY)
    return connection


def _usual_error(error: Exception) -> BaseException | None:
    """What Python itself would raise for an interruption, a lack of memory or a disk's fault."""
    message = str(error)
    if message.endswith(("Query interrupted", "Interrupted!")):
        return KeyboardInterrupt()
    if isinstance(error, duckdb.OutOfMemoryException):
        return MemoryError(message.partition("\n")[0])
    for code in _DISK_ERRORS:
        if os.strerror(code) in message:
            named = re.search(r'(?:file|directory) \\?"(.+?)\\?"', message)  # maybe within JSON
            return OSError(code, os.strerror(code), named[1] if named else None)
    return None


@contextmanager
def _with_views(
    connection: duckdb.DuckDBPyConnection, views: dict[str, Path | list[Path]]
) -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with connection:
            for name, paths in views.items():
                files = [str(paths)] if isinstance(paths, Path) else [str(p) for p in paths]
                connection.register(name, connection.read_parquet(files, hive_partitioning=False))
            yield connection
    except (RuntimeError, duckdb.Error) as error:
        if usual := _usual_error(error):
            raise usual from error
        raise


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """A temporary folder, which a later run removes if this one is killed."""
    # The name gets a random part, as other users share that folder.
    ours = scratch_path(Path(tempfile.gettempdir()), f"spill of {platform.node()}")
    return tempfile.TemporaryDirectory(ours.suffix, f"{ours.stem}.")


@contextmanager
def database(**views: Path | list[Path]) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection in which each keyword is a view of Parquet files."""
    with scratch_folder() as spill, _with_views(_connect(spill), views) as connection:
        yield connection


@cache
def _shared(process: int) -> duckdb.DuckDBPyConnection:
    """A database for each process, which lasts as long as that does."""
    spill = scratch_folder()
    atexit.register(spill.cleanup)
    return _connect(spill.name)


def for_look_up(**views: Path | list[Path]) -> AbstractContextManager[duckdb.DuckDBPyConnection]:
    """Like `database`, for one of many small queries. It spares them the start of a database."""
    return _with_views(_shared(os.getpid()).cursor(), views)


def register(
    connection: duckdb.DuckDBPyConnection, name: str, /, **columns: Sequence[str] | np.ndarray
) -> None:
    """Make a view of columns of equal length, each a list of strings or an array of numbers."""
    arrays, selected = {}, []
    for column, values in columns.items():
        is_text = not isinstance(values, np.ndarray) or values.dtype.kind in "OU"
        arrays[column] = np.array(values, object) if is_text else np.ascontiguousarray(values)
        # DuckDB cannot tell the type of an empty array of objects.
        selected.append(f'"{column}"{"::TEXT" if is_text else ""} AS "{column}"')
    connection.register(f"{name}_arrays", arrays)
    connection.execute(
        f"CREATE OR REPLACE TEMP VIEW {name} AS SELECT {', '.join(selected)} FROM {name}_arrays"
    )


def write(connection: duckdb.DuckDBPyConnection, query: str, path: Path) -> None:
    """Write a query's rows to a Parquet file.

    It goes through pyarrow, as DuckDB's own writer can give other bytes for the same rows.
    """
    import pyarrow.parquet as pq  # only a dump needs it, and the light install lacks it

    path.parent.mkdir(parents=True, exist_ok=True)
    batches = connection.sql(query).to_arrow_reader(1 << 17)
    with pq.ParquetWriter(path, batches.schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_batch(batch)
