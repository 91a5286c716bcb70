"""Boosted trees, stored as LightGBM's text, and the part each input plays in their output."""

from typing import Any

import lightgbm
import numpy as np
from scipy import sparse


def fit_trees(
    x: np.ndarray, y: np.ndarray, *, trees: int, leaves: int, min_leaf: int, rate: float, seed: int
) -> str:
    settings = {
        "objective": "binary",
        "num_leaves": leaves,
        "min_data_in_leaf": min(min_leaf, max(2, len(x) // 20)),
        "learning_rate": rate,
        "feature_fraction": 0.4,
        "bagging_fraction": 0.8 if len(x) > 20 else 1,
        "bagging_freq": 1,
        "lambda_l2": 5,
        "max_bin": 63,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "seed": seed,
        "verbosity": -1,
    }
    return lightgbm.train(settings, lightgbm.Dataset(x, y), trees).model_to_string()


def log_odds(model: str, x: np.ndarray, trees: int | None = None) -> np.ndarray:
    if not len(x):
        return np.zeros(0)
    booster = lightgbm.Booster(model_str=model)
    return np.asarray(booster.predict(x, raw_score=True, num_iteration=trees))


def contributions(model: str, x: np.ndarray) -> np.ndarray:
    """What each input adds to each row's log-odds: the changes in value along its tree paths."""
    booster = lightgbm.Booster(model_str=model)
    trees = booster.dump_model()["tree_info"]
    leaves = max(tree["num_leaves"] for tree in trees)
    paths = np.zeros((len(trees), leaves, x.shape[1]), np.float32)

    def walk(tree: int, node: dict[str, Any], so_far: np.ndarray) -> None:
        if "split_feature" not in node:
            paths[tree, node.get("leaf_index", 0)] = so_far
            return
        for child in (node["left_child"], node["right_child"]):
            added = so_far.copy()
            value = child.get("internal_value", child.get("leaf_value"))
            added[node["split_feature"]] += value - node["internal_value"]
            walk(tree, child, added)

    for index, tree in enumerate(trees):
        walk(index, tree["tree_structure"], np.zeros(x.shape[1]))
    parts = []
    for rows in np.array_split(x, 1 + len(x) // 10_000):
        reached = np.reshape(booster.predict(rows, pred_leaf=True), (len(rows), -1))
        columns = (reached + leaves * np.arange(len(trees))).ravel()
        offsets = len(trees) * np.arange(len(rows) + 1)
        shape = (len(rows), len(trees) * leaves)
        chosen = sparse.csr_array((np.ones(len(columns), np.float32), columns, offsets), shape)
        parts.append(chosen @ paths.reshape(-1, x.shape[1]))
    return np.vstack(parts)
