"""Risks against test labels."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kbrisk.auroc import auroc
from kbrisk.documents import VALIDATION
from kbrisk.io.store import load_state
from kbrisk.links.predictions import Predictions
from kbrisk.progress import progress
from kbrisk.risk.needs import NOT_RUN
from kbrisk.study.evaluation import curves
from kbrisk.study.evaluation.bootstrap import auroc_draws, document_weights
from kbrisk.study.evaluation.outcome import ALL, REVIEWED, SUBSETS, Outcome, save_outcomes
from kbrisk.study.labels import Labels

_EVERY_LINK = slice(None)


def outcome(
    risks: np.ndarray,
    slots: np.ndarray,
    labels: Labels,
    draws: int,
    *,
    linker: str,
    source: str,
    method: str,
    target: str,
    learned_from: str = "",
    counted: np.ndarray | slice = _EVERY_LINK,
) -> Outcome:
    """Judge the risks, (seeds, links), of the slots that a linker chose in a test split.

    `counted` is a mask of the links to judge.
    """
    rows, risks, slots = labels.test_rows[counted], risks[:, counted], slots[counted]
    gold = labels.gold_slot[rows]
    wrong = slots != gold
    reachable = gold >= 0
    reachable_aurocs = [auroc(wrong[reachable], risk[reachable]) for risk in risks]

    doc = labels.doc_numbers()
    weights = document_weights(target, doc.max() + 1, draws)

    error_rates = np.mean([curves.selective_risk(wrong, risk) for risk in risks], 0)
    if not len(error_rates):  # no test mention has a candidate
        error_rates = np.array([np.nan])
    links_kept = np.arange(1, len(error_rates) + 1)

    return Outcome(
        linker=linker,
        source=source,
        method=method,
        target=target,
        mentions=len(wrong),
        errors=int(wrong.sum()),
        errors_gold_missing=int((~reachable).sum()),
        auroc=np.array([auroc(wrong, risk) for risk in risks]),
        auroc_gold_in_candidates=float(np.mean(reachable_aurocs)),
        draws=auroc_draws(risks, wrong, doc[rows], weights),
        roc=np.mean([curves.roc(wrong, risk) for risk in risks], 0),
        selective_risk=np.interp(curves.GRID * len(error_rates), links_kept, error_rates),
        aurc=float(error_rates.mean()),
        caught=np.mean([curves.caught(wrong, risk, REVIEWED) for risk in risks], 0),
        learned_from=learned_from,
    )


def _noted(judged: Outcome, note: str) -> Outcome:
    """The outcome with its note. Of a method that did not run, only the linker's counts stay."""
    blank = {}
    if note.startswith(NOT_RUN):
        ranking = ("auroc", "auroc_gold_in_candidates", "draws", "roc")
        reviewing = ("selective_risk", "aurc", "caught")
        blank = {name: getattr(judged, name) * np.nan for name in ranking + reviewing}
    return replace(judged, note=note, **blank)


def _subsets(labels: Labels, candidates: np.ndarray) -> dict[str, np.ndarray]:
    """A mask of the test links for each of SUBSETS. `candidates` is (links, slots)."""
    rows = labels.test_rows
    masks = [labels.gold_slot[rows] >= 0, (candidates >= 0).sum(1) > 1]
    if labels.source_split is not None:
        validated = labels.source_split[rows] == VALIDATION
        masks += [validated, ~validated]
    return dict(zip(SUBSETS, masks, strict=False))


def evaluate(
    risks: Path,
    predictions: list[Path],
    labels: list[Path],
    targets: list[str],
    linker: str,
    source: str,
    method: str,
    draws: int,
    out: Path,
    subsets: bool = False,
) -> None:
    """Store a method's outcome on each target and, with `subsets`, on parts of it.

    `predictions` and `labels` have a file for each target.
    """
    stored = load_state(risks, "risks")
    outcomes = []
    for target, predictions_path, labels_path in zip(targets, predictions, labels, strict=True):
        output = Predictions.load(predictions_path)
        gold = Labels.load(labels_path)
        tested = np.isin(output.row, gold.test_rows)
        names = {"linker": linker, "source": source, "method": method, "target": target}
        names["learned_from"] = stored["learned_from"]
        parts: dict[str, np.ndarray | slice] = {ALL: _EVERY_LINK}
        if subsets:
            parts |= _subsets(gold, output.candidates[tested])
        for among, counted in parts.items():
            judged = outcome(
                stored["risks"][target], output.slot[tested], gold, draws, counted=counted, **names
            )
            outcomes.append(_noted(replace(judged, among=among), stored["notes"][target]))
    save_outcomes(outcomes, out)


def evaluate_variation(
    risks: list[Path], labels: list[Path], targets: list[str], linker: str, draws: int, out: Path
) -> None:
    """Store the outcomes of the risks of `vary_scorers`. `targets` names the files in `labels`."""
    gold, outcomes = dict(zip(targets, map(Labels.load, labels), strict=True)), []
    for path in progress(risks, "folds"):
        state = load_state(path, "varied risks")
        for key, by_seed in state["risks"].items():
            method, target = key.split()
            cell = {"linker": linker, "source": state["source"], "method": method, "target": target}
            outcomes.append(outcome(by_seed, state["slots"][target], gold[target], draws, **cell))
    save_outcomes(outcomes, out)
