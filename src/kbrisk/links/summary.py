"""Saying what was understood of a user's file, before anything is done with it."""

import logging
from collections import Counter
from collections.abc import Iterator

from kbrisk.datasets.formats import Input
from kbrisk.documents import Mention
from kbrisk.errors import InputError
from kbrisk.kb.identifiers import Kind, parse_id
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.kb.wiki.site import language_code

log = logging.getLogger(__name__)

# A knowledge base that knows less than this of so many entities is the wrong one.
_MIN_KNOWN, _ENOUGH_ENTITIES = 0.02, 20
_MAYBE_ENTITY = ("title", "link", "uri", "url", "id", "label")  # too vague to be read as one


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _share(part: int, whole: int) -> str:
    """A percentage that reads 0% or 100% only when it is."""
    return f"{min(max(part / whole, 0.01), 0.99) if 0 < part < whole else part / whole:.0%}"


class _Totals:
    """What a linker's output holds, from one pass through it."""

    def __init__(self, mentions: Iterator[Mention]) -> None:
        self.links: Counter[str] = Counter()  # by entity
        self.by_scores: Counter[int] = Counter()  # links, by how many scores they have
        self.abstentions = self.checked = self.with_lists = 0
        for mention in mentions:
            if not mention.entity:
                self.abstentions += 1
                continue
            scores = list(mention.candidates.values())
            self.links[mention.entity] += 1
            self.by_scores[len(scores) - scores.count(None)] += 1
            self.checked += bool(mention.gold)
            self.with_lists += len(scores) > 1

    def what_the_linker_gives(self) -> str:
        scored = self.by_scores.total() - self.by_scores[0]
        if not scored:
            return "candidates without scores" if self.with_lists else "no scores"
        given = "the candidates' scores" if max(self.by_scores) > 1 else "one score per link"
        return f"{given} for {_count(scored, 'link')}" if self.by_scores[0] else given


def _mentions(read: Input) -> Iterator[Mention]:
    return (mention for document in read.documents for mention in document.mentions)


def _is_title(id: str, language: str) -> bool:
    parsed = parse_id(id)
    if parsed.wiki and language_code(parsed.wiki) != language:
        return False
    return parsed.kind == Kind.TITLE or (parsed.kind == Kind.PAGE_ID and parsed.is_bare)


def _say(read: Input, sentences: list[str]) -> None:
    notes = [note[:1].upper() + note[1:].removesuffix(".") + "." for note in read.notes]
    log.info(" ".join([f"{read.name}: {read.format}.", *sentences, *notes]))
    for warning in read.warnings:
        log.warning(warning)


def describe_mentions(read: Input) -> None:
    """Say what a file of mentions that are yet to be linked holds."""
    mentions = sum(len(document.mentions) for document in read.documents)
    _say(read, [f"{_count(mentions, 'mention')} in {_count(len(read.documents), 'document')}."])


def _why_unlinked(read: Input) -> str:
    keys = [
        key for key in _MAYBE_ENTITY if any(key in mention.extra for mention in _mentions(read))
    ]
    return (
        "Either the linker abstained every time, or they are yet to be linked, as by kbrisk link."
        + (f' If the entity is under {keys[0]!r}, call that "entity".' if keys else "")
        + " A file of gold entities goes with --gold." * any(m.gold for m in _mentions(read))
    )


def describe_links(read: Input, kb: KnowledgeBase | None = None, must_know: bool = True) -> None:
    """Say what a linker's output holds. Refuse one without links, or with another kb's ids."""
    totals = _Totals(_mentions(read))
    links = totals.links
    if not links:
        describe_mentions(read)
        raise InputError(f"{read.name}: no mention has an entity. {_why_unlinked(read)}")
    sentences = [
        f"{_count(links.total(), 'link')} in {_count(len(read.documents), 'document')}, with "
        f"{totals.what_the_linker_gives()}; {totals.checked:,} checked; "
        f"{_count(totals.abstentions, 'abstention')} left out."
    ]
    if kb is None or not kb.has:
        _say(read, sentences + ([] if kb is None else ["No knowledge base is used."]))
        return
    ids = sorted(links)
    keys = dict(zip(ids, kb.resolve(ids, read.documents), strict=True))
    known, obsolete = int(kb.knows(list(keys.values())).sum()), kb.obsolete(keys.values())
    knows = f"knows {known:,} of the {len(ids):,} linked entities ({_share(known, len(ids))})"
    _say(read, [*sentences, f"The knowledge base {knows}."])
    if outdated := sum(times for id, times in links.items() if keys[id] in obsolete):
        log.warning(
            "The id is obsolete in %s. The ranking's reasons say which.", _count(outdated, "link")
        )
    if must_know and known < _MIN_KNOWN * len(ids):
        cure = kb.advice(ids)
        # A few titles may all be missing by chance. Other ids would give no name to go by.
        if len(ids) >= _ENOUGH_ENTITIES or not any(_is_title(id, kb.language.code) for id in ids):
            raise InputError(f"{read.name}: {kb.root} {knows}. {cure}")
        log.warning(cure)
