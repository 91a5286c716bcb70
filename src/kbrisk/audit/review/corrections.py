"""The changes that verdicts, and the alternatives that they vouch for, make to a user's file."""

import logging

import numpy as np

from kbrisk.audit.review.alternatives import best_switch
from kbrisk.audit.review.sample_files import require_order
from kbrisk.audit.review.state import OTHER_MODEL, Review
from kbrisk.datasets.patching import Correction
from kbrisk.links.outcomes import Outcome, is_wrong

log = logging.getLogger(__name__)


def as_the_linker_writes(review: Review, rows: list[int]) -> list[str]:
    """Those links' gold entities, in the file's kind of id where the knowledge base has one."""
    links, golds = review.links, [review.verdicts.golds[row][0] for row in rows]
    like = [links.mentions[row].entity or "" for row in rows]
    spelt = links.kb.spell([gold.key for gold in golds], like)
    return [id or gold.id for id, gold in zip(spelt, golds, strict=True)]


def reviewers_corrections(review: Review) -> list[Correction]:
    """A wrong link gets its gold entity or, without one, loses its own. Conflicts stay.

    A link whose span alone is wrong keeps its entity, and is only marked.
    """
    verdicts, mentions = review.verdicts, review.links.mentions
    wrong = np.flatnonzero(is_wrong(verdicts.outcome)).tolist()
    rows = [row for row in wrong if row not in verdicts.conflicts]
    keys = review.links.linked_keys
    named = [row for row in rows if any(gold.key != keys[row] for gold in verdicts.golds[row][:1])]
    spans = {row for row in rows if verdicts.outcome[row] == Outcome.WRONG_SPAN}.difference(named)
    entities = {row: mentions[row].entity for row in spans}
    entities |= zip(named, as_the_linker_writes(review, named), strict=True)
    corrections: list[Correction] = []
    for row in rows:
        marks = {
            "original_entity": mentions[row].entity,
            "corrected_by": "reviewer",
            "correction": Outcome(verdicts.outcome[row]).name.lower(),
        }
        corrections.append((mentions[row], entities.get(row), marks))
    log.info(
        f"The verdicts give {len(named):,} links another entity, and leave "
        f"{len(rows) - len(entities):,} with none."
        + f" {len(spans):,} keep theirs, and are marked as wrong spans."
        * bool(spans)
    )
    return corrections


def automatic_corrections(review: Review) -> list[Correction]:
    """Unchecked links take their alternative, as far as the sampled links show that this gains."""
    if review.sample is None:
        log.warning("--auto changes nothing: only links that kbrisk sample drew can show a gain.")
        return []
    if review.model_may_know_sample:
        log.warning(f"--auto changes nothing: {OTHER_MODEL}")
        return []
    found, links = review.before, review.links
    is_right = review.verdicts.correct_pairs(links)[found.alternative]
    sample, outcome = require_order(review.sample), review.verdicts.outcome
    switch = best_switch(sample, outcome, found.alternative_score, is_right)
    if switch is None:
        log.warning(
            "--auto changes nothing: the sampled links do not show that the alternatives gain."
            + " Other linkers, given with --against, offer better ones." * (not links.opinions)
        )
        return []
    log.info(
        f"--auto gives {switch.links.sum():,} unchecked links their alternative. By the "
        f"{switch.sampled:,} sampled links like them, that mends at least {switch.least_gain:,.0f} "
        f"more than it breaks, with {sample.confidence:.0%} confidence."
    )
    return [
        (
            links.mentions[row],
            links.ids[found.alternative[row]],
            {"original_entity": links.linked_ids[row], "corrected_by": "auto"},
        )
        for row in np.flatnonzero(switch.links).tolist()
    ]
