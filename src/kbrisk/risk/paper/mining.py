"""One-sided decision trees (section 3.2), searched on histograms of binned metrics.

At each node every metric is split twice, once with each class weighted far above the other, so
that one side comes out pure. A pure side is a rule; an impure one is searched further.
"""

import logging
from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.compiled import compiled
from kbrisk.documents import TRAIN
from kbrisk.features.pairs import Pairs
from kbrisk.risk.paper.rules import Condition, Rule, coverage, save_rules

log = logging.getLogger(__name__)

_BINS = 64
# A region is a half-open range of bins for each metric: (low..., high...).
Region = tuple[int, ...]


def discretise(values: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each metric's quantile bins, (pairs, metrics) like `values`, and its edges.

    A value is in bin b or lower exactly if it is at most edges[b].
    """
    levels = np.arange(1, _BINS) / _BINS
    edges = [np.unique(np.quantile(column, levels, method="lower")) for column in values.T]
    bins = [np.searchsorted(e, column) for e, column in zip(edges, values.T, strict=True)]
    return np.column_stack(bins).astype(np.uint8), edges


@compiled(nogil=True)
def _splits(
    codes: np.ndarray, rows: np.ndarray, class_weight: float, min_support: int
) -> list[tuple[int, int, int, int, int, int]]:
    """Each metric's best cuts of the given rows, one for each class weighted up.

    `codes` is (pairs, metrics): twice the bin, plus 1 for a true match. A split is (metric, last
    bin on the left, left size, left matches, right size, right matches).
    """
    histogram = np.zeros((codes.shape[1], 2 * _BINS), np.int32)
    for row in rows:
        for metric in range(codes.shape[1]):
            histogram[metric, codes[row, metric]] += 1
    splits = []
    for metric in range(codes.shape[1]):
        others, matches = histogram[metric, ::2].cumsum(), histogram[metric, 1::2].cumsum()
        previous = -1
        for weight in (class_weight, 1 / class_weight):
            best, least = -1, np.inf
            for cut in range(_BINS - 1):
                left_0, left_1 = others[cut], matches[cut]
                right_0, right_1 = others[-1] - left_0, matches[-1] - left_1
                if min(left_0 + left_1, right_0 + right_1) >= min_support:
                    # The weighted Gini impurity, up to a constant factor.
                    left_gini = left_0 * left_1 / (left_0 + weight * left_1)
                    right_gini = right_0 * right_1 / (right_0 + weight * right_1)
                    gini = left_gini + right_gini
                    if gini < least:
                        best, least = cut, gini
            if best not in (-1, previous):
                left, hits = others[best] + matches[best], matches[best]
                splits.append((metric, best, left, hits, len(rows) - left, matches[-1] - hits))
            previous = best
    return splits


def search(
    bins: np.ndarray,
    correct: np.ndarray,
    *,
    depth: int,
    match_gini: float,
    non_match_gini: float,
    min_support: int,
    class_weight: float,
) -> dict[Region, tuple[int, int]]:
    """The pure regions, each with its numbers of pairs and of true matches.

    `bins` is (pairs, metrics) and `correct` is (pairs,). A region is pure if its Gini impurity is
    below the limit for its majority class, `match_gini` or `non_match_gini`. It takes at most
    `depth` cuts, and holds at least `min_support` pairs.
    """
    width = bins.shape[1]
    codes = 2 * bins + correct[:, None].astype(np.uint8)
    columns = np.ascontiguousarray(bins.T)
    pure: dict[Region, tuple[int, int]] = {}
    searched: dict[Region, int] = {}  # to how many levels; cuts in another order lead there again

    def grow(region: Region, rows: np.ndarray, levels: int) -> None:
        searched[region] = levels
        for metric, cut, *sides in _splits(codes, rows, float(class_weight), min_support):
            for is_left, (size, matches) in ((True, sides[:2]), (False, sides[2:])):
                # The left side gets a new high bound, and the right side a new low one.
                bound = width + metric if is_left else metric
                child = (*region[:bound], cut + 1, *region[bound + 1 :])
                max_gini = match_gini if 2 * matches > size else non_match_gini
                if 2 * matches * (size - matches) < max_gini * size**2:
                    pure[child] = (size, matches)
                elif levels - 1 > searched.get(child, 0):
                    on_this_side = (columns[metric][rows] <= cut) == is_left
                    grow(child, rows[on_this_side], levels - 1)

    grow((0,) * width + (_BINS,) * width, np.arange(len(bins), dtype=np.uint32), depth)
    return pure


@compiled()
def _outermost(bounds: np.ndarray) -> np.ndarray:
    """The indices of the regions, (regions, 2 * metrics), that lie inside no earlier one."""
    width = bounds.shape[1] // 2
    kept, count = np.empty(len(bounds), np.int64), 0
    for region in range(len(bounds)):
        inside = False
        for other in kept[:count]:
            inside = True
            for low in range(width):
                high = low + width
                if (
                    bounds[region, low] < bounds[other, low]
                    or bounds[region, high] > bounds[other, high]
                ):
                    inside = False
                    break
            if inside:
                break
        kept[count] = region
        count += not inside
    return kept[:count]


def _distinct(
    rules: list[Rule], metrics: dict[str, np.ndarray], limit: int, max_overlap: float
) -> list[Rule]:
    """The first rules that are unlike all kept before them, by the Jaccard index of coverage."""
    covered = coverage(rules, metrics)
    # Bits are counted 64 at a time.
    covered = np.pad(covered, ((0, 0), (0, -covered.shape[1] % 8))).view(np.uint64)
    support = np.array([rule.support for rule in rules])
    kept = np.zeros(0, np.int64)
    for index in range(len(rules)):
        # A much wider rule cannot overlap enough, so it is not compared.
        near = kept[support[kept] * max_overlap < support[index]]
        shared = np.bitwise_count(covered[near] & covered[index]).sum(1)
        union = support[near] + support[index] - shared
        if not (shared > max_overlap * union).any():
            kept = np.append(kept, index)
        if len(kept) >= limit:
            break
    return [rules[index] for index in kept]


def _conditions(region: Region, names: list[str], edges: list[np.ndarray]) -> tuple[Condition, ...]:
    """A region's bounds as thresholds on the named metrics."""
    conditions = []
    for metric, name in enumerate(names):
        low, high = region[metric], region[metric + len(names)]
        for operator, bound in ((">", low), ("<=", high)):
            if 0 < bound < _BINS:
                # Through str, a float32 keeps its shortest decimal form in the stored rule.
                threshold = float(str(edges[metric][bound - 1]))
                conditions.append(Condition(name, operator, threshold))
    return tuple(conditions)


def mine(
    train: Pairs, *, metrics: list[str], max_rules: int, max_overlap: float, **settings: Any
) -> list[Rule]:
    """The widest rules for a match, and then those for a non-match: `max_rules` at most.

    `metrics` names metrics or groups of them. No two rules of a class overlap by more than
    `max_overlap`. The other settings are those of `search`.
    """
    names = [name for name, group in train.groups.items() if group in metrics or name in metrics]
    if not names or not len(train):  # an outside linker may give no features or training links
        return []
    bins, edges = discretise(np.column_stack([train.metrics[name] for name in names]))
    pure = search(bins, train.correct, **settings)

    def widest_rules(match: bool) -> list[Rule]:
        regions = [region for region, (size, hits) in pure.items() if (2 * hits > size) == match]
        regions.sort(key=lambda region: (-pure[region][0], region))
        bounds = np.array(regions, np.int8).reshape(-1, 2 * len(names))
        rules = []
        for index in _outermost(bounds):
            size, hits = pure[regions[index]]
            rules.append(Rule(_conditions(regions[index], names, edges), hits / size, size))
        return _distinct(rules, train.metrics, max_rules, max_overlap)

    matches, others = widest_rules(match=True), widest_rules(match=False)
    # A class with fewer than its half leaves the room to the other.
    matches = matches[: max(max_rules // 2, max_rules - len(others))]
    rules = matches + others[: max_rules - len(matches)]
    share = np.mean([rule.support for rule in rules] or [0]) / len(bins)
    log.info("%d rules (%d for a match), firing on %.3f of pairs", len(rules), len(matches), share)
    return rules


def mine_rules(pairs: Path, settings: dict[str, Any], out: Path) -> None:
    """Store the rules that `mine` finds in the training split of stored pairs."""
    save_rules(mine(Pairs.load(pairs).part(TRAIN), **settings), settings, out, [pairs])
