"""The ways in which people write an entity's id. Only the resolver compares ids."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from enum import StrEnum
from functools import lru_cache
from os.path import commonprefix
from typing import NamedTuple
from urllib.parse import parse_qs, quote, unquote

from kbrisk.text import capitalise, clean_title

_WIKIDATA = re.compile(
    r"(wd:|wikidata:|(?:https?://)?(?:www\.|m\.)?wikidata\.org/(?:entity|wiki)/)?(Q[1-9][0-9]*)",
    re.I,
)
_WIKIPEDIA = re.compile(
    r"(?:https?://)?(?:(?:www\.)?([\w-]+)\.)??(?:www\.|m\.)?wikipedia\.org/(wiki/)?", re.I
)
_DBPEDIA = re.compile(
    r"dbr:|dbpedia:|(?:https?://)?(?:www\.|([\w-]+)\.)?dbpedia\.org/(?:resource|page)/"
)
_QUERY = re.compile(r"\?(?=[\w.%-]+=)")  # any other question mark is part of the title
_WITH_LANGUAGE = re.compile(r"(.+)( >> ([a-z-]{2,12}))")  # as mGENRE writes titles
_NUMBER = re.compile(r"[1-9][0-9]{0,17}")
_NOT_IN_DBPEDIA = re.compile(r'["%<>?\\^`{|}#]')  # it escapes only these
_CODE = re.compile(r"[^\s_]*\d\S*|\S*[:/=]\S*|\S+_\d{1,3}|\S+\d{5,}")  # D020149, /m/x, sku_12
_NEARLY_ALL = 0.9  # of a file's ids. Titles such as U2 and AC/DC look like codes too
_PREFIX = re.compile(r"\S*[:/#]")  # MESH:, https://ror.org/
_MAY_HAVE_A_FORM = re.compile(r"[:/>0-9]")  # every form but a bare title has one of these
_PURL = "http://purl.obolibrary.org/obo/"
_OTHER_HOMES = {"efo": "http://www.ebi.ac.uk/efo/", "orphanet": "http://www.orpha.net/ORDO/"}
_HOME = r"https?://(?:purl\.obolibrary\.org/obo|www\.ebi\.ac\.uk/efo|www\.orpha\.net/ORDO)/"
_REGISTRY = r"https?://(?:identifiers\.org|bioregistry\.io)/"
_MESH = r"https?://(?:id\.nlm\.nih\.gov|purl\.bioontology\.org/ontology|identifiers\.org)/"
_TERM = re.compile(
    rf"(<?)({_HOME}|{_REGISTRY}|{_MESH}|obo:|efo:|)"
    r"([a-z][a-z0-9]*)([:_]|(?<=/mesh)/)([a-z]*[0-9][a-z0-9.]*)(>?)",
    re.I,
)


class Kind(StrEnum):
    """What an id names its entity by. The values are words for a person."""

    TITLE = "Wikipedia titles"
    PAGE_ID = "Wikipedia page ids"
    WIKIDATA_ID = "Wikidata ids"
    CATALOGUE_ID = "a catalogue's ids"


class Identifier(NamedTuple):
    """An id taken apart. "dbr:Paris" is the title "Paris", after the prefix "dbr:"."""

    kind: Kind
    value: str  # a title is still as written, with any underscores and escapes
    prefix: str = ""
    suffix: str = ""
    wiki: str | None = None  # the code of the Wikipedia that the id names, such as "fr"

    @property
    def is_bare(self) -> bool:
        """Whether only the value was written. "1984" and "Q102" could then be titles too."""
        return not (self.prefix or self.suffix)

    @property
    def is_plain(self) -> bool:
        """Whether it has none of the forms of Wikipedia, Wikidata and DBpedia."""
        return self.is_bare and self.kind != Kind.WIKIDATA_ID

    @property
    def is_code(self) -> bool:
        """Whether what could be a title looks like a catalogue's code instead."""
        return self.kind == Kind.TITLE and self.is_bare and bool(_CODE.fullmatch(self.value))

    @property
    def text(self) -> str:
        """The value without a URL's escapes, and with spaces for a title's underscores."""
        if self.kind != Kind.TITLE:
            return self.value
        return (self.value if self.is_bare else unquote(self.value)).replace("_", " ")

    @property
    def name(self) -> str | None:
        """The name that a title or its URL spells. `parse_together` tells titles from codes."""
        return self.text if self.kind == Kind.TITLE else None

    @property
    def canonical(self) -> tuple[Kind, str]:
        """What all spellings of an id share, so that "dbr:New_York" equals "New York"."""
        text = unicodedata.normalize("NFC", self.text)
        if self.kind != Kind.TITLE or self.is_bare:
            return self.kind, text
        return self.kind, ("" if self.wiki in (None, "en") else f"{self.wiki}:") + capitalise(text)

    def rewritten(self, value: str, underscores: bool) -> str:
        """Another value of this kind, written alike. A URL's title always has underscores."""
        if self.kind == Kind.TITLE and (underscores or self.prefix.strip("<")):
            value = value.replace(" ", "_")
            if "wikipedia.org" in self.prefix.lower():
                value = quote(value, safe="/:(),")
            elif self.prefix:
                value = _NOT_IN_DBPEDIA.sub(lambda character: quote(character[0]), value)
        return self.prefix + value + self.suffix


class Term(NamedTuple):
    """An ontology's id taken apart: PATO:0000001, PATO_0000001, or an address that ends so."""

    opening: str  # "<", as RDF puts around an address
    base: str
    prefix: str
    separator: str
    local: str
    closing: str

    @property
    def curie(self) -> str:
        """What all spellings of the id share."""
        return f"{self.prefix.upper()}:{self.local}"

    @property
    def url(self) -> str:
        """The address that its ontology gives it."""
        return f"{_OTHER_HOMES.get(self.prefix.lower(), _PURL)}{self.prefix}_{self.local}"

    def written_like(self, other: "Term") -> str:
        """This id, spelt in the manner of another."""
        if self.prefix.lower() == other.prefix.lower():
            return "".join(other._replace(local=self.local))
        if other.separator == "/":  # MeSH's addresses hold no other ontology
            return "".join(self)
        if re.fullmatch(_HOME, other.base, re.I):  # each ontology has its own
            return other.opening + self.url + other.closing
        return "".join(other._replace(prefix=self.prefix, local=self.local))


def parse_term(id: str) -> Term | None:
    """An id as an ontology's, if it could be one. So could the title "Apollo_11"."""
    parts = _TERM.fullmatch(id.strip())
    return Term(*parts.groups()) if parts else None


Parser = Callable[[Sequence[str]], list[Identifier]]


def _wikipedia_url(url: re.Match[str]) -> Identifier:
    wiki = (url[1] or "en").lower()
    path, *query = _QUERY.split(url.string[url.end() :], maxsplit=1)
    arguments = parse_qs("".join(query).partition("#")[0])
    if _NUMBER.fullmatch(page_id := arguments.get("curid", [""])[0]):
        prefix = f"{url[0]}{'' if url[2] else path}?curid="
        return Identifier(Kind.PAGE_ID, page_id, prefix, wiki=wiki)
    if url[2] and path:
        return Identifier(Kind.TITLE, path, url[0], wiki=wiki)
    if "title" in arguments:
        return Identifier(Kind.TITLE, arguments["title"][0], f"{url[0]}{path}?title=", wiki=wiki)
    return Identifier(Kind.CATALOGUE_ID, url.string)


@lru_cache(maxsize=1 << 17)
def parse_id(id: str) -> Identifier:
    """What an id looks like. Whatever has no other form may be a title."""
    id = id.strip()
    if not _MAY_HAVE_A_FORM.search(id):
        return Identifier(Kind.TITLE, id)
    if id.startswith("<") and id.endswith(">") and not (inner := parse_id(id[1:-1])).is_bare:
        return inner._replace(prefix=f"<{inner.prefix}", suffix=f"{inner.suffix}>")
    if item := _WIKIDATA.fullmatch(id):
        return Identifier(Kind.WIKIDATA_ID, item[2].upper(), item[1] or "")
    if _NUMBER.fullmatch(id):
        return Identifier(Kind.PAGE_ID, id)
    if url := _WIKIPEDIA.match(id):
        return _wikipedia_url(url)
    if url := _DBPEDIA.match(id):
        title = _QUERY.split(id[url.end() :], maxsplit=1)[0]
        return Identifier(Kind.TITLE, title, url[0], wiki=url[1] or "en")
    if marked := _WITH_LANGUAGE.fullmatch(id):
        return Identifier(Kind.TITLE, marked[1], suffix=marked[2], wiki=marked[3])
    if id.startswith(("http://", "https://")):
        return Identifier(Kind.CATALOGUE_ID, id)
    return Identifier(Kind.TITLE, id)


def common_prefix(ids: Collection[str]) -> str:
    """The prefix, such as "MESH:", with which all of a catalogue's ids begin; or nothing."""
    plain = [id for id in ids if parse_id(id).is_plain]
    shared = _PREFIX.match(commonprefix(plain)) if len(plain) > 1 else None
    return shared[0] if shared else ""


def are_codes(ids: Collection[Identifier]) -> bool:
    """Whether a file's bare ids are a catalogue's codes or numbers, and not titles."""
    plain = [id for id in ids if id.is_plain]
    return sum(id.is_code or id.kind != Kind.TITLE for id in plain) >= _NEARLY_ALL * len(plain)


def parse_together(ids: Sequence[str]) -> list[Identifier]:
    """One file's ids, without a prefix that all share. Either all are codes, or none is."""
    prefix = common_prefix(ids)
    parsed = [parse_id(id.removeprefix(prefix)) for id in ids]
    if are_codes(parsed):
        return [id._replace(kind=Kind.CATALOGUE_ID) if id.is_plain else id for id in parsed]
    return parsed


@lru_cache(maxsize=1 << 16)
def normalise_title(title: str) -> str:
    """English Wikipedia's spelling of a title, given as a link target, a name or a URL."""
    parsed = parse_id(title) if "/" in title else None
    is_url = parsed and parsed.kind == Kind.TITLE and parsed.prefix
    return capitalise(clean_title(parsed.value if parsed and is_url else title))
