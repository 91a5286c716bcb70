"""A knowledge base: what it has, which entity an id means, and what it knows of that entity."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from kbrisk.documents import Document
from kbrisk.errors import InputError
from kbrisk.io.store import header, load_state, require_parent
from kbrisk.kb.corpus import Corpus
from kbrisk.kb.identifiers import Identifier, parse_id, parse_term
from kbrisk.kb.integrity import check_contents, check_sizes
from kbrisk.kb.resolver import Resolver
from kbrisk.kb.tables import Tables
from kbrisk.kb.topics import Topics
from kbrisk.kb.windows import Vocabulary
from kbrisk.kb.words import EntityVectors, WordVectors
from kbrisk.text import ENGLISH, Language

EVIDENCE_SETTINGS: dict[str, Any] = {"keyword_threshold": 0.1, "top_topics": 10}
# What each part gives. Its header may list more under "has".
_GIVES = {
    "catalogue": ("names",),
    "entries": ("names", "prior"),
    "prior": ("prior",),
    "corpus": ("links", "anchors"),
    "vocabulary.safetensors": ("text",),
    "words.safetensors": ("word_vectors",),
    "topics.safetensors": ("topics",),
}


class Successors(NamedTuple):
    """The keys that a catalogue offers in the place of an obsolete one. There may be none."""

    replaced_by: list[str]
    consider: list[str]  # these need a person's judgement


class KnowledgeBase:
    """The parts of a knowledge base under one folder, each opened on first use.

    A *key* is its own spelling of an entity: the catalogue's id where it has a catalogue, and
    otherwise the article's title. `resolve` gives keys, and the other look-ups take them.

    The constructor checks nothing, so that a job can run as soon as the parts it needs exist.
    Use `open` for a finished knowledge base.
    """

    def __init__(self, root: Path | None) -> None:
        self.root: Path | Any = root  # None only for `empty`
        self._tables = Tables(root)

    @classmethod
    def open(cls, root: Path) -> Self:
        """A finished knowledge base, refused if a file is missing, foreign or of the wrong size."""
        check_sizes(root)
        return cls(root)

    @classmethod
    def empty(cls) -> Self:
        """A knowledge base without a folder, which has nothing and knows no entity."""
        return cls(None)

    def verify(self) -> int:
        """Read every file, and refuse any that has changed. Returns the number of files."""
        return check_contents(self.root) if self.root else 0

    @property
    def _folder(self) -> Path:
        if self.root is None:
            raise InputError("This needs a knowledge base. Build one with `kbrisk kb`.")
        return self.root

    @cached_property
    def has(self) -> frozenset[str]:
        """What it can tell of entities.

        That is some of "names", "aliases", "descriptions", "popularity", "prior", "anchors" (how
        often a string is linked), "links", "text" (`corpus` and `vocabulary`), "word_vectors" and
        "topics".
        """
        parts = [part for part in _GIVES if self.root and (self.root / part).exists()]
        return frozenset(
            name
            for part in parts
            for name in (*_GIVES[part], *self._tables.facts(part).get("has", ()))
        )

    def require(self, needs: Iterable[str], purpose: str) -> None:
        """Refuse, in words for the user, unless it has all that is needed for a purpose."""
        if missing := sorted(set(needs) - self.has):
            raise InputError(
                f"{self._folder}: has no {', '.join(missing).replace('_', ' ')}, which {purpose} "
                "needs. Use the knowledge base of a study, such as results/demo/kb."
            )

    @cached_property
    def language(self) -> Language:
        """How its text was split into tokens, and so how documents must be."""
        facts = self._tables.facts("catalogue")
        return Language.from_json(facts["language"]) if facts else ENGLISH

    @cached_property
    def evidence_settings(self) -> dict[str, Any]:
        """The `keyword_threshold` and `top_topics` that the knowledge base was finished with."""
        return (
            header(self._folder, "knowledge base")["evidence"] if self.root else EVIDENCE_SETTINGS
        )

    @property
    def linking_parts(self) -> list[Path]:
        """The parts that a linker's input is made from, to be recorded as its parents."""
        return [self._folder / "corpus", self._folder / "prior", self._folder / "words.safetensors"]

    @cached_property
    def corpus(self) -> Corpus:
        """The tokens of all pages, and the links between them."""
        require_parent(self._folder / "corpus", self._folder / "catalogue")
        return Corpus.open(self._folder / "corpus")

    @cached_property
    def words(self) -> list[str]:
        """The corpus's words, commonest first. A token of the corpus is a position in this list."""
        return [word for (word,) in self._tables.rows("words", "SELECT word FROM words")]

    @cached_property
    def word_counts(self) -> np.ndarray:
        """How often each of `words` occurs in the corpus."""
        return np.array(self._tables.rows("words", "SELECT count FROM words"), np.int64).ravel()

    @cached_property
    def word_vectors(self) -> WordVectors:
        """The vectors of content words."""
        vectors = WordVectors.load(self._folder / "words.safetensors")
        vectors.language = self.language
        return vectors

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The words over which keywords and topics are counted."""
        require_parent(self._folder / "vocabulary.safetensors", self._folder / "corpus")
        return Vocabulary.load(self._folder / "vocabulary.safetensors")

    @cached_property
    def topics(self) -> Topics:
        """The topic model over `vocabulary`."""
        require_parent(self._folder / "topics.safetensors", self._folder / "vocabulary.safetensors")
        return Topics.load(self._folder / "topics.safetensors")

    @cached_property
    def dca_neighbours(self) -> dict[str, Any] | None:
        """DCA's neighbour lists, if the knowledge base was built with DCA's files.

        "titles" names the entities, and "words" (entities, 100) holds rows of `word_vectors`.
        """
        path = self._folder / "published/neighbours.safetensors"
        return load_state(path, "neighbour lists") if path.exists() else None

    def load_dca_vectors(self) -> EntityVectors | None:
        """DCA's entity vectors, if the knowledge base has them. They are too large to cache."""
        path = self._folder / "published/entities.safetensors"
        return EntityVectors.load(path) if path.exists() else None

    @cached_property
    def _resolver(self) -> Resolver:
        return Resolver(self._tables)

    def resolve(
        self, ids: Sequence[str], documents: Iterable[Document] = (), beside: Collection[str] = ()
    ) -> list[str]:
        """The key of each id, in any of the forms that docs/knowledge-bases.md lists.

        Two ids name the same entity if their keys are equal, and nothing else decides that.

        Give all of a file's ids at once: whether "1984" is a title or a page id depends on its
        company. The page ids that `documents` state count if they are of this dump's own wiki.

        An unknown id stays as written, except that a wiki gives it the spelling of a title. Several
        spellings of one unknown id share a key, which is one of `beside` if that has the entity.
        A code gets the prefix that the keys in `beside` have.
        """
        return self._resolver.resolve(ids, documents, beside)

    def mistyped(self, key: str, among: Iterable[str]) -> list[str]:
        """Those keys that a person who typed an unknown one may have meant, in another case."""
        return self._resolver.mistyped(key, among)

    def comparable(self, first: Sequence[str], second: Sequence[str]) -> np.ndarray:
        """Whether each two keys, if they differ, are two entities and not two kinds of id."""
        kinds = (
            parse_id(a).kind == parse_id(b).kind or bool(parse_term(a) and parse_term(b))
            for a, b in zip(first, second, strict=True)
        )
        comparable = np.fromiter(kinds, bool)
        rest = np.flatnonzero(~comparable).tolist()
        known = (self.knows([keys[n] for n in rest]) for keys in (first, second))
        comparable[rest] = np.logical_and(*known)
        return comparable

    def spell(self, keys: Sequence[str], like: Sequence[str]) -> list[str | None]:
        """Each key written in the way of the id `like[i]`; None if it has no id of that kind."""
        return self._resolver.spell(keys, like)

    def case_variants(self, ids: Sequence[str]) -> list[list[str]]:
        """For each id, the keys of all entities that it fits if letter case is ignored."""
        return self._resolver.case_variants(ids)

    def advice(self, ids: Sequence[str]) -> str:
        """For ids that do not resolve: what they look like, and which knowledge base has them."""
        return self._resolver.advice(ids)

    def _listed(self, column: str, keys: Sequence[str]) -> dict[str, Any]:
        return self._tables.find("entries", column, "id", keys)

    def knows(self, keys: Sequence[str]) -> np.ndarray:
        """Whether each key is one of its entities."""
        if not self._resolver.has_catalogue:
            return self.ids(keys) >= 0
        listed = self._listed("id", keys)
        return np.array([key in listed for key in keys], bool)

    def names(self, keys: Sequence[str]) -> list[str]:
        """Each entity's name. An article's is its title, and an unknown entity's is its key."""
        names = self._listed("name", keys)
        return [names.get(key, key) for key in keys]

    def readable_names(
        self, keys: Sequence[str], parsed: Sequence[Identifier], known: np.ndarray
    ) -> list[str | None]:
        """Like `names`, but an unknown entity has a name only if its id spells one.

        `parsed` and `known` are what `parse_together` and `knows` give for the keys.
        """
        found = zip(parsed, self.names(keys), known.tolist(), strict=True)
        return [name if is_known else id.name for id, name, is_known in found]

    def aliases(self, keys: Sequence[str]) -> list[list[str]]:
        """The other names that a catalogue lists for each entity."""
        listed = self._listed("aliases", keys)
        return [listed.get(key, []) for key in keys]

    def obsolete(self, keys: Iterable[str]) -> dict[str, Successors]:
        """Those of the keys that the catalogue marks as obsolete, with what follows each."""
        found = self._tables.find("obsolete", "[replaced_by, consider]", "id", keys)
        return {key: Successors(*lists) for key, lists in found.items()}

    def descriptions(self, keys: Sequence[str]) -> list[str | None]:
        """A line about each entity: the catalogue's, or else the opening of its article."""
        listed, titles = self._listed("description", keys), self._resolver.titles(keys)
        openings = {}
        if "descriptions" in self._tables.facts("catalogue").get("has", ()):
            openings = self._tables.find("entities", "description", "title", titles)
        return [listed.get(k) or openings.get(t) for k, t in zip(keys, titles, strict=True)]

    def urls(self, keys: Sequence[str]) -> list[str | None]:
        """The address of a page about each entity: the catalogue's, or else its article's."""
        listed, titles = self._listed("url", keys), self._resolver.titles(keys)
        articles = [self._resolver.site.url(title) if title else None for title in titles]
        return [
            listed.get(key) or (article if known else None)
            for key, article, known in zip(keys, articles, self.knows(keys), strict=True)
        ]

    def popularity(self, keys: Sequence[str]) -> np.ndarray:
        """The catalogue's figure for each entity, on its own scale; NaN where it gives none."""
        listed = self._listed("popularity", keys)
        return np.array([listed.get(key, np.nan) for key in keys], float)

    def ids(self, keys: Sequence[str]) -> np.ndarray:
        """Each entity's number in `corpus`, through redirects; -1 if the dump lacks it."""
        titles = self._resolver.titles(keys)
        numbers = self._tables.find("entities", "id", "title", titles)
        return np.array([numbers.get(title, -1) for title in titles], np.int64)

    def titles(self, ids: np.ndarray) -> list[str]:
        """The title of the article with each number in `corpus`."""
        query = "SELECT title FROM wanted JOIN entities ON value = id ORDER BY position"
        return [title for (title,) in self._tables.rows("entities", query, ids)]

    def priors(self, strings: Sequence[str], top: int) -> list[dict[str, float]]:
        """For each mention string, p(e|m) of its `top` likeliest entities by key, best first."""
        table = "entry_prior" if self._resolver.has_catalogue else "prior"
        query = f"""SELECT position, entity, prior FROM wanted JOIN {table} ON key(value) = key
            QUALIFY row_number() OVER (PARTITION BY position ORDER BY prior DESC, entity) <= {top}
            ORDER BY position, prior DESC, entity"""
        priors: list[dict[str, float]] = [{} for _ in strings]
        for position, entity, prior in self._tables.rows(table, query, strings):
            priors[position][entity] = prior
        return priors

    def anchor_counts(self, strings: Sequence[str]) -> np.ndarray:
        """How often each string is the anchor of a link."""
        query = """SELECT position, sum(links) FROM wanted JOIN prior ON key(value) = key
            GROUP BY position"""
        counts = np.zeros(len(strings), np.int64)
        for position, links in self._tables.rows("prior", query, strings):
            counts[position] = links
        return counts

    def types(self, keys: Sequence[str]) -> list[list[str]]:
        """Each entity's types, such as PER, through redirects; empty if none is known."""
        titles = self._resolver.titles(keys)
        types = self._tables.find("types", "types", "title", titles)
        return [types.get(title, []) for title in titles]
