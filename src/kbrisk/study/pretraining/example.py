"""The example that ships with the package: Wikipedia's prose, linked by two simple linkers.

The links that Wikipedia's editors made are the gold. They stand in for a reviewer.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from rapidfuzz import fuzz, process

from kbrisk.audit.model import Model
from kbrisk.audit.review.sheets import write_sample
from kbrisk.audit.review.state import Review
from kbrisk.datasets import jsonl
from kbrisk.datasets.demo import as_document, excerpt, is_prose
from kbrisk.datasets.formats import read_input
from kbrisk.documents import Document, Mention
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.kb.wiki.dump import read_pages
from kbrisk.kb.wiki.wikitext import parse

_PARAGRAPHS, _CANDIDATES = 3, 3  # per article, and per mention
_SIZE, _MAX_ERROR = 400, 0.15  # of the sample in docs/audit.md


class _Linkers:
    """Two linkers that know the titles in some articles, and how the articles link to them."""

    def __init__(self, articles: list[Document]) -> None:
        links = Counter(m.gold or "" for article in articles for m in article.mentions)
        self._titles = sorted(links, key=lambda title: (-links[title], title))
        self._lower = [title.lower() for title in self._titles]
        self._uses: dict[str, list[tuple[str, str]]] = defaultdict(list)  # by the mention's text
        for article in articles:
            for mention in article.mentions:
                self._uses[article.string(mention)].append((article.id, mention.gold or ""))

    def by_name(self, document: Document, mention: Mention) -> Mention:
        """Link to the title that is most like the mention, or the best known of several."""
        string = document.string(mention).lower()
        best = process.extract(string, self._lower, scorer=fuzz.ratio, limit=_CANDIDATES)
        scores: dict[str, float | None] = {
            self._titles[n]: round(likeness / 100, 3) for _, likeness, n in best
        }
        return Mention(mention.start, mention.end, None, next(iter(scores)), scores)

    def by_anchor(self, document: Document, mention: Mention) -> Mention:
        """Link as the other articles most often link the same words, or abstain."""
        uses = self._uses[document.string(mention)]
        titles = [title for article, title in uses if article != document.id]
        return Mention(
            mention.start, mention.end, None, max(titles, key=titles.count, default=None)
        )


def _checked_sample(links: Path, documents: list[Document]) -> list[dict]:
    model = Model.built_in(KnowledgeBase.empty())
    review = Review(model, model.links(read_input(links).documents), [])
    records = write_sample(review, review.draw(_SIZE, 0, _MAX_ERROR), "", None, None)
    gold = {(d.id, m.start): m.gold for d in documents for m in d.mentions}
    for record in records:
        for mention in record["mentions"]:
            mention["gold"] = gold[record["id"], mention["start"]]
    return records


def make_example(links: Path, other: Path, verdicts: Path) -> None:
    """Write each linker's links, and a sample of the first one's with its gold."""
    pages = [page for page in read_pages([excerpt()]) if not page.redirect]
    linkers = _Linkers([as_document(page.title, parse(page.title, page.text)) for page in pages])
    documents = []
    for page in pages:
        if prose := [line for line in page.text.split("\n") if is_prose(line)]:
            documents.append(as_document(page.title, parse("", "\n".join(prose[:_PARAGRAPHS]))))
    for link, out in ((linkers.by_name, links), (linkers.by_anchor, other)):
        linked = [replace(d, mentions=[link(d, m) for m in d.mentions]) for d in documents]
        jsonl.write(map(jsonl.as_record, linked), out)
    jsonl.write(_checked_sample(links, documents), verdicts)
