"""A file's error rate, its kinds of error, and how it compares with another linker's."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from kbrisk.audit.review import intervals
from kbrisk.audit.review.intervals import Interval
from kbrisk.audit.review.plan import STRATA_TO_ESTIMATE
from kbrisk.audit.review.sampling import Sample
from kbrisk.links.outcomes import Outcome, is_settled, is_wrong

_JOINED = 5  # neighbours, where a sample has more strata than an estimate can use
_KINDS = {
    Outcome.WRONG_ENTITY: "another entity is right",
    Outcome.NO_ENTITY: "no entity is right",
    Outcome.WRONG_SPAN: "the span is wrong",
    Outcome.NOT_A_MENTION: "not a mention",
    Outcome.WRONG: "wrong, with no more said",
}


@dataclass(frozen=True)
class Estimate:
    """How many of a file's links are wrong. `low` and `high` are a 95% interval."""

    links: int
    checked: int  # sampled links that were found right or wrong
    error_rate: float
    low: float
    high: float
    unsettled: int  # sampled links that were skipped or unsure
    checks_to_halve: int  # about how many more would halve the interval
    kinds: dict[str, dict[str, float]]  # by kind of error: its error_rate, low and high
    # Per other linker: its name, the `shared` spans, those `disputed`, and on the shared spans this
    # file's error rate less the other's, as `difference`, `low` and `high`.
    against: list[dict[str, str | int | float]] = field(default_factory=list)
    # If abstentions were checked too: the `recall` with its `low` and `high`, the file's
    # `abstentions`, and how many were `sampled`, are `missed` mentions, and are `unsettled`.
    recall: dict[str, float] | None = None


def share_of(sample: Sample, hits: np.ndarray, settled: np.ndarray) -> Interval:
    """The share of all links that are `hits`. Both masks need only hold for the sampled links."""
    plan = sample.plan
    counts = sample.count(hits & settled), plan.totals - sample.count(settled)
    if plan.strata <= STRATA_TO_ESTIMATE:
        return intervals.share(plan.sizes, plan.totals, *counts)
    # Joined strata count as a simple sample of Kish's effective size.
    weighted = plan.sizes / plan.totals * np.array([plan.totals, plan.sizes, *counts])
    sizes, squares, found, unsettled = weighted.reshape(4, -1, _JOINED).sum(axis=2)
    share = sizes / squares  # of the links, that such a sample draws
    return intervals.share(sizes, share * sizes, share * found, share * unsettled)


def estimate_errors(sample: Sample, outcome: np.ndarray) -> Estimate:
    """What the sampled links' outcomes say of the whole file."""
    plan, settled = sample.plan, is_settled(outcome)
    kinds = {}
    for kind in _KINDS:
        # An error of which no more was said may be of any kind.
        known = settled & ((outcome != Outcome.WRONG) | (kind == Outcome.WRONG))
        shares = share_of(sample, outcome == kind, known)
        if not sample.count(outcome == kind).any():
            shares = shares._replace(estimate=0.0)
        kinds[kind.name.lower()] = dict(zip(("error_rate", "low", "high"), shares, strict=True))
    sampled, checked = int(plan.totals.sum()), int(sample.count(settled).sum())
    return Estimate(
        plan.links,
        checked,
        *share_of(sample, is_wrong(outcome), settled),
        unsettled=sampled - checked,
        checks_to_halve=intervals.checks_to_halve(plan.links, sampled),
        kinds=kinds,
    )


def compare(
    sample: Sample, outcome: np.ndarray, shared: int, disputed: np.ndarray, other_right: np.ndarray
) -> Interval:
    """This file's error rate less another linker's, on the `shared` spans that both linked.

    Only the `disputed` ones, where their entities differ, can make a difference.
    """
    plan = sample.plan
    is_clear = sample.sampled & is_settled(outcome) & (outcome != Outcome.WRONG)
    # 1 where only the other linker is right, and -1 where only this one is.
    values = other_right.astype(float) - (outcome == Outcome.RIGHT)
    # Sampled links that the verdicts do not even list may be disputed ones.
    unlisted = plan.totals - sample.count(sample.sampled)
    unlisted_weights = np.repeat(plan.sizes / plan.totals, unlisted)
    spare = np.flatnonzero(disputed & ~sample.sampled)[: len(unlisted_weights)]
    sampled, weights = sample.sampled, sample.weights
    sampled[spare], weights[spare] = True, np.sort(unlisted_weights)[::-1][: len(spare)]

    def least(sign: int) -> float:
        at_worst = np.where(is_clear, sign * values, -1)
        return intervals.lower_end(at_worst[disputed], sampled[disputed], weights[disputed])

    low, high, seen = least(1) / shared, -least(-1) / shared, disputed & is_clear
    mean = np.average(values[seen], weights=weights[seen]) if seen.any() else 0
    return Interval(float(np.clip(mean * disputed.sum() / shared, low, high)), low, high + 0)


def _comparison(other: dict) -> str:
    name, low, high = other["linker"], other["low"], other["high"]
    verdict = "The sample does not show which is better."
    if low > 0 or high < 0:
        verdict = f"{name} is {'better' if low > 0 else 'worse'} there."
    return (
        f"On the {other['shared']:,} spans that both linked, this file's error rate less {name}'s "
        f"is {100 * other['difference']:+.1f} points ({100 * low:+.1f} to {100 * high:+.1f}). "
        f"{verdict} Spans that only one of them linked are not compared."
    )


def in_words(estimate: Estimate) -> Iterator[str]:
    """The lines of a summary."""
    e = estimate
    if e.checked == e.links:
        yield f"All {e.links:,} links were checked, and {e.error_rate:.1%} are wrong."
    else:
        yield (
            f"About {e.error_rate:.1%} of the {e.links:,} links are wrong (95% interval: "
            f"{e.low:.1%} to {e.high:.1%}), by {e.checked:,} sampled links that were checked."
        )
    for kind, words in _KINDS.items():
        rate, low, high = e.kinds[kind.name.lower()].values()
        if rate:
            yield f"  {words}: {rate:.1%} ({low:.1%} to {high:.1%})"
    if e.unsettled:
        yield (
            f"{e.unsettled:,} sampled links were skipped or unsure. They count as right for the "
            "lower limit, and as wrong for the upper one. Settle them first, and give the "
            "verdicts of every round."
        )
    if e.checks_to_halve:
        once = "Once they are settled, about" if e.unsettled else "About"
        yield f"{once} {e.checks_to_halve:,} more checks would halve the interval."
    yield "Mentions that the linker missed are not counted."
    yield from map(_comparison, e.against)
