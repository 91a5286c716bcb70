"""Fitting coefficients by a logistic regression on pairs of a wrong and a right link.

Both links of a pair are of one linker and one corpus, as a user's are. Otherwise a signal would
gain weight for telling a hard corpus from an easy one. Every corpus gives as many pairs.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from kbrisk.features.pairs import Pairs
from kbrisk.risk.audit.contributions import either
from kbrisk.study.pretraining.outputs import Output, models_asked

_PAIRS = 5000  # from all the settings of an output
# The share of the errors that are drawn from all kinds. The rest are on gold spans, as if the
# linker was given its spans. Most are, and only another linker or a tagger shows otherwise.
_ANY_KIND, _ANY_KIND_BESIDE_SPANS = 0.15, 0.5
RIDGE = 1e-3  # draws a coefficient towards its start, where it stays if no output bears on it


class Compared(NamedTuple):
    """Pairs of links, whose log-odds of either fault are linear in the coefficients."""

    linker: str
    # (2 * pairs, 1 + coefficients): the wrong links and then the right ones. The first column is
    # the part of the log-odds that no coefficient decides.
    entity: np.ndarray
    span: np.ndarray


def draw_pairs(
    output: Output, pairs: Pairs, counted: np.ndarray, settings: int, rng: np.random.Generator
) -> np.ndarray:
    """The rows for a `Compared`, from a mask of links in one of so many `settings`; or none."""
    sees_spans = pairs.stances.shape[1] or "tagger" in models_asked(pairs)
    share = _ANY_KIND_BESIDE_SPANS if sees_spans else _ANY_KIND
    corpus = np.array(output.corpus)
    present = np.unique(corpus[counted])
    wrong_rows, right_rows = [np.zeros(0, int)], []
    for own in (counted & (corpus == name) for name in present):
        right = own & output.on_gold_span & ~output.wrong
        of_entity = own & output.on_gold_span & output.wrong
        if right.any() and of_entity.any():
            count = _PAIRS // (settings * len(present))
            any_kind = round(count * share)
            wrong_rows += [
                rng.choice(np.flatnonzero(of_entity), count - any_kind),
                rng.choice(np.flatnonzero(of_entity | (own & output.bad_span)), any_kind),
            ]
            right_rows.append(rng.choice(np.flatnonzero(right), count))
    return np.concatenate(wrong_rows + right_rows)


def alike(linkers: Sequence[str], sizes: Sequence[int]) -> np.ndarray:
    """A weight for each row of some blocks, by which every linker counts alike."""
    blocks = Counter(linkers)
    return np.repeat([1 / blocks[own] / n for own, n in zip(linkers, sizes, strict=True)], sizes)


def fit_ranking(
    compared: Sequence[Compared], start: np.ndarray, signed: Collection[int] = ()
) -> np.ndarray:
    """The coefficients that rank best. Only those numbered in `signed` may be below zero."""
    if not compared:
        return start
    weight = alike([own.linker for own in compared], [len(own.entity) // 2 for own in compared])

    def wrong_then_right(blocks: list[np.ndarray]) -> sparse.csr_array:
        halves = [np.split(block, 2)[half] for half in (0, 1) for block in blocks]
        return sparse.csr_array(np.vstack(halves), dtype=float)

    of_entity = wrong_then_right([own.entity for own in compared])
    of_span = wrong_then_right([own.span for own in compared])

    def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        entity, span = of_entity @ np.r_[1, coefficients], of_span @ np.r_[1, coefficients]
        total, off = either(entity, span), coefficients - start
        margin = np.subtract(*np.split(total, 2))
        pull = weight * expit(-margin)
        # The derivative of `either` by a fault's log-odds is that fault's chance over the total's.
        by_total = np.r_[-pull, pull] / expit(total)
        gradient = (by_total * expit(entity)) @ of_entity + (by_total * expit(span)) @ of_span
        value = weight @ np.logaddexp(0, -margin) + RIDGE * off @ off / 2
        return value, gradient[1:] + RIDGE * off

    bounds = [(None if n in signed else 0, None) for n in range(len(start))]
    return minimize(loss, start, jac=True, bounds=bounds, tol=1e-6).x
