"""The figures of a report. Every estimate among them comes from a sample, and has an interval."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from kbrisk.audit.findings.causes import Cause, causes_of
from kbrisk.audit.findings.evidence import Evidence
from kbrisk.audit.findings.parts import divisions, thresholds
from kbrisk.audit.report.judgements import Columns
from kbrisk.audit.review.estimating import Estimate
from kbrisk.audit.review.fixes import Group, groups_of
from kbrisk.audit.review.intervals import Interval
from kbrisk.audit.review.state import Review
from kbrisk.links.outcomes import Outcome, is_settled, is_wrong

_UNCHECKED_GROUPS = 100
_RISKIEST = 0.8  # the quantile of risk above which a link counts among the riskiest


@dataclass(frozen=True)
class Part:
    """Some of a file's links, such as those of one type."""

    label: str
    links: int
    riskiest: int  # how many are in the riskiest fifth of the file, before any check
    checked: int  # in the sample, or by any verdict if there is no sample
    checked_wrong: int
    error_rate: Interval | None  # None without a sample, or if it has few of these links


@dataclass(frozen=True)
class Threshold:
    """What would come of dropping the links with worse scores."""

    label: str
    kept: Part
    dropped: Part


@dataclass(frozen=True)
class Report:
    """What a report shows. An `Interval` has `estimate`, `low` and `high`, at 95% confidence."""

    links: int
    checked: int  # by any verdict
    checked_wrong: int
    estimate: Estimate | None  # None without a sample
    causes: list[Cause] = field(repr=False)
    breakdowns: dict[str, list[Part]] = field(repr=False)  # by what divides the links
    thresholds: list[Threshold] = field(repr=False)
    # Those in which an error was found, and the riskiest of those without a verdict:
    groups: list[Group] = field(repr=False)


def _evidence(review: Review) -> Evidence | None:
    outcome, sample = review.verdicts.outcome, review.sample
    is_census = (outcome != Outcome.UNCHECKED).all()
    if not is_settled(outcome[sample.sampled] if sample and not is_census else outcome).any():
        return None
    return Evidence(review.sample_or_census(), outcome) if sample or is_census else None


def report_on(review: Review, judged: Columns, by: Sequence[str] = ()) -> Report:
    """A review's report. `judged` is its ranking, and `by` names any columns to divide it by."""
    links, outcome, evidence = review.links, review.verdicts.outcome, _evidence(review)
    checked = evidence.checked if evidence else is_settled(outcome)
    risk = review.before.risk
    is_riskiest = risk > np.quantile(risk, _RISKIEST)

    def part(label: str, mask: np.ndarray) -> Part:
        masks = mask, mask & is_riskiest, mask & checked, mask & checked & is_wrong(outcome)
        size, riskiest, seen, wrong = (int(own.sum()) for own in masks)
        rate = evidence.error_rate(mask) if evidence else None
        return Part(label, size, riskiest, seen, wrong, rate)

    # A fitted model may have learned from these verdicts, unless it drew their sample.
    is_fair = not review.model.scorer.is_fitted or (
        review.sample and not review.model_may_know_sample
    )
    divided = divisions(links, risk if evidence and is_fair else None, by)
    groups = groups_of(review, np.array(judged["risk"]))
    unchecked = [group for group in groups if not group.checked][:_UNCHECKED_GROUPS]
    return Report(
        len(links),
        int(is_settled(outcome).sum()),
        int(is_wrong(outcome).sum()),
        review.estimate() if evidence else None,
        causes_of(review, evidence.sample if evidence else None),
        {title: [part(*own) for own in parts.items()] for title, parts in divided},
        [
            Threshold(cut, part("kept", own), part("dropped", ~own))
            for cut, own in thresholds(links)
        ],
        [group for group in groups if group.checked_wrong] + unchecked,
    )
