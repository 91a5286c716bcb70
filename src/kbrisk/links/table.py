"""A linker's output as columns. Studies and audits both get theirs from `links_of`."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, repeat
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from kbrisk.datasets.formats import Input
from kbrisk.documents import LOWER, Document, Mention
from kbrisk.io.spool import Computed
from kbrisk.kb.identifiers import Parser, parse_together
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.answers import Answers, answers_in
from kbrisk.links.opinion_files import author_of
from kbrisk.links.opinions import Opinions, opinions_of
from kbrisk.links.predictions import Predictions

_PRIORS_LOOKED_UP = 30  # a candidate further down counts as having a prior of 0
_SPARE = 2  # more ids are resolved than candidates kept, as a list may name an entity twice


@dataclass
class Links:
    """The mentions that have an entity, each paired with its candidates.

    A link's first pair is the linker's choice. Then come the linker's other candidates, best first,
    and then those that only the prior, another linker or a model of `kbrisk ask` offers. No column
    depends on a gold label.

    The columns are in memory. The documents of a large input are not: see `Spool`.
    """

    kb: KnowledgeBase
    documents: Sequence[Document]
    parse: Parser  # tells what kind of id the keys are
    higher_is_better: bool  # whether that is known of the scores, and not just assumed

    # One entry per document:
    doc_ids: list[str]
    characters: np.ndarray  # in its text
    is_negated: np.ndarray  # whether the user's scores are

    # One entry per link:
    row: np.ndarray  # its position among all the documents' mentions
    doc: np.ndarray  # index into the documents
    number: np.ndarray  # its mention's
    position: np.ndarray  # among its document's mentions
    start: np.ndarray
    end: np.ndarray
    texts: list[str]
    place: np.ndarray  # how many candidates the linker put before its choice; NaN without a list
    opinions: list[Opinions]  # of other linkers
    answers: list[Answers]  # of models that were asked

    # One entry per entity:
    keys: list[str]  # the knowledge base's spelling
    names: list[str | None]  # from the knowledge base, the file or the id
    known: np.ndarray  # whether the knowledge base has it

    # One entry per pair. Link i has the pairs from offsets[i] to offsets[i + 1].
    offsets: np.ndarray
    entity: np.ndarray  # index into the keys
    ids: np.ndarray  # in the file's kind of id; None if the entity has no such id
    score: np.ndarray  # higher is better; NaN where the linker gave none
    rank: np.ndarray  # in the linker's list, with its choice first; NaN if it is not there
    prior: np.ndarray
    from_prior: np.ndarray  # whether it is among the prior's best
    chosen_by: np.ndarray  # (pairs, opinions) whether another linker chose it
    preferred_by: np.ndarray  # (pairs, answers) whether a model prefers it to the linker's choice

    def __len__(self) -> int:
        return len(self.row)

    @property
    def mentions(self) -> Sequence[Mention]:
        """(links,) each one's mention, which is fetched from its document."""
        documents, doc, position = self.documents, self.doc.item, self.position.item
        return Computed(len(self), lambda row: documents[doc(row)].mentions[position(row)])

    @cached_property
    def _by_number(self) -> np.ndarray:
        return np.argsort(self.number)

    def row_of(self, mention: Mention) -> int:
        """The link that a mention of these documents is. It must have an entity."""
        row = self._by_number[self.number.searchsorted(mention.number, sorter=self._by_number)]
        assert self.number[row] == mention.number, "the mention is none of these links"
        return int(row)

    def rows_in(self, doc: int) -> range:
        """The numbers of a document's links."""
        return range(*self.doc.searchsorted([doc, doc + 1]).tolist())

    @cached_property
    def linked_ids(self) -> list[str]:
        """(links,) each linked entity as the linker wrote it."""
        return self.ids[self.offsets[:-1]].tolist()

    @cached_property
    def link(self) -> np.ndarray:
        """(pairs,) the link of each pair."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    @cached_property
    def linked_keys(self) -> list[str]:
        """(links,) the key of each linked entity."""
        return [self.keys[entity] for entity in self.entity[self.offsets[:-1]].tolist()]

    @cached_property
    def written_score(self) -> np.ndarray:
        """(pairs,) the scores as the user's file has them, for all that the user reads."""
        if not self.is_negated.any():
            return self.score
        return np.where(self.is_negated[self.doc][self.link], -self.score, self.score)

    def candidate_keys(self, row: int) -> list[str]:
        """The keys of a link's candidates."""
        first, last = self.offsets[row : row + 2]
        return [self.keys[entity] for entity in self.entity[first:last].tolist()]

    def resolve(self, ids: set[str]) -> dict[str, str]:
        """The key of each id that someone wrote about these links, such as a gold entity."""
        # Whether "1984" is a title or a page id depends on its company.
        listed = sorted(ids.union(self.linked_ids))
        return dict(zip(listed, self.kb.resolve(listed, self.documents, self.keys), strict=True))

    def where(self, row: int) -> str:
        """Where a link is, for a message."""
        return f"document {self.doc_ids[self.doc[row]]}, {self.texts[row]!r} at {self.start[row]}"

    def predictions(self) -> Predictions:
        """The linker's output in the form in which a study's own linkers give theirs."""
        slots = np.arange(np.diff(self.offsets).max()) < np.diff(self.offsets)[:, None]

        def padded(values: np.ndarray, padding: float) -> np.ndarray:
            table = np.full(slots.shape, padding, values.dtype)
            table[slots] = values
            return table

        return Predictions(
            row=self.row,
            titles=self.keys,
            candidates=padded(self.entity, -1),
            scores=padded(self.score, -np.inf),
            features=np.zeros((len(self.entity), 0), np.float32),
            chosen=np.zeros(len(self), np.int64),
            ranks=padded(self.rank, np.nan),
            place=self.place,
        )


class _Listed(NamedTuple):
    """Candidates as the linker wrote them, one entry each, in the order of their links."""

    link: np.ndarray
    ids: np.ndarray
    score: np.ndarray

    def select(self, rows: np.ndarray) -> "_Listed":
        return _Listed(self.link[rows], self.ids[rows], self.score[rows])


def _positions(link: np.ndarray) -> np.ndarray:
    """Each entry's position among those of its link. `link` is sorted."""
    return np.arange(len(link)) - np.searchsorted(link, link)


def _best_first(mention: Mention, most: int) -> list[tuple[str, float | None]]:
    """The linker's choice and then its best candidates, `most` in all, with their scores."""
    scores, choice = mention.candidates, mention.entity or ""
    scored = [item for item in scores.items() if item[1] is not None]
    scored.sort(key=itemgetter(1), reverse=True)
    if len(scored) < len(scores):
        scored += [item for item in scores.items() if item[1] is None]
    if scored and scored[0][0] == choice:
        return scored[:most]
    return [(choice, scores.get(choice)), *(item for item in scored if item[0] != choice)][:most]


def _place(mention: Mention, best: list[tuple[str, float | None]]) -> float:
    """See `Links.place`. `best` is what `_best_first` gives."""
    scores, (choice, own) = mention.candidates, best[0]
    if len(scores) < 2 or choice not in scores:
        return np.nan
    if own is None:
        return list(scores).index(choice)
    if best[1][1] is None or own >= best[1][1]:
        return 0
    return sum(score is not None and score > own for score in scores.values())


class _Gathered:
    """All that `links_of` needs of the documents, from one pass through them."""

    def __init__(self, documents: Iterable[Document], most: int, unranked: bool) -> None:
        self.doc_ids: list[str] = []
        self.better_scores: list[str | None] = []
        self.texts: list[str] = []
        self.unranked: list[list[str]] = []
        self.names: dict[str, str] = {}  # by id, the last one stated last
        self.characters, self.places = array("q"), array("d")
        numbers, scores, ids = array("q"), array("d"), []
        once, row = dict[str, str]().setdefault, 0  # equal strings share one copy
        for doc, document in enumerate(documents):
            self.doc_ids.append(document.id)
            self.better_scores.append(document.better_scores)
            self.characters.append(len(document.text))
            for id, name in document.names.items():
                self.names.pop(id, None)
                self.names[id] = name
            for n, mention in enumerate(document.mentions):
                if not mention.entity:
                    continue
                best, text = _best_first(mention, most), document.string(mention)
                numbers.extend(
                    (row + n, doc, mention.number, n, mention.start, mention.end, len(best))
                )
                self.texts.append(once(text, text))
                self.places.append(_place(mention, best))
                self.unranked += [mention.unranked] * unranked
                ids += [once(id, id) for id, _ in best]
                scores.extend([np.nan if score is None else score for _, score in best])
            row += len(document.mentions)
        columns = np.reshape(numbers, (-1, 7)).T.copy()
        self.row, self.doc, self.number, self.position, self.start, self.end, sizes = columns
        link = np.repeat(np.arange(len(sizes)), sizes)
        self.listed = _Listed(link, np.array(ids, object), np.array(scores))


def _look_up_priors(kb: KnowledgeBase, texts: list[str]) -> list[dict[str, float]]:
    distinct = sorted(set(texts))
    found = kb.priors([text.replace("&amp;", "&") for text in distinct], _PRIORS_LOOKED_UP)
    by_text = dict(zip(distinct, found, strict=True))
    return [by_text[text] for text in texts]


class _Entities:
    """Numbers the entities as they come, and gives each pair of a link and an entity a code."""

    def __init__(self, links: int) -> None:
        self._links = links
        self.numbers: dict[str, int] = {}

    def codes(self, link: np.ndarray, keys: Sequence[str]) -> np.ndarray:
        for key in dict.fromkeys(keys):
            self.numbers.setdefault(key, len(self.numbers))
        return np.fromiter(map(self.numbers.__getitem__, keys), np.int64) * self._links + link

    def codes_of_lists(self, lists: Sequence[Sequence[str]]) -> np.ndarray:
        link = np.repeat(np.arange(len(lists)), np.array(list(map(len, lists)), int))
        return self.codes(link, list(chain.from_iterable(lists)))

    def codes_of_choices(self, keys: Sequence[str | None]) -> np.ndarray:
        return self.codes_of_lists([(key,) if key else () for key in keys])


def _among(codes: np.ndarray, choices: Sequence[np.ndarray]) -> np.ndarray:
    """(codes, choices) whether each code is among each set of choices."""
    return np.array([np.isin(codes, own) for own in choices], bool).reshape(-1, len(codes)).T


def _distinct(listed: _Listed, keys: Mapping[str, str], most: int) -> _Listed:
    """The first `most` entities of each link. One that is named twice keeps its first id."""
    codes = _Entities(listed.link.max() + 1).codes(
        listed.link, list(map(keys.__getitem__, listed.ids))
    )
    _, first, same = np.unique(codes, return_index=True, return_inverse=True)
    best = np.full(len(first), np.nan)
    np.fmax.at(best, same, listed.score)
    listed = listed._replace(score=np.where(np.isnan(listed.score), best[same], listed.score))
    listed = listed.select(np.sort(first))
    return listed.select(_positions(listed.link) < most)


def _names(
    kb: KnowledgeBase,
    written: Mapping[str, str],
    answers: Sequence[Answers],
    entities: list[str],
    keys: Mapping[str, str],
    parse: Parser,
) -> tuple[list[str | None], np.ndarray]:
    """See `Links.names` and `Links.known`."""
    listed = set(keys.values()) if answers else set()  # an answer renames none of the linker's
    stated = {key: name for own in answers for key, name in own.names.items() if key not in listed}
    stated |= {keys[id]: name for id, name in written.items() if id in keys}
    known = kb.knows(entities)
    names = zip(entities, kb.readable_names(entities, parse(entities), known), known, strict=True)
    return [name if is_known else stated.get(key, name) for key, name, is_known in names], known


def links_of(
    kb: KnowledgeBase,
    documents: Sequence[Document],
    candidates: int,
    prior_candidates: int,
    others: Sequence[Input] = (),
    *,
    keys: Mapping[str, str] | None = None,
    priors: Sequence[dict[str, float]] | None = None,
    unranked: bool = False,
    parse: Parser = parse_together,
) -> Links:
    """The documents' links, of which there must be one at least.

    Args:
        kb: Resolves the ids, and gives names and priors.
        documents: The linker's output.
        candidates: How many of the linker's candidates to keep, its choice included.
        prior_candidates: How many of the prior's best entities to add.
        others: Other linkers' outputs on the same documents, and opinion files. Their choices are
            added too.
        keys: The key of every id, if they are resolved already.
        priors: The prior of every mention of the documents, in place of that of its text.
        unranked: Whether to add the candidates that the linker lists in no order.
        parse: Tells what kind of id the entities' keys are.
    """
    found = _Gathered(documents, candidates + _SPARE, unranked)
    count, listed = len(found.row), found.listed
    del found.listed  # it is large, and is about to be replaced
    own_priors = [priors[row] for row in found.row] if priors else _look_up_priors(kb, found.texts)
    if keys is None:
        distinct = sorted(set(listed.ids))
        keys = dict(zip(distinct, kb.resolve(distinct, documents), strict=True))
    listed = _distinct(listed, keys, candidates)

    entities = _Entities(count)
    own = entities.codes(listed.link, list(map(keys.__getitem__, listed.ids)))
    unordered = [[keys[id] for id in own] for own in found.unranked]
    unordered_codes = entities.codes_of_lists(unordered)
    likeliest = entities.codes_of_lists([tuple(islice(p, prior_candidates)) for p in own_priors])
    linked_ids = listed.ids[_positions(listed.link) == 0].tolist()
    linked = list(map(keys.__getitem__, linked_ids))
    linkers = [other for other in others if not author_of(other)]
    opinions = opinions_of(kb, documents, linked_ids, linked, entities.numbers, linkers)
    chosen = [entities.codes_of_choices(own.keys) for own in opinions]
    answers = [
        answers_in(other, author, kb, documents, linked, list(entities.numbers))
        for other in others
        if (author := author_of(other))
    ]
    preferred = [entities.codes_of_choices(own.keys) for own in answers]

    # Each pair once, where it first appears, grouped by link.
    codes = np.concatenate([own, unordered_codes, likeliest, *chosen, *preferred])
    first = np.sort(np.unique(codes, return_index=True)[1])
    first = first[np.argsort(codes[first] % count, kind="stable")]
    codes, is_own = codes[first], first < len(own)
    entity, link = np.divmod(codes, count)
    entity_keys = list(entities.numbers)
    pair_keys = np.array(entity_keys, object)[entity]

    score, rank = np.full(len(codes), np.nan), np.full(len(codes), np.nan, np.float32)
    ids = np.full(len(codes), None)
    score[is_own], rank[is_own], ids[is_own] = listed.score, _positions(listed.link), listed.ids
    added = np.flatnonzero(~is_own).tolist()
    like = [linked_ids[row] for row in link[added].tolist()]
    ids[added] = kb.spell(pair_keys[added].tolist(), like) if added else []
    prior = map(dict.get, np.array(own_priors, object)[link], pair_keys, repeat(0))
    names, known = _names(kb, found.names, answers, entity_keys, keys, parse)
    return Links(
        kb,
        documents,
        parse,
        higher_is_better=all(found.better_scores),
        doc_ids=found.doc_ids,
        characters=np.array(found.characters),
        is_negated=np.array([better == LOWER for better in found.better_scores]),
        row=found.row,
        doc=found.doc,
        number=found.number,
        position=found.position,
        start=found.start,
        end=found.end,
        texts=found.texts,
        place=np.array(found.places),
        opinions=opinions,
        answers=answers,
        keys=entity_keys,
        names=names,
        known=known,
        offsets=np.searchsorted(link, np.arange(count + 1)),
        entity=entity,
        ids=ids,
        score=score,
        rank=rank,
        prior=np.fromiter(prior, np.float32),
        from_prior=np.isin(codes, likeliest),
        chosen_by=_among(codes, chosen),
        preferred_by=_among(codes, preferred),
    )
