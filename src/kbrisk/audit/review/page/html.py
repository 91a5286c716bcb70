"""The review page: one HTML file that needs no server and no network."""

import json
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment

from kbrisk.audit.review.page import sources
from kbrisk.audit.review.page.contents import export_records, listed_links, page_data
from kbrisk.audit.review.page.given import Fields, Place
from kbrisk.documents import Document
from kbrisk.kb.knowledge_base import KnowledgeBase

log = logging.getLogger(__name__)


def _inline(value: Any) -> str:
    """JSON that cannot end the script element that holds it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")


def _on_search(entities: int, holds_all: bool) -> str:
    if holds_all:
        return f" It holds the knowledge base's {entities:,} entities, to be found by name."
    return bool(entities) * (
        f" The knowledge base's {entities:,} entities are too many for it. To find any of them by "
        "name, open the page with: kbrisk serve PAGE --kb DIR"
    )


def _holdings(data: dict[str, Any]) -> str:
    """What whoever gets the page can read in it."""
    links, documents = sum("isAdded" not in link for link in data["links"]), len(data["documents"])
    given = sum("given" in link for link in data["links"])
    return (
        f"The page holds {links:,} link{'s' * (links != 1)} with "
        + ("no scores or risks" if data["sample"] else "scores and risks")
        + (f", the verdicts on {given:,}" if given else "")
        + f", and the ids and whole text of {documents:,} document{'s' * (documents != 1)}. "
        "It holds none of your other keys."
        + _on_search(data["inKnowledgeBase"], data["hasAllEntities"])
    )


def review_page(
    kb: KnowledgeBase,
    documents: Sequence[Document],
    rows: list[dict[str, Any]],
    title: str,
    *,
    sample: bool = False,
    verdicts: Mapping[Place, Fields] | None = None,
) -> str:
    """The page's HTML. It holds the rows' links and the text of their documents, and says so.

    Args:
        kb: Gives entities their names, descriptions and web pages.
        documents: Those of the links, and maybe others.
        rows: The links to review, in order. Each has `doc`, `start`, `end` and `entity`, which is
            None for an abstention. It may have `score`, `error_probability`, `alternative`,
            `alternative_probability`, `reasons`, `accept`,
            `candidates` (each with `id` and `score`; by default, the mention's own),
            `opinions` (by linker, its id for the span, or None) and `overlaps` (by linker, the
            text that it marked instead).
        title: The name of the file under review.
        sample: Whether the links were drawn at random. The page then holds nothing about risk.
        verdicts: What `given_by` and `given_unlinked` make of the files of verdicts.
    """
    added = [place for place, fields in (verdicts or {}).items() if fields.get("isUnlinked")]
    listed = listed_links(documents, rows, () if sample else added)
    data = page_data(kb, listed, verdicts or {}, sample)
    log.info(_holdings(data))
    template = Environment(autoescape=True).from_string(sources.template())
    html = template.render(
        title=title,
        sample=sample,
        any_probability=any(row.get("error_probability") is not None for row in rows),
        any_description=any("description" in entity for entity in data["entities"]),
        any_accepted=not sample and any(row.get("accept") for row in rows),
        style=sources.style(),
        script=sources.script(),
        data=_inline(data),
        records=_inline(export_records(listed, sample)),
    )
    return html.encode(errors="replace").decode()  # a file's name may hold bytes that are no text
