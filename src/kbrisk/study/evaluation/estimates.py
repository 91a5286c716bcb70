"""Means over several trainings of a linker, with intervals that cover documents and trainings."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Measured(NamedTuple):
    """A quantity with each training of the linker, such as one in each fold."""

    runs: list[np.ndarray]  # by training, its value with each seed of the scorer
    means: np.ndarray  # (trainings,)
    draws: np.ndarray  # (trainings, draws) the bootstrap over documents

    def less(self, other: "Measured") -> "Measured":
        """The paired difference. Runs pair by seed, and a method's only run pairs with all."""
        runs = [
            ours - theirs if len(theirs) == 1 else ours[: len(theirs)] - theirs[: len(ours)]
            for ours, theirs in zip(self.runs, other.runs, strict=True)
        ]
        return Measured(runs, self.means - other.means, self.draws - other.draws)


class Estimate(NamedTuple):
    """A mean, with draws whose quantiles are its intervals, and the runs behind it."""

    value: float
    draws: np.ndarray
    runs: np.ndarray


def average(parts: Sequence[Measured]) -> Measured:
    """The mean of quantities that share their trainings, such as one source's targets."""
    runs, means, draws = zip(*parts, strict=True)
    by_training = [np.mean(of_training, axis=0) for of_training in zip(*runs, strict=True)]
    return Measured(by_training, np.mean(means, axis=0), np.mean(draws, axis=0))


def estimate(measured: Measured, source: str) -> Estimate:
    """The mean over the trainings for which the quantity is defined.

    This is a random-effects model. Trainings would differ by the luck of their test documents
    alone, which the bootstrap measures. The variance beyond that is the trainings' own, and joins
    the draws as Student's t, since it is estimated from a few. `source` seeds those draws.
    """
    defined = np.isfinite(measured.means)
    if not defined.any():
        return Estimate(np.nan, measured.draws[0] * np.nan, np.zeros(0))
    means, by_training = measured.means[defined], measured.draws[defined]
    draws, count = by_training.mean(0), len(means)
    if count > 1 and (usable := np.isfinite(draws)).any():
        by_luck = (by_training[:, usable] - means[:, None]).var(0, ddof=1).mean()
        own = max(0.0, means.var(ddof=1) - by_luck)
        rng = np.random.default_rng(zlib.crc32(f"trainings on {source}".encode()))
        draws = draws + np.sqrt(own / count) * rng.standard_t(count - 1, len(draws))
    runs = [runs for runs, is_defined in zip(measured.runs, defined, strict=True) if is_defined]
    return Estimate(float(means.mean()), draws, np.concatenate(runs))


def over_sources(estimates: Sequence[Estimate]) -> Estimate:
    """The mean of several sources' estimates, whose trainings are independent."""
    values, draws, runs = zip(*estimates, strict=True)
    shared = min(map(len, runs))
    by_run = np.mean([own[:shared] for own in runs], axis=0)
    return Estimate(float(np.mean(values)), np.mean(draws, axis=0), by_run)
