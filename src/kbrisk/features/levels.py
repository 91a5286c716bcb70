"""Output levels: how much a linker tells about a link."""

from dataclasses import replace

import numpy as np

from kbrisk.features.pairs import Pairs

# Stored models hold these strings.
ALL_SCORES, ONE_SCORE, RANKED, ENTITY_ONLY = "scores", "score", "candidates", "entity"
# For each level, those that a link of it can be reduced to, the most informative first.
LEVELS = {
    ALL_SCORES: (ALL_SCORES, ONE_SCORE, RANKED, ENTITY_ONLY),
    ONE_SCORE: (ONE_SCORE, ENTITY_ONLY),
    RANKED: (RANKED, ENTITY_ONLY),
    ENTITY_ONLY: (ENTITY_ONLY,),
}
IN_WORDS = {
    ALL_SCORES: "the candidates' scores",
    ONE_SCORE: "one score",
    RANKED: "candidates without scores",
    ENTITY_ONLY: "only the entity",
}


def rows_by_level(pairs: Pairs) -> dict[str, np.ndarray]:
    """The links of each level that occurs. Beside lists, a lone candidate counts as a list."""

    def in_document(among: np.ndarray) -> np.ndarray:
        return np.isin(pairs.doc, pairs.doc[pairs.mention[among]])

    scored = np.isfinite(pairs.score)
    has_scores, has_list = in_document((pairs.rank > 0) & scored), in_document(pairs.rank > 0)
    has_score = scored[pairs.choice]
    masks = {
        ALL_SCORES: has_score & has_scores,
        ONE_SCORE: has_score & ~has_scores,
        RANKED: ~has_score & has_list,
        ENTITY_ONLY: ~has_score & ~has_list,
    }
    return {level: np.flatnonzero(mask) for level, mask in masks.items() if mask.any()}


def offered_at(pairs: Pairs, level: str) -> np.ndarray:
    """A mask of the pairs that there would be if the linker told no more than that level."""
    listed = np.isfinite(pairs.rank) if level in (ALL_SCORES, RANKED) else pairs.predicted
    return listed | pairs.is_offered


def reduced_to(pairs: Pairs, level: str) -> Pairs:
    """The pairs as they would be if the linker told no more than that level."""
    is_list = level in (ALL_SCORES, RANKED)
    scored = pairs.predicted if level == ONE_SCORE else level == ALL_SCORES
    return replace(
        pairs,
        place=np.where(is_list, pairs.place, np.nan),
        score=np.where(scored, pairs.score, np.nan),
        rank=np.where(is_list | pairs.predicted, pairs.rank, np.float32("nan")),
    ).keep(offered_at(pairs, level))


def top_two(pairs: Pairs) -> np.ndarray:
    """(2, mentions) each link's score, and the runner-up's.

    The runner-up's is -inf for a lone candidate in a document with all scores, and otherwise NaN.
    """
    others = np.where(pairs.predicted, np.nan, pairs.score)
    best = np.fmax.reduceat(others, pairs.offsets[:-1])
    runner_up = np.full(len(pairs), np.nan)
    rows = rows_by_level(pairs).get(ALL_SCORES, np.zeros(0, int))
    runner_up[rows] = np.where(np.isnan(best), -np.inf, best)[rows]
    return np.array([pairs.score[pairs.choice], runner_up])


def own_signals(pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
    """Each link's score, and its gap to the runner-up's, in the linker's own units."""
    score, runner_up = top_two(pairs)
    return score, score - runner_up
