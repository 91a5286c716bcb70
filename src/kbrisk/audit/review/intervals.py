"""Shares of a file's links, with 95% intervals, from a stratified sample of them."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from kbrisk.audit.review.plan import Plan, allocate

_EACH_SIDE = 0.025
_Z = float(ndtri(1 - _EACH_SIDE))
_ENOUGH_FOR_NORMAL = 20  # sampled links, at their effective number
# The share of a sample that ignores the risks. They may mislead, and a stratum from which few are
# sampled widens the interval even if all of those are right.
_EVEN = 0.45
_MEANS = np.linspace(-1, 1, 1001)[1:-1]
_MOST_AT_STAKE = 0.75


class Interval(NamedTuple):
    """An estimate and its limits."""

    estimate: float
    low: float
    high: float


def allocate_for_estimate(plan: Plan, band: np.ndarray, risk: np.ndarray, size: int) -> np.ndarray:
    """(strata,) a round that draws most where the outcome is least sure (Neyman's allocation)."""
    mean = np.bincount(plan.stratum(band), risk) / plan.sizes
    spread = np.sqrt(mean * (1 - mean)) + 1e-6
    weights = plan.sizes * ((1 - _EVEN) * spread + _EVEN * spread.mean())
    return allocate(size, weights, plan.totals, plan.sizes - plan.totals)


def _variance_factors(sizes: np.ndarray, sampled: np.ndarray) -> np.ndarray:
    """(strata,) the variance of a stratum's observed share p, divided by p(1 - p)."""
    return (1 - sampled / sizes) / np.maximum(sampled - 1, 1)


def _lower_limit(sizes: np.ndarray, sampled: np.ndarray, hits: np.ndarray) -> float:
    """The least share that a score test with continuity correction lets stand.

    With one stratum, this is Wilson's limit with that correction (Newcombe 1998, method 4). The
    variance is taken at the likeliest shares that add up to the one under test, so a stratum in
    which nothing was found still counts as uncertain.
    """
    from scipy.optimize import brentq  # slow to import, and an audit needs no interval

    weights, seen = sizes / sizes.sum(), hits / sampled
    factors = _variance_factors(sizes, sampled)
    certain = float(hits.sum() / sizes.sum())
    if not (seen * factors).any():
        return certain

    estimate, correction = float(weights @ seen), 0.5 / float(sampled.sum())
    pulls, misses, parts = weights * factors, 4 * (1 - seen), 2 * weights * seen

    def shortfall(multiplier: float) -> float:
        """How far below the estimate the likeliest shares lie, at a Lagrange multiplier."""
        pull = multiplier * pulls
        root = np.sqrt((1 - pull) ** 2 + pull * misses)
        return estimate - float(parts.dot(1 / (1 + pull + root)))

    def excess(logarithm: float) -> float:
        """The log of the shortfall over the most that the test allows. It is nearly a line."""
        below = max(shortfall(math.exp(logarithm)), 1e-15)
        variance = below / math.exp(logarithm)
        return math.log(below / (correction + _Z * math.sqrt(variance)))

    if excess(50) < 0:
        return certain
    return max(certain, estimate - shortfall(math.exp(brentq(excess, -10, 50, xtol=1e-7))))


def share(
    sizes: np.ndarray, sampled: np.ndarray, hits: np.ndarray, unsettled: np.ndarray
) -> Interval:
    """The share of all links that are hits. The arguments are counts of links, (strata,).

    Sampled links that are still `unsettled` count as misses for the lower limit, and as hits for
    the upper one. The estimate takes them to be like the others of their stratum.
    """
    settled = sampled - unsettled
    overall = hits.sum() / max(settled.sum(), 1)
    seen = np.where(settled > 0, hits / np.maximum(settled, 1), overall)
    low, high = _lower_limit(sizes, sampled, hits), 1 - _lower_limit(sizes, sampled, settled - hits)
    return Interval(float(np.clip(sizes @ seen / sizes.sum(), low, high)), low, high)


def least_sum(values: np.ndarray, sampled: np.ndarray, weights: np.ndarray, level: float) -> float:
    """A lower limit for the sum of some links' values, which is too high with chance `level`.

    The arrays are (links,). The values lie from -1 to 1, and only the `sampled` ones are read. A
    weight is a stratum's size over its sample's. The limit holds however few were sampled: it is
    the least mean against which a bet on the sampled values does not multiply its stake by
    1 / `level` (Waudby-Smith & Ramdas 2024). No value has a say in the size of the bet.
    """
    certain = float(values[sampled].sum() - (~sampled).sum())
    if sampled.all() or not sampled.any():
        return certain
    # As complex numbers, pairs are sorted much faster than as rows.
    kinds, counts = np.unique(values[sampled] + 1j * weights[sampled], return_counts=True)
    goal, mean = -math.log(level), _MEANS[:, None]
    # The best bet at the greatest variance that the mean allows, short of one that could lose all.
    bet = np.sqrt(2 * goal / (weights.sum() * (1 - mean**2)))
    bet = np.minimum(bet, _MOST_AT_STAKE / (weights.max() * (1 + mean)))
    is_rejected = np.log1p(bet * kinds.imag * (kinds.real - mean)) @ counts >= goal
    rejected = int(np.argmin(np.append(is_rejected, False)))
    return max(certain, len(values) * float(_MEANS[rejected - 1] if rejected else -1))


def _wilson(seen: float, size: float) -> tuple[float, float]:
    """Wilson's limits, with continuity correction, for a share in a simple sample of that size."""
    pull = _Z**2 / size

    def limit(sign: int) -> float:
        shifted = min(max(seen + sign * 0.5 / size, 0), 1)
        half = math.sqrt(pull * shifted * (1 - shifted) + pull**2 / 4)
        return (shifted + pull / 2 + sign * half) / (1 + pull)

    return limit(-1), limit(1)


def _least_mean(values: np.ndarray, weights: np.ndarray, size: float) -> float:
    """Newcombe's lower limit for the share of ones less that of minus ones, among sampled values.

    `size` is that of a simple random sample that would be as precise.
    """
    ones, minus = (float(np.average(values == sign, weights=weights)) for sign in (1, -1))
    down, up = ones - _wilson(ones, size)[0], _wilson(minus, size)[1] - minus
    rest = (1 - ones) * (1 - minus)
    correlation = -math.sqrt(ones * minus / rest) if rest > 0 else 0
    return ones - minus - math.sqrt(up**2 + down**2 - 2 * correlation * up * down)


def lower_end(values: np.ndarray, sampled: np.ndarray, weights: np.ndarray) -> float:
    """The lower end of a 95% interval for a sum. The arguments are as for `least_sum`."""
    seen = weights[sampled]
    if sampled.all() or not (spread := (seen * (seen - 1)).sum()):
        return least_sum(values, sampled, weights, _EACH_SIDE)
    size = min(seen.sum() ** 2 / spread, len(values) ** 2 / (weights - 1).sum())
    if size < _ENOUGH_FOR_NORMAL:
        return least_sum(values, sampled, weights, _EACH_SIDE)
    certain = values[sampled].sum() - (~sampled).sum()
    return float(max(certain, len(values) * _least_mean(values[sampled], seen, size)))


def checks_to_halve(links: int, sampled: int) -> int:
    """About how many more links, sampled in the same way, would halve an interval."""
    return math.ceil(4 * links * sampled / (links + 3 * sampled)) - sampled
