"""A sheet's rows, and what has to be mended before each of them is one mention."""

import datetime
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from kbrisk.datasets.reading import Reading
from kbrisk.datasets.records import as_score, checked, get
from kbrisk.datasets.terms import tidied
from kbrisk.documents import LOWER
from kbrisk.errors import InputError
from kbrisk.io.csv_output import from_text

_TOTAL = re.compile(
    r"(grand |sub-?)?(totals?|sum|summe|gesamt|average|mean|count)\b[\w ()]{0,20}:?", re.IGNORECASE
)
_FIGURE = re.compile(r"[-+\d\s.,'%]*|=.*")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,.'’\s])\d{3}(\1\d{3})*")
_SHORT = re.compile(r"-?\d{1,3}|\D*")
_ZERO_DECIMALS = re.compile(r"(.+)[.,]0+")
_PLACE = ("left", "mention", "right", "start", "end")


@dataclass(slots=True)
class Row:
    """One row, with its place for messages."""

    place: str
    cells: dict[str, Any]  # by our name for the column, if we have one
    written: dict[str, Any] | None  # by the user's name, if the sheet is to be written back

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


def restore_whole_ids(rows: list[Row], column: str, reading: Reading) -> None:
    """Undo what is done to ids that are numbers.

    pandas writes 7 as 7.0 if its column has a gap, and a spreadsheet may write 1017 as 1,017.
    """
    filled = [row for row in rows if row.cells.get(column)]
    if 0 < len(filled) < len(rows) and all(
        re.fullmatch(r"-?\d+\.0", str(row.cells[column])) for row in filled
    ):
        for row in filled:
            row.cells[column] = str(row.cells[column]).removesuffix(".0")
        reading.note(f"Every {column} ends in .0, which is taken off.")
    # A spreadsheet would have grouped the digits of every long number in the column.
    ids = (str(row.cells[column]) for row in filled)
    if all(_GROUPED.fullmatch(id) or _SHORT.fullmatch(id) for id in ids):
        for row in filled:
            if not (grouped := _GROUPED.fullmatch(str(row.cells[column]))):
                continue
            if grouped[1] == ".":  # as some catalogues' codes have
                reading.warn(
                    f"{reading.name}: every {column} is read as written. If the point in "
                    f"{grouped[0]!r} separates thousands, format the column as text."
                )
                return
            row.cells[column] = grouped[0].replace(grouped[1], "")
            reading.note(f"The separators of thousands are taken out of every {column}.")


def restore_offsets(rows: list[Row], column: str) -> None:
    """Undo a spreadsheet's formats, such as 1,200 and 12,00. Offsets have no fractions."""
    odd = [r for r in rows if type(cell := r.cells.get(column)) is str and not cell.isdecimal()]
    cells = [row.cells[column].strip() for row in odd]
    # 1.000 is one if the whole column has decimals, and otherwise a thousand.
    has_decimals = len(odd) == len(rows) and all(map(_ZERO_DECIMALS.fullmatch, cells))
    for row, cell in zip(odd, cells, strict=True):
        if (found := _ZERO_DECIMALS.fullmatch(cell)) and (
            has_decimals or not _GROUPED.fullmatch(cell)
        ):
            cell = found[1]
        row.cells[column] = re.sub(r"\D", "", cell) if _GROUPED.fullmatch(cell) else cell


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
    if reading.originals:
        reading.originals.candidate_rows[id(best.written)] = [r.written or {} for r in ordered]
    if len({row.text("entity") for row in rows}) == 1:
        return best
    listed = [
        {"entity": row.text("entity"), "score": row.score(score_column, reading)}
        | ({"name": name} if (name := row.text("entity_name")) else {})
        for row in (ordered if "rank" in best.cells else rows)
    ]
    text = {"text": rows[0].cells["text"]} if not best.cells.get("text", True) else {}
    return Row(best.place, best.cells | text | {"candidates": listed}, best.written)


@dataclass
class CandidateRows:
    """Finds out whether a table has a row for each candidate, and makes one row of a mention's."""

    score_column: str
    has_terms: bool
    is_certain: bool  # that rows at one place are one mention, even if they repeat each other
    _is_found: bool = False  # in an earlier piece of the table

    def _are_one(self, rows: list[Row]) -> bool:
        are_rivals = _are_rival_terms if self.has_terms else _are_rivals
        return len(rows) > 1 and (self.is_certain or are_rivals(rows))

    def _is_shown(self, rivals: list[list[Row]], rows: int, reading: Reading) -> bool:
        """A few such rows may as well be a repeated sentence, or a span that is marked twice."""
        cells = rivals[0][0].cells
        is_told = "rank" in cells if self.has_terms else "start" in cells and "score" in cells
        if self.is_certain or self._is_found or is_told or 2 * sum(map(len, rivals)) >= rows:
            return True
        if "start" not in cells:
            cure = "a rank column" if self.has_terms else "start and end"
            reading.warn(
                f"{rivals[0][1].place}: is read as another link for the words of "
                f"{rivals[0][0].place}. If such rows are one mention's candidates, add {cure}, "
                "or list them under candidates."
            )
        return False

    def merge(self, by_id: dict[str, list[Row]], reading: Reading) -> None:
        """Leave one row for each mention of each document."""
        first = next(iter(by_id.values()), [Row("", {}, None)])[0]
        columns = [column for column in _PLACE if column in first.cells]
        repeating = {
            id: places
            for id, rows in by_id.items()
            if len(rows) > 1 and len(places := _by_place(rows, columns)) < len(rows)
        }
        rivals = [rows for places in repeating.values() for rows in places if self._are_one(rows)]
        if not rivals or not self._is_shown(rivals, sum(map(len, by_id.values())), reading):
            return
        self._is_found, better, score = True, None, self.score_column
        if not _ranks(rivals[0]):
            lists = ([row.score(score, reading) for row in rows] for rows in rivals)
            better = reading.direction.of_lists([s for s in own if s is not None] for own in lists)
        for id, places in repeating.items():
            by_id[id] = [
                row
                for rows in places
                for row in (
                    [_merged(rows, score, better, reading)] if self._are_one(rows) else rows
                )
            ]
        reading.repairs["Mentions with several rows, of which the best is the link"] += len(rivals)
