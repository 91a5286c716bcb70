"""How far a verdict carries to a link's repeats, on sets whose gold is known."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from kbrisk.audit.model import Model
from kbrisk.audit.report.judgements import judge, ranking_order, with_counts
from kbrisk.audit.review.corrections import reviewers_corrections
from kbrisk.audit.review.fixes import Rule, groups_of, rules_corrections
from kbrisk.audit.review.state import Review
from kbrisk.auroc import auroc
from kbrisk.datasets import jsonl
from kbrisk.datasets.formats import read_input
from kbrisk.documents import NIL, TEST, VALIDATION
from kbrisk.errors import InputError
from kbrisk.features.measure import with_labels
from kbrisk.io.csv_output import write_table
from kbrisk.io.store import load_json, save_json
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.outcomes import is_settled, is_wrong
from kbrisk.links.verdicts import own_verdicts
from kbrisk.progress import progress
from kbrisk.risk.audit.repeats import KIND, SIGNALS, signals
from kbrisk.risk.audit.residual import ridge

_UNWEIGHTED = dict.fromkeys(SIGNALS, 0.0)


class KnownFile:
    """A file with gold, audited without a knowledge base or a second opinion."""

    def __init__(self, path: Path) -> None:
        self.model = Model.built_in(KnowledgeBase.empty())
        self.links = self.model.links(read_input(path).documents)
        self.review = Review(self.model, self.links, [])
        self.truth = own_verdicts(self.links, str(path))
        self.known, self.wrong = is_settled(self.truth.outcome), is_wrong(self.truth.outcome)
        self._labelled = with_labels(self.review.pairs, self.links, self.truth)

    def draw(self, size: int, seed: int) -> np.ndarray:
        """A mask of so many links with gold, or of half of them, chosen at random."""
        rows = np.random.default_rng(seed).permutation(np.flatnonzero(self.known))
        return np.isin(np.arange(len(self.links)), rows[: min(size, len(rows) // 2)])

    def after(self, checked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Once a mask of links is checked: the log-odds without the signals, and the signals."""
        pairs = self._labelled
        split, correct = np.where(checked, VALIDATION, TEST), pairs.correct & checked[pairs.mention]
        pairs, unsampled = replace(pairs, split=split, correct=correct), np.full(len(pairs), np.nan)
        found = self.model.scorer.with_verdicts(pairs, self.review.before, unsampled, _UNWEIGHTED)
        return found.log_odds.links.total, np.column_stack([*signals(pairs).values()])

    def reviewed(self, rows: Sequence[int]) -> Review:
        """The review, once the gold of some links is given as a file of verdicts."""
        chosen = {self.links.mentions[row].number for row in rows}
        documents = [
            jsonl.as_record(replace(document, mentions=own))
            for document in self.links.documents
            if (own := [mention for mention in document.mentions if mention.number in chosen])
        ]
        file = read_input(documents, need_entities=False, holds_verdicts=True)
        return Review(self.model, self.links, [file])

    def corrected(self, review: Review, rules: Sequence[Rule]) -> tuple[int, int]:
        """How many links a review's verdicts and some rules mend, and how many they break."""
        row_of = {mention.number: row for row, mention in enumerate(self.links.mentions)}
        mended = broken = 0
        for mention, entity, _ in reviewers_corrections(review) + rules_corrections(review, rules):
            row, is_right = (
                row_of[mention.number],
                (entity or NIL) in (mention.gold, *mention.other_golds),
            )
            mended += bool(self.wrong[row] and is_right)
            broken += bool(self.known[row] and not self.wrong[row] and not is_right)
        return mended, broken


def fit_repeat_weights(outputs: list[Path], size: int, draws: int, out: Path) -> None:
    """Fit what the verdicts on its repeats add to an unchecked link's log-odds.

    It is a logistic regression on top of all else that `size` random verdicts teach.
    """
    if not outputs:
        raise InputError("Nothing to fit on. Name some of built_in's families in repeats.families.")
    offsets, rows, labels = [], [], []
    for path in progress(outputs, "files"):
        file = KnownFile(path)
        for seed in range(draws):
            checked = file.draw(size, seed)
            log_odds, x = file.after(checked)
            used = file.known & ~checked & x.any(axis=1)
            offsets.append(log_odds[used])
            rows.append(x[used])
            labels.append(file.wrong[used])
    found = ridge(sparse.csr_array(np.vstack(rows)), *map(np.concatenate, (offsets, labels)))
    save_json(out, KIND, {"weights": dict(zip(SIGNALS, found.round(3).tolist(), strict=True))})


def _mending(file: KnownFile, size: int, batches: int) -> dict[str, int]:
    """Check the top of a ranking of distinct links, and apply the fixes as they are proposed.

    After each batch the links are ranked again, with the verdicts so far.
    """
    review, rows = file.review, list[int]()
    for batch in range(1, batches + 1):
        checked = is_settled(review.verdicts.outcome)
        judged = with_counts(judge(file.links, review.pairs, review.after, None, checked))
        listed = [row for row in ranking_order(judged) if file.known[row] and not checked[row]]
        rows += listed[: size * batch // batches - len(rows)]
        review = file.reviewed(rows)
    groups = groups_of(review, file.review.before.risk)
    rules = [Rule(g.mention, g.entity, g.replace_with) for g in groups if g.replace_with]
    mended, broken = file.corrected(review, rules)
    return {
        "checks": len(rows),
        "checked_wrong": int(file.wrong[rows].sum()),
        "rules": len(rules),
        "mended": mended,
        "broken": broken,
    }


def _for_comparison(file: KnownFile, size: int) -> dict[str, int]:
    """What as many checks give without rules, and in a single batch."""
    judged = judge(file.links, file.review.pairs, file.review.before)
    riskiest = [row for row in ranking_order(judged) if file.known[row]][:size]
    at_once = _mending(file, size, batches=1)
    return {
        "in_riskiest": int(file.wrong[riskiest].sum()),
        "mended_at_once": at_once["mended"],
        "broken_at_once": at_once["broken"],
    }


def _ranking(file: KnownFile, weights: dict[str, float], size: int, draws: int) -> dict[str, float]:
    """The mean AUROC on the other links after random checks, without the weights and with them."""
    found = []
    for seed in range(draws):
        checked = file.draw(size, seed)
        log_odds, x = file.after(checked)
        rest, added = file.known & ~checked, x @ [weights[name] for name in SIGNALS]
        found.append([auroc(file.wrong[rest], own[rest]) for own in (log_odds, log_odds + added)])
    return dict(zip(("auroc_without", "auroc"), np.mean(found, axis=0).tolist(), strict=True))


def try_repeats(
    outputs: list[Path],
    weights: Path,
    sets: list[dict[str, str]],
    size: int,
    batches: int,
    draws: int,
    study: str,
    out: Path,
) -> None:
    """Write a row for each of the `outputs`, which `sets` describe.

    The top rows of a `--distinct` ranking are checked in `batches`, with a new ranking after each
    but for the columns that end in `_at_once`. Then their verdicts and rules are applied.
    `checked_wrong` counts the errors found, and `in_riskiest` those among as many of the riskiest
    links. `mended` counts wrong links that end up right, and `broken` right ones that were changed.
    `auroc_without` and `auroc` are of the unchecked links after random checks, without and with
    the weights of verdicts on repeats. Only sets whose `role` is "design" chose anything.
    """
    rows, fitted = [], load_json(weights, KIND)["weights"]
    for path, about in zip(progress(outputs, "files"), sets, strict=True):
        file = KnownFile(path)
        counts = {"links": len(file.links), "errors": int(file.wrong.sum())}
        mending = {"batches": batches} | _mending(file, size, batches) | _for_comparison(file, size)
        ranking = {"draws": draws} | _ranking(file, fitted, size, draws)
        rows.append(about | counts | mending | ranking)
    write_table(rows, study, out)
