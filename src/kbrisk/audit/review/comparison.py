"""How many more right and wrong links a new output has than an old one, by their differences."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from kbrisk.audit.review import intervals
from kbrisk.audit.review.plan import NOT_SAMPLED, Plan
from kbrisk.audit.review.sample_files import OF_DIFFERENCES, unrelated_seed
from kbrisk.links.differences import NO_LINK, Differences
from kbrisk.links.outcomes import Outcome, is_wrong

_KEPT, _PRINTED = 50, 10  # of the commonest changes
_WORDS = 60  # characters of a mention that are printed


@dataclass(frozen=True)
class Comparison:
    """The new file's count of links less the old one's."""

    differing: int  # mentions
    checked: int  # sampled ones at which both files are known to be right or wrong
    # Each of these has the `difference`, and `low` and `high` for a 95% interval.
    right: dict[str, int]
    wrong: dict[str, int]
    net: dict[str, int]  # right minus wrong
    unsettled: int  # the other sampled mentions
    added: int
    dropped: int
    changed: int
    changes: list[dict[str, Any]]  # the commonest: `mention`, `old`, `new` and `count`

    @property
    def is_worse(self) -> bool:
        """Whether the new file is shown to be worse."""
        return self.net["high"] < 0


class Gains(NamedTuple):
    """What is known of the right links that each difference adds. Arrays are (differences,)."""

    least: np.ndarray  # -1, 0 or 1
    most: np.ndarray
    more_links: np.ndarray  # 1 for an added link, and -1 for a dropped one
    is_checked: np.ndarray  # whether anything is known

    @classmethod
    def of(cls, differences: Differences, outcome: np.ndarray) -> Self:
        """The gains, by the outcome of each of the differences' links."""

        def limits(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            own = np.where(rows == NO_LINK, Outcome.WRONG, outcome[rows])
            return (own == Outcome.RIGHT).astype(int), (~is_wrong(own)).astype(int)

        (old_least, old_most), (new_least, new_most) = map(
            limits, (differences.old, differences.new)
        )
        least, most = new_least - old_most, new_most - old_least
        more_links = differences.added.astype(int) - differences.dropped
        return cls(least, most, more_links, most - least < 1 + differences.changed)


def with_round(earlier: Plan | None, name: str, count: int, size: int, seed: int) -> Plan:
    """The plan of a simple random sample of `count` differences, which have the fingerprint `name`.

    The draw is unrelated to that for any other two files. A new version may have been mended
    where the last sample found errors, so those places cannot stand for the rest again.
    """
    plan = earlier or Plan(name, OF_DIFFERENCES, count, strata=1)
    return plan.with_round(unrelated_seed(seed, name), np.array([size]))


def sampled_by(plan: Plan | None, count: int) -> np.ndarray:
    """(differences,) whether a plan draws each."""
    return plan.draw(np.zeros(count, int)) != NOT_SAMPLED if plan else np.zeros(count, bool)


def _right_gained(gains: Gains, sampled: np.ndarray) -> tuple[int, int, int]:
    """The estimate and its limits. What is unsettled counts against each limit."""
    certain = int(gains.least.sum()), int(gains.most.sum())
    if certain[0] == certain[1]:
        return certain[0], *certain
    weights = np.full(len(sampled), len(sampled) / sampled.sum())
    # Moving the dropped links' gains up by one, or the added ones' down, gives both the same range.
    # The interval then does not pay for the chance in how many of each were drawn. Taking the mean
    # of both ways treats the two files alike.
    shifts = (gains.more_links < 0).astype(int), -(gains.more_links > 0).astype(int)

    def lower_end(values: np.ndarray, sign: int) -> int:
        ends = (
            intervals.lower_end(sign * (values + shift), sampled, weights) - sign * shift.sum()
            for shift in shifts
        )
        return math.ceil(sum(ends) / 2)

    low, high = np.clip([lower_end(gains.least, 1), -lower_end(gains.most, -1)], *certain).tolist()
    seen, net = sampled & gains.is_checked, gains.least + gains.most - gains.more_links
    total = net[seen].mean() * len(net) if seen.any() else 0
    return min(max(round((total + gains.more_links.sum()) / 2), low), high), low, high


def changes_in_counts(gains: Gains, sampled: np.ndarray) -> dict[str, dict[str, int]]:
    """A comparison's `right`, `wrong` and `net`.

    The change in the number of links is known, so the first gives the others, and their three
    intervals hold or fail together.
    """
    (right, low, high), more = _right_gained(gains, sampled), int(gains.more_links.sum())
    figures = {
        "right": (right, low, high),
        "wrong": (more - right, more - high, more - low),
        "net": (2 * right - more, 2 * low - more, 2 * high - more),
    }
    keys = "difference", "low", "high"
    return {name: dict(zip(keys, own, strict=True)) for name, own in figures.items()}


def comparison_of(differences: Differences, gains: Gains, sampled: np.ndarray) -> Comparison:
    """What the `sampled` differences say of all of them."""
    checked = int((sampled & (gains.least == gains.most)).sum())
    return Comparison(
        len(differences),
        checked,
        **changes_in_counts(gains, sampled),
        unsettled=int(sampled.sum()) - checked,
        added=int(differences.added.sum()),
        dropped=int(differences.dropped.sum()),
        changed=int(differences.changed.sum()),
        changes=differences.commonest(_KEPT),
    )


def differences_in_words(differences: Differences, old: str, new: str) -> Iterator[str]:
    """The lines that say where two files differ, and list the changes that repeat."""
    d, links = differences, differences.links
    if not len(d):
        yield f"{new} has the same links as {old}."
        return
    yield (
        f"The files differ on {len(d):,} mentions: {new} adds {d.added.sum():,} links, drops "
        f"{d.dropped.sum():,}, and has another entity for {d.changed.sum():,}."
    )
    named = (links.names[entity] for entity in links.entity[links.offsets[:-1]].tolist())
    names = dict(zip((mention.entity for mention in links.mentions), named, strict=True))

    def entity(id: str | None) -> str:
        return "no link" if id is None else id if names[id] in (None, id) else f"{id} ({names[id]})"

    yield "The commonest changes:"
    for mention, before, after, count in (change.values() for change in d.commonest(_PRINTED)):
        words = mention if len(mention) <= _WORDS else mention[:_WORDS] + "…"
        yield f"  {count:,} × {words!r}: {entity(before)} → {entity(after)}"


def in_words(comparison: Comparison, old: str, new: str) -> Iterator[str]:
    """The lines that say which file is better."""
    c = comparison
    if not c.differing:
        return
    if c.checked == c.differing:
        yield f"All {c.differing:,} were checked. From {old} to {new}:"
    else:
        yield f"By {c.checked:,} sampled mentions that were checked, from {old} to {new}:"
    for words, own in (("right links", c.right), ("wrong links", c.wrong), ("net", c.net)):
        limits = f" (95% interval: {own['low']:+,} to {own['high']:+,})"
        yield f"  {words}: {own['difference']:+,}" + limits * (own["low"] < own["high"])
    if c.unsettled:
        yield (
            f"{c.unsettled:,} sampled mentions were skipped or unsure, or only one of their two "
            "entities was rejected. They widen the intervals. Settle them, and give the verdicts "
            "of every round."
        )
    if c.is_worse or c.net["low"] > 0:
        yield f"{new} is {'worse' if c.is_worse else 'better'}, in right links minus wrong ones."
    elif c.net["low"] == c.net["high"]:
        yield "The two are equally good, in right links minus wrong ones."
    else:
        yield "The verdicts do not show which is better."
