"""Plain implementations of the tuned stages. They are timed as peers, and serve as test oracles."""

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.tree import DecisionTreeClassifier
from torch import Tensor

from kbrisk.study.linkers.dca import DCALinker
from kbrisk.study.linkers.layers import MARGIN, Attention, Tensors


def stump_search(
    bins: np.ndarray,
    correct: np.ndarray,
    *,
    depth: int,
    match_gini: float,
    non_match_gini: float,
    min_support: int,
    class_weight: float,
) -> dict[tuple[int, ...], tuple[int, int]]:
    """The search of `mining.search`, with each split found by a scikit-learn stump.

    `bins` is (pairs, metrics). A region is the metrics' lower bounds followed by their upper ones.
    Returns the number of pairs and of matches in each region that is pure enough.
    """
    width, pure, searched = bins.shape[1], {}, {}

    def grow(region: tuple[int, ...], rows: np.ndarray, levels: int) -> None:
        searched[region] = levels
        y = correct[rows]
        for metric in range(width):
            x = bins[rows, metric].astype(np.float32)
            for weight in (class_weight, 1 / class_weight):
                stump = DecisionTreeClassifier(max_depth=1, min_samples_leaf=min_support)
                if stump.fit(x[:, None], y, np.where(y, weight, 1)).tree_.node_count == 1:
                    continue
                left = x <= stump.tree_.threshold[0]
                for side, bound in ((left, metric + width), (~left, metric)):
                    child = (*region[:bound], int(x[left].max()) + 1, *region[bound + 1 :])
                    size, matches = int(side.sum()), int(y[side].sum())
                    limit = match_gini if 2 * matches > size else non_match_gini
                    if 2 * matches * (size - matches) < limit * size**2:
                        pure[child] = (size, matches)
                    elif levels - 1 > searched.get(child, 0):
                        grow(child, rows[side], levels - 1)

    grow((0,) * width + (64,) * width, np.arange(len(bins)), depth)
    return pure


def count_strings(windows: list[str], entity: np.ndarray, words: list[str]) -> sparse.csr_array:
    """Equation 1, (entities, words), from the text of windows and the entity of each."""
    one_hot = CountVectorizer(vocabulary=words, binary=True).transform(windows)
    owner = sparse.csr_array((np.ones(len(entity), int), (entity, np.arange(len(entity)))))
    return owner @ one_hot


def _attend(attention: Attention, x: Tensor, vectors: Tensor) -> Tensor:
    if not len(vectors):
        return x.new_zeros(len(x))
    affinity = ((x * attention.A) @ vectors.T).amax(0)
    relevance, kept = affinity.topk(min(attention.size, len(vectors)))
    return (x * attention.B) @ vectors[kept].T @ relevance.softmax(0)


def dca_loop(linker: DCALinker, data: Tensors, rows: np.ndarray, teacher: bool) -> list[Tensor]:
    """DCA's scores for a document's `rows`, one mention after another, as in the original.

    With `teacher`, the gold entities enter the history instead of the predicted ones.
    """
    history, neighbours, scores = {0}, {0}, []
    for row in rows:
        candidates = data.candidates[row][data.real[row]]
        x, context = data.entities[candidates], data.context[row]
        features = [
            _attend(linker.context, x, data.words[context[context > 0]]),
            data.log_prior[row, : len(x)],
            _attend(linker.history, x, data.entities[sorted(history)]),
            (data.entity_types[candidates] @ linker.T) @ (data.mention_types[row] @ linker.T),
            _attend(linker.neighbours, x, data.words[sorted(neighbours)]),
        ]
        hidden = linker.combiner.dropout(linker.combiner.hidden(torch.stack(features, 1)).relu())
        scores.append(linker.combiner.output(hidden)[:, 0])
        slot = data.workload.gold[row] if teacher else int(scores[-1].argmax())
        if slot >= 0:
            history.add(int(candidates[slot]))
            neighbours.update(data.workload.neighbours[int(candidates[slot]) - 1].tolist())
    return scores


def dca_loop_epoch(
    linker: DCALinker, data: Tensors, documents: list[np.ndarray], optimiser: torch.optim.Optimizer
) -> float:
    """Train DCA for one epoch with `dca_loop`, and return the mean loss per document."""
    total = 0.0
    for rows in documents:
        terms = []
        scored = dca_loop(linker, data, rows, teacher=True)
        for scores, gold in zip(scored, data.workload.gold[rows], strict=True):
            if gold >= 0:
                # The gold candidate's own term is the margin, which is taken off again.
                hinge = (MARGIN - scores[gold] + scores).relu().sum() - MARGIN
                terms.append(hinge / data.real.shape[1])
        loss = torch.stack(terms).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        linker.combiner.shrink()
        total += loss.item()
    return total / len(documents)
