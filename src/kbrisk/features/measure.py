"""From a linker's output and the evidence to pairs, for the study and the audit alike."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

import kbrisk.features.mentions
import kbrisk.features.metrics
import kbrisk.features.names
import kbrisk.features.strings  # noqa: F401 (all these fill FEATURES)
from kbrisk.documents import TEST, VALIDATION
from kbrisk.errors import InputError
from kbrisk.features.answers import answer_metrics, asked_models
from kbrisk.features.evidence import Evidence
from kbrisk.features.linker_metrics import with_output
from kbrisk.features.pairs import Pairs, batches
from kbrisk.features.registry import FEATURES
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.outcomes import is_settled
from kbrisk.links.table import Links
from kbrisk.links.verdicts import Verdicts
from kbrisk.progress import progress

_CHARACTERS_PER_LINK = 1000  # so much text takes about as much memory as a link


def measurable(kb: KnowledgeBase) -> list[str]:
    """The features that can be measured from a knowledge base's evidence."""
    usable = (f for f in FEATURES.values() if f.from_evidence and not f.retired)
    return [declared.name for declared in usable if declared.needs <= kb.has]


def _measured(evidence: Evidence, name: str) -> np.ndarray:
    if name not in FEATURES:
        raise InputError(
            f"The model needs the metric {name}, which this installation lacks. "
            "Use the kbrisk that fitted it, or fit it again."
        )
    values = np.asarray(FEATURES[name].compute(evidence), np.float32)
    # A risk rule is a threshold on metrics, so none of those may be missing.
    is_whole = not FEATURES[name].rule_group or np.isfinite(values).all()
    if values.shape != evidence.entity.shape or not is_whole:
        raise InputError(f"The metric {name} must give one finite number per pair.")
    return values


def measure(evidence: Evidence, names: Iterable[str] | None = None) -> Pairs:
    """Pairs with the named features, or all that can be measured, but no labels or linker."""
    names = measurable(evidence.kb) if names is None else list(names)
    metrics = {name: _measured(evidence, name) for name in progress(names, "features")}
    return _with_metrics(evidence, metrics)


def _with_metrics(evidence: Evidence, metrics: dict[str, np.ndarray]) -> Pairs:
    links, mentions = evidence.cross_links(), len(evidence.row)
    texts, text = evidence.distinct_strings
    lower = np.array(list(map(evidence.lower, texts)), object)
    return Pairs(
        row=evidence.row,
        doc=evidence.doc,
        split=np.full(mentions, TEST),
        string=np.unique(lower, return_inverse=True)[1][text],
        offsets=np.searchsorted(evidence.mention, np.arange(mentions + 1)),
        entity=evidence.entity,
        correct=np.zeros(len(evidence.entity), bool),
        metrics=metrics,
        groups={name: group for name in metrics if (group := FEATURES[name].rule_group)},
        titles=evidence.titles,
        entity_vectors=np.zeros((len(evidence.titles), 0), np.float32),
        link_offsets=links.indptr,
        links=links.indices,
        texts=texts,
        text=text,
    )


def _evidence_on(links: Links, run: slice, whole: Evidence) -> Evidence:
    """The evidence on a run of links alone. What kind of id each key is stays as in the `whole`."""
    pairs = slice(links.offsets[run.start], links.offsets[run.stop])
    docs, doc = np.unique(links.doc[run], return_inverse=True)
    documents = [links.documents[number] for number in docs.tolist()]
    used, entity = np.unique(links.entity[pairs], return_inverse=True)
    numbers, before = used.tolist(), np.cumsum([0, *(len(own.mentions) for own in documents)])
    return replace(
        whole,
        documents=documents,
        row=before[doc] + links.position[run],
        titles=[links.keys[number] for number in numbers],
        mention=links.link[pairs] - run.start,
        entity=entity,
        prior=links.prior[pairs],
        parse=lambda _: [whole.parsed_titles[number] for number in numbers],
        stated_names=[links.names[number] for number in numbers],
        shared={},
    )


def measure_links(links: Links, names: Iterable[str] | None = None, **settings: Any) -> Pairs:
    """The links' pairs, still without the linker's output. `settings` are those of `Evidence`."""
    names = measurable(links.kb) if names is None else list(names)
    whole = Evidence(
        links.kb,
        links.documents,
        row=links.row,
        titles=links.keys,
        mention=links.link,
        entity=links.entity,
        prior=links.prior,
        parse=links.parse,
        stated_names=links.names,
        **settings,
    )
    whole.doc, whole.strings = links.doc, links.texts  # so that it needs no document
    metrics = {name: np.empty(len(links.entity), np.float32) for name in names}
    text = links.characters[links.doc] / np.bincount(links.doc)[links.doc]
    for run in progress(list(batches(links.doc, 1 + text / _CHARACTERS_PER_LINK)), "features"):
        evidence = _evidence_on(links, run, whole)
        for name, values in metrics.items():
            values[links.offsets[run.start] : links.offsets[run.stop]] = _measured(evidence, name)
    pairs = _with_metrics(whole, metrics)
    return replace(pairs, from_prior=links.from_prior, has_id=links.ids.astype(bool))


def pairs_of(links: Links, names: Iterable[str]) -> Pairs:
    """The links' pairs with the named features, the linker's output, opinions and answers."""
    evidence = measure_links(links, names, **links.kb.evidence_settings)
    shape = len(links.opinions), len(links)
    return replace(
        with_output(evidence, links.predictions()),
        metrics=evidence.metrics | answer_metrics(links),
        asked=asked_models(links),
        stances=np.reshape([other.stance for other in links.opinions], shape).astype(np.int8).T,
        their_confidence=np.reshape([other.confidence for other in links.opinions], shape).T,
        chosen_by=links.chosen_by,
        higher_is_better=links.higher_is_better,
    )


def with_labels(pairs: Pairs, links: Links, verdicts: Verdicts) -> Pairs:
    """The links' pairs, with those that the verdicts settle as the validation split."""
    split = np.where(is_settled(verdicts.outcome), VALIDATION, TEST)
    return replace(pairs, split=split, correct=verdicts.correct_pairs(links))
