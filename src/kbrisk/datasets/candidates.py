"""A mention's candidates, in the ways that linkers list them."""

import math
from typing import Any

from kbrisk.datasets.direction import NO_ENTITY, keep_lowest
from kbrisk.datasets.reading import Reading
from kbrisk.datasets.records import as_score, checked, other_keys
from kbrisk.documents import Mention
from kbrisk.errors import InputError

_VAGUE_KEYS = ("id", "title", "uri", "url")  # in a candidate, one of them alone is its entity
PARALLEL_SCORES = ("scores", "candidate_scores", "distances")


def listed_in(record: dict[str, Any], place: str, reading: Reading) -> list[Any]:
    """A record's candidates as a list, with any scores that it holds in a second list."""
    listed = record.get(reading.key(record, "candidates", place, required=False))
    if type(listed) is list and listed and type(listed[0]) is dict:
        return listed
    if isinstance(listed, dict):
        return [list(pair) for pair in listed.items()]
    listed = [] if listed is None else checked(listed, "candidates", (list,), place)
    for key in PARALLEL_SCORES:
        if isinstance(scores := record.get(key), list) and listed and type(listed[0]) in (str, int):
            if len(scores) == len(listed):
                reading.note(f"The candidates' scores are read from {key!r}.")
                if key == "distances":
                    reading.direction.keys.add(key)
                return [list(pair) for pair in zip(listed, scores, strict=True)]
            reading.warn(f"{reading.name}: {key!r} is not used where it and the candidates differ.")
    return listed


def _parts(listed: Any, place: str, reading: Reading) -> tuple[Any, float | None, dict[str, Any]]:
    """A candidate's entity as written, its score, and its other keys."""
    if isinstance(listed, list) and len(listed) == 2:
        return listed[0], as_score(listed[1], place), {}
    if not isinstance(listed, dict):
        return listed, None, {}
    key = reading.key(listed, "entity", place)
    if key not in listed:
        vague = [name for name in _VAGUE_KEYS if name in listed]
        if len(vague) != 1:
            raise InputError(f'{place}: a candidate\'s "entity" is missing. Add it.')
        key = vague[0]
        reading.note(f"The candidates' entities are read from {key!r}.")
    score = reading.optional(listed, "score", place, as_score)
    return listed[key], score, other_keys(listed, ("entity", "score"))


def add_candidates(
    candidates: list[Any], mention: Mention, string: str, place: str, reading: Reading
) -> str | None:
    """Give a mention its candidates. Returns the best, which is None if that is "no entity"."""
    scores, seen_ids = mention.candidates, reading.seen_ids
    best, best_score = None, -math.inf
    is_first = True
    for listed in candidates:
        written = score = None
        if type(listed) is dict and len(listed) == 2:  # a short way for nearly all of them
            written, score = listed.get("entity"), listed.get("score")
        if type(written) is str and type(score) is float and math.isfinite(score):
            entity = seen_ids.get(written) or reading.entity(
                checked(written, "entity", (str,), place), string
            )
        else:
            written, score, extra = _parts(listed, place, reading)
            if score == -math.inf:
                continue
            if written is not None:
                written = checked(written, "entity", (str, int), place)
            entity = reading.entity(written, string)
            if entity and extra:
                mention.extra.setdefault("candidates", {}).setdefault(entity, extra)
        if entity and (old := scores.get(entity)) is None:
            scores[entity] = score
        elif entity and score is not None and old is not None:  # as with one hit for each alias
            scores[entity] = max(score, old)
            keep_lowest(mention, entity, min(score, old))
        elif score is not None:
            keep_lowest(mention, NO_ENTITY, score)
        if is_first or (score is not None and score > best_score):
            best, best_score, is_first = entity, -math.inf if score is None else score, False
    return best


def link_to_first(
    listed: list[Any], scores: Any, mention: Mention, string: str, place: str, reading: Reading
) -> None:
    """Link a mention whose entity is a list. `scores` may be a list as long, with one for each."""
    reading.note("Where the entity is a list, its first is the link and the rest are candidates.")
    if isinstance(scores, list):
        if len(scores) != len(listed):
            raise InputError(f"{place}: {len(listed)} entities have {len(scores)} scores.")
        listed = [list(pair) for pair in zip(listed, scores, strict=True)]
    first = add_candidates(listed[:1], Mention(0, 0), string, place, reading)
    add_candidates(listed, mention, string, place, reading)
    mention.entity = first


def set_golds(
    listed: list[Any], mention: Mention, string: str, place: str, reading: Reading
) -> None:
    """Give a linked mention a gold that is a list, any entity of which is right."""
    ids = [checked(id, "gold", (str, int), place) for id in listed] or ["[]"]
    golds = list(dict.fromkeys(filter(None, (reading.gold(id, string, place) for id in ids))))
    mention.gold = mention.entity if mention.entity in golds else next(iter(golds), None)
    mention.other_golds = [gold for gold in golds if gold != mention.gold]
    if mention.other_golds:
        reading.note("Where the gold is a list, each of its entities is right.")


def names_of(mention: Mention) -> dict[str, str]:
    """The names that a file gives to a mention's link and candidates."""
    names = {id: keys.get("name") for id, keys in mention.extra.get("candidates", {}).items()}
    if mention.entity and "entity_name" in mention.extra:
        names[mention.entity] = mention.extra["entity_name"]
    # Half a surrogate pair could not be written to any output.
    return {
        id: name.encode(errors="replace").decode()
        for id, name in names.items()
        if name and isinstance(name, str)
    }
