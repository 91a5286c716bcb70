"""A name tagger: which spans of a text are names, and how surely."""

import json
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from math import prod
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

import numpy as np

from kbrisk.ask.cache import Cache
from kbrisk.ask.passages import passages
from kbrisk.ask.pretrained import Pretrained
from kbrisk.errors import InputError
from kbrisk.links.opinion_files import Numbers, Tag

_WINDOW = 1000  # characters, which are about 250 tokens
_MARGIN = 50  # more on each side, so that a name at a cut is seen whole
_OUTSIDE = "O"
_FIRST = ("B-", "S-", "U-")  # labels of a name's first word. All but these and O go on with a name


class Word(NamedTuple):
    """A word, with what the tagger says of its first token."""

    start: int
    end: int
    label: str  # the likeliest, such as B-PER
    outside: float  # the probability that it is in no name
    inside: float  # that it goes on with a name


def _windows(text: str) -> Iterator[tuple[str, int, range]]:
    """Each window, its offset in the text, and the offsets of the words that it decides."""
    for start, end in passages(text, _WINDOW):
        first = max(start - _MARGIN, 0)
        yield text[first : end + _MARGIN], first, range(start, end)


def _is_within_word(text: str, offset: int) -> bool:
    """Scripts with wide characters leave no spaces, so any of their tokens may begin a word."""
    return all(
        unicodedata.category(character)[0] in "LMN"
        and unicodedata.east_asian_width(character) != "W"
        for character in text[offset - 1 : offset + 1]
    )


def _joined(text: str, tokens: Iterable[Word]) -> list[Word]:
    """The words of a text's tokens. Some tokenizers count the space before a token as its own."""
    words: list[Word] = []
    for token in tokens:
        piece = text[token.start : token.end]
        if not piece.strip():
            continue
        start = token.end - len(piece.lstrip())
        last = words[-1].end if words else -1
        if start < last or (start == last and _is_within_word(text, start)):
            words[-1] = words[-1]._replace(end=max(token.end, last))
        else:
            words.append(token._replace(start=start))
    return words


class Tagger:
    """A model that labels tokens. It is loaded only for texts that are new."""

    def __init__(self, name: str, cache: Cache) -> None:
        self.model, self._cache = Pretrained(name, "tagger"), cache

    @cached_property
    def _labels(self) -> list[str]:
        _, network = self.model.loaded
        labels = [label for _, label in sorted(network.config.id2label.items())]
        if _OUTSIDE not in labels:
            raise InputError(
                f"{self.model.name}: has the labels {', '.join(labels[:5])}. Give --tagger a model "
                "that marks names, with labels such as O, B-PER and I-PER."
            )
        return labels

    def _tag(self, texts: list[str]) -> list[bytes]:
        labels, (_, network) = self._labels, self.model.loaded
        batch = self.model.tokens(
            texts,
            padding=True,
            return_overflowing_tokens=True,  # a window with too many tokens takes several rows
            return_offsets_mapping=True,
            return_tensors="pt",
        )
        owners, offsets = batch.pop("overflow_to_sample_mapping"), batch.pop("offset_mapping")
        chances = network(**batch).logits.softmax(-1).double().numpy()
        goes_on = [label != _OUTSIDE and not label.startswith(_FIRST) for label in labels]
        tokens: list[list[Word]] = [[] for _ in texts]
        for owner, bounds, row in zip(owners.tolist(), offsets.tolist(), chances, strict=True):
            likeliest = [labels[n] for n in row.argmax(1)]
            shares = np.c_[row[:, labels.index(_OUTSIDE)], row[:, goes_on].sum(1)].round(4).tolist()
            tokens[owner] += [
                Word(start, end, label, outside, inside)
                for (start, end), label, (outside, inside) in zip(
                    bounds, likeliest, shares, strict=True
                )
            ]
        return [json.dumps(words).encode() for words in map(_joined, texts, tokens)]

    def read(self, texts: Iterable[str]) -> None:
        """Tag the parts of these texts that the cache lacks."""
        windows = (window for text in texts for window, _, _ in _windows(text))
        self.model.fill(self._cache, windows, self._tag, "Tagging passages")

    def words(self, text: str) -> list[Word]:
        """The words of a text that has been read."""
        windows = list(_windows(text))
        stored = self._cache.get(self.model.identity, (window for window, _, _ in windows))
        return [
            Word(start + offset, end + offset, *said)
            for window, offset, own in windows
            for start, end, *said in json.loads(stored[window])
            if start + offset in own
        ]


def _type(label: str) -> str:
    return label[2:] if label[1:2] == "-" else label


def tags_of(words: list[Word], text: str) -> list[Tag]:
    """The names that the likeliest labels mark. None runs over the end of a line."""
    names: list[list[Word]] = []
    for before, word in zip([None, *words], words, strict=False):
        if word.label == _OUTSIDE:
            continue
        if (
            before
            and not word.label.startswith(_FIRST)
            and _type(before.label) == _type(word.label)
            and "\n" not in text[before.end : word.start]
        ):
            names[-1].append(word)
        else:
            names.append([word])
    return [
        Tag(own[0].start, own[-1].end, _type(own[0].label), fmean(1 - w.outside for w in own))
        for own in names
        if any(map(str.isalnum, text[own[0].start : own[-1].end]))
    ]


def span_numbers(words: list[Word], start: int, end: int) -> Numbers:
    """How surely a span's words are in a name, and how surely they are one whole name."""
    first = bisect_right(words, start, key=attrgetter("end"))
    last = bisect_left(words, end, key=attrgetter("start"))
    if not (own := words[first:last]):
        return {}
    # Some taggers label a name's first word like its others, unless a name comes just before.
    begins = 1 - own[0].outside - own[0].inside * (1 - words[first - 1].outside if first else 0)
    ends = 1 - words[last].inside if last < len(words) else 1
    exact = max(begins, 0) * prod(word.inside for word in own[1:]) * ends
    cuts_a_word = own[0].start < start or end < own[-1].end
    return {
        "name_probability": fmean(1 - word.outside for word in own),
        "boundary_probability": 0 if cuts_a_word else exact,
    }
