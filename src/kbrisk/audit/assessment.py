"""Applying a model to links: risks, alternatives, and probabilities where there are grounds."""

import logging
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from kbrisk.audit.built_in import Parts, Scale, sigmoid
from kbrisk.audit.calibration import Calibration
from kbrisk.audit.drift import differ, effective_size, out_of_range
from kbrisk.audit.fitting import TELLS
from kbrisk.audit.learning import Case, Fitted, Odds
from kbrisk.audit.links import ONE_SCORE, VIEWS, Links
from kbrisk.audit.model import Model

if TYPE_CHECKING:
    from kbrisk.audit.format1 import Format1

log = logging.getLogger(__name__)

# An alternative is hopeless below either chance: if the link is wrong, and in all.
_HOPELESS_IF_WRONG, _HOPELESS = 0.05, 0.005
_ENOUGH_TO_COMPARE = 30  # links
_NO_LABELS = "the model was not fitted on checked links of this linker"
_OTHER_SCALE = "the scores are unlike those that the model was fitted on"
_OTHER_RISKS = "the links are unlike those that the model was fitted on"


@dataclass
class Assessment:
    """What a model makes of each link. Arrays are (links,) unless they say otherwise."""

    parts: Parts  # the log-odds of error
    rival_log_odds: np.ndarray  # (pairs,) that it is right if its link is wrong; -inf for no rival
    error_probability: np.ndarray  # NaN where nothing calibrates it
    alternative: np.ndarray  # ids, or None
    alternative_score: np.ndarray  # from 0 to 1, calibrated or not; NaN without an alternative
    alternative_probability: np.ndarray  # that it is the right entity; NaN if that is not known
    calibrations: list[tuple[np.ndarray, Calibration]] = field(default_factory=list)  # with rows
    withheld: dict[str, int] = field(default_factory=dict)  # links without a probability, by cause

    @property
    def risk(self) -> np.ndarray:
        """From 0 to 1, and higher where an error is likelier. It is no probability."""
        return sigmoid(self.parts.total)

    @classmethod
    def blank(cls, links: Links) -> "Assessment":
        """An assessment to be filled in."""
        size = len(links)
        return cls(
            Parts(np.zeros(size), {}),
            rival_log_odds=np.full(len(links.rank), -np.inf),
            error_probability=np.full(size, np.nan),
            alternative=np.full(size, None),
            alternative_score=np.full(size, np.nan),
            alternative_probability=np.full(size, np.nan),
        )

    def put_parts(self, rows: np.ndarray, parts: Parts) -> None:
        """Take the log-odds of some links from `parts`, which covers all."""
        self.parts.base[rows] = parts.base[rows]
        for subject, part in parts.by_subject.items():
            self.parts.by_subject.setdefault(subject, np.zeros(len(part)))[rows] = part[rows]

    def put(self, case: Case, rows: np.ndarray, odds: Odds) -> None:
        """Take some links' odds, and their rivals'."""
        self.put_parts(rows, odds.links)
        own = np.isin(case.rival_row, rows)
        self.rival_log_odds[case.measured.rival_pairs[own]] = odds.rivals.total[own]

    def calibrate(self, rows: np.ndarray, by: Calibration | str) -> None:
        """Give some links their probabilities, or note why they get none."""
        if isinstance(by, str):
            self.withheld[by] = self.withheld.get(by, 0) + len(rows)
        else:
            self.error_probability[rows] = by.probability(self.parts.total[rows])
            self.calibrations.append((rows, by))

    def choose_alternatives(self, links: Links, *, as_released: bool = False) -> None:
        """Find each link's likeliest rival. One without an id of the user's kind is of no use."""
        pairs = links.pairs
        is_rival = np.isfinite(self.rival_log_odds) & ~pairs.predicted
        chance = np.where(is_rival, sigmoid(np.nan_to_num(self.rival_log_odds)), 0)
        chance /= np.maximum(pairs.over_mention(np.add, chance), 1)  # only one can be right
        usable = is_rival & links.ids.astype(bool)
        best = np.lexsort((np.where(usable, -self.rival_log_odds, np.inf), pairs.mention))
        best = best[pairs.offsets[:-1]]
        score, kept = self.risk * chance[best], usable[best]
        if not as_released:
            kept &= (chance[best] >= _HOPELESS_IF_WRONG) & (score >= _HOPELESS)
            self.alternative_probability[kept] = (self.error_probability * chance[best])[kept]
        self.alternative[kept], self.alternative_score[kept] = links.ids[best[kept]], score[kept]


def _rescaled(fitted: Fitted, case: Case, rows: np.ndarray) -> bool:
    """Whether the scores of some links are unlike those of the fitting."""
    known, size = fitted.scale, effective_size(case.links.pairs.doc[rows])
    return bool(len(known.scores)) and (
        out_of_range(case.score[rows], known.scores[0], known.scores[-1])
        or differ(known.scores, fitted.population.size, case.score[rows], size)
        or differ(known.gaps, fitted.population.size, case.gap[rows], size)
    )


def _grounds(fitted: Fitted, case: Case, rows: np.ndarray, start: Odds) -> Calibration | str:
    """The calibration if it holds for some links, or else why it does not."""
    known, heard = fitted.population, int(np.bincount(case.heard[rows]).argmax())
    if heard != known.opinions:
        return f"the model was fitted with {known.opinions} second opinions, and there are {heard}"
    size = effective_size(case.links.pairs.doc[rows])
    if fitted.calibration and differ(known.risks, known.size, start.links.total[rows], size):
        return _OTHER_RISKS
    return fitted.calibration or fitted.uncalibrated


def _own_scale(case: Case, view: str, rows: np.ndarray) -> Scale:
    scale = case.scale(rows)
    if view == ONE_SCORE and scale.weight < -0.3:
        log.warning("The linker's low scores look like its good ones, and are taken as such.")
    return scale


def _assess_format1(model: Model, links: Links, is_own: bool) -> Assessment:
    found = Assessment.blank(links)
    fullest = next(iter(model.views))
    for given in map(str, np.unique(links.views)):
        rows = np.flatnonzero(links.views == given)
        view = next(view for view in VIEWS[given] if view in model.views)
        stored: Format1 = model.views[view]
        parts, of_pairs = stored.judge(links, view)
        found.put_parts(rows, parts)
        own = np.isin(links.pairs.mention, rows)
        found.rival_log_odds[own] = -of_pairs[own]

        # It does not say what it was fitted on, so only its range and its risks can be checked.
        held_out, scores = stored.calibration, stored.score_range()
        size = effective_size(links.pairs.doc[rows])
        grounds: Calibration | str = held_out
        if is_own:
            pass
        elif given != fullest and (model.linker or len(rows) < _ENOUGH_TO_COMPARE):
            grounds = f"the model's own linker gives {TELLS[fullest]}, and this {TELLS[given]}"
        elif scores and out_of_range(links.pairs.score[links.pairs.choice[rows]], *scores):
            grounds = _OTHER_SCALE
        elif differ(held_out.risk, effective_size(held_out.doc), found.risk[rows], size):
            grounds = _OTHER_RISKS
        found.calibrate(rows, grounds)
    found.choose_alternatives(links, as_released=True)
    return found


def assess(model: Model, links: Links, *, is_own: bool = False) -> Assessment:
    """Judge each link in its own view. `is_own` says that the model's own linker made the links."""
    if model.start is None:
        return _assess_format1(model, links, is_own)
    found, case = Assessment.blank(links), Case(model.start, links)
    for view in map(str, np.unique(links.views)):
        rows = np.flatnonzero(links.views == view)
        fitted = model.views.get(view)
        grounds: Calibration | str = _NO_LABELS
        if fitted is None:
            found.put(case, rows, _without_lesson(model, case, view, rows))
            if model.views:
                grounds = f"the model was not fitted on links with {TELLS[view]}"
        else:
            rescaled = not is_own and _rescaled(fitted, case, rows)
            scale = _own_scale(case, view, rows) if rescaled else fitted.scale
            start = case.start(view, scale)
            found.put(case, rows, fitted.lesson.apply(case, start, case.inputs(scale)))
            grounds = _OTHER_SCALE if rescaled else _grounds(fitted, case, rows, start)
            grounds = (is_own and fitted.calibration) or grounds
        found.calibrate(rows, grounds)
    found.choose_alternatives(links)
    return found


def _without_lesson(model: Model, case: Case, view: str, rows: np.ndarray) -> Odds:
    """The odds in a view that the model was not fitted on, with what a poorer view has learned."""
    start = case.start(view, _own_scale(case, view, rows))
    poorer = next((name for name in VIEWS[view] if name in model.views), None)
    if poorer is None:
        return start
    seen = Case(case.built_in, case.links.seen_as(poorer))
    scale = seen.scale(rows)
    plain = seen.start(poorer, scale)
    learned = model.views[poorer].lesson.apply(seen, plain, seen.inputs(scale)).links
    mean = {
        subject: (part + start.links.by_subject.get(subject, 0)) / 2
        for subject, part in learned.by_subject.items()
    }
    return start._replace(links=Parts((learned.base + start.links.base) / 2, mean))
