"""How an id changes on its way through another file, a spreadsheet or a reviewer's hands."""

import re
from collections import defaultdict
from collections.abc import Collection
from decimal import ROUND_DOWN, Context, Decimal

from kbrisk.kb.identifiers import Kind, are_codes, common_prefix, parse_id, parse_term

_PREFIXED = re.compile(r"([A-Za-z]\S*[:/#])([^\s:/#]*\d[^\s:/#]*)")  # MESH:D003924
_HAS_DIGIT = re.compile(r"[^\s\d]*\d\S*")
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")  # 4.70269E+17
_FORMULA_ERRORS = ("#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!")
_NUMBER = re.compile(r"[0-9]+(?:\.[0-9]+)?")
_MONTH = "(?:jan|feb|march|mar|apr|may|jun|jul|aug|sept|sep|oct|nov|dec)"
_LIKE_A_DATE = re.compile(rf"{_MONTH}\d\d?|\d\d?[-/]\d\d?", re.IGNORECASE)  # the gene SEPT2
_DATE = re.compile(
    rf"\d\d?[-. ]+{_MONTH}|{_MONTH}-\d\d|\d{{1,4}}([-/.])\d\d?\1\d{{2,4}}", re.IGNORECASE
)
_DIGITS_SHOWN, _DIGITS_KEPT = 11, 15  # by a spreadsheet


def _parts(id: str) -> tuple[str, str]:
    """A code's prefix in lower case, and the rest."""
    parts = _PREFIXED.fullmatch(id)
    return (parts[1].lower(), parts[2]) if parts else ("", id)


def _as_terms_of(keys: Collection[str], ids: set[str]) -> dict[str, str]:
    """The keys of those ids whose ontology is among `keys`, however they spell it."""
    theirs = {id: term for id in ids if (term := parse_term(id))}
    ours = {key: term for key in (sorted(keys) if theirs else ()) if (term := parse_term(key))}
    key_of = {term.curie: key for key, term in ours.items()}
    example = {term.prefix.lower(): term for term in ours.values()}
    # Where every key is a term, one of another ontology has lost no prefix either.
    return {
        id: key_of.get(term.curie) or term.written_like(example.get(term.prefix.lower(), term))
        for id, term in theirs.items()
        if term.prefix.lower() in example or len(ours) == len(keys)
    }


def with_prefixes_of(keys: Collection[str], ids: set[str]) -> dict[str, str]:
    """For those codes that another file writes with another prefix than `keys` have, their key.

    "D1", "mesh:D1" and "MESH_D1" are "MESH:D1" among such keys. "OMIM:1" is never "MESH:1".
    """
    if not keys:
        return {}
    ids = {id for id in ids.difference(keys) if _HAS_DIGIT.fullmatch(id) and parse_id(id).is_plain}
    found, by_rest = _as_terms_of(keys, ids), defaultdict(list)
    for key in keys:
        by_rest[_parts(key)[1]].append(key)
    ours, theirs = common_prefix(keys), {id: _parts(id) for id in ids - found.keys()}
    # A prefix is one that our file leaves out if it precedes one of our ids.
    left_out = {prefix for prefix, rest in theirs.values() if rest in by_rest.get(rest, ())}
    for id, (prefix, rest) in theirs.items():
        fitting = [key for key in by_rest.get(rest, ()) if prefix in ("", _parts(key)[0])]
        if len(fitting) == 1:
            found[id] = fitting[0]
        elif ours and prefix in ("", ours.lower()):
            found[id] = ours + rest
        elif prefix and left_out == {prefix}:
            found[id] = rest
    return found


def is_destroyed(cell: str) -> bool:
    """Whether a cell is what a spreadsheet leaves of a long number, or of a seeming formula."""
    return cell in _FORMULA_ERRORS or bool(_ROUNDED.fullmatch(cell))


def is_lossy(cell: str) -> bool:
    """Whether a spreadsheet may have made a cell of any of several ids."""
    return is_destroyed(cell) or bool(_DATE.fullmatch(cell))


def may_be_changed(id: str) -> bool:
    """Whether a spreadsheet takes an id for a number or a date, and saves it in another way."""
    if _NUMBER.fullmatch(id):
        return id[0] == "0" or "." in id or len(id) > _DIGITS_SHOWN
    return bool(_LIKE_A_DATE.fullmatch(id))


def is_saved_as(id: str, cell: str) -> bool:
    """Whether a spreadsheet may save an id as that other cell."""
    if cell in _FORMULA_ERRORS:
        return id.startswith(("=", "+", "-", "@"))
    if cell == id or not may_be_changed(id):
        return False
    if not _NUMBER.fullmatch(id):
        return bool(_DATE.fullmatch(cell)) and not _LIKE_A_DATE.fullmatch(cell)
    written = cell.replace(",", ".")
    if _ROUNDED.fullmatch(cell):
        last_digit = Decimal(10) ** int(Decimal(written).as_tuple().exponent)
        return 2 * abs(Decimal(written) - Decimal(id)) <= last_digit
    cut = Context(_DIGITS_KEPT, ROUND_DOWN).create_decimal(id)
    return bool(_NUMBER.fullmatch(written)) and Decimal(written) in (Decimal(id), cut)


def are_titles(first: str, second: str) -> bool:
    """Whether of two ids one is a title, and the other a year or a short number, as titles are."""
    number, title = sorted((first, second), key=str.isdecimal, reverse=True)
    is_title = parse_id(title).kind == Kind.TITLE and not parse_id(title).is_code
    return is_title and number.isdecimal() and len(number) <= 4


def is_like(typed: list[str], ids: Collection[str]) -> list[bool]:
    """Whether each thing that a person typed could be one of a file's ids, and is no remark."""
    if not typed:
        return []
    distinct = set(ids)
    parsed = [id for id in map(parse_id, distinct) if id.is_plain]
    has_codes = bool(parsed) and are_codes(parsed)
    has_lower_case = any(id.islower() for id in distinct)

    def fits(text: str) -> bool:
        id = parse_id(text)
        if is_lossy(text) or not id.is_plain:
            return not is_lossy(text)
        if has_codes:
            return " " not in text and are_codes([id])
        return any(map(str.isalnum, text)) and (has_lower_case or not text.islower())

    return list(map(fits, typed))
