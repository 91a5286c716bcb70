"""The covariance Σ of the risk features (section 4.3.2), in five forms.

Each form reads the model's `parameters`. `spread` gives Σa at a batch's active features, and keeps
what `gradients` needs for the same batch. `constrain` follows each step of training. `kernels`
describes a batch's arrays.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from kbrisk.risk.paper import kernels

Parameters = dict[str, np.ndarray]
_SCALE = 0.1  # every feature's first standard deviation
# No variable in [0, 1] has a standard deviation above 1/2. Below 1e-4, `tail` ignores it.
LOG_SCALE_RANGE = np.log(np.array([1e-4, 0.5], np.float32))
_FEATURES_PER_BLOCK = 256


class Weights(NamedTuple):
    """A batch's attention weights, as the sparse matrix that `kernels` describes."""

    offsets: np.ndarray
    columns: np.ndarray
    weights: np.ndarray


def _clip_scales(parameters: Parameters) -> None:
    low, high = LOG_SCALE_RANGE
    np.clip(parameters["log_scale"], low, high, out=parameters["log_scale"])


class Full:
    """The paper's Σ = U^T U, with the entries of U, (features, features), learned as they are.

    U is upper triangular. Its diagonal is exp(log_scale), so it stays positive. A feature's
    variance is the sum of squares of its column, so at the paper's rate one step takes it far
    beyond what a probability can have.
    """

    def __init__(self, parameters: Parameters, means: np.ndarray) -> None:
        self.parameters = parameters
        # Products go block by block, to skip the triangles of zeros.
        cuts = np.linspace(0, len(means), 2 + len(means) // _FEATURES_PER_BLOCK).astype(int)
        self._blocks = list(pairwise(cuts))

    @staticmethod
    def initial(features: int, rank: int, rng: np.random.Generator) -> Parameters:
        """Parameters that make the features nearly independent."""
        noise = rng.standard_normal((features, features), np.float32) * (0.01 * _SCALE)
        return {"U": np.triu(noise, 1), "log_scale": np.full(features, np.log(_SCALE), np.float32)}

    def constrain(self) -> None:
        """Nothing is bounded."""

    def _factor(self) -> np.ndarray:
        """U, (features, features)."""
        U = self.parameters["U"]
        np.fill_diagonal(U, np.exp(self.parameters["log_scale"]))
        return U

    def _through_factor(self, by_U: np.ndarray) -> Parameters:
        """Carry the derivative by U back to the parameters that make it."""
        by_scale = by_U.diagonal() * self._U.diagonal()
        np.fill_diagonal(by_U, 0)
        return {"U": by_U, "log_scale": by_scale}

    def matrix(self) -> np.ndarray:
        """Σ itself, (features, features)."""
        self._U = U = self._factor()
        sigma = np.empty_like(U)
        for start, end in self._blocks:
            np.matmul(U[:end, start:end].T, U[:end, start:], out=sigma[start:end, start:])
            sigma[end:, start:end] = sigma[start:end, end:].T
        return sigma

    def spread(self, batch: Weights) -> np.ndarray:
        """Σa at each entry of the batch, (entries,)."""
        features = len(self.parameters["log_scale"])
        self._order = kernels.strips(batch.offsets, batch.columns, features)
        return kernels.symmetric_product(self._order, *batch, self.matrix())

    def gradients(self, batch: Weights, scales: np.ndarray) -> Parameters:
        """Derivatives of the sum of scale * a^T Σ a, for the batch last given to `spread`."""
        U = self._U
        # The derivative by U is the upper triangle of U S, with S the sum of 2 scale * a a^T.
        outer, by_U = np.zeros_like(U), np.zeros_like(U)
        kernels.outer_products(self._order, *batch, 2 * scales, outer)
        for start, end in self._blocks:  # mirror the triangle
            outer[end:, start:end] = outer[start:end, end:].T
            outer[start:end, start:end] += outer[start:end, start:end].T
        for start, end in self._blocks:
            np.matmul(U[start:end, start:], outer[start:, start:], out=by_U[start:end, start:])
            by_U[start:end, start:end] = np.triu(by_U[start:end, start:end])
        return self._through_factor(by_U)


class Normalised(Full):
    """The same family of Σ, with the correlations and the variances learned apart.

    W, (features, features), is upper triangular with ones on its diagonal. U's columns are W's,
    scaled to the length exp(log_scale), which is therefore each feature's standard deviation.
    """

    @staticmethod
    def initial(features: int, rank: int, rng: np.random.Generator) -> Parameters:
        """Parameters that start Σ where `Full` does."""
        raw = Full.initial(features, rank, rng)
        W = raw["U"] / np.float32(_SCALE) + np.eye(features, dtype=np.float32)
        return {"W": W, "log_scale": raw["log_scale"]}

    def constrain(self) -> None:
        """Keep the variances possible for a probability."""
        _clip_scales(self.parameters)

    def _factor(self) -> np.ndarray:
        W = self.parameters["W"]
        self._squared_lengths = np.einsum("ij,ij->j", W, W)
        self._stretch = np.exp(self.parameters["log_scale"]) / np.sqrt(self._squared_lengths)
        return W * self._stretch

    def _through_factor(self, by_U: np.ndarray) -> Parameters:
        by_scale = np.einsum("ij,ij->j", by_U, self._U)
        # Lengthening a column of W changes nothing, so that direction is taken out.
        by_W = np.multiply(by_U, self._stretch, out=by_U)
        by_W -= self.parameters["W"] * (by_scale / self._squared_lengths)
        np.fill_diagonal(by_W, 0)
        return {"W": by_W, "log_scale": by_scale}


class LowRank:
    """Σ = diag(exp(2 log_scale)) + V V^T, with V (features, rank): linear in the features."""

    def __init__(self, parameters: Parameters, means: np.ndarray) -> None:
        self.parameters, self.means = parameters, means

    @staticmethod
    def initial(features: int, rank: int, rng: np.random.Generator) -> Parameters:
        """Parameters that make the features nearly independent."""
        V = rng.standard_normal((features, rank), np.float32) * (0.1 * _SCALE)
        return {"V": V, "log_scale": np.full(features, np.log(_SCALE), np.float32)}

    def constrain(self) -> None:
        """Nothing is bounded."""

    def _diagonal(self) -> np.ndarray:
        return np.exp(2 * self.parameters["log_scale"])

    def _through_diagonal(self, by_diagonal: np.ndarray) -> Parameters:
        """Carry the derivative by the diagonal back to the parameters that make it."""
        return {"log_scale": by_diagonal * 2 * self._diagonal()}

    def matrix(self) -> np.ndarray:
        """Σ itself, (features, features)."""
        return np.diag(self._diagonal()) + self.parameters["V"] @ self.parameters["V"].T

    def spread(self, batch: Weights) -> np.ndarray:
        """Σa at each entry of the batch, (entries,)."""
        spread, self._projected = kernels.low_rank_product(
            *batch, self._diagonal(), self.parameters["V"]
        )
        return spread

    def gradients(self, batch: Weights, scales: np.ndarray) -> Parameters:
        """Derivatives of the sum of scale * a^T Σ a, for the batch last given to `spread`."""
        by_diagonal, by_V = kernels.low_rank_gradient(
            *batch, scales, self._projected, len(self.means)
        )
        return {"V": by_V} | self._through_diagonal(by_diagonal)


class FreeDiagonal(LowRank):
    """`Normalised` without its correlations: independent features, with σ = exp(log_scale)."""

    @staticmethod
    def initial(features: int, rank: int, rng: np.random.Generator) -> Parameters:
        """Equal variances, and a V of no columns."""
        return LowRank.initial(features, 0, rng)

    def constrain(self) -> None:
        """Keep the variances possible for a probability."""
        _clip_scales(self.parameters)


class Diagonal(LowRank):
    """LearnRisk's independent features: σ = r μ, with r learned between 0.1 and 0.9."""

    @staticmethod
    def initial(features: int, rank: int, rng: np.random.Generator) -> Parameters:
        """Parameters with r drawn uniformly, and a V of no columns."""
        uniform_r = rng.logistic(size=features).astype(np.float32)
        return {"V": np.zeros((features, 0), np.float32), "r": uniform_r}

    def _diagonal(self) -> np.ndarray:
        r = 0.1 + 0.8 * expit(self.parameters["r"])
        # A feature with a mean of 0 would otherwise have no variance to learn.
        return (r * np.where(self.means > 0, self.means, np.float32(0.1))) ** 2

    def _through_diagonal(self, by_diagonal: np.ndarray) -> Parameters:
        share = expit(self.parameters["r"])
        r = 0.1 + 0.8 * share
        return {"r": by_diagonal * 2 * self._diagonal() * 0.8 * share * (1 - share) / r}


FORMS: dict[str, type[Full] | type[LowRank]] = {
    "full": Full,
    "normalised": Normalised,
    "low_rank": LowRank,
    "free_diagonal": FreeDiagonal,
    "diagonal": Diagonal,
}
