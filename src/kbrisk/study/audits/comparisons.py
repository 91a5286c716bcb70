"""`kbrisk compare` on each pair of linkers, draw after draw, with the gold as reviewer.

A link counts as wrong if no gold label has its span.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kbrisk.audit.review.comparison import Gains, changes_in_counts, sampled_by, with_round
from kbrisk.audit.review.plan import fingerprint
from kbrisk.datasets.formats import Input
from kbrisk.documents import Document, Mention
from kbrisk.io.csv_output import write_table
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.links.differences import find_differences
from kbrisk.links.outcomes import Outcome
from kbrisk.links.table import Links, links_of
from kbrisk.links.verdicts import own_verdicts
from kbrisk.progress import progress
from kbrisk.study.pretraining.outputs import pooled_output

_Link = tuple[str, int, int, str | None]  # a document's id, a span and an entity


class _Known(NamedTuple):
    """A linker's output, of which each link is known to be right or wrong."""

    file: Input
    right: set[_Link]
    net: int  # its right links less its wrong ones


def _links(links: Links) -> Iterator[_Link]:
    for doc, mention in zip(links.doc.tolist(), links.mentions, strict=True):
        yield links.documents[doc].id, mention.start, mention.end, mention.entity


def _is_labelled(mention: Mention, document: Document) -> bool:
    first, last = document.labelled or (0, len(document.text))
    return first <= mention.start and mention.end <= last


def _known(linker: str, files: dict[str, str]) -> _Known:
    """The links in the text that was labelled. One without a gold label of its span is wrong."""
    file, _ = pooled_output(linker, {corpus: Path(path) for corpus, path in files.items()})
    documents = [
        replace(d, mentions=[m for m in d.mentions if _is_labelled(m, d)]) for d in file.documents
    ]
    links = links_of(KnowledgeBase.empty(), documents, 1, 0)
    is_right = own_verdicts(links, linker).outcome == Outcome.RIGHT
    right = {link for link, own in zip(_links(links), is_right, strict=True) if own}
    return _Known(replace(file, documents=documents), right, 2 * len(right) - len(links))


def equally_good(gains: Gains, rng: np.random.Generator) -> Gains:
    """The same differences, shared out between two versions so that neither is better.

    Of the differences with each size of net gain, half go each way. One that is left over becomes
    a change from one wrong entity to another.
    """
    net = 2 * gains.least - gains.more_links
    sign = np.ones(len(net), int)
    for size in (1, 2):
        own = rng.permutation(np.flatnonzero(abs(net) == size))
        sign[own] = np.sign(net[own]) * (-1) ** np.arange(len(own))
        sign[own[: len(own) % 2]] = 0
    right = sign * gains.least
    return Gains(right, right, sign * gains.more_links, gains.is_checked)


def _checked(gains: Gains, sampled: np.ndarray) -> Gains:
    """What a reviewer knows of the gains after checking the `sampled` differences."""
    least = np.where(sampled, gains.least, -1 * (gains.more_links <= 0))
    most = np.where(sampled, gains.most, gains.more_links >= 0)
    return Gains(least, most, gains.more_links, sampled)


def simulate(gains: Gains, net: int, name: str, size: int, rounds: int) -> dict[str, float]:
    """How often samples of `size` differences hold the true `net` gain, and what they show."""
    count, limits = len(gains.least), []
    level = equally_good(gains, np.random.default_rng(0))
    for seed in range(rounds):
        sampled = sampled_by(with_round(None, name, count, min(size, count), seed), count)
        real, equal = (
            changes_in_counts(_checked(own, sampled), sampled)["net"] for own in (gains, level)
        )
        limits.append((real["low"], real["high"], equal["high"]))
    low, high, high_if_equal = np.array(limits).T
    return {
        "coverage": np.mean((low <= net) & (net <= high)),
        "width": np.mean(high - low),
        "shown_better": np.mean(low > 0),
        "shown_worse": np.mean(high < 0),
        "equal_failed": np.mean(high_if_equal < 0),
    }


def _compared(old: _Known, new: _Known, size: int, rounds: int) -> dict[str, Any] | None:
    # Both were run on the same documents, though one may list none in which it found nothing.
    listed = {document.id for document in old.file.documents}
    empty = [replace(d, mentions=[]) for d in new.file.documents if d.id not in listed]
    whole = replace(old.file, documents=[*old.file.documents, *empty])
    differences = find_differences(KnowledgeBase.empty(), whole, new.file)
    if not len(differences):
        return None
    right = old.right | new.right
    is_right = np.array([link in right for link in _links(differences.links)])
    gains = Gains.of(differences, np.where(is_right, Outcome.RIGHT, Outcome.WRONG))
    net = new.net - old.net  # from the whole files, so that a missed difference would show
    return {
        "verdicts": size,
        "rounds": rounds,
        "differing": len(differences),
        **{kind: getattr(differences, kind).sum() for kind in ("added", "dropped", "changed")},
        "net": net,
        **simulate(gains, net, fingerprint(differences.content), size, rounds),
    }


def try_comparisons(
    families: dict[str, dict[str, dict[str, str]]], size: int, rounds: int, study: str, out: Path
) -> None:
    """Write a row for each two linkers of a family. `families` has files by linker and corpus."""
    rows = []
    for family, files in families.items():
        known = {linker: _known(linker, own) for linker, own in files.items()}
        for old, new in progress(list(combinations(known, 2)), family):
            if found := _compared(known[old], known[new], size, rounds):
                rows.append({"family": family, "old": old, "new": new} | found)
    write_table(rows, study, out, ["family", "old", "new"])
