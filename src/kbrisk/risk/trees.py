"""Boosted trees. LightGBM fits them, and they are stored and applied as plain arrays.

Their output splits by feature group into Saabas's contributions: along a row's path through a
tree, each change in the node's value goes to the group of the feature that was split on.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

import numpy as np

from kbrisk.compiled import compiled
from kbrisk.errors import InputError
from kbrisk.features.table import Column
from kbrisk.io.store import Record, stored

_ROWS_AT_ONCE = 512  # so that their features stay in the processor's cache
_SETTINGS = {
    "objective": "binary",
    "max_bin": 63,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbosity": -1,
}


def import_lightgbm() -> ModuleType:
    """LightGBM, which only fitting needs. It is slow to import, and needs the system's OpenMP."""
    try:
        import lightgbm
    except OSError as error:
        if not re.search(r"libgomp\S* cannot open|not loaded: \S*libomp", str(error)):
            raise
        raise InputError(
            "Learning from labels uses LightGBM, which needs the system's OpenMP. Install it with "
            "`apt install libgomp1`, `dnf install libgomp` or `brew install libomp`."
        ) from error
    return lightgbm


@compiled(nogil=True)
def _add_leaves(
    x: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    children: np.ndarray,
    leaves: np.ndarray,
    total: np.ndarray,
) -> None:
    """Add to each row of `total` the row of `leaves`, (trees, leaves, columns), that it reaches.

    Here `x` is (features, rows).
    """
    node = np.empty(x.shape[1], np.int32)
    for tree in range(len(leaves)):
        node[:] = 0
        # A split comes after its parent. Trying each on all rows compiles to vector instructions,
        # which is much faster than following one row after another.
        for split in range(feature.shape[1]):
            values, limit, own = x[feature[tree, split]], threshold[tree, split], np.int32(split)
            left, right = np.int32(children[tree, split, 0]), np.int32(children[tree, split, 1])
            if_missing = left if missing_left[tree, split] else right
            for row in range(len(node)):
                value = values[row]
                child = right if value > limit else left if value <= limit else if_missing
                node[row] = child if node[row] == own else node[row]
        for row in range(len(node)):
            leaf = np.uint32(~node[row])
            for column in range(total.shape[1]):
                total[row, column] += leaves[tree, leaf, column]


@dataclass
class Trees(Record, kind="Trees"):
    """Trees that give the log-odds of a label. Below, `x` is (rows, features)."""

    features: list[str] = stored("features")
    groups: list[str] = stored("groups")
    start: float = stored("start")  # the log-odds before any split
    # (trees, splits). Split 0 is the root.
    feature: np.ndarray = stored("split_feature")
    threshold: np.ndarray = stored("split_threshold")  # a larger value goes right
    missing_left: np.ndarray = stored("split_missing_left")
    children: np.ndarray = stored("split_children")  # left and right: a split, or ~n for leaf n
    values: np.ndarray = stored("leaf_values")  # (trees, leaves)
    contributions: np.ndarray = stored("leaf_contributions")  # (trees, leaves, groups)

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        labels: np.ndarray,
        columns: Sequence[Column],
        offset: np.ndarray | None = None,
        **settings: Any,
    ) -> Self:
        """Learn the labels, on top of any `offset`. The settings are LightGBM's."""
        lightgbm = import_lightgbm()
        directions = [column.direction for column in columns]
        monotone = {"monotone_constraints": directions} if any(directions) else {}
        data = lightgbm.Dataset(x, labels, init_score=offset)
        return cls.from_lightgbm(lightgbm.train(_SETTINGS | monotone | settings, data), columns)

    @classmethod
    def from_lightgbm(cls, booster: Any, columns: Sequence[Column]) -> Self:
        """The trees of a `lightgbm.Booster`."""
        dumped = booster.dump_model()["tree_info"]
        roots = [tree["tree_structure"] for tree in dumped]
        leaves = max([2, *(tree["num_leaves"] for tree in dumped)])
        groups, shape = sorted({column.group for column in columns}), (len(roots), leaves - 1)
        unit = np.array([[column.group == group for group in groups] for column in columns])
        trees = cls(
            [column.name for column in columns],
            groups,
            start=sum(map(_value, roots)),
            feature=np.zeros(shape, np.int16),
            threshold=np.zeros(shape),
            missing_left=np.zeros(shape, bool),
            children=np.full((*shape, 2), ~0, np.int16),  # a tree may be one leaf
            values=np.zeros((len(roots), leaves)),
            contributions=np.zeros((len(roots), leaves, len(groups)), np.float32),
        )

        def fill(tree: int, node: dict[str, Any], so_far: np.ndarray) -> int:
            """Fill in a subtree, and give its number for `children`."""
            if "split_feature" not in node:
                leaf = node.get("leaf_index", 0)
                trees.values[tree, leaf], trees.contributions[tree, leaf] = _value(node), so_far
                return ~leaf
            split, feature = (tree, node["split_index"]), node["split_feature"]
            trees.feature[split], trees.threshold[split] = feature, node["threshold"]
            # A feature that had no NaN in training is read as 0 where it has one.
            had_nan = node["missing_type"] == "NaN"
            trees.missing_left[split] = node["default_left"] if had_nan else node["threshold"] >= 0
            trees.children[split] = [
                fill(tree, child, so_far + unit[feature] * (_value(child) - _value(node)))
                for child in (node["left_child"], node["right_child"])
            ]
            return node["split_index"]

        for tree, root in enumerate(roots):
            fill(tree, root, np.zeros(len(groups)))
        return trees

    def _sum(self, x: np.ndarray, leaves: np.ndarray) -> np.ndarray:
        total = np.zeros((len(x), leaves.shape[2]), leaves.dtype)
        splits = self.feature, self.threshold, self.missing_left, self.children
        for first in range(0, len(x), _ROWS_AT_ONCE):
            rows = slice(first, first + _ROWS_AT_ONCE)
            _add_leaves(np.ascontiguousarray(x[rows].T, float), *splits, leaves, total[rows])
        return total

    def log_odds(self, x: np.ndarray, count: int | None = None) -> np.ndarray:
        """(rows,) the output of all the trees, or of the first `count`."""
        return self._sum(x, np.ascontiguousarray(self.values[:count, :, None]))[:, 0]

    def by_group(self, x: np.ndarray) -> dict[str, np.ndarray]:
        """What each group adds to `start`, (rows,)."""
        return dict(zip(self.groups, self._sum(x, self.contributions).T.astype(float), strict=True))


def _value(node: dict[str, Any]) -> float:
    return node["leaf_value"] if "leaf_value" in node else node["internal_value"]


def bagged(rows: int, trees: int, leaves: int, min_leaf: int, rate: float, seed: int) -> dict:
    """LightGBM's settings for a scorer's trees on so many rows."""
    return {
        "num_iterations": trees,
        "num_leaves": leaves,
        "min_data_in_leaf": min(min_leaf, max(2, rows // 20)),
        "learning_rate": rate,
        "feature_fraction": 0.4,
        "bagging_fraction": 0.8 if rows > 20 else 1,
        "bagging_freq": 1,
        "lambda_l2": 5,
        "seed": seed,
    }
