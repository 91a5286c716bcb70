"""Which of an input's spans are bad, and whether that refuses the input."""

from collections.abc import Sequence

from kbrisk.datasets import spans
from kbrisk.datasets.faults import Faults
from kbrisk.documents import Document, Mention
from kbrisk.errors import InputError
from kbrisk.io.spool import changing
from kbrisk.text import squeezed

_COUNTING = "Count code points from 0, with an exclusive end"


class SpanCheck:
    """The spans of one input that have been seen so far, and their faults."""

    def __init__(self) -> None:
        self._seen = 0
        self._bad, self._cut = Faults(), Faults()
        self._cut_places: set[tuple[int, int, str]] = set()

    def accepts(
        self, text: str, start: int, end: int, place: str, stated: str | None = None
    ) -> bool:
        """Whether a span is inside its text and is the `stated` string. Faults are recorded."""
        self._seen += 1
        string = text[start:end]
        if not 0 <= start < end <= len(text):
            fault = f"is empty, or not inside the text, which has {len(text)} characters"
        elif stated and string != stated and squeezed(string) != squeezed(stated):
            fault = f"is {string[:60]!r}, not {stated[:60]!r}"
        else:
            if not stated and spans.cuts_word(text, start, end):
                shown = f"{text[max(0, start - 12) : start]}[{string[:60]}]{text[end : end + 12]}"
                self._cut_places.add((start, end, string))
                self._cut.add(
                    f"{shown!r} ({place})", lambda: spans.likely_causes(text, start, end, None)
                )
            return True
        self._bad.add(
            f"{place}: the span {start} to {end} {fault}.",
            lambda: spans.likely_causes(text, start, end, stated) if stated else [],
        )
        return False

    def drop_repeats(self, document: Document, place: str) -> None:
        """Keep the first mention of each span. A span that is marked again is a bad span."""
        by_span: dict[tuple[int, int], Mention] = {}
        for mention in document.mentions:
            if by_span.setdefault((mention.start, mention.end), mention) is not mention:
                self._bad.add(
                    f"{place}: the span {mention.start} to {mention.end} is marked twice."
                )
        document.mentions = list(by_span.values())

    @property
    def summary(self) -> str:
        """The first bad span, its likely cause and their number, in words; empty without any."""
        bad = self._bad
        return bad.first and f"{bad.first}{bad.cause()} Bad spans: {bad.count:,} of {self._seen:,}."

    def _cut_words_are_meant(self) -> bool:
        """Spans that cut words are bad if the offsets are miscounted, and otherwise meant.

        Wikipedia's own links cut words, as in "[Austria]n", which looks like an inclusive end. Such
        a mistake would show in most spans, while one in counting characters shows in few.
        """
        cut = self._cut
        is_miscounted = cut.cause() and not any(m in cut.cause() for m in spans.IN_EVERY_SPAN)
        return cut.count < 2 or not (is_miscounted or 2 * cut.count > self._seen)

    def settle(
        self,
        documents: Sequence[Document],
        name: str,
        *,
        skip_bad: bool,
        are_labels: bool,
        in_study: bool,
    ) -> tuple[list[str], list[str]]:
        """Refuse the input `name`, or leave out its bad spans. Gives notes and warnings."""
        bad, cut = self._bad, self._cut
        if bad.count and not skip_bad:
            raise InputError(
                f"{self.summary} {_COUNTING}, and mark each span once."
                + ("" if in_study else " --skip-bad-spans leaves the bad ones out.")
            )
        notes, warnings = [], []
        found = f"{cut.count:,} of {self._seen:,} spans cut a word, such as {cut.first}."
        if self._cut_words_are_meant():
            notes += [found] * bool(cut.count)
        elif are_labels:  # they count only where a link has their span
            warnings.append(f"{name}: {found}{cut.cause()}")
        elif not skip_bad:
            raise InputError(
                f"{name}: {found}{cut.cause()} {_COUNTING}. If the spans are meant, give "
                'each its words as "mention".'
            )
        else:
            bad.count, bad.first = bad.count + cut.count, bad.first or found + cut.cause()
            for document in changing(documents):
                document.mentions = [
                    m
                    for m in document.mentions
                    if (m.start, m.end, document.string(m)) not in self._cut_places
                ]
        if bad.count:
            notes.append(f"Bad spans skipped: {bad.count:,} of {self._seen:,}.")
            warnings.append(f"The first bad span: {bad.first}{bad.cause()}")
        return notes, warnings
