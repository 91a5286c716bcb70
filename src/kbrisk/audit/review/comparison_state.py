"""Two files' differences with the verdicts on them: drawing a sample, and what it shows."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kbrisk.audit.report.ranking import review_rows
from kbrisk.audit.review.comparison import (
    Comparison,
    Gains,
    comparison_of,
    sampled_by,
    with_round,
)
from kbrisk.audit.review.plan import Plan, fingerprint
from kbrisk.audit.review.sample_files import plans_in, sampled_mention, whole_plan
from kbrisk.audit.review.sheets import LinksWithVerdicts, is_sheet, page_beside, write_sheet
from kbrisk.datasets import jsonl
from kbrisk.datasets.formats import Input
from kbrisk.datasets.verdict_words import RIGHT, WRONG
from kbrisk.documents import Document, Mention
from kbrisk.errors import InputError
from kbrisk.links.differences import Differences
from kbrisk.links.entries import Placed, place
from kbrisk.links.outcomes import Outcome
from kbrisk.links.verdicts import report_verdicts, verdicts_in

log = logging.getLogger(__name__)

_RIVAL = ("other_entity", "other_name")  # a sheet's columns for the link that is not shown


def _without_unclear(placed: Placed, changed: set[int]) -> Placed:
    """A yes or no that names no entity may be about either file. `changed` has links' numbers."""

    def is_unclear(link: Mention, label: Mention) -> bool:
        is_bare = not (label.entity or label.gold) and label.extra.get("verdict") in (RIGHT, WRONG)
        return is_bare and (link.number in changed or not label.extra.get("drawn"))

    if unclear := {label.number for link, label in placed.labels if is_unclear(link, label)}:
        log.warning(
            f"{placed.file.name}: {len(unclear):,} verdicts say right or wrong, but not of which "
            "entity, and are not used. Give each its entity, or its gold."
        )
    return replace(placed, labels=[pair for pair in placed.labels if pair[1].number not in unclear])


class ComparisonReview:
    """The state of a comparison, as `Review` is that of one file."""

    def __init__(self, differences: Differences, files: list[Input]) -> None:
        self.differences, links = differences, differences.links
        both = np.concatenate(
            [own[differences.changed] for own in (differences.old, differences.new)]
        )
        changed = {links.mentions[row].number for row in both.tolist()}
        placed = [_without_unclear(place(file, links.documents), changed) for file in files]
        self.verdicts = verdicts_in(links, placed)
        report_verdicts(self.verdicts, links, "distinct links of the two files")
        self._gains = Gains.of(differences, self.verdicts.outcome)
        self._name = fingerprint(differences.content)
        sampled = plans_in(self.verdicts, links, self._name)
        self._plan = whole_plan(sampled, self.verdicts)[0] if sampled else None
        if self._plan and (self._plan.links, self._plan.strata) != (len(differences), 1):
            raise InputError(
                f'{sampled[0][0].file}: "drawn" is not as kbrisk compare wrote it. Copy it again '
                "from the sample."
            )

    def _is_unchecked(self, rows: np.ndarray) -> np.ndarray:
        return (rows >= 0) & (self.verdicts.outcome[rows] == Outcome.UNCHECKED)

    def result(self) -> Comparison:
        """What the verdicts show. That takes a sample of these very differences, or all of them."""
        d, gains = self.differences, self._gains
        untouched = ~gains.is_checked & self._is_unchecked(d.rows)
        if not untouched.any():
            return comparison_of(d, gains, np.ones(len(d), bool))
        if self._plan is None:
            raise InputError(
                f"{untouched.sum():,} of the {len(d):,} differences have no verdict, and no sample "
                "of these two files is among the verdicts. Draw one: add --size 200 --out "
                "sample.jsonl --html sample.html. It takes over the verdicts that you have."
            )
        sampled = sampled_by(self._plan, len(d))
        if not gains.is_checked[sampled].any():
            raise InputError(
                'No sampled mention has a verdict yet. Add "gold" to each, or use the page.'
            )
        return comparison_of(d, gains, sampled)

    def draw(self, size: int, seed: int) -> tuple[Plan | None, np.ndarray]:
        """A first or further round, and the numbers of the differences to give its reviewers.

        Those include any of earlier rounds at which a link is still unchecked.
        """
        d = self.differences
        is_open = self._is_unchecked(d.old) | self._is_unchecked(d.new)
        earlier = sampled_by(self._plan, len(d))
        left = int((~earlier).sum())
        if not is_open.any() or not left:
            return self._plan, np.flatnonzero(is_open)
        is_whole = (is_open & ~earlier).sum() <= size
        plan = with_round(self._plan, self._name, len(d), left if is_whole else size, seed)
        sampled = sampled_by(plan, len(d))
        listed = is_open if is_whole else sampled & (~earlier | is_open)
        log.info(
            f"The sample has {sampled.sum():,} of the {len(d):,} differences. "
            f"{(listed & is_open).sum():,} of them are yet to be checked."
            + " Give the verdicts of every round together."
            * (len(plan.rounds) > 1)
        )
        return plan, np.flatnonzero(listed)

    def _shown(self, listed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(listed,) the link to judge at each difference, and its rival or NO_LINK.

        Of two, it is the one that is unchecked, or else either. Reviewers tend to confirm what they
        are shown, which must favour neither file.
        """
        d = self.differences
        old, new = d.old[listed], d.new[listed]
        ask_old, ask_new = self._is_unchecked(old), self._is_unchecked(new)
        toss = np.random.default_rng(int(self._name, 16)).random(len(listed)) < 0.5
        is_old = np.where(ask_old == ask_new, toss, ask_old)
        is_old = np.where(d.changed[listed], is_old, d.dropped[listed])
        return np.where(is_old, old, new), np.where(is_old, new, old)

    def _documents(self, plan: Plan, shown: list[int]) -> list[Document]:
        links, verdicts = self.differences.links, self.verdicts
        mentions = defaultdict(list)
        for row in sorted(shown):
            outcome, golds = Outcome(verdicts.outcome[row]), verdicts.golds[row]
            mention = sampled_mention(links.mentions[row], plan.record(0), outcome, golds)
            names = links.documents[links.doc[row]].names
            named = {id: {"name": names[id]} for id in mention.candidates if id in names}
            mention.extra |= {"candidates": named}
            mentions[links.doc[row]].append(mention)
        return [
            replace(links.documents[doc], mentions=sorted(own, key=lambda m: (m.start, m.end)))
            for doc, own in mentions.items()
        ]

    def _rows(self, shown: list[int], rivals: list[int]) -> list[dict[str, Any]]:
        links = self.differences.links
        names = [links.names[entity] for entity in links.entity[links.offsets[:-1]].tolist()]
        columns: dict[str, Sequence[Any]] = {
            "doc": [links.doc_ids[doc] for doc in links.doc.tolist()],
            "mention": links.texts,
            "name": names,
            "start": links.start.tolist(),
            "end": links.end.tolist(),
            "entity": links.linked_ids,
        }
        rows = review_rows(links, columns, shown, blind=True)
        for row, rival in zip(rows, rivals, strict=True):
            if rival >= 0:
                row |= zip(_RIVAL, (columns["entity"][rival], names[rival]), strict=True)
        return rows

    def write_sample(
        self, size: int, seed: int, title: str, out: Path | None, page: Path | None
    ) -> list[dict[str, Any]]:
        """Draw a round, and write it to either output, or both. Gives its documents."""
        as_sheet, (plan, listed) = is_sheet(out), self.draw(size, seed)
        if plan is None or not len(listed):
            log.info("No difference is left to check, so no sample is written.")
            return []
        # In a random order, so that a reviewer who stops early leaves out no part of the file.
        shown, rivals = (
            own.tolist() for own in self._shown(np.random.default_rng(0).permutation(listed))
        )
        documents, rows = self._documents(plan, shown), self._rows(shown, rivals)
        records = [jsonl.as_record(document) for document in documents]
        judged = {row for row in shown if self.verdicts.outcome[row] != Outcome.UNCHECKED}
        entries = [entry for entry in self.verdicts.entries if entry.row in judged]
        checked = LinksWithVerdicts(self.differences.links, replace(self.verdicts, entries=entries))
        with page_beside(page, checked, documents, rows, title, sample=True):
            if out and as_sheet:
                write_sheet(rows, documents, out, _RIVAL)
            elif out:
                jsonl.write(records, out)
        return records
