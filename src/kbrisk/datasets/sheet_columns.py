"""Which of a table's columns are ours, and how its rows place their mentions."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from kbrisk.datasets.reading import Reading
from kbrisk.datasets.synonyms import NAMES, is_distance, meaning
from kbrisk.errors import InputError
from kbrisk.io.columns import find_columns, missing_columns

OWN_PREFIX = "input_"  # before a user's column whose name we need for something else
_SNIPPET = ("doc", "left", "mention", "right")
_WHOLE = ("doc", "text", "start", "end")
_SPAN = ("doc", "start", "end")
_PLACING = {"left", "right", "start", "end"}
_LABELS = ("gold", "verdict")
_OF_OUR_SHEETS = {*_SNIPPET, *_SPAN, "entity"}
_PREDICTED = re.compile(r"pred|map|match|link|norm|target|object", re.IGNORECASE)
_TRUE = re.compile(r"gold|tru|right|correct|answer|bench|check", re.IGNORECASE)
_SCORE = re.compile(r"score|conf|prob|sim", re.IGNORECASE)
_FRACTION = re.compile(r"-?\d*[.,]\d+([eE].*)?")

Peek = Callable[[], list[Sequence[Any]]]  # gives a table's first rows, for a refusal


class NoSheet(InputError):
    """A table that is not clearly one of links, and so may be in another format."""


@dataclass
class Layout:
    """What a header says."""

    keys: dict[str, str]  # the user's column for each of our names that it has
    names: list[str]  # for each column, our name or else the user's
    required: list[str]
    score: str  # the key that `Row.score` takes
    dialect: ModuleType | None  # the format, if it is a table with a header of its own
    has_terms: bool


def _named(header: Sequence[str], reading: Reading) -> tuple[ModuleType | None, dict[str, str]]:
    """The columns that the user or the header's format names, and that format."""
    named = find_columns(header, reading.columns) if reading.columns else {}
    if not reading.need_entities and _OF_OUR_SHEETS.issubset(header):
        # The links' "mention=name" is not about the names in a sample of ours.
        named = {name: named[name] for name in _LABELS if name in named}
    for dialect in reading.dialects:
        own = dialect.columns_in(header)
        joined = {name: c for name, c in own.items() if c not in named.values()} | named
        if own and joined.get("entity") == own["entity"]:
            return dialect, joined
    return None, named


def merit(header: Sequence[str], reading: Reading) -> int:
    """How many of our columns a line would have as the header."""
    named = _named(header, reading)[1]
    return len({meaning(cell) for cell in header if cell not in named.values()} - {None} | {*named})


def _required(present: set[str | None], has_terms: bool, reading: Reading) -> list[str]:
    """The columns of the layout that a header comes closest to."""
    is_linked = reading.need_entities and not reading.gold_only
    layout: tuple[str, ...] = ("mention",) if has_terms else _SNIPPET
    if {"start", "end"} <= present and not set(_SNIPPET[1:]) <= present:
        if "text" in present:
            layout = _WHOLE
        elif not (reading.is_data_set or present & {"left", "right"}):
            only_labels = not is_linked and "mention" not in present and present & {*_LABELS}
            layout = _SPAN if only_labels else (*_SPAN, "mention")
    return [*layout, *["entity"] * is_linked]


def _guesses(columns: Mapping[str, list[str]], wanted: Iterable[str]) -> dict[str, str]:
    """By their names and first cells, the likeliest columns for some of ours. Only for advice."""

    def share(column: str, fits: Callable[[str], object]) -> float:
        return sum(map(bool, map(fits, columns[column]))) / max(len(columns[column]), 1)

    def is_code(cell: str) -> bool:
        return " " not in cell and bool(re.search(r"[\d_:]", cell)) and not _FRACTION.match(cell)

    codes = [column for column in columns if share(column, is_code) > 0.8]
    words = [c for c in columns if c not in codes and share(c, re.compile(r"[^\W\d]").search) > 0.5]
    predicted = list(filter(_PREDICTED.search, codes))
    options = {
        "mention": words,
        "entity": predicted or codes[-1:] or words[1:],
        "gold": [*filter(_TRUE.search, columns), *codes[-1:]],
        "score": [c for c in columns if _SCORE.search(c) and share(c, _FRACTION.fullmatch) > 0.5],
    }
    return {name: options[name][0] for name in wanted if options.get(name)}


def _refusal(
    layout: Layout, missing: list[str], peek: Peek, place: str, reading: Reading
) -> InputError:
    header, rows = reading.header, peek()
    cells = {
        column: [text for row in rows if n < len(row) and (text := str(row[n] or "").strip())]
        for n, column in enumerate(header)
        if column not in layout.keys.values()
    }
    scores = ["score"] * ("score" not in layout.keys)
    guesses = _guesses(cells, [*missing, *scores])
    error = missing_columns(place, header, missing, reading.columns, guesses)
    is_clear = len(layout.keys.keys() | guesses.keys()) > 1
    return error if is_clear or reading.format_given else NoSheet(str(error))


def layout_of(header: Sequence[str], peek: Peek, place: str, reading: Reading) -> Layout:
    """Refuses a header that lacks a column, with the flag that would name it."""
    dialect, named = _named(header, reading)
    reading.header = list(header)
    reading.found_columns.update(find_columns(header, reading.columns))
    rest = [c for c in header if c not in named.values() and meaning(c) not in named]
    if dialect:
        rest = [column for column in rest if meaning(column) not in _PLACING]
    present = {*named, *map(meaning, rest)}
    has_terms = bool(dialect) or not (present & _PLACING or reading.is_data_set)
    required = _required(present, has_terms, reading)
    if has_terms:  # without offsets, a text cannot place its mention
        rest = [column for column in rest if meaning(column) != "text"]
    keys = dict(named)
    for name in (name for name in NAMES if name not in named):
        if sum(column.lower() == name for column in rest) > 1:
            raise InputError(f"{place}: two columns are named {name}. Rename one.")
        if (key := reading.key(rest, name, place, name in required)) in rest:
            keys[name] = key
    if is_distance(named.get("score", "")):
        reading.direction.keys.add(named["score"])
    ours = {key: name for name, key in keys.items()}
    names = [ours.get(c) or (c if c in rest else OWN_PREFIX + c) for c in header]
    score = "score" if "score" in named else keys.get("score", "score")
    layout = Layout(keys, names, required, score, dialect, has_terms)
    missing = [name for name in required if name not in keys]
    # A file of gold may have it as its entities.
    if reading.holds_verdicts and not keys.keys() & {
        *_LABELS,
        "entity" if reading.gold_only else "drawn",
    }:
        missing.append("gold")
    if missing:
        raise _refusal(layout, missing, peek, place, reading)
    return layout
