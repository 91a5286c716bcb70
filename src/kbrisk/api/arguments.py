"""Checking and opening what the commands are given."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from kbrisk.api.options import LinkOptions, Source, StrPath
from kbrisk.api.outputs import require_free, require_new_folder, require_no_verdicts
from kbrisk.audit.examples import located
from kbrisk.audit.model import Model
from kbrisk.audit.review.state import Review
from kbrisk.datasets.formats import Input, read_input
from kbrisk.datasets.spacy_docs import is_doc
from kbrisk.datasets.synonyms import NAMES
from kbrisk.errors import InputError
from kbrisk.io.columns import missing_columns, parse_columns
from kbrisk.io.parts import files_of, is_in_parts
from kbrisk.kb.knowledge_base import KnowledgeBase
from kbrisk.legacy import models
from kbrisk.links.opinion_files import author_of
from kbrisk.links.summary import describe_links


def as_path(path: StrPath | None) -> Path | None:
    """An optional argument as a path."""
    return Path(path) if path else None


def require_distinct(sources: Sequence[Source]) -> None:
    """Refuse a file that is given twice, which would count twice."""
    files_of([file for source in sources for file in files_of(source)])


def load_model(model: StrPath, kb: StrPath | None = None) -> Model:
    """Open a stored model once, for many calls of `audit` or `link`.

    Args:
        model: The model's folder.
        kb: Its knowledge base, if that has moved.

    Returns:
        The model, which `audit` and `link` take as `model`.

    Example:
        >>> from kbrisk.api import audit, fit
        >>> _ = fit("example:verdicts", out="my-model")
        >>> len(audit("example:links", load_model("my-model")))
        1705
    """
    return models.load_model(Path(model), as_path(kb))


def open_kb(kb: StrPath | None) -> KnowledgeBase:
    """The knowledge base in a folder, or else the empty one."""
    return KnowledgeBase.open(Path(kb)) if kb else KnowledgeBase.empty()


def open_model(model: StrPath | Model | None, kb: StrPath | None) -> Model:
    """The model that a command's arguments name: by default, the built-in one."""
    if model is None:
        return Model.built_in(open_kb(kb))
    if not isinstance(model, Model):
        return load_model(model, kb)
    if kb:
        raise InputError("This model is already open with its knowledge base. Leave out `kb`.")
    return model


def one(source: Source) -> Source:
    """A source of links, which may be a folder or a list of files."""
    listed = several(source)
    return listed[0] if len(listed) == 1 else listed


def several(sources: Source) -> list[Source]:
    """One source or a list of them, as a list. A list of documents is one source."""
    if sources is None:
        return []
    is_list = isinstance(sources, list | tuple)
    is_list = is_list and not any(isinstance(s, dict) or is_doc(s) for s in sources)
    return list(map(located, sources if is_list else [sources]))


class Reader:
    """Reads all the inputs of one command. The format and the scores' direction are the links'."""

    def __init__(self, **options: Unpack[LinkOptions]) -> None:
        self._columns = parse_columns(options.get("columns"), NAMES)
        self._skips = options.get("skip_bad_spans", False)
        self._format, self._scores = options.get("format"), options.get("scores")
        self._files: list[Input] = []

    def _read(self, source: Source, **how: Any) -> Input:
        read = read_input(source, columns=self._columns, skip_bad_spans=self._skips, **how)
        self._files.append(read)
        return read

    def links(self, source: Source, **how: Any) -> Input:
        """The links, or the mentions to link. `how` goes to `read_input`."""
        return self._read(source, format=self._format, scores=self._scores, **how)

    def verdicts(self, sources: Source, links: Input) -> list[Input]:
        """Files of verdicts on some links."""
        return [
            self._read(source, scores=links.better_scores, need_entities=False, holds_verdicts=True)
            for source in several(sources)
        ]

    def others(self, sources: Source, kb: KnowledgeBase) -> list[Input]:
        """Other linkers' outputs, and opinion files. Their formats are recognised one by one."""
        others = list(map(self._read, several(sources)))
        for other in (own for own in others if not author_of(own)):
            describe_links(other, kb if kb.has else None, must_know=False)
        return others

    def require_columns(self) -> None:
        """Refuse a column that was named, and is in none of the files."""
        found = {name for file in self._files for name in file.columns}
        if not (missing := [name for name in self._columns if name not in found]):
            return
        if not (tables := [file for file in self._files if file.header]):
            raise InputError(f"{self._files[0].name}: is no table, so leave out --columns.")
        table = tables[-1 if missing[0] in ("gold", "verdict") else 0]
        raise missing_columns(table.name, table.header, missing, self._columns)


def require_rate(max_error: float | None) -> None:
    """Refuse an error rate that is no fraction."""
    if max_error is not None and not 0 < max_error < 1:
        raise InputError(f"--max-error is {max_error:g}. Give a fraction, such as 0.05 for 5%.")


def open_review(
    predictions: Source,
    outputs: Sequence[StrPath | None],
    *,
    verdicts: Source,
    fixes: StrPath | None = None,
    against: Source = None,
    model: StrPath | Model | None = None,
    kb: StrPath | None = None,
    keep_records: bool = False,
    **options: Unpack[LinkOptions],
) -> tuple[Input, Review]:
    """Read the links and all that is said about them, once the outputs are known to be safe.

    The caller reads the `fixes`. Like the other inputs, no output may replace them.
    """
    predictions = one(predictions)
    inputs = [predictions, *several(against), *several(verdicts), fixes]
    if keep_records and is_in_parts(predictions) and outputs[0]:
        require_new_folder(inputs, Path(outputs[0]))
    else:
        require_free(inputs, *outputs)
    require_distinct([predictions, *several(against)])
    reader, opened = Reader(**options), open_model(model, kb)
    read = reader.links(predictions, keep_records=keep_records)
    describe_links(read, opened.kb)
    files = reader.verdicts(verdicts, read)
    others = reader.others(against, opened.kb)
    reader.require_columns()
    require_no_verdicts(outputs, [read, *files])
    links = opened.links(read.documents, others)
    earlier = partial(models.earlier_built_in_risks, links, others)
    return read, Review(opened, links, files, earlier)
