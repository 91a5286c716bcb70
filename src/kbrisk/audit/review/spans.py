"""The mentions that reviewers found: new links, links with another span, and filled abstentions."""

import logging
from collections import defaultdict
from typing import Any

from kbrisk.audit.review.state import Review
from kbrisk.datasets.patching import Correction
from kbrisk.datasets.placing import Placement
from kbrisk.io.messages import warn_of
from kbrisk.links.outcomes import Outcome
from kbrisk.links.unlinked import Unlinked

log = logging.getLogger(__name__)

_MARKS = {"corrected_by": "reviewer", "correction": "missed"}


def _overlap(one: Any, other: Any) -> bool:
    return bool(one.start < other.end and other.start < one.end)


def _spelt(review: Review, places: list[Unlinked]) -> list[str]:
    """Each place's entity, in the file's kind of id where the knowledge base has one."""
    links, golds = review.links, [place.gold for place in places if place.gold]
    own = dict(zip(links.linked_keys, (m.entity for m in links.mentions), strict=True))
    spelt = links.kb.spell([g.key for g in golds], [links.mentions[0].entity or ""] * len(golds))
    return [own.get(gold.key) or id or gold.id for gold, id in zip(golds, spelt, strict=True)]


def with_found_mentions(
    review: Review, corrections: list[Correction]
) -> tuple[list[Correction], list[Placement]]:
    """The corrections with those of abstentions, and the spans to move or add.

    A link whose span is wrong moves to the first found mention that overlaps it. A found mention is
    left out if it overlaps a link that stays, or another found one.
    """
    links, verdicts = review.links, review.verdicts
    places = sorted((p for p in review.unlinked if p.gold), key=lambda p: (p.start, p.end))
    if not places:
        return corrections, []
    corrected = {correction[0].number: correction for correction in corrections}
    found, rows = defaultdict(list), defaultdict(list)
    for place in places:
        found[place.document.id].append(place)
    for row, doc in enumerate(links.doc.tolist()):
        mention = links.mentions[row]
        if mention.number not in corrected or corrected[mention.number][1]:
            rows[links.documents[doc].id].append(row)

    placements, blocked, moved, filled = [], [], set(), 0
    for place, entity in zip(places, _spelt(review, places), strict=True):
        document, span = place.document, (place.start, place.end)
        under = [row for row in rows[document.id] if _overlap(links.mentions[row], place)]
        misplaced = [
            row
            for row in under
            if verdicts.outcome[row] == Outcome.WRONG_SPAN
            and links.mentions[row].number in corrected
        ]
        rivals = (other for other in found[document.id] if other is not place)
        if not place.abstention and (under != misplaced or any(_overlap(o, place) for o in rivals)):
            blocked.append(place.where())
            continue
        free = [links.mentions[row] for row in misplaced if row not in moved]
        moved.update(misplaced)
        if place.abstention:
            corrected[place.abstention.number] = place.abstention, entity, _MARKS
            filled += 1
        elif free:
            link = free.pop(0)
            corrected[link.number] = link, entity, corrected[link.number][2]
            marks = {"original_start": link.start, "original_end": link.end}
            placements.append(Placement(document, *span, entity, marks, link))
        else:
            placements.append(Placement(document, *span, entity, _MARKS))
        for link in free:  # a part of the mention, which now has one link
            corrected[link.number] = link, None, corrected[link.number][2]
    moves = sum(placement.link is not None for placement in placements)
    log.info(
        f"The verdicts correct the span of {moves:,} links, add {len(placements) - moves:,} "
        f"mentions, and give {filled:,} abstentions an entity."
    )
    warn_of(
        blocked,
        "Mentions are not added where they overlap another added one, or a link that stays. Mark "
        "that one as a wrong span or as no mention",
    )
    return list(corrected.values()), placements
