"""A residual model: what checked links add to a starting model's log-odds.

Every weight is drawn towards zero, so a few labels change little and thousands decide. A linear
part reweighs the starting model's feature groups, and remembers the texts and entities that were
checked. Trees add the rest.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import expit

from kbrisk.features.pairs import Pairs
from kbrisk.features.table import Column
from kbrisk.io.store import Record, stored
from kbrisk.risk.audit.contributions import Contributions
from kbrisk.risk.trees import Trees

# The standard deviation of each kind of weight before any label is seen.
_INTERCEPT, _SLOPE, _GROUP, _FEATURE, _MEMORY = 1.5, 0.15, 0.25, 0.07, (1.2, 0.6, 0.6)
_LABELS_PER_TREE, _MOST_TREES = 12, 300
_TREES: dict[str, Any] = {
    "learning_rate": 0.04,
    "num_leaves": 12,
    "min_data_in_leaf": 20,
    "feature_fraction": 0.3,
    "lambda_l2": 10,
    "extra_trees": True,
}


def link_hashes(pairs: Pairs, rows: np.ndarray) -> np.ndarray:
    """(rows, 3) hashes of some links' text and entity together, and of each alone."""

    def hashed(kind: bytes, text: str) -> int:
        encoded = text.encode(errors="replace")
        return int.from_bytes(hashlib.blake2b(encoded, digest_size=7, person=kind).digest())

    codes = pairs.text[rows] * len(pairs.titles) + pairs.entity[pairs.choice[rows]]
    distinct, position = np.unique(codes, return_inverse=True)
    hashes: list[int] = []
    for code in distinct.tolist():
        text, key = pairs.texts[code // len(pairs.titles)], pairs.titles[code % len(pairs.titles)]
        hashes += (
            hashed(b"link", f"{text}\n{key}"),
            hashed(b"wording", text),
            hashed(b"entity", key),
        )
    return np.array(hashes, np.int64).reshape(-1, 3)[position]


class Examples(NamedTuple):
    """Links or candidates, as a residual model sees them."""

    start: Contributions
    x: np.ndarray  # (rows, features)
    hashes: np.ndarray  # `link_hashes`; no columns for candidates

    def select(self, rows: np.ndarray) -> "Examples":
        """Only some rows."""
        return Examples(self.start.select(rows), self.x[rows], self.hashes[rows])


def ridge(x: sparse.csr_array, offset: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The likeliest weights of a logistic regression, under a standard normal prior."""
    from scipy.optimize import minimize  # slow to import, and an audit without labels needs none

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = offset + x @ weights
        log_loss = (np.logaddexp(0, log_odds) - labels * log_odds).sum()
        return log_loss + weights @ weights / 2, x.T @ (expit(log_odds) - labels) + weights

    return minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B", tol=1e-7).x


def _standardised(x: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(x), 0, np.clip((x - mean) / spread, -3, 3))


def varying(x: np.ndarray) -> np.ndarray:
    """The numbers of the columns that have two finite values or more."""
    return np.flatnonzero([len(np.unique(values[np.isfinite(values)])) > 1 for values in x.T])


@dataclass
class Residual(Record, kind="Residual"):
    """What checked links add to a starting model."""

    intercept: float = stored("intercept")
    slopes: dict[str, float] = stored("group_slopes")  # a group's part is multiplied by 1 plus this
    features: list[str] = stored("features")
    groups: list[str] = stored("feature_groups")
    mean: np.ndarray = stored("feature_means")
    spread: np.ndarray = stored("feature_deviations")
    weights: np.ndarray = stored("feature_weights")
    hashes: np.ndarray = stored("checked_hashes")  # the checked links' `link_hashes`, in order
    memory: np.ndarray = stored("checked_weights")  # what each of those adds
    trees: Trees | None = stored("trees")
    strength: float = stored("strength")  # multiplies all but the intercept and the memory

    @classmethod
    def fit(
        cls, examples: Examples, columns: Sequence[Column], labels: np.ndarray, seed: int
    ) -> Self:
        """Learn from checked examples, whose features are the `columns`."""
        (start, x, hashes), rows = examples, len(labels)
        finite = np.ma.masked_invalid(x)
        mean, spread = finite.mean(0).filled(0), np.maximum(finite.std(0).filled(1), 1e-6)
        parts = np.reshape([*start.by_group.values()], (len(start.by_group), rows)).T
        dense = [
            np.full((rows, 1), _INTERCEPT),
            _SLOPE * parts.sum(1, keepdims=True),
            _GROUP * parts,
            _FEATURE * _standardised(finite.filled(np.nan), mean, spread),
        ]
        distinct, column = np.unique(hashes.ravel(), return_inverse=True)
        prior = np.zeros(len(distinct))
        prior[column] = np.tile(_MEMORY[: hashes.shape[1]], rows)
        row = np.repeat(np.arange(rows), hashes.shape[1])
        seen = sparse.csr_array((prior[column], (row, column)), shape=(rows, len(distinct)))
        found = ridge(sparse.hstack([np.hstack(dense), seen], "csr"), start.total, labels)
        widths = np.cumsum([block.shape[1] for block in dense])
        intercept, slope, slopes, weights, memory = np.split(found, widths)
        residual = cls(
            float(_INTERCEPT * intercept[0]),
            dict(zip(start.by_group, (_SLOPE * slope + _GROUP * slopes).tolist(), strict=True)),
            [column.name for column in columns],
            [column.group for column in columns],
            mean,
            spread,
            _FEATURE * weights,
            distinct,
            prior * memory,
            trees=None,
            strength=1,
        )
        if columns and rows >= 4 * _TREES["min_data_in_leaf"] and 0 < labels.mean() < 1:
            # Without the memory, which on these very rows knows the answers.
            offset = residual.log_odds(examples)
            count = min(rows // _LABELS_PER_TREE, _MOST_TREES)
            settings = _TREES | {"num_iterations": count, "seed": seed}
            residual.trees = Trees.fit(x, labels, columns, offset, **settings)
        return residual

    def apply(self, examples: Examples) -> Contributions:
        """The corrected log-odds of examples that have this model's `features`."""
        start, x, hashes = examples
        added = self._linear(examples)
        base = start.base + self.intercept
        if self.trees:
            base += self.strength * self.trees.start
            for group, part in self.trees.by_group(x).items():
                added[group] = added.get(group, 0) + part
        added = {group: self.strength * part for group, part in added.items()}
        if hashes.shape[1] and len(self.hashes):
            at = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
            recalled = np.where(self.hashes[at] == hashes, self.memory[at], 0)
            added["checks"] = recalled[:, 0]
            base += recalled[:, 1:].sum(1)
        return Contributions(base, start.by_group).plus(added)

    def log_odds(self, examples: Examples) -> np.ndarray:
        """The total of `apply`, without the memory. It is quicker."""
        added = sum(self._linear(examples).values())
        if self.trees:
            added = added + self.trees.log_odds(examples.x)
        return examples.start.total + self.intercept + self.strength * added

    def _linear(self, examples: Examples) -> dict[str, np.ndarray]:
        parts, zeros = examples.start.by_group, np.zeros(len(examples.x))
        added = {group: slope * parts.get(group, zeros) for group, slope in self.slopes.items()}
        for n, group in enumerate(self.groups):
            values = _standardised(examples.x[:, n], self.mean[n], self.spread[n])
            added[group] = added.get(group, zeros) + self.weights[n] * values
        return added
