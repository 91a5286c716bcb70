"""text2term's mappings: a table under comment lines, with a row for each candidate of a term."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from kbrisk.datasets import sheet
from kbrisk.datasets.reading import Reading
from kbrisk.datasets.sheet_rows import Row
from kbrisk.datasets.terms import term_id
from kbrisk.documents import Document
from kbrisk.io.columns import cell_under, find_columns

NAME = "text2term's mappings"
SHAPE = '"Source Term", "Mapped Term CURIE"'
HOLDS_LINKS = True

_CURIE, _IRI, _LABEL = "Mapped Term CURIE", "Mapped Term IRI", "Mapped Term Label"
# Of the ids that it makes up for terms that were given without any.
_RANDOM_ID = ("https://text2term.utils/", "http://ccb.hms.harvard.edu/t2t/")
_COLUMNS = {
    "doc": "Source Term ID",
    "mention": "Source Term",
    "entity": _CURIE,
    "entity_name": _LABEL,
    "score": "Mapping Score",
}


def columns_in(header: Sequence[str]) -> dict[str, str]:
    """The header's column for each of our names; nothing if it is not text2term's."""
    found = find_columns(header, _COLUMNS)
    return found if found.keys() >= {"mention", "entity"} else {}


def links_in(rows: list[Row], reading: Reading) -> list[Row]:
    """The rows. A term of an unregistered ontology has no CURIE, and goes by its IRI."""
    for row in rows:
        row.cells["entity"] = row.cells["entity"] or cell_under(row.cells, _IRI)
        if row.text("doc").startswith(_RANDOM_ID):  # the next run's would match no verdict
            row.cells["doc"] = term_id(row.text("mention"))
    return rows


def corrected(
    row: Mapping[str, Any], entity: str | None, like: Mapping[str, Any], by_reviewer: bool
) -> dict[str, Any]:
    """A corrected row's new cells. `like` is a row that has the new entity, if there is one."""
    iri = cell_under(like, _IRI)
    prefix, _, local = (entity or "").partition(":")
    old_prefix, _, old_local = cell_under(row, _CURIE).partition(":")
    if local.startswith("//"):
        entity, iri = cell_under(like, _CURIE), entity or ""
    elif not iri and local and prefix == old_prefix and cell_under(row, _IRI).endswith(old_local):
        iri = cell_under(row, _IRI).removesuffix(old_local) + local
    return {_CURIE: entity, _IRI: iri, _LABEL: cell_under(like, _LABEL), _COLUMNS["score"]: None}


def read(path: Path, repairs: Counter[str]) -> Iterator[Document]:
    """The file's terms, each as a document."""
    return sheet.read(path, repairs, import_module(__name__))
