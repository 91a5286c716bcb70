"""The verdicts that links already have when their page is written."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from kbrisk.documents import NIL, Mention
from kbrisk.links.outcomes import Outcome
from kbrisk.links.table import Links
from kbrisk.links.unlinked import Unlinked
from kbrisk.links.verdicts import Gold, Verdicts

Place = tuple[str, int, int]  # a document's id, and a span
Fields = dict[str, Any]

_NAMED = ("wrong", "wrong_span", "not_a_mention", "unsure")


def _present(**fields: Any) -> Fields:
    return {name: value for name, value in fields.items() if value}


def _said(mention: Mention) -> Fields:
    verdict = mention.extra.get("verdict")
    return _present(gold=mention.gold, verdict=verdict if verdict in _NAMED else None)


def _name(mention: Mention) -> Fields:
    """How `replaces` names a mention's verdict: by its time, or else by what it says."""
    said = _present(gold=mention.gold, verdict=mention.extra.get("verdict"))
    return said and (_present(judged_at=mention.extra.get("judged_at")) or said)


def _with_history(verdict: Fields, mentions: list[Mention]) -> Fields:
    """A link's fields: the verdict that the mentions add up to, and how they were drawn."""
    lists = [own for m in mentions if isinstance(own := m.extra.get("replaces"), list)]
    history = _present(
        judged_at=max(str(m.extra.get("judged_at") or "") for m in mentions),
        replaces=[name for names in lists for name in names if isinstance(name, dict)],
    )
    return _present(
        given=verdict and verdict | history,
        givenNames=list(filter(None, map(_name, mentions))),
        drawn=next(filter(None, (m.extra.get("drawn") for m in mentions)), None),
    )


def given_in(mention: Mention) -> Fields:
    """What the audited file itself says of a link."""
    verdict = _said(mention)
    return _with_history(verdict and verdict | _present(other_golds=mention.other_golds), [mention])


def _verdict(outcome: Outcome, link: Mention, golds: tuple[Gold, ...]) -> Fields:
    """An outcome as the page's export spells it."""
    if outcome == Outcome.UNCHECKED:
        return {}
    if outcome == Outcome.UNSURE:
        return {"verdict": "unsure"}
    if outcome.name.lower() in _NAMED:
        return {"gold": NIL, "verdict": outcome.name.lower()}
    return {"gold": link.entity if outcome == Outcome.RIGHT else golds[0].id if golds else NIL}


def _typed(mentions: list[Mention]) -> Fields:
    """The latest verdict on an unsettled link, if it is a name that nothing has resolved."""
    latest = max(mentions, key=lambda m: (str(m.extra.get("judged_at") or ""), bool(m.gold)))
    is_name = latest.gold not in (None, NIL) and not latest.extra.get("verdict")
    return {"gold": latest.gold} if is_name else {}


def given_by(verdicts: Verdicts, links: Links) -> dict[Place, Fields]:
    """What files of verdicts say of each link that they mention."""
    by_row = defaultdict(list)
    for entry in verdicts.entries:
        by_row[entry.row].append(entry.mention)
    given = {}
    for row, mentions in by_row.items():
        link, dispute = links.mentions[row], verdicts.conflicts.get(row)
        outcome = Outcome(verdicts.outcome[row])
        typed = {} if dispute or outcome > Outcome.UNSURE else _typed(mentions)
        verdict = typed or _verdict(outcome, link, verdicts.golds[row])
        place = links.documents[links.doc[row]].id, link.start, link.end
        given[place] = _with_history(verdict, mentions) | _present(
            dispute=dispute, unresolved=bool(typed)
        )
    return given


def given_unlinked(places: Sequence[Unlinked]) -> dict[Place, Fields]:
    """The same for abstentions, and for the mentions that reviewers added."""
    given = {}
    for place in (place for place in places if place.outcome != Outcome.UNCHECKED):
        mentions = [entry.mention for entry in place.entries]
        typed = {} if place.conflict or place.outcome > Outcome.UNSURE else _typed(mentions)
        golds = (place.gold,) if place.gold else ()
        verdict = typed or _verdict(place.outcome, mentions[0], golds)
        given[place.document.id, place.start, place.end] = _with_history(
            verdict, mentions
        ) | _present(isUnlinked=True, dispute=place.conflict, unresolved=bool(typed))
    return given
