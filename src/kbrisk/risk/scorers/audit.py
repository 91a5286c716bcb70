"""The model of `kbrisk audit`: the built-in one, with what checked links add to it."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

import kbrisk.risk.metrics  # noqa: F401 (registers the metrics that were appended to it)
from kbrisk.auroc import auroc, beats_chance
from kbrisk.documents import TEST
from kbrisk.features.levels import IN_WORDS, LEVELS, reduced_to, rows_by_level, top_two
from kbrisk.features.pairs import Pairs
from kbrisk.features.table import Column, FeatureTable
from kbrisk.links.stances import Stance
from kbrisk.ranks import quantiles
from kbrisk.risk.audit import calibration
from kbrisk.risk.audit.assessment import Assessment
from kbrisk.risk.audit.blend import Weights
from kbrisk.risk.audit.built_in import SHIPPED, Baseline, BuiltIn
from kbrisk.risk.audit.calibration import Calibration, can_calibrate
from kbrisk.risk.audit.contributions import Contributions
from kbrisk.risk.audit.drift import effective_size
from kbrisk.risk.audit.fitted import OTHER_SCALE, Fitted, usual_opinions
from kbrisk.risk.audit.learning import Learner, LogOdds, Residuals, corrected_links, floored
from kbrisk.risk.audit.repeats import from_repeats, shipped_weights
from kbrisk.risk.audit.scores import ScoreScale
from kbrisk.risk.scorer import RiskScorer

log = logging.getLogger(__name__)

MIN_LABELS = 20  # of one output level, to learn from
_MIN_DOCUMENTS, _BLOCK = 8, 10  # with fewer documents, runs of ten links stand in for them
_WHOLE = 0.95  # a file with this share of the links that were sampled from stands for them all
_LIKE_CHANCE = "On its checked links, this model's order was not clearly better than chance."
_TOO_FEW = f"{calibration.MIN_LINKS} randomly chosen labels with {calibration.MIN_EACH} errors"


@dataclass(kw_only=True)
class AuditScorer(RiskScorer, kind="audit"):
    """Ranks any linker's links, with labels or without.

    It keeps its own copy of the built-in model in `built_in_`, so that a new release leaves its
    results alone. `levels_` holds what labels taught, for each output level.
    """

    needs = ("errors",)

    temperature: float = 0.5  # of the standardised scores that a residual model sees
    # An alternative is left out below either chance: if the link is wrong, and in all.
    min_chance_if_wrong: float = 0.05
    min_chance: float = 0.005

    @classmethod
    def unfitted(cls, built_in: BuiltIn | None = None, **settings: Any) -> Self:
        """The scorer without labels, on the built-in model that ships or on another."""
        scorer = cls(**settings)
        scorer.built_in_, scorer.levels_ = built_in or BuiltIn.load(SHIPPED), {}
        return scorer

    @property
    def labels(self) -> str:
        """The built-in model has also learned from other linkers' errors on other texts."""
        return "validation (and other linkers')"

    @property
    def is_fitted(self) -> bool:
        """Whether it has learned from checked links."""
        return bool(self.levels_)

    def stages(self, train: Pairs, validation: Pairs) -> Iterator[dict[str, Any]]:
        """Correct the shipped model with the validation labels, in one stage."""
        self.built_in_: BuiltIn = BuiltIn.load(SHIPPED)
        self.learn(validation)
        yield {}

    def score(self, pairs: Pairs) -> np.ndarray:
        """(mentions,) risks between 0 and 1."""
        return self.assess(pairs).risk if len(pairs) else np.zeros(0)

    def learn(self, pairs: Pairs, sampled: np.ndarray | None = None) -> None:
        """Learn from the checked links, which are those outside the test split.

        A model is fitted for the level that the linker gives, and for each one that gives less.
        `sampled`, (mentions,), has the chance with which each link was chosen for checking, or NaN.
        Only links with such a chance calibrate, and only the level that they really have.
        """
        self.levels_: dict[str, Fitted] = {}
        given = rows_by_level(pairs)
        for level in LEVELS:
            reduced = reduced_to(pairs, level)
            rows = rows_by_level(reduced).get(level, np.zeros(0, int))
            checked = rows[pairs.split[rows] != TEST]
            if len(checked) >= MIN_LABELS:
                is_given = np.isin(checked, given.get(level, [])).mean() > 0.5
                self.levels_[level] = self.fit_level(reduced, level, sampled if is_given else None)

    def fit_level(self, pairs: Pairs, level: str, sampled: np.ndarray | None) -> Fitted:
        """Learn from the links of one level and, if some are `sampled`, calibrate by those."""
        baseline, rows = Baseline(self.built_in_, pairs), rows_by_level(pairs)[level]
        typical, size = _typical(pairs, rows, sampled)
        scale, weights = baseline.scale(typical), baseline.weights(level, typical)
        table, start = self.start(baseline, scale, weights)
        learner = Learner(table, start, rows, self.seed)
        residuals = Residuals.fit(learner)
        line, why = None, f"few of the model's checked links had {IN_WORDS[level]} and no more"
        is_like_chance = False
        if sampled is not None:
            held_out = learner.cross_validated(_held_out_together(pairs.doc[learner.rows]))
            _report(baseline, level, learner, start.links.total, held_out)
            chance, wrong = sampled[learner.rows], learner.wrong
            # Links that were picked by their risk cannot tell how good a ranking is.
            random = np.isfinite(chance)
            if _can_compare(wrong[random]):
                drawn = learner.rows[random]
                if own := _better_signal(pairs, scale, drawn, held_out[random]):
                    log.warning(f"The model falls back on {_in_words(own)}.")
                    weights, start = own, self.start(baseline, scale, own)[1]
                    residuals.links = learner.fit_links(np.zeros(len(wrong), bool))
                    held_out = start.links.total[learner.rows]
                is_like_chance = not beats_chance(wrong[random], held_out[random])
            line, why = _calibrated(held_out, wrong, chance), f"that takes {_TOO_FEW}"
        if is_like_chance:
            log.warning(_LIKE_CHANCE)
        return Fitted(
            scale,
            weights,
            residuals,
            calibration=line,
            uncalibrated="" if line else why,
            size=size,
            log_odds=quantiles(start.links.total[typical]),
            opinions=usual_opinions(baseline, rows),
            is_like_chance=is_like_chance,
            asked=pairs.asked,
        )

    def start(
        self, baseline: Baseline, scale: ScoreScale, weights: Weights
    ) -> tuple[FeatureTable, LogOdds]:
        """What a residual model works from: its features, and the built-in model's output."""
        return self._table(baseline.table, scale), baseline.log_odds(scale, weights)

    def _table(self, table: FeatureTable, scale: ScoreScale) -> FeatureTable:
        return table.with_scores(scale.standardised(table.pairs.score), self.temperature)

    def assess(self, pairs: Pairs, *, is_own: bool = False) -> Assessment:
        """Judge each link at its own level. `is_own`: the linker of the fitting made the links."""
        found, baseline = Assessment.blank(pairs), Baseline(self.built_in_, pairs)
        for level, rows in rows_by_level(pairs).items():
            if level in self.levels_:
                found.put(pairs, rows, *self._at_fitted_level(baseline, level, rows, is_own))
            else:
                with_what = f"links with {IN_WORDS[level]}" if self.levels_ else None
                why = f"the model was not fitted on {with_what or 'checked links of this linker'}"
                found.put(pairs, rows, self._at_other_level(baseline, level, rows), why)
        found.choose_alternatives(pairs, self.min_chance_if_wrong, self.min_chance)
        return found

    def _at_fitted_level(
        self, baseline: Baseline, level: str, rows: np.ndarray, is_own: bool
    ) -> tuple[LogOdds, Calibration | str]:
        fitted = self.levels_[level]
        if fitted.is_like_chance:
            log.warning(_LIKE_CHANCE)
        if not is_own and fitted.is_rescaled(baseline, rows):
            is_turned = fitted.weights.is_distance and not baseline.pairs.higher_is_better
            weights = fitted.weights if is_turned else _weights(baseline, level, rows)
            table, start = self.start(baseline, baseline.scale(rows), weights)
            return fitted.residuals.apply(table, start), OTHER_SCALE
        table, start = self.start(baseline, fitted.scale, fitted.weights)
        grounds = (is_own and fitted.calibration) or fitted.grounds(
            baseline, rows, start.links.total
        )
        return fitted.residuals.apply(table, start), grounds

    def _at_other_level(self, baseline: Baseline, level: str, rows: np.ndarray) -> LogOdds:
        """The built-in model's log-odds, averaged with those of any poorer level that is fitted."""
        links, candidates = baseline.log_odds(baseline.scale(rows), _weights(baseline, level, rows))
        if poorer := next((name for name in LEVELS[level] if name in self.levels_), None):
            reduced = Baseline(self.built_in_, reduced_to(baseline.pairs, poorer))
            table, start = self.start(reduced, reduced.scale(rows), reduced.weights(poorer, rows))
            learned = corrected_links(self.levels_[poorer].residuals.links, table, start)
            both = learned.plus(links.by_group)
            halves = {group: part / 2 for group, part in both.by_group.items()}
            links = Contributions((learned.base + links.base) / 2, halves)
        return LogOdds(links, candidates)

    def with_verdicts(
        self,
        pairs: Pairs,
        before: Assessment,
        sampled: np.ndarray,
        repeat_weights: Mapping[str, float] | None = None,
    ) -> Assessment:
        """An assessment, corrected by verdicts on those very pairs. `sampled` is as for `learn`.

        `repeat_weights` take the place of those that ship.
        """
        every, start = np.arange(len(pairs)), floored(before.log_odds, pairs.competing)
        # Verdicts can show which of the other linkers to believe.
        stances = {
            f"linker {number} {stance.name}": (own == stance)[pairs.mention]
            for number, own in enumerate(pairs.stances.T)
            for stance in (Stance.SAME, Stance.OTHER, Stance.NO_SPAN)
        }
        table = FeatureTable(replace(pairs, metrics=pairs.metrics | stances))
        table = self._table(table, scale := ScoreScale.of(top_two(pairs)))
        drawn = np.flatnonzero(np.isfinite(sampled) & (pairs.split != TEST))
        own = _better_signal(pairs, scale, drawn, start.links.total[drawn])
        # A residual model can give a signal more weight, but hardly turn it round.
        if own and own.is_distance:
            log.warning("The verdicts show that low scores are the good ones: give --scores lower.")
            turned = {"confidence": _by_signal(pairs, scale, own)}
            start = start._replace(links=Contributions(start.links.base, turned))
        more = [Column(name, "opinions") for name in stances]
        learner = Learner(table, start, every, self.seed, more)
        repeats, line = from_repeats(pairs, repeat_weights or shipped_weights()), None
        if can_calibrate(learner.wrong[np.isfinite(sampled[learner.rows])]):
            # The unchecked links share documents with the checked, so single links are held out.
            held_out = learner.cross_validated(np.arange(len(learner.rows)))
            held_out += repeats.total[learner.rows]
            line = _calibrated(held_out, learner.wrong, sampled[learner.rows])
        why = (
            f"that takes verdicts on {calibration.MIN_LINKS} links that kbrisk sample drew, with "
            f"{calibration.MIN_EACH} errors"
        )
        found, learned = Assessment.blank(pairs), Residuals.fit(learner).apply(table, start)
        learned = learned._replace(links=learned.links.plus(repeats.by_group))
        found.put(pairs, every, learned, line or why)
        found.choose_alternatives(pairs, self.min_chance_if_wrong, self.min_chance)
        return found


def _weights(baseline: Baseline, level: str, rows: np.ndarray) -> Weights:
    weights = baseline.weights(level, rows)
    if weights.score < 0:
        log.warning(
            "The linker's low scores look like its good ones, and are taken as such. "
            "If they are not, give --scores higher."
        )
    return weights


def _typical(
    pairs: Pairs, rows: np.ndarray, sampled: np.ndarray | None
) -> tuple[np.ndarray, float]:
    """Those of `rows` that stand for the linker's links, and their effective size.

    In a sample's own file those are the sampled links, some of which count many times.
    """
    is_part = sampled is not None and len(sampled) < _WHOLE * np.nansum(1 / sampled)
    if sampled is None or not is_part or np.isnan(sampled[rows]).all():
        return rows, effective_size(pairs.doc[rows])
    drawn = rows[np.isfinite(sampled[rows])]
    weight = sampled[drawn].max() / sampled[drawn]
    times = np.ceil(10 * weight).astype(int) if np.ptp(weight) else 1
    return np.repeat(drawn, times), effective_size(pairs.doc[drawn], weight)


def _held_out_together(doc: np.ndarray) -> np.ndarray:
    documents, group = np.unique(doc, return_inverse=True)
    return group if len(documents) >= _MIN_DOCUMENTS else np.arange(len(doc)) // _BLOCK


def _calibrated(log_odds: np.ndarray, wrong: np.ndarray, chance: np.ndarray) -> Calibration | None:
    used = np.isfinite(chance)
    if not can_calibrate(wrong[used]):
        return None
    return Calibration.fit(log_odds[used], wrong[used], 1 / chance[used])


def _can_compare(wrong: np.ndarray) -> bool:
    """Whether there are enough errors and right links for an AUROC to mean something."""
    return min(wrong.sum(), (~wrong).sum()) >= calibration.MIN_EACH


def _by_signal(pairs: Pairs, scale: ScoreScale, weights: Weights) -> np.ndarray:
    return weights.of_signal(*scale.doubts(top_two(pairs)), pairs.opinion_count > 0)


def _better_signal(
    pairs: Pairs, scale: ScoreScale, drawn: np.ndarray, risk: np.ndarray
) -> Weights | None:
    """The weights of the linker's own signal alone, if that beats both chance and `risk`.

    `drawn` numbers checked links that were chosen at random, and `risk` is theirs. A score is
    tried as a distance only if neither the user nor the file has settled its direction.
    """
    wrong = pairs.wrong[drawn]
    if not _can_compare(wrong):
        return None
    signals = [Weights(0, 0, 1, 1, 0, answers=False), Weights(0, 0, 0, 0, 1, answers=False)]
    if not pairs.higher_is_better:
        signals.append(Weights(0, 0, -1, -1, 0, answers=False))
    risks = [_by_signal(pairs, scale, weights)[drawn] for weights in signals]
    best = int(np.argmax([auroc(wrong, own) for own in risks]))
    is_better = auroc(wrong, risks[best]) > auroc(wrong, risk) and beats_chance(wrong, risks[best])
    return signals[best] if is_better else None


def _in_words(signal: Weights) -> str:
    name = "top-two gap" if signal.gap else "score" + ", in which low is good" * signal.is_distance
    return f"the linker's own {name}, which ranks these links better"


def _report(
    baseline: Baseline, level: str, learner: Learner, start: np.ndarray, held_out: np.ndarray
) -> None:
    """Say how well the model ranks the checked links, beside what needs no labels."""
    rows, wrong = learner.rows, learner.wrong
    if not _can_compare(wrong):
        return
    others = {
        "the model without labels": start[rows],
        "the linker's top-two gap": -np.subtract(*baseline.top_two[:, rows]),
        "the linker's own score": -baseline.score[rows],
    }
    given = {name: risk for name, risk in others.items() if not np.isnan(risk).any()}
    beside = ", ".join(f"{auroc(wrong, risk):.3f} for {name}" for name, risk in given.items())
    log.info(
        f"Cross-validated AUROC on the {len(rows):,} checked links with {IN_WORDS[level]}: "
        f"{auroc(wrong, held_out):.3f}, against {beside}."
    )
