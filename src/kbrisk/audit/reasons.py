"""Reasons in plain words, for the subjects that raised a link's risk the most.

The model chooses the subject. The sentence states facts about it, and so cannot be untrue.
"""

from collections.abc import Callable, Mapping

import numpy as np

MOST = 3
_MIN_PUSH = 0.1  # log-odds above the subject's usual contribution

Cues = Mapping[str, float]


def _rival(cues: Cues, name: str, form: str) -> str:
    gap = cues[f"{name}_gap"]
    return f", against {cues[name] - gap:{form}} for another candidate" if gap < 0 else ""


def _count(logarithm: float, noun: str) -> str:
    count = round(float(np.expm1(logarithm)))
    return f"{count or 'no'} {noun}{'' if count <= 1 else 's'}"


def _confidence(c: Cues) -> str:
    if np.isfinite(c.get("score_gap", np.nan)):
        return f"the linker's scores give it {c['confidence']:.0%} against its rivals"
    if np.isfinite(c["raw_score"]):
        return f"the linker gave it a score of {c['raw_score']:.3g}, and scored no rival"
    return "the linker ranked it first, but gave no score"


def _prior(c: Cues) -> str:
    if not c["prior"]:
        return "this name is not among the entity's usual names in Wikipedia"
    return f"this name means this entity {c['prior']:.0%} of the time{_rival(c, 'prior', '.0%')}"


def _name(c: Cues) -> str:
    if c["edit_distance"] == 1:
        return "the title merely repeats the mention"
    alike = f"the title and the mention are {c['edit_distance']:.0%} alike"
    return alike + _rival(c, "edit_distance", ".0%")


def _context(c: Cues) -> str:
    if not c["log_links"] and not c["log_page_length"]:
        return "the knowledge base has no text about it to compare with the context"
    name = "context_cosine" if c["log_links"] else "opening_cosine"
    return f"the context matches Wikipedia's words for it by {c[name]:.2f}{_rival(c, name, '.2f')}"


def _coherence(c: Cues) -> str:
    own = round(float(np.expm1(c["coherence"])))
    text = f"Wikipedia links it with {own or 'none'} of the document's other entities"
    if c["coherence_gap"] < 0:
        text += f", and another candidate with {np.expm1(c['coherence'] - c['coherence_gap']):.0f}"
    return text


def _popularity(c: Cues) -> str:
    page = "a page" if c["log_page_length"] else "no page"
    return f"the knowledge base has {page} for it and {_count(c['log_links'], 'link')} to it"


def _string(c: Cues) -> str:
    return f"this wording is the anchor of {_count(c['log_anchor_count'], 'link')} in Wikipedia"


def _repeats(c: Cues) -> str:
    if c["agreement"] < 1:
        return "the same name is linked to another entity elsewhere in the document"
    if c["other_names_gap"] < 0:
        return "another candidate is linked more often in the document under other names"
    return f"the document links it under another name in {_count(c['other_names'], 'place')}"


def _document(c: Cues) -> str:
    if not c["document_mentions"]:
        return "the document has no other link to compare with"
    return f"the document's other links have a mean prior of {c['document_prior']:.0%}"


_SENTENCES: dict[str, Callable[[Cues], str]] = {
    "confidence": _confidence,
    "prior": _prior,
    "name": _name,
    "context": _context,
    "coherence": _coherence,
    "popularity": _popularity,
    "string": _string,
    "repeats": _repeats,
    "document": _document,
}


def reasons(pushes: Mapping[str, np.ndarray], cues: Mapping[str, np.ndarray]) -> list[list[str]]:
    """For each link, sentences on the subjects with the largest pushes."""
    subjects, matrix = list(pushes), np.column_stack(list(pushes.values()))
    names, values = list(cues), np.column_stack(list(cues.values()))
    found = []
    for row, order, own in zip(matrix, np.argsort(-matrix, 1)[:, :MOST], values, strict=True):
        facts = dict(zip(names, own.tolist(), strict=True))
        found.append([_SENTENCES[subjects[i]](facts) for i in order if row[i] > _MIN_PUSH])
    return found
