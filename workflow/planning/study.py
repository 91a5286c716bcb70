"""A study: its data sets, its scorers, and the settings that each job gets."""

import copy
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from planning.files import Files, MissingFilesError
from planning.gpus import share_gpus
from planning.linkers import TRAINED, Linkers, data_set
from planning.own_metrics import OwnMetrics
from planning.schema import Config, ConfigError
from planning.settings import merge, registries_for, resolve

_CROSS_FITTED_TABLES = ("table3", "table4", "plus_ablation")


def needs(mem_mb: int, minutes: int) -> Config:
    """Resources that suit the benchmarks study. profiles/slurm sizes them for all of Wikipedia."""
    return {"mem_mb": lambda wildcards, attempt: mem_mb * attempt, "runtime": minutes}


class Study:
    """What the rules ask of the config. A bad config ends the run, with a message."""

    def __init__(
        self, user: Config, config_files: Sequence[Path | str], conda: bool = False
    ) -> None:
        try:
            self.registries = registries_for(user, conda)
            self.config = config = resolve(user, self.registries)
            self.name: str = config["study"]
            self.out, self.work = f"results/{self.name}", f"results/{self.name}/work"
            self.data = self.work  # where the documents are; variations share them
            self.files = Files(config, self.work)
        except (ConfigError, MissingFilesError) as error:
            sys.exit(error.explain([Path(path) for path in config_files]))
        self.gpu_devices = {"cuda"}  # the settings of `device` under which a job takes a GPU
        self.linker: str = config["linker"]
        self.datasets = {dataset["name"]: dataset for dataset in config["datasets"]}
        self.targets = list(self.datasets)
        self.sources = [name for name, d in self.datasets.items() if d["splits"] != "test"]
        # A fold is a copy of a source with other splits. The rules take it for one more source.
        self.folds = {
            f"{source}.fold{number + 1}": number
            for source in self.sources
            for number in range(config["crossfit"]["folds"])
        }
        self.linkers = Linkers(config["linkers"], self.datasets, self.work)
        self.own_metrics = OwnMetrics(self.registries.metrics, self.linkers, self.work)
        # The linker of model/: the study's own, unless that is an outside one.
        first = self.linkers.first(self.linker)
        self.trained: str = first if first in TRAINED else "dca"
        self.scorers = {scorer["name"]: scorer for scorer in config["scorers"]}
        self.rule_sets = {
            name: config["rules"] | changes for name, changes in config["rule_sets"].items()
        }
        self._add_rule_curve()
        self.shards = range(config["dump"]["shards"])
        self.labels = {
            name: entry.get("label", name) for name, entry in (self.datasets | self.scorers).items()
        }
        for name in self.linkers.of_kind("predictions", "module", "reranks"):
            self.labels.setdefault(name, config["linkers"][name].get("label", name))

    def _add_rule_curve(self) -> None:
        curve = self.config["rule_curve"]
        like = self.scorers.get(curve["scorer"], self.scorers["kbrisk"])
        for size in curve["sizes"]:
            name = f"rules_{size}"
            changes = {"max_rules": size, "depth": curve["depth"]}
            self.rule_sets[name] = self.rule_sets[like["rules"] or "all"] | changes
            self.scorers[name] = like | {
                "name": name,
                "label": name,
                "rules": name,
                "table": "rule_curve",
                "tuned_as": like["name"],
            }

    def variation(self, name: str, changes: Config) -> "Study":
        """The same study, built anew from the dump with other settings, in its own folder."""
        other = copy.copy(self)
        other.config = merge(self.config, changes)
        other.out = f"{self.out}/variations/{name}"
        other.work = f"{other.out}/work"
        other.linkers = Linkers(self.config["linkers"], self.datasets, other.work)
        other.own_metrics = OwnMetrics(self.registries.metrics, other.linkers, other.work)
        return other

    def with_folds(self, names: Sequence[str] = ()) -> str:
        """A wildcard constraint for some data sets, and all folds."""
        return "|".join(map(re.escape, [*names, *self.folds]))

    def methods(self, table: str) -> list[str]:
        """The scorers whose rows belong to a table."""
        return [name for name, scorer in self.scorers.items() if scorer["table"] == table]

    def seeds(self, linker: str, source: str, scorer: str) -> range:
        """The seeds that a scorer is fitted with, on a linker's output for a source or a fold."""
        entry, counts = self.scorers[scorer], self.config["fewer_seeds"]
        table = entry["table"] if linker == self.linker else "risk_by_linker"
        if table == "sensitivity":
            counts = {table: self.config["sensitivity"]["seeds"]}
        count = counts.get(table) or self.config["seeds"]
        if source in self.folds:
            count = min(count, self.config["crossfit"]["seeds"])
        return range(1 if entry["deterministic"] else min(count, entry.get("seeds", count)))

    def fitted(
        self, linker: str, source: str, scorer: str, suffix: str = "safetensors"
    ) -> list[str]:
        """A scorer's file for each seed. Seeds share a job wherever there are enough to fill it."""
        seeds, size = self.seeds(linker, source, scorer), self.config["seeds_per_job"]
        sharing = len(seeds) - len(seeds) % size if size > 1 else 0
        names = [f"from_{s - s % size}/{s % size}" if s < sharing else str(s) for s in seeds]
        return [f"{self.work}/{linker}/{source}/{scorer}/{name}.{suffix}" for name in names]

    def adaptation_seeds(self) -> range:
        """The seeds of the linkers that are adapted."""
        return range(self.config["fewer_seeds"].get("adaptation") or self.config["seeds"])

    def scored(self, linker: str, source: str, scorer: str) -> list[str]:
        """The targets that a scorer is applied to. Only the main methods leave the source."""
        main = linker == self.linker and self.scorers[scorer]["table"] == "main"
        return self.targets_of(linker, source) if main else [source]

    def targets_of(self, linker: str, source: str) -> list[str]:
        """The linker's targets. A fold takes the place of the source that it copies."""
        return [source if t == data_set(source) else t for t in self.linkers.targets(linker)]

    def _own_file(self, scorer: str) -> list[str]:
        """The user's file that defines a scorer, or none."""
        kind = self.scorers[scorer]["kind"]
        return [file for file, own in self.registries.kinds.items() if own == kind][:1]

    def scorer_module(self, scorer: str) -> str | Path:
        """What a scorer's jobs load at run time: a module of ours, or a file of the user's."""
        own = self._own_file(scorer)
        return Path(own[0]) if own else f"risk.scorers.{self.scorers[scorer]['kind']}"

    def plugins(self, *scorers: str) -> list[str]:
        """The user's files that a job loads for some scorers: their metrics', and their own."""
        read = {name for s in scorers for name in self.own_metrics.read_by(self.scorers[s])}
        return self.own_metrics.files(read) + [file for s in scorers for file in self._own_file(s)]

    def scoring_env(self, *scorers: str) -> str:
        """The conda env that applies fitted scorers. The user's own code always gets torch."""
        in_torch = any(self.scorers[name]["kind"] == "kbrisk_torch" for name in scorers)
        return f"../envs/{'torch' if in_torch or self.plugins(*scorers) else 'analysis'}.yaml"

    def pairs_for(self, pairs: str, *scorers: str, rule_set: Config | None = None) -> str:
        """A file of pairs, with those of the user's metrics that the scorers and a rule set use."""
        used = self.own_metrics.in_rules(rule_set)
        for entry in (self.scorers[name] for name in scorers):
            used |= self.own_metrics.read_by(entry)
            used |= self.own_metrics.in_rules(self.rule_sets.get(entry["rules"]))
        return self.own_metrics.added(used, pairs)

    def scorer_settings(self, scorer: str) -> Config:
        """A scorer's settings before tuning, with the study's device if it takes one."""
        on_device = "device" in self.registries.scorers[self.scorers[scorer]["kind"]]
        return self.scorers[scorer]["settings"] | (
            {"device": self.config["device"]} if on_device else {}
        )

    def gpus(self, scorer: str | None = None) -> int:
        """The resource `gpu` of a job that takes the study's device, or that fits `scorer`."""
        settings = self.scorer_settings(scorer) if scorer else self.config
        return int(settings.get("device") in self.gpu_devices)

    def share_gpus(self, workflow: Any, conda: bool) -> None:
        """Count this machine's GPUs, if jobs may use them. The conda envs' torch never does."""
        if self.config["device"] != "cpu" and not conda and share_gpus(workflow):
            self.gpu_devices.add("auto")

    def on_gpu(self, scorers: Mapping[str, Sequence[str]] | None = None) -> str:
        """A pattern of the scorers that take a GPU, or of the keys that list such a scorer."""
        listed = {name: [name] for name in self.scorers} if scorers is None else scorers
        return "|".join(key for key, own in listed.items() if any(map(self.gpus, own))) or "(?!)"

    def rules_of(self, linker: str, source: str, scorer: str) -> list[str]:
        """The file of a scorer's risk rules, or none."""
        name = self.scorers[scorer]["rules"]
        return [f"{self.work}/{linker}/{source}/rules/{name}.json"] if name else []

    def tuning_of(self, linker: str, source: str, scorer: str) -> list[str]:
        """The file of the settings that were chosen for a scorer, or none."""
        name = self.scorers[scorer].get("tuned_as")
        name = name if name in self.scorers else scorer  # the other may be skipped
        tuned = self.scorers[name]["grid"]
        return [f"{self.work}/{linker}/{source}/{name}/tuning.json"] if tuned else []

    def linker_module(self, linker: str) -> str:
        """The module that a linker's jobs import by name."""
        if linker not in TRAINED:
            sys.exit(
                f"Adaptation, and the claims and sensitivity that rest on it, train the linker, "
                f"and {linker} gives only its output. Set `linker` to one of: {', '.join(TRAINED)}."
            )
        return f"study.linkers.{TRAINED[linker]}"

    def training(self, linker: str, source: str, percent: str, seed: str) -> Config:
        """The settings of one training of a linker. Each fold's linker has a seed of its own."""
        in_fold = source in self.folds
        first_seed = self.config["crossfit"]["linker_seed"] + self.folds[source] if in_fold else 0
        return self.config["linkers"][linker] | {
            "percent": int(percent),
            "seed": first_seed + int(seed),
            "device": self.config["device"],
            "module": self.linker_module(linker).removeprefix("study.linkers."),
        }

    def preparation(self, dataset: str | None = None) -> Config:
        """How candidates and their vectors are found, for a data set or for new text."""
        return self.config["candidates"] | {
            "vectors": self.config["entity_vectors"],
            "device": self.config["device"],
            "given": dataset is not None and self.datasets[dataset]["format"] == "dca",
        }

    def pick(self, section: str, *keys: str) -> Config:
        """Some keys of a section, so that changing its others reruns nothing."""
        return {key: self.config[section][key] for key in keys}

    def evaluations(
        self, methods: Sequence[str], sources: Sequence[str] = (), linker: str = ""
    ) -> list[str]:
        """The methods' evaluation files; by default for all sources, and the study's linker."""
        return [
            f"{self.work}/{linker or self.linker}/{source}/{method}/evaluation.safetensors"
            for source in sources or self.linkers.sources(linker or self.linker)
            for method in methods
        ]

    def folds_of(self, source: str) -> list[str]:
        """A source's folds; or just itself, if the study's linker cannot be trained on them."""
        folds = [fold for fold in self.folds if data_set(fold) == source]
        return folds if self.linker in TRAINED else [source]

    def cross_fitted(self, methods: Sequence[str]) -> list[str]:
        """The evaluation files of the methods in every fold of every source."""
        return [
            path
            for source in self.linkers.sources(self.linker)
            for method in methods
            for path in self.evaluations([method], self.folds_of(source))
        ]

    def evaluations_by_linker(self) -> list[str]:
        """The evaluation files of risk_by_linker.

        Trained linkers meet some scorers on the first source. Every other meets all the main ones
        on all of its sources, and has a trained linker beside it there.
        """
        main = self.methods("main")
        some = [name for name in self.config["risk_by_linker"] if name in self.scorers]
        files = [self.evaluations(some, self.sources[:1], linker) for linker in TRAINED]
        beside = main if self.trained == self.linker else some  # those are fitted in any case
        for linker, kind in self.linkers.kinds.items():
            wanted = kind in ("predictions", "module") or self.trained != self.linker == linker
            if wanted and (sources := self.linkers.sources(linker)):
                files.append(self.evaluations(beside, sources, self.trained))
                files.append(self.evaluations(main, sources, linker))
        return list(dict.fromkeys(path for paths in files for path in paths))

    def ablation(self, table: str) -> tuple[list[str], list[str]]:
        """The methods and the sources of a table of variants. The last method is the reference."""
        full = {"plus_ablation": "kbrisk_plus", "covariance": "kbrisk_tuned"}.get(table, "kbrisk")
        sources = self.linkers.sources(self.linker)
        if table == "rule_curve":
            return self.methods(table), sources[:1]
        return [*self.methods(table), full if full in self.scorers else "kbrisk"], sources

    def trained_runs(self) -> list[tuple[str, str]]:
        """(linker, source): the study's trained linker on each source, and all on the first."""
        runs = [(self.trained, source) for source in self.sources]
        return list(dict.fromkeys(runs + [(linker, self.sources[0]) for linker in TRAINED]))

    def linker_seeds(self) -> list[tuple[str, str, int]]:
        """(linker, source, seed) of every linker that is tested."""
        seeds = range(self.config["linker_seeds"])
        return [(linker, source, seed) for linker, source in self.trained_runs() for seed in seeds]

    def ablation_inputs(self, table: str) -> Config:
        """The input files of a table of variants, by name."""
        methods, sources = self.ablation(table)
        rows = [(source, method) for source in sources for method in methods]
        cells = [
            (self.linker, fold, method)
            for source, method in rows
            for fold in (self.folds_of(source) if table in _CROSS_FITTED_TABLES else [source])
        ]
        return {
            "evaluations": [self.evaluations([method], [fold])[0] for _, fold, method in cells],
            "timings": [self.fitted(*cell, "timing.json")[0] for cell in cells],
            # Variants of kbrisk_plus were chosen by cross-validation, so its table shows that too.
            "tunings": [
                f"{self.work}/{self.linker}/{source}/{method}/tuning.json"
                for source, method in rows
                if table == "plus_ablation"
            ],
        }
