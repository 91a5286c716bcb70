"""Cutting a text into passages. The cuts depend on the text alone, so all linkers share them."""

import re
from collections.abc import Iterator

# Where to cut, best first: after a line, a sentence or a word. Initials and "St." end no sentence.
_BREAKS = [
    re.compile(pattern, re.DOTALL)
    for pattern in (r".*\n", r".*(?:[\w\s)\"”]{3}[.!?][\"”)]?\s|[。！？।])", r".*\s")
]


def passages(text: str, size: int) -> Iterator[tuple[int, int]]:
    """Bounds that tile the text. Each has from half to one and a half times `size` characters."""
    start = 0
    while len(text) - start > size + size // 2:
        found = (pattern.match(text, start + size // 2, start + size) for pattern in _BREAKS)
        end = next((match.end() for match in found if match), start + size)
        yield start, end
        start = end
    yield start, len(text)
