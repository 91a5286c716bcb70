"""A topic model (section 4.1.2), as a knowledge base stores it. `build/lda.py` fits one.

Inference is the E-step of Hoffman et al. (2010), as in scikit-learn's `transform`. It is done here
because audits need it, and the light install has no scikit-learn.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import digamma

from kbrisk.compiled import compiled
from kbrisk.io.store import Record

ITERATIONS = 25  # at most, to infer one row
_TOLERANCE = 1e-3  # the mean change of a row's parameters at which it has settled


@compiled(fastmath=True, error_model="numpy", inline="always")
def _exp_digamma(x: float) -> float:
    """exp(digamma(x)): a short series at x + 4, brought back by digamma's recurrence."""
    y = x + 3.5
    shift = 1 / x + 1 / (x + 1) + 1 / (x + 2) + 1 / (x + 3)
    # The floor keeps float32 products out of the slow subnormal range.
    return (y + 1 / (24 * y)) * np.exp(-shift) if shift < 25 else 1e-11


@compiled(fastmath=True, error_model="numpy", nogil=True)
def _e_step(
    indptr: np.ndarray,
    indices: np.ndarray,
    counts: np.ndarray,
    beta: np.ndarray,
    iterations: int,
) -> np.ndarray:
    """The Dirichlet parameters gamma (rows, topics) of each row of a CSR matrix of counts.

    The names are those of Hoffman's algorithm 2: `beta` (words, topics) and `theta` (topics) are
    exp E[log beta] and exp E[log theta].
    """
    topics = beta.shape[1]
    gamma = np.ones((len(indptr) - 1, topics), np.float32)
    theta, total = np.empty(topics, np.float32), np.empty(topics, np.float32)
    for row in range(len(gamma)):
        settled = False
        for iteration in range(iterations):
            last = settled or iteration == iterations - 1
            for k in range(topics):
                theta[k] = _exp_digamma(gamma[row, k])
            total[:] = 0
            for i in range(indptr[row], indptr[row + 1]):
                word = beta[indices[i]]
                norm = np.float32(1e-30)
                for k in range(topics):
                    norm += theta[k] * word[k]
                scale = counts[i] / norm
                for k in range(topics):
                    total[k] += scale * word[k]
            change = 0.0
            for k in range(topics):
                updated = 1 / topics + theta[k] * total[k]
                change += abs(updated - gamma[row, k])
                gamma[row, k] = updated
            if last:
                break
            settled = change < _TOLERANCE * topics
    return gamma


@dataclass
class Topics(Record, kind="Topics"):
    """A topic model over the vocabulary's words."""

    weights: np.ndarray  # (words, topics): Dirichlet parameters, Hoffman's lambda

    def __post_init__(self) -> None:
        expected_log = digamma(self.weights) - digamma(self.weights.sum(0))
        self._beta = np.maximum(np.exp(expected_log), 1e-20).astype(np.float32)

    def infer(self, counts: sparse.csr_array, iterations: int = ITERATIONS) -> np.ndarray:
        """The topic distribution (rows, topics) of each row; all zeros for one without words."""
        gamma = _e_step(
            counts.indptr.astype(np.int64),
            counts.indices.astype(np.int32),
            counts.data.astype(np.float32),
            self._beta,
            iterations,
        )
        has_words = np.diff(counts.indptr) > 0
        return gamma / gamma.sum(1, keepdims=True) * has_words[:, None]

    def perplexity(self, counts: sparse.csr_array) -> float:
        """Perplexity by completion: half of a row's words give its topics; the rest are scored."""
        seen = counts.copy()
        seen.data = seen.data * (np.random.default_rng(0).random(seen.nnz) < 0.5)
        hidden = sparse.coo_array(counts - seen)
        theta = self.infer(seen)
        beta = self.weights / self.weights.sum(0)
        likelihoods = []
        for part in np.array_split(np.arange(hidden.nnz), 1 + hidden.nnz // 50_000):  # for memory
            rows, words = hidden.row[part], hidden.col[part]
            likelihoods.append(np.einsum("ik,ik->i", theta[rows], beta[words]))
        mean_log = np.average(np.log(np.concatenate(likelihoods)), weights=hidden.data)
        return float(np.exp(-mean_log))
