"""Reasons in plain words, for the feature groups that raised a link's risk the most.

The model chooses the group. The sentence states a fact about it, and is left out if no fact of that
group speaks against the link. That an id is obsolete, or that an LLM disputes it, is always said,
and first. A link near the top that is left without a reason gets any fact that speaks against it,
or else its rank.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from kbrisk.datasets.spans import cuts_word
from kbrisk.features.levels import own_signals
from kbrisk.features.mentions import surroundings
from kbrisk.features.names import closest_name
from kbrisk.features.pairs import Pairs
from kbrisk.features.phrases import STEM, fold, has_word, phrase
from kbrisk.features.table import FeatureTable
from kbrisk.io.spool import Computed
from kbrisk.links.answers import tagger_trust
from kbrisk.links.opinion_files import LLM
from kbrisk.links.stances import Stance
from kbrisk.links.table import Links

MOST = 3
_MIN_CONTRIBUTION = 0.15  # log-odds above the group's usual contribution
_LOW, _ENOUGH = 0.35, 10  # a score is low among this share of at least so many
_NEAR_TOP, _FIRST = 1 / 3, 50  # this share of the unchecked links, and at least so many
_SHORT = 5  # characters of an abbreviation
_FEW_LINKS = 5  # to an entity
_LATE_ID = 6  # the logarithm of a Wikidata id
_LONGEST = 80  # characters of a quoted name
# An obsolete entity has no prior, and its name often begins with "obsolete". These would say so.
_ABOUT_THE_NAME = frozenset({"name", "context", "prior"})
_COMPARED = {  # what a low value of each of the encoder's numbers says
    "name_cosine": "the mention far from the entity's name",
    "context_cosine": "the context far from the entity's description",
}


@lru_cache(maxsize=1 << 16)
def _quoted(text: str) -> str:
    text = " ".join(text.split())
    return f'"{text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"}"'


def _and(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _share_up_to(values: np.ndarray) -> np.ndarray:
    """The share of the values that are at most each; NaN for NaN, or if there are few."""
    ordered = np.sort(values[~np.isnan(values)])
    share = np.searchsorted(ordered, values, "right") / max(len(ordered), 1)
    return np.where(np.isnan(values) | (len(ordered) < _ENOUGH), np.nan, share)


def _numbers(values: np.ndarray) -> Any:
    """An array whose items are plain numbers, which are quicker to work with one by one."""
    return np.ascontiguousarray(values).data


class _Facts:
    """What reasons are made from. A `row` is the number of a link, and a `pair` of a candidate."""

    def __init__(self, links: Links, pairs: Pairs) -> None:
        self.links, self.pairs, self.table = links, pairs, FeatureTable(pairs)
        self.first = _numbers(pairs.offsets)  # a link's own pair comes first
        self.entity = _numbers(pairs.entity)
        self._values: dict[str, Sequence[float]] = {}
        self._leaders: dict[str, Sequence[int]] = {}
        # Links come in the order of their documents.
        self.folded_text = lru_cache(1)(lambda doc: fold(links.documents[doc].text))
        self.by_word = lru_cache(1)(self._by_word)

    def value(self, feature: str, row: int) -> float:
        """A link's feature; NaN if it cannot be computed."""
        if feature not in self._values:
            self._values[feature] = _numbers(self.table.matrix([feature], self.pairs.choice)[:, 0])
        return self._values[feature][row]

    def leader(self, feature: str, row: int) -> int | None:
        """The first pair with the highest value of a feature, if that is above the link's own."""
        if feature not in self._leaders:
            pairs, values = self.pairs, self.table[feature]
            leads = values == pairs.over_mention(np.fmax, values)
            leading = np.flatnonzero(leads & (values > values[pairs.choice][pairs.mention]))[::-1]
            best = np.zeros(len(pairs), int)
            best[pairs.mention[leading]] = leading
            self._leaders[feature] = _numbers(best)
        return self._leaders[feature][row] or None

    @cached_property
    def low_signals(self) -> list[Sequence[float]]:
        """For the score and the gap, the share of the links that have as little or less."""
        score, gap = own_signals(self.pairs)
        low_gap = np.where(np.isfinite(gap), _share_up_to(gap), np.nan)
        return [_numbers(_share_up_to(score)), _numbers(low_gap)]

    @cached_property
    def linked_as(self) -> dict[str, dict[int, list[int]]]:
        """By text and entity, the numbers of the file's links."""
        rows: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for row, text in enumerate(self.links.texts):
            rows[text][self.entity[self.first[row]]].append(row)
        return rows

    def name(self, pair: int) -> str | None:
        """A candidate's name."""
        return self.links.names[self.entity[pair]]

    @cached_property
    def _aliases(self) -> list[list[str]] | None:
        kb = self.links.kb
        return kb.aliases(self.links.keys) if "aliases" in kb.has else None

    def matched(self, pair: int, row: int) -> str:
        """The candidate's name or alias that the features compare the mention with."""
        name, aliases = self.name(pair) or "", self._aliases and self._aliases[self.entity[pair]]
        return closest_name(self.links.texts[row], [name, *aliases]) if aliases else name

    def as_matched(self, pair: int, row: int) -> str:
        """That name in quotes, and whose it is if it is an alias."""
        matched, name = self.matched(pair, row), self.name(pair) or ""
        if matched != name:
            return f"{_quoted(matched)} (an alias of {_quoted(name)})"
        return _quoted(name) if pair == self.first[row] else self.called(pair, row)

    def called(self, pair: int, row: int) -> str:
        """A candidate's name, with its id if the link's own entity has that name too."""
        name, id = self.name(pair), self.links.ids[pair] or self.links.keys[self.entity[pair]]
        if name and name == self.name(self.first[row]):
            return f"another {_quoted(name)} ({id})"
        return _quoted(name or id)

    def _by_word(self, doc: int) -> dict[str, dict[tuple[str, int], int]]:
        """A document's distinct links by each word: from (text, entity) to a link's number."""
        index: dict[str, dict[tuple[str, int], int]] = defaultdict(dict)
        for row in self.links.rows_in(doc):
            mention = phrase(self.links.texts[row])
            for word in mention.words:
                index[word].setdefault((mention.text, self.entity[self.first[row]]), row)
        return index


Reason = Callable[[_Facts, int], str | None]
REASONS: dict[str, Reason] = {}  # by feature group


def _reason(group: str) -> Callable[[Reason], Reason]:
    return lambda tell: REASONS.setdefault(group, tell)


def _low_score(facts: _Facts, row: int, limit: float) -> str | None:
    links, share = facts.links, facts.low_signals[0][row]
    if not share <= limit:
        return None
    worst = "highest" if links.is_negated[links.doc[row]] else "lowest"
    score, percent = links.written_score[facts.first[row]], np.ceil(100 * share)
    return f"the linker's score, {score:.3g}, is among its {worst} {percent:.0f}% here"


@_reason("confidence")
def _confidence(facts: _Facts, row: int) -> str | None:
    links, own = facts.links, facts.first[row]
    low_gap = facts.low_signals[1]
    well = "low" if links.is_negated[links.doc[row]] else "high"
    if own + 1 < facts.first[row + 1] and links.rank[own + 1] == 1:
        if (place := facts.value("linker_place", row)) > 0:
            first = facts.called(own + 1, row)
            return f"the linker itself ranked it number {place + 1:.0f}, behind {first}"
        if low_gap[row] <= _LOW:
            score, second = links.written_score[own : own + 2].tolist()
            how = f"as {well}" if score == second else f"almost as {well}"
            runner_up = facts.called(own + 1, row)
            return f"the linker scored {runner_up} {how} ({second:.4g} against {score:.4g})"
    return _low_score(facts, row, _LOW)


@_reason("opinions")
def _opinions(facts: _Facts, row: int) -> str | None:
    said: dict[tuple[str, str], list[str]] = defaultdict(list)  # by verb and the rest
    first, last = facts.first[row : row + 2]
    for other, chosen in zip(facts.links.opinions, facts.links.chosen_by.T, strict=True):
        stance = other.stance[row]
        if stance == Stance.OTHER:
            theirs = facts.called(first + int(chosen[first:last].argmax()), row)
            said["link", f"it to {theirs}"].append(other.name)
        elif stance == Stance.ABSTAINED:
            said["find", "no entity for it"].append(other.name)
        elif stance in (Stance.OVERLAP_SAME, Stance.OVERLAP_OTHER):
            said["mark", f"{_quoted(other.texts[row] or '')} instead"].append(other.name)
        elif stance == Stance.NO_SPAN:
            said["see", "no mention here"].append(other.name)
    strongest = sorted(said.items(), key=lambda item: (item[0][0] != "link", -len(item[1])))
    clauses = [
        f"{_and(names)} {verb}{'s' * (len(names) == 1)} {rest}"
        for (verb, rest), names in strongest[:2]
    ]
    return ", and ".join(clauses) or None


def _preferred(facts: _Facts, row: int, answers: int) -> str:
    """What to call the entity that one file's model prefers to a link's."""
    first, last = facts.first[row : row + 2]
    return facts.called(first + int(facts.links.preferred_by[first:last, answers].argmax()), row)


def _disputes(facts: _Facts, row: int) -> Iterator[str]:
    for number, answers in enumerate(facts.links.answers):
        stance, who = answers.stance[row], answers.author.llm
        if answers.author.kind != LLM:
            continue
        if stance == Stance.OTHER:
            yield f"{who} links it to {_preferred(facts, row, number)}"
        elif stance == Stance.ABSTAINED:
            yield f"{who} finds none of the candidates right"
        elif stance == Stance.NO_SPAN:
            yield f"{who} finds the span wrong, or no mention"


@_reason("encoder")
def _encoder(facts: _Facts, row: int) -> str | None:
    for number, answers in enumerate(facts.links.answers):
        low = [(own[row], name) for name, own in answers.ranks.items() if name in _COMPARED]
        rank, name = min((own for own in low if own[0] <= _LOW), default=(1, ""))
        said = []
        if name:
            cosine, percent = answers.numbers[name][row], np.ceil(100 * rank)
            said.append(f"{_COMPARED[name]} (cosine {cosine:.2f}, among the lowest {percent:.0f}%)")
        if answers.author.kind != LLM and answers.stance[row] == Stance.OTHER:
            said.append(f"{_preferred(facts, row, number)} closer in meaning")
        if said:
            return f"the encoder finds {', and '.join(said)}"
    return None


@_reason("tagger")
def _tagger(facts: _Facts, row: int) -> str | None:
    for answers in (own for own in facts.links.answers if tagger_trust(own.tagged_share)):
        if answers.tagged[row] == Stance.OVERLAP_OTHER:
            return f"the tagger marks {_quoted(answers.texts[row] or '')} instead"
        if answers.tagged[row] == Stance.NO_SPAN:
            return "the tagger sees no name here"
    return None


@_reason("name")
def _name(facts: _Facts, row: int) -> str | None:
    name = facts.name(facts.first[row])
    if name is None:
        return "the knowledge base lacks this id" if "names" in facts.links.kb.has else None
    if facts.value("name_similarity", row) == 1:
        return None
    quoted = facts.as_matched(facts.first[row], row)
    words = set(phrase(facts.links.texts[row]).words)
    in_name = set(phrase(facts.matched(facts.first[row], row)).words)
    if (covered := facts.value("mention_words_in_name", row)) == 0:
        fault = f"the mention shares no word with {quoted}"
    elif covered < 1:
        fault = f"part of the mention is not in {quoted}"
    elif words < in_name:  # the features compare only the words' beginnings
        fault = f"the mention is only part of {quoted}"
    else:
        fault = f"the mention is spelt differently from {quoted}"
    closer = facts.leader("name_similarity", row)
    return f"{fault}, and is closer to {facts.as_matched(closer, row)}" if closer else fault


@_reason("context")
def _context(facts: _Facts, row: int) -> str | None:
    for name in ("context_cosine", "opening_cosine"):
        # Without text about the link's own entity, any other candidate would win.
        own = facts.value(name, row)
        if own > 0 and (best := facts.leader(name, row)) and facts.table[name][best] > 1.5 * own:
            return f"the words around it suit {facts.called(best, row)} better"
    if facts.value("name_words_absent", row) > 0 and not facts.value("acronym_of_name", row):
        text, stems = facts.folded_text(facts.links.doc[row]), phrase(facts.links.texts[row]).stems
        absent = [
            word
            for word in phrase(facts.name(facts.first[row]) or "").written
            if len(word) > 2 and fold(word)[:STEM] not in stems and not has_word(text, fold(word))
        ]
        if absent:
            return f"the text never says {' or '.join(map(_quoted, absent[:2]))}, as its name does"
    return None


@_reason("prior")
def _prior(facts: _Facts, row: int) -> str | None:
    if "prior" not in facts.table:
        return None
    own, best = facts.value("prior", row), facts.leader("prior", row)
    if "anchors" not in facts.links.kb.has:
        if best:
            too = " too" if own else ", and not to this entity"
            return f"the catalogue gives this name to {facts.called(best, row)}{too}"
        return "the catalogue gives this name to other entities too" if 0 < own < 1 else None
    if best:
        return (
            f"in the knowledge base, this text means {facts.called(best, row)} "
            f"{facts.table['prior'][best]:.0%} of the time, and this entity {own:.0%}"
        )
    if not own:
        return "the knowledge base does not know this text as a name"
    if own < 0.7:
        return f"in the knowledge base, this text means this entity {own:.0%} of the time"
    return None


@_reason("coherence")
def _coherence(facts: _Facts, row: int) -> str | None:
    if "log_coherence" not in facts.table:
        return None
    ties = round(np.expm1(facts.value("log_coherence", row)))
    fact = f"the knowledge base ties it to {ties or 'none'} of the document's other entities"
    if best := facts.leader("log_coherence", row):
        theirs = np.expm1(facts.table["log_coherence"][best])
        return f"{fact}, and {facts.called(best, row)} to {theirs:.0f}"
    has_neighbours = round(np.expm1(facts.value("document_mentions", row))) > 2
    return fact if has_neighbours and facts.value("log_links", row) > 0 and not ties else None


@_reason("popularity")
def _popularity(facts: _Facts, row: int) -> str | None:
    if "log_links" in facts.table:
        count = round(np.expm1(facts.value("log_links", row)))
        if count < _FEW_LINKS:
            few = f"only {count} link{'s' * (count > 1)}" if count else "no link"
            return f"the knowledge base has {few} to it"
    elif "log_popularity" in facts.table and (best := facts.leader("log_popularity", row)):
        return f"{facts.called(best, row)} is more popular in the catalogue"
    if facts.value("wikidata_number", row) >= _LATE_ID:
        return "its Wikidata id is a late one, as those of little-known entities are"
    return None


@_reason("repeats")
def _repeats(facts: _Facts, row: int) -> str | None:
    mention, own = phrase(facts.links.texts[row]), facts.entity[facts.first[row]]
    agreeing = (facts.value(name, row) for name in ("repeats_agreeing", "longer_mentions_agreeing"))
    if not mention.words or not any(share < 1 for share in agreeing):
        return None
    for (text, entity), other in facts.by_word(facts.links.doc[row])[mention.words[-1]].items():
        if entity != own and mention.text in text:
            written, called = facts.links.texts[other], facts.called(facts.first[other], row)
            return f"elsewhere in the document, {_quoted(written)} is linked to {called}"
    return None


@_reason("span")
def _span(facts: _Facts, row: int) -> str | None:
    links, text = facts.links, facts.links.texts[row]
    if facts.value("inside_word", row):
        left, right = links.documents[links.doc[row]].sides(links.mentions[row], _LONGEST // 2)
        if cuts_word(left + text + right, len(left), len(left + text)):
            return "the span is only part of a word"
        before, after = re.search(r"\b(\w+-)+$", left), re.match(r"(-\w+)+", right)
        if before or after:
            whole = f"{before[0] if before else ''}{text}{after[0] if after else ''}"
            return f"a hyphen joins it to more: {_quoted(whole)}"
    if (goes_on := facts.value("capital_after", row)) or facts.value("capital_before", row):
        around = surroundings(links.documents[links.doc[row]], links.mentions[row])
        longer = f"{text} {around.after}" if goes_on else f"{around.before} {text}"
        return f"the name may be longer: {_quoted(longer)}"
    if facts.value("lower_case", row) > 0.5:
        return "it is in lower case, unlike most links here, and may be no name"
    if facts.value("common_word", row):
        return "the document also uses it as an ordinary word, in lower case"
    return None


@_reason("string")
def _string(facts: _Facts, row: int) -> str | None:
    is_bare = facts.value("mention_word_count", row) == 1 and not facts.value("all_capitals", row)
    if is_bare and facts.value("name_qualified", row) == 1:
        return f"one word does not single out {facts.as_matched(facts.first[row], row)}"
    return None


@_reason("checks")
def _checks(facts: _Facts, row: int) -> str | None:
    return "a link from this text to this entity was checked, and was wrong"


@_reason("entity_checks")
def _entity_checks(facts: _Facts, row: int) -> str | None:
    return "in this document, a link from other words to this entity was checked, and was wrong"


def _linked_otherwise(facts: _Facts, row: int) -> str | None:
    by_entity, own = facts.linked_as[facts.links.texts[row]], facts.entity[facts.first[row]]
    others = max((rows for key, rows in by_entity.items() if key != own), key=len, default=None)
    if not others:
        return None
    times = "once" if len(others) == 1 else f"{len(others):,} times"
    return f"the file also links this text to {facts.called(facts.first[others[0]], row)}, {times}"


def _abbreviation(facts: _Facts, row: int) -> str | None:
    text = facts.links.texts[row]
    is_short = 1 < len(text) <= _SHORT and text.isalpha() and text.isupper()
    return f"it has only {len(text)} letters, and may stand for other things" if is_short else None


def _last_resort(facts: _Facts, row: int, groups: list[str], share: float) -> str:
    """A reason for a link whose main groups gave none. That `share` is at least as risky."""
    # The sentences on checks are true only of links that those raised.
    tried = [REASONS[group] for group in groups if not group.endswith("checks")]
    told = (tell(facts, row) for tell in (*tried, _linked_otherwise, _abbreviation))
    if sentence := next(filter(None, told), None) or _low_score(facts, row, 0.5):
        return sentence
    if share == 1:
        return "nothing sets it apart from the safest links here"
    highest = f"highest {np.ceil(100 * share):.0f}%"
    return f"no one fact stands out, but its risk is among the {highest} here"


def _share_near_top(risk: np.ndarray, checked: np.ndarray | None) -> np.ndarray:
    """(links,) the share that is at least as risky as each; NaN unless it is near the top."""
    listed = np.ones(len(risk), bool) if checked is None else ~checked
    count = min(max(round(_NEAR_TOP * listed.sum()), _FIRST), listed.sum())
    least = np.sort(risk[listed])[-count] if count else np.inf
    share = np.searchsorted(np.sort(-risk), -risk, "right") / len(risk)
    return np.where(listed & (risk >= least), share, np.nan)


def _obsolete(links: Links) -> dict[int, str]:
    """The sentence for each link whose id is obsolete. It names what follows, in the file's ids."""
    kb = links.kb
    found = kb.obsolete(links.keys)
    if not found:
        return {}
    rows = [row for row, key in enumerate(links.linked_keys) if key in found]
    key_of = {links.linked_ids[row]: links.linked_keys[row] for row in rows}
    offered = [
        (id, new)
        for id, key in key_of.items()
        for new in found[key].replaced_by or found[key].consider
    ]
    like, keys = [id for id, _ in offered], [new for _, new in offered]
    called = defaultdict(list)
    for id, key, name, spelt in zip(like, keys, kb.names(keys), kb.spell(keys, like), strict=True):
        called[id].append((spelt or key) if name == key else f"{_quoted(name)} ({spelt or key})")

    def sentence(id: str) -> str:
        if found[key_of[id]].replaced_by:
            return f"the id is obsolete, and was replaced by {_and(called[id])}"
        if called[id]:
            return f"the id is obsolete, and the catalogue suggests {' or '.join(called[id])}"
        return "the id is obsolete"

    return {row: sentence(links.linked_ids[row]) for row in rows}


def reasons(
    links: Links,
    pairs: Pairs,
    contributions: Mapping[str, np.ndarray],
    risk: np.ndarray | None = None,
    checked: np.ndarray | None = None,
) -> Sequence[list[str]]:
    """For each link, sentences on the groups that add most to its log-odds. Arrays are (links,).

    Given their `risk`, all of the riskiest links that are not `checked` get a sentence.
    Sentences are made when they are asked for, which is quickest in the links' order.
    """
    facts, obsolete = _Facts(links, pairs), _obsolete(links)
    parts = [(group, _numbers(part)) for group, part in contributions.items() if group in REASONS]
    share = np.full(len(links), np.nan) if risk is None else _share_near_top(risk, checked)

    def of_link(row: int) -> list[str]:
        own = [obsolete[row]] if row in obsolete else []
        own = [*own, *_disputes(facts, row)][:MOST] if links.answers else own
        raised = [
            (-part[row], n) for n, (_, part) in enumerate(parts) if part[row] > _MIN_CONTRIBUTION
        ]
        for group in (parts[n][0] for _, n in sorted(raised)):
            if row in obsolete and group in _ABOUT_THE_NAME:
                continue
            if len(own) < MOST and (sentence := REASONS[group](facts, row)):
                own.append(sentence)
        if not own and not np.isnan(share[row]):
            by_size = sorted(parts, key=lambda own: -own[1][row])
            others = [group for group, part in by_size if part[row] <= _MIN_CONTRIBUTION]
            own.append(_last_resort(facts, row, others, share[row]))
        return own

    return Computed(len(links), of_link)
