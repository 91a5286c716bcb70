"""Rules that give every link from some words to some entity another entity, or none."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from unicodedata import normalize

import numpy as np

from kbrisk.audit.report.distinct import most_at_stake, with_repeats, wording
from kbrisk.audit.review.corrections import as_the_linker_writes
from kbrisk.audit.review.state import Review
from kbrisk.datasets.patching import Correction
from kbrisk.documents import NIL
from kbrisk.errors import InputError
from kbrisk.kb.spellings import is_like, is_lossy, is_saved_as, may_be_changed
from kbrisk.links.outcomes import Outcome, is_settled, is_wrong
from kbrisk.links.table import Links
from kbrisk.text import squeezed

log = logging.getLogger(__name__)

# That one link should have no entity is often a fact about its sentence, and not about its words.
_CHECKS_TO_DROP = 2
_LISTED = 10  # rules in a warning
_WHOLE = re.compile(r"(\d+|[1-9]\d{0,2}([,.'’ ])\d{3}(?:\2\d{3})*)(?:[.,]00?)?")  # 1,017 or 7.0
_FIGURE = re.compile(r"[-+]?\d[\d.,]*([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Rule:
    """A row of fixes.csv. It does nothing while `replace_with` is empty."""

    mention: str
    entity: str
    replace_with: str  # an id, or NIL
    place: str = ""  # its file and line


@dataclass(frozen=True)
class Group:
    """A file's links with the same words and the same entity, and what reviewers said of them."""

    mention: str
    entity: str
    replace_with: str | None  # an id or NIL, if the verdicts support a rule
    links: int
    checked: int
    checked_wrong: int
    wrong_spans: int
    risk: float  # the sum over its unchecked links
    answers: dict[str, int]  # the ids that reviewers gave in its place, and NIL, with their counts
    rows: list[int]  # the links' numbers: first the wrong ones, and then by risk


def _answers(review: Review) -> dict[int, str]:
    """By link, what a reviewer put in its entity's place. A wrong span is no answer."""
    verdicts = review.verdicts
    named = np.flatnonzero(verdicts.outcome == Outcome.WRONG_ENTITY).tolist()
    dropped = np.isin(verdicts.outcome, (Outcome.NO_ENTITY, Outcome.NOT_A_MENTION))
    answers = dict.fromkeys(np.flatnonzero(dropped).tolist(), NIL)
    return answers | dict(zip(named, as_the_linker_writes(review, named), strict=True))


def _proposed(answers: Counter[str], verdicts: int) -> str | None:
    """The one answer of all of a group's verdicts, if there is one and they are enough."""
    if len(answers) != 1 or answers.total() < verdicts:
        return None
    (answer,) = answers
    return None if answer == NIL and verdicts < _CHECKS_TO_DROP else answer


def groups_of(review: Review, risk: np.ndarray) -> list[Group]:
    """All the groups, by the errors found in each plus the `risk`, (links,), of its other links."""
    links, outcome, answers = review.links, review.verdicts.outcome, _answers(review)
    settled, wrong = is_settled(outcome), is_wrong(outcome)
    at_stake = np.where(settled, wrong, risk)
    order = np.lexsort((-at_stake, ~wrong)).tolist()
    has_verdict = settled.copy()
    has_verdict[list(review.verdicts.conflicts)] = True
    groups = []
    for rows in most_at_stake(
        with_repeats(links.texts, links.linked_keys, order).values(), at_stake
    ):
        own = Counter(answers[row] for row in rows if row in answers)
        groups.append(
            Group(
                wording(links.texts[rows[0]]),
                links.mentions[rows[0]].entity or "",
                _proposed(own, int(has_verdict[rows].sum())),
                links=len(rows),
                checked=int(settled[rows].sum()),
                checked_wrong=int(wrong[rows].sum()),
                wrong_spans=int((outcome[rows] == Outcome.WRONG_SPAN).sum()),
                risk=float(risk[rows] @ ~settled[rows]),
                answers=dict(own.most_common()),
                rows=rows,
            )
        )
    return groups


def _restored(cell: str, among: set[str], fragile: list[str], place: str) -> str:
    """The one of a file's ids or mentions that a spreadsheet has changed into a cell, if any."""
    fitting = [] if cell in among else [own for own in fragile if is_saved_as(own, cell)]
    if fitting and (len(fitting) > 1 or is_lossy(cell)):
        raise InputError(
            f"{place}: a spreadsheet seems to have made {cell!r} of {fitting[0]!r}. Format the "
            "column as text, and type it again."
        )
    return fitting[0] if fitting else cell


def _whole(cell: str, place: str) -> str:
    """An id that is a whole number, without the format that a spreadsheet or pandas gave it."""
    plain = normalize("NFKC", cell)
    if found := _WHOLE.fullmatch(plain):
        return re.sub(r"\D", "", found[1])
    if _FIGURE.fullmatch(plain):
        raise InputError(
            f"{place}: the links' ids are whole numbers, and {cell!r} is none. Format the column "
            "as text, and type it again."
        )
    return cell


def _as_meant(rules: Sequence[Rule], links: Links) -> list[Rule]:
    """The rules without what a spreadsheet did to their numbers."""
    ids = {id for m in links.mentions for id in (m.entity or "", *m.candidates)}
    words = set(map(wording, links.texts))
    of_ids, of_words = ((own, sorted(filter(may_be_changed, own))) for own in (ids, words))
    # Where all ids are numbers of one length, a shorter one has lost its zeros.
    lengths = {len(id) if id.isdecimal() else 0 for id in ids}
    width = min(lengths) if len(lengths) == 1 and any(id[0] == "0" for id in ids) else 0

    are_whole = any(map(str.isdecimal, ids)) and not any("." in id or "," in id for id in ids)

    def id_in(cell: str, place: str) -> str:
        cell = _whole(cell, place) if are_whole else cell
        return cell.zfill(width) if width and cell.isdecimal() else _restored(cell, *of_ids, place)

    return [
        replace(
            rule,
            mention=_restored(rule.mention, *of_words, rule.place),
            entity=id_in(rule.entity, rule.place),
            replace_with=id_in(rule.replace_with, rule.place),
        )
        for rule in rules
    ]


def _keys(rules: Sequence[Rule], links: Links) -> dict[str, str]:
    """The key of every id in the rules, and NIL's. Refuses a replacement that is no id."""
    keys = links.resolve({id for rule in rules for id in (rule.entity, rule.replace_with)} - {NIL})
    linked = set(links.linked_keys)
    # A rule for other files' entities may have other files' kind of id.
    naming = [rule for rule in rules if rule.replace_with != NIL and keys[rule.entity] in linked]
    new, old = [keys[r.replace_with] for r in naming], [keys[r.entity] for r in naming]
    known = links.kb.knows(new)
    for rule, is_known, is_id in zip(naming, known, is_like(new, {*linked, *old}), strict=True):
        if not (is_known or is_id):
            raise InputError(
                f"{rule.place}: replace_with is {rule.replace_with!r}, which is no id like "
                f"{rule.entity!r}. Write an id, or NIL to drop the link, or nothing to keep it."
            )
        if not is_known and "names" in links.kb.has:
            log.warning(f"{rule.place}: the knowledge base lacks {rule.replace_with!r}.")
    return keys | {NIL: NIL}


def _by_link(rules: Sequence[Rule], keys: dict[str, str]) -> dict[tuple[str, str], Rule]:
    found: dict[tuple[str, str], Rule] = {}
    for rule in rules:
        first = found.setdefault((rule.mention, keys[rule.entity]), rule)
        if keys[first.replace_with] != keys[rule.replace_with]:
            raise InputError(
                f"{rule.place}: replaces {rule.entity!r} for {rule.mention!r} with "
                f"{rule.replace_with!r}, and {first.place} with {first.replace_with!r}. Keep one."
            )
    return found


def _describe_unused(
    rules: dict[tuple[str, str], Rule], groups: dict[tuple[str, str], list]
) -> None:
    """Count the rules that match no link, and name those that nearly do."""
    alike = defaultdict(list)
    for mention, key in groups.keys() - rules.keys():
        alike[squeezed(mention), key].append(mention)
    unused = {link: rule for link, rule in rules.items() if link not in groups}
    if unused:
        level = logging.WARNING if len(unused) == len(rules) else logging.INFO
        log.log(level, f"{len(unused):,} of the {len(rules):,} rules match no link of this file.")
    near = [(r, own) for (m, key), r in unused.items() if (own := alike[squeezed(m), key])]
    for rule, mentions in near[:_LISTED]:
        log.warning(
            f"{rule.place}: {rule.mention!r} does not match {min(mentions)!r}, since letter case "
            "and spaces count. Add a row for those words, if they are meant."
        )


def rules_corrections(review: Review, rules: Sequence[Rule]) -> list[Correction]:
    """The changes that rules make to the links without a verdict. None applies to their results."""
    links, outcome = review.links, review.verdicts.outcome
    if not (rules := _as_meant([rule for rule in rules if rule.replace_with], links)):
        log.warning("The fixes change nothing, because replace_with is empty in every row.")
        return []
    keys = _keys(rules, links)
    by_link = _by_link(rules, keys)
    groups = with_repeats(links.texts, links.linked_keys, range(len(links)))
    _describe_unused(by_link, groups)
    matched = [
        (row, rule.replace_with)
        for (mention, key), rule in by_link.items()
        if keys[rule.replace_with] != key
        for row in groups.get((mention, key), ())
    ]
    changed = [(row, id) for row, id in matched if outcome[row] == Outcome.UNCHECKED]
    named = [(row, id) for row, id in changed if id != NIL]
    like = [links.mentions[row].entity or "" for row, _ in named]
    spelt = links.kb.spell([keys[id] for _, id in named], like)
    entities = {row: own or id for (row, id), own in zip(named, spelt, strict=True)}
    confirmed = sum(outcome[row] == Outcome.RIGHT for row, _ in matched)
    log.info(
        f"The fixes give {len(named):,} unchecked links another entity, and leave "
        f"{len(changed) - len(named):,} with none."
        + f" They leave {confirmed:,} that reviewers found right."
        * bool(confirmed)
    )
    return [
        (
            links.mentions[row],
            entities.get(row),
            {"original_entity": links.mentions[row].entity, "corrected_by": "rule"},
        )
        for row, _ in changed
    ]
