"""Links as their reviewers get them: as documents, as a review sheet, or as a page."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kbrisk.audit.report.judgements import judge
from kbrisk.audit.report.ranking import review_rows
from kbrisk.audit.review.page.given import given_by, given_unlinked
from kbrisk.audit.review.recall import Placed, mixed_with
from kbrisk.audit.review.sample_files import for_reviewers, last_round, sample_documents
from kbrisk.audit.review.sampling import OrderedSample
from kbrisk.audit.review.state import Review
from kbrisk.datasets import jsonl
from kbrisk.documents import Document
from kbrisk.errors import InputError
from kbrisk.io.csv_output import write_csv
from kbrisk.io.output import writing
from kbrisk.io.text_files import plain_suffix
from kbrisk.links.table import Links
from kbrisk.links.unlinked import Unlinked
from kbrisk.links.verdicts import Verdicts

_COLUMNS = ("doc", "start", "end", "left", "mention", "right", "entity", "name")


class LinksWithVerdicts(NamedTuple):
    """Links with their verdicts, where no model judges them."""

    links: Links
    verdicts: Verdicts
    unlinked: Sequence[Unlinked] = ()


def is_sheet(out: Path | None) -> bool:
    """Whether a sample's file is a table. Refuses a kind that is not written."""
    suffix = plain_suffix(out) if out else ""
    if suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"{out}: a sample is not written as {suffix}. Name a .jsonl or .csv file.")
    return suffix in (".csv", ".tsv", ".parquet")


def write_sheet(
    rows: list[dict[str, Any]], documents: list[Document], out: Path, more: Sequence[str] = ()
) -> None:
    """Write sampled links as a table. `more` columns of the rows go before the reviewer's."""
    mentions = {(d.id, m.start, m.end): m for d in documents for m in d.mentions}
    cells = []
    for row in rows:
        mention = mentions[row["doc"], row["start"], row["end"]]
        own = {key: mention.extra.get(key) for key in ("verdict", "drawn")}
        cells.append(row | own | {"gold": mention.gold})
    columns = (*_COLUMNS, *more, "gold", "verdict", "drawn")
    write_csv(cells, columns, out, "utf-8-sig")  # Excel needs the mark to see UTF-8


@contextmanager
def page_beside(
    page: Path | None,
    review: Review | LinksWithVerdicts,
    documents: Sequence[Document],
    rows: list[dict[str, Any]],
    title: str,
    *,
    sample: bool = False,
) -> Iterator[None]:
    """Write any review page. It replaces an old one only if the block succeeds."""
    if not page:
        yield
        return
    from kbrisk.audit.review.page.html import review_page  # Jinja is slow to import

    kb, given = review.links.kb, given_by(review.verdicts, review.links)
    given |= given_unlinked(review.unlinked)
    with writing(page) as file:
        file.write(review_page(kb, documents, rows, title, sample=sample, verdicts=given))
        yield


def write_sample(
    review: Review,
    sample: OrderedSample,
    title: str,
    out: Path | None,
    page: Path | None,
    abstentions: Sequence[Placed] = (),
) -> list[dict[str, Any]]:
    """Write a sample's last round to either output, or both. Gives its documents."""
    links, as_sheet = review.links, is_sheet(out)
    documents = sample_documents(sample, links, review.verdicts, abstentions)
    records = [jsonl.as_record(document) for document in documents]
    rows, shown = [], for_reviewers(documents)
    if page or as_sheet:
        # In a random order, which betrays no risk.
        shuffled = np.random.default_rng(0).permutation(last_round(sample)).tolist()
        rows = review_rows(links, judge(links, review.pairs, review.before), shuffled, blind=True)
        rows = mixed_with(rows, abstentions)
    with page_beside(page, review, shown, rows, title, sample=True):
        if out and as_sheet:
            write_sheet(rows, shown, out)
        elif out:
            jsonl.write(records, out)
    return records
