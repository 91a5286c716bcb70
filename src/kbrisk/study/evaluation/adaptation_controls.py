"""What adaptation owes to its ranking and to its batch size, on validation documents.

One of the rankings is an oracle, which knows the labels. So this runs on a source's validation
documents only, and writes a table that no other step reads.
"""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.io.csv_output import write_table
from kbrisk.progress import progress
from kbrisk.study.adaptation import HeldOut, Ranking, Recipe, Source, by_margin
from kbrisk.study.experiments.scoring import chosen, chosen_rule_settings


def _rankings(half: HeldOut) -> dict[str, Ranking]:
    """The paper's ranking and its controls. The oracle's has the errors first, in random order."""
    random = np.random.default_rng(0).random(len(half.gold))
    return {
        "risk": half.by_risk,
        "oracle": lambda predictions: (predictions.slot != half.gold) + random,
        "random": lambda _: random,
        "margin": by_margin,
    }


def adaptation_controls(
    *,
    linkers: list[Path],
    workloads: list[Path],
    evidence: list[Path],
    tunings: list[Path],
    sources: list[str],
    linker_name: str,
    kind: str,
    settings: dict[str, Any],
    rule_settings: dict[str, Any] | None,
    recipe: dict[str, Any],
    batches: list[int],
    device: str,
    study: str,
    out: Path,
) -> None:
    """Write the links that the recipe gains with each ranking and batch size, and its own size.

    The lists of files have one for each of `sources`, though `tunings` may be empty.
    """
    rows = []
    for index, name in enumerate(progress(sources, "sources")):
        mining = chosen_rule_settings(rule_settings, tunings[index : index + 1])
        source = Source(linkers[index], workloads[index], evidence[index], mining, device)
        gained: Counter[tuple[int, str]] = Counter()
        for half in source.halves(kind, chosen(settings, tunings[index : index + 1])):
            for batch in sorted({*batches, recipe["batch"]}):
                resized = replace(Recipe(**recipe), batch=batch)
                for selection, ranking in _rankings(half).items():
                    gained[batch, selection] += half.links_gained(ranking, resized)
        rows += [
            {
                "linker": linker_name,
                "source": name,
                "split": "validation",
                "selection": selection,
                "batch": batch,
                "mentions": len(source.validation),
                "links_gained": links,
                "change": links / len(source.validation),
            }
            for (batch, selection), links in gained.items()
        ]
    write_table(rows, study, out)
