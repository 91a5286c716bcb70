"""Writing a sample for its reviewers, and finding it again in their verdicts."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from kbrisk.audit.review.plan import (
    MAX_SEED,
    NOT_SAMPLED,
    Plan,
    fingerprint,
    pack_bands,
    parse_record,
    without_stratum,
)
from kbrisk.audit.review.sampling import OrderedSample, Sample, bands_by_risk
from kbrisk.datasets.formats import Input, read_input
from kbrisk.datasets.jsonl import as_record
from kbrisk.documents import HIGHER, NIL, Document, Mention
from kbrisk.errors import InputError
from kbrisk.io.spool import changing
from kbrisk.links.outcomes import Outcome
from kbrisk.links.table import Links
from kbrisk.links.verdicts import Entry, Gold, Verdicts

log = logging.getLogger(__name__)

OF_DIFFERENCES = "differences"  # the `order` of a plan that draws where two files differ
_ORDER = "sample_order"  # a key of the first document
_UNSAMPLED = "unsampled_mentions"  # a key of any document


def _places(file: Links | Input) -> list[tuple[str, int, int, str]]:
    if isinstance(file, Input):
        mentions = ((d.id, mention) for d in file.documents for mention in d.mentions)
        return [(id, m.start, m.end, m.entity) for id, m in mentions if m.entity]
    ids = [file.doc_ids[doc] for doc in file.doc.tolist()]
    return list(zip(ids, file.start.tolist(), file.end.tolist(), file.linked_ids, strict=True))


def by_place(links: Links) -> np.ndarray:
    """The links' numbers, sorted by document id and span."""
    places = _places(links)
    return np.array(sorted(range(len(places)), key=places.__getitem__))


def file_fingerprint(file: Links | Input) -> str:
    """A name for a file's links, whatever their order, format and scores."""
    return fingerprint(json.dumps(sorted(_places(file))).encode())


def unrelated_seed(seed: int, name: str) -> int:
    """A seed whose draw has nothing to do with that of `seed` under any other name."""
    return int(fingerprint(f"{seed} {name}".encode()), 16) % (MAX_SEED + 1)


def sampled_mention(
    link: Mention, record: str, outcome: Outcome, golds: tuple[Gold, ...]
) -> Mention:
    """A sampled link. A verdict that it already has goes with it, to spare a second check."""
    mention = replace(link, extra=link.extra | {"drawn": record})
    if outcome > Outcome.UNSURE:
        mention.gold = link.entity if outcome == Outcome.RIGHT else golds[0].id if golds else NIL
        if len(golds) > 1:
            mention.other_golds = [gold.id for gold in golds if gold.id != mention.gold]
    if outcome in (Outcome.WRONG, Outcome.WRONG_SPAN, Outcome.NOT_A_MENTION):
        mention.extra["verdict"] = outcome.name.lower()
    return mention


def last_round(sample: OrderedSample) -> np.ndarray:
    """The numbers of the links that the last round drew."""
    return np.flatnonzero(sample.sampled_in == len(sample.plan.rounds) - 1)


def _with_only(document: Document, sampled: list[Mention]) -> Document:
    """A document with some of its mentions. The others are kept aside, without any gold."""

    def bare(mention: Mention) -> Mention:
        names = document.names
        extra: dict[str, Any] = {
            "candidates": {id: {"name": names[id]} for id in mention.candidates if id in names}
        }
        if mention.entity in names:
            extra["entity_name"] = names[mention.entity]
        return replace(mention, gold=None, other_golds=[], on_gold_span=None, extra=extra)

    spans = {(mention.start, mention.end) for mention in sampled}
    others = [bare(m) for m in document.mentions if (m.start, m.end) not in spans]
    listed = as_record(replace(document, mentions=others))["mentions"]
    aside = {_UNSAMPLED: listed} if listed else {}
    return replace(document, mentions=sampled, extra=document.extra | aside)


def restore_unsampled(documents: Sequence[Document], name: str) -> None:
    """Give a sample's documents their other mentions back, on which many features depend."""
    partial = [document for document in documents if document.extra.get(_UNSAMPLED)]
    restored: dict[int, Document] = {}  # by a document's first mention
    for scores in {document.better_scores for document in partial}:
        own = [document for document in partial if document.better_scores == scores]
        records = [
            {"id": number, "text": document.text, "mentions": document.extra[_UNSAMPLED]}
            for number, document in enumerate(own)
        ]
        try:
            read = read_input(records, scores=scores or HIGHER, need_entities=False)
        except InputError as error:
            raise InputError(
                f'{name}: "{_UNSAMPLED}" is not as kbrisk sample wrote it. Copy it again from '
                "the sample, or take it out."
            ) from error
        restored |= {d.mentions[0].number: o for d, o in zip(own, read.documents, strict=True)}
    for document in changing(documents) if restored else ():
        if others := restored.get(document.mentions[0].number):
            spans = {(mention.start, mention.end) for mention in document.mentions}
            added = [m for m in others.mentions if (m.start, m.end) not in spans]
            document.mentions = sorted(document.mentions + added, key=lambda m: (m.start, m.end))
            document.names = others.names | document.names


def sample_documents(
    sample: OrderedSample,
    links: Links,
    verdicts: Verdicts,
    abstentions: Iterable[tuple[Document, Mention]] = (),
) -> list[Document]:
    """The documents of the last round, each with only its sampled links and `abstentions`."""
    mentions, golds = defaultdict(list), verdicts.golds
    for row in last_round(sample).tolist():
        record = sample.plan.record(sample.stratum[row])
        mentions[links.doc[row]].append(
            sampled_mention(links.mentions[row], record, Outcome(verdicts.outcome[row]), golds[row])
        )
    numbers = {document.id: doc for doc, document in enumerate(links.documents)}
    for document, mention in abstentions:
        mentions[numbers[document.id]].append(mention)
    documents = [_with_only(links.documents[doc], own) for doc, own in mentions.items()]
    order: dict[str, Any] = {_ORDER: pack_bands(sample.band[sample.by_place])}
    documents[0].extra = documents[0].extra | order
    return documents


def for_reviewers(documents: list[Document]) -> list[Document]:
    """A sample's documents, in which `drawn` does not show how risky a link is."""

    def masked(document: Document, mention: Mention) -> Mention:
        if not mention.entity:  # abstentions have no strata
            return mention
        place = f"{document.id} {mention.start} {mention.end}"
        drawn = without_stratum(mention.extra["drawn"], place)
        return replace(mention, extra=mention.extra | {"drawn": drawn})

    return [replace(d, mentions=[masked(d, m) for m in d.mentions]) for d in documents]


def is_drawn_from(mention: Mention, file: str) -> bool:
    """Whether a mention is of a sample of the file with that fingerprint."""
    return f" file {file}," in str(mention.extra.get("drawn"))


def plans_in(verdicts: Verdicts, links: Links, file: str) -> list[tuple[Entry, Plan, int]]:
    """The entries that were drawn from the file with that fingerprint, with plan and stratum.

    Those of any other sample are verdicts like the ones that were picked by hand.
    """
    for placed in verdicts.files:
        edited = (d for d in placed.elsewhere if d.id in placed.changed)
        if any(is_drawn_from(m, file) for document in edited for m in document.mentions):
            raise placed.refusal(links.documents)
    sampled = [entry for entry in verdicts.entries if entry.mention.extra.get("drawn")]
    records = {str(entry.mention.extra["drawn"]) for entry in sampled}
    parsed = {record: parse_record(record) for record in records}
    found = []
    for entry in sampled:
        record = parsed[str(entry.mention.extra["drawn"])]
        if record is None:
            raise InputError(
                f'{entry.file}, {links.where(entry.row)}: "drawn" is not as kbrisk sample '
                "wrote it. Copy it again from the sample."
            )
        if record[0].file == file:
            found.append((entry, *record))
    return found


def whole_plan(sampled: list[tuple[Entry, Plan, int]], verdicts: Verdicts) -> tuple[Plan, int]:
    """Of the separate samples, the plan of the one with most verdicts; and how many have any."""
    checked: Counter[Plan] = Counter()
    for row, plan in {(entry.row, plan) for entry, plan, _ in sampled}:
        checked[plan] += int(verdicts.outcome[row] != Outcome.UNCHECKED)
    wholes = [d for d in checked if not any(other != d and other.includes(d) for other in checked)]

    def weight(whole: Plan) -> tuple[int, str]:
        return sum(n for plan, n in checked.items() if whole.includes(plan)), whole.record(0)

    chosen = max(wholes, key=weight)
    tries = max(sum(weight(whole)[0] > 0 for whole in wholes), 1)
    if tries > 1:
        log.warning(
            f"The verdicts are from {tries} separate samples. Only the one with most of them "
            f"({weight(chosen)[0]:,}) counts as sampled, and each further try takes 5 points from "
            "the confidence of a promise. A round that is drawn with the earlier --verdicts "
            "takes none."
        )
    return chosen, tries


def _stored_bands(plan: Plan, files: list[Input], order: np.ndarray) -> np.ndarray | None:
    for document in (document for file in files for document in file.documents):
        if _ORDER in document.extra:
            stored = plan.unpack_bands(document.extra[_ORDER])
            if stored is not None and len(stored) == len(order):
                return stored[np.argsort(order)]
    return None


def find_sample(
    files: list[Input], verdicts: Verdicts, links: Links, file: str, risks: Iterable[np.ndarray]
) -> Sample | None:
    """The sample that the verdicts are from, if any, with its order if that can be had.

    `file` is the links' fingerprint. A sheet does not hold the order, which is then found again
    among the orders of `risks`.
    """
    sampled = plans_in(verdicts, links, file)
    if not sampled:
        return None
    (plan, tries), order = whole_plan(sampled, verdicts), by_place(links)
    if plan.links != len(links):
        raise InputError(
            f'{sampled[0][0].file}: "drawn" is not as kbrisk sample wrote it. Copy it again from '
            "the sample."
        )
    listed = Sample(plan, np.full(plan.links, NOT_SAMPLED))
    for entry, own, stratum in sampled:
        if plan.includes(own):
            listed.stratum[entry.row] = stratum
    band = _stored_bands(plan, files, order)
    if band is None:
        bands = (bands_by_risk(risk, order) for risk in risks)
        band = next((b for b in bands if fingerprint(b[order].tobytes()) == plan.order), None)
    sample = listed if band is None else OrderedSample.of(plan, band, order)
    too_many = (sample.count(sample.sampled) > plan.totals).any()
    if too_many or (sample.stratum != listed.stratum)[listed.sampled].any():
        raise InputError(
            f'{sampled[0][0].file}: links have "drawn" that this sample did not draw. Leave it '
            "empty on the links that you added."
        )
    return replace(sample, tries=tries)


def require_order(sample: Sample) -> OrderedSample:
    """The sample, if its order is known."""
    if not isinstance(sample, OrderedSample):
        raise InputError(
            f"The verdicts lack the order that their sample was drawn from ({_ORDER!r}). Add the "
            "sample's own JSON Lines file to --verdicts, or give the same --model, --kb and "
            "--against, and the same earlier verdicts, as when it was sampled."
        )
    return sample
