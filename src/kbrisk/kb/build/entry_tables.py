"""A catalogue as a part of a knowledge base: tied to a dump's articles, with a prior of its own."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import duckdb
import numpy as np

from kbrisk.io.sql import database, register
from kbrisk.io.store import seal
from kbrisk.kb.build.entry import Entry
from kbrisk.kb.identifiers import Kind, parse_id, parse_term
from kbrisk.kb.resolver import Resolver
from kbrisk.kb.tables import Tables
from kbrisk.kb.wiki.site import Site, language_code

log = logging.getLogger(__name__)

_KEPT = 100  # entities per mention, as in a dump's prior

# Several entries may give one title. All get its evidence, but the title and its anchors lead to
# one of them: best one that needed no redirect, then one of that name, then the most popular.
_ENTRIES = """
    CREATE TABLE entries AS
    SELECT id, name, coalesce(aliases, []) AS aliases, nullif(description, '') AS description,
        nullif(url, '') AS url, if(isnan(popularity), NULL, popularity) AS popularity,
        nullif(title, '') AS title,
        title <> '' AND row_number() OVER (
            PARTITION BY title ORDER BY title = written DESC, title = name DESC,
                if(isnan(popularity), 0, popularity) DESC, length(id), id
        ) = 1 AS owns_title
    FROM listed LEFT JOIN (
        SELECT id, list(DISTINCT alias ORDER BY alias) AS aliases FROM aliases GROUP BY id
    ) USING (id)"""

_OBSOLETE = """
    CREATE TABLE obsolete AS
    SELECT id,
        coalesce(list(successor ORDER BY successor) FILTER (is_sure), []) AS replaced_by,
        coalesce(list(successor ORDER BY successor) FILTER (NOT is_sure), []) AS consider
    FROM obsolete_ids LEFT JOIN successors USING (id) GROUP BY id"""

# A name weighs 1. An alias, and a name without its qualifier, weigh half as much. Office programs
# curl apostrophes, so a name counts with straight and with curly ones.
_NAMES = r"""
    CREATE TABLE all_names AS
    SELECT key(spelling) AS key, id AS entity, max(weight) AS weight FROM (
        SELECT unnest([name, title]) AS string, id, 1.0 AS weight FROM entries
        UNION ALL SELECT regexp_replace(coalesce(title, name), ' \([^()]*\)$', ''), id, 0.5
            FROM entries
        UNION ALL SELECT alias, id, 0.5 FROM aliases
    ), unnest([
        string, translate(string, '’‘ʼ“”', '''''''""'), translate(string, '''‘ʼ', '’’’')
    ]) AS spellings(spelling)
    WHERE string <> '' GROUP BY ALL"""

# No name leads to an obsolete entity. Its names, less the "obsolete" that ontologies put before
# them, are like aliases of its replacement.
_CURRENT_NAMES = """
    CREATE TABLE names AS
    SELECT key, entity, max(weight) AS weight FROM (
        FROM all_names
        UNION ALL SELECT regexp_replace(key, '^obsolete[ _]', ''), successor, 0.5
            FROM all_names JOIN successors ON entity = id
            WHERE is_sure AND successor IN (SELECT id FROM entries)
    ) WHERE entity NOT IN (FROM obsolete_ids) GROUP BY ALL"""

# Popularity has any scale. The least that occurs is added, so that no entity's prior is zero.
_WEIGHTS_BY_POPULARITY = """
    SELECT key, entity, weight * (coalesce(popularity, 0) + (
        SELECT coalesce(min(popularity), 1) FROM entries WHERE popularity > 0
    )) AS weight
    FROM names JOIN entries ON entity = id"""

# The dump's prior as counts again: its links, and one for each title. A name adds an entity that no
# anchor gave. Articles outside the catalogue have a null entity, and keep their share.
_WEIGHTS_BY_LINKS = """
    WITH anchors AS (
        SELECT key, id AS entity, prior * sum(links + 1) OVER (PARTITION BY key) AS weight
        FROM prior LEFT JOIN (
            FROM entries ANTI JOIN obsolete_ids USING (id) WHERE owns_title
        ) ON prior.entity = title
    )
    FROM anchors UNION ALL FROM names ANTI JOIN anchors USING (key, entity)"""

_PRIOR = f"""
    FROM (
        SELECT key, entity, round(weight / sum(weight) OVER (PARTITION BY key), 9)::DOUBLE AS prior
        FROM weights
    ) WHERE entity IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY key ORDER BY prior DESC, entity) <= {_KEPT}
    ORDER BY key, prior DESC, entity"""


def _title(written: str | None, site: Site) -> str:
    """A title or an article's URL, in the wiki's spelling. Empty if it is of another wiki."""
    parsed = parse_id(written or "")
    if parsed.kind == Kind.TITLE and (
        not parsed.wiki or language_code(parsed.wiki) == site.language
    ):
        return site.title(parsed.value)
    return site.title(parsed.value) if parsed.is_bare and parsed.kind != Kind.CATALOGUE_ID else ""


def _wikidata_ids(entries: Sequence[Entry]) -> dict[str, str]:
    """The entry that each Wikidata id means, however the catalogue writes it."""
    parsed = ((parse_id(id), entry.id) for entry in entries for id in (entry.id, *entry.alt_ids))
    return {item.value: id for item, id in parsed if item.kind == Kind.WIKIDATA_ID}


def _synonyms(entries: Sequence[Entry]) -> dict[str, str]:
    """The entry that each alternative id means, and each id in its spelling as a CURIE."""
    own: dict[str, set[str]] = defaultdict(set)
    alternative: dict[str, set[str]] = defaultdict(set)
    for entry in entries:
        for id in (entry.id, *entry.alt_ids):
            claims = own if id == entry.id else alternative
            claims[id].add(entry.id)
            if term := parse_term(id):
                claims[term.curie].add(entry.id)
    meant = alternative | own
    if shared := sorted(id for id in alternative.keys() - own.keys() if len(meant[id]) > 1):
        log.warning(
            "%s is an alternative id of %s, so it is taken for none of them. Such ids: %d.",
            shared[0],
            " and of ".join(sorted(meant[shared[0]])[:2]),
            len(shared),
        )
    return {id: min(keys) for id, keys in meant.items() if len(keys) == 1 and id not in keys}


def _successors(entries: Sequence[Entry], synonyms: dict[str, str]) -> list[tuple[str, str, bool]]:
    """Each obsolete id with each that follows it, and whether that is a sure replacement."""
    by_id = {entry.id: entry for entry in entries}
    key_of = synonyms | {id: id for id in by_id}
    # Some ontologies list a merged term both as obsolete and as an alternative id.
    merged = {id: [entry.id] for entry in entries if not entry.obsolete for id in entry.alt_ids}

    def key(id: str) -> str:
        term = parse_term(id)
        return key_of.get(id) or key_of.get(term.curie if term else id, id)

    rows = []
    for entry in entries:
        waiting, seen = [(entry.id, True)] * entry.obsolete, {entry.id}
        for id, is_sure in waiting:  # which grows, as a replacement may be obsolete in its turn
            if id not in by_id or not by_id[id].obsolete:
                rows.append((entry.id, id, is_sure))
                continue
            following = [(key(new), is_sure) for new in by_id[id].replaced_by or merged.get(id, ())]
            for new, sure in following + [(key(new), False) for new in by_id[id].consider]:
                if new not in seen:
                    seen.add(new)
                    waiting.append((new, sure))
    return rows


def _write(db: duckdb.DuckDBPyConnection, query: str, path: Path) -> None:
    db.execute("SET threads = 1")  # or the same rows could give other bytes
    db.sql(query).write_parquet(str(path), compression="zstd")


def write_entries(entries: Sequence[Entry], dump: Path | None, out: Path) -> None:
    """Store a catalogue. `dump` is a folder with the parts that were built from a dump, if any.

    An entry's article is the one that the dump gives its Wikidata id to, or else its `title`.
    """
    tables = Tables(dump)
    resolver, id_of_item = Resolver(tables), _wikidata_ids(entries)
    articles = tables.find("page_ids", "title", "wikidata_id", id_of_item, "NOT is_redirect")
    by_item = {id_of_item[item]: title for item, title in articles.items()}
    written = [by_item.get(entry.id) or _title(entry.title, resolver.site) for entry in entries]
    titles = resolver.follow_redirects(written)
    popularity = np.array([entry.popularity for entry in entries], float)
    aliases = [(entry.id, alias) for entry in entries for alias in entry.aliases]
    synonyms = _synonyms(entries) | id_of_item
    obsolete, successors = [e.id for e in entries if e.obsolete], _successors(entries, synonyms)

    out.mkdir(parents=True, exist_ok=True)
    with database(**({"prior": dump / "prior/prior.parquet"} if dump else {})) as db:
        register(
            db,
            "listed",
            id=[entry.id for entry in entries],
            name=[entry.name or entry.id for entry in entries],
            description=[entry.description or "" for entry in entries],
            url=[entry.url or "" for entry in entries],
            popularity=popularity,
            title=titles,
            written=written,
        )
        register(db, "aliases", id=[id for id, _ in aliases], alias=[name for _, name in aliases])
        register(db, "synonyms", synonym=list(synonyms), id=list(synonyms.values()))
        register(db, "obsolete_ids", id=obsolete)
        register(
            db,
            "successors",
            id=[id for id, _, _ in successors],
            successor=[successor for _, successor, _ in successors],
            is_sure=np.array([is_sure for _, _, is_sure in successors], bool),
        )
        for statement in (_ENTRIES, _OBSOLETE, _NAMES, _CURRENT_NAMES):
            db.execute(statement)
        db.execute(
            f"CREATE VIEW weights AS {_WEIGHTS_BY_LINKS if dump else _WEIGHTS_BY_POPULARITY}"
        )
        _write(db, "FROM entries ORDER BY id", out / "entries.parquet")
        _write(db, "FROM synonyms ORDER BY synonym", out / "synonyms.parquet")
        _write(db, _PRIOR, out / "entry_prior.parquet")
        if obsolete:
            _write(db, "FROM obsolete ORDER BY id", out / "obsolete.parquet")

    found = tables.find("entities", "id", "title", titles)
    tied = sum(title in found for title in titles)
    if dump and not tied:
        log.warning(
            "No entity of the catalogue has an article in the dump, so the dump adds no evidence. "
            "Give each article's title in the column `title`, or for Wikidata ids add the dump's "
            "page_props.sql.gz."
        )
    has = {
        "aliases": bool(aliases),
        "descriptions": any(entry.description for entry in entries),
        "popularity": not np.isnan(popularity).all(),
    }
    seal(
        out,
        "entry table",
        [dump / "catalogue"] if dump else [],
        entities=len(entries),
        with_articles=tied,
        wikidata_ids=bool(id_of_item),
        has=[name for name, present in has.items() if present],
    )
