"""`kbrisk fit`: a model for one linker, from the gold entities and verdicts in its output."""

import logging
from collections.abc import Sequence

import numpy as np

from kbrisk.audit.model import Model, features_to_fit
from kbrisk.audit.review.plan import sampling_probabilities
from kbrisk.audit.review.sample_files import restore_unsampled
from kbrisk.datasets.formats import Input
from kbrisk.documents import TEST
from kbrisk.errors import InputError
from kbrisk.features.levels import rows_by_level
from kbrisk.features.measure import with_labels
from kbrisk.features.pairs import Pairs
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.merging import merged
from kbrisk.links.table import Links
from kbrisk.links.verdicts import Verdicts, read_verdicts
from kbrisk.risk.audit.drift import differ, effective_size
from kbrisk.risk.scorers.audit import MIN_LABELS, AuditScorer

log = logging.getLogger(__name__)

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


def _as_sample(
    links: Links, verdicts: Verdicts, pairs: Pairs, risk: np.ndarray
) -> tuple[np.ndarray, dict[str, str]]:
    """(links,) the chance with which each was chosen for checking; and by level, why none has one.

    Links that `kbrisk sample` did not draw count as a simple sample if they look like the rest.
    """
    is_checked, biases = pairs.split != TEST, {}
    drawn = {row: label for row, label, _ in verdicts.entries if label.extra.get("drawn")}
    chance = np.full(len(links), np.nan)
    chance[list(drawn)] = np.array(sampling_probabilities(list(drawn.values())), float)
    chance[~is_checked] = np.nan
    for level, rows in rows_by_level(pairs).items():
        checked, rest = rows[is_checked[rows]], rows[~is_checked[rows]]
        if not len(checked) or np.isfinite(chance[checked]).any():
            continue
        if bias := _bias(links, checked, rest, risk):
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


def fit_model(
    kb: KnowledgeBase,
    files: Sequence[Input],
    checked: Sequence[Input] = (),
    others: Sequence[Input] = (),
    seed: int = 0,
) -> Model:
    """Learn from the gold in some files of links, and from files of verdicts on those links."""
    scorer = AuditScorer.unfitted(seed=seed)
    model = Model(kb, scorer, features_to_fit(kb))
    together = merged(files)
    restore_unsampled(together.documents, ", ".join(file.name for file in files))
    links = model.links(together.documents, others)
    verdicts = read_verdicts(links, checked, together.entries(links))
    pairs = with_labels(model.pairs(links), links, verdicts)
    wrong = pairs.wrong[pairs.split != TEST]
    _require_enough(wrong, ", ".join(file.name for file in (*files, *checked)))

    sampled, biases = _as_sample(links, verdicts, pairs, scorer.score(pairs))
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
