"""The tables of adaptation: Figures 5 and 6, and the paired change in F1."""

import copy
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.io.csv_output import write_table
from kbrisk.io.store import load_state
from kbrisk.study.evaluation.bootstrap import document_weights
from kbrisk.study.evaluation.f1 import f1, f1_draws, right
from kbrisk.study.evaluation.significance import half_width, interval
from kbrisk.study.labels import Labels

Key = tuple[str, str, str, str]  # source, target, recipe, selection


class AdaptedRuns:
    """The stored runs of adaptation, for every source, training size and seed.

    Attributes:
        gold: Each target's labels.
        weights: Each target's bootstrap weights, (documents, draws).
        slots: By key and then percent of training documents, each seed's chosen candidates,
            (test mentions,).
        documents: The number of training documents, by source and percent.
        tuned: Each source's tuned recipe, in words.
    """

    def __init__(
        self, adapted: list[Path], labels: list[Path], targets: list[str], draws: int
    ) -> None:
        self.gold = dict(zip(targets, map(Labels.load, labels), strict=True))
        self.weights = {
            name: document_weights(name, gold.doc_numbers().max() + 1, draws)
            for name, gold in self.gold.items()
        }
        self._read(adapted)

    def of(self, adapted: list[Path]) -> "AdaptedRuns":
        """Other runs on the same targets, with the same draws."""
        other = copy.copy(self)
        other._read(adapted)
        return other

    def _read(self, adapted: list[Path]) -> None:
        self.slots: dict[Key, dict[int, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
        self.documents: dict[tuple[str, int], int] = {}
        self.tuned: dict[str, str] = {}
        for path in adapted:
            run = load_state(path, "adaptation")
            self.linker, source, percent = run["linker"], run["source"], run["percent"]
            self.documents[source, percent] = run["documents"]
            settings = [f"{name} {value}".lower() for name, value in run["tuned"].items()]
            self.tuned[source] = (
                "no adaptation" if run["tuned"].get("epochs") == 0 else ", ".join(settings)
            )
            for name, slots in run["slots"].items():
                target, recipe, selection = name.split()
                self.slots[source, target, recipe, selection][percent].append(slots)

    def f1_by_seed(self, key: Key, percent: int) -> np.ndarray:
        """The F1 of the runs of one training size, (seeds,)."""
        gold = self.gold[key[1]]
        return np.array([f1(slots, gold) for slots in self.slots[key][percent]])

    def change(self, key: Key) -> tuple[float, np.ndarray]:
        """The change in F1, as a mean over sizes and seeds, and its bootstrap draws."""
        gold, weights = self.gold[key[1]], self.weights[key[1]]
        gained = self._share_right(key) - self._share_right(_before(key))
        every_document_once = np.ones((len(weights), 1))
        measured = float(f1_draws(gained, gold, every_document_once)[0])
        return measured, f1_draws(gained, gold, weights)

    def _share_right(self, key: Key) -> np.ndarray:
        """The share of runs that link each test mention correctly, (test mentions,)."""
        gold = self.gold[key[1]]
        runs = [slots for seeds in self.slots[key].values() for slots in seeds]
        return np.mean([right(slots, gold) for slots in runs], axis=0)


def _before(key: Key) -> Key:
    """The key of the same source and target, before adaptation."""
    return key[0], key[1], "before", "none"


def _cell(runs: AdaptedRuns, key: Key) -> dict[str, Any]:
    """The columns that say whose runs a row is about."""
    source, target, recipe, selection = key
    return {
        "linker": runs.linker,
        "source": source,
        "target": target,
        "setting": "transductive",
        "recipe": recipe,
        "selection": selection,
    }


def _points(runs: AdaptedRuns) -> list[dict[str, Any]]:
    """F1 and its paired change at each training size, with 95% intervals over seeds."""
    points = []
    for key, by_size in runs.slots.items():
        for percent in by_size:
            scores = runs.f1_by_seed(key, percent)
            gains = scores - runs.f1_by_seed(_before(key), percent)
            points.append(
                {
                    **_cell(runs, key),
                    "percent": percent,
                    "documents": runs.documents[key[0], percent],
                    "seeds": len(scores),
                    "f1": scores.mean(),
                    "f1_interval": half_width(scores),
                    "change": gains.mean(),
                    "change_interval": half_width(gains),
                }
            )
    return points


def _changes(runs: AdaptedRuns) -> list[dict[str, Any]]:
    """Each recipe's mean change in F1, with a 95% bootstrap interval over documents."""
    changes = []
    for key, by_size in runs.slots.items():
        source, _, recipe, _ = key
        if recipe != "before":
            change, change_draws = runs.change(key)
            low, high = interval(change_draws)
            changes.append(
                {
                    **_cell(runs, key),
                    "change": change,
                    "change_low": low,
                    "change_high": high,
                    "runs": sum(len(seeds) for seeds in by_size.values()),
                    "tuned": runs.tuned[source] if recipe.endswith("tuned") else "",
                }
            )
    return changes


def adaptation_tables(
    adapted: list[Path],
    labels: list[Path],
    targets: list[str],
    draws: int,
    study: str,
    fig5: Path,
    fig6: Path,
    adaptation: Path,
    rival: Sequence[Path] = (),
) -> None:
    """Write F1 by training size, in and out of distribution, and each recipe's mean change.

    `targets` names the data set of each file of `labels`. `rival` holds the runs of LearnRisk's
    recipe, whose changes are from their own linkers, and are in no figure.
    """
    runs = AdaptedRuns(adapted, labels, targets, draws)
    points = _points(runs)
    in_distribution = [point for point in points if point["source"] == point["target"]]
    shifted = [point for point in points if point["source"] != point["target"]]
    write_table(in_distribution, study, fig5)
    write_table(shifted, study, fig6, list(points[0]))
    write_table(_changes(runs) + _changes(runs.of(list(rival))), study, adaptation)
