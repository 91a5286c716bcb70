"""The metrics in the user's own files: which of them a job uses, and where they are stored.

With the metrics `a` and `b` added, the pairs in work/FILE are in work/+a/+b/FILE.
"""

from collections.abc import Collection
from pathlib import Path

from planning.linkers import Linkers, data_set
from planning.schema import Config
from planning.source import metric_code

_LEARN_FROM_SUBJECTS = ("plus", "audit")  # the kinds of scorer that take the metrics with a subject


class OwnMetrics:
    """`metrics` is the registry: each metric's `group` and `subject`, and the user's `file`."""

    def __init__(self, metrics: Config, linkers: Linkers, work: str) -> None:
        self._metrics = {name: metric for name, metric in metrics.items() if metric["file"]}
        self._linkers, self._work = linkers, work

    def in_rules(self, rule_set: Config | None) -> set[str]:
        """Those that a rule set names, by themselves or by their group."""
        named = set((rule_set or {}).get("metrics", ()))
        return {name for name, metric in self._metrics.items() if named & {name, metric["group"]}}

    def read_by(self, scorer: Config) -> set[str]:
        """Those that a scorer reads by itself, and not through its rules."""
        if scorer["module"]:
            return set(self._metrics)
        if scorer["kind"] in _LEARN_FROM_SUBJECTS:
            return {name for name, metric in self._metrics.items() if metric["subject"]}
        return set()

    def files(self, names: Collection[str]) -> list[str]:
        """The files that declare some metrics."""
        return sorted({self._metrics[name]["file"] for name in names})

    def code(self, name: str) -> str:
        """A hash of the user's code that a metric runs."""
        return metric_code(Path(self._metrics[name]["file"]), self._metrics.keys() - {name})

    def added(self, names: Collection[str], pairs: str) -> str:
        """The file that has the pairs of another, with some metrics added."""
        folders = "".join(f"/+{name}" for name in sorted(names))
        return self._work + folders + pairs.removeprefix(self._work)

    def column(self, name: str, evidence: str) -> str:
        """The file of one metric's values for the pairs in a file of evidence."""
        return f"{self._work}/_metrics/{name}{evidence.removeprefix(self._work)}"

    def columns(self, folders: str, pairs: str) -> list[str]:
        """The files that `added` needs, from the two parts of its path below work/."""
        match pairs.split("/"):
            case ["evidence", _]:
                evidence = f"{self._work}/{pairs}.safetensors"
            case [linker, source, "test", target]:
                evidence = self._linkers.evidence(linker, source, data_set(target))
            case [linker, source, "labelled"]:
                evidence = self._linkers.evidence(linker, source, data_set(source))
            case _:
                raise ValueError(f"{pairs} is no file of pairs.")
        return [self.column(folder.removeprefix("+"), evidence) for folder in folders.split("/")]
