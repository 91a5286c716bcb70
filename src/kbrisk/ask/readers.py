"""The opinion of a sentence encoder and a name tagger on a linker's links."""

import logging
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from kbrisk.ask.cache import Cache
from kbrisk.ask.choices import ENGLISH, FULL, OFF
from kbrisk.ask.encoder import Encoder
from kbrisk.ask.passages import passages
from kbrisk.ask.search import Found, nearest_entities
from kbrisk.ask.tagger import Tagger, span_numbers, tags_of
from kbrisk.documents import Document, Mention
from kbrisk.errors import InputError
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.opinion_files import READERS, Author, DocumentOpinion, Finding, Numbers
from kbrisk.links.table import Links
from kbrisk.progress import progress

log = logging.getLogger(__name__)

_CONTEXT = 300  # characters, which are a sentence or two
# These make an eighth of English prose, and half as much of tweets.
_ENGLISH_WORDS = {"the", "and", "of", "to", "with", "that", "for"}
_FEW_ENGLISH, _FEW_TAGGED = 0.02, 0.25  # shares of the words, and of the links
_GET_NAMES = (
    "Add a column entity_name, or give a --kb that kbrisk kb built from a catalogue or with "
    "--wikidata."
)


class _Entity(NamedTuple):
    """The texts that stand for an entity."""

    name: str
    aliases: list[str]
    description: str | None

    @property
    def texts(self) -> list[str]:
        return [self.name, *self.aliases, *filter(None, [self.description])]


def _is_term(document: Document) -> bool:
    """Whether a document has no text but its mention, and so neither context nor spans."""
    mentions, text = document.mentions, document.text.strip()
    return not text or bool(mentions and document.string(mentions[0]).strip() == text)


def _contexts(document: Document, mentions: list[Mention]) -> Iterator[str]:
    """The passage around each mention."""
    cuts = [start for start, _ in passages(document.text, _CONTEXT)] + [len(document.text)]
    for mention in mentions:
        if mention.context:  # the lines around a snippet are about something else
            left, right = document.sides(mention, _CONTEXT // 2)
            yield left + document.string(mention) + right
        else:
            first = bisect_right(cuts, mention.start) - 1
            yield document.text[cuts[first] : max(cuts[first + 1], mention.end)]


def _linked(document: Document) -> list[Mention]:
    return [mention for mention in document.mentions if mention.entity]


def _bare(mention: Mention) -> Finding:
    """The finding on a link before any model has read it."""
    return Finding(mention, mention.entity, {mention.entity or "": {}})


def _has_names(links: Links) -> bool:
    return any(links.names[entity] for entity in links.entity[links.offsets[:-1]].tolist())


def has_something_to_read(links: Links) -> bool:
    """Whether the entities have names, or the mentions a text around them."""
    return _has_names(links) or not all(map(_is_term, links.documents))


def _seems_foreign(links: Links) -> bool:
    """Whether the first documents' running text is in another language than English."""
    texts = (d.text[:2000].lower() for d in islice(links.documents, 500) if not _is_term(d))
    text = " ".join(texts)
    words = text.split()
    english = sum(word in _ENGLISH_WORDS for word in words)
    return len(text) > 1000 and english < _FEW_ENGLISH * len(words)


def _nearest(entities: dict[str, Numbers]) -> str:
    """The first entity, unless a rival's name is nearer to both the mention and its context.

    By the mention alone, a short form such as a surname would always go to a namesake.
    """
    link, own = next(iter(entities.items()))
    measures = own.keys() & {"name_cosine", "context_name_cosine"}
    fits = {
        id: sum(rival[name] for name in measures)
        for id, rival in entities.items()
        if all(rival[name] > own[name] for name in measures)
    }
    return max(fits, key=fits.__getitem__, default=link)


class _Meanings:
    """Compares each link's mention and context with its entity and the rivals."""

    def __init__(self, links: Links, encoder: Encoder, found: Found) -> None:
        self._links, self._encoder, self._found, kb = links, encoder, found, links.kb
        pairs = zip(links.texts, links.linked_ids, strict=True)
        wanted = sorted({(key, id) for text, id in pairs for key in self._found.get(text, ())})
        ids = kb.spell(*zip(*wanted, strict=True)) if wanted else []
        self._spelt = dict(zip(wanted, ids, strict=True))

        more = sorted({key for key, _ in wanted}.difference(links.keys))
        keys, names = links.keys + more, links.names + kb.names(more)
        about = zip(keys, names, kb.aliases(keys), kb.descriptions(keys), strict=True)
        self._entities = {key: _Entity(name, *rest) for key, name, *rest in about if name}
        names_of_entities = (entity.texts for entity in self._entities.values())
        encoder.read(chain(links.texts, *names_of_entities), "mentions and entities")
        encoder.read((c for d in links.documents for c in _contexts(d, _linked(d))), "contexts")

    def _rivals(self, row: int) -> Iterator[tuple[str | None, str, str | None]]:
        """The id and key of a link's entities, and the name by which only the search found one."""
        links, keys = self._links, self._links.candidate_keys(row)
        for id, key in zip(links.ids[slice(*links.offsets[row : row + 2])], keys, strict=True):
            yield id, key, None
        for key, name in self._found.get(links.texts[row], {}).items():
            if key not in keys:
                yield self._spelt[key, links.linked_ids[row]], key, name

    def _numbers(self, mention: str, context: str, entity: _Entity, names: list[str]) -> Numbers:
        vectors = self._encoder.vectors([mention, context, *names, *entity.texts])
        own, around, *_ = vectors
        all_names = vectors[2 : -1 if entity.description else None]
        numbers = {"name_cosine": (all_names @ own).max()}
        if context.strip() != mention.strip():
            numbers["context_name_cosine"] = vectors[2 + len(names)] @ around
        if entity.description:
            numbers["context_cosine"] = vectors[-1] @ around
        return numbers

    def finding(self, row: int, mention: Mention, context: str) -> Finding:
        """What the encoder makes of a link. A link without a name is compared with nothing."""
        finding, links = _bare(mention), self._links
        if links.linked_keys[row] not in self._entities:
            return finding
        for id, key, found_as in self._rivals(row):
            if id and (entity := self._entities.get(key)):
                names = [found_as] if found_as else []
                finding.entities[id] = self._numbers(links.texts[row], context, entity, names)
                if found_as:
                    finding.entities[id]["searched"] = 1
                    finding.names[id] = entity.name
        finding.entity = _nearest(finding.entities)
        return finding


class Readers:
    """The two models, either of which may be OFF, for any number of files."""

    def __init__(self, encoder: str, tagger: str, search: str, cache: Cache) -> None:
        self.encoder = None if encoder == OFF else Encoder(encoder, cache)
        self.tagger = None if tagger == OFF else Tagger(tagger, cache)
        self._search = search

    def search(self, kb: KnowledgeBase, mentions: list[str]) -> Found:
        """What a search of the knowledge base finds, if there is to be one."""
        if not self.encoder or self._search == OFF or "names" not in kb.has:
            return {}
        return nearest_entities(kb, self.encoder, mentions, self._search == FULL)

    def read(self, links: Links, name: str) -> tuple[Author, Iterator[DocumentOpinion]]:
        """Run the models that have something to read. `name` is that of the links' file."""
        encoder = self.encoder if _has_names(links) else None
        tagger = None if all(map(_is_term, links.documents)) else self.tagger
        if not encoder and not tagger:
            no_names = f"The ids are codes, such as {links.linked_ids[0]!r}. {_GET_NAMES}"
            for_encoder = no_names if self.encoder else "The encoder is left out."
            no_text = "The mentions have no text around them for the tagger."
            for_tagger = no_text if self.tagger else "The tagger is left out."
            raise InputError(f"{name}: there is nothing to read. {for_tagger} {for_encoder}")
        if self.encoder and not encoder:
            log.warning(f"These ids are codes, so only the spans can be judged. {_GET_NAMES}")
        used = {"encoder": encoder, "tagger": tagger}
        models = {job: reader.model for job, reader in used.items() if reader}
        if any(m.name == ENGLISH[job] for job, m in models.items()) and _seems_foreign(links):
            log.warning("The default models read English, which this is not. Give --multilingual.")
        for model in models.values():
            _ = model.identity  # a wrong name stops the run before any work is done
        meanings = (
            _Meanings(links, encoder, self.search(links.kb, links.texts)) if encoder else None
        )
        if tagger:
            tagger.read(document.text for document in links.documents if not _is_term(document))
        author = Author(READERS, {job: model.name for job, model in models.items()})
        return author, _opinions(links, meanings, tagger)


def _opinions(
    links: Links, meanings: _Meanings | None, tagger: Tagger | None
) -> Iterator[DocumentOpinion]:
    counts: Counter[str] = Counter()
    for doc, document in enumerate(progress(links.documents, "Writing the opinion")):
        mentions, tags = _linked(document), None
        findings = list(map(_bare, mentions))
        if meanings:
            contexts = _contexts(document, mentions)
            findings = list(map(meanings.finding, links.rows_in(doc), mentions, contexts))
            counts["compared"] += sum(any(finding.entities.values()) for finding in findings)
            counts["disputed"] += sum(f.entity != f.mention.entity for f in findings)
        if tagger and not _is_term(document):
            words = tagger.words(document.text)
            tags = tags_of(words, document.text)
            marked = {(tag.start, tag.end) for tag in tags}
            for finding, mention in zip(findings, mentions, strict=True):
                finding.span = span_numbers(words, mention.start, mention.end)
                counts["same"] += (mention.start, mention.end) in marked
            counts.update(tags=len(tags), tagged=len(mentions))
        yield DocumentOpinion(document, findings, tags)
    if meanings:
        log.info(
            f"The encoder read {counts['compared']:,} of the {len(links):,} links, and finds "
            f"another entity nearer for {counts['disputed']:,}."
        )
    if tagger:
        log.info(
            f"The tagger marks {counts['tags']:,} names, and has the same span as "
            f"{counts['same']:,} of {counts['tagged']:,} links."
        )
        if counts["same"] < _FEW_TAGGED * counts["tagged"]:
            log.warning(
                "So this tagger seems to mark other kinds of names than your linker does. Give "
                f"--tagger one for your domain, or {OFF} to save its time."
            )
