"""Every feature, declared once for the study and the audit alike.

A feature is a number for each mention-candidate pair, or for each mention. NaN stands for "does
not apply". Some features are measured from `Evidence`, once per data set, and kept in
`Pairs.metrics`. The others are computed from those and the linker's output, by a `FeatureTable`.

Stored models hold features' names. So to change a formula, add it under a new name.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import wraps
from typing import Any, Literal, TypeVar

import numpy as np

from kbrisk.errors import InputError

# What a feature is about. An audit gives one reason per group. "string" is the mention's own text.
Group = Literal[
    "confidence",
    "prior",
    "name",
    "context",
    "coherence",
    "popularity",
    "string",
    "span",
    "repeats",
    "document",
    "opinions",
    "encoder",
    "tagger",
]
# The sets of features that kbrisk_plus's setting `ideas` switches on, and an ablation off.
Idea = Literal["gaps", "confidence", "fit", "evidence", "document"]
ALWAYS = "always"  # in place of an idea: kbrisk_plus never does without the feature

Compute = Callable[[Any], np.ndarray]
T = TypeVar("T")


@dataclass(frozen=True)
class Feature:
    """How to compute a feature, and how models may use it."""

    name: str
    compute: Compute
    group: Group | None  # None only for a metric that takes no part in audits
    from_evidence: bool  # whether `compute` takes `Evidence`, and not a `FeatureTable`
    needs: frozenset[str]  # of `KnowledgeBase.has`, or else of `FeatureTable.has`
    direction: int = 0  # 1 if more of it can only raise a link's risk, -1 if it can only lower it
    rule_group: str | None = None  # only a metric has one, and only metrics are used by risk rules
    idea: str | None = None  # with which kbrisk_plus takes it; None if it never does
    has_gap: bool = True  # whether kbrisk_plus also takes its lead over the best other candidate
    retired: bool = False  # only stored models that name it still use it


FEATURES: dict[str, Feature] = {}


def feature(
    group: Group | None, *, from_evidence: bool = False, needs: Collection[str] = (), **more: Any
) -> Callable[[Compute], Feature]:
    """Register a function as a feature, under its own name. The arguments are `Feature`'s."""

    def register(compute: Compute) -> Feature:
        name = compute.__name__
        if name in FEATURES:
            raise InputError(f"There is already a feature named {name}. Rename one of the two.")
        FEATURES[name] = Feature(name, compute, group, from_evidence, frozenset(needs), **more)
        return FEATURES[name]

    return register


def declare_joined(name: str, group: Group, **more: Any) -> None:
    """Register a feature that is added to `Pairs.metrics`, and not measured from evidence."""
    FEATURES[name] = Feature(
        name, lambda table: table[name], group, False, frozenset([name]), **more
    )


def shared(compute: Callable[[Any], T]) -> Callable[[Any], T]:
    """Keeps a result that several features need, with the evidence or table that it came from."""

    @wraps(compute)
    def once(source: Any) -> T:
        if compute not in source.shared:
            source.shared[compute] = compute(source)
        return source.shared[compute]

    return once
