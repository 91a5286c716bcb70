"""An audit's outputs: the ranked table, and the rows of the review page."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import tee
from json.encoder import encode_basestring
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.audit.report.judgements import Columns, ranking_order
from kbrisk.datasets.sheet_columns import OWN_PREFIX
from kbrisk.documents import BETTER_SCORES
from kbrisk.io.csv_output import as_cell, write_columns
from kbrisk.links.stances import Stance
from kbrisk.links.table import Links

COLUMNS = [
    *("rank", "risk", "error_probability", "doc", "start", "end", "mention", "entity"),
    *("alternative", "reasons", "accept", "left", "right", "name", "score"),
    *("alternative_probability", "checked", "links", "candidates", BETTER_SCORES),
]
_CONTEXT = 160  # characters on each side


def _context(links: Links, row: int) -> tuple[str, str]:
    """The words on each side of a link, on one line."""
    left, right = links.documents[links.doc[row]].sides(links.mentions[row], _CONTEXT)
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
    return [
        {name: values[row] for name, values in judged.items()}
        | dict(zip(("left", "right"), _context(links, row), strict=True))
        | {
            "candidates": _candidates(links, row, blind),
            "opinions": {o.name: o.ids[row] for o in others if o.stance[row] != Stance.UNKNOWN},
            "overlaps": {o.name: o.texts[row] for o in others if o.texts[row]},
        }
        for row in order
    ]


def _best_candidates(links: Links) -> Iterator[str]:
    """The linker's best candidates as JSON, in its own order. With them, `fit` loses no score."""
    listed = np.isfinite(links.rank)
    ids = links.ids[listed].tolist()
    ends = np.cumsum(np.bincount(links.link, listed).astype(int)).tolist()
    written = links.documents[0].written_score  # a file has one direction
    for mention, first, last in zip(links.mentions, [0, *ends], ends, strict=False):
        best = ids[first:last]
        items = [
            encode_basestring(id)
            if score is None
            else f"[{encode_basestring(id)}, {written(score)!r}]"
            for id, score in mention.candidates.items()
            if id in best
        ]
        yield f"[{', '.join(items)}]"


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
    order = ranking_order(judged)
    given = judged | {"reasons": list(map("; ".join, judged["reasons"]))}
    if (links.rank > 0).any():
        given["candidates"] = list(_best_candidates(links))
    columns: dict[str, Iterable[Any]] = {
        name: [values[row] for row in order]
        for name, values in given.items()
        if name not in ("accept", "checked", "links") or values[0] is not None
    }
    contexts = tee(_context(links, row) for row in order)
    columns["left"], columns["right"] = (map(itemgetter(n), contexts[n]) for n in (0, 1))
    columns["rank"] = range(1, len(order) + 1)
    if better := links.documents[0].better_scores:  # for `fit`, which may read this file
        columns[BETTER_SCORES] = [better] * len(order)
    chosen = {name: columns[name] for name in COLUMNS if name in columns}
    own = {
        name: [as_cell(links.mentions[row].extra.get(column)) for row in order]
        for name, column in passed_through(own_columns).items()
    }
    # Excel needs the mark to see UTF-8.
    write_columns(chosen | own, out, "utf-8-sig", ["score", *own])
