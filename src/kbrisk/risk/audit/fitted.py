"""What `kbrisk fit` learns for one output level, and whether it holds for other links."""

from dataclasses import dataclass

import numpy as np

from kbrisk.io.store import Record, stored
from kbrisk.risk.audit.blend import Weights
from kbrisk.risk.audit.built_in import Baseline
from kbrisk.risk.audit.calibration import Calibration
from kbrisk.risk.audit.drift import differ, effective_size, out_of_range
from kbrisk.risk.audit.learning import Residuals
from kbrisk.risk.audit.scores import ScoreScale

OTHER_RISKS = "the links are unlike those that the model was fitted on"
OTHER_SCALE = "the scores are unlike those that the model was fitted on"


def usual_opinions(baseline: Baseline, rows: np.ndarray) -> int:
    """How many second opinions most of some links have."""
    return int(np.bincount(baseline.pairs.opinion_count[rows]).argmax())


@dataclass
class Fitted(Record, kind="Fitted"):
    """A model for the links of one output level."""

    scale: ScoreScale = stored("score_scale")
    weights: Weights = stored("weights")
    residuals: Residuals = stored("residuals")
    calibration: Calibration | None = stored("calibration")
    uncalibrated: str = stored("why_uncalibrated")  # in words for the user
    # What the links of the fitting were like, checked or not:
    size: float = stored("effective_size")
    log_odds: np.ndarray = stored("built_in_quantiles")  # by the built-in model alone
    opinions: int = stored("opinions")
    # Whether cross-validation, with enough errors, did not show that it beats a random order.
    is_like_chance: bool = stored("like_chance", default=False)
    asked: list[str] | None = stored("asked_models", default=None)  # see `Pairs.asked`

    def is_rescaled(self, baseline: Baseline, rows: np.ndarray) -> bool:
        """Whether the scores of some links are unlike those of the fitting."""
        known, size = self.scale, effective_size(baseline.pairs.doc[rows])
        if self.weights.is_distance and baseline.pairs.higher_is_better:
            return True  # these are turned round already
        return bool(len(known.scores)) and (
            out_of_range(baseline.score[rows], known.scores[0], known.scores[-1])
            or differ(known.scores, self.size, baseline.score[rows], size)
            or differ(known.gaps, self.size, known.gap(baseline.top_two[:, rows]), size)
        )

    def grounds(
        self, baseline: Baseline, rows: np.ndarray, log_odds: np.ndarray
    ) -> Calibration | str:
        """The calibration if it holds for links with those built-in log-odds, or else why not."""
        if (given := usual_opinions(baseline, rows)) != self.opinions:
            return (
                f"the model was fitted with {self.opinions} second opinions, and there are {given}"
            )
        if baseline.pairs.asked != (self.asked or []):
            then, now = (
                " and ".join(own or ["no model"]) for own in (self.asked, baseline.pairs.asked)
            )
            return f"the model was fitted with the opinion of {then}, and there is that of {now}"
        size = effective_size(baseline.pairs.doc[rows])
        if self.calibration and differ(self.log_odds, self.size, log_odds[rows], size):
            more = "riskier" if np.median(log_odds[rows]) > np.median(self.log_odds) else "safer"
            return (
                f"{OTHER_RISKS}: by their names, spans and scores, they look {more}. If it was "
                "fitted on a sheet or a page's export alone, use: kbrisk fit LINKS --verdicts FILE"
            )
        return self.calibration or self.uncalibrated
