"""What reviewers said of the links, in files of verdicts or as gold in the links' own file."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from kbrisk.datasets.formats import Input
from kbrisk.datasets.verdict_words import RIGHT, VERDICT_WORDS, WRONG
from kbrisk.documents import NIL, Mention
from kbrisk.errors import InputError
from kbrisk.kb.spellings import are_titles, is_like, is_lossy, is_saved_as
from kbrisk.links.entries import Entry, Placed, has_verdict, own_entries, place
from kbrisk.links.outcomes import Outcome, is_settled, is_wrong
from kbrisk.links.table import Links

log = logging.getLogger(__name__)

_LISTED = 100  # golds that cannot be used, per file
_WORDS = {
    outcome.name.lower(): outcome
    for outcome in (Outcome.WRONG_SPAN, Outcome.NOT_A_MENTION, Outcome.UNSURE)
}


class Gold(NamedTuple):
    """An entity that a reviewer gave as right."""

    id: str  # as written
    key: str


class _Verdict(NamedTuple):
    outcome: Outcome
    golds: tuple[Gold, ...]
    entry: Entry


@dataclass
class Verdicts:
    """What all the files together say of each link."""

    outcome: np.ndarray  # (links,)
    golds: list[tuple[Gold, ...]]  # (links,) the right entities, if any is known
    conflicts: dict[int, str]  # by link, what each file says
    entries: list[Entry]
    files: list[Placed] = field(default_factory=list)

    def require_any(self, links: Links) -> None:
        """Refuse files of which none is about these links."""
        if self.files and not self.entries:
            raise self.files[0].refusal(links.documents)

    def is_gold(self, rows: np.ndarray, keys: Sequence[str | None]) -> np.ndarray:
        """Whether each key is a right entity for the link with that number."""
        wanted = zip(rows.tolist(), keys, strict=True)
        named = np.array([any(g.key == key for g in self.golds[row]) for row, key in wanted], bool)
        return named & (self.outcome[rows] != Outcome.WRONG_SPAN)

    def correct_pairs(self, links: Links) -> np.ndarray:
        """(pairs,) whether each is known to have the right entity."""
        checked = np.flatnonzero(is_settled(self.outcome)[links.link])
        keys = [links.keys[entity] for entity in links.entity[checked].tolist()]
        correct = np.zeros(len(links.entity), bool)
        correct[checked] = self.is_gold(links.link[checked], keys)
        return correct


class _Reader:
    """Turns the entries of one file into verdicts."""

    def __init__(self, links: Links, entries: list[Entry]) -> None:
        self._links = links
        written = ((m.gold, m.entity, *m.other_golds) for _, m, _ in entries)
        self._keys = links.resolve({id for ids in written for id in ids if id and id != NIL})
        distinct = sorted(set(self._keys.values()))
        self._known = dict(zip(distinct, links.kb.knows(distinct), strict=True))

    def _gold(self, id: str, row: int) -> Gold:
        """An id that neither the knowledge base nor the linker has may be a candidate, mistyped."""
        links, key = self._links, self._keys[id]
        entity = links.mentions[row].entity or ""
        if id == entity or (is_saved_as(entity, id) and not is_lossy(id)):
            return Gold(id, links.linked_keys[row])
        if self._known[key] or key in (candidates := links.candidate_keys(row)):
            return Gold(id, key)
        listed = links.mentions[row].candidates
        fitting = links.kb.mistyped(key, candidates) or links.kb.mistyped(key, listed)
        fitting += [own for own in candidates if is_saved_as(own, id) and not is_lossy(id)]
        if len(fitting) > 1:
            raise InputError(
                f"In {links.where(row)}, the gold {id!r} could be "
                f"{' or '.join(map(repr, fitting))}. Write it as the linker does."
            )
        return Gold(id, fitting[0] if fitting else key)

    def _naming(self, ids: Sequence[str], entry: Entry) -> _Verdict:
        golds = tuple(self._gold(id, entry.row) for id in ids if id != NIL)
        is_right = any(gold.key == self._links.linked_keys[entry.row] for gold in golds)
        return _Verdict(Outcome.RIGHT if is_right else Outcome.WRONG_ENTITY, golds, entry)

    def verdict(self, entry: Entry) -> _Verdict:
        """What an entry says of its link. The entity that its reviewer saw may be another."""
        row, mention, file = entry
        links, word = self._links, str(mention.extra.get("verdict") or "")
        entity = links.mentions[row].entity or ""
        seen = (
            entity if not mention.entity or is_saved_as(entity, mention.entity) else mention.entity
        )
        gold = seen if mention.gold and mention.gold == mention.entity else mention.gold
        if word == RIGHT and gold == NIL:
            # Samples and rankings list only links, so a row of theirs has lost its entity.
            if not mention.entity and (mention.extra.get("drawn") or "risk" in mention.extra):
                gold = None
            elif mention.entity:
                raise InputError(
                    f"{file}, {links.where(row)}: the verdict 'right' on {seen!r} contradicts "
                    "the gold, which is no entity. Keep one of them."
                )
        if word in _WORDS:
            named = word == "wrong_span" and gold and gold != NIL
            return _Verdict(_WORDS[word], (self._gold(str(gold), row),) if named else (), entry)
        if word not in ("", RIGHT, WRONG):
            raise InputError(
                f"{file}, {links.where(row)}: the verdict {word!r} is unknown. "
                f"Write right, wrong, {', '.join(_WORDS)}, or nothing beside a gold entity."
            )
        if gold and gold != NIL:
            confirms = word and self._gold(gold, row).key == self._gold(seen, row).key
            if word and (word == RIGHT) != confirms:
                raise InputError(
                    f"{file}, {links.where(row)}: the verdict {word!r} on {seen!r} contradicts "
                    f"the gold {gold!r}. Keep one of them."
                )
            return self._naming([gold, *mention.other_golds], entry)
        if word == WRONG:  # that another entity was wrong says nothing of this one
            is_about_link = self._gold(seen, row).key == links.linked_keys[row]
            return _Verdict(Outcome.WRONG if is_about_link else Outcome.UNCHECKED, (), entry)
        if gold:
            return _Verdict(Outcome.NO_ENTITY, (), entry)
        return self._naming([seen], entry) if word else _Verdict(Outcome.UNCHECKED, (), entry)


def is_remark(gold: str, mention: str) -> bool:
    """Whether a would-be title is a phrase such as "Looks good" or "Wrong city"."""
    first, *rest = re.findall(r"[^\W\d_]+", gold) or [""]
    words = {first.lower(), *rest}
    if "(" in gold or not rest or not "".join(rest).islower():
        return False
    is_about_mention = any(len(word) > 2 and word in mention.lower() for word in words)
    return not is_about_mention and any(len(word) > 1 for word in words & VERDICT_WORDS)


def _without_strange_golds(verdicts: list[_Verdict], links: Links) -> list[_Verdict]:
    """A gold that is not this file's kind of id may be a remark, or the link's own entity."""
    named = [
        n
        for n, (_, golds, entry) in enumerate(verdicts)
        if golds and golds[0].key not in links.candidate_keys(entry.row)
    ]
    keys = [verdicts[n].golds[0].key for n in named]
    linked = [links.linked_keys[verdicts[n].entry.row] for n in named]
    usable = links.kb.comparable(keys, linked) | np.fromiter(map(are_titles, keys, linked), bool)
    remarks = [
        is_remark(verdicts[n].golds[0].id, links.texts[verdicts[n].entry.row]) for n in named
    ]
    is_id = np.array(is_like(keys, links.linked_keys), bool) & ~np.array(remarks, bool)
    usable &= links.kb.knows(keys) | is_id
    strange = [n for n, is_usable in zip(named, usable, strict=True) if not is_usable]
    if not strange:
        return verdicts

    def in_words(verdict: _Verdict) -> str:
        _, (gold, *_), (row, _, file) = verdict
        return (
            f"{file}, {links.where(row)}: the gold {gold.id!r} is another kind of id than the "
            f"link's {links.mentions[row].entity!r}."
        )

    cure = "Write it as the linker does, or give a --kb that knows both."
    kept = list(verdicts)
    for n in strange:
        outcome, _, entry = verdicts[n]
        if outcome == Outcome.WRONG_ENTITY:
            is_rejected = entry.mention.extra.get("verdict") == WRONG
            outcome = Outcome.WRONG if is_rejected else Outcome.UNSURE
        kept[n] = _Verdict(outcome, (), entry)
    if not any(verdict.outcome >= Outcome.RIGHT for verdict in kept):
        raise InputError(f"{in_words(verdicts[strange[0]])} {cure}")
    log.warning(f"{len(strange):,} golds are not used, and settle no link. {cure}")
    for n in strange[:_LISTED]:
        log.warning(f"  {in_words(verdicts[n])}")
    return kept


def _in_words(verdict: _Verdict) -> str:
    if verdict.outcome == Outcome.WRONG_ENTITY:
        return f"{verdict.entry.file} says {verdict.golds[0].id!r}"
    return f"{verdict.entry.file} says {verdict.outcome.name.lower().replace('_', ' ')}"


def _agreed(verdicts: list[_Verdict]) -> _Verdict | None:
    """The one thing that all say, or None. "Unsure" and a bare "wrong" give way to more."""
    definite = [v for v in verdicts if v.outcome != Outcome.UNSURE] or verdicts
    if any(verdict.outcome > Outcome.WRONG for verdict in definite):
        definite = [verdict for verdict in definite if verdict.outcome != Outcome.WRONG]
    named = {v.golds[0].key for v in definite if v.golds and v.outcome != Outcome.RIGHT}
    if len(named) > 1 or len({verdict.outcome for verdict in definite}) > 1:
        return None
    return max(definite, key=lambda verdict: bool(verdict.golds))


def _objects(mention: Mention, key: str) -> list[dict[str, Any]]:
    listed = mention.extra.get(key)
    return [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []


def with_rivals(entry: Entry) -> list[Entry]:
    """An entry, and the verdicts that its page left in conflict with it."""
    rivals = (
        replace(entry.mention, gold=rival.get("gold"), other_golds=[], extra=rival)
        for rival in _objects(entry.mention, "rivals")
    )
    return [entry, *(entry._replace(mention=rival) for rival in rivals)]


def _identity(gold: Any, fields: dict[str, Any]) -> tuple[Any, ...]:
    """A verdict is known by its time, or else by what it says."""
    word = fields.get("verdict")
    said = gold if gold not in (None, NIL) and word not in _WORDS else word or gold
    return ("at", fields["judged_at"]) if fields.get("judged_at") else ("says", said)


def _is_replaced(mention: Mention, by: Mention) -> bool:
    names = (_identity(name.get("gold"), name) for name in _objects(by, "replaces"))
    return _identity(mention.gold, mention.extra) in names


def _standing(verdicts: list[_Verdict]) -> list[_Verdict]:
    """A link's verdicts, without those that a reviewer has since changed or overruled."""
    mentions = [verdict.entry.mention for verdict in verdicts]
    left = [v for v in verdicts if not any(_is_replaced(v.entry.mention, by) for by in mentions)]
    return left or verdicts


def added_up(
    said: Sequence[tuple[Outcome, tuple[Gold, ...], Entry]],
) -> tuple[Outcome, tuple[Gold, ...], str | None]:
    """What the verdicts on a mention without a link come to. In a conflict, what each file says."""
    verdicts = _standing([_Verdict(*each) for each in said])
    if agreed := _agreed(verdicts):
        return agreed.outcome, agreed.golds, None
    return Outcome.UNSURE, (), ", ".join(map(_in_words, verdicts))


def _combined(links: Links, files: list[list[Entry]]) -> Verdicts:
    """A link on which the files conflict is wrong if all say so, and otherwise unsure."""
    by_row: dict[int, list[_Verdict]] = defaultdict(list)
    for listed in files:
        entries = [each for entry in listed for each in with_rivals(entry)]
        verdicts = list(map(_Reader(links, entries).verdict, entries))
        for verdict in _without_strange_golds(verdicts, links):
            if verdict.outcome != Outcome.UNCHECKED:
                by_row[verdict.entry.row].append(verdict)

    entries = [entry for own in files for entry in own]
    found = Verdicts(np.full(len(links), Outcome.UNCHECKED), [()] * len(links), {}, entries)
    for row in sorted(by_row):
        verdicts = _standing(by_row[row])
        if agreed := _agreed(verdicts):
            found.outcome[row], found.golds[row] = agreed.outcome, agreed.golds
        else:
            is_disputed = any(verdict.outcome == Outcome.RIGHT for verdict in verdicts)
            found.outcome[row] = Outcome.UNSURE if is_disputed else Outcome.WRONG
            found.conflicts[row] = ", ".join(map(_in_words, verdicts))
    return found


def own_verdicts(links: Links, name: str) -> Verdicts:
    """The gold entities and verdicts that the links' own file holds. `name` is for messages."""
    return _combined(links, [own_entries(links, name)])


def verdicts_in(
    links: Links, files: Sequence[Placed], more: Sequence[list[Entry]] = ()
) -> Verdicts:
    """Put the verdicts of several files, and `more` entries, together."""
    found = _combined(links, [*more, *(placed.entries(links) for placed in files)])
    return replace(found, files=list(files))


def read_verdicts(
    links: Links, files: Sequence[Input], more: Sequence[list[Entry]] = ()
) -> Verdicts:
    """Like `verdicts_in`, and say what they are. Refuses files of which none is of any use."""
    found = verdicts_in(links, [place(file, links.documents) for file in files], more)
    if not any(placed.checked_elsewhere for placed in found.files):
        found.require_any(links)
    report_verdicts(found, links)
    return found


def report_verdicts(verdicts: Verdicts, links: Links, called: str = "links") -> None:
    """Say what the verdicts settle, and which of them are about something else."""
    for placed in verdicts.files:
        name = placed.file.name
        for warning in placed.file.warnings:
            log.warning(warning)
        if placed.unmatched:
            log.warning(f"{name}: {placed.unmatched:,} verdicts match no link, and are not used.")
        if placed.changed:
            log.warning(
                f"{name}: {len(placed.changed):,} documents, such as {placed.changed[0]!r}, have "
                "another text than the links have. They count as other documents."
            )
        if others := sum(has_verdict(m) for d in placed.elsewhere for m in d.mentions):
            log.warning(f"{name}: {others:,} verdicts are on other documents, and settle no link.")
    for line in _summary(verdicts, links, called) if verdicts.files or verdicts.conflicts else ():
        log.log(logging.WARNING if verdicts.conflicts else logging.INFO, line)


def _summary(verdicts: Verdicts, links: Links, called: str) -> Iterator[str]:
    outcome, counts = verdicts.outcome, Counter(verdicts.outcome.tolist())
    yield (
        f"Verdicts settle {is_settled(outcome).sum():,} {called}: {counts[Outcome.RIGHT]:,} right "
        f"and {is_wrong(outcome).sum():,} wrong. {counts[Outcome.UNSURE]:,} are unsure."
    )
    if verdicts.conflicts:
        yield (
            f"The verdicts conflict on {len(verdicts.conflicts):,} links. Each counts as wrong if "
            "all say so, and otherwise as unsure. None is corrected."
        )
    for row, said in verdicts.conflicts.items():
        yield f"  {links.where(row)}: {said}"
