"""What adaptation owes to its ranking, its batch size and its recipe, on validation documents.

The oracle's ranking, the ceilings and the gradients' cosine all read the labels. So they run on a
source's validation documents only, and go into a table that no other step reads.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from kbrisk.io.csv_output import write_table
from kbrisk.io.store import header
from kbrisk.progress import progress
from kbrisk.study.adaptation import HeldOut, Ranking, Recipe, Source, adaptation_loss, by_margin
from kbrisk.study.experiments.scoring import chosen, chosen_rule_settings

Row = dict[str, Any]


def _rankings(half: HeldOut) -> dict[str, Ranking]:
    """The paper's ranking and its controls. The oracle's has the errors first, in random order."""
    random = np.random.default_rng(0).random(len(half.gold))
    return {
        "risk": half.by_risk,
        "oracle": lambda predictions: (predictions.slot != half.gold) + random,
        "random": lambda _: random,
        "margin": by_margin,
    }


def ceiling(half: HeldOut, recipe: Recipe) -> int:
    """The links gained by training on the gold of the mentions that the recipe trains on."""
    told = half._replace(labelling=lambda *_: half.gold)
    return told.links_gained(half.by_risk, replace(recipe, pseudo_labels=True, fixed=False))


def gradient_cosine(halves: list[HeldOut]) -> float:
    """The cosine between equation 10's gradients on all errors and on all right links.

    They are the gradients of the output layer, which adaptation moves most. Near 1, a step on any
    mentions moves the linker the same way, and so no ranking can matter much.
    """
    weights = halves[0].linker.combiner.output.weight
    gradients = weights.new_zeros(2, weights.numel())  # on right links, and on errors
    for half in halves:
        predictions, batches = half.before
        errors = torch.from_numpy(predictions.slot != half.gold).to(half.data.device)
        for batch, wrong in zip(batches, errors.split([len(b.rows) for b in batches]), strict=True):
            scores, has_rival = half.linker(half.data, batch)[0], half.data.real[batch.rows, 1]
            for total, among in zip(gradients, (~wrong, wrong), strict=True):
                if len(part := scores[among & has_rival]):
                    loss = len(part) * adaptation_loss(part, part.argmax(1))
                    total += torch.autograd.grad(loss, weights, retain_graph=True)[0].flatten()
    return float(gradients[0] @ gradients[1] / gradients.norm(dim=1).prod())


def _row(varied: str, name: str, recipe: Recipe, links: int, selection: str = "risk") -> Row:
    """A run's row. `varied` is the setting in which the runs of its block differ."""
    return {
        "selection": selection,
        "batch": recipe.batch,
        "links_gained": links,
        "varied": varied,
        "recipe": name,
        "rate": recipe.rate,
        "fixed": str(recipe.fixed).lower(),
        "share": recipe.share,
    }


def _by_batch(halves: list[HeldOut], recipe: Recipe, batches: list[int]) -> Iterator[Row]:
    """The paper's recipe with each batch size and ranking."""
    for batch in sorted({*batches, recipe.batch}):
        resized = replace(recipe, batch=batch)
        for selection in _rankings(halves[0]):
            links = sum(half.links_gained(_rankings(half)[selection], resized) for half in halves)
            yield _row("batch", "paper", resized, links, selection)


def _by_trial(halves: list[HeldOut], name: str, recipe: Recipe, tuning: Path) -> Iterator[Row]:
    """What a recipe gained in each trial of its tuning, and the ceiling of each."""
    ceilings: dict[Recipe, int] = {}
    for trial in header(tuning)["trials"]:
        tried = replace(recipe, **trial["settings"])
        if tried.epochs:
            yield _row("grid", name, tried, trial["links_gained"])
            if (same := replace(tried, fixed=False)) not in ceilings:
                ceilings[same] = sum(ceiling(half, same) for half in halves)
                yield _row("grid", f"{name}_ceiling", same, ceilings[same])


def adaptation_controls(
    *,
    linkers: list[Path],
    workloads: list[Path],
    evidence: list[Path],
    tunings: list[Path],
    tuned_recipes: list[Path],
    tuned_rivals: list[Path],
    sources: list[str],
    linker_name: str,
    kind: str,
    settings: dict[str, Any],
    rule_settings: dict[str, Any] | None,
    recipe: dict[str, Any],
    rival: dict[str, Any],
    batches: list[int],
    device: str,
    study: str,
    out: Path,
) -> None:
    """Write the links gained by each ranking and batch size, by each recipe, and by their ceilings.

    `recipe` is the paper's and `rival` LearnRisk's. The lists of files have one for each of
    `sources`, though `tunings`, which are the scorer's, may be empty.
    """
    rows = []
    for index, name in enumerate(progress(sources, "sources")):
        tuning = tunings[index : index + 1]
        mining = chosen_rule_settings(rule_settings, tuning)
        source = Source(linkers[index], workloads[index], evidence[index], mining, device)
        halves = list(source.halves(kind, chosen(settings, tuning)))
        runs = [
            *_by_batch(halves, Recipe(**recipe), batches),
            *_by_trial(halves, "paper", Recipe(**recipe), tuned_recipes[index]),
            *_by_trial(halves, "learnrisk", Recipe(**rival), tuned_rivals[index]),
        ]
        validation = source.validation
        whose = {"linker": linker_name, "source": name, "split": "validation"}
        about = {
            "mentions": len(validation),
            "errors": int(validation.wrong.sum()),
            "errors_gold_missing": sum(int((half.gold < 0).sum()) for half in halves),
            "gradient_cosine": gradient_cosine(halves),
        }
        rows += [
            whose | run | {"change": run["links_gained"] / len(validation)} | about for run in runs
        ]
    write_table(rows, study, out)
