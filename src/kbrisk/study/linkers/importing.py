"""A file of an outside linker's predictions, to the three files that a study keeps of our own.

Such a linker brings its own candidates, so it has its own evidence and labels too.
"""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.datasets.formats import read_input
from kbrisk.documents import TEST, Document, load_documents
from kbrisk.features.measure import measure_links
from kbrisk.kb.entity_vectors import entity_vectors
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.predictions import Predictions
from kbrisk.study.linkers.candidates import find_candidates
from kbrisk.study.linkers.matching import match
from kbrisk.study.linkers.outside import as_predictions, entity_keys, outside_links, right_entities
from kbrisk.study.linkers.prepare import label_workload
from kbrisk.study.linkers.workload import Workload

log = logging.getLogger(__name__)


def _read(files: list[Path], format: str | None) -> list[Document]:
    documents: list[Document] = []
    for path in files:
        read = read_input(path, format=format)
        log.info("%s: read as %s. %s", path, read.format, " ".join(read.notes + read.warnings))
        documents += read.documents
    return documents


def _workload(output: Predictions, prior: np.ndarray) -> Workload:
    """The linker's candidates, to be labelled, without the inputs of our own linkers."""
    none = np.zeros(0)
    return Workload(
        row=output.row,
        doc=none,
        split=none,
        candidates=output.candidates,
        prior=prior,
        gold=none,
        context=none,
        mention_types=none,
        titles=output.titles,
        entity_vectors=none,
        entity_types=none,
        neighbours=none,
        word_vectors=none,
    )


def import_links(
    *,
    kb: Path,
    documents: Path,
    files: list[Path],
    format: str | None,
    gold: str | None,
    min_matched: float,
    preparation: dict[str, Any],
    settings: dict[str, Any],
    predictions: Path,
    evidence: Path,
    labels: Path,
) -> None:
    """Store the links in `files` for a data set's mentions, their evidence, and their labels.

    `format`, `gold` and `min_matched` are the linker's keys in the config. `preparation` is as for
    our linkers' workloads, and `settings` are those of `Evidence`.
    """
    base, dataset, linked = KnowledgeBase(kb), load_documents(documents), _read(files, format)
    name = ", ".join(map(str, files))
    answers = match(dataset, linked, name, min_matched)
    # Page ids that either side states settle the spelling of both.
    keys = entity_keys(base, list(filter(None, answers)), linked + dataset, name)
    mentions = [mention for document in dataset for mention in document.mentions]
    stated = base.resolve([mention.gold or "" for mention in mentions], linked + dataset)
    right = right_entities(stated, answers, keys, gold, name)
    for mention, key in zip(mentions, right, strict=True):
        mention.gold = key

    top = preparation["top"]
    priors = find_candidates(base, dataset, top, preparation["given"])
    links = outside_links(base, dataset, answers, keys, priors, top)
    output = as_predictions(links, name)
    prior = np.zeros(output.candidates.shape, np.float32)
    prior[output.candidates >= 0] = links.prior
    resolved = [replace(document, page_ids={}) for document in dataset]
    truth = label_workload(base, resolved, _workload(output, prior), given=False)

    pairs = measure_links(links, **settings)
    pairs.split = truth.split[links.row]
    is_gold = (
        np.arange(len(links.entity))
        == (links.offsets[:-1] + truth.gold_slot[links.row])[links.link]
    )
    pairs.correct = is_gold & (pairs.split != TEST)[links.link]
    pairs.entity_vectors = entity_vectors(
        base, links.keys, **preparation["vectors"], device=preparation["device"]
    ).vectors

    output.save(predictions, [documents])
    pairs.save(evidence, [documents])
    truth.save(labels, [documents])
