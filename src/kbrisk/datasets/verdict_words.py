"""Verdicts that a person typed as words, such as yes and no, in place of the right entity."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from unicodedata import normalize

from kbrisk.documents import NIL, Document, Mention
from kbrisk.io.spool import changing

RIGHT, WRONG = "right", "wrong"
# With Excel's words for true and false in German, French and Spanish.
_SPELLINGS = {
    RIGHT: "right yes y true t correct ok okay same accept accepted agree good keep "
    "✓ ✔ ✅ 👍 1 1.0 wahr vrai verdadero",
    WRONG: "wrong no n false f incorrect reject rejected disagree bad ✗ ✘ ❌ 👎 0 0.0 falsch faux "
    "falso",
    "wrong_span": "wrong_span",
    "not_a_mention": "not_a_mention",
    "unsure": "unsure not_sure",
}
_VERDICTS = {word: verdict for verdict, words in _SPELLINGS.items() for word in words.split()}
VERDICT_WORDS = {word for word in _VERDICTS if not word[0].isdigit()}  # numbers are ids too
_RARE = 0.05  # the share of a data set's gold up to which words such as Right may be titles


@lru_cache(maxsize=1024)
def _verdict(typed: str) -> str | None:
    words = normalize("NFKC", typed).lower().rstrip(". \ufe0f").replace("-", " ").split()
    return None if typed.startswith("-") else _VERDICTS.get("_".join(words))


def _is_named(document: Document, mention: Mention) -> bool:
    """Whether a gold that looks like a verdict is an entity, as the band Yes is."""
    gold, words = str(mention.gold), document.string(mention).lower().split()
    is_offered = gold == mention.entity or gold in mention.candidates
    is_stem = gold.istitle() and len(gold) > 2 and any(w.startswith(gold.lower()) for w in words)
    return is_offered or is_stem or gold.lower() in words


def _is_short(gold: object) -> bool:
    """Whether a verdict is one such as "1" or "N", which are ordinary ids."""
    return str(gold)[0].isalnum() and not str(gold)[1:2].isalpha()


def _is_word(document: Document, mention: Mention) -> bool:
    return bool(_verdict(mention.gold)) and not _is_named(document, mention)


def _test_for_verdicts(
    documents: Sequence[Document], is_data_set: bool
) -> Callable[[Document, Mention], bool]:
    """A function that tells whether a gold other than NIL is a verdict, going by all of them."""
    golds = words = unnamed = 0
    for document in documents:
        for mention in (m for m in document.mentions if m.gold and m.gold != NIL):
            golds, words = golds + 1, words + bool(_verdict(mention.gold))
            unnamed += _is_word(document, mention)
    if words == golds:
        # Without any entity in the gold, a 1 is a yes even beside the entity 1.
        return lambda d, m: bool(unnamed)
    if is_data_set and unnamed <= _RARE * golds:
        return lambda d, m: _is_word(d, m) and _verdict(m.gold) not in (RIGHT, WRONG)
    return lambda d, m: _is_word(d, m) and not _is_short(m.gold)


def gold_from_verdict(mention: Mention, verdict: object) -> str | None:
    """The gold that a yes or a no gives. After a no the right entity is unknown, and NIL."""
    if verdict == RIGHT:
        return mention.entity or NIL
    return NIL if verdict == WRONG and mention.entity else None


def settle_verdicts(documents: Sequence[Document], is_data_set: bool) -> list[str]:
    """Spell each verdict in one way, and give links the gold that it implies.

    Verdicts in a file without links wait for the links that it is joined to. Gives notes.
    """
    if not any(m.gold or "verdict" in m.extra for d in documents for m in d.mentions):
        return []
    is_verdict, moved = _test_for_verdicts(documents, is_data_set), False
    has_links = any(mention.entity for document in documents for mention in document.mentions)
    for document, mention in ((d, m) for d in changing(documents) for m in d.mentions):
        if mention.gold and mention.gold != NIL and is_verdict(document, mention):
            mention.extra["verdict"] = mention.extra.get("verdict") or mention.gold
            mention.gold, moved = None, True
        if "verdict" in mention.extra and (verdict := _verdict(str(mention.extra["verdict"]))):
            mention.extra["verdict"] = verdict
            if has_links and not mention.gold:
                mention.gold = gold_from_verdict(mention, verdict)
    return ["Words such as yes, no and unsure in the gold are read as verdicts."] * moved
