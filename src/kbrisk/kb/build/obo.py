"""The terms of an ontology in the OBO flat file format, versions 1.0 to 1.4.

fastobo cuts names such as "X!Tandem" short. obonet leaves quotes and escapes in place, and drops
what follows an empty line within a term.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from kbrisk.errors import InputError
from kbrisk.kb.build.entry import Entry
from kbrisk.kb.identifiers import parse_term

_OPENING = re.compile(rb"^\W*(?:format-version:|\[Term\]\s*$)", re.MULTILINE)
_STANZA = re.compile(r"\[(\w+)\]\s*(?:!.*)?")
_TAG = re.compile(r"([\w.-]+)\s*:\s*(.*)")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"(?:[\s\[!{]|$)')
# Real files leave "!" and braces unescaped within names, so these count only after a space.
_COMMENT = re.compile(r"(?:^|\s)!.*")
_QUALIFIERS = re.compile(r'\s\{[^\s={}]+\s*=(?:[^"{}]|"(?:[^"\\]|\\.)*")*\}\s*(?:!.*)?$')
_SPACES = frozenset("ntW")  # after a backslash
_ENTITIES = frozenset({"term", "instance"})  # a Typedef is a relation
_SYNONYMS = ("synonym", *(f"{scope}_synonym" for scope in ("exact", "related", "narrow", "broad")))
_IN_QUOTES = frozenset({"def", *_SYNONYMS})
_IDS = frozenset({"id", "alt_id", "replaced_by", "consider", "use_term"})
_READ = _IN_QUOTES | _IDS | {"name", "is_obsolete", "idspace"}

Stanza = defaultdict[str, list[str]]  # the values of each tag


def is_obo(opening: bytes) -> bool:
    """Whether a file that begins so is in this format."""
    return bool(_OPENING.search(opening))


def _value(tag: str, written: str, place: str) -> str:
    if tag not in _IN_QUOTES:
        text = _COMMENT.sub("", _QUALIFIERS.sub("", written))
    elif quoted := _QUOTED.match(written):
        text = quoted[1]
    else:
        raise InputError(
            f'{place}: the {tag} is not in quotes. Write it on one line, as {tag}: "text" [], with '
            "a backslash before each quote within it."
        )
    if tag in _IDS:
        text = re.sub(r"!.*", "", text)
    text = " ".join(re.sub(r"\\(.)", lambda c: " " if c[1] in _SPACES else c[1], text).split())
    if tag == "is_obsolete" and text.lower() not in ("true", "false"):
        raise InputError(f"{place}: is_obsolete is {text[:40]!r}. Write true or false.")
    return text


def _stanzas(lines: Iterable[str], name: str) -> Iterator[tuple[str, str, Stanza]]:
    """The place, kind and tags of each stanza. The first is the header, which has no kind."""
    start, kind, stanza = name, "", Stanza(list)
    for number, written in enumerate(lines, 1):
        line, place = written.lstrip("\ufeff").strip(), f"{name}, line {number}"
        if not line or line.startswith(("!", "#")):
            continue
        if opening := _STANZA.fullmatch(line):
            yield start, kind, stanza
            start, kind, stanza = place, opening[1].lower(), Stanza(list)
        elif not (tagged := _TAG.fullmatch(line)):
            raise InputError(
                f'{place}: {line[:40]!r} is neither "tag: value" nor a line such as [Term]. '
                "Join it to the line before, or remove it."
            )
        elif (tag := tagged[1].lower()) == "id" and (stanza["id"] or not kind):
            raise InputError(f"{place}: this id begins no term. Put a line [Term] before it.")
        elif tag in _READ and (value := _value(tag, tagged[2], place)):
            stanza[tag].append(value)
    yield start, kind, stanza


def _entry(stanza: Stanza, id_spaces: dict[str, str]) -> Entry:
    [id], alt_ids = stanza["id"], stanza["alt_id"]
    prefix, _, local = id.partition(":")
    url = term.url if (term := parse_term(id)) else None
    if prefix in id_spaces:
        url = id_spaces[prefix] + local
        alt_ids = [*alt_ids, url]
    name, *aliases = stanza["name"] or [""]
    return Entry(
        id,
        name,
        aliases + [synonym for tag in _SYNONYMS for synonym in stanza[tag]],
        description=next(iter(stanza["def"]), None),
        url=url,
        alt_ids=alt_ids,
        obsolete="true" in map(str.lower, stanza["is_obsolete"]),
        replaced_by=stanza["replaced_by"],
        consider=stanza["consider"] + stanza["use_term"],
    )


def read_obo(lines: Iterable[str], name: str) -> Iterator[tuple[str, Entry]]:
    """Each term's place, for messages, and its entry. Imported files are not read."""
    id_spaces: dict[str, str] = {}
    for place, kind, stanza in _stanzas(lines, name):
        id_spaces |= {
            words[0]: words[1] for words in map(str.split, stanza["idspace"]) if words[1:]
        }
        if kind in _ENTITIES:
            if not stanza["id"]:
                raise InputError(f"{place}: the term has no id. Give it one, or remove it.")
            yield place, _entry(stanza, id_spaces)
