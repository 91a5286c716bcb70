"""How many of the safest links can go unreviewed, by the verdicts on a sample of this file.

The promise: with 95% confidence, at most a given share of the accepted, unchecked links is wrong.
What can be accepted is a *prefix*, the first so many strata of the order that the sample fixed.

Each round bets, stratum by stratum, on finding few errors. By Ville's inequality, that limits the
errors that it missed in all prefixes at once. So the longest prefix that passes is accepted,
whatever the shorter ones do, and the verdicts may decide which links to withhold. Rounds are
combined by the product of their p-values, as Bauer & Köhne do, so a later round may be sized and
aimed by the earlier ones. docs/audit-method.md has the proof.
"""

import math
from dataclasses import dataclass

import numpy as np

from kbrisk.audit.review.plan import NOT_SAMPLED, Plan, allocate
from kbrisk.links.outcomes import Outcome, is_wrong

CONFIDENCE = 0.95
# Of the level. Most samples have one round. Each later one takes its share of what is left.
_FIRST_ROUND, _LATER_ROUND = 0.95, 0.8
# Bets are best against a shortfall of so many standard deviations. More favours short prefixes.
_SHORTFALL, _MOST_AT_STAKE = 3.0, 0.9
# A first round aims at no less than this share of the order, since risks may well be too high.
# The rest is sampled at a lower rate, which is enough for an estimate.
_LEAST_AIM, _BEYOND_AIM = 0.8, 0.2
_ERRORS_TO_AIM = 10
# The standard deviations of bad luck that an advised round must bear. With fewer, it often fails,
# because the prefix that looks best has been lucky.
_CAUTION = 1.5
_Size = int | np.ndarray  # of a round, or a column of such sizes


@dataclass
class Findings:
    """What the verdicts say of each stratum."""

    plan: Plan
    wrong: np.ndarray  # (rounds, strata) the sampled links that were not found right
    missed: np.ndarray  # (rounds, strata) links found wrong that no round up to this one drew
    unchecked: np.ndarray  # (strata,) links that were neither sampled nor checked otherwise

    @classmethod
    def count(
        cls, plan: Plan, band: np.ndarray, sampled_in: np.ndarray, outcome: np.ndarray
    ) -> "Findings":
        """From arrays of shape (links,)."""
        rows = np.flatnonzero((sampled_in != NOT_SAMPLED) | (outcome != Outcome.UNCHECKED))
        stratum, sampled_in, outcome = plan.stratum(band[rows]), sampled_in[rows], outcome[rows]
        unsampled = sampled_in == NOT_SAMPLED
        not_right, wrong = outcome != Outcome.RIGHT, is_wrong(outcome)

        def tally(mask: np.ndarray) -> np.ndarray:
            return np.bincount(stratum[mask], minlength=plan.strata)

        numbers = range(len(plan.rounds))
        return cls(
            plan,
            np.array([tally((sampled_in == n) & not_right) for n in numbers]),
            np.array([tally((unsampled | (sampled_in > n)) & wrong) for n in numbers]),
            plan.sizes - np.bincount(stratum, minlength=plan.strata),
        )


def log_payout(
    errors: np.ndarray, links: np.ndarray, sampled: np.ndarray, stake: np.ndarray
) -> np.ndarray:
    """The log of a payout that keeps a bet fair, if each error found takes `stake` of what is left.

    So many of a stratum's `links` are `errors`. The number found is hypergeometric, and hence a
    sum of independent trials. By Jensen's inequality, the payout that would be fair for a binomial
    of the same mean and variance is not too high. The arguments are broadcast.
    """
    links = np.maximum(links, 1)
    variance_per_mean = (links - errors) * (1 - sampled / links) / np.maximum(links - 1, 1)
    chance = np.maximum(1 - variance_per_mean, 1e-12)
    return -errors * sampled / links * np.log1p(-stake * chance) / chance


def _stake(sampled: np.ndarray, links: np.ndarray, max_error: float) -> np.ndarray:
    """A good stake for a simple sample, against errors at the promised rate."""
    variance = sampled * max_error * (1 - max_error) * (1 - sampled / np.maximum(links, 1))
    return np.minimum(_SHORTFALL / np.sqrt(np.maximum(variance, 1)), _MOST_AT_STAKE)


def _stakes(sampled: np.ndarray, left: np.ndarray, max_error: float) -> np.ndarray:
    """(strata,) for a round that draws `sampled` of the links `left`. No verdict has a say."""
    rate = np.where(left > 0, sampled / np.maximum(left, 1), 1)
    lowest, links = np.minimum.accumulate(rate), left.cumsum()
    aim = np.argmax(lowest * links)  # the prefix about which the round tells most
    stake = _stake(lowest[aim] * links[aim], links[aim], max_error)
    # A further error should add as much to the payout in one stratum as in another.
    worth = lowest[aim] * stake / (1 - stake * max_error)
    return np.minimum(worth / np.maximum(rate + worth * max_error, 1e-12), _MOST_AT_STAKE)


def _worst_spread(
    sampled: np.ndarray, left: np.ndarray, stake: np.ndarray, error_rate: float
) -> np.ndarray:
    """(strata,) about the counts of errors at which one more adds as much to each payout.

    Most strata then have the `error_rate`, and those from which few were drawn have more.
    """
    rate = sampled / np.maximum(left, 1)
    worth = max((rate * stake / (1 - stake * error_rate)).max(), 1e-12)
    errors = np.floor(left * (1 / np.maximum(stake, 1e-12) - rate / worth))
    return np.maximum(np.minimum(errors, left - 1), 0)


def _round_p_values(
    sampled: np.ndarray, left: np.ndarray, wrong: np.ndarray, too_many: np.ndarray, max_error: float
) -> np.ndarray:
    """(prefixes,) one over the least that a round's bets won, if it missed `too_many` errors."""
    stake = _stakes(sampled, left, max_error)
    # The log payout is convex in the errors, so the line through two neighbouring counts lies
    # below it at every count. Any two will do, and those near the worst case lose least.
    error_rate = min((wrong.sum() + too_many[-1]) / max(left.sum(), 1), max_error)
    errors = _worst_spread(sampled, left, stake, error_rate)
    payout, next_payout = log_payout(np.array([errors, errors + 1]), left, sampled, stake)
    slope = next_payout - payout
    won = (payout + slope * (wrong - errors) + wrong * np.log1p(-stake)).cumsum()
    # The missed errors may lie where they add least, so they fill the strata in order of slope.
    order = slope.argsort()
    room = (order <= np.arange(len(left))[:, None]) * (left - sampled)[order]  # (prefixes, strata)
    missed = (too_many[:, None] - (room.cumsum(axis=1) - room)).clip(0, room)
    won += np.where(too_many <= (left - sampled).cumsum(), missed @ slope[order], np.inf)
    return np.exp(-np.maximum(won, 0))


def p_values(findings: Findings, max_error: float) -> np.ndarray:
    """(rounds, prefixes) each round's evidence against a prefix's breaking the promise.

    A round's least value among the prefixes that do break it is a valid p-value.
    """
    plan, too_many = findings.plan, (max_error * findings.unchecked.cumsum()).astype(int) + 1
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
        share = _LATER_ROUND if number else _FIRST_ROUND
        found[number] = share * level / volume
        level *= 1 - share
        volume *= -math.log(found[number])
    return found


def passes(p: np.ndarray) -> np.ndarray:
    """(prefixes,) whether the p-values, (rounds, prefixes), pass at the look after any round."""
    return np.any(p.cumprod(axis=0) <= limits(len(p))[:, None], axis=0)


def accepted_strata(findings: Findings, max_error: float) -> int:
    """How many of the safest strata can be accepted."""
    return int(np.flatnonzero(passes(p_values(findings, max_error))).max(initial=-1)) + 1


def _aimed(plan: Plan, strata: int, size: int, beyond: float) -> np.ndarray:
    """(strata,) a round that draws evenly from the first so many, and less from the rest."""
    room, number = plan.sizes - plan.totals, np.arange(plan.strata)
    # In a later round no stratum needs a link, so each is taken to have one already.
    had = np.full(plan.strata, min(len(plan.rounds), 1))
    return allocate(size, np.maximum(room, 1) * np.where(number < strata, 1, beyond), had, room)


def allocate_first_round(
    plan: Plan, band: np.ndarray, risk: np.ndarray, size: int, max_error: float
) -> np.ndarray:
    """(strata,) a first round, aimed at the longest prefix whose mean risk leaves it a chance."""
    mean = np.bincount(plan.stratum(band), risk).cumsum() / plan.sizes.cumsum()
    # A sample that would find many errors at the promised rate can afford to spread further.
    hopeful = (mean <= max_error * math.sqrt(size * max_error / _ERRORS_TO_AIM)).sum()
    return _aimed(plan, max(hopeful, round(_LEAST_AIM * plan.strata)), size, _BEYOND_AIM)


class _Outlook:
    """What one more round may show. Arrays are (strata,), by the last stratum that it aims at."""

    def __init__(self, findings: Findings, max_error: float) -> None:
        plan, p = findings.plan, p_values(findings, max_error)
        self.max_error = max_error
        self.room = (plan.sizes - plan.totals).cumsum()
        self.unchecked = findings.unchecked.cumsum()
        self.accepted = self.unchecked[passes(p)].max(initial=0)
        self.p_so_far, self.limit = p.prod(axis=0), limits(len(p) + 1)[-1]
        # The errors found and the links checked, as in a simple sample that would be as precise.
        weights, links = plan.sizes / plan.totals, plan.sizes.cumsum()
        self.checked = links**2 / (plan.sizes * weights).cumsum()
        self.errors = (findings.wrong.sum(axis=0) * weights).cumsum() * self.checked / links

    def gain(self, size: _Size) -> np.ndarray:
        """How many more links are accepted if a round of this size passes."""
        return self.unchecked * np.maximum(1 - size / np.maximum(self.room, 1), 0) - self.accepted

    def product(self, size: _Size, caution: float) -> np.ndarray:
        """The p-values' product, if the round finds `caution` standard deviations more errors."""
        # A round shows nothing of a prefix unless it draws from each of its strata.
        drawn = np.minimum(size, self.room) * (np.arange(len(self.room)) < size)
        # The root of a count varies by one half, both in the rounds so far and in the next.
        ratio = drawn / self.checked
        found = (np.sqrt(ratio * (self.errors + 0.5)) + caution * np.sqrt(1 + ratio) / 2) ** 2
        found, stake = np.minimum(found, drawn), _stake(drawn, self.room, self.max_error)
        errors = found + self.max_error * (self.gain(size) + self.accepted)
        won = log_payout(errors, self.room, drawn, stake) + found * np.log1p(-stake)
        return self.p_so_far * np.exp(-np.maximum(won, 0))

    def worthwhile(self, size: _Size, caution: float) -> np.ndarray:
        """A mask of the aims at which a round would spare more checks than it takes."""
        return (self.product(size, caution) <= self.limit) & (self.gain(size) > size)


def allocate_next_round(findings: Findings, size: int, max_error: float) -> np.ndarray:
    """(strata,) a further round, aimed at the longest prefix that it is likely to pass."""
    outlook = _Outlook(findings, max_error)
    for caution in (_CAUTION, 0):
        if (aims := np.flatnonzero(outlook.worthwhile(size, caution))).size:
            break
    else:
        # None is likely, so take the best chance of a gain. Of equal ones, take the longest.
        product = np.where(outlook.gain(size) > 0, outlook.product(size, 0), np.inf)
        aims = np.flatnonzero(product == product.min())
    return _aimed(findings.plan, aims[-1] + 1, size, beyond=1e-9)


def checks_needed(findings: Findings, max_error: float) -> int | None:
    """How many more checks are likely to spare more than that many; None if no number is."""
    size, sizes, most = 25.0, [], findings.unchecked.sum() / 2
    while size < most:
        sizes.append(int(round(size, 1 - int(math.log10(size)))))
        size *= 1.3
    enough = _Outlook(findings, max_error).worthwhile(np.array(sizes, int)[:, None], _CAUTION)
    return next((sizes[row] for row in enough.nonzero()[0]), None)
