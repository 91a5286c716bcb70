"""From ids as users write them to a knowledge base's keys, and back."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from urllib.parse import unquote

from kbrisk.documents import NIL, Document
from kbrisk.kb.identifiers import Identifier, Kind, parse_id, parse_term
from kbrisk.kb.spellings import with_prefixes_of
from kbrisk.kb.tables import Tables
from kbrisk.kb.wiki.site import Site, language_code
from kbrisk.text import squeezed

# "1984" and "Q102" are titles too. They are taken for ids where this share of the ids is alike.
_USUAL_SHARE = 0.1
# Another wiki's page ids fit some of our pages by chance. Our own fit nearly all.
_SHARE_OF_PAGE_IDS = 0.8
# What titles are taken to belong to where no dump says. No page id is its own.
ENGLISH_WIKIPEDIA = Site(article_url="https://en.wikipedia.org/wiki/")


def _as_term(key: str, like: str, its_key: str | None) -> str | None:
    """A key in the manner of an ontology's id, unless that is the catalogue's manner anyway."""
    term, model = parse_term(key), parse_term(like)
    if not term or not model or like == its_key:
        return None
    is_alike = its_key or term.base or model.base or term.prefix.lower() == model.prefix.lower()
    return term.written_like(model) if is_alike else None


class Resolver:
    """A key is a catalogue's id where there is a catalogue, and otherwise an article's title."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self.has_catalogue = bool(tables.facts("entries"))
        self.has_dump = bool(tables.facts("catalogue"))
        stated = tables.facts("catalogue").get("site")
        self.site = Site.from_json(stated) if stated else ENGLISH_WIKIPEDIA

    @cached_property
    def _has_wikidata_ids(self) -> bool:
        return any(
            self._tables.facts(part).get("wikidata_ids") for part in ("redirects", "entries")
        )

    def _is_foreign(self, id: Identifier) -> bool:
        """Whether the id says that it belongs to a wiki whose titles or page ids are not ours."""
        if id.wiki and id.kind == Kind.PAGE_ID:
            return f"{id.wiki.replace('-', '_')}wiki" != self.site.name
        return id.wiki is not None and language_code(id.wiki) != self.site.language

    def follow_redirects(self, titles: Sequence[str]) -> list[str]:
        """The titles, with each redirect replaced by its target."""
        targets = self._tables.find("redirects", "target", "title", titles)
        return [targets.get(title, title) for title in titles]

    def titles(self, keys: Sequence[str]) -> list[str]:
        """The title of each key's article; empty for an entry of a catalogue that has none."""
        if not self.has_catalogue:
            return self.follow_redirects(keys)
        titles = self._tables.find("entries", "title", "id", keys)
        return [titles.get(key, "") for key in keys]

    def _keys_of_titles(self, title_of: dict[str, str]) -> dict[str, str]:
        """The keys of those ids whose titles are known."""
        titles = self.follow_redirects(list(title_of.values()))
        if self.has_catalogue:
            keys = self._tables.find("entries", "id", "title", titles, "owns_title")
        else:
            keys = self._tables.find("entities", "title", "title", titles)
        return {
            id: keys[title] for id, title in zip(title_of, titles, strict=True) if title in keys
        }

    def _keys_by_column(self, column: str, value_of: dict[str, str]) -> dict[str, str]:
        """The keys of those ids whose page id or Wikidata id is known."""
        titles = self._tables.find("page_ids", "title", f"{column}::TEXT", value_of.values())
        keys = self._keys_of_titles({id: titles[v] for id, v in value_of.items() if v in titles})
        if column == "wikidata_id":
            listed = self._tables.find("synonyms", "id", "synonym", value_of.values())
            keys |= {id: listed[value] for id, value in value_of.items() if value in listed}
        return keys

    def case_variants(self, ids: Sequence[str]) -> list[list[str]]:
        """See `KnowledgeBase.case_variants`."""
        find = self._tables.find_in_any_case
        titles = [self.site.title(parse_id(id).value) for id in ids]
        articles = find("entries" if self.has_catalogue else "entities", "title", "title", titles)
        for title, targets in find("redirects", "target", "title", titles).items():
            articles.setdefault(title, set()).update(targets)
        key_of = self._keys_of_titles({a: a for fitting in articles.values() for a in fitting})
        entries = find("entries", "id", "id", ids)
        return [
            sorted(entries.get(id) or {key_of[a] for a in articles.get(title, ()) if a in key_of})
            for id, title in zip(ids, titles, strict=True)
        ]

    def _keys_in_any_case(self, title_of: dict[str, str]) -> dict[str, str]:
        """The keys of those ids which fit exactly one entity once letter case is ignored."""
        variants = zip(title_of, self.case_variants(list(title_of)), strict=True)
        keys = {id: fitting[0] for id, fitting in variants if len(fitting) == 1}
        # A title is no slip if a redirect, a disambiguation page or an alias file has it.
        titles, meant = [title_of[id] for id in keys], set[str]()
        for table, column in (("redirects", "title"), ("page_ids", "title"), ("prior", "entity")):
            meant.update(self._tables.find(table, column, column, titles))
        return {
            id: key
            for id, key in keys.items()
            if title_of[id] not in meant or (self.has_catalogue and id.lower() == key.lower())
        }

    def _keys_of_terms(self, ids: Iterable[str]) -> dict[str, str]:
        """The keys of those ids that spell an id of the catalogue, or an alternative one."""
        curies = {id: term.curie for id in ids if (term := parse_term(id))}
        fitting = self._tables.find_in_any_case("synonyms", "id", "synonym", curies.values())
        fitting |= self._tables.find_in_any_case("entries", "id", "id", curies.values())
        return {id: min(fitting[c]) for id, c in curies.items() if len(fitting.get(c, ())) == 1}

    def _stated_page_ids(self, documents: Iterable[Document]) -> dict[str, str]:
        """The page ids that documents give for entities, if they are ours and do not disagree."""
        stated: dict[str, set[int]] = {}
        for document in documents:
            if self.site.name and document.wiki == self.site.name:
                for id, page_id in document.page_ids.items():
                    stated.setdefault(id, set()).add(page_id)
        return {id: str(min(numbers)) for id, numbers in stated.items() if len(numbers) == 1}

    def _are_page_ids(self, numbers: set[str], found_as_titles: int) -> bool:
        found = len(
            self._tables.find("page_ids", "title", "page_id::TEXT", map(str.strip, numbers))
        )
        return found > found_as_titles and found >= _SHARE_OF_PAGE_IDS * len(numbers)

    def _read(
        self, ids: Iterable[str], documents: Iterable[Document] = ()
    ) -> dict[str, tuple[str, Kind]]:
        """Each known id's key, and the kind of id that it was taken for."""
        if not self.has_catalogue and not self.has_dump:
            return {}
        parsed = {id: parse_id(id) for id in set(ids) - {"", NIL}}
        listed = self._tables.find("entries", "id", "id", parsed)
        listed = self._tables.find("synonyms", "id", "synonym", parsed.keys() - listed) | listed
        ours = {id: p for id, p in parsed.items() if id not in listed and not self._is_foreign(p)}

        def values(kind: Kind) -> dict[str, str]:
            return {id: p.value for id, p in ours.items() if p.kind == kind}

        def is_usual(kind: Kind) -> bool:
            return sum(p.kind == kind for p in parsed.values()) >= _USUAL_SHARE * len(parsed)

        title_of = {
            id: self.site.title(p.value)
            for id, p in ours.items()
            if p.kind == Kind.TITLE or (p.is_bare and p.kind != Kind.CATALOGUE_ID)
        }
        by_title = self._keys_of_titles(title_of)
        by_item = self._keys_by_column("wikidata_id", values(Kind.WIKIDATA_ID))
        by_page = self._keys_by_column("page_id", values(Kind.PAGE_ID))
        numbers = {id for id in values(Kind.PAGE_ID) if ours[id].is_bare}
        if is_usual(Kind.PAGE_ID) and self._are_page_ids(numbers, len(numbers & by_title.keys())):
            no_titles = set(numbers)
        else:
            no_titles = set()
            by_page = {id: key for id, key in by_page.items() if id not in numbers}
        if self._has_wikidata_ids and is_usual(Kind.WIKIDATA_ID):
            no_titles |= values(Kind.WIKIDATA_ID).keys()
        title_of = {id: title for id, title in title_of.items() if id not in no_titles}
        by_title = {id: key for id, key in by_title.items() if id not in no_titles}
        stated = {id: page for id, page in self._stated_page_ids(documents).items() if id in ours}

        # Later readings win. A title may have passed to another page since a file stated it.
        read: dict[str, tuple[str, Kind]] = {}
        for keys, kind in (
            (by_item, Kind.WIKIDATA_ID),
            (by_page, Kind.PAGE_ID),
            (by_title, Kind.TITLE),
            (self._keys_by_column("page_id", stated), Kind.TITLE),
            (listed, Kind.CATALOGUE_ID),
        ):
            read |= {id: (key, kind) for id, key in keys.items()}
        unread = {id: title for id, title in title_of.items() if id not in read}
        for id, key in self._keys_in_any_case(unread).items():
            is_listed = self.has_catalogue and id.lower() == key.lower()
            read[id] = key, Kind.CATALOGUE_ID if is_listed else Kind.TITLE
        if self.has_catalogue:
            for id, key in self._keys_of_terms(ours.keys() - read.keys()).items():
                read[id] = key, Kind.CATALOGUE_ID
        return read

    def _unknown_key(self, id: str) -> str:
        parsed = parse_id(id)
        if self._is_foreign(parsed) or parsed.kind == Kind.CATALOGUE_ID:
            return id
        return self.site.title(parsed.value) or id

    def resolve(
        self, ids: Sequence[str], documents: Iterable[Document] = (), beside: Collection[str] = ()
    ) -> list[str]:
        """See `KnowledgeBase.resolve`."""
        keys = {id: key for id, (key, _) in self._read(ids, documents).items()}
        keys |= with_prefixes_of(beside, set(ids) - keys.keys() - {"", NIL})
        unknown = spelt = sorted(set(ids) - keys.keys() - {"", NIL})
        if self.has_dump and not self.has_catalogue:
            spelt = self.follow_redirects([self._unknown_key(id) for id in unknown])
        first: dict[tuple[Kind, str], str] = {}
        for key in (*beside, *sorted(keys.values())) if unknown else ():
            first.setdefault(parse_id(key).canonical, key)
        first_of_term: dict[str, str] = {}
        for id, written in zip(unknown, spelt, strict=True):
            term = parse_term(written)
            key = first_of_term.setdefault(term.curie, written) if term else written
            keys[id] = first.setdefault(parse_id(key).canonical, key)
        return [keys.get(id, id) for id in ids]

    @staticmethod
    def mistyped(key: str, among: Iterable[str]) -> list[str]:
        """See `KnowledgeBase.mistyped`."""

        def letters(id: str) -> str:
            return squeezed(unquote(parse_id(id).text))

        return [other for other in among if letters(other) == letters(key)]

    def _forms(
        self, ids: Sequence[str], read: dict[str, tuple[str, Kind]]
    ) -> dict[str, Identifier]:
        """How each id is written. An unknown one takes the kind of known ones that look alike."""
        forms = {id: parse_id(id) for id in set(ids)}
        kinds = {id: kind for id, (_, kind) in read.items()}
        alike: dict[Kind, Counter[Kind]] = {kind: Counter() for kind in Kind}
        for id in sorted(kinds):
            alike[forms[id].kind][kinds[id]] += forms[id].is_bare
        for id, form in forms.items():
            if form.kind == Kind.WIKIDATA_ID and kinds.get(id) != Kind.TITLE:
                continue
            kind = kinds.get(id)
            if kind is None and form.is_bare:
                votes = +alike[form.kind]
                usual = Kind.CATALOGUE_ID if self.has_catalogue or not self.has_dump else Kind.TITLE
                kind = votes.most_common(1)[0][0] if votes else usual
            if kind and kind != form.kind:
                forms[id] = Identifier(kind, id)
        return forms

    def _values(self, keys: Sequence[str], kind: Kind) -> dict[str, str]:
        """The id of one kind, for each key that has one."""
        if kind == Kind.CATALOGUE_ID:
            return {key: key for key in keys}
        titles = dict(zip(keys, self.titles(keys), strict=True))
        if kind == Kind.TITLE:
            return {key: title for key, title in titles.items() if title}
        column = "page_id::TEXT" if kind == Kind.PAGE_ID else "wikidata_id"
        found = self._tables.find("page_ids", column, "title", titles.values(), "NOT is_redirect")
        values = {key: found[title] for key, title in titles.items() if title in found}
        if kind == Kind.WIKIDATA_ID:  # which a key may be itself
            parsed = ((key, parse_id(key)) for key in keys)
            items = {key: id.value for key, id in parsed if id.kind == kind}
            return values | items if self.has_catalogue else items | values
        return values

    def spell(self, keys: Sequence[str], like: Sequence[str]) -> list[str | None]:
        """See `KnowledgeBase.spell`."""
        read = self._read(like)
        forms = self._forms(like, read)
        wanted = list(zip(keys, like, strict=True))
        keys = sorted(set(keys))
        values = {kind: self._values(keys, kind) for kind in {f.kind for f in forms.values()}}
        # A title of one word does not show how its file parts words.
        titles = [f.value for f in forms.values() if f.kind == Kind.TITLE and not f.prefix]
        usually = sum("_" in title for title in titles) > sum(" " in title for title in titles)
        spelt = {}
        for key, id in set(wanted):
            form = forms[id]
            value = None if self._is_foreign(form) else values[form.kind].get(key)
            underscores = "_" in form.value or (usually and " " not in form.value)
            spelt[key, id] = None if value is None else form.rewritten(value, underscores)
            if form.kind == Kind.CATALOGUE_ID:
                spelt[key, id] = _as_term(key, id, read.get(id, [None])[0]) or spelt[key, id]
        return [spelt[pair] for pair in wanted]

    def advice(self, ids: Sequence[str]) -> str:
        """See `KnowledgeBase.advice`."""
        examples: dict[tuple[Kind, str | None], list[str]] = {}
        for id in dict.fromkeys(ids):
            parsed = parse_id(id)
            kind = Kind.CATALOGUE_ID if parsed.is_code else parsed.kind
            wiki = parsed.wiki if self._is_foreign(parsed) else None
            examples.setdefault((kind, wiki), []).append(id)
        if not examples:
            return "There are no ids."
        (kind, wiki), alike = max(examples.items(), key=lambda item: len(item[1]))
        seen = f"The ids, such as {alike[0][:80]!r}, look like {kind}"
        if wiki:
            name = f"{wiki.replace('-', '_')}wiki"
            return f"{seen} of {name}. Build its knowledge base with `kbrisk kb --wiki {name}`."
        if self.has_catalogue:
            [(ours,)] = self._tables.rows("entries", "SELECT min(id) FROM entries")
            seen += f", and this knowledge base has a catalogue with ids such as {ours[:80]!r}"
        return f"{seen}. {_CURES[kind]}"


_CURES = {
    Kind.TITLE: "Build a knowledge base from the wiki that the linker uses, as with "
    "`kbrisk kb --wiki enwiki`, or from a catalogue that has them under `id` or `title`.",
    Kind.PAGE_ID: "Page ids need a real dump of their own wiki, as from `kbrisk kb --wiki enwiki`. "
    "If the numbers are a catalogue's ids, give that catalogue to `kbrisk kb`.",
    Kind.WIKIDATA_ID: "Fetch their names with `kbrisk kb --wikidata PREDICTIONS`, or build a "
    "knowledge base from a dump together with its page_props.sql.gz.",
    Kind.CATALOGUE_ID: "Give `kbrisk kb` their ontology as an OBO file, or a table with the "
    "columns `id` and `name` that lists them, spelt in the same way.",
}
