"""A study's linkers: those that it trains, outside ones, and rerankers of either."""

import sys
from collections.abc import Collection
from pathlib import Path

from planning.schema import Config, ConfigError, require

TRAINED = {"local": "local", "global": "crf", "dca": "dca"}  # to modules; `global` is a keyword
GIVEN = "_given"  # in place of a source, for a file of predictions; no data set can be named so
# The keys that each kind of linker takes. The first one makes it that kind.
_KEYS = {
    "predictions": ("predictions", "format", "gold", "min_matched", "optional"),
    "module": ("module", "settings"),
    "reranks": ("reranks",),
}
# A linker's name is a folder of work/, and a row beside the prior's.
_TAKEN = ("prior", "kb", "demo", "documents", "workloads", "labels", "evidence", "pages", "shards")


def data_set(name: str) -> str:
    """The data set that a fold copies, as `aida` for `aida.fold1`. Other names stay."""
    return name.partition(".")[0]


def kind_of(name: str, entry: Config) -> str:
    """One of "trained", "predictions", "module" and "reranks"."""
    kinds = ["trained"] if name in TRAINED else [kind for kind in _KEYS if kind in entry]
    if len(kinds) != 1:
        raise ConfigError(["linkers", name], "give one of `predictions`, `module` and `reranks`.")
    return kinds[0]


def _is_unavailable(name: str, entry: Config, config: Config) -> bool:
    """Whether an `optional` linker lacks one of its data sets or files. Says so if it does."""
    datasets = [dataset["name"] for dataset in config["datasets"]]
    folder = Path(config["data_dir"]).expanduser()
    for dataset, paths in entry.get("predictions", {}).items() if entry.get("optional") else ():
        files = [
            folder / Path(p).expanduser() for p in ([paths] if isinstance(paths, str) else paths)
        ]
        lacking = [str(file) for file in files if not file.is_file()]
        if dataset not in datasets or lacking:
            what = lacking[0] if dataset in datasets else f"data set {dataset}"
            print(f"The linker {name} is left out: there is no {what}.", file=sys.stderr)
            return True
    return False


def checked_linkers(config: Config, formats: list[str]) -> Config:
    """The config's `linkers` without the skipped ones. Refuses what the schema cannot."""
    linkers = {
        name: entry
        for name, entry in config["linkers"].items()
        if not entry.get("skip") and not _is_unavailable(name, entry, config)
    }
    kinds = {name: kind_of(name, entry) for name, entry in linkers.items()}
    datasets = {dataset["name"]: dataset for dataset in config["datasets"]}
    for name, entry in linkers.items():
        if name.lower() in _TAKEN:
            raise ConfigError(["linkers", name], "the study uses that name itself. Rename it.")
        for key in entry if kinds[name] != "trained" else ():
            if key not in ("label", "skip", *_KEYS[kinds[name]]):
                raise ConfigError(["linkers", name, key], f"does not go with `{kinds[name]}`.")
        for dataset in entry.get("predictions", ()):
            require(dataset, list(datasets), "linkers", name, "predictions", dataset)
        if "format" in entry:
            require(entry["format"], formats, "linkers", name, "format")
        if kinds[name] == "reranks":
            firsts = [other for other, kind in kinds.items() if kind != "reranks"]
            require(entry["reranks"], firsts, "linkers", name, "reranks")
    require(config["linker"], list(linkers), "linker")
    plan = Linkers(linkers, datasets, "")
    for name in {config["linker"], *plan.of_kind("reranks")}:
        if not plan.sources(name):
            raise ConfigError(
                ["linkers", plan.first(name), "predictions"],
                f"{name} needs predictions for a data set that has a training split, since that is "
                "what scorers and rerankers learn from. Add one, or set `splits` on a data set.",
            )
    return linkers


class Linkers:
    """Where each linker's output is, and for which data sets."""

    def __init__(self, entries: Config, datasets: Config, work: str) -> None:
        self.entries, self._datasets, self._work = entries, datasets, work
        self.kinds = {name: kind_of(name, entry) for name, entry in entries.items()}

    def of_kind(self, *kinds: str) -> list[str]:
        """The names of the linkers of some kinds."""
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def pattern(self, *kinds: str) -> str:
        """A wildcard constraint for the linkers of some kinds, of which there may be none."""
        return "|".join(self.of_kind(*kinds)) or "(?!)"

    def first(self, linker: str) -> str:
        """The linker that finds the candidates: the one that is reranked, or else itself."""
        return self.entries[linker].get("reranks", linker)

    def targets(self, linker: str) -> list[str]:
        """The data sets that it has links for."""
        covered = self.entries[self.first(linker)].get("predictions", self._datasets)
        return [name for name in self._datasets if name in covered]

    def sources(self, linker: str) -> list[str]:
        """Those of its targets that have training and validation splits."""
        return [name for name in self.targets(linker) if self._datasets[name]["splits"] != "test"]

    def _file(self, part: str, linker: str, source: str, dataset: str) -> str:
        origin = GIVEN if self.kinds[linker] == "predictions" else source
        return f"{self._work}/{linker}/{origin}/{part}/{dataset}.safetensors"

    def _of_candidates(self, part: str, linker: str, source: str, dataset: str) -> str:
        """Trained linkers share their candidates. Every other linker brings its own."""
        if self.first(linker) in TRAINED:
            return f"{self._work}/{part}/{dataset}.safetensors"
        return self._file(part, self.first(linker), source, dataset)

    def predictions(self, linker: str, source: str, dataset: str) -> str:
        """The file of a linker's output on a data set, after it learned from `source`."""
        return self._file("predictions", linker, source, dataset)

    def evidence(self, linker: str, source: str, dataset: str) -> str:
        """The file of the metrics of that output's candidates."""
        return self._of_candidates("evidence", linker, source, dataset)

    def labels(self, linker: str, source: str, dataset: str) -> str:
        """The file that says which of that output's candidates are right."""
        return self._of_candidates("labels", linker, source, dataset)

    def reranked(self, trained: Collection[tuple[str, str]]) -> list[tuple[str, str]]:
        """(linker, source) of each reranker. `trained` are those of the study's trained linkers."""
        return [
            (name, source)
            for name in self.of_kind("reranks")
            for source in self.sources(name)
            if self.first(name) not in TRAINED or (self.first(name), source) in trained
        ]

    def untrained_cells(self, trained: Collection[tuple[str, str]]) -> list[tuple[str, str, str]]:
        """(linker, source, target) of the other rows of linkers.csv. Files have no source."""
        runs = self.reranked(trained)
        runs += [(name, source) for name in self.of_kind("module") for source in self.sources(name)]
        runs += [(name, "") for name in self.of_kind("predictions")]
        return [(name, source, target) for name, source in runs for target in self.targets(name)]

    def notes(self) -> dict[str, str]:
        """What a reader must know of each linker before comparing its F1 with the others'."""
        notes = {
            name: f"stacking, not a linker of its own: a second model chooses among the candidates "
            f"of {self.first(name)}, and learns from the validation labels as well as the training "
            "labels"
            for name in self.of_kind("reranks")
        }
        for name in self.of_kind("predictions", "module"):
            notes[name] = "an outside linker, with its own candidates"
            if self.entries[name].get("gold") == "own":
                notes[name] += ", judged by the gold entities in its own files"
        return notes
