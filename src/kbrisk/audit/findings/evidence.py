"""What a sample's verdicts say of any part of its file."""

from dataclasses import dataclass

import numpy as np

from kbrisk.audit.review import intervals
from kbrisk.audit.review.intervals import Interval
from kbrisk.audit.review.sampling import OrderedSample, Sample
from kbrisk.links.outcomes import is_settled, is_wrong

MIN_CHECKED = 5  # sampled links of a part, for an estimate
_EACH_SIDE = 0.025


def _joined(sampled: np.ndarray) -> np.ndarray:
    """(strata,) numbers that join neighbours, from the riskiest down, until each has enough."""
    numbers, number, held = [], 0, 0
    for count in sampled[::-1].tolist():
        numbers.append(number)
        held += count
        if held >= MIN_CHECKED:
            number, held = number + 1, 0
    return np.minimum(numbers[::-1], max(number - 1, 0))


@dataclass
class Evidence:
    """A sample, with the outcome of each link."""

    sample: Sample
    outcome: np.ndarray

    def __post_init__(self) -> None:
        self.checked = self.sample.sampled & is_settled(self.outcome)
        self.wrong = self.checked & is_wrong(self.outcome)

    def error_rate(self, part: np.ndarray) -> Interval | None:
        """The share of a mask of links that is wrong; None if few of them were checked.

        No verdict may have shaped the mask. Unsettled links count against either limit.
        """
        if not part.any() or (self.checked & part).sum() < min(MIN_CHECKED, part.sum()):
            return None
        if isinstance(self.sample, OrderedSample) and not self.sample.sampled[part].all():
            return self._by_strata(self.sample, part)
        return self._without_strata(part)

    def _by_strata(self, sample: OrderedSample, part: np.ndarray) -> Interval:
        """The whole file's kind of interval, over the part's own share of each stratum.

        Strata that are joined count as a simple sample of Kish's effective size.
        """
        stratum = _joined(sample.count(part))[sample.plan.stratum(sample.band[part])]
        weights = (sample.weights * sample.sampled)[part]
        total, squares = (np.bincount(stratum, own) for own in (weights, weights**2))
        size = total**2 / squares
        wrong, unsettled = (
            size * np.bincount(stratum, weights * mask[part]) / total
            for mask in (self.wrong, ~self.checked)
        )
        return intervals.share(np.bincount(stratum), size, wrong, unsettled)

    def _without_strata(self, part: np.ndarray) -> Interval:
        """A wider interval, for when the other links' strata are unknown. A census's is exact."""
        sample, seen = self.sample, self.checked & part
        sampled, weights, plan = sample.sampled, sample.weights, sample.plan
        # Sampled links that the verdicts do not even list may lie in this part.
        unlisted = np.repeat(plan.sizes / plan.totals, plan.totals - sample.count(sampled))
        spare = np.flatnonzero(part & ~sampled)[: len(unlisted)]
        sampled[spare], weights[spare] = True, np.sort(unlisted)[::-1][: len(spare)]

        def least_share(hits: np.ndarray) -> float:
            values = np.where(hits[part], 1.0, -1.0)
            least = intervals.least_sum(values, sampled[part], weights[part], _EACH_SIDE)
            return (1 + least / len(values)) / 2

        rate = float(np.average(self.wrong[seen], weights=weights[seen]))
        if self.checked[part].all():
            return Interval(rate, rate, rate)
        low, high = least_share(self.wrong), 1 - least_share(self.checked & ~self.wrong)
        return Interval(float(np.clip(rate, low, high)), low, high)
