"""The ways in which files write "no entity" and "not checked"."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from kbrisk.documents import NIL, Document
from kbrisk.io.spool import changing

# No knowledge base has such an id.
NO_ENTITY = re.compile(
    r"""
    NIL(?:[-_:/#][\w-]+)? | Q-1 | Q0 | -1 | \*null\*
    | NO[ _-]?(?:ENTITY|MAPPING|LINK|MATCH) | NOT[ _-]?(?:FOUND|LINKED)
    # A script put the start of a URL before whatever the linker gave.
    | https?://\S*/(?:entity|wiki|resource)/(?:NIL|--NME--|Q-1|)
    | https?://\S*wikidata\.org/\w+/(?:None|null|nan|NA)
    | (?i:
        nil[-_:]?\d+ | --\w+-- | [<\[(#_*-]+(?:nil|no_mapping|none|null|unk|unknown)[>\])#_*-]+
        | no_(?:entity|mapping|link|match|candidates?) | not_(?:found|linked)
        | not[ _-]?in[ _-]?kb | unlink(?:ed|able) | ookbe? | cui-less
        | <?https?://\S*/(?:notinwiki|unknown_entity)\b.* | (?:\w+:)?notinwiki\b.*
    )
    """,
    re.VERBOSE,
)
UNSURE = re.compile(r"NIL[-_:]ambiguous", re.IGNORECASE)  # Prodigy's "need more context"
# The words below could be titles too.
NIL_WORDS = {"nil", "Nil", "no entity", "No entity", "no match", "No match", "not found"}
NIL_WORDS |= {"Not found", "no link", "No link", "not linked", "Not linked", "None of the above"}
MISSING_WORDS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "null", "Null", "NULL"}
MISSING_WORDS |= {"\\N", "?", "??", "???", ".", "undefined", "na", "n.a.", "N.A.", "NAN", "#NV"}
MISSING_WORDS |= {"TODO", "todo", "TBD", "tbd"}
EITHER_WORDS = {"None", "none", "NONE", "unknown", "Unknown", "UNKNOWN", "UNK", "-", "--", "–", "—"}
EITHER_WORDS |= {"_", "[]"}
DOUBTFUL = NIL_WORDS | MISSING_WORDS | EITHER_WORDS

# Only the file's other ids tell whether these are ids.
_ZEROS = {"0", "0.0"}
_AMONG_CODES = {"O", "False", "false", "FALSE", "ERROR", "Error", "error"}
_ENOUGH_CODES, _FEW_WORDS = 5, 3
_DIGIT = re.compile(r"\d")


def _strays(ids: Iterable[str]) -> tuple[set[str], set[str]]:
    """Of a file's linked ids, those that stand for no entity and those that may."""
    odd, codes, prefixes, all_numbers = set[str](), 0, set[str](), True
    for id in ids:
        if id in _ZEROS or not (digit := _DIGIT.search(id)):
            odd.add(id)
        elif len(prefixes) < 2 or codes < _ENOUGH_CODES:
            codes += 1
            prefixes.add(id[: digit.start()])
            all_numbers = all_numbers and id.isdecimal()
    words = odd - _ZEROS - _AMONG_CODES
    certain = odd & _AMONG_CODES if codes and not words else set()
    if words or not all_numbers:
        certain |= odd & _ZEROS
    is_one_kind = codes >= _ENOUGH_CODES and len(prefixes) == 1 and len(words) <= _FEW_WORDS
    return certain, odd - certain if is_one_kind else set()


def settle_strays(documents: Sequence[Document], name: str) -> tuple[list[str], list[str]]:
    """Make abstentions of links such as 0 among Q ids. Gives notes and warnings."""
    certain, doubtful = _strays(m.entity for d in documents for m in d.mentions if m.entity)
    if not certain and not doubtful:
        return [], []
    # Otherwise a gold of 0 may be a verdict.
    gold_is_ids = any(
        m.gold and m.gold == m.entity and m.gold not in certain
        for document in documents
        for m in document.mentions
    )
    texts: dict[str, list[str]] = defaultdict(list)
    for document in changing(documents) if certain else documents:
        for mention in document.mentions:
            id, string = mention.entity or "", document.string(mention)
            if mention.gold in certain and gold_is_ids and mention.gold != string:
                mention.gold = NIL
            if (id in certain or id in doubtful) and id.lower() not in string.lower().split():
                texts[id].append(string)
                if id in certain:
                    mention.entity = None
                    mention.candidates.pop(id, None)
    notes = [
        f"{id!r} is unlike the other ids, and is read as no entity ({len(strings):,} in all)."
        for id, strings in texts.items()
        if id in certain
    ]
    return notes, [
        f"{name}: {id!r} is unlike the other ids, and is the link of {len(strings):,} mentions. "
        "If it means that the linker found no entity, write NIL for it."
        for id, strings in texts.items()
        if id in doubtful and len(set(strings)) > 1
    ]
