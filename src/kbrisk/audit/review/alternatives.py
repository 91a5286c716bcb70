"""Which unchecked links are better off with their alternative, by the verdicts on a sample."""

from typing import NamedTuple

import numpy as np

from kbrisk.audit.review.acceptance import CONFIDENCE
from kbrisk.audit.review.intervals import least_sum
from kbrisk.audit.review.sampling import Sample
from kbrisk.links.outcomes import Outcome, is_settled

_CUTS = (0.8, 0.6, 0.4, 0.2)  # of the alternative's score. They share the chance of a false gain


class Switch(NamedTuple):
    """Links that should take their alternative."""

    links: np.ndarray  # a mask, (links,)
    sampled: int  # how many sampled links show the gain
    least_gain: float  # in right links, with `CONFIDENCE`


def best_switch(
    sample: Sample, outcome: np.ndarray, score: np.ndarray, alternative_right: np.ndarray
) -> Switch | None:
    """The cut in the alternatives' scores with the greatest sure gain; None if none has any.

    The arrays are (links,). No verdict may have shaped `score`, which is NaN without an
    alternative. Where a verdict leaves a link's gain open, it counts against the switch.
    """
    rows = np.flatnonzero(score >= min(_CUTS))
    if not (sampled := sample.sampled[rows]).any():
        return None
    outcome, alternative_right = outcome[rows], alternative_right[rows]
    is_clear = is_settled(outcome) & (outcome != Outcome.WRONG)
    mended = (outcome == Outcome.WRONG_ENTITY) & alternative_right
    broken = (outcome == Outcome.RIGHT) & ~alternative_right
    gain = mended.astype(float) - broken
    at_least = np.where(is_settled(outcome), gain, -1)
    at_most = np.where(is_clear, gain, 1)
    weights, level = sample.weights[rows], (1 - CONFIDENCE) / len(_CUTS)
    best, is_open = None, ~sampled & (outcome == Outcome.UNCHECKED)
    for cut in _CUTS:
        above = score[rows] >= cut
        if not (at_least[above & sampled] > 0).any():  # no limit could show a gain
            continue
        of_all = least_sum(at_least[above], sampled[above], weights[above], level)
        least = np.floor(of_all - at_most[above & ~is_open].sum())
        if least > (best.least_gain if best else 0):
            changed = np.bincount(rows[above & is_open], minlength=len(score)) > 0
            best = Switch(changed, int((above & sampled).sum()), float(least))
    return best
