"""Sampling the mentions that a linker left without an entity, and estimating its recall.

The abstentions are shuffled once, by the seed. Each round takes the next ones, so all rounds
together are a simple random sample.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kbrisk.audit.review import intervals
from kbrisk.audit.review.estimating import share_of
from kbrisk.audit.review.intervals import Interval
from kbrisk.audit.review.plan import MAX_SEED, fingerprint
from kbrisk.audit.review.sample_files import unrelated_seed
from kbrisk.audit.review.sampling import Sample
from kbrisk.documents import NIL, Document, Mention
from kbrisk.errors import InputError
from kbrisk.links.outcomes import Outcome, is_settled
from kbrisk.links.unlinked import Unlinked

Placed = tuple[Document, Mention]

_RECORD = re.compile(r"abstention of file (\w+); seed (\d{1,10}) drew (\d{1,9})", re.ASCII)
_CONTEXT = 160  # characters on each side, in a sheet
_NO_ENTITY = (Outcome.NO_ENTITY, Outcome.NOT_A_MENTION)


class Checked(NamedTuple):
    """What a simple random sample of a file's abstentions found."""

    abstentions: int
    sampled: int
    missed: int  # those that have an entity
    unsettled: int


def _shuffled(count: int, seed: int) -> list[int]:
    # NumPy keeps RandomState's numbers the same in all versions.
    return np.random.RandomState(seed).permutation(count).tolist()


class Abstentions:
    """A file's abstentions, with what its reviewers have said of them."""

    def __init__(self, documents: Sequence[Document], unlinked: Sequence[Unlinked]) -> None:
        found = [(d, m) for d in documents for m in d.mentions if not m.entity]
        self.placed = sorted(found, key=lambda own: (own[0].id, own[1].start, own[1].end))
        places = [(d.id, m.start, m.end) for d, m in self.placed]
        self._file = fingerprint(json.dumps(places).encode())
        self._said = {place.abstention.number: place for place in unlinked if place.abstention}

    def _earlier(self) -> tuple[int, int] | None:
        """The seed and the size of the sample that most of the verdicts are from."""
        sizes: dict[int, int] = {}
        checked: Counter[int] = Counter()
        for place in self._said.values():
            for entry in place.entries:
                parts = _RECORD.fullmatch(str(entry.mention.extra.get("drawn")).strip())
                if parts and parts[1] == self._file and (seed := int(parts[2])) <= MAX_SEED:
                    sizes[seed] = max(sizes.get(seed, 0), min(int(parts[3]), len(self.placed)))
                    checked[seed] += place.outcome != Outcome.UNCHECKED
        return max(sizes.items(), key=lambda item: (checked[item[0]], item), default=None)

    def draw(self, size: int, seed: int) -> list[Placed]:
        """Some that no earlier round drew, each with its `drawn` and any verdict that it has."""
        seed, had = self._earlier() or (unrelated_seed(seed, self._file), 0)
        if not 0 <= size <= len(self.placed) - had:
            raise InputError(
                f"--abstentions is {size:,}, but the file has {len(self.placed) - had:,} mentions "
                f"without an entity{' that are not sampled yet' * bool(had)}."
            )
        record = f"abstention of file {self._file}; seed {seed} drew {had + size}"
        drawn = []
        for number in sorted(_shuffled(len(self.placed), seed)[had : had + size]):
            document, mention = self.placed[number]
            said = self._said.get(mention.number)
            mention = replace(mention, extra=mention.extra | {"drawn": record})
            if said and is_settled(np.array(said.outcome)):
                mention.gold = said.gold.id if said.gold else NIL
                if said.outcome not in (Outcome.WRONG_ENTITY, Outcome.NO_ENTITY):
                    mention.extra["verdict"] = said.outcome.name.lower()
            drawn.append((document, mention))
        return drawn

    def checked(self) -> Checked | None:
        """The findings of the sample, or of all if all are checked. None without either."""
        said = [self._said.get(mention.number) for _, mention in self.placed]
        if not all(place and place.outcome != Outcome.UNCHECKED for place in said):
            if not (earlier := self._earlier()):
                return None
            said = [said[number] for number in _shuffled(len(said), earlier[0])[: earlier[1]]]
        settled = [place for place in said if place and is_settled(np.array(place.outcome))]
        missed = sum(p.is_missed or p.outcome == Outcome.WRONG_SPAN for p in settled)
        return Checked(len(self.placed), len(said), missed, len(said) - len(settled))


def mixed_with(rows: list[dict[str, Any]], drawn: Sequence[Placed]) -> list[dict[str, Any]]:
    """A sample's rows with those of some abstentions, so that to stop early favours neither."""
    if not drawn:
        return rows
    rows = list(rows)
    for document, mention in drawn:
        left, right = (side.replace("\n", " ") for side in document.sides(mention, _CONTEXT))
        place = {"doc": document.id, "start": mention.start, "end": mention.end}
        rows.append(place | {"left": left, "mention": document.string(mention), "right": right})
    return [rows[number] for number in _shuffled(len(rows), 0)]


def _missed(checked: Checked, more: int, unsettled: int = 0) -> Interval:
    """How many abstentions have an entity, if `more` of the sampled ones than were found do."""
    if not checked.abstentions:
        return Interval(0, 0, 0)
    counts = checked.abstentions, checked.sampled, checked.missed + more, unsettled
    share = intervals.share(*(np.array([count]) for count in counts))
    return Interval(*(checked.abstentions * value for value in share))


def _links(sample: Sample, hits: np.ndarray, settled: np.ndarray) -> Interval:
    return Interval(*(sample.plan.links * value for value in share_of(sample, hits, settled)))


def _limit(links: int, right: Interval, none: Interval, missed: Interval, sign: int) -> float:
    """One end of the interval for right / (links - none + missed): the upper if `sign` is 1.

    At the true recall r, right + r (none - missed - links) is zero. The limits of that sum come
    from those of its terms (Zou & Donner 2008). `right` and `none` vary in opposite ways, so to
    take them as independent errs on the wide side.
    """
    from scipy.optimize import brentq  # slow to import

    def reach(count: Interval, direction: int) -> float:
        return count.high - count.estimate if direction > 0 else count.estimate - count.low

    having = links - none.estimate + missed.estimate
    spread = math.hypot(reach(none, sign), reach(missed, -sign))

    def bound(recall: float) -> float:
        margin = math.hypot(reach(right, sign), recall * spread)
        return right.estimate - recall * having + sign * margin

    if bound(1) >= 0 and (sign > 0 or having > 0):
        return 1.0
    return float(brentq(bound, 0, 1)) if bound(0) > 0 else 0.0


def estimate_recall(sample: Sample, outcome: np.ndarray, checked: Checked) -> Interval:
    """The share of the mentions with an entity that are linked to it, with a 95% interval.

    What is unsettled counts against the linker for the lower limit, and for it for the upper one.
    So does a link that is wrong with no more said, since its mention may have no entity.
    """
    links, settled = sample.plan.links, is_settled(outcome)
    is_right, has_none = outcome == Outcome.RIGHT, np.isin(outcome, _NO_ENTITY)

    def at_extreme(hits: np.ndarray, with_unsettled: bool) -> Interval:
        plan = sample.plan
        counts = sample.count(hits) + with_unsettled * (plan.totals - sample.count(settled))
        share = intervals.share(plan.sizes, plan.totals, counts, np.zeros_like(counts))
        return Interval(*(links * value for value in share))

    worst = at_extreme(is_right, False), at_extreme(has_none, False)
    best = at_extreme(is_right, True), at_extreme(has_none | (outcome == Outcome.WRONG), False)
    low = _limit(links, *worst, _missed(checked, checked.unsettled), -1)
    high = _limit(links, *best, _missed(checked, 0), 1)
    right, none = (_links(sample, hits, settled).estimate for hits in (is_right, has_none))
    none *= bool(sample.count(has_none).any())
    having = links - none + _missed(checked, 0, checked.unsettled).estimate
    return Interval(float(np.clip(right / having if having else 0, low, high)), low, high)


def recall_of(
    sample: Sample, outcome: np.ndarray, documents: Sequence[Document], unlinked: list[Unlinked]
) -> dict[str, float] | None:
    """An estimate's `recall`. None if the abstentions are unchecked, or the file lists none.

    A file of terms that lists none has none.
    """
    if not unlinked and any(not m.entity for d in documents for m in d.mentions):
        return None
    checked = Abstentions(documents, unlinked).checked()
    are_terms = all(d.string(m) == d.text for d in documents for m in d.mentions)
    if not checked or not (checked.abstentions or are_terms):
        return None
    recall, low, high = estimate_recall(sample, outcome, checked)
    return {"recall": recall, "low": low, "high": high, **checked._asdict()}


def recall_in_words(
    recall: dict[str, float] | None, documents: Sequence[Document]
) -> Iterator[str]:
    """The lines of a summary."""
    if recall is None:
        if count := sum(not m.entity for d in documents for m in d.mentions):
            yield (
                f"For a recall, check some of the {count:,} abstentions too: add "
                f"--abstentions {min(count, 100)} to kbrisk sample."
            )
        return
    yield (
        f"The recall is about {recall['recall']:.1%} (95% interval: {recall['low']:.1%} to "
        f"{recall['high']:.1%}): of the file's mentions that have an entity, that share is linked "
        "to it. This counts abstentions, but no mention that the file does not list."
    )
    if recall["abstentions"]:
        yield (
            f"  {recall['missed']:,} of {recall['sampled']:,} sampled abstentions have an entity"
            + f", and {recall['unsettled']:,} were skipped or unsure" * bool(recall["unsettled"])
            + f". The file has {recall['abstentions']:,}."
        )
