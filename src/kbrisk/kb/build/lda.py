"""Fitting the topics of section 4.1.2, with scikit-learn's online LDA."""

from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.decomposition import LatentDirichletAllocation

from kbrisk.io.store import save_json
from kbrisk.kb.corpus import Corpus
from kbrisk.kb.topics import ITERATIONS, Topics
from kbrisk.kb.windows import Vocabulary, in_batches
from kbrisk.progress import progress

_MAX_TOKENS = 2000  # a training entity's weight; unbounded, a few countries would own the topics
_MIN_LINKS = 3  # for an entity to be trained on


def fit_topics(counts: sparse.csr_array, topics: int, passes: int, seed: int) -> Topics:
    """Learn topics from `counts` (rows, words), whose rows must be in random order."""
    rows = counts.shape[0]
    model = LatentDirichletAllocation(
        topics, total_samples=rows, max_doc_update_iter=ITERATIONS, random_state=seed
    )
    # These are the updates of `fit`, without its last pass, which only measures perplexity.
    for first in progress(passes * list(range(0, rows, model.batch_size)), "LDA batches"):
        # In float32, the guard against division by zero outweighs a rare word's probability.
        model.partial_fit(counts[first : first + model.batch_size].astype(np.float64))
    return Topics(np.ascontiguousarray(model.components_.T, np.float32))


def _capped_counts(
    corpus: Corpus, vocabulary: Vocabulary, entities: np.ndarray
) -> sparse.csr_array:
    """Window counts (entities, words), each row scaled down to a sum of at most _MAX_TOKENS."""
    parts = []
    for batch in in_batches(corpus, entities):
        counts = vocabulary.count(corpus, entities[batch]).astype(np.float32)
        scale = np.minimum(1, _MAX_TOKENS / np.maximum(counts.sum(axis=1), 1))
        counts.data *= np.repeat(scale, np.diff(counts.indptr))
        parts.append(counts)
    return sparse.vstack(parts, format="csr")


def _sample_entities(corpus: Corpus, size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `size` entities to train on, and a tenth as many to hold out."""
    links = np.diff(corpus.link_offsets)
    eligible = np.flatnonzero(links >= min(_MIN_LINKS, links.max()))
    chosen = np.random.default_rng(seed).permutation(eligible)[: size + size // 10]
    held_out = max(1, len(chosen) // 11)
    return chosen[held_out:], chosen[:held_out]


def train_topics(
    corpus: Path, vocabulary: Path, topics: int, entities: int, passes: int, seed: int, out: Path
) -> None:
    """Store a topic model, learned from the link windows of a sample of entities."""
    index, words = Corpus.open(corpus), Vocabulary.load(vocabulary)
    train, _ = _sample_entities(index, entities, seed)
    fit_topics(_capped_counts(index, words, train), topics, passes, seed).save(out, [vocabulary])


def measure_perplexity(
    corpus: Path, vocabulary: Path, topics: int, entities: int, passes: int, seed: int, out: Path
) -> None:
    """Store the perplexity, on held-out entities, of a model with this many topics."""
    index, words = Corpus.open(corpus), Vocabulary.load(vocabulary)
    train, held_out = _sample_entities(index, entities, seed)
    model = fit_topics(_capped_counts(index, words, train), topics, passes, seed)
    perplexity = model.perplexity(_capped_counts(index, words, held_out))
    save_json(out, "perplexity", {"topics": topics, "perplexity": perplexity})
