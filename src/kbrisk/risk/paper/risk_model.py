"""The risk model of sections 4.3 and 4.4: forward pass, losses, gradients and updates."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kbrisk.risk.paper import kernels
from kbrisk.risk.paper.covariance import FORMS, Parameters, Weights
from kbrisk.risk.paper.tail import tail_risk

MAX_LOG_SLOPE = 6  # keeps exp(slope * score) finite


@dataclass
class Features:
    """Pairs as the model sees them: equation 2's X and Q, and the linker's choices.

    Pair p has the risk features active[offsets[p]:offsets[p + 1]]. The last is its bin.
    """

    offsets: np.ndarray  # (pairs + 1,)
    active: np.ndarray
    entity: np.ndarray  # (pairs,) rows of `queries`
    queries: np.ndarray  # (entities, dimensions)
    predicted: np.ndarray  # (pairs,) whether the linker chose the pair
    probability: np.ndarray | None = None  # (pairs,) if given, it stands in for the bin's mean


class Forward(NamedTuple):
    """A batch's risks, with the steps that led to them. All after `spread` are (pairs,)."""

    batch: Weights
    means: np.ndarray  # μ at each of the batch's entries
    spread: np.ndarray  # Σa at each of the batch's entries
    mean: np.ndarray  # of the match probability
    variance: np.ndarray
    risk: np.ndarray
    by_mean: np.ndarray  # derivatives of the risk, not yet of the loss
    by_variance: np.ndarray


def ranking_gradient(
    risk: np.ndarray, wrong: np.ndarray, log_slope: float
) -> tuple[np.ndarray, float]:
    """Derivatives, by the risks and by log_slope, of equation 7's mean over (wrong, right).

    `risk` and `wrong` are (pairs,). The slope is the paper's σ. Without both a wrong and a right
    pair there is nothing to rank, and the derivatives are 0.
    """
    by_risk, slope = np.zeros(len(risk)), np.exp(float(log_slope))
    if combinations := int(wrong.sum()) * int((~wrong).sum()):
        scaled = np.exp(slope * (risk - 0.5))  # centred, to stay in range
        by_wrong, by_right = kernels.pair_loss(scaled[wrong], scaled[~wrong])
        by_risk[wrong], by_risk[~wrong] = -by_wrong, by_right
        by_risk *= slope / combinations
    return by_risk, float(by_risk @ risk)


class RiskModel:
    """Gives each pair a risk from its active features, and learns to rank mispredictions first.

    `parameters` come from `initial`, and `update` changes them in place. `means` is μ, (features,):
    each feature's share of true matches in training. `covariance` is a key of `FORMS`; `measure`
    and `confidence` are those of `tail_risk`.
    """

    def __init__(
        self,
        parameters: Parameters,
        means: np.ndarray,
        covariance: str = "full",
        measure: str = "cvar",
        confidence: float = 0.9,
    ) -> None:
        self.parameters, self.means = parameters, means
        self.covariance = FORMS[covariance](parameters, means)
        self.measure, self.confidence = measure, confidence
        self._adam_moments: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self._steps = 0

    @staticmethod
    def initial(
        features: int, dimensions: int, covariance: str, rank: int, seed: int
    ) -> Parameters:
        """Random first parameters: K, (features, dimensions), the two slopes, and Σ's."""
        rng = np.random.default_rng(seed)
        K = 0.1 * rng.standard_normal((features, dimensions), np.float32)
        shared = {"K": K, "log_slopes": np.zeros(2, np.float32)}  # pair loss, aggregate loss
        return shared | FORMS[covariance].initial(features, rank, rng)

    def forward(self, features: Features, pairs: np.ndarray) -> Forward:
        """The risks of the pairs with the given indices (section 4.3)."""
        # Section 4.3.1, equation 2: a softmax over each pair's active features.
        offsets, columns, logits = kernels.attend(
            pairs,
            features.offsets,
            features.active,
            features.entity,
            features.queries,
            self.parameters["K"],
        )
        batch = Weights(offsets, columns, np.exp(logits, out=logits))
        kernels.normalise(batch.offsets, batch.weights)

        # Section 4.3.2: the match probability is N(a μ, a^T Σ a).
        means, spread = self.means.take(columns), self.covariance.spread(batch)
        if features.probability is not None:
            last = offsets[1:] - 1
            # A bin of negligible weight was dropped, and then a rule comes last.
            is_bin = columns[last] == features.active[features.offsets[pairs + 1] - 1]
            means[last[is_bin]] = features.probability[pairs[is_bin]]
        mean, variance = kernels.moments(offsets, batch.weights, means, spread)

        # Section 4.3.3, equations 3 and 4.
        risk, by_mean, by_variance = tail_risk(
            mean, variance, features.predicted[pairs], self.measure, self.confidence
        )
        return Forward(batch, means, spread, mean, variance, risk, by_mean, by_variance)

    def gradients(
        self, features: Features, pairs: np.ndarray, correct: np.ndarray, loss: str
    ) -> Parameters:
        """The derivatives of a batch's loss, by each parameter (section 4.4).

        `pairs` holds the batch's indices, and `correct` says of every pair whether it is a true
        match. `loss` is "pair" (equation 8), "aggregate" (equation 9) or "both" (their sum).
        """
        if loss == "aggregate":
            pairs = pairs[features.predicted[pairs]]
        predicted = features.predicted[pairs]
        wrong = predicted != correct[pairs]
        out = self.forward(features, pairs)

        # The pair loss ranks all pairs; the aggregate loss, each mention's predicted one.
        ranked: dict[str, slice | np.ndarray] = {"pair": slice(None), "aggregate": predicted}
        by_risk, by_slopes = np.zeros(len(pairs)), np.zeros(2, np.float32)
        for index, (name, among) in enumerate(ranked.items()):
            if loss in (name, "both"):
                log_slope = self.parameters["log_slopes"][index]
                part, by_slopes[index] = ranking_gradient(out.risk[among], wrong[among], log_slope)
                by_risk[among] += part

        by_moments = by_risk * out.by_mean, by_risk * out.by_variance
        return {"log_slopes": by_slopes} | self.through_moments(features, pairs, out, *by_moments)

    def through_moments(
        self,
        features: Features,
        pairs: np.ndarray,
        out: Forward,
        by_mean: np.ndarray,
        by_variance: np.ndarray,
    ) -> Parameters:
        """Carry the derivatives by the moments of `out`, the last forward pass, back to K and Σ."""
        by_mean, by_variance = by_mean.astype(np.float32), by_variance.astype(np.float32)
        by_K = kernels.key_gradient(
            *out.batch,
            out.means,
            out.spread,
            by_mean,
            by_variance,
            features.entity[pairs],
            features.queries,
            len(self.means),
        )
        return {"K": by_K} | self.covariance.gradients(out.batch, by_variance)

    def update(self, gradients: Parameters, rates: dict[str, float], default_rate: float) -> None:
        """Take one step of Adam. `rates` holds learning rates by the name of the parameter."""
        self._steps += 1
        for name, gradient in gradients.items():
            if name not in self._adam_moments:
                zeros = np.zeros(gradient.size, np.float32)
                self._adam_moments[name] = zeros, zeros.copy()
            first, second = self._adam_moments[name]
            value = self.parameters[name].reshape(-1)  # a view
            rate = rates.get(name, default_rate)
            kernels.adam(value, gradient.reshape(-1), first, second, rate, self._steps)
        log_slopes = self.parameters["log_slopes"]
        np.minimum(log_slopes, MAX_LOG_SLOPE, out=log_slopes)
        self.covariance.constrain()
