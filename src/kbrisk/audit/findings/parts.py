"""Ways to divide a file's links: by entity type, score, risk, and the user's own columns."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from kbrisk.datasets.synonyms import meaning
from kbrisk.documents import LOWER
from kbrisk.errors import InputError
from kbrisk.io.columns import find_columns
from kbrisk.io.csv_output import as_cell
from kbrisk.kb.identifiers import parse_term
from kbrisk.links.table import Links
from kbrisk.risk.audit.scores import agreement

Parts = dict[str, np.ndarray]  # by its label, a mask of the links

BY_RISK = "kbrisk's risk before any check"
_MOST, _BINS, _CUTS = 12, 5, 10  # parts by value; parts by size; thresholds
_COVERED = 0.8  # of the links, by a column's commonest values, for it to be shown unasked
_ALIKE = 0.99  # the rank correlation at which the risk says no more than the score
_NONE = "(none)"
_NOT_THE_USERS = ("name", "drawn", "context", "sample_order", "judged_at")


def _by_value(values: Sequence[str]) -> Parts:
    counts, column = Counter(values), np.array(values, object)
    common = counts.most_common(_MOST - (len(counts) > _MOST))
    parts = {value or _NONE: column == value for value, _ in common}
    if rest := len(counts) - len(common):
        parts[f"({rest:,} other values)"] = ~np.any([*parts.values()], axis=0)
    return parts


def _written(values: np.ndarray) -> list[str]:
    """Numbers with as few digits as tell them apart."""

    def with_digits(value: float, digits: int) -> str:
        digits = max(digits, len(f"{abs(value):.0f}"))
        return np.format_float_positional(value + 0, digits, fractional=False, trim="-")

    tried = ([with_digits(value, digits) for value in values] for digits in range(3, 18))
    return next(own for own in tried if len(set(own)) == len(set(values)))


def _by_size(values: np.ndarray) -> Parts:
    """About equally many links in each part. Equal values stay together."""
    given = np.isfinite(values)
    steps = np.arange(1, _BINS) / _BINS
    edges = np.unique(np.quantile(values[given], steps, method="higher"))
    bins = np.searchsorted(edges, values, "right")
    masks = [given & (bins == number) for number in np.unique(bins[given])]
    ends = (_written(np.array([end(values[mask]) for mask in masks])) for end in (min, max))
    labels = (" to ".join(dict.fromkeys(both)) for both in zip(*ends, strict=True))
    return dict(zip(labels, masks, strict=True)) | ({} if given.all() else {_NONE: ~given})


def _number(text: str) -> float | None:
    try:
        return float(text or math.nan)
    except ValueError:
        return None


def _text(value: Any) -> str:
    return "" if value is None else str(as_cell(value)).strip()


def _columns(links: Links) -> dict[str, list[str]]:
    """Each link's value in each of the user's columns, or keys of mentions and documents."""
    extras = [
        links.documents[d].extra | m.extra for d, m in zip(links.doc, links.mentions, strict=True)
    ]
    names = dict.fromkeys(str(name) for extra in extras for name in extra)
    own = (name for name in names if name not in _NOT_THE_USERS and meaning(name) in (None, "type"))
    return {name: [_text(extra.get(name)) for extra in extras] for name in own}


def _has_few_values(values: list[str]) -> bool:
    counts = Counter(filter(None, values))
    covered = sum(count for _, count in counts.most_common(_MOST))
    return covered >= _COVERED * counts.total() >= _COVERED * 2 * len(counts)


def _by_column(values: list[str]) -> Parts:
    numbers = list(map(_number, values))
    is_measure = len(set(values)) > _MOST and None not in numbers
    return _by_size(np.array(numbers, float)) if is_measure else _by_value(values)


def _prefix(id: str | None) -> str:
    term = parse_term(id or "")
    return term.prefix if term else ""


def scores_of(links: Links) -> np.ndarray:
    """(links,) the linker's scores as its file has them; NaN where it gave none."""
    return links.written_score[links.offsets[:-1]]


def divisions(
    links: Links, risk: np.ndarray | None, by: Sequence[str]
) -> Iterator[tuple[str, Parts]]:
    """What the links are divided by, with the parts. `by` names the only columns to take."""
    columns, scores = _columns(links), scores_of(links)
    named = find_columns(columns, {name: name for name in by})
    if missing := [name for name in by if name not in named]:
        raise InputError(
            f"--by names {missing[0]!r}, but the links have no such column of your own. "
            f"They have {', '.join(map(repr, columns)) or 'none'}."
        )
    of_kb = links.kb.types(links.linked_keys)
    stated = columns.pop("type", [""] * len(links))
    types = zip(links.mentions, stated, of_kb, strict=True)
    values = {
        "entity type": [", ".join(m.types) or own or ", ".join(known) for m, own, known in types],
        "the id's prefix": [_prefix(mention.entity) for mention in links.mentions],
    }
    found = [(title, _by_value(own)) for title, own in values.items()]
    if np.isfinite(scores).any():
        found.append(("the linker's score", _by_size(scores)))
    if risk is not None and abs(agreement(scores, risk)[0]) < _ALIKE:
        found.append((BY_RISK, _by_size(risk)))
    yield from ((title, parts) for title, parts in found if len(parts) > 1)
    for name, own in columns.items():
        if name in named.values() or (not by and len(set(own)) > 1 and _has_few_values(own)):
            yield f"“{name}”", _by_column(own)


def thresholds(links: Links) -> Iterator[tuple[str, np.ndarray]]:
    """Thresholds at about every tenth of the scores: in words, and the links that each keeps.

    A link without a score is always kept.
    """
    scores = scores_of(links)
    if not np.isfinite(scores).any():
        return
    sign = -1 if links.documents[0].better_scores == LOWER else 1
    given = sign * scores[np.isfinite(scores)]
    cuts = np.unique(np.quantile(given, np.arange(1, _CUTS) / _CUTS, method="higher"))
    kept_before = len(scores)
    for text in _written(sign * cuts):  # as printed, so that the reader's filter keeps the same
        kept = ~(sign * scores < sign * float(text))
        if 0 < kept.sum() < kept_before:
            yield f"{'≥' if sign > 0 else '≤'} {text}", kept
            kept_before = kept.sum()
