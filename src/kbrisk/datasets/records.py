"""JSON records, from lines, arrays or memory, and their fields."""

import io
import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from os import PathLike
from typing import Any

from kbrisk.errors import InputError
from kbrisk.io.text_files import JSON, MAX_AT_ONCE, parse_number, require_size

Records = Iterator[tuple[str, Any]]  # each record's place, for messages, and its value

_KINDS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    list: "a list",
    dict: "an object",
    bool: "true or false",
}
_CONTENT = re.compile(r"[^\s\ufeff]")
_GIVE = "Give paths, a list of dictionaries or a DataFrame."
_NO_SCORE = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "-", ".", "\\n"}


def _values(text: str, name: str, line: int) -> Iterator[tuple[int, Any]]:
    """The JSON values in a text that starts on `line`, each with the line that it starts on."""
    start = end = 0
    while content := _CONTENT.search(text, end):
        line += text.count("\n", start, content.start())
        start = content.start()
        try:
            value, end = JSON.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            line += text.rstrip().count("\n", start, getattr(error, "pos", start))
            raise InputError(
                f"{name}, line {line}: not JSON ({getattr(error, 'msg', 'too large')}). "
                "Write one whole object per line, or one array of objects."
            ) from error
        yield line, value


def _joined(lines: Iterable[str], name: str) -> str:
    text = io.StringIO(newline="")
    for line in lines:
        text.write(line)
        require_size(text.tell(), MAX_AT_ONCE, name, "Write one object per line.")
    return text.getvalue()


def _file_values(lines: Iterable[str], name: str) -> Iterator[tuple[int, Any]]:
    lines, seen = iter(lines), False
    for number, line in enumerate(lines, 1):
        try:
            values = list(_values(line, name, number))
        except InputError:
            if seen:
                raise
            yield from _values(_joined(chain([line], lines), name), name, number)  # it is indented
            return
        seen = seen or bool(values)
        yield from values


def _listed(value: Any) -> list[Any] | None:
    """The records of an array, or of an object that only wraps one."""
    if isinstance(value, dict) and "text" not in value and "input" not in value:
        value = value.get("documents", value.get("data"))
    return value if isinstance(value, list) else None


def from_lines(lines: Iterable[str], name: str, values: list[Any] | None = None) -> Records:
    """The records of JSON Lines, of an array, or of objects that are spread over lines.

    The outermost values, which are or hold the records, are added to `values`.
    """
    count = 0
    for line, value in _file_values(lines, name):
        if values is not None:
            values.append(value)
        if (listed := _listed(value)) is None:
            yield f"{name}, line {line}", value
        for record in listed or []:
            count += 1
            yield f"{name}, record {count}", record


def _plain(value: Any) -> Any:
    """What JSON can hold of a value from NumPy, a data frame or the like."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def from_memory(source: Any, name: str, as_record: Callable[[Any, int], Any]) -> Records:
    """Copies of the records in a dictionary, a list of them, or a table of pandas, Polars or Arrow.

    `as_record` is applied to each item first, with its position.
    """
    source = as_record(source, 0)
    if hasattr(source, "to_dicts"):
        source = source.to_dicts()
    elif hasattr(source, "to_pylist"):
        source = source.to_pylist()
    elif hasattr(source, "reset_index") and hasattr(source, "columns"):
        if not source.columns.is_unique:
            raise InputError(f"{name}: two columns have one name. Rename one.")
        named_index = set(source.index.names) - {None, *source.columns}
        source = source.reset_index(drop=not named_index).to_dict("records")
    elif isinstance(source, Mapping):
        source = _listed(source) or [source]
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        raise InputError(f"{name}: of the type {type(source).__name__}. {_GIVE}")
    encoder = json.JSONEncoder(default=_plain)
    for number, record in enumerate(source, 1):
        place = f"{name}, record {number}"
        if isinstance(record, str | bytes | PathLike):
            raise InputError(f"{place}: {str(record)[:40]!r} is no dictionary. {_GIVE}")
        try:
            copy = JSON.decode(encoder.encode(as_record(record, number - 1)))
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"{place}: not plain data ({error}).") from error
        yield place, copy


def get(record: Any, key: str, kinds: tuple[type, ...], place: str, required: bool = True) -> Any:
    """A field of a JSON object, checked to be of one of the kinds."""
    if not isinstance(record, dict):
        raise InputError(f'{place}: expected an object with "{key}", not {str(record)[:40]}.')
    value = record.get(key)
    if value is None:
        if required:
            raise InputError(f'{place}: "{key}" is missing. Add it.')
        return None
    return checked(value, key, kinds, place)


def checked(value: Any, key: str, kinds: tuple[type, ...], place: str) -> Any:
    """A value of one of the kinds. A whole number may be written as 3.0 or "3"."""
    kind = type(value)
    if kind not in kinds and int in kinds:
        whole = kind is float and value.is_integer() and abs(value) < 2**53
        if whole or (kind is str and re.fullmatch(r"\s*-?[0-9]{1,15}(\.0+)?\s*", value)):
            return int(float(value))
    if kind not in kinds:
        raise InputError(f'{place}: "{key}" is {str(value)[:40]!r}. Make it {_KINDS[kinds[0]]}.')
    if kind is str and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError as error:
            raise InputError(f'{place}: "{key}" holds half a surrogate pair. Remove it.') from error
    return value


def offsets(value: Any, key: str, place: str) -> tuple[int, int]:
    """A span that is written as [start, end]."""
    if not isinstance(value, list) or len(value) != 2:
        raise InputError(f'{place}: "{key}" is {str(value)[:40]!r}. Make it [start, end].')
    return checked(value[0], key, (int,), place), checked(value[1], key, (int,), place)


def as_score(value: Any, place: str) -> float | None:
    """A score, written as a number or as text. Minus infinity is a log-probability of nothing."""
    if type(value) is float and value < math.inf:
        return value
    if isinstance(value, str):
        word = value.strip().lower()
        if word in ("-inf", "-infinity"):
            return -math.inf
        if word.endswith("%"):
            return parse_number(word[:-1], place) / 100
        return None if word in _NO_SCORE else parse_number(value, place)
    if value is None:
        return None
    if type(value) not in (float, int) or abs(value) > sys.float_info.max:
        raise InputError(f"{place}: the score is {str(value)[:20]!r}. Make it a finite number.")
    return float(value)


def other_keys(record: dict[str, Any], used: Iterable[str]) -> dict[str, Any]:
    """The fields of a record that its reader has no place for: the user's own."""
    return {key: value for key, value in record.items() if key not in used}
