"""Terms: mentions without a text around them, each of which is a document of its own."""

import hashlib
import re
from collections import Counter
from unicodedata import normalize

from kbrisk.documents import Document

_ID = re.compile(r"t[0-9a-f]{12}(-\d+)?")


def tidied(term: str) -> str:
    """A term without what a spreadsheet or a file system changes in passing."""
    return normalize("NFC", term).strip()


def term_id(term: str) -> str:
    """An id that survives sorting the table, adding rows to it, and a spreadsheet."""
    return "t" + hashlib.sha256(tidied(term).encode()).hexdigest()[:12]


def numbered(id: str, seen: Counter[str]) -> str:
    """The id for one more row of a term: its repeats end in -2, -3 and so on."""
    seen[id] += 1
    return id if seen[id] == 1 else f"{id}-{seen[id]}"


def has_made_id(document: Document) -> bool:
    """Whether a document is a term from a table without ids."""
    return bool(_ID.fullmatch(document.id))
