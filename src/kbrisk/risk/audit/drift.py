"""Noticing links that are unlike those that a model was fitted on."""

import numpy as np

from kbrisk.ranks import quantiles

_NEGLIGIBLE = 0.1  # Kolmogorov's distance between two distributions
_CRITICAL = 1.95  # of Kolmogorov and Smirnov's test, at one false alarm in a thousand
_WITHIN_DOCUMENTS = 0.1  # the correlation that is allowed for between a document's links
_STRAYS = 0.2  # the share of scores that may lie well outside the known range


def effective_size(doc: np.ndarray, weight: np.ndarray | None = None) -> float:
    """How many independent links are worth as much as links in these documents (Kish 1965)."""
    per_document = len(doc) / len(np.unique(doc))
    links = len(doc) if weight is None else weight.sum() ** 2 / (weight**2).sum()
    return links / (1 + (per_document - 1) * _WITHIN_DOCUMENTS)


def differ(first: np.ndarray, first_size: float, second: np.ndarray, second_size: float) -> bool:
    """Whether two samples, of those effective sizes, differ by more than chance and a trifle."""
    first, second = quantiles(first), quantiles(second)
    if not len(first) or not len(second):
        return False
    both = np.concatenate([first, second])
    below = [np.searchsorted(sample, both, "right") / len(sample) for sample in (first, second)]
    by_chance = _CRITICAL * np.sqrt(1 / first_size + 1 / second_size)
    return bool(np.abs(below[0] - below[1]).max() > max(by_chance, _NEGLIGIBLE))


def out_of_range(scores: np.ndarray, low: float, high: float) -> bool:
    """Whether many scores are far from a known range. Even a single link can show that."""
    margin = (high - low) / 2
    return bool(np.mean((scores < low - margin) | (scores > high + margin)) > _STRAYS)
