"""Saying what was understood of a user's file, before anything is done with it."""

import logging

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


def _what_the_linker_gives(links: list[Mention]) -> str:
    scores = [sum(score is not None for score in link.candidates.values()) for link in links]
    scored = sum(count > 0 for count in scores)
    if not scored:
        listed = any(len(link.candidates) > 1 for link in links)
        return "candidates without scores" if listed else "no scores"
    given = "the candidates' scores" if max(scores) > 1 else "one score per link"
    return given if scored == len(links) else f"{given} for {_count(scored, 'link')}"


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


def _why_unlinked(mentions: list[Mention]) -> str:
    keys = [key for key in _MAYBE_ENTITY if any(key in mention.extra for mention in mentions)]
    return (
        "Either the linker abstained every time, or they are yet to be linked, as by kbrisk link."
        + (f' If the entity is under {keys[0]!r}, call that "entity".' if keys else "")
        + " A file of gold entities goes with --gold." * any(m.gold for m in mentions)
    )


def describe_links(read: Input, kb: KnowledgeBase | None = None, must_know: bool = True) -> None:
    """Say what a linker's output holds. Refuse one without links, or with another kb's ids."""
    mentions = [mention for document in read.documents for mention in document.mentions]
    links = [mention for mention in mentions if mention.entity]
    if not links:
        describe_mentions(read)
        raise InputError(f"{read.name}: no mention has an entity. {_why_unlinked(mentions)}")
    checked = sum(bool(link.gold) for link in links)
    sentences = [
        f"{_count(len(links), 'link')} in {_count(len(read.documents), 'document')}, with "
        f"{_what_the_linker_gives(links)}; {checked:,} checked; "
        f"{_count(len(mentions) - len(links), 'abstention')} left out."
    ]
    if kb is None or not kb.has:
        _say(read, sentences + ([] if kb is None else ["No knowledge base is used."]))
        return
    ids = sorted({link.entity or "" for link in links})
    keys = dict(zip(ids, kb.resolve(ids, read.documents), strict=True))
    known, obsolete = int(kb.knows(list(keys.values())).sum()), kb.obsolete(keys.values())
    knows = f"knows {known:,} of the {len(ids):,} linked entities ({_share(known, len(ids))})"
    _say(read, [*sentences, f"The knowledge base {knows}."])
    if outdated := sum(keys[link.entity or ""] in obsolete for link in links):
        log.warning(
            "The id is obsolete in %s. The ranking's reasons say which.", _count(outdated, "link")
        )
    if must_know and known < _MIN_KNOWN * len(ids):
        cure = kb.advice(ids)
        # A few titles may all be missing by chance. Other ids would give no name to go by.
        if len(ids) >= _ENOUGH_ENTITIES or not any(_is_title(id, kb.language.code) for id in ids):
            raise InputError(f"{read.name}: {kb.root} {knows}. {cure}")
        log.warning(cure)
