"""Risk rules: conjunctions of thresholds on metrics, stored in readable form."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kbrisk.io.store import header, save_json


class Condition(NamedTuple):
    """A threshold on one metric."""

    metric: str
    operator: str  # "<=" or ">"
    threshold: float

    def holds(self, metrics: Mapping[str, np.ndarray]) -> np.ndarray:
        """Whether each pair meets the condition, (pairs,)."""
        below = metrics[self.metric] <= np.float32(self.threshold)
        return below if self.operator == "<=" else ~below


@dataclass(frozen=True)
class Rule:
    """A risk feature (section 3.2). It covers the pairs that meet all of its conditions."""

    conditions: tuple[Condition, ...]
    mean: float  # the share of true matches among the training pairs that it covers
    support: int  # the number of those pairs

    def __str__(self) -> str:
        return " and ".join(f"{c.metric} {c.operator} {c.threshold:.4g}" for c in self.conditions)

    def as_json(self) -> dict[str, Any]:
        """The stored form, with thresholds in full precision."""
        text = " and ".join(f"{c.metric} {c.operator} {c.threshold!r}" for c in self.conditions)
        return {"if": text, "mean": self.mean, "support": self.support}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Rule":
        """The rule that `as_json` stored."""
        parts = (condition.split() for condition in stored["if"].split(" and "))
        conditions = tuple(Condition(name, sign, float(value)) for name, sign, value in parts)
        return cls(conditions, stored["mean"], stored["support"])


def coverage(rules: list[Rule], metrics: Mapping[str, np.ndarray]) -> np.ndarray:
    """Which pairs each rule covers, as bits packed by np.packbits: (rules, ceil(pairs / 8))."""
    pairs = len(next(iter(metrics.values())))
    conditions = {condition for rule in rules for condition in rule.conditions}
    bits = {condition: np.packbits(condition.holds(metrics)) for condition in conditions}
    covered = np.empty((len(rules), math.ceil(pairs / 8)), np.uint8)
    for row, rule in zip(covered, rules, strict=True):
        np.bitwise_and.reduce([bits[condition] for condition in rule.conditions], out=row)
    return covered


def save_rules(
    rules: list[Rule], settings: dict[str, Any], path: Path, parents: list[Path]
) -> None:
    """Store rules, and the settings that they were mined with, as JSON that a person can read."""
    stored = {"settings": settings, "rules": [rule.as_json() for rule in rules]}
    save_json(path, "rule set", stored, parents)


def load_rules(path: Path) -> list[Rule]:
    """The rules that `save_rules` stored."""
    return [Rule.from_json(rule) for rule in header(path, "rule set")["rules"]]
