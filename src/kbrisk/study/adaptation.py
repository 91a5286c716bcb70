"""Risk-based adaptation (sections 5 and 6.3). It is transductive: it sees the target's text.

There are two recipes. The paper's lowers the linker's confidence in the riskiest links. LearnRisk's
(Chen et al. 2022) trains towards the candidates that the risk model trusts most, as pseudo-labels.
It uses the linker's own hinge loss, because cross-entropy loses links at most rates, even with the
gold as labels. Its refits keep the rules and go on from the fitted parameters. They are slow all
the same, so it adapts only the study's own linker.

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
from kbrisk.study.linkers.layers import MASKED, Batch, NeuralLinker, Tensors, hinge_loss
from kbrisk.study.linkers.stored import StoredLinker
from kbrisk.study.linkers.workload import Workload

log = logging.getLogger(__name__)

# Gives each mention a number; adaptation trains on the highest.
Ranking = Callable[[Predictions], np.ndarray]
# Gives each mention the slot to train towards, or -1, from a linker and its predictions.
Labelling = Callable[[NeuralLinker, Predictions], np.ndarray]
Decoded = tuple[Predictions, list[Batch]]

_NO_SPLIT = -1
_NO_ADAPTATION = {"epochs": 0}
_TUNED = {"paper": "tuned", "learnrisk": "learnrisk_tuned"}  # each recipe's name after tuning


@dataclass(frozen=True)
class Recipe:
    """The settings of risk-based training (section 6.3)."""

    rate: float  # of the output layer; the hidden layer has a tenth, and the rest a hundredth
    epochs: int
    warm_up: int  # epochs over which the rate rises from 0
    share: float  # of the target's mentions, those trained on; 1 - r in equation 10
    batch: int  # mentions
    refresh: int  # epochs between two rankings of the target
    fixed: bool  # keep to the first epoch's predictions or pseudo-labels, even once others lead
    pseudo_labels: bool = False  # train towards them, in place of equation 10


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
    labelling: Labelling,
    recipe: Recipe,
    rng: np.random.Generator,
) -> np.ndarray:
    """The slots that a copy of the linker chooses after training on the top of the ranking.

    `before` is what `decode` gave for the split. Only a recipe with pseudo-labels calls
    `labelling`, and first with `linker` itself. The result is (mentions of the split,).
    """
    predictions, batches = before
    if not batches or not recipe.epochs:
        return predictions.slot
    rows = torch.cat([batch.rows for batch in batches])
    first = labelling(linker, predictions) if recipe.pseudo_labels else predictions.slot
    slots = torch.zeros_like(data.candidates[:, 0])
    slots[rows] = torch.from_numpy(first).to(slots)
    linker = copy.deepcopy(linker).eval()
    optimiser = _optimiser(linker)
    for epoch in range(recipe.epochs):
        if epoch % recipe.refresh == 0:
            if epoch:
                predictions, batches = decode(linker, data, split, predictions.slot)
                if recipe.pseudo_labels and not recipe.fixed:
                    slots[rows] = torch.from_numpy(labelling(linker, predictions)).to(slots)
            picked = _top_of_ranking(data, rows, ranking(predictions), recipe.share) & (slots >= 0)
            if not linker.joint:
                batches = [Batch.joined(batches).take(picked[rows])]
        steps = _epoch_batches(linker, batches, picked, recipe.batch, rng)
        for step, batch in enumerate(steps, 1):
            warmed = min(1, (epoch + step / len(steps)) / max(recipe.warm_up, 1e-9))
            for depth, group in enumerate(optimiser.param_groups):
                group["lr"] = recipe.rate * warmed * 0.1**depth
            trained = picked[batch.rows]
            scores, chosen_slots = linker(data, batch)[0][trained], slots[batch.rows][trained]
            if recipe.pseudo_labels:
                # The linker's own loss. Cross-entropy mostly loses links, even on the gold.
                loss = hinge_loss(scores, chosen_slots)
            else:
                loss = adaptation_loss(scores, chosen_slots if recipe.fixed else scores.argmax(1))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return decode(linker, data, split, predictions.slot)[0].slot


def lowest_risk_slots(scorer: RiskScorer, pairs: Pairs) -> np.ndarray:
    """Each mention's candidate that would have the lowest risk as the prediction, (mentions,).

    In the paper's risk model, it is the one whose match probability has the highest lower bound.
    A tie goes to the linker's own choice.
    """
    slot = np.arange(len(pairs.entity)) - pairs.offsets[pairs.mention]
    best, lowest = slot[pairs.choice], scorer.score(pairs)
    for rival in range(pairs.sizes.max()):
        supposed = np.minimum(rival, pairs.sizes - 1)
        risk = scorer.score(replace(pairs, predicted=slot == supposed[pairs.mention]))
        best, lowest = np.where(risk < lowest, supposed, best), np.minimum(risk, lowest)
    return best


class HeldOut(NamedTuple):
    """Half of a source's validation documents, as a target whose labels may be looked at."""

    linker: NeuralLinker
    data: Tensors
    before: Decoded
    gold: np.ndarray  # (mentions,) slots
    by_risk: Ranking  # of a risk model from the other half
    labelling: Labelling  # likewise

    def links_gained(self, ranking: Ranking, recipe: Recipe) -> int:
        """How many more links are right after adaptation than before."""
        rng = np.random.default_rng(0)
        after = adapt(
            self.linker, self.data, VALIDATION, self.before, ranking, self.labelling, recipe, rng
        )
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

    def only(self, validation: Pairs) -> Tensors:
        """The workload in which no mention has a split but those of some validation pairs."""
        split = np.where(np.isin(self.workload.row, validation.row), VALIDATION, _NO_SPLIT)
        return Tensors(replace(self.workload, split=split), self.device)

    def halves(self, kind: str, settings: dict[str, Any]) -> Iterator[HeldOut]:
        """Each half of the validation documents, with a scorer of that kind from the other."""
        for half in self.validation.folds(2):
            other_half = ~half if (~half).any() else half  # there may be only one document
            risk = RiskAnalysis(self, self.validation.select(other_half), kind, settings)
            data = self.only(self.validation.select(half))
            yield HeldOut(
                self.linker,
                data,
                decode(self.linker, data, VALIDATION),
                self.workload.gold[data.workload.split == VALIDATION],
                risk.ranking(self.evidence),
                risk.labelling(self.evidence),
            )


class RiskAnalysis:
    """A scorer that is fitted on some of a source's validation pairs, and what it advises."""

    def __init__(
        self, source: Source, validation: Pairs, kind: str, settings: dict[str, Any]
    ) -> None:
        self.source, self.validation = source, validation
        self.scorer = make_scorer(kind, rules=source.rules, **settings)
        self.scorer.fit(source.train, validation)

    def ranking(self, evidence: Pairs) -> Ranking:
        """The paper's ranking of the mentions of `evidence`: by risk."""
        return lambda predictions: self.scorer.score(self.source.pairs(evidence, predictions))

    def labelling(self, evidence: Pairs) -> Labelling:
        """LearnRisk's pseudo-labels for the mentions of `evidence`."""
        return lambda linker, predictions: lowest_risk_slots(
            self._fitted_to(linker), self.source.pairs(evidence, predictions)
        )

    def _fitted_to(self, linker: NeuralLinker) -> RiskScorer:
        """A scorer of the errors that an adapted linker makes on validation. The rules stay."""
        source, validation = self.source, self.validation
        if linker is source.linker:
            return self.scorer
        guess = validation.choice - validation.offsets[:-1]
        predictions, _ = decode(linker, source.only(validation), VALIDATION, guess)
        return self.scorer.refitted(source.train, source.pairs(source.evidence, predictions))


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
    recipe_name: str,
    controls: list[str],
) -> None:
    """Store each target's slots before, after the recipe and its controls, and after tuning.

    `targets` names the files in `workloads` and in `evidence`, and includes `source`. The slots are
    keyed "target recipe ranking". `recipe_name` is "paper" or "learnrisk". `controls` names further
    rankings to run the recipe with. `linker_name` and `percent` only label the output.
    """
    files = {
        target: (workload, pairs)
        for target, workload, pairs in zip(targets, workloads, evidence, strict=True)
    }
    base = Source(linker, *files[source], chosen_rule_settings(rule_settings, tuning), device)
    risk = RiskAnalysis(base, base.validation, kind, chosen(settings, tuning) | {"seed": seed})
    tuned = Recipe(**chosen(recipe, [tuned_recipe]))
    runs = {
        **{f"{recipe_name} {by}": (Recipe(**recipe), by) for by in ("risk", *controls)},
        f"{_TUNED[recipe_name]} risk": (tuned, "risk"),
    }
    slots = {}
    for target, (workload, pairs) in progress(files.items(), "targets"):
        data = Tensors(Workload.load(workload), base.device)
        before = decode(base.linker, data, TEST)
        slots[f"{target} before none"] = before[0].slot
        random = np.random.default_rng(seed).random(len(before[0].row))
        tested = Pairs.load(pairs).part(TEST)
        rankings: dict[str, Ranking] = {
            "risk": risk.ranking(tested),
            "random": lambda _, fixed=random: fixed,  # type: ignore[misc]
            "margin": by_margin,
        }
        after = {}
        for run in dict.fromkeys(runs.values()):  # tuning may have kept the recipe as it is
            steps, selection = run
            rng, labelling = np.random.default_rng(seed), risk.labelling(tested)
            after[run] = adapt(
                base.linker, data, TEST, before, rankings[selection], labelling, steps, rng
            )
        slots |= {f"{target} {name}": after[run].copy() for name, run in runs.items()}
    state = {
        "source": source,
        "documents": base.documents,
        "percent": percent,
        "linker": linker_name,
        "tuned": header(tuned_recipe)["settings"],
        "slots": slots,
    }
    save_state(out, "adaptation", state, [linker])
