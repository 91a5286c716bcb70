"""Log-odds that remember which feature groups they come from."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np


def either(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The log-odds that either of two independent events happens, from the log-odds of each."""
    return np.logaddexp(first, second + np.logaddexp(0, first))


class Contributions(NamedTuple):
    """Log-odds, split by feature group. Every array is (rows,)."""

    base: np.ndarray
    by_group: dict[str, np.ndarray]

    @property
    def total(self) -> np.ndarray:
        """The log-odds."""
        return sum(self.by_group.values(), self.base)

    def select(self, rows: np.ndarray | slice) -> "Contributions":
        """Only some rows."""
        return Contributions(self.base[rows], {g: part[rows] for g, part in self.by_group.items()})

    @staticmethod
    def joined(parts: Sequence["Contributions"]) -> "Contributions":
        """The rows of several, one after another. All have the same groups."""
        by_group = {g: np.concatenate([p.by_group[g] for p in parts]) for g in parts[0].by_group}
        return Contributions(np.concatenate([part.base for part in parts]), by_group)

    def plus(self, added: Mapping[str, np.ndarray]) -> "Contributions":
        """With more added to some groups."""
        sums = {group: self.by_group.get(group, 0) + part for group, part in added.items()}
        return Contributions(self.base, self.by_group | sums)

    def or_else(self, other: "Contributions") -> "Contributions":
        """The log-odds of this fault or another. What that adds goes to the groups behind it."""
        own = self.total
        added = either(own, other.total) - own
        blame = {group: np.maximum(part, 1e-9) for group, part in other.by_group.items()}
        whole = sum(blame.values())
        return self.plus({group: added * share / whole for group, share in blame.items()})

    def put(self, rows: np.ndarray, own: "Contributions") -> None:
        """Overwrite some rows with `own`, which has just those."""
        self.base[rows] = own.base
        for group, part in own.by_group.items():
            self.by_group.setdefault(group, np.zeros(len(self.base)))[rows] = part


class Faults(NamedTuple):
    """The log-odds of the two ways in which links may be wrong."""

    entity: Contributions  # if the span is right
    span: Contributions
