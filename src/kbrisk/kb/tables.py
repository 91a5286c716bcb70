"""Look-ups in a knowledge base's Parquet tables, none of which loads a whole table."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from kbrisk.io.sql import for_look_up, register
from kbrisk.io.store import header
from kbrisk.kb.integrity import damaged
from kbrisk.legacy.headers import completed

# A knowledge base may lack any of these. An absent table has no rows.
_PART_OF_TABLE = {
    "entities": "catalogue",  # a dump's entities: id, title, description
    "words": "catalogue",  # word, count
    "redirects": "redirects",  # title, target
    "page_ids": "redirects",  # a real dump's pages: page_id, wikidata_id, title, is_redirect
    "prior": "prior",  # key (a mention string), entity, links, prior
    "types": "types",  # title, types
    "entries": "entries",  # a user's catalogue: see `write_entries`
    "synonyms": "entries",  # other ids and spellings of its entries: synonym, id
    "obsolete": "entries",  # its obsolete entries: id, replaced_by, consider
    "entry_prior": "entries",  # key, entity (an entry's id), prior
}


class Tables:
    """The tables under one folder, or none at all."""

    def __init__(self, root: Path | None) -> None:
        self._root = root

    def facts(self, part: str) -> dict[str, Any]:
        """The header of a part, which is empty if there is no such part."""
        if self._root is None or not (self._root / part).is_dir():
            return {}
        return completed(header(self._root / part))

    def path(self, table: str) -> Path | None:
        """A table's file, if there is one."""
        part, name = _PART_OF_TABLE[table], f"{table}.parquet"
        is_there = self._root and name in self.facts(part).get("files", ())
        return self._root / part / name if self._root and is_there else None

    def rows(
        self, table: str, query: str, wanted: Sequence[str] | np.ndarray = ()
    ) -> list[tuple[Any, ...]]:
        """Run a query over one table and `wanted`, a table of (position, value)."""
        if not (path := self.path(table)):
            return []
        try:
            with for_look_up(**{table: path}) as db:
                register(db, "wanted", position=np.arange(len(wanted)), value=wanted)
                return db.sql(query).fetchall()
        except duckdb.ProgrammingError as error:
            if not isinstance(error, duckdb.InvalidInputException):
                raise
            raise damaged(path) from error
        except (duckdb.Error, UnicodeDecodeError) as error:
            raise damaged(path) from error

    def find(
        self, table: str, column: str, by: str, values: Iterable[str], where: str = "true"
    ) -> dict[str, Any]:
        """The `column` of the row whose `by` is each value. Values without one are left out."""
        query = f"""SELECT value, min({column}) FROM wanted JOIN {table} ON value = {by}
            WHERE {column} IS NOT NULL AND {where} GROUP BY value"""
        distinct = list(set(values)) if self.path(table) else []
        return dict(self.rows(table, query, distinct)) if distinct else {}

    def find_in_any_case(
        self, table: str, column: str, by: str, values: Iterable[str]
    ) -> dict[str, set[str]]:
        """The `column` of all rows whose `by` is each value, if letter case is ignored."""
        query = f"""SELECT value, list({column}) FROM wanted
            JOIN {table} ON lower(value) = lower({by}) GROUP BY value"""
        distinct = list(set(values)) if self.path(table) else []
        rows = self.rows(table, query, distinct) if distinct else []
        return {value: set(matches) for value, matches in rows}
