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
_COSINES = ("name_cosine", "context_cosine", "context_name_cosine")
_RANKED = (*_COSINES, *(name + LEAD for name in _COSINES))
_OF_SPAN = ("name_probability", "boundary_probability")
_TAGGED = {
    "tagger_marks": Stance.SAME,
    "tagger_overlaps": Stance.OVERLAP_OTHER,
    "tagger_marks_nothing": Stance.NO_SPAN,
}
TAGGED_SHARE, LLM_DISPUTES = "tagged_share", "llm_disputes"

# A residual model may learn from these. An LLM's are left out, or it would learn who was asked.
TO_LEARN_FROM = (*(name + RANK for name in _RANKED), *_OF_SPAN, *_TAGGED)
# The features that each model gives.
OF_MODEL = {
    "encoder": (*(name + RANK for name in _RANKED), ENCODER_CHOICE),
    "tagger": (*_OF_SPAN, *_TAGGED, TAGGED_SHARE),
    LLM: (LLM_DISPUTES, LLM_CHOICE),
}

for _name in _RANKED:
    declare_joined(_name + RANK, "encoder", direction=-1)
for _name in (*_OF_SPAN, *_TAGGED):
    declare_joined(_name, "tagger")


def _of_links(answers: Answers) -> Iterator[tuple[str, np.ndarray]]:
    """One file's features, each (links,) and NaN where it found nothing."""
    if answers.author.kind == LLM:
        is_asked = answers.stance != Stance.UNKNOWN
        yield LLM_DISPUTES, np.where(is_asked, answers.stance != Stance.SAME, np.nan)
        return
    yield from ((name + RANK, answers.ranks[name]) for name in _RANKED if name in answers.ranks)
    yield from ((name, answers.numbers[name]) for name in _OF_SPAN if name in answers.numbers)
    if (is_tagged := answers.tagged != Stance.UNKNOWN).any():
        yield TAGGED_SHARE, np.where(is_tagged, answers.tagged_share, np.nan)
        for name, stance in _TAGGED.items():
            yield name, np.where(is_tagged, answers.tagged == stance, np.nan)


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
    return sorted({name for own in links.answers for name in own.author.models.values()})
