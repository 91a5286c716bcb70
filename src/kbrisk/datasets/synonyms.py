"""Other names that people give to our columns and keys."""

import re
from collections.abc import Iterable
from functools import lru_cache

from kbrisk.io.columns import letters

# Words such as id, label and title are left out, since they could mean several things.
_SYNONYMS = {
    "doc": "docid document documentid docname documentname articleid",
    "left": "leftcontext contextleft before contextbefore",
    "right": "rightcontext contextright after contextafter",
    "mention": "mentiontext mentionstring spantext matchedtext surface surfaceform spot "
    "anchor string",
    "text": "",
    "start": "startchar charstart startoffset begin",
    "end": "endchar charend endoffset",
    "entity": "entityid kbid qid wikidataid wikipediatitle linkedentity prediction predicted pred "
    "predictedentity predictedid predictedtitle predentity",
    "score": "confidence conf confidencescore probability prob proba similarity similarityscore "
    "rho linkscore linkerscore linkingscore entityscore predictionscore logprob logit",
    "gold": "goldentity goldid goldtitle goldlabel goldqid truth groundtruth trueentity expected "
    "correct correctentity iscorrect",
    "candidates": "",
    "entity_name": "",
    "rank": "candidaterank",
    "verdict": "",
    "drawn": "",
    "better_scores": "",
}
# Scores of which the low ones are good. They are read only where there is no other score.
_DISTANCE = re.compile(
    r"(cos|cosine|l1|l2|edit|euclidean|levenshtein|embedding|vector|link|min)?dist(ance)?s?(score)?"
    r"|l2|levenshtein|nll|neglogprob|perplexity"
)
NAMES = tuple(_SYNONYMS)
_MEANINGS = {word: name for name in NAMES for word in [letters(name), *_SYNONYMS[name].split()]}


@lru_cache(maxsize=1024)
def meaning(written: str) -> str | None:
    """Our name for a column or key, whatever its case, spaces and underscores."""
    return "score" if is_distance(written) else _MEANINGS.get(letters(written))


def is_distance(written: str) -> bool:
    """Whether a column or key is named as a score of which the low ones are good."""
    return bool(_DISTANCE.fullmatch(letters(written)))


@lru_cache(maxsize=256)
def _options(written: tuple[str, ...]) -> dict[str, list[str]]:
    options: dict[str, list[str]] = {}
    for key in written:
        if name := meaning(key):
            options.setdefault(name, []).append(key)
    return {
        name: [key for key in keys if letters(key) == letters(name)]
        or [key for key in keys if not is_distance(key)]
        or keys
        for name, keys in options.items()
    }


def keys_for(written: Iterable[str], name: str) -> list[str]:
    """The columns or keys that have one of our names, or else those that are its synonyms."""
    return _options(tuple(written)).get(name, [])
