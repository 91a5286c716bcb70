"""How many of the safest links can go unreviewed, by the verdicts on a sample of this file.

The promise: with 95% confidence, at most a given share of the accepted, unchecked links is wrong.
What can be accepted is a *prefix*, the first so many bands of the order that the sample fixed.

Each round limits the errors that it missed in all prefixes at once. So the longest prefix that
passes is accepted, whatever the shorter ones do, and the verdicts may decide which links to
withhold. Rounds are combined by the product of their p-values, as Bauer & Köhne do, so a later
round may be sized and aimed by the earlier ones. docs/review-loop.md has the proof.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from kbrisk.audit.review.plan import BANDS, NOT_SAMPLED, Plan, allocate
from kbrisk.links.outcomes import Outcome, is_wrong

CONFIDENCE = 0.95
_FIRST_ROUND = 0.8  # of the level. Each later round takes this share of what is left
_STEEPNESS = 2.0  # of the line. More favours short prefixes, and less the longest
# By the errors that a first round would find at the promised rate: the share of the order that it
# aims at. With few, only a safe prefix can pass. The rest gets less, but enough for an estimate.
_AIMS, _BEYOND_AIM = {20: 0.8, 40: 1.0}, 0.2
# The chances that advice states, each with the standard deviations of bad luck that the round must
# bear. That is more than a normal curve asks, because the prefix that looks best has been lucky.
CHANCES = {"good": 1.3, "even": 0.5}
_ROUNDING = 1e-9
_UP_TO = np.tri(BANDS, dtype=bool)  # (prefixes, bands)


class Advice(NamedTuple):
    """A further round."""

    checks: int
    chance: str  # that links are then accepted: a key of `CHANCES`


@dataclass
class Findings:
    """What the verdicts say of each band."""

    plan: Plan
    wrong: np.ndarray  # (rounds, bands) the sampled links that were not found right
    missed: np.ndarray  # (rounds, bands) links found wrong that no round up to this one drew
    unchecked: np.ndarray  # (bands,) links that were neither sampled nor checked otherwise

    @classmethod
    def count(
        cls, plan: Plan, band: np.ndarray, sampled_in: np.ndarray, outcome: np.ndarray
    ) -> "Findings":
        """From arrays of shape (links,)."""

        def by_band(mask: np.ndarray) -> np.ndarray:
            return np.bincount(band[mask], minlength=BANDS)

        numbers, unsampled = range(len(plan.rounds)), sampled_in == NOT_SAMPLED
        return cls(
            plan,
            np.array([by_band((sampled_in == n) & (outcome != Outcome.RIGHT)) for n in numbers]),
            np.array(
                [by_band((unsampled | (sampled_in > n)) & is_wrong(outcome)) for n in numbers]
            ),
            by_band(unsampled & (outcome == Outcome.UNCHECKED)),
        )


def crossing_chance(start: np.ndarray, slope: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The chance that a Poisson process of rate 1 falls behind a line, by the time `end`.

    It does so if it has had only x events at the time `start + slope * x`. By the ballot theorem,
    that is the first such time with the chance `start / time`. The arguments are broadcast.
    """
    is_positive = start > 0
    start, slope, end = (x[..., None] for x in (np.where(is_positive, start, end + 1), slope, end))
    events = np.arange(int(((end - start) / slope).max(initial=0)) + 2)
    time = start + slope * events
    first = start / time * np.exp(events * np.log(time) - time - gammaln(events + 1))
    return np.where(is_positive, first.sum(axis=-1, where=time <= end + _ROUNDING), 1)


def _slope(end: np.ndarray) -> np.ndarray:
    """Of a line that runs a few standard deviations behind the count of errors until `end`."""
    return 1 + _STEEPNESS / np.sqrt(np.maximum(end, 1))


def _hazard(sampled: np.ndarray, left: np.ndarray) -> np.ndarray:
    """About -log of the chance that an error is missed, if so many are drawn from those `left`."""
    return np.where(left > 0, sampled / (left - (sampled - 1) / 2), 2)


def _round_p_values(
    sampled: np.ndarray, left: np.ndarray, wrong: np.ndarray, too_many: np.ndarray, max_error: float
) -> np.ndarray:
    """(prefixes,) for a round that drew `sampled` of the links `left`, both (strata,)."""
    hazard, undrawn, width = _hazard(sampled, left), left - sampled, BANDS // len(left)
    # The line ends at the errors that the promise allows where the round aimed. No verdict counts.
    aim = np.argmax(np.minimum.accumulate(hazard) * undrawn.cumsum())
    end = max_error * (hazard * undrawn)[: aim + 1].sum() + hazard[: aim + 1].min()
    slope = _slope(end)
    # A stratum's count is fixed, so each error that was drawn left fewer draws for the others.
    found, drawn = wrong.reshape(-1, width).cumsum(axis=1), np.maximum(sampled, 1)[:, None]
    allowance = slope * found + found + xlogy(drawn - found, 1 - found / drawn)
    by_band = np.diff(allowance, axis=1, prepend=0).ravel()
    # (prefixes, bands) the least hazard from the band to the prefix's end.
    least = np.where(_UP_TO, hazard.repeat(width), np.inf)
    least = np.minimum.accumulate(least[:, ::-1], axis=1)[:, ::-1]
    start = least[:, 0] * (too_many - (1 / np.maximum(least, _ROUNDING)) @ by_band)
    return crossing_chance(np.minimum(start, end - slope * wrong.cumsum()), slope, end)


def p_values(findings: Findings, max_error: float) -> np.ndarray:
    """(rounds, prefixes) each round's evidence against a prefix's breaking the promise.

    A round's least value among the prefixes that do break it is a valid p-value.
    """
    plan, too_many = findings.plan, np.floor(max_error * findings.unchecked.cumsum()) + 1
    rounds = zip(plan.sampled, plan.left, findings.wrong, findings.missed, strict=True)
    return np.array(
        [
            _round_p_values(sampled, left, wrong, too_many + missed.cumsum(), max_error)
            for sampled, left, wrong, missed in rounds
        ]
    )


def limits(rounds: int) -> np.ndarray:
    """(rounds,) the product of the p-values so far that passes at the look after each round."""
    found, level, volume = np.empty(rounds), 1 - CONFIDENCE, 1.0
    for number in range(rounds):
        # The chance that independent p-values first cross here is at most `limit * volume`.
        found[number] = _FIRST_ROUND * level / volume
        level *= 1 - _FIRST_ROUND
        volume *= -math.log(found[number])
    return found


def passes(p: np.ndarray) -> np.ndarray:
    """(prefixes,) whether the p-values, (rounds, prefixes), pass at the look after any round."""
    return (p.cumprod(axis=0) <= limits(len(p))[:, None]).any(axis=0)


def accepted_bands(findings: Findings, max_error: float) -> int:
    """How many of the safest bands can be accepted."""
    return int(np.flatnonzero(passes(p_values(findings, max_error))).max(initial=-1)) + 1


def _aimed(plan: Plan, strata: int, size: int, beyond: float) -> np.ndarray:
    """(strata,) a round that draws evenly from the first so many, and less from the rest."""
    room, number = plan.sizes - plan.totals, np.arange(plan.strata)
    # Odd links go to the later strata, since a higher rate counts only if no lower one follows.
    weights = np.maximum(room, 1) / plan.sizes * (1 + 1e-6 * number)
    # In a later round no stratum needs a link, so each is taken to have one already.
    had = np.full(plan.strata, min(len(plan.rounds), 1))
    return allocate(size, weights * np.where(number < strata, 1, beyond), had, room)


def allocate_first_round(plan: Plan, size: int, max_error: float) -> np.ndarray:
    """(strata,) a first round for acceptance."""
    aim = np.interp(size * max_error, list(_AIMS), list(_AIMS.values()))
    return _aimed(plan, round(aim * plan.strata), size, _BEYOND_AIM)


class _Outlook:
    """What one more round may show. Arrays are (strata,), by the last stratum that it aims at."""

    def __init__(self, findings: Findings, max_error: float) -> None:
        plan, p = findings.plan, p_values(findings, max_error)

        def by_stratum(by_band: np.ndarray) -> np.ndarray:
            return by_band.reshape(plan.strata, -1)

        self.max_error = max_error
        self.room = (plan.sizes - plan.totals).cumsum()
        self.unchecked = by_stratum(findings.unchecked).sum(axis=1).cumsum()
        self.accepted = findings.unchecked.cumsum()[passes(p)].max(initial=0)
        self.p_so_far, self.limit = by_stratum(p.prod(axis=0))[:, -1], limits(len(p) + 1)[-1]
        # The errors found and the links checked, as in a simple sample that would be as precise.
        weights, links = plan.sizes / plan.totals, plan.sizes.cumsum()
        self.checked = links**2 / (plan.sizes * weights).cumsum()
        errors = (by_stratum(findings.wrong.sum(axis=0)).sum(axis=1) * weights).cumsum()
        self.errors = errors * self.checked / links

    def gain(self, size: int) -> np.ndarray:
        """How many more links are accepted if a round of this size passes."""
        return self.unchecked * np.maximum(1 - size / np.maximum(self.room, 1), 0) - self.accepted

    def product(self, size: int, caution: float) -> np.ndarray:
        """The p-values' product, if the round finds `caution` standard deviations more errors."""
        strata, drawn = np.arange(1, len(self.room) + 1), np.minimum(size, self.room)
        # The root of a count varies by one half, both in the rounds so far and in the next.
        ratio = drawn / self.checked
        found = (np.sqrt(ratio * (self.errors + 0.5)) + caution * np.sqrt(1 + ratio) / 2) ** 2
        # Each stratum gets a whole number of links, and the lowest rate counts.
        hazard = _hazard(np.maximum(drawn - strata / 2, 0), self.room)
        end = hazard * self.max_error * (self.gain(size) + self.accepted)
        slope = _slope(end)
        return self.p_so_far * crossing_chance(end - slope * np.floor(found), slope, end)

    def worthwhile(self, size: int, caution: float) -> np.ndarray:
        """A mask of the aims at which a round would spare more checks than it takes."""
        return (self.product(size, caution) <= self.limit) & (self.gain(size) > size)


def allocate_next_round(findings: Findings, size: int, max_error: float) -> np.ndarray:
    """(strata,) a further round, aimed at the longest prefix that it is likely to pass."""
    outlook = _Outlook(findings, max_error)
    for caution in (*CHANCES.values(), 0):
        if (aims := np.flatnonzero(outlook.worthwhile(size, caution))).size:
            break
    else:
        # None is likely, so take the best chance of a gain. Of equal ones, take the longest.
        product = np.where(outlook.gain(size) > 0, outlook.product(size, 0), np.inf)
        aims = np.flatnonzero(product == product.min())
    return _aimed(findings.plan, aims[-1] + 1, size, beyond=1e-9)


def advise(findings: Findings, max_error: float) -> Advice | None:
    """The smallest round with the best of the `CHANCES` to spare more checks than it takes."""
    outlook = _Outlook(findings, max_error)
    for chance, caution in CHANCES.items():
        size = 25.0
        while size < findings.unchecked.sum() / 2:
            rounded = int(round(size, 1 - int(math.log10(size))))
            if outlook.worthwhile(rounded, caution).any():
                return Advice(rounded, chance)
            size *= 1.3
    return None
