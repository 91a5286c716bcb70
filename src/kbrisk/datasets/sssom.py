"""SSSOM: a table of mappings from subjects to objects, under its metadata in comment lines.

A subject may rightly map to several objects. So each mapping is a link, and none is a candidate.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from kbrisk.datasets import sheet
from kbrisk.datasets.reading import Reading
from kbrisk.datasets.sheet_rows import Row
from kbrisk.documents import Document
from kbrisk.io.columns import cell_under, find_columns

NAME = "SSSOM"
SHAPE = '"subject_id", "subject_label", "predicate_id", "object_id"'
HOLDS_LINKS = True
GIVES_IDS = True  # `links_in` sets every row's `doc`

_NO_TERM = "sssom:NoTermFound"
_NO_OBJECT = (_NO_TERM, ":NO_MATCH")  # the second is from before the standard had one
_SAME = ("", "skos:exactMatch", "owl:equivalentClass", "owl:equivalentProperty", "owl:sameAs")
_COLUMNS = {
    "doc": "subject_id",
    "mention": "subject_label",
    "entity": "object_id",
    "entity_name": "object_label",
    "score": "confidence",
}
# Where the objects are literals, it is they that are linked, and to the subjects.
_TO_LITERALS = {
    "mention": "object_label",
    "entity": "subject_id",
    "entity_name": "subject_label",
    "score": "confidence",
}


def columns_in(header: Sequence[str]) -> dict[str, str]:
    """The header's column for each of our names; nothing if it is not SSSOM's."""
    if not find_columns(header, {"predicate": "predicate_id"}):
        return {}
    found = find_columns(header, _COLUMNS)
    if "entity" not in found:
        found = find_columns(header, _TO_LITERALS)
    elif "mention" not in found and "doc" in found:
        found["mention"] = found.pop("doc")
    return found if found.keys() >= {"mention", "entity"} else {}


def _is_denied(row: Row) -> bool:
    is_negated = cell_under(row.cells, "predicate_modifier").lower() == "not"
    return is_negated or cell_under(row.cells, "predicate_id") == "owl:differentFrom"


def links_in(rows: list[Row], reading: Reading) -> list[Row]:
    """The rows that assert a mapping. Those of one mapping, and no others, share a `doc`."""
    asserted = [row for row in rows if not _is_denied(row)]
    reading.repairs["Mappings that are denied, and so left out"] += len(rows) - len(asserted)
    by_subject: dict[str, list[tuple[str, Row]]] = defaultdict(list)
    for row in asserted:
        predicate, entity = cell_under(row.cells, "predicate_id"), row.text("entity").strip()
        row.cells["mention"] = row.text("mention").strip() or row.text("doc")
        if entity in _NO_OBJECT or predicate == "noMatch":
            row.cells["entity"] = ""
        elif predicate not in _SAME:  # a reviewer would otherwise reject every broader term
            row.cells["right"] = f"({predicate})"
        subject = row.text("doc").strip() or row.text("mention")
        by_subject[subject].append((f"{subject} {predicate} {entity}", row))
    for subject, own in by_subject.items():
        is_alone = len({mapping for mapping, _ in own}) == 1
        for mapping, row in own:
            row.cells["doc"] = subject if is_alone else mapping
    return asserted


def corrected(
    row: Mapping[str, Any], entity: str | None, like: Mapping[str, Any], by_reviewer: bool
) -> dict[str, Any]:
    """A corrected row's new cells. `like` is a row that has the new entity, if there is one."""
    side = "object" if find_columns(row, {"entity": "object_id"}) else "subject"
    how = "semapv:ManualMappingCuration" if by_reviewer else "semapv:UnspecifiedMatching"
    # They say how the old mapping was found.
    stale = ("confidence", "similarity_score", "match_string", "mapping_tool")
    cells: dict[str, Any] = dict.fromkeys((*stale, "subject_match_field", "object_match_field"))
    cells["mapping_justification"] = how
    if not entity and find_columns(row, {"modifier": "predicate_modifier"}):
        return cells | {"predicate_modifier": "Not"}
    cells |= {f"{side}_id": entity or _NO_TERM, f"{side}_label": cell_under(like, f"{side}_label")}
    if entity and not cell_under(row, f"{side}_id").startswith(entity.partition(":")[0] + ":"):
        cells[f"{side}_source"] = cell_under(like, f"{side}_source")
    return cells


def read(path: Path, repairs: Counter[str]) -> Iterator[Document]:
    """The file's mappings, each as a document."""
    return sheet.read(path, repairs, import_module(__name__))
