"""The commands that judge links: fit, audit and link."""

import logging
from itertools import zip_longest
from pathlib import Path
from typing import Any, Unpack

from kbrisk.api.arguments import (
    Reader,
    as_path,
    one,
    open_kb,
    open_model,
    open_review,
    require_rate,
    several,
)
from kbrisk.api.options import (
    AuditOptions,
    LinkOptions,
    MentionOptions,
    Source,
    StrPath,
    with_options,
)
from kbrisk.api.outputs import require_free, require_no_verdicts
from kbrisk.audit.fitting import fit_model
from kbrisk.audit.folders import require_replaceable
from kbrisk.audit.missed import find_missed, write_missed
from kbrisk.audit.model import Model
from kbrisk.audit.report.judgements import (
    Judgement,
    describe_ranking,
    judge,
    judgements,
    with_counts,
)
from kbrisk.audit.report.ranking import for_page, review_rows, write_ranking
from kbrisk.audit.review.sheets import page_beside
from kbrisk.datasets import jsonl
from kbrisk.documents import BETTER_SCORES
from kbrisk.errors import InputError
from kbrisk.installs import require_full_install
from kbrisk.links.outcomes import is_settled
from kbrisk.links.summary import describe_links, describe_mentions

log = logging.getLogger(__name__)


@with_options
def fit(
    labelled: Source,
    kb: StrPath | None = None,
    out: StrPath | None = None,
    *,
    seed: int = 0,
    verdicts: Source = None,
    against: Source = None,
    gold: Source = None,
    **options: Unpack[LinkOptions],
) -> Model:
    """Improve the built-in model with one linker's checked links.

    Args:
        labelled: Links, some or all of which have a `gold` entity. Or a list of such sources.
        kb: The folder of a knowledge base. It is optional.
        out: The folder to store the model in. It may hold an older model, and nothing else.
        seed: Chooses the folds of the cross-validation, and the trees' samples.
        verdicts: Checked links of `labelled`, such as a page's export, or a list of such sources.
        against: Another linker's output on the same documents, or a list of such sources.
        gold: The same documents with their gold entities, if those are kept apart. With several
            sources, a list with one for each.

    Returns:
        The model, which `audit` takes as `model`.

    Example:
        >>> model = fit("example:verdicts", out="my-model")
        >>> 0 < audit("example:links", model)[0].error_probability < 1
        True
    """
    if out:
        require_replaceable(Path(out))
    base, sources, golds = open_kb(kb), several(labelled), several(gold)
    if not sources or len(golds) not in (0, len(sources)):
        raise InputError(
            f"There are {len(sources)} sources of links and {len(golds)} of gold. Give at least "
            "one of links, and either no --gold or one for each, in the same order."
        )
    reader = Reader(**options)
    reads = [reader.links(source, gold=own) for source, own in zip_longest(sources, golds)]
    for read in reads:
        describe_links(read, base)
    checked, others = reader.verdicts(verdicts, reads[0]), reader.others(against, base)
    reader.require_columns()
    model = fit_model(base, reads, checked, others, seed)
    if out:
        model.save(Path(out))
    return model


@with_options
def audit(
    predictions: Source,
    model: StrPath | Model | None = None,
    out: StrPath | None = None,
    *,
    html: StrPath | None = None,
    missed: StrPath | None = None,
    max_error: float | None = None,
    verdicts: Source = None,
    distinct: bool = False,
    collect: bool = True,
    **options: Unpack[AuditOptions],
) -> list[Judgement]:
    """Rank a linker's links by their risk of being wrong.

    Args:
        predictions: The links. Many files, or a folder of them, count as one.
        model: A model that was fitted on the same linker, or its folder. By default, the built-in
            one, which needs no labels.
        out: A CSV or Parquet file to write the ranking to.
        html: A review page to write.
        missed: A CSV or Parquet file for the mentions that the linker may have missed.
        max_error: Mark the links that can be accepted unreviewed at this error rate. That takes
            `verdicts` on a sample.
        verdicts: Checked links of this file, or a list of such sources. The ranking learns from
            them, and a `sample` gives probabilities and the promise of `max_error`.
        distinct: List links with the same words and entity once, with their count, and by the
            sum of their squared risks.
        collect: Whether to return the judgements. Millions of them take gigabytes.

    Returns:
        One judgement per link, riskiest first.

    Example:
        >>> ranked = audit("example:links", against="example:other", out="ranked.csv")
        >>> len(ranked), ranked[0].risk > ranked[-1].risk
        (1705, True)
    """
    require_rate(max_error)
    outputs = [out, html, missed]
    read, review = open_review(predictions, outputs, verdicts=verdicts, model=model, **options)
    links, found = review.links, review.after
    checked = is_settled(review.verdicts.outcome) if review.has_verdicts else None
    accepted = None if max_error is None else review.accepted(max_error)
    judged = judge(links, review.pairs, found, accepted, checked)
    judged = with_counts(judged) if distinct else judged
    if collect:  # or the reasons would be put into words twice
        judged["reasons"] = list(judged["reasons"])
    rows = review_rows(links, judged, for_page(links, judged) if html else ())
    title = Path(read.name).name
    if html and (left_out := len(links) - len(rows)):
        title += f" (the {len(rows):,} riskiest links; {left_out:,} more are left out)"
        log.info(f"The page lists the riskiest links, and leaves out the other {left_out:,}.")
    with page_beside(as_path(html), review, links.documents, rows, title):
        if out:
            write_ranking(links, judged, Path(out), read.own_columns)
        if missed:
            write_missed(find_missed(links, review.verdicts, review.unlinked), Path(missed))
    describe_ranking(found, checked)
    return judgements(judged) if collect else []


@with_options
def link(
    documents: Source,
    model: StrPath | Model,
    out: StrPath | None = None,
    *,
    rerank: bool = False,
    kb: StrPath | None = None,
    **options: Unpack[MentionOptions],
) -> list[dict[str, Any]]:
    """Disambiguate marked mentions with a study's linker, and judge each link.

    Args:
        documents: Documents with their mentions.
        model: A study's model, or its folder.
        out: A JSON Lines file to write the linked documents to.
        rerank: Whether the model's reranker chooses among the linker's candidates.
        kb: The model's knowledge base, if that has moved.

    Returns:
        The linked documents. A mention without candidates has None for its entity and its risk.

    Example:
        >>> mentions = [{"start": 0, "end": 9}]
        >>> document = {"id": "1", "text": "Aristotle taught logic.", "mentions": mentions}
        >>> link([document], "results/demo/model")[0]["mentions"][0]["entity"]
        'Aristotle'
    """
    require_full_install("kbrisk link", "torch")
    from kbrisk.study.model.linking import link_and_judge  # torch takes seconds to import

    documents = one(documents)
    require_free([documents], out)
    loaded = open_model(model, kb)
    if not loaded.linker:
        raise InputError(f"{model}: holds no linker. Use a study's, such as results/demo/model.")
    reader = Reader(**options)
    read = reader.links(documents, need_entities=False)
    reader.require_columns()
    require_no_verdicts([out], [read])
    describe_mentions(read)
    unlinked = list(read.documents)
    for document in unlinked:  # the scores will be this linker's
        document.extra.pop(BETTER_SCORES, None)
    records = link_and_judge(loaded, loaded.linker, unlinked, rerank)
    if out:
        jsonl.write(records, Path(out))
    entities = [mention["entity"] for record in records for mention in record["mentions"]]
    missed = entities.count(None)
    log.info("Linked %d mentions. %d have no candidate.", len(entities) - missed, missed)
    return records
