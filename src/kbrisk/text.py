"""Tokens and titles, spelt the same way in Wikipedia and in users' documents."""

import html
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import accumulate, chain, groupby, islice
from typing import Any, Self
from urllib.parse import unquote

WORD = re.compile(r"\w+")
_ENTITY = re.compile(r"&#?\w+;")
_INVISIBLE = "\u00ad\u200c\u200d"  # the soft hyphen and the joiners, which stand within words
_WITHOUT_INVISIBLE = str.maketrans("", "", _INVISIBLE)
_DOTLESS_I_LANGUAGES = frozenset({"tr", "az", "crh", "gag", "kaa"})
_LONGEST_WORD = 1000  # composing a longer run of marks would take quadratic time
_STOP_WORDS = 150  # the most that a corpus supplies
_WORDS_PER_STOP_WORD = 20  # so that a tiny corpus keeps most of its words


def unescape(text: str) -> str:
    """Replace character references. They need their semicolon, or "R&reg" would lose its end."""
    return _ENTITY.sub(lambda entity: _character(entity[0]), text)


@lru_cache(maxsize=1 << 10)
def _character(reference: str) -> str:
    return html.unescape(reference) if len(reference) < 40 else reference


def clean_title(title: str) -> str:
    """A title without escapes, underscores or a section, in the letter case that it was given."""
    if "%" in title:
        title = unquote(title)
    if "&" in title:
        title = unescape(title)
    title = " ".join(title.partition("#")[0].replace("_", " ").split())
    return unicodedata.normalize("NFC", title)


def capitalise(title: str, language: str = "en") -> str:
    """A title with its first letter in upper case, as a Wikipedia in that language has it."""
    first = title[:1]
    if "ა" <= first <= "ჿ":  # Georgian has capitals, but never for a first letter alone
        return title
    first = "İ" if first == "i" and language in _DOTLESS_I_LANGUAGES else first.upper()
    return first + title[1:] if len(first) == 1 else title


def squeezed(text: str) -> str:
    """Text without what linkers and people change in passing: spaces, letter case and escapes."""
    return "".join(unicodedata.normalize("NFC", text).replace("&amp;", "&").casefold().split())


def base_name(title: str) -> str:
    """A title without its qualifier: "Paris, Texas" and "Paris (band)" give "Paris"."""
    return title.partition(" (")[0].partition(", ")[0]


@cache
def _english_stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # slow to import

    return ENGLISH_STOP_WORDS


@cache
def _word_pattern(splits_at_marks: bool) -> re.Pattern[str]:
    r"""One word, as a group. `\w` omits combining marks, such as accents and Hindi's vowels."""
    if splits_at_marks:
        return re.compile(f"({WORD.pattern})")
    characters = map(chr, chain(range(0x20000), range(0xE0100, 0xE01F0)))  # no mark lies elsewhere
    marks = _INVISIBLE
    for is_mark, group in groupby(characters, lambda c: unicodedata.category(c)[0] == "M"):
        if is_mark:
            run = list(group)
            marks += f"{run[0]}-{run[-1]}"
    # The lookahead spares most words the search through that long list.
    return re.compile(rf"(\w+(?:(?=[^\0-\x7f])[{marks}]+\w*)*)")


@dataclass(frozen=True)
class Language:
    """How a knowledge base splits text into tokens, and which of them say nothing.

    A word is a run of letters and digits with their combining marks. Its token is that word in
    lower case and in Unicode's composed form (NFC). Dumps and documents are both read this way.
    """

    code: str = "en"
    stop_words: frozenset[str] | None = None  # None stands for scikit-learn's English list
    splits_at_marks: bool = False  # a word is a run of \w alone, and is merely put in lower case

    @classmethod
    def of(cls, code: str, commonest_tokens: Sequence[str] = ()) -> Self:
        """The language of a corpus, given all its distinct tokens, the commonest first.

        English has a list of stop words. In any other language they are the commonest tokens.
        """
        if code.partition("-")[0] == "en":
            return cls(code)
        size = min(_STOP_WORDS, len(commonest_tokens) // _WORDS_PER_STOP_WORD)
        words = (token for token in commonest_tokens if not token.isdigit())
        return cls(code, frozenset(islice(words, size)))

    def words(self, text: str) -> list[str]:
        """The words of a text, as they are written."""
        return _word_pattern(self.splits_at_marks).findall(text)

    def token(self, word: str) -> str:
        """The spelling under which a knowledge base keeps a word."""
        has_dotless_i = self.code in _DOTLESS_I_LANGUAGES
        if self.splits_at_marks or (word.isascii() and not has_dotless_i):
            return word.lower()
        word = unicodedata.normalize("NFC", word[:_LONGEST_WORD].translate(_WITHOUT_INVISIBLE))
        if has_dotless_i:
            word = word.replace("I", "ı")
        # Python would lower "İ" to "i" and a second dot.
        return unicodedata.normalize("NFC", word.replace("İ", "i").lower())

    def tokens(self, text: str) -> list[str]:
        """The token of each word of a text."""
        if text.isalnum():  # one word
            return [self.token(text)]
        return list(map(self.token, self.words(text)))

    def located_words(self, text: str) -> tuple[list[int], list[str]]:
        """The offset in `text` at which each word starts, and each word as it is written."""
        pieces = _word_pattern(self.splits_at_marks).split(text)  # a gap, a word, ..., a gap
        return list(accumulate(map(len, pieces)))[:-1:2], pieces[1::2]

    def is_content_word(self, word: str) -> bool:
        """Whether a word says something of the subject: no stop word, number or single letter."""
        stop_words = _english_stop_words() if self.stop_words is None else self.stop_words
        return len(word) > 1 and not word.isdigit() and self.token(word) not in stop_words

    def to_json(self) -> dict[str, Any]:
        """The form that a header keeps."""
        stop_words = None if self.stop_words is None else sorted(self.stop_words)
        return {"code": self.code, "stop_words": stop_words, "legacy": self.splits_at_marks}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """The language that `to_json` described."""
        stop_words = None if stored["stop_words"] is None else frozenset(stored["stop_words"])
        return cls(stored["code"], stop_words, stored["legacy"])


ENGLISH = Language()
