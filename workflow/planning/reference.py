"""What the manual's reference pages list: the config's keys, and the tables and figures."""

from collections.abc import Iterator
from typing import Any

import yaml

from planning import targets
from planning.linkers import TRAINED
from planning.registries import Registries
from planning.schema import Config
from planning.source import ROOT

_LONGEST_DEFAULT = 100  # characters that still fit a table's cell


def _as_code(value: Any) -> str:
    text = yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=10**6)[1:-2]
    return f"`{text}`" if len(text) <= _LONGEST_DEFAULT else "See [the file](defaults.yaml)."


def _inner_keys(schema: Config, unlisted: Config, path: str) -> Iterator[tuple[str, str, Config]]:
    """The path, name and schema of each key directly inside a mapping or a list's entries.

    A definition that several keys share is taken out of `unlisted`, so only the first lists it.
    """
    schema = unlisted.pop(schema.get("$ref", "").rpartition("/")[2], {}) | schema
    for name, inner in schema.get("properties", {}).items():
        yield f"{path}.{name}".removeprefix("."), name, inner
    for keyword, suffix in (("items", "[]"), ("additionalProperties", ".<name>")):
        if schema.get(keyword):
            yield from _inner_keys(schema[keyword], unlisted, path + suffix)


def config_keys(schema: Config, defaults: Config) -> list[dict[str, str]]:
    """A row for each key with a description. Any other must be named in its parent's."""
    unlisted, rows = dict(schema["$defs"]), []

    def add(path: str, name: str, own: Config, siblings: Any, explained: str) -> None:
        inner = list(_inner_keys(own, unlisted, path))
        has_default = isinstance(siblings, dict) and name in siblings
        default = siblings[name] if has_default else None
        if meaning := own.get("description", ""):
            if "enum" in own:
                meaning += f" Choose from {', '.join(map(_as_code, own['enum']))}."
            shown, apart = default, {key for _, key, of_key in inner if "description" in of_key}
            if isinstance(default, dict):
                shown = {key: value for key, value in default.items() if key not in apart}
            row = {"key": path, "default": _as_code(shown) * has_default, "meaning": meaning}
            rows.append(row | {"top": path.replace("[]", "").partition(".")[0]})
        elif not inner and f"`{name}`" not in explained:
            raise LookupError(f"The config's schema needs a description of {path}.")
        for key in inner:
            add(*key, default, meaning or explained)

    for key in _inner_keys(schema, unlisted, ""):
        add(*key, defaults, "")
    return rows


def config_reference(known: Registries) -> Config:
    """What config/README.md is filled in with."""
    files = "workflow/schemas/config.schema.yaml", "config/defaults.yaml"
    ours = sorted(known.scorers.keys() - known.kinds.values())
    return {
        "rows": config_keys(*(yaml.safe_load((ROOT / file).read_bytes()) for file in files)),
        "scorers": {kind: list(known.scorers[kind]) for kind in ours},
        "linkers": {name: list(known.linkers[module]) for name, module in TRAINED.items()},
    }


def targets_reference() -> Config:
    """What docs/workflow.md is filled in with: the captions, without a study's number of seeds."""
    return {
        kind: {name: caption.replace("{seeds} ", "") for name, caption in captions.items()}
        for kind, captions in (("tables", targets.TABLES), ("figures", targets.FIGURES))
    } | {"on_request": targets.ON_REQUEST}
