"""The command that says where and why a linker errs: report."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

from kbrisk.api.arguments import open_review
from kbrisk.api.options import ReviewOptions, Source, StrPath, with_options
from kbrisk.audit.findings.contents import Report, report_on
from kbrisk.audit.report.judgements import judge
from kbrisk.audit.review.estimating import in_words
from kbrisk.audit.review.fix_files import require_unedited, write_fixes
from kbrisk.io.output import writing
from kbrisk.links.outcomes import is_settled

log = logging.getLogger(__name__)


@with_options
def report(
    predictions: Source,
    verdicts: Source = None,
    out: StrPath | None = None,
    *,
    fixes: StrPath | None = None,
    by: str | Sequence[str] | None = None,
    **options: Unpack[ReviewOptions],
) -> Report:
    """Say how often a linker errs, why and where, and which links to fix.

    Args:
        predictions: The links.
        verdicts: Checked links, or a list of such sources. Only a `sample` gives estimates.
        out: An HTML file to write the report to.
        fixes: A CSV file to write the groups to, as rules that a person edits and `apply` takes.
        by: A column to break the errors down by, or a list. By default, all that have few values.

    Returns:
        The report's figures.

    Example:
        >>> found = report("example:links", "example:verdicts", "report.html", fixes="fixes.csv")
        >>> found.estimate.checked, found.groups[0].checked_wrong > 0
        (400, True)
    """
    read, review = open_review(predictions, [out, fixes], verdicts=verdicts, **options)
    judged = judge(
        review.links, review.pairs, review.after, None, is_settled(review.verdicts.outcome)
    )
    found = report_on(review, judged, [by] if isinstance(by, str) else by or ())
    if fixes:
        require_unedited(Path(fixes), found.groups)
    with ExitStack() as stack:  # an old page is replaced only if the rules are written too
        if out:
            from kbrisk.audit.findings.page import report_page  # Jinja is slow to import

            page = report_page(found, review, judged, Path(read.name).name)
            stack.enter_context(writing(Path(out))).write(page)
        if fixes:
            write_fixes(found.groups, Path(fixes))
    if found.estimate:
        log.info(next(in_words(found.estimate)))
    else:
        cause = "no sampled link has a verdict" if found.checked else "the links are unchecked"
        log.info(f"The report has no estimates, because {cause}.")
    if out:
        log.info("The page quotes mentions, some words around them, and values of your columns.")
    if fixes:
        rules = sum(bool(group.replace_with) for group in found.groups)
        log.info(f"{fixes} lists {len(found.groups):,} groups, and proposes a rule for {rules:,}.")
    return found
