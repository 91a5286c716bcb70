"""Entity vectors by Ganea & Hofmann's max-margin objective.

Each entity is trained on its own draws of positive words, against negative words that all
entities share. Its vector depends on the knowledge base and its title alone, so entities can be
trained in any company, and added later.
"""

import zlib

import numpy as np
import torch
from torch.nn.functional import normalize

from kbrisk.compiled import compiled
from kbrisk.devices import choose_device
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.kb.words import EntityVectors, unit
from kbrisk.progress import progress

_MARGIN = 0.1
_POSITIVES = 20  # words per entity and step
_NEGATIVES = 32  # words per step
_REACH = 10  # tokens on each side of a link
_TRIES = 20  # draws of a token, until one has a vector
_BATCH = 128  # entities


@compiled()
def _draw(
    page: np.ndarray,
    links: np.ndarray,
    tokens: np.ndarray,
    pages: np.ndarray,
    rows: np.ndarray,
    title: np.ndarray,
    seed: int,
    size: int,
) -> np.ndarray:
    """Rows of positive words: from the page and from link windows by turns, else the title."""
    np.random.seed(seed)  # noqa: NPY002 (numba's own generator)
    drawn = np.zeros(size, np.int64)
    for i in range(size):
        for _ in range(_TRIES if len(page) or len(links) else 0):
            u, v = np.random.random(), np.random.random()  # noqa: NPY002
            if len(page) and (i % 2 or not len(links)):
                drawn[i] = rows[page[int(u * len(page))]]
            else:
                link = int(u * len(links))
                first = max(links[link, 0] - _REACH, pages[links[link, 2], 0])
                last = min(links[link, 1] + _REACH, pages[links[link, 2], 1])
                drawn[i] = rows[tokens[first + int(v * (last - first))]] if last > first else 0
            if drawn[i]:
                break
        if not drawn[i] and len(title):
            drawn[i] = title[i % len(title)]
    return drawn


def hinge_gradient(z: torch.Tensor, positive: torch.Tensor, negative: torch.Tensor) -> torch.Tensor:
    """Gradient along the unit sphere of sum max(0, margin - <z, x+ - x->), over all pairs.

    `z` and the result are (entities, dimensions), `positive` is (entities, positives, dimensions),
    and `negative` is (negatives, dimensions).
    """
    near = (positive * z[:, None]).sum(2)  # (entities, positives)
    far = z @ negative.T  # (entities, negatives)
    violated = (far[:, None, :] - (near[:, :, None] - _MARGIN)).gt_(0)  # 1 or 0 for each pair
    push = violated.sum(1) @ negative
    pull = (positive * violated.sum(2)[:, :, None]).sum(1)
    gradient = push - pull
    return gradient - z * (gradient * z).sum(1, keepdim=True)


def _draw_negatives(kb: KnowledgeBase, rows: np.ndarray, steps: int, seed: int) -> np.ndarray:
    """Rows of negative words (steps, _NEGATIVES), drawn by their frequency to the power 0.6."""
    counts = np.bincount(rows[:-1], kb.word_counts, len(kb.word_vectors.words))
    noise = np.maximum(counts[1:], 100) ** 0.6  # row 0, the unknown word, is never drawn
    noise /= noise.sum()
    return 1 + np.random.default_rng(seed).choice(len(noise), (steps, _NEGATIVES), p=noise)


def _draw_positives(
    kb: KnowledgeBase, title: str, id: int, rows: np.ndarray, size: int, links: bool, seed: int
) -> np.ndarray:
    """Rows of `size` positive words for one entity, seeded by its title and `seed`."""
    corpus = kb.corpus
    page = slice(*corpus.pages[id]) if id >= 0 else slice(0)
    in_links = slice(*corpus.link_offsets[id : id + 2]) if id >= 0 and links else slice(0)
    return _draw(
        corpus.tokens[page],
        corpus.links[in_links],
        corpus.tokens,
        corpus.pages,
        rows,
        kb.word_vectors.known(title),
        zlib.crc32(title.encode(), seed),
        size,
    )


def _descend(
    z: torch.Tensor, x: torch.Tensor, positives: torch.Tensor, negatives: torch.Tensor, rate: float
) -> torch.Tensor:
    """Train the entity vectors `z` (entities, dimensions) by AdaGrad on the unit sphere.

    `positives` (entities, steps, _POSITIVES) are rows of the word vectors `x`, and `negatives`
    (steps, _NEGATIVES, dimensions) are vectors.
    """
    steps = len(negatives)
    squares, total = torch.zeros_like(z), torch.zeros_like(z)
    for step in range(steps):
        positive = x.index_select(0, positives[:, step].flatten()).view(len(z), _POSITIVES, -1)
        gradient = hinge_gradient(z, positive, negatives[step])
        squares += gradient**2
        z = normalize(z - rate * gradient / (squares.sqrt() + 1e-8))
        # Averaging the last three quarters removes the noise that few steps leave.
        if 4 * step >= steps - 1:
            total += z
    return normalize(total)


def train_entity_vectors(
    kb: KnowledgeBase,
    titles: list[str],
    *,
    steps: int,
    rate: float,
    seed: int = 0,
    links: bool = True,
    device: str = "cpu",
) -> EntityVectors:
    """Train a vector for each title, starting from the mean of the title's words.

    Without `links`, only the entity's page is used. An entity with no known word gets zeros.
    """
    words, where = kb.word_vectors, choose_device(device)
    # Each token's row among the word vectors. The extra 0 is for token -1, a rare word.
    rows = np.append(words.rows(kb.words), np.int32(0))
    x = torch.from_numpy(words.vectors).to(where)
    negatives = x[_draw_negatives(kb, rows, steps, seed)]
    ids = kb.ids(titles)
    vectors = unit(words.mean(titles))

    for first in progress(range(0, len(titles), _BATCH), "entity batches"):
        batch = slice(first, first + _BATCH)
        size = len(vectors[batch])
        # A batch of constant shape rounds the same way whoever else is in it.
        drawn = np.zeros((_BATCH, steps * _POSITIVES), np.int64)
        for row, (title, id) in enumerate(zip(titles[batch], ids[batch], strict=True)):
            drawn[row] = _draw_positives(kb, title, id, rows, drawn.shape[1], links, seed)
        positives = torch.from_numpy(drawn).to(where).view(_BATCH, steps, _POSITIVES)
        start = torch.zeros(_BATCH, x.shape[1], device=where)
        start[:size] = torch.from_numpy(vectors[batch])
        trained = _descend(start, x, positives, negatives, rate)
        has_words = drawn[:size].any(1, keepdims=True)
        vectors[batch] = trained[:size].cpu().numpy() * has_words
    return EntityVectors(titles, vectors)


def entity_vectors(
    kb: KnowledgeBase,
    titles: list[str],
    *,
    steps: int,
    rate: float,
    seed: int = 0,
    device: str = "cpu",
) -> EntityVectors:
    """DCA's published vectors where the knowledge base has them; trained ones for the rest."""
    dimensions = kb.word_vectors.vectors.shape[1]
    known = kb.load_dca_vectors() or EntityVectors([], np.zeros((0, dimensions), np.float32))
    missing = sorted(set(titles) - set(known.titles))
    added = train_entity_vectors(kb, missing, steps=steps, rate=rate, seed=seed, device=device)
    both = EntityVectors(known.titles + added.titles, np.vstack([known.vectors, added.vectors]))
    return EntityVectors(titles, both.of(titles))
