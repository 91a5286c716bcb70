"""The file that `kbrisk ask` writes: what models found on reading a linker's links.

It is in kbrisk's JSON, with all that is its own under the key "opinion". A finding is about
entities at a span and not about a link, so it also holds beside another version's output.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from kbrisk.datasets import jsonl
from kbrisk.datasets.formats import Input
from kbrisk.documents import Document, Mention
from kbrisk.errors import InputError

FORMAT = 1
READERS, LLM = "readers", "llm"  # who may give an opinion
NO_MENTION = "no_mention"  # in `Finding.span`: an LLM says that the span is wrong, or names nothing
_KEY = "opinion"
_DECIMALS = 4

Numbers = dict[str, float]  # by a name that never changes its meaning


class Author(NamedTuple):
    """Who gave an opinion."""

    kind: str  # READERS or LLM
    models: dict[str, str]  # each one's name by its job: "encoder", "tagger" or "llm"

    @property
    def llm(self) -> str:
        """What to call the language model."""
        return self.models.get(LLM, "the language model")


@dataclass
class Finding:
    """What was found at one span. A span that was not read, or got no answer, has no finding."""

    mention: Mention  # only its place counts
    entity: str | None  # the best of `entities`; None if none is right, or there are none
    # Every entity that was weighed, in the links' kind of id. The first is the one that was linked.
    entities: dict[str, Numbers]
    span: Numbers = field(default_factory=dict)  # what holds whatever the entity
    names: dict[str, str] = field(default_factory=dict)  # of entities that the links may not name


class Tag(NamedTuple):
    """A name that the tagger marked."""

    start: int
    end: int
    type: str  # as the tagger calls it
    confidence: float  # from 0 to 1


@dataclass
class DocumentOpinion:
    """What was found in one document."""

    document: Document  # only its id and text count
    findings: list[Finding]
    tags: list[Tag] | None = None  # all of them, linked or not; None if no tagger read the text


def _rounded(numbers: Numbers) -> Numbers:
    return {name: round(float(x), _DECIMALS) for name, x in numbers.items() if math.isfinite(x)}


def _finding_record(finding: Finding, document: Document) -> dict[str, Any]:
    at = finding.mention
    found = {
        "entities": {id: _rounded(numbers) for id, numbers in finding.entities.items()},
        "span": _rounded(finding.span),
        "names": finding.names,
    }
    return {
        "start": at.start,
        "end": at.end,
        "mention": document.string(at),
        **({"context": at.context} if at.context else {}),
        "entity": finding.entity,
        _KEY: {key: value for key, value in found.items() if value},
    }


def opinion_record(author: Author, opinion: DocumentOpinion) -> dict[str, Any]:
    """One line of the file, as a JSON object."""
    about: dict[str, Any] = {"format": FORMAT, "by": author.kind, "models": author.models}
    if opinion.tags is not None:
        about["tags"] = [
            [int(tag.start), int(tag.end), tag.type, round(float(tag.confidence), _DECIMALS)]
            for tag in opinion.tags
        ]
    document = opinion.document
    mentions = [_finding_record(finding, document) for finding in opinion.findings]
    return {"id": document.id, _KEY: about, "text": document.text, "mentions": mentions}


def write_opinion(author: Author, opinions: Iterable[DocumentOpinion], path: Path) -> None:
    """Write the file. A document in which nothing was found may be left out."""
    jsonl.write((opinion_record(author, opinion) for opinion in opinions), path)


def _about(document: Document) -> Mapping[str, Any] | None:
    about = document.extra.get(_KEY)
    return about if isinstance(about, dict) and {"format", "by"} <= about.keys() else None


def author_of(read: Input) -> Author | None:
    """Who gave the opinion; None if the input is a linker's output."""
    if (about := _about(read.documents[0])) is None:
        return None
    if about["format"] != FORMAT or about["by"] not in (READERS, LLM):
        raise InputError(
            f"{read.name}: is an opinion in format {about['format']!r}, by {about['by']!r}, which "
            "this kbrisk cannot read. Upgrade kbrisk, or run kbrisk ask again."
        )
    models = about.get("models")
    named = {job: str(name) for job, name in models.items()} if isinstance(models, dict) else {}
    return Author(about["by"], named)


def _numbers(written: Mapping[str, Any]) -> Numbers:
    numbers = {name: float(value) for name, value in written.items()}
    return {name: value for name, value in numbers.items() if math.isfinite(value)}


def _finding(mention: Mention) -> Finding:
    found = mention.extra[_KEY]
    entities = {id: _numbers(numbers) for id, numbers in found.get("entities", {}).items()}
    if mention.entity:
        entities.setdefault(mention.entity, {})
    names = {id: str(name) for id, name in found.get("names", {}).items()}
    return Finding(mention, mention.entity, entities, _numbers(found.get("span", {})), names)


def _tag(written: Sequence[Any], text: str) -> Tag:
    start, end, type, confidence = written
    if not (0 <= start < end <= len(text) and 0 <= confidence <= 1):
        raise ValueError(written)
    return Tag(int(start), int(end), str(type), float(confidence))


def opinion_in(document: Document, read: Input, author: Author) -> DocumentOpinion:
    """What one of an opinion file's documents holds."""
    about, place = _about(document), f"{read.name}, document {document.id}"
    if not about or (about["format"], about["by"]) != (FORMAT, author.kind):
        raise InputError(
            f"{place}: is not the kind of opinion that the file starts with. Give each file of "
            "kbrisk ask its own --against."
        )
    try:
        tags = about.get("tags")
        tags = None if tags is None else [_tag(tag, document.text) for tag in tags]
        return DocumentOpinion(document, list(map(_finding, document.mentions)), tags)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            f'{place}: an "{_KEY}" is not as kbrisk ask writes it. Run kbrisk ask again.'
        ) from None


def read_opinion(read: Input) -> Iterator[DocumentOpinion]:
    """All that an opinion file holds, once `read_input` has read it."""
    if (author := author_of(read)) is None:
        raise InputError(f"{read.name}: is no opinion that kbrisk ask wrote.")
    return (opinion_in(document, read, author) for document in read.documents)
