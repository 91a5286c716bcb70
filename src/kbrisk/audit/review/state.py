"""One file's links with all that its reviewers have said, which each command of the loop needs."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from kbrisk.audit.fitting import taught_scorer
from kbrisk.audit.model import Model
from kbrisk.audit.report.judgements import is_obsolete
from kbrisk.audit.review import acceptance, estimating, recall, sampling
from kbrisk.audit.review.estimating import Estimate
from kbrisk.audit.review.plan import Plan, fingerprint
from kbrisk.audit.review.sample_files import (
    by_place,
    file_fingerprint,
    find_sample,
    is_drawn_from,
    require_order,
    unrelated_seed,
)
from kbrisk.audit.review.sampling import OrderedSample, Sample
from kbrisk.datasets.formats import Input
from kbrisk.errors import InputError
from kbrisk.features.measure import with_labels
from kbrisk.features.pairs import Pairs
from kbrisk.links.outcomes import Outcome, is_settled
from kbrisk.links.stances import Stance
from kbrisk.links.table import Links
from kbrisk.links.unlinked import split_unlinked
from kbrisk.links.verdicts import Verdicts, read_verdicts, verdicts_in
from kbrisk.risk.audit.assessment import Assessment

log = logging.getLogger(__name__)

OTHER_MODEL = (
    "the sample was not drawn with this model, which may have been fitted on it. Leave out "
    "--model, or give the --model and --against that it was drawn with."
)
_TOO_FEW_TO_TELL = 100  # sampled links
_MIN_SETTLED = 0.9  # of a sample, for it to calibrate


class Review:
    """The state of a file's review. Making one refuses verdicts that are about something else."""

    def __init__(
        self,
        model: Model,
        links: Links,
        files: list[Input],
        other_orders: Callable[[], list[np.ndarray]] = list,
    ) -> None:
        """`other_orders` gives risks, other than the model's, that may have ordered a sheet."""

        def orders() -> Iterator[np.ndarray]:
            yield from self._own_orders()
            yield from other_orders()

        self.model, self.links, self.has_verdicts = model, links, bool(files)
        of_links, self.unlinked = split_unlinked(files, links)
        self.verdicts = read_verdicts(links, of_links)
        self.sample = (
            find_sample(files, self.verdicts, links, self._file, orders()) if files else None
        )

    @cached_property
    def _file(self) -> str:
        return file_fingerprint(self.links)

    @cached_property
    def pairs(self) -> Pairs:
        """The links' features. No verdict is among them."""
        return self.model.pairs(self.links)

    @cached_property
    def before(self) -> Assessment:
        """What the model makes of the links without any of the verdicts."""
        return self.model.scorer.assess(self.pairs)

    @cached_property
    def _taught(self) -> Assessment:
        """The same, with what verdicts on other documents teach."""
        scorer = taught_scorer(self.model, self.verdicts.files)
        return scorer.assess(self.pairs) if scorer else self.before

    def _learned(self, verdicts: Verdicts, probability: np.ndarray) -> Assessment:
        if not is_settled(verdicts.outcome).any():
            return self._taught
        labelled = with_labels(self.pairs, self.links, verdicts)
        return self.model.scorer.with_verdicts(labelled, self._taught, probability)

    def _own_orders(self) -> Iterator[np.ndarray]:
        """The risks by which this model drew a sample: without verdicts, or with earlier ones."""
        yield self.before.risk
        earlier = [
            placed
            for placed in self.verdicts.files
            if not any(is_drawn_from(label, self._file) for _, label in placed.labels)
        ]
        if earlier:
            unsampled = np.full(len(self.links), np.nan)
            yield self._learned(verdicts_in(self.links, earlier), unsampled).risk

    @cached_property
    def model_may_know_sample(self) -> bool:
        """Whether a fitted model is not the one that the sample was drawn with.

        It may then have learned from these very verdicts, which would flatter it.
        """
        if not self.model.scorer.is_fitted or self.sample is None:
            return False
        order = by_place(self.links)
        bands = (sampling.bands_by_risk(risk, order) for risk in self._own_orders())
        return self.sample.plan.order not in (fingerprint(band[order].tobytes()) for band in bands)

    @cached_property
    def after(self) -> Assessment:
        """What the model makes of the links once it has learned from the verdicts."""
        outcome = self.verdicts.outcome
        probability = np.full(len(outcome), np.nan)
        if self.model_may_know_sample:
            log.warning(f"The verdicts calibrate nothing: {OTHER_MODEL}")
        elif sample := self.sample:
            # Reviewers skip the hard links, so the rest of a sample with many gaps is not random.
            sampled, plan = sample.sampled, sample.plan
            if is_settled(outcome[sampled]).sum() >= _MIN_SETTLED * plan.totals.sum():
                probability[sampled] = (plan.totals / plan.sizes)[sample.stratum[sampled]]
            else:
                log.warning(
                    "Too many sampled links are skipped or unsure to calibrate by the rest."
                )
        return self._learned(self.verdicts, probability)

    def draw(self, size: int, seed: int, max_error: float | None) -> OrderedSample:
        """A first sample or, if the verdicts are from one, that with another round."""
        links, earlier, file = self.links, self.sample, self._file
        # A version that was corrected where a sample found errors must not be sampled there again.
        seed = unrelated_seed(seed, file)
        left = len(links) - (int(earlier.plan.totals.sum()) if earlier else 0)
        if size > left:
            which = "links that are not sampled yet" if earlier else "links"
            raise InputError(f"--size is {size:,}, but the file has only {left:,} {which}.")
        if earlier:
            outcome = self.verdicts.outcome
            if max_error is not None:
                outcome = sampling.withholding(outcome, self._doubted(max_error))
            risk = self.before.risk
            return sampling.next_round(require_order(earlier), risk, outcome, size, seed, max_error)
        # Verdicts that precede the draw may shape its order.
        risk = self.after.risk
        return sampling.first_round(file, risk, by_place(links), size, seed, max_error)

    def sample_or_census(self) -> Sample:
        """The links that estimates rest on: all if all were checked, or else the sampled ones."""
        count, outcome = len(self.links), self.verdicts.outcome
        sample = self.sample
        if (outcome != Outcome.UNCHECKED).all():
            plan = Plan(fingerprint(b""), fingerprint(b""), count, strata=1)
            return Sample(plan.with_round(0, np.array([count])), np.zeros(count, int))
        if sample is None:
            self.verdicts.require_any(self.links)
            if drawn := [e.file for e in self.verdicts.entries if e.mention.extra.get("drawn")]:
                raise InputError(
                    f"{drawn[0]}: was drawn from another file, with other spans or entities. Only "
                    "a sample of this file supports an estimate. Draw one with kbrisk sample and "
                    "these --verdicts, which it takes over."
                )
            raise InputError(
                "None of the verdicts is on a sampled link. Links that were picked by risk or by "
                "hand say nothing of how many others are wrong. Draw some with kbrisk sample."
            )
        if others := (is_settled(outcome) & ~sample.sampled).sum():
            log.info(
                f"{others:,} checked links were not sampled, and do not count for the estimate."
            )
        return sample

    def estimate(self) -> Estimate:
        """The file's error rate, and its difference from each other linker's."""
        sample, outcome = self.sample_or_census(), self.verdicts.outcome
        if not is_settled(outcome[sample.sampled]).any():
            raise InputError(
                'No sampled link has a verdict yet. Add "gold" to each, or use the page.'
            )
        estimate = estimating.estimate_errors(sample, outcome)
        for other in self.links.opinions:
            disputed = other.stance == Stance.OTHER
            shared = int((disputed | (other.stance == Stance.SAME)).sum())
            if not shared:
                log.warning(f"{other.name} linked none of the same spans, and is not compared.")
                continue
            theirs_right = self.verdicts.is_gold(np.arange(len(outcome)), other.keys)
            difference, low, high = estimating.compare(
                sample, outcome, shared, disputed, theirs_right
            )
            estimate.against.append(
                {
                    "linker": other.name,
                    "shared": shared,
                    "disputed": int(disputed.sum()),
                    "difference": difference,
                    "low": low,
                    "high": high,
                }
            )
        found = recall.recall_of(sample, outcome, self.links.documents, self.unlinked)
        return replace(estimate, recall=found)

    def _doubted(self, max_error: float) -> np.ndarray:
        repeat, probability = sampling.repeats(self.pairs), self.after.error_probability
        doubted = sampling.doubted(self.verdicts.outcome, repeat, probability, max_error)
        return doubted | is_obsolete(self.links)

    def accepted(self, max_error: float) -> np.ndarray:
        """A mask of the links that need no review: found right, or covered by the promise."""
        outcome, promised = self.verdicts.outcome, f"{100 * max_error:g}%"
        right = (outcome == Outcome.RIGHT) & ~is_obsolete(self.links)
        unchecked = (outcome == Outcome.UNCHECKED).sum()
        if not unchecked:
            return right
        if self.sample is None:
            log.warning(
                "No unchecked link is accepted: only a sample of this file can support a promise. "
                f"Draw one with kbrisk sample --max-error {max_error:g}, check it, and give it "
                "with --verdicts."
            )
            return right
        sample, doubted = require_order(self.sample), self._doubted(max_error)
        accepted = sample.accepted(outcome, max_error, doubted)
        if unsettled := (sample.sampled & ~is_settled(outcome)).sum():
            log.warning(f"{unsettled:,} sampled links were skipped or unsure, and count as wrong.")
        if accepted.any():
            log.info(
                f"Accepted {accepted.sum():,} of the {unchecked:,} unchecked links. With "
                f"{sample.confidence:.0%} confidence, at most {promised} of those are wrong, "
                "if the verdicts are right. This holds for this file only."
            )
        else:
            findings = sample.findings(sampling.withholding(outcome, doubted))
            log.warning(
                f"No unchecked link can be accepted at {promised} errors. "
                + _what_it_would_take(findings, max_error)
            )
        return accepted | right


def _what_it_would_take(findings: acceptance.Findings, max_error: float) -> str:
    if findings.plan.strata == 1:
        return f"Draw a new sample of a few hundred, with kbrisk sample --max-error {max_error:g}."
    checks = acceptance.checks_needed(findings, max_error)
    if checks is None and findings.plan.totals.sum() < _TOO_FEW_TO_TELL:
        return (
            f"It would take at least about {_TOO_FEW_TO_TELL} more checks, and so few do not tell "
            f"how many: kbrisk sample with --size {2 * _TOO_FEW_TO_TELL} --max-error "
            f"{max_error:g} and these --verdicts."
        )
    if checks is None:
        return (
            "No further round can be counted on to spare more checks than it takes. Allow more "
            "errors, or check the links themselves."
        )
    return (
        f"It would take about {checks:,} more checks, if errors go on as so far: kbrisk sample "
        f"with --size {checks} --max-error {max_error:g} and these --verdicts."
    )
