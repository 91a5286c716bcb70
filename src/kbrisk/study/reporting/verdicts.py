"""What the evidence shows of each claim.

A claim holds if all of its intervals are above zero, and fails if one is below. The paper's claims
share an error rate of 5%, by Bonferroni's correction. A claim about every source needs none within
itself, as it holds only if each source passes.
"""

import csv
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np

from kbrisk.io.csv_output import write_table
from kbrisk.study.evaluation.outcome import GOLD_IN_CANDIDATES, load_outcomes
from kbrisk.study.evaluation.significance import interval, t_test
from kbrisk.study.reporting.adaptation_tables import AdaptedRuns
from kbrisk.study.reporting.claims import Claim, auroc_claims, study_claims

ALPHA = 0.05
STUDY = "study"  # the variation that changes nothing
_POWER = 0.8


def error_rates(claims: list[Claim]) -> dict[str, float]:
    """The error rate of each interval, by scope."""
    shared = ALPHA / max(1, sum(claim.scope == "paper" for claim in claims))
    return {"paper": shared, "ours": ALPHA, "untestable": ALPHA}


def verdict(intervals: Sequence[tuple[float, float]]) -> str:
    """Judge a claim by the intervals of its differences: holds, fails or inconclusive."""
    if any(high < 0 for _, high in intervals):
        return "fails"
    return "holds" if all(low > 0 for low, _ in intervals) else "inconclusive"


def by_t_test(claim: Claim) -> str:
    """The verdict by the paper's paired t-test over runs, at 0.05; empty if it cannot be made."""
    runs = [difference.ours.runs for difference in claim.differences]
    if np.isnan(p_values := [t_test(own) for own in runs]).all():
        return ""
    signs = [np.sign(own.mean()) * (p < ALPHA) for own, p in zip(runs, p_values, strict=True)]
    return verdict([(sign, sign) for sign in signs])


def judge(claim: Claim, alpha: float) -> dict[str, Any]:
    """A claim's row.

    `paper` is the paper's smallest difference. The other figures are those of the source that
    decides: the one that refutes the claim or the paper's effect, or else the one that is furthest
    from showing the claim.
    """
    intervals = [interval(difference.ours.draws, alpha) for difference in claim.differences]
    lows, highs = np.transpose(intervals)
    paper = np.min([difference.paper for difference in claim.differences])
    refuted = (highs < np.fmax(paper, 0)).any()
    deciding = int(np.argsort(highs if refuted else lows)[0])
    source, ours, _ = claim.differences[deciding]
    low, high = intervals[deciding]
    paper_effect = "ruled_out" if high < paper else "consistent" if high >= paper else ""
    # The true effect at which the interval would be above zero in four studies of five.
    quantile = NormalDist().inv_cdf
    detectable = (high - low) / 2 * (1 + quantile(_POWER) / quantile(1 - alpha / 2))
    return {
        "claim": claim.text,
        "paper": paper,
        "measured": ours.value,
        "verdict": verdict(intervals),
        "low": low,
        "high": high,
        "differences": len(claim.differences),
        "scope": claim.scope,
        "source": source,
        "smallest": min(difference.ours.value for difference in claim.differences),
        "paper_effect": paper_effect if claim.scope == "paper" else "",
        "detectable": detectable,
    }


def _varied_signs(sensitivity: Sequence[Path]) -> dict[str, set[bool]]:
    """By claim, whether its differences are all positive, in each variation of the study."""
    signs = defaultdict(set)
    for path in sensitivity:
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                if row["variation"] != STUDY:
                    signs[row["claim"]].add(float(row["smallest"]) > 0)
    return signs


def judge_claims(
    *,
    evaluations: list[Path],
    on_one_split: list[Path],
    adapted: list[Path],
    labels: list[Path],
    targets: list[str],
    draws: int,
    study: str,
    out: Path,
    sensitivity: Sequence[Path] = (),
    whole_wikipedia: bool = False,
) -> None:
    """Write a verdict on each claim that the study has data for.

    `evaluations` are the folds'. `on_one_split` are those behind Tables 1 and 2, whose runs the
    t-test takes where they have the claim's methods. `targets` names the data set of each file of
    `labels`. `sensitivity` holds that table, or nothing.
    """
    runs = AdaptedRuns(adapted, labels, targets, draws)
    claims = study_claims(load_outcomes(evaluations), runs, whole_wikipedia)
    alpha, varied = error_rates(claims), _varied_signs(sensitivity)
    as_in_paper = {claim.text: claim for claim in auroc_claims(load_outcomes(on_one_split))}
    reachable = {
        claim.text: judge(claim, alpha[claim.scope])
        for claim in auroc_claims(load_outcomes(evaluations, GOLD_IN_CANDIDATES))
    }
    rows = []
    for claim in claims:
        row = judge(claim, alpha[claim.scope])
        signs = varied.get(claim.text)
        row["robust"] = str(signs == {row["smallest"] > 0}).lower() if signs else ""
        row["t_test"] = by_t_test(as_in_paper.get(claim.text, claim))
        for name in ("measured", "verdict"):
            row[f"{name}_{GOLD_IN_CANDIDATES}"] = reachable.get(claim.text, {}).get(name)
        rows.append(row)
    write_table(rows, study, out)
