"""The entities that a page shows, and those that its reviewer can find by name."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from kbrisk.documents import NIL, Document
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.kb.search import all_aliases, entity_count

MOST_EMBEDDED = 50_000  # entities, which take about 10 MB
_DESCRIPTION, _SHORT_DESCRIPTION = 240, 120  # characters; the second if no link offers the entity
_WEB_ADDRESS = re.compile(r"https?://\S", re.IGNORECASE)  # a catalogue's `url` may hold any text

Entity = dict[str, Any]


def _address(id: str, url: str | None) -> str | None:
    """The entity's page: the knowledge base's, or else the one that the id itself gives."""
    wikidata = f"https://www.wikidata.org/wiki/{id}" if re.fullmatch(r"Q[1-9]\d*", id) else None
    return next((a for a in (url, id, wikidata) if a and _WEB_ADDRESS.match(a)), None)


def _entity(id: str, name: str, description: str | None, url: str | None, length: int) -> Entity:
    if description and len(description) > length:
        description = description[:length] + "…"
    fields = {"name": name != id and name, "description": description, "url": _address(id, url)}
    return {"id": id} | {key: value for key, value in fields.items() if value}


def described(kb: KnowledgeBase, aliases: Mapping[str, list[str]]) -> list[Entity]:
    """The entities with those keys, as a search offers them."""
    keys = list(aliases)
    facts = zip(keys, kb.names(keys), kb.descriptions(keys), kb.urls(keys), strict=True)
    return [
        _entity(key, name, description, url, _SHORT_DESCRIPTION)
        | ({"aliases": others} if (others := [a for a in aliases[key] if a != name]) else {})
        for key, name, description, url in facts
    ]


class Entities:
    """The page's entities. Links refer to them by number, which keeps a large page small."""

    def __init__(self, kb: KnowledgeBase, documents: list[Document], ids: Iterable[str]) -> None:
        ids = sorted(set(ids) - {NIL})
        keys = kb.resolve(ids, documents)
        self.number = {id: number for number, id in enumerate(ids)}
        self.key = dict(zip(ids, keys, strict=True))
        self.in_kb = entity_count(kb)
        aliases = all_aliases(kb) if 0 < self.in_kb <= MOST_EMBEDDED else {}
        stated = {id: name for document in documents for id, name in document.names.items()}
        facts = kb.knows(keys), kb.names(keys), kb.descriptions(keys), kb.urls(keys)
        first: dict[str, int] = {}
        self.listed = []
        for id, key, known, name, description, url in zip(ids, keys, *facts, strict=True):
            name = name if known else stated.get(id, id)
            entity = _entity(id, name, description, url, _DESCRIPTION)
            if key in first:
                entity["first"] = first[key]
            else:
                first[key] = self.number[id]
                entity |= {"key": key} if key != id else {}
                entity |= {"aliases": aliases[key]} if aliases.get(key) else {}
            self.listed.append(entity)
        rest = (key for key in aliases if key not in first and key not in self.number)
        self.listed += described(kb, {key: aliases[key] for key in rest})

    def name(self, id: str) -> str:
        """What the page calls an entity."""
        return str(self.listed[self.number[id]].get("name", id))

    def others(self, ids: Iterable[str], linked: str | None) -> list[str]:
        """The first id of each entity but the linked one."""
        by_key = {self.key.get(linked or ""): linked or ""}
        for id in ids:
            by_key.setdefault(self.key[id], id)
        return list(by_key.values())[1:]
