"""Models of format 2: the built-in trees, and a file of residual models for each output level."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, logit

from kbrisk.features.levels import ALL_SCORES, ONE_SCORE
from kbrisk.features.table import OVER_DISPUTED, OVER_LINK, OVER_PRIOR, FeatureTable
from kbrisk.io.store import load_state
from kbrisk.legacy.features import current_name
from kbrisk.risk.audit.blend import Blend, Circumstances, Weights
from kbrisk.risk.audit.built_in import SHIPPED, BuiltIn
from kbrisk.risk.audit.calibration import Calibration
from kbrisk.risk.audit.contributions import Faults
from kbrisk.risk.audit.fitted import Fitted
from kbrisk.risk.audit.learning import Residuals
from kbrisk.risk.audit.residual import Residual
from kbrisk.risk.audit.scores import ScoreScale
from kbrisk.risk.scorers.audit import AuditScorer
from kbrisk.risk.trees import Trees

State = dict[str, Any]

_SPAN_WEIGHT = 0.3
_NAMES = {
    "likeness": "name_similarity",
    "same_start": "name_jaro_winkler",
    "mention_covered": "mention_words_in_name",
    "name_covered": "name_words_in_mention",
    "acronym": "acronym_of_name",
    "qualified": "name_qualified",
    "added_number": "name_adds_number",
    "name_words": "name_word_count",
    "name_capitals": "name_capitalised",
    "rest_present": "name_words_present",
    "rest_absent": "name_words_absent",
    "name_goes_on": "name_continues",
    "same_wording": "repeats_agreeing",
    "longer_wording": "longer_mentions_agreeing",
    "other_wordings": "other_mentions_agreeing",
    "words": "mention_word_count",
    "letters": "effective_length",
    "glued": "inside_word",
    "ragged": "odd_boundary",
    "occurrences": "word_occurrences",
    "linked_share": "marked_share",
    "prior": "known_prior",
    "anchor_links": "log_anchor_links",
    "anchors": "log_anchor_count",
    "links": "relative_log_links",
    "coverage": "document_coverage",
    "coherence": "log_coherence",
    "opening": "known_opening_cosine",
    "votes": "vote_share",
    "backers": "agreeing_linkers",
    "backing": "agreeing_among_linked",
    "disputers": "disputing_linkers",
    "disputed": "disputing_share",
    "abstained": "abstaining_share",
    "overlap_same": "overlap_same_share",
    "overlap_other": "overlap_other_share",
    "unmarked": "unmarked_share",
    "surest_backer": "agreeing_confidence",
    "surest_disputer": "disputing_confidence",
    "place": "linker_place",
    "likeness_in_document": "document_name_similarity",
    "wikidata_number_in_document": "document_wikidata_number",
    "rank": "close_rank",
    "rivals": "competing_candidates",
}


def _weights(level: str, score: float, trees: float) -> Weights:
    """All the weights, from those of a lone score and of the trees beside it."""
    if level == ALL_SCORES:
        return Weights(min(trees, 0.4), 0.65, score=0.15, score_beside_opinions=0.15, gap=1.1)
    if level == ONE_SCORE:
        return Weights(trees, 1, score=score, score_beside_opinions=0.65 * score, gap=0)
    return Weights(1, 1, score=0, score_beside_opinions=0, gap=0)


class _OwnUnits(ScoreScale, kind="ScoreScale of format 2"):
    """Such a model took gaps and spreads in the linker's own units, and not in ranks."""

    def _measured(self, score: np.ndarray) -> np.ndarray:
        return score

    def gap(self, top_two: np.ndarray) -> np.ndarray:
        return top_two[0] - top_two[1]


class _BuiltIn(BuiltIn, kind="built-in model of format 2"):
    scale = _OwnUnits

    def by_trees(self, table: FeatureTable) -> Faults:
        """Such a model joined the two faults first, and gave them one weight."""
        entity, span = super().by_trees(table)
        lowered = logit(_SPAN_WEIGHT * expit(span.total)) - span.total
        joined = entity.or_else(span._replace(base=span.base + lowered))
        return Faults(joined, span._replace(base=span.base - np.inf))


class _HandSetBlend(Blend, kind="blend of format 2"):
    """Such a model did not store its weights. These are the ones that its release had."""

    def weights(self, seen: Circumstances) -> Weights:
        counts = [seen.compared, 1 / self.variance]
        agreement = np.average([seen.agreement, self.usual_agreement], weights=counts)
        if seen.wikipedia:
            steps = (-0.4, -0.15, -0.05, 0.1, 0.35), (-1, -0.3, 0, 0.2, 1)
            return _weights(seen.level, float(np.interp(agreement, *steps)), 1)
        if seen.named:
            return _weights(seen.level, -1 if agreement < -0.3 else 1, 0.4)
        return _weights(seen.level, 1, 0.1)


def _name(old: str, of_links: bool) -> str:
    """Today's name for a feature. Some meant one thing for links and another for candidates."""
    if old.startswith("plus:"):
        return current_name(old.removeprefix("plus:"))
    if old == "votes" and of_links:
        return "agreeing_share"
    endings = {"_lead": OVER_PRIOR if of_links else OVER_LINK, OVER_DISPUTED: OVER_DISPUTED}
    ending = next((ending for ending in endings if old.endswith(ending)), "")
    stem = old.removesuffix(ending)
    return _NAMES.get(stem, stem) + endings.get(ending, "")


def _part(state: State, prefix: str) -> State:
    """The fields of an object that was stored inside another."""
    prefix += "."
    return {name.removeprefix(prefix): v for name, v in state.items() if name.startswith(prefix)}


def _children(on_left: list[int], leaves: int) -> np.ndarray:
    """A tree's `Trees.children`, from each split's bit mask of the leaves on its left."""
    children = np.full((leaves - 1, 2), ~0, np.int16)
    ranges = {n: ((m & -m).bit_length() - 1, m.bit_length()) for n, m in enumerate(on_left) if m}

    def subtree(first: int, last: int) -> int:
        inside = [(end, n) for n, (start, end) in ranges.items() if start == first and end < last]
        if not inside:
            return ~first
        middle, split = max(inside)
        children[split] = subtree(first, middle), subtree(middle, last)
        return split

    subtree(0, len(ranges) + 1)
    return children


def _trees(old: State, of_links: bool) -> Trees:
    """Trees that were stored for QuickScorer, with their leaves numbered from left to right."""
    count, parts = len(old["names"]), old["parts"]
    values = parts.sum(2, dtype=float)
    values[0] += old["start"]
    return Trees(
        [_name(name, of_links) for name in old["names"]],
        old["subjects"],
        old["start"],
        feature=old["column"] % count,
        threshold=old["threshold"].astype(float),
        missing_left=old["column"] < count,
        children=np.array([_children(masks, parts.shape[1]) for masks in old["on_left"].tolist()]),
        values=values,
        contributions=parts,
    )


def load_built_in(path: Path) -> BuiltIn:
    """The built-in model's trees."""
    old = load_state(path, "built-in model")
    entity, span = (_trees(_part(old, name), of_links=True) for name in ("entity", "span"))
    candidate = _trees(_part(old, "rival"), of_links=False)
    answers = BuiltIn.load(SHIPPED).answers  # its release had no `kbrisk ask`
    return _BuiltIn(entity, span, candidate, _HandSetBlend({}, 0.3, 1 / 50), answers)


def _residual(old: State, of_links: bool) -> Residual:
    trees = _part(old, "trees")
    return Residual(
        intercept=old["level"],
        slopes=dict(zip(old["subjects"], old["slopes"].tolist(), strict=True)),
        features=[_name(name, of_links) for name in old["names"]],
        groups=old["about"],
        mean=old["mean"],
        spread=old["spread"],
        weights=old["weights"],
        hashes=old["remembered"],
        memory=old["memory"],
        trees=_trees(trees, of_links) if trees else None,
        strength=old["strength"],
    )


def _fitted(path: Path, level: str) -> Fitted:
    old = load_state(path, "fitted view")
    line = old.get("calibration.line")
    return Fitted(
        _OwnUnits(old["scale.scores"], old["scale.gaps"], pooled=np.zeros(0)),
        _weights(level, old["scale.weight"], old["scale.trees"]),
        Residuals(
            _residual(_part(old, "lesson.errors"), of_links=True),
            _residual(_part(old, "lesson.rivals"), of_links=False),
        ),
        calibration=None if line is None else Calibration(*line.tolist()),
        uncalibrated=old["uncalibrated"],
        size=old["population.size"],
        log_odds=old["population.risks"],
        opinions=old["population.opinions"],
    )


def load_scorer(folder: Path, levels: list[str]) -> AuditScorer:
    """The scorer in a model's folder."""
    built_in = load_built_in(folder / "built_in.safetensors")
    scorer = AuditScorer.unfitted(
        built_in, temperature=0.5, min_chance_if_wrong=0.05, min_chance=0.005
    )
    scorer.levels_ = {level: _fitted(folder / f"{level}.safetensors", level) for level in levels}
    return scorer
