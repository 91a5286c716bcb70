"""Refusing an output that would replace something which cannot be made again."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any

from kbrisk.audit.report.ranking import COLUMNS, passed_through
from kbrisk.datasets.formats import MAX_BYTES, Input, read_input
from kbrisk.datasets.matching import stated_span
from kbrisk.documents import NIL
from kbrisk.errors import InputError
from kbrisk.io.csv_output import as_cell
from kbrisk.io.output import require_written_kind
from kbrisk.io.parquet import MAGIC, shape
from kbrisk.io.parts import files_of, paths_of
from kbrisk.io.store import HEADER, header
from kbrisk.io.text_files import opened

Output = str | PathLike[str] | None

_HEAD = 1 << 12  # bytes, which hold a table's header
_RANKING = re.compile(r"rank(\W+)risk\1")
_REVIEWED = re.compile(r"\b(gold|verdict|drawn)\b", re.IGNORECASE)


def _identity(path: Path) -> object:
    """What all the names of one file share."""
    with suppress(OSError):
        status = os.fstat(0) if str(path) == "-" else path.stat()
        return status.st_dev, status.st_ino
    return path.resolve()


def _is_stored(path: Path) -> bool:
    """Whether a file is a part of a knowledge base or a model."""
    if not path.is_file():
        return False
    folder = path.resolve().parent
    with suppress(InputError):
        return (folder / HEADER).is_file() and "format" in header(folder)
    return False


def _require_outside(output: Path, folders: Iterable[Path]) -> None:
    for folder in folders:
        if str(output) != "-" and output.resolve().is_relative_to(folder.resolve()):
            raise InputError(
                f"{output}: is in {folder}, and would be read as a part of it. Write it elsewhere."
            )


def require_new_folder(sources: Sequence[Any], out: Path) -> None:
    """Refuse an output for an input's parts, unless it is a folder that holds nothing yet."""
    _require_outside(out, (path for own in sources for path in paths_of(own) if path.is_dir()))
    is_empty = out.is_dir() and not out.is_symlink() and not any(out.iterdir())
    if str(out) == "-" or not out.name or (os.path.lexists(out) and not is_empty):
        raise InputError(f"{out}: links in parts are written back in parts. Name a new folder.")


def require_free(sources: Sequence[Any], *outputs: Output) -> None:
    """Refuse an output that would replace an input, another output or a stored part."""
    taken = {_identity(file) for source in sources for file in files_of(source)}
    folders = [path for source in sources for path in paths_of(source) if path.is_dir()]
    for output in (Path(output) for output in outputs if output):
        _require_outside(output, folders)
        require_written_kind(output)
        is_stream = str(output) == "-" or output.is_char_device()
        identity = str(output) if is_stream else _identity(output)
        if output.is_dir() or identity in taken:
            raise InputError(
                f"{output}: is a folder, the input or another output. Name a new file."
            )
        if _is_stored(output):
            raise InputError(
                f"{output}: is in the folder of a knowledge base or a model. Name a new file."
            )
        taken.add(identity)


def _verdicts(file: Input) -> Iterator[tuple[str, tuple[int, int], str]]:
    for document in file.documents:
        for mention in document.mentions:
            said = mention.gold or mention.extra.get("verdict") or ""
            if said:
                yield document.id, stated_span(mention), str(said)


def _is_annotated(ranking: Input, links: Input) -> bool:
    """Whether someone added a column to a ranking, or changed one of the user's own.

    Either may hold verdicts, under any name.
    """
    own = passed_through(links.own_columns)
    if not set(ranking.header) <= {*COLUMNS, *own}:
        return True
    given = {(d.id, m.start, m.end): m.extra for d in links.documents for m in d.mentions if own}
    return any(
        name in mention.extra and str(mention.extra[name]) != str(as_cell(extra.get(column)))
        for document in ranking.documents
        for mention in document.mentions
        if (extra := given.get((document.id, *stated_span(mention)))) is not None
        for name, column in own.items()
    )


def _holds_other_verdicts(path: Path, inputs: Sequence[Input]) -> bool:
    with opened(path, str(path), MAX_BYTES) as stream:
        start = stream.read(_HEAD)
    head = start.decode("utf-8-sig", "replace")
    if head.lstrip().startswith("<"):  # a page, whose verdicts the browser keeps
        return False
    is_ranking = bool(_RANKING.match(head))
    columns = re.findall(r"[^\s,;\"]+", head.splitlines()[0]) if is_ranking else []
    columns = shape(path)[1] if start.startswith(MAGIC) else columns
    if columns[:2] == COLUMNS[:2] and set(columns) <= set(COLUMNS):
        return False
    try:
        named = {name: column for given in inputs for name, column in given.columns.items()}
        file = read_input(path, columns=named, skip_bad_spans=True, need_entities=False)
    except InputError:  # as when it was saved in another encoding
        return is_ranking or bool(_REVIEWED.search(head))
    if is_ranking or (start.startswith(MAGIC) and file.header[:2] == COLUMNS[:2]):
        return _is_annotated(file, inputs[0])
    old = set(_verdicts(file))
    given = {verdict for file in inputs for verdict in _verdicts(file)}
    # Our own outputs repeat the inputs' verdicts, and may spell a "wrong" as NIL.
    checked = {(doc, span) for doc, span, _ in given}
    return any(v[:2] not in checked or (v not in given and v[2] != NIL) for v in old)


def require_no_verdicts(outputs: Iterable[Output], inputs: Sequence[Input]) -> None:
    """Refuse to replace a file that holds verdicts which the inputs do not."""
    for output in (Path(output) for output in outputs if output and output != "-"):
        if output.is_file() and output.stat().st_size and _holds_other_verdicts(output, inputs):
            raise InputError(
                f"{output}: holds verdicts or columns that this command would erase. Name a new "
                "file, or delete that one."
            )
