"""Finding a knowledge base's entities by their names."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from kbrisk.io.sql import database
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.kb.tables import Tables

_FOLD = "CREATE MACRO folded(s) AS key(strip_accents(replace(s, '_', ' ')))"
_MOST_WORDS = 12  # of a search


@contextmanager
def with_names(kb: KnowledgeBase) -> Iterator[duckdb.DuckDBPyConnection]:
    """A database whose view `named` has the current entities: key, name, aliases, popularity."""
    tables = Tables(kb.root)
    wanted = ("entries", "obsolete", "entities", "redirects")
    views = {table: path for table in wanted if (path := tables.path(table))}
    if "entries" in views:
        current = "ANTI JOIN obsolete USING (id)" * ("obsolete" in views)
        query = f"SELECT id AS key, name, aliases, popularity FROM entries {current}"
    elif "redirects" in views:
        query = """SELECT title AS key, title AS name, coalesce(aliases, []) AS aliases,
                len(aliases) AS popularity
            FROM entities LEFT JOIN (
                SELECT target AS title, list(title ORDER BY title) AS aliases
                FROM redirects GROUP BY target
            ) USING (title)"""
    else:
        query = "SELECT title AS key, title AS name, [] AS aliases, 0 AS popularity FROM entities"
    with database(**views) as db:
        db.execute(f"CREATE VIEW named AS {query}")
        yield db


def entity_count(kb: KnowledgeBase) -> int:
    """How many entities it has, obsolete ones included."""
    tables = Tables(kb.root)
    table = "entries" if tables.path("entries") else "entities"
    return sum(count for (count,) in tables.rows(table, f"SELECT count(*) FROM {table}"))


def all_aliases(kb: KnowledgeBase) -> dict[str, list[str]]:
    """The other names of every current entity, by its key. Only for a small knowledge base."""
    with with_names(kb) as db:
        return dict(db.sql("SELECT key, aliases FROM named ORDER BY key").fetchall())


class NameIndex:
    """Every id, name and alias of a knowledge base, without capitals or accents."""

    def __init__(self, db: duckdb.DuckDBPyConnection) -> None:
        self._db = db
        db.execute(_FOLD)
        db.execute("""CREATE TABLE names AS SELECT key, popularity, name, folded(name) AS text
            FROM (
                SELECT key, popularity, unnest(list_distinct([key, name] || aliases)) AS name
                FROM named
            )""")

    def find(self, text: str, most: int) -> dict[str, str]:
        """By key, a name that has all the words. Equal names lead, then those that begin so."""
        with self._db.cursor() as db:  # each thread needs its own
            [(wanted,)] = db.execute("SELECT folded(?)", [text]).fetchall()
            if not (words := wanted.split()[:_MOST_WORDS]):
                return {}
            has_words = " AND ".join(f"contains(text, ${n + 2})" for n in range(len(words)))
            query = f"""SELECT key, arg_min(name, fit), min(fit) AS best FROM (
                    SELECT key, name, (
                        text <> $1, NOT starts_with(text, $1),
                        -coalesce(popularity, 0), length(text)
                    ) AS fit
                    FROM names WHERE {has_words}
                ) GROUP BY key ORDER BY best, key LIMIT {most}"""
            return {key: name for key, name, _ in db.execute(query, [wanted, *words]).fetchall()}


@contextmanager
def name_index(kb: KnowledgeBase) -> Iterator[NameIndex]:
    """An index for as long as the block lasts."""
    with with_names(kb) as db:
        yield NameIndex(db)
