"""The variations of a study: each open choice made otherwise, and each repeat with other seeds."""

from typing import NamedTuple

from planning.schema import Config
from planning.study import Study

# The main methods that the claims compare. Tables 3 and 4 supply the others.
CLAIMED = (
    "baseline",
    "confidnet",
    "confidnet_calibrated",
    "kbrisk",
    "learnrisk",
    "temperature",
    "trustscore",
)


class Variation(NamedTuple):
    """What is run again in one variation. All else stays as it is in the study."""

    study: Study  # whose linkers it has: the study, or a copy that is built anew from the dump
    scorers: list[str]  # those that are fitted again
    settings: Config  # changes to those scorers' settings,
    rules: Config  # to their rule sets,
    recipe: Config  # and to the recipe of adaptation


class Variations:
    """The files and the settings of the jobs behind the tables `sensitivity` and `replication`.

    Attributes:
        claimed: The scorers that the claims compare.
        entries: The variations, by name.
        labels: What the tables call them.
        rebuilt: The studies of those that have their own knowledge base and linkers.
    """

    def __init__(self, study: Study) -> None:
        self._study, self._config = study, study.config["sensitivity"]
        self.claimed = [name for name in CLAIMED if name in study.scorers]
        self.claimed += study.methods("table3") + study.methods("table4")
        self.entries: dict[str, Variation] = {}
        self.labels: dict[str, str] = {}
        self.rebuilt: dict[str, Study] = {}
        for choice in self._config["choices"]:
            name, label = choice["name"], choice.get("label", choice["name"])
            if "extractor" not in choice:
                touched = [scorer for scorer in self.claimed if self._touches(choice, scorer)]
                changes = (choice.get(key, {}) for key in ("settings", "rules", "recipe"))
                self.entries[name] = Variation(study, touched, *changes)
                self.labels[name] = label
            elif choice["extractor"] != study.config["extractor"]:
                self._rebuild(name, label, {"extractor": choice["extractor"]})
        for number in range(1, self._config["linker_trainings"]):
            label = f"Other seeds {number}".removesuffix(" 1")
            self._rebuild(f"linker_{number + 1}", label, self._other_seeds(number))

    def _rebuild(self, name: str, label: str, changes: Config) -> None:
        self.rebuilt[name] = self._study.variation(name, changes)
        self.entries[name] = Variation(self.rebuilt[name], self.claimed, {}, {}, {})
        self.labels[name] = label

    def _other_seeds(self, number: int) -> Config:
        """Seeds for the vectors, topics and linkers that neither the study nor a repeat has."""
        config = self._study.config
        drawn = ("word_vectors", "entity_vectors", "lda")
        changes = {key: {"seed": config[key]["seed"] + number} for key in drawn}
        first = config["crossfit"]["linker_seed"] + number * config["crossfit"]["folds"]
        return changes | {"crossfit": {"linker_seed": first}}

    def _touches(self, choice: Config, name: str) -> bool:
        scorer = self._study.scorers[name]
        changed = choice.get("settings") or (choice.get("rules") and scorer["rules"])
        matches = choice.get("where", {}).items() <= scorer["settings"].items()
        declared = self._study.registries.scorers  # a subclass has all of KBRisk's settings
        is_kbrisk = declared[scorer["kind"]].keys() >= declared["kbrisk"].keys()
        return bool(changed) and matches and is_kbrisk

    def pattern(self) -> str:
        """A wildcard constraint for their names, of which there may be none."""
        return "|".join(self.entries) or "(?!)"

    def _tuned(self, linker: str, source: str, variation: str) -> dict[str, str]:
        return {
            name: path
            for name in self.entries[variation].scorers
            for path in self._study.tuning_of(linker, source, name)
        }

    def scorer_inputs(self, linker: str, source: str, variation: str) -> Config:
        """The input files of `vary_scorers`, by name. The study's tuning is kept."""
        entry = self.entries[variation]
        study = entry.study
        folder = f"{study.work}/{linker}/{source}"
        files = ["labelled", *(f"test/{target}" for target in study.targets_of(linker, source))]
        pairs, *tests = (
            study.pairs_for(f"{folder}/{file}.safetensors", *entry.scorers, rule_set=entry.rules)
            for file in files
        )
        return {
            "pairs": pairs,
            "tests": tests,
            "tunings": list(self._tuned(linker, source, variation).values()),
        }

    def tuned(self, linker: str, source: str, variation: str) -> list[str]:
        """The scorers whose tuning `scorer_inputs` lists."""
        return list(self._tuned(linker, source, variation))

    def methods(self, linker: str, source: str, variation: str) -> Config:
        """By scorer, all that it takes to fit and apply it."""
        study, entry, methods = self._study, self.entries[variation], {}
        for name in entry.scorers:
            scorer = study.scorers[name]
            methods[name] = {
                "kind": scorer["kind"],
                "settings": study.scorer_settings(name),
                "rule_settings": scorer["rules"] and study.rule_sets[scorer["rules"]],
                "rule_changes": entry.rules,
                "seeds": 1 if scorer["deterministic"] else self._config["seeds"],
                "targets": study.scored(linker, source, name),
            }
        return methods

    def judged(self, variation: str) -> Config:
        """The input files of `evaluate_variation`, by name."""
        study, work = self._study, self.entries[variation].study.work
        folder = f"{study.work}/{study.linker}"
        return {
            "risks": [f"{folder}/{fold}/varied/{variation}.safetensors" for fold in study.folds],
            "labels": [f"{work}/labels/{name}.safetensors" for name in self.test_sets()],
        }

    def test_sets(self) -> list[str]:
        """The data sets and the folds, in the order of those `labels`."""
        return [*self._study.targets, *self._study.folds]

    def evaluation(self, variation: str) -> list[str]:
        """The file of the outcomes of a variation's scorers, if it has any."""
        exists = variation in self.entries and self.entries[variation].scorers
        return [f"{self._study.work}/_variations/{variation}.safetensors"] if exists else []

    def _adapted(self, variation: str) -> list[str]:
        """A variation's runs of adaptation, with the seeds of the study's."""
        study = self._study
        return [
            f"{study.work}/{study.linker}/{source}/varied/{variation}/{percent}-{seed}.safetensors"
            for source in study.sources
            for percent in study.config["adaptation"]["percents"]
            for seed in study.adaptation_seeds()
            if self.entries[variation].recipe
        ]

    def table(self) -> tuple[Config, Config]:
        """The input files of `sensitivity` by name, and what each variation takes of them."""
        files: dict[str, list[str]] = {"varied_evaluations": [], "varied_adapted": []}

        def listed(key: str, paths: list[str]) -> list[int]:
            files[key] += paths
            return list(range(len(files[key]) - len(paths), len(files[key])))

        positions = {
            name: {
                "evaluations": listed("varied_evaluations", self.evaluation(name)),
                "adapted": listed("varied_adapted", self._adapted(name)),
            }
            for name in self.entries
        }
        study = self._study
        reduced = study.methods("sensitivity") if "kbrisk_plus" in study.scorers else []
        files["reduced"] = study.cross_fitted(["kbrisk_plus", *reduced] if reduced else [])
        return files, positions
