"""The mentions on which two outputs differ: links that were added, dropped or changed."""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kbrisk.datasets.formats import Input
from kbrisk.datasets.matching import match_mentions, one_to_one, stated_span
from kbrisk.documents import Document, Mention
from kbrisk.errors import InputError
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.opinions import require_comparable
from kbrisk.links.stances import Stance
from kbrisk.links.table import Links, links_of

log = logging.getLogger(__name__)

NO_LINK = -1
_OFFERED = 4  # of each linker's candidates, to a reviewer
_FROM_PRIOR = 3
_CONTEXT = 400  # characters on each side


class _Pair(NamedTuple):
    """What the two files have at one place. One without an entity is None."""

    old: Mention | None
    new: Mention | None
    place: Mention | None  # the new file's mention there, even if it abstains


@dataclass
class Differences:
    """Two outputs as one table of links, in which a changed mention has a link for each entity.

    The differences are in an order that is the same if the files change places.
    """

    links: Links
    old: np.ndarray  # (differences,) the number of the old file's link, or NO_LINK
    new: np.ndarray  # (differences,) the same for the new file
    content: bytes  # their places and entities, for a fingerprint

    def __len__(self) -> int:
        return len(self.old)

    @property
    def added(self) -> np.ndarray:
        """(differences,) whether only the new file has a link."""
        return self.old == NO_LINK

    @property
    def dropped(self) -> np.ndarray:
        """(differences,) whether only the old file has one."""
        return self.new == NO_LINK

    @property
    def changed(self) -> np.ndarray:
        """(differences,) whether both have one."""
        return ~self.added & ~self.dropped

    @cached_property
    def rows(self) -> np.ndarray:
        """(differences,) one of the links at each."""
        return np.where(self.dropped, self.old, self.new)

    def commonest(self, most: int) -> list[dict[str, Any]]:
        """The `mention`, `old` and `new` entity, and `count` of the changes that repeat most."""
        links = self.links

        def entity(row: int) -> str | None:
            return None if row == NO_LINK else links.mentions[row].entity

        rows = zip(self.rows.tolist(), self.old.tolist(), self.new.tolist(), strict=True)
        counts = Counter((links.texts[row], entity(old), entity(new)) for row, old, new in rows)
        return [
            {"mention": mention, "old": old, "new": new, "count": count}
            for (mention, old, new), count in counts.most_common(most)
        ]


def _lists_only_links(file: Input) -> bool:
    """Whether a file is a table in which a document without links would have no row."""
    return bool(file.header) and all(m.entity for d in file.documents for m in d.mentions)


def _documents(old: Input, new: Input) -> list[tuple[Document | None, Document | None]]:
    """The documents to compare, each as the old and the new file has it."""
    twins = one_to_one(new.documents, old.documents)
    pairs: list[tuple[Document | None, Document | None]]
    pairs = [(twin, own) for twin, own in zip(twins, new.documents, strict=True) if twin]
    if not pairs:
        raise InputError(
            f"{new.name}: has no document with the text of one in {old.name}. The first ids are "
            f"{new.documents[0].id!r} and {old.documents[0].id!r}. Run both on the same texts."
        )
    fresh = [own for twin, own in zip(twins, new.documents, strict=True) if not twin]
    kept = {twin.id for twin in twins if twin}
    lost = [document for document in old.documents if document.id not in kept]
    if edited := {d.id for d in lost} & {d.id for d in new.documents}:
        raise InputError(
            f"{new.name}: document {min(edited)!r} has another text in {old.name}. Run both on "
            "the same texts."
        )
    # Neither a run that broke off nor one on more documents may pass for a gain.
    if lost:
        log.warning(
            f"{new.name} lacks {len(lost):,} documents of {old.name}, such as {lost[0].id!r}. "
            "Their links count as dropped."
        )
    if fresh and _lists_only_links(old):
        log.warning(
            f"{old.name} has no row for {len(fresh):,} documents, such as {fresh[0].id!r}. It "
            "lists only links, so theirs count as added. If it was not run on them, take them out."
        )
        pairs += [(None, document) for document in fresh]
    elif fresh:
        log.warning(
            f"{len(fresh):,} documents, such as {fresh[0].id!r}, are not in {old.name}, and are "
            "left out. If it found nothing in them, list them there without mentions."
        )
    return [*pairs, *((document, None) for document in lost)]


def _pairs(old: Document | None, new: Document | None) -> Iterator[_Pair]:
    theirs, ours = (document.mentions if document else [] for document in (old, new))
    matches = match_mentions(new, old) if old and new else [None] * len(ours)
    unmatched = {id(mention): mention for mention in theirs if mention.entity}
    for mention, match in zip(ours, matches, strict=True):
        earlier = unmatched.pop(id(match.mention), None) if match else None
        if earlier or mention.entity:
            yield _Pair(earlier, mention if mention.entity else None, mention)
    for mention in unmatched.values():
        yield _Pair(mention, None, None)


def _offered(link: Mention) -> list[str]:
    """A link's entity, and its linker's best candidates."""
    scores = {id: -np.inf if score is None else score for id, score in link.candidates.items()}
    return [link.entity or "", *sorted(scores, key=scores.__getitem__, reverse=True)[:_OFFERED]]


def _keys(kb: KnowledgeBase, old: Input, new: Input) -> dict[str, str]:
    keys: dict[str, str] = {}
    for file in (new, old):
        links = (m for document in file.documents for m in document.mentions if m.entity)
        ids = sorted({id for link in links for id in _offered(link)})
        resolved = kb.resolve(ids, file.documents, set(keys.values()))
        keys = dict(zip(ids, resolved, strict=True)) | keys
    return keys


def _require_same_ids(
    kb: KnowledgeBase, old: Input, pairs: list[_Pair], keys: Mapping[str, str]
) -> None:
    both = [(p.old.entity or "", p.new.entity or "") for p in pairs if p.old and p.new]
    if both:
        first, second = ([keys[ids[n]] for ids in both] for n in (0, 1))
        stances = np.where(np.array(first, object) == second, Stance.SAME, Stance.OTHER)
        stances[~kb.comparable(first, second)] = Stance.UNKNOWN
        require_comparable(old, stances, both[0])


def _moved(mention: Mention, source: Document, target: Document) -> Mention:
    """A mention of another copy of a text. Its own snippet is added to the end of `target`."""
    if target.text.startswith(source.text):
        return mention
    left, right = source.sides(mention, _CONTEXT)
    first = len(target.text) + 1
    start = first + len(left)
    target.text += f"\n{left}{source.string(mention)}{right}"
    stated = dict(zip(("start", "end"), stated_span(mention), strict=True))
    end, context = start + mention.end - mention.start, (first, len(target.text))
    return Mention(start, end, context=context, extra=stated)


def _link_at(place: Mention, entity: str | None, offered: list[str]) -> Mention:
    """A link with no score or key that would tell a reviewer whose it is."""
    extra: dict[str, Any] = {
        key: own for key, own in place.extra.items() if key in {"start", "end"}
    }
    candidates = dict.fromkeys(offered)
    return Mention(place.start, place.end, None, entity, candidates, [], place.context, extra=extra)


def find_differences(kb: KnowledgeBase, old: Input, new: Input) -> Differences:
    """Compare two outputs span by span. A span that has moved is one dropped and one added."""
    keys, documents, every, found, count = _keys(kb, old, new), [], [], [], 0
    for earlier, later in _documents(old, new):
        source = later or earlier
        assert source
        names = (earlier.names if earlier else {}) | source.names
        both = replace(source, mentions=[], names=names, better_scores=None)
        for pair in _pairs(earlier, later):
            every.append(pair)
            sides = [(d, m) for d, m in ((earlier, pair.old), (later, pair.new)) if d and m]
            place = pair.place or _moved(sides[0][1], sides[0][0], both)
            if len(sides) == 2 and len({keys[m.entity or ""] for _, m in sides}) == 1:
                both.mentions.append(_link_at(place, place.entity, []))
                continue
            offered = sorted({id for _, link in sides for id in _offered(link)})
            first = count + len(both.mentions)
            both.mentions += [_link_at(place, link.entity, offered) for _, link in sides]
            rows = first if pair.old else NO_LINK, first + len(sides) - 1 if pair.new else NO_LINK
            found.append((sorted((d.id, m.start, m.end, m.entity) for d, m in sides), *rows))
        documents.append(both)
        count += len(both.mentions)
    _require_same_ids(kb, old, every, keys)
    found.sort()
    links = links_of(kb, documents, 2 * (_OFFERED + 1), _FROM_PRIOR, keys=keys)
    old_rows, new_rows = (np.array([own[n] for own in found], int) for n in (1, 2))
    return Differences(links, old_rows, new_rows, json.dumps([own[0] for own in found]).encode())
