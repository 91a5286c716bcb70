"""Dynamic Context Augmentation (Yang et al. 2019), supervised, with its five features.

The original walks through a document mention by mention. Given the earlier links, though, all
mentions can be scored at once, each seeing only what was linked before it.
"""

import numpy as np
import torch
from torch import Tensor, nn

from kbrisk.study.linkers.layers import Attention, Batch, Combiner, NeuralLinker, Tensors, lookup

_UNKNOWN_TYPE = 3
# Mentions that must teach a type. On AIDA-A, types that had 3 did harm, and with 30 next to none.
_FEWEST_EXAMPLES = 30


def _as_trained(types: Tensor, trained: Tensor) -> Tensor:
    """Multi-hot `types`, (..., types), without the untrained. If none is left, it is unknown."""
    kept = types * trained
    kept[..., _UNKNOWN_TYPE] += ~kept.any(-1) * trained[_UNKNOWN_TYPE]
    return kept


class DCALinker(NeuralLinker):
    """Links mentions in text order, each in the light of the entities linked before it."""

    chunk = 100
    trained_mention_types: Tensor  # (types,) 0 or 1
    trained_entity_types: Tensor

    def __init__(
        self,
        dimensions: int,
        context_words: int = 50,
        max_norm: float = 4,
        dropout: float = 0.2,
        type_dropout: float = 0.25,
    ) -> None:
        super().__init__()
        self.type_dropout = type_dropout
        self.context = Attention(dimensions, context_words)
        self.history = Attention(dimensions, 7)
        self.neighbours = Attention(dimensions, 50)
        self.T = nn.Parameter(torch.randn(4, 5))  # a vector for each type
        self.register_buffer("trained_mention_types", torch.ones(4))
        self.register_buffer("trained_entity_types", torch.ones(4))
        self.combiner = Combiner(5, dropout, max_norm)

    def note_training_mentions(self, data: Tensors, rows: Tensor) -> None:
        """Record which types enough of these mentions, and of their candidates, have.

        T starts at random, so the vector of any other type would add noise of any size to a score.
        """
        entity_types = lookup(data.entity_types, data.candidates[rows]).amax(1)
        self.trained_entity_types.copy_(entity_types.sum(0) >= _FEWEST_EXAMPLES)
        self.trained_mention_types.copy_(data.mention_types[rows].sum(0) >= _FEWEST_EXAMPLES)
        if self.type_dropout:
            self.trained_mention_types[_UNKNOWN_TYPE] = 1

    @torch.no_grad()
    def _dynamic(
        self, data: Tensors, rows: Tensor, linked: Tensor, first: int
    ) -> dict[str, Tensor]:
        """What mentions `first` onwards attend to among the earlier links and their neighbours.

        `rows` are one document's mentions, and `linked` their slots (-1: none).
        """

        def put(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(data.device)

        candidates = data.workload.candidates[rows.cpu().numpy()]
        slots = linked.cpu().numpy()[:-1]  # no mention comes after the last
        link_positions = np.flatnonzero(slots >= 0)
        linked_entities = candidates[link_positions, slots[link_positions]]

        # Candidates recur in a document, so each distinct one is compared only once.
        distinct, among_distinct = np.unique(candidates[first:] + 1, return_inverse=True)
        # Repeating the first candidate in the padding leaves the maximum as it is.
        among_distinct = np.where(candidates[first:] < 0, among_distinct[:, :1], among_distinct)
        x = lookup(data.entities, put(distinct))
        positions = torch.arange(first, len(rows), device=data.device)[:, None]

        def attend_to(attention: Attention, table: Tensor, added: np.ndarray) -> Tensor:
            """Attend to a set that each link adds rows of the table to: (links, rows per link)."""
            # The set starts with the unknown vector, as if a link at position -1 had added it.
            additions = np.r_[0, added.ravel()]
            added_at = np.r_[-1, link_positions.repeat(added.shape[1])]
            ids, first_addition = np.unique(additions, return_index=True)
            members = put(ids)
            similarity = (x * attention.A) @ lookup(table, members).T
            relevance = lookup(similarity, put(among_distinct)).amax(1)
            return attention.top(relevance, members, put(added_at[first_addition]) < positions)

        neighbour_words = data.workload.neighbours[linked_entities]
        return {
            "history": attend_to(self.history, data.entities, linked_entities[:, None] + 1),
            "neighbours": attend_to(self.neighbours, data.words, neighbour_words),
        }

    def attend(self, data: Tensors, rows: Tensor, linked: Tensor) -> Batch:
        """The batch of one document, in which each mention sees the links before it."""
        context = super().attend(data, rows, linked).attended
        return Batch(rows, context | self._dynamic(data, rows, linked, 0))

    @torch.no_grad()
    def decode(self, data: Tensors, rows: Tensor, guess: Tensor) -> tuple[Batch, Tensor, Tensor]:
        """Rescore what follows the first wrong guess, until none is left: the greedy result."""
        batch, scores, hidden = super().decode(data, rows, guess)
        first = 0  # the mentions before it are settled
        while True:
            choices = scores.argmax(1)
            wrong_guesses = (choices != guess)[first:-1].nonzero()  # nothing depends on the last
            if not len(wrong_guesses):
                return batch, scores, hidden
            first += int(wrong_guesses[0]) + 1
            guess = choices
            for name, kept in self._dynamic(data, rows, guess, first).items():
                batch.attended[name][first:] = kept
            scores[first:], hidden[first:] = self(data, batch.take(slice(first, None)))

    def forward(self, data: Tensors, batch: Batch) -> tuple[Tensor, Tensor]:
        """Score each candidate by context, prior, earlier links, type and the links' neighbours."""
        rows, attended = batch
        x = lookup(data.entities, data.candidates[rows])
        real = data.real[rows]
        mention_types = _as_trained(data.mention_types[rows], self.trained_mention_types)
        if self.training and torch.rand(()) < self.type_dropout:
            # Users' text has no types, so some training documents go without.
            mention_types = torch.zeros_like(mention_types)
            mention_types[:, _UNKNOWN_TYPE] = 1
        entity_types = lookup(data.entity_types, data.candidates[rows])
        entity_types = _as_trained(entity_types, self.trained_entity_types) @ self.T
        features = [
            self.context(x, real, data.words, attended["context"]),
            data.log_prior[rows],
            self.history(x, real, data.entities, attended["history"]),
            (entity_types * (mention_types @ self.T)[:, None]).sum(2),
            self.neighbours(x, real, data.words, attended["neighbours"]),
        ]
        return self.combiner(features, real)
