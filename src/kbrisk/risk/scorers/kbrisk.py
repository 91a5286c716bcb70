"""KBRisk, and LearnRisk as its special case. The defaults are section 6.2's.

As in LearnRisk's own code, the scorer `learnrisk` has independent features whose standard
deviations are 0.1 to 0.9 times their means, takes the VaR, and takes the linker's probability
itself as the mean of its bin. That code learns non-negative weights for the rules and a curve for
the probability, by gradient descent at 0.001 on a summed loss with L1 and L2 penalties. Here, a
softmax has a free weight for each rule and each bin, and Adam minimises the mean loss.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from kbrisk.features.linker_metrics import coherence
from kbrisk.features.pairs import Pairs
from kbrisk.progress import progress
from kbrisk.risk.paper.kernels import active_features
from kbrisk.risk.paper.risk_model import Features, RiskModel
from kbrisk.risk.paper.rules import coverage
from kbrisk.risk.scorer import RiskScorer, checkpoints
from kbrisk.risk.temperature import fit_temperature

_SCORED_AT_ONCE = 8192
_REFIT_EPOCHS = 5
_MIN_BIN = 5  # pairs; an emptier bin's mean is its centre


class Explanation(NamedTuple):
    """The steps to one pair's risk."""

    features: np.ndarray  # the active ones
    weights: np.ndarray  # of each of those
    mean: float  # of the match probability
    variance: float
    covariance: np.ndarray  # of all features


@dataclass(kw_only=True)
class KBRisk(RiskScorer, kind="kbrisk"):
    """Trains and applies the paper's risk model, which `risk.paper` holds.

    Its risk features are the rules and then `bins` bins of the linker's probability. Their means
    come from the training pairs; attention and covariance are learned on the validation pairs.
    """

    needs = ("scores", "training", "validation")

    attention: bool = True  # if not, one weight per feature for all entities
    scaled_attention: bool = False  # divide the logits by √dimensions, as a transformer does
    covariance: Literal["full", "normalised", "low_rank", "free_diagonal", "diagonal"] = "full"
    rank: int = 16  # of the covariance "low_rank"
    measure: Literal["cvar", "var"] = "cvar"
    confidence: float = 0.9
    loss: Literal["both", "pair", "aggregate"] = "both"
    bins: int = 50
    calibrated: bool = False  # take the probability from the temperature-scaled softmax
    probability_as_mean: bool = False  # as in LearnRisk's code: a bin gives only the variance
    training_predictions: bool = False  # also learn from errors on the linker's training set
    epochs: int = 100
    batch: int = 1500  # mentions
    rate: float = 0.1  # of the attention's K
    covariance_rate: float = 0.1
    slope_rate: float = 0.1

    @property
    def labels(self) -> str:
        """The rules and all means come from the training labels in any case."""
        if self.training_predictions:
            return "training and validation"
        return "validation (rules: training)"

    @property
    def rates(self) -> dict[str, float]:
        """Learning rates by the name of the parameter. All others take `covariance_rate`."""
        return {"K": self.rate, "log_slopes": self.slope_rate}

    def _probability(self, pairs: Pairs) -> np.ndarray:
        """The linker's probability of each pair, (pairs,)."""
        return pairs.probability(self.temperature_ if self.calibrated else 1)

    def _bin(self, pairs: Pairs) -> np.ndarray:
        """Each pair's bin of the linker's probability, (pairs,)."""
        return np.minimum(self._probability(pairs) * self.bins, self.bins - 1).astype(np.int64)

    def features(self, pairs: Pairs, which: np.ndarray) -> Features:
        """The model's input for the pairs with the given indices, in that order."""
        covered = coverage(self.rules, {name: v[which] for name, v in pairs.metrics.items()})
        bin_feature = len(self.rules) + self._bin(pairs)[which]
        offsets, active = active_features(covered, bin_feature)
        entity, queries = pairs.entity[which], pairs.entity_vectors
        if not self.attention:
            entity, queries = np.zeros_like(entity), np.ones((1, 1), np.float32)
        if self.scaled_attention:
            queries = queries / np.float32(np.sqrt(queries.shape[1]))
        probability = self._probability(pairs)[which] if self.probability_as_mean else None
        return Features(offsets, active, entity, queries, pairs.predicted[which], probability)

    def model(self) -> RiskModel:
        """The risk model over this scorer's parameters, which it shares and does not copy."""
        return RiskModel(
            self.parameters_, self.means_, self.covariance, self.measure, self.confidence
        )

    def _feature_means(self, train: Pairs) -> np.ndarray:
        """μ: the share of true matches under each rule, and then in each bin."""
        bins = self._bin(train)
        sizes = np.bincount(bins, minlength=self.bins)
        matches = np.bincount(bins, train.correct, minlength=self.bins)
        centres = (np.arange(self.bins) + 0.5) / self.bins
        bin_means = np.where(sizes >= _MIN_BIN, matches / np.maximum(sizes, 1), centres)
        rule_means = [rule.mean for rule in self.rules]
        return np.concatenate([rule_means, bin_means]).astype(np.float32)

    def initial_parameters(self, dimensions: int) -> dict[str, np.ndarray]:
        """What training starts from, by name, for entity vectors with that many dimensions."""
        features = len(self.means_)
        return RiskModel.initial(features, dimensions, self.covariance, self.rank, self.seed)

    def trainer(self, features: Features, ranked: Pairs) -> Callable[[np.ndarray], None]:
        """A function that takes one step of Adam on the pairs with the given indices."""
        model = self.model()

        def step(pairs: np.ndarray) -> None:
            gradients = model.gradients(features, pairs, ranked.correct, self.loss)
            model.update(gradients, self.rates, self.covariance_rate)

        return step

    def stages(self, train: Pairs, validation: Pairs) -> Iterator[dict[str, Any]]:
        """Learn to rank the linker's errors first (section 4.4), pausing after some epochs."""
        return self._training(train, validation, start=None)

    def refitted(self, train: Pairs, validation: Pairs) -> Self:
        """A copy that goes on from this scorer's parameters, and so needs few epochs."""
        scorer = replace(self, epochs=min(self.epochs, _REFIT_EPOCHS))
        start = {name: values.copy() for name, values in self.parameters_.items()}
        for _ in scorer._training(train, validation, start):
            pass
        return scorer

    def _training(
        self, train: Pairs, validation: Pairs, start: dict[str, np.ndarray] | None
    ) -> Iterator[dict[str, Any]]:
        if self.calibrated:
            self.temperature_ = fit_temperature(validation)
        self.means_: np.ndarray = self._feature_means(train)
        ranked = _joined(validation, train) if self.training_predictions else validation
        features = self.features(ranked, np.arange(len(ranked.entity)))
        start = start or self.initial_parameters(features.queries.shape[1])
        self.parameters_: dict[str, np.ndarray] = start
        step, rng = self.trainer(features, ranked), np.random.default_rng([self.seed, 1])
        # Batches are of equal size, as a short last one would take a full step on noise.
        batches = max(1, round(len(ranked) / self.batch))
        for epoch in progress(range(1, self.epochs + 1), "epochs"):
            batch_of = (rng.permutation(len(ranked)) % batches)[ranked.mention]
            for number in range(batches):
                step(np.flatnonzero(batch_of == number))
            if epoch in checkpoints(self.epochs):
                yield {"epochs": epoch}

    def risks(self, features: Features, pairs: np.ndarray) -> np.ndarray:
        """The risks of the pairs with the given indices, (pairs,)."""
        return self.model().forward(features, pairs).risk

    def score(self, pairs: Pairs) -> np.ndarray:
        """The risk of each mention's predicted pair, (mentions,): p in section 4.3.3."""
        features = self.features(pairs, pairs.choice)
        parts = np.array_split(np.arange(len(pairs)), 1 + len(pairs) // _SCORED_AT_ONCE)
        return np.concatenate([self.risks(features, part) for part in parts])

    def explain(self, pairs: Pairs, mention: int) -> Explanation:
        """The steps to the risk of the mention with the given index."""
        model = self.model()
        out = model.forward(self.features(pairs, pairs.choice[[mention]]), np.array([0]))
        _, active, weights = out.batch
        return Explanation(active, weights, out.mean[0], out.variance[0], model.covariance.matrix())


def _joined(validation: Pairs, train: Pairs) -> Pairs:
    """The pairs of both splits of one data set, as the linker's predictions on new text look."""
    arrays = ("row", "doc", "split", "string", "entity", "correct", "predicted", "score")
    both = {name: np.r_[getattr(validation, name), getattr(train, name)] for name in arrays}
    # On training data, the stored coherence knows the gold entities.
    unaided = train.metrics | {"coherence": coherence(train, train.predicted)}
    return replace(
        validation,
        **both,
        offsets=np.r_[validation.offsets, validation.offsets[-1] + train.offsets[1:]],
        metrics={name: np.r_[values, unaided[name]] for name, values in validation.metrics.items()},
        features=np.zeros(0),  # large, and the risk model reads none
    )
