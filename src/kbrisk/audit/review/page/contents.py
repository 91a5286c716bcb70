"""What the page's scripts are told of the documents, the entities and the links.

The page goes to reviewers. So each field is put into it by name, and nothing is copied wholesale.
"""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

from kbrisk.audit.review.page.entities import MOST_EMBEDDED, Entities
from kbrisk.audit.review.page.given import Fields, Place, given_in
from kbrisk.datasets.abstentions import DOUBTFUL, NIL_WORDS
from kbrisk.datasets.jsonl import as_record
from kbrisk.datasets.records import other_keys
from kbrisk.datasets.verdict_words import VERDICT_WORDS
from kbrisk.documents import NIL, Document, Mention
from kbrisk.kb.knowledge_base import KnowledgeBase

Row = dict[str, Any]

_OPTIONS = 30  # other entities that are offered for a link


def _present(values: dict[str, Any]) -> dict[str, Any]:
    """The values that say something."""
    return {
        name: value
        for name, value in values.items()
        if value is not None and value is not False and value not in ([], {})
    }


def _number(value: float | None) -> float | None:
    return float(f"{value:.4g}") if value is not None and math.isfinite(value) else None


def _fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _options(mention: Mention, row: Row, sample: bool) -> dict[str, float | None]:
    """The ids to offer for a link, the most promising first, with the linker's scores."""
    listed = row.get("candidates")
    scores = {c["id"]: c.get("score") for c in listed} if listed else mention.candidates
    merit = mention.candidates  # there, higher is better, whatever the user's scores
    ids = [
        None if sample else row.get("alternative"),
        *(row.get("opinions") or {}).values(),
        *sorted(scores, key=lambda id: math.inf if (own := merit.get(id)) is None else -own),
    ]
    offered = [id for id in dict.fromkeys(ids) if id and id != NIL]
    return {id: scores.get(id) for id in offered[: _OPTIONS + 1]}


def _risk(row: Row, entities: Entities, reasons: dict[str, int]) -> dict[str, Any]:
    """All that hints at whether a link is wrong."""
    opinions = row.get("opinions") or {}
    alternative = row.get("alternative")
    if alternative in (None, NIL) or entities.key[alternative] == entities.key[row["entity"]]:
        alternative = None
    return {
        "probability": _number(row.get("error_probability")),
        "score": _number(row.get("score")),
        "alternative": entities.number.get(alternative or ""),
        "alternativeProbability": _number(row.get("alternative_probability")),
        "opinions": {linker: entities.number.get(id) for linker, id in opinions.items()},
        "overlaps": row.get("overlaps"),
        "reasons": [
            reasons.setdefault(reason, len(reasons)) for reason in row.get("reasons") or []
        ],
        "accept": bool(row.get("accept")),
    }


class Listed(NamedTuple):
    """A link of the page."""

    row: Row
    document: Document
    mention: Mention
    at: tuple[int, int]  # the numbers of its document and mention in the file


def listed_links(
    documents: Sequence[Document], rows: list[Row], added: Iterable[Place] = ()
) -> list[Listed]:
    """Each row with its mention, and then the mentions that reviewers `added`, without a row."""
    wanted = {row["doc"] for row in rows}
    found = {
        (document.id, mention.start, mention.end): (document, mention, (d, m))
        for d, document in enumerate(documents)
        if document.id in wanted
        for m, mention in enumerate(document.mentions)
    }
    listed = [Listed(row, *found[row["doc"], row["start"], row["end"]]) for row in rows]
    numbers = {document.id: d for d, document in enumerate(documents)}
    for n, (id, start, end) in enumerate(added):
        document = documents[numbers[id]]
        at = numbers[id], len(document.mentions) + n
        listed.append(Listed({}, document, Mention(start, end), at))
    return listed


def _by_document(listed: list[Listed]) -> list[list[Listed]]:
    """The links of each document that has any, in the file's order."""
    in_order = sorted(listed, key=lambda link: link.at)
    return [list(own) for _, own in groupby(in_order, lambda link: link.at[0])]


def _golds(fields: Fields) -> list[str]:
    """The entities that a given verdict names. What the commands could not resolve is none."""
    given = {} if fields.get("unresolved") else fields.get("given", {})
    return [id for id in (given.get("gold"), *given.get("other_golds", ())) if id]


def page_data(
    kb: KnowledgeBase, listed: list[Listed], verdicts: Mapping[Place, Fields], sample: bool
) -> dict[str, Any]:
    """The object that links.js reads."""
    groups = _by_document(listed)
    documents = [own[0].document for own in groups]
    exported = {link.at: (d, m) for d, own in enumerate(groups) for m, link in enumerate(own)}
    places = [(link.document.id, link.mention.start, link.mention.end) for link in listed]
    given = []
    for link, place in zip(listed, places, strict=True):
        own = given_in(link.mention)
        given.append(own | verdicts.get(place, {}) | _present({"drawn": own.get("drawn")}))
    options = [_options(link.mention, link.row, sample) for link in listed]
    linked = [link.mention.entity or "" for link in listed]
    opinions = {id for link in listed for id in (link.row.get("opinions") or {}).values() if id}
    golds = {id for fields in given for id in _golds(fields)}
    entities = Entities(kb, documents, opinions.union(linked, golds, *options) - {""})

    links = []
    reasons: dict[str, int] = {}
    for (row, _, mention, at), entity, scores, fields in zip(
        listed, linked, options, given, strict=True
    ):
        others = entities.others(scores, entity)[:_OPTIONS]
        if sample:  # the order must not tell who proposed what
            others.sort(key=lambda id: (entities.name(id).casefold(), id))
        shown = {
            "at": exported[at],
            "isAdded": not row,
            "inFile": None if sample or not row else at,  # for legacy.js
            "start": mention.start,
            "end": mention.end,
            "context": mention.context,
            "entity": entities.number.get(entity),
            "options": [
                [entities.number[id], None if sample else _number(scores[id])] for id in others
            ],
        }
        links.append(_present(shown | fields | ({} if sample else _risk(row, entities, reasons))))

    texts = [
        {"id": d.id, "text": d.text, "fingerprint": _fingerprint([d.id, d.text])} for d in documents
    ]
    order = [
        own for own, link in zip(zip(places, linked, strict=True), listed, strict=True) if link.row
    ]
    return {
        "id": _fingerprint([[text["fingerprint"] for text in texts], order]),
        "linksId": _fingerprint(sorted(order)),  # the same in every audit of these links
        "sample": sample,
        "documents": texts,
        "entities": entities.listed,
        "inKnowledgeBase": entities.in_kb,
        "hasAllEntities": 0 < entities.in_kb <= MOST_EMBEDDED,
        "links": links,
        "reasons": list(reasons),
        "nilWords": sorted({word.lower() for word in NIL_WORDS}),
        "noNames": sorted({word.lower() for word in DOUBTFUL | VERDICT_WORDS}),
    }


def _exported_mention(mention: Mention, document: Document, sample: bool) -> Mention:
    """What finds a link again. An audit's also keeps the candidates, for `fit` to learn from."""
    bare = Mention(mention.start, mention.end, entity=mention.entity, context=mention.context)
    if sample:
        return bare
    names = {id: {"name": document.names[id]} for id in mention.candidates if id in document.names}
    candidates, unranked = mention.candidates, mention.unranked
    return replace(bare, candidates=candidates, unranked=unranked, extra={"candidates": names})


def export_records(listed: list[Listed], sample: bool) -> list[dict[str, Any]]:
    """The export without its texts and verdicts, as pieces of JSON that files.js joins."""
    encode, records = json.JSONEncoder(ensure_ascii=False).encode, []
    for own in _by_document(listed):
        whole = own[0].document
        mentions = [_exported_mention(link.mention, whole, sample) for link in own]
        ids = {id for mention in mentions for id in (mention.entity, *mention.candidates)}
        page_ids = {id: number for id, number in whole.page_ids.items() if id in ids}
        written = {"id": whole.extra.get("id", whole.id)}  # it may be a number
        record = as_record(
            Document(whole.id, "", mentions, page_ids=page_ids, wiki=whole.wiki, extra=written)
        )
        for mention in record["mentions"]:
            mention.setdefault("entity", None)
        head = encode(other_keys(record, ("text", "mentions")))
        records.append({"head": head, "mentions": list(map(encode, record["mentions"]))})
    return records
