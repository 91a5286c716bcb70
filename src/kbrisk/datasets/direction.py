"""Whether a file's high or low scores are the good ones.

That is settled once, when the file is read. Low ones are then negated, so that all later code
takes higher for better. `Document.written_score` gives the user's own number back.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from kbrisk.datasets.synonyms import is_distance
from kbrisk.documents import BETTER_SCORES, HIGHER, LOWER, UNSTATED, Document, Mention
from kbrisk.errors import InputError
from kbrisk.io.spool import changing

_EXAMINED = 2000  # lists of candidates
_MOST = 0.75  # of the lists must agree
_BY_CHANCE = 1 / 8  # the most that so many lists would agree by luck: three pairs do
_SAY = "Give --scores lower or --scores higher."
_BY_CHOICE, _BY_ORDER = "the chosen entities", "the candidates' order"

Scores = dict[str, float | None]
NO_ENTITY = ""  # among a mention's lowest scores, the key of the candidate "no entity"


@dataclass
class _Votes:
    """How many lists of candidates point each way, and the chance of that in shuffled lists."""

    lists: int = 0
    counts: dict[str, int] = field(default_factory=lambda: {LOWER: 0, HIGHER: 0})
    chances: dict[str, float] = field(default_factory=lambda: {LOWER: 1.0, HIGHER: 1.0})

    def add(self, lower: bool, higher: bool, chance: float) -> None:
        self.lists += not (lower and higher)  # an entity that is listed twice can be at both ends
        if lower != higher:
            side = LOWER if lower else HIGHER
            self.counts[side] += 1
            self.chances[side] *= chance

    def winner(self, among: int) -> str | None:
        side = max(self.counts, key=self.counts.__getitem__)
        is_clear = self.counts[side] >= _MOST * among and self.chances[side] <= _BY_CHANCE
        return side if is_clear else None


def keep_lowest(mention: Mention, entity: str, score: float) -> None:
    """Record a score that `candidates` has no place for, in case low ones are the good ones."""
    mention.lowest = lowest = mention.lowest or {}
    lowest[entity] = min(score, lowest.get(entity, score))


def _lows(mention: Mention) -> Scores:
    return {**mention.candidates, **mention.lowest} if mention.lowest else mention.candidates


def _turn(mention: Mention) -> None:
    lows = _lows(mention)
    scored = {entity: score for entity, score in lows.items() if score is not None}
    if scored and UNSTATED in mention.doubts:
        mention.entity = min(scored, key=scored.__getitem__) or None
    for entity in mention.candidates.keys() & scored.keys():
        mention.candidates[entity] = -scored[entity]


def _numbers(scores: Mapping[str, float | None]) -> list[float]:
    return [score for score in scores.values() if score is not None]


def _add_order(votes: _Votes, lows: list[float], highs: list[float]) -> None:
    if (distinct := len(set(highs))) > 1:
        rises, falls = lows == sorted(lows), highs == sorted(highs, reverse=True)
        votes.add(rises, falls, 1 / math.factorial(min(distinct, 10)))


@dataclass
class Direction:
    """What one input shows of the direction of its scores, and then what was made of that."""

    name: str  # the input's
    better: str | None = None  # LOWER or HIGHER, once it is stated or decided
    is_stated: bool = False
    keys: set[str] = field(default_factory=set)  # that scores were read from, besides "score"
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def state(self, written: Iterable[object]) -> None:
        """Take the direction from the values of the file's own key for it, unless it is given."""
        said = {str(value).strip().lower() for value in written if value}
        if said and not self.is_stated:
            if said not in ({LOWER}, {HIGHER}):
                raise InputError(
                    f"{self.name}: {BETTER_SCORES} is {' and '.join(map(repr, sorted(said)))}. "
                    f'Make it "{LOWER}" or "{HIGHER}" throughout.'
                )
            self.better, self.is_stated = said.pop(), True

    def _decide(self, choices: _Votes, orders: _Votes, picks_links: bool) -> None:
        """Go by the strongest sign. `picks_links`: the direction decides which entity is linked."""
        signs = {_BY_CHOICE: choices.winner(sum(choices.counts.values()))}
        for key in sorted(self.keys):
            signs[f"the name {key!r}"] = LOWER if is_distance(key) else HIGHER
        if not signs[_BY_CHOICE] and choices.lists < 3:  # or the linker does not go by the order
            signs[_BY_ORDER] = orders.winner(orders.lists)
        shown = {sign: side for sign, side in signs.items() if side}
        sign, self.better = next(iter(shown.items()), ("", None))
        against = [other for other, side in shown.items() if side != self.better]
        leans_lower = choices.counts[LOWER] > choices.counts[HIGHER] / 2
        if against:
            doubt = f"{self.name}: {self.better} scores are better by {sign}, but not by "
            doubt += f"{against[0]}."
            if self.better == LOWER and sign != _BY_CHOICE:
                raise InputError(f"{doubt} {_SAY}")
            self.warnings.append(f"{doubt} The first is believed. {_SAY}")
        elif self.better == LOWER:
            said = f"Lower scores are read as better, going by {sign}."
            if sign == _BY_ORDER:  # some programs sort similarities upwards
                self.warnings.append(f"{self.name}: {said} If they are not, give --scores higher.")
            else:
                self.notes.append(said)
        elif not shown and (leans_lower or (picks_links and orders.lists > orders.counts[HIGHER])):
            self.warnings.append(
                f"{self.name}: does not show whether high or low scores are the good ones, so "
                f"high ones are taken. {_SAY}"
            )

    def of_lists(self, lists: Iterable[list[float]]) -> str:
        """Decide early, for a reader that has to pick each link from such a list of scores."""
        if not self.better:
            orders = _Votes()
            for scores in islice(lists, _EXAMINED):
                _add_order(orders, scores, scores)
            self._decide(_Votes(), orders, picks_links=True)
        self.better = self.better or HIGHER
        return self.better

    def _of_mentions(self, mentions: Iterator[Mention], picks_links: bool) -> None:
        choices, orders = _Votes(), _Votes()
        for mention in islice((m for m in mentions if len(m.candidates) > 1), _EXAMINED):
            lowest = _lows(mention)
            lows, highs = _numbers(lowest), _numbers(mention.candidates)
            _add_order(orders, _numbers({e: lowest[e] for e in mention.candidates}), highs)
            own = mention.candidates.get(mention.entity or "")
            if own is not None and UNSTATED not in mention.doubts and min(lows) < max(highs):
                is_lowest = lowest[mention.entity or ""] == min(lows)
                choices.add(is_lowest, own == max(highs), 1 / len(highs))
        self._decide(choices, orders, picks_links)

    def settle(self, documents: Sequence[Document], picks_links: bool) -> None:
        """Make higher better throughout the documents, and mark them with the user's direction."""

        def mentions() -> Iterator[Mention]:
            return (mention for document in documents for mention in document.mentions)

        def scores() -> Iterator[float]:
            return (s for m in mentions() for s in m.candidates.values() if s is not None)

        if any(BETTER_SCORES in document.extra for document in documents):
            self.state(d.extra.pop(BETTER_SCORES, None) for d in changing(documents))
        if (first := next(scores(), None)) is None:
            return
        if not any(scores()):  # as REL writes them when it lacks its calibrator
            self.notes.append("Every score is 0, so none is used.")
            for mention in (m for document in changing(documents) for m in document.mentions):
                listed = mention.candidates if len(mention.candidates) > 1 else ()
                mention.candidates = dict.fromkeys(listed)
            return
        if not self.better:
            self._of_mentions(mentions(), picks_links)
        if not self.better and not self.warnings and any(s != first for s in scores()):
            self.notes.append("If low scores are the good ones, give --scores lower.")
        if self.better == LOWER or self.is_stated:
            for document in changing(documents):
                document.better_scores = self.better
                for mention in document.mentions if self.better == LOWER else ():
                    _turn(mention)
