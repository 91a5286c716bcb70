"""Seeded inputs of the real ones' shape, so that timings need no download."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from kbrisk.datasets.demo import excerpt, write_dump
from kbrisk.kb.corpus import Corpus
from kbrisk.kb.wiki.dump import Page, read_pages
from kbrisk.kb.words import unit
from kbrisk.risk.paper.risk_model import Features
from kbrisk.study.linkers.workload import Workload

FIRING = 0.081  # the share of pairs that a rule covers, as mine_rules logs for 2,300 rules on AIDA
SLOTS, BINS = 8, 50


def _real_slots(rng: np.random.Generator, mentions: int) -> np.ndarray:
    """Which slots hold a candidate, (mentions, SLOTS). As on AIDA, half of the lists are full."""
    sizes = np.where(rng.random(mentions) < 0.48, SLOTS, rng.integers(1, 6, mentions))
    return np.arange(SLOTS) < sizes[:, None]


class RiskBatch(NamedTuple):
    """One training batch of the risk model."""

    features: Features
    correct: np.ndarray  # (pairs,)
    means: np.ndarray  # (rules + BINS,)
    mention: np.ndarray  # (pairs,)


def risk_batch(mentions: int, rules: int, dimensions: int) -> RiskBatch:
    """Random candidate pairs, on which rules fire as often as on AIDA."""
    rng = np.random.default_rng(0)
    real = _real_slots(rng, mentions)
    rate = rng.gamma(5, FIRING / 5, (mentions, SLOTS, 1))  # some pairs set off far more rules
    mask = np.zeros((mentions, SLOTS, rules + BINS), bool)
    mask[:, :, :rules] = rng.random((mentions, SLOTS, rules), np.float32) < rate
    np.put_along_axis(mask, rules + rng.integers(0, BINS, (mentions, SLOTS, 1)), True, 2)
    predicted = np.tile(np.arange(SLOTS) == 0, (mentions, 1))
    correct = real & (np.arange(SLOTS) == (rng.random(mentions) < 0.2)[:, None])
    queries = unit(rng.standard_normal((3 * mentions, dimensions)))
    entity = rng.integers(0, len(queries), real.shape)
    offsets = np.r_[0, mask[real].sum(1).cumsum()]
    active = mask[real].nonzero()[1]
    return RiskBatch(
        Features(offsets, active.astype(np.uint16), entity[real], queries, predicted[real]),
        correct[real],
        rng.random(rules + BINS, np.float32),
        real.nonzero()[0],
    )


def labelled_metrics(pairs: int, metrics: int) -> tuple[np.ndarray, np.ndarray]:
    """Metrics, (pairs, metrics), from useless to telling, and which pairs are right, (pairs,)."""
    rng = np.random.default_rng(0)
    correct = rng.random(pairs) < 0.18
    values = rng.standard_normal((pairs, metrics)) + correct[:, None] * np.linspace(0, 2.5, metrics)
    return values.astype(np.float32), correct


def _zipf(rng: np.random.Generator, kinds: int, size: int | tuple[int, ...]) -> np.ndarray:
    """Integers below `kinds`, each about as frequent as 1 / its rank."""
    return (kinds ** rng.random(size)).astype(np.int64) - 1


def linked_corpus(windows: int, words: int = 100_000) -> Corpus:
    """A random corpus with `windows` links, shaped like the sample of Wikipedia.

    A page has 1,000 tokens and a link every 16, and an entity has twelve links.
    """
    rng = np.random.default_rng(0)
    entities = max(windows // 12, 1 + windows // 40)
    pages = np.zeros((entities, 2), np.int64)
    page_count = 1 + windows // 62
    pages[:page_count] = np.arange(page_count)[:, None] * 1000 + [0, 1000]
    source = rng.integers(0, page_count, windows)
    target = np.sort(_zipf(rng, entities, windows))
    start = 1000 * source + rng.integers(128, 870, windows)
    links = np.column_stack([start, start, source])
    offsets = np.searchsorted(target, np.arange(entities + 1))
    tokens = _zipf(rng, words, 1000 * page_count).astype(np.int32)
    return Corpus(tokens, pages, links, offsets, np.zeros(0, np.int32), np.zeros(entities + 1, int))


def workload(documents: int, dimensions: int, mean_mentions: int = 20) -> Workload:
    """Random documents for a linker, with candidate lists as long as AIDA's."""
    rng = np.random.default_rng(0)
    doc = np.repeat(
        np.arange(documents), np.minimum(rng.geometric(1 / mean_mentions, documents), 100)
    )
    n, entities, words = len(doc), 5000, 20_000
    real = _real_slots(rng, n)
    first = rng.integers(0, entities, documents)[doc] + SLOTS * _zipf(rng, 40, n)  # names repeat
    return Workload(
        row=np.arange(n),
        doc=doc,
        split=np.zeros(n, int),
        candidates=np.where(real, (first[:, None] + np.arange(SLOTS)) % entities, -1),
        prior=np.sort(rng.dirichlet(np.ones(SLOTS) / 2, n))[:, ::-1].astype(np.float32) * real,
        gold=np.minimum(rng.geometric(0.75, n), real.sum(1)) - 1,
        context=_zipf(rng, words, (n, 100)).astype(np.int32),
        mention_types=np.eye(4, dtype=np.float32)[rng.integers(0, 4, n)],
        titles=[f"E{number}" for number in range(entities)],
        entity_vectors=unit(rng.standard_normal((entities, dimensions))),
        entity_types=np.eye(4, dtype=np.float32)[rng.integers(0, 4, entities)],
        neighbours=_zipf(rng, words, (entities, 100)).astype(np.int32),
        word_vectors=unit(
            rng.standard_normal((words, dimensions)) * (np.arange(words) > 0)[:, None]
        ),
    )


def real_wikitext(copies: int, path: Path) -> Path:
    """Write a dump to `path` that repeats gensim's excerpt of Wikipedia under new titles."""
    pages = list(read_pages([excerpt()]))
    write_dump(
        [Page(f"{p.title} {n}", p.text, p.redirect) for n in range(copies) for p in pages], path
    )
    return path
