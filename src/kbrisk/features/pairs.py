"""Mention-candidate pairs with their metrics: the input of every risk scorer."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from kbrisk.io.store import Record
from kbrisk.links.stances import Stance

_empty = partial(np.zeros, 0)
_BY_MENTION = ("row", "doc", "split", "string", "text", "place", "stances", "their_confidence")
_BY_PAIR = (
    *("entity", "correct", "predicted", "score", "features"),
    *("rank", "from_prior", "has_id", "chosen_by"),
)
_CLOSE = 3  # of the linker's candidates, those that may take its choice's place
MENTIONS_AT_ONCE = 50_000
# The metrics that say whether a model of `kbrisk ask` prefers a candidate to the linker's choice.
ENCODER_CHOICE, LLM_CHOICE = "encoder_choice", "llm_choice"


def batches(doc: np.ndarray, size: np.ndarray | int = 1) -> Iterator[slice]:
    """Runs of whole documents, each with about `MENTIONS_AT_ONCE` mentions.

    `doc` is (mentions,), and so is any `size`, the number of mentions that each one counts for.
    """
    if (np.diff(doc) < 0).any():  # no run holds a whole document
        yield slice(0, len(doc))
        return
    total, first = np.cumsum(np.broadcast_to(size, doc.shape)), 0
    while first < len(doc):
        full = total.searchsorted(MENTIONS_AT_ONCE + (total[first - 1] if first else 0))
        last = int(doc.searchsorted(doc[min(int(full), len(doc) - 1)], "right"))
        yield slice(first, last)
        first = last


@dataclass
class Pairs(Record, kind="Pairs"):
    """Some mentions, each paired with its candidates, and what is known about each pair.

    Mention i owns pairs offsets[i] to offsets[i + 1], and has at least one. The length is the
    number of mentions.
    """

    row: np.ndarray  # (mentions,) position among all the mentions of the documents
    doc: np.ndarray  # (mentions,) index of the document
    split: np.ndarray  # (mentions,) TRAIN, VALIDATION or TEST
    string: np.ndarray  # (mentions,) equal for mentions that are spelt alike, whatever their case
    offsets: np.ndarray  # (mentions + 1,)

    entity: np.ndarray  # (pairs,) index into the titles
    correct: np.ndarray  # (pairs,) whether it is the gold entity; false throughout the test split
    metrics: dict[str, np.ndarray]  # every feature that is measured from evidence, each (pairs,)
    groups: dict[str, str]  # the rule group of those that risk rules may use

    titles: list[str]
    entity_vectors: np.ndarray  # (titles, dimensions); no dimensions in an audit
    link_offsets: np.ndarray  # (titles + 1,) with `links`, the CSR form of `cross_links`
    links: np.ndarray  # (cross-links,) index into the titles

    # From the linker's output, and empty without it:
    predicted: np.ndarray = field(default_factory=_empty)  # (pairs,) true for one pair per mention
    score: np.ndarray = field(default_factory=_empty)  # (pairs,) NaN where the linker gave none
    features: np.ndarray = field(default_factory=_empty)  # (pairs, units) its last hidden layer
    rank: np.ndarray = field(default_factory=_empty)  # (pairs,) as in `Links`, like `place`
    place: np.ndarray = field(default_factory=_empty)  # (mentions,)
    texts: list[str] = field(default_factory=list)  # the mentions' distinct texts
    text: np.ndarray = field(default_factory=_empty)  # (mentions,) index into those
    # These default to what holds for a study's own linkers, which choose among the prior's best.
    from_prior: np.ndarray = field(default_factory=_empty)  # (pairs,) it is among the prior's best
    has_id: np.ndarray = field(default_factory=_empty)  # (pairs,) the user's ids can name it
    # Second opinions, with a column for each other linker:
    stances: np.ndarray = field(default_factory=_empty)  # (mentions, linkers) each a `Stance`
    their_confidence: np.ndarray = field(default_factory=_empty)  # (mentions, linkers)
    chosen_by: np.ndarray = field(default_factory=_empty)  # (pairs, linkers)
    higher_is_better: bool = False  # whether that is known of the scores, and not just assumed
    asked: list[str] = field(default_factory=list)  # the models whose answers are among the metrics

    def __post_init__(self) -> None:
        mentions, pairs = len(self.row), len(self.entity)
        if not len(self.from_prior):
            self.from_prior = self.has_id = np.ones(pairs, bool)
        if self.stances.ndim == 1 or not self.stances.shape[1]:
            self.stances = self.their_confidence = np.zeros((mentions, 0))
            self.chosen_by = np.zeros((pairs, 0), bool)

    def __len__(self) -> int:
        return len(self.row)

    @cached_property
    def sizes(self) -> np.ndarray:
        """(mentions,) the number of candidates."""
        return np.diff(self.offsets)

    @cached_property
    def mention(self) -> np.ndarray:
        """(pairs,) the mention of each pair."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def choice(self) -> np.ndarray:
        """(mentions,) the predicted pair of each mention."""
        return np.flatnonzero(self.predicted)

    @property
    def wrong(self) -> np.ndarray:
        """(mentions,) whether the prediction is not the gold entity."""
        return ~self.correct[self.choice]

    @property
    def is_close(self) -> np.ndarray:
        """(pairs,) whether the linker lists it near the top."""
        return self.rank < _CLOSE

    @property
    def is_offered(self) -> np.ndarray:
        """(pairs,) whether the prior, another linker or a model that was asked offers it."""
        offered = self.from_prior | self.chosen_by.any(1)
        for name in self.metrics.keys() & {ENCODER_CHOICE, LLM_CHOICE}:
            offered |= self.metrics[name] > 0
        return offered

    @property
    def competing(self) -> np.ndarray:
        """(pairs,) whether it is a candidate that could take the place of the linker's choice."""
        return (self.is_close | self.is_offered) & ~self.predicted

    @cached_property
    def opinion_count(self) -> np.ndarray:
        """(mentions,) how many other linkers have an opinion."""
        return (self.stances != Stance.UNKNOWN).sum(1)

    @property
    def cross_links(self) -> sparse.csr_array:
        """(titles, titles) 1 where either title's page links to the other."""
        ones, size = np.ones(len(self.links), np.float32), len(self.titles)
        return sparse.csr_array((ones, self.links, self.link_offsets), shape=(size, size))

    def over_mention(self, ufunc: np.ufunc, values: np.ndarray) -> np.ndarray:
        """For each pair, the reduction of `values`, (pairs,), over all its mention's pairs."""
        return ufunc.reduceat(values, self.offsets[:-1])[self.mention]

    def best_other(self, values: np.ndarray) -> np.ndarray:
        """For each pair, the highest value among its mention's other pairs; NaN if none has one."""
        best = self.over_mention(np.fmax, values)
        leads = values == best
        second = self.over_mention(np.fmax, np.where(leads, np.nan, values))
        leads_alone = leads & (self.over_mention(np.add, leads.astype(int)) == 1)
        return np.where(leads_alone, second, best)

    def probability(self, temperature: float = 1) -> np.ndarray:
        """(pairs,) the softmax of each mention's scores; NaN for a pair without a score."""
        score = self.score.astype(float)
        weight = np.exp((score - self.over_mention(np.fmax, score)) / temperature)
        return weight / self.over_mention(np.add, np.nan_to_num(weight))

    def keep(self, pairs: np.ndarray) -> Self:
        """Only the pairs of a mask, and the mentions that still have one."""
        if pairs.all():
            return replace(self, metrics=dict(self.metrics))
        sizes = np.bincount(self.mention[pairs], minlength=len(self))
        kept: dict[str, Any] = {}
        for names, mask in ((_BY_MENTION, sizes > 0), (_BY_PAIR, pairs)):
            columns = {name: getattr(self, name) for name in names}
            kept |= {name: values[mask] for name, values in columns.items() if len(values)}
        kept["offsets"] = np.r_[0, np.cumsum(sizes[sizes > 0])]
        kept["metrics"] = {name: values[pairs] for name, values in self.metrics.items()}
        return replace(self, **kept)

    def select(self, mentions: np.ndarray) -> Self:
        """Only the mentions of a mask."""
        return self.keep(mentions[self.mention])

    def pairs_in(self, mentions: slice) -> slice:
        """Where the pairs of a run of mentions are."""
        return slice(self.offsets[mentions.start], self.offsets[mentions.stop])

    def run(self, mentions: slice) -> Self:
        """Only a run of mentions, and their texts. It takes no time that grows with the rest."""
        pairs, kept = self.pairs_in(mentions), dict[str, Any]()
        for names, where in ((_BY_MENTION, mentions), (_BY_PAIR, pairs)):
            kept |= {name: getattr(self, name)[where] for name in names}
        kept["offsets"] = self.offsets[mentions.start : mentions.stop + 1] - pairs.start
        kept["metrics"] = {name: values[pairs] for name, values in self.metrics.items()}
        used, kept["text"] = np.unique(kept["text"], return_inverse=True)
        return replace(self, texts=[self.texts[text] for text in used.tolist()], **kept)

    def part(self, split: int) -> Self:
        """Only the mentions of one split."""
        return self.select(self.split == split)

    def folds(self, count: int, seed: int = 0) -> list[np.ndarray]:
        """Share out whole documents at random among at most `count` masks, each (mentions,)."""
        documents, index = np.unique(self.doc, return_inverse=True)
        fold = np.random.default_rng(seed).permutation(len(documents))[index] % count
        return [fold == number for number in range(min(count, len(documents)))]
