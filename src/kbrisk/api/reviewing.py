"""The commands of the review loop: sample, estimate and apply."""

import json
import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any, Unpack

from kbrisk.api.arguments import (
    as_path,
    open_review,
    require_rate,
)
from kbrisk.api.options import ReviewOptions, Source, StrPath, with_options
from kbrisk.audit.review.corrections import automatic_corrections, reviewers_corrections
from kbrisk.audit.review.estimating import Estimate, in_words
from kbrisk.audit.review.fix_files import read_fixes
from kbrisk.audit.review.fixes import rules_corrections
from kbrisk.audit.review.plan import MAX_SEED
from kbrisk.audit.review.recall import Abstentions, recall_in_words
from kbrisk.audit.review.sheets import write_sample
from kbrisk.audit.review.spans import with_found_mentions
from kbrisk.datasets.rewriting import write_corrected
from kbrisk.errors import InputError
from kbrisk.io.output import writing

log = logging.getLogger(__name__)


@with_options
def sample(
    predictions: Source,
    size: int,
    out: StrPath | None = None,
    *,
    html: StrPath | None = None,
    max_error: float | None = None,
    seed: int = 0,
    abstentions: int = 0,
    verdicts: Source = None,
    **options: Unpack[ReviewOptions],
) -> list[dict[str, Any]]:
    """Draw links to check, at random and most densely where a verdict tells most.

    Args:
        predictions: The links.
        size: How many to draw.
        out: A JSON Lines, CSV or Parquet file to write them to.
        html: A page to check them on.
        max_error: Aim the sample at accepting links at this error rate, and not at an estimate.
        seed: Chooses the links.
        abstentions: How many mentions without an entity to draw too, for a recall.
        verdicts: Those on an earlier sample, to which this one then adds a round.

    Returns:
        The documents, each with only its sampled mentions.

    Example:
        >>> documents = sample("example:links", 100, "sample.jsonl")
        >>> sum(len(document["mentions"]) for document in documents)
        100
    """
    require_rate(max_error)
    if size < 1:
        raise InputError(f"--size is {size}. Give a number of links, such as 400.")
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"--seed is {seed}. Give a number from 0 to {MAX_SEED}.")
    read, review = open_review(predictions, [out, html], verdicts=verdicts, **options)
    sampled = review.draw(size, seed, max_error)
    unlinked = (
        Abstentions(read.documents, review.unlinked).draw(abstentions, seed) if abstentions else []
    )
    title = Path(read.name).name
    records = write_sample(review, sampled, title, as_path(out), as_path(html), unlinked)
    aim = "an estimate" if max_error is None else f"accepting links at {100 * max_error:g}% errors"
    rounds = len(sampled.plan.rounds)
    more = f" This is round {rounds}: give the verdicts of every round together." * (rounds > 1)
    log.info(f"Drew {size:,} of the {len(review.links):,} links, for {aim}.{more}")
    if unlinked:
        log.info(f"Drew {len(unlinked):,} abstentions too. Give each its entity, or NIL.")
    return records


@with_options
def estimate(
    predictions: Source,
    verdicts: Source,
    out: StrPath | None = None,
    **options: Unpack[ReviewOptions],
) -> Estimate:
    """Say how many of a file's links are wrong, with a 95% interval.

    Args:
        predictions: The links.
        verdicts: The checked links of a `sample` of them, or a list of such sources.
        out: A JSON file to write the estimate to.

    Returns:
        The share of the links that is wrong, with its interval, and the same by kind of error.

    Example:
        >>> found = estimate("example:links", "example:verdicts")
        >>> found.checked, found.low < found.error_rate < found.high
        (400, True)
    """
    _, review = open_review(predictions, [out], verdicts=verdicts, **options)
    found = review.estimate()
    if out:
        with writing(Path(out)) as file:
            print(json.dumps(asdict(found), indent=2), file=file)
    for line in (*in_words(found), *recall_in_words(found.recall, review.links.documents)):
        log.info(line)
    return found


@with_options
def apply(
    predictions: Source,
    verdicts: Source = None,
    out: StrPath | None = None,
    *,
    fixes: StrPath | None = None,
    auto: bool = False,
    collect: bool = True,
    **options: Unpack[ReviewOptions],
) -> list[dict[str, Any]]:
    """Give the links back with the reviewers' corrections, and all else as it was.

    Args:
        predictions: The links.
        verdicts: Checked links, or a list of such sources. Conflicts are listed, and not applied.
        out: The file to write, in the links' own format unless its name asks for another. For
            links in parts, a new folder, which gets a file for each.
        fixes: A file of rules, as `report` writes it. They apply to the links without a verdict.
        auto: Also give unchecked links their alternative, where the sampled links show a gain.
        collect: Whether to return the documents, which are then all in memory.

    Returns:
        The corrected documents, or a sheet's rows.

    Example:
        >>> documents = apply("example:links", "example:verdicts", "corrected.jsonl")
        >>> {m.get("corrected_by") for d in documents for m in d["mentions"]} - {None}
        {'reviewer'}
    """
    if verdicts is None and not fixes:
        raise InputError("There is nothing to apply. Give --verdicts, --fixes or both.")
    if fixes and auto:
        raise InputError("The gain that --auto promises does not hold beside --fixes. Give one.")
    rules = read_fixes(Path(fixes)) if fixes else []
    read, review = open_review(
        predictions, [out], verdicts=verdicts, fixes=fixes, keep_records=True, **options
    )
    if not fixes:  # beside rules, last week's verdicts need not match any link
        review.verdicts.require_any(review.links)
    corrections = reviewers_corrections(review) if review.has_verdicts else []
    if fixes:
        corrections += rules_corrections(review, rules)
    if auto:
        corrections += automatic_corrections(review)
    corrections, placements = with_found_mentions(review, corrections)
    records = write_corrected(read, corrections, as_path(out), placements)
    return list(records) if collect else []
