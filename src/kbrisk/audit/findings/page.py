"""A report as one HTML file, which has no script and loads nothing."""

import math
from collections import Counter
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from kbrisk.audit.findings.causes import CAUSES, lists_candidates, names_of
from kbrisk.audit.findings.contents import Part, Report
from kbrisk.audit.findings.evidence import MIN_CHECKED
from kbrisk.audit.findings.parts import BY_RISK
from kbrisk.audit.report.judgements import Columns
from kbrisk.audit.review.intervals import Interval
from kbrisk.audit.review.state import Review
from kbrisk.links.outcomes import is_settled, is_wrong
from kbrisk.version import __version__

_SHOWN, _MOST = 12, 200  # rows of a table: in the open, and in all
_CONTEXT, _LONGEST = 45, 160  # characters on each side of a mention, and of any text
_STEPS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25)  # between an axis's five ticks


def _axis_end(intervals: list[Interval | None]) -> float:
    """A round share that none of some intervals exceeds."""
    highest = max((interval.high for interval in intervals if interval), default=1)
    return 4 * next((step for step in _STEPS if 4 * step >= highest), _STEPS[-1])


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"


def _count(share: Interval, links: int, of_rest: bool = False) -> Interval:
    """A share of some links, or what it leaves of them, as a number whose limits round outwards."""
    if of_rest:
        share = Interval(1 - share.estimate, 1 - share.high, 1 - share.low)
    estimate, low, high = (round(links * own, 6) for own in share)
    return Interval(round(estimate), math.floor(low), math.ceil(high))


def _examples(review: Review, judged: Columns, rows: set[int]) -> dict[int, dict[str, Any]]:
    """What is shown of some links."""
    links, golds, found = review.links, review.verdicts.golds, {}
    names = names_of(links, sorted({gold.key for row in rows for gold in golds[row][:1]}))
    for row in rows:
        left, right = links.documents[links.doc[row]].sides(links.mentions[row], _CONTEXT)
        found[row] = {name: judged[name][row] for name in ("mention", "entity", "name", "reasons")}
        found[row] |= {
            "left": "…" + left.partition(" ")[2] if len(left) == _CONTEXT else left,
            "right": right.rpartition(" ")[0] + "…" if len(right) == _CONTEXT else right,
            "gold": golds[row][0].id if golds[row] else None,
            "gold_name": names[golds[row][0].key] if golds[row] else None,
        }
    return found


def _entities(review: Review, judged: Columns) -> list[dict[str, Any]]:
    """The entities to which reviewers found wrong links from several texts, most errors first."""
    links, outcome = review.links, review.verdicts.outcome
    entity, wrong = links.entity[links.offsets[:-1]], is_wrong(outcome)
    size, checked, errors = (np.bincount(entity, own) for own in (None, is_settled(outcome), wrong))
    rows = np.flatnonzero(wrong).tolist()
    wordings = Counter(own for own, _ in {(entity[row], links.texts[row]) for row in rows})
    first = {entity[row]: row for row in reversed(rows) if wordings[entity[row]] > 1}
    return [
        {name: judged[name][first[own]] for name in ("entity", "name", "mention")}
        | {"links": size[own], "checked": checked[own], "checked_wrong": errors[own]}
        for own in sorted(first, key=lambda own: (-errors[own], -size[own], own))[:_SHOWN]
    ]


def _worst_parts(report: Report) -> list[tuple[str, Part]]:
    """Of each breakdown, the part that is most surely worse than the whole file, if any is."""
    found = []
    for title, parts in report.breakdowns.items():
        lows = [part.error_rate.low if part.error_rate else 0 for part in parts]
        if report.estimate and title != BY_RISK and max(lows) > report.estimate.high:
            found.append((title, parts[int(np.argmax(lows))]))
    return found


def report_page(report: Report, review: Review, judged: Columns, title: str) -> str:
    """The page's HTML. `title` is the name of the links' file."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "number": "{:,.0f}".format,
        "percent": "{:.1%}".format,
        "cut": _cut,
        "axis_end": _axis_end,
        "count_of": _count,
    }
    found = [group for group in report.groups if group.checked_wrong]
    unchecked = [group for group in report.groups if not group.checked]
    rows = {group.rows[0] for group in found[:_MOST] + unchecked}
    rows |= {cause.rows[0] for cause in report.causes}
    template, style = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("page.html", "page.css")
    )
    estimate, links = report.estimate, review.links
    html = environment.from_string(template).render(
        report=report,
        rate=estimate and Interval(estimate.error_rate, estimate.low, estimate.high),
        title=title,
        style=style,
        version=__version__,
        documents=len(links.documents),
        unlinked=sum(len(document.mentions) for document in links.documents) - len(links),
        has_candidates=lists_candidates(links),
        worst=_worst_parts(report),
        found=found,
        unchecked=unchecked,
        entities=_entities(review, judged),
        examples=_examples(review, judged, rows),
        causes=CAUSES,
        shown=_SHOWN,
        most=_MOST,
        min_checked=MIN_CHECKED,
    )
    return html.encode(errors="replace").decode()  # a file's name may hold bytes that are no text
