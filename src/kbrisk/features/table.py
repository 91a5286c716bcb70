"""Any feature of some pairs, by its name.

A name may end in a comparison of a feature's values within a mention:

| Ending           | The feature's value less                                     |
|------------------|--------------------------------------------------------------|
| `_gap`           | the highest among the mention's other candidates             |
| `_over_link`     | that of the linker's choice                                  |
| `_over_prior`    | the best among the other candidates that the prior offers    |
| `_over_disputed` | the best among the other candidates that other linkers chose |

The last two are about the link, and are positive where it looks safer than those candidates.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import kbrisk.features.confidence
import kbrisk.features.document
import kbrisk.features.measure
import kbrisk.features.opinions  # noqa: F401 (all these fill FEATURES)
from kbrisk.errors import InputError
from kbrisk.features.pairs import Pairs, batches
from kbrisk.features.registry import ALWAYS, FEATURES, Feature

GAP, OVER_LINK, OVER_PRIOR, OVER_DISPUTED = "_gap", "_over_link", "_over_prior", "_over_disputed"


class Column(NamedTuple):
    """One input of a model."""

    name: str
    group: str
    direction: int = 0  # as a `Feature`'s


def _parts(name: str) -> tuple[Feature | None, str]:
    """The feature that a name refers to, and its ending."""
    for ending in ("", GAP, OVER_LINK, OVER_PRIOR, OVER_DISPUTED):
        if name.endswith(ending) and (found := FEATURES.get(name.removesuffix(ending))):
            return found, ending
    return None, ""


def column(name: str) -> Column:
    """What the registry says of a feature or a comparison."""
    declared, ending = _parts(name)
    assert declared, name
    group = "opinions" if ending == OVER_DISPUTED else declared.group or "other"
    directions = {GAP: 0, OVER_PRIOR: -1, OVER_DISPUTED: -1}
    return Column(name, group, directions.get(ending, declared.direction))


class FeatureTable:
    """The features of some pairs. Each is computed on first use. None knows a gold label.

    No feature depends on another document, so many pairs are gone through in `batches`.
    """

    def __init__(self, pairs: Pairs, temperature: float = 1) -> None:
        """`temperature` divides the linker's scores."""
        self.pairs, self.temperature = pairs, temperature
        self.shared: dict[Any, Any] = {}
        self._values: dict[str, np.ndarray] = {}
        given = {
            "scores": np.isfinite(pairs.score).any(),
            "ranks": (pairs.rank > 0).any() and np.isnan(pairs.score).any(),
            "texts": len(pairs.texts),
            "opinions": pairs.stances.shape[1],
            "entity_vectors": pairs.entity_vectors.shape[1],
        }
        # What a feature may need: the metrics' names, and those words.
        self.has = {*pairs.metrics, *(word for word, is_given in given.items() if is_given)}

    def with_scores(self, score: np.ndarray, temperature: float) -> "FeatureTable":
        """The table for other scores. What does not depend on them is not computed again."""
        table = FeatureTable(replace(self.pairs, score=score), temperature)
        table.shared = self.shared
        table._values = {n: v for n, v in self._values.items() if "scores" not in FEATURES[n].needs}
        return table

    @cached_property
    def _runs(self) -> list[slice]:
        return list(batches(self.pairs.doc))

    def batches(self) -> Iterator[tuple[slice, "FeatureTable"]]:
        """Runs of mentions, each with its own table. A small table is its only batch."""
        if len(self._runs) < 2:
            yield slice(0, len(self.pairs)), self
            return
        for run in self._runs:
            table = FeatureTable(self.pairs.run(run), self.temperature)
            table.has, table._runs = self.has, []
            yield run, table

    def __contains__(self, name: str) -> bool:
        declared, ending = _parts(name)
        if declared is None or (ending == OVER_DISPUTED and "opinions" not in self.has):
            return name in self.pairs.metrics
        is_computable = not declared.from_evidence and declared.needs <= self.has
        return is_computable or declared.name in self.pairs.metrics

    def __getitem__(self, name: str) -> np.ndarray:
        """(pairs,) a feature's values."""
        values = self._compute(name)
        return values if len(values) == len(self.pairs.entity) else values[self.pairs.mention]

    def _compute(self, name: str) -> np.ndarray:
        """(pairs,) or, if they are the same for all of a mention's candidates, (mentions,)."""
        if name in self.pairs.metrics:
            return self.pairs.metrics[name]
        declared, ending = _parts(name)
        if declared is None or name not in self:
            raise InputError(
                f"The model needs the feature {name}, which cannot be computed for these links. "
                "Use the kbrisk and the kind of linker output that it was fitted with, or fit it "
                "again."
            )
        if ending:
            return self._compared(declared, ending)
        if name not in self._values and len(self._runs) > 1:
            self._values[name] = np.concatenate([table[name] for _, table in self.batches()])
        elif name not in self._values:
            self._values[name] = declared.compute(self)
        return self._values[name]

    def _compared(self, declared: Feature, ending: str) -> np.ndarray:
        pairs, values = self.pairs, self[declared.name]
        if ending == GAP:
            values = _single(values)
            return values - pairs.best_other(values)
        if ending == OVER_LINK:
            return values - values[pairs.choice][pairs.mention]
        among = pairs.from_prior if ending == OVER_PRIOR else pairs.chosen_by.any(1)
        safety = -declared.direction * values
        others = np.where(among & ~pairs.predicted, safety, np.nan)
        return safety[pairs.choice] - np.fmax.reduceat(others, pairs.offsets[:-1])

    def matrix(self, names: Sequence[str], which: np.ndarray, strict: bool = False) -> np.ndarray:
        """(which, names) some features of the pairs with those indices.

        A feature that cannot be computed is NaN or, if `strict`, an error.
        """
        x = np.full((len(names), len(which)), np.nan, np.float32)
        if len(self._runs) > 1:
            for run, table in self.batches():
                own = self.pairs.pairs_in(run)
                if (inside := (own.start <= which) & (which < own.stop)).any():
                    x[:, inside] = table.matrix(names, which[inside] - own.start, strict).T
            return x.T
        mentions = self.pairs.mention[which]
        for row, name in zip(x, names, strict=True):
            if strict or name in self:
                values = self._compute(name)
                row[:] = _single(
                    values[which if len(values) == len(self.pairs.entity) else mentions]
                )
        return x.T

    def of_ideas(self, ideas: Sequence[str]) -> Iterator[str]:
        """The names of kbrisk_plus's features for some ideas, each followed by any gap."""
        computed = (name for name in FEATURES if name not in self.pairs.metrics and name in self)
        for declared in filter(None, map(FEATURES.get, (*self.pairs.metrics, *computed))):
            if declared.idea in (ALWAYS, *ideas) and not declared.retired:
                yield declared.name
                if declared.has_gap and "gaps" in ideas:
                    yield declared.name + GAP


def _single(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):  # trees treat infinity as they would a huge score
        return values.astype(np.float32, copy=False)
