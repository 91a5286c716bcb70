"""The bootstrap over documents. Mentions share documents, so they are not resampled singly."""

import zlib

import numpy as np
from numba import njit


def document_weights(target: str, documents: int, draws: int) -> np.ndarray:
    """How often each draw takes each document. All methods on a target get the same draws."""
    rng = np.random.default_rng(zlib.crc32(target.encode()))
    counts = rng.multinomial(documents, np.full(documents, 1 / documents), draws)
    return np.ascontiguousarray(counts.T, np.float32)


@njit(cache=True, fastmath=True)
def _concordant(risk: np.ndarray, wrong: np.ndarray, doc: np.ndarray, w: np.ndarray) -> np.ndarray:
    total, below, start = np.zeros(w.shape[1]), np.zeros(w.shape[1], np.float32), 0
    for stop in range(1, len(risk) + 1):
        if stop == len(risk) or risk[stop] != risk[start]:
            # Half of the tied right links count as below the errors.
            for visit in range(3):
                for i in range(start, stop):
                    own = w[doc[i]]
                    if wrong[i] and visit == 1:
                        for draw in range(len(own)):
                            total[draw] += np.float64(own[draw]) * below[draw]
                    elif not wrong[i] and visit != 1:
                        for draw in range(len(own)):
                            below[draw] += np.float32(0.5) * own[draw]
            start = stop
    return total


def auroc_draws(
    risks: np.ndarray, wrong: np.ndarray, doc: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """For each draw, the mean AUROC of the seeds' risks; NaN if it lacks a class."""
    total = np.zeros(weights.shape[1])
    for risk in risks:
        order = np.argsort(risk)
        total += _concordant(risk[order], wrong[order], doc[order], weights)
    errors, rest = (np.bincount(doc, mask, len(weights)) @ weights for mask in (wrong, ~wrong))
    return total / len(risks) / np.where(errors * rest > 0, errors * rest, np.nan)
