"""A link's repeats are the other links with its words and its entity. One check speaks for them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from unicodedata import normalize

import numpy as np


def wording(mention: str) -> str:
    """A mention without what a table changes in passing. Its case stays: CAT is no cat."""
    return " ".join(normalize("NFC", mention).split())


def with_repeats(
    mentions: Sequence[str], entities: Sequence[str], order: Iterable[int]
) -> dict[tuple[str, str], list[int]]:
    """By wording and entity, the numbers of its links. Both follow `order`."""
    found = defaultdict(list)
    for row in order:
        found[wording(mentions[row]), entities[row]].append(row)
    return dict(found)


def most_at_stake(groups: Iterable[list[int]], risk: np.ndarray) -> list[list[int]]:
    """Groups of links by the sum of their risks, the greatest first. Ties keep their order."""
    risks = risk.tolist()
    return sorted(groups, key=lambda rows: -sum(risks[row] for row in rows))
