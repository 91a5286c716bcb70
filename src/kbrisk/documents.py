"""The document model that every reader gives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from itertools import count
from operator import attrgetter
from pathlib import Path
from typing import Any

from kbrisk.io.spool import Spool
from kbrisk.io.store import load_state, save_state

SPLITS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST = range(3)
NIL = "NIL"  # as a gold label: no entity is right
LOWER, HIGHER = "lower", "higher"  # which of a file's scores are the good ones
BETTER_SCORES = "better_scores"  # the key or column in which a file says so

UNSTATED, UNANSWERED, ANSWERED = "unstated", "unanswered", "answered"  # see `Mention.doubts`

# The numbers of an input's file and of a record in that, and any way to an object in the record.
Written = tuple[Any, ...]
Snippet = tuple[str, str, str, dict[str, Any]]  # left, mention, right, and Mention's fields


@dataclass(slots=True)
class Mention:
    """A span of text that names an entity. Offsets count code points, and `end` is exclusive."""

    start: int
    end: int
    gold: str | None = None  # the right entity's id, or NIL; None if nobody has checked
    entity: str | None = None  # the linker's choice
    candidates: dict[str, float | None] = field(default_factory=dict)  # higher is better
    types: list[str] = field(default_factory=list)
    context: tuple[int, int] | None = None  # bounds, where the text is a series of snippets
    unranked: list[str] = field(default_factory=list)  # candidates whose order says nothing
    other_golds: list[str] = field(default_factory=list)  # as right as `gold`
    # Whether a gold label has this span; None where the text is not known to be labelled.
    on_gold_span: bool | None = None
    # The user's own keys. Those of candidates are under "candidates", by entity.
    extra: dict[str, Any] = field(default_factory=dict)
    # The objects, rows or lines that it was read from, best first, if it is to be written back.
    written: Sequence[Written] = field(default=(), compare=False, repr=False)
    # Tells it from all others. Unlike id(), it is the same in a copy, such as a `Spool` gives.
    number: int = field(default_factory=count().__next__, compare=False, repr=False)
    # For `Reading.finish`, as it takes the whole input to tell what these mean:
    # UNSTATED: its best candidate is the link. UNANSWERED: the first that the linker was given is,
    # for want of an answer. ANSWERED: its gold may be no more than the linker's answer again.
    doubts: tuple[str, ...] = field(default=(), compare=False, repr=False)
    # `candidates` has an entity's highest score. These are the lowest, in case low ones are good.
    lowest: dict[str, float] | None = field(default=None, compare=False, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:  # several times as fast as the default
        return Mention, _MENTION_FIELDS(self)


@dataclass(slots=True)
class Document:
    """A text and the mentions in it."""

    id: str
    text: str
    mentions: list[Mention]
    split: str | None = None  # one of SPLITS
    page_ids: dict[str, int] = field(default_factory=dict)  # by entity, where the file states one
    wiki: str | None = None  # the wiki that `page_ids` belong to, such as "enwiki"
    names: dict[str, str] = field(default_factory=dict)  # of linked entities, never of gold ones
    labelled: tuple[int, int] | None = None  # bounds of the text that annotators worked through
    extra: dict[str, Any] = field(default_factory=dict)  # the user's own keys, and the id's type
    # LOWER if the user's scores are negated here. HIGHER only if the user said so.
    better_scores: str | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Document, _DOCUMENT_FIELDS(self)

    def written_score(self, score: float | None) -> float | None:
        """One of its mentions' scores, as the user's file has it."""
        return -score if score is not None and self.better_scores == LOWER else score

    def string(self, mention: Mention) -> str:
        """The text of one of the document's mentions."""
        return self.text[mention.start : mention.end]

    def sides(self, mention: Mention, characters: int) -> tuple[str, str]:
        """The text to the left and to the right of a mention."""
        first, last = mention.context or (0, len(self.text))
        return (
            self.text[max(first, mention.start - characters) : mention.start],
            self.text[mention.end : min(last, mention.end + characters)],
        )


_MENTION_FIELDS = attrgetter(*(own.name for own in fields(Mention)))
_DOCUMENT_FIELDS = attrgetter(*(own.name for own in fields(Document)))


def _size(document: Document) -> int:
    return 500 + len(document.text) + 1000 * len(document.mentions)


def spooled(documents: Iterable[Document] = ()) -> Spool[Document]:
    """Documents of which only some are in memory at a time."""
    return Spool(_size, documents)


def with_spaces(left: str, right: str) -> tuple[str, str]:
    """The two sides of a mention, with the spaces next to it that trimming took away."""
    if left and not left[-1].isspace() and left[-1] not in "([\"'":
        left += " "
    if right[:1].isalnum() or right[:1] == "(":
        right = " " + right
    return left, right


def from_snippets(id: str, snippets: Iterable[Snippet]) -> Document:
    """A document for formats without offsets: its snippets, one per line."""
    parts, mentions, offset = [], [], 0
    for left, string, right, mention_fields in snippets:
        left, right = with_spaces(left, right)
        snippet = left + string + right
        start = offset + len(left)
        context = (offset, offset + len(snippet))
        mentions.append(Mention(start, start + len(string), context=context, **mention_fields))
        parts.append(snippet)
        offset += len(snippet) + 1  # and a line break
    return Document(id, "\n".join(parts), mentions)


_NOT_STORED = ("extra", "written", "number", "doubts", "lowest", "better_scores")


def _stored(item: Document | Mention) -> dict[str, Any]:
    values = {f.name: getattr(item, f.name) for f in fields(item) if f.name not in _NOT_STORED}
    if isinstance(item, Document):
        values["mentions"] = [_stored(mention) for mention in item.mentions]
    return values


def save_documents(documents: list[Document], path: Path) -> None:
    """Store documents for later jobs, without the user's own keys."""
    save_state(path, "documents", {"documents": [_stored(document) for document in documents]})


def load_documents(path: Path) -> list[Document]:
    """The documents that `save_documents` stored."""
    documents = []
    for stored in load_state(path, "documents")["documents"]:
        mentions = [Mention(**mention) for mention in stored.pop("mentions")]
        documents.append(Document(**stored, mentions=mentions))
    return documents
