"""What the models of `kbrisk ask` found, as features. Several files' findings are averaged."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from kbrisk.features.pairs import ENCODER_CHOICE, LLM_CHOICE
from kbrisk.features.registry import declare_joined
from kbrisk.links.answers import LEAD, Answers
from kbrisk.links.opinion_files import LLM
from kbrisk.links.stances import Stance
from kbrisk.links.table import Links

RANK = "_rank"  # ends the name of one of the encoder's numbers, as a rank in its file
_RANKED = ("name_cosine", "context_cosine", "name_cosine" + LEAD)
ENCODER_RANKS = tuple(name + RANK for name in _RANKED)
NAME_LEAD = "name_cosine" + LEAD + RANK
BOUNDARY = "boundary_probability"  # by the tagger, that just these words are one whole name
TAGGED_SHARE, LLM_DISPUTES, LLM_TRUST = "tagged_share", "llm_disputes", "llm_trust"

# A residual model may learn from these. An LLM's are left out, or it would learn who was asked.
TO_LEARN_FROM = (*ENCODER_RANKS, BOUNDARY)
# The features that each model gives. The first is there whenever it found anything.
OF_MODEL = {
    "encoder": (*ENCODER_RANKS, ENCODER_CHOICE),
    "tagger": (BOUNDARY, TAGGED_SHARE),
    LLM: (LLM_DISPUTES, LLM_CHOICE, LLM_TRUST),
}

for _name in ENCODER_RANKS:
    declare_joined(_name, "encoder", direction=-1)
declare_joined(BOUNDARY, "tagger", direction=-1)


def _of_links(answers: Answers) -> Iterator[tuple[str, np.ndarray]]:
    """One file's features, each (links,) and NaN where it found nothing."""
    if answers.author.kind == LLM:
        is_asked = answers.stance != Stance.UNKNOWN
        yield LLM_DISPUTES, np.where(is_asked, answers.stance != Stance.SAME, np.nan)
        yield LLM_TRUST, np.where(is_asked, answers.llm_trust, np.nan)
        return
    yield from ((name + RANK, answers.ranks[name]) for name in _RANKED if name in answers.ranks)
    if (is_tagged := answers.tagged != Stance.UNKNOWN).any():
        yield TAGGED_SHARE, np.where(is_tagged, answers.tagged_share, np.nan)
        # Of a span that only another version has, the tags alone tell.
        by_tags = np.where(is_tagged, answers.tagged == Stance.SAME, np.nan)
        given = answers.numbers.get(BOUNDARY, by_tags)
        yield BOUNDARY, np.where(np.isnan(given), by_tags, given)


def answer_metrics(links: Links) -> dict[str, np.ndarray]:
    """The features that the links' answers give, each (pairs,)."""
    given = defaultdict(list)
    for answers, preferred in zip(links.answers, links.preferred_by.T, strict=True):
        given[LLM_CHOICE if answers.author.kind == LLM else ENCODER_CHOICE].append(preferred)
        for name, values in _of_links(answers):
            given[name].append(values[links.link])
    return {
        name: np.ma.masked_invalid(np.array(own, np.float32)).mean(0).filled(np.nan).astype("f")
        for name, own in given.items()
    }


def asked_models(links: Links) -> list[str]:
    """The names of the models that gave the links' answers."""
    authors = (answers.author for answers in links.answers)
    return sorted({name for own in authors for name in own.models.values() or [own.kind]})
