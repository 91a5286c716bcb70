"""An audit's outputs: the ranked table, and the rows of the review page."""

from collections.abc import Iterable, Iterator, Sequence
from json.encoder import encode_basestring
from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.audit.report.judgements import Columns, ranking_order, riskiest_first
from kbrisk.datasets.sheet_columns import OWN_PREFIX
from kbrisk.documents import BETTER_SCORES, Document, Mention
from kbrisk.io.csv_output import as_cell, write_rows
from kbrisk.io.spool import Spool, rough_size
from kbrisk.links.stances import Stance
from kbrisk.links.table import Links
from kbrisk.progress import progress

COLUMNS = [
    *("rank", "risk", "error_probability", "doc", "start", "end", "mention", "entity"),
    *("alternative", "reasons", "accept", "left", "right", "name", "score"),
    *("alternative_probability", "checked", "links", "candidates", BETTER_SCORES),
]
_CONTEXT = 160  # characters on each side
_PAGE_LINKS, _PAGE_TEXT = 20_000, 50_000_000  # the most that a page holds; the text in characters


def _context(document: Document, mention: Mention) -> tuple[str, str]:
    """The words on each side of a link, on one line."""
    left, right = document.sides(mention, _CONTEXT)
    if len(left) == _CONTEXT:  # drop the cut word
        left = "…" + left[left.find(" ") + 1 :]
    if len(right) == _CONTEXT:
        right = right[: right.rfind(" ")] + "…"
    return left.replace("\n", " "), right.replace("\n", " ")


def _candidates(links: Links, row: int, blind: bool) -> list[dict[str, Any]]:
    """The linker's candidates, and then those of the knowledge base and of other linkers."""
    own = slice(*links.offsets[row : row + 2])
    ids = links.ids[own][links.from_prior[own]] if blind else links.ids[own]
    mention = links.mentions[row]
    listed = mention.candidates
    written = links.documents[links.doc[row]].written_score
    offered = listed | dict.fromkeys(filter(None, [mention.entity, *ids]))
    return [{"id": id, "score": written(listed.get(id))} for id in offered]


def review_rows(
    links: Links, judged: Columns, order: Iterable[int], *, blind: bool = False
) -> list[dict[str, Any]]:
    """What a reviewer is shown of the links numbered in `order`.

    `blind` leaves out all that other linkers say: even an entity of theirs betrays a dispute.
    """
    others = [] if blind else links.opinions
    order = list(order)

    def shown(row: int) -> dict[str, Any]:
        left, right = _context(links.documents[links.doc[row]], links.mentions[row])
        return {name: values[row] for name, values in judged.items()} | {
            "left": left,
            "right": right,
            "candidates": _candidates(links, row, blind),
            "opinions": {o.name: o.ids[row] for o in others if o.stance[row] != Stance.UNKNOWN},
            "overlaps": {o.name: o.texts[row] for o in others if o.texts[row]},
        }

    rows = {row: shown(row) for row in sorted(order)}  # so that each document is fetched once
    return [rows[row] for row in order]


def for_page(links: Links, judged: Columns) -> list[int]:
    """The numbers of as many of the riskiest links as a browser handles well."""
    order = riskiest_first(judged)[:_PAGE_LINKS]
    docs, first = np.unique(links.doc[order], return_index=True)
    added = np.zeros(len(order), int)
    added[first] = links.characters[docs]
    return order[: max(int((np.cumsum(added) <= _PAGE_TEXT).sum()), 1)]


def _best_candidates(document: Document, mention: Mention, best: list[str]) -> str:
    """The linker's best candidates as JSON, in its own order. With them, `fit` loses no score."""
    items = [
        encode_basestring(id)
        if score is None
        else f"[{encode_basestring(id)}, {document.written_score(score)!r}]"
        for id, score in mention.candidates.items()
        if id in best
    ]
    return f"[{', '.join(items)}]"


def passed_through(own_columns: Sequence[str]) -> dict[str, str]:
    """By its name in a ranking, each of the user's columns that goes there."""
    is_ranking = {"rank", "risk"}.issubset(own_columns)  # its own figures are replaced
    return {
        OWN_PREFIX * (column.lower() in COLUMNS) + column: column
        for column in own_columns
        if not (is_ranking and column in COLUMNS)
    }


def write_ranking(
    links: Links, judged: Columns, out: Path, own_columns: Sequence[str] = ()
) -> None:
    """Write the ranking's rows. The user's own columns come last."""
    own, has_lists = passed_through(own_columns), bool((links.rank > 0).any())
    better = links.documents[0].better_scores  # for `fit`, which may read this file
    is_given = {name: judged[name][0] is not None for name in ("accept", "checked", "links")}
    is_given |= {"candidates": has_lists, BETTER_SCORES: bool(better)}
    rank, *names = (name for name in COLUMNS if is_given.get(name, True))
    listed = np.where(np.isfinite(links.rank), links.ids, np.array(None))

    def in_file_order() -> Iterator[tuple[Any, ...]]:
        for row, values in enumerate(zip(*judged.values(), strict=True)):
            document = links.documents[links.doc.item(row)]
            mention = document.mentions[links.position.item(row)]
            cells = dict(zip(judged, values, strict=True))
            cells["reasons"], cells[BETTER_SCORES] = "; ".join(cells["reasons"]), better
            cells["left"], cells["right"] = _context(document, mention)
            if has_lists:
                best = listed[links.offsets[row] : links.offsets[row + 1]].tolist()
                cells["candidates"] = _best_candidates(document, mention, best)
            yield *map(cells.get, names), *(as_cell(mention.extra.get(c)) for c in own.values())

    rows = Spool(rough_size, progress(in_file_order(), "ranking", len(links)))
    ranked = ((n, *row) for n, row in enumerate(rows.taken(ranking_order(judged)), 1))
    # Excel needs the mark to see UTF-8.
    write_rows([rank, *names, *own], ranked, out, "utf-8-sig", ["score", *own])
