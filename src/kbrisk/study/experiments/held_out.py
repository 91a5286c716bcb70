"""A scorer's risks on a source's validation documents, each fold scored by a fit on the others."""

from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.documents import VALIDATION
from kbrisk.features.pairs import Pairs
from kbrisk.io.store import save_state
from kbrisk.progress import progress
from kbrisk.risk.scorer import make_scorer
from kbrisk.study.experiments.scoring import chosen, chosen_rules, fitted, risks_of


def held_out_risks(
    *,
    pairs: Path,
    rules: list[Path],
    tuning: list[Path],
    kind: str,
    settings: dict[str, Any],
    seeds: int,
    folds: int,
    out: Path,
) -> None:
    """Store the risks, (seeds, mentions), with each mention's fold, document and error.

    The folds are those of tuning. Where the other folds do not allow a fit, the risks are NaN.
    """
    labelled = Pairs.load(pairs)
    validation = labelled.part(VALIDATION)
    settings = chosen(settings, tuning) | {"rules": chosen_rules(rules, tuning, labelled)}
    risks, fold = np.full((seeds, len(validation)), np.nan), np.zeros(len(validation), int)
    for number, inside in enumerate(progress(validation.folds(folds), "folds")):
        fold[inside] = number
        held_out = validation.select(inside)
        rest = labelled.select(~np.isin(labelled.row, held_out.row))
        for seed in range(seeds):
            scorer = fitted(rest, kind, settings | {"seed": seed})
            risks[seed, inside] = risks_of(scorer, held_out)[0]
    state = {
        "risks": risks,
        "fold": fold,
        "doc": validation.doc,
        "wrong": validation.wrong,
        "learned_from": make_scorer(kind, **settings).labels,
    }
    save_state(out, "held-out risks", state, [pairs])
