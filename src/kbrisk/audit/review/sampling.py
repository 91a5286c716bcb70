"""A sample of one file's links: drawing it, adding to it, and accepting links by it."""

from dataclasses import dataclass, field

import numpy as np

from kbrisk.audit.review import acceptance
from kbrisk.audit.review.intervals import allocate_for_estimate
from kbrisk.audit.review.plan import NOT_SAMPLED, Plan, bands_of, fingerprint, strata_for
from kbrisk.features.pairs import Pairs
from kbrisk.links.outcomes import Outcome, is_wrong


@dataclass
class Sample:
    """The sampled links, as far as they are known. Its arrays are (links,)."""

    plan: Plan
    stratum: np.ndarray  # NOT_SAMPLED for the others
    tries: int = field(default=1, kw_only=True)  # how many separate samples the verdicts show

    @property
    def confidence(self) -> float:
        """Of a promise. Each separate sample had its own chance of making a false one."""
        return max(1 - self.tries * (1 - acceptance.CONFIDENCE), 0)

    @property
    def sampled(self) -> np.ndarray:
        """A mask of the sampled links."""
        return self.stratum != NOT_SAMPLED

    @property
    def weights(self) -> np.ndarray:
        """(links,) each one's stratum's size over its sample's; the greatest if that is unknown."""
        weights = self.plan.sizes / self.plan.totals
        return np.where(self.sampled, weights[self.stratum], weights.max())

    def count(self, mask: np.ndarray) -> np.ndarray:
        """(strata,) how many sampled links are in a mask."""
        return np.bincount(self.stratum[self.sampled & mask], minlength=self.plan.strata)


@dataclass
class OrderedSample(Sample):
    """A sample together with the order that it was drawn from."""

    band: np.ndarray
    sampled_in: np.ndarray  # the round, or NOT_SAMPLED
    # The links' numbers, sorted by document id and span. A draw does not depend on a file's order.
    by_place: np.ndarray

    @classmethod
    def of(cls, plan: Plan, band: np.ndarray, by_place: np.ndarray) -> "OrderedSample":
        """The links that a plan draws."""
        sampled_in = np.empty(len(band), int)
        sampled_in[by_place] = plan.draw(band[by_place])
        stratum = np.where(sampled_in == NOT_SAMPLED, NOT_SAMPLED, plan.stratum(band))
        return cls(plan, stratum, band, sampled_in, by_place)

    @property
    def weights(self) -> np.ndarray:
        """(links,) each one's stratum's size over its sample's."""
        return (self.plan.sizes / self.plan.totals)[self.plan.stratum(self.band)]

    def findings(self, outcome: np.ndarray) -> acceptance.Findings:
        """The links' outcomes, counted by round and stratum."""
        return acceptance.Findings.count(self.plan, self.band, self.sampled_in, outcome)

    def accepted(self, outcome: np.ndarray, max_error: float, doubted: np.ndarray) -> np.ndarray:
        """A mask of the unchecked links that need no review. No `doubted` one is among them."""
        outcome = withholding(outcome, doubted)
        strata = acceptance.accepted_strata(self.findings(outcome), max_error)
        return (
            (self.plan.stratum(self.band) < strata) & ~self.sampled & (outcome == Outcome.UNCHECKED)
        )


def repeats(pairs: Pairs) -> np.ndarray:
    """(links,) a number from 0 that links with the same words and the same entity share."""
    codes = pairs.text.astype(np.int64) * len(pairs.titles) + pairs.entity[pairs.choice]
    return np.unique(codes, return_inverse=True)[1]


def doubted(
    outcome: np.ndarray, repeat: np.ndarray, error_probability: np.ndarray, max_error: float
) -> np.ndarray:
    """A mask of the links that are probably wrong, or whose `repeats` reviewers rejected."""
    rejected = np.bincount(repeat, is_wrong(outcome))[repeat]
    confirmed = np.bincount(repeat, outcome == Outcome.RIGHT)[repeat]
    return (rejected >= np.maximum(confirmed, 1)) | (error_probability > max(0.5, max_error))


def withholding(outcome: np.ndarray, doubted: np.ndarray) -> np.ndarray:
    """The outcomes, with the unchecked links that are `doubted` set to unsure.

    The promise then holds even if all of those are right: they do not count among the accepted
    links, and every error that the sample missed is taken to lie elsewhere.
    """
    return np.where(doubted & (outcome == Outcome.UNCHECKED), Outcome.UNSURE, outcome)


def bands_by_risk(risk: np.ndarray, by_place: np.ndarray) -> np.ndarray:
    """(links,) each link's band. Equal risks are ordered by place."""
    band = np.empty(len(risk), np.uint8)
    band[by_place] = bands_of(risk[by_place])
    return band


def first_round(
    file: str, risk: np.ndarray, by_place: np.ndarray, size: int, seed: int, max_error: float | None
) -> OrderedSample:
    """Fix the order by `risk` and draw: for an estimate or, with `max_error`, for acceptance."""
    band = bands_by_risk(risk, by_place)
    strata = strata_for(size, to_accept=max_error is not None)
    plan = Plan(file, fingerprint(band[by_place].tobytes()), len(risk), strata)
    if max_error is None:
        counts = allocate_for_estimate(plan, band, risk, size)
    else:
        counts = acceptance.allocate_first_round(plan, band, risk, size, max_error)
    return OrderedSample.of(plan.with_round(seed, counts), band, by_place)


def next_round(
    earlier: OrderedSample,
    risk: np.ndarray,
    outcome: np.ndarray,
    size: int,
    seed: int,
    max_error: float | None,
) -> OrderedSample:
    """Draw more from the same order. For acceptance, the outcomes after `withholding` aim it."""
    if max_error is None:
        counts = allocate_for_estimate(earlier.plan, earlier.band, risk, size)
    else:
        counts = acceptance.allocate_next_round(earlier.findings(outcome), size, max_error)
    return OrderedSample.of(earlier.plan.with_round(seed, counts), earlier.band, earlier.by_place)
