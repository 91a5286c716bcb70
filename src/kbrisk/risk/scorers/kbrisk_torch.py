"""KBRisk in plain torch: a method for each of the paper's equations, and gradients by autograd.

It has the settings, first parameters and batches of `kbrisk`, whose kernels are tested against it.
To change an equation, override its method in a file of your own, as docs/extending.md shows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import softplus
from torch.special import ndtr, ndtri

from kbrisk.errors import InputError
from kbrisk.features.pairs import Pairs
from kbrisk.risk.paper.covariance import LOG_SCALE_RANGE
from kbrisk.risk.paper.risk_model import MAX_LOG_SLOPE, Features, RiskModel
from kbrisk.risk.paper.tail import VARIANCE_FLOOR
from kbrisk.risk.scorers.kbrisk import Explanation, KBRisk

_COMPILED = ("attention_weights", "covariance_matrix", "moments")


@dataclass(kw_only=True)
class TorchKBRisk(KBRisk, kind="kbrisk_torch"):
    """The risk model of sections 4.3 and 4.4. A pair is a mention with one of its candidates."""

    # Run the first three methods in the kernels. The risk measure and the loss stay in torch.
    compiled_moments: bool = False

    def attention_weights(self, Q: Tensor, X: Tensor) -> Tensor:
        """Equation 2: the weights A, (pairs, features).

        Q holds the candidates' vectors, (pairs, dimensions), and X masks the active features.
        """
        return (Q @ self.tensors["K"].T).masked_fill(~X, -math.inf).softmax(1)

    def covariance_matrix(self) -> Tensor:
        """Section 4.3.2: Σ, (features, features). `risk.paper.covariance` explains the forms."""
        p = self.tensors
        if self.covariance == "full":
            U = p["U"].triu(1) + p["log_scale"].exp().diag()
            return U.T @ U
        if self.covariance == "normalised":
            W = p["W"].triu(1) + torch.eye(len(p["W"]))
            U = W / W.norm(dim=0) * p["log_scale"].exp()
            return U.T @ U
        if self.covariance == "diagonal":
            mu = torch.tensor(self.means_)
            return ((0.1 + 0.8 * p["r"].sigmoid()) * mu.where(mu > 0, 0.1)).square().diag()
        return (2 * p["log_scale"]).exp().diag() + p["V"] @ p["V"].T

    def moments(self, A: Tensor, mu: Tensor) -> tuple[Tensor, Tensor]:
        """Section 4.3.2: the match probability's mean a μ and variance a^T Σ a, each (pairs,).

        `mu` is (pairs, features), since a pair's own probability may stand in for its bin's mean.
        """
        return (A * mu).sum(1), (A @ self.covariance_matrix() * A).sum(1).clamp(min=0)

    def risk_measure(self, mean: Tensor, sigma: Tensor, predicted: Tensor) -> Tensor:
        """Equations 3 and 4: each pair's risk, from a normal distribution truncated to [0, 1].

        All are (pairs,). `sigma` is the standard deviation, and `predicted` marks the linker's
        choices. Those are at risk in the lower tail, and the other pairs in the upper one.
        """
        zero, one = -mean / sigma, (1 - mean) / sigma  # the bounds, in standard units
        low, high = (
            ndtri((1 - share) * ndtr(zero) + share * ndtr(one))
            for share in (1 - self.confidence, self.confidence)
        )
        if self.measure == "var":
            return torch.where(predicted, 1 - (mean + sigma * low), mean + sigma * high)

        def mean_between(a: Tensor, b: Tensor) -> Tensor:
            # Equation 4 prints σ² here, but the mean of a truncated normal's tail has σ.
            return mean - sigma * (_density(b) - _density(a)) / (ndtr(b) - ndtr(a))

        return torch.where(predicted, 1 - mean_between(zero, low), mean_between(high, one))

    def ranking_loss(self, wrong: Tensor, right: Tensor, slope: Tensor) -> Tensor:
        """Equations 5 to 7: the mean cost of ranking each of the risks `wrong` above each `right`.

        Neither is empty. The slope is the paper's σ.
        """
        return softplus(-slope * (wrong[:, None] - right)).mean()

    def batch_loss(self, risk: Tensor, predicted: Tensor, wrong: Tensor, mention: Tensor) -> Tensor:
        """Equation 8, which ranks all pairs; equation 9, which ranks the predicted ones; or both.

        All are (pairs,). A pair is `wrong` if it is predicted or a true match, but not both.
        `mention` numbers each pair's mention, for a loss that compares its candidates.
        """
        total = 0 * risk.sum()  # with nothing to rank, the gradients are 0
        ranked = {"pair": torch.ones_like(predicted), "aggregate": predicted}
        for (name, among), slope in zip(
            ranked.items(), self.tensors["log_slopes"].exp(), strict=True
        ):
            errors, others = risk[among & wrong], risk[among & ~wrong]
            if self.loss in (name, "both") and len(errors) and len(others):
                total = total + self.ranking_loss(errors, others, slope)
        return total

    def constrain(self) -> None:
        """After each step, keep the slopes finite and the variances possible for a probability."""
        self.tensors["log_slopes"].clamp_(max=MAX_LOG_SLOPE)
        if self.covariance in ("normalised", "free_diagonal"):
            self.tensors["log_scale"].clamp_(*LOG_SCALE_RANGE.tolist())

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        """The parameters, by name. They share their memory with `parameters_`, which is stored."""
        tensors = {
            name: torch.tensor(value, dtype=torch.float32, requires_grad=True)
            for name, value in self.parameters_.items()
        }
        self.parameters_ = {name: tensor.detach().numpy() for name, tensor in tensors.items()}
        return tensors

    def _dense(self, features: Features, pairs: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """Q, X and μ, each with a row for each of the pairs with the given indices."""
        X = np.zeros((len(pairs), len(self.means_)), bool)
        for row, pair in enumerate(pairs):
            X[row, features.active[features.offsets[pair] : features.offsets[pair + 1]]] = True
        mu = np.tile(self.means_, (len(pairs), 1))
        if features.probability is not None:
            mu[:, -self.bins :] = features.probability[pairs, None]
        Q = features.queries[features.entity[pairs]]
        return torch.from_numpy(Q).float(), torch.from_numpy(X), torch.from_numpy(mu)

    def forward(self, features: Features, pairs: np.ndarray) -> Tensor:
        """Section 4.3: the risks of the pairs with the given indices, (pairs,)."""
        if self.compiled_moments:
            tensors = self.tensors.values()
            mean, variance = _CompiledMoments.apply(self.model(), features, pairs, *tensors)
        else:
            Q, X, mu = self._dense(features, pairs)
            mean, variance = self.moments(self.attention_weights(Q, X), mu)
        # The tails need double precision.
        sigma = (variance.double() + VARIANCE_FLOOR).sqrt()
        return self.risk_measure(mean.double(), sigma, torch.from_numpy(features.predicted[pairs]))

    def trainer(self, features: Features, ranked: Pairs) -> Callable[[np.ndarray], None]:
        """A function that takes one step of Adam on the pairs with the given indices."""
        for name in _COMPILED:
            if self.compiled_moments and getattr(type(self), name) != getattr(TorchKBRisk, name):
                raise InputError(
                    f"{self.kind}: `compiled_moments` would pass over your {name}. Set it to false."
                )
        torch.manual_seed(self.seed)  # a user's method may draw random numbers
        torch.set_flush_denormal(True)  # tiny weights would otherwise slow the CPU down
        vars(self).pop("tensors", None)  # those of an earlier fit
        optimiser = torch.optim.Adam(
            {"params": [tensor], "lr": self.rates.get(name, self.covariance_rate)}
            for name, tensor in self.tensors.items()
        )
        columns = ranked.predicted, ranked.predicted != ranked.correct, ranked.mention

        def step(pairs: np.ndarray) -> None:
            optimiser.zero_grad()
            labels = (torch.from_numpy(column[pairs]) for column in columns)
            self.batch_loss(self.forward(features, pairs), *labels).backward()
            if not all(t.grad is None or t.grad.isfinite().all() for t in self.tensors.values()):
                raise InputError(
                    f"{self.kind}: the loss has no finite gradient. Look for a division by 0, or "
                    "the logarithm or root of a number that is not positive."
                )
            optimiser.step()
            with torch.no_grad():
                self.constrain()

        return step

    def risks(self, features: Features, pairs: np.ndarray) -> np.ndarray:
        """The risks of the pairs with the given indices, (pairs,)."""
        with torch.no_grad():
            return self.forward(features, pairs).numpy()

    def explain(self, pairs: Pairs, mention: int) -> Explanation:
        """The steps to the risk of the mention with the given index."""
        Q, X, mu = self._dense(self.features(pairs, pairs.choice[[mention]]), np.array([0]))
        with torch.no_grad():
            A = self.attention_weights(Q, X)
            mean, variance = self.moments(A, mu)
            covariance = self.covariance_matrix().numpy()
        active = np.flatnonzero(A[0].numpy())
        return Explanation(active, A[0].numpy()[active], mean.item(), variance.item(), covariance)


def _density(z: Tensor) -> Tensor:
    return torch.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)


class _CompiledMoments(torch.autograd.Function):
    """The kernels' mean and variance as a step of autograd. The tensors are the model's own."""

    @staticmethod
    def forward(
        context: Any, model: RiskModel, features: Features, pairs: np.ndarray, *tensors: Tensor
    ) -> tuple[Tensor, Tensor]:
        out = model.forward(features, pairs)
        context.kept = model, features, pairs, out
        return torch.tensor(out.mean), torch.tensor(out.variance)

    @staticmethod
    def backward(context: Any, *by_moments: Tensor) -> tuple[Tensor | None, ...]:
        model, *batch = context.kept
        found = model.through_moments(*batch, *(by.numpy() for by in by_moments))
        by_tensors = (torch.from_numpy(found[n]) if n in found else None for n in model.parameters)
        return None, None, None, *by_tensors
