"""The tables of the linkers' F1."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.documents import TEST
from kbrisk.io.csv_output import write_table
from kbrisk.io.store import load_state
from kbrisk.links.predictions import Predictions
from kbrisk.study.evaluation.f1 import f1, right
from kbrisk.study.evaluation.significance import half_width, spread
from kbrisk.study.labels import Labels
from kbrisk.study.reporting import paper_figures
from kbrisk.study.reporting.paper_figures import Bin

# Each seed's chosen candidates, (test mentions,), by linker, source and target.
Runs = dict[tuple[str, str, str], list[np.ndarray]]


def _load_runs(links: list[Path], linkers: list[str], sources: list[str]) -> Runs:
    """The stored runs and the prior's, in the order of the table's rows."""
    runs: Runs = defaultdict(list)
    for path, linker, source in zip(links, linkers, sources, strict=True):
        for target, slots in load_state(path, "links")["slots"].items():
            runs["prior", source, target] = [np.zeros_like(slots)]  # candidates are in prior order
            runs[linker, source, target].append(slots)

    order = ["prior", *linkers]

    def place(key: tuple[str, str, str]) -> tuple[int, int]:
        linker, source, _ = key
        return sources.index(source), order.index(linker)

    return {key: runs[key] for key in sorted(runs, key=place)}


def _f1_row(
    linker: str, source: str, target: str, seeds: list[np.ndarray], labels: Labels
) -> dict[str, Any]:
    scores = np.array([f1(slots, labels) for slots in seeds])
    tested = labels.split == TEST
    return {
        "linker": linker,
        "source": source,
        "target": target,
        "f1": scores.mean(),
        "f1_std": spread(scores),
        "seeds": len(seeds),
        "mentions": tested.sum(),
        "candidate_recall": (labels.gold_slot[tested] >= 0).mean(),
        "f1_interval": half_width(scores),
        "paper_f1": paper_figures.F1.get((linker, target)) if source == "aida" else None,
        "f1_min": scores.min() if len(seeds) > 1 else None,
        "f1_max": scores.max() if len(seeds) > 1 else None,
    }


def _f1_rows(runs: Runs, gold: dict[str, Labels]) -> list[dict[str, Any]]:
    return [_f1_row(*cell, seeds, gold[cell[2]]) for cell, seeds in runs.items()]


def _accuracy_rows(
    seeds: list[np.ndarray], gold: Labels, target: str, values: np.ndarray, bins: Sequence[Bin]
) -> list[dict[str, Any]]:
    """The global linker's accuracy in each bin of `values`, (mentions,)."""
    solved = np.mean([right(slots, gold) for slots in seeds], axis=0)
    reachable = gold.gold_slot[gold.test_rows] >= 0  # Ganea & Hofmann count only these
    bin_of = np.searchsorted([bin.upper_bound for bin in bins], values[gold.test_rows])
    rows = []
    for number, bin in enumerate(bins):
        inside = reachable & (bin_of == number)
        rows.append(
            {
                "linker": "global",
                "target": target,
                "bin": bin.name,
                "mentions": inside.sum(),
                "accuracy": solved[inside].mean() if inside.any() else None,
                "paper_mentions": bin.mentions if target == "aida" else None,
                "paper_accuracy": bin.accuracy if target == "aida" else None,
            }
        )
    return rows


def linker_table(
    links: list[Path],
    linkers: list[str],
    sources: list[str],
    labels: list[Path],
    targets: list[str],
    study: str,
    out: Path,
    others: Sequence[tuple[str, str, str]] = (),
    other_predictions: Sequence[Path] = (),
    other_labels: Sequence[Path] = (),
    notes: dict[str, str] | None = None,
    reranks: dict[str, str] | None = None,
) -> None:
    """Write every linker's F1 on every target.

    `linkers` and `sources` say what made each file of `links`. `targets` names each of `labels`.
    `others` are the (linker, source, target) of reranked and outside linkers, each with a file in
    `other_predictions` and `other_labels`. `notes` says what sets those linkers apart, and
    `reranks` names the linker that each reranker chooses for.
    """
    gold = dict(zip(targets, map(Labels.load, labels), strict=True))
    rows = _f1_rows(_load_runs(links, linkers, sources), gold)
    for cell, predictions, path in zip(others, other_predictions, other_labels, strict=True):
        output, truth = Predictions.load(predictions), Labels.load(path)
        rows.append(_f1_row(*cell, [output.slot[np.isin(output.row, truth.test_rows)]], truth))
    order = list(dict.fromkeys(row["source"] for row in rows))
    rows.sort(key=lambda row: order.index(row["source"]))
    for row in rows:
        row["note"] = (notes or {}).get(row["linker"])
        row["reranks"] = (reranks or {}).get(row["linker"])
    write_table(rows, study, out)


def deep_ed_tables(
    links: list[Path],
    linkers: list[str],
    source: str,
    labels: list[Path],
    targets: list[str],
    study: str,
    aida: Path,
    other_sets: Path,
    by_frequency: Path,
    by_prior: Path,
) -> None:
    """Write Ganea & Hofmann's tables of F1 and accuracy, for linkers trained on `source`.

    `linkers` says what made each file of `links`. `targets` names each of `labels`.
    """
    gold = dict(zip(targets, map(Labels.load, labels), strict=True))
    runs = _load_runs(links, linkers, [source] * len(links))
    rows = _f1_rows(runs, gold)
    write_table([row for row in rows if row["target"] == source], study, aida)
    write_table([row for row in rows if row["target"] != source], study, other_sets, list(rows[0]))

    seeds, source_gold = runs["global", source, source], gold[source]
    for values, bins, out in (
        (source_gold.gold_links, paper_figures.BY_FREQUENCY, by_frequency),
        (source_gold.gold_prior.round(6), paper_figures.BY_PRIOR, by_prior),
    ):
        write_table(_accuracy_rows(seeds, source_gold, source, values, bins), study, out)
