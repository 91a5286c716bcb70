"""Models of format 1: a kbrisk_plus for each output level, which knows no second opinions."""

import logging
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from kbrisk.features.levels import (
    ALL_SCORES,
    IN_WORDS,
    LEVELS,
    RANKED,
    offered_at,
    reduced_to,
    rows_by_level,
)
from kbrisk.features.pairs import ENCODER_CHOICE, LLM_CHOICE, Pairs
from kbrisk.features.table import Column
from kbrisk.io.store import load_state
from kbrisk.legacy.features import current_name
from kbrisk.risk.audit.assessment import Assessment
from kbrisk.risk.audit.calibration import Calibration
from kbrisk.risk.audit.contributions import Contributions
from kbrisk.risk.audit.drift import differ, effective_size, out_of_range
from kbrisk.risk.audit.fitted import OTHER_RISKS, OTHER_SCALE
from kbrisk.risk.audit.learning import LogOdds
from kbrisk.risk.scorers.audit import AuditScorer
from kbrisk.risk.scorers.plus import KBRiskPlus
from kbrisk.risk.trees import Trees, import_lightgbm

log = logging.getLogger(__name__)

CANDIDATES = 8
_ENOUGH_TO_COMPARE = 30  # links


def load_plus(path: Path) -> KBRiskPlus:
    """A kbrisk_plus of format 1 or 2, whose trees were stored as LightGBM's text."""
    lightgbm = import_lightgbm()
    old = load_state(path, "risk scorer")
    scorer = KBRiskPlus(**old["settings"])
    scorer.temperature_, scorer.names_ = old["temperature_"], list(map(current_name, old["names_"]))
    columns = [*map(Column, scorer.names_, old["subjects_"]), Column("predicted", "predicted")]
    # Parsing uses as many threads as the previous call did. On macOS, a second one crashes if torch
    # is loaded too.
    lightgbm.Dataset(np.zeros((1, 1)), params={"num_threads": 1, "verbosity": -1}).construct()
    scorer.trees_ = {
        member: Trees.from_lightgbm(lightgbm.Booster(model_str=text), columns)
        for member, text in old["trees_"].items()
    }
    return scorer


def _score_range(path: Path) -> tuple[float, float] | None:
    """The lowest and highest score of a link in a scorer's training, which LightGBM has kept."""
    old = load_state(path, "risk scorer")
    ranges = re.search(r"^feature_infos=(.*)", old["trees_"]["errors"], re.MULTILINE)
    if not ranges or "score" not in old["names_"]:
        return None
    found = re.fullmatch(r"\[(.+):(.+)\]", ranges[1].split()[old["names_"].index("score")])
    if not found:
        return None
    low, high = (float(end) * old["temperature_"] for end in found.groups())
    return low, high


class _Level(NamedTuple):
    """All that such a model holds for one output level."""

    scorer: KBRiskPlus
    score_range: tuple[float, float] | None
    calibration: Calibration
    usual: dict[str, float]  # each feature group's mean contribution to the log-odds
    held_out_risks: np.ndarray
    held_out_size: float

    def log_odds(self, pairs: Pairs, level: str) -> LogOdds:
        nothing = np.zeros(0)
        alone = replace(pairs, stances=nothing, their_confidence=nothing, chosen_by=nothing)
        choices = (ENCODER_CHOICE, LLM_CHOICE)
        alone.metrics = {name: own for name, own in pairs.metrics.items() if name not in choices}
        reduced = reduced_to(alone, level)
        if level in (ALL_SCORES, RANKED):
            reduced.metrics["linker_rank"] = reduced.rank
        every = self.scorer.inputs(reduced, np.arange(len(reduced.entity)))
        candidates = np.full(len(pairs.entity), -np.inf)
        candidates[offered_at(alone, level)] = -self.scorer.candidate_log_odds(every)
        x = every[reduced.choice]
        members = [trees.by_group(x) for trees in self.scorer.trees_.values()]
        parts = {
            group: np.mean([member[group] for member in members], 0) - usual
            for group, usual in self.usual.items()
        }
        base = self.scorer.log_odds(x) - sum(parts.values())
        return LogOdds(Contributions(base, parts), candidates)


def _load_level(folder: Path, level: str) -> _Level:
    path = folder / f"{level}.safetensors"
    held_out = load_state(folder / f"{level}.calibration.safetensors", "Calibration")
    return _Level(
        load_plus(path),
        _score_range(path),
        Calibration(*held_out["line"].tolist()),
        held_out["usual"],
        held_out["risk"],
        effective_size(held_out["doc"]),
    )


@dataclass(kw_only=True)
class Format1Scorer(AuditScorer, kind="audit of format 1"):
    """It judges links in its own way, and learns from verdicts as today's scorer does."""

    folder: Path
    levels: list[str]
    has_linker: bool

    def __post_init__(self) -> None:
        self._levels = {level: _load_level(self.folder, level) for level in self.levels}

    @property
    def is_fitted(self) -> bool:
        """It always is."""
        return True

    def assess(self, pairs: Pairs, *, is_own: bool = False) -> Assessment:
        """Judge each link at the fullest level that it and the model share."""
        if pairs.stances.shape[1] or pairs.asked:
            log.warning(
                "This model is from the first release, and ranks without second opinions. Fit it "
                "again with --against, or leave out --model."
            )
        found = Assessment.blank(pairs)
        for given, rows in rows_by_level(pairs).items():
            level = next(level for level in LEVELS[given] if level in self._levels)
            stored = self._levels[level]
            log_odds = stored.log_odds(pairs, level)
            doubt = None if is_own else self._doubt(stored, given, pairs, rows, log_odds)
            found.put(pairs, rows, log_odds, doubt or stored.calibration)
        found.choose_alternatives(pairs, 0, 0)
        found.alternative_probability[:] = np.nan
        return found

    def _doubt(
        self, stored: _Level, given: str, pairs: Pairs, rows: np.ndarray, log_odds: LogOdds
    ) -> str | None:
        """It does not say what it was fitted on, so only its range and its risks can be checked."""
        fullest, risks = self.levels[0], expit(log_odds.links.total[rows])
        if given != fullest and (self.has_linker or len(rows) < _ENOUGH_TO_COMPARE):
            return f"the model's own linker gives {IN_WORDS[fullest]}, and this {IN_WORDS[given]}"
        if stored.score_range and out_of_range(
            pairs.score[pairs.choice[rows]], *stored.score_range
        ):
            return OTHER_SCALE
        size = effective_size(pairs.doc[rows])
        return (
            OTHER_RISKS
            if differ(stored.held_out_risks, stored.held_out_size, risks, size)
            else None
        )
