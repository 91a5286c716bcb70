"""How well the list of missed mentions is ordered, and whether a recall's interval holds."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.audit.missed import find_missed
from kbrisk.audit.model import Model
from kbrisk.audit.review.recall import Checked, estimate_recall
from kbrisk.audit.review.sampling import first_round
from kbrisk.datasets import elevant, pubtator
from kbrisk.datasets.formats import read_input
from kbrisk.documents import NIL, Document
from kbrisk.io.csv_output import write_table
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.outcomes import Outcome, is_settled
from kbrisk.links.table import links_of
from kbrisk.links.verdicts import own_verdicts
from kbrisk.progress import progress

_TOPS = (50, 200)  # rows


def _labels(output: str, apart: dict[str, str] | None) -> dict[str, Document]:
    """By id, documents with every mention that has an entity, from PubTator's file or ELEVANT's."""
    reader = pubtator if apart else elevant
    documents = list(reader.read(Path(apart["path"] if apart else output), Counter()))
    for document in documents:
        named = [m for m in document.mentions if m.gold not in (None, NIL)]
        document.mentions = [m for m in named if not apart or m.extra["type"] == apart["type"]]
    return {document.id: document for document in documents}


def _ordering(files: dict[str, str], apart: dict[str, str] | None) -> Iterator[dict[str, Any]]:
    """A row for each linker of one corpus, alone and with the others."""
    reads = {linker: read_input(path, skip_bad_spans=True) for linker, path in files.items()}
    labels = _labels(next(iter(files.values())), apart)
    spans = {(id, m.start, m.end): m for id, d in labels.items() for m in d.mentions}
    for linker, read in progress(reads.items(), "linkers"):
        missed = sum(
            not any(m.entity and m.start < g.end and g.start < m.end for m in document.mentions)
            for document in read.documents
            for g in labels[document.id].mentions
        )
        others = [other for other in reads.values() if other is not read]
        for opinions, against in {"none": [], "all": others}.items():
            links = links_of(KnowledgeBase.empty(), read.documents, 1, 0, against)
            listed = [
                row
                for row in find_missed(links)
                for first, last in [labels[row.document.id].labelled or (0, row.end)]
                if first <= row.start and row.end <= last
            ]
            golds = [spans.get((row.document.id, row.start, row.end)) for row in listed]
            hits = np.array([gold is not None for gold in golds])
            named = sum(
                row.entity in (gold.gold, *gold.other_golds)
                for row, gold in zip(listed, golds, strict=True)
                if gold
            )
            yield {
                "linker": linker,
                "opinions": opinions,
                "missed": missed,
                "listed": len(listed),
                "found": int(hits.sum()),
                "with_right_entity": named,
                **{f"precision_at_{n}": hits[:n].mean() if listed else np.nan for n in _TOPS},
            }


def try_missed(
    families: list[dict[str, Any]],
    complete_corpora: list[str],
    labels: dict[str, dict[str, str]],
    study: str,
    out: Path,
) -> None:
    """Write how many rows of `audit --missed` are mentions, on corpora that label every mention.

    Of the rows `listed`, `found` are among the `missed` mentions, which overlap no link, and
    `with_right_entity` also have their entity.
    `labels` has the `path` and the entity `type` for each corpus whose labels are in a file apart.
    """
    rows = [
        {"corpus": corpus, **row}
        for family in families
        for corpus in complete_corpora
        if (files := {name: own[corpus] for name, own in family["files"].items() if corpus in own})
        for row in _ordering(files, labels.get(corpus))
    ]
    write_table(rows, study, out, ["corpus", "linker", "opinions"])


def _coverage(path: str, size: int, abstentions: int, rounds: int) -> dict[str, float] | None:
    documents = read_input(path, skip_bad_spans=True).documents
    unlinked = [m.gold for document in documents for m in document.mentions if not m.entity]
    if len(unlinked) <= abstentions or None in unlinked:
        return None
    model = Model.built_in(KnowledgeBase.empty())
    links = model.links(documents)
    truth, has_entity = own_verdicts(links, path).outcome, np.array(unlinked) != NIL
    if len(links) < 2 * size or not is_settled(truth).all():
        return None
    having = (~np.isin(truth, (Outcome.NO_ENTITY, Outcome.NOT_A_MENTION))).sum() + has_entity.sum()
    recall, found = (truth == Outcome.RIGHT).sum() / having, []
    risk = model.scorer.assess(model.pairs(links)).risk
    for seed in range(rounds):
        sample = first_round("known", risk, np.arange(len(risk)), size, seed, None)
        missed = np.random.default_rng(seed).permutation(has_entity)[:abstentions].sum()
        checked = Checked(len(unlinked), abstentions, int(missed), 0)
        outcome = np.where(sample.sampled, truth, Outcome.UNCHECKED)
        found.append(estimate_recall(sample, outcome, checked))
    estimate, low, high = np.transpose(found)
    return {
        "links": len(links),
        "abstentions": len(unlinked),
        "recall": recall,
        "mean_estimate": estimate.mean(),
        "coverage": np.mean((low <= recall) & (recall <= high)),
        "width": np.mean(high - low),
    }


def try_recall(
    families: list[dict[str, Any]], size: int, abstentions: int, rounds: int, study: str, out: Path
) -> None:
    """Write a row for each output whose links and abstentions are many, and all have a gold."""
    outputs = [
        (corpus, linker, path)
        for family in families
        for linker, own in family["files"].items()
        for corpus, path in own.items()
    ]
    settings = {"sampled_links": size, "sampled_abstentions": abstentions, "rounds": rounds}
    rows = [
        {"corpus": corpus, "linker": linker} | settings | found
        for corpus, linker, path in progress(outputs, "outputs")
        if (found := _coverage(path, size, abstentions, rounds))
    ]
    write_table(rows, study, out, ["corpus", "linker"])
