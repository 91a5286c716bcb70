"""One shard of a dump to Parquet tables of tokens, pages, links and redirects."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from kbrisk.io.store import seal
from kbrisk.kb.wiki.dump import Page, dump_files, read_pages
from kbrisk.kb.wiki.link_rules import link_rules
from kbrisk.kb.wiki.markup import CLOSE, OPEN
from kbrisk.kb.wiki.site import Site, read_site
from kbrisk.kb.wiki.wikiextractor import read_texts, with_text
from kbrisk.kb.wiki.wikitext import parse
from kbrisk.progress import progress
from kbrisk.text import Language

log = logging.getLogger(__name__)

_BATCH_CHARACTERS = 8_000_000
_TEXT, _NUMBER, _FLAG = pa.string(), pa.int64(), pa.bool_()
# `start` and `stop` count the shard's tokens. `page_id` is null if the dump gives none.
SCHEMAS = {
    "tokens": pa.schema({"word": pa.dictionary(pa.int32(), _TEXT)}),
    "pages": pa.schema(
        {
            "title": _TEXT,
            "start": _NUMBER,
            "stop": _NUMBER,
            "disambiguation": _FLAG,
            "person": _FLAG,
            "page_id": _NUMBER,
            "description": _TEXT,
        }
    ),
    "links": pa.schema(
        {
            "page": _TEXT,  # the title of the page that it stands on
            "anchor": _TEXT,
            "target": _TEXT,
            "start": _NUMBER,
            "stop": _NUMBER,
            "in_text": _FLAG,  # if not, it has no tokens, and starts and stops at its page's start
        }
    ),
    "redirects": pa.schema({"title": _TEXT, "target": _TEXT, "page_id": _NUMBER}),
}
_END_OF_PAGE = "\x04"
_MARKS = (OPEN, CLOSE, _END_OF_PAGE)
# Turns every ASCII character that cannot be part of a word into a space.
_SPACES = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) in ("_", *_MARKS) else ord(" ")
    for byte in range(256)
)


def _batches(pages: Iterable[Page]) -> Iterator[list[Page]]:
    batch: list[Page] = []
    size = 0
    for page in pages:
        batch.append(page)
        size += len(page.text)
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def _tokenise(texts: list[str], language: Language) -> tuple[pa.Array, dict[str, np.ndarray]]:
    """The tokens of some pages, and for each kind of mark the number of tokens before each one.

    For speed, the text is first cut at ASCII spaces and punctuation, where every word ends. The
    language's tokeniser then sees each distinct piece only once.
    """
    spaced = b"".join(
        text.replace(_END_OF_PAGE, " ").encode().translate(_SPACES) + _END_OF_PAGE.encode()
        for text in texts
    )
    for mark in _MARKS:
        spaced = spaced.replace(mark.encode(), f" {mark} ".encode())
    whole = pa.array([spaced], pa.binary()).view(_TEXT)
    pieces = pc.ascii_split_whitespace(whole).flatten().dictionary_encode()
    distinct = pieces.dictionary.to_pylist()
    tokens_of_distinct = pa.array(map(language.tokens, distinct), pa.list_(_TEXT))
    words = tokens_of_distinct.flatten().dictionary_encode()
    ids_of_distinct = pa.ListArray.from_arrays(tokens_of_distinct.offsets, words.indices)
    ids = ids_of_distinct.take(pieces.indices)

    tokens_before, piece_numbers = (
        ids.offsets.to_numpy().astype(np.int64),
        pieces.indices.to_numpy(),
    )
    positions = {}
    for mark in _MARKS:
        number = pieces.dictionary.index(mark).as_py()  # -1 if the mark is absent
        positions[mark] = tokens_before[:-1][piece_numbers == number]
    return pa.DictionaryArray.from_arrays(ids.flatten(), words.dictionary), positions


def _redirects(pages: list[Page], site: Site) -> pa.Table:
    """The redirects that lead to articles, and not to another namespace."""
    rows = []
    for page in pages:
        if page.redirect and (target := link_rules(site).article(page.redirect)):
            rows.append({"title": site.title(page.title), "target": target, "page_id": page.id})
    return pa.Table.from_pylist(rows, SCHEMAS["redirects"])


def _tables(
    batch: list[Page], site: Site, position: int, texts: Iterator[str] | None
) -> dict[str, pa.Table]:
    """One batch's rows of each table. `position` counts the tokens of earlier batches."""
    pages = [page for page in batch if not page.redirect]
    titles = [site.title(page.title) for page in pages]
    articles = [parse(title, page.text, site) for title, page in zip(titles, pages, strict=True)]
    if texts is not None:
        articles = [with_text(article, next(texts), link_rules(site)) for article in articles]
    tokens, marks = _tokenise([article.text for article in articles], Language.of(site.language))
    page_bounds = position + np.concatenate([[0], marks[_END_OF_PAGE]])

    anchors: list[str] = []
    targets: list[str] = []
    flags: list[bool] = []
    page_numbers: list[int] = []
    for number, article in enumerate(articles):
        anchors += article.anchors + article.aside_anchors
        targets += article.targets + article.aside_targets
        flags += [True] * len(article.targets) + [False] * len(article.aside_targets)
        page_numbers += [number] * (len(article.targets) + len(article.aside_targets))
    in_text, page_of_link = np.array(flags, bool), np.array(page_numbers, np.int64)
    starts, stops = page_bounds[page_of_link], page_bounds[page_of_link]
    starts[in_text], stops[in_text] = position + marks[OPEN], position + marks[CLOSE]

    columns = {
        "tokens": {"word": tokens},
        "pages": {
            "title": titles,
            "start": page_bounds[:-1],
            "stop": page_bounds[1:],
            "disambiguation": [article.disambiguation for article in articles],
            "person": [article.person for article in articles],
            "page_id": [page.id for page in pages],
            "description": [article.description for article in articles],
        },
        "links": {
            "page": pa.array(titles, _TEXT).take(page_of_link),
            "anchor": anchors,
            "target": targets,
            "start": starts,
            "stop": stops,
            "in_text": in_text,
        },
    }
    tables = {name: pa.table(table, SCHEMAS[name]) for name, table in columns.items()}
    return tables | {"redirects": _redirects(batch, site)}


def extract_shard(
    dump: list[Path], shard: int, shards: int, out: Path, wikiextractor: Path | None = None
) -> None:
    """Parse shard number `shard` of `shards`, and write the tables of `SCHEMAS` into `out`.

    The articles' text is taken from `wikiextractor`, that tool's output for the shard, if given.
    The header has each table's number of rows, and the wiki's `Site` under "site". The work is
    done in batches of a fixed size, so that memory does not grow with the shard.
    """
    files = dump_files(dump)
    site = read_site(files)
    texts = read_texts(wikiextractor) if wikiextractor else None
    out.mkdir(parents=True, exist_ok=True)
    rows = dict.fromkeys(SCHEMAS, 0)
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(pq.ParquetWriter(out / f"{name}.parquet", schema))
            for name, schema in SCHEMAS.items()
        }
        for batch in _batches(progress(read_pages(files, shard, shards), "pages")):
            for name, table in _tables(batch, site, rows["tokens"], texts).items():
                if len(table):
                    writers[name].write_table(table)
                    rows[name] += len(table)
    seal(out, "extracted shard", (), site=site.to_json(), **rows)
    log.info("%s", ", ".join(f"{count:,} {name}" for name, count in rows.items()))
