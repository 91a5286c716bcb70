"""PubTator: each document's title and abstract, and then a tab-separated line for each mention."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from kbrisk.datasets.candidates import link_to_first, set_golds
from kbrisk.datasets.id_lists import as_list
from kbrisk.datasets.originals import Originals
from kbrisk.datasets.reading import Reading
from kbrisk.datasets.spans import cuts_word
from kbrisk.documents import Document, Mention
from kbrisk.errors import InputError
from kbrisk.io.columns import letters
from kbrisk.io.text_files import read_lines

NAME = "PubTator"
SHAPE = "ID|t|title, ID|a|abstract, and lines of ID, start, end, mention, type, entity"
FIRST_LINE = r"(?:#.*\s*)*+[^\s|,;{\[\"]+\|t\|"
HOLDS_LINKS = True

_PASSAGE = re.compile(r"([^\t|]+)\|\w+\|(.*)", re.DOTALL)
_OFFSET = re.compile(r"\s*\d{1,12}\s*")
_GENE = re.compile(r"\bNCBI ?Gene:")  # PubTator's own gene ids are bare
_ENTITY = 5  # its cell's position


class _Line(NamedTuple):
    number: int
    id: str
    passage: str | None
    cells: list[str]


def _parsed(lines: Iterable[str], name: str) -> Iterator[_Line]:
    for number, written in enumerate(lines, 1):
        line = written.rstrip("\r\n").lstrip("\ufeff")
        if passage := _PASSAGE.fullmatch(line):
            yield _Line(number, passage[1].strip(), passage[2], [])
        elif line.strip() and not line.startswith("#"):
            cells = line.split("\t")
            is_relation = len(cells) >= 4 and not any(map(_OFFSET.fullmatch, cells[1:2]))
            if is_relation and cells[1][:1].isalpha():
                continue
            if len(cells) < 5 or not all(map(_OFFSET.fullmatch, cells[1:3])):
                raise InputError(
                    f"{name}, line {number}: {line[:40]!r} is no passage and no mention. A mention "
                    "has its document's id, start, end, words, type and entity, with tabs between."
                )
            yield _Line(number, cells[0].strip(), None, cells)


def _is_normalised(stated: str, text: str, start: int, end: int) -> bool:
    """Some taggers give a mention's words in lower case, with any abbreviation spelt out."""
    string, spelt_out = text[start:end], iter(letters(stated))
    if string != string.strip() or stated != stated.lower():
        return False
    is_abbreviation = not cuts_word(text, start, end) and all(
        c in spelt_out for c in letters(string)
    )
    return is_abbreviation or letters(string) == letters(stated)


def _ids(cell: str) -> list[str]:
    """A bar is also a part of a variant's id, so it separates only what are clearly codes."""
    parts = re.split("[;,]", _GENE.sub("", cell))
    return [id.strip() for part in parts for id in as_list(part) or [part] if id.strip()]


def _mention(line: _Line, text: str, reading: Reading) -> Mention | None:
    place, (_, first, last, stated, kind, *rest) = f"{reading.name}, line {line.number}", line.cells
    start, end = int(first), int(last)
    string = text[start:end]
    if stated != string and _is_normalised(stated, text, start, end):
        stated = string
    if not reading.spans.accepts(text, start, end, place, stated):
        return None
    written = reading.kept_line(line.number)
    mention = Mention(start, end, extra={"type": kind.strip()}, written=written)
    ids = _ids(rest[0]) if rest else []
    if reading.gold_only or reading.holds_verdicts:  # the format has no other place for gold
        if ids:
            set_golds(ids, mention, string, place, reading)
    elif len(ids) > 1:
        known = [id for id in ids if reading.entity(id, string)]
        link_to_first(known, None, mention, string, place, reading)
    elif ids:
        mention.entity = reading.entity(ids[0], string)
    return mention


def _document(lines: list[_Line], reading: Reading) -> tuple[str, Document]:
    place, id = f"{reading.name}, line {lines[0].number}", lines[0].id
    if lines[0].passage is None:
        raise InputError(f"{place}: no line {id}|t| comes before this mention. Add its text.")
    text = " ".join(line.passage for line in lines if line.passage is not None).rstrip()
    mentions: dict[tuple[str, ...], Mention] = {}
    for line in (line for line in lines if line.passage is None):
        said = (*line.cells[1:3], *line.cells[_ENTITY : _ENTITY + 1])
        if said not in mentions:
            if mention := _mention(line, text, reading):
                mentions[said] = mention
        else:  # the same link again, as under a second type
            mentions[said].written = (*mentions[said].written, *reading.kept_line(line.number))
    return place, Document(id, text, list(mentions.values()))


def from_lines(lines: Iterable[str], reading: Reading) -> Iterator[Document]:
    """The documents, one at a time."""
    reading.own_columns = ["type"]
    groups = groupby(_parsed(lines, reading.name), lambda line: line.id)
    return reading.distinct(_document(list(own), reading) for _, own in groups)


def correct(files: list[Originals], mention: Mention, entity: str | None) -> None:
    """Give a mention's lines another entity, or -1 for none."""
    for file, number in mention.written:
        lines = files[file].lines
        line = lines[number - 1].rstrip("\r\n")
        cells = line.split("\t")
        cells += [""] * (_ENTITY + 1 - len(cells))  # an abstention may end before it
        prefix = _GENE.match(cells[_ENTITY]) if entity and entity.isdecimal() else None
        cells[_ENTITY] = (prefix[0] if prefix else "") + " ".join((entity or "-1").split())
        files[file].changed_lines[number] = "\t".join(cells) + lines[number - 1][len(line) :]


def read(path: Path, repairs: Counter[str]) -> Iterator[Document]:
    """The file's documents, with its entities for gold."""
    reading = Reading(str(path), gold_only=True, repairs=repairs)
    documents = list(from_lines(read_lines(path), reading))
    reading.finish(documents)
    reading.log()
    return iter(documents)
