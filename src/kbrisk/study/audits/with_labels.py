"""The audit on a labelled file: fitted on half of its documents, and tested on the rest."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.audit.model import Model, features_to_fit
from kbrisk.audit.review.sampling import repeats
from kbrisk.auroc import auroc
from kbrisk.datasets.formats import read_documents
from kbrisk.documents import TEST, VALIDATION
from kbrisk.errors import InputError
from kbrisk.features.levels import LEVELS, own_signals, reduced_to, rows_by_level
from kbrisk.features.measure import with_labels
from kbrisk.features.pairs import Pairs
from kbrisk.io.store import save_json
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.verdicts import own_verdicts
from kbrisk.progress import progress
from kbrisk.risk.audit.built_in import Baseline, BuiltIn
from kbrisk.risk.audit.learning import Learner, corrected_links, random_order
from kbrisk.risk.scorers.audit import AuditScorer
from kbrisk.study.audits.review_loop import KnownLinks
from kbrisk.study.evaluation.curves import calibration_error
from kbrisk.study.pretraining.models import without

_REPEATS = 3  # samples of checked documents, for each point of the curve
_SAMPLE = 400  # links of the tested half, or half of those if that is less


def _acceptance(known: KnownLinks, splits: int, max_error: float) -> dict[str, Any]:
    """How often --max-error accepts links, and keeps its promise, over `splits` samples."""
    size = min(_SAMPLE, len(known.wrong) // 2)
    results = [known.accept(known.draw(size, seed, max_error), max_error) for seed in range(splits)]
    shares, kept = np.array(results).T
    return {
        "accepted": shares.mean(),
        "any_accepted": (shares > 0).mean(),
        "kept": kept.mean(),
        "splits": splits,
        "max_error": max_error,
    }


def _evaluate_level(
    scorer: AuditScorer,
    pairs: Pairs,
    level: str,
    test: np.ndarray,
    labels: list[int],
    promise: dict[str, Any],
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The table's row and the curve's points, for one level. `test` numbers the tested links."""
    train = pairs.split != TEST
    fitted = scorer.fit_level(pairs, level, np.where(train, train.mean(), np.nan))
    if not fitted.calibration:
        raise InputError(f"The audit's evaluation cannot calibrate a model: {fitted.uncalibrated}.")
    table, start = scorer.start(Baseline(scorer.built_in_, pairs), fitted.scale, fitted.weights)
    log_odds, wrong = (
        corrected_links(fitted.residuals.links, table, start).total[test],
        pairs.wrong[test],
    )

    def auroc_with(size: int, seed: int) -> float:
        """With so many labels, taken a whole random document at a time."""
        learner = Learner(table, start, rows_by_level(pairs)[level], seed)
        place = random_order(pairs.doc, np.random.default_rng(seed))[learner.rows]
        residual = learner.fit_links(np.argsort(np.argsort(place, kind="stable")) < size)
        return auroc(wrong, corrected_links(residual, table, start).total[test])

    point = {
        "view": level,
        "labels": int(train.sum()),
        "auroc": auroc(wrong, log_odds),
        "no_labels_auroc": auroc(wrong, start.links.total[test]),
    }
    curve = [
        point | {"labels": size, "auroc": np.mean([auroc_with(size, n) for n in range(_REPEATS)])}
        for size in sorted(labels)
        if size < train.sum()
    ]
    chances = fitted.calibration.probability(log_odds)
    row = {
        **point,
        "mentions": len(test),
        "errors": int(wrong.sum()),
        "calibration_error": calibration_error(wrong, chances),
        **_acceptance(KnownLinks(wrong, chances, repeats(pairs)[test]), **promise),
    }
    return row, [*curve, point]


def run_audit_trial(
    base: Path,
    predictions: Path,
    models: Path,
    linker: str | None,
    labels: list[int],
    splits: int,
    max_error: float,
    out: Path,
) -> None:
    """Store the audit's quality at each output level, and its AUROC by number of `labels`.

    If the built-in model learns from these links, `linker` names their linker, and the model that
    never saw it is taken from `models`.
    """
    kb = KnowledgeBase.open(base)
    scorer = AuditScorer.unfitted(BuiltIn.load(without(models, linker)) if linker else None)
    model = Model(kb, scorer, features_to_fit(kb))
    links = model.links(read_documents(predictions))
    pairs = with_labels(model.pairs(links), links, own_verdicts(links, str(predictions)))
    checked, first_half = pairs.split != TEST, pairs.folds(2)[0]
    test = np.flatnonzero(checked & ~first_half)
    pairs = replace(pairs, split=np.where(checked & first_half, VALIDATION, TEST))

    gap = own_signals(pairs)[1][test]
    margin = {"margin_auroc": auroc(pairs.wrong[test], -gap) if np.isfinite(gap).any() else None}
    promise = {"splits": splits, "max_error": max_error}
    given = max(rows_by_level(pairs).items(), key=lambda item: len(item[1]))[0]
    table, curve = [], []
    for level in progress(LEVELS[given], "levels"):
        row, points = _evaluate_level(
            scorer, reduced_to(pairs, level), level, test, labels, promise
        )
        table.append(row | margin)
        curve += [point | margin for point in points]
    save_json(out, "audit trial", {"table": table, "curve": curve})
