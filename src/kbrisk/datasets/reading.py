"""What all readers share while they read one input: its spans, its entities, and what to report."""

import logging
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, starmap
from pathlib import Path
from types import ModuleType
from typing import Any
from unicodedata import normalize

from kbrisk.datasets import records
from kbrisk.datasets.abstentions import (
    DOUBTFUL,
    EITHER_WORDS,
    MISSING_WORDS,
    NO_ENTITY,
    UNSURE,
    settle_strays,
)
from kbrisk.datasets.direction import Direction
from kbrisk.datasets.faults import Faults
from kbrisk.datasets.originals import Originals
from kbrisk.datasets.span_check import SpanCheck
from kbrisk.datasets.synonyms import keys_for
from kbrisk.datasets.verdict_words import settle_verdicts
from kbrisk.documents import ANSWERED, NIL, UNANSWERED, UNSTATED, Document, Mention, Written
from kbrisk.errors import InputError
from kbrisk.io.columns import as_flag
from kbrisk.io.spool import changing
from kbrisk.io.text_files import read_lines

log = logging.getLogger(__name__)

_ENOUGH_ANSWERS = 20  # for a linker to have got one wrong


@dataclass
class Reading:
    """One input as it is being read: what is wanted from it, and what has been noticed."""

    name: str  # of the file that is being read, and in the end of the whole input
    gold_only: bool = False  # it serves as a study's data set, or as another file's gold
    need_entities: bool = True
    skip_bad_spans: bool = False
    format_given: bool = False
    max_mentions: int | None = None  # a study's data sets have no limit
    holds_verdicts: bool = False  # it is about another file's links
    columns: dict[str, str] = field(default_factory=dict)  # from --columns, for all of the files
    found_columns: dict[str, str] = field(default_factory=dict)  # those that this one has
    header: list[str] = field(default_factory=list)  # if it is a table
    own_columns: list[str] = field(default_factory=list)  # the user's others, in `Mention.extra`
    dialects: list[ModuleType] = field(default_factory=list)  # of tables, until one is found
    table: Any = None  # the `sheet.Gathered` rows of all its files
    id_prefix: str = ""  # tells one file's documents without an id from another's
    has_ids: bool = True  # or else it is a table of terms, whose ids are made from the terms
    gold_documents: dict[str, Document] = field(default_factory=dict)  # from a second file, by id
    files: list[Originals] = field(default_factory=list)  # only if they are to be written back
    seen_ids: dict[str, str] = field(default_factory=dict)  # by spelling, if they are in no doubt
    states_entities: bool = False  # whether any mention has a key for its entity
    direction: Direction = field(init=False)
    repairs: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    spans: SpanCheck = field(default_factory=SpanCheck)
    _places: dict[str, str] = field(default_factory=dict)  # of the documents, by id
    _doubted: Counter[str] = field(
        default_factory=Counter
    )  # how many have each of `Mention.doubts`
    _doubts: Counter[str] = field(default_factory=Counter)
    _unclear_golds: Faults = field(default_factory=Faults)
    _best_taken: Faults = field(default_factory=Faults)
    _unusable: dict[str, Faults] = field(default_factory=dict)  # by key

    def __post_init__(self) -> None:
        self.direction = Direction(self.name)

    @property
    def is_data_set(self) -> bool:
        """Whether it is a study's, whose linkers need the text around each mention."""
        return self.need_entities and self.gold_only

    def note(self, sentence: str) -> None:
        """Tell the user, once, how the input was understood."""
        if sentence not in self.notes:
            self.notes.append(sentence)

    def warn(self, sentence: str) -> None:
        """Tell the user, once, of something that may make the results wrong."""
        if sentence not in self.warnings:
            self.warnings.append(sentence)

    def key(self, record: Iterable[str], name: str, place: str, required: bool = True) -> str:
        """The key that a record has for one of our names; that name itself if it has none."""
        if name in record or not (keys := keys_for(record, name)):
            return name
        if len(keys) > 1:
            doubt = f"{keys[0]!r} and {keys[1]!r} could both be the {name}"
            cure = f"Call one of them {name} or, in a table, give {as_flag({name: keys[0]})}."
            if required:
                raise InputError(f"{place}: {doubt}. {cure}")
            self.warn(f"{self.name}: {doubt}, so neither is used. {cure}")
            return name
        if name in ("entity", "score", "gold") and keys[0].lower() != name:
            self.note(f"The {name} is read from {keys[0]!r}.")
            if name == "score":
                self.direction.keys.add(keys[0])
        return keys[0]

    def optional(
        self, record: dict[str, Any], name: str, place: str, parse: Callable[[Any, str], Any]
    ) -> Any:
        """The parsed value under one of our names or its synonym; None if there is none.

        A synonym may mean something else to the user, so its odd values are only warned about.
        """
        key = self.key(record, name, place, required=False)
        if (value := record.get(key)) is None:
            return None
        try:
            return parse(value, place)
        except InputError as error:
            if key.lower() == name:
                raise
            self.pass_over(key, error)
            return None

    def pass_over(self, key: str, error: InputError) -> None:
        """Record a value that could not be used, of a key that the input can do without."""
        self._unusable.setdefault(key, Faults()).add(str(error))

    def take_best_candidate(self, place: str) -> None:
        """Record a mention that has candidates, and no key for its entity."""
        self._best_taken.add(place)

    def doubt(self, mention: Mention, kind: str) -> None:
        """Give a mention one more of `Mention.doubts`."""
        mention.doubts += (kind,)
        self._doubted[kind] += 1

    @property
    def originals(self) -> Originals | None:
        """Those of the file that is being read, if they are wanted."""
        return self.files[-1] if self.files else None

    def keep(self, record: Any) -> Sequence[Written]:
        """Keep the next record, if the file is to be written back. Gives what `kept` then does."""
        if self.files:
            self.files[-1].records.append(record)
        return self.kept()

    def kept(self, *within: str | int) -> Sequence[Written]:
        """The value for `Mention.written`: the last record, or an object in one of its lists."""
        if not self.files:
            return ()
        return [(len(self.files) - 1, len(self.files[-1].records) - 1, *within)]

    def kept_line(self, number: int) -> Sequence[Written]:
        """The same, in a format that has lines and no records."""
        return [(len(self.files) - 1, number)] if self.files else ()

    def require_few(self, mentions: int) -> None:
        """Refuse an input as soon as it is seen to have too many mentions."""
        if self.max_mentions is not None and mentions > self.max_mentions:
            raise InputError(
                f"{self.name}: over {self.max_mentions:,} mentions. Give fewer at a time."
            )

    def _is_placeholder(self, word: str, string: str) -> bool:
        if f" {word.lower()} " in f" {string.lower()} ":
            self.note(f"{word!r} is read as an entity where the mention has that word.")
            return False
        return True

    def entity(self, written: str | int | None, string: str) -> str | None:
        """The id of an entity for the mention `string`; None if it stands for no entity."""
        written = "" if written is None else str(written)
        if id := self.seen_ids.get(written):
            return id
        id = written.strip()
        if id in DOUBTFUL and self._is_placeholder(id, string):
            self._doubts[f"{id!r} is read as no entity"] += 1
            return None
        if not id or NO_ENTITY.fullmatch(id):
            return None
        if id not in DOUBTFUL:
            self.seen_ids[written] = id
        return id

    def gold(self, written: str | int | None, string: str, place: str) -> str | None:
        """The id of a gold entity; NIL if no entity is right, and None if nobody has checked."""
        id = "" if written is None else str(written).strip()
        if seen := self.seen_ids.get(id):
            return seen
        if normalize("NFKC", id).rstrip(".") == NIL:  # as people type it
            return NIL
        if id in DOUBTFUL and self._is_placeholder(id, string):
            if id in EITHER_WORDS:
                self._unclear_golds.add(f"{place}: the gold {id!r}")
                return None
            if id in MISSING_WORDS:
                self._doubts[f"The gold {id!r} is read as unchecked"] += 1
                return None
        if id and not (entity := self.entity(id, string)):
            return "unsure" if UNSURE.fullmatch(id) else NIL
        return entity if id else None

    def set_link(
        self, mention: Mention, written: str | int | None, score: float | None, string: str
    ) -> None:
        """Give a mention the linker's choice, and its score unless the candidates have one."""
        mention.entity = entity = self.entity(written, string)
        if entity and score not in (None, -math.inf) and mention.candidates.get(entity) is None:
            mention.candidates[entity] = score

    def distinct(self, documents: Iterable[tuple[str, Document]]) -> Iterator[Document]:
        """Refuse a repeated id. A span that a document marks again is a bad span."""
        seen = self._places
        for place, document in documents:
            if document.id in seen:
                raise InputError(
                    f"{place}: the id {document.id!r} is already used at {seen[document.id]}. "
                    "Give each document its own."
                )
            seen[document.id] = place
            self.spans.drop_repeats(document, place)
            yield document

    def _require_gold_answers(self, answered: Iterable[Mention]) -> None:
        """A data set's candidates miss some of its gold, while a linker chooses among them."""
        if all(mention.gold in mention.candidates for mention in answered):
            raise InputError(
                f'{self.name}: every "answer" is among its candidates, so it could be the gold or '
                "a prediction. Use --format kilt for the first, or --format kilt_answers."
            )

    def _settle_links(self, documents: Sequence[Document]) -> None:
        """Decide which entity each mention is linked to, where that takes the whole input."""

        def doubted(kind: str, among: Iterable[Document]) -> Iterator[Mention]:
            return (m for document in among for m in document.mentions if kind in m.doubts)

        if self._doubted[UNANSWERED] and _has_scores(documents):  # the linker answered the others
            for mention in doubted(UNANSWERED, changing(documents)):
                mention.entity, mention.unranked = None, list(mention.candidates)
                mention.candidates = {}
        is_enough = self._doubted[ANSWERED] >= _ENOUGH_ANSWERS
        if is_enough and all(m.gold == m.entity for m in doubted(ANSWERED, documents)):
            self.note('Every "answer" is the link, so none is gold. --format kilt says that it is.')
            for mention in doubted(ANSWERED, changing(documents)):
                mention.gold = None
        elif is_enough and self.need_entities and not _has_scores(documents):
            self._require_gold_answers(doubted(ANSWERED, documents))
        if self.direction.better or (self.need_entities and not self.gold_only):
            self.direction.settle(documents, picks_links=bool(self._doubted[UNSTATED]))
        notes, warnings = settle_strays(documents, self.name)
        self.notes += self.direction.notes + notes
        self.warnings += self.direction.warnings + warnings

    def finish(self, documents: Sequence[Document]) -> None:
        """Refuse or report what only the whole input shows."""
        self._places = {}
        notes, warnings = self.spans.settle(
            documents,
            self.name,
            skip_bad=self.skip_bad_spans,
            are_labels=self.gold_only or self.holds_verdicts,
            in_study=self.max_mentions is None,
        )
        self.notes += notes
        self.warnings += warnings
        if (unclear := self._unclear_golds).count:
            self.warnings.append(
                f"{unclear.first} could mean that nobody has checked, or that no entity is right, "
                f"so it is not used ({unclear.count:,} in all). Leave it empty for the first, and "
                "write NIL for the second."
            )
        is_linked = self.need_entities and not self.gold_only
        if (taken := self._best_taken).count and self.states_entities and is_linked:
            raise InputError(
                f"{taken.first}: no entity is stated, though other mentions have one "
                f'({taken.count:,} in all). If the linker abstained, write "entity": null. If '
                "the best candidate is the link, state it."
            )
        for key, faults in self._unusable.items():
            self.warnings.append(f"{faults.count:,} values of {key!r} are not used. {faults.first}")
        self.notes += [f"{doubt} ({times:,} in all)." for doubt, times in self._doubts.items()]
        self._settle_links(documents)
        self.notes += settle_verdicts(documents, self.gold_only)
        if is_linked and (keys := _possible_scores(documents)):
            cure = "name it with --columns" if self.own_columns else 'call it "score"'
            self.notes.append(f"No score is read. If one is in {keys}, {cure}.")

    def log(self) -> None:
        """Put the notes and warnings in a job's log."""
        for note in self.notes:
            log.info("%s: %s", self.name, note)
        for warning in self.warnings:
            log.warning("%s", warning)


def _has_scores(documents: Sequence[Document]) -> bool:
    scores = (s for d in documents for m in d.mentions for s in m.candidates.values())
    return any(score is not None for score in scores)


def _possible_scores(documents: Sequence[Document]) -> str:
    """If no link has a score, the user's keys that hold fractions, in words."""
    if _has_scores(documents):
        return ""
    mentions = (mention for document in documents for mention in document.mentions)
    keys = {
        repr(key): None
        for mention in islice(mentions, 1000)
        for key, value in mention.extra.items()
        if re.fullmatch(r"\s*-?\d*[.,]\d+([eE].*)?", str(value))
    }
    return " or ".join(keys)


Parse = Callable[[Any, str, Reading], Document]


def new_document(
    record: Any, place: str, text: str, used: Iterable[str], need_id: bool = True
) -> Document:
    """A record's document, still without mentions. One without an id is named after its place.

    `used` are the keys that the format gives a meaning to. The others are the user's own.
    """
    keys = ["id"] if "id" in record else keys_for(record, "doc")
    id = records.get(record, keys[0] if len(keys) == 1 else "id", (str, int), place, need_id)
    split = record["split"] if isinstance(record.get("split"), str) else None  # or a fold's number
    extra = records.other_keys(record, {"id", "text", *used})
    if isinstance(id, int):
        extra["id"] = id
    id = place.rpartition(", ")[2] if id is None else str(id)
    return Document(id, text, [], split, extra=extra)


def parse_all(found: records.Records, parse: Parse, reading: Reading) -> Iterator[Document]:
    """The document of each record."""

    def parsed(place: str, record: Any) -> tuple[str, Document]:
        reading.keep(record)
        document = parse(record, place, reading)
        if document.id == place.rpartition(", ")[2]:
            document.id = reading.id_prefix + document.id
        return place, document

    return reading.distinct(starmap(parsed, found))


def read_json(path: Path, parse: Parse, repairs: Counter[str]) -> Iterator[Document]:
    """The `read` of a JSON format, given the function that parses one of its records."""
    reading = Reading(str(path), gold_only=True, repairs=repairs)
    documents = list(parse_all(records.from_lines(read_lines(path), str(path)), parse, reading))
    reading.finish(documents)
    reading.log()
    return iter(documents)
