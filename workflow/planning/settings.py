"""The config: defaults, then the named study's own file, then the user's. Checked as a whole."""

import datetime
import re
from typing import Any

import yaml

from planning.files import own_files
from planning.linkers import TRAINED, checked_linkers
from planning.registries import Registries, registries
from planning.schema import Config, ConfigError, require, suggest, typed, validate
from planning.source import ROOT

_STUDIES = {"demo": "config", "open": "open", "benchmarks": "benchmarks", "paper": "paper"}
# What the annotations of our scorers and linkers do not say about their settings. None is negative.
_COUNTS = ("batch", "bins", "context_words", "epochs", "neighbour", "rank", "trees", "width")
_BOUNDS = {
    **{name: {"minimum": 1} for name in _COUNTS},
    **{name: {"exclusiveMinimum": 0} for name in ("factor", "max_norm", "rate")},
    **{name: {"exclusiveMaximum": 1} for name in ("confidence", "dropout")},
    **{name: {"maximum": 1} for name in ("damping", "type_dropout")},
    "leaves": {"minimum": 2},
    "members": {"minItems": 1},
}


def _read(path: str) -> Config:
    return yaml.load((ROOT / path).read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def merge(base: Any, changes: Any) -> Any:
    """Mappings merge key by key. Anything else, a list too, is replaced."""
    if isinstance(base, dict) and isinstance(changes, dict):
        return base | {key: merge(base.get(key), value) for key, value in changes.items()}
    return changes


def _bounded(declared: Config) -> Config:
    """The schemas of the settings of one of our own scorers or linkers, with their bounds."""
    return {
        name: schema | {"minimum": 0} | _BOUNDS.get(name, {}) for name, schema in declared.items()
    }


def _checked_settings(settings: Config, declared: Config, *keys: str | int) -> Config:
    """Settings of a scorer or a linker, as the types that its class has `declared`."""
    schema = {"properties": declared, "additionalProperties": False}
    settings = typed(settings, schema, keys)
    validate(settings, schema, keys)
    return settings


def _checked_grid(scorer: Config, declared: Config) -> list[Config]:
    """A scorer's grid. If it has rules, an entry's `rules` may change how they are mined."""
    if scorer["rules"] and any("rules" in entry for entry in scorer["grid"]):
        definitions = _read("workflow/schemas/config.schema.yaml")["$defs"]
        mining = {
            name: definitions.get(schema.get("$ref", "").rpartition("/")[2], schema)
            for name, schema in definitions["rules"]["properties"].items()
            if name != "metrics"  # the rule set's own decide which files a job reads
        }
        declared = declared | {"rules": definitions["rules"] | {"properties": mining}}
    keys = "scorers", scorer["name"]
    return [_checked_settings(entry, declared, *keys) for entry in scorer["grid"]]


def _changed_scorer(base: Config, entry: Config) -> Config:
    """An entry merged over another. A `kind` and a `module` each take the other's place."""
    if entry.get("kind") and entry.get("module"):
        raise ConfigError(["scorers", entry["name"], "module"], "does not go with `kind`.")
    replaced = {"kind": None, "module": None} if entry.keys() & {"kind", "module"} else {}
    return merge(base | replaced, entry)


def _scorer_entries(layers: list[Config]) -> dict[str, Config]:
    """Entries merge by name."""
    entries: dict[str, Config] = {}
    for layer in layers:
        for entry in layer.get("scorers", []):
            entries[entry["name"]] = _changed_scorer(entries.get(entry["name"], {}), entry)
    return entries


def _scorer_file(config: Config, entry: Config) -> str:
    return own_files(config, entry["module"], "scorers", entry["name"], "module")[0]


def _scorers(config: Config, entries: dict[str, Config], known: Registries) -> list[Config]:
    """The entries, completed and checked. `like` starts one from an earlier one."""
    ours = sorted(known.scorers.keys() - known.kinds.values())
    scorers: dict[str, Config] = {}
    for name, entry in entries.items():
        base: Config = {
            "kind": None,
            "module": None,
            "rules": None,
            "settings": {},
            "grid": [],
            "deterministic": False,
        }
        if not entry.keys() & {"like", "kind", "module"}:
            problem = "a new scorer needs `module`, `kind` or `like`."
            raise ConfigError(["scorers", name], f"{problem} {suggest(name, list(scorers))}")
        if "like" in entry:
            require(entry["like"], list(scorers), "scorers", name, "like")
            base = {key: scorers[entry["like"]][key] for key in base}
        scorers[name] = scorer = _changed_scorer(base | {"label": name, "table": "main"}, entry)
        if scorer["module"]:
            scorer["kind"] = known.kinds[_scorer_file(config, scorer)]
            declared = known.scorers[scorer["kind"]]
        else:
            require(scorer["kind"], ours, "scorers", name, "kind")
            declared = _bounded(known.scorers[scorer["kind"]])
        require(scorer.get("tuned_as", name), list(scorers), "scorers", name, "tuned_as")
        if scorer["rules"]:
            require(scorer["rules"], list(config["rule_sets"]), "scorers", name, "rules")
        place = declared, "scorers", name
        scorer["settings"] = _checked_settings(scorer["settings"], *place)
        scorer["grid"] = _checked_grid(scorer, declared)
    return list(scorers.values())


def _layers(user: Config) -> list[Config]:
    name = str(user.get("study", "demo"))
    if name not in _STUDIES and name.lower() in _STUDIES:
        raise ConfigError(
            ["study"], f"{name!r} differs from a study only in case. Did you mean {name.lower()}?"
        )
    named = [_read(f"config/{_STUDIES[name]}.yaml")] if name in _STUDIES else []
    return [_read("config/defaults.yaml"), *named, user]


def _check_data(config: Config, formats: list[str]) -> None:
    names = [dataset["name"] for dataset in config["datasets"]]
    for dataset in config["datasets"]:
        require(dataset["format"], formats, "datasets", dataset["name"], "format")
        if names.count(dataset["name"]) > 1:
            raise ConfigError(["datasets"], f"two are named {dataset['name']}. Rename one.")
    if all(dataset["splits"] == "test" for dataset in config["datasets"]):
        raise ConfigError(["datasets"], "none has a training split. Set `splits` on one.")
    if (date := config["dump"]["date"]) not in (None, "latest"):
        try:
            datetime.date.fromisoformat(date)
        except ValueError:
            problem = f"{date!r} is no date. Write YYYY-MM-DD, or latest."
            raise ConfigError(["dump", "date"], problem) from None


def _check_names(config: Config, known: Registries) -> None:
    """Refuse names of metrics and scorers that would otherwise select nothing, in silence."""
    for name, rule_set in config["rule_sets"].items():
        for metric in rule_set["metrics"]:
            require(metric, known.metric_names, "rule_sets", name, "metrics")
    listed = [scorer["name"] for scorer in config["scorers"]]
    for name in config["risk_by_linker"]:
        require(name, listed, "risk_by_linker")
    for pair in config["cross_validation"]["comparisons"]:
        for name in pair:
            require(name, listed, "cross_validation", "comparisons")
    require(config["rule_curve"]["scorer"], listed, "rule_curve", "scorer")
    used = [scorer["name"] for scorer in config["scorers"] if not scorer.get("skip")]
    require("kbrisk", used, "scorers")
    require(config["adaptation"]["scorer"], used, "adaptation", "scorer")


def _check_choices(config: Config, known: Registries) -> None:
    """Check the open choices of `sensitivity`, and give their settings their types."""
    taken = {"study", *(entry["name"] for entry in config["scorers"] + config["datasets"])}
    declared = _bounded(known.scorers["kbrisk"])
    for choice in config["sensitivity"]["choices"]:
        keys = "sensitivity", "choices", choice["name"]
        if choice["name"] in taken or re.fullmatch(r"linker_\d+", choice["name"]):
            raise ConfigError(keys, "the study uses that name already. Rename the choice.")
        taken.add(choice["name"])
        if not any(choice.get(key) for key in ("settings", "rules", "recipe", "extractor")):
            problem = "it changes nothing. Give `settings`, `rules`, `recipe` or `extractor`."
            raise ConfigError(keys, problem)
        if "extractor" in choice and choice.keys() & {"settings", "rules", "recipe", "where"}:
            raise ConfigError([*keys, "extractor"], "goes with no other change. Make two choices.")
        for key in choice.keys() & {"where", "settings"}:
            choice[key] = _checked_settings(choice[key], declared, *keys, key)
        for metric in choice.get("rules", {}).get("metrics", ()):
            require(metric, known.metric_names, *keys, "rules", "metrics")


def _merged(user: Config) -> tuple[Config, dict[str, Config]]:
    """All layers as one config that fits the schema, and their scorers' entries by name."""
    schema = _read("workflow/schemas/config.schema.yaml")
    layers = [typed(layer, schema) for layer in _layers(user)]
    config: Config = {}
    for layer in layers:
        config = merge(config, layer)
    validate(config, schema)
    return config, _scorer_entries(layers)


def registries_for(user: Config, conda: bool = False) -> Registries:
    """What a config may name, with its own files loaded. `conda` says that jobs run in envs."""
    config, entries = _merged(user)
    metrics = [file for path in config["metrics"] for file in own_files(config, path, "metrics")]
    scorers = [_scorer_file(config, entry) for entry in entries.values() if entry.get("module")]
    return registries(metrics, scorers, conda)


def resolve(user: Config, known: Registries | None = None) -> Config:
    """The whole config, checked, from the part of it that the user gave."""
    config, entries = _merged(user)
    known = known or registries_for(user)
    config["datasets"] += config.pop("more_datasets")
    _check_data(config, known.formats)
    config["scorers"] = _scorers(config, entries, known)
    _check_names(config, known)
    _check_choices(config, known)
    config["scorers"] = [scorer for scorer in config["scorers"] if not scorer.get("skip")]
    config["linkers"] = checked_linkers(config, known.formats)
    for name, module in TRAINED.items():
        linker = config["linkers"][name]
        linker["model"] = _checked_settings(
            linker["model"], _bounded(known.linkers[module]), "linkers", name
        )
    if config["candidates"]["by_context"] > config["candidates"]["keep"]:
        raise ConfigError(["candidates", "by_context"], "exceeds `keep`. Lower it.")
    return config
