"""The review loop on sets whose gold is known, round after round, with the gold as reviewer.

Columns that end in `_few` keep only a few disputed links and alternatives. The error probabilities
are calibrated by each sample, but do not learn from it.
"""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from scipy.special import logit
from scipy.stats import hypergeom

from kbrisk.audit.findings.evidence import Evidence
from kbrisk.audit.review import intervals
from kbrisk.audit.review.acceptance import accepted_strata, checks_needed
from kbrisk.audit.review.alternatives import best_switch
from kbrisk.audit.review.estimating import compare, share_of
from kbrisk.audit.review.sampling import (
    OrderedSample,
    doubted,
    first_round,
    next_round,
    withholding,
)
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
            return np.bincount(order[mask[order]][:_FEW], minlength=len(mask)) > 0

        score = np.where(few_of(self.alternative_score >= 0.2), self.alternative_score, np.nan)
        return replace(self, alternative_score=score, disputed=few_of(self.disputed))

    @cached_property
    def _designs(self) -> dict[tuple[int, float | None], OrderedSample]:
        """A first round for each size and rate. Another seed changes only the links drawn."""
        return {}

    def draw(self, size: int, seed: int, max_error: float | None = None) -> OrderedSample:
        """A first round, as `kbrisk sample` draws it."""
        if (size, max_error) not in self._designs:
            order = np.arange(len(self.risk))
            self._designs[size, max_error] = first_round("", self.risk, order, size, 0, max_error)
        design = self._designs[size, max_error]
        plan = replace(design.plan, rounds=()).with_round(seed, design.plan.totals)
        return OrderedSample.of(plan, design.band, design.by_place)

    @cached_property
    def _truth(self) -> np.ndarray:
        return np.where(self.wrong, Outcome.WRONG_ENTITY, Outcome.RIGHT)

    def check(self, sample: OrderedSample) -> np.ndarray:
        """Each link's outcome, once the sampled ones are checked."""
        return np.where(sample.sampled, self._truth, Outcome.UNCHECKED)

    def estimate(self, sample: OrderedSample) -> intervals.Interval:
        """The error rate, by a sample."""
        return share_of(sample, self.wrong, sample.sampled)

    def covers(self, sample: OrderedSample) -> bool:
        """Whether a sample's interval holds the true error rate."""
        _, low, high = self.estimate(sample)
        return bool(low <= self.wrong.mean() <= high)

    def covers_kind(self, sample: OrderedSample) -> bool:
        """The same for a rare kind of error, for which every tenth error stands."""
        kind = self.wrong & (self.wrong.cumsum() % 10 == 0)
        _, low, high = share_of(sample, kind, sample.sampled)
        return bool(low <= kind.mean() <= high)

    @cached_property
    def _parts(self) -> list[np.ndarray]:
        """Like a report's: both sides of a threshold, and a tenth of the file."""
        is_dropped, count = self.risk > np.quantile(self.risk, 0.8), len(self.risk)
        return [is_dropped, ~is_dropped, np.arange(count) < count / 10]

    def covers_part(self, sample: OrderedSample, turn: int) -> float:
        """The same for one of the parts, which take turns; NaN if it gets no interval."""
        part = self._parts[turn % len(self._parts)]
        found = Evidence(sample, self.check(sample)).error_rate(part)
        return float(found.low <= self.wrong[part].mean() <= found.high) if found else np.nan

    @cached_property
    def _log_odds(self) -> np.ndarray:
        return logit(self.risk.clip(_NEARLY_0, 1 - _NEARLY_0))

    def _error_probability(self, sample: OrderedSample) -> np.ndarray:
        """The risks, calibrated by a sample. To learn from it too would take seconds a round."""
        log_odds, drawn = self._log_odds, sample.sampled
        if not can_calibrate(self.wrong[drawn]):
            return np.full(len(log_odds), np.nan)
        line = Calibration.fit(log_odds[drawn], self.wrong[drawn], sample.weights[drawn])
        return line.probability(log_odds)

    def review(self, sample: OrderedSample, max_error: float) -> np.ndarray:
        """Each link's outcome, once the sampled ones are checked and the doubted ones withheld."""
        outcome, probability = self.check(sample), self._error_probability(sample)
        return withholding(outcome, doubted(outcome, self.repeat, probability, max_error))

    def accept(
        self, sample: OrderedSample, max_error: float, reviewed: np.ndarray | None = None
    ) -> tuple[float, bool]:
        """The share of the unchecked links that is accepted, and whether the promise is kept."""
        # To withhold links is slow, and can only shorten the prefix.
        if reviewed is None and not accepted_strata(sample.findings(self.check(sample)), max_error):
            return 0.0, True
        outcome = self.review(sample, max_error) if reviewed is None else reviewed
        accepted = sample.accepted(outcome, max_error, outcome == Outcome.UNSURE)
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


def _try_estimate(known: KnownLinks, size: int, seed: int) -> dict[str, float]:
    """What a sample that was drawn for an estimate gives."""
    sample = known.draw(size, seed)
    _, low, high = known.estimate(sample)
    gain, auto_kept = known.switch(sample)
    return {
        "coverage": low <= known.wrong.mean() <= high,
        "width": high - low,
        "kind_coverage": known.covers_kind(sample),
        "part_coverage": known.covers_part(sample, seed),
        "difference_coverage": known.covers_difference(sample),
        "auto_gain": gain,
        "auto_kept": auto_kept,
    }


def _follow_advice(known: KnownLinks, size: int, seed: int, max_error: float) -> dict[str, float]:
    """What a sample accepts and, if that is nothing, what the round that is advised adds."""
    sample = known.draw(size, seed, max_error)
    outcome = known.review(sample, max_error)
    first = last = known.accept(sample, max_error, outcome)
    if checks := None if first[0] else checks_needed(sample.findings(outcome), max_error):
        both = next_round(sample, known.risk, outcome, checks, seed, max_error)
        last = known.accept(both, max_error)
    return {
        "accepted": first[0],
        "any_accepted": first[0] > 0,
        "promise_kept": first[1],
        "advised": checks is not None,
        "advised_checks": checks or np.nan,
        "advice_borne_out": last[0] > 0 if checks else np.nan,
        "accepted_with_advice": last[0],
        "promise_kept_with_advice": last[1],
    }


def _try_two_rounds(known: KnownLinks, size: int, seed: int, max_error: float) -> dict[str, float]:
    """What two rounds of half the size give. The promise must hold at the look after each."""
    half = known.draw(size // 2, seed, max_error)
    outcome = known.review(half, max_error)
    both = next_round(half, known.risk, outcome, size - size // 2, seed, max_error)
    accepted, kept = known.accept(both, max_error)
    return {
        "coverage_two_rounds": known.covers(both),
        "accepted_two_rounds": accepted,
        "promise_kept_two_rounds": kept and known.accept(half, max_error, outcome)[1],
    }


def _try_variants(known: KnownLinks, size: int, seed: int, max_error: float) -> dict[str, float]:
    """The same intervals and promises in harder cases.

    Those are two rounds, a sample that was drawn for the other end, and few links in doubt.
    """
    sample, few = known.draw(size, seed, max_error), known.with_few_in_doubt(seed)
    return {
        **_try_two_rounds(known, size, seed, max_error),
        "promise_kept_for_estimate": known.accept(known.draw(size, seed), max_error)[1],
        "coverage_for_acceptance": known.covers(sample),
        "difference_coverage_for_acceptance": known.covers_difference(sample),
        "difference_coverage_few": few.covers_difference(sample),
        "auto_kept_for_acceptance": known.switch(sample)[1],
        "auto_kept_few": few.switch(sample)[1],
    }


def _means(results: list[dict[str, float]]) -> dict[str, float]:
    """Each figure's mean over the samples that have it."""
    columns = {name: np.array([result[name] for result in results], float) for name in results[0]}
    return {name: np.nan if np.isnan(c).all() else np.nanmean(c) for name, c in columns.items()}


def simulate(
    known: KnownLinks, size: int, rounds: int, max_errors: list[float]
) -> list[dict[str, float]]:
    """For each promised rate, the means over many samples of `size` verdicts.

    The variants take most of the time, so the rates share the `rounds` of those between them.
    """
    means = _means([_try_estimate(known, size, seed) for seed in range(rounds)])
    links, errors = len(known.wrong), int(known.wrong.sum())
    shared = {
        "links": links,
        "error_rate": errors / links,
        **means,
        "simple_width": simple_random_width(links, errors, size),
        "labels_saved": 1 - size / simple_random_size(links, errors, means["width"]),
    }
    rows, each = [], math.ceil(rounds / len(max_errors))
    for number, rate in enumerate(max_errors):
        accepting = [_follow_advice(known, size, seed, rate) for seed in range(rounds)]
        variants = [_try_variants(known, size, number * each + n, rate) for n in range(each)]
        figures = _means(accepting) | {"variant_rounds": each} | _means(variants)
        rows.append({"max_error": rate} | shared | figures)
    return rows


def try_review_loop(
    known: Path,
    size: int,
    rounds: int,
    max_error: float | list[float],
    study: str,
    out: Path,
    cores: int = 1,
) -> None:
    """Write a row for each rate, and each stored set that has at least twice `size` links."""
    stored, rows = load_state(known, KNOWN_LINKS), []
    rates = max_error if isinstance(max_error, list) else [max_error]
    names = [name for name in stored["sets"] if len(stored[name]["wrong"]) >= 2 * size]
    jobs = (delayed(simulate)(KnownLinks(**stored[name]), size, rounds, rates) for name in names)
    results = Parallel(cores, return_as="generator")(jobs)
    for name, own in zip(names, progress(results, "sets", len(names)), strict=True):
        about = dict(zip(("family", "linker", "opinions"), name.split(), strict=True))
        rows += [about | {"verdicts": size, "rounds": rounds} | row for row in own]
    write_table(rows, study, out, ["family", "linker", "opinions", "max_error"])
