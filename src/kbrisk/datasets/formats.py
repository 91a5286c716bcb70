"""A user's input, in whichever format it has.

A format is a module of this package that defines `read(path, repairs)`. It may also define:

- `NAME`, its name for a person.
- `recognises(record)` and `SHAPE`, to be recognised by one of its first JSON records, and to be
  listed when nothing is. Or `FIRST_LINE`, a pattern that the start of its file matches.
- `parse(record, place, reading)` for JSON, or `from_lines(lines, reading)` for other text, to be
  read from pipes too.
- `columns_in(header)`, `links_in(rows, reading)` and `corrected(...)`, if it is a table with a
  header of its own. `sheet` then reads it, from any kind of file.
- `HOLDS_LINKS`, if a study should take its gold although it also holds predictions.
"""

import codecs
import gc
import io
import pkgutil
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from types import ModuleType
from typing import Any

from kbrisk.datasets import (
    elevant,
    jsonl,
    kilt,
    kilt_answers,
    records,
    rel,
    sheet,
    spacy_docs,
    spotlight,
    tagme,
    zelda,
)
from kbrisk.datasets.gold import is_labelled, join_gold
from kbrisk.datasets.originals import Originals
from kbrisk.datasets.reading import Reading, parse_all
from kbrisk.datasets.sheet_columns import NoSheet, merit
from kbrisk.datasets.synonyms import NAMES
from kbrisk.documents import HIGHER, LOWER, NIL, Document, spooled
from kbrisk.errors import InputError
from kbrisk.io import parquet
from kbrisk.io.columns import Columns, find_columns, parse_columns
from kbrisk.io.parts import files_of, is_in_parts, names_within, paths_of
from kbrisk.io.spool import Spool
from kbrisk.io.text_files import MAX_AT_ONCE, decode_lines, opened, plain_suffix, require_size
from kbrisk.progress import progress

MAX_BYTES, MAX_MENTIONS = 8 << 30, 2_000_000

# A record can fit several formats. Those that users add are tried first, and then these in turn.
_TRIED_LAST = (rel, jsonl, elevant, zelda, spotlight, tagme, kilt, kilt_answers, sheet)
_SEARCHED = 1000  # records: the first ones may have no mentions, and so no telling keys
_SHEET_SUFFIXES = (".csv", ".tsv", ".tab")
_UNREAD_SUFFIXES = (".bz2", ".xz", ".zst", ".zip", ".feather", ".rds", ".pkl", ".spacy")
_WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


@dataclass
class Input:
    """The documents of an input, and what its user should be told about how it was read."""

    documents: Sequence[Document]  # a `Spool`, unless they were in memory anyway
    name: str
    format: str  # in words
    notes: list[str]
    warnings: list[str]
    originals: list[Originals] = field(default_factory=list)  # by file, with `keep_records`
    module: ModuleType = jsonl
    has_ids: bool = True  # or else it is a table of terms, whose ids are made from the terms
    header: list[str] = field(default_factory=list)  # if it is a table
    own_columns: list[str] = field(default_factory=list)  # the user's others, in `Mention.extra`
    columns: dict[str, str] = field(default_factory=dict)  # those that were named, and that it has

    @property
    def better_scores(self) -> str | None:
        """See `Document.better_scores`, which is the same throughout."""
        return self.documents[0].better_scores


@cache
def _formats_in(folder: str) -> list[ModuleType]:
    names = (module.name for module in pkgutil.iter_modules([folder]))
    modules = (import_module(f"{__package__}.{name}") for name in names)
    return [module for module in modules if hasattr(module, "read")]


def known_formats() -> dict[str, ModuleType]:
    """The formats by name, in the order in which they are tried."""
    folders = import_module(__package__).__path__
    modules = [module for folder in folders for module in _formats_in(folder)]
    ordered = [*(module for module in modules if module not in _TRIED_LAST), *_TRIED_LAST]
    return {module.__name__.rpartition(".")[2]: module for module in ordered}


def _recognised(head: list[tuple[str, Any]], reading: Reading) -> ModuleType:
    """The format of the first record that shows one. Any other rows are a table's."""
    place, first = head[0]
    is_row = isinstance(first, dict) and bool(first) and "mentions" not in first
    if is_row and find_columns(first, reading.columns).keys() & {"mention", "entity"}:
        return sheet
    modules = [module for module in known_formats().values() if hasattr(module, "recognises")]
    for _, record in head:
        for module in modules:
            if isinstance(record, dict) and module.recognises(record):
                return module
    if is_row and not any(isinstance(value, list | dict) for value in first.values()):
        return sheet
    if is_row and merit(list(first), reading) > 1:
        return sheet
    found = ", ".join(map(repr, islice(first, 12))) if isinstance(first, dict) else ""
    raise _unknown(f"{place}: no mentions in a known format. It has {found or 'no keys'}.")


def _unknown(problem: str) -> InputError:
    shapes = "".join(
        f"\n  {_name(module)}: {module.SHAPE}"
        for module in known_formats().values()
        if hasattr(module, "SHAPE")
    )
    others = ", ".join(
        name
        for name, module in known_formats().items()
        if hasattr(module, "FIRST_LINE") and not hasattr(module, "SHAPE")
    )
    return InputError(
        f"{problem} docs/formats.md describes the formats that are read:{shapes}"
        f"\n  and those of benchmarks: {others}"
    )


def _name(module: ModuleType) -> str:
    return getattr(module, "NAME", module.__name__.rpartition(".")[2])


def _by_path(module: ModuleType, path: Path | None, reading: Reading) -> Iterator[Document]:
    if path is None or not path.is_file():
        raise InputError(
            f"{reading.name}: {_name(module)} is only read from a file. Save it first."
        )
    return module.read(path, reading.repairs)


def _from_records(
    found: records.Records,
    module: ModuleType | None,
    path: Path | None,
    reading: Reading,
    is_even: bool = False,
) -> tuple[ModuleType | None, Iterator[Document]]:
    head = list(islice(found, _SEARCHED))
    if not head:
        return module, iter([])
    module = module or _recognised(head, reading)
    if module is sheet:
        sheet.gather_records(chain(head, found), reading, is_even)
        return sheet, iter([])
    if hasattr(module, "parse") and not hasattr(module, "FIRST_LINE"):
        return module, parse_all(chain(head, found), module.parse, reading)
    return module, _by_path(module, path, reading)


def _parquet_records(path: Path, stream: Any, reading: Reading) -> records.Records:
    source = path if isinstance(stream, io.BufferedReader) else stream.read()
    if reading.originals:
        reading.originals.parquet = source
    for number, record in enumerate(parquet.read_records(source, reading.name, MAX_BYTES), 1):
        yield f"{reading.name}, record {number}", record


def _from_file(
    path: Path, stream: Any, module: ModuleType | None, reading: Reading
) -> tuple[ModuleType | None, Iterator[Document]]:
    """A file's format, if it shows one, and its documents. A table's rows are only gathered."""
    suffix = plain_suffix(path)
    if suffix in _UNREAD_SUFFIXES and module is None:
        raise InputError(
            f"{reading.name}: a {suffix} file is not read. Save it as JSON Lines, CSV, Parquet or "
            ".xlsx, plain or gzipped."
        )
    start = stream.read(1 << 16)
    stream.seek(0)
    if start.startswith(parquet.MAGIC) or parquet.is_parquet(path):
        return _from_records(_parquet_records(path, stream, reading), module, None, reading, True)
    if module in (None, sheet) and (suffix in _WORKBOOK_SUFFIXES or start.startswith(b"PK\3\4")):
        sheet.gather_workbook(stream, reading, min(MAX_BYTES, MAX_AT_ONCE))
        return sheet, iter([])
    if reading.originals:
        reading.originals.has_mark = start.startswith(codecs.BOM_UTF8)
    beginning = start.decode("utf-8-sig", "replace").lstrip()
    for candidate in [] if module else known_formats().values():
        if hasattr(candidate, "FIRST_LINE") and re.match(candidate.FIRST_LINE, beginning):
            module = candidate
            break
    if (
        module
        and module is not sheet
        and not (hasattr(module, "parse") or hasattr(module, "from_lines"))
    ):
        return module, _by_path(module, path, reading)
    lines = decode_lines(stream, reading.name, max_line=MAX_AT_ONCE)
    lines = reading.originals.keeping(lines) if reading.originals else lines
    if module and hasattr(module, "from_lines"):
        return module, module.from_lines(lines, reading)
    looks_like_json = re.match(r"\{|\[\s*[\[\]{]|$", beginning) and suffix not in _SHEET_SUFFIXES
    if module in (None, sheet) and not (looks_like_json or "json" in suffix):
        try:
            sheet.gather_lines(lines, reading)
        except NoSheet as error:
            raise NoSheet(
                f"{error}\nIt is no JSON either, and starts {beginning[:40]!r}."
            ) from None
        return sheet, iter([])
    if reading.originals:
        reading.originals.is_json = True
    return _from_records(records.from_lines(lines, reading.name), module, path, reading)


def _as_record(item: Any, position: int) -> Any:
    if spacy_docs.is_doc(item):
        return spacy_docs.as_record(item, position)
    return jsonl.as_record(item) if isinstance(item, Document) else item


def _name_of(source: Any) -> str:
    if paths := paths_of(source):
        more = f" and {len(paths) - 1:,} more" * (len(paths) > 1)
        first = source[0] if isinstance(source, list | tuple) else source
        return ("standard input" if str(first) == "-" else str(first)) + more
    return "the DataFrame" if hasattr(source, "columns") else "the documents"


def _require_small(files: list[Path], reading: Reading) -> None:
    """Refuse at once what the files' sizes and Parquet's counts show to be too much."""
    plain = [file for file in files if file.is_file()]
    require_size(sum(file.stat().st_size for file in plain), MAX_BYTES, reading.name)
    reading.require_few(sum(parquet.shape(file)[0] for file in plain if parquet.is_parquet(file)))


def _from_part(
    source: Any, given: ModuleType | None, reading: Reading, stack: ExitStack
) -> tuple[ModuleType | None, Iterator[Document]]:
    """Like `_from_file`, for any source but a folder or several files."""
    dialects = [own for own in known_formats().values() if hasattr(own, "columns_in")]
    reading.dialects = [own for own in dialects if given in (None, own)]
    module = sheet if given in dialects else given
    try:
        if isinstance(source, Path):
            stream = stack.enter_context(opened(source, reading.name, MAX_BYTES))
            module, found = _from_file(source, stream, module, reading)
        else:
            copies = records.from_memory(source, reading.name, _as_record)
            module, found = _from_records(copies, module, None, reading)
    except NoSheet as error:
        raise _unknown(str(error)) from None
    if module is sheet and len(reading.dialects) == 1:
        (module,) = reading.dialects
    if given and module is not given:
        raise InputError(f"{reading.name}: lacks the columns of {_name(given)}: {given.SHAPE}.")
    return module, found


def _documents(
    source: Any, given: ModuleType | None, reading: Reading, keep_records: bool
) -> tuple[ModuleType, Spool[Document]]:
    """A source's format, and the documents of all its files. `reading.finish` completes them."""
    documents, mentions = spooled(), 0

    def add(found: Iterator[Document]) -> None:
        nonlocal mentions
        for document in progress(found, "documents"):
            reading.require_few(mentions := mentions + len(document.mentions))
            documents.append(document)

    whole, files, first_with = reading.name, files_of(source), dict[ModuleType, str]()
    _require_small(files, reading)
    parts: list[Any] = [(files[0] if files else source, None)]
    if is_in_parts(source):
        parts = list(zip(files, names_within(source), strict=True))
        reading.note(f"It is read from {len(files):,} file{'s' * (len(files) > 1)}.")
    for part, below in parts:
        if below:
            reading.name, reading.id_prefix = str(part), f"{below.as_posix()}, "
        reading.files += [Originals(reading.name, below)] * keep_records
        with ExitStack() as stack:
            module, found = _from_part(part, given, reading, stack)
            if module and first_with.setdefault(module, reading.name) and len(first_with) > 1:
                first = next(iter(first_with))
                raise InputError(
                    f"{reading.name}: is {_name(module)}, but {first_with[first]} is "
                    f"{_name(first)}. Give files of one format."
                )
            before = len(documents)
            add(found)
        if reading.originals:
            reading.originals.documents = len(documents) - before
    reading.name = whole
    add(sheet.gathered_documents(reading))
    return next(iter(first_with), jsonl), documents


def _read(
    source: Any, module: ModuleType | None, reading: Reading, keep_records: bool = False
) -> tuple[ModuleType, Spool[Document]]:
    with ExitStack() as stack:
        if gc.isenabled():  # it would search the growing documents again and again, for nothing
            gc.disable()
            stack.callback(gc.enable)
        module, documents = _documents(source, module, reading, keep_records)
    mentions = any(document.mentions for document in documents)
    reading.finish(documents)
    reading.notes += [f"{repair}: {times:,}." for repair, times in (+reading.repairs).items()]
    if not mentions and reading.spans.summary:
        raise InputError(f"{reading.name}: no mention is left. {reading.spans.summary}")
    if not mentions:
        hint = "If it holds only gold, give it with --gold. " * (module is elevant)
        raise InputError(
            f"{reading.name}: holds no mention. {hint}docs/formats.md shows the formats."
        )
    return module, documents


def _read_gold(source: Any, reading: Reading) -> tuple[ModuleType, list[Document]]:
    module, found = _read(source, None, reading)
    documents = list(found)
    mentions = [mention for document in documents for mention in document.mentions]
    if not any(is_labelled(mention) for mention in mentions):
        if any(m.candidates for m in mentions) or not any(m.entity for m in mentions):
            raise InputError(f'{reading.name}: no mention has a "gold". Add the right entities.')
        reading.warnings.append(f"{reading.name} has no gold, so its entities are taken for it.")
        for mention in mentions:
            mention.gold = mention.entity or NIL
    return module, documents


def read_input(
    source: Any,
    *,
    gold: Any = None,
    format: str | None = None,
    columns: Columns = None,
    skip_bad_spans: bool = False,
    scores: str | None = None,
    need_entities: bool = True,
    holds_verdicts: bool = False,
    keep_records: bool = False,
) -> Input:
    """Read documents with their mentions.

    Args:
        source: A file, a folder or a list of those; "-" for standard input; a dictionary or a
            list of them; or a DataFrame.
        gold: A second source, whose gold goes to the mentions with the same document id and span.
        format: The name of the source's format, if it is not to be recognised.
        columns: The user's column for some of ours, in whichever of the sources has it.
        skip_bad_spans: Leave out and count the spans that contradict their text.
        scores: "lower" or "higher": which scores are the good ones, if that is not to be inferred.
        need_entities: Whether the mentions should be linked already.
        holds_verdicts: Whether it is about the links of another source.
        keep_records: Keep the source as it was written, for `rewriting.write_corrected`.
    """
    formats = known_formats()
    if format is not None and format not in formats:
        raise InputError(f"No format is named {format!r}. Use {', '.join(sorted(formats))}.")
    if scores not in (None, LOWER, HIGHER):
        raise InputError(f"--scores is {scores!r}. Give {LOWER} or {HIGHER}.")
    reading = Reading(_name_of(source), False, need_entities, skip_bad_spans, format is not None)
    reading.direction.better, reading.direction.is_stated = scores, bool(scores)
    reading.max_mentions, reading.holds_verdicts = MAX_MENTIONS, holds_verdicts
    reading.columns = parse_columns(columns, NAMES)
    gold_module = None
    if gold is not None:
        gold_name = _name_of(gold).replace("the documents", "the gold documents")
        labels = Reading(gold_name, True, False, skip_bad_spans, max_mentions=MAX_MENTIONS)
        labels.columns, labels.found_columns = reading.columns, reading.found_columns
        labels.holds_verdicts = True
        gold_module, labelled = _read_gold(gold, labels)
        reading.gold_documents = {document.id: document for document in labelled}
        reading.notes += [f"{gold_name}: {note}" for note in labels.notes]
        reading.warnings += labels.warnings
    module, documents = _read(source, formats.get(format or ""), reading, keep_records)
    if gold is not None:
        by_id = bool({module, gold_module} & {kilt, kilt_answers})
        join_gold(documents, by_id, labels, reading)
    return Input(
        documents,
        reading.name,
        _name(module),
        reading.notes,
        reading.warnings,
        reading.files,
        module,
        reading.has_ids,
        reading.header,
        reading.own_columns,
        reading.found_columns,
    )


def read_documents(path: Path) -> list[Document]:
    """The documents of `read_input`, without its notes and warnings."""
    return list(read_input(path).documents)
