"""The risk model's inner loops. They visit only the features that are active for a pair.

A batch's attention weights (the paper's A) are a sparse matrix, pairs by features. Pair p has
weights[i] on feature columns[i], for the entries i from offsets[p] to offsets[p + 1], in ascending
order of feature. `a` is one pair's row. These arguments have one shape throughout:

    offsets                   (pairs + 1,)
    columns, weights          (entries,)
    spread                    (entries,)              Σa, at each entry's feature
    means                     (entries,)              μ, at each entry's feature
    queries                   (entities, dimensions)  Q, the entity vectors
    keys                      (features, dimensions)  K, transposed
    scales                    (pairs,)                the derivative by each pair's variance

Loops over entries count in uint64, which spares numba its check for negative indices. The
costly ones take four features at a time: the four sums share their loads, and none waits for
another.
"""

from typing import Any

import numpy as np

from kbrisk.compiled import compiled

_kernel = compiled(fastmath=True, error_model="numpy", nogil=True)
f32, u64 = np.float32, np.uint64

# exp(-16) of the largest weight is below float32's resolution, so such features are dropped.
_NEGLIGIBLE = -16.0
_BLOCK = 256  # pairs


@compiled(inline="always")
def _four(values: np.ndarray, i: int) -> tuple[Any, Any, Any, Any]:
    return values[i], values[i + u64(1)], values[i + u64(2)], values[i + u64(3)]


@_kernel
def active_features(covered: np.ndarray, last: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Equation 2's mask X in sparse form: each pair's rules, and then its feature in `last`.

    `covered` is (rules, bytes), from `rules.coverage`, and `last` is (pairs,).
    Returns offsets and columns.
    """
    # Pair p is bit 7 - p % 8 of byte p // 8, as in np.packbits.
    by_byte = np.ascontiguousarray(covered.T)
    offsets = np.zeros(len(last) + 1, np.int64)
    for p in range(len(last)):
        count = 1
        for byte in by_byte[p >> 3]:
            count += (byte >> (7 - (p & 7))) & 1
        offsets[p + 1] = offsets[p] + count
    columns = np.empty(offsets[-1], np.uint16)
    for p in range(len(last)):
        at = offsets[p]
        for feature, byte in enumerate(by_byte[p >> 3]):
            columns[at] = feature
            at += (byte >> (7 - (p & 7))) & 1  # an inactive feature is overwritten, with no branch
        columns[at] = last[p]
    return offsets, columns


@_kernel
def attend(
    pairs: np.ndarray,
    active_offsets: np.ndarray,
    active: np.ndarray,
    entity: np.ndarray,
    queries: np.ndarray,
    keys: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Equation 2's logits Q K at the active features, less each pair's largest.

    `pairs` holds the batch's indices into the output of `active_features` and into `entity`, which
    gives each pair's row of `queries`. Returns the batch's offsets, columns and logits, without the
    features whose weight would be negligible.
    """
    room = (active_offsets[pairs + 1] - active_offsets[pairs]).sum()
    offsets = np.zeros(len(pairs) + 1, np.int64)
    columns, weights = np.empty(room, np.uint16), np.empty(room, f32)
    logits, at = np.empty(len(keys) + 3, f32), 0
    for p, pair in enumerate(pairs):
        features = active[active_offsets[pair] : active_offsets[pair + 1]]
        query, last = queries[entity[pair]], len(features) - 1
        for i in range(0, len(features), 4):
            k0, k1 = keys[features[i]], keys[features[min(i + 1, last)]]
            k2, k3 = keys[features[min(i + 2, last)]], keys[features[min(i + 3, last)]]
            t0 = t1 = t2 = t3 = f32(0)
            for k in range(len(query)):
                q = query[k]
                t0, t1, t2, t3 = t0 + q * k0[k], t1 + q * k1[k], t2 + q * k2[k], t3 + q * k3[k]
            logits[i], logits[i + 1], logits[i + 2], logits[i + 3] = t0, t1, t2, t3
        largest = logits[: len(features)].max()
        for i, feature in enumerate(features):
            columns[at], weights[at] = feature, logits[i] - largest
            at += weights[at] > _NEGLIGIBLE  # otherwise the next feature overwrites it
        offsets[p + 1] = at
    return offsets, columns[:at], weights[:at]


@_kernel
def normalise(offsets: np.ndarray, weights: np.ndarray) -> None:
    """Finish equation 2's softmax in place: make each pair's weights sum to 1."""
    for p in range(len(offsets) - 1):
        of_pair = weights[offsets[p] : offsets[p + 1]]
        scale = f32(1) / of_pair.sum()
        for i in range(len(of_pair)):
            of_pair[i] *= scale


@_kernel
def key_gradient(
    offsets: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    means: np.ndarray,
    spread: np.ndarray,
    by_mean: np.ndarray,
    by_variance: np.ndarray,
    entity: np.ndarray,
    queries: np.ndarray,
    features: int,
) -> np.ndarray:
    """The derivative by K, (features, dimensions), back through the moments and equation 2.

    `by_mean`, `by_variance` and `entity` are (pairs,).
    """
    by_keys = np.zeros((features, queries.shape[1]), f32)
    for p in range(len(offsets) - 1):
        entries = slice(offsets[p], offsets[p + 1])
        active, a = columns[entries], weights[entries]
        pair_means, pair_spread = means[entries], spread[entries]
        query = queries[entity[p]]
        # The derivative by a weight is by_mu * μ + by_spread * Σa. `centre` is its mean under a.
        by_mu, by_spread = by_mean[p], f32(2) * by_variance[p]
        centre = f32(0)
        for i in range(len(a)):
            centre += a[i] * (by_mu * pair_means[i] + by_spread * pair_spread[i])
        for i in range(len(a)):
            feature = active[i]
            by_logit = a[i] * (by_mu * pair_means[i] + by_spread * pair_spread[i] - centre)
            for k in range(len(query)):
                by_keys[feature, k] += by_logit * query[k]
    return by_keys


@_kernel
def strips(offsets: np.ndarray, columns: np.ndarray, features: int) -> np.ndarray:
    """A batch cut into strips of a pair's next four entries: (strips, 2), first entry and pair.

    They come in a counting sort by first feature within blocks of pairs, so that a few rows of Σ,
    and one block's weights, stay in the cache.
    """
    order, done = np.empty((((np.diff(offsets) + 3) // 4).sum(), 2), np.uint32), 0
    for first in range(0, len(offsets) - 1, _BLOCK):
        block = range(first, min(first + _BLOCK, len(offsets) - 1))
        starts = np.zeros(features + 1, np.int64)
        for p in block:
            for i in range(offsets[p], offsets[p + 1], 4):
                starts[columns[i] + 1] += 1
        starts = np.cumsum(starts) + done
        done = starts[-1]
        for p in block:
            for i in range(offsets[p], offsets[p + 1], 4):
                place = starts[columns[i]]
                order[place, 0], order[place, 1] = i, p
                starts[columns[i]] += 1
    return order


@_kernel
def symmetric_product(
    order: np.ndarray,
    offsets: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    sigma: np.ndarray,
) -> np.ndarray:
    """The spread Σa, for Σ, (features, features). `order` comes from `strips`."""
    spread = np.zeros(len(weights), f32)
    for n in range(len(order)):
        i, end = u64(order[n, 0]), u64(offsets[order[n, 1] + 1])
        after = i + u64(4)
        if after > end:  # a pair's last strip may be short
            for row in range(i, end):
                for j in range(i, end):
                    spread[row] += sigma[columns[row], columns[j]] * weights[j]
            continue
        f0, f1, f2, f3 = _four(columns, i)
        a0, a1, a2, a3 = _four(weights, i)
        t0 = t1 = t2 = t3 = f32(0)
        for j in range(i, end):
            f = columns[j]
            v0, v1, v2, v3 = sigma[f0, f], sigma[f1, f], sigma[f2, f], sigma[f3, f]
            a = weights[j] if j >= after else f32(0)  # within the strip, `spread[j]` has it all
            t0, t1, t2, t3 = t0 + v0 * a, t1 + v1 * a, t2 + v2 * a, t3 + v3 * a
            spread[j] += v0 * a0 + v1 * a1 + v2 * a2 + v3 * a3
        for row, total in enumerate((t0, t1, t2, t3)):
            spread[i + u64(row)] += total
    return spread


@_kernel
def outer_products(
    order: np.ndarray,
    offsets: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    scales: np.ndarray,
    upper: np.ndarray,
) -> None:
    """Add each pair's scale * a a^T to `upper`, (features, features).

    Only the upper triangle is added, with half of the diagonal: adding the transpose completes it.
    """
    for n in range(len(order)):
        i, end, scale = u64(order[n, 0]), u64(offsets[order[n, 1] + 1]), scales[order[n, 1]]
        after = min(i + u64(4), end)
        for row in range(i, after):  # the strip with itself
            feature, weight = columns[row], scale * weights[row]
            upper[feature, feature] += f32(0.5) * weight * weights[row]
            for j in range(row + u64(1), after):
                upper[feature, columns[j]] += weight * weights[j]
        if after == end:
            continue
        f0, f1, f2, f3 = _four(columns, i)
        a0, a1, a2, a3 = _four(weights, i)
        for j in range(after, end):
            f, weight = columns[j], scale * weights[j]
            upper[f0, f] += a0 * weight
            upper[f1, f] += a1 * weight
            upper[f2, f] += a2 * weight
            upper[f3, f] += a3 * weight


@_kernel
def low_rank_product(
    offsets: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    diagonal: np.ndarray,
    factor: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The spread Σa for Σ = diag + V V^T, and each pair's V^T a, (pairs, rank).

    `diagonal` is (features,), and `factor` is V, (features, rank).
    """
    spread = np.empty(len(weights), f32)
    projected = np.zeros((len(offsets) - 1, factor.shape[1]), f32)
    for p in range(len(offsets) - 1):
        for i in range(u64(offsets[p]), u64(offsets[p + 1])):
            feature, weight = columns[i], weights[i]
            for k in range(factor.shape[1]):
                projected[p, k] += weight * factor[feature, k]
        for i in range(u64(offsets[p]), u64(offsets[p + 1])):
            feature = columns[i]
            total = diagonal[feature] * weights[i]
            for k in range(factor.shape[1]):
                total += projected[p, k] * factor[feature, k]
            spread[i] = total
    return spread, projected


@_kernel
def low_rank_gradient(
    offsets: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    scales: np.ndarray,
    projected: np.ndarray,
    features: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Derivatives of the sum of scale * a^T Σ a, by the diagonal and by V.

    `projected` comes from `low_rank_product`. The results are (features,) and (features, rank).
    """
    by_diagonal = np.zeros(features, f32)
    by_factor = np.zeros((features, projected.shape[1]), f32)
    for p in range(len(offsets) - 1):
        for i in range(u64(offsets[p]), u64(offsets[p + 1])):
            feature, weight = columns[i], scales[p] * weights[i]
            by_diagonal[feature] += weight * weights[i]
            for k in range(projected.shape[1]):
                by_factor[feature, k] += f32(2) * weight * projected[p, k]
    return by_diagonal, by_factor


@_kernel
def moments(
    offsets: np.ndarray, weights: np.ndarray, means: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean a μ and the variance a^T Σ a of section 4.3.2, each (pairs,)."""
    mean, variance = np.zeros(len(offsets) - 1), np.zeros(len(offsets) - 1)
    for p in range(len(mean)):
        pair_mean = pair_variance = f32(0)
        for i in range(u64(offsets[p]), u64(offsets[p + 1])):
            pair_mean += weights[i] * means[i]
            pair_variance += weights[i] * spread[i]
        mean[p], variance[p] = np.minimum(pair_mean, 1), np.maximum(pair_variance, 0)
    return mean, variance


@_kernel
def pair_loss(wrong: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The core of equation 7's derivative: sums of r / (r + w) over every (w, r), by w and by r.

    `wrong` and `right` hold exp(slope * risk) of the mispredicted pairs and of the others, so the
    ratio is one minus equation 5, at one division each. The results have their shapes.
    """
    by_wrong, by_right = np.empty(len(wrong)), np.zeros(len(right))
    for i, w in enumerate(wrong):
        total = 0.0
        for j in range(len(right)):
            share = right[j] / (right[j] + w)
            total += share
            by_right[j] += share
        by_wrong[i] = total
    return by_wrong, by_right


@_kernel
def adam(
    value: np.ndarray,
    gradient: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    rate: float,
    step: int,
) -> None:
    """One step of Adam (Kingma & Ba 2015) with its usual constants, in place.

    The arrays are flat and of one size. `first` and `second` are the moments; `step` counts from 1.
    """
    step_size = f32(rate / (1 - 0.9**step))
    second_correction = f32((1 - 0.999**step) ** -0.5)
    for i in range(len(value)):
        # The tiny terms keep idle moments out of the slow subnormal range.
        first[i] = f32(0.9) * first[i] + f32(0.1) * gradient[i] + f32(1e-30)
        second[i] = f32(0.999) * second[i] + f32(0.001) * gradient[i] ** 2 + f32(1e-30)
        value[i] -= step_size * first[i] / (np.sqrt(second[i]) * second_correction + f32(1e-8))
