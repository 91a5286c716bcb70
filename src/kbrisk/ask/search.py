"""Searching a knowledge base for the entities whose names are nearest to a mention in meaning."""

import json
import logging
from collections.abc import Callable, Iterator, Sequence

import duckdb
import numpy as np

from kbrisk.ask.encoder import Encoder
from kbrisk.io.store import header
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.kb.search import with_names
from kbrisk.progress import progress

log = logging.getLogger(__name__)

FEW_NAMES = 20_000  # so many are all encoded, which takes two cores about half a minute
_SHORTLIST = 5  # names for each mention
_FOUND = 2  # entities for each mention
_NAMES_AT_ONCE, _MENTIONS_AT_ONCE, _MENTIONS_PER_PASS = 8192, 512, 50_000

# A name that several entities share stands for the most popular of them.
_NAMES = """CREATE TABLE names AS
    SELECT text, arg_min(key, (-coalesce(popularity, 0), text <> name, key)) AS key
    FROM (SELECT *, unnest(list_distinct([name] || aliases)) AS text FROM named)
    GROUP BY text ORDER BY text"""

Found = dict[str, dict[str, str]]  # by mention and then by key, an entity's nearest name
Vectors = Callable[[Sequence[str]], np.ndarray]


def _blocks(db: duckdb.DuckDBPyConnection) -> Iterator[list[tuple[str, str]]]:
    rows = db.execute("SELECT text, key FROM names")
    while block := rows.fetchmany(_NAMES_AT_ONCE):
        yield block


def _shortlists(
    db: duckdb.DuckDBPyConnection, count: int, mentions: list[str], vectors: Vectors
) -> list[list[list[str]]]:
    """Each mention's nearest names with their keys, from one pass through all `count` names."""
    queries, most = vectors(mentions), min(_SHORTLIST, count)
    cosines = np.full((len(mentions), most), -np.inf, np.float32)
    nearest = np.empty((len(mentions), most, 2), object)
    for block in progress(_blocks(db), "Searching the names", -(-count // _NAMES_AT_ONCE)):
        names, entries = vectors([text for text, _ in block]), np.array(block, object)
        for first in range(0, len(mentions), _MENTIONS_AT_ONCE):
            rows = slice(first, first + _MENTIONS_AT_ONCE)
            both = np.c_[cosines[rows], queries[rows] @ names.T]
            kept = np.argpartition(both, -most)[:, -most:]
            old = np.take_along_axis(nearest[rows], np.minimum(kept, most - 1)[..., None], 1)
            new = entries[np.maximum(kept - most, 0)]
            nearest[rows] = np.where((kept < most)[..., None], old, new)
            cosines[rows] = np.take_along_axis(both, kept, 1)
    return nearest.tolist()


def _best(encoder: Encoder, mention: str, shortlist: list[list[str]]) -> dict[str, str]:
    """By key, the nearest name of each of the nearest entities."""
    query, *names = encoder.vectors([mention, *(text for text, _ in shortlist)])
    best: dict[str, str] = {}
    for _, (text, key) in sorted(zip(-np.array(names) @ query, shortlist, strict=True)):
        best.setdefault(key, text)
    return dict(list(best.items())[:_FOUND])


def _search(
    kb: KnowledgeBase, encoder: Encoder, mentions: list[str], is_full: bool, store: str
) -> None:
    with with_names(kb) as db:
        db.execute("SET enable_progress_bar = false")  # it would go to standard output
        [(count,)] = db.execute(_NAMES).fetchall()
        if is_full := is_full or count <= FEW_NAMES:
            encoder.read((text for block in _blocks(db) for text, _ in block), "all names")
        else:
            log.info(
                f"Of the {count:,} names, only those whose words are near a mention's are encoded. "
                "--search full encodes them all."
            )
        vectors = encoder.vectors if is_full else encoder.rough_vectors
        for first in range(0, len(mentions) if count else 0, _MENTIONS_PER_PASS):
            some = mentions[first : first + _MENTIONS_PER_PASS]
            shortlists = _shortlists(db, count, some, vectors)
            encoder.read((text for own in shortlists for text, _ in own), "the nearest names")
            found = {
                mention: json.dumps(_best(encoder, mention, own)).encode()
                for mention, own in zip(some, shortlists, strict=True)
            }
            encoder.cache.put(store, found)


def nearest_entities(
    kb: KnowledgeBase, encoder: Encoder, mentions: Sequence[str], is_full: bool
) -> Found:
    """The entities that are nearest to each mention, the nearest first.

    Unless `is_full`, a large catalogue's names are first shortlisted by their rough vectors.
    """
    how = is_full, FEW_NAMES, _SHORTLIST, _FOUND
    store = f"search {how} {header(kb.root)['id']} {encoder.model.identity}"
    if missing := encoder.cache.missing(store, mentions):
        encoder.read(missing, "mentions")
        _search(kb, encoder, missing, is_full, store)
    return {text: json.loads(found) for text, found in encoder.cache.get(store, mentions).items()}
