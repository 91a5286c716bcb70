"""Cross-fitting: each fold is a copy of a source with other splits, so that all of it is tested."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from kbrisk.documents import TEST, TRAIN, VALIDATION
from kbrisk.errors import InputError
from kbrisk.features.pairs import Pairs
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.study.labels import Labels
from kbrisk.study.linkers.workload import Workload


def fold_splits(doc: list[str], fold: int, folds: int, seed: int) -> np.ndarray:
    """Each mention's split, given the id of its document.

    The documents are dealt into `folds` parts. Part `fold` is tested, the next one validates, and
    the others train.
    """
    documents, position = np.unique(doc, return_inverse=True)
    if len(documents) < folds:
        raise InputError(
            f"A source has {len(documents)} documents, too few for {folds} folds. Lower "
            "`crossfit.folds`, or give the data set `splits: test`."
        )
    part = np.random.default_rng(seed).permutation(len(documents))[position] % folds
    return np.select([part == fold, part == (fold + 1) % folds], [TEST, VALIDATION], TRAIN)


def build_fold(
    *,
    kb: Path,
    source_workload: Path,
    source_labels: Path,
    source_evidence: Path,
    fold: int,
    folds: int,
    seed: int,
    workload: Path,
    labels: Path,
    evidence: Path,
) -> None:
    """Store a source's files with a fold's splits. Only `labels` holds the fold's test labels."""
    gold = Labels.load(source_labels)
    split = fold_splits(gold.doc, fold, folds, seed)
    known = np.where(split == TEST, -1, gold.gold_slot)

    prepared = Workload.load(source_workload)
    prepared.split, prepared.gold = split[prepared.row], known[prepared.row]
    prepared.save(workload, KnowledgeBase(kb).linking_parts)

    pairs = Pairs.load(source_evidence)
    slot = np.arange(len(pairs.entity)) - pairs.offsets[pairs.mention]
    pairs.split, pairs.correct = split[pairs.row], slot == known[pairs.row][pairs.mention]
    pairs.save(evidence, [workload])

    replace(gold, split=split, source_split=gold.split).save(labels, [workload])
