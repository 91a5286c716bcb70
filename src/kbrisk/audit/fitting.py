"""`kbrisk fit`: a model for one linker, from the gold entities and verdicts in its output."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kbrisk.audit.model import Model, features_to_fit
from kbrisk.audit.review.plan import parse_record, sampling_probabilities
from kbrisk.audit.review.sample_files import (
    OF_DIFFERENCES,
    file_fingerprint,
    restore_unsampled,
)
from kbrisk.datasets.formats import Input
from kbrisk.documents import TEST, Mention
from kbrisk.errors import InputError
from kbrisk.features.levels import rows_by_level
from kbrisk.features.measure import with_labels
from kbrisk.features.pairs import Pairs
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.entries import Placed, place
from kbrisk.links.merging import Merged, merged, other_documents
from kbrisk.links.table import Links, links_of
from kbrisk.links.verdicts import Verdicts, report_verdicts, verdicts_in
from kbrisk.risk.audit.drift import differ, effective_size
from kbrisk.risk.scorers.audit import MIN_LABELS, AuditScorer

log = logging.getLogger(__name__)

_OTHER_SAMPLE = "the checked links were drawn from another file, or from two files' differences"
_OTHER_DOCUMENTS = "verdicts on other documents say nothing of how many of these links are wrong"
_NEARLY_ALL = 0.95
_SAFE = 0.05  # a whole ranking ends in risks below this


def _is_top_of_ranking(links: Links) -> bool:
    """Whether the links are rows of a ranked.csv, from which the safe ones were cut."""
    try:
        return min(float(mention.extra["risk"]) for mention in links.mentions) > _SAFE and all(
            "rank" in mention.extra for mention in links.mentions
        )
    except (KeyError, TypeError, ValueError):
        return False


def _bias(links: Links, checked: np.ndarray, rest: np.ndarray, risk: np.ndarray) -> str | None:
    """Why the checked links cannot stand for the rest, if they cannot."""
    if _is_top_of_ranking(links):
        return "the checked links are the top of a ranking, and not a random sample"
    if len(checked) >= _NEARLY_ALL * (len(checked) + len(rest)):
        return None
    off_span = sum(links.mentions[row].on_gold_span is False for row in rest.tolist())
    if off_span > (1 - _NEARLY_ALL) * len(checked):
        return (
            f"{off_span:,} links have a span that no gold label has, and so no verdict (if they "
            'are errors, give each the "verdict" "wrong_span")'
        )
    sizes = effective_size(links.doc[checked]), effective_size(links.doc[rest])
    if differ(risk[checked], sizes[0], risk[rest], sizes[1]):
        return "the checked links are unlike the unchecked ones, and so not a random sample"
    return None


def _drawn(files: Sequence[Input], verdicts: Verdicts) -> tuple[dict[int, Mention], list[int]]:
    """By link, the entries of samples in or of `files`; and the links of any other sample."""
    own = {m.number for file in files for document in file.documents for m in document.mentions}
    sampled = [entry for entry in verdicts.entries if entry.mention.extra.get("drawn")]
    names = {file_fingerprint(file) for file in files} if sampled else set()
    drawn, foreign = {}, []
    for row, label, _ in sampled:
        plan, _ = parse_record(label.extra["drawn"]) or (None, None)
        if not plan or (
            plan.order != OF_DIFFERENCES and (label.number in own or plan.file in names)
        ):
            drawn[row] = label
        else:
            foreign.append(row)
    return drawn, foreign


def _as_sample(
    files: Sequence[Input], links: Links, verdicts: Verdicts, pairs: Pairs, risk: np.ndarray
) -> tuple[np.ndarray, dict[str, str]]:
    """(links,) the chance with which each was chosen for checking; and by level, why none has one.

    Links that `kbrisk sample` did not draw count as a simple sample if they look like the rest.
    """
    is_checked, biases = pairs.split != TEST, {}
    drawn, foreign = _drawn(files, verdicts)
    chance = np.full(len(links), np.nan)
    chance[list(drawn)] = np.array(sampling_probabilities(list(drawn.values())), float)
    chance[~is_checked] = np.nan
    for level, rows in rows_by_level(pairs).items():
        checked, rest = rows[is_checked[rows]], rows[~is_checked[rows]]
        if not len(checked) or np.isfinite(chance[checked]).any():
            continue
        if np.isin(checked, foreign).mean() > 1 - _NEARLY_ALL:
            biases[level] = _OTHER_SAMPLE
        elif bias := _bias(links, checked, rest, risk):
            biases[level] = bias
        else:
            chance[checked] = len(checked) / len(rows)
    return chance, biases


def _require_enough(wrong: np.ndarray, source: str) -> None:
    if len(wrong) < MIN_LABELS:
        raise InputError(
            f"{source}: {len(wrong)} links have both an entity and a gold entity. Check at least "
            f"{MIN_LABELS}; a few hundred work better. `kbrisk audit` needs none."
        )
    if wrong.all() or not wrong.any():
        raise InputError(
            f"{source}: {'all' if wrong.any() else 'none'} of the {len(wrong)} checked links are "
            "errors. A model learns from both errors and right links. Check more links."
        )


def _merged(files: Sequence[Input]) -> Merged:
    together = merged(files)
    restore_unsampled(together.documents, ", ".join(file.name for file in files))
    return together


def taught_scorer(model: Model, checked: Sequence[Placed]) -> AuditScorer | None:
    """What verdicts on other documents make of the built-in model. It ranks, and no more."""
    if not any(placed.checked_elsewhere for placed in checked):
        return None
    if model.scorer.is_fitted:
        log.warning(
            "The verdicts on other documents are not used beside --model. Give them to kbrisk fit."
        )
        return None
    files = other_documents(checked)
    together = _merged(files)
    links = links_of(model.kb, together.documents, model.candidates, model.prior_candidates)
    verdicts = verdicts_in(links, [], together.entries(links))
    pairs = with_labels(model.pairs(links), links, verdicts)
    wrong = pairs.wrong[pairs.split != TEST]
    if len(wrong) < MIN_LABELS or wrong.all() or not wrong.any():
        log.warning(
            f"The verdicts on other documents teach nothing yet: that takes {MIN_LABELS}, on both "
            "right and wrong links."
        )
        return None
    scorer = AuditScorer.unfitted(model.scorer.built_in_)
    scorer.learn(pairs, _as_sample(files, links, verdicts, pairs, scorer.score(pairs))[0])
    for fitted in scorer.levels_.values():
        fitted.calibration, fitted.uncalibrated = None, _OTHER_DOCUMENTS
    log.info(f"The ranking learns from {len(wrong):,} checked links of other documents.")
    return scorer


def fit_model(
    kb: KnowledgeBase,
    files: Sequence[Input],
    checked: Sequence[Input] = (),
    others: Sequence[Input] = (),
    seed: int = 0,
) -> Model:
    """Learn from the gold in some files of links, and from verdicts on those or other documents."""
    scorer = AuditScorer.unfitted(seed=seed)
    model = Model(kb, scorer, features_to_fit(kb))
    together = _merged(files)
    placed = [place(file, together.documents) for file in checked]
    for own in placed:
        if not (own.labels or other_documents([own])):
            raise own.refusal(together.documents)
    for file in other_documents(placed):
        together.add(file)
        restore_unsampled(together.documents, file.name)
    links = model.links(together.documents, others)
    placed = [replace(own, elsewhere=[]) for own in placed]  # those are among the links now
    verdicts = verdicts_in(links, placed, together.entries(links))
    report_verdicts(verdicts, links)
    pairs = with_labels(model.pairs(links), links, verdicts)
    wrong = pairs.wrong[pairs.split != TEST]
    _require_enough(wrong, ", ".join(file.name for file in (*files, *checked)))

    sampled, biases = _as_sample(files, links, verdicts, pairs, scorer.score(pairs))
    scorer.learn(pairs, sampled)
    for level in biases.keys() & scorer.levels_.keys():
        scorer.levels_[level].uncalibrated = biases[level]
    log.info(f"Fitted on {len(wrong):,} links, {wrong.sum():,} of them wrong.")
    if not any(fitted.calibration for fitted in scorer.levels_.values()):
        given = (scorer.levels_[level] for level in rows_by_level(pairs) if level in scorer.levels_)
        cause = next((fitted.uncalibrated for fitted in given), "no kind of link has enough labels")
        log.warning(
            f"The model ranks links, but gives no error probability: {cause}. Links drawn by "
            "kbrisk sample would give one."
        )
    return model
