"""Linkers' labelled outputs, measured once for all the models that learn from them."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.audit.model import Model
from kbrisk.datasets import elevant
from kbrisk.datasets.formats import Input, read_input
from kbrisk.errors import InputError
from kbrisk.features.answers import LLM_DISPUTES, OF_MODEL
from kbrisk.features.measure import with_labels
from kbrisk.features.pairs import LLM_CHOICE, Pairs
from kbrisk.io.store import Record, load_state, save_state, with_records
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.opinion_files import LLM
from kbrisk.links.outcomes import Outcome, is_settled, is_wrong
from kbrisk.links.stances import Stance
from kbrisk.links.table import Links, links_of
from kbrisk.links.verdicts import own_verdicts
from kbrisk.progress import progress

NAMES, WIKIPEDIA = "names", "wikipedia"  # what an audit's knowledge base has
_LIKE_A_TITLE = "https://en.wikipedia.org/wiki/A"


@dataclass
class Output(Record, kind="Output"):
    """One linker's links on some corpora. Arrays are (links,)."""

    family: str  # the linkers of one family were run on the same documents
    linker: str
    others: list[str]  # the family's other linkers, in the order of the pairs' opinions
    is_test: bool  # whether these are the corpora that were kept out of every choice
    corpus: list[str]  # of each link
    pairs: dict[str, Pairs]  # with NAMES, and if possible with WIKIPEDIA
    wrong: np.ndarray  # known to be wrong, in any way
    on_gold_span: np.ndarray  # checked, and with the span of a gold label
    bad_span: np.ndarray  # certainly a wrong span or a false mention
    is_complete: np.ndarray  # whether every mention of its corpus is labelled
    # A catalogue that was made with the gold at hand lacks only wrong entities' names, and has
    # titles more often for right ones.
    is_named: np.ndarray
    has_title: np.ndarray


def with_opinions(pairs: Pairs, linkers: Sequence[int], asked: Collection[str] = ()) -> Pairs:
    """The pairs with only some of the other linkers, and of the models in `OF_MODEL`."""
    kept = list(linkers)
    unasked = {name for model, names in OF_MODEL.items() if model not in asked for name in names}
    fewer = replace(
        pairs,
        metrics={name: values for name, values in pairs.metrics.items() if name not in unasked},
        stances=pairs.stances[:, kept],
        their_confidence=pairs.their_confidence[:, kept],
        chosen_by=pairs.chosen_by[:, kept],
    )
    return fewer.keep(np.isfinite(fewer.rank) | fewer.is_offered)


def models_asked(pairs: Pairs) -> list[str]:
    """Those of `OF_MODEL` that found something about the pairs."""
    return [model for model, names in OF_MODEL.items() if names[0] in pairs.metrics]


def answered_by(pairs: Pairs, linker: int) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the links whose very span another linker marked, and of the pairs that it chose."""
    same_span = (Stance.SAME, Stance.OTHER, Stance.ABSTAINED)
    return np.isin(pairs.stances[:, linker], same_span), pairs.chosen_by[:, linker]


def with_llm(
    pairs: Pairs, answered: np.ndarray, chosen: np.ndarray, risk: np.ndarray, share: float
) -> Pairs:
    """The pairs with no opinion but an LLM's, which was asked about the riskiest `share`.

    `answered` and `chosen` are what it would say of all the links, as `answered_by` gives them.
    """
    is_asked = answered & (np.argsort(np.argsort(-risk, kind="stable")) < share * len(risk))
    disputes = np.where(is_asked, ~chosen[pairs.choice], np.nan)[pairs.mention]
    choice = chosen & (disputes == 1)
    answers = {LLM_DISPUTES: disputes.astype(np.float32), LLM_CHOICE: choice.astype(np.float32)}
    return with_opinions(replace(pairs, metrics=pairs.metrics | answers), [], [LLM])


def pooled_output(linker: str, files: dict[str, Path]) -> tuple[Input, list[str]]:
    """A linker's files as one input, and each document's corpus."""
    reads = {corpus: read_input(path, skip_bad_spans=True) for corpus, path in files.items()}
    found = [(corpus, document) for corpus, read in reads.items() for document in read.documents]
    documents = [replace(document, id=f"{corpus}/{document.id}") for corpus, document in found]
    pooled = replace(next(iter(reads.values())), name=linker, documents=documents)
    return pooled, [corpus for corpus, _ in found]


def _answers(folder: str | None, linker: str, corpora: list[str]) -> list[Input]:
    """A linker's opinion files as one input. It has none where there was nothing to read."""
    paths = {c: Path(folder, linker, f"{c}.jsonl.gz") for c in corpora} if folder else {}
    files = {corpus: path for corpus, path in paths.items() if path.exists()}
    return [pooled_output(f"the opinion of {linker}", files)[0]] if files else []


def _bad_spans(links: Links, files: dict[str, Path], is_complete: np.ndarray) -> np.ndarray:
    """Whether each link certainly has no mention's span.

    Few corpora label every mention. In the others, a link without a label may well be right,
    unless it overlaps a label or is in lower case.
    """
    bad = np.array([mention.on_gold_span is False for mention in links.mentions])
    if not (doubtful := np.flatnonzero(bad & ~is_complete).tolist()):
        return bad
    labels = {
        f"{corpus}/{document.id}": document.mentions
        for corpus, path in files.items()
        for document in elevant.read(path, Counter())
    }
    for row in doubtful:
        link, gold = links.mentions[row], labels[links.documents[links.doc[row]].id]
        overlaps = any(label.start < link.end and link.start < label.end for label in gold)
        bad[row] = overlaps or links.texts[row].islower()
    return bad


def _of_family(
    family: dict[str, Any], corpora: list[str], is_test: bool, complete: list[str]
) -> Iterator[Output]:
    files = {
        linker: {corpus: Path(paths[corpus]) for corpus in corpora}
        for linker, paths in family["files"].items()
    }
    names = KnowledgeBase.open(Path(family[NAMES])) if family[NAMES] else KnowledgeBase.empty()
    models = {NAMES: Model.built_in(names)}
    if family[WIKIPEDIA]:
        models[WIKIPEDIA] = Model.built_in(KnowledgeBase.open(Path(family[WIKIPEDIA])))
    pooled = {linker: pooled_output(linker, own) for linker, own in files.items()}
    for linker, (read, of_documents) in progress(pooled.items(), family["name"]):
        others = [other for other, _ in pooled.values() if other is not read]
        answers = _answers(family["opinions"], linker, corpora)
        pairs = {}
        for evidence, model in reversed(models.items()):  # those with NAMES are needed below
            counts = model.candidates, model.prior_candidates
            links = links_of(
                model.kb, read.documents, *counts, others + answers * (evidence == NAMES)
            )
            verdicts = own_verdicts(links, linker)
            pairs[evidence] = with_labels(model.pairs(links), links, verdicts)
        corpus, outcome = np.array(of_documents)[links.doc], verdicts.outcome
        is_complete = np.isin(corpus, complete)
        bad_span = _bad_spans(links, files[linker], is_complete) | (outcome >= Outcome.WRONG_SPAN)
        is_named = links.known[links.entity[links.offsets[:-1]]] | (not names.has)
        titles = names.spell(links.linked_keys, [_LIKE_A_TITLE] * len(links))
        yield Output(
            family["name"],
            linker,
            [other.name for other in others],
            is_test,
            corpus.tolist(),
            dict(reversed(pairs.items())),
            wrong=is_wrong(outcome) | bad_span,
            on_gold_span=is_settled(outcome) & ~bad_span,
            bad_span=bad_span,
            is_complete=is_complete,
            is_named=is_named,
            has_title=np.array(titles, bool) if names.has else is_named,
        )


def measure_outputs(
    families: list[dict[str, Any]], test_corpora: list[str], complete_corpora: list[str], out: Path
) -> None:
    """Store each linker's links on the test corpora, and on the others.

    A family has a `name` and `files` (by linker, then by corpus). The folders of its knowledge
    bases are under "names" and "wikipedia", and that of its opinion files under "opinions". Any of
    these may be None.
    """
    if not families:
        raise InputError(
            "There are no linkers' outputs to learn from: the config has no built_in.families, or "
            "a file of theirs is missing. Set built_in.optional to false to see which."
        )
    outputs: list[Output] = []
    for family in families:
        every = list(next(iter(family["files"].values())))
        for is_test in (False, True):
            if corpora := [corpus for corpus in every if (corpus in test_corpora) == is_test]:
                outputs += _of_family(family, corpora, is_test, complete_corpora)
    save_state(out, "outputs", {"outputs": {str(n): output for n, output in enumerate(outputs)}})


def load_outputs(path: Path) -> list[Output]:
    """What `measure_outputs` stored."""
    return list(with_records(load_state(path, "outputs")["outputs"]).values())
