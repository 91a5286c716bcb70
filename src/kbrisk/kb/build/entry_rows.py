"""The entities in a table, which has a row for each of them or for each of their names."""

import ast
import json
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from kbrisk.errors import InputError
from kbrisk.io.columns import as_flag, find_columns, letters, missing_columns
from kbrisk.io.text_files import Table, named_rows, parse_number
from kbrisk.kb.build.entry import Entry
from kbrisk.kb.spellings import is_destroyed
from kbrisk.progress import progress

log = logging.getLogger(__name__)

REQUIRED = ("id", "name")
COLUMNS = (
    *(*REQUIRED, "aliases", "synonyms", "description", "url", "popularity", "title"),
    *("preferred", "alt_ids", "obsolete", "replaced_by"),
)
# These count where the table has no column of our own name.
_OTHER_NAMES = {
    "entityid": "id",
    "qid": "id",
    "label": "name",
    "alias": "aliases",
    "synonym": "synonyms",
    "definition": "description",
    "wikipediatitle": "title",
    "ispreferred": "preferred",
    "altid": "alt_ids",
    "isobsolete": "obsolete",
}
# Only for the flag that a refusal proposes. The likelier pattern is first.
_LOOKS_LIKE = {
    "id": ("(concept|class|term|entity)(id|uri|iri|code)", ".*(id|code|cui|curie|uri|iri)"),
    "name": ("pref.*(label|name|term)", ".*(name|label|term|title|string)|str|text"),
}
# As R, people, Excel, SQL and pandas write an empty cell.
_NO_VALUE = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NULL", "\\N", "NaN", "nan"})
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# As Python, NumPy, JSON and R write a list of strings.
_LIST = re.compile(rf"(?:[\[({{]|c\()\s*(?P<items>(?:(?:{_QUOTED})[,\s]*)+)?[\])}}]")
_TOTALS = frozenset({"total", "totals", "grand total", "sum"})
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_TRUE = frozenset({"true", "t", "yes", "y", "1", "x", "obsolete", "deprecated"})
_FALSE = frozenset({"false", "f", "no", "n", "0", "", "active", "current"})
_PREFERRED = _TRUE - {"obsolete", "deprecated"} | {"p", "pt", "preferred", "preflabel", "label"}
_SINGLE_FACTS = ("description", "url", "popularity", "title")
# Ids with several names are a table's layout, and not slips, from this many and this share of all.
_FEWEST_REPEATED, _SHARE_REPEATED = 3, 0.02
_SHARE_BESIDE_ALIASES = 0.5  # a table with aliases has another place for an entity's other names

Placed = tuple[str, Entry]  # with where it stands, for messages


class _Row(NamedTuple):
    place: str
    entry: Entry
    is_preferred: bool


@dataclass
class Header:
    """How to read a table's header, given the user's own names for some of our columns."""

    named: Mapping[str, str]

    def names(self, cells: Sequence[str]) -> list[str]:
        """Our name for each column, or "" for one that we do not read."""
        chosen = {cell: name for name, cell in find_columns(cells, self.named).items()}
        written = [letters(cell) for cell in cells if cell not in chosen]
        usual = {
            other: name for other, name in _OTHER_NAMES.items() if letters(name) not in written
        }
        usual |= {letters(name): name for name in COLUMNS}
        free = {word: name for word, name in usual.items() if name not in self.named}
        return [chosen.get(cell) or free.get(letters(cell), "") for cell in cells]

    def _guesses(self, cells: Sequence[str]) -> dict[str, str]:
        """For each required column that is lacking, one that looks like it."""
        names = self.names(cells)
        spare = [cell for cell, name in zip(cells, names, strict=True) if name in ("", "title")]
        return {
            name: alike[0]
            for name, patterns in _LOOKS_LIKE.items()
            if name not in names
            and (alike := [c for p in patterns for c in spare if re.fullmatch(p, letters(c))])
        }

    def merit(self, cells: list[str]) -> int:
        """How many of our columns a row names."""
        return len(set(self.names(cells)) - {""})

    def required(self, table: Table, place: str) -> Sequence[str]:
        """The columns that each row must have. Refuses a table that lacks one, or a named one."""
        names = self.names(table.header)
        required = (
            ("id", "aliases") if "aliases" in self.named and "name" not in names else REQUIRED
        )
        if missing := [
            name for name in dict.fromkeys([*required, *self.named]) if name not in names
        ]:
            guesses = {n: cell for n, cell in self._guesses(table.header).items() if n in missing}
            raise missing_columns(place, table.header, missing, self.named, guesses)
        return required


def _is_nested(cell: Any) -> bool:
    return isinstance(cell, dict) or (isinstance(cell, list) and any(map(_is_nested, cell)))


def _text(cell: Any) -> str:
    """A cell of a workbook or of Parquet, as a text file would hold it."""
    if isinstance(cell, list):
        return json.dumps([_text(item) for item in cell if item is not None])
    if isinstance(cell, float) and cell.is_integer():  # as pandas keeps integers beside a gap
        return str(int(cell))
    return str(cell).strip()


def _aliases(cell: str) -> list[str]:
    """The names in a cell: separated by bars or line breaks, or a list as a program prints one."""
    names = re.split(r"[|\r\n]", cell)
    if listed := _LIST.fullmatch(cell):
        with suppress(ValueError, SyntaxError):  # one by one, as NumPy writes no commas
            names = [_unescaped(name) for name in re.findall(_QUOTED, listed["items"] or "")]
    return [" ".join(name.split()) for name in names if name.strip()]


def _unescaped(quoted: str) -> str:
    with suppress(ValueError):
        return str(json.loads(quoted))
    return str(ast.literal_eval(quoted))


def _ids(cell: str) -> list[str]:
    """The ids in a cell. Unlike names, they may be parted by commas and semicolons too."""
    return [id for item in _aliases(cell) for id in re.split(r" ?[,;] ?", item) if id]


def _entry(row: dict[str, str], place: str) -> Entry:
    if not row["id"]:
        raise InputError(f"{place}: the id is empty. Give the entity an id, or remove the row.")
    lines = {column: " ".join(cell.split()) for column, cell in row.items()}
    given = {column: cell for column, cell in lines.items() if cell not in _NO_VALUE}
    popularity = parse_number(given["popularity"], place) if "popularity" in given else None
    if popularity is not None and popularity < 0:
        raise InputError(f"{place}: the popularity is negative. Give a count or a share.")
    aliases = [name for c in ("aliases", "synonyms") if c in given for name in _aliases(row[c])]
    description, url, title = map(given.get, ("description", "url", "title"))
    flag = given.get("obsolete", "").lower()
    if flag not in _TRUE | _FALSE:
        raise InputError(
            f"{place}: obsolete is {given['obsolete'][:40]!r}. Write true or false, or rename the "
            "column."
        )
    alt_ids, replaced_by = (_ids(row[c]) if c in given else () for c in ("alt_ids", "replaced_by"))
    return Entry(
        *(row["id"], lines.get("name", ""), aliases, description, url, popularity, title),
        alt_ids=alt_ids,
        obsolete=flag in _TRUE or (bool(replaced_by) and not flag),
        replaced_by=replaced_by,
    )


def _require_plain_points(numbers: dict[str, str]) -> None:
    """Refuse "1.500" among numbers that have no decimal point. Alone, either reading would do."""
    doubtful = [number for number in numbers if _THOUSANDS.fullmatch(number)]
    others = numbers.keys() - doubtful
    if doubtful and others and not any("." in number for number in others):
        raise InputError(
            f"{numbers[doubtful[0]]}: the point in {doubtful[0]!r} could mark decimals or "
            "thousands. Write no thousands separator, or else a fourth decimal."
        )


def _rows(table: Table, header: Header, name: str) -> Iterator[_Row]:
    numbers: dict[str, str] = {}  # the first place of each popularity, as it is written
    unit = "line" if table.line else "row"
    required = header.required(table, f"{name}, line {table.line}" if table.line else name)
    names = header.names(table.header)
    for line, cells in progress(named_rows(table, names, required, name), "catalogue rows"):
        place = f"{name}, {unit} {line}"
        if nested := [column for column, cell in cells.items() if column and _is_nested(cell)]:
            raise InputError(f"{place}: {nested[0]} holds records. Give text, or a list of texts.")
        row = {column: _text(cell) for column, cell in cells.items() if column}
        if not row[required[1]] and row["id"].lower() in _TOTALS:
            log.info("%s: a row of totals is left out.", place)
            continue
        if table.delimiter and row.get("popularity", "") not in _NO_VALUE:
            numbers.setdefault(row["popularity"], place)
        yield _Row(place, _entry(row, place), letters(row.get("preferred", "")) in _PREFERRED)
    _require_plain_points(numbers)
    if unread := [
        cell for cell, ours in zip(table.header, names, strict=True) if cell and not ours
    ]:
        log.info(
            "%s: the columns %s are not used. --columns can name one as any of %s.",
            name,
            ", ".join(unread),
            ", ".join(column for column in COLUMNS if column not in names),
        )


def repeated(id: str, place: str, first: str, more: str = "") -> InputError:
    """The refusal of an id that is given twice."""
    return InputError(
        f"{place}: the id {id!r} is repeated from {first}. Give each entity one row, with its "
        f"other names in `aliases`, separated by |.{more}"
    )


def joined(entries: Sequence[Entry]) -> Entry:
    """One entry from several of the same id. The first name is its name, and the rest aliases."""
    names = [entry.name for entry in entries] + [a for entry in entries for a in entry.aliases]
    name, *aliases = dict.fromkeys(filter(None, names)) or [""]
    facts: dict[str, Any] = {"obsolete": any(entry.obsolete for entry in entries)}
    for field in _SINGLE_FACTS:
        facts[field] = next((v for e in entries if (v := getattr(e, field)) is not None), None)
    for field in ("alt_ids", "replaced_by", "consider"):
        facts[field] = tuple(dict.fromkeys(id for e in entries for id in getattr(e, field)))
    return Entry(entries[0].id, name, aliases, **facts)


def _entity(rows: list[_Row]) -> Entry:
    """The entity of an id's rows, which must not contradict each other."""
    for field in _SINGLE_FACTS:
        stated = [(row.place, v) for row in rows if (v := getattr(row.entry, field)) is not None]
        if others := [place for place, value in stated if value != stated[0][1]]:
            raise repeated(rows[0].entry.id, others[0], f"{stated[0][0]}, with another {field}")
    # A terminology may retire one of an entity's names, and keep the entity.
    current = [row for row in rows if not row.entry.obsolete]
    ordered = sorted(rows, key=lambda row: (row.entry.obsolete, not row.is_preferred))
    is_obsolete = not current or any(row.entry.replaced_by for row in rows)
    return joined([row.entry for row in ordered])._replace(obsolete=is_obsolete)


def _is_in_doubt(rows: list[_Row]) -> bool:
    """Whether rows with one id might be two entities: they have two names, and none comes first."""
    names = {row.entry.name for row in rows} - {""}
    return len(names) > 1 and sum(row.is_preferred for row in rows) != 1


def _require_no_slips(groups: list[list[_Row]], name_column: str, header: Header) -> None:
    """Refuse ids that are repeated too seldom for that to be the table's layout."""
    if not (doubtful := list(filter(_is_in_doubt, groups))):
        return
    has_aliases = any(row.entry.aliases for rows in groups for row in rows)
    share = _SHARE_BESIDE_ALIASES if has_aliases else _SHARE_REPEATED
    is_usual = sum(len(rows) > 1 for rows in groups) >= max(_FEWEST_REPEATED, share * len(groups))
    if not is_usual:
        first, second = doubtful[0][:2]
        named = {ours: own for ours, own in header.named.items() if ours != "name"}
        flag = as_flag(named | {"aliases": name_column})
        cure = f" If the table has a row for each name, say so with: {flag}"
        raise repeated(first.entry.id, second.place, first.place, cure * (not has_aliases))


def _warn_of_joined_aliases(rows: list[_Row]) -> None:
    """A name may hold a comma, as "Cold, Common" does, so no cell is split at one."""
    given = [(place, entry.aliases) for place, entry, _ in rows if entry.aliases]
    single = [(place, names[0]) for place, names in given if len(names) == 1]
    listed = [(place, name) for place, name in single if re.search("[,;]", name)]
    if len(listed) > len(given) - len(single):  # more than the rows that separate theirs
        log.warning(
            "%s: %r is read as one alias. If it is several, separate them with | and not with "
            "commas or semicolons. Such rows: %d.",
            *listed[0],
            len(listed),
        )


def table_entries(table: Table, header: Header, name: str) -> list[Placed]:
    """A table's entities, each with the place of its first row."""
    if not (rows := list(_rows(table, header, name))):
        raise InputError(f"{name}: has no rows below its header. List an entity in each row.")
    by_id = defaultdict(list)
    for row in rows:
        by_id[row.entry.id].append(row)
    groups = list(by_id.values())
    several = [own for own in groups if len(own) > 1]
    if cut := [own for own in several if is_destroyed(own[0].entry.id)]:
        cause = " A spreadsheet seems to have changed the ids. Export them again, as text."
        raise repeated(cut[0][0].entry.id, cut[0][1].place, cut[0][0].place, cause)
    own_name = dict(zip(header.names(table.header), table.header, strict=True)).get("name")
    if own_name:
        _require_no_slips(groups, own_name, header)
        if not several:
            _warn_of_joined_aliases(rows)
    if several:
        log.info(
            "%s: %s ids have several rows. An id's %s name is its name, and the rest are aliases.",
            name,
            f"{len(several):,}",
            "preferred" if any(row.is_preferred for row in rows) else "first",
        )
    return [
        (own[0].place, own[0].entry if own_name and len(own) == 1 else _entity(own))
        for own in groups
    ]
