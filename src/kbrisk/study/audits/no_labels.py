"""The audit without labels, on each linker, by a model that saw neither it nor its corpora."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import rankdata

from kbrisk.audit.review.sampling import repeats
from kbrisk.auroc import auroc
from kbrisk.features.levels import own_signals
from kbrisk.features.pairs import Pairs
from kbrisk.io.csv_output import write_table
from kbrisk.io.store import save_state
from kbrisk.links.stances import Stance
from kbrisk.progress import progress
from kbrisk.risk.audit.assessment import NO_ALTERNATIVE, Assessment
from kbrisk.risk.audit.built_in import BuiltIn
from kbrisk.risk.scorers.audit import AuditScorer
from kbrisk.study.audits.review_loop import KNOWN_LINKS
from kbrisk.study.evaluation.bootstrap import auroc_draws, document_weights
from kbrisk.study.pretraining.models import without
from kbrisk.study.pretraining.outputs import (
    NAMES,
    WIKIPEDIA,
    Output,
    answered_by,
    load_outputs,
    models_asked,
    with_llm,
    with_opinions,
)
from kbrisk.study.reporting.audit_layouts import ASKED_SHARES, llm_setting

_DRAWS = 2000


def _opinions(others: list[str], preferred: list[str]) -> dict[str, list[int]]:
    """No second opinion; the first of the `preferred` linkers that is another one; and all."""
    options = {
        "none": [],
        "one": [others.index(name) for name in preferred if name in others][:1],
        "all": list(range(len(others))),
    }
    return {name: linkers for name, linkers in options.items() if linkers or name == "none"}


def _settings(
    output: Output, evidence: str, scorer: AuditScorer, preferred: list[str], llms: list[str]
) -> Iterator[tuple[str, Pairs]]:
    """The pairs with each set of opinions, after its name in the table."""
    measured = output.pairs[evidence]
    for name, linkers in _opinions(output.others, preferred).items():
        yield name, with_opinions(measured, linkers)
    if asked := models_asked(measured):
        yield from ((model, with_opinions(measured, [], [model])) for model in asked)
        yield "ask", with_opinions(measured, [], asked)
        if output.others:
            yield "all_and_ask", with_opinions(measured, range(len(output.others)), asked)
    llm = next((n for n, name in enumerate(output.others) if name in llms), None)
    if llm is not None and evidence == NAMES:
        risk, answers = scorer.score(with_opinions(measured, [])), answered_by(measured, llm)
        for share in ASKED_SHARES:
            yield llm_setting(share), with_llm(measured, *answers, risk, share)


def _own_risk(pairs: Pairs, wrong: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
    """The better of the linker's score and its top-two gap, (rows,); None without scores."""
    risks = [-signal[rows] for signal in own_signals(pairs) if np.isfinite(signal[rows]).any()]
    risks = [np.where(np.isnan(risk), np.nanmedian(risk), risk) for risk in risks]
    return max(risks, key=lambda risk: auroc(wrong, risk), default=None)


def _measure(output: Output, pairs: Pairs, risk: np.ndarray, rows: np.ndarray) -> dict[str, Any]:
    """The AUROC on some links, beside that of what is free."""
    wrong, risk = output.wrong[rows], risk[rows]
    row = {"links": len(wrong), "errors": wrong.sum(), "auroc": auroc(wrong, risk)}
    own = _own_risk(pairs, wrong, rows)
    if pairs.stances.shape[1]:
        votes = pairs.chosen_by[pairs.choice[rows]].sum(1)
        row["voting_auroc"] = auroc(wrong, -votes)
        if own is not None:  # the score only breaks the votes' ties
            row["votes_then_own_auroc"] = auroc(wrong, rankdata(own) / (len(own) + 1) - votes)
    if own is not None:
        documents, doc = np.unique(pairs.doc[rows], return_inverse=True)
        weights = document_weights(output.linker, len(documents), _DRAWS)
        ours, theirs = (auroc_draws(r[None], wrong, doc, weights) for r in (risk, own))
        row["own_auroc"] = auroc(wrong, own)
        row["gain_low"], row["gain_high"] = np.nanquantile(ours - theirs, [0.025, 0.975])
    return row


def _selections(output: Output, evidence: str) -> Iterator[tuple[str, np.ndarray]]:
    """The sets of links that a row may be about, by name."""
    named = output.is_named
    if evidence == NAMES:
        yield "gold_spans", named & output.on_gold_span
        if output.is_complete.any():
            yield "all_errors", named & output.is_complete & (output.on_gold_span | output.bad_span)
    # Right entities have a title more often, which Wikipedia's evidence would give away.
    if WIKIPEDIA in output.pairs:
        yield "with_title", named & output.on_gold_span & output.has_title


def _known_links(output: Output, pairs: Pairs, found: Assessment) -> dict[str, np.ndarray]:
    """The fields of the review loop's `KnownLinks`, for the links on gold spans."""
    # The links that the first of any other linkers disputes, and those on which it is right.
    disputed = (pairs.stances[:, :1] == Stance.OTHER).any(axis=1)
    is_theirs = pairs.chosen_by[:, :1].any(axis=1)
    columns = {
        "disputed": disputed,
        "other_right": disputed
        & np.logical_or.reduceat(is_theirs & pairs.correct, pairs.offsets[:-1]),
        "wrong": output.wrong,
        "risk": found.risk,
        "repeat": repeats(pairs),
        "alternative_score": found.alternative_score,
        "alternative_right": pairs.correct[found.alternative]
        & (found.alternative != NO_ALTERNATIVE),
    }
    return {name: c[output.is_named & output.on_gold_span] for name, c in columns.items()}


def evaluate_with_no_labels(
    outputs: Path,
    models: Path,
    second_opinions: list[str],
    llms: list[str],
    study: str,
    table: Path,
    known: Path,
) -> None:
    """Write the table of AUROCs, and store each link's risk and truth for the review loop."""
    rows = []
    stored: dict[str, dict[str, np.ndarray]] = {}
    for output in progress(load_outputs(outputs), "outputs"):
        scorer = AuditScorer.unfitted(BuiltIn.load(without(models, output.linker)))
        corpora = "test" if output.is_test else "other"
        about = {"family": output.family, "linker": output.linker, "corpora": corpora}
        for evidence in output.pairs:
            for opinions, pairs in _settings(output, evidence, scorer, second_opinions, llms):
                found = scorer.assess(pairs)
                for counted, chosen in _selections(output, evidence):
                    setting = {"counted": counted, "evidence": evidence, "opinions": opinions}
                    row = about | setting | _measure(output, pairs, found.risk, chosen)
                    if counted == "gold_spans" and not output.has_title[chosen].all():
                        row["title_auroc"] = auroc(output.wrong[chosen], ~output.has_title[chosen])
                    rows.append(row)
                if evidence == NAMES and opinions in ("none", "all"):
                    pooled = stored.setdefault(f"{output.family} {output.linker} {opinions}", {})
                    columns = _known_links(output, pairs, found)
                    # Two outputs' links are no repeats of each other.
                    columns["repeat"] += pooled["repeat"].max(initial=0) + 1 if pooled else 0
                    for name, column in columns.items():
                        pooled[name] = np.concatenate([pooled.get(name, column[:0]), column])
    write_table(rows, study, table)
    save_state(known, KNOWN_LINKS, stored | {"sets": list(stored)})
