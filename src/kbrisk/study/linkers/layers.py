"""What the neural linkers share: tensors of a workload, attention, the combiner and the loss."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from kbrisk.study.linkers.workload import Workload

MARGIN = 0.01  # of the hinge loss
MASKED = -1e9  # the score of padding; finite, so that a softmax over nothing else is defined


class Batch(NamedTuple):
    """Some mentions, and all that was decided for them without gradients."""

    rows: Tensor  # (mentions,) indices into the workload
    attended: dict[str, Tensor]  # per attention, (mentions, k) rows of the vectors that it keeps

    def take(self, which: Tensor | slice) -> "Batch":
        """The batch of some of these mentions."""
        return Batch(self.rows[which], {name: kept[which] for name, kept in self.attended.items()})

    @staticmethod
    def joined(batches: list["Batch"]) -> "Batch":
        """One batch with the mentions of all, in order."""
        attended = {
            name: torch.cat([batch.attended[name] for batch in batches])
            for name in batches[0].attended
        }
        return Batch(torch.cat([batch.rows for batch in batches]), attended)


class Tensors:
    """A workload on a device. Entity 0 and word 0 are the unknown vector, which is zero.

    Shapes are the workload's, but entities are numbered from 1 so that padding can be 0.
    """

    def __init__(self, workload: Workload, device: torch.device) -> None:
        def put(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(device)

        def with_unknown(array: np.ndarray) -> Tensor:
            return put(np.vstack([np.zeros((1, array.shape[1]), array.dtype), array]))

        self.workload, self.device = workload, device
        self.candidates = put(workload.candidates + 1)
        self.real = self.candidates > 0  # (mentions, slots) false for padding
        self.log_prior = put(workload.prior).clamp(1e-3, 1).log()
        self.context = put(workload.context).long()
        self.mention_types = put(workload.mention_types)
        self.words = put(workload.word_vectors)
        self.entities = with_unknown(workload.entity_vectors)
        self.entity_types = with_unknown(workload.entity_types)


def lookup(table: Tensor, rows: Tensor) -> Tensor:
    """table[rows], by the faster route."""
    return table.index_select(0, rows.flatten()).view(*rows.shape, table.shape[1])


class Attention(nn.Module):
    """Att(e; S, k): a candidate's similarity to the k vectors of S most relevant to any candidate.

    Choosing the k needs no gradient, so `top` does it first and `forward` sees only those.
    The diagonal matrices are named as in Ganea & Hofmann: A gives relevance, and B the score.
    """

    def __init__(self, dimensions: int, size: int) -> None:
        super().__init__()
        self.size = size
        self.A = nn.Parameter(torch.ones(dimensions))
        self.B = nn.Parameter(torch.ones(dimensions))

    def top(self, relevance: Tensor, rows: Tensor, allowed: Tensor) -> Tensor:
        """The k most relevant allowed rows per mention, (mentions, k), padded with -1.

        `relevance` and `allowed` are (mentions, choices); `rows` is that, or (choices,).
        """
        relevance = relevance.masked_fill(~allowed, MASKED)
        best = relevance.topk(min(self.size, relevance.shape[1]), sorted=False)
        kept = rows.expand_as(relevance).gather(1, best.indices)
        kept = kept.masked_fill(best.values <= MASKED, -1)
        return nn.functional.pad(kept, (0, self.size - kept.shape[1]), value=-1)

    @torch.no_grad()
    def top_context(self, data: Tensors, rows: Tensor) -> Tensor:
        """The k most relevant context words of each of the mentions, as `top` gives them."""
        x = lookup(data.entities, data.candidates[rows])
        words = data.context[rows]
        similarity = (x * self.A) @ lookup(data.words, words).transpose(1, 2)
        relevance = similarity.masked_fill_(~data.real[rows, :, None], MASKED).amax(1)
        return self.top(relevance, words, words > 0)

    def forward(self, x: Tensor, real: Tensor, table: Tensor, kept: Tensor) -> Tensor:
        """Each candidate's score, (mentions, slots), against the `kept` rows of a table of vectors.

        `x` holds the candidates' vectors, (mentions, slots, dimensions), and `kept` is from `top`.
        """
        vectors = lookup(table, kept.clamp(min=0))
        # One product serves A and B. Each half is (mentions, slots, k).
        both = torch.cat([x * self.A, x * self.B], 1) @ vectors.transpose(1, 2)
        similarity, support = both.chunk(2, 1)
        relevance = similarity.masked_fill(~real[:, :, None], MASKED).max(1).values
        beta = relevance.masked_fill(kept < 0, MASKED).softmax(1)
        return (support * beta[:, None]).sum(2)


class Combiner(nn.Module):
    """Features to a score, through the 100 units that serve as the feature layer."""

    def __init__(self, features: int, dropout: float, max_norm: float) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(features, 100), nn.Linear(100, 1)
        self.dropout, self.max_norm = nn.Dropout(dropout), max_norm

    def forward(self, features: list[Tensor], real: Tensor) -> tuple[Tensor, Tensor]:
        """Scores and the feature layer, from features that are each (mentions, slots)."""
        hidden = self.hidden(torch.stack(features, 2)).relu()
        scores = self.output(self.dropout(hidden)).squeeze(2)
        return scores.masked_fill(~real, MASKED), hidden

    @torch.no_grad()
    def shrink(self) -> None:
        """Scale down each weight matrix and bias whose norm is above `max_norm`."""
        for parameter in self.parameters():
            parameter.mul_((self.max_norm / parameter.norm()).clamp(max=1))


class NeuralLinker(nn.Module):
    """What training, decoding and adaptation ask of a linker.

    `forward(data, batch)` gives the scores, (mentions, slots), and the feature layer,
    (mentions, slots, units).
    """

    context: Attention
    combiner: Combiner
    chunk: int | None = None  # the most mentions that are linked together
    joint = False  # whether a mention's score needs the rest of its document in the batch

    def note_training_mentions(self, data: Tensors, rows: Tensor) -> None:
        """Before training, take note of the mentions that it will learn from."""

    def attend(self, data: Tensors, rows: Tensor, linked: Tensor) -> Batch:
        """The batch of one document whose mentions are linked to the given slots (-1: none)."""
        return Batch(rows, {"context": self.context.top_context(data, rows)})

    @torch.no_grad()
    def decode(self, data: Tensors, rows: Tensor, guess: Tensor) -> tuple[Batch, Tensor, Tensor]:
        """Link one document: its batch, and what `forward` gives for that.

        A good guess at each mention's slot saves time, and does not change the result.
        """
        batch = self.attend(data, rows, guess)
        scores, hidden = self(data, batch)
        return batch, scores, hidden


def hinge_loss(scores: Tensor, gold: Tensor) -> Tensor:
    """The max-margin loss, averaged over the mentions whose gold slot is not -1."""
    known = gold >= 0
    return nn.functional.multi_margin_loss(scores[known], gold[known], margin=MARGIN)
