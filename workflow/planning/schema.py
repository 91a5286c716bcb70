"""Reading config values as the types that a JSON schema asks for, and checking them against it."""

import datetime
import difflib
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jsonschema

Config = dict[str, Any]
Keys = Sequence[str | int]  # the way to a value in the config
_WORDS = {"true": True, "false": False, "null": None}


class ConfigError(Exception):
    """A problem with the config, at the value that `keys` lead to."""

    def __init__(self, keys: Keys, problem: str) -> None:
        super().__init__(problem)
        self.keys = list(keys)

    def explain(self, files: Sequence[Path]) -> str:
        """The message, with the last file and line that hold the innermost key."""
        key = next((key for key in reversed(self.keys) if isinstance(key, str)), "")
        pattern = re.compile(rf"(?<![\w-]){re.escape(key)}[\"']?\s*:")
        place = "config"
        for path in files:
            lines = enumerate(path.read_text("utf-8").splitlines(), 1)
            if found := [n for n, line in lines if pattern.search(line.partition("#")[0])]:
                place = f"{path}, line {found[0]}" if len(found) == 1 else str(path)
        return f"{place}: {'.'.join(map(str, self.keys))}: {self}"


def suggest(word: object, known: Sequence[str]) -> str:
    """A sentence that offers the closest known word, or else all of them."""
    close = difflib.get_close_matches(str(word), known, 1)
    return f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."


def require(name: object, known: Sequence[str], *keys: str | int) -> None:
    """Refuse a name that is not known. `keys` lead to it in the config."""
    if name not in known:
        raise ConfigError(keys, f"{name!r} is unknown. {suggest(name, known)}")


def _spelt_value(text: str) -> Any:
    """The number, truth value or null that a text spells, or else the text."""
    if re.fullmatch(r"[-+]?\d+", text):
        return int(text)
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text):
        return float(text)
    return _WORDS.get(text.lower(), text)


def _scalar(value: Any, types: Sequence[str], keys: Keys) -> Any:
    if isinstance(value, datetime.date):
        return str(value)
    if "string" in types:
        if "null" in types and str(value).lower() == "null":
            return None
        return str(value) if type(value) is int else value
    if isinstance(value, str):
        value = _spelt_value(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise ConfigError(keys, f"{value} is not a finite number.")
    if isinstance(value, float) and "integer" in types and value.is_integer():
        return int(value)
    return value


def typed(value: Any, schema: Config, keys: Keys = (), definitions: Config | None = None) -> Any:
    """`value` with numbers where the schema has numbers, and text where it has text.

    YAML reads 1e-4 as text and 1984 as a number, and Snakemake reads every nested --config value
    as text. A free-form mapping stays as it is, for the schema of whatever takes it.
    """
    definitions = definitions or schema.get("$defs", {})
    if "$ref" in schema:
        schema = definitions[schema["$ref"].removeprefix("#/$defs/")] | schema
    if schema.get("type") == "object" and schema.keys() <= {"type", "description"}:
        return value
    if isinstance(value, dict):
        listed, other = schema.get("properties", {}), schema.get("additionalProperties") or {}
        return {
            str(key): typed(item, listed.get(key, other), [*keys, key], definitions)
            for key, item in value.items()
        }
    if isinstance(value, list):
        items = schema.get("items", {})
        return [typed(item, items, [*keys, n], definitions) for n, item in enumerate(value)]
    types = schema.get("type", [])
    return _scalar(value, [types] if isinstance(types, str) else types, keys)


def validate(value: Any, schema: Config, keys: Keys = ()) -> None:
    """Refuse a value that does not fit the schema."""
    errors = list(jsonschema.Draft202012Validator(schema).iter_errors(value))
    for error in errors:  # a misspelt key first, as it causes the other errors
        if error.validator == "additionalProperties":
            known = list(error.schema["properties"])
            unknown = next(key for key in error.instance if key not in known)
            place = [*keys, *error.absolute_path, unknown]
            raise ConfigError(place, f"unknown key. {suggest(unknown, known)}")
    for error in errors:
        raise ConfigError([*keys, *error.absolute_path], f"{error.message}. See config/README.md.")
