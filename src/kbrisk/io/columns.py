"""`--columns`: which of a user's columns are ours."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from kbrisk.errors import InputError

Columns = str | Mapping[str, str] | None  # as on the command line, or our name to the user's

_NEXT_PAIR = re.compile(r",(?=[^,=]*=)")  # a column's own name may hold a comma
_LISTED = 40  # columns in a message


@lru_cache(maxsize=1024)
def letters(column: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", column.lower()) or column


def parse_columns(given: Columns, ours: Collection[str]) -> dict[str, str]:
    """The user's column for each of our names, from "mention=term,entity=code" or a mapping."""
    if isinstance(given, str):
        pairs = [pair.partition("=")[::2] for pair in _NEXT_PAIR.split(given) if given]
    else:
        pairs = list((given or {}).items())
    named: dict[str, str] = {}
    for written, column in pairs:
        name, column = written.strip().lower(), str(column).strip()
        if name not in ours or not column:
            raise InputError(
                f"--columns has {written.strip()}={column}. Write OURS=YOURS, with commas between "
                f"the pairs, where OURS is one of {', '.join(ours)}."
            )
        if name in named or column in named.values():
            raise InputError(f"--columns has {name if name in named else column!r} twice.")
        named[name] = column
    return named


def find_columns(header: Iterable[str], named: Mapping[str, str]) -> dict[str, str]:
    """Those of the named columns that a header has, in the header's own spelling."""
    header, found = list(header), {}
    for name, column in named.items():
        alike = [cell for cell in header if letters(cell) == letters(column)]
        if column in header or len(alike) == 1:
            found[name] = column if column in header else alike[0]
    return found


def cell_under(row: Mapping[str, Any], column: str) -> str:
    """A row's cell as text, however its header spells the column. Empty if there is none."""
    key = column if column in row else find_columns(row, {column: column}).get(column, column)
    return str(row.get(key) or "").strip()


def as_flag(named: Mapping[str, str]) -> str:
    """The flag that names these columns, as it is typed in a shell."""
    return "--columns " + shlex.quote(",".join(f"{ours}={own}" for ours, own in named.items()))


def missing_columns(
    place: str,
    header: Sequence[str],
    missing: Sequence[str],
    named: Mapping[str, str],
    guesses: Mapping[str, str] | None = None,
) -> InputError:
    """The refusal of a header that lacks some of our columns, with the flag that would read it."""
    lacked = ", ".join(repr(named[name]) if name in named else name for name in missing)
    listed = ", ".join(map(repr, header[:_LISTED])) + ", ..." * (len(header) > _LISTED)
    flag = {**named, **dict.fromkeys(missing, "COLUMN"), **(guesses or {})}
    return InputError(
        f"{place}: no column {lacked}. Its columns are {listed or 'unnamed'}. "
        f"Say which are meant, as in: {as_flag(flag)}"
    )
