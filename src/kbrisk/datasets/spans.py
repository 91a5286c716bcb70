"""Checking a span against its text, and working out how a wrong one was counted."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from unicodedata import normalize

# Thai to Myanmar, Khmer, and the scripts of East Asia, where a mention may end inside a word.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff]"
)
PIECE = re.compile(rf"(?:(?!{_UNSPACED.pattern})[^\W_])+|\S")  # a mention begins at one
_INCLUSIVE, _FROM_1, _LENGTH = IN_EVERY_SPAN = (
    "the end is inclusive",
    "the offsets count from 1",
    "the end is a length",
)
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")


def cuts_word(text: str, start: int, end: int) -> bool:
    """Whether a span begins or ends between two letters or digits."""
    for edge in (start, end):
        pair = text[edge - 1 : edge + 1]
        if edge and len(pair) == 2 and pair.isalnum() and not _UNSPACED.search(pair):
            return True
    return False


def from_utf16(text: str) -> Callable[[int], int]:
    """A function from an offset in UTF-16 units, as Java and JavaScript count, to code points."""
    wide = [match.start() + number for number, match in enumerate(_TWO_UNITS.finditer(text))]
    return lambda offset: offset - bisect_left(wide, offset)


def _other_readings(text: str, start: int, end: int) -> Iterator[tuple[str, str, int, int]]:
    """Each usual mistake, with the text and the span that would then be meant."""
    yield _INCLUSIVE, text, start, end + 1
    code_points = from_utf16(text)
    yield "the offsets count UTF-16 units", text, code_points(start), code_points(end)
    first, last = (len(text.encode()[:edge].decode(errors="ignore")) for edge in (start, end))
    yield "the offsets count bytes", text, first, last
    unix = text.replace("\r\n", "\n")
    for changed in (unix, unix.replace("\n", "\r\n")):
        yield "the text's line ends changed after the offsets were counted", changed, start, end
    for changed in (normalize("NFC", text), normalize("NFD", text)):
        yield (
            "the text's accents were normalised after the offsets were counted",
            changed,
            start,
            end,
        )
    yield _FROM_1, text, start - 1, end - 1
    yield _FROM_1, text, start - 1, end
    yield _LENGTH, text, start, start + end


def likely_causes(text: str, start: int, end: int, stated: str | None) -> list[str]:
    """The mistakes that would explain a span: with them, it is `stated`, or else whole words."""
    causes = []
    for cause, meant, first, last in _other_readings(text, start, end):
        if 0 <= first < last <= len(meant):
            string = meant[first:last]
            whole = string == string.strip() and not cuts_word(meant, first, last)
            if whole if stated is None else normalize("NFC", string) == normalize("NFC", stated):
                causes.append(cause)
    return list(dict.fromkeys(causes))
