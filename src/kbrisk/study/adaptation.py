"""Risk-based adaptation (sections 5 and 6.3). It is transductive: it sees the target's text.

The target's labels are out of its reach, since workloads and pairs hold none for a test split.
"""

import copy
import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from kbrisk.devices import choose_device
from kbrisk.documents import TEST, TRAIN, VALIDATION
from kbrisk.features.linker_metrics import class_centres, with_linker_metrics, with_output
from kbrisk.features.pairs import Pairs
from kbrisk.io.store import header, save_json, save_state
from kbrisk.links.predictions import Predictions
from kbrisk.progress import progress
from kbrisk.risk.paper.mining import mine
from kbrisk.risk.scorer import RiskScorer, make_scorer
from kbrisk.study.experiments.scoring import chosen, chosen_rule_settings
from kbrisk.study.linkers.decoding import decode
from kbrisk.study.linkers.layers import MASKED, Batch, NeuralLinker, Tensors
from kbrisk.study.linkers.stored import StoredLinker
from kbrisk.study.linkers.workload import Workload

log = logging.getLogger(__name__)

# Gives each mention a number; adaptation trains on the highest.
Ranking = Callable[[Predictions], np.ndarray]
Decoded = tuple[Predictions, list[Batch]]

_NO_SPLIT = -1
_NO_ADAPTATION = {"epochs": 0}
# The (recipe, ranking) of each run on a target.
_RUNS = (("paper", "risk"), ("paper", "random"), ("paper", "margin"), ("tuned", "risk"))


@dataclass(frozen=True)
class Recipe:
    """The settings of risk-based training (section 6.3)."""

    rate: float  # of the output layer; the hidden layer has a tenth, and the rest a hundredth
    epochs: int
    warm_up: int  # epochs over which the rate rises from 0
    share: float  # of the target's mentions, those trained on; 1 - r in equation 10
    batch: int  # mentions
    refresh: int  # epochs between two rankings of the target
    fixed: bool  # lower the first prediction's probability, even once another candidate leads


def adaptation_loss(scores: Tensor, slots: Tensor) -> Tensor:
    """Equation 10: the mean -log(1 - P) of the given slots.

    `scores` is (mentions, slots) and `slots` is (mentions,). Each mention needs a rival candidate.
    """
    rivals = scores.scatter(1, slots[:, None], MASKED)
    return (scores.logsumexp(1) - rivals.logsumexp(1)).mean()


def _epoch_batches(
    linker: NeuralLinker, batches: list[Batch], picked: Tensor, size: int, rng: np.random.Generator
) -> list[Batch]:
    """An epoch's batches. A joint model needs whole documents; the others, the picked mentions."""
    if linker.joint:
        shuffled = [batches[index] for index in rng.permutation(len(batches))]
        return [batch for batch in shuffled if picked[batch.rows].any()]
    (whole,) = batches
    order = torch.from_numpy(rng.permutation(len(whole.rows))).split(size)
    return [whole.take(part) for part in order if len(part)]


def _optimiser(linker: NeuralLinker) -> torch.optim.Adam:
    """Adam with three groups of parameters, from the output layer inwards."""
    inner = [p for name, p in linker.named_parameters() if not name.startswith("combiner")]
    groups = [linker.combiner.output.parameters(), linker.combiner.hidden.parameters(), inner]
    return torch.optim.Adam([{"params": group} for group in groups], fused=True)


def _top_of_ranking(data: Tensors, rows: Tensor, risks: np.ndarray, share: float) -> Tensor:
    """Equation 10's indicator: a mask over the workload of the riskiest share of `rows`."""
    order = np.argsort(-risks, kind="stable")
    picked = torch.zeros_like(data.real[:, 0])
    picked[rows[order[: math.ceil(share * len(order))]]] = True
    return picked & data.real[:, 1]  # a lone candidate's probability cannot move


def adapt(
    linker: NeuralLinker,
    data: Tensors,
    split: int,
    before: Decoded,
    ranking: Ranking,
    recipe: Recipe,
    rng: np.random.Generator,
) -> np.ndarray:
    """The slots that a copy of the linker chooses after training on the top of the ranking.

    `before` is what `decode` gave for the split. The result is (mentions of the split,).
    """
    predictions, batches = before
    if not batches or not recipe.epochs:
        return predictions.slot
    linker = copy.deepcopy(linker).eval()
    optimiser = _optimiser(linker)
    rows = torch.cat([batch.rows for batch in batches])
    first_choice = torch.zeros_like(data.candidates[:, 0])
    first_choice[rows] = torch.from_numpy(predictions.slot).to(data.device)
    for epoch in range(recipe.epochs):
        if epoch % recipe.refresh == 0:
            if epoch:
                predictions, batches = decode(linker, data, split, predictions.slot)
            picked = _top_of_ranking(data, rows, ranking(predictions), recipe.share)
            if not linker.joint:
                batches = [Batch.joined(batches).take(picked[rows])]
        steps = _epoch_batches(linker, batches, picked, recipe.batch, rng)
        for step, batch in enumerate(steps, 1):
            warmed = min(1, (epoch + step / len(steps)) / max(recipe.warm_up, 1e-9))
            for depth, group in enumerate(optimiser.param_groups):
                group["lr"] = recipe.rate * warmed * 0.1**depth
            trained = picked[batch.rows]
            scores = linker(data, batch)[0][trained]
            slots = first_choice[batch.rows][trained] if recipe.fixed else scores.argmax(1)
            optimiser.zero_grad()
            adaptation_loss(scores, slots).backward()
            optimiser.step()
    return decode(linker, data, split, predictions.slot)[0].slot


class HeldOut(NamedTuple):
    """Half of a source's validation documents, as a target whose labels may be looked at."""

    linker: NeuralLinker
    data: Tensors
    before: Decoded
    gold: np.ndarray  # (mentions,) slots
    by_risk: Ranking  # of a risk model from the other half

    def links_gained(self, ranking: Ranking, recipe: Recipe) -> int:
        """How many more links are right after adaptation than before."""
        rng = np.random.default_rng(0)
        after = adapt(self.linker, self.data, VALIDATION, self.before, ranking, recipe, rng)
        return int((after == self.gold).sum() - (self.before[0].slot == self.gold).sum())


class Source:
    """A linker with the rules and the class centres of its own training documents."""

    def __init__(
        self,
        linker: Path,
        workload: Path,
        evidence: Path,
        rule_settings: dict[str, Any] | None,
        device: str,
    ) -> None:
        stored, self.device = StoredLinker.load(linker), choose_device(device)
        self.linker, self.documents = stored.on(self.device), len(stored.documents)
        self.workload, self.evidence = Workload.load(workload), Pairs.load(evidence)

        # Training documents that this linker was not given belong to no split.
        split, doc = self.workload.split, self.workload.doc
        split = np.where((split == TRAIN) & ~np.isin(doc, stored.documents), _NO_SPLIT, split)
        data = Tensors(replace(self.workload, split=split), self.device)
        guess = np.maximum(self.workload.gold[split == TRAIN], 0)
        train = with_output(self.evidence, decode(self.linker, data, TRAIN, guess)[0])
        self.centres = class_centres(train)
        self.train = with_linker_metrics(train, self.centres)
        self.validation = self.pairs(self.evidence, decode(self.linker, data, VALIDATION)[0])
        self.rules = mine(self.train, **rule_settings) if rule_settings else []

    def pairs(self, evidence: Pairs, predictions: Predictions) -> Pairs:
        """A scorer's input for the linker's predictions on any data set."""
        return with_linker_metrics(with_output(evidence, predictions), self.centres)

    def by_risk(self, scorer: RiskScorer, evidence: Pairs) -> Ranking:
        """The paper's ranking: by a fitted scorer's risk."""
        return lambda predictions: scorer.score(self.pairs(evidence, predictions))

    def halves(self, kind: str, settings: dict[str, Any]) -> Iterator[HeldOut]:
        """Each half of the validation documents, with a scorer of that kind from the other."""
        for half in self.validation.folds(2):
            scorer = make_scorer(kind, rules=self.rules, **settings)
            other_half = ~half if (~half).any() else half  # there may be only one document
            scorer.fit(self.train, self.validation.select(other_half))
            inside = np.isin(self.workload.row, self.validation.row[half])
            split = np.where(inside, VALIDATION, _NO_SPLIT)
            data = Tensors(replace(self.workload, split=split), self.device)
            before, gold = decode(self.linker, data, VALIDATION), self.workload.gold[inside]
            yield HeldOut(self.linker, data, before, gold, self.by_risk(scorer, self.evidence))


def by_margin(predictions: Predictions) -> np.ndarray:
    """A control's ranking: first the mentions whose two best scores are closest."""
    ordered = np.sort(predictions.scores, 1)
    return ordered[:, -2] - ordered[:, -1]


def tune_adaptation(
    *,
    linker: Path,
    workload: Path,
    evidence: Path,
    tuning: list[Path],
    kind: str,
    settings: dict[str, Any],
    rule_settings: dict[str, Any] | None,
    recipe: dict[str, Any],
    grid: list[dict[str, Any]],
    device: str,
    out: Path,
) -> None:
    """Store the change to the recipe that gains the most links on validation.

    Before the grid's changes come no adaptation and the recipe as it is, and a tie goes to the
    first. So the choice never loses links on validation.
    """
    source = Source(linker, workload, evidence, chosen_rule_settings(rule_settings, tuning), device)
    always = [_NO_ADAPTATION, {"rate": recipe["rate"]}]
    grid = [*always, *(option for option in grid if option not in always)]
    gains = np.zeros(len(grid), int)
    for half in source.halves(kind, chosen(settings, tuning)):
        gains += [half.links_gained(half.by_risk, Recipe(**recipe | option)) for option in grid]
    trials = [
        {"settings": option, "links_gained": int(gain)}
        for option, gain in zip(grid, gains, strict=True)
    ]
    log.info("%s", trials)
    save_json(out, "tuning", trials[gains.argmax()] | {"trials": trials})


def adapt_to_targets(
    *,
    linker: Path,
    workloads: list[Path],
    evidence: list[Path],
    tuning: list[Path],
    tuned_recipe: Path,
    source: str,
    targets: list[str],
    linker_name: str,
    percent: int,
    seed: int,
    kind: str,
    settings: dict[str, Any],
    rule_settings: dict[str, Any] | None,
    recipe: dict[str, Any],
    device: str,
    out: Path,
) -> None:
    """Store each target's slots before, after the paper's recipe and its controls, and tuned.

    `targets` names the files in `workloads` and in `evidence`, and includes `source`. The slots are
    keyed "target recipe ranking". `linker_name` and `percent` only label the output.
    """
    files = {
        target: (workload, pairs)
        for target, workload, pairs in zip(targets, workloads, evidence, strict=True)
    }
    base = Source(linker, *files[source], chosen_rule_settings(rule_settings, tuning), device)
    scorer = make_scorer(kind, seed=seed, rules=base.rules, **chosen(settings, tuning))
    scorer.fit(base.train, base.validation)
    recipes = {"paper": Recipe(**recipe), "tuned": Recipe(**chosen(recipe, [tuned_recipe]))}
    slots = {}
    for target, (workload, pairs) in progress(files.items(), "targets"):
        data = Tensors(Workload.load(workload), base.device)
        before = decode(base.linker, data, TEST)
        slots[f"{target} before none"] = before[0].slot
        random = np.random.default_rng(seed).random(len(before[0].row))
        rankings: dict[str, Ranking] = {
            "risk": base.by_risk(scorer, Pairs.load(pairs).part(TEST)),
            "random": lambda _, fixed=random: fixed,  # type: ignore[misc]
            "margin": by_margin,
        }
        for name, selection in _RUNS:
            rng = np.random.default_rng(seed)
            after = adapt(base.linker, data, TEST, before, rankings[selection], recipes[name], rng)
            slots[f"{target} {name} {selection}"] = after
    state = {
        "source": source,
        "documents": base.documents,
        "percent": percent,
        "linker": linker_name,
        "tuned": header(tuned_recipe)["settings"],
        "slots": slots,
    }
    save_state(out, "adaptation", state, [linker])
