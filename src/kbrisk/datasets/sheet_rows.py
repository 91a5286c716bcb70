"""A sheet's rows, and what has to be mended before each of them is one mention."""

import datetime
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kbrisk.datasets.reading import Reading
from kbrisk.datasets.records import as_score, checked, get
from kbrisk.datasets.terms import tidied
from kbrisk.documents import LOWER, Written
from kbrisk.errors import InputError
from kbrisk.io.csv_output import from_text
from kbrisk.io.spool import rough_size

_TOTAL = re.compile(
    r"(grand |sub-?)?(totals?|sum|summe|gesamt|average|mean|count)\b[\w ()]{0,20}:?", re.IGNORECASE
)
_FIGURE = re.compile(r"[-+\d\s.,'%]*|=.*")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'’\s])\d{3}(\1\d{3})*")
_SHORT = re.compile(r"-?\d{1,3}|\D*")
_ZERO_DECIMALS = re.compile(r"(.+)[.,]0+")
_EXAMINED = 2000  # mentions with several rows, for the direction of their scores
_PLACE = ("left", "mention", "right", "start", "end")


@dataclass(slots=True)
class Row:
    """One row, with its place for messages."""

    place: str
    cells: dict[str, Any]  # by our name for the column, if we have one
    written: Sequence[Written] = ()  # as a mention's
    number: int = 0  # among the rows of all the table's files

    def __reduce__(self) -> tuple[Any, ...]:  # several times as fast as the default
        return Row, (self.place, self.cells, self.written, self.number)

    def size(self) -> int:
        """About its bytes in memory."""
        return 250 + rough_size(self.cells)

    def text(self, column: str) -> str:
        """A cell as text, which a workbook or a data frame may hold as a number."""
        cell = self.cells.get(column, "")
        if type(cell) is str and cell.isascii():
            return from_text(cell) if "'" in cell else cell
        if isinstance(cell, datetime.date | datetime.time) and column != "doc":
            raise InputError(
                f"{self.place}: the spreadsheet has made a date of the {column} ({cell}). "
                "Format the column as text, and type it again."
            )
        if isinstance(cell, str | list | dict):
            return from_text(checked(cell, column, (str,), self.place))
        whole = isinstance(cell, float) and cell.is_integer()
        return "" if cell is None else f"{cell:.0f}" if whole else str(cell)

    def span(self) -> tuple[int, int]:
        """Its start and end."""
        start, end = (get(self.cells, edge, (int,), self.place) for edge in ("start", "end"))
        return start, end

    def score(self, column: str, reading: Reading) -> float | None:
        """Its score, which the user's sheet has under `column`."""
        cell = self.cells.get("score")
        cell = from_text(cell) if isinstance(cell, str) else cell
        if column == "score":
            return as_score(cell, self.place)
        return reading.optional({column: cell}, "score", self.place, as_score)


def is_totals(cells: Sequence[Any], doc_column: int, words_column: int) -> bool:
    """Whether a row has only figures and a word such as Total, and lacks what a mention needs."""
    if len(cells) > max(doc_column, words_column) and cells[doc_column] and cells[words_column]:
        return False
    doc = str(cells[doc_column]).strip() if doc_column < len(cells) else ""
    words = [text for cell in cells if not _FIGURE.fullmatch(text := str(cell).strip())]
    return len(words) == 1 and bool(_TOTAL.fullmatch(words[0])) and doc in ("", words[0])


Mend = Callable[[Any], Any]  # gives a cell as it was meant


def mend_for_ids(rows: Sequence[Row], column: str, reading: Reading) -> Mend | None:
    """What undoes the changes to a column of ids that are numbers, if it shows any.

    pandas writes 7 as 7.0 if its column has a gap, and a spreadsheet may write 1017 as 1,017.
    """

    def ids() -> Iterator[str]:
        return (str(cell) for row in rows if (cell := row.cells.get(column)))

    if all(re.fullmatch(r"-?\d+\.0", id) for id in ids()):
        if not 0 < sum(1 for _ in ids()) < len(rows):
            return None
        reading.note(f"Every {column} ends in .0, which is taken off.")
        return lambda cell: str(cell).removesuffix(".0")
    # A spreadsheet would have grouped the digits of every long number in the column.
    if not all(_GROUPED.fullmatch(id) or _SHORT.fullmatch(id) for id in ids()):
        return None
    examples = {grouped[1]: grouped[0] for id in ids() if (grouped := _GROUPED.fullmatch(id))}
    if "." in examples:  # as some catalogues' codes have
        reading.warn(
            f"{reading.name}: every {column} is read as written. If the point in "
            f"{examples['.']!r} separates thousands, format the column as text."
        )
    if not examples or "." in examples:
        return None
    reading.note(f"The separators of thousands are taken out of every {column}.")
    return lambda cell: re.sub(r"\D", "", cell) if _GROUPED.fullmatch(str(cell)) else cell


def mend_for_offsets(rows: Sequence[Row], column: str) -> Mend:
    """What undoes a spreadsheet's formats, such as 1,200 and 12,00. Offsets have no fractions."""
    # 1.000 is one if the whole column has decimals, and otherwise a thousand.
    cells = (row.cells.get(column) for row in rows)
    has_decimals = all(type(c) is str and _ZERO_DECIMALS.fullmatch(c.strip()) for c in cells)

    def mend(cell: Any) -> Any:
        if type(cell) is not str or cell.isdecimal():
            return cell
        cell = cell.strip()
        if (found := _ZERO_DECIMALS.fullmatch(cell)) and (
            has_decimals or not _GROUPED.fullmatch(cell)
        ):
            cell = found[1]
        return re.sub(r"\D", "", cell) if _GROUPED.fullmatch(cell) else cell

    return mend


def _by_place(rows: list[Row], columns: list[str]) -> list[list[Row]]:
    def cell(row: Row, column: str) -> str:
        text = str(row.cells.get(column))
        return tidied(text) if column == "mention" else text

    for column in columns:  # a short way for most documents
        if len({cell(row, column) for row in rows}) == len(rows):
            return [[row] for row in rows]
    places: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        places.setdefault(tuple(cell(row, column) for column in columns), []).append(row)
    return list(places.values())


def _are_rivals(rows: list[Row]) -> bool:
    """Whether rows at one place differ as candidates do, and not as a repeated sentence's links."""
    entities, scores = ({str(r.cells.get(c) or "") for r in rows} for c in ("entity", "score"))
    return len(entities - {""}) > 1 and (len(scores) > 1 or scores == {""})


def _are_rival_terms(rows: list[Row]) -> bool:
    """A term that was linked many times has some entities more often than others."""
    times = Counter(str(row.cells.get("entity") or "") for row in rows)
    if any(row.cells.get("rank") not in (None, "") for row in rows):
        return len(times) > 1 and len({str(row.cells.get("rank")) for row in rows}) > 1
    has_scores = any(row.cells.get("score") not in (None, "") for row in rows)
    return has_scores and len(times.keys() - {""}) > 1 and len(set(times.values())) == 1


def _ranks(rows: list[Row]) -> list[int] | None:
    if "rank" not in rows[0].cells:
        return None
    return [get(row.cells, "rank", (int,), row.place) for row in rows]


def _best_first(
    rows: list[Row], score_column: str, better: str | None, reading: Reading
) -> list[Row]:
    if ranks := _ranks(rows):
        return [rows[n] for n in sorted(range(len(rows)), key=ranks.__getitem__)]
    scores = [row.score(score_column, reading) for row in rows]
    if scored := [score for score in scores if score is not None]:
        best = scores.index(min(scored) if better == LOWER else max(scored))
        return [rows[best], *rows[:best], *rows[best + 1 :]]
    return rows


def _merged(rows: list[Row], score_column: str, better: str | None, reading: Reading) -> Row:
    """The row of a mention's best candidate, which lists them all."""
    ordered = _best_first(rows, score_column, better, reading)
    best = ordered[0]
    for column in ("gold", "verdict"):
        filled = [row for row in rows if row.cells.get(column) not in (None, "")]
        if filled and best not in filled:
            raise InputError(
                f"{filled[0].place}: has a {column}, but the row of that mention's best candidate "
                f"({best.place}) has none. Put the mention's {column} there."
            )
    best = replace(best, written=[written for row in ordered for written in row.written])
    if len({row.text("entity") for row in rows}) == 1:
        return best
    listed = [
        {"entity": row.text("entity"), "score": row.score(score_column, reading)}
        | ({"name": name} if (name := row.text("entity_name")) else {})
        for row in (ordered if "rank" in best.cells else rows)
    ]
    text = {"text": rows[0].cells["text"]} if not best.cells.get("text", True) else {}
    return replace(best, cells=best.cells | text | {"candidates": listed})


@dataclass
class CandidateRows:
    """Finds out whether a table has a row for each candidate, and makes one row of a mention's."""

    score_column: str
    has_terms: bool
    is_certain: bool  # that rows at one place are one mention, even if they repeat each other
    _columns: list[str] = field(default_factory=list)  # those that tell a row's place
    _better: str | None = None

    def _are_one(self, rows: list[Row]) -> bool:
        are_rivals = _are_rival_terms if self.has_terms else _are_rivals
        return len(rows) > 1 and (self.is_certain or are_rivals(rows))

    def _is_shown(self, rivals: list[list[Row]], share: float, reading: Reading) -> bool:
        """A few such rows may as well be a repeated sentence, or a span that is marked twice."""
        cells = rivals[0][0].cells
        is_told = "rank" in cells if self.has_terms else "start" in cells and "score" in cells
        if self.is_certain or is_told or 2 * share >= 1:
            return True
        if "start" not in cells:
            cure = "a rank column" if self.has_terms else "start and end"
            reading.warn(
                f"{rivals[0][1].place}: is read as another link for the words of "
                f"{rivals[0][0].place}. If such rows are one mention's candidates, add {cure}, "
                "or list them under candidates."
            )
        return False

    def are_found(self, documents: Iterable[list[Row]], reading: Reading) -> bool:
        """Whether the table is one to be `merged`, going by the rows of all its documents."""
        first: list[list[Row]] = []
        every = rival_rows = mentions = 0
        for rows in documents:
            if not every:
                self._columns = [column for column in _PLACE if column in rows[0].cells]
            every += len(rows)
            places = _by_place(rows, self._columns) if len(rows) > 1 else []
            for rivals in filter(self._are_one, places):
                rival_rows, mentions = rival_rows + len(rivals), mentions + 1
                first += [rivals] * (mentions <= _EXAMINED)
        if not first or not self._is_shown(first, rival_rows / every, reading):
            return False
        if not _ranks(first[0]):
            lists = ([row.score(self.score_column, reading) for row in rows] for rows in first)
            scores = ([score for score in own if score is not None] for own in lists)
            self._better = reading.direction.of_lists(scores)
        reading.repairs["Mentions with several rows, of which the best is the link"] += mentions
        return True

    def merged(self, rows: list[Row], reading: Reading) -> Iterator[Row]:
        """One row for each of a document's mentions."""
        for own in _by_place(rows, self._columns):
            if self._are_one(own):
                yield _merged(own, self.score_column, self._better, reading)
            else:
                yield from own
