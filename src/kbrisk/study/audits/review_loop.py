"""The review loop on sets whose gold is known, round after round, with the gold as reviewer."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.special import logit
from scipy.stats import hypergeom

from kbrisk.audit.review import intervals
from kbrisk.audit.review.alternatives import best_switch
from kbrisk.audit.review.estimating import compare, share_of
from kbrisk.audit.review.sampling import OrderedSample, doubted, first_round, next_round
from kbrisk.io.csv_output import write_table
from kbrisk.io.store import load_state
from kbrisk.links.outcomes import Outcome
from kbrisk.progress import progress
from kbrisk.risk.audit.calibration import Calibration, can_calibrate

KNOWN_LINKS = "known links"  # the kind of file that holds them
_FEW = 60  # links in doubt
_NEARLY_0 = 1e-9


@dataclass
class KnownLinks:
    """One linker's links, judged by a model that never saw them. All fields are (links,)."""

    wrong: np.ndarray
    risk: np.ndarray
    repeat: np.ndarray  # as `sampling.repeats` numbers them
    # Only `switch` needs these. The score is NaN without an alternative.
    alternative_score: np.ndarray = field(default_factory=lambda: np.zeros(0))
    alternative_right: np.ndarray = field(default_factory=lambda: np.zeros(0))
    # Only `covers_difference` needs these: where another linker has another entity, and the right.
    disputed: np.ndarray = field(default_factory=lambda: np.zeros(0))
    other_right: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def with_few_in_doubt(self, seed: int) -> "KnownLinks":
        """The same links, of which only a few are disputed, and a few have an alternative."""
        order = np.random.default_rng(seed).permutation(len(self.wrong))

        def few_of(mask: np.ndarray) -> np.ndarray:
            return np.isin(np.arange(len(mask)), order[mask[order]][:_FEW])

        score = np.where(few_of(self.alternative_score >= 0.2), self.alternative_score, np.nan)
        return replace(self, alternative_score=score, disputed=few_of(self.disputed))

    def draw(self, size: int, seed: int, max_error: float | None = None) -> OrderedSample:
        """A first round, as `kbrisk sample` draws it."""
        return first_round("known", self.risk, np.arange(len(self.risk)), size, seed, max_error)

    def check(self, sample: OrderedSample) -> np.ndarray:
        """Each link's outcome, once the sampled ones are checked."""
        truth = np.where(self.wrong, Outcome.WRONG_ENTITY, Outcome.RIGHT)
        return np.where(sample.sampled, truth, Outcome.UNCHECKED)

    def estimate(self, sample: OrderedSample) -> intervals.Interval:
        """The error rate, by a sample."""
        return share_of(sample, self.wrong, sample.sampled)

    def covers(self, sample: OrderedSample) -> bool:
        """Whether a sample's interval holds the true error rate."""
        _, low, high = self.estimate(sample)
        return bool(low <= self.wrong.mean() <= high)

    def _error_probability(self, sample: OrderedSample) -> np.ndarray:
        """The risks, calibrated by a sample. To learn from it too would take seconds a round."""
        log_odds, drawn = logit(self.risk.clip(_NEARLY_0, 1 - _NEARLY_0)), sample.sampled
        if not can_calibrate(self.wrong[drawn]):
            return np.full(len(log_odds), np.nan)
        line = Calibration.fit(log_odds[drawn], self.wrong[drawn], sample.weights[drawn])
        return line.probability(log_odds)

    def accept(self, sample: OrderedSample, max_error: float) -> tuple[float, bool]:
        """The share of the unchecked links that is accepted, and whether the promise is kept."""
        outcome = self.check(sample)
        withheld = doubted(outcome, self.repeat, self._error_probability(sample), max_error)
        accepted = sample.accepted(outcome, max_error, withheld)
        kept = self.wrong[accepted].sum() <= max_error * accepted.sum()
        return accepted.sum() / (~sample.sampled).sum(), bool(kept)

    def covers_difference(self, sample: OrderedSample) -> float:
        """Whether the comparison with another linker holds the truth; NaN without one."""
        if not self.disputed.any():
            return np.nan
        net = self.other_right[self.disputed].sum() - (~self.wrong[self.disputed]).sum()
        shared = len(self.wrong)
        _, low, high = compare(sample, self.check(sample), shared, self.disputed, self.other_right)
        return float(low <= net / shared <= high)

    def switch(self, sample: OrderedSample) -> tuple[float, bool]:
        """What `apply --auto` adds to the unsampled links' accuracy, and if it keeps its word."""
        outcome = self.check(sample)
        switch = best_switch(sample, outcome, self.alternative_score, self.alternative_right)
        if switch is None:
            return 0.0, True
        gain = self.alternative_right[switch.links].sum() - (~self.wrong[switch.links]).sum()
        return gain / (~sample.sampled).sum(), bool(gain >= switch.least_gain)


def simple_random_width(links: int, errors: int, size: int) -> float:
    """The mean width of the interval in a simple random sample."""
    found = np.arange(size + 1)
    chance = hypergeom.pmf(found, links, errors, size)
    likely = found[chance > 1e-4]
    sizes, sampled, none = np.array([links]), np.array([size]), np.zeros(1)
    limits = np.array([intervals.share(sizes, sampled, np.array([n]), none) for n in likely])
    return float(np.average(limits[:, 2] - limits[:, 1], weights=chance[likely]))


def simple_random_size(links: int, errors: int, width: float) -> int:
    """How large a simple random sample must be for a mean width."""
    too_few, enough = 1, links
    while enough - too_few > 1:
        size = (too_few + enough) // 2
        if simple_random_width(links, errors, size) > width:
            too_few = size
        else:
            enough = size
    return enough


def _one_round(known: KnownLinks, size: int, seed: int, max_error: float) -> dict[str, float]:
    sample, aimed = known.draw(size, seed), known.draw(size, seed, max_error)
    half = known.draw(size // 2, seed, max_error)
    twice = next_round(half, known.risk, known.check(half), size - size // 2, seed, max_error)
    _, low, high = known.estimate(sample)
    accepted, kept = known.accept(aimed, max_error)
    accepted_twice, kept_twice = known.accept(twice, max_error)
    few, (gain, auto_kept) = known.with_few_in_doubt(seed), known.switch(sample)
    return {
        "coverage": known.covers(sample),
        "width": high - low,
        "accepted": accepted,
        "promise_kept": kept,
        "coverage_for_acceptance": known.covers(aimed),
        "promise_kept_for_estimate": known.accept(sample, max_error)[1],
        "coverage_two_rounds": known.covers(twice),
        "accepted_two_rounds": accepted_twice,
        "promise_kept_two_rounds": kept_twice,
        "difference_coverage": known.covers_difference(sample),
        "difference_coverage_for_acceptance": known.covers_difference(aimed),
        "difference_coverage_few": few.covers_difference(aimed),
        "auto_gain": gain,
        "auto_kept": auto_kept,
        "auto_kept_for_acceptance": known.switch(aimed)[1],
        "auto_kept_few": few.switch(aimed)[1],
    }


def simulate(known: KnownLinks, size: int, rounds: int, max_error: float) -> dict[str, float]:
    """The means over many samples of `size` verdicts, beside a simple random sample's."""
    results = [_one_round(known, size, seed, max_error) for seed in range(rounds)]
    means = {name: float(np.mean([result[name] for result in results])) for name in results[0]}
    links, errors = len(known.wrong), int(known.wrong.sum())
    return {
        "links": links,
        "error_rate": errors / links,
        **means,
        "simple_width": simple_random_width(links, errors, size),
        "labels_saved": 1 - size / simple_random_size(links, errors, means["width"]),
    }


def try_review_loop(
    known: Path, size: int, rounds: int, max_error: float, study: str, out: Path
) -> None:
    """Write a row for each stored set that has at least twice `size` links."""
    stored, rows = load_state(known, KNOWN_LINKS), []
    for name in progress(stored["sets"], "sets"):
        links = KnownLinks(**stored[name])
        if len(links.wrong) >= 2 * size:
            about = dict(zip(("family", "linker", "opinions"), name.split(), strict=True))
            settings = {"verdicts": size, "rounds": rounds, "max_error": max_error}
            rows.append(about | settings | simulate(links, size, rounds, max_error))
    write_table(rows, study, out, ["family", "linker", "opinions"])
