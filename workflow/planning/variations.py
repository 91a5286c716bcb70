"""The variations of a study: each open choice made otherwise, and each repeat with other seeds."""

from typing import NamedTuple

from planning.linkers import TRAINED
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
    """A variation that keeps the study's knowledge base and linkers."""

    scorers: list[str]  # those that are fitted again
    settings: Config  # changes to those scorers' settings,
    rules: Config  # to their rule sets,
    recipe: Config  # and to the recipe of adaptation


class Variations:
    """The files and the settings of the jobs behind the tables `sensitivity` and `replication`.

    Attributes:
        claimed: The scorers that the claims compare.
        entries: The variations of the scorers or of adaptation, by name.
        rebuilt: The variations that start again from the dump, each as a study of its own.
        labels: The printed names of both kinds.
    """

    def __init__(self, study: Study) -> None:
        self._study, self._config = study, study.config["sensitivity"]
        self.claimed = [name for name in CLAIMED if name in study.scorers]
        self.claimed += study.methods("table3") + study.methods("table4")
        choices = self._config["choices"]
        self.labels = {choice["name"]: choice.get("label", choice["name"]) for choice in choices}
        self.entries = {
            choice["name"]: Variation(
                [name for name in self.claimed if self._touches(choice, name)],
                *(choice.get(key, {}) for key in ("settings", "rules", "recipe")),
            )
            for choice in choices
            if "extractor" not in choice
        }
        changes = {
            choice["name"]: {"extractor": choice["extractor"], "crossfit": {}}
            for choice in choices
            if "extractor" in choice and choice["extractor"] != study.config["extractor"]
        }
        for number in range(1, self._config["linker_trainings"]):
            changes[f"linker_{number + 1}"] = self._other_seeds(number)
            self.labels[f"linker_{number + 1}"] = f"Other seeds {number}".removesuffix(" 1")
        self.rebuilt: dict[str, Study] = {}
        for name, changed in changes.items() if study.linker in TRAINED else ():
            changed["crossfit"]["seeds"] = self._config["seeds"]
            self.rebuilt[name] = study.variation(name, changed)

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
        return bool(changed) and matches and scorer["kind"] == "kbrisk"

    def pattern(self) -> str:
        """A wildcard constraint for the names of `entries`, of which there may be none."""
        return "|".join(self.entries) or "(?!)"

    def _tuned(self, linker: str, source: str, variation: str) -> dict[str, str]:
        return {
            name: path
            for name in self.entries[variation].scorers
            for path in self._study.tuning_of(linker, source, name)
        }

    def scorer_inputs(self, linker: str, source: str, variation: str) -> Config:
        """The input files of `vary_scorers`, by name. The study's tuning is kept."""
        entry, study = self.entries[variation], self._study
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
                "rule_settings": scorer["rules"] and study.rule_sets[scorer["rules"]] | entry.rules,
                "seeds": 1 if scorer["deterministic"] else self._config["seeds"],
                "targets": study.scored(linker, source, name),
            }
        return methods

    def _varied(self, name: str) -> dict[str, list[str]]:
        """A variation's results, by their kind."""
        study = self._study
        if name in self.rebuilt:
            return {"evaluations": self.rebuilt[name].cross_fitted(self.claimed)}
        entry, folder = self.entries[name], f"{study.work}/{study.linker}"
        risks = [f"{folder}/{fold}/varied/{name}.safetensors" for fold in study.folds]
        adapted = [
            f"{folder}/{source}/varied/{name}/{percent}-{seed}.safetensors"
            for source in study.sources
            for percent in study.config["adaptation"]["percents"]
            for seed in study.adaptation_seeds()[: self._config["seeds"]]
        ]
        return {"risks": risks if entry.scorers else [], "adapted": adapted if entry.recipe else []}

    def table(self) -> tuple[Config, Config]:
        """The input files of `sensitivity` by name, and what each variation takes of them."""
        files: dict[str, list[str]] = {"risks": [], "adapted": [], "evaluations": []}
        positions: Config = {}
        for name in (*self.entries, *self.rebuilt):
            positions[name], varied = {}, self._varied(name)
            for kind, listed in files.items():
                first = len(listed)
                listed += varied.get(kind, [])
                positions[name][kind] = list(range(first, len(listed)))
        study = self._study
        inputs = {f"varied_{kind}": listed for kind, listed in files.items()}
        reduced = study.methods("sensitivity") if "kbrisk_plus" in study.scorers else []
        inputs["reduced"] = study.cross_fitted(["kbrisk_plus", *reduced] if reduced else [])
        return inputs, positions

    def repeated(self) -> list[str]:
        """The evaluation files of the first repeat with other seeds, if there is one."""
        return self._varied("linker_2")["evaluations"] if "linker_2" in self.rebuilt else []
