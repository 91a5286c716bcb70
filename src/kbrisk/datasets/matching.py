"""Finding the same documents and mentions in two files: another linker's, gold, or verdicts."""

import hashlib
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, product
from typing import NamedTuple

from kbrisk.datasets.terms import has_made_id, tidied
from kbrisk.documents import Document, Mention
from kbrisk.io.spool import taken
from kbrisk.text import squeezed

_REACH = 400  # characters to each side of a mention that are compared
_CUT = 8  # characters at a snippet's far end that are not: it may end in an ellipsis or half a word


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=12).digest()


def twins_of(
    ours: Sequence[Document], theirs: Sequence[Document], *, by_text: bool
) -> Iterator[Document | None]:
    """For each of our documents, theirs with the same id.

    With `by_text`, one with the same text is preferred to one that has only the same id.
    """
    by_id = {document.id: (n, _digest(document.text)) for n, document in enumerate(theirs)}
    with_text: dict[bytes, int] = {}
    numbers = []
    for document in ours:
        number, text = by_id.get(document.id, (-1, b""))
        if by_text and by_id and text != _digest(document.text):
            with_text = with_text or {_digest(squeezed(d.text)): n for n, d in enumerate(theirs)}
            number = with_text.get(_digest(squeezed(document.text)), number)
        numbers.append(number)
    found = taken(theirs, [number for number in numbers if number >= 0])
    return (next(found) if number >= 0 else None for number in numbers)


def match_documents(
    ours: Sequence[Document], theirs: Sequence[Document], *, by_text: bool
) -> list[Document | None]:
    """All of `twins_of` at once."""
    return list(twins_of(ours, theirs, by_text=by_text))


def _by_text(documents: Iterable[Document]) -> dict[str, list[Document]]:
    found = defaultdict(list)
    for document in documents:
        found[tidied(document.text)].append(document)
    return found


def _in_snippets(document: Document) -> bool:
    return any(mention.context for mention in document.mentions)


def one_to_one(ours: Sequence[Document], theirs: Sequence[Document]) -> list[Document | None]:
    """For each of our documents, theirs with the same text. None of theirs is given twice.

    One with the same id goes first. Where a text is known only in snippets, the id alone decides.
    """
    found = match_documents(ours, theirs, by_text=False)
    for n, (own, twin) in enumerate(zip(ours, found, strict=True)):
        if twin and twin.text != own.text and squeezed(twin.text) != squeezed(own.text):
            found[n] = twin if _in_snippets(own) or _in_snippets(twin) else None
    used = {twin.id for twin in found if twin}
    spare = _by_text(document for document in reversed(theirs) if document.id not in used)
    for n, own in enumerate(ours):
        if found[n] is None and (same := spare.get(tidied(own.text))):
            found[n] = same.pop()
    return found


def paired_documents(
    labelled: Sequence[Document], linked: Sequence[Document], has_ids: bool
) -> list[tuple[Document, Document | None]]:
    """Each document of gold or verdicts with each linked one that it is about, or with None.

    They have the same id or, if either file has no ids, the same term. A term's repeats pair off in
    order if both files have as many. Otherwise what is said of a term holds for all of them.
    """
    twins = match_documents(labelled, linked, by_text=False) if has_ids else [None] * len(labelled)
    pairs = [(label, twin) for label, twin in zip(labelled, twins, strict=True) if twin]
    rest = _by_text(label for label, twin in zip(labelled, twins, strict=True) if not twin)
    terms = _by_text(d for d in linked if not has_ids or has_made_id(d)) if rest else {}
    lone: list[tuple[Document, Document | None]] = []
    for text, labels in rest.items():
        if len(same := terms.get(text, [])) == len(labels):
            pairs += zip(labels, same, strict=True)
        elif same:
            pairs += product(labels, same)
        else:
            lone += [(label, None) for label in labels]
    return [*pairs, *lone]


def stated_span(mention: Mention) -> tuple[int, int]:
    """A mention's offsets as its file states them, which a sheet's snippets may not bear out."""
    start, end = mention.extra.get("start"), mention.extra.get("end")
    return (start, end) if type(start) is type(end) is int else (mention.start, mention.end)


def has_own_offsets(document: Document) -> bool:
    """Whether offsets into its text are the user's, which those into joined snippets are not."""
    return all(not m.context or m.extra.get("start") == m.start for m in document.mentions)


class _Placed:
    """A mention in its document."""

    def __init__(self, document: Document, mention: Mention) -> None:
        self.document, self.mention = document, mention
        self.words = squeezed(document.string(mention))

    @cached_property
    def _sides(self) -> tuple[str, str]:
        """The text on each side, without spaces, and read away from the mention."""
        left, right = self.document.sides(self.mention, _REACH)
        return squeezed(left)[::-1], squeezed(right)

    def shared_context(self, other: "_Placed") -> int | None:
        """How many characters around the two mentions were compared, or None if they differ."""
        total = 0
        for our_side, their_side in zip(self._sides, other._sides, strict=True):
            length = min(len(our_side), len(their_side))
            length -= _CUT if length > 2 * _CUT else 0
            if our_side[:length] != their_side[:length]:
                return None
            total += length
        return total


class MentionIndex:
    """Some documents' mentions, to look another file's up in."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._documents = list(documents)
        self._by_span = {
            (id(document), *stated_span(mention)): mention
            for document in self._documents
            for mention in document.mentions
        }

    @cached_property
    def _by_words(self) -> dict[tuple[int | None, str], list[_Placed]]:
        """The mentions with some words in each document, and under None in all of them."""
        by_words: dict[tuple[int | None, str], list[_Placed]] = defaultdict(list)
        for document in self._documents:
            for placed in (_Placed(document, mention) for mention in document.mentions):
                by_words[id(document), placed.words].append(placed)
                by_words[None, placed.words].append(placed)
        return by_words

    def find(self, document: Document, mention: Mention, twin: Document | None) -> Mention | None:
        """The indexed mention that another file's is, if exactly one fits.

        `twin` is the indexed copy of `document`. Without one, all documents are searched.
        """
        at_span = self._by_span.get((id(twin), *stated_span(mention)))
        at_span = at_span or self._by_span.get((id(twin), mention.start, mention.end))
        if twin and twin.text == document.text:
            return at_span
        # Offsets into another copy of the text, or into snippets, say little. The words do.
        wanted = _Placed(document, mention)
        if twin and at_span and _is_same_place(wanted, _Placed(twin, at_span)):
            return at_span
        fitting = defaultdict(list)
        for placed in self._by_words.get((id(twin) if twin else None, wanted.words), []):
            compared = wanted.shared_context(placed)
            # With nothing around them to compare, only unstated offsets may differ.
            if compared or (compared == 0 and twin and "start" not in placed.mention.extra):
                fitting[compared].append(placed.mention)
        best = fitting[max(fitting)] if fitting else []
        return best[0] if len(best) == 1 else None


def _is_same_place(first: _Placed, second: _Placed) -> bool:
    """Whether nothing contradicts that two mentions with equal offsets are the same."""
    if first.words and second.words and first.words != second.words:  # a sheet may state none
        return False
    in_snippets = first.mention.context or second.mention.context
    return not in_snippets or first.shared_context(second) is not None


class Match(NamedTuple):
    """What another file has at the place of a mention."""

    mention: Mention
    exact: bool  # or else its span only overlaps


def match_mentions(
    ours: Document, theirs: Document, *, overlapping: bool = False
) -> list[Match | None]:
    """For each of our mentions, theirs at the same place.

    With `overlapping`, one that has none may get one that overlaps it, if the texts are equal.
    """
    index = MentionIndex([theirs])
    found = [index.find(ours, mention, theirs) for mention in ours.mentions]
    matches = [Match(mention, True) if mention else None for mention in found]
    if overlapping and ours.text == theirs.text:
        ordered = sorted(theirs.mentions, key=lambda mention: (mention.start, mention.end))
        starts = [mention.start for mention in ordered]
        furthest = list(accumulate(ordered, _ending_last))
        for n, mention in enumerate(ours.mentions):
            before = 0 if matches[n] else bisect_left(starts, mention.end)
            if before and furthest[before - 1].end > mention.start:
                matches[n] = Match(furthest[before - 1], False)
    return matches


def _ending_last(first: Mention, second: Mention) -> Mention:
    return first if first.end > second.end else second
