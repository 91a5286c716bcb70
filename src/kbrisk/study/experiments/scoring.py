"""Tuning, fitting and applying a scorer of the config. None of it can see a test label."""

import logging
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.auroc import auroc
from kbrisk.documents import TRAIN, VALIDATION
from kbrisk.features.pairs import Pairs
from kbrisk.io.store import header, save_json, save_state
from kbrisk.risk.needs import NOT_RUN, lacking_labels, lacking_output
from kbrisk.risk.paper.rules import Rule, load_rules
from kbrisk.risk.scorer import RiskScorer, load_scorer, make_scorer

log = logging.getLogger(__name__)


def _make(kind: str, settings: dict[str, Any], train: Pairs) -> RiskScorer:
    """A scorer that does not count on training links if the linker has none."""
    scorer = make_scorer(kind, **settings)
    if not len(train) and hasattr(scorer, "training_predictions"):
        scorer.training_predictions = False
    return scorer


def _lacking(scorer: RiskScorer, labelled: Pairs) -> str:
    """Why the scorer cannot be fitted on a linker's output, as a clause; empty if it can."""
    from_training = getattr(scorer, "training_predictions", False)
    return lacking_output(scorer.needs, labelled) or lacking_labels(
        scorer.needs, labelled, from_training
    )


def _as_trial(option: dict[str, Any]) -> dict[str, Any]:
    """A grid's entry in two parts: the scorer's `settings`, and the changes to its `rules`."""
    settings = {name: value for name, value in option.items() if name != "rules"}
    return {"settings": settings, "rules": option.get("rules", {})}


def _rules(files: list[Path], changes: dict[str, Any], labelled: Pairs) -> list[Rule]:
    """The rules in a job's one file, or none. With changed settings, they are mined anew."""
    if not files or not changes:
        return [rule for path in files for rule in load_rules(path)]
    from kbrisk.risk.paper.mining import mine  # it loads numba, which most scorers do without

    return mine(labelled.part(TRAIN), **header(files[0], "rule set")["settings"] | changes)


def cross_validate(
    pairs: Pairs,
    rules: list[Path],
    kind: str,
    settings: dict[str, Any],
    grid: list[dict[str, Any]],
    folds: int,
) -> list[dict[str, Any]]:
    """Each setting of the grid, at each stage, with its mean AUROC on held-out documents."""
    train, validation = pairs.part(TRAIN), pairs.part(VALIDATION)
    splits = [
        (validation.select(~fold), validation.select(fold)) for fold in validation.folds(folds)
    ]
    trials = []
    for entry in map(_as_trial, grid):
        tried = settings | entry["settings"] | {"rules": _rules(rules, entry["rules"], pairs)}
        aurocs = defaultdict(list)  # by stage
        for rest, held_out in splits:
            has_both_classes = 0 < held_out.wrong.sum() < len(held_out)
            if len(rest) and has_both_classes:
                scorer = _make(kind, tried, train)
                for stage in scorer.stages(train, rest):
                    risks = scorer.score(held_out)
                    aurocs[tuple(stage.items())].append(auroc(held_out.wrong, risks))
        option_trials: list[dict[str, Any]] = [
            entry | {"settings": entry["settings"] | dict(stage), "auroc": np.mean(by_fold)}
            for stage, by_fold in aurocs.items()
        ]
        log.info("%s", max(option_trials, key=lambda trial: trial["auroc"], default=entry))
        trials += option_trials
    return trials


def tune(
    pairs: Path,
    rules: list[Path],
    kind: str,
    settings: dict[str, Any],
    grid: list[dict[str, Any]],
    folds: int,
    out: Path,
) -> None:
    """Store the grid's best setting on a source's validation documents. All seeds share it."""
    labelled, first, trials = Pairs.load(pairs), _as_trial(grid[0]), []
    if lacking := _lacking(make_scorer(kind, **settings | first["settings"]), labelled):
        log.warning("Not tuned: %s.", lacking)
    elif not (trials := cross_validate(labelled, rules, kind, settings, grid, folds)):
        log.warning("No fold has both right and wrong links, so the grid's first setting is used.")
    best = max(trials, key=lambda trial: trial["auroc"], default=first | {"auroc": None})
    save_json(out, "tuning", best | {"trials": trials}, [pairs])


def chosen(settings: dict[str, Any], tuning: list[Path]) -> dict[str, Any]:
    """The settings, overridden by the tuned ones. `tuning` holds one file, or none."""
    return settings | (header(tuning[0], "tuning")["settings"] if tuning else {})


def _rule_changes(tuning: list[Path]) -> dict[str, Any]:
    return header(tuning[0], "tuning")["rules"] if tuning else {}


def chosen_rule_settings(
    settings: dict[str, Any] | None, tuning: list[Path]
) -> dict[str, Any] | None:
    """The settings of a scorer's rule set, if it has one, overridden by the tuned ones."""
    return settings and settings | _rule_changes(tuning)


def chosen_rules(rules: list[Path], tuning: list[Path], labelled: Pairs) -> list[Rule]:
    """A scorer's rules as tuning chose them. Each list holds one file, or none."""
    return _rules(rules, _rule_changes(tuning), labelled)


def fitted(labelled: Pairs, kind: str, settings: dict[str, Any]) -> RiskScorer:
    """A fitted scorer or, if the linker's output lacks what it needs, one that says why not."""
    train, validation = labelled.part(TRAIN), labelled.part(VALIDATION)
    scorer = _make(kind, settings, train)
    if lacking := _lacking(scorer, labelled):
        log.warning("Not fitted: %s.", lacking)
        vars(scorer)["lacking_"] = lacking
        return scorer
    return scorer.fit(train, validation)


def fit(
    pairs: Path,
    rules: list[Path],
    tuning: list[Path],
    kind: str,
    settings: dict[str, Any],
    seed: int,
    out: Path,
    timing: Path,
) -> None:
    """Fit and store a scorer with one seed and, apart from it, the CPU time that this took."""
    labelled = Pairs.load(pairs)
    risk_rules = chosen_rules(rules, tuning, labelled)
    settings = chosen(settings, tuning) | {"seed": seed, "rules": risk_rules}
    start = time.process_time()
    scorer = fitted(labelled, kind, settings)
    scorer.save(out, (pairs,))
    cost = {"seconds": time.process_time() - start, "rules": len(scorer.rules)}
    save_json(timing, "timing", cost)


def fit_seeds(first_seed: int, outs: list[Path], timings: list[Path], **shared: Any) -> None:
    """`fit` with one seed after another. Starting a job can take longer than a fit."""
    for seed, (out, timing) in enumerate(zip(outs, timings, strict=True), first_seed):
        fit(**shared, seed=seed, out=out, timing=timing)


def risks_of(scorer: RiskScorer, test: Pairs) -> tuple[np.ndarray, str]:
    """Each mention's risk, or NaN for all, and a note for tables."""
    if lacking := getattr(scorer, "lacking_", "") or lacking_output(scorer.needs, test):
        return np.full(len(test), np.nan), f"{NOT_RUN}: {lacking}"
    if not len(test):
        return np.zeros(0), ""
    unaided = scorer.rules and "pos_class_dist" not in test.metrics
    return scorer.score(test), "its rules do without the linker's features" if unaided else ""


def score(models: list[Path], pairs: list[Path], targets: list[str], out: Path) -> None:
    """Store each target's risks, (seeds, mentions), with a note and the labels learned from.

    `models` holds a scorer for each seed, and `targets` names the files in `pairs`.
    """
    tests = {target: Pairs.load(path) for target, path in zip(targets, pairs, strict=True)}
    risks, notes = defaultdict(list), {}
    for scorer in map(load_scorer, models):
        for target, test in tests.items():
            risk, notes[target] = risks_of(scorer, test)
            risks[target].append(risk)
    by_target = {target: np.array(rows) for target, rows in risks.items()}
    save_state(out, "risks", {"risks": by_target, "notes": notes, "learned_from": scorer.labels})
